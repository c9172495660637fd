//! What one host offers. The daemon lists a pool as it last scanned it.

use std::sync::Arc;

use glebe_core::{Error, ErrorKind, Result, Run};
use glebe_vm::catalog::{Blueprint, Medium, StorageDomain, Template, VnicProfile};
use glebe_vm::{AttachedDisk, Demands, Disk, DiskBus, DiskOptions, Hardware, Named, Reference};

use crate::domain::{hardware, nics, tuning};
use crate::host::Host;
use crate::named;
use crate::observe::volume_name;
use crate::rpc::if_found;
use crate::shared::Age;
use crate::storage::{ISO, Pool, Volume, is_glebes_own, was_made_for_a_guest};
use crate::xml::Element;

/// The template of a VM that starts without a disk.
pub(crate) const BLANK: &str = "Blank";
/// The alias of the disk that a VM gets from its template.
pub(crate) const BOOT: &str = "boot";
/// The most that the daemon lists.
const MOST_DEVICES: u32 = 65536;

/// Nothing, where the daemon lacks a driver or that driver cannot tell.
pub(crate) fn where_offered<T: Default>(listed: Result<T>) -> Result<T> {
    match listed {
        Err(error) if !error.kind().is_transport() && error.kind() != ErrorKind::Cancelled => Ok(T::default()),
        other => other,
    }
}

fn profile(named: Named, vlan: Option<u64>) -> VnicProfile {
    VnicProfile { network: named.clone(), named, data_center: None, vlan, on_sdn: false }
}

