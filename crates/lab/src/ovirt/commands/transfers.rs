//! Takes an image transfer from phase to phase. The bytes themselves pass through [`crate::ovirt::api`]'s imageio.
//!
//! The trap: an upload that fails or is cancelled takes its disk with it.

use std::io;
use std::sync::Arc;

use uuid::Uuid;

use super::{Input, disks};
use crate::ovirt::failure::{Busy, Doing, Failure, Result};
use crate::ovirt::model::{Content, Disk, EXTENT, GIB, JobStatus, Lock, MIB, Mode, Phase, Task, Transfer, World, find};
use crate::sparse::SparseFile;

const TRANSFER: Doing = Doing("transfer Virtual Disk");
const QCOW2_MAGIC: &[u8] = b"QFI\xfb";

pub fn create(world: &mut World, input: &Input) -> Result<Uuid> {
    let body = &input.body;
    let id = body.id("disk.id").or(body.id("image.id"));
    let id = id.ok_or_else(|| Failure::incomplete("ImageTransfer", "disk.id|image.id|snapshot.id", "add"))?;
    let disk = world.disk(id).map_err(|_| TRANSFER.invalid("The specified disk does not exist."))?;
    disks::check_idle(world, disk, TRANSFER)?;
    let running: Vec<_> = world.vms_plugged_into(disk).filter(|vm| vm.is_running()).map(|vm| &*vm.name).collect();
    if !running.is_empty() {
        let (alias, running) = (&disk.alias, running.join(", "));
        return Err(TRANSFER.conflict(format!("The disk {alias} is plugged to non-Down VMs: {running}")));
    }
    let (upload, converts) = (body.text("direction") != Some("download"), body.text("format") == Some("raw"));
    let qcow2 = !disk.raw && !converts;
    let content = match disk.content.clone().filter(|_| !upload) {
        Some(content) if content.qcow2 == qcow2 => content,
        None if upload || !qcow2 => Content { bytes: Arc::new(SparseFile::new().map_err(no_room)?), qcow2 },
        _ => return Err(Failure::not_emulated("converting a download between raw and qcow2")),
    };
    let size = match (qcow2, upload) {
        (false, _) => disk.size,
        (true, false) => content.bytes.length().map_err(no_room)?,
        (true, true) => room_for_qcow2(world, disk)?,
    };
    let data_center = disks::data_center_of(world, disk)?;
    let inventory = &world.inventory;
    let host = inventory.hosts.iter().find(|host| inventory.data_center_of(host.cluster).ok() == Some(data_center));
    let transfer = Transfer {
        id: Uuid::new_v4(),
        disk: id,
        host: body.id("host.id").or(host.map(|host| host.id)).unwrap_or_default(),
        ticket: Uuid::new_v4(),
        withdrawn: false,
        upload,
        format: if qcow2 || body.text("format") == Some("cow") { "cow" } else { "raw" },
        converts,
        size,
        content,
        phase: Phase::Transferring,
        inactivity_timeout: body.number("inactivity_timeout").unwrap_or(60),
        timeout_policy: body.text("timeout_policy").unwrap_or("legacy").to_owned(),
        transferred: 0,
        touched: 0,
        job: world.begin_job(&input.correlation, format!("Transferring Disk {}", disk.alias)),
    };
    let made = transfer.id;
    world.disk_mut(id)?.locked = true;
    world.transfers.push(transfer);
    enter(world, made, Phase::Transferring).map(|()| made)
}

fn no_room(error: io::Error) -> Failure {
    Failure::refused(500, format!("The Glebe lab cannot use a temporary file: {error}"))
}

/// A volume on block storage does not grow during a transfer, so it holds only what `initial_size` asked for.
fn room_for_qcow2(world: &World, disk: &Disk) -> Result<u64> {
    let with_overhead = |size: u64| size.saturating_add(size / 10);
    Ok(match (find(&world.inventory.domains, disk.domain)?.block && disk.sparse, disk.initial_size) {
        (true, Some(initial)) => with_overhead(initial).div_ceil(EXTENT).saturating_mul(EXTENT),
        (true, None) => GIB,
        (false, _) => with_overhead(disk.size).saturating_add(MIB),
    })
}

