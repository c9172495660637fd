//! Jobs. A VM has at most one that runs, and one process holds that by a lease.
//!
//! Invariant: a task may hold a guest's secrets, so it is stored sealed.

use std::sync::Arc;

use glebe_core::Error;
use glebe_vm::plan::Change;
use glebe_vm::{Deletion, Failure, VmSpec};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use sqlx::any::AnyRow;
use sqlx::{Row, query, query_as};

use super::digest::spelled_out;
use super::key::Key;
use super::{Line, Pool, Record, Store, Stored, changed, damaged, from_json, now, sha256, to_json};
use crate::api::{Action, JobOutcome, Operation, SnapshotOrder};

/// What a job is to do.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Task {
    pub vm: String,
    pub id: String,
    pub seconds: f64,
    /// When those seconds are over. A job of an earlier release has none.
    #[serde(default)]
    pub deadline: Option<i64>,
    /// Whether its caller may learn nothing of other projects.
    #[serde(default)]
    pub is_discreet: bool,
    pub work: Work,
}

#[skip_serializing_none]
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Work {
    Create { spec: VmSpec },
    Change { spec: VmSpec, announced: Vec<Change> },
    Act { action: Action, host: Option<String>, terms: Option<Deletion> },
    Snapshot(SnapshotOrder),
    Operate { project: String, operation: Operation },
}

impl Work {
    /// The same for every repeat of one request. It outlives the job, so nothing that may hold a secret goes in.
    pub fn digest(&self) -> String {
        let asked = match self {
            Self::Create { spec } | Self::Change { spec, .. } => {
                spelled_out(&VmSpec { cloud_init: None, ..spec.clone() })
            }
            Self::Act { action, host, .. } => to_json(&(action, host)).unwrap_or_default(),
            Self::Snapshot(_) | Self::Operate { .. } => to_json(self).unwrap_or_default(),
        };
        sha256(&asked)
    }
}

/// Who runs a job, and until when nobody else may.
pub(crate) struct Lease {
    pub holder: String,
    pub until: i64,
}

pub(crate) struct JobRow {
    pub vm: String,
    pub id: String,
    task: Option<String>,
    key: Arc<Key>,
    pub lease: Lease,
    /// How often it has been taken up.
    pub attempts: i64,
    pub is_cancelled: bool,
    pub activity: String,
    pub digest: String,
    outcome: Option<String>,
}

impl JobRow {
    fn read(row: &AnyRow, key: &Arc<Key>) -> sqlx::Result<Self> {
        Ok(Self {
            vm: row.try_get("vm")?,
            id: row.try_get("id")?,
            task: row.try_get("task")?,
            key: Arc::clone(key),
            lease: Lease { holder: row.try_get("holder")?, until: row.try_get("lease_until")? },
            attempts: row.try_get("attempts")?,
            is_cancelled: row.try_get::<i64, _>("is_cancelled")? != 0,
            activity: row.try_get("activity")?,
            digest: row.try_get("digest")?,
            outcome: row.try_get("outcome")?,
        })
    }

    pub fn task(&self) -> Stored<Task> {
        let text = self.key.open(self.task.as_deref().unwrap_or_default(), &context(&self.vm, &self.id));
        from_json(&text.ok_or_else(|| damaged("job"))?, "job")
    }

    pub fn outcome(&self) -> Stored<Option<JobOutcome>> {
        self.outcome.as_deref().map(|text| from_json(text, "job")).transpose()
    }
}

impl Task {
    pub(super) async fn add(&self, line: &mut Line, lease: &Lease) -> Stored<()> {
        let sealed = line.pool().key().get()?.seal(&to_json(self)?, &context(&self.vm, &self.id))?;
        let add = query("INSERT INTO jobs (vm, id, task, holder, lease_until, digest) VALUES ($1, $2, $3, $4, $5, $6)");
        let add = add.bind(&self.vm).bind(&self.id).bind(sealed).bind(&lease.holder).bind(lease.until);
        changed(add.bind(self.work.digest()).execute(line).await?)
    }
}

fn context(vm: &str, id: &str) -> String {
    format!("job {vm} {id}")
}

/// Seals the tasks of a store of version 1.
pub(super) async fn seal_clear_tasks(pool: &Pool) -> Stored<()> {
    let clear: Vec<(String, String, String)> =
        query_as("SELECT vm, id, task FROM jobs WHERE task LIKE '{%'").fetch_all(pool).await?;
    for (vm, id, task) in clear {
        let sealed = pool.key().get()?.seal(&task, &context(&vm, &id))?;
        let seal = query("UPDATE jobs SET task = $3 WHERE vm = $1 AND id = $2 AND task LIKE '{%'");
        seal.bind(vm).bind(id).bind(sealed).execute(pool).await?;
    }
    Ok(())
}

