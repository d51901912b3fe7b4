//! The objects under one prefix of a bucket, for threads that may block. Every call ends, since every request does.

use std::cell::Cell;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{env, iter};

use bytes::Bytes;
use fifteen_machine::host;
use futures_util::stream::{self, BoxStream, StreamExt};
use object_store::path::Path as ObjectPath;
use object_store::{Error, ObjectStore, ObjectStoreExt, PutMode, PutPayload};
use tokio::runtime::{self, Runtime};

use super::settings::Settings;
use crate::store::StoreError;

/// These threads move the bytes, and do the work of TLS.
const MOST_THREADS: usize = 8;

/// Requests with no body that are in flight together. Each is a round trip, and a round has thousands.
const SMALL_REQUESTS: usize = 16;

#[derive(Clone)]
pub struct Bucket {
    url: PathBuf,
    service: String,
    objects: Arc<dyn ObjectStore>,
    prefix: ObjectPath,
    runtime: &'static Runtime,
}

fn runtime() -> io::Result<&'static Runtime> {
    static RUNTIME: OnceLock<io::Result<Runtime>> = OnceLock::new();
    let threads = host::threads().min(MOST_THREADS);
    let start = || runtime::Builder::new_multi_thread().worker_threads(threads).thread_name("s3").enable_all().build();
    RUNTIME.get_or_init(start).as_ref().map_err(|cause| io::Error::new(cause.kind(), cause))
}

impl Bucket {
    /// A client with the settings in this process's environment. Nothing is asked yet.
    pub fn at(url: &Path) -> Result<Self, StoreError> {
        let variables =
            env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        Self::new(url, variables)
    }

    pub fn new(url: &Path, variables: impl IntoIterator<Item = (String, String)>) -> Result<Self, StoreError> {
        let Settings { builder, prefix, service } = Settings::new(url, variables)?;
        // It fails only if it has been done before.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is what the workers use")]
        let _ = tokio_rustls::rustls::crypto::ring::default_provider().install_default();
        let unusable = StoreError::unusable(url);
        let objects = Arc::new(builder.build().map_err(|error| unusable(io::Error::other(root_cause(&error))))?);
        Ok(Self { url: url.to_owned(), service, objects, prefix, runtime: runtime().map_err(unusable)? })
    }

    #[cfg(test)]
    pub fn in_memory() -> Self {
        let (objects, runtime) = (Arc::new(object_store::memory::InMemory::new()), runtime().unwrap());
        Self { url: "s3://test/p".into(), service: "memory".into(), objects, prefix: "p".into(), runtime }
    }

    /// The objects under a longer prefix, which this one's names leave out.
    pub fn within(&self, name: &str) -> Self {
        Self { url: self.url.join(name), prefix: self.key(name), ..self.clone() }
    }

    pub fn url(&self) -> &Path {
        &self.url
    }

    fn key(&self, name: &str) -> ObjectPath {
        self.prefix.clone().join(name)
    }

    /// An object's size and bytes, or `None` if it is surely not there.
    pub fn get(&self, name: &str) -> io::Result<Option<(u64, impl Read)>> {
        match self.runtime.block_on(self.objects.get(&self.key(name))) {
            Ok(got) => Ok(Some((
                got.meta.size,
                Download { bucket: self, rest: got.into_stream().fuse().boxed(), chunk: Bytes::new() },
            ))),
            // A bucket that has gone says the same, as does a proxy with nothing behind it. Neither can list.
            Err(Error::NotFound { .. }) => self.within(name).names().map(|_| None),
            Err(error) => Err(self.fault(error)),
        }
    }

    /// The object appears whole or not at all, and lasts once this returns.
    pub fn put(&self, name: &str, payload: PutPayload) -> io::Result<()> {
        self.runtime.block_on(self.objects.put(&self.key(name), payload)).map(drop).map_err(|error| self.fault(error))
    }

