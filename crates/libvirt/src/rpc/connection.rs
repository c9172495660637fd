//! One connection to a daemon, which many calls share. Replies find their calls by serial number.
//!
//! Invariant: a message is sent whole or not at all, so a call may be abandoned at any point.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use glebe_core::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::process::Child;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::fault;
use super::procedures::{Refusal, encoded};
use super::xdr::Decode;

const PROGRAM: u32 = 0x2000_8086;
const VERSION: u32 = 1;
/// The length, and six words.
const HEADER: usize = 28;
const LONGEST_MESSAGE: usize = (32 << 20) + 4;
const QUEUE: usize = 16;
const STATUS_ERROR: u32 = 1;

/// What a message is, as its type and its status.
#[derive(Clone, Copy)]
pub(super) struct Kind(u32, u32);

impl Kind {
    pub const CALL: Self = Self(0, 0);
    pub const DATA: Self = Self(3, 2);
    pub const HOLE: Self = Self(6, 2);
    pub const END: Self = Self(3, 0);
}

/// The status and the body of a message from the daemon.
type Reply = (u32, Vec<u8>);
/// Who waits, by serial number. `None` once the connection has ended.
type Waiting = Mutex<Option<HashMap<u32, mpsc::UnboundedSender<Reply>>>>;

pub(super) struct Connection {
    outgoing: mpsc::Sender<Vec<u8>>,
    waiting: Arc<Waiting>,
    next_serial: AtomicU32,
    relay: Option<Child>,
    _pumps: JoinSet<()>,
}

impl Connection {
    /// `relay` is the process that carries it, if any, and ends with it.
    pub fn new(
        reader: impl AsyncRead + Send + Unpin + 'static,
        mut writer: impl AsyncWrite + Send + Unpin + 'static,
        relay: Option<Child>,
    ) -> Self {
        let (outgoing, mut queue) = mpsc::channel::<Vec<u8>>(QUEUE);
        let waiting: Arc<Waiting> = Arc::new(Mutex::new(Some(HashMap::new())));
        let mut pumps = JoinSet::new();
        let shared = Arc::clone(&waiting);
        pumps.spawn(async move {
            while let Some(message) = queue.recv().await {
                if writer.write_all(&message).await.is_err() {
                    shared.lock().take();
                    break;
                }
            }
        });
        let shared = Arc::clone(&waiting);
        pumps.spawn(async move {
            let mut reader = BufReader::with_capacity(1 << 16, reader);
            while let Some((serial, reply)) = receive(&mut reader).await {
                // Nobody waits for the reply to a call that was abandoned.
                let _ = shared.lock().as_ref().and_then(|calls| calls.get(&serial)).map(|call| call.send(reply));
            }
            shared.lock().take();
        });
        Self { outgoing, waiting, next_serial: AtomicU32::default(), relay, _pumps: pumps }
    }

    pub fn is_open(&self) -> bool {
        self.waiting.lock().is_some()
    }

    pub fn close(&self) {
        self.waiting.lock().take();
    }

    /// Why the relay ended, in its own words.
    pub async fn last_words(mut self) -> Option<String> {
        let (mut stream, mut words) = (self.relay.as_mut()?.stderr.take()?.take(4096), Vec::new());
        // What it has said by then will do.
        let _ = tokio::time::timeout(Duration::from_secs(2), stream.read_to_end(&mut words)).await;
        Some(String::from_utf8_lossy(&words).split_whitespace().collect::<Vec<_>>().join(" "))
            .filter(|it| !it.is_empty())
    }

    pub async fn call<T: Decode>(&self, procedure: u32, arguments: &[u8]) -> Result<T> {
        let mut exchange = self.exchange(procedure)?;
        exchange.send(Kind::CALL, arguments).await?;
        exchange.receive().await
    }

    pub fn exchange(&self, procedure: u32) -> Result<Exchange<'_>> {
        let (serial, (sender, replies)) = (self.next_serial.fetch_add(1, Ordering::Relaxed), mpsc::unbounded_channel());
        self.waiting.lock().as_mut().ok_or_else(|| lost(ErrorKind::Unreachable))?.insert(serial, sender);
        Ok(Exchange { connection: self, procedure, serial, replies })
    }
}

/// The next message and its serial number, unless the connection has ended or carries something else.
async fn receive(reader: &mut (impl AsyncRead + Unpin)) -> Option<(u32, Reply)> {
    let mut header = [0; HEADER];
    reader.read_exact(&mut header).await.ok()?;
    let [length, program, _version, _procedure, _type, serial, status] = <[u32; 7]>::decode(&mut &header[..])?;
    let length = Some(length as usize).filter(|length| program == PROGRAM && *length <= LONGEST_MESSAGE)?;
    let mut body = vec![0; length.checked_sub(HEADER)?];
    reader.read_exact(&mut body).await.ok()?;
    Some((serial, (status, body)))
}

/// One call, and the stream that follows it.
pub(super) struct Exchange<'a> {
    connection: &'a Connection,
    procedure: u32,
    serial: u32,
    replies: mpsc::UnboundedReceiver<Reply>,
}

impl Exchange<'_> {
    pub async fn send(&self, Kind(kind, status): Kind, body: &[u8]) -> Result<()> {
        let length = (HEADER + body.len()) as u32;
        let mut message = encoded(&[&length, &PROGRAM, &VERSION, &self.procedure, &kind, &self.serial, &status]);
        message.extend(body);
        self.connection.outgoing.send(message).await.map_err(|_| lost(ErrorKind::Unanswered))
    }

    /// Whether the daemon has spoken out of turn, which it does to abort a stream.
    pub fn is_interrupted(&self) -> bool {
        !self.replies.is_empty() || self.replies.is_closed()
    }

    pub async fn receive<T: Decode>(&mut self) -> Result<T> {
        T::decode(&mut &self.receive_bytes().await?[..]).ok_or_else(|| self.unreadable())
    }

    /// The body of the next message. A stream ends with an empty one.
    pub async fn receive_bytes(&mut self) -> Result<Vec<u8>> {
        let (status, body) = self.replies.recv().await.ok_or_else(|| lost(ErrorKind::Unanswered))?;
        if status != STATUS_ERROR {
            return Ok(body);
        }
        Err(Refusal::decode(&mut &body[..])
            .map_or_else(|| self.unreadable(), |it| fault::from_refusal(self.procedure, it)))
    }

    fn unreadable(&self) -> Error {
        Error::failed(format!("cannot read libvirt's reply to procedure {}", self.procedure))
    }
}

impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        self.connection.waiting.lock().as_mut().map(|calls| calls.remove(&self.serial));
    }
}

fn lost(kind: ErrorKind) -> Error {
    Error::new(kind, "the connection to libvirt was lost")
}
