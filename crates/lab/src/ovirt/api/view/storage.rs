//! Views of snapshots, CD-ROM drives and image transfers.

use serde_json::{Value, json};
use uuid::Uuid;

use super::entity;
use crate::ovirt::model::{Transfer, Vm, World, reference};

/// The VM's snapshots, after the one that stands for its present state.
pub fn snapshots(vm: &Vm) -> Vec<Value> {
    let collection = format!("vms/{}/snapshots", vm.id);
    let active = json!({
        "description": "Active VM",
        "date": vm.created,
        "persist_memorystate": false,
        "snapshot_status": "ok",
        "snapshot_type": "active",
    });
    let taken = vm.snapshots.iter().map(|snapshot| {
        let fields = json!({
            "description": snapshot.description,
            "date": snapshot.taken,
            "persist_memorystate": snapshot.memory,
            "snapshot_status": if snapshot.locked { "locked" } else { "ok" },
            "snapshot_type": "regular",
            "vm": {"id": vm.id.to_string(), "name": (!snapshot.locked).then_some(&vm.name)},
        });
        entity(&collection, snapshot.id, &["disks"], &[], fields)
    });
    [entity(&collection, vm.active_snapshot, &[], &[], active)].into_iter().chain(taken).collect()
}

/// The drive with the next boot's medium, or with the running guest's.
pub fn cdrom(vm: &Vm, current: bool) -> Value {
    let medium = if current { vm.run.as_ref().and_then(|run| run.cdrom) } else { vm.cdrom };
    let fields = json!({"file": medium.map(|disk| json!({"id": disk.to_string()})), "vm": reference("vms", vm.id)});
    entity(&format!("vms/{}/cdroms", vm.id), Uuid::nil(), &[], &[], fields)
}

/// A transfer names its disk as `image`, even if the request said `disk`.
pub fn transfer(world: &World, transfer: &Transfer) -> Value {
    let url = (!transfer.withdrawn).then(|| format!("{}/images/{}", world.endpoints.imageio, transfer.ticket));
    let fields = json!({
        "image": {"id": transfer.disk.to_string()},
        "phase": transfer.phase.name(),
        "direction": if transfer.upload { "upload" } else { "download" },
        "format": transfer.format,
        "active": false,
        "shallow": false,
        "inactivity_timeout": transfer.inactivity_timeout,
        "timeout_policy": transfer.timeout_policy,
        "transferred": transfer.transferred,
        "host": reference("hosts", transfer.host),
        "transfer_url": url,
        "proxy_url": url,
    });
    let actions = ["finalize", "cancel", "pause", "resume", "extend"];
    entity("imagetransfers", transfer.id, &[], &actions, fields)
}
