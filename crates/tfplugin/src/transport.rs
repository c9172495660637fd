//! Listens on a private socket until the client that started this process has connected.
//!
//! Invariant: a peer that fails to authenticate, or never tries, neither ends nor delays the wait. The socket is
//! removed as soon as the wait is over, so even a process that is later killed leaves nothing behind.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use tempfile::TempDir;
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::server::TlsStream;
use tokio_util::either::Either;

use crate::tls::Tls;

const SOCKET_NAME: &str = "socket";

/// A client connects at once. If it died first, nothing else would tell us.
const CONNECT_DEADLINE: Duration = Duration::from_secs(120);
const TLS_DEADLINE: Duration = Duration::from_secs(30);
const ACCEPT_RETRY_PAUSE: Duration = Duration::from_millis(50);

/// Why the provider could not start serving.
#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    /// The magic cookie is missing.
    #[error("this program is a plugin, which Terraform or OpenTofu starts by itself")]
    NotLaunchedByClient,
    /// The client offers only other protocols.
    #[error("the client speaks plugin protocol {offered} and this provider speaks 6: upgrade the client")]
    UnsupportedProtocol {
        /// The client's major versions.
        offered: String,
    },
    /// The client's certificate is unusable, or ours could not be made.
    #[error("cannot set up TLS with the client")]
    Tls(#[source] Box<dyn std::error::Error + Send + Sync>),
    /// The operating system refused a step.
    #[error("cannot {step}")]
    Io {
        /// What was attempted.
        step: &'static str,
        /// The system's reason.
        source: io::Error,
    },
    /// Nobody authenticated in time.
    #[error("the client did not connect within {} s", CONNECT_DEADLINE.as_secs())]
    NoClient,
}

pub type Connection = Either<TlsStream<UnixStream>, UnixStream>;

pub struct Listener {
    socket: UnixListener,
    directory: TempDir,
    /// `None` if the user turned TLS off in the client. The directory's mode is then the only guard.
    tls: Option<Tls>,
}

impl Listener {
    /// Listens in a new directory under `parent`, or under `/tmp` if that fails: a socket's path has room for only
    /// about 100 bytes.
    pub fn bind(parent: &Path, tls: Option<Tls>) -> io::Result<Self> {
        let bind_under = |parent: &Path| {
            let directory = tempfile::Builder::new()
                .prefix("plugin")
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(parent)?;
            io::Result::Ok((UnixListener::bind(directory.path().join(SOCKET_NAME))?, directory))
        };
        let (socket, directory) = bind_under(parent).or_else(|_| bind_under(Path::new("/tmp")))?;
        Ok(Self { socket, directory, tls })
    }

    fn path(&self) -> PathBuf {
        self.directory.path().join(SOCKET_NAME)
    }

    /// The line that tells the client where we are and how to recognise us.
    pub fn handshake_line(&self) -> String {
        let certificate = self.tls.as_ref().map(|tls| BASE64_STANDARD_NO_PAD.encode(&tls.certificate));
        format!("1|6|unix|{}|grpc|{}\n", self.path().display(), certificate.unwrap_or_default())
    }

    /// The first connection that authenticates.
    pub async fn accept_client(self) -> Result<Connection, ServeError> {
        timeout(CONNECT_DEADLINE, self.first_authenticated()).await.map_err(|_| ServeError::NoClient)
    }

