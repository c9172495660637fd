//! Changes the medium in a VM's drive.

use glebe_core::{Error, Result, Run};
use glebe_vm::Vm;

use crate::Ovirt;
use crate::api::operations::{self as api, GetCdromQuery, UpdateCdromQuery};
use crate::api::types as wire;
use crate::convert::id_of;

/// Every VM has one drive, with this id.
const DRIVE: &str = "00000000-0000-0000-0000-000000000000";

impl Ovirt {
    /// The running guest goes first, since only the stored medium is observed and would hide work that is left.
    pub(crate) async fn change_medium(&self, run: &Run, vm: &Vm, id: Option<&str>) -> Result<()> {
        let id = id.unwrap_or_default();
        let drive = wire::Cdrom { file: Some(wire::Link { id: Some(id.into()), name: None }) };
        let request = |current| api::update_cdrom(&vm.id, DRIVE, UpdateCdromQuery { current }, &drive);
        if vm.status.is_responsive() {
            self.client.write(run, request(Some(true))).await?;
            let now =
                self.client.read(run, api::get_cdrom(&vm.id, DRIVE, GetCdromQuery { current: Some(true) })).await?;
            if id_of(&now.file).unwrap_or_default() != id {
                return Err(Error::failed("the engine reported success, but the guest has another medium"));
            }
        }
        self.keeping_staged(run, vm, async |run| self.client.write(run, request(None)).await.map(drop)).await
    }
}
