//! Serves an emulator over HTTPS or plain HTTP on a free loopback port, journalling its requests and carrying out faults.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::Body;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use crate::message::{Incoming, Outgoing};
use crate::{Effect, Faults, Journal, Request, stream};

const MAX_BODY: usize = 16 << 20;
/// Accepting fails while the process is out of file descriptors; the pause keeps that from becoming a busy loop.
pub(crate) const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// One part of the lab, as the network sees it.
pub(crate) trait Emulator: Send + Sync + 'static {
    /// The name under which its requests are journalled.
    const PART: &'static str;

    /// Whether the body of a PUT may be of any size, and so goes to a file.
    const SPOOLS: bool = false;

    /// Whether it speaks as Python's own server does: HTTP/1.0, no length unless a header gives one, and after one reply
    /// the socket is dropped without closing TLS.
    const HANGS_UP: bool = false;

    fn respond(&self, request: &Incoming) -> Outgoing;

    /// Told again and again while a spooled body is arriving.
    fn receiving(&self, _path: &str) {}

    /// An injected error, in the platform's own format.
    fn refuse(&self, request: &Incoming, status: u16, detail: &str) -> Outgoing;
}

/// A listening server. Dropping it closes the port and every connection.
pub(crate) struct Server {
    url: String,
    connections: Arc<AtomicUsize>,
    task: JoinHandle<()>,
}

impl Server {
    pub async fn start<E: Emulator>(
        emulator: Arc<E>,
        tls: Option<TlsAcceptor>,
        journal: Journal,
        faults: Faults,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr()?);
        let connections = Arc::<AtomicUsize>::default();
        let front = Arc::new(Front { emulator, journal, faults, tls });
        let task = tokio::spawn(front.accept(listener, Arc::clone(&connections)));
        Ok(Self { url, connections, task })
    }

    pub fn url(&self) -> String {
        self.url.clone()
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::Relaxed)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Everything between the socket and the emulator.
struct Front<E> {
    emulator: Arc<E>,
    journal: Journal,
    faults: Faults,
    tls: Option<TlsAcceptor>,
}

impl<E: Emulator> Front<E> {
    async fn accept(self: Arc<Self>, listener: TcpListener, accepted: Arc<AtomicUsize>) {
        let mut connections = JoinSet::new();
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            accepted.fetch_add(1, Ordering::Relaxed);
            while connections.try_join_next().is_some() {}
            let front = Arc::clone(&self);
            connections.spawn(async move {
                tokio::select! {
                    biased;
                    () = front.faults.outage() => {}
                    // How a connection ended is the client's business.
                    _ = front.converse(stream) => {}
                }
            });
        }
    }

    async fn converse(&self, stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        match &self.tls {
            Some(tls) => self.speak_http(tls.accept(stream).await?).await,
            None => self.speak_http(stream).await,
        }
    }

    async fn speak_http(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
        let stream = TokioIo::new(stream);
        let service = service_fn(|request| self.exchange(request));
        let connection = http1::Builder::new().keep_alive(!E::HANGS_UP).serve_connection(stream, service);
        let ended = if E::HANGS_UP { connection.without_shutdown().await.map(drop) } else { connection.await };
        ended.map_err(io::Error::other)
    }

    /// An error closes the connection without a reply.
    async fn exchange(&self, request: hyper::Request<hyper::body::Incoming>) -> io::Result<hyper::Response<Body>> {
        let (head, body) = request.into_parts();
        let (body, spooled) = if E::SPOOLS && head.method == "PUT" {
            (Vec::new(), Some(stream::spool(body, || self.emulator.receiving(head.uri.path())).await?))
        } else {
            (axum::body::to_bytes(Body::new(body), MAX_BODY).await.map_err(io::Error::other)?.into(), None)
        };
        let request = Incoming {
            method: head.method.to_string(),
            target: head.uri.path_and_query().map(ToString::to_string).unwrap_or_default(),
            headers: head.headers,
            body,
            spooled,
        };
        let reply = self.answer(&request).await.ok_or(io::ErrorKind::ConnectionAborted)?;
        let version = if E::HANGS_UP { hyper::Version::HTTP_10 } else { hyper::Version::HTTP_11 };
        let mut response = hyper::Response::builder().version(version).status(reply.status);
        let leaves_length_to_headers = E::HANGS_UP || reply.headers.iter().any(|(name, _)| *name == "content-length");
        for (name, value) in reply.headers {
            response = response.header(name, value);
        }
        let body = reply.download.map_or_else(|| Body::from(reply.body), Body::new);
        let body = if leaves_length_to_headers { Body::from_stream(body.into_data_stream()) } else { body };
        response.body(body).map_err(io::Error::other)
    }

    async fn answer(&self, request: &Incoming) -> Option<Outgoing> {
        let verdict = self.faults.judge(&request.method, &request.target);
        if !verdict.delay.is_zero() {
            tokio::time::sleep(verdict.delay).await;
        }
        let reply = match verdict.strike.as_ref().map(|(effect, _)| effect) {
            Some(Effect::Error { status, detail }) => Some(self.emulator.refuse(request, *status, detail)),
            Some(Effect::ErrorPage(status)) => Some(Outgoing::error_page(*status)),
            Some(Effect::DropRequest | Effect::Outage(_)) => None,
            _ => Some(self.emulator.respond(request)).filter(|reply| reply.status != Outgoing::HANG_UP.status),
        };
        self.journal.record(Request {
            part: E::PART.to_owned(),
            method: request.method.clone(),
            path: request.target.clone(),
            status: reply.as_ref().map_or(0, |reply| reply.status),
        });
        if let Some(delay) = reply.as_ref().map(|reply| reply.delay).filter(|delay| !delay.is_zero()) {
            tokio::time::sleep(delay).await;
        }
        match verdict.strike {
            Some((Effect::DropReply, _)) => return None,
            Some((Effect::CutReply(kept), _)) => return reply.map(|reply| cut::<E>(reply, kept)),
            Some((Effect::Strip(fields), _)) => return reply.map(|reply| without_fields(reply, &fields)),
            Some((Effect::Outage(length), _)) => self.faults.begin_outage(length),
            Some((Effect::Hold, handle)) => handle.hold().await,
            _ => {}
        }
        reply
    }
}

fn cut<E: Emulator>(mut reply: Outgoing, kept: usize) -> Outgoing {
    let length = reply.body.len();
    reply.body = reply.body.char_indices().take_while(|&(at, _)| at < kept.min(length - 1)).map(|(_, c)| c).collect();
    if E::HANGS_UP || reply.download.is_some() {
        reply
    } else {
        reply.with_header("content-length", &length.to_string())
    }
}

fn without_fields(reply: Outgoing, fields: &[String]) -> Outgoing {
    fn strip(value: &mut Value, fields: &[String]) {
        match value {
            Value::Object(object) => {
                object.retain(|name, _| !fields.contains(name));
                object.values_mut().for_each(|value| strip(value, fields));
            }
            Value::Array(items) => items.iter_mut().for_each(|item| strip(item, fields)),
            _ => {}
        }
    }
    let Ok(mut document) = serde_json::from_str(&reply.body) else { return reply };
    strip(&mut document, fields);
    Outgoing { body: document.to_string(), ..reply }
}
