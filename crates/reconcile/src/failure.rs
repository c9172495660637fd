//! Why work on an object ended badly. The caller adds the verb and the object.

use std::borrow::Cow;

use glebe_core::{Error, ErrorKind};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Argument, Change, Subject};

/// The result of work on an object whose spec has the arguments `A`.
pub type Outcome<T, A = &'static str> = Result<T, Failure<A>>;

/// A reason why a spec cannot be carried out, found before anything was written for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Problem<A> {
    /// The part of the spec that is at fault.
    #[schema(inline)]
    pub subject: Subject<A>,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub hint: String,
}

impl<A: Argument> Problem<A> {
    /// A problem with that part of a spec.
    pub fn new(subject: impl Into<Subject<A>>, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { subject: subject.into(), message: message.into(), hint: hint.into() }
    }

    /// The user's guard, which is this argument, forbids a deletion.
    pub fn delete_protected(guard: A) -> Self {
        let hint = "If you mean it, apply `delete_protected = false` first, as a change of its own. If it is \
                    tainted, run `terraform untaint` before that.";
        Self::new(guard, "it is delete-protected", hint)
    }

    /// The platform objects to a change.
    pub fn refusing(change: &Change<A>, reason: String) -> Self {
        Self::new(change.subject.clone(), format!("the platform would refuse \"{}\"", change.sentence), reason)
    }

    /// The platform cannot change this argument. `is` completes the words "it is".
    pub fn fixed(argument: A, is: &str) -> Self {
        let hint = "Glebe replaces nothing by itself. Put the value back, or have it deleted and made again:\n  \
                    terraform taint <resource address>";
        Self::new(argument, format!("`{}` cannot change in place, and is {is}", argument.name()), hint)
    }
}

/// Fails if there is any problem.
pub fn reject_any<A>(problems: Vec<Problem<A>>) -> Outcome<(), A> {
    if problems.is_empty() { Ok(()) } else { Err(Failure::Rejected(problems)) }
}

/// How work on an object ended badly.
#[derive(Debug)]
pub enum Failure<A = &'static str> {
    /// Glebe would not go on.
    Rejected(Vec<Problem<A>>),
    /// One step failed.
    Step {
        /// Completes the words "failed while". It is empty until somebody knows.
        activity: Cow<'static, str>,
        /// The part of the spec that the step served.
        subject: Option<Subject<A>>,
        /// The platform's reason.
        cause: Box<Error>,
        /// The condition that the object was left in, if that needs saying.
        aftermath: Option<String>,
    },
}

impl<A: Argument> Failure<A> {
    /// A refusal for one problem.
    pub fn at(subject: impl Into<Subject<A>>, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Problem::new(subject, message, hint).into()
    }

    /// Turns an error into the failure of the step that `activity` names.
    pub fn during(activity: &'static str) -> impl FnOnce(Error) -> Self {
        move |cause| Self::from(cause).or_during(activity)
    }

    /// An object that was there a moment ago is gone.
    pub fn vanished() -> Self {
        let error = Error::new(ErrorKind::NotFound, "it no longer exists");
        Self::during("reading it")(error.with_hint("Somebody deleted it meanwhile. Plan again, with refresh."))
    }

    /// Names the failed step, unless it has a name.
    #[must_use]
    pub fn or_during(mut self, doing: impl Into<Cow<'static, str>>) -> Self {
        if let Self::Step { activity, .. } = &mut self
            && activity.is_empty()
        {
            *activity = doing.into();
        }
        self
    }

    /// Points a failed step at the part of the spec that it served, unless it points somewhere.
    #[must_use]
    pub fn about(mut self, about: Option<Subject<A>>) -> Self {
        if let Self::Step { subject: subject @ None, .. } = &mut self {
            *subject = about;
        }
        self
    }

    /// Adds what condition the object was left in.
    #[must_use]
    pub fn with_aftermath(mut self, note: String) -> Self {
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

    /// What went wrong, without the step or any advice.
    pub fn reason(&self) -> String {
        match self {
            Self::Rejected(problems) => problems.iter().map(|it| it.message.as_str()).collect::<Vec<_>>().join("; "),
            Self::Step { cause, .. } => cause.chain(),
        }
    }

    /// Each fault as the place that it is about, what happened, and the next step. `attempt` is such as
    /// ``update VM `db1` (id)``.
    pub fn explain(&self, attempt: &str) -> Vec<(Option<&Subject<A>>, String, String)> {
        match self {
            Self::Rejected(problems) => problems
                .iter()
                .map(|it| (Some(&it.subject), format!("cannot {attempt}: {}", it.message), it.hint.clone()))
                .collect(),
            Self::Step { activity, subject, cause, aftermath } => {
                let device = subject.as_ref().and_then(|subject| subject.device.as_ref());
                let device = device.filter(|_| !activity.starts_with(TRYING_TO)).map(|key| format!(" (`{key}`)"));
                let step = match activity.is_empty() || repeats(attempt, activity) {
                    true => String::new(),
                    false => format!(" while {activity}{}", device.unwrap_or_default()),
                };
                let advice: Vec<_> = [aftermath.as_deref(), cause.hint()].into_iter().flatten().collect();
                vec![(subject.as_ref(), format!("cannot {attempt}{step}: {}", cause.chain()), advice.join(" "))]
            }
        }
    }

    /// The same, with each argument as users write it.
    pub fn by_name(self) -> Failure {
        let by_name = |Problem { subject, message, hint }: Problem<A>| Problem::new(subject.by_name(), message, hint);
        match self {
            Self::Rejected(problems) => Failure::Rejected(problems.into_iter().map(by_name).collect()),
            Self::Step { activity, subject, cause, aftermath } => {
                Failure::Step { activity, subject: subject.map(Subject::by_name), cause, aftermath }
            }
        }
    }
}

/// Begins an activity that quotes the plan's sentence, which names its device itself.
pub(crate) const TRYING_TO: &str = "trying to ";

/// Whether the step is the attempt itself, as `migrating it` is to ``migrate VM `db1` ``.
fn repeats(attempt: &str, activity: &str) -> bool {
    let verb = attempt.split(' ').next().unwrap_or_default();
    activity.strip_suffix("ing it") == Some(verb.trim_end_matches('e'))
}

impl<A> From<Problem<A>> for Failure<A> {
    fn from(problem: Problem<A>) -> Self {
        Self::Rejected(vec![problem])
    }
}

impl<A> From<Error> for Failure<A> {
    fn from(cause: Error) -> Self {
        Self::Step { activity: Cow::Borrowed(""), subject: None, cause: Box::new(cause), aftermath: None }
    }
}
