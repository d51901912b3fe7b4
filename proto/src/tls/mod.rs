//! TLS with no set-up: both ends derive one key pair from the token, and a caller accepts whoever proves that key.

mod connect;
mod key;
mod trust;

use std::sync::Arc;

use tokio_rustls::rustls::CipherSuite;
use tokio_rustls::rustls::crypto::{self, CryptoProvider};

pub use self::connect::{HandshakeError, connect_lazily};
pub use self::key::Key;
pub use self::trust::{Authorities, Trust};

pub const HTTP2: &[u8] = b"h2";

/// A caller lists this among its protocols (ALPN) to ask for the token's key in place of the server's certificate.
///
/// The server's name (SNI) cannot serve for that, because a TLS proxy needs the real one.
pub const ASKS_FOR_TOKEN_KEY: &[u8] = b"fifteen-token";

/// The cipher that is fastest on this processor comes first, because whole levels pass through it.
pub fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds wherever a C compiler runs")]
    let mut provider = crypto::ring::default_provider();
    let fastest =
        if has_aes() { CipherSuite::TLS13_AES_128_GCM_SHA256 } else { CipherSuite::TLS13_CHACHA20_POLY1305_SHA256 };
    provider.cipher_suites.sort_by_key(|suite| suite.suite() != fastest);
    Arc::new(provider)
}

#[cfg(target_arch = "x86_64")]
fn has_aes() -> bool {
    std::arch::is_x86_feature_detected!("aes")
}

#[cfg(target_arch = "aarch64")]
fn has_aes() -> bool {
    std::arch::is_aarch64_feature_detected!("aes")
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn has_aes() -> bool {
    false
}
