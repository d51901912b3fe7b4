//! What may stand between two processes: a mapped port that notes what passes, and a TLS proxy.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use fifteen_proto::tls;
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};

pub struct MappedPort {
    /// `HOST:PORT`
    pub address: String,
    target: Arc<OnceLock<String>>,
    passed: Arc<Mutex<Vec<u8>>>,
}

impl MappedPort {
    /// Callers wait until it is told where it leads.
    pub fn open() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let port = Self { address, target: Arc::default(), passed: Arc::default() };
        let (target, passed) = (port.target.clone(), port.passed.clone());
        thread::spawn(move || {
            for caller in listener.incoming().map_while(Result::ok) {
                let Ok(callee) = TcpStream::connect(target.wait()) else { continue };
                copy(caller.try_clone().unwrap(), callee.try_clone().unwrap(), passed.clone());
                copy(callee, caller, passed.clone());
            }
        });
        port
    }

    pub fn lead_to(&self, target: &str) {
        self.target.set(target.to_owned()).unwrap();
    }

    pub fn has_passed(&self, text: &str) -> bool {
        let passed = self.passed.lock().unwrap();
        assert!(!passed.is_empty());
        passed.windows(text.len()).any(|window| window == text.as_bytes())
    }
}

fn copy(mut from: TcpStream, mut to: TcpStream, passed: Arc<Mutex<Vec<u8>>>) {
    let _ = to.set_nodelay(true);
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            passed.lock().unwrap().extend(&buffer[..length]);
            if to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}

/// It passes calls on in clear, for as long as it lasts.
pub struct TlsProxy {
    /// `HOST:PORT`
    pub address: String,
    _runtime: Runtime,
}

impl TlsProxy {
    pub fn to(target: &str, key: CertifiedKey) -> Self {
        let builder = ServerConfig::builder_with_provider(tls::provider()).with_safe_default_protocol_versions();
        let mut config =
            builder.unwrap().with_no_client_auth().with_cert_resolver(Arc::new(SingleCertAndKey::from(key)));
        config.alpn_protocols = vec![tls::HTTP2.to_vec()];
        let (runtime, acceptor, target) =
            (Runtime::new().unwrap(), TlsAcceptor::from(Arc::new(config)), target.to_owned());
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        runtime.spawn(async move {
            while let Ok((caller, _)) = listener.accept().await {
                let (acceptor, target) = (acceptor.clone(), target.clone());
                tokio::spawn(async move {
                    caller.set_nodelay(true)?;
                    let mut caller = acceptor.accept(caller).await?;
                    let mut callee = tokio::net::TcpStream::connect(target).await?;
                    callee.set_nodelay(true)?;
                    tokio::io::copy_bidirectional(&mut caller, &mut callee).await
                });
            }
        });
        Self { address, _runtime: runtime }
    }
}
