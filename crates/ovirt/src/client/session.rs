//! Logs in, and again when the token has expired.
//!
//! Invariant: a password that was turned down is never sent again, by any task, because repeats lock the account.

use std::time::Duration;

use glebe_core::{Error, ErrorKind, ExposeSecret, Result, SecretString};
use reqwest::header::ACCEPT;
use reqwest::{RequestBuilder, StatusCode};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::{Client, fault};

const SCOPE: (&str, &str) = ("scope", "ovirt-app-api");
const LOGIN_LIMIT: Duration = Duration::from_secs(20);
const LOGOUT_LIMIT: Duration = Duration::from_secs(1);

pub(super) struct Session {
    pub(super) username: String,
    pub(super) password: SecretString,
    /// The token, or the refusal that stands for good.
    login: Mutex<Option<Result<SecretString>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LoginReply {
    access_token: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

impl Session {
    pub(super) fn new(username: String, password: SecretString) -> Self {
        Self { username, password, login: Mutex::default() }
    }
}

impl Client {
    /// A token other than `expired`. Tasks that ask at the same time share one login.
    pub(super) async fn token(&self, expired: Option<&SecretString>) -> Result<SecretString> {
        let mut login = self.session.login.lock().await;
        let is_expired = |token: &SecretString| expired.is_some_and(|old| old.expose_secret() == token.expose_secret());
        if let Some(known) = login.as_ref().filter(|known| !known.as_ref().is_ok_and(is_expired)) {
            return known.clone();
        }
        let outcome = self.log_in().await;
        *login = Some(outcome.clone())
            .filter(|outcome| outcome.as_ref().err().is_none_or(|e| e.kind() == ErrorKind::Refused));
        outcome
    }

    async fn log_in(&self) -> Result<SecretString> {
        let Session { username, password, .. } = &self.session;
        let form = [("grant_type", "password"), SCOPE, ("username", username), ("password", password.expose_secret())];
        let request = self.form(&["sso", "oauth", "token"], &form)?.timeout(LOGIN_LIMIT);
        let outcome = self.exchange(request, &[]).await.and_then(|(status, body)| self.read_login(status, &body));
        // Whatever became of the login, the call that needed it was not sent.
        outcome.map_err(|error| match error.kind() {
            ErrorKind::Unanswered => error.with_kind(ErrorKind::Unreachable),
            ErrorKind::NotFound => error.with_kind(ErrorKind::Failed),
            _ => error,
        })
    }

    fn read_login(&self, status: StatusCode, body: &str) -> Result<SecretString> {
        let reply: LoginReply = serde_json::from_str(body).unwrap_or_default();
        match (reply.access_token, reply.error_description.or(reply.error)) {
            (Some(token), _) if status.is_success() => Ok(token.into()),
            (_, Some(reason)) => {
                let message = format!("the engine refused the login of `{}`: {reason}", self.session.username);
                Err(Error::refused(message).with_hint(
                    "Check `username` (such as admin@internal, or admin@ovirt@internalsso) and the password. \
                     It was sent only once, since repeats lock the account.",
                ))
            }
            _ if status.is_success() => {
                let message = format!("the engine answered the login without a token{}", fault::describe_page(body));
                Err(Error::failed(message).with_hint(fault::CHECK_URL))
            }
            _ => Err(fault::from_reply(status, body)),
        }
    }

    /// Gives the tokens back. If that fails they expire by themselves.
    pub(crate) async fn log_out(&self) {
        let token = self.session.login.try_lock().ok().and_then(|mut login| login.take()?.ok());
        for token in token.into_iter().chain(self.sdn.take_token()) {
            if let Ok(request) = self.form(&["services", "sso-logout"], &[SCOPE, ("token", token.expose_secret())]) {
                let _ = request.timeout(LOGOUT_LIMIT).send().await;
            }
        }
    }

    fn form(&self, path: &[&str], fields: &[(&str, &str)]) -> Result<RequestBuilder> {
        Ok(self.http.post(self.endpoint.join(path.iter().copied())?).header(ACCEPT, "application/json").form(fields))
    }
}
