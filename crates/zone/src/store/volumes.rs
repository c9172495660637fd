//! The volumes that VMs have or had, and whose they are.

use std::collections::HashSet;

use sqlx::{query, query_as};

use super::{Store, Stored};

impl Store {
    /// Their ids, on whichever site: two sites may share their storage.
    pub async fn private_volumes(&self) -> Stored<HashSet<String>> {
        Ok(query_as("SELECT id FROM volumes").fetch_all(&self.pool).await?.into_iter().map(|(id,)| id).collect())
    }

    /// Notes a volume of some guest's, unless it is known.
    pub async fn add_volume(&self, site: &str, id: &str) -> Stored<()> {
        let add = query("INSERT INTO volumes (id, site, alias) VALUES ($1, $2, '') ON CONFLICT (id, site) DO NOTHING");
        Ok(add.bind(id).bind(site).execute(&self.pool).await.map(drop)?)
    }

    /// A volume belongs to the project that has had it last, whose data it then holds.
    pub async fn give_volume(&self, site: &str, id: &str, project: &str, alias: &str) -> Stored<()> {
        let give = query(
            "INSERT INTO volumes (id, site, project, alias) VALUES ($1, $2, $3, $4)
             ON CONFLICT (id, site) DO UPDATE SET project = $3, alias = $4
             WHERE volumes.project IS NULL OR volumes.project <> $3",
        );
        Ok(give.bind(id).bind(site).bind(project).bind(alias).execute(&self.pool).await.map(drop)?)
    }

    pub async fn has_volume(&self, site: &str, id: &str, project: &str) -> Stored<bool> {
        let read = query("SELECT id FROM volumes WHERE id = $1 AND site = $2 AND project = $3");
        Ok(!read.bind(id).bind(site).bind(project).fetch_all(&self.pool).await?.is_empty())
    }

    /// The ids of those that are not this project's.
    pub async fn volumes_outside(&self, project: &str) -> Stored<Vec<String>> {
        let read = query_as("SELECT id FROM volumes WHERE project IS NULL OR project <> $1").bind(project);
        Ok(read.fetch_all(&self.pool).await?.into_iter().map(|(id,)| id).collect())
    }
}
