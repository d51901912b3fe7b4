//! The objects under one prefix of a bucket, for threads that may block. Every call ends, since every request does.

use std::cell::RefCell;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;
use std::{env, fmt, mem};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use object_store::path::Path as ObjectPath;
use object_store::{Error, GetOptions, GetRange, ObjectStore, ObjectStoreExt, PutMode, PutPayload};
use tokio::runtime::Handle;

use super::failure::{Failure, root_cause};
use super::keys::Keys;
use super::settings::Settings;
use super::tries::Tries;
use crate::error::StoreError;

/// Requests with no body that are in flight together. Each is a round trip, and a round has thousands.
const SMALL_REQUESTS: usize = 16;

/// Nothing lies under this name, so a listing of it is the least request whose refusal gives a reason.
const PROBE: &str = ".fifteen-probe";

#[derive(Clone)]
pub struct Bucket {
    url: PathBuf,
    service: String,
    objects: Arc<dyn ObjectStore>,
    prefix: ObjectPath,
    keys: Keys,
    /// Those that each request starts with.
    tries: Tries,
    runtime: Handle,
}

/// The keys are left out.
impl fmt::Debug for Bucket {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Bucket").field(&self.url).finish()
    }
}

impl Bucket {
    /// A client with the settings in this process's environment. Nothing is asked yet.
    pub fn at(url: &Path) -> Result<Self, StoreError> {
        let variables =
            env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        Self::new(url, variables)
    }

    pub fn new(url: &Path, variables: impl IntoIterator<Item = (String, String)>) -> Result<Self, StoreError> {
        let Settings { builder, prefix, service, keys, tries } = Settings::new(url, variables)?;
        // It fails only if it has been done before.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is what the workers use")]
        let _ = tokio_rustls::rustls::crypto::ring::default_provider().install_default();
        let unusable = StoreError::unusable(url);
        let objects = Arc::new(builder.build().map_err(|error| unusable(io::Error::other(root_cause(&error))))?);
        let runtime = fifteen_runtime::handle().map_err(unusable)?.clone();
        Ok(Self { url: url.to_owned(), service, objects, prefix, keys, tries, runtime })
    }

