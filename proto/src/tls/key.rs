//! A key pair that a caller knows in advance, so that its certificate's names and dates do not matter.

use std::sync::Arc;

use argon2::{Algorithm, Argon2, Params, Version};
use rcgen::{Certificate, CertificateParams, KeyPair, PKCS_ED25519};
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::sign::CertifiedKey;
use tonic::transport::Identity;

/// The name in these certificates. It only tells the key of another token from a stranger's.
pub(super) const NAME: &str = "fifteen.invalid";

// Anybody who reaches the port sees the public key and can test guesses against it, so each guess is made costly.
// These three and the salt are part of the protocol.
const MEMORY_KIB: u32 = 19 << 10;
const PASSES: u32 = 2;
const LANES: u32 = 1;
const SALT: &[u8] = b"fifteen token key 1";

/// PKCS #8 writes an Ed25519 key as these bytes and then its seed (RFC 8410).
const BEFORE_SEED: [u8; 16] = [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];
const SEED_BYTES: usize = 32;

pub struct Key {
    pair: KeyPair,
    pub(super) certificate: Certificate,
}

impl Key {
    pub(crate) fn derive(secret: &[u8]) -> Self {
        let cost = Params::new(MEMORY_KIB, PASSES, LANES, None).expect("the cost is within Argon2's limits");
        let mut seed = [0; SEED_BYTES];
        Argon2::new(Algorithm::Argon2id, Version::V0x13, cost)
            .hash_password_into(secret, SALT, &mut seed)
            .expect("a token is within Argon2's limits");
        let encoded = PrivatePkcs8KeyDer::from([&BEFORE_SEED[..], &seed].concat());
        KeyPair::from_pkcs8_der_and_sign_algo(&encoded, &PKCS_ED25519)
            .and_then(Self::certify)
            .expect("any seed makes an Ed25519 key")
    }

    /// For a worker that has no token. The others learn its certificate through the server.
    pub fn random() -> Result<Self, rcgen::Error> {
        KeyPair::generate_for(&PKCS_ED25519).and_then(Self::certify)
    }

    fn certify(pair: KeyPair) -> Result<Self, rcgen::Error> {
        Ok(Self { certificate: CertificateParams::new([NAME.to_owned()])?.self_signed(&pair)?, pair })
    }

    pub fn certificate_pem(&self) -> String {
        self.certificate.pem()
    }

    /// The key as tonic's server takes it.
    pub fn identity(&self) -> Identity {
        Identity::from_pem(self.certificate.pem(), self.pair.serialize_pem())
    }

    /// The key as rustls takes it.
    pub fn certified(&self) -> Arc<CertifiedKey> {
        let secret = PrivatePkcs8KeyDer::from(self.pair.serialize_der()).into();
        let certified = CertifiedKey::from_der(vec![self.certificate.der().clone()], secret, &super::provider());
        Arc::new(certified.expect("the certificate was made from this key"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The figure is from other programs: the reference Argon2 for the seed, and OpenSSL for its public key.
    #[test]
    fn a_token_gives_the_same_key_in_every_release() {
        let key = Key::derive(b"open sesame");
        let public: String = key.pair.public_key_raw().iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(public, "b59ef5ddefbf674ed3d7c42864d05ed38913333996200f616a253f64e398f761");
    }
}
