//! Takes connections, and keeps those that do nothing from crowding out the others.
//!
//! Invariant: a connection is never cut while a request of its own is being worked on, except at the zone's end.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum_server::accept::Accept;
use axum_server::tls_rustls::RustlsAcceptor;
use glebe_core::CancellationToken;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

const MOST_CONNECTIONS: u64 = 4096;
/// From accepting a connection to the end of its first request's headers, whatever it speaks.
const FIRST_REQUEST_LIMIT: Duration = Duration::from_secs(10);
/// Longer than clients keep an idle connection, so that they close it first.
const IDLE_LIMIT: Duration = Duration::from_secs(120);
const LARGEST_HEAD: u32 = 64 << 10;
/// For each HTTP/2 connection.
const MOST_STREAMS: u32 = 32;
const MOST_UNREAD: u32 = 128 << 10;
const COMPLAIN_EVERY: Duration = Duration::from_secs(60);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);

/// Raises the limit on open files as far as it may, and returns how many can be connections. Half are left for the
/// store, the sites and the children.
pub(super) fn make_room() -> usize {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(u64::MAX).min(MOST_CONNECTIONS * 2);
    if getrlimit(Resource::Nofile).current.is_some_and(|current| current < wanted) {
        setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).ok();
    }
    getrlimit(Resource::Nofile).current.map_or(MOST_CONNECTIONS, |files| MOST_CONNECTIONS.min(files / 2)) as usize
}

/// What one connection is doing.
struct Watch {
    state: Mutex<State>,
    cut: CancellationToken,
}

struct State {
    requests: usize,
    idle_since: Instant,
    limit: Duration,
}

/// A request that is being worked on.
struct Busy(Arc<Watch>);

impl Watch {
    fn new() -> Arc<Self> {
        let state = State { requests: 0, idle_since: Instant::now(), limit: FIRST_REQUEST_LIMIT };
        Arc::new(Self { state: Mutex::new(state), cut: CancellationToken::new() })
    }

    fn busy(self: &Arc<Self>) -> Busy {
        self.state.lock().requests += 1;
        Busy(Arc::clone(self))
    }

    fn idle_since(&self) -> Option<Instant> {
        let state = self.state.lock();
        (state.requests == 0).then_some(state.idle_since)
    }

    async fn overstays(&self) {
        loop {
            let left = match &*self.state.lock() {
                State { requests: 0, idle_since, limit } => limit.saturating_sub(idle_since.elapsed()),
                _ => IDLE_LIMIT,
            };
            if left.is_zero() {
                return;
            }
            sleep(left).await;
        }
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        *state = State { requests: state.requests - 1, idle_since: Instant::now(), limit: IDLE_LIMIT };
    }
}

/// How a zone serves its connections.
#[derive(Clone)]
pub(super) struct Serving {
    pub router: Router,
    pub tls: Option<RustlsAcceptor>,
    pub stop: CancellationToken,
}

impl Serving {
    /// Serves at most `room` connections at a time until it is stopped, and then gives their requests `grace`.
    pub async fn run(self, listener: TcpListener, room: usize, grace: Duration) {
        let (mut tasks, mut open, mut complained) = (JoinSet::new(), HashMap::new(), None::<Instant>);
        let mut complain = |reason: &str| {
            if complained.is_none_or(|time| time.elapsed() > COMPLAIN_EVERY) {
                complained = Some(Instant::now());
                tracing::warn!(most = room, reason, "connections are being turned away");
            }
        };
        loop {
            // A connection that was cut holds its file until its task has ended.
            let accepted = tokio::select! {
                biased;
                () = self.stop.cancelled() => break,
                Some(ended) = tasks.join_next_with_id() => {
                    open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
                    continue;
                }
                accepted = listener.accept(), if tasks.len() <= room => accepted,
            };
            match accepted {
                Ok(_) if open.len() >= room && !cut_the_idlest(&open) => complain("all are busy"),
                Ok((stream, _)) => {
                    if open.len() >= room {
                        complain("the one that has been idle longest makes way for each new one");
                    }
                    let watch = Watch::new();
                    open.insert(tasks.spawn(self.clone().attend(stream, Arc::clone(&watch))).id(), watch);
                }
                Err(error) => {
                    complain(&error.to_string());
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
        drop(listener);
        timeout(grace, async { while tasks.join_next().await.is_some() {} }).await.ok();
    }

    async fn attend(self, stream: TcpStream, watch: Arc<Watch>) {
        stream.set_nodelay(true).ok();
        let serve = async {
            match &self.tls {
                None => self.converse(stream, &watch).await,
                Some(tls) => {
                    if let Some(Ok((stream, _))) = self.stop.run_until_cancelled(tls.accept(stream, ())).await {
                        self.converse(stream, &watch).await;
                    }
                }
            }
        };
        tokio::select! { biased; () = watch.cut.cancelled() => {}, () = serve => {}, () = watch.overstays() => {} }
    }

    async fn converse(&self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, watch: &Arc<Watch>) {
        let (router, watch) = (TowerToHyperService::new(self.router.clone()), Arc::clone(watch));
        let service = service_fn(move |request| {
            let (busy, reply) = (watch.busy(), router.call(request));
            async move {
                // It came in just after its connection was chosen to make way, and must not be half done.
                if busy.0.cut.is_cancelled() {
                    return std::future::pending().await;
                }
                reply.await
            }
        });
        let mut builder = Builder::new(TokioExecutor::new());
        builder.http1().header_read_timeout(None).max_buf_size(LARGEST_HEAD as usize);
        let mut http2 = builder.http2();
        http2.max_concurrent_streams(MOST_STREAMS).initial_connection_window_size(MOST_UNREAD);
        let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
        if self.stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            connection.await.ok();
        }
    }
}

/// Returns whether any was idle.
fn cut_the_idlest(open: &HashMap<tokio::task::Id, Arc<Watch>>) -> bool {
    let idle = || open.values().filter_map(|watch| Some((watch.idle_since()?, watch)));
    while let Some((_, watch)) = idle().min_by_key(|(since, _)| *since) {
        let state = watch.state.lock();
        if state.requests == 0 {
            watch.cut.cancel();
            return true;
        }
    }
    false
}
