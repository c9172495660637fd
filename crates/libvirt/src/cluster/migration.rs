//! Moves a running VM to another host.
//!
//! Invariant: the source's daemon leads the migration, from one call. So however Glebe ends, the guest goes on running
//! on exactly one host. Were Glebe to lead it, a kill at the hand-over would leave the guest paused.

use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use glebe_core::{Error, ErrorKind, Poll, Result, Run, Size, wait};

use super::as_obstacle;
use crate::domain::disks::{format, is_encrypted, target};
use crate::domain::record::{Migration, Pair, Place};
use crate::domain::{Domain, devices, hardware, nics};
use crate::host::Host;
use crate::rpc::{Parameter, flag, if_found};
use crate::storage::{Presence, Volume, is_glebes_own};
use crate::xml::Element;

const BETWEEN_REPORTS: Duration = Duration::from_millis(500);
/// For what must follow a migration, also a cancelled one.
const CLEARING_LIMIT: Duration = Duration::from_secs(120);
const PEER_HINT: &str = "Root on each host must reach the others' URLs without a question, their host names must \
                         resolve there, and the TCP ports 49152 to 49215 must be open between them.";

/// A volume that both hosts must have.
struct Carried<'a> {
    /// The disk that writes to it, if any does.
    writer: Option<&'a Element>,
    volume: Volume,
    /// The paths of the layers under it.
    beneath: Vec<String>,
    /// Whether the target lists that path already.
    is_there: bool,
}

/// Such a name stands for one LUN on every host.
fn is_global_device(path: &str) -> bool {
    let starts = ["by-id/wwn-", "by-id/scsi-3", "by-id/dm-uuid-mpath-", "by-id/nvme-eui.", "by-path/ip-"];
    let link = path.strip_prefix("/dev/disk/").unwrap_or_default();
    path.starts_with("/dev/mapper/3") || starts.iter().any(|start| link.starts_with(start))
}

/// Whether its host takes a disk away from QEMU when the guest leaves, unless libvirt itself sees that the disk is shared.
fn relabels_disks(running: &Element) -> bool {
    let is_roots = |label: &Element| label.text_at("imagelabel").is_some_and(|owner| owner.starts_with("+0:"));
    running
        .all("seclabel")
        .any(|label| label.is("relabel", "yes") && !label.is("model", "apparmor") && !is_roots(label))
}

impl<'a> Host<'a> {
    /// Refuses what libvirt would, or what would lose data. It writes nothing.
    pub(crate) async fn check_migration(self, run: &Run, domain: &Domain, to: Host<'_>) -> Result<()> {
        self.volumes_to_carry(run, domain, to).await.map(drop)
    }

    async fn own_cpu(self, run: &Run) -> Result<Option<String>> {
        let offered = self.capabilities(run).await?;
        let mut modes = offered.find("cpu").into_iter().flat_map(|cpu| cpu.all("mode"));
        Ok(modes.find(|mode| mode.is("name", "host-model")).map(Element::to_string))
    }

    async fn volumes_to_carry<'d>(self, run: &Run, domain: &'d Domain, to: Host<'_>) -> Result<Vec<Carried<'d>>> {
        let refuse = |reason: &str| Err(Error::refused(reason));
        let running = domain.current();
        if devices(running, "hostdev").next().is_some() {
            return refuse("The VM has a device of its host.");
        } else if !domain.staged_devices().is_empty() {
            return refuse("A disk or a NIC of the VM is half plugged. Apply its configuration first.");
        } else if !self.client.snapshots(run, &domain.handle).await?.is_empty() {
            return refuse("libvirt migrates no VM that has snapshots. Delete them first.");
        } else if to.is_drained(run).await? {
            return refuse("It is drained.");
        } else if if_found(to.client.domain_by_name(run, domain.name()).await)?
            .is_some_and(|it| it.uuid != domain.handle.uuid)
        {
            return refuse("It has another VM of that name.");
        }
        for profile in devices(running, "interface").filter_map(nics::profile_of) {
            to.check_connects(run, &profile.id).await?;
        }
        // The daemons compare the CPUs feature by feature, except for a guest that has all of its host's.
        let has_all = running.get("cpu", "mode").is_some_and(|mode| ["host-passthrough", "maximum"].contains(&mode));
        if has_all && self.own_cpu(run).await? != to.own_cpu(run).await? {
            return refuse("The guest has the CPU of its own host, and this one's differs. Give it a `cpu_model`.");
        }
        let needed = glebe_vm::Hardware { cpu_model: None, ..hardware::read(running)? };
        to.check_hardware(run, &hardware::initial(), &needed).await?;

        let mut carried = Vec::new();
        for (writer, path) in domain.files() {
            if !path.starts_with('/') || is_global_device(&path) {
                continue;
            }
            let Presence::Found(volume) = self.look_for(run, &path).await? else {
                return refuse(&format!("{path} is in no pool, so nothing tells whether both hosts see it."));
            };
            to.pool_around(run, &path).await?;
            let is_there = to.volume(run, &path).await?.is_some();
            let is_its_own = writer.map_or(is_glebes_own(&volume.handle.name), |it| it.find("shareable").is_none());
            let stored = writer.and_then(|disk| domain.stored_disk(disk));
            let is_layered = stored.is_some_and(|disk| disk.find("backingStore/source").is_some());
            if !is_there && !is_its_own {
                return refuse(&format!("It lacks {path}, which other VMs may use too."));
            } else if !is_there && is_layered {
                return refuse(&format!("{path} is an overlay. Merge it with `virsh blockcommit` first."));
            } else if !is_there && writer.is_some_and(is_encrypted) {
                return refuse(&format!("It lacks {path}, which is encrypted and so cannot be copied."));
            }
            let beneath = writer.map(|disk| domain.chain(disk).split_off(1)).unwrap_or_default();
            for layer in &beneath {
                if to.volume(run, layer).await?.is_none() {
                    return refuse(&format!("It lacks {layer}, on which a disk is a layer."));
                }
            }
            carried.push(Carried { writer, volume, beneath, is_there });
        }
        Ok(carried)
    }

