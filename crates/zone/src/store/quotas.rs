//! Quotas, and what counts against them.

use glebe_core::Size;
use sqlx::{query, query_as};

use super::{Line, Store, Stored, amount, changed, now, unsigned};
use crate::api::{Amounts, Quota};

/// What one VM or claim counts.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Charge {
    pub project: String,
    pub id: String,
    pub cpus: u64,
    pub memory: u64,
    /// Until then it counts without a VM, and is not lowered.
    pub held_until: i64,
}

type Limits = (Option<i64>, Option<i64>, Option<i64>);

fn quota_of((vms, cpus, memory): Limits) -> Quota {
    Quota { vms: vms.map(unsigned), cpus: cpus.map(unsigned), memory: memory.map(unsigned).map(Size) }
}

async fn used(line: &mut Line, project: &str) -> Stored<Amounts> {
    let sums = query_as(
        "SELECT COUNT(*), CAST(COALESCE(SUM(cpus), 0) AS BIGINT), CAST(COALESCE(SUM(memory), 0) AS BIGINT)
         FROM charges WHERE project = $1 AND (held_until > $2
             OR EXISTS (SELECT 1 FROM vms WHERE vms.id = charges.id AND vms.project = $1 AND name IS NOT NULL))",
    );
    let (vms, cpus, memory): (i64, i64, i64) =
        sums.bind(project).bind(now()).fetch_all(line).await?.pop().unwrap_or_default();
    Ok(Amounts { vms: unsigned(vms), cpus: unsigned(cpus), memory: Size(unsigned(memory)) })
}

impl Charge {
    /// It never lowers what is there, since its request may yet be refused. No real VM comes near the cut, and no sum of such amounts overflows.
    async fn write(&self, line: &mut Line) -> Stored<()> {
        let put = query(
            "INSERT INTO charges VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (project, id) DO UPDATE SET
                 cpus = CASE WHEN charges.cpus > $3 THEN charges.cpus ELSE $3 END,
                 memory = CASE WHEN charges.memory > $4 THEN charges.memory ELSE $4 END,
                 held_until = CASE WHEN charges.held_until > $5 THEN charges.held_until ELSE $5 END",
        );
        let [cpus, memory] = [self.cpus, self.memory].map(|number| amount(number.min(1 << 46)));
        changed(
            put.bind(&self.project).bind(&self.id).bind(cpus).bind(memory).bind(self.held_until).execute(line).await?,
        )
    }
}

impl Store {
    pub async fn quotas(&self) -> Stored<Vec<(String, Quota)>> {
        let read = query_as("SELECT project, vms, cpus, memory FROM quotas ORDER BY project");
        let quota = |(project, vms, cpus, memory)| (project, quota_of((vms, cpus, memory)));
        Ok(read.fetch_all(&self.pool).await?.into_iter().map(quota).collect())
    }

    pub async fn put_quota(&self, project: &str, quota: Quota) -> Stored<()> {
        let put = query(
            "INSERT INTO quotas VALUES ($1, $2, $3, $4) ON CONFLICT (project) DO UPDATE SET vms = $2, cpus = $3, memory = $4",
        );
        let [vms, cpus, memory] = [quota.vms, quota.cpus, quota.memory.map(|size| size.0)].map(|it| it.map(amount));
        changed(put.bind(project).bind(vms).bind(cpus).bind(memory).execute(&self.pool).await?)
    }

    pub async fn delete_quota(&self, project: &str) -> Stored<()> {
        let mut change = self.pool.begin().await?;
        changed(query("DELETE FROM quotas WHERE project = $1").bind(project).execute(&mut *change).await?)?;
        query("DELETE FROM charges WHERE project = $1").bind(project).execute(&mut *change).await?;
        Ok(change.commit().await?)
    }

