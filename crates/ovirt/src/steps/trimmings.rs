//! Writes a VM's tags, its CD and the hosts that it is pinned to.

use glebe_core::{Error, Result, Run};
use glebe_vm::Vm;

use crate::Ovirt;
use crate::api::operations::{self as api, GetCdromQuery, UpdateCdromQuery};
use crate::api::types as wire;
use crate::convert::{id_of, link};

/// Every VM has one drive, with this id.
const DRIVE: &str = "00000000-0000-0000-0000-000000000000";

impl Ovirt {
    pub(crate) async fn retag(&self, run: &Run, vm: &Vm, add: &[String], remove: &[String]) -> Result<()> {
        for name in add {
            let exists = || async { Ok(id_among(self.client.read(run, api::list_tags()).await?, name).is_some()) };
            let tag = wire::Tag { name: Some(name.clone()), ..wire::Tag::default() };
            // Another VM of the same run may make it first.
            if let Err(error) = self.client.write_unless(run, api::add_tag(&tag), exists).await
                && !exists().await?
            {
                return Err(error);
            }
            self.client.write(run, api::add_vm_tag(&vm.id, &wire::Link { id: None, name: tag.name })).await?;
        }
        for name in remove {
            let carried = || async { Ok(id_among(self.client.read(run, api::list_vm_tags(&vm.id)).await?, name)) };
            let Some(id): Option<String> = carried().await? else { continue };
            let is_gone = || async { carried().await.map(|id| id.is_none()) };
            self.client.write_unless(run, api::remove_vm_tag(&vm.id, &id), is_gone).await?;
        }
        Ok(())
    }

    pub(crate) async fn pin(&self, run: &Run, vm: &Vm, host_ids: &[String]) -> Result<()> {
        let patch = wire::Vm { placement_policy: Some(placement_policy(host_ids)), ..wire::Vm::default() };
        self.stage_observed(run, vm, &patch).await
    }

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

pub(super) fn placement_policy(host_ids: &[String]) -> wire::PlacementPolicy {
    wire::PlacementPolicy {
        affinity: Some(if host_ids.is_empty() { "migratable" } else { "pinned" }.into()),
        hosts: Some(wire::HostLinks { host: host_ids.iter().filter_map(|id| link(id)).collect() }),
    }
}

fn id_among(tags: wire::Tags, name: &str) -> Option<String> {
    tags.tag.into_iter().find(|tag| tag.name.as_deref() == Some(name))?.id
}
