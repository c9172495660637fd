//! What a spec can refer to on a host. Nothing is cached here, but the daemon lists a pool as it last scanned it.

use std::sync::atomic::Ordering;

use async_trait::async_trait;
use glebe_core::{Error, ErrorKind, Result, Run, Size};
use glebe_vm::catalog::{Blueprint, Cluster, Host, Medium, StorageDomain, Template, VnicProfile};
use glebe_vm::{AttachedDisk, Catalog, Demands, Disk, DiskBus, Hosting, Named};

use crate::domain::{hardware, nics};
use crate::observe::volume_name;
use crate::rpc::flag;
use crate::storage::{ISO, Pool, Volume, is_glebes_own};
use crate::xml::Element;
use crate::{Libvirt, cluster, named};

/// The template of a VM that starts without a disk.
pub(crate) const BLANK: &str = "Blank";
/// The alias of the disk that a VM gets from its template.
pub(crate) const BOOT: &str = "boot";

#[async_trait]
impl Catalog for Libvirt {
    async fn clusters(&self, _: &Run) -> Result<Vec<Cluster>> {
        Ok(vec![Cluster { named: cluster(), data_center: cluster() }])
    }

    async fn hosts(&self, run: &Run) -> Result<Vec<Host>> {
        let node = self.client.node(run).await?;
        Ok(vec![Host {
            named: self.host.clone(),
            cluster_id: cluster().id,
            address: None,
            status: Some("up".into()),
            cpus: Some(node.cpus.into()),
            memory: Some(Size(node.kib.saturating_mul(1024))),
            free_memory: Some(Size(self.client.free_memory(run).await?)),
        }])
    }

    async fn templates(&self, run: &Run) -> Result<Vec<Template>> {
        let volumes = self.volume_handles(run).await?;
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

    async fn blueprint(&self, run: &Run, template_id: &str) -> Result<Blueprint> {
        self.check_accelerator(run).await?;
        let mut disks = Vec::new();
        if template_id != BLANK {
            let disk = Disk { alias: BOOT.into(), ..self.template_volume(run, template_id).await?.to_disk() };
            disks.push(AttachedDisk { disk, bus: Some(DiskBus::Virtio), bootable: true, plugged: true });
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

    async fn storage_domains(&self, run: &Run) -> Result<Vec<StorageDomain>> {
        let pools = self.pools(run, flag::ONLY_ACTIVE_POOLS).await?;
        let domain = |pool: &Pool| StorageDomain {
            named: named(&pool.handle.name),
            data_center: None,
            backing: pool.kind.clone(),
            available: Some(pool.available),
            is_default: pools.len() == 1 || pool.handle.name == "default",
        };
        Ok(pools.iter().map(domain).collect())
    }

    async fn vnic_profiles(&self, run: &Run, _: Option<&str>) -> Result<Vec<VnicProfile>> {
        let networks = where_offered(self.client.networks(run, true, 0).await)?;
        let mut all: Vec<_> = networks.iter().map(|network| nics::profile("network", &network.name)).collect();
        for interface in where_offered(self.client.interfaces(run).await)? {
            // A network that is named after its bridge stands for it.
            if !all.iter().any(|known| known.name == interface.name) {
                let xml = where_offered(self.client.interface_xml(run, &interface).await)?;
                let is_bridge = Element::parse(&xml).is_ok_and(|xml| xml.is("type", "bridge"));
                all.extend(is_bridge.then(|| nics::profile("bridge", &interface.name)));
            }
        }
        all.push(named(nics::USER));
        let profile =
            |named: Named| VnicProfile { network: named.clone(), named, data_center: None, vlan: None, on_sdn: false };
        Ok(all.into_iter().map(profile).collect())
    }

    async fn media(&self, run: &Run) -> Result<Vec<Medium>> {
        let volumes = self.volumes(run, |_| true).await?;
        Ok(volumes.iter().filter(|it| it.format == ISO).map(|it| Medium { named: volume_name(&it.path) }).collect())
    }

    async fn os_types(&self, _: &Run) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn refresh(&self) {
        self.must_rescan.store(true, Ordering::Relaxed);
    }
}

/// Nothing, where the daemon lacks a driver or that driver cannot tell.
pub(crate) fn where_offered<T: Default>(listed: Result<T>) -> Result<T> {
    match listed {
        Err(error) if !error.kind().is_transport() && error.kind() != ErrorKind::Cancelled => Ok(T::default()),
        other => other,
    }
}

impl Libvirt {
    async fn check_accelerator(&self, run: &Run) -> Result<()> {
        let kind = self.hypervisor();
        match self.client.domain_capabilities(run, None, Some("x86_64"), Some("q35"), Some(kind)).await {
            Err(error) if !self.emulates && matches!(error.kind(), ErrorKind::Refused | ErrorKind::Failed) => {
                Err(Error::refused("the host cannot run x86 guests with KVM").caused_by(error).with_hint(
                    "Turn virtualization on in its firmware, and let libvirt use /dev/kvm. To emulate instead, which \
                     is much slower, set `accelerator = \"tcg\"` in the profile.",
                ))
            }
            other => other.map(drop),
        }
    }

    pub(crate) async fn host_demands(&self, run: &Run) -> Result<Demands> {
        let asked = self.client.domain_capabilities(run, None, Some("x86_64"), Some("q35"), Some(self.hypervisor()));
        let offered = where_offered(asked.await.map(Some))?.as_deref().map(Element::parse).transpose()?;
        // A libvirt before 8.0 does not say.
        let lacks_emulator = offered.as_ref().and_then(|it| it.find("devices/tpm")).is_some_and(|tpm| {
            !tpm.all("enum").flat_map(|choice| choice.all("value")).any(|value| value.text() == "emulator")
        });
        let no_tpm = lacks_emulator.then(|| "the host lacks `swtpm` and `swtpm_setup`, which emulate one".into());
        Ok(Demands { no_tpm, ..Demands::default() })
    }

    /// The volume, if a copy of it would be a whole disk.
    pub(crate) async fn template_volume(&self, run: &Run, path: &str) -> Result<Volume> {
        let volume = self.existing_volume(run, path).await?;
        let unfit = |why: &str, hint: &str| Error::refused(format!("`{}` {why}", volume.handle.name)).with_hint(hint);
        if volume.format == ISO {
            return Err(unfit("is the image of a CD", "Make the VM from `Blank`, and give the image to `cdrom`."));
        }
        if self.is_unfinished(run, path).await? {
            return Err(unfit("is not completely uploaded", "Use the `glebe_image`'s `id` as `template_id`."));
        }
        let domains = self.domains(run).await?;
        match domains.iter().find(|domain| domain.disk(path).is_some_and(|disk| disk.running.is_some())) {
            Some(user) => {
                Err(unfit(&format!("is a disk of `{}`, which runs", user.name()), "Shut that VM down first."))
            }
            None => Ok(volume),
        }
    }
}
