//! Turns what the engine lists into VMs and disks, and reads whatever a listing left out.

use std::sync::atomic::Ordering::Relaxed;

use futures_util::future::{BoxFuture, Either, join3, select};
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use glebe_core::{Error, ErrorKind, Result, Run, Size};
use glebe_reconcile::owner_in;
use glebe_vm::catalog::Entry;
use glebe_vm::{AttachedDisk, Backup, Catalog, Disk, DiskMark, Filter, Mark, Named, Nic, Summary, Vm, VmMark};

use crate::Ovirt;
use crate::api::operations::{self as api, GetDiskQuery, ListDisksQuery, ListVmsQuery};
use crate::api::types as wire;
use crate::convert::{self, BLANK, id_of, is_id, keyword, required, search_term};
use crate::inventory::{among, unless_forbidden};
use crate::next_run::Settings;

const PARALLEL_READS: usize = 8;

fn name_in<T: Entry>(entries: &[T], id: &str) -> Named {
    among(entries.iter().map(T::named), id)
}

impl Ovirt {
    /// Boxed, since every step that waits on it would otherwise carry its size on the stack.
    pub(crate) fn observe_vm<'a>(&'a self, run: &'a Run, id: &'a str) -> BoxFuture<'a, Result<Option<Vm>>> {
        Box::pin(self.read_vm(run, id))
    }

    /// The same for a refresh, which will need the names in the inventory too.
    pub(crate) async fn glance_at_vm(&self, run: &Run, id: &str) -> Result<Option<Vm>> {
        let vm = async {
            match self.surveyed_vm(run, id).await {
                Some(listed) => self.whole_vm(run, id, listed).await.map(Some),
                None => self.observe_vm(run, id).await,
            }
        };
        let names = join3(self.template_list(run), self.storage_list(run), self.profile_list(run));
        match select(vm.boxed(), names.boxed()).await {
            Either::Left((vm, _)) => vm,
            Either::Right((_, vm)) => vm.await,
        }
    }

    async fn read_vm(&self, run: &Run, id: &str) -> Result<Option<Vm>> {
        if !is_id(id) {
            return Ok(None);
        }
        match self.vm_with_devices(run, id).await? {
            Some(vm) => self.whole_vm(run, id, vm).await.map(Some),
            None => self.confirm_gone(run).await,
        }
    }

    /// A proxy in front of a stopped engine may answer 404 to everything.
    pub(crate) async fn confirm_gone<T>(&self, run: &Run) -> Result<Option<T>> {
        self.client.root(run).await.map(|_| None)
    }

    /// Asks for something that the engine shows to no other account.
    pub(crate) async fn is_administrator(&self, run: &Run) -> Result<bool> {
        match self.client.read(run, api::list_network_providers()).await {
            Err(error) if error.kind() == ErrorKind::Refused => Ok(false),
            other => other.map(|_| true),
        }
    }

    /// The engine hides from other accounts what they may not see, so only an administrator's "not found" counts.
    pub(crate) async fn check_sees_all(&self, run: &Run) -> Result<()> {
        let hint = "Use an administrator's account. If it is really gone, forget it with `terraform state rm`.";
        let doubt = Error::refused("it is either gone or hidden from this account").with_hint(hint);
        if self.is_administrator(run).await? { Ok(()) } else { Err(doubt) }
    }

    async fn whole_vm(&self, run: &Run, id: &str, mut vm: wire::Vm) -> Result<Vm> {
        let attachments = match vm.disk_attachments.take() {
            Some(followed) => followed,
            None => self.client.read(run, api::list_attachments(id)).await?,
        };
        let nics = match vm.nics.take() {
            Some(followed) => followed,
            None => self.client.read(run, api::list_nics(id)).await?,
        };
        let (tags, cdrom) = (self.tags(run, id, vm.tags.take()).await?, self.cdrom(run, id, vm.cdroms.take()).await?);
        let reported = match vm.reported_devices.take() {
            Some(followed) => followed,
            None if !convert::status(&vm)?.has_guest() => wire::ReportedDevices::default(),
            None => self.client.read(run, api::list_reported_devices(id)).await?,
        };
        let ip_addresses = convert::ip_addresses(&nics.nic, &reported.reported_device);
        let mut nics = self.nics(run, nics.nic).await?;
        let ports_unread = self.observe_ports(run, &mut nics).await?;
        let settings = self.settings(run, &vm).await?;
        let Summary { id, name, status, cluster, host, hardware, .. } = self.summary(run, &vm, &settings).await?;
        let (mark, comment) = VmMark::split(vm.comment.as_deref().unwrap_or_default());
        let may_have_run = match mark {
            Some(VmMark::Unfinished { started: false, .. }) if !status.has_guest() => {
                self.may_have_run(run, &id, vm.stop_time.clone()).await?
            }
            _ => true,
        };
        let template = match id_of(&vm.original_template).or(id_of(&vm.template)) {
            Some(id) => Some(name_in(&self.template_list(run).await?, id)),
            None => None,
        };
        Ok(Vm {
            id,
            name,
            description: vm.description.clone().unwrap_or_default(),
            comment: comment.to_owned(),
            mark,
            owner: vm.comment.as_deref().and_then(owner_in),
            status,
            may_have_run,
            cluster,
            host,
            template,
            cloned: id_of(&vm.template).is_none_or(|id| id == BLANK),
            os_type: vm.os.as_ref().and_then(|os| os.r#type.clone()),
            high_availability: vm.high_availability.as_ref().is_some_and(|switch| switch.enabled == Some(true)),
            delete_protected: vm.delete_protected == Some(true),
            tags,
            tags_hidden: self.hides_tags.load(Relaxed),
            pinned_hosts: self.pinned_hosts(run, &vm).await?,
            cdrom,
            hardware,
            staged: settings.staged,
            live_limits: settings.live_limits,
            other_staged: settings.other_staged,
            lost_by_staging: settings.lost_by_staging,
            video_needs_uefi: settings.video_needs_uefi,
            keeps_secrets: crate::first_boot::keeps_secrets(&vm),
            has_leftovers: false,
            keeps_firmware_data: None,
            static_addresses: Vec::new(),
            missing_buses: settings.missing_buses,
            ip_addresses: if status.has_guest() { ip_addresses } else { Vec::new() },
            disks: self.attached_disks(run, attachments.disk_attachment).await?,
            nics,
            ports_unread,
            cloud_instance: None,
            location: None,
        })
    }

    async fn tags(&self, run: &Run, id: &str, followed: Option<wire::Tags>) -> Result<Vec<String>> {
        let tags = match followed {
            Some(followed) => followed,
            None if self.hides_tags.load(Relaxed) => wire::Tags::default(),
            None => self.read_tags(run, id).await?,
        };
        let mut names: Vec<_> = tags.tag.into_iter().filter_map(|tag| tag.name).collect();
        names.sort();
        Ok(names)
    }

    /// Also learns whether the account may see tags.
    pub(crate) async fn read_tags(&self, run: &Run, id: &str) -> Result<wire::Tags> {
        let read = self.client.read(run, api::list_vm_tags(id)).await;
        self.hides_tags.fetch_or(read.as_ref().is_err_and(|error| error.kind() == ErrorKind::Refused), Relaxed);
        unless_forbidden(read)
    }

    async fn cdrom(&self, run: &Run, id: &str, followed: Option<wire::Cdroms>) -> Result<Option<Named>> {
        let drives = match followed {
            Some(followed) => followed,
            None => self.client.read(run, api::list_cdroms(id)).await?,
        };
        match drives.cdrom.iter().find_map(|drive| id_of(&drive.file).filter(|file| !file.is_empty())) {
            Some(file) => self.medium(run, file).await.map(Some),
            None => Ok(None),
        }
    }

    async fn pinned_hosts(&self, run: &Run, vm: &wire::Vm) -> Result<Vec<Named>> {
        let pinned = vm.placement_policy.as_ref().filter(|policy| policy.affinity.as_deref() == Some("pinned"));
        let Some(links) = pinned.and_then(|policy| policy.hosts.as_ref()) else { return Ok(Vec::new()) };
        let known = self.host_list(run).await?;
        let mut hosts: Vec<_> = links.host.iter().filter_map(|link| Some(name_in(&known, link.id.as_ref()?))).collect();
        hosts.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(hosts)
    }

    /// Any run moves the time of the VM's last stop, so the answer "no" holds while that stands.
    async fn may_have_run(&self, run: &Run, id: &str, stop_time: Option<serde_json::Value>) -> Result<bool> {
        let known = self.unused_vms.lock().get(id).cloned();
        if stop_time.is_some() && known.as_ref() == Some(&stop_time) {
            return Ok(false);
        }
        let may_have_run = match self.events_of(run, id).await {
            Err(error) if error.kind() == ErrorKind::Refused => true,
            events => convert::may_have_run(&events?),
        };
        if !may_have_run {
            self.note_unused(id, stop_time);
        }
        Ok(may_have_run)
    }

    pub(crate) fn note_unused(&self, id: &str, stop_time: Option<serde_json::Value>) {
        self.unused_vms.lock().insert(id.into(), stop_time);
    }

    async fn summary(&self, run: &Run, vm: &wire::Vm, settings: &Settings) -> Result<Summary> {
        let host = match id_of(&vm.host) {
            Some(id) => Some(name_in(&self.host_list(run).await?, id)),
            None => None,
        };
        Ok(Summary {
            id: required(vm.id.clone(), "a VM's `id`")?,
            name: required(vm.name.clone(), "a VM's `name`")?,
            status: convert::status(vm)?,
            cluster: name_in(&self.cluster_list(run).await?, required(id_of(&vm.cluster), "a VM's `cluster`")?),
            host,
            hardware: settings.hardware.clone(),
            reboot_required: settings.await_reboot(),
            is_restarting: VmMark::split(vm.comment.as_deref().unwrap_or_default()).0 == Some(VmMark::Restarting),
            location: None,
        })
    }

    pub(crate) async fn list_vms(&self, run: &Run, filter: &Filter) -> Result<Vec<Summary>> {
        let not_a_tag = |tag| Error::invalid(format!("`{tag}` is not a tag's name"));
        let tag = filter.tag.as_ref().map(|tag| search_term("tag", tag).ok_or_else(|| not_a_tag(tag))).transpose()?;
        let vms = match (&filter.name, tag) {
            (Some(name), None) => self.vms_named(run, name).await?,
            (name, search) => {
                let query = ListVmsQuery { case_sensitive: search.as_ref().map(|_| true), search };
                let mut vms = self.client.read(run, api::list_vms(query)).await?.vm;
                vms.retain(|vm| name.is_none() || vm.name.is_none() || vm.name == *name);
                vms
            }
        };
        let summaries = stream::iter(vms).map(|mut vm| async move {
            let flags = filter.is_rough.then(|| [vm.next_run_configuration_exists.take(), vm.run_once.take()]);
            let summary = self.summary(run, &vm, &self.settings(run, &vm).await?).await?;
            let reboot_required = flags.map_or(summary.reboot_required, |flags| flags.contains(&Some(true)));
            Ok(Summary { reboot_required, ..summary })
        });
        summaries.buffered(PARALLEL_READS).try_collect().await
    }

    pub(crate) async fn attached_disks(
        &self,
        run: &Run,
        attachments: Vec<wire::DiskAttachment>,
    ) -> Result<Vec<AttachedDisk>> {
        let mut disks = Vec::new();
        for attachment in attachments {
            let disk = match attachment.disk {
                Some(followed) if followed.alias.is_some() => followed,
                linked => {
                    let id = required(linked.and_then(|disk| disk.id).or(attachment.id), "an attachment's `id`")?;
                    self.client.read(run, api::get_disk(&id, GetDiskQuery::default())).await?
                }
            };
            disks.push(AttachedDisk {
                disk: self.disk(run, disk).await?,
                bus: keyword(&attachment.interface),
                bootable: attachment.bootable == Some(true),
                plugged: required(attachment.active, "an attachment's `active`")?,
                options: glebe_vm::DiskOptions {
                    discard: attachment.pass_discard,
                    read_only: attachment.read_only,
                    ..Default::default()
                },
            });
        }
        // The engine's order varies from one reply to the next.
        disks.sort_by(|a, b| (&a.disk.alias, &a.disk.id).cmp(&(&b.disk.alias, &b.disk.id)));
        Ok(disks)
    }

    pub(crate) async fn disk(&self, run: &Run, disk: wire::Disk) -> Result<Disk> {
        let domains = self.storage_list(run).await?;
        let places = disk.storage_domains.unwrap_or_default().storage_domain;
        let (mark, description) = DiskMark::split(disk.description.as_deref().unwrap_or_default());
        let (id, alias) = (required(disk.id, "a disk's `id`")?, required(disk.alias, "a disk's `alias`")?);
        Ok(Disk {
            standalone: convert::is_standalone_disk_id(&id, &alias),
            id,
            alias,
            description: description.to_owned(),
            mark,
            owner: disk.description.as_deref().and_then(owner_in),
            size: disk.provisioned_size.map(Size),
            storage: places.iter().filter_map(|place| Some(name_in(&domains, place.id.as_ref()?))).collect(),
            format: keyword(&disk.format),
            sparse: disk.sparse,
            shareable: disk.shareable == Some(true),
            backup: keyword(&disk.backup).unwrap_or(Backup::None),
        })
    }

    pub(crate) async fn nics(&self, run: &Run, listed: Vec<wire::Nic>) -> Result<Vec<Nic>> {
        let mut nics = Vec::new();
        for nic in listed {
            let (mut profile, mut on_sdn) = (None, false);
            if let Some(id) = id_of(&nic.vnic_profile) {
                let mut profiles = self.profile_list(run).await?;
                if !profiles.iter().any(|known| known.named.id == id) {
                    self.refresh();
                    profiles = self.profile_list(run).await?;
                }
                profile = Some(name_in(&profiles, id));
                on_sdn = profiles.iter().any(|known| known.named.id == id && known.on_sdn);
            }
            nics.push(Nic {
                id: required(nic.id, "a NIC's `id`")?,
                name: required(nic.name, "a NIC's `name`")?,
                profile,
                on_sdn,
                model: keyword(&nic.interface),
                mac: nic.mac.and_then(|mac| mac.address).map(|address| address.to_lowercase()),
                linked: nic.linked != Some(false),
                plugged: nic.plugged != Some(false),
                port: None,
            });
        }
        nics.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(nics)
    }

    pub(crate) async fn observe_disk(&self, run: &Run, id: &str) -> Result<Option<Disk>> {
        if !is_id(id) {
            return Ok(None);
        }
        match self.plain_disk(run, id).await? {
            Some(disk) => self.disk(run, disk).await.map(Some),
            None => self.confirm_gone(run).await,
        }
    }

    pub(crate) async fn list_disks(&self, run: &Run) -> Result<Vec<Disk>> {
        let mut disks = Vec::new();
        for disk in self.client.read(run, api::list_disks(ListDisksQuery::default())).await?.disk {
            if disk.content_type.as_deref().is_none_or(|content| content == "data") {
                disks.push(self.disk(run, disk).await?);
            }
        }
        Ok(disks)
    }

    /// The disks with this alias. Only a search can tell an unattached disk from a template's.
    pub(crate) async fn search_disks(&self, run: &Run, alias: &str, only_unattached: bool) -> Result<Vec<Disk>> {
        let terms: Vec<_> =
            search_term("alias", alias).into_iter().chain(only_unattached.then(|| UNATTACHED.into())).collect();
        let query = ListDisksQuery { search: (!terms.is_empty()).then(|| terms.join(" and ")) };
        let mut disks = Vec::new();
        for disk in self.client.read(run, api::list_disks(query)).await?.disk {
            disks.extend(Some(self.disk(run, disk).await?).filter(|disk| disk.alias == alias));
        }
        Ok(disks)
    }

    /// A search that goes wrong finds nothing, so the disk counts as free only if the search for free disks finds it.
    pub(crate) async fn disk_holders(&self, run: &Run, id: &str) -> Result<Vec<String>> {
        let query = ListDisksQuery { search: Some(format!("id={id} and {UNATTACHED}")) };
        let free = self.client.read(run, api::list_disks(query)).await?.disk;
        let disk = self.client.read(run, api::get_disk(id, GetDiskQuery { all_content: Some(true) })).await?;
        let mut names = Vec::new();
        for id in disk.vms.unwrap_or_default().vm.into_iter().filter_map(|vm| vm.id) {
            names.push(self.plain_vm(run, &id).await?.and_then(|vm| vm.name).unwrap_or(id));
        }
        if names.is_empty() && !free.iter().any(|disk| disk.id.as_deref() == Some(id)) {
            return self.visible_holders(run, id).await;
        }
        Ok(names)
    }
}

const UNATTACHED: &str = "number_of_vms=0";
