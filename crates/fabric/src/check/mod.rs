//! Checks that values fit together: inside one switch, against its hardware and image, and across the fabric.
//!
//! Every check is pure, and reports all that it finds.

mod across;
mod addresses;
mod equipment;
mod overlay;
mod references;
mod repeats;

use glebe_inventory::{Diagnostic, Origin};

pub use self::across::{Conflict, across};
pub use self::equipment::{against_image, against_platform, against_ports};
use crate::intent::Intent;

/// What is wrong inside one switch's intent.
pub fn within(intent: &Intent) -> Vec<Diagnostic> {
    let mut report = Report::default();
    repeats::check(intent, &mut report);
    references::check(intent, &mut report);
    overlay::check(intent, &mut report);
    addresses::check(intent, &mut report);
    report.0
}

#[derive(Default)]
struct Report(Vec<Diagnostic>);

impl Report {
    fn error(&mut self, origin: &Origin, message: impl Into<String>, hint: impl Into<String>) {
        self.0.push(Diagnostic::error(message).at(origin).with_hint(hint));
    }

    fn warning(&mut self, origin: &Origin, message: impl Into<String>, hint: impl Into<String>) {
        self.0.push(Diagnostic::warning(message).at(origin).with_hint(hint));
    }

    /// An error at `second`, which cannot stand beside `first`.
    fn clash(&mut self, first: &Origin, second: &Origin, message: impl Into<String>, hint: impl Into<String>) {
        self.0.push(Diagnostic::error(message).at(second).with_related("first here", first).with_hint(hint));
    }
}
