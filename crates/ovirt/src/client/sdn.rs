//! Finds the engine's OVN provider, logs in to it with the engine's account, and sends its requests.
//!
//! Invariant: as with the engine, a password that was turned down is not sent again for minutes.

use futures_util::future::BoxFuture;
use glebe_core::profile::Profile;
use glebe_core::{Error, ErrorKind, ExposeSecret, Result, Run, SecretString, retry};
use glebe_vm::{Named, ServiceCheck};
use reqwest::header::ACCEPT;
use reqwest::{RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{Mutex, OnceCell, Semaphore};

use super::endpoint::Endpoint;
use super::session::Login;
use super::{Client, REPLY_LIMIT, fault};
use crate::api::operations::list_network_providers;
use crate::api::types::{NetworkProvider, NetworkProviders};
use crate::api::wire::Request;
use crate::ovn::operations::list_networks;

const PEER: &str = "the SDN provider";
/// What the engine's set-up calls it.
const STOCK_NAME: &str = "ovirt-provider-ovn";
const NO_PROVIDER: &str = "the engine has no SDN provider that Glebe can use";
const ONLY_THE_ADMIN: &str = "As installed, the SDN provider serves only the engine's own administrator. Use that \
                              account, or authorise this one in the provider's configuration.";
/// The provider serves one connection at a time and queues five, some of them the engine's. Any more would wait for
/// TCP to try again, for seconds.
const MOST_CONNECTIONS: usize = 3;

pub(super) struct Access {
    insecure: bool,
    connections: Semaphore,
    provider: OnceCell<Result<Provider>>,
    login: Mutex<Login>,
}

struct Provider {
    named: Named,
    keystone: Endpoint,
    neutron: Endpoint,
}

impl Access {
    pub(super) fn new(profile: &Profile) -> Self {
        Self {
            insecure: profile.insecure == Some(true),
            connections: Semaphore::new(MOST_CONNECTIONS),
            provider: OnceCell::new(),
            login: Mutex::default(),
        }
    }

    pub(super) fn take_token(&self) -> Option<SecretString> {
        self.login.try_lock().ok()?.token.take()
    }

    fn choose(&self, listed: Vec<NetworkProvider>) -> Result<Provider> {
        let (named, url, login) = usable(listed).ok_or_else(|| {
            Error::refused(NO_PROVIDER).with_hint(format!(
                "It needs one external network provider with authentication, or among several one called `{STOCK_NAME}`."
            ))
        })?;
        Ok(Provider {
            named,
            keystone: Endpoint::of_sdn(&login, self.insecure)?,
            neutron: Endpoint::of_sdn(&url, self.insecure)?,
        })
    }
}

/// The provider to use, with the addresses of its API and of its login.
fn usable(mut listed: Vec<NetworkProvider>) -> Option<(Named, String, String)> {
    if listed.len() > 1 {
        listed.retain(|provider| provider.name.as_deref() == Some(STOCK_NAME));
    }
    let NetworkProvider { id, name, url, authentication_url } = listed.pop()?;
    Some((Named { name: name.or(id.clone())?, id: id? }, url?, authentication_url?))
}

impl Client {
    /// The provider that SDN requests go to, as the engine knows it.
    pub(crate) async fn sdn_provider(&self, run: &Run) -> Result<Named> {
        Ok(run.unless_cancelled(retry::safe(run, || self.provider())).await?.named.clone())
    }

    /// Tries the provider's login and its API, which are servers of their own.
    pub(super) async fn try_sdn(&self, run: &Run) -> Vec<ServiceCheck> {
        match self.read(run, list_network_providers()).await.map(|all| usable(all.openstack_network_provider)) {
            Ok(None) => return vec![ServiceCheck::untried(PEER, NO_PROVIDER)],
            Err(error) if error.kind() == ErrorKind::Refused => {
                return vec![ServiceCheck::untried(PEER, "the engine does not show it to this account")];
            }
            Ok(Some(_)) | Err(_) => {}
        }
        let provider = match retry::safe(run, || self.provider()).await {
            Ok(provider) => provider,
            failed => return vec![ServiceCheck::tried(PEER, failed)],
        };
        let login = retry::safe(run, || self.sdn_token(provider, None)).await;
        let api = format!("{PEER}'s API at {}", provider.neutron.authority());
        let api = match login {
            Ok(_) => ServiceCheck::tried(api, self.read(run, list_networks()).await),
            Err(_) => ServiceCheck::untried(api, "it takes a login"),
        };
        vec![ServiceCheck::tried(format!("{PEER}'s login at {}", provider.keystone.authority()), login), api]
    }

    async fn provider(&self) -> Result<&Provider> {
        let found = self.sdn.provider.get_or_try_init(|| async {
            match Box::pin(self.call::<NetworkProviders>(&list_network_providers().request, None)).await {
                Ok(listed) => Ok(self.sdn.choose(listed.openstack_network_provider)),
                Err(error) if error.kind() == ErrorKind::Refused => Ok(Err(error.with_hint(ONLY_THE_ADMIN))),
                Err(error) => Err(not_sent(error)),
            }
        });
        found.await?.as_ref().map_err(Error::clone)
    }

    pub(super) async fn call_sdn<Reply: DeserializeOwned>(&self, request: &Request) -> Result<Reply> {
        read_reply(self.send_to_sdn(request).await?, &format!("`{} /{}`", request.method, request.segments.join("/")))
    }

    /// Its type is erased, or every call to the engine would have the whole of it within its own.
    fn send_to_sdn<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Result<(StatusCode, String)>> {
        Box::pin(async move {
            let provider = self.provider().await?;
            let build = |token: &SecretString| -> Result<RequestBuilder> {
                let url = provider.neutron.join(request.segments.iter().map(String::as_str))?;
                let builder = self.http.request(request.method.clone(), url).query(&request.query);
                Ok(builder.header("X-Auth-Token", token.expose_secret()))
            };
            let token = self.sdn_token(provider, None).await?;
            let answer = self.ask(&provider.neutron, build(&token)?, request.body.as_ref()).await?;
            if answer.0 != StatusCode::UNAUTHORIZED {
                return Ok(answer);
            }
            let token = self.sdn_token(provider, Some(&token)).await?;
            self.ask(&provider.neutron, build(&token)?, request.body.as_ref()).await
        })
    }

    async fn sdn_token(&self, provider: &Provider, expired: Option<&SecretString>) -> Result<SecretString> {
        let log_in = async { self.log_in_to_sdn(provider).await.map_err(not_sent) };
        self.sdn.login.lock().await.renew(expired, log_in).await
    }

    async fn log_in_to_sdn(&self, provider: &Provider) -> Result<SecretString> {
        let account = json!({"username": self.session.username, "password": self.session.password.expose_secret()});
        let request = self.http.post(provider.keystone.join(["tokens"])?);
        let body = json!({"auth": {"passwordCredentials": account}});
        let reply: Value = read_reply(self.ask(&provider.keystone, request, Some(&body)).await?, "the login")?;
        let token = reply.pointer("/access/token/id").and_then(Value::as_str);
        token.map(Into::into).ok_or_else(|| Error::failed(format!("{PEER} answered the login without a token")))
    }

    async fn ask(&self, at: &Endpoint, request: RequestBuilder, body: Option<&Value>) -> Result<(StatusCode, String)> {
        let request = request.header(ACCEPT, "application/json").timeout(REPLY_LIMIT);
        let request = match body {
            Some(body) => request.json(body),
            None => request,
        };
        let _turn = self.sdn.connections.acquire().await;
        self.exchange_with(PEER, at.authority(), request, &[]).await
    }
}

fn read_reply<Reply: DeserializeOwned>((status, body): (StatusCode, String), request: &str) -> Result<Reply> {
    if !status.is_success() {
        return Err(refusal(status, &body));
    }
    serde_json::from_str(if status == StatusCode::NO_CONTENT { "{}" } else { &body }).map_err(|error| {
        // Replies have no length, so without TLS one that is cut short shows only here.
        let kind = if error.is_eof() { ErrorKind::Unanswered } else { ErrorKind::Failed };
        Error::new(kind, format!("cannot read the reply of {PEER} to {request}")).caused_by(error)
    })
}

/// Whatever became of a preliminary call, the one that needed it was not sent.
fn not_sent(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Unanswered => error.with_kind(ErrorKind::Unreachable),
        ErrorKind::NotFound => error.with_kind(ErrorKind::Failed),
        _ => error,
    }
}

fn refusal(status: StatusCode, body: &str) -> Error {
    let reply: Value = serde_json::from_str(body).unwrap_or_default();
    let reason = reply.pointer("/error/message").and_then(Value::as_str);
    let kind = match status.as_u16() {
        // One without the provider's own words comes from something in front of it.
        404 if reason.is_some() => ErrorKind::NotFound,
        // The engine could not check the login, and the provider passes that on as if it had been turned down.
        401 if reason.is_some_and(|reason| reason.contains("server_error")) => ErrorKind::Unreachable,
        429 => ErrorKind::Busy,
        502..=504 => ErrorKind::Unanswered,
        300..=399 | 404 | 500.. => ErrorKind::Failed,
        _ => ErrorKind::Refused,
    };
    let said = reason.map_or_else(|| fault::describe_page(body), |reason| format!(": {reason}"));
    let error = Error::new(kind, format!("{PEER} answered {}{said}", status.as_u16()));
    match status.as_u16() {
        401 | 403 if kind == ErrorKind::Refused => error.with_hint(ONLY_THE_ADMIN),
        500.. => error.with_hint("Look at the log of ovirt-provider-ovn, then run again."),
        _ => error,
    }
}
