//! Sends generated operations. Each retry mark has its own method, so an unsafe repeat does not compile.
//!
//! Cancellation abandons a read, but never a write in flight.

mod endpoint;
pub(crate) mod fault;
mod sdn;
mod services;
mod session;
pub(crate) mod transfer;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use glebe_core::profile::Profile;
use glebe_core::{Error, ErrorKind, ExposeSecret, Result, Run, SecretString, retry};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;

use self::endpoint::Endpoint;
use self::session::Session;
use crate::api::operations::get_api;
use crate::api::types::Api;
use crate::api::wire::{Method, Once, Operation, Recoverable, Request, Safe, Service};

/// Long work goes on in the background, so a reply that takes longer than this is not coming.
const REPLY_LIMIT: Duration = Duration::from_secs(120);

pub(crate) struct Client {
    endpoint: Endpoint,
    http: reqwest::Client,
    session: Session,
    sdn: sdn::Access,
    writes: AtomicU64,
}

/// A write that the engine accepted.
pub(crate) struct Receipt<Reply> {
    /// What the engine files the write's jobs and events under.
    pub correlation_id: String,
    /// Absent if the reply was lost, or if the effect was there already.
    pub reply: Option<Reply>,
}

impl Client {
    pub(crate) async fn new(profile: &Profile, run: &Run) -> Result<Self> {
        let missing = |field: &str, variable: &str| {
            Error::invalid(format!("no `{field}` is given for the engine"))
                .with_hint(format!("Put it in the profile. With no profile named, {variable} works too."))
        };
        let url = profile.url.as_ref().ok_or_else(|| missing("url", "OVIRT_URL"))?;
        let endpoint = Endpoint::parse(url, profile.insecure == Some(true))?;
        let http = endpoint.http_client(profile)?;
        let username = profile.username.clone().ok_or_else(|| missing("username", "OVIRT_USERNAME"))?;
        let password = profile.password.as_ref().ok_or_else(|| missing("password", "OVIRT_PASSWORD"))?;
        let session = Session::new(username, password.reveal(run, "password").await?);
        Ok(Self { endpoint, http, session, sdn: sdn::Access::new(profile), writes: AtomicU64::default() })
    }

    pub(crate) fn authority(&self) -> &str {
        self.endpoint.authority()
    }

    /// How many writes have been sent, so that a listing can tell that it may be out of date.
    pub(crate) fn writes(&self) -> u64 {
        self.writes.load(Ordering::Relaxed)
    }

    /// Also proves that what answers is an engine.
    pub(crate) async fn root(&self, run: &Run) -> Result<Api> {
        let not_an_engine = || {
            Error::failed(format!("{} does not answer like an engine", self.authority())).with_hint(fault::CHECK_URL)
        };
        self.find(run, get_api()).await?.filter(|api| api.product_info.is_some()).ok_or_else(not_an_engine)
    }

    pub(crate) async fn read<Reply: DeserializeOwned>(
        &self,
        run: &Run,
        operation: Operation<Reply, Safe>,
    ) -> Result<Reply> {
        run.unless_cancelled(retry::safe(run, || self.call(&operation.request, None))).await
    }

