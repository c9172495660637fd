//! Why work on an object ended badly. The caller adds the verb and the object.

use glebe_core::Error;

/// The result of work on an object.
pub type Outcome<T> = Result<T, Fault>;

/// How that work ended badly.
#[derive(Debug)]
pub enum Fault {
    /// The object with this id stands where a new one would go.
    Exists(String),
    /// Anything else.
    Failed {
        /// The argument that is at fault, or that the failed step served.
        argument: Option<&'static str>,
        /// Completes the words "while trying to".
        step: Option<String>,
        /// What went wrong, and what to do.
        cause: Error,
    },
}

impl Fault {
    /// A reason why an argument cannot have its value.
    pub(super) fn at(argument: &'static str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Failed { argument: Some(argument), step: None, cause: Error::invalid(message).with_hint(hint) }
    }

    /// The refusal to change what the platform cannot change. `is` completes the words "it is".
    pub(super) fn fixed(argument: &'static str, is: &str) -> Self {
        let hint = "Glebe replaces nothing by itself. Put the value back, or have it deleted and made again:\n  \
                    terraform taint <resource address>";
        Self::at(argument, format!("`{argument}` cannot change in place, and is {is}"), hint)
    }

    /// Names the step that a fault arose in.
    pub(super) fn during<E: Into<Self>>(doing: &str, serving: Option<&'static str>) -> impl FnOnce(E) -> Self {
        move |fault| match fault.into() {
            Self::Failed { argument, step, cause } => {
                Self::Failed { argument: argument.or(serving), step: step.or_else(|| Some(doing.into())), cause }
            }
            other => other,
        }
    }
}

impl From<Error> for Fault {
    fn from(cause: Error) -> Self {
        Self::Failed { argument: None, step: None, cause }
    }
}
