//! Sends generated operations. Each retry mark has its own method, so an unsafe repeat does not compile.
//!
//! Invariant: a purchase that may have had its effect is never sent again. Cancellation abandons a read, but never a
//! write in flight.

mod reply;
mod signature;

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use glebe_core::profile::Profile;
use glebe_core::{Error, ErrorKind, Poll, Result, Run, SecretString, retry, wait};
use glebe_http::Trust;
use reqwest::Url;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::api::wire::{Operation, Recoverable, Request, Safe};
use crate::credentials::missing;
use crate::profile::Settings;

/// The gateway gives up after 60 s.
const REPLY_LIMIT: Duration = Duration::from_secs(75);
/// How long a write is given to show in listings.
pub(crate) const LISTING_LAG: Duration = Duration::from_secs(10);
const PAGE: usize = 100;

pub(crate) struct Client {
    url: Url,
    http: reqwest::Client,
    private_key: SecretString,
    /// What every request carries.
    common: BTreeMap<String, String>,
    writes: AtomicU64,
}

fn endpoint(profile: &Profile) -> Result<Url> {
    let invalid =
        |what: &str| Error::invalid(format!("UCloud's `url` {what}")).with_hint("Leave it out for the public one.");
    let text = profile.url.as_deref().ok_or_else(|| missing("url"))?;
    let url = Url::parse(text.trim()).map_err(|error| invalid("cannot be read").caused_by(error))?;
    match url.scheme() {
        _ if !url.username().is_empty() || url.password().is_some() => Err(invalid("must not hold an account")),
        "https" => Ok(url),
        "http" if profile.insecure == Some(true) || glebe_http::is_loopback(url.host_str()) => Ok(url),
        // A signed request holds no time, so whoever sees one can send it again.
        "http" => Err(invalid("would let others replay requests; use https, or set `insecure = true`")),
        _ => Err(invalid("must begin with https://")),
    }
}

fn decode<Reply: DeserializeOwned>(request: &Request, reply: Value) -> Result<Reply> {
    let unreadable = || Error::failed(format!("cannot read UCloud's reply to {}", request.action));
    serde_json::from_value(reply).map_err(|error| unreadable().caused_by(error))
}

impl Client {
    pub(crate) async fn new(profile: &Profile, run: &Run) -> Result<Self> {
        let url = endpoint(profile)?;
        let Settings { public_key, private_key, .. } = Settings::of(&profile.own);
        let public_key = public_key.ok_or_else(|| missing("public_key"))?;
        let private_key = private_key.ok_or_else(|| missing("private_key"))?;
        Ok(Self {
            http: glebe_http::client(&url, Trust::of(profile)?)?,
            url,
            private_key: private_key.reveal(run, "private_key").await?,
            common: [("PublicKey".into(), public_key)].into(),
            writes: AtomicU64::default(),
        })
    }

    /// Makes all further requests be about this region and project.
    pub(crate) fn enter(&mut self, region: &str, project: &str) {
        self.common.extend([("Region".into(), region.into()), ("ProjectId".into(), project.into())]);
    }

    pub(crate) fn authority(&self) -> &str {
        self.url.authority()
    }

    /// How many writes have been sent, so that what was read before one can be dropped.
    pub(crate) fn writes(&self) -> u64 {
        self.writes.load(Ordering::Relaxed)
    }

    /// A listing is read to its end.
    pub(crate) async fn read<Reply: DeserializeOwned>(
        &self,
        run: &Run,
        operation: Operation<Reply, Safe>,
    ) -> Result<Reply> {
        self.read_request(run, &operation.request).await
    }

    async fn read_request<Reply: DeserializeOwned>(&self, run: &Run, request: &Request) -> Result<Reply> {
        let reply = match request.page {
            [] => run.unless_cancelled(retry::safe(run, || self.call(request))).await?,
            [member, keys @ ..] => {
                run.unless_cancelled(Box::pin(self.all_pages(run, request, member, keys))).await?.into()
            }
        };
        decode(request, reply)
    }

    /// Pages count from an offset, so they shift while objects come and go.
    async fn all_pages(&self, run: &Run, request: &Request, member: &str, keys: &[&str]) -> Result<Vec<Value>> {
        let (mut request, mut all, mut seen) = (request.clone(), Vec::new(), HashSet::new());
        let (mut offset, mut last_total) = (0, None);
        loop {
            run.check_deadline("listing")?;
            request
                .parameters
                .extend([("Offset", offset), ("Limit", PAGE)].map(|(name, n)| (name.into(), n.to_string())));
            let page = match retry::safe(run, || self.call(&request)).await {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
                other => other?,
            };
            let total = reply::number(&page["TotalCount"]);
            let items = page[member].as_array().cloned().or((total == Some(0)).then(Vec::new));
            // Taking it for an empty one would have objects read as gone.
            let items =
                items.ok_or_else(|| Error::failed(format!("UCloud's reply to {} lacks `{member}`", request.action)))?;
            if total < std::mem::replace(&mut last_total, total) && offset > 0 {
                // An item may have slipped into a page that was read already.
                (offset, all, seen) = Default::default();
                continue;
            }
            offset += items.len();
            let is_last = total.map_or(items.len() < PAGE, |total| offset as u64 >= total);
            if items.is_empty() && !is_last {
                return Err(Error::failed(format!("UCloud's reply to {} ends before its own count", request.action)));
            }
            all.extend(
                items
                    .into_iter()
                    .filter(|item| seen.insert(Vec::from_iter(keys.iter().map(|key| item[key].to_string())))),
            );
            if is_last {
                return Ok(all);
            }
        }
    }

