//! Starts jobs, watches over them, and takes up those whose process has died.
//!
//! Invariant: a job runs in one process at a time. That process renews a lease, and drops the job where it stands before
//! the lease can have run out. To the VM that is a crash, which the executor resumes from.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use glebe_core::{CancellationToken, Error, Progress, Run};
use glebe_vm::Failure;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::task::TaskTracker;

use super::residents::busy;
use super::{Caller, Zone, new_id};
use crate::api::{Code, Fault, Job, JobOutcome, JobQuery, JobState, Reply, check_word};
use crate::store::{JobRow, Lease, Place, Refusal, Stage, Stored, Task, Work, after, now};

const DEFAULT_SECONDS: f64 = 3600.0;
const LEASE: Duration = Duration::from_secs(10);
/// A job is dropped this long before its lease ends, for clocks that differ.
const LEASE_MARGIN: Duration = Duration::from_secs(3);
const HEARTBEAT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: u32 = 10;
/// How often a waiting caller looks at a job of another replica.
const GLANCE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct Jobs {
    /// By the ids of VM and job.
    live: Mutex<HashMap<(String, String), Arc<Live>>>,
    tracker: TaskTracker,
    /// Drops every job where it stands.
    halt: CancellationToken,
}

/// A job that this process runs.
#[derive(Default)]
struct Live {
    cancel: CancellationToken,
    activity: watch::Sender<String>,
    warnings: Mutex<Vec<String>>,
}

impl Progress for Live {
    fn report(&self, activity: &str) {
        self.activity.send_if_modified(|last| std::mem::replace(last, activity.into()) != activity);
    }

    fn warn(&self, warning: &str) {
        self.warnings.lock().push(warning.into());
    }
}

pub(super) fn task(caller: &Caller, vm: &str, id: &str, seconds: Option<f64>, work: Work) -> Reply<Task> {
    let seconds = Some(seconds.unwrap_or(DEFAULT_SECONDS)).filter(|&seconds| seconds > 0.0);
    let seconds = seconds.ok_or_else(|| Fault::invalid("`timeout` must be above 0"))?;
    let deadline = Some(after(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)));
    Ok(Task { vm: vm.into(), id: id.into(), seconds, deadline, is_discreet: caller.is_limited, work })
}

pub(super) fn job_id(given: Option<String>) -> Reply<String> {
    given.map_or_else(|| Ok(new_id()), |id| check_word("a job's id", &id).map(|()| id))
}

impl Task {
    /// A job that is taken up again has only what is left of its time.
    fn time_left(&self, is_resumed: bool) -> Duration {
        let whole = Duration::try_from_secs_f64(self.seconds).unwrap_or(Duration::MAX);
        let left = |deadline: i64| Duration::from_millis(deadline.saturating_sub(now()).try_into().unwrap_or_default());
        self.deadline.filter(|_| is_resumed).map_or(whole, |deadline| left(deadline).min(whole))
    }
}

pub(super) fn reused(job: &str) -> Fault {
    Fault::new(Code::Conflict, format!("the job {job} of this VM was another request"))
        .with_hint("Give each request its own job id.")
}

fn shown(row: &JobRow) -> Stored<Job> {
    let outcome = row.outcome()?;
    let state = outcome.as_ref().map_or(JobState::Running, JobOutcome::state);
    Ok(Job {
        id: row.id.clone(),
        vm: row.vm.clone(),
        state,
        activity: row.activity.clone(),
        outcome: outcome.map(Box::new),
    })
}

impl Zone {
    pub(super) fn lease(&self) -> Lease {
        Lease { holder: self.replica.clone(), until: after(LEASE) }
    }

    fn live(&self, vm: &str, id: &str) -> Option<Arc<Live>> {
        self.jobs.live.lock().get(&(vm.into(), id.into())).cloned()
    }

    async fn stored_job(&self, vm: &str, id: &str) -> Stored<Option<Job>> {
        self.store.job(vm, id).await?.as_ref().map(shown).transpose()
    }

