//! Claims. The database's triggers count each against its host, and refuse it if that would overcommit.

use glebe_placement::Resources;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;
use sqlx::{Any, Row, query, query_as};

use super::{Line, Store, Stored, amount, changed, now, unsigned};

/// The store holds up other writes for as long as it ends claims.
const EXPIRED_AT_ONCE: i64 = 2000;

/// Where a claim's room is.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Spot {
    Host {
        id: String,
        pool: String,
    },
    /// Somewhere in the child with this id.
    Child(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ClaimRow {
    pub id: String,
    pub project: String,
    pub spot: Spot,
    pub size: Resources,
    pub anti_affinity: Option<String>,
    /// Missing once a VM has it.
    pub expires_at: Option<i64>,
    pub revision: i64,
}

impl ClaimRow {
    pub fn host(&self) -> Option<&str> {
        match &self.spot {
            Spot::Host { id, .. } => Some(id),
            Spot::Child(_) => None,
        }
    }

    fn read(row: &AnyRow) -> sqlx::Result<Self> {
        let size = |column| row.try_get(column).map(unsigned);
        Ok(Self {
            id: row.try_get("id")?,
            project: row.try_get("project")?,
            spot: match row.try_get("child")? {
                Some(child) => Spot::Child(child),
                None => Spot::Host { id: row.try_get("host")?, pool: row.try_get("pool")? },
            },
            size: Resources { cpus: size("cpus")?, memory: size("memory")?, disk: size("disk")? },
            anti_affinity: row.try_get("anti_affinity")?,
            expires_at: row.try_get("expires_at")?,
            revision: row.try_get("revision")?,
        })
    }

    /// `sql`, with the columns as its parameters in the table's order.
    fn fill(&self, sql: &'static str, is_fact: bool) -> Query<'static, Any, AnyArguments> {
        let (host, pool, child) = match &self.spot {
            Spot::Host { id, pool } => (Some(id.as_str()), Some(pool.as_str()), None),
            Spot::Child(child) => (None, None, Some(child.as_str())),
        };
        query(sql)
            .bind(&self.id)
            .bind(&self.project)
            .bind(host)
            .bind(pool)
            .bind(child)
            .bind(amount(self.size.cpus))
            .bind(amount(self.size.memory))
            .bind(amount(self.size.disk))
            .bind(self.anti_affinity.as_deref())
            .bind(self.expires_at)
            .bind(i64::from(is_fact))
            .bind(self.revision)
    }

    /// Writes it for a VM, in place of any unused claim of the same id and project.
    pub(super) async fn take_over(&self, line: &mut Line, is_fact: bool) -> Stored<()> {
        let sql = "INSERT INTO claims VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
                   ON CONFLICT (id) DO UPDATE SET host = $3, pool = $4, child = $5, cpus = $6, memory = $7, disk = $8,
                       anti_affinity = $9, expires_at = $10, is_fact = $11, revision = claims.revision + 1
                   WHERE claims.project = $2 AND claims.expires_at IS NOT NULL";
        changed(self.fill(sql, is_fact).execute(line).await?)
    }
}

fn read_all(rows: &[AnyRow]) -> Stored<Vec<ClaimRow>> {
    Ok(rows.iter().map(ClaimRow::read).collect::<sqlx::Result<_>>()?)
}

impl Store {
    pub async fn add_claim(&self, claim: &ClaimRow) -> Stored<()> {
        let sql = "INSERT INTO claims VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)";
        changed(claim.fill(sql, false).execute(&self.pool).await?)
    }

    /// Rewrites a claim that is still at its `revision`. What `is_fact` is recorded whether or not there is room.
    pub async fn change_claim(&self, claim: &mut ClaimRow, is_fact: bool) -> Stored<()> {
        let sql = "UPDATE claims SET host = $3, pool = $4, child = $5, cpus = $6, memory = $7, disk = $8,
                       anti_affinity = $9, expires_at = $10, is_fact = $11, revision = revision + 1
                   WHERE id = $1 AND project = $2 AND revision = $12";
        changed(claim.fill(sql, is_fact).execute(&self.pool).await?)?;
        claim.revision += 1;
        Ok(())
    }

    /// Ends a claim that is still at its `revision`.
    pub async fn delete_claim(&self, claim: &ClaimRow) -> Stored<()> {
        let delete = query("DELETE FROM claims WHERE id = $1 AND revision = $2").bind(&claim.id).bind(claim.revision);
        changed(delete.execute(&self.pool).await?)
    }

    /// The claim with this id. One whose time is up is ended here.
    pub async fn claim(&self, id: &str) -> Stored<Option<ClaimRow>> {
        let found = read_all(&query("SELECT * FROM claims WHERE id = $1").bind(id).fetch_all(&self.pool).await?)?.pop();
        let is_over = found.as_ref().and_then(|claim| claim.expires_at).is_some_and(|time| time <= now());
        Ok(if is_over && self.expire_claim(id).await? { None } else { found })
    }

    /// The claims on the zone's own hosts whose ids come after `after`.
    pub async fn claims(&self, project: Option<&str>, after: &str, limit: usize) -> Stored<Vec<ClaimRow>> {
        let read = query(
            "SELECT * FROM claims WHERE id > $1 AND host IS NOT NULL AND project = COALESCE($2, project)
             AND (expires_at IS NULL OR expires_at > $4) ORDER BY id LIMIT $3",
        );
        read_all(&read.bind(after).bind(project).bind(amount(limit as u64)).bind(now()).fetch_all(&self.pool).await?)
    }

    /// The claims that VMs have.
    pub async fn used_claims(&self) -> Stored<Vec<ClaimRow>> {
        read_all(&query("SELECT * FROM claims WHERE expires_at IS NULL").fetch_all(&self.pool).await?)
    }

    /// The ids of the hosts that have a member of the group other than the claim `own`.
    pub async fn hosts_of_group(&self, project: &str, group: &str, own: &str) -> Stored<Vec<String>> {
        let read = query_as(
            "SELECT host FROM claims WHERE project = $1 AND anti_affinity = $2 AND host IS NOT NULL AND id <> $3",
        );
        let rows = read.bind(project).bind(group).bind(own).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(host,)| host).collect())
    }

    /// How many claims on the zone's own hosts wait for a VM, and how many a VM has.
    pub async fn count_claims(&self) -> Stored<(u64, u64)> {
        let count = query_as("SELECT COUNT(expires_at), COUNT(*) FROM claims WHERE host IS NOT NULL");
        let (waiting, all): (i64, i64) = count.fetch_all(&self.pool).await?.pop().unwrap_or_default();
        Ok((unsigned(waiting), unsigned(all - waiting)))
    }

    /// Ends claims whose time is up. One by one, since a statement that locked many hosts could deadlock.
    pub async fn expire_claims(&self) -> Stored<()> {
        let read = query_as("SELECT id FROM claims WHERE expires_at <= $1 LIMIT $2").bind(now()).bind(EXPIRED_AT_ONCE);
        let expired: Vec<(String,)> = read.fetch_all(&self.pool).await?;
        for (id,) in expired {
            self.expire_claim(&id).await?;
        }
        Ok(())
    }

    async fn expire_claim(&self, id: &str) -> Stored<bool> {
        let delete = query("DELETE FROM claims WHERE id = $1 AND expires_at <= $2").bind(id).bind(now());
        Ok(delete.execute(&self.pool).await?.rows_affected() > 0)
    }
}