    /// `wanted` is the name of the target, unless that is to be chosen.
    pub(crate) async fn migrate(self, run: &Run, domain: Domain, wanted: Option<&str>) -> Result<()> {
        if self.site.daemons.len() == 1 {
            return Err(Error::refused("the site is one host, so there is none to move it to")
                .with_hint("List several in the profile's `hosts`, as docs/libvirt.md describes."));
        }
        let has_arrived = domain.record.migration.as_ref().is_some_and(|it| it.to == self.name());
        let domain = self.clear_leftovers(run, domain).await?;
        let to = match wanted {
            Some(name) => self.site.host_named(name)?,
            // This order is the repeat of one that was cut short, and has been carried out.
            None if has_arrived => return Ok(()),
            None => self.choose_target(run, &domain).await?,
        };
        to.check_answers(run).await?;
        let id = domain.id();
        let outcome = Box::pin(self.migrate_to(run, domain, to)).await;

        let run = &run.shielded(CLEARING_LIMIT);
        let cleared = Box::pin(self.clear_when_settled(run, &id)).await;
        match (outcome, cleared) {
            // The reply may have been lost.
            (_, Ok(host)) if host == to => Ok(()),
            (Ok(()), Ok(host)) => {
                Err(Error::failed(format!("libvirt reported success, but it is on `{}`", host.name())))
            }
            (Ok(()), Err(error)) => {
                Err(Error::failed(format!("it runs on `{}` now, but clearing up failed", to.name()))
                    .caused_by(error)
                    .with_hint("The next apply, or the same command, clears up."))
            }
            (Err(error), _) => Err(error),
        }
    }

