//! The volumes that VMs have or had, and whose they are.

use std::collections::HashSet;

use sqlx::{query, query_as};

use super::{Store, Stored};

/// Where a volume came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin {
    Vm,
    Disk,
    /// Its content is for all, until a VM has it as a disk.
    Image,
    /// The zone has deleted it. Another may come to have its id, where that is a path.
    Deleted,
}

impl Origin {
    fn word(self) -> &'static str {
        match self {
            Self::Vm => "vm",
            Self::Disk => "disk",
            Self::Image => "image",
            Self::Deleted => "deleted",
        }
    }
}

/// One of a project's.
#[derive(Clone, Debug)]
pub(crate) struct Volume {
    pub id: String,
    pub site: String,
    pub alias: String,
    pub origin: Origin,
}

impl Store {
    /// Those that have this id and this alias, as far as they are given.
    pub async fn volumes(&self, project: &str, id: Option<&str>, alias: Option<&str>) -> Stored<Vec<Volume>> {
        let read = query_as(
            "SELECT id, site, alias, kind FROM volumes WHERE project = $1 AND id = COALESCE($2, id) AND alias = COALESCE($3, alias)",
        );
        let volume = |(id, site, alias, kind): (_, _, _, String)| {
            let origin = [Origin::Disk, Origin::Image, Origin::Deleted]
                .into_iter()
                .find(|it| it.word() == kind)
                .unwrap_or(Origin::Vm);
            Volume { id, site, alias, origin }
        };
        Ok(read.bind(project).bind(id).bind(alias).fetch_all(&self.pool).await?.into_iter().map(volume).collect())
    }

    /// Writes it, in place of the row `earlier` of its site.
    pub async fn put_volume(&self, project: &str, volume: &Volume, earlier: &str) -> Stored<()> {
        let mut change = self.pool.begin().await?;
        let delete = query("DELETE FROM volumes WHERE site = $1 AND id IN ($2, $3)");
        delete.bind(&volume.site).bind(&volume.id).bind(earlier).execute(&mut *change).await?;
        let put = query("INSERT INTO volumes (id, site, project, alias, kind) VALUES ($1, $2, $3, $4, $5)");
        let put = put.bind(&volume.id).bind(&volume.site).bind(project).bind(&volume.alias);
        put.bind(volume.origin.word()).execute(&mut *change).await?;
        Ok(change.commit().await?)
    }

    /// Follows a disk whose VM has migrated to another site.
    pub async fn move_volume(&self, id: &str, from: &str, to: &str) -> Stored<()> {
        let mut change = self.pool.begin().await?;
        let clear = query(
            "DELETE FROM volumes WHERE id = $1 AND site = $3 AND EXISTS (SELECT 1 FROM volumes WHERE id = $1 AND site = $2)",
        );
        clear.bind(id).bind(from).bind(to).execute(&mut *change).await?;
        query("UPDATE volumes SET site = $3 WHERE id = $1 AND site = $2")
            .bind(id)
            .bind(from)
            .bind(to)
            .execute(&mut *change)
            .await?;
        Ok(change.commit().await?)
    }

    /// Whether any project has it.
    pub async fn is_volume(&self, site: &str, id: &str) -> Stored<bool> {
        let read =
            query("SELECT id FROM volumes WHERE site = $1 AND id = $2 AND project IS NOT NULL AND kind <> 'deleted'")
                .bind(site)
                .bind(id);
        Ok(!read.fetch_all(&self.pool).await?.is_empty())
    }

    /// Their ids, on whichever site: two sites may share their storage.
    pub async fn private_volumes(&self) -> Stored<HashSet<String>> {
        Ok(query_as("SELECT id FROM volumes WHERE kind NOT IN ('image', 'deleted')")
            .fetch_all(&self.pool)
            .await?
            .into_iter()
            .map(|(id,)| id)
            .collect())
    }

    /// Notes that some guest has a volume.
    pub async fn add_volume(&self, site: &str, id: &str) -> Stored<()> {
        let add = query(
            "INSERT INTO volumes (id, site, alias) VALUES ($1, $2, '')
             ON CONFLICT (id, site) DO UPDATE SET kind = 'disk', project = CASE WHEN volumes.kind = 'image' THEN volumes.project END
             WHERE volumes.kind IN ('image', 'deleted')",
        );
        Ok(add.bind(id).bind(site).execute(&self.pool).await.map(drop)?)
    }

    /// A volume belongs to the project that has had it last, whose data it then holds.
    pub async fn give_volume(&self, site: &str, id: &str, project: &str, alias: &str) -> Stored<()> {
        let give = query(
            "INSERT INTO volumes (id, site, project, alias) VALUES ($1, $2, $3, $4)
             ON CONFLICT (id, site) DO UPDATE SET project = $3, alias = $4, kind = 'vm'
             WHERE volumes.project IS NULL OR volumes.project <> $3 OR volumes.kind = 'deleted'",
        );
        Ok(give.bind(id).bind(site).bind(project).bind(alias).execute(&self.pool).await.map(drop)?)
    }

    /// The ids of those that are not this project's.
    pub async fn volumes_outside(&self, project: &str) -> Stored<Vec<String>> {
        let read = query_as(
            "SELECT id FROM volumes WHERE kind NOT IN ('image', 'deleted') AND (project IS NULL OR project <> $1)",
        )
        .bind(project);
        Ok(read.fetch_all(&self.pool).await?.into_iter().map(|(id,)| id).collect())
    }
}
