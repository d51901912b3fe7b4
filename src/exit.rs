//! From an error to its one line and its exit code.

use std::io::{self, Write};
use std::process::ExitCode;

use fifteen_worker::remote::RemoteError;

use crate::advice;
use crate::output::printable;

const FAILURE: u8 = 1;
const BAD_INPUT: u8 = 2;
const REFUSED: u8 = 3;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct BadInput(String);

/// Bad arguments or input.
pub fn bad_input(error: impl Into<Box<dyn std::error::Error>>) -> anyhow::Error {
    BadInput(advice::explain(&*error.into())).into()
}

fn code_of(cause: &(dyn std::error::Error + 'static)) -> Option<u8> {
    match cause.downcast_ref() {
        Some(
            RemoteError::Refused(_)
            | RemoteError::SetAside(_)
            | RemoteError::Unreached(_)
            | RemoteError::OtherToken(_)
            | RemoteError::Stranger(_)
            | RemoteError::Unauthenticated { .. },
        ) => Some(REFUSED),
        Some(
            RemoteError::Settings(_)
            | RemoteError::NoTls(_)
            | RemoteError::NoTlsForToken(_)
            | RemoteError::NoCertificate(_)
            | RemoteError::AuthorityWithoutTls(_),
        ) => Some(BAD_INPUT),
        _ => (cause.is::<BadInput>()
            || cause.is::<fifteen_storage::StoreError>()
            || cause.is::<fifteen_storage::ScratchError>()
            || cause.downcast_ref().is_some_and(fifteen_ledger::Error::is_bad_input)
            || cause.downcast_ref().is_some_and(fifteen_machine::Error::is_bad_input))
        .then_some(BAD_INPUT),
    }
}

/// The allocator calls this, so it must not allocate.
#[cold]
pub fn out_of_memory(bytes: usize) -> ! {
    // The lock is kept, so that of several threads only one speaks.
    let mut stderr = io::stderr().lock();
    let _ = writeln!(stderr, "error: the system refused {bytes} bytes of memory: {}", advice::OUT_OF_MEMORY);
    std::process::exit(FAILURE.into())
}

pub fn conclude(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    // The message may quote a file or a peer, and must stay one line of plain text.
    let message = printable(&advice::explain(error.as_ref()));
    let _ = writeln!(io::stderr(), "error: {message}");
    ExitCode::from(error.chain().find_map(code_of).unwrap_or(FAILURE))
}