    /// The job of this id, if it was given the same `work`.
    pub(super) async fn repeated_job(&self, vm: &str, id: &str, work: &Work) -> Reply<Option<Job>> {
        match self.store.job(vm, id).await? {
            Some(row) if row.digest != work.digest() => Err(reused(id)),
            found => Ok(found.as_ref().map(shown).transpose()?),
        }
    }

    /// Stores a job and starts it, unless it is known already.
    pub(super) async fn submit(self: &Arc<Self>, task: Task) -> Reply<Job> {
        match self.store.add_job(&task, &self.lease()).await {
            Err(Refusal::Overtaken) => {
                self.repeated_job(&task.vm, &task.id, &task.work).await?.ok_or_else(|| busy(&task.vm))
            }
            added => Ok(added.map(|()| self.launch(&task.vm, &task.id))?),
        }
    }

    /// Runs a stored job in the background, if it is free to be taken up.
    pub(super) fn launch(self: &Arc<Self>, vm: &str, id: &str) -> Job {
        let key = (vm.to_owned(), id.to_owned());
        if let Entry::Vacant(vacant) = self.jobs.live.lock().entry(key.clone()) {
            let (zone, live) = (Arc::clone(self), Arc::clone(vacant.insert(Arc::default())));
            self.jobs.tracker.spawn(async move {
                if let Some(Err(refusal)) = zone.jobs.halt.run_until_cancelled(zone.attend(&key.0, &key.1, &live)).await
                {
                    tracing::warn!(
                        vm = key.0,
                        job = key.1,
                        reason = Error::from(refusal).chain(),
                        "a job was dropped for now"
                    );
                }
                zone.jobs.live.lock().remove(&key);
                live.activity.send_replace(String::new());
            });
        }
        Job { id: id.into(), vm: vm.into(), state: JobState::Running, activity: String::new(), outcome: None }
    }

    fn is_free(&self, job: &JobRow) -> bool {
        !self.store.is_shared() || job.lease.holder == self.replica || job.lease.until < now()
    }

    pub(super) async fn adopt_jobs(self: &Arc<Self>) -> Stored<()> {
        for job in self.store.running_jobs().await?.iter().filter(|job| self.is_free(job)) {
            self.launch(&job.vm, &job.id);
        }
        Ok(())
    }

    async fn attend(self: &Arc<Self>, vm: &str, id: &str, live: &Arc<Live>) -> Stored<()> {
        let (found, taken) = (self.store.job(vm, id).await?, Instant::now());
        let Some(mut job) = found.filter(|job| self.is_free(job) && matches!(job.outcome(), Ok(None))) else {
            return Ok(());
        };
        // A copy of the store may be older than what its process went on to do.
        let is_resumed = job.attempts > 0 || job.lease.holder != self.replica;
        self.store.take_job(&mut job, self.lease()).await?;
        if job.is_cancelled {
            live.cancel.cancel();
        }
        let outcome = match job.task() {
            Ok(task) => {
                let run = Run::new(live.cancel.clone(), task.time_left(is_resumed)).watched_by(Arc::clone(live) as _);
                let zone = Arc::clone(self);
                // A task of its own, so that a panic ends the job and is not met again at each restart.
                let mut work = tokio::task::JoinSet::new();
                work.spawn(async move { zone.perform(&run, task, is_resumed).await });
                tokio::select! {
                    done = work.join_next() => done.and_then(Result::ok).unwrap_or_else(|| Err(Error::failed("it broke off"))),
                    lost = self.keep_lease(&job, live, taken) => return Err(lost),
                }
            }
            Err(damaged) => Err(damaged.into()),
        };
        let mut outcome = outcome.unwrap_or_else(|error| {
            let mut outcome = JobOutcome::default();
            outcome.record(Failure::during("running its job")(error));
            outcome
        });
        outcome.warnings = live.warnings.lock().clone();
        self.store.end_job(&job, &outcome).await?;
        let reason =
            outcome.failed_step.as_ref().map(|step| &step.message).or(outcome.problems.first().map(|it| &it.message));
        tracing::info!(vm, job = id, succeeded = reason.is_none(), reason, "a job has ended");
        Ok(())
    }