/// An action only asks for a phase. It succeeds even when it comes too late to have an effect.
pub fn act(world: &mut World, id: Uuid, action: &str) -> Result<()> {
    let phase = world.transfer_mut(id)?.phase;
    let wanted = match action {
        "finalize" => Phase::FinalizingSuccess,
        "cancel" => Phase::CancelledUser,
        "pause" => Phase::PausedUser,
        "resume" => Phase::Resuming,
        _ => return Ok(()),
    };
    if phase.is_open() { enter(world, id, wanted) } else { Ok(()) }
}

/// Stops the transfers whose clients have been idle for too long.
pub fn time_out(world: &mut World) {
    let now = world.timeline.timestamp();
    let is_idle = |transfer: &&Transfer| {
        let limit = transfer.inactivity_timeout.saturating_mul(1000);
        transfer.phase == Phase::Transferring && limit > 0 && now.saturating_sub(transfer.touched) > limit
    };
    let next = |transfer: &Transfer| match (transfer.timeout_policy.as_str(), transfer.upload) {
        ("pause", _) | ("legacy", true) => (transfer.id, Phase::PausedSystem),
        _ => (transfer.id, Phase::CancelledSystem),
    };
    for (id, phase) in world.transfers.iter().filter(is_idle).map(next).collect::<Vec<_>>() {
        // This fails only if the disk has vanished, and then there is nothing left to do.
        let _ = enter(world, id, phase);
    }
}

fn enter(world: &mut World, id: Uuid, phase: Phase) -> Result<()> {
    let now = world.timeline.timestamp();
    let transfer = world.transfer_mut(id)?;
    (transfer.phase, transfer.touched) = (phase, now);
    if !phase.is_open() {
        world.after(world.length(Task::TransferPhase) / 2, move |world| {
            world.transfer_mut(id).map(|transfer| transfer.withdrawn = true)
        });
    }
    world.after(world.length(Task::TransferPhase), move |world| {
        if world.transfer_mut(id)?.phase == phase { leave(world, id, phase) } else { Ok(()) }
    });
    Ok(())
}

/// Does the work of a passing phase.
fn leave(world: &mut World, id: Uuid, phase: Phase) -> Result<()> {
    let &mut Transfer { disk, job, upload, ref content, .. } = world.transfer_mut(id)?;
    let content = content.clone();
    let next = match phase {
        Phase::Resuming => Phase::Transferring,
        Phase::CancelledUser => Phase::FinalizingCleanup,
        Phase::FinalizingCleanup => Phase::FinishedCleanup,
        Phase::CancelledSystem => Phase::FinalizingFailure,
        Phase::FinalizingSuccess if upload && !is_sound(world.disk(disk)?, &content) => Phase::FinalizingFailure,
        Phase::FinalizingSuccess => Phase::FinishedSuccess,
        Phase::FinalizingFailure | Phase::FinishedCleanup => Phase::FinishedFailure,
        _ => return Ok(()),
    };
    enter(world, id, next)?;
    let stored = world.disk_mut(disk)?;
    match next {
        Phase::FinalizingFailure | Phase::FinishedCleanup if upload => (stored.locked, stored.illegal) = (false, true),
        Phase::FinishedFailure if upload => {
            world.end_job(job, JobStatus::Failed);
            disks::destroy(world, disk)?;
        }
        Phase::FinishedFailure | Phase::FinishedSuccess => {
            stored.locked = false;
            stored.content = upload.then_some(content).or(stored.content.take());
            let reason = Busy::DiskTransferring(stored.alias.clone());
            world.hold(Lock::Disk(disk), Mode::Exclusive, reason, std::time::Duration::ZERO);
            world.end_job(job, if next == Phase::FinishedSuccess { JobStatus::Finished } else { JobStatus::Failed });
        }
        _ => {}
    }
    Ok(())
}

/// The host's check of an untrusted volume: the format that the disk claims, no backing file, and no larger.
fn is_sound(disk: &Disk, content: &Content) -> bool {
    let Ok(header) = content.bytes.read(0..32) else { return false };
    let field = |offset: usize| header[offset..offset + 8].iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
    match (content.qcow2, header.starts_with(QCOW2_MAGIC)) {
        (true, true) => field(8) == 0 && field(24) <= disk.size,
        // Untouched, the volume is still the empty qcow2 file that it was made as.
        (true, false) => content.bytes.length().is_ok_and(|length| length == 0),
        (false, looks_like_qcow2) => !(looks_like_qcow2 && disk.raw),
    }
}
