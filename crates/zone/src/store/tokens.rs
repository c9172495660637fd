//! Tokens, by the hashes of their secrets.

use sqlx::{query, query_as};

use super::{Store, Stored, changed};
use crate::api::Token;

impl Store {
    /// Each valid token with its hash. One with a role that only a newer Glebe knows is not valid here.
    pub async fn tokens(&self) -> Stored<Vec<(String, Token)>> {
        let read = query_as("SELECT hash, name, role, project FROM tokens WHERE name IS NOT NULL");
        let token = |(hash, name, role, project): (_, _, String, _)| {
            Some((hash, Token { name, role: role.parse().ok()?, project }))
        };
        Ok(read.fetch_all(&self.pool).await?.into_iter().filter_map(token).collect())
    }

    /// Does nothing if the hash is known, also as that of a revoked token.
    pub async fn add_token(&self, hash: &str, token: &Token) -> Stored<()> {
        let add = query("INSERT INTO tokens VALUES ($1, $2, $3, $4, NULL) ON CONFLICT (hash) DO NOTHING");
        add.bind(hash)
            .bind(&token.name)
            .bind(token.role.word())
            .bind(token.project.as_deref())
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn revoke_token(&self, name: &str) -> Stored<()> {
        changed(query("UPDATE tokens SET name = NULL WHERE name = $1").bind(name).execute(&self.pool).await?)
    }
}