    async fn choose_target(self, run: &Run, domain: &Domain) -> Result<Host<'a>> {
        let check = |to: Host<'a>| async move {
            if to == self {
                Ok(Some("It runs there.".into()))
            } else {
                as_obstacle(self.check_migration(run, domain, to).await)
            }
        };
        let answers = self.site.ask(run, check).await?.given.into_iter();
        let obstacles: BTreeMap<_, _> = answers.filter_map(|(host, it)| Some((host.name().into(), it?))).collect();
        let hardware = hardware::read(domain.current())?;
        self.site.choose_host(run, (domain.name(), Some(domain.handle.uuid)), &hardware, &obstacles).await
    }

    async fn clear_when_settled(self, run: &Run, id: &str) -> Result<Host<'a>> {
        let (host, domain) = wait(run, "the migration to end", || async {
            let (host, domain) = self.site.locate_existing(run, id, flag::XML_SECURE).await?;
            let is_busy = domain.status.is_passing() || host.is_migrating(run, &domain).await?;
            Ok(if is_busy { Poll::Pending } else { Poll::Ready((host, domain)) })
        })
        .await?;
        host.clear_leftovers(run, domain).await.map(|_| host)
    }

    async fn migrate_to(self, run: &Run, domain: Domain, to: Host<'_>) -> Result<()> {
        let refused = |error: Error| match error.kind() {
            ErrorKind::Refused => Error::refused(format!("host `{}` cannot take it", to.name())).caused_by(error),
            _ => error,
        };
        let carried = self.volumes_to_carry(run, &domain, to).await.map_err(refused)?;
        let (mut local, mut flags, mut verdicts) = (Vec::new(), flag::MIGRATE_WHOLLY, BTreeMap::new());
        // What is only read needs only to be there.
        for disk in carried.iter().filter(|it| !it.is_there || it.writer.is_some()) {
            let Volume { path, handle, .. } = &disk.volume;
            if !verdicts.contains_key(&handle.pool) {
                verdicts.insert(&handle.pool, self.shares_with(run, to, path).await?);
            }
            if verdicts[&handle.pool] {
                for layer in &disk.beneath {
                    if !self.shares_with(run, to, layer).await? {
                        let reason =
                            format!("{path} is shared, but it is a layer on {layer}, which each host has for itself.");
                        return Err(refused(Error::refused(reason)));
                    }
                }
                flags |= if relabels_disks(domain.current()) { 0 } else { flag::MIGRATE_KNOWN_SHARED };
            } else if disk.is_there {
                return Err(refused(Error::refused(format!("It has another volume at {path}. Move that away first."))));
            } else {
                local.push(disk);
            }
        }

        let (mut recorded, autostarts) = (domain.clone(), self.client.autostarts(run, &domain.handle).await?);
        let place = |host: Host, disk: &Carried| Place { host: host.name().into(), path: disk.volume.path.clone() };
        recorded.record.migration = Some(Migration { from: self.name().into(), to: to.name().into(), autostarts });
        recorded.record.copies =
            local.iter().map(|it| Pair { original: place(self, it), copy: place(to, it) }).collect();
        self.save(run, recorded).await?;

        let mut parameters = Vec::new();
        for disk in local {
            let Some(writer) = disk.writer else {
                self.send(run, &disk.volume, to).await?;
                continue;
            };
            let capacity = Size(self.client.block_info(run, &domain.handle, target(writer)).await?.capacity);
            let pool = to.pool_around(run, &disk.volume.path).await?;
            let pool = to
                .pool_with_room(run, &pool.handle.name, self.space_for_copy(run, &disk.volume).await?)
                .await
                .map_err(refused)?;
            to.create_disk(run, &pool, &disk.volume.handle.name, format(writer), capacity).await?;
            parameters.push(Parameter("migrate_disks", target(writer)));
            flags |= flag::MIGRATE_DISKS;
        }
        let peer = to.client.address.for_peers(&to.client.hostname(run).await?);
        run.check_cancelled()?;
        self.watch_migration(run, &domain, &peer, &parameters, flags).await
    }

    /// When the user or the deadline says stop, the migration is given up and the guest stays.
    async fn watch_migration(
        self,
        run: &Run,
        domain: &Domain,
        peer: &str,
        parameters: &[Parameter<'_>],
        flags: u32,
    ) -> Result<()> {
        let shielded = run.shielded(run.limit().saturating_add(CLEARING_LIMIT));
        let mut migration = pin!(self.client.migrate(&shielded, &domain.handle, Some(peer), parameters, "", flags));
        let mut reason = None;
        loop {
            if let Ok(outcome) = tokio::time::timeout(BETWEEN_REPORTS, &mut migration).await {
                return outcome.map_err(|error| reason.unwrap_or_else(|| error.with_hint(PEER_HINT)));
            }
            reason = run.check_cancelled().and(run.check_deadline("migrating")).err();
            // Either is refused before the job begins and after it has ended.
            if reason.is_some() {
                self.client.abort_job(&shielded, &domain.handle).await.ok();
            } else if let Ok(job) = self.client.job(run, &domain.handle).await {
                run.report_share("migrating it", job.processed, job.total);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_of_a_lun_is_the_same_on_every_host() {
        let names =
            ["by-id/wwn-0x6001", "by-path/ip-192.0.2.1:3260-iscsi-a", "by-id/dm-name-vg0-db", "by-id/md-name-a"];
        assert_eq!(names.map(|name| is_global_device(&format!("/dev/disk/{name}"))), [true, true, false, false]);
    }

    #[test]
    fn libvirts_own_check_stays_on_where_it_would_take_the_disk_away() {
        let relabels = |(model, owner): (&str, &str)| {
            let label = format!("<seclabel model='{model}' relabel='yes'><imagelabel>{owner}</imagelabel></seclabel>");
            relabels_disks(&Element::parse(&format!("<domain>{label}</domain>")).unwrap())
        };
        let labels = [("dac", "+0:+0"), ("apparmor", "libvirt-1"), ("dac", "+107:+107"), ("selinux", "system_u:s0:c1")];
        assert_eq!(labels.map(relabels), [false, false, true, true]);
    }
}