    async fn first_authenticated(&self) -> Connection {
        let mut handshakes = JoinSet::new();
        loop {
            tokio::select! {
                accepted = self.socket.accept() => match (accepted, &self.tls) {
                    (Ok((stream, _)), None) => return Either::Right(stream),
                    (Ok((stream, _)), Some(tls)) => {
                        handshakes.spawn(timeout(TLS_DEADLINE, tls.acceptor.accept(stream)));
                    }
                    // Out of descriptors, most likely; stalled handshakes give theirs back as they time out.
                    (Err(_), _) => sleep(ACCEPT_RETRY_PAUSE).await,
                },
                Some(handshake) = handshakes.join_next() => {
                    if let Ok(Ok(Ok(stream))) = handshake {
                        return Either::Left(stream);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, PKCS_ECDSA_P521_SHA512};
    use rustls::crypto::aws_lc_rs;
    use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
    use rustls::sign::{CertifiedKey, SingleCertAndKey};
    use rustls::version::{TLS12, TLS13};
    use rustls::{ClientConfig, RootCertStore, SupportedProtocolVersion};
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio_rustls::TlsConnector;

    use super::*;

    /// A certificate of the kind that the real clients make.
    fn client_identity() -> (rcgen::Certificate, KeyPair) {
        let key = KeyPair::generate_for(&PKCS_ECDSA_P521_SHA512).unwrap();
        let mut params = CertificateParams::new(["localhost".to_owned()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        (params.self_signed(&key).unwrap(), key)
    }

    /// Connects as the handshake line directs, and reads what the server says.
    async fn greeting(
        handshake: &str,
        version: &'static SupportedProtocolVersion,
        identity: Option<(&rcgen::Certificate, &KeyPair)>,
    ) -> io::Result<u8> {
        let fields: Vec<_> = handshake.trim_end().split('|').collect();
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from(BASE64_STANDARD_NO_PAD.decode(fields[5]).unwrap())).unwrap();
        let builder = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_protocol_versions(&[version])
            .unwrap()
            .with_root_certificates(roots);
        let config = match identity {
            None => builder.with_no_client_auth(),
            Some((certificate, key)) => {
                let signer = aws_lc_rs::sign::any_ecdsa_type(&PrivatePkcs8KeyDer::from(key.serialize_der()).into());
                let pair = CertifiedKey::new(vec![certificate.der().clone()], signer.unwrap());
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(pair)))
            }
        };
        let socket = UnixStream::connect(fields[3]).await.unwrap();
        let connector = TlsConnector::from(Arc::new(config));
        connector.connect("localhost".try_into().unwrap(), socket).await?.read_u8().await
    }

    #[tokio::test]
    async fn only_the_holder_of_the_pinned_key_is_served() {
        let ((pinned, pinned_key), (other, other_key)) = (client_identity(), client_identity());
        for version in [&TLS13, &TLS12] {
            let tls = Tls::pinned_to(pinned.pem().as_bytes()).unwrap();
            let listener = Listener::bind(&std::env::temp_dir(), Some(tls)).unwrap();
            let (handshake, socket) = (listener.handshake_line(), listener.path());
            let server = tokio::spawn(async { listener.accept_client().await.unwrap().write_u8(42).await.unwrap() });

            let _silent_peer = UnixStream::connect(&socket).await.unwrap();
            let refused = [
                ("no certificate", None),
                ("another certificate", Some((&other, &other_key))),
                ("the certificate without its key", Some((&pinned, &other_key))),
            ];
            for (case, identity) in refused {
                let error = greeting(&handshake, version, identity).await.expect_err(case);
                assert!(error.to_string().contains("fatal alert"), "{case}, {version:?}: {error}");
            }
            assert_eq!(greeting(&handshake, version, Some((&pinned, &pinned_key))).await.unwrap(), 42);
            server.await.unwrap();
            assert!(!socket.exists());
        }
    }

    #[tokio::test]
    async fn the_socket_is_private_even_if_the_preferred_directory_is_too_deep() {
        let scratch = TempDir::new().unwrap();
        let too_deep = scratch.path().join("d".repeat(120));
        std::fs::create_dir(&too_deep).unwrap();
        for parent in [scratch.path(), &too_deep] {
            let listener = Listener::bind(parent, None).unwrap();
            assert_eq!(listener.directory.path().metadata().unwrap().permissions().mode() & 0o777, 0o700);
            UnixStream::connect(listener.path()).await.unwrap();
        }
    }
}
