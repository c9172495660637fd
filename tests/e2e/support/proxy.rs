//! Stands in front of a zone, at an address that outlasts its restarts, and can lose or hold back what passes.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;

/// What happens to the next request that begins with some text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trap {
    /// It takes effect, and the connection closes in place of the reply.
    LoseReply,
    /// The same, but the connection stays open and silent.
    HoldReply,
    /// It is kept for [`Proxy::deliver_late`], and the connection stays open and silent.
    HoldRequest,
    /// It is kept likewise, and the network goes down.
    Partition,
}

#[derive(Default)]
pub struct State {
    target: Mutex<String>,
    trap: Mutex<Option<(String, Trap)>>,
    kept: Mutex<Vec<u8>>,
    pub has_sprung: AtomicBool,
    pub is_down: AtomicBool,
}

pub struct Proxy {
    pub url: String,
    pub state: Arc<State>,
    runtime: Runtime,
}

impl Proxy {
    pub fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let (listener, state) = (runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap(), Arc::<State>::default());
        let (url, shared) = (format!("http://{}", listener.local_addr().unwrap()), Arc::clone(&state));
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(Arc::clone(&shared), client));
            }
        });
        Self { url, state, runtime }
    }

    /// With an empty URL, every connection is closed.
    pub fn point_at(&self, url: &str) {
        *self.state.target.lock().unwrap() = url.trim_start_matches("http://").into();
    }

    pub fn arm(&self, start: &str, trap: Trap) {
        self.state.has_sprung.store(false, SeqCst);
        *self.state.trap.lock().unwrap() = Some((start.into(), trap));
    }

    pub fn await_trap(&self) {
        super::eventually("the trap to spring", || self.state.has_sprung.load(SeqCst));
    }

    pub fn set_down(&self, is_down: bool) {
        self.state.is_down.store(is_down, SeqCst);
    }

    /// Sends the request that was kept, as a network that heals might, and returns the reply.
    pub fn deliver_late(&self) -> String {
        let (request, target) = (self.state.kept.lock().unwrap().clone(), self.state.target.lock().unwrap().clone());
        self.runtime.block_on(async {
            let mut zone = TcpStream::connect(target).await.unwrap();
            zone.write_all(&request).await.unwrap();
            String::from_utf8(message(&mut zone).await.unwrap()).unwrap()
        })
    }
}

async fn carry(state: Arc<State>, mut client: TcpStream) -> Option<()> {
    loop {
        let request = message(&mut client).await.filter(|_| !state.is_down.load(SeqCst))?;
        let trap =
            state.trap.lock().unwrap().take_if(|(start, _)| request.starts_with(start.as_bytes())).map(|it| it.1);
        if matches!(trap, Some(Trap::HoldRequest | Trap::Partition)) {
            *state.kept.lock().unwrap() = request;
            state.is_down.store(trap == Some(Trap::Partition), SeqCst);
        } else {
            let target = state.target.lock().unwrap().clone();
            let mut zone = TcpStream::connect(target).await.ok()?;
            zone.write_all(&request).await.ok()?;
            let reply = message(&mut zone).await?;
            if trap.is_none() {
                client.write_all(&reply).await.ok()?;
                continue;
            }
        }
        state.has_sprung.store(true, SeqCst);
        if matches!(trap, Some(Trap::HoldRequest | Trap::HoldReply)) {
            message(&mut client).await;
        }
        return None;
    }
}

/// One request or reply. Zones and their clients always give a length.
async fn message(stream: &mut TcpStream) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        let text = String::from_utf8_lossy(&bytes).to_lowercase();
        if let Some((head, _)) = text.split_once("\r\n\r\n") {
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse::<usize>().ok());
            if bytes.len() >= head.len() + 4 + length.unwrap_or_default() {
                return Some(bytes);
            }
        }
        stream.read_buf(&mut bytes).await.ok().filter(|&count| count > 0)?;
    }
}
