//! Jobs and events: the only places where the outcome of background work shows.

use std::time::Duration;

use uuid::Uuid;

use super::{Task, World};

const MINUTE: u64 = 60_000;

#[derive(Default)]
pub struct Audit {
    pub jobs: Vec<Job>,
    /// Oldest first.
    pub events: Vec<Event>,
}

/// A position in [`Audit::jobs`].
#[derive(Clone, Copy)]
pub struct JobId(usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JobStatus {
    Started,
    Finished,
    Failed,
}

pub struct Job {
    pub id: Uuid,
    pub correlation: String,
    pub description: String,
    /// Whether the engine shows it. Most commands that are done when they reply have no job to show.
    pub shown: bool,
    pub status: JobStatus,
    pub started: u64,
    pub ended: Option<u64>,
}

impl Job {
    /// Whether the engine has yet to purge the job at the time `now`.
    pub fn is_kept(&self, now: u64) -> bool {
        let kept_for = if self.status == JobStatus::Failed { 60 * MINUTE } else { 10 * MINUTE };
        self.shown && self.ended.is_none_or(|ended| now < ended + kept_for)
    }
}

/// The engine's event codes.
#[derive(Clone, Copy)]
pub enum Code {
    Up = 32,
    Stopped = 33,
    Added = 34,
    Updated = 35,
    CreationStarted = 37,
    CreationDone = 53,
    StartFailed = 54,
    CreationFailed = 60,
    Down = 61,
    MigrationDone = 63,
    MigrationFailed = 65,
    ShutdownBegun = 73,
    Removed = 113,
    DownWithError = 119,
    ShutdownFailed = 147,
    StartFailedOnHost = 151,
    Starting = 153,
    Reboot = 157,
    Suspended = 503,
    DiskHotPlugFailed = 2001,
    CpuHotSetFailed = 2034,
    MemoryHotSetFailed = 2040,
    NoMemoryDevice = 2050,
    NoSuitableMemoryDevice = 2051,
}

impl Code {
    pub fn severity(self) -> &'static str {
        match self {
            Self::StartFailed
            | Self::CreationFailed
            | Self::MigrationFailed
            | Self::DownWithError
            | Self::ShutdownFailed
            | Self::DiskHotPlugFailed
            | Self::CpuHotSetFailed
            | Self::MemoryHotSetFailed
            | Self::NoMemoryDevice
            | Self::NoSuitableMemoryDevice => "error",
            Self::StartFailedOnHost => "warning",
            _ => "normal",
        }
    }
}

pub struct Event {
    pub index: usize,
    pub code: Code,
    pub correlation: Option<String>,
    pub description: String,
    pub time: u64,
    pub vm: Uuid,
    pub vm_name: String,
}

impl Audit {
    pub fn job(&self, job: JobId) -> &Job {
        &self.jobs[job.0]
    }
}

impl World {
    pub fn begin_job(&mut self, correlation: &str, description: String) -> JobId {
        self.audit.jobs.push(Job {
            id: Uuid::new_v4(),
            correlation: correlation.to_owned(),
            description,
            shown: true,
            status: JobStatus::Started,
            started: self.timeline.timestamp(),
            ended: None,
        });
        JobId(self.audit.jobs.len() - 1)
    }

    /// A job for a command that is over by the time it replies.
    pub fn instant_job(&mut self, correlation: &str, description: String) -> JobId {
        let job = self.begin_job(correlation, description);
        self.end_job(job, JobStatus::Finished);
        job
    }

    /// The same for a command of which neither its reply nor the list of jobs shows one.
    pub fn hidden_job(&mut self, correlation: &str) -> JobId {
        let job = self.instant_job(correlation, String::new());
        self.audit.jobs[job.0].shown = false;
        job
    }

    /// Ends a job whose work shows as done after `length`. The job ends a moment later.
    pub fn finish_job_after(&mut self, job: JobId, length: Duration) {
        self.end_job_after(job, JobStatus::Finished, length);
    }

    pub fn end_job_after(&mut self, job: JobId, status: JobStatus, length: Duration) {
        self.after(length + self.length(Task::Linger), move |world| {
            world.end_job(job, status);
            Ok(())
        });
    }

    pub fn end_job(&mut self, job: JobId, status: JobStatus) {
        let job = &mut self.audit.jobs[job.0];
        job.status = status;
        job.ended = Some(self.timeline.timestamp());
    }

    /// Logs an event about a VM that still exists. `{vm}` in `description` stands for its name, and `{user}` for the caller.
    pub fn log(&mut self, job: JobId, vm: Uuid, code: Code, description: &str) {
        self.record(Some(self.audit.job(job).correlation.clone()), vm, code, description);
    }

    /// The same for what the engine notices by itself, and so cannot be found by a request's correlation id.
    pub fn notice(&mut self, vm: Uuid, code: Code, description: &str) {
        self.record(None, vm, code, description);
    }

    fn record(&mut self, correlation: Option<String>, vm: Uuid, code: Code, description: &str) {
        let vm_name = self.vms.get(&vm).map(|vm| vm.name.clone()).unwrap_or_default();
        self.audit.events.push(Event {
            index: self.audit.events.len() + 1,
            code,
            correlation,
            description: description.replace("{vm}", &vm_name).replace("{user}", self.timeline.cause.user),
            time: self.timeline.timestamp(),
            vm,
            vm_name,
        });
    }
}