    /// Returns only when the job is no longer this process's to run.
    async fn keep_lease(&self, job: &JobRow, live: &Live, mut renewed: Instant) -> Refusal {
        if !self.store.is_shared() {
            return std::future::pending().await;
        }
        loop {
            sleep(HEARTBEAT).await;
            let (asked, activity) = (Instant::now(), live.activity.borrow().clone());
            let renew = async {
                self.store.renew_job(job, after(LEASE), &activity).await?;
                self.store.job(&job.vm, &job.id).await
            };
            let deadline = renewed + LEASE - LEASE_MARGIN;
            match timeout_at(deadline, renew).await.unwrap_or(Err(Refusal::Overtaken)) {
                Ok(now) if now.as_ref().is_some_and(|job| job.is_cancelled) => live.cancel.cancel(),
                Ok(_) => {}
                Err(Refusal::Broken(_)) if Instant::now() + HEARTBEAT < deadline => continue,
                Err(lost) => return lost,
            }
            renewed = asked;
        }
    }

    /// Gives jobs `patience` to end, and leaves the rest to another replica or the next start.
    pub async fn stop_jobs(&self, patience: Duration) {
        self.jobs.tracker.close();
        timeout(patience, self.jobs.tracker.wait()).await.ok();
        self.jobs.halt.cancel();
        self.jobs.tracker.wait().await;
        self.store.release_jobs(&self.replica).await.ok();
    }

    /// A job, once it has ended, has news, or the wait is over. With `cancel`, it is first asked to stop.
    pub async fn job(&self, caller: &Caller, vm: &str, id: &str, query: &JobQuery, cancel: bool) -> Reply<Job> {
        let record = self.record(caller, vm).await?;
        let unknown = || Fault::new(Code::Unknown, format!("the VM {vm} has no job {id}"));
        if let Place::Below(route) | Place::Gone(Some(route)) = &record.place {
            let peer = self.peer_of(&caller.via, &record, route).await?;
            let job = match if cancel { peer.client.cancel(vm, id).await } else { peer.client.job(vm, id, query).await }
            {
                Err(fault) if fault.code == Code::Unknown => return Err(unknown()),
                reply => peer.relayed(reply)?,
            };
            return self.follow_up(caller, &job).await.map(|()| job);
        }
        self.own_job(vm, id, query, cancel).await?.ok_or_else(unknown)
    }

    /// The same for one that this zone runs itself.
    pub(super) async fn own_job(&self, vm: &str, id: &str, query: &JobQuery, cancel: bool) -> Reply<Option<Job>> {
        if cancel {
            self.store.cancel_job(vm, id).await?;
            self.live(vm, id).inspect(|live| live.cancel.cancel());
        }
        let deadline = Instant::now() + Duration::from_secs(query.wait.unwrap_or_default().min(LONGEST_WAIT).into());
        loop {
            let mut news = self.live(vm, id).map(|live| live.activity.subscribe());
            let Some(mut job) = self.stored_job(vm, id).await? else { return Ok(None) };
            if let Some(news) = news.as_ref().filter(|_| job.outcome.is_none()) {
                job.activity = news.borrow().clone();
            }
            let is_news = !job.activity.is_empty() && query.seen.as_ref().is_some_and(|seen| *seen != job.activity);
            if job.outcome.is_some() || is_news || Instant::now() >= deadline {
                return Ok(Some(job));
            }
            match &mut news {
                Some(news) => drop(timeout_at(deadline, news.changed()).await),
                None => sleep(GLANCE).await,
            }
        }
    }

    /// Brings the index up to date before the caller learns that a child's job has ended, and acts on that.
    async fn follow_up(&self, caller: &Caller, job: &Job) -> Reply<()> {
        if job.outcome.is_none() {
            return Ok(());
        }
        if self.record(caller, &job.vm).await?.next_name.is_some() {
            // A look at it decides which of its names it keeps.
            self.vm(caller, &job.vm).await.ok();
        }
        let record = self.record(caller, &job.vm).await?;
        match &record.place {
            Place::Below(route) if route.stage == Stage::Working => {
                self.settle(&caller.via, &record, route).await.map(drop)
            }
            _ => Ok(()),
        }
    }
}
