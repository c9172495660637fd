//! The error of one operation against the outside world.
//!
//! Its kind decides whether the retry loop may try again. Callers add which resource and step it belongs to.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The result of an operation against the outside world.
pub type Result<T> = std::result::Result<T, Error>;

/// What an [`Error`] says about the effect of the call that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// Turned away for now by a lock or a throttle. The call had no effect.
    Busy,
    /// No connection was made. The call had no effect.
    Unreachable,
    /// The call was sent and no answer came. It may have had its effect.
    Unanswered,
    /// The platform says that the object does not exist.
    NotFound,
    /// Turned down for good. The call had no effect.
    Refused,
    /// The platform broke, answered nonsense, or did not do what it accepted.
    Failed,
    /// The user's input cannot be used.
    Invalid,
    /// The deadline passed.
    TimedOut,
    /// The user asked to stop.
    Cancelled,
}

impl ErrorKind {
    /// Whether the fault lies in the path to the platform.
    pub fn is_transport(self) -> bool {
        matches!(self, Self::Unreachable | Self::Unanswered)
    }
}

/// What went wrong, why, and what to do next.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
    #[source]
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// An error with neither cause nor hint.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, source: None }
    }

    /// An [`ErrorKind::Invalid`] error.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// An [`ErrorKind::Failed`] error.
    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    /// An [`ErrorKind::Refused`] error.
    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, message)
    }

    /// Names the user's next step.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// The same error, where a caller knows better what it means for its own call.
    #[must_use]
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.kind = kind;
        self
    }

    /// Keeps the cause.
    #[must_use]
    pub fn caused_by(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.source = Some(Arc::new(source));
        self
    }

    /// What the error says about the call's effect.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The user's next step, if one is known.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    /// The message and its causes on one line, for the outermost layer to print.
    pub fn chain(&self) -> String {
        let causes = std::iter::successors(Some(self as &dyn std::error::Error), |error| error.source());
        causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
    }
}
