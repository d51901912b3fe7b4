//! What a request's failure means. The library gives a refusal only as text, so its status and code are read from that.

use std::io::{self, ErrorKind};
use std::iter;

use object_store::Error;
use object_store::client::{HttpError, HttpErrorKind};

type Cause = dyn std::error::Error + 'static;

#[derive(Debug)]
pub enum Failure {
    /// The service has answered. Its XML may quote the request and its token, so only these fields are kept.
    Refused { status: u16, code: String, words: String },
    /// The connection has failed.
    Unanswered { kind: HttpErrorKind, cause: String },
    /// The library has refused the request or the answer.
    Unusable(String),
}

fn causes(error: &Cause) -> impl Iterator<Item = &Cause> {
    iter::successors(Some(error), |&error| error.source())
}

pub fn root_cause(error: &Cause) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let cause = root_cause(&error);
        let Some((_, answer)) = cause.split_once("status code: ") else {
            return match causes(&error).find_map(|cause| cause.downcast_ref::<HttpError>()) {
                Some(error) => Self::Unanswered { kind: error.kind(), cause },
                None if matches!(error, Error::NotFound { .. }) => {
                    Self::Refused { status: 404, code: String::new(), words: cause }
                }
                None => Self::Unusable(cause),
            };
        };
        let (status, body) = answer.split_once(": ").unwrap_or((answer, ""));
        let field = |tag: &str| Some(body.split_once(&format!("<{tag}>"))?.1.split_once('<')?.0);
        let words = [Some(status), field("Code"), field("Message")].into_iter().flatten().collect::<Vec<_>>();
        Self::Refused {
            status: status.get(..3).and_then(|digits| digits.parse().ok()).unwrap_or_default(),
            code: field("Code").unwrap_or_default().to_owned(),
            words: words.join(": "),
        }
    }
}

impl Failure {
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Refused { status: 404, .. })
    }

    /// Whether the same request may well succeed a little later.
    pub fn is_transient(&self) -> bool {
        match self {
            // These two say that the service lacks a feature, or room.
            Self::Refused { status: 501 | 507, .. } | Self::Unusable(_) => false,
            Self::Refused { status: 408 | 429 | 500.., .. } | Self::Unanswered { .. } => true,
            // S3 answers an upload that has stalled with status 400, and two conditional writes at once with 409.
            Self::Refused { code, .. } => ["RequestTimeout", "ConditionalRequestConflict"].contains(&&**code),
        }
    }

    pub fn keys_have_expired(&self) -> bool {
        matches!(self, Self::Refused { code, .. } if ["ExpiredToken", "TokenRefreshRequired"].contains(&&**code))
    }

    /// Whether other keys might be accepted. Not every service tells expired keys from unknown ones.
    pub fn may_be_the_keys(&self) -> bool {
        self.keys_have_expired() || (matches!(self, Self::Refused { status: 401 | 403, .. }) && !self.is_full())
    }

    /// Whether a refusal may have lost its reason. The answer to HEAD has no body, and a service that refuses an
    /// upload may hang up on it.
    pub fn is_unexplained(&self) -> bool {
        match self {
            Self::Refused { status, code, .. } => [400, 403].contains(status) && code.is_empty(),
            Self::Unanswered { kind, .. } => *kind == HttpErrorKind::Interrupted,
            Self::Unusable(_) => false,
        }
    }

    /// Services agree on no code for a full bucket. Backblaze also has caps on downloads and calls, which freeing
    /// levels would not lift.
    fn is_full(&self) -> bool {
        let Self::Refused { status, words, .. } = self else { return false };
        let letters = words.replace([' ', '_'], "").to_ascii_lowercase();
        *status == 507 || ["quota", "storagecapexceeded"].iter().any(|sign| letters.contains(sign))
    }

    /// The failure in one line.
    pub fn of(&self, service: &str) -> io::Error {
        let kind = if self.is_full() { ErrorKind::QuotaExceeded } else { ErrorKind::Other };
        match self {
            Self::Refused { words, .. } => io::Error::new(kind, format!("{service} answers {words}")),
            Self::Unanswered { cause, .. } | Self::Unusable(cause) => {
                io::Error::new(kind, format!("no usable answer from {service}: {cause}"))
            }
        }
    }
}
