//! Serves a zone over HTTP, from its start to its graceful end.

mod body;
mod guard;
mod page;
mod parameters;
mod routes;

use std::net::TcpListener;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum_server::Handle;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use glebe_core::{CancellationToken, Error, Result};
use hyper_util::rt::TokioTimer;

pub use self::routes::openapi;
use crate::service::Zone;
use crate::settings::{Settings, Tls};

/// How long requests and jobs get to end by themselves.
const GRACE: Duration = Duration::from_secs(10);
const HEADER_LIMIT: Duration = Duration::from_secs(120);

/// A zone that has its port and its store, and is ready to serve.
pub struct Server {
    zone: Arc<Zone>,
    listener: TcpListener,
    tls: Option<RustlsConfig>,
    url: String,
    token_file: PathBuf,
}

impl Server {
    /// Takes the port, opens the store, and learns of sites and children.
    pub async fn start(settings: Settings) -> Result<Self> {
        settings.check()?;
        let tls = match &settings.tls {
            Some(files) => Some(load(files).await?),
            None => None,
        };
        let no_port = |error| Error::invalid(format!("cannot listen on {}", settings.listen)).caused_by(error);
        let listener = TcpListener::bind(settings.listen).map_err(no_port)?;
        let address = listener.set_nonblocking(true).and_then(|()| listener.local_addr()).map_err(no_port)?;
        let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&settings.folder);
        made.map_err(|error| Error::invalid(format!("cannot make {}", settings.folder.display())).caused_by(error))?;
        let zone = Zone::open(settings).await?;
        let token_file = zone.adopt_first_token().await?;
        zone.prepare().await?;
        let url = format!("{}://{address}", if tls.is_some() { "https" } else { "http" });
        Ok(Self { zone, listener, tls, url, token_file })
    }

    /// Where it serves.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The file with an admin's token.
    pub fn token_file(&self) -> &Path {
        &self.token_file
    }

    /// Serves until `stop` is cancelled. Then requests and jobs get a while to end; a job that does not is resumed later.
    pub async fn run(self, stop: CancellationToken) -> Result<()> {
        let Self { zone, listener, tls, url, .. } = self;
        let (chores, handle) = (zone.start_upkeep(), Handle::new());
        let service = routes::router(Arc::clone(&zone)).into_make_service();
        let failed = |error| Error::failed(format!("cannot serve on {url}")).caused_by(error);
        let mut server = axum_server::from_tcp(listener).map_err(failed)?.handle(handle.clone());
        server.http_builder().http1().timer(TokioTimer::new()).header_read_timeout(HEADER_LIMIT);
        let serve = async {
            let _stop_with_it = stop.drop_guard_ref();
            match tls {
                Some(tls) => server.acceptor(RustlsAcceptor::new(tls).acceptor(NoDelayAcceptor)).serve(service).await,
                None => server.acceptor(NoDelayAcceptor).serve(service).await,
            }
        };
        let wind_down = async {
            stop.cancelled().await;
            tracing::info!("stopping");
            handle.graceful_shutdown(Some(GRACE));
            drop(chores);
            zone.stop_jobs(GRACE).await;
        };
        let (served, ()) = tokio::join!(serve, wind_down);
        tokio::time::timeout(GRACE, zone.close()).await.ok();
        served.map_err(failed)
    }
}

async fn load(Tls { certificate, key }: &Tls) -> Result<RustlsConfig> {
    let read = |path| glebe_core::text::read(path).map(String::into_bytes);
    async { RustlsConfig::from_pem(read(certificate)?, read(key)?).await }.await.map_err(|error| {
        let message = format!("cannot use the certificate {} with the key {}", certificate.display(), key.display());
        Error::invalid(message).caused_by(error).with_hint("Both must be PEM, and belong together.")
    })
}