impl Host<'_> {
    pub(crate) async fn templates(self, run: &Run) -> Result<Vec<Template>> {
        let volumes = self.volume_handles(run, Age::Recent).await?;
        let files = volumes.iter().filter(|volume| volume.key.starts_with('/') && !is_glebes_own(&volume.name));
        let template = |named: Named| Template {
            family_id: named.id.clone(),
            named,
            version: 1,
            version_name: String::new(),
            data_center: None,
        };
        Ok(files.map(|volume| volume_name(&volume.key)).chain([named(BLANK)]).map(template).collect())
    }

    pub(crate) async fn blueprint(self, run: &Run, template_id: &str) -> Result<Blueprint> {
        self.capabilities(run).await?;
        let mut disks = Vec::new();
        if template_id != BLANK {
            let disk = Disk { alias: BOOT.into(), ..self.template_volume(run, template_id).await?.to_disk() };
            let options = DiskOptions::default();
            disks.push(AttachedDisk { disk, bus: Some(DiskBus::Virtio), bootable: true, plugged: true, options });
        }
        Ok(Blueprint {
            template: volume_name(template_id),
            os_type: None,
            hardware: hardware::initial(),
            missing_buses: vec![DiskBus::Ide],
            disks,
            nics: Vec::new(),
        })
    }

    pub(crate) async fn storage_domains(self, run: &Run) -> Result<Vec<StorageDomain>> {
        let pools = self.running_pools(run, Age::Recent).await?;
        let domain = |pool: &Pool| StorageDomain {
            named: named(&pool.handle.name),
            data_center: None,
            backing: pool.kind.clone(),
            available: Some(pool.available),
            is_default: pools.len() == 1 || pool.handle.name == "default",
        };
        Ok(pools.iter().map(domain).collect())
    }

    pub(crate) async fn profiles(self, run: &Run) -> Result<Vec<VnicProfile>> {
        Ok(self.readings.profiles.get(Age::Recent, Box::pin(self.read_profiles(run))).await?.to_vec())
    }

    async fn read_profiles(self, run: &Run) -> Result<Vec<VnicProfile>> {
        let mut all = Vec::new();
        for network in where_offered(self.client.networks(run, true, 0).await)? {
            let xml = Element::parse(&where_offered(self.client.network_xml(run, &network, 0).await)?).ok();
            let vlan =
                xml.and_then(|xml| xml.find("vlan").filter(|it| !it.is("trunk", "yes"))?.find("tag")?.number("id"));
            all.push(profile(nics::profile("network", &network.name), vlan));
        }
        for interface in where_offered(self.client.interfaces(run).await)? {
            // A network that is named after its bridge stands for it.
            if !all.iter().any(|known| known.named.name == interface.name) {
                let xml = where_offered(self.client.interface_xml(run, &interface).await)?;
                let is_bridge = Element::parse(&xml).is_ok_and(|xml| xml.is("type", "bridge"));
                all.extend(is_bridge.then(|| profile(nics::profile("bridge", &interface.name), None)));
            }
        }
        all.push(profile(named(nics::USER), None));
        Ok(all)
    }

    /// A driver that is down must not read as "no such network". Without one for interfaces, a bridge is taken by its id.
    pub(crate) async fn unlisted_profile(self, run: &Run, reference: &Reference) -> Result<Option<VnicProfile>> {
        let cannot_list = |what: &str, error: Error, hint: &str| match error.kind() {
            ErrorKind::Refused | ErrorKind::Failed => {
                Error::failed(format!("libvirt cannot list its {what}")).caused_by(error).with_hint(hint)
            }
            _ => error,
        };
        let interfaces = self.client.interfaces(run).await;
        if let Some(bridge) = reference.id.as_ref().and_then(|id| id.strip_prefix("bridge:")) {
            return Ok(interfaces.is_err().then(|| profile(nics::profile("bridge", bridge), None)));
        }
        let networks = self.client.networks(run, true, 0).await;
        networks
            .map_err(|error| cannot_list("networks", error, "Install its network driver, and start `virtnetworkd`."))?;
        let hint = "If this is a bridge, write `vnic_profile_id = \"bridge:NAME\"`. It has no network of that name.";
        interfaces.map(|_| None).map_err(|error| cannot_list("bridges", error, hint))
    }

    /// Refuses a profile through which no guest could start here.
    pub(crate) async fn check_connects(self, run: &Run, profile_id: &str) -> Result<()> {
        if let Some(name) = profile_id.strip_prefix("network:") {
            let Some(network) = if_found(self.client.network_by_name(run, name).await)? else {
                return Err(Error::refused(format!("It has no network `{name}`.")));
            };
            if !self.client.is_network_active(run, &network).await? {
                return Err(Error::refused(format!(
                    "The network is not running. Start it with `virsh net-start {name}`."
                )));
            }
        }
        let bridge = profile_id.strip_prefix("bridge:").and_then(|rest| rest.split(nics::TAGGED).next());
        if let Some(name) = bridge.filter(|_| self.site.is_cluster) {
            let all = where_offered(self.client.interfaces(run).await)?;
            if !all.is_empty() && all.iter().all(|interface| interface.name != name) {
                return Err(Error::refused(format!("It has no bridge `{name}`.")));
            }
        }
        Ok(())
    }

    pub(crate) async fn media(self, run: &Run) -> Result<Vec<Medium>> {
        let volumes = self.volumes(run, |_| true).await?;
        // A seed holds a guest's secrets, and a guest can make its own disk look like a disc.
        let is_private = |name: &str| is_glebes_own(name) || was_made_for_a_guest(name);
        let discs = volumes.iter().filter(|it| it.format == ISO && !is_private(&it.handle.name));
        Ok(discs.map(|it| Medium { named: volume_name(&it.path) }).collect())
    }

    /// What it can give a new VM.
    pub(crate) async fn capabilities(self, run: &Run) -> Result<Arc<Element>> {
        let read = async {
            let kind = self.site.domain_type();
            match self.client.domain_capabilities(run, None, Some("x86_64"), Some("q35"), Some(kind)).await {
                Err(error) if !self.site.emulates && matches!(error.kind(), ErrorKind::Refused | ErrorKind::Failed) => {
                    let own = Element::parse(&self.client.capabilities(run).await?)?;
                    let remedy = match own.text_at("host/cpu/arch").filter(|arch| *arch != "x86_64") {
                        Some(arch) => format!("Glebe makes only x86 guests, and the host is {arch}."),
                        None => "Turn virtualization on in its firmware, and let libvirt use /dev/kvm.".into(),
                    };
                    Err(Error::refused("the host cannot run x86 guests with KVM").caused_by(error).with_hint(format!(
                        "{remedy} To emulate instead, which is much slower, set `accelerator = \"tcg\"` in the profile."
                    )))
                }
                other => Element::parse(&other?),
            }
        };
        self.readings.capabilities.get(Age::Recent, Box::pin(read)).await
    }

    pub(crate) async fn demands(self, run: &Run) -> Result<Demands> {
        let offered = where_offered(self.capabilities(run).await.map(Some))?;
        // A libvirt before 8.0 does not say.
        let lacks_emulator = offered.as_ref().and_then(|it| it.find("devices/tpm")).is_some_and(|tpm| {
            !tpm.all("enum").flat_map(|choice| choice.all("value")).any(|value| value.text() == "emulator")
        });
        let no_tpm = lacks_emulator.then(|| "the host lacks `swtpm` and `swtpm_setup`, which emulate one".into());
        Ok(Demands { no_tpm, ..Demands::default() })
    }

    /// Refuses what `to` has beyond `from`, if a guest could not start here with it.
    pub(crate) async fn check_hardware(self, run: &Run, from: &Hardware, to: &Hardware) -> Result<()> {
        if let Some(model) = to.cpu_model.as_deref().filter(|_| to.cpu_model != from.cpu_model) {
            let offered = self.capabilities(run).await?;
            let modes = || {
                offered.find("cpu").into_iter().flat_map(|cpu| cpu.all("mode")).filter(|it| it.is("supported", "yes"))
            };
            let models = modes().filter(|it| it.is("name", "custom")).flat_map(|it| it.all("model"));
            let models = models.filter(|it| !it.is("usable", "no")).map(Element::text);
            let modes =
                modes().filter_map(|mode| mode.attribute("name")).filter(|name| tuning::CPU_MODES.contains(name));
            let usable: Vec<_> = modes.chain(models).collect();
            if !usable.contains(&model) {
                let hint = glebe_core::text::suggest(model, usable);
                return Err(Error::refused(format!("It cannot give a guest the CPU model `{model}`. {hint}")));
            }
        }
        if let Some(page) =
            to.hugepages.filter(|page| page.0 > 0 && (to.hugepages, to.memory) != (from.hugepages, from.memory))
        {
            let own = Element::parse(&self.client.capabilities(run).await?)?;
            let cells = own.find("host/topology/cells").into_iter().flat_map(|cells| cells.all("cell"));
            let pools = cells.flat_map(|cell| cell.all("pages")).filter(|it| it.number("size") == Some(page.0 / 1024));
            let (reserved, needed) =
                (pools.filter_map(|it| it.text().parse::<u64>().ok()).sum::<u64>(), to.memory.0 / page.0);
            if reserved < needed {
                return Err(Error::refused(format!(
                    "It has reserved {reserved} huge pages of {page}, and this needs {needed}."
                )));
            }
        }
        for address in
            to.host_devices.iter().flatten().filter(|it| !from.host_devices.iter().flatten().any(|old| old == *it))
        {
            let all = where_offered(self.client.list_devices(run, Some("pci"), MOST_DEVICES).await.map(Some))?;
            if all.is_some_and(|all| !all.contains(&format!("pci_{}", address.replace([':', '.'], "_")))) {
                return Err(Error::refused(format!("It has no PCI device {address}.")));
            }
            let domains = self.domains(run, Age::Fresh).await?;
            if let Some(user) =
                domains.iter().find(|it| it.is_active() && tuning::host_devices(it.current()).contains(address))
            {
                return Err(Error::refused(format!("Its device {address} is in use by `{}`.", user.name())));
            }
        }
        Ok(())
    }

    /// The volume, if a copy of it would be a whole disk.
    pub(crate) async fn template_volume(self, run: &Run, path: &str) -> Result<Volume> {
        let volume = self.existing_volume(run, path).await?;
        let unfit = |why: &str, hint: &str| Error::refused(format!("`{}` {why}", volume.handle.name)).with_hint(hint);
        if volume.format == ISO {
            return Err(unfit("is the image of a CD", "Make the VM from `Blank`, and give the image to `cdrom`."));
        }
        if self.is_unfinished(run, path).await? {
            return Err(unfit("is not completely uploaded", "Use the `glebe_image`'s `id` as `template_id`."));
        }
        self.check_format_is_true(run, &volume, None).await?;
        for age in [Age::Recent, Age::Fresh] {
            let domains = self.domains(run, age).await?;
            let is_user = |domain: &&crate::domain::Domain| domain.running.is_some() && domain.writes_to(path);
            match domains.iter().find(is_user) {
                Some(user) if age == Age::Fresh => {
                    return Err(unfit(
                        &format!("is a disk of `{}`, which runs", user.name()),
                        "Shut that VM down first.",
                    ));
                }
                Some(_) => {}
                None => break,
            }
        }
        Ok(volume)
    }
}
