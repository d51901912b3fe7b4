//! Where a server listens, who may call it, and how it tells them.

use std::fmt::Display;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fifteen_ledger::{Ledger, Owner};
use fifteen_machine::system;
use fifteen_proto::{AddressFile, DEFAULT_PORT, Token, is_unguarded};
use fifteen_server::{Access, Config, Server, Tls};
use tracing::{Level, info, warn};

use crate::BUILD;
use crate::args::values::{self, Advertised};
use crate::args::{TokenArgs, check_token_length, token_needed};
use crate::exit::bad_input;

const REMEDY_WITH_TOKEN: &str =
    "give --no-tls to both ends or to neither; to read the status in clear, use the key of the read-only link";
const REMEDY_WITHOUT_TOKEN: &str = "use its https URL";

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

    /// Serve TLS with this PEM certificate chain too, for browsers and callers with no token
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// Write the server's URL to this file for workers to read, and mark it when the job is done
    #[arg(long, value_name = "FILE")]
    address_file: Option<PathBuf>,

    /// The name by which workers reach this machine, and the port if that is mapped [default: those of --listen, or the
    /// host name]
    #[arg(long, value_name = "HOST[:PORT]", value_parser = values::advertised)]
    advertise: Option<Advertised>,
}

/// How a server is reached.
pub struct Directions {
    scheme: &'static str,
    advertised: Advertised,
    address: SocketAddr,
    /// The path of the status page, with its key.
    page: String,
    /// The flags with which a worker gets in, each after a space.
    access_flags: String,
    file: Option<PathBuf>,
}

impl NetworkArgs {
    pub fn token(&self) -> Result<Option<Token>> {
        self.token.token_or_new()
    }

    fn access_flags(&self) -> String {
        let is_one_word = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
        let file = self.token.token_file.as_deref().and_then(Path::to_str).filter(is_one_word).unwrap_or("FILE");
        format!(" --token-file {file}{}", if self.token.no_tls { " --no-tls" } else { "" })
    }

    pub fn bind(self, token: Option<Token>, exit_when_done: bool) -> Result<(Server, Directions)> {
        let no_tls = self.token.no_tls;
        if no_tls && self.tls_cert.is_some() {
            return Err(bad_input("give --no-tls or --tls-cert, and not both"));
        }
        check_token_length(self.listen.ip(), token.as_ref())?;
        let (access_flags, remedy_in_clear) = match token {
            Some(_) => (self.access_flags(), REMEDY_WITH_TOKEN),
            None => (String::new(), REMEDY_WITHOUT_TOKEN),
        };
        let access = Access { token, open_status: self.open_status, no_tls, remedy_in_clear };
        if is_unguarded(self.listen, access.token.as_ref()) {
            if !self.no_token {
                return Err(token_needed(self.listen));
            }
            warn!("there is no token: anybody who reaches {} can report counts", self.listen);
        }
        self.address_file.as_deref().map(check_address_file).transpose()?;
        let tls = self.tls_cert.zip(self.tls_key).map(|(certificate, key)| Tls::from_pem_files(&certificate, &key));
        let tls = tls.transpose().map_err(bad_input)?;
        // A browser would warn of the token's certificate, and workers that have the token use TLS whatever the scheme.
        let scheme = if tls.is_some() { "https" } else { "http" };
        let page = access.status_key().map_or_else(|| "/".to_owned(), |key| format!("/?key={key}"));
        let server =
            Server::bind(Config { listen: self.listen, access, tls, build: BUILD.to_owned(), exit_when_done })?;
        let address = server.address();
        let own_name =
            || if address.ip().is_unspecified() { Owner::this_process().host } else { address.ip().to_string() };
        let advertised = self.advertise.unwrap_or_else(|| Advertised::of_host(own_name()));
        Ok((server, Directions { scheme, advertised, address, page, access_flags, file: self.address_file }))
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
        format!("{}://{}:{}", self.scheme, self.advertised.host, self.advertised.port.unwrap_or(self.address.port()))
    }

    pub fn announce(&self, ledger: &Ledger) {
        let Self { scheme, address, page, access_flags, .. } = self;
        let (url, port, machine) = (self.url(), address.port(), Owner::this_process().host);
        let inside = if address.ip().is_unspecified() {
            "localhost".to_owned()
        } else {
            values::bracketed(address.ip().to_string())
        };
        let are_held = ledger.workers_hold_levels();
        let scratch = if are_held { " --scratch DIR" } else { "" };
        let has_store = if are_held { ledger.copies_levels() } else { ledger.plan().writes_files() };
        let store = if has_store { " --store PLACE" } else { "" };
        info!("listening on {address}; start workers with: fifteen work --server {url}{access_flags}{scratch}{store}");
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
        let written = system::despite_readers(|| AddressFile { url: self.url(), done }.write(path));
        written.with_context(|| format!("cannot write the address file {}", path.display()))
    }
}
