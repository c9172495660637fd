//! The links to children. Their tokens are stored as they are, since the zone must send them.

use sqlx::{query, query_as};

use super::{Store, Stored, changed, from_json, to_json};
use crate::api::ChildSettings;

#[derive(Clone, PartialEq)]
pub(crate) struct LinkRow {
    /// The child's own id.
    pub id: String,
    pub settings: ChildSettings,
}

impl Store {
    /// In the order of their names.
    pub async fn links(&self) -> Stored<Vec<LinkRow>> {
        let rows: Vec<(String, String)> = query_as("SELECT id, settings FROM children").fetch_all(&self.pool).await?;
        let link = |(id, settings): (_, String)| Ok(LinkRow { id, settings: from_json(&settings, "link to a child")? });
        let mut links = rows.into_iter().map(link).collect::<Stored<Vec<_>>>()?;
        links.sort_by(|a, b| a.settings.name.cmp(&b.settings.name));
        Ok(links)
    }

    pub async fn has_link(&self, id: &str) -> Stored<bool> {
        Ok(!query("SELECT id FROM children WHERE id = $1").bind(id).fetch_all(&self.pool).await?.is_empty())
    }

    pub async fn add_link(&self, link: &LinkRow) -> Stored<()> {
        let add = query("INSERT INTO children VALUES ($1, $2, $3, NULL)").bind(&link.settings.name).bind(&link.id);
        changed(add.bind(to_json(&link.settings)?).execute(&self.pool).await?)
    }

    /// Rewrites the link to the same child.
    pub async fn change_link(&self, link: &LinkRow) -> Stored<()> {
        let change = query("UPDATE children SET name = $1, settings = $3 WHERE id = $2").bind(&link.settings.name);
        changed(change.bind(&link.id).bind(to_json(&link.settings)?).execute(&self.pool).await?)
    }

    /// Without `force`, it is refused while any VM is routed along the link.
    pub async fn delete_link(&self, id: &str, force: bool) -> Stored<()> {
        let delete =
            query("DELETE FROM children WHERE id = $1 AND ($2 = 1 OR NOT EXISTS (SELECT 1 FROM vms WHERE child = $1))");
        changed(delete.bind(id).bind(i64::from(force)).execute(&self.pool).await?)
    }
}
