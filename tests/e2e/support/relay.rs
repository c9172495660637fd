//! Stands between Glebe and a libvirt daemon, counts what passes, and can hold back a reply or cut every connection.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::OwnedReadHalf;
use tokio::net::{UnixListener, UnixStream};
use tokio::runtime::Runtime;
use tokio::sync::Notify;

/// The procedures that change nothing, by their numbers in libvirt's protocol. Any other counts as a write.
const READS: &[u32] = &[
    1, 6, 7, 14, 15, 23, 24, 43, 44, 46, 59, 64, 65, 66, 83, 84, 88, 89, 95, 97, 99, 102, 112, 130, 151, 152, 154, 157,
    163, 183, 186, 194, 212, 273, 274, 281, 282, 283, 284, 342, 353, 388, 394,
];

#[derive(Default)]
pub struct Relay {
    pub connections: AtomicUsize,
    pub writes: AtomicUsize,
    pub is_down: AtomicBool,
    /// The value of `writes` after the write whose reply is held back.
    trap: AtomicUsize,
    sprung: Notify,
}

impl Relay {
    /// Returns the URL that leads through it.
    pub fn start(runtime: &Runtime, daemon: PathBuf, folder: &Path) -> (Arc<Self>, String) {
        let (relay, socket) = (Arc::<Self>::default(), folder.join("relay"));
        let listener = runtime.block_on(async { UnixListener::bind(&socket) }).unwrap();
        let shared = Arc::clone(&relay);
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                shared.connections.fetch_add(1, SeqCst);
                if let Ok(daemon) = UnixStream::connect(&daemon).await {
                    tokio::spawn(Arc::clone(&shared).carry(client, daemon));
                }
            }
        });
        (relay, format!("qemu:///system?socket={}", socket.display()))
    }

    /// Ends once the write at that position, counted from now, has taken effect. Its reply never arrives.
    pub fn hold_write(&self, position: usize) -> impl Future<Output = ()> {
        self.trap.store(self.writes.load(SeqCst) + position + 1, SeqCst);
        self.sprung.notified()
    }

    pub fn disarm(&self) {
        self.trap.store(0, SeqCst);
    }

    async fn carry(self: Arc<Self>, client: UnixStream, daemon: UnixStream) {
        let ((mut calls, mut to_client), (mut replies, mut to_daemon)) = (client.into_split(), daemon.into_split());
        let held = Mutex::new(None);
        let upstream = async {
            while let Some(message) = next(&mut calls).await.filter(|_| !self.is_down.load(SeqCst)) {
                let is_write = word(&message, 4) == 0 && !READS.contains(&word(&message, 3));
                if is_write && self.writes.fetch_add(1, SeqCst) + 1 == self.trap.load(SeqCst) {
                    *held.lock().unwrap() = Some(word(&message, 5));
                }
                to_daemon.write_all(&message).await.ok()?;
            }
            Some(())
        };
        let downstream = async {
            while let Some(message) = next(&mut replies).await {
                if *held.lock().unwrap() == Some(word(&message, 5)) {
                    self.sprung.notify_one();
                } else {
                    to_client.write_all(&message).await.ok()?;
                }
            }
            Some(())
        };
        tokio::select! { _ = upstream => {}, _ = downstream => {} }
    }
}

/// A message starts with its length, program, version, procedure, type, serial number and status.
fn word(message: &[u8], index: usize) -> u32 {
    u32::from_be_bytes(message[index * 4..][..4].try_into().unwrap())
}

async fn next(stream: &mut OwnedReadHalf) -> Option<Vec<u8>> {
    let length = stream.read_u32().await.ok()?;
    let mut message = length.to_be_bytes().to_vec();
    message.resize(length as usize, 0);
    stream.read_exact(&mut message[4..]).await.ok().map(|_| message)
}