    /// Whether the project has a VM without a charge, as when its quota was set just now.
    pub async fn lacks_charges(&self, project: &str) -> Stored<bool> {
        let read = query(
            "SELECT id FROM vms WHERE project = $1 AND name IS NOT NULL
                 AND NOT EXISTS (SELECT 1 FROM charges WHERE charges.project = $1 AND charges.id = vms.id) LIMIT 1",
        );
        Ok(!read.bind(project).fetch_all(&self.pool).await?.is_empty())
    }

    pub async fn used(&self, project: &str) -> Stored<Amounts> {
        let mut change = self.pool.begin().await?;
        let amounts = used(&mut change, project).await?;
        Ok(change.commit().await.map(|()| amounts)?)
    }

    pub async fn charges(&self, project: &str) -> Stored<Vec<Charge>> {
        let read = query_as("SELECT id, cpus, memory, held_until FROM charges WHERE project = $1").bind(project);
        let charge = |(id, cpus, memory, held_until)| Charge {
            project: project.into(),
            id,
            cpus: unsigned(cpus),
            memory: unsigned(memory),
            held_until,
        };
        Ok(read.fetch_all(&self.pool).await?.into_iter().map(charge).collect())
    }

    /// Writes `charge` if the quota allows it, and else says why not. A rehearsal writes nothing either way.
    pub async fn charge(&self, charge: &Charge, is_rehearsal: bool) -> Stored<Option<String>> {
        let mut change = self.pool.begin().await?;
        // Rivals queue on the quota's row, and then see each other's charges.
        let lock = query_as("UPDATE quotas SET vms = vms WHERE project = $1 RETURNING vms, cpus, memory");
        let quota = lock.bind(&charge.project).fetch_all(&mut *change).await?.pop().map(quota_of).unwrap_or_default();
        let before = used(&mut change, &charge.project).await?;
        let lapsed = query(
            "DELETE FROM charges WHERE project = $1 AND id = $2 AND held_until <= $3
                 AND NOT EXISTS (SELECT 1 FROM vms WHERE vms.id = $2 AND name IS NOT NULL)",
        );
        lapsed.bind(&charge.project).bind(&charge.id).bind(now()).execute(&mut *change).await?;
        charge.write(&mut change).await?;
        let objection = quota.objection(before, used(&mut change, &charge.project).await?);
        if objection.is_none() && !is_rehearsal {
            change.commit().await?;
        }
        Ok(objection)
    }

    /// Records what a VM really has, unless it has been charged anew since `earlier` was read.
    pub async fn correct_charge(&self, earlier: Option<&Charge>, right: &Charge) -> Stored<()> {
        let put = query(
            "INSERT INTO charges VALUES ($1, $2, $3, $4, 0) ON CONFLICT (project, id) DO UPDATE SET cpus = $3, memory = $4
             WHERE charges.cpus = $5 AND charges.memory = $6 AND charges.held_until <= $7",
        );
        let (cpus, memory) = earlier.map_or((-1, -1), |it| (amount(it.cpus), amount(it.memory)));
        let put = put.bind(&right.project).bind(&right.id).bind(amount(right.cpus)).bind(amount(right.memory));
        Ok(put.bind(cpus).bind(memory).bind(now()).execute(&self.pool).await.map(drop)?)
    }

    /// From now on it counts only while its VM lives.
    pub async fn release_charge(&self, project: &str, id: &str) -> Stored<()> {
        let release = query("UPDATE charges SET held_until = 0 WHERE project = $1 AND id = $2");
        Ok(release.bind(project).bind(id).execute(&self.pool).await.map(drop)?)
    }

    pub async fn prune_charges(&self, project: &str) -> Stored<()> {
        let prune = query(
            "DELETE FROM charges WHERE project = $1 AND held_until <= $2
                 AND NOT EXISTS (SELECT 1 FROM vms WHERE vms.id = charges.id AND name IS NOT NULL)",
        );
        Ok(prune.bind(project).bind(now()).execute(&self.pool).await.map(drop)?)
    }
}
