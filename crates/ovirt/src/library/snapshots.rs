//! Takes and deletes snapshots. One is locked while either goes on, and removed if taking it fails.

use async_trait::async_trait;
use glebe_core::text::quoted_list;
use glebe_core::{Error, Poll, Result, Run, wait};
use glebe_reconcile::Created;
use glebe_vm::library::Snapshots;
use glebe_vm::library::snapshot::{NewSnapshot, PlannedDeletions, Snapshot};
use glebe_vm::{Disk, Named, Status, Vm};

use crate::Ovirt;
use crate::api::{operations as api, types as wire};
use crate::convert::{is_id, required};
use crate::steps::{Seen, Work};

/// Whether a snapshot keeps the disks that it lists. The one for the present state does not, nor the one that holds
/// the next run's settings, which engines before 4.5 list without a type.
pub(crate) fn holds_disks(snapshot: &wire::Snapshot) -> bool {
    snapshot.snapshot_type.as_deref().is_some_and(|kind| kind != "active")
}

/// Milliseconds since 1970. Some engines write a date as text.
fn taken_at(snapshot: &wire::Snapshot) -> Option<i64> {
    let date = snapshot.date.as_ref()?;
    let Some(text) = date.as_str() else { return date.as_i64() };
    text.parse().ok().or_else(|| Some(chrono::DateTime::parse_from_rfc3339(text).ok()?.timestamp_millis()))
}

#[async_trait]
impl Snapshots for Ovirt {
    async fn list(&self, run: &Run, vm_id: &str) -> Result<Vec<Snapshot>> {
        if !is_id(vm_id) {
            return Ok(Vec::new());
        }
        let listed = match self.client.find(run, api::list_snapshots(vm_id)).await? {
            None => self.confirm_gone(run).await?,
            listed => listed,
        };
        // The others stand for the present state, or are the engine's own.
        let is_regular = |found: &wire::Snapshot| found.snapshot_type.as_deref() == Some("regular");
        let convert = |found: wire::Snapshot| {
            Ok(Snapshot {
                id: required(found.id, "a snapshot's `id`")?,
                description: found.description.unwrap_or_default(),
                has_memory: found.persist_memorystate == Some(true),
                is_ready: found.snapshot_status.as_deref() != Some("locked"),
            })
        };
        listed.unwrap_or_default().snapshot.into_iter().filter(is_regular).map(convert).collect()
    }

    async fn disks(&self, run: &Run, vm_id: &str, id: &str) -> Result<Vec<Named>> {
        let convert = |disk: wire::Disk| {
            let id = required(disk.id, "a disk's `id`")?;
            Ok(Named { name: disk.alias.unwrap_or_else(|| id.clone()), id })
        };
        self.client.read(run, api::list_snapshot_disks(vm_id, id)).await?.disk.into_iter().map(convert).collect()
    }

    async fn take(&self, run: &Run, new: &NewSnapshot<'_>, accepted: Created<'_>) -> Result<String> {
        let attachment = |id: &String| {
            let disk = wire::Disk { id: Some(id.clone()), ..wire::Disk::default() };
            wire::DiskAttachment { disk: Some(disk), ..wire::DiskAttachment::default() }
        };
        let chosen = new.disk_ids.as_ref().map(|ids| ids.iter().map(attachment).collect());
        let body = wire::Snapshot {
            description: Some(new.description.into()),
            // Left out, it would be true.
            persist_memorystate: Some(new.memory),
            disk_attachments: chosen.map(|disk_attachment| wire::DiskAttachments { disk_attachment }),
            ..wire::Snapshot::default()
        };
        let before = Snapshots::list(self, run, new.vm_id).await?;
        let is_new =
            |have: &Snapshot| have.description == new.description && before.iter().all(|old| old.id != have.id);
        let begun = || async { Snapshots::list(self, run, new.vm_id).await.map(|all| all.into_iter().find(is_new)) };
        let exists = || async { Ok(begun().await?.is_some()) };
        let mut receipt = self.client.create_unmarked(run, api::add_snapshot(new.vm_id, &body), exists).await?;
        let id = match receipt.reply.take().and_then(|snapshot| snapshot.id) {
            Some(id) => id,
            None => required(begun().await?, "the snapshot that it began")?.id,
        };
        accepted(&id);
        let look = || self.look_at_snapshot(run, new.vm_id, &id, Seen::Done, Seen::Idle);
        self.finish(run, &Work::of(receipt), "the snapshot to be taken", "the snapshot failed", look).await?;
        Ok(id)
    }

