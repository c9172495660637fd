//! Images, templates and snapshots.

mod images;
mod iso;
mod snapshots;
mod templates;

use glebe_vm::library::{Images, Library, Snapshots, Templates};

pub(crate) use self::snapshots::holds_disks;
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
