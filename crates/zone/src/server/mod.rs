//! Serves a zone over HTTP, from its start to its graceful end.

mod body;
mod connections;
mod guard;
mod page;
mod parameters;
mod routes;

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use glebe_core::{CancellationToken, Error, Result};

use self::connections::Serving;
pub use self::routes::openapi;
use crate::service::Zone;
use crate::settings::{Settings, Tls};

/// How long requests and jobs get to end by themselves.
const GRACE: Duration = Duration::from_secs(10);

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
        let listener = tokio::net::TcpListener::from_std(listener)
            .map_err(|error| Error::failed(format!("cannot serve on {url}")).caused_by(error))?;
        let (chores, router) = (zone.start_upkeep(), routes::router(Arc::clone(&zone)));
        let serving = Serving { router, tls: tls.map(RustlsAcceptor::new), stop: stop.clone() };
        let wind_down = async {
            stop.cancelled().await;
            tracing::info!("stopping");
            drop(chores);
            zone.stop_jobs(GRACE).await;
        };
        tokio::join!(serving.run(listener, connections::make_room(), GRACE), wind_down);
        tokio::time::timeout(GRACE, zone.close()).await.ok();
        Ok(())
    }
}

async fn load(Tls { certificate, key }: &Tls) -> Result<RustlsConfig> {
    let read = |path| glebe_core::text::read(path).map(String::into_bytes);
    async { RustlsConfig::from_pem(read(certificate)?, read(key)?).await }.await.map_err(|error| {
        let message = format!("cannot use the certificate {} with the key {}", certificate.display(), key.display());
        Error::invalid(message).caused_by(error).with_hint("Both must be PEM, and belong together.")
    })
}