    /// Sends a write that may be repeated.
    pub(crate) async fn write<Reply>(&self, run: &Run, operation: Operation<Reply, Safe>) -> Result<()> {
        retry::safe(run, || self.call_to_write(&operation.request)).await.map(drop)
    }

    /// Sends a write unless `is_done` finds its effect. That is asked before every try, the first too.
    pub(crate) async fn write_unless<Reply, Look: Future<Output = Result<bool>>>(
        &self,
        run: &Run,
        operation: &Operation<Reply, Recoverable>,
        is_done: impl Fn() -> Look,
    ) -> Result<()> {
        let call = || async { self.call_to_write(&operation.request).await.map(drop) };
        let look = || async { Ok(is_done().await?.then_some(())) };
        if is_done().await? { Ok(()) } else { retry::recoverable(run, call, look).await }
    }

    /// The same, and then gives its effect a while to show. Whether it did is for the caller's next read to say.
    pub(crate) async fn write_and_await<Reply, Look: Future<Output = Result<bool>>>(
        &self,
        run: &Run,
        operation: &Operation<Reply, Recoverable>,
        is_done: impl Fn() -> Look,
    ) -> Result<()> {
        self.write_unless(run, operation, &is_done).await?;
        match wait(&run.with_limit(LISTING_LAG), "the change to show", || async { is_done().await.map(Poll::when) })
            .await
        {
            Err(error) if error.kind() == ErrorKind::TimedOut => Ok(()),
            other => other,
        }
    }

    /// Buys an object and returns its id, which `id_of` takes from the reply and `look` finds by the object's stamp.
    pub(crate) async fn buy<Reply: DeserializeOwned, Look: Future<Output = Result<Option<String>>>>(
        &self,
        run: &Run,
        operation: Operation<Reply, Recoverable>,
        id_of: fn(Reply) -> Option<String>,
        look: impl Fn() -> Look,
    ) -> Result<String> {
        let request = &operation.request;
        let call = || async {
            let lost = match self.call_to_write(request).await {
                Ok(reply) => match decode(request, reply).ok().and_then(id_of) {
                    Some(id) => return Ok(id),
                    None => Error::failed(format!("UCloud's reply to {} holds no id", request.action)),
                },
                Err(error) if error.kind() == ErrorKind::Unanswered => error,
                Err(error) => return Err(error),
            };
            let is_listed = || async { Ok(look().await?.map_or(Poll::Pending, Poll::Ready)) };
            wait(&run.with_limit(LISTING_LAG), "the purchase to show", is_listed).await.map_err(|_| {
                let hint = "It may still take effect, so it was not sent again. The next run looks for it first.";
                lost.with_kind(ErrorKind::Failed).with_hint(hint)
            })
        };
        retry::recoverable(run, call, &look).await
    }

    /// Sends any operation, and repeats it only if it certainly had no effect.
    #[cfg(test)]
    pub(crate) async fn send<Reply: DeserializeOwned, Mark>(
        &self,
        run: &Run,
        operation: Operation<Reply, Mark>,
    ) -> Result<Reply> {
        let request = &operation.request;
        if request.page.is_empty() {
            decode(request, retry::once(run, || self.call(request)).await?)
        } else {
            self.read_request(run, request).await
        }
    }

    async fn call_to_write(&self, request: &Request) -> Result<Value> {
        self.writes.fetch_add(1, Ordering::Relaxed);
        self.call(request).await
    }

    /// Boxed, since every caller up to the top would otherwise carry its size on the stack.
    async fn call(&self, request: &Request) -> Result<Value> {
        Box::pin(self.exchange(request)).await
    }

    async fn exchange(&self, request: &Request) -> Result<Value> {
        let mut form = self.common.clone();
        form.extend(request.parameters.clone());
        form.insert("Action".into(), request.action.into());
        form.insert("Signature".into(), signature::sign(&form, &self.private_key));
        let broken =
            |error| glebe_http::broken_exchange("UCloud", self.authority(), &error, "Set `ca_file` to its authority.");
        let post = self.http.post(self.url.clone()).query(&[("Action", request.action)]).form(&form);
        let response = post.timeout(REPLY_LIMIT).send().await.map_err(broken)?;
        reply::open(request, response.status(), &response.text().await.map_err(broken)?)
    }
}
