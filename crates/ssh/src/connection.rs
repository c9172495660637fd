//! Opens one SSH connection: the route, the key exchange and the login, each within a time limit.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use glebe_core::text::format_duration;
use glebe_core::{Error, ErrorKind, Result};
use russh::client::{self, DisconnectReason, Handle};
use russh::keys::{PublicKey, PublicKeyOrCertificate};
use russh::{Preferred, SshId, kex};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::host_key::Trust;
use crate::jump::JumpHost;
use crate::login::{self, Credential};
use crate::proxy_command::ProxyProcess;
use crate::settings::{Route, Settings};
use crate::text::excerpt;

/// Silence ends a connection after one interval more than the count: 15 seconds.
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(3);
const KEEPALIVE_COUNT: usize = 4;
/// A login may wait for a TACACS+ or RADIUS server to time out, or for a touch on a hardware key.
const SHORTEST_LOGIN_LIMIT: Duration = Duration::from_secs(30);
/// The pauses, in milliseconds, before trying again a server that shed the connection (`MaxStartups`).
const PAUSES_WHEN_SHED: [u64; 5] = [100, 200, 400, 800, 1600];

/// The cheapest first. The last two names are not exchanges: they ask for RSA with SHA-2, and for the Terrapin fix.
const KEY_EXCHANGES: &[kex::Name] = &[
    kex::CURVE25519,
    kex::CURVE25519_PRE_RFC_8731,
    kex::ECDH_SHA2_NISTP256,
    kex::ECDH_SHA2_NISTP384,
    kex::ECDH_SHA2_NISTP521,
    kex::DH_G14_SHA256,
    kex::DH_G16_SHA512,
    kex::DH_GEX_SHA256,
    kex::EXTENSION_SUPPORT_AS_CLIENT,
    kex::EXTENSION_OPENSSH_STRICT_KEX_AS_CLIENT,
];

/// A connection on which the user is logged in. Dropping it hangs up.
pub(crate) struct Connection {
    pub handle: Handle<Observer>,
    pub ending: Ending,
    pub settings: Settings,
    host_key: PublicKey,
    credential: Credential,
    _carrier: Carrier,
}

/// What must live as long as the connection that runs over it.
enum Carrier {
    Socket,
    Jump { _host: JumpHost },
    Process { _process: ProxyProcess },
}

impl Connection {
    /// Connects. After an `earlier` connection only its host key is accepted, and its way of logging in goes first.
    pub(crate) async fn open(settings: Settings, earlier: Option<&Self>) -> Result<Self> {
        let trust = Arc::new(Trust::new(&settings, earlier.map(|earlier| &earlier.host_key))?);
        let jump = match &settings.route {
            Route::Jump(jump) => Some(JumpHost::share(jump).await.map_err(|error| behind_jump(&settings, &error))?),
            _ => None,
        };
        let mut pauses = PAUSES_WHEN_SHED.into_iter();
        let Greeted { mut handle, ending, host_key, carrier } = loop {
            let limit = settings.connect_timeout;
            let failure = match timeout(limit, greet(&settings, &trust, jump.as_ref())).await {
                Ok(Ok(greeted)) => break greeted,
                Ok(Err(failure)) => failure,
                Err(_) => Failure::Unreachable(format!("no answer within {}", format_duration(limit))),
            };
            match (failure, pauses.next()) {
                (Failure::Shed(_), Some(pause)) => {
                    tokio::time::sleep(Duration::from_millis(fastrand::u64(pause / 2..=pause))).await;
                }
                (failure, _) => return Err(failure.into_error(&settings)),
            }
        };
        let limit = login_limit(&settings);
        let login = login::log_in(&mut handle, &ending, &settings, earlier.map(|earlier| &earlier.credential));
        let credential = timeout(limit, login).await.map_err(|_| {
            Failure::Unreachable(format!("the login took over {}", format_duration(limit))).into_error(&settings)
        })??;
        Ok(Self { handle, ending, settings, host_key, credential, _carrier: carrier })
    }
}

fn login_limit(settings: &Settings) -> Duration {
    settings.connect_timeout.max(SHORTEST_LOGIN_LIMIT)
}

fn behind_jump(settings: &Settings, cause: &Error) -> Error {
    let error = Error::new(cause.kind(), format!("cannot reach the jump host of {settings}: {}", cause.chain()));
    match cause.hint() {
        Some(hint) => error.with_hint(hint),
        None => error,
    }
}

/// A connection whose keys are exchanged.
struct Greeted {
    handle: Handle<Observer>,
    ending: Ending,
    host_key: PublicKey,
    carrier: Carrier,
}

type Greeting<T> = std::result::Result<T, Failure>;

