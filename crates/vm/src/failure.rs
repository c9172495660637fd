//! Why a site did not do what it was asked. The caller adds the verb and the resource.

use std::borrow::Cow;
use std::time::Duration;

use glebe_core::text::format_duration;
use glebe_core::{Error, ErrorKind};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Argument, Subject, Vm};

/// The result of work on a whole VM or disk.
pub type Outcome<T> = Result<T, Failure>;

/// A reason why a spec cannot be carried out, found before anything was written for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    /// The part of the spec that is at fault.
    pub subject: Subject,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub hint: String,
}

impl Problem {
    /// A problem with that part of a spec.
    pub fn new(subject: impl Into<Subject>, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { subject: subject.into(), message: message.into(), hint: hint.into() }
    }

    /// The user's guard forbids a deletion.
    pub fn delete_protected() -> Self {
        let hint = "If you mean it, apply `delete_protected = false` first, as a change of its own.";
        Self::new(Argument::DeleteProtected, "it is delete-protected", hint)
    }
}

/// How work on a VM or disk ended badly.
#[derive(Debug)]
pub enum Failure {
    /// Glebe would not go on.
    Rejected(Vec<Problem>),
    /// One step failed.
    Step {
        /// Completes the words "failed while".
        activity: Cow<'static, str>,
        /// The part of the spec that the step served.
        subject: Option<Subject>,
        /// The platform's reason.
        cause: Box<Error>,
        /// The condition that the VM was left in, if that needs saying.
        aftermath: Option<String>,
    },
}

impl Failure {
    /// Turns an error into the failure of the step that `activity` names.
    pub fn during(activity: &'static str) -> impl FnOnce(Error) -> Self {
        move |cause| Self::Step { activity: activity.into(), subject: None, cause: Box::new(cause), aftermath: None }
    }

    /// Points a failed step at the part of the spec that it served.
    #[must_use]
    pub fn about(mut self, about: Option<Subject>) -> Self {
        if let Self::Step { subject, .. } = &mut self {
            *subject = about;
        }
        self
    }

    /// Adds what condition the VM was left in.
    #[must_use]
    pub(crate) fn with_aftermath(mut self, note: String) -> Self {
        match &mut self {
            _ if note.is_empty() => {}
            Self::Step { aftermath, .. } => {
                *aftermath = Some(aftermath.take().into_iter().chain([note]).collect::<Vec<_>>().join(" "));
            }
            Self::Rejected(problems) => problems.iter_mut().take(1).for_each(|first| first.hint += &format!(" {note}")),
        }
        self
    }

    /// Whether the user asked to stop.
    pub fn is_cancellation(&self) -> bool {
        matches!(self, Self::Step { cause, .. } if cause.kind() == ErrorKind::Cancelled)
    }

    /// Each fault as the place that it is about, what happened, and the next step. `attempt` is such as
    /// ``update VM `db1` (id)``.
    pub fn explain(&self, attempt: &str) -> Vec<(Option<&Subject>, String, String)> {
        match self {
            Self::Rejected(problems) => problems
                .iter()
                .map(|p| (Some(&p.subject), format!("cannot {attempt}: {}", p.message), p.hint.clone()))
                .collect(),
            Self::Step { activity, subject, cause, aftermath } => {
                let device = subject.as_ref().and_then(|subject| subject.device.as_ref());
                let device = device.map(|key| format!(" (`{key}`)")).unwrap_or_default();
                let advice: Vec<_> = [aftermath.as_deref(), cause.hint()].into_iter().flatten().collect();
                let step =
                    if repeats(attempt, activity) { String::new() } else { format!(" while {activity}{device}") };
                let what = format!("cannot {attempt}{step}: {}", cause.chain());
                vec![(subject.as_ref(), what, advice.join(" "))]
            }
        }
    }
}

/// Whether the step is the attempt itself, as `migrating it` is to ``migrate VM `db1` ``.
fn repeats(attempt: &str, activity: &str) -> bool {
    let verb = attempt.split(' ').next().unwrap_or_default();
    activity.strip_suffix("ing it") == Some(verb.trim_end_matches('e'))
}

impl Vm {
    /// The error of a wait for this VM's shutdown, saying what to do if it was the time limit that ended the wait.
    pub fn explain_shutdown(&self, error: Error, limit: Duration) -> Error {
        if error.kind() != ErrorKind::TimedOut {
            return error;
        }
        let message =
            format!("the guest did not shut down within {}, and its power was not cut", format_duration(limit));
        Error::new(ErrorKind::TimedOut, message).with_hint(format!(
            "Shut it down from inside, allow it more time, or cut its power with `glebe vm stop {}`.",
            self.name
        ))
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Rejected(vec![problem])
    }
}
