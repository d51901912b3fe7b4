//! Whom a caller accepts at the other end.

use std::sync::Arc;

use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::client::{WebPkiServerVerifier, verify_server_name};
use tokio_rustls::rustls::crypto::{self, WebPkiSupportedAlgorithms};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use super::{ASKS_FOR_TOKEN_KEY, HTTP2, HandshakeError, key, provider};
use crate::Token;

/// Those who may vouch for a server's certificate.
#[derive(Debug, Clone)]
pub struct Authorities {
    verifier: Arc<WebPkiServerVerifier>,
    /// A user who names an authority wants the server's certificate checked, even where the token's key would do.
    are_named: bool,
}

impl Authorities {
    /// `None` if the text has no usable certificate.
    pub fn from_pem(pem: &[u8]) -> Option<Self> {
        Self::of(CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().ok()?, true)
    }

    /// `None` if this machine has none.
    pub fn of_system() -> Option<Self> {
        Self::of(rustls_native_certs::load_native_certs().certs, false)
    }

    fn of(certificates: Vec<CertificateDer>, are_named: bool) -> Option<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build().ok()?;
        Some(Self { verifier, are_named })
    }
}

/// The other end must prove a key that is known here, or have a certificate from one of the authorities.
#[derive(Debug)]
pub struct Trust {
    key: Option<SubjectPublicKeyInfoDer<'static>>,
    authorities: Option<Authorities>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Trust {
    pub fn new(token: Option<&Token>, authorities: Option<Authorities>) -> Self {
        let key = token.and_then(|token| key_in(token.key().certificate.der()));
        Self { key, authorities, algorithms: provider().signature_verification_algorithms }
    }

    /// Accepts the key of this one certificate; or nobody, if the text is none.
    pub fn only(pem: &str) -> Self {
        let key = CertificateDer::from_pem_slice(pem.as_bytes()).ok().and_then(|certificate| key_in(&certificate));
        Self { key, ..Self::new(None, None) }
    }

    pub(super) fn into_config(self) -> ClientConfig {
        let asks = self.key.is_some() && !self.authorities.as_ref().is_some_and(|authorities| authorities.are_named);
        let mut config = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self))
            .with_no_client_auth();
        config.alpn_protocols = [HTTP2].into_iter().chain(asks.then_some(ASKS_FOR_TOKEN_KEY)).map(Vec::from).collect();
        config
    }
}

fn key_in(certificate: &CertificateDer) -> Option<SubjectPublicKeyInfoDer<'static>> {
    Some(ParsedCertificate::try_from(certificate).ok()?.subject_public_key_info())
}

/// A certificate only names a key. The handshake's signature, which rustls checks below, proves that the other end has it.
impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let refusal = |why: HandshakeError| Err(CertificateError::Other(why.into()).into());
        let parsed = ParsedCertificate::try_from(certificate)?;
        if self.key.as_ref() == Some(&parsed.subject_public_key_info()) {
            return Ok(ServerCertVerified::assertion());
        }
        if ServerName::try_from(key::NAME).is_ok_and(|ours| verify_server_name(&parsed, &ours).is_ok()) {
            return refusal(if self.key.is_some() { HandshakeError::OtherKey } else { HandshakeError::NoCertificate });
        }
        match &self.authorities {
            Some(Authorities { verifier, .. }) => {
                verifier.verify_server_cert(certificate, intermediates, name, ocsp_response, now)
            }
            None => refusal(HandshakeError::Stranger),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
