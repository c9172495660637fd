//! `moved` from `ovirt_vm`, which leaves what an import by the bare id does: guards on, no blocks, no disks of its own.

use glebe_tfplugin::{Context, Foreign, Resource, Result};

use super::{Origin, VmModel, VmResource};
use crate::moved::id_from;
use crate::provider::Glebe;

pub(super) fn take_over(cx: &Context<Glebe>, source: &Foreign) -> Result<VmModel> {
    let id = id_from(source, &["ovirt_vm"], VmResource::NAME)?;
    cx.remember(&Origin { imported: true });
    // With `-refresh=false` no read sets the guards, and a guard that the plan turned on would be written.
    Ok(VmModel { id: id.into(), delete_protected: true.into(), reboot_protected: true.into(), ..VmModel::default() })
}
