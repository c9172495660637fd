//! Makes, recognises and revokes tokens, and counts their requests.
//!
//! Invariant: a secret is 256 random bits and only its SHA-256 is kept, so the store gives nothing to guess from.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use glebe_core::{Error, Result};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;

use super::fresh::Fresh;
use super::{Caller, Zone};
use crate::api::{Code, Fault, NewToken, Reply, Role, Token, check_word};
use crate::store::sha256;
use crate::store::{Refusal, Stored};

const PREFIX: &str = "glebe_";
const SECRET_BYTES: usize = 32;
const FIRST_TOKEN_FILE: &str = "admin.token";

#[derive(Default)]
pub(super) struct Tokens {
    by_hash: Mutex<HashMap<String, Arc<(Token, DefaultDirectRateLimiter)>>>,
    fresh: Fresh,
}

fn new_secret() -> Result<String> {
    let mut bytes = [0; SECRET_BYTES];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| Error::failed("the system gives no random numbers"))?;
    Ok(format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(bytes)))
}

fn is_well_formed(secret: &str) -> bool {
    let bytes = secret.strip_prefix(PREFIX).and_then(|text| URL_SAFE_NO_PAD.decode(text).ok());
    bytes.is_some_and(|bytes| bytes.len() == SECRET_BYTES)
}

impl Zone {
    pub(super) async fn reload_tokens(&self) -> Stored<()> {
        let reload = async {
            let valid = self.store.tokens().await?;
            let mut known = self.tokens.by_hash.lock();
            let entry = |(hash, token): (String, Token)| {
                let limiter = || RateLimiter::direct(Quota::per_second(self.settings.rate_limit));
                let kept = known.get(&hash).cloned().unwrap_or_else(|| Arc::new((token, limiter())));
                (hash, kept)
            };
            *known = valid.into_iter().map(entry).collect();
            Ok(())
        };
        self.tokens.fresh.ensure(reload).await
    }

    /// The token with this secret, if it may make another request now.
    pub async fn recognise(&self, secret: &str) -> Reply<Token> {
        let hash = sha256(secret);
        let find = || self.tokens.by_hash.lock().get(&hash).cloned();
        // Another replica may have made it a moment ago.
        if find().is_none() && is_well_formed(secret) {
            self.reload_tokens().await?;
        }
        let entry = find().ok_or_else(|| {
            Fault::new(Code::Unauthenticated, format!("zone `{}` does not know the token", self.settings.name))
                .with_hint("It may be revoked, or another zone's. `glebe zone token create` makes one.")
        })?;
        let (token, limiter) = entry.as_ref();
        limiter.check().map(|()| token.clone()).map_err(|_| {
            Fault::new(Code::Throttled, format!("a token may make {} requests per second", self.settings.rate_limit))
        })
    }

    /// Makes the token in the zone's folder an admin's, and first the file if there is none. Returns the file's path.
    pub async fn adopt_first_token(&self) -> Result<PathBuf> {
        let path = self.settings.folder.join(FIRST_TOKEN_FILE);
        let unusable = |error| Error::invalid(format!("cannot use {}", path.display())).caused_by(error);
        if !path.exists() {
            let mut file = tempfile::NamedTempFile::new_in(&self.settings.folder).map_err(unusable)?;
            writeln!(file, "{}", new_secret()?).and_then(|()| file.as_file().sync_all()).map_err(unusable)?;
            file.persist(&path).map_err(|error| unusable(error.error))?;
        }
        let secret = std::fs::read_to_string(&path).map_err(unusable)?;
        if !is_well_formed(secret.trim()) {
            return Err(
                Error::invalid(format!("{} holds no token", path.display())).with_hint("Delete it to get a new one.")
            );
        }
        let hash = sha256(secret.trim());
        let token = Token { name: format!("admin-{}", &hash[..8]), role: Role::Admin, project: None };
        self.store.add_token(&hash, &token).await?;
        self.reload_tokens().await?;
        Ok(path)
    }

    pub async fn add_token(&self, token: Token) -> Reply<NewToken> {
        check_word("a token's name", &token.name)?;
        token.project.iter().try_for_each(|project| check_word("a project", project))?;
        if token.role == Role::Admin && token.project.is_some() {
            return Err(Fault::invalid("an admin can make any token, so it cannot be limited to a project"));
        }
        let secret = new_secret()?;
        match self.store.add_token(&sha256(&secret), &token).await {
            Err(Refusal::Overtaken) => {
                Err(Fault::new(Code::Conflict, format!("there is a token `{}` already", token.name))
                    .with_hint("Choose another name, or revoke that one."))
            }
            stored => Ok(stored.map(|()| NewToken { token, secret })?),
        }
    }

    pub async fn revoke_token(&self, caller: &Caller, name: &str) -> Reply<()> {
        if caller.token.name == name {
            let hint = "Make another admin's token, and revoke this one with that.";
            return Err(Fault::new(Code::Conflict, "a token cannot revoke itself").with_hint(hint));
        }
        match self.store.revoke_token(name).await {
            Err(Refusal::Overtaken) => return Err(Fault::new(Code::Unknown, format!("there is no token `{name}`"))),
            other => other?,
        }
        Ok(self.reload_tokens().await?)
    }
}
