//! Logs in, and again when the token has expired.
//!
//! Invariant: a password that was turned down is sent again by no task for minutes, and one that was called wrong
//! never often enough to lock the account.

use std::time::{Duration, Instant};

use glebe_core::{Error, ErrorKind, ExposeSecret, Result, SecretString};
use reqwest::header::ACCEPT;
use reqwest::{RequestBuilder, StatusCode};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::{Client, fault};

const SCOPE: (&str, &str) = ("scope", "ovirt-app-api");
const LOGIN_LIMIT: Duration = Duration::from_secs(20);
const LOGOUT_LIMIT: Duration = Duration::from_secs(1);

/// How long the first, the second and each later refusal in a row stands.
const LAPSES: [Duration; 3] =
    [Duration::from_secs(2 * 60), Duration::from_secs(15 * 60), Duration::from_secs(3 * 3600)];
/// The engine's own accounts are locked at the fifth wrong password since the last right one, however long that takes.
const MOST_WRONG_PASSWORDS: usize = 4;

/// How the engine and Keycloak say that a password is wrong, in lower case.
const WRONG_PASSWORD: [&str; 2] = ["verify your login information", "invalid user credentials"];
/// How the engine says that it could not ask its directory or Keycloak, which it reports as `access_denied` too.
const NOT_ASKED: [&str; 7] = [
    "cannot be reached",
    "timed out",
    "connect to ",
    "connection re",
    "failed to respond",
    "unable to get token",
    "unexpected character",
];

pub(super) struct Session {
    pub(super) username: String,
    pub(super) password: SecretString,
    login: Mutex<Login>,
}

/// A login to the engine, or to a service that asks the engine.
#[derive(Default)]
pub(super) struct Login {
    pub(super) token: Option<SecretString>,
    refusals: Refusals,
}

impl Login {
    /// A token other than `expired`, from `log_in` if there is none and no refusal stands.
    pub(super) async fn renew(
        &mut self,
        expired: Option<&SecretString>,
        log_in: impl Future<Output = Result<SecretString>>,
    ) -> Result<SecretString> {
        self.token.take_if(|token| expired.is_some_and(|old| old.expose_secret() == token.expose_secret()));
        if let Some(token) = &self.token {
            return Ok(token.clone());
        }
        if let Some(refusal) = self.refusals.standing(Instant::now()) {
            return Err(refusal);
        }
        let outcome = log_in.await;
        match &outcome {
            Ok(token) => *self = Self { token: Some(token.clone()), refusals: Refusals::default() },
            Err(error) if error.kind() == ErrorKind::Refused => self.refusals.add(Instant::now(), error.clone()),
            Err(_) => {}
        }
        outcome
    }
}

/// The logins that were turned down since the last good one.
#[derive(Default)]
struct Refusals {
    last: Option<(Instant, Error)>,
    count: usize,
    wrong_passwords: usize,
}

impl Refusals {
    fn add(&mut self, now: Instant, error: Error) {
        self.count += 1;
        self.wrong_passwords += usize::from(says_any(&error.to_string(), &WRONG_PASSWORD));
        self.last = Some((now, error));
    }

    /// The refusal that answers for the engine, unless it has lapsed.
    fn standing(&self, now: Instant) -> Option<Error> {
        let (since, error) = self.last.as_ref()?;
        let has_lapsed = now.duration_since(*since) >= LAPSES[self.count.min(LAPSES.len()) - 1];
        (!has_lapsed || self.wrong_passwords >= MOST_WRONG_PASSWORDS).then(|| error.clone())
    }
}

