//! Work on a VM that outlasts its request.

use glebe_core::{Error, ErrorKind};
use glebe_vm::{Failure, Problem, Subject, Vm};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::{IntoParams, ToSchema};

use super::Located;

/// How far a job is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    /// It is at work, or will be again when its zone is back.
    Running,
    /// It has done all.
    Succeeded,
    /// It has ended without that.
    Failed,
}

/// One job. It is kept for a day after it ends.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Job {
    /// Its id.
    pub id: String,
    /// The id of its VM. After a creation that resumed by name, that is not the one in the request. An operation has none.
    pub vm: String,
    /// How far it is.
    pub state: JobState,
    /// What it is doing.
    pub activity: String,
    /// How it ended.
    #[schema(value_type = Option<JobOutcome>)]
    pub outcome: Option<Box<JobOutcome>>,
}

impl Located for Job {
    fn ways(&mut self) -> Vec<&mut String> {
        let vms = self.outcome.iter_mut().flat_map(|outcome| outcome.born.iter_mut().chain(&mut outcome.vm));
        vms.flat_map(Vm::ways).collect()
    }
}

/// What a job left behind. It is stored, so each field has a default.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct JobOutcome {
    /// The VM as last read.
    pub vm: Option<Vm>,
    /// A new VM just after its template was copied, which shows the disks that it owns.
    pub born: Option<Vm>,
    /// The id of the snapshot or the disk that it made, or the name of the host that it moved a VM to.
    pub result: Option<String>,
    /// For an action: whether there was anything to do.
    pub acted: bool,
    /// Whether the wait for an address ran out.
    pub address_missing: bool,
    /// What the user must see.
    pub warnings: Vec<String>,
    /// Why it would not go on.
    pub problems: Vec<Problem>,
    /// The step that failed.
    pub failed_step: Option<FailedStep>,
}

/// A step that failed.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FailedStep {
    /// Completes the words "failed while".
    pub activity: String,
    /// The part of the spec that it served.
    pub subject: Option<Subject>,
    /// What the failure says of its effect.
    pub kind: ErrorKind,
    /// The platform's reason.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
    /// The condition that the VM was left in.
    pub aftermath: Option<String>,
}

impl JobOutcome {
    pub(crate) fn state(&self) -> JobState {
        if self.problems.is_empty() && self.failed_step.is_none() { JobState::Succeeded } else { JobState::Failed }
    }

    pub(crate) fn record(&mut self, failure: Failure) {
        match failure {
            Failure::Rejected(problems) => self.problems = problems,
            Failure::Step { activity, subject, cause, aftermath } => {
                let (kind, message, hint) = (cause.kind(), cause.chain(), cause.hint().map(Into::into));
                self.failed_step =
                    Some(FailedStep { activity: activity.into(), subject, kind, message, hint, aftermath });
            }
        }
    }

    /// Its failure, or else its `result` if it has any.
    pub(crate) fn into_result(self) -> Result<String, Failure> {
        self.failure().map_or(Ok(self.result.unwrap_or_default()), Err)
    }

    /// The failure that was recorded, if any.
    pub(crate) fn failure(&self) -> Option<Failure> {
        let Some(FailedStep { activity, subject, kind, message, hint, aftermath }) = self.failed_step.clone() else {
            return (!self.problems.is_empty()).then(|| Failure::Rejected(self.problems.clone()));
        };
        let cause = Box::new(hint.into_iter().fold(Error::new(kind, message), Error::with_hint));
        Some(Failure::Step { activity: activity.into(), subject, cause, aftermath })
    }
}

/// How long to wait for news of a job.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct JobQuery {
    /// Hold the reply for up to this many seconds while the job runs. At most 10 count.
    pub wait: Option<u32>,
    /// Reply as soon as its activity is no longer this.
    pub seen: Option<String>,
}
