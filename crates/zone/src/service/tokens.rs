//! Makes, recognises and revokes tokens, and counts their requests.
//!
//! Invariant: a secret is 256 random bits and only its SHA-256 and a public key are kept, so the store gives nothing to guess from.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use glebe_core::{Error, Result};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;

use super::fresh::Fresh;
use super::{Caller, Zone};
use crate::api::{Code, Fault, NewToken, Reply, Role, Token, check_word};
use crate::signing::Signer;
use crate::store::{FIRST_TOKEN_FILE, Proof, Refusal, Stored, random, sha256};

const PREFIX: &str = "glebe_";
const SECRET_BYTES: usize = 32;
/// A replica that has not heard from its store for this long may have missed a revocation.
const LONGEST_TRUST: Duration = Duration::from_secs(3);

struct Known {
    token: Token,
    public_key: Option<String>,
    limiter: DefaultDirectRateLimiter,
}

#[derive(Default)]
pub(super) struct Tokens {
    by_hash: Mutex<HashMap<String, Arc<Known>>>,
    fresh: Fresh,
}

fn new_secret() -> Result<(String, Proof)> {
    let secret = format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(random::<SECRET_BYTES>()?));
    let proof = Proof { hash: sha256(&secret), public_key: Some(Signer::of_token(&secret)?.public_key()) };
    Ok((secret, proof))
}

pub(crate) fn is_well_formed(secret: &str) -> bool {
    let bytes = secret.strip_prefix(PREFIX).and_then(|text| URL_SAFE_NO_PAD.decode(text).ok());
    bytes.is_some_and(|bytes| bytes.len() == SECRET_BYTES)
}

impl Zone {
    pub(super) async fn reload_tokens(&self) -> Stored<()> {
        let reload = async {
            let valid = self.store.tokens().await?;
            let mut known = self.tokens.by_hash.lock();
            let entry = |(Proof { hash, public_key }, token)| {
                let limiter = || RateLimiter::direct(Quota::per_second(self.settings.rate_limit));
                let kept = known.get(&hash).cloned();
                (hash, kept.unwrap_or_else(|| Arc::new(Known { token, public_key, limiter: limiter() })))
            };
            *known = valid.into_iter().map(entry).collect();
            Ok(())
        };
        self.tokens.fresh.ensure(reload).await
    }

    /// The token with this secret, if it may make another request now.
    pub async fn recognise(&self, secret: &str) -> Reply<Token> {
        let hash = sha256(secret);
        self.let_in(is_well_formed(secret), || self.tokens.by_hash.lock().get(&hash).cloned()).await
    }

    /// The same for the token whose signatures this key checks.
    pub(super) async fn recognise_signer(&self, public_key: &str) -> Reply<Token> {
        let has_it = |known: &&Arc<Known>| known.public_key.as_deref() == Some(public_key);
        self.let_in(true, || self.tokens.by_hash.lock().values().find(has_it).cloned()).await
    }

    async fn let_in(&self, may_exist: bool, find: impl Fn() -> Option<Arc<Known>>) -> Reply<Token> {
        // Another replica may have made it a moment ago.
        let is_stale = self.store.is_shared() && self.tokens.fresh.is_older_than(LONGEST_TRUST);
        if may_exist && (is_stale || find().is_none()) {
            self.reload_tokens().await?;
        }
        let entry = find().ok_or_else(|| {
            Fault::new(Code::Unauthenticated, format!("zone `{}` does not know the token", self.settings.name))
                .with_hint("It may be revoked, or another zone's. `glebe zone token create` makes one.")
        })?;
        entry.limiter.check().map(|()| entry.token.clone()).map_err(|_| {
            Fault::new(Code::Throttled, format!("a token may make {} requests per second", self.settings.rate_limit))
        })
    }

    /// Writes an admin's token to the zone's folder, unless that has one of this zone's. Returns the file's path.
    ///
    /// A token never goes from the file into the store: after a restore, it may be one that was revoked since.
    pub async fn adopt_first_token(&self) -> Result<PathBuf> {
        let (folder, path) = (&self.store.folder, self.store.folder.file(FIRST_TOKEN_FILE));
        let is_known = match folder.read(FIRST_TOKEN_FILE)? {
            Some(secret) if is_well_formed(secret.trim()) => self.store.knows_token(&sha256(secret.trim())).await?,
            Some(_) => {
                let message = format!("{} holds no token", path.display());
                return Err(Error::invalid(message).with_hint("Delete it to get a new one."));
            }
            None => false,
        };
        if !is_known {
            let (secret, proof) = new_secret()?;
            let token = Token { name: format!("admin-{}", &proof.hash[..8]), role: Role::Admin, project: None };
            self.store.add_token(&proof, &token).await?;
            folder.write(FIRST_TOKEN_FILE, &format!("{secret}\n"))?;
        }
        self.reload_tokens().await?;
        Ok(path)
    }

    pub async fn add_token(&self, token: Token) -> Reply<NewToken> {
        check_word("a token's name", &token.name)?;
        token.project.iter().try_for_each(|project| check_word("a project", project))?;
        if token.role == Role::Admin && token.project.is_some() {
            return Err(Fault::invalid("an admin can make any token, so it cannot be limited to a project"));
        }
        let (secret, proof) = new_secret()?;
        match self.store.add_token(&proof, &token).await {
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