    async fn delete(&self, run: &Run, vm_id: &str, id: &str) -> Result<()> {
        let look = || self.look_at_snapshot(run, vm_id, id, Seen::Idle, Seen::Done);
        let is_gone = || {
            wait(run, "the snapshot to be unlocked", || async {
                let seen = look().await?;
                Ok(if seen == Seen::Working { Poll::Pending } else { Poll::Ready(seen == Seen::Done) })
            })
        };
        let work = Work::of_action(self.client.write_unless(run, api::remove_snapshot(vm_id, id), is_gone).await?);
        self.finish(run, &work, "the snapshot to be merged", "the snapshot is still there", look).await
    }

    async fn cost_of_reverting(&self, run: &Run, vm: &Vm, id: &str) -> Result<Vec<String>> {
        if vm.status != Status::Stopped {
            let refusal = Error::refused(format!("it is {}, and oVirt reverts only a stopped VM", vm.status));
            return Err(refusal.with_hint("Shut it down first."));
        }
        let held = Snapshots::disks(self, run, &vm.id, id).await?;
        let is_held = |disk: &&Disk| held.iter().any(|it| it.id == disk.id);
        let others: Vec<_> = vm.disks.iter().map(|it| &it.disk).filter(|it| !is_held(it)).map(|it| &it.alias).collect();
        if !others.is_empty() {
            let message = format!("the snapshot lacks {}, which the engine may then delete", quoted_list(others));
            return Err(Error::refused(message).with_hint("Detach those disks first."));
        }
        let mut all = self.client.read(run, api::list_snapshots(&vm.id)).await?.snapshot;
        all.retain(holds_disks);
        let taken = all.iter().find(|it| it.id.as_deref() == Some(id)).and_then(taken_at);
        let is_later =
            |it: &wire::Snapshot| taken_at(it).is_none_or(|time| Some(time) >= taken) && it.id.as_deref() != Some(id);
        let later: Vec<_> = all.into_iter().filter(is_later).map(|it| it.description.unwrap_or_default()).collect();
        Ok(Vec::from_iter((!later.is_empty()).then(|| format!("Later snapshots are deleted: {}.", quoted_list(later)))))
    }

    /// The engine previews the snapshot and commits it within one request, which it finishes even if the caller dies.
    async fn revert(&self, run: &Run, vm: &Vm, id: &str) -> Result<()> {
        let present = || async {
            let all = self.client.read(run, api::list_snapshots(&vm.id)).await?.snapshot;
            let is_settled = all.iter().all(|it| it.snapshot_status.as_deref() == Some("ok"));
            let active = all.into_iter().find(|it| it.snapshot_type.as_deref() == Some("active"));
            Ok(if is_settled { Poll::Ready(active.and_then(|it| it.id)) } else { Poll::Pending })
        };
        let settled = || wait(run, "its snapshots to be unlocked", present);
        // The present state gets a new id.
        let before = settled().await?;
        let is_done = || async { Ok(settled().await? != before) };
        let action = wire::Action { restore_memory: Some(true), ..wire::Action::default() };
        let work = Work::of(self.client.write_unless(run, api::restore_snapshot(&vm.id, id, &action), is_done).await?);
        let look = || async { Ok(if is_done().await? { Seen::Done } else { Seen::Idle }) };
        self.finish(run, &work, "the snapshot to be restored", "the VM is as it was", look).await
    }

    fn planned_deletions(&self) -> &PlannedDeletions {
        &self.leaving_snapshots
    }
}

impl Ovirt {
    async fn look_at_snapshot(&self, run: &Run, vm_id: &str, id: &str, ready: Seen, absent: Seen) -> Result<Seen> {
        let found = Snapshots::list(self, run, vm_id).await?.into_iter().find(|have| have.id == id);
        Ok(found.map_or(absent, |have| if have.is_ready { ready } else { Seen::Working }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_run_of_an_old_engine_holds_no_disk() {
        for (kind, holds) in
            [(None, false), (Some("active"), false), (Some("regular"), true), (Some("stateless"), true)]
        {
            let snapshot = wire::Snapshot { snapshot_type: kind.map(Into::into), ..wire::Snapshot::default() };
            assert_eq!(holds_disks(&snapshot), holds, "{kind:?}");
        }
    }
}
