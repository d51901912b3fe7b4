//! The arguments that lead to a server.

use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use fifteen_proto::Token;
use fifteen_shared::text;
use fifteen_worker::remote::{Client, Connection, Locator, ServerUrl, UrlError};

use crate::exit::bad_input;

/// Room for a whole bundle of certificates.
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, clap::Args)]
pub struct TokenArgs {
    /// A file with the secret that the server and its workers share; or put the secret in FIFTEEN_TOKEN
    #[arg(long, value_name = "FILE", env = "FIFTEEN_TOKEN_FILE")]
    token_file: Option<PathBuf>,
}

impl TokenArgs {
    /// The token itself is never an argument, since every user of a machine can see those.
    pub fn token(&self) -> Result<Option<Token>> {
        let (origin, text) = match (&self.token_file, env::var_os("FIFTEEN_TOKEN")) {
            (Some(path), _) => (path.display().to_string(), read_text(path)?),
            (None, Some(text)) if !text.is_empty() => ("FIFTEEN_TOKEN".to_owned(), text.to_string_lossy().into_owned()),
            (None, _) => return Ok(None),
        };
        text.parse().map(Some).map_err(|error| bad_input(format!("cannot use {origin}: {error}")))
    }
}

pub fn token_needed(address: impl Display) -> anyhow::Error {
    bad_input(format!(
        "other machines can reach {address}, so it needs a token: set FIFTEEN_TOKEN or --token-file, or give --no-token"
    ))
}

fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
    read.map_err(|cause| bad_input(format!("cannot read {}: {cause}", path.display())))?;
    Ok(text::decode(&bytes))
}

fn read_certificates(path: &Path) -> Result<Vec<u8>> {
    let pem = Some(read_text(path)?).filter(|pem| pem.contains("-----BEGIN CERTIFICATE-----"));
    pem.map(String::into_bytes).ok_or_else(|| bad_input(format!("{} holds no PEM certificate", path.display())))
}

/// A server, with the key if this is the link to its status page.
fn link(text: &str) -> Result<(ServerUrl, Option<Token>), UrlError> {
    let key = text.split(['?', '&']).skip(1).find_map(|pair| pair.strip_prefix("key=")?.parse().ok());
    Ok((text.parse()?, key))
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Server")]
pub struct ConnectionArgs {
    /// The server, such as http://head:1515; for status, also the link to its page
    #[arg(long, value_name = "URL", env = "FIFTEEN_SERVER", required_unless_present = "address_file", value_parser = link)]
    server: Option<(ServerUrl, Option<Token>)>,

    /// Without --server, take the address from this file, which the server writes
    #[arg(long, value_name = "FILE", env = "FIFTEEN_ADDRESS_FILE")]
    address_file: Option<PathBuf>,

    #[command(flatten)]
    token: TokenArgs,

    /// The PEM certificate of the authority that signed an https server's [default: the system's]
    #[arg(long, value_name = "FILE", env = "FIFTEEN_TLS_CA")]
    tls_ca: Option<PathBuf>,
}

impl ConnectionArgs {
    pub fn client(&self) -> Result<Client> {
        let (url, key) = self.server.clone().unzip();
        let locator = url.map(Locator::Url).or(self.address_file.clone().map(Locator::File));
        let locator = locator.ok_or_else(|| bad_input("give --server or --address-file"))?;
        let authority = self.tls_ca.as_deref().map(read_certificates).transpose()?;
        Ok(Client::new(Connection { locator, token: self.token.token()?.or(key.flatten()), authority })?)
    }
}
