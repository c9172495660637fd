//! Faults to inject between a client and an emulator, and the choice of which ones strike a request.
//!
//! Carrying them out is the job of [`crate::serve`].

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

/// What a fault does to a request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effect {
    /// The request waits, then goes on. Delays add up, and combine with one other effect.
    Delay(Duration),
    /// The request has no effect and is refused in the platform's own error format.
    Error {
        /// The HTTP status. For UCloud, a number that is not from 400 to 599 is a `RetCode` instead.
        status: u16,
        /// The platform's explanation. A 400 at the engine's login is a `server_error`, unless this begins with
        /// `access_denied: `.
        detail: String,
    },
    /// The request has no effect and gets an HTML page with this status.
    ErrorPage(u16),
    /// The connection closes before the request takes effect.
    DropRequest,
    /// The request takes effect, then the connection closes without a reply.
    DropReply,
    /// The request takes effect, and the connection closes after this many bytes of the reply's body, or before its last.
    CutReply(usize),
    /// Every connection closes, and new ones are closed on arrival: for this long, or until the faults are cleared.
    Outage(Option<Duration>),
    /// Fields with these names vanish from a JSON reply, at any depth.
    Strip(Vec<String>),
    /// The request takes effect, and the reply waits for [`FaultHandle::release`].
    Hold,
}

/// An effect and the requests that it strikes. A new fault strikes the next request, once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Fault {
    /// What happens.
    pub effect: Effect,
    /// Only requests with this method match.
    pub method: Option<String>,
    /// Only requests whose path and query contain this match.
    pub path: Option<String>,
    /// How many matching requests pass first.
    pub skip: usize,
    /// How many are struck after those; `None` is all.
    pub times: Option<usize>,
}

impl Fault {
    /// A fault with this effect.
    pub fn new(effect: Effect) -> Self {
        Self { effect, method: None, path: None, skip: 0, times: Some(1) }
    }

    /// Short for [`Effect::Error`].
    pub fn error(status: u16, detail: &str) -> Self {
        Self::new(Effect::Error { status, detail: detail.to_owned() })
    }

    /// Short for [`Effect::Strip`].
    pub fn strip(fields: &[&str]) -> Self {
        Self::new(Effect::Strip(fields.iter().map(|&field| field.to_owned()).collect()))
    }

    /// Matches only this method.
    pub fn method(self, method: &str) -> Self {
        Self { method: Some(method.to_owned()), ..self }
    }

    /// Matches only paths that contain `part`.
    pub fn path(self, part: &str) -> Self {
        Self { path: Some(part.to_owned()), ..self }
    }

    /// Lets the first `skip` matching requests pass.
    pub fn skip(self, skip: usize) -> Self {
        Self { skip, ..self }
    }

    /// Strikes `times` requests.
    pub fn times(self, times: usize) -> Self {
        Self { times: Some(times), ..self }
    }

    /// Strikes until the faults are cleared.
    pub fn always(self) -> Self {
        Self { times: None, ..self }
    }

    fn matches(&self, method: &str, target: &str) -> bool {
        self.method.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(method))
            && self.path.as_ref().is_none_or(|part| target.contains(part))
    }
}

#[derive(Debug, Default)]
struct Progress {
    fired: usize,
    held: bool,
    released: bool,
}

/// Watches one added fault.
#[derive(Clone, Debug, Default)]
pub struct FaultHandle(watch::Sender<Progress>);

impl FaultHandle {
    /// Whether the fault has struck.
    pub fn fired(&self) -> bool {
        self.count() > 0
    }

    /// How many requests it has struck.
    pub fn count(&self) -> usize {
        self.0.borrow().fired
    }

    /// Returns once a request has taken effect and its reply is held by [`Effect::Hold`].
    pub async fn held(&self) {
        self.until(|progress| progress.held).await;
    }

    /// Lets held replies go, and later ones too.
    pub fn release(&self) {
        self.0.send_modify(|progress| progress.released = true);
    }

    pub(crate) async fn hold(&self) {
        self.0.send_modify(|progress| progress.held = true);
        self.until(|progress| progress.released).await;
    }

    async fn until(&self, reached: impl FnMut(&Progress) -> bool) {
        // The wait cannot fail: `self` keeps the channel open.
        let _ = self.0.subscribe().wait_for(reached).await;
    }
}

#[derive(Debug)]
struct Armed {
    fault: Fault,
    handle: FaultHandle,
}

#[derive(Debug)]
struct Outage {
    ends: Option<Instant>,
}

/// The faults in force. Clones share one set.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    armed: Arc<Mutex<Vec<Armed>>>,
    outage: watch::Sender<Option<Outage>>,
}

/// What is to happen to one request.
#[derive(Default)]
pub(crate) struct Verdict {
    pub delay: Duration,
    pub strike: Option<(Effect, FaultHandle)>,
}

impl Faults {
    /// Arms `fault`. Where several could strike one request, the earliest added does.
    pub fn add(&self, fault: Fault) -> FaultHandle {
        let handle = FaultHandle::default();
        self.armed.lock().push(Armed { fault, handle: handle.clone() });
        handle
    }

    /// Removes every fault, ends an outage and releases held replies.
    pub fn clear(&self) {
        self.armed.lock().drain(..).for_each(|armed| armed.handle.release());
        self.outage.send_replace(None);
    }

    pub(crate) fn judge(&self, method: &str, target: &str) -> Verdict {
        let mut verdict = Verdict::default();
        for Armed { fault, handle } in self.armed.lock().iter_mut() {
            if !fault.matches(method, target) || fault.times.is_some_and(|times| handle.count() >= times) {
                continue;
            }
            if fault.skip > 0 {
                fault.skip -= 1;
                continue;
            }
            match &fault.effect {
                Effect::Delay(delay) => verdict.delay = verdict.delay.saturating_add(*delay),
                _ if verdict.strike.is_some() => continue,
                effect => verdict.strike = Some((effect.clone(), handle.clone())),
            }
            handle.0.send_modify(|progress| progress.fired += 1);
        }
        verdict
    }

    pub(crate) fn begin_outage(&self, length: Option<Duration>) {
        self.outage.send_replace(Some(Outage { ends: length.and_then(|length| Instant::now().checked_add(length)) }));
    }

    /// Returns as soon as an outage is under way.
    pub(crate) async fn outage(&self) {
        let mut outage = self.outage.subscribe();
        let lasts = |outage: &Outage| outage.ends.is_none_or(|ends| Instant::now() < ends);
        let _ = outage.wait_for(|outage| outage.as_ref().is_some_and(lasts)).await;
    }
}
