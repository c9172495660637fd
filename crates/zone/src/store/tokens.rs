//! Tokens, by the hashes of their secrets.

use glebe_core::Result;
use sqlx::{query, query_as};

use super::pool::Pool;
use super::token_log::TokenLog;
use super::{Refusal, Store, Stored, changed};
use crate::api::Token;

/// What the store keeps of a token's secret.
#[derive(Clone)]
pub(crate) struct Proof {
    pub hash: String,
    /// What checks the reports that it signs.
    pub public_key: Option<String>,
}

/// The hashes in a store of any version.
pub(super) async fn hashes(pool: &Pool) -> Stored<TokenLog> {
    let rows: Vec<(String, Option<String>)> = query_as("SELECT hash, name FROM tokens").fetch_all(pool).await?;
    let mut all = TokenLog::default();
    for (hash, name) in rows {
        if name.is_some() { &mut all.valid } else { &mut all.revoked }.insert(hash);
    }
    Ok(all)
}

impl Store {
    /// Each valid token. One with a role that only a newer Glebe knows is not valid here.
    pub async fn tokens(&self) -> Stored<Vec<(Proof, Token)>> {
        let read = query_as("SELECT hash, public_key, name, role, project FROM tokens WHERE name IS NOT NULL");
        let token = |(hash, public_key, name, role, project): (_, _, _, String, _)| {
            Some((Proof { hash, public_key }, Token { name, role: role.parse().ok()?, project }))
        };
        Ok(read.fetch_all(&self.pool).await?.into_iter().filter_map(token).collect())
    }

    /// Whether the hash is that of a token, valid or revoked.
    pub async fn knows_token(&self, hash: &str) -> Stored<bool> {
        Ok(query("SELECT hash FROM tokens WHERE hash = $1").bind(hash).fetch_optional(&self.pool).await?.is_some())
    }

    pub async fn add_token(&self, proof: &Proof, token: &Token) -> Stored<()> {
        let add = query("INSERT INTO tokens VALUES ($1, $2, $3, $4, $5)").bind(&proof.hash).bind(&token.name);
        let add = add.bind(token.role.word()).bind(token.project.as_deref()).bind(proof.public_key.as_deref());
        add.execute(&self.pool).await?;
        if !self.is_shared() {
            TokenLog::note_valid(&self.folder, &proof.hash);
        }
        Ok(())
    }

    pub async fn revoke_token(&self, name: &str) -> Stored<()> {
        let find = query_as("SELECT hash FROM tokens WHERE name = $1").bind(name);
        let (hash,): (String,) = find.fetch_optional(&self.pool).await?.ok_or(Refusal::Overtaken)?;
        // First, so that no crash leaves the log vouching for it. A replica's log vouches for none.
        let noted = TokenLog::note_revoked(&self.folder, &hash).map_err(Refusal::Broken);
        self.revoke_hash(&hash).await?;
        if self.is_shared() { Ok(()) } else { noted }
    }

    pub(super) async fn revoke_hash(&self, hash: &str) -> Stored<()> {
        changed(query("UPDATE tokens SET name = NULL WHERE hash = $1").bind(hash).execute(&self.pool).await?)
    }

    /// Revokes what the folder knows to be revoked, in case the store has gone back in time, and updates its log.
    pub(super) async fn reconcile_tokens(&self, sees_every_revocation: bool) -> Result<()> {
        let (logged, stored) = (TokenLog::read(&self.folder)?, hashes(&self.pool).await?);
        for hash in stored.valid.intersection(&logged.revoked) {
            self.revoke_hash(hash).await?;
        }
        let mut log = TokenLog { valid: &stored.valid - &logged.revoked, revoked: &stored.revoked | &logged.revoked };
        log.valid.retain(|_| sees_every_revocation);
        if log == logged { Ok(()) } else { log.write(&self.folder) }
    }
}