    /// As `put`, but a service that has conditional writes refuses to replace an object.
    pub fn put_new(&self, name: &str, payload: PutPayload) -> io::Result<()> {
        match self.runtime.block_on(self.objects.put_opts(&self.key(name), payload.clone(), PutMode::Create.into())) {
            Ok(_) => Ok(()),
            Err(Error::AlreadyExists { .. }) => Err(ErrorKind::AlreadyExists.into()),
            Err(_) => self.put(name, payload),
        }
    }

    pub fn names(&self) -> io::Result<Vec<String>> {
        let listing = self.runtime.block_on(self.objects.list_with_delimiter(Some(&self.prefix)));
        let objects = listing.map_err(|error| self.fault(error))?.objects;
        Ok(objects.into_iter().filter_map(|object| object.location.filename().map(str::to_owned)).collect())
    }

    pub fn sizes(&self, names: impl Iterator<Item = String>) -> Vec<io::Result<Option<u64>>> {
        self.ask_each(names, async |key| Ok(self.objects.head(key).await?.size))
    }

    pub fn delete(&self, names: impl Iterator<Item = String>) -> Vec<io::Result<Option<()>>> {
        self.ask_each(names, async |key| self.objects.delete(key).await)
    }

    /// The answers in order, with `None` for an object that is not there. Once a request has used up its tries the
    /// rest are not made, or an outage would cost that time for each.
    fn ask_each<T>(
        &self,
        names: impl Iterator<Item = String>,
        ask: impl AsyncFn(&ObjectPath) -> Result<T, Error>,
    ) -> Vec<io::Result<Option<T>>> {
        let is_down = Cell::new(false);
        let answer = async |name: String| {
            if is_down.get() {
                return Err(io::Error::other(format!("{} has just failed", self.service)));
            }
            match ask(&self.key(&name)).await {
                Err(Error::NotFound { .. }) => Ok(None),
                Err(error) => {
                    is_down.set(is_down.get() || matches!(error, Error::Generic { .. }));
                    Err(self.fault(error))
                }
                Ok(answer) => Ok(Some(answer)),
            }
        };
        self.runtime.block_on(stream::iter(names).map(&answer).buffered(SMALL_REQUESTS).collect())
    }

    fn fault(&self, error: Error) -> io::Error {
        fault(&self.service, &root_cause(&error))
    }
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

/// A failure in one line. The library gives a refusal only as text, whose XML may quote the request and its token.
fn fault(service: &str, cause: &str) -> io::Error {
    let Some((_, answer)) = cause.split_once("status code: ") else {
        return io::Error::other(format!("no usable answer from {service}: {cause}"));
    };
    let (status, body) = answer.split_once(": ").unwrap_or((answer, ""));
    let field = |tag: &str| Some(body.split_once(&format!("<{tag}>"))?.1.split_once('<')?.0);
    let words = [Some(status), field("Code"), field("Message")].into_iter().flatten().collect::<Vec<_>>().join(": ");
    // Services agree on no code for a full bucket.
    let is_full = status.starts_with("507") || words.to_ascii_lowercase().contains("quota");
    let kind = if is_full { ErrorKind::QuotaExceeded } else { ErrorKind::Other };
    io::Error::new(kind, format!("{service} answers {words}"))
}

/// An object as it arrives. Only the chunk in hand, and the connection's buffer, are in memory.
struct Download<'a> {
    bucket: &'a Bucket,
    rest: BoxStream<'static, Result<Bytes, Error>>,
    chunk: Bytes,
}

impl Read for Download<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            // The connection can use its buffer again only once no chunk points into it.
            self.chunk = Bytes::new();
            let Some(chunk) = self.bucket.runtime.block_on(self.rest.next()) else { return Ok(0) };
            self.chunk = chunk.map_err(|error| self.bucket.fault(error))?;
        }
        let part = self.chunk.split_to(bytes.len().min(self.chunk.len()));
        bytes[..part.len()].copy_from_slice(&part);
        Ok(part.len())
    }
}
