//! Reads domains. The calls for one VM, and for all VMs of a listing, are in flight together on one connection.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use futures_util::try_join;
use glebe_core::{Error, ErrorKind, Result, Run, Size};
use glebe_vm::{AttachedDisk, Hardware, Named, Status, Summary, Vm, VmMark};
use uuid::Uuid;

use crate::catalog::BLANK;
use crate::domain::disks::{self, Attached, file_name};
use crate::domain::{Domain, Record, devices, drives, hardware, nics, tuning};
use crate::host::Host;
use crate::named;
use crate::rpc::{DomainRef, State, flag, if_found};
use crate::shared::Age;
use crate::storage::disks::as_recorded;
use crate::storage::{Presence, bare_disk, disk_format};
use crate::xml::Element;

/// Where libvirt can look for a guest's addresses.
const LEASES: u32 = 0;
const AGENT: u32 = 1;
const ARP: u32 = 2;
/// A guest's agent may hang, and a refresh never waits for a guest.
const AGENT_LIMIT: Duration = Duration::from_secs(1);

pub(crate) const ASLEEP: i32 = 7;
const MIGRATED_AWAY: (i32, i32) = (5, 4);

fn status(State { state, reason }: &State) -> Status {
    match (state, reason) {
        (1 | 2, _) => Status::Running,
        (3, 2) => Status::Migrating,
        (3, 11) => Status::Starting,
        (3 | &ASLEEP, _) => Status::Paused,
        (4, _) => Status::Stopping,
        (5, _) => Status::Stopped,
        _ => Status::Unknown,
    }
}

pub(crate) fn volume_name(path: &str) -> Named {
    Named { id: path.into(), name: file_name(path).into() }
}

impl Domain {
    /// What the guest has, and what its next boot has if that differs.
    fn hardware(&self) -> Result<(Hardware, Option<Hardware>)> {
        let stored = hardware::read(&self.stored)?;
        // Where libvirt chooses the firmware, only the running definition says whether that is a secure one.
        let mut now = Hardware { firmware: stored.firmware, ..hardware::read(self.current())? };
        // A running one shows the model that libvirt has chosen for a mode.
        let is_a_mode = |it: &Hardware| it.cpu_model.as_deref().is_some_and(|it| tuning::CPU_MODES.contains(&it));
        if stored.cpu_model.as_deref() == Some("host-model") && !is_a_mode(&now) {
            now.cpu_model.clone_from(&stored.cpu_model);
        }
        let staged = (stored != now).then_some(stored);
        Ok((now, staged))
    }
}