fn says_any(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// A refusal has its code in `error_code` and its words in `error`, or else in `error` and `error_description`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct LoginReply {
    access_token: Option<String>,
    error_code: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

impl Session {
    pub(super) fn new(username: String, password: SecretString) -> Self {
        Self { username, password, login: Mutex::default() }
    }

    fn read_login(&self, status: StatusCode, body: &str) -> Result<SecretString> {
        let reply: LoginReply = serde_json::from_str(body).unwrap_or_default();
        let code = reply.error_code.as_ref().or(reply.error.as_ref());
        let is_broken = status.is_server_error()
            || code.is_some_and(|code| matches!(code.as_str(), "server_error" | "temporarily_unavailable"));
        match (reply.access_token, reply.error_description.or(reply.error)) {
            (Some(token), _) if status.is_success() => Ok(token.into()),
            (_, Some(reason))
                if (is_broken || says_any(&reason, &NOT_ASKED)) && !says_any(&reason, &WRONG_PASSWORD) =>
            {
                let message = format!("the engine could not check the login of `{}`: {reason}", self.username);
                Err(Error::new(ErrorKind::Unreachable, message)
                    .with_hint("The engine, or what holds its accounts, is in trouble. Run again when it is back."))
            }
            (_, Some(reason)) => {
                let message = format!("the engine refused the login of `{}`: {reason}", self.username);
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
}

impl Client {
    /// A token other than `expired`. Tasks that ask at the same time share one login.
    pub(super) async fn token(&self, expired: Option<&SecretString>) -> Result<SecretString> {
        self.session.login.lock().await.renew(expired, self.log_in()).await
    }

    async fn log_in(&self) -> Result<SecretString> {
        let Session { username, password, .. } = &self.session;
        let form = [("grant_type", "password"), SCOPE, ("username", username), ("password", password.expose_secret())];
        let request = self.form(&["sso", "oauth", "token"], &form)?.timeout(LOGIN_LIMIT);
        let reply = self.exchange(request, &[]).await;
        // Whatever became of the login, the call that needed it was not sent.
        reply.and_then(|(status, body)| self.session.read_login(status, &body)).map_err(|error| match error.kind() {
            ErrorKind::Unanswered => error.with_kind(ErrorKind::Unreachable),
            ErrorKind::NotFound => error.with_kind(ErrorKind::Failed),
            _ => error,
        })
    }

    /// Gives the tokens back. If that fails they expire by themselves.
    pub(crate) async fn log_out(&self) {
        let token = self.session.login.try_lock().ok().and_then(|mut login| login.token.take());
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_failure_to_check_the_password_is_no_refusal() {
        let coded = |code, words| json!({ "error_code": code, "error": words });
        let cases = [
            ("the database", coded("server_error", "no connection"), ErrorKind::Unreachable),
            ("the other shape", json!({ "error": "server_error", "error_description": "x" }), ErrorKind::Unreachable),
            ("Keycloak is down", coded("access_denied", "Connect to sso:443 failed"), ErrorKind::Unreachable),
            ("Keycloak says no", coded("access_denied", "Invalid user credentials"), ErrorKind::Refused),
            ("a no in disguise", coded("server_error", "Invalid user credentials"), ErrorKind::Refused),
            ("unknown words", coded("access_denied", "Nein."), ErrorKind::Refused),
        ];
        let session = Session::new("admin".into(), "secret".into());
        for (case, reply, kind) in cases {
            let error = session.read_login(StatusCode::BAD_REQUEST, &reply.to_string()).unwrap_err();
            assert_eq!(error.kind(), kind, "{case}");
        }
    }

    /// The minutes at which a service that wants to log in every minute does so, if the engine always gives `reason`.
    fn minutes_of_tries(reason: &str, minutes: u32) -> Vec<u32> {
        let (start, mut refusals) = (Instant::now(), Refusals::default());
        let mut tries = |minute: &u32| {
            let now = start + Duration::from_secs(60) * *minute;
            refusals.standing(now).is_none().then(|| refusals.add(now, Error::refused(reason))).is_some()
        };
        (0..minutes).filter(&mut tries).collect()
    }

    #[test]
    fn a_refusal_lapses_but_a_wrong_password_cannot_lock_the_account() {
        assert_eq!(minutes_of_tries("the account is disabled", 600), [0, 2, 17, 197, 377, 557]);
        assert_eq!(minutes_of_tries("Verify your login information", 100_000), [0, 2, 17, 197]);
    }
}
