//! Every reply that is no success.

use glebe_core::{Error, ErrorKind};
use glebe_placement::Verdict;
use glebe_vm::{Argument, Failure, Problem};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Located;

/// The outcome of a call.
pub type Reply<T> = Result<T, Fault>;

/// What kind of fault it is. Programs go by this, since a status has several meanings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// 400: the request cannot be read.
    Invalid,
    /// 401: the token is missing, wrong or revoked.
    Unauthenticated,
    /// 403: the token or the zone's settings do not allow it.
    Forbidden,
    /// 404: the zone knows no such thing. That does not prove that it is gone.
    Unknown,
    /// 404: the VM is certainly gone.
    Deleted,
    /// 405: the route takes other methods.
    WrongMethod,
    /// 409: nothing fits.
    NoRoom,
    /// 409: another VM has the name.
    NameTaken,
    /// 409: another job or request is at work on it. Try again.
    Busy,
    /// 409: it contradicts what exists.
    Conflict,
    /// 413: the body is too large.
    TooLarge,
    /// 421: the request was meant for another zone.
    WrongZone,
    /// 422: it cannot be carried out, and nothing was changed.
    Rejected,
    /// 429: the token has made too many requests. Try again.
    Throttled,
    /// 508: the request has been in this zone already.
    Loop,
    /// 503: a child, a site or the store does not answer.
    Unavailable,
    /// 502: a site answered with an error.
    #[serde(other)]
    Failed,
}

impl Code {
    /// The HTTP status that goes with it.
    pub fn status(self) -> u16 {
        match self {
            Self::Invalid => 400,
            Self::Unauthenticated => 401,
            Self::Forbidden => 403,
            Self::Unknown | Self::Deleted => 404,
            Self::WrongMethod => 405,
            Self::NoRoom | Self::NameTaken | Self::Busy | Self::Conflict => 409,
            Self::TooLarge => 413,
            Self::WrongZone => 421,
            Self::Rejected => 422,
            Self::Throttled => 429,
            Self::Failed => 502,
            Self::Unavailable => 503,
            Self::Loop => 508,
        }
    }
}

/// Why a request failed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Fault {
    /// What kind of fault it is.
    pub code: Code,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub hint: String,
    /// The parts of a VM's spec that are at fault.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    /// Why each zone did not take it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verdicts: Vec<Verdict>,
    /// Between zones: the ids of those with children that have refused it, and need not be asked by another way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tried: Vec<String>,
    /// The id of the VM that has the name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub vm: Option<Box<str>>,
    /// After a request for a new VM: the zone does not have it, and no late copy of that request will make it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_final: bool,
    /// If the exchange itself broke, what that says of the call's effect.
    #[serde(skip)]
    pub(crate) breakage: Option<ErrorKind>,
}

impl Fault {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            hint: String::new(),
            problems: Vec::new(),
            verdicts: Vec::new(),
            tried: Vec::new(),
            vm: None,
            is_final: false,
            breakage: None,
        }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::Invalid, message)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(Code::Unavailable, message)
    }

    /// After too many rounds of losing to other requests.
    pub(crate) fn contended() -> Self {
        Self::new(Code::Busy, "other requests keep getting in the way").with_hint("Try again.")
    }

    /// The same, with the next step.
    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    /// The fault of an exchange that brought no answer from a zone.
    pub(crate) fn broken(error: Error) -> Self {
        Self { code: Code::Unavailable, breakage: Some(error.kind()), ..error.into() }
    }

    /// Whether the zone that was called certainly did nothing for this very request.
    pub(crate) fn had_no_effect(&self) -> bool {
        use Code::{Forbidden, Invalid, Loop, Throttled, TooLarge, Unauthenticated, WrongZone};
        matches!(self.breakage, Some(ErrorKind::Unreachable | ErrorKind::Refused))
            || matches!(self.code, Invalid | Unauthenticated | Forbidden | TooLarge | WrongZone | Throttled | Loop)
    }

    /// The field of a request that the zone refused because it does not know it.
    pub(crate) fn unknown_field(&self) -> Option<&str> {
        let (_, rest) = self.message.split_once("unknown field `").filter(|_| self.code == Code::Invalid)?;
        rest.split('`').next()
    }

    /// Each zone's verdict on a line of its own.
    pub(crate) fn lines_of(verdicts: &[Verdict]) -> String {
        const MOST: usize = 20;
        let line = |it: &Verdict| format!("\n  {}: {}: {}", it.zone, it.standing.words(), it.reason);
        let rest = verdicts.len().checked_sub(MOST + 1).map(|more| format!("\n  and {} more", more + 1));
        verdicts.iter().take(MOST).map(line).chain(rest).collect()
    }

    /// The same as a site would report it. `activity` completes the words "failed while".
    pub(crate) fn into_failure(self, activity: &'static str) -> Failure {
        match self.code {
            _ if !self.problems.is_empty() => Failure::Rejected(self.problems),
            Code::NameTaken => Problem::new(Argument::Name, self.message, self.hint).into(),
            Code::NoRoom => {
                let hint = format!("The zones stand as follows:{}", Self::lines_of(&self.verdicts));
                Problem::new(Argument::Placement, self.message, hint).into()
            }
            _ => Failure::during(activity)(self.into()),
        }
    }
}

impl Located for Fault {
    fn ways(&mut self) -> Vec<&mut String> {
        self.verdicts.iter_mut().map(|verdict| &mut verdict.zone).collect()
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let code = match error.kind() {
            ErrorKind::Invalid => Code::Invalid,
            ErrorKind::Refused | ErrorKind::Failed | ErrorKind::NotFound => Code::Failed,
            _ => Code::Unavailable,
        };
        Self::new(code, error.chain()).with_hint(error.hint().unwrap_or_default())
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Rejected(problems) => {
                let messages: Vec<_> = problems.iter().map(|problem| problem.message.as_str()).collect();
                let fault = Self::new(Code::Rejected, messages.join("; "));
                Self { problems, ..fault }
            }
            Failure::Step { cause, .. } => (*cause).into(),
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let kind = fault.breakage.unwrap_or(match fault.code {
            Code::Busy | Code::Throttled => ErrorKind::Busy,
            Code::Unavailable => ErrorKind::Unanswered,
            Code::Unknown | Code::Deleted => ErrorKind::NotFound,
            Code::Invalid | Code::TooLarge => ErrorKind::Invalid,
            Code::Failed | Code::Loop => ErrorKind::Failed,
            _ => ErrorKind::Refused,
        });
        let error = Self::new(kind, fault.message + &Fault::lines_of(&fault.verdicts));
        if fault.hint.is_empty() { error } else { error.with_hint(fault.hint) }
    }
}
