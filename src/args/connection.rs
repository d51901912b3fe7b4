//! The arguments that lead to a server.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fifteen_proto::Token;
use fifteen_proto::tls::Authorities;
use fifteen_shared::text;
use fifteen_worker::remote::{Client, Connection, Locator, Secret, ServerUrl, UrlError};

use super::TokenArgs;
use crate::exit::bad_input;

/// Room for a whole bundle of certificates.
const MAX_FILE_BYTES: u64 = 1 << 20;

pub(super) fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
    read.map_err(|cause| bad_input(format!("cannot read {}: {cause}", path.display())))?;
    Ok(text::decode(&bytes))
}

fn read_certificates(path: &Path) -> Result<Authorities> {
    Authorities::from_pem(read_text(path)?.as_bytes())
        .ok_or_else(|| bad_input(format!("{} holds no PEM certificate", path.display())))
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
        let token = self.token.token()?.map(if self.token.no_tls { Secret::Bare } else { Secret::Guarded });
        Ok(Client::new(Connection { locator, token: token.or(key.flatten().map(Secret::Bare)), authority })?)
    }
}
