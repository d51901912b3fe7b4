//! The secret that a server shares with its workers.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use subtle::ConstantTimeEq;
use tonic::Request;

use crate::tls::{self, Key};

const RANDOM_BYTES: usize = 24;
const MAX_TOKEN_BYTES: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a token is one word of 1 to {MAX_TOKEN_BYTES} ASCII characters, such as `openssl rand -hex 24` prints")]
pub struct TokenError;

/// Always fit for an HTTP header.
#[derive(Clone)]
pub struct Token {
    word: String,
    /// The key is slow to derive, so it is derived on first use and shared by every clone.
    key: Arc<OnceLock<Key>>,
}

impl Token {
    /// The fewest characters that are too many to guess. Even as hexadecimal digits they hold 64 bits.
    pub const SHORTEST_SAFE: usize = 16;

    pub fn random() -> io::Result<Self> {
        let mut bytes = [0; RANDOM_BYTES];
        tls::provider()
            .secure_random
            .fill(&mut bytes)
            .map_err(|_| io::Error::other("no random bytes are to be had"))?;
        Ok(Self { word: bytes.iter().map(|byte| format!("{byte:02x}")).collect(), key: Arc::default() })
    }

    pub fn reveal(&self) -> &str {
        &self.word
    }

    pub fn is_short(&self) -> bool {
        self.word.len() < Self::SHORTEST_SAFE
    }

    /// The key pair by which those who have the token know one another in TLS.
    pub fn key(&self) -> &Key {
        self.key.get_or_init(|| Key::derive(self.word.as_bytes()))
    }

    pub fn sign<T>(&self, request: &mut Request<T>) {
        let bearer = format!("Bearer {}", self.word).parse().expect("a token is fit for a header");
        request.metadata_mut().insert("authorization", bearer);
    }

    pub fn has_signed<T>(&self, request: &Request<T>) -> bool {
        let offered =
            request.metadata().get("authorization").and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
        offered.is_some_and(|offered| offered.ct_eq(self.word.as_bytes()).into())
    }
}

pub fn is_beyond_loopback(ip: IpAddr) -> bool {
    !ip.to_canonical().is_loopback()
}

/// Whether any machine that reaches this address could call it: it is beyond loopback, and there is no token.
pub fn is_unguarded(address: SocketAddr, token: Option<&Token>) -> bool {
    token.is_none() && is_beyond_loopback(address.ip())
}

impl FromStr for Token {
    type Err = TokenError;

    fn from_str(text: &str) -> Result<Self, TokenError> {
        let word = text.trim();
        let is_sound = (1..=MAX_TOKEN_BYTES).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_graphic());
        if is_sound { Ok(Self { word: word.to_owned(), key: Arc::default() }) } else { Err(TokenError) }
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}