    /// Reads an object that may not exist.
    pub(crate) async fn find<Reply: DeserializeOwned>(
        &self,
        run: &Run,
        operation: Operation<Reply, Safe>,
    ) -> Result<Option<Reply>> {
        match self.read(run, operation).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            other => other.map(Some),
        }
    }

    /// Sends a write that may be repeated.
    pub(crate) async fn write<Reply: DeserializeOwned>(
        &self,
        run: &Run,
        operation: Operation<Reply, Safe>,
    ) -> Result<Receipt<Reply>> {
        let correlation_id = uuid::Uuid::new_v4().to_string();
        let reply = retry::safe(run, || self.call(&operation.request, Some(&correlation_id))).await?;
        Ok(Receipt { correlation_id, reply: Some(reply) })
    }

    /// Sends a write that is not repeated if its reply is lost.
    pub(crate) async fn write_once<Reply: DeserializeOwned>(
        &self,
        run: &Run,
        operation: Operation<Reply, Once>,
    ) -> Result<Receipt<Reply>> {
        let correlation_id = uuid::Uuid::new_v4().to_string();
        let reply = retry::once(run, || self.call(&operation.request, Some(&correlation_id))).await?;
        Ok(Receipt { correlation_id, reply: Some(reply) })
    }

    /// Sends a write unless `is_done` finds its effect. That is asked before every try, the first too, so it is also
    /// the place to refuse a write that has become unsafe.
    pub(crate) async fn write_unless<Reply: DeserializeOwned, Look: Future<Output = Result<bool>>>(
        &self,
        run: &Run,
        operation: Operation<Reply, Recoverable>,
        is_done: impl Fn() -> Look,
    ) -> Result<Receipt<Reply>> {
        if is_done().await? {
            return Ok(Receipt { correlation_id: uuid::Uuid::new_v4().to_string(), reply: None });
        }
        self.write_until(run, operation, is_done).await
    }

    /// The same for a write whose effect was just seen to be missing, so that `is_done` is asked only before a repeat.
    pub(crate) async fn write_until<Reply: DeserializeOwned, Look: Future<Output = Result<bool>>>(
        &self,
        run: &Run,
        operation: Operation<Reply, Recoverable>,
        is_done: impl Fn() -> Look,
    ) -> Result<Receipt<Reply>> {
        self.write_filed_under(run, uuid::Uuid::new_v4().to_string(), operation, is_done).await
    }

    /// The same with a correlation id of the caller's choice.
    pub(crate) async fn write_filed_under<Reply: DeserializeOwned, Look: Future<Output = Result<bool>>>(
        &self,
        run: &Run,
        correlation_id: String,
        operation: Operation<Reply, Recoverable>,
        is_done: impl Fn() -> Look,
    ) -> Result<Receipt<Reply>> {
        let call = || async { self.call(&operation.request, Some(&correlation_id)).await.map(Some) };
        let look = || async { Ok(is_done().await?.then_some(None)) };
        let reply = retry::recoverable(run, call, look).await?;
        Ok(Receipt { correlation_id, reply })
    }

    /// Makes an object that has no mark. One that shows is ours only if a request went unanswered, and else a rival's.
    pub(crate) async fn create_unmarked<Reply: DeserializeOwned, Look: Future<Output = Result<bool>>>(
        &self,
        run: &Run,
        operation: Operation<Reply, Recoverable>,
        exists: impl Fn() -> Look,
    ) -> Result<Receipt<Reply>> {
        let (correlation_id, is_in_doubt) = (uuid::Uuid::new_v4().to_string(), AtomicBool::new(false));
        let call = || async {
            let outcome = self.call(&operation.request, Some(&correlation_id)).await;
            let is_unanswered = outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unanswered);
            is_in_doubt.fetch_or(is_unanswered, Ordering::Relaxed);
            outcome.map(Some)
        };
        let look = || async { Ok((is_in_doubt.load(Ordering::Relaxed) && exists().await?).then_some(None)) };
        let reply = retry::recoverable(run, call, look).await?;
        Ok(Receipt { correlation_id, reply })
    }

    /// Sends any operation, and repeats it only if it certainly had no effect.
    #[cfg(test)]
    pub(crate) async fn send_any<Reply: DeserializeOwned, Mark>(
        &self,
        run: &Run,
        operation: Operation<Reply, Mark>,
    ) -> Result<Reply> {
        retry::once(run, || self.call(&operation.request, None)).await
    }

    /// Boxed, since every caller up to the top would otherwise carry its size on the stack.
    async fn call<Reply: DeserializeOwned>(&self, request: &Request, correlation_id: Option<&str>) -> Result<Reply> {
        Box::pin(self.send(request, correlation_id)).await
    }

    async fn send<Reply: DeserializeOwned>(&self, request: &Request, correlation_id: Option<&str>) -> Result<Reply> {
        self.writes.fetch_add((request.method != Method::GET).into(), Ordering::Relaxed);
        if request.service == Service::Sdn {
            return self.call_sdn(request).await;
        }
        let token = self.token(None).await?;
        let mut answer = self.exchange(self.build(request, &token, correlation_id)?, &request.secrets).await?;
        // A 401 comes before the engine does anything, so any request can be replayed.
        if answer.0 == StatusCode::UNAUTHORIZED {
            let token = self.token(Some(&token)).await?;
            answer = self.exchange(self.build(request, &token, correlation_id)?, &request.secrets).await?;
        }
        let (status, body) = answer;
        if !status.is_success() {
            return Err(fault::from_reply(status, &body));
        }
        let body = if body.is_empty() && request.method != Method::GET { "{}" } else { &body };
        serde_json::from_str(body).map_err(|error| {
            let what = format!("`{} /{}`", request.method, request.segments.join("/"));
            let unreadable = match fault::describe_page(body) {
                page if page.is_empty() => {
                    Error::failed(format!("cannot read the engine's reply to {what}")).caused_by(error)
                }
                page => Error::failed(format!("the engine answered {what}{page}")),
            };
            unreadable.with_hint(fault::CHECK_URL)
        })
    }

    fn build(&self, request: &Request, token: &SecretString, correlation_id: Option<&str>) -> Result<RequestBuilder> {
        let url = self.endpoint.join(["api"].into_iter().chain(request.segments.iter().map(String::as_str)))?;
        let mut builder = self
            .http
            .request(request.method.clone(), url)
            .query(&request.query)
            .bearer_auth(token.expose_secret())
            .header("Version", "4")
            .header(ACCEPT, "application/json")
            .header(CONTENT_TYPE, "application/json")
            .timeout(REPLY_LIMIT);
        if let Some(id) = correlation_id {
            builder = builder.header("Correlation-Id", id);
        }
        Ok(match &request.body {
            Some(body) => builder.json(body),
            None => builder,
        })
    }

    /// The status and the body. A body that an error will quote has the secrets taken out.
    async fn exchange(&self, request: RequestBuilder, secrets: &[SecretString]) -> Result<(StatusCode, String)> {
        self.exchange_with("the engine", self.authority(), request, secrets).await
    }

    async fn exchange_with(
        &self,
        peer: &str,
        authority: &str,
        request: RequestBuilder,
        secrets: &[SecretString],
    ) -> Result<(StatusCode, String)> {
        let transport = |error| fault::from_transport(peer, authority, &error);
        let response = request.send().await.map_err(transport)?;
        let status = response.status();
        let mut body = glebe_http::text(response).await.map_err(transport)?;
        if !status.is_success() {
            for secret in secrets.iter().chain([&self.session.password]) {
                body = conceal(&body, secret.expose_secret());
            }
        }
        Ok((status, body))
    }
}

/// Very short secrets are left, since taking them out would garble the message and so give them away.
fn conceal(body: &str, secret: &str) -> String {
    const SHORTEST: usize = 6;
    if secret.len() < SHORTEST {
        return body.to_owned();
    }
    let as_json = serde_json::Value::from(secret).to_string();
    body.replace(as_json.trim_matches('"'), "(secret)").replace(secret, "(secret)")
}
