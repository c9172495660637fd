//! The links to children. The zone must send their tokens, so those are sealed and not hashed.

use sqlx::{query, query_as};

use super::{Pool, Store, Stored, changed, damaged, from_json, to_json};
use crate::api::ChildSettings;

const LINK: &str = "link to a child";
/// Stands for a token that went with the zone's key. The child refuses it, until the link gets a new one.
const FORGOTTEN_TOKEN: &str = "forgotten";

#[derive(Clone, PartialEq)]
pub(crate) struct LinkRow {
    /// The child's own id.
    pub id: String,
    pub settings: ChildSettings,
}

impl LinkRow {
    /// A token opens only for the address that it was given for.
    fn context(&self) -> Stored<String> {
        let ChildSettings { url, ca, insecure, .. } = &self.settings;
        to_json(&("link", &self.id, url, ca, insecure))
    }

    /// Its settings without the token, and the sealed token.
    fn columns(&self, pool: &Pool) -> Stored<(String, Option<String>)> {
        let mut settings = self.settings.clone();
        let sealed = settings.token.take().map(|token| pool.key().get()?.seal(&token, &self.context()?));
        Ok((to_json(&settings)?, sealed.transpose()?))
    }
}

async fn rewrite(pool: &Pool, link: &LinkRow) -> Stored<()> {
    let (settings, sealed) = link.columns(pool)?;
    let change = query("UPDATE children SET name = $1, settings = $3, sealed_token = $4 WHERE id = $2");
    changed(change.bind(&link.settings.name).bind(&link.id).bind(settings).bind(sealed).execute(pool).await?)
}

/// Seals the tokens of a store of version 1.
pub(super) async fn seal_clear_tokens(pool: &Pool) -> Stored<()> {
    let read = query_as("SELECT id, settings FROM children WHERE sealed_token IS NULL");
    let rows: Vec<(String, String)> = read.fetch_all(pool).await?;
    for (id, settings) in rows {
        rewrite(pool, &LinkRow { id, settings: from_json(&settings, LINK)? }).await?;
    }
    Ok(())
}

impl Store {
    /// In the order of their names.
    pub async fn links(&self) -> Stored<Vec<LinkRow>> {
        let rows: Vec<(String, String, Option<String>)> =
            query_as("SELECT id, settings, sealed_token FROM children").fetch_all(&self.pool).await?;
        let key = self.pool.key().get()?;
        let link = |(id, settings, sealed): (_, String, Option<String>)| {
            let mut link = LinkRow { id, settings: from_json(&settings, LINK)? };
            link.settings.token = Some(match sealed {
                Some(sealed) => key.open(&sealed, &link.context()?).ok_or_else(|| damaged(LINK))?,
                None => FORGOTTEN_TOKEN.into(),
            });
            Ok(link)
        };
        let mut links = rows.into_iter().map(link).collect::<Stored<Vec<_>>>()?;
        links.sort_by(|a, b| a.settings.name.cmp(&b.settings.name));
        Ok(links)
    }

    pub async fn has_link(&self, id: &str) -> Stored<bool> {
        Ok(!query("SELECT id FROM children WHERE id = $1").bind(id).fetch_all(&self.pool).await?.is_empty())
    }

    pub async fn add_link(&self, link: &LinkRow) -> Stored<()> {
        let (settings, sealed) = link.columns(&self.pool)?;
        let add = query("INSERT INTO children VALUES ($1, $2, $3, $4)").bind(&link.settings.name).bind(&link.id);
        changed(add.bind(settings).bind(sealed).execute(&self.pool).await?)
    }

    /// Rewrites the link to the same child.
    pub async fn change_link(&self, link: &LinkRow) -> Stored<()> {
        rewrite(&self.pool, link).await
    }

    /// Without `force`, it is refused while any VM is routed along the link.
    pub async fn delete_link(&self, id: &str, force: bool) -> Stored<()> {
        let delete =
            query("DELETE FROM children WHERE id = $1 AND ($2 = 1 OR NOT EXISTS (SELECT 1 FROM vms WHERE child = $1))");
        changed(delete.bind(id).bind(i64::from(force)).execute(&self.pool).await?)
    }
}
