//! The secret that a server shares with its workers.

use std::fmt;
use std::net::SocketAddr;
use std::str::FromStr;

use subtle::ConstantTimeEq;
use tonic::Request;

const MAX_TOKEN_BYTES: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a token is one word of 1 to {MAX_TOKEN_BYTES} ASCII characters, such as `openssl rand -hex 24` prints")]
pub struct TokenError;

/// Always fit for an HTTP header.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub fn reveal(&self) -> &str {
        &self.0
    }

    pub fn sign<T>(&self, request: &mut Request<T>) {
        let bearer = format!("Bearer {}", self.0).parse().expect("a token is fit for a header");
        request.metadata_mut().insert("authorization", bearer);
    }

    pub fn has_signed<T>(&self, request: &Request<T>) -> bool {
        let offered =
            request.metadata().get("authorization").and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
        offered.is_some_and(|offered| offered.ct_eq(self.0.as_bytes()).into())
    }
}

/// Whether any machine that reaches this address could call it: it is beyond loopback, and there is no token.
pub fn is_unguarded(address: SocketAddr, token: Option<&Token>) -> bool {
    token.is_none() && !address.ip().to_canonical().is_loopback()
}

impl FromStr for Token {
    type Err = TokenError;

    fn from_str(text: &str) -> Result<Self, TokenError> {
        let word = text.trim();
        let is_sound = (1..=MAX_TOKEN_BYTES).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_graphic());
        if is_sound { Ok(Self(word.to_owned())) } else { Err(TokenError) }
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}
