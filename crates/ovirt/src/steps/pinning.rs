//! Writes the hosts that a VM is pinned to.

use glebe_core::{Result, Run};
use glebe_vm::Vm;

use crate::Ovirt;
use crate::api::types as wire;
use crate::convert::link;

impl Ovirt {
    pub(crate) async fn pin(&self, run: &Run, vm: &Vm, host_ids: &[String]) -> Result<()> {
        let patch = wire::Vm { placement_policy: Some(placement_policy(host_ids)), ..wire::Vm::default() };
        self.stage_observed(run, vm, &patch).await
    }
}

pub(super) fn placement_policy(host_ids: &[String]) -> wire::PlacementPolicy {
    wire::PlacementPolicy {
        affinity: Some(if host_ids.is_empty() { "migratable" } else { "pinned" }.into()),
        hosts: Some(wire::HostLinks { host: host_ids.iter().filter_map(|id| link(id)).collect() }),
    }
}
