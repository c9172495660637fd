//! A client of libvirt's RPC protocol, so that Glebe links no C library and starts no process for a call.
//!
//! Quick calls share one connection, which is made again when it is lost.

mod address;
mod connection;
mod dial;
mod fault;
mod procedures;
mod streams;
mod xdr;

use std::sync::Arc;
use std::time::Duration;

use glebe_core::text::format_duration;
use glebe_core::{Error, ErrorKind, Result, Run, retry};
use tokio::sync::Mutex;

pub(crate) use self::address::{Address, URL_FORMS};
use self::connection::Connection;
pub(crate) use self::procedures::{
    DhcpHosts, DomainRef, NetworkRef, Parameter, PoolRef, SnapshotRef, State, VolumeRef, flag,
};
pub(crate) use self::streams::Pieces;
use self::xdr::Decode;

/// The daemon gives up on a lock after 30 s, so a quick call that takes longer than this will not be answered.
const REPLY_LIMIT: Duration = Duration::from_secs(120);

/// How a procedure may be sent.
#[derive(Clone, Copy)]
enum Manner {
    /// It changes nothing, so it may be repeated and abandoned.
    Read,
    /// The same, but a guest may hold it up. Such calls share a second connection, so that they hold up no others.
    AskGuest,
    /// The same, but the storage of any guest may hold it up, so it has a third.
    Sample,
    /// It may be repeated.
    Safe,
    /// It is not repeated if its reply is lost.
    Once,
    /// The same, but it may take long. The daemon serves only five calls of a connection at once, so it gets its own,
    /// and the daemon finishes it even if the user stops waiting.
    Slow,
    /// It is not even repeated while its object is busy, since the reason for it may not last.
    Impatient,
}

type Slot = Mutex<Option<Arc<Connection>>>;

pub(crate) struct Client {
    pub address: Address,
    shared: Slot,
    for_guests: Slot,
    for_samples: Slot,
}

impl Client {
    pub fn new(address: Address) -> Self {
        Self { address, shared: Slot::default(), for_guests: Slot::default(), for_samples: Slot::default() }
    }

    pub async fn close(&self) {
        self.shared.lock().await.take();
        self.for_guests.lock().await.take();
        self.for_samples.lock().await.take();
    }

    async fn connect(&self) -> Result<Connection> {
        let silent = |_| Error::new(ErrorKind::Unreachable, format!("libvirt at {} does not answer", self.address));
        tokio::time::timeout(REPLY_LIMIT, dial::dial(&self.address)).await.map_err(silent)?
    }

    async fn share(&self, slot: &Slot) -> Result<Arc<Connection>> {
        let mut shared = slot.lock().await;
        match shared.as_ref().filter(|connection| connection.is_open()) {
            Some(connection) => Ok(Arc::clone(connection)),
            None => Ok(Arc::clone(shared.insert(Arc::new(self.connect().await?)))),
        }
    }

    async fn call_on<T: Decode>(&self, slot: &Slot, procedure: u32, arguments: &[u8]) -> Result<T> {
        let connection = self.share(slot).await?;
        let reply = within(REPLY_LIMIT, connection.call(procedure, arguments)).await;
        match reply.as_ref().map_err(Error::kind) {
            Err(kind) if kind.is_transport() => connection.close(),
            // A modular daemon answers so, for as long as the connection lasts, once another that it relays to has restarted.
            Err(ErrorKind::Failed) => drop(slot.lock().await.take_if(|shared| Arc::ptr_eq(shared, &connection))),
            _ => {}
        }
        reply
    }

    async fn call<T: Decode>(&self, run: &Run, manner: Manner, procedure: u32, arguments: &[u8]) -> Result<T> {
        let quickly = || async {
            let slot = match manner {
                Manner::AskGuest => &self.for_guests,
                Manner::Sample => &self.for_samples,
                _ => &self.shared,
            };
            let reply = self.call_on(slot, procedure, arguments).await;
            if matches!(manner, Manner::Read) && reply.as_ref().is_err_and(|error| error.kind() == ErrorKind::Failed) {
                return self.call_on(slot, procedure, arguments).await;
            }
            reply
        };
        let slowly = || async { within(run.limit(), self.connect().await?.call(procedure, arguments)).await };
        match manner {
            Manner::Read | Manner::AskGuest | Manner::Sample => run.unless_cancelled(retry::safe(run, quickly)).await,
            Manner::Safe => retry::safe(run, quickly).await,
            Manner::Once => retry::once(run, quickly).await,
            Manner::Impatient => quickly().await,
            Manner::Slow => run.unless_cancelled(retry::once(run, slowly)).await,
        }
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    let silent = |_| Error::new(ErrorKind::Unanswered, format!("libvirt did not answer in {}", format_duration(limit)));
    tokio::time::timeout(limit, work).await.map_err(silent)?
}

/// `None` in place of the daemon's word that there is no such thing.
pub(crate) fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
