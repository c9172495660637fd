//! Single sign-on for the engine's one account: tokens, their idle timeout, and the lock after wrong passwords.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::json;
use uuid::Uuid;

use crate::message::{Form, Incoming, JSON, Outgoing};

pub const USERNAME: &str = "admin@internal";
const API_SCOPE: &str = "ovirt-app-api";
const IDLE_TIMEOUT_MS: u64 = 30 * 60_000;
const WRONG_PASSWORDS_TO_LOCK: u32 = 5;
const LOCKED_FOR_MS: u64 = 60 * 60_000;

pub struct Sso {
    pub password: String,
    /// When each token was last used.
    tokens: HashMap<String, u64>,
    wrong_passwords: u32,
    locked_until: u64,
}

/// An OAuth error code and its text.
type Denial = (&'static str, String);

impl Sso {
    pub fn new() -> Self {
        let password = format!("lab-{}", Uuid::new_v4().simple());
        Self { password, tokens: HashMap::new(), wrong_passwords: 0, locked_until: 0 }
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

    pub fn admits(&mut self, request: &Incoming, now: u64) -> bool {
        match request.header("authorization").and_then(|header| header.split_once(' ')) {
            Some(("Bearer", token)) => {
                let last_used = self.tokens.get_mut(token).filter(|last_used| now < **last_used + IDLE_TIMEOUT_MS);
                last_used.map(|last_used| *last_used = now).is_some()
            }
            Some(("Basic", encoded)) => {
                let decoded = BASE64_STANDARD.decode(encoded).unwrap_or_default();
                let decoded = String::from_utf8_lossy(&decoded);
                decoded.split_once(':').is_some_and(|(user, password)| self.authenticate(user, password, now).is_ok())
            }
            _ => false,
        }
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
        self.authenticate(required("username")?, required("password")?, now)?;
        let token = format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        self.tokens.insert(token.clone(), now);
        Ok(token)
    }

    fn authenticate(&mut self, user: &str, password: &str, now: u64) -> Result<(), Denial> {
        let denied = |cause| Err(("access_denied", format!("Cannot authenticate user '{user}': {cause}.")));
        let wrong = "Unable to log in. Verify your login information or contact the system administrator";
        if user != USERNAME {
            return denied(if user.ends_with("@internal") { wrong } else { "No valid profile found in credentials" });
        }
        if now < self.locked_until {
            return denied("Unable to log in because the user account is disabled or locked");
        }
        if password == self.password {
            self.wrong_passwords = 0;
            return Ok(());
        }
        self.wrong_passwords += 1;
        if self.wrong_passwords >= WRONG_PASSWORDS_TO_LOCK {
            self.locked_until = now + LOCKED_FOR_MS;
        }
        denied(wrong)
    }
}
