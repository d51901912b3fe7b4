//! From an error to its one line and its exit code.

use std::fmt;
use std::io::{self, Write};
use std::process::ExitCode;

use fifteen_worker::remote::RemoteError;

const FAILURE: u8 = 1;
const BAD_INPUT: u8 = 2;
const REFUSED: u8 = 3;

/// An error that chooses its own exit code. Any other is a failure at run time.
#[derive(Debug)]
struct Coded {
    code: u8,
    message: String,
}

impl fmt::Display for Coded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Coded {}

/// Bad arguments or input.
pub fn bad_input(message: impl fmt::Display) -> anyhow::Error {
    Coded { code: BAD_INPUT, message: message.to_string() }.into()
}

fn code_of(cause: &(dyn std::error::Error + 'static)) -> Option<u8> {
    if cause.downcast_ref().is_some_and(fifteen_ledger::Error::is_bad_input) {
        return Some(BAD_INPUT);
    }
    match cause.downcast_ref() {
        Some(RemoteError::Refused(_)) => return Some(REFUSED),
        Some(RemoteError::Settings(_)) => return Some(BAD_INPUT),
        _ => {}
    }
    match cause.downcast_ref() {
        Some(fifteen_machine::Error::Refused(_)) => Some(BAD_INPUT),
        _ => cause.downcast_ref::<Coded>().map(|coded| coded.code),
    }
}

pub fn conclude(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    // The message may quote a file or a peer, and must stay one line of plain text.
    let message = format!("{error:#}").replace(char::is_control, " ");
    let _ = writeln!(io::stderr(), "error: {message}");
    ExitCode::from(error.chain().find_map(code_of).unwrap_or(FAILURE))
}
