//! Why a call failed.

use std::error::Error;

use tonic::Status;

/// What lies at the bottom of a call that got no answer.
pub fn innermost(status: &Status) -> Option<&(dyn Error + 'static)> {
    std::iter::successors(status.source(), |&cause| cause.source()).last()
}

/// That, or else the other side's words, as one line.
pub fn reason(status: &Status) -> String {
    innermost(status).map_or_else(|| status.message().to_owned(), ToString::to_string).replace(char::is_control, " ")
}