    #[cfg(test)]
    pub fn in_memory() -> Self {
        let (objects, runtime) =
            (Arc::new(object_store::memory::InMemory::new()), fifteen_runtime::handle().unwrap().clone());
        let (keys, tries) = (Keys::Variables, Tries::new(0, std::time::Duration::ZERO));
        Self { url: "s3://test/p".into(), service: "memory".into(), objects, prefix: "p".into(), keys, tries, runtime }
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
    pub fn download(&self, name: &str) -> io::Result<Option<(u64, impl Read)>> {
        let key = self.key(name);
        match self.runtime.block_on(self.ask(async || self.objects.get(&key).await)) {
            Ok(got) => {
                let (size, version) = (got.meta.size, got.meta.e_tag.clone());
                let (rest, chunk) = (got.into_stream().fuse().boxed(), Bytes::new());
                Ok(Some((size, Download { bucket: self, key, version, arrived: 0, tries: self.tries, rest, chunk })))
            }
            // A bucket that has gone says the same, as does a proxy with nothing behind it. Neither can list.
            Err(failure) if failure.is_not_found() => self.within(name).names().map(|_| None),
            Err(failure) => Err(self.fault(&failure)),
        }
    }

    /// The object appears whole or not at all, and lasts once this returns.
    pub fn upload(&self, name: &str, payload: PutPayload) -> io::Result<()> {
        self.call(async || self.objects.put(&self.key(name), payload.clone()).await).map(drop)
    }

    /// As `upload`, but a service that has conditional writes refuses to replace an object that has other bytes.
    pub fn upload_new(&self, name: &str, bytes: Bytes) -> io::Result<()> {
        let create =
            async || self.objects.put_opts(&self.key(name), bytes.clone().into(), PutMode::Create.into()).await;
        if self.call(create).is_ok() {
            return Ok(());
        }
        // A try whose answer was lost may have landed, and then the next is refused for that. Or else the service
        // may refuse every conditional write.
        let Some((_, found)) = self.download(name)? else { return self.upload(name, bytes.into()) };
        let mut start = Vec::new();
        found.take(bytes.len() as u64 + 1).read_to_end(&mut start)?;
        let taken = || io::Error::new(ErrorKind::AlreadyExists, format!("another process has just written {name}"));
        (start == bytes).then_some(()).ok_or_else(taken)
    }

    pub fn names(&self) -> io::Result<Vec<String>> {
        let objects = self.call(async || self.objects.list_with_delimiter(Some(&self.prefix)).await)?.objects;
        Ok(objects.into_iter().filter_map(|object| object.location.filename().map(str::to_owned)).collect())
    }

    pub fn lengths(&self, names: impl Iterator<Item = String>) -> Vec<io::Result<Option<u64>>> {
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
        request: impl AsyncFn(&ObjectPath) -> Result<T, Error>,
    ) -> Vec<io::Result<Option<T>>> {
        let outage = RefCell::new(None::<Failure>);
        let answer = async |name: String| {
            if let Some(failure) = &*outage.borrow() {
                return Err(self.fault(failure));
            }
            match self.ask(async || request(&self.key(&name)).await).await {
                Err(failure) if failure.is_not_found() => Ok(None),
                Err(failure) => {
                    let fault = self.fault(&failure);
                    if failure.is_transient() || failure.keys_have_expired() {
                        outage.replace(Some(failure));
                    }
                    Err(fault)
                }
                Ok(answer) => Ok(Some(answer)),
            }
        };
        self.runtime.block_on(stream::iter(names).map(&answer).buffered(SMALL_REQUESTS).collect())
    }

    fn call<T>(&self, request: impl AsyncFn() -> Result<T, Error>) -> io::Result<T> {
        self.runtime.block_on(self.ask(request)).map_err(|failure| self.fault(&failure))
    }

    /// Tries a request until it succeeds, is refused for good, or has used up its tries. Each try is signed afresh.
    /// It runs on the caller's thread, so renewing the keys may block.
    async fn ask<T>(&self, request: impl AsyncFn() -> Result<T, Error>) -> Result<T, Failure> {
        let (mut tries, mut has_renewed) = (self.tries, false);
        loop {
            let began = Instant::now();
            let failure = match request().await {
                Ok(answer) => return Ok(answer),
                Err(error) => self.explained(error.into()).await,
            };
            // A program may give other keys each time that it is asked, so only the first new ones cost no try.
            if failure.may_be_the_keys() && self.keys.renew(began) && !mem::replace(&mut has_renewed, true) {
                continue;
            }
            // Whatever renews the keys may be a little late.
            let may_pass = failure.is_transient() || (failure.keys_have_expired() && self.keys.may_change());
            let Some(pause) = tries.pause_after(began.elapsed()).filter(|_| may_pass) else { return Err(failure) };
            tokio::time::sleep(pause).await;
        }
    }

    /// Finds out whether the keys are behind a failure that gives no reason.
    async fn explained(&self, failure: Failure) -> Failure {
        if !failure.is_unexplained() {
            return failure;
        }
        let probed = self.objects.list_with_delimiter(Some(&self.key(PROBE))).await;
        probed.err().map(Failure::from).filter(Failure::may_be_the_keys).unwrap_or(failure)
    }

    fn fault(&self, failure: &Failure) -> io::Error {
        let fault = failure.of(&self.service);
        if failure.keys_have_expired() { io::Error::other(format!("{} ({fault})", self.keys.expiry())) } else { fault }
    }
}

/// An object as it arrives. Only the chunk in hand, and the connection's buffer, are in memory.
struct Download<'a> {
    bucket: &'a Bucket,
    key: ObjectPath,
    /// The object's ETag. Without one, the rest of a transfer that has broken off might be of another object.
    version: Option<String>,
    arrived: u64,
    /// Those that are left since the last bytes arrived.
    tries: Tries,
    rest: BoxStream<'static, Result<Bytes, Error>>,
    chunk: Bytes,
}

impl Download<'_> {
    /// The next chunk, or `None` at the end. A transfer that breaks off is taken up where it stopped.
    async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        loop {
            let began = Instant::now();
            let failure = match self.rest.next().await {
                Some(Err(error)) => Failure::from(error),
                Some(Ok(chunk)) => {
                    (self.arrived, self.tries) = (self.arrived + chunk.len() as u64, self.bucket.tries);
                    return Ok(Some(chunk));
                }
                None => return Ok(None),
            };
            let pause = self.tries.pause_after(began.elapsed()).filter(|_| self.version.is_some()).ok_or(failure)?;
            tokio::time::sleep(pause).await;
            let options = GetOptions::new().with_range(Some(GetRange::Offset(self.arrived)));
            let options = options.with_if_match(self.version.clone());
            let got = self.bucket.ask(async || self.bucket.objects.get_opts(&self.key, options.clone()).await).await?;
            self.rest = got.into_stream().fuse().boxed();
        }
    }
}

impl Read for Download<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let bucket = self.bucket;
        while self.chunk.is_empty() {
            // The connection can use its buffer again only once no chunk points into it.
            self.chunk = Bytes::new();
            let next = bucket.runtime.block_on(self.next()).map_err(|failure| bucket.fault(&failure))?;
            let Some(chunk) = next else { return Ok(0) };
            self.chunk = chunk;
        }
        let part = self.chunk.split_to(bytes.len().min(self.chunk.len()));
        bytes[..part.len()].copy_from_slice(&part);
        Ok(part.len())
    }
}
