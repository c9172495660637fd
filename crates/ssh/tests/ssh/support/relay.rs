//! A stretch of network in front of a server, which a test can break.

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

#[derive(Clone, Copy, PartialEq)]
enum Link {
    Up,
    Silent,
    Cut,
}

pub struct Relay {
    pub port: u16,
    link: watch::Sender<Link>,
}

impl Relay {
    /// Relays to `server_port`, after hanging up on the first `shed` connections.
    pub async fn start(server_port: u16, shed: usize) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), link: watch::Sender::new(Link::Up) };
        let link = relay.link.clone();
        tokio::spawn(async move {
            for _ in 0..shed {
                drop(listener.accept().await);
            }
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(client, server_port, link.subscribe()));
            }
        });
        relay
    }

    /// The open connections stay open and carry nothing more.
    pub fn silence(&self) {
        self.link.send_replace(Link::Silent);
    }

    /// The open connections are closed.
    pub fn cut(&self) {
        self.link.send_replace(Link::Cut);
    }
}

async fn carry(mut client: TcpStream, server_port: u16, mut link: watch::Receiver<Link>) {
    let mut server = TcpStream::connect(("127.0.0.1", server_port)).await.unwrap();
    tokio::select! {
        biased;
        _ = link.changed() => {}
        _ = tokio::io::copy_bidirectional(&mut client, &mut server) => return,
    }
    let _ = link.wait_for(|link| *link == Link::Cut).await;
}
