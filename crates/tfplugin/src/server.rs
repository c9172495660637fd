//! Gathers a provider's parts and runs them as a plugin process: environment, signals and handshake.

use std::env;
use std::io::{self, Write};
use std::path::PathBuf;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::schema::Schemas;
use crate::service::Service;
use crate::tls::Tls;
use crate::transport::Listener;
use crate::{Action, DataSource, List, Provider, Resource, ServeError, grpc};

/// Public and the same for every provider: it tells a client from a person, and authenticates nobody.
const MAGIC_COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

/// Whether Terraform or OpenTofu started this process as a plugin.
pub fn launched_by_client() -> bool {
    env::var_os("TF_PLUGIN_MAGIC_COOKIE").is_some_and(|cookie| cookie == MAGIC_COOKIE)
}

/// A provider with all its types.
pub struct Server<P> {
    service: Service<P>,
}

impl<P: Provider> Server<P> {
    /// A provider that has no types yet.
    pub fn new(provider: P) -> Self {
        Self { service: Service::new(provider) }
    }

    /// Adds a resource type.
    #[must_use]
    pub fn resource<R: Resource<P>>(mut self, resource: R) -> Self {
        const { assert!(R::VERSION == R::MIGRATIONS.len() as i64 + 1, "remove `VERSION`: it follows from `MIGRATIONS`") };
        self.service.resources.insert(R::NAME, Box::new(resource));
        self
    }

    /// Makes a resource type's `id` attribute its identity. That must never change, and [`Resource::import`] must
    /// accept it. Clients store identities, so this cannot be taken back after a release.
    #[must_use]
    pub fn identity<R: Resource<P>>(mut self) -> Self {
        self.service.identified.insert(R::NAME);
        self
    }

    /// Adds a list resource, and the identity by which it names what it finds.
    #[must_use]
    pub fn list<L: List<P>>(mut self, list: L) -> Self {
        self.service.lists.insert(L::Resource::NAME, Box::new(list));
        self.identity::<L::Resource>()
    }

    /// Adds an action.
    #[must_use]
    pub fn action<A: Action<P>>(mut self, action: A) -> Self {
        self.service.actions.insert(A::NAME, Box::new(action));
        self
    }

    /// Adds a data source.
    #[must_use]
    pub fn data_source<D: DataSource<P>>(mut self, data_source: D) -> Self {
        self.service.data_sources.insert(D::NAME, Box::new(data_source));
        self
    }

    /// All that the provider declares.
    pub fn schemas(&self) -> Schemas {
        self.service.schemas()
    }

    /// Checks that a resource's attributes, as stored under `version`, open with no loss but what migrations order.
    pub fn check_stored(&self, type_name: &str, version: i64, attributes: serde_json::Value) -> crate::Result<()> {
        self.service.resource(type_name)?.check_stored(version, attributes)
    }

    /// Serves the client until it asks for a shutdown or goes away. The process should then exit at once.
    ///
    /// Stdout carries the handshake and stdin is the user's, so nothing else may use either.
    pub async fn serve(self) -> Result<(), ServeError> {
        check_client()?;
        let failed_to = |step| move |source| ServeError::Io { step, source };
        note_interrupts(&self.service.interrupted).map_err(failed_to("handle signals"))?;

        let client_pem = env::var_os("PLUGIN_CLIENT_CERT").filter(|pem| !pem.is_empty());
        let tls = client_pem.map(|pem| Tls::pinned_to(pem.as_encoded_bytes())).transpose().map_err(ServeError::Tls)?;
        let parent = env::var_os("PLUGIN_UNIX_SOCKET_DIR").map_or_else(env::temp_dir, PathBuf::from);
        let listener = Listener::bind(&parent, tls).map_err(failed_to("listen on a Unix socket"))?;
        announce(&listener).map_err(failed_to("write the handshake"))?;

        grpc::serve(self.service, listener.accept_client().await?).await;
        Ok(())
    }
}

fn check_client() -> Result<(), ServeError> {
    if !launched_by_client() {
        return Err(ServeError::NotLaunchedByClient);
    }
    match env::var("PLUGIN_PROTOCOL_VERSIONS") {
        Ok(offered) if !offered.split(',').any(|major| major == "6") => {
            Err(ServeError::UnsupportedProtocol { offered })
        }
        _ => Ok(()),
    }
}

/// Ctrl-C reaches the whole process group. Dying of it would lose what is being created, so we wait for the client's
/// `StopProvider` instead. Tokio's handlers stay installed after their streams are dropped.
fn note_interrupts(interrupted: &CancellationToken) -> io::Result<()> {
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signals, interrupted) = (signal(kind)?, interrupted.clone());
        tokio::spawn(async move { signals.recv().await.map(|()| interrupted.cancel()) });
    }
    Ok(())
}

fn announce(listener: &Listener) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(listener.handshake_line().as_bytes())?;
    stdout.flush()
}