async fn greet(settings: &Settings, trust: &Arc<Trust>, jump: Option<&JumpHost>) -> Greeting<Greeted> {
    let ending = Ending::default();
    let host_key = Arc::new(OnceLock::new());
    let observer = Observer { trust: trust.clone(), host_key: host_key.clone(), ending: ending.clone() };
    let (handle, carrier) = if let Some(jump) = jump {
        let tunnel = jump.tunnel(&settings.address, settings.port).await.map_err(Failure::Unreachable)?;
        (exchange_keys(settings, tunnel, observer).await?, Carrier::Jump { _host: jump.clone() })
    } else if let Route::Command(command) = &settings.route {
        let (mut process, pipes) = ProxyProcess::start(command, settings).map_err(Failure::Final)?;
        match exchange_keys(settings, pipes, observer).await {
            Ok(handle) => (handle, Carrier::Process { _process: process }),
            Err(Failure::Shed(_)) => {
                let report = process.report().await;
                // These are the words of an `ssh` that was itself shed. Any other failure would only repeat itself.
                let was_shed = report.contains("exchange_identification");
                return Err(if was_shed { Failure::Shed(report) } else { Failure::Unreachable(report) });
            }
            Err(failure) => return Err(failure),
        }
    } else {
        let unreachable = |error: io::Error| Failure::Unreachable(error.to_string());
        let socket = TcpStream::connect((settings.address.as_str(), settings.port)).await.map_err(unreachable)?;
        socket.set_nodelay(true).map_err(unreachable)?;
        (exchange_keys(settings, socket, observer).await?, Carrier::Socket)
    };
    let host_key = host_key.get().cloned().ok_or_else(|| Failure::Unreachable("it showed no host key".into()))?;
    Ok(Greeted { handle, ending, host_key, carrier })
}

async fn exchange_keys<S>(settings: &Settings, stream: S, observer: Observer) -> Greeting<Handle<Observer>>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let config = client::Config {
        client_id: SshId::Standard(concat!("SSH-2.0-Glebe_", env!("CARGO_PKG_VERSION")).into()),
        preferred: Preferred {
            kex: KEY_EXCHANGES.into(),
            key: observer.trust.algorithms().into(),
            ..Preferred::DEFAULT
        },
        window_size: 16 << 20,
        // Room for a whole window, so that one busy tunnel does not hold up the others on a jump host.
        channel_buffer_size: 4096,
        keepalive_interval: Some(KEEPALIVE_INTERVAL),
        keepalive_max: KEEPALIVE_COUNT,
        // Ends what keepalives cannot: an abandoned key exchange, or a write that never completes.
        inactivity_timeout: Some(login_limit(settings) + KEEPALIVE_INTERVAL),
        ..client::Config::default()
    };
    client::connect_stream(Arc::new(config), stream, observer).await
}

/// Why a connection could not be made, or broke.
#[derive(Debug)]
pub(crate) enum Failure {
    /// The peer hung up without a word, as a busy `sshd` does.
    Shed(String),
    Unreachable(String),
    NoCommonAlgorithm(String),
    /// Already put into words.
    Final(Error),
}

impl Failure {
    fn into_error(self, settings: &Settings) -> Error {
        let (kind, cause) = match self {
            Self::Shed(cause) | Self::Unreachable(cause) => (ErrorKind::Unreachable, cause),
            Self::NoCommonAlgorithm(cause) => (ErrorKind::Refused, cause),
            Self::Final(error) => return error,
        };
        Error::new(kind, format!("cannot connect to {settings}: {cause}"))
    }
}

impl From<russh::Error> for Failure {
    fn from(error: russh::Error) -> Self {
        match error {
            russh::Error::Disconnect | russh::Error::HUP | russh::Error::IO(_) => {
                Self::Shed("the connection was closed before keys were exchanged".into())
            }
            russh::Error::Version => Self::Unreachable("what answers is not an SSH server".into()),
            russh::Error::NoCommonAlgo { theirs, .. } => Self::NoCommonAlgorithm(format!(
                "none of these algorithms is supported: {}",
                excerpt(theirs.join(", ").as_bytes())
            )),
            russh::Error::KeepaliveTimeout | russh::Error::InactivityTimeout => {
                Self::Unreachable("the machine stopped answering".into())
            }
            other => Self::Unreachable(format!("the SSH protocol broke down ({other})")),
        }
    }
}

/// Why a connection ended, once it has.
#[derive(Clone, Default)]
pub(crate) struct Ending(Arc<OnceLock<DisconnectReason<Failure>>>);

impl Ending {
    /// What the server said, if it hung up in good order.
    pub(crate) fn farewell(&self) -> Option<String> {
        match self.0.get()? {
            DisconnectReason::ReceivedDisconnect(notice) => Some(excerpt(notice.message.as_bytes())),
            DisconnectReason::Error(_) => None,
        }
    }

    pub(crate) fn describe(&self) -> String {
        match (self.farewell(), self.0.get()) {
            (Some(farewell), _) => format!("the server hung up, saying `{farewell}`"),
            (_, Some(DisconnectReason::Error(Failure::Unreachable(cause)))) => cause.clone(),
            _ => "the connection was closed".into(),
        }
    }
}

/// Takes russh's calls about one connection.
pub(crate) struct Observer {
    trust: Arc<Trust>,
    host_key: Arc<OnceLock<PublicKey>>,
    ending: Ending,
}

impl client::Handler for Observer {
    type Error = Failure;

    async fn check_server_key(&mut self, shown: &PublicKeyOrCertificate) -> Greeting<bool> {
        // Certificates are never proposed.
        let PublicKeyOrCertificate::PublicKey { key, .. } = shown else { return Ok(false) };
        self.trust.judge(key).map_err(Failure::Final)?;
        Ok(self.host_key.get_or_init(|| key.clone()) == key)
    }

    async fn disconnected(&mut self, reason: DisconnectReason<Failure>) -> Greeting<()> {
        self.ending.0.get_or_init(|| reason);
        Ok(())
    }
}
