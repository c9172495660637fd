//! Images, templates and snapshots.

mod images;
mod snapshots;
mod templates;

use glebe_vm::library::{Images, Library, Snapshots, Templates};

use crate::Ovirt;

impl Library for Ovirt {
    fn images(&self) -> Option<&dyn Images> {
        Some(self)
    }

    fn templates(&self) -> Option<&dyn Templates> {
        Some(self)
    }

    fn snapshots(&self) -> Option<&dyn Snapshots> {
        Some(self)
    }
}
