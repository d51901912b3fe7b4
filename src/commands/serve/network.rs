//! Where a server listens, who may call it, and how it tells them.

use std::fmt::Display;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fifteen_ledger::Owner;
use fifteen_proto::{AddressFile, DEFAULT_PORT, Token, is_unguarded};
use fifteen_server::{Access, Config, Server, Tls};
use tracing::{Level, info, warn};

use crate::BUILD;
use crate::args::{TokenArgs, token_needed, values};
use crate::exit::bad_input;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Network")]
pub struct NetworkArgs {
    /// The address for both gRPC and HTTP; any but loopback needs a token. Port 0 takes any free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:1515", value_parser = values::listen_address)]
    listen: SocketAddr,

    #[command(flatten)]
    token: TokenArgs,

    /// Listen beyond loopback without a token, so that anybody who reaches the port can report counts
    #[arg(long)]
    no_token: bool,

    /// Show the status to anybody, without the token
    #[arg(long)]
    open_status: bool,

    /// Serve TLS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// Write the server's URL to this file for workers to read, and mark it when the job is done
    #[arg(long, value_name = "FILE")]
    address_file: Option<PathBuf>,

    /// The name by which workers reach this machine [default: that of --listen, or the host name]
    #[arg(long, value_name = "HOST", value_parser = values::name)]
    advertise: Option<String>,
}

/// How a server is reached.
pub struct Directions {
    scheme: &'static str,
    host: String,
    address: SocketAddr,
    /// The path of the status page, with its key.
    page: String,
    file: Option<PathBuf>,
}

impl NetworkArgs {
    pub fn token(&self) -> Result<Option<Token>> {
        self.token.token()
    }

    pub fn bind(self, token: Option<Token>, exit_when_done: bool) -> Result<(Server, Directions)> {
        let access = Access { token, open_status: self.open_status };
        if is_unguarded(self.listen, access.token.as_ref()) {
            if !self.no_token {
                return Err(token_needed(self.listen));
            }
            warn!("there is no token: anybody who reaches {} can report counts", self.listen);
        }
        self.address_file.as_deref().map(check_address_file).transpose()?;
        let tls = self.tls_cert.zip(self.tls_key).map(|(certificate, key)| Tls::from_pem_files(&certificate, &key));
        let tls = tls.transpose().map_err(bad_input)?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let page = access.status_key().map_or_else(|| "/".to_owned(), |key| format!("/?key={key}"));
        let server =
            Server::bind(Config { listen: self.listen, access, tls, build: BUILD.to_owned(), exit_when_done })?;
        let address = server.address();
        let own_name =
            || if address.ip().is_unspecified() { Owner::this_process().host } else { address.ip().to_string() };
        let host = values::bracketed(self.advertise.unwrap_or_else(own_name));
        Ok((server, Directions { scheme, host, address, page, file: self.address_file }))
    }
}

fn check_address_file(path: &Path) -> Result<()> {
    let refusal = |cause: &dyn Display| bad_input(format!("cannot write the address file {}: {cause}", path.display()));
    let is_address = || AddressFile::read(path).is_ok_and(|address| address.url.starts_with("http"));
    if path.metadata().is_ok_and(|file| !file.is_file() || (file.len() > 0 && !is_address())) {
        return Err(refusal(&"it holds something else, which would be overwritten"));
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    tempfile::tempfile_in(folder).map(drop).map_err(|cause| refusal(&cause))
}

impl Directions {
    fn url(&self) -> String {
        format!("{}://{}:{}", self.scheme, self.host, self.address.port())
    }

    pub fn announce(&self) {
        let Self { scheme, address, page, .. } = self;
        let (url, port, machine) = (self.url(), address.port(), Owner::this_process().host);
        let inside = if address.ip().is_unspecified() {
            "localhost".to_owned()
        } else {
            values::bracketed(address.ip().to_string())
        };
        info!("listening on {address}; start workers with: fifteen work --server {url}");
        // There is no other way to learn the key, so even a quiet server says it.
        if tracing::enabled!(Level::INFO) {
            info!("the status page, read-only: {url}{page}");
        } else if page != "/" {
            let _ = writeln!(io::stderr(), "the status page, read-only: {url}{page}");
        }
        info!(
            "from another machine: ssh -L {DEFAULT_PORT}:{inside}:{port} {machine}, \
             then open {scheme}://localhost:{DEFAULT_PORT}{page}"
        );
    }

    pub fn write_file(&self, done: bool) -> Result<()> {
        let Some(path) = &self.file else { return Ok(()) };
        let written = AddressFile { url: self.url(), done }.write(path);
        written.with_context(|| format!("cannot write the address file {}", path.display()))
    }
}
