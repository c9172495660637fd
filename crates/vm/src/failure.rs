//! Why a site did not do what it was asked, in terms of a VM's arguments.

use std::time::Duration;

use glebe_core::text::format_duration;
use glebe_core::{Error, ErrorKind};

use crate::{Argument, Vm};

/// The result of work on a whole VM or disk.
pub type Outcome<T> = Result<T, Failure>;
/// A reason why a spec cannot be carried out.
pub type Problem = glebe_reconcile::Problem<Argument>;
/// How work on a VM or disk ended badly.
pub type Failure = glebe_reconcile::Failure<Argument>;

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