impl Host<'_> {
    /// The domain with this id. `None` means that it certainly does not exist.
    pub(crate) async fn domain(self, run: &Run, id: &str, flags: u32) -> Result<Option<Domain>> {
        let Some(uuid) = Uuid::try_parse(id).ok().filter(|uuid| uuid.to_string() == id) else { return Ok(None) };
        let handle = DomainRef::of(uuid);
        let asked = try_join!(self.client.domain_state(run, &handle), self.client.is_saved(run, &handle));
        let Some((state, is_saved)) = if_found(asked)? else { return Ok(None) };
        let domain = self.definitions(run, handle, status(&state), is_saved, flags).await?;
        Ok(domain.map(|domain| Domain { has_left: (state.state, state.reason) == MIGRATED_AWAY, ..domain }))
    }

    pub(crate) async fn existing_domain(self, run: &Run, id: &str, flags: u32) -> Result<Domain> {
        self.domain(run, id, flags).await?.ok_or_else(|| Error::new(ErrorKind::NotFound, "the VM no longer exists"))
    }

    /// Every domain. One that has a guest counts as running.
    pub(crate) async fn domains(self, run: &Run, age: Age) -> Result<Arc<Vec<Domain>>> {
        self.readings.domains.get(age, Box::pin(self.read_domains(run, false))).await
    }

    /// Every domain, or that of one name, as it is now.
    pub(crate) async fn domains_with_status(self, run: &Run, name: Option<&str>) -> Result<Vec<Domain>> {
        let Some(name) = name else { return self.read_domains(run, true).await };
        // The daemon would look for what comes before it.
        let handle = if name.contains('\0') { None } else { if_found(self.client.domain_by_name(run, name).await)? };
        let Some(handle) = handle else { return Ok(Vec::new()) };
        Ok(Vec::from_iter(self.domain(run, &handle.uuid.to_string(), 0).await?))
    }

    async fn read_domains(self, run: &Run, with_status: bool) -> Result<Vec<Domain>> {
        let list = |flags| self.client.list_domains(run, true, flags);
        let (all, saved) = &try_join!(list(0), list(flag::ONLY_SAVED_DOMAINS))?;
        let reads = all.iter().map(|handle| async move {
            let status = match (handle.is_active(), with_status) {
                (true, true) => {
                    if_found(self.client.domain_state(run, handle).await)?.as_ref().map_or(Status::Stopped, status)
                }
                (true, false) => Status::Running,
                (false, _) => Status::Stopped,
            };
            self.definitions(run, handle.clone(), status, saved.iter().any(|other| other.uuid == handle.uuid), 0).await
        });
        Ok(try_join_all(reads).await?.into_iter().flatten().collect())
    }

    async fn definitions(
        self,
        run: &Run,
        handle: DomainRef,
        status: Status,
        is_saved: bool,
        flags: u32,
    ) -> Result<Option<Domain>> {
        let status = if is_saved && status == Status::Stopped { Status::Suspended } else { status };
        let running = async {
            match status {
                Status::Stopped => Ok(None),
                Status::Suspended => match self.client.saved_xml(run, &handle).await {
                    // A damaged file must not hide this VM, whose power can still be cut, nor every other.
                    Err(error) if matches!(error.kind(), ErrorKind::Refused | ErrorKind::Failed) => {
                        self.client.domain_xml(run, &handle, flag::XML_INACTIVE).await.map(Some)
                    }
                    other => other.map(Some),
                },
                _ => self.client.domain_xml(run, &handle, flags).await.map(Some),
            }
        };
        let asked = try_join!(self.client.domain_xml(run, &handle, flags | flag::XML_INACTIVE), running);
        let Some((stored, running)) = if_found(asked)? else { return Ok(None) };
        let (stored, running) = (Element::parse(&stored)?, running.as_deref().map(Element::parse).transpose()?);
        let mut paths = HashMap::new();
        let all_disks = [&stored].into_iter().chain(&running).flat_map(|definition| devices(definition, "disk"));
        for (pool, name) in all_disks.filter_map(disks::named_volume).collect::<Vec<_>>() {
            match self.volume_named(run, &pool, &name).await {
                // The pool is gone or stopped, which must not hide every other domain.
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Refused) => {}
                found => paths.extend(found?.map(|volume| ((pool, name), volume.path))),
            }
        }
        Ok(Some(Domain { handle, status, has_left: false, record: Record::read(&stored)?, stored, running, paths }))
    }

    pub(crate) fn summary(self, domain: &Domain) -> Result<Summary> {
        let (hardware, staged) = domain.hardware()?;
        Ok(Summary {
            id: domain.id(),
            name: domain.name().into(),
            status: domain.status,
            cluster: self.site.cluster.clone(),
            host: domain.is_active().then(|| self.named.clone()),
            hardware,
            reboot_required: staged.is_some() || !domain.staged_devices().is_empty(),
            is_restarting: domain.record.mark == Some(VmMark::Restarting),
            location: None,
        })
    }

    pub(crate) async fn observe_vm(self, run: &Run, domain: Domain) -> Result<Option<Vm>> {
        let is_migrating = domain.status == Status::Migrating || self.is_migrating(run, &domain).await?;
        let attached = domain.disks();
        let disks = try_join_all(attached.iter().map(|disk| self.attached_disk(run, &domain, disk)));
        let autostarts = async { if_found(self.client.autostarts(run, &domain.handle).await) };
        let (disks, autostarts, ip_addresses) = try_join!(disks, autostarts, self.addresses(run, &domain))?;
        let Some(high_availability) = autostarts else { return Ok(None) };
        let ((hardware, staged), record) = (domain.hardware()?, &domain.record);
        Ok(Some(Vm {
            id: domain.id(),
            name: domain.name().into(),
            description: domain.stored.text_at("description").unwrap_or_default().into(),
            comment: record.comment.clone(),
            mark: record.mark.clone(),
            owner: record.owner,
            status: if is_migrating { Status::Migrating } else { domain.status },
            may_have_run: !domain.is_latched(),
            cluster: self.site.cluster.clone(),
            host: domain.is_active().then(|| self.named.clone()),
            template: record
                .template
                .as_deref()
                .map(|path| if path == BLANK { named(BLANK) } else { volume_name(path) }),
            cloned: !record.is_thin,
            os_type: None,
            high_availability,
            delete_protected: record.delete_protected,
            tags: record.tags.clone(),
            tags_hidden: false,
            pinned_hosts: Vec::new(),
            cdrom: drives::user_drive(&domain.stored).and_then(|it| domain.source(it)).as_deref().map(volume_name),
            live_limits: domain.running.as_ref().map(|running| hardware::live_limits(running, &hardware)),
            hardware,
            staged,
            other_staged: domain.staged_devices(),
            lost_by_staging: Vec::new(),
            video_needs_uefi: false,
            keeps_secrets: false,
            has_leftovers: record.has_leftovers() && !is_migrating,
            keeps_firmware_data: Some(record.has_kept_a_disk),
            static_addresses: record.static_addresses.clone(),
            missing_buses: disks::missing_buses(&domain.stored),
            disks,
            nics: domain.nics().iter().map(|nic| nic.to_nic(domain.running.is_some())).collect(),
            ports_unread: None,
            ip_addresses,
            cloud_instance: None,
            location: None,
        }))
    }

    async fn attached_disk(self, run: &Run, domain: &Domain, attached: &Attached<'_>) -> Result<AttachedDisk> {
        let Attached { id, path, element, .. } = attached;
        let (mut disk, is_absent) = match self.look_for(run, path).await? {
            Presence::Found(volume) => (volume.to_disk_with_id(id), false),
            other => (bare_disk(id), matches!(other, Presence::Absent)),
        };
        // The definition says how the guest reads it. The pool only guesses, from bytes that the guest may have written.
        let format = disk_format(disks::format(attached.running.unwrap_or(element)));
        if !is_absent && (disk.size.is_none() || disk.format != format) {
            disk.size = match self.client.block_info(run, &domain.handle, disks::target(element)).await {
                Ok(info) => Some(Size(info.capacity)),
                Err(error) if error.kind().is_transport() || error.kind() == ErrorKind::Cancelled => return Err(error),
                Err(_) => None,
            };
        }
        (disk.format, disk.shareable) = (format, element.find("shareable").is_some());
        let definition = if attached.stored.is_some() { &domain.stored } else { domain.current() };
        Ok(AttachedDisk {
            disk: as_recorded(domain, disk),
            bus: disks::bus(definition, element),
            bootable: disks::boot_disk(&domain.stored) == Some(element),
            plugged: domain.running.is_none() || attached.running.is_some(),
            options: disks::options(element),
        })
    }

    /// Those on the VM's own NICs, by the first of its agent, the network's leases and the host's ARP table that has any.
    async fn addresses(self, run: &Run, domain: &Domain) -> Result<Vec<String>> {
        let Some(running) = domain.running.as_ref().filter(|_| domain.status == Status::Running) else {
            return Ok(Vec::new());
        };
        let macs: Vec<_> = devices(running, "interface").map(nics::mac).collect();
        let has_agent = domain.has_agent();
        for source in
            [AGENT, LEASES, ARP].into_iter().filter(|&source| !macs.is_empty() && (has_agent || source != AGENT))
        {
            let answer = match source {
                AGENT => tokio::time::timeout(AGENT_LIMIT, self.client.agent_interfaces(run, &domain.handle, source))
                    .await
                    .ok(),
                _ => Some(self.client.guest_interfaces(run, &domain.handle, source).await),
            };
            run.check_cancelled()?;
            let interfaces = answer.and_then(Result::ok).unwrap_or_default();
            let own = interfaces.iter().filter(|it| it.mac.as_ref().is_some_and(|mac| macs.contains(&mac.as_str())));
            let addresses = own.flat_map(|it| &it.addresses).filter_map(|it| it.address.parse().ok());
            let found: Vec<_> = addresses.filter(is_routable).map(|address| address.to_string()).collect();
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }
}

fn is_routable(address: &IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => !address.is_link_local(),
        IpAddr::V6(address) => !address.is_unicast_link_local(),
    }
}
