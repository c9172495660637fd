//! A client of libvirt's RPC protocol, so that Glebe links no C library and starts no process for a call.
//!
//! Quick calls share one connection, which is made again when it is lost.

mod address;
mod connection;
mod dial;
mod fault;
mod procedures;
mod xdr;

use std::sync::Arc;
use std::time::Duration;

use glebe_core::text::format_duration;
use glebe_core::{Error, ErrorKind, Result, Run, retry};
use glebe_vm::library::image::Piece;
use tokio::sync::Mutex;

pub(crate) use self::address::{Address, URL_FORMS};
use self::connection::{Connection, Kind};
pub(crate) use self::procedures::{DomainRef, PoolRef, SnapshotRef, State, VolumeRef, flag};
use self::procedures::{UPLOAD_VOLUME, encoded};
use self::xdr::Decode;

/// The daemon gives up on a lock after 30 s, so a quick call that takes longer than this will not be answered.
const REPLY_LIMIT: Duration = Duration::from_secs(120);
/// The most data that every version of the daemon takes in one message.
const CHUNK: usize = 262_120;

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
}

type Slot = Mutex<Option<Arc<Connection>>>;

pub(crate) struct Client {
    address: Address,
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

    async fn call<T: Decode>(&self, run: &Run, manner: Manner, procedure: u32, arguments: &[u8]) -> Result<T> {
        let quickly = || async {
            let slot = match manner {
                Manner::AskGuest => &self.for_guests,
                Manner::Sample => &self.for_samples,
                _ => &self.shared,
            };
            let connection = self.share(slot).await?;
            let reply = within(REPLY_LIMIT, connection.call(procedure, arguments)).await;
            if reply.as_ref().is_err_and(|error| error.kind().is_transport()) {
                connection.close();
            }
            reply
        };
        let slowly = || async { within(run.limit(), self.connect().await?.call(procedure, arguments)).await };
        match manner {
            Manner::Read | Manner::AskGuest | Manner::Sample => run.unless_cancelled(retry::safe(run, quickly)).await,
            Manner::Safe => retry::safe(run, quickly).await,
            Manner::Once => retry::once(run, quickly).await,
            Manner::Slow => run.unless_cancelled(retry::once(run, slowly)).await,
        }
    }

    /// Overwrites a volume from its start with the `length` bytes that `source` hands out.
    pub async fn upload(&self, run: &Run, volume: &VolumeRef, length: u64, source: &mut impl Pieces) -> Result<()> {
        let connection = run.unless_cancelled(self.connect()).await?;
        let mut stream = connection.exchange(UPLOAD_VOLUME)?;
        stream.send(Kind::CALL, &encoded(&[volume, &0_u64, &length, &flag::SPARSE_STREAM])).await?;
        within(REPLY_LIMIT, stream.receive::<()>()).await?;
        while let Some(piece) = source.next_piece(run).await? {
            run.check_deadline("uploading")?;
            let sending = async {
                match piece {
                    Piece::Zeroes(count) => stream.send(Kind::HOLE, &encoded(&[&count, &0_u32])).await,
                    Piece::Data(bytes) => {
                        for chunk in bytes.chunks(CHUNK) {
                            stream.send(Kind::DATA, chunk).await?;
                        }
                        Ok(())
                    }
                }
            };
            run.unless_cancelled(within(REPLY_LIMIT, sending)).await?;
            if stream.is_interrupted() {
                stream.receive::<()>().await?;
                return Err(Error::failed("libvirt ended the upload early"));
            }
        }
        stream.send(Kind::END, &[]).await?;
        run.unless_cancelled(within(run.limit(), stream.receive())).await
    }
}

/// What an upload reads from.
pub(crate) trait Pieces: Send {
    fn next_piece(&mut self, run: &Run) -> impl Future<Output = Result<Option<Piece>>> + Send;
}

impl Pieces for Option<Vec<u8>> {
    async fn next_piece(&mut self, _: &Run) -> Result<Option<Piece>> {
        Ok(self.take().map(Piece::Data))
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
