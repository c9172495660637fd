//! Single sign-on for the engine's two accounts: tokens, their idle timeout, and the lock after wrong passwords.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::json;
use uuid::Uuid;

use crate::message::{Form, Incoming, JSON, Outgoing};

const API_SCOPE: &str = "ovirt-app-api";
const IDLE_TIMEOUT_MS: u64 = 30 * 60_000;
const WRONG_PASSWORDS_TO_LOCK: u32 = 5;
const LOCKED_FOR_MS: u64 = 60 * 60_000;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Account {
    #[default]
    Admin,
    /// No administrator, but may create and manage VMs, disks and templates in every data center.
    User,
}

impl Account {
    pub fn username(self) -> &'static str {
        match self {
            Self::Admin => "admin@internal",
            Self::User => "user@internal",
        }
    }

    /// The name by which events know it.
    pub fn principal(self) -> &'static str {
        match self {
            Self::Admin => "admin@internal-authz",
            Self::User => "user@internal-authz",
        }
    }
}

struct Login {
    password: String,
    wrong_passwords: u32,
    locked_until: u64,
}

pub struct Sso {
    /// In the order of [`Account`].
    logins: [Login; 2],
    /// Whose each token is, and when it was last used.
    tokens: HashMap<String, (Account, u64)>,
}

/// An OAuth error code and its text.
type Denial = (&'static str, String);

/// The engine answers any exception during a login, a database's included, with a 400 like that for a wrong password.
pub fn injected_denial(detail: &str) -> Outgoing {
    let denied = detail.strip_prefix("access_denied: ").map(|text| ("access_denied", text));
    let (code, text) = denied.unwrap_or(("server_error", detail));
    Outgoing::new(400, JSON, json!({"error_code": code, "error": text}).to_string())
}

impl Sso {
    pub fn new() -> Self {
        let login =
            || Login { password: format!("lab-{}", Uuid::new_v4().simple()), wrong_passwords: 0, locked_until: 0 };
        Self { logins: [login(), login()], tokens: HashMap::new() }
    }

    pub fn password(&self, account: Account) -> &str {
        &self.logins[account as usize].password
    }

    pub fn expire_tokens(&mut self) {
        self.tokens.clear();
    }

    /// Every failure is a 400, in one of two shapes that depend on the scope.
    pub fn log_in(&mut self, request: &Incoming, now: u64) -> Outgoing {
        let form = Form::parse(&request.body);
        let (status, body) = match self.grant(request, &form, now) {
            Ok(token) => {
                let exp = i64::MAX.to_string();
                (200, json!({"access_token": token, "scope": API_SCOPE, "exp": exp, "token_type": "bearer"}))
            }
            Err((code, text)) if form.get("scope") == Some(API_SCOPE) => {
                (400, json!({"error_code": code, "error": text}))
            }
            Err((code, text)) => (400, json!({"error": code, "error_description": text})),
        };
        Outgoing::new(status, JSON, body.to_string())
    }

    pub fn log_out(&mut self, request: &Incoming) -> Outgoing {
        self.tokens.remove(Form::parse(&request.body).get("token").unwrap_or_default());
        Outgoing::new(200, JSON, "{}".to_owned())
    }

    pub fn caller(&mut self, request: &Incoming, now: u64) -> Option<Account> {
        match request.header("authorization")?.split_once(' ')? {
            ("Bearer", token) => self.holder(token, now),
            ("Basic", encoded) => {
                let decoded = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
                let (user, password) = decoded.split_once(':')?;
                self.authenticate(user, password, now).ok()
            }
            _ => None,
        }
    }

    /// Whose token this is, if it is still good. Asking counts as using it.
    pub fn holder(&mut self, token: &str, now: u64) -> Option<Account> {
        let (account, last_used) = self.tokens.get_mut(token).filter(|(_, used)| now < *used + IDLE_TIMEOUT_MS)?;
        *last_used = now;
        Some(*account)
    }

    fn grant(&mut self, request: &Incoming, form: &Form, now: u64) -> Result<String, Denial> {
        let missing = |name| ("invalid_request", format!("Missing parameter: '{name}'"));
        let required = |name| form.get(name).ok_or_else(|| missing(name));
        if request.header("accept") != Some(JSON) {
            return Err(missing("Accept Header"));
        }
        if required("grant_type")? != "password" {
            return Err(("unsupported_grant_type", "The authorization grant type is not supported.".to_owned()));
        }
        if !required("scope")?.split(' ').any(|scope| scope == API_SCOPE) {
            return Err(("invalid_scope", "The requested scope is invalid, unknown or malformed.".to_owned()));
        }
        self.issue(required("username")?, required("password")?, now)
    }

    pub fn issue(&mut self, user: &str, password: &str, now: u64) -> Result<String, Denial> {
        let account = self.authenticate(user, password, now)?;
        let token = format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        self.tokens.insert(token.clone(), (account, now));
        Ok(token)
    }

    fn authenticate(&mut self, user: &str, password: &str, now: u64) -> Result<Account, Denial> {
        let denied = |cause| Err(("access_denied", format!("Cannot authenticate user '{user}': {cause}.")));
        let wrong = "Unable to log in. Verify your login information or contact the system administrator";
        let Some(account) = [Account::Admin, Account::User].into_iter().find(|known| known.username() == user) else {
            return denied(if user.ends_with("@internal") { wrong } else { "No valid profile found in credentials" });
        };
        let login = &mut self.logins[account as usize];
        if now < login.locked_until {
            return denied("Unable to log in because the user account is disabled or locked");
        }
        if password == login.password {
            login.wrong_passwords = 0;
            return Ok(account);
        }
        login.wrong_passwords += 1;
        if login.wrong_passwords >= WRONG_PASSWORDS_TO_LOCK {
            login.locked_until = now + LOCKED_FOR_MS;
        }
        denied(wrong)
    }
}
