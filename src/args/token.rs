//! The token, and the file that holds it.

use std::env;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fifteen_machine::system;
use fifteen_proto::{Token, is_beyond_loopback};
use tracing::{info, warn};

use super::connection::read_text;
use crate::exit::bad_input;

#[derive(Debug, Clone, clap::Args)]
pub struct TokenArgs {
    /// A file with the secret that the server and its workers share, which serve makes if it is missing; or put the
    /// secret in FIFTEEN_TOKEN. With one, they talk in TLS
    #[arg(long, value_name = "FILE", env = "FIFTEEN_TOKEN_FILE")]
    pub token_file: Option<PathBuf>,

    /// Let the token travel in clear, for a proxy or a gRPC tool. The server needs this, and so do its direct callers
    #[arg(long, env = "FIFTEEN_NO_TLS", value_parser = clap::builder::BoolishValueParser::new())]
    pub no_tls: bool,
}

impl TokenArgs {
    /// The token itself is never an argument, since every user of a machine can see those.
    pub fn token(&self) -> Result<Option<Token>> {
        let (origin, text) = match (&self.token_file, env::var_os("FIFTEEN_TOKEN")) {
            (Some(path), _) => (path.display().to_string(), read(path)?),
            (None, Some(text)) if !text.is_empty() => ("FIFTEEN_TOKEN".to_owned(), text.to_string_lossy().into_owned()),
            (None, _) => return Ok(None),
        };
        text.parse().map(Some).map_err(|error| bad_input(format!("cannot use {origin}: {error}")))
    }

    /// The same for a server, which first makes a missing file.
    pub fn token_or_new(&self) -> Result<Option<Token>> {
        if let Some(path) = self.token_file.as_deref().filter(|path| is_missing(path)) {
            match make(path) {
                Ok(()) => info!("made a token in {}: copy it to each worker's machine", path.display()),
                // Another server has just made it.
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                Err(cause) => return Err(bad_input(format!("cannot make the token file {}: {cause}", path.display()))),
            }
        }
        self.token()
    }
}

fn is_missing(path: &Path) -> bool {
    path.symlink_metadata().is_err_and(|cause| cause.kind() == ErrorKind::NotFound)
}

/// The draft is private from the start, and gets its name only when it is whole.
fn make(path: &Path) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new().make_in(folder, system::create_private)?;
    writeln!(draft, "{}", Token::random()?.reveal())?;
    system::sync(draft.as_file())?;
    draft.persist_noclobber(path).map(drop).map_err(|failure| failure.error)
}

fn read(path: &Path) -> Result<String> {
    let name = path.display();
    if is_missing(path) {
        return Err(bad_input(format!("there is no token file {name}: copy the one that the server has")));
    }
    // The mode is left as it is, since another user's workers may depend on it.
    if system::is_exposed(path) {
        warn!("other users can read the token in {name}: {}", system::HOW_TO_HIDE);
    }
    read_text(path)
}

pub fn token_needed(address: impl Display) -> anyhow::Error {
    bad_input(format!(
        "other machines can reach {address}, so it needs a token: give --token-file or set FIFTEEN_TOKEN, or give --no-token"
    ))
}

/// Refuses to listen where other machines could guess the token.
pub fn check_token_length(ip: IpAddr, token: Option<&Token>) -> Result<()> {
    if is_beyond_loopback(ip) && token.is_some_and(Token::is_short) {
        return Err(bad_input(format!(
            "other machines can reach {ip}, and the token is short enough to guess: it needs {} characters or more, \
             and serve makes a good one if its --token-file is missing",
            Token::SHORTEST_SAFE
        )));
    }
    Ok(())
}
