//! Images, templates and snapshots.

use glebe_vm::library::Library;

use crate::Ovirt;

impl Library for Ovirt {}