impl Store {
    fn read_jobs(&self, rows: &[AnyRow]) -> Stored<Vec<JobRow>> {
        let key = self.pool.key().get()?;
        Ok(rows.iter().map(|row| JobRow::read(row, &key)).collect::<sqlx::Result<_>>()?)
    }

    pub async fn add_job(&self, task: &Task, lease: &Lease) -> Stored<()> {
        let mut change = self.pool.begin().await?;
        task.add(&mut change, lease).await?;
        Ok(change.commit().await?)
    }

    pub async fn job(&self, vm: &str, id: &str) -> Stored<Option<JobRow>> {
        let read = query("SELECT * FROM jobs WHERE vm = $1 AND id = $2").bind(vm).bind(id);
        Ok(self.read_jobs(&read.fetch_all(&self.pool).await?)?.pop())
    }

    pub async fn is_busy(&self, vm: &str) -> Stored<bool> {
        let read = query("SELECT id FROM jobs WHERE vm = $1 AND ended_at IS NULL").bind(vm);
        Ok(!read.fetch_all(&self.pool).await?.is_empty())
    }

    pub async fn running_jobs(&self) -> Stored<Vec<JobRow>> {
        self.read_jobs(&query("SELECT * FROM jobs WHERE ended_at IS NULL").fetch_all(&self.pool).await?)
    }

    /// Takes a job up, unless its lease has changed since `job` was read.
    pub async fn take_job(&self, job: &mut JobRow, lease: Lease) -> Stored<()> {
        let take = query(
            "UPDATE jobs SET holder = $5, lease_until = $6, attempts = attempts + 1
             WHERE vm = $1 AND id = $2 AND attempts = $3 AND lease_until = $4 AND ended_at IS NULL",
        );
        let take = take.bind(&job.vm).bind(&job.id).bind(job.attempts).bind(job.lease.until);
        changed(take.bind(&lease.holder).bind(lease.until).execute(&self.pool).await?)?;
        (job.lease, job.attempts) = (lease, job.attempts + 1);
        Ok(())
    }

    /// Extends the lease on a job that nobody else has taken up.
    pub async fn renew_job(&self, job: &JobRow, until: i64, activity: &str) -> Stored<()> {
        let renew = query(
            "UPDATE jobs SET lease_until = $4, activity = $5 WHERE vm = $1 AND id = $2 AND attempts = $3 AND ended_at IS NULL",
        );
        let renew = renew.bind(&job.vm).bind(&job.id).bind(job.attempts).bind(until);
        changed(renew.bind(activity.replace('\0', "")).execute(&self.pool).await?)
    }

    pub async fn cancel_job(&self, vm: &str, id: &str) -> Stored<()> {
        query("UPDATE jobs SET is_cancelled = 1 WHERE vm = $1 AND id = $2")
            .bind(vm)
            .bind(id)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Ends a job that nobody else has taken up.
    pub async fn end_job(&self, job: &JobRow, outcome: &JobOutcome) -> Stored<()> {
        let end = query(
            "UPDATE jobs SET task = NULL, activity = '', outcome = $4, ended_at = $5
             WHERE vm = $1 AND id = $2 AND attempts = $3 AND ended_at IS NULL",
        );
        let end = end.bind(&job.vm).bind(&job.id).bind(job.attempts).bind(to_json(outcome)?).bind(now());
        changed(end.execute(&self.pool).await?)
    }

    /// Ends every running job as failed, and counts them. Each may have done any part of its work.
    pub(super) async fn interrupt_jobs(&self, reason: &str) -> Stored<u64> {
        let mark = |record: &mut Record| record.resident().map(|it| it.was_interrupted = true).is_some();
        for mut record in self.residents().await? {
            if record.resident().is_some_and(|resident| resident.local_id.is_none()) {
                self.amend(&record.id, mark).await?;
            }
        }
        let hint = "The order may have taken effect, so it was not repeated. Check before you give it again.";
        let mut outcome = JobOutcome::default();
        outcome.record(Failure::during("running its job")(Error::failed(reason).with_hint(hint)));
        let end =
            query("UPDATE jobs SET task = NULL, activity = '', outcome = $1, ended_at = $2 WHERE ended_at IS NULL");
        Ok(end.bind(to_json(&outcome)?).bind(now()).execute(&self.pool).await?.rows_affected())
    }

    /// Lets other replicas take up the jobs of `holder` at once.
    pub async fn release_jobs(&self, holder: &str) -> Stored<()> {
        let release = query("UPDATE jobs SET lease_until = 0 WHERE holder = $1 AND ended_at IS NULL");
        Ok(release.bind(holder).execute(&self.pool).await.map(drop)?)
    }

    pub async fn prune_jobs(&self, cutoff: i64) -> Stored<()> {
        Ok(query("DELETE FROM jobs WHERE ended_at < $1").bind(cutoff).execute(&self.pool).await.map(drop)?)
    }
}
