//! The engine's clusters, hosts, templates, storage and networks, each fetched once and then served from memory.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use glebe_core::{ErrorKind, Result, Run, Size};
use glebe_vm::catalog::{Blueprint, Cluster, Host, Medium, StorageDomain, Template, VnicProfile};
use glebe_vm::{Catalog, Named};
use tokio::sync::Mutex;

use crate::Ovirt;
use crate::api::{operations as api, types as wire};
use crate::convert::{self, id_of, required};

/// A listing this young is not fetched again to confirm a miss, or a thousand VMs would each do so.
const FRESH: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Inventory {
    data_centers: Cache<(), Vec<Named>>,
    clusters: Cache<(), Vec<Cluster>>,
    hosts: Cache<(), Vec<Host>>,
    templates: Cache<(), Vec<Template>>,
    blueprints: Cache<String, Blueprint>,
    initializations: Cache<String, wire::Initialization>,
    storage: Cache<(), Vec<StorageDomain>>,
    profiles: Cache<(), Vec<VnicProfile>>,
    media: Cache<String, Named>,
    cluster_networks: Cache<String, Vec<wire::Network>>,
    /// What was fetched before this moment must be fetched again.
    expiry: parking_lot::Mutex<Option<Instant>>,
}

/// The lock is held during a fetch, so that tasks which ask at the same time share it.
pub(crate) struct Cache<Key, Value>(Mutex<HashMap<Key, (Instant, Arc<Value>)>>);

impl<Key, Value> Default for Cache<Key, Value> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl Inventory {
    pub(crate) async fn get<Key: Eq + std::hash::Hash, Value>(
        &self,
        cache: &Cache<Key, Value>,
        key: Key,
        fetch: impl Future<Output = Result<Value>>,
    ) -> Result<Arc<Value>> {
        let mut entries = cache.0.lock().await;
        let expiry = *self.expiry.lock();
        if let Some((_, value)) = entries.get(&key).filter(|(fetched, _)| expiry.is_none_or(|expiry| *fetched > expiry))
        {
            return Ok(Arc::clone(value));
        }
        // Boxed, so that the common case of a hit does not carry the fetch's large future around.
        let asked = Instant::now();
        let value = Arc::new(Box::pin(fetch).await?);
        entries.insert(key, (asked, Arc::clone(&value)));
        Ok(value)
    }
}

fn named(id: Option<String>, name: Option<String>) -> Result<Named> {
    let id = required(id, "an object's `id`")?;
    Ok(Named { name: name.unwrap_or_else(|| id.clone()), id })
}

/// Nothing, in place of a refusal: an account that manages VMs need not be allowed to see all else.
pub(crate) fn unless_forbidden<T: Default>(read: Result<T>) -> Result<T> {
    read.or_else(|error| if error.kind() == ErrorKind::Refused { Ok(T::default()) } else { Err(error) })
}

/// The object with this id. One that the account may not see is named by its id.
pub(crate) fn among<'a>(mut known: impl Iterator<Item = &'a Named>, id: &str) -> Named {
    known.find(|named| named.id == id).cloned().unwrap_or_else(|| Named { id: id.into(), name: id.into() })
}

impl Ovirt {
    /// Drops every listing, after a write to something that they hold.
    pub(crate) fn forget_inventory(&self) {
        *self.inventory.expiry.lock() = Some(Instant::now());
    }

    pub(crate) async fn data_centers(&self, run: &Run) -> Result<Arc<Vec<Named>>> {
        let fetch = async {
            let listed = self.client.read(run, api::list_data_centers()).await?.data_center;
            listed.into_iter().map(|data_center| named(data_center.id, data_center.name)).collect()
        };
        self.inventory.get(&self.inventory.data_centers, (), fetch).await
    }

    pub(crate) async fn cluster_list(&self, run: &Run) -> Result<Arc<Vec<Cluster>>> {
        let fetch = async {
            let data_centers = self.data_centers(run).await?;
            let convert = |cluster: wire::Cluster| {
                let data_center =
                    id_of(&cluster.data_center).map(|id| among(data_centers.iter(), id)).unwrap_or_default();
                Ok(Cluster { named: named(cluster.id, cluster.name)?, data_center })
            };
            self.client.read(run, api::list_clusters()).await?.cluster.into_iter().map(convert).collect()
        };
        self.inventory.get(&self.inventory.clusters, (), fetch).await
    }

    pub(crate) async fn host_list(&self, run: &Run) -> Result<Arc<Vec<Host>>> {
        let fetch = async {
            let listed = unless_forbidden(self.client.read(run, api::list_hosts()).await)?.host;
            let convert = |host: wire::Host| {
                let cluster_id = id_of(&host.cluster).unwrap_or_default().to_owned();
                let cpu = host.cpu.and_then(|cpu| cpu.topology);
                Ok(Host {
                    named: named(host.id, host.name)?,
                    cluster_id,
                    address: host.address,
                    status: host.status,
                    cpus: cpu.and_then(|cpu| cpu.sockets?.checked_mul(cpu.cores?)?.checked_mul(cpu.threads?)),
                    memory: host.memory.map(Size),
                    free_memory: host.max_scheduling_memory.map(Size),
                })
            };
            listed.into_iter().map(convert).collect()
        };
        self.inventory.get(&self.inventory.hosts, (), fetch).await
    }

    pub(crate) async fn template_list(&self, run: &Run) -> Result<Arc<Vec<Template>>> {
        let fetch = async {
            let clusters = self.cluster_list(run).await?;
            let convert = |template: wire::Template| {
                let named = named(template.id, template.name)?;
                let version = template.version.unwrap_or_default();
                let cluster = clusters.iter().find(|cluster| id_of(&template.cluster) == Some(&cluster.named.id));
                Ok(Template {
                    family_id: id_of(&version.base_template).unwrap_or(&named.id).to_owned(),
                    version: version.version_number.unwrap_or_default(),
                    version_name: version.version_name.unwrap_or_default(),
                    data_center: cluster.map(|cluster| cluster.data_center.clone()),
                    named,
                })
            };
            self.client.read(run, api::list_templates()).await?.template.into_iter().map(convert).collect()
        };
        self.inventory.get(&self.inventory.templates, (), fetch).await
    }

    pub(crate) async fn storage_list(&self, run: &Run) -> Result<Arc<Vec<StorageDomain>>> {
        let fetch = async {
            let data_centers = self.data_centers(run).await?;
            let convert = |domain: wire::StorageDomain| {
                let attached_to = domain.data_centers.and_then(|list| list.data_center.into_iter().next()?.id);
                Ok(StorageDomain {
                    named: named(domain.id, domain.name)?,
                    data_center: attached_to.map(|id| among(data_centers.iter(), &id)),
                    backing: domain.storage.and_then(|storage| storage.r#type).unwrap_or_default(),
                    available: domain.available.map(Size),
                    is_default: domain.master == Some(true),
                })
            };
            let holds_disks =
                |domain: &wire::StorageDomain| !matches!(domain.r#type.as_deref(), Some("iso" | "export" | "image"));
            let listed = self.client.read(run, api::list_storage_domains()).await?.storage_domain;
            listed.into_iter().filter(holds_disks).map(convert).collect()
        };
        self.inventory.get(&self.inventory.storage, (), fetch).await
    }

    pub(crate) async fn profile_list(&self, run: &Run) -> Result<Arc<Vec<VnicProfile>>> {
        let fetch = async {
            let data_centers = self.data_centers(run).await?;
            let networks = self.client.read(run, api::list_networks()).await?.network;
            let convert = |profile: wire::VnicProfile| {
                let network_id = required(id_of(&profile.network), "a vNIC profile's `network`")?;
                let network = networks.iter().find(|network| network.id.as_deref() == Some(network_id));
                Ok(VnicProfile {
                    network: named(Some(network_id.into()), network.and_then(|network| network.name.clone()))?,
                    data_center: network
                        .and_then(|network| id_of(&network.data_center))
                        .map(|id| among(data_centers.iter(), id)),
                    vlan: network.and_then(|network| network.vlan.as_ref()?.id),
                    on_sdn: network.is_some_and(|network| network.external_provider.is_some()),
                    named: named(profile.id, profile.name)?,
                })
            };
            self.client.read(run, api::list_vnic_profiles()).await?.vnic_profile.into_iter().map(convert).collect()
        };
        self.inventory.get(&self.inventory.profiles, (), fetch).await
    }

    async fn fetch_blueprint(&self, run: &Run, id: &str) -> Result<Blueprint> {
        let template =
            self.client.read(run, api::get_template(id, api::GetTemplateQuery { all_content: Some(true) })).await?;
        let attachments = self.client.read(run, api::list_template_attachments(id)).await?.disk_attachment;
        let nics = self.client.read(run, api::list_template_nics(id)).await?.nic;
        let wire::Template { id, name, memory, memory_policy, cpu, os, bios, tpm_enabled, .. } = template;
        let as_vm = wire::Vm { memory, memory_policy, cpu, os, bios, tpm_enabled, ..wire::Vm::default() };
        Ok(Blueprint {
            template: named(id, name)?,
            os_type: as_vm.os.as_ref().and_then(|os| os.r#type.clone()),
            hardware: convert::hardware(&as_vm)?,
            missing_buses: convert::missing_buses(&as_vm),
            disks: self.attached_disks(run, attachments).await?,
            nics: self.nics(run, nics).await?,
        })
    }

    /// What the template would have its copies told at their first boot.
    pub(crate) async fn template_initialization(&self, run: &Run, id: &str) -> Result<wire::Initialization> {
        let fetch =
            async { Ok(self.plain_template(run, id).await?.and_then(|it| it.initialization).unwrap_or_default()) };
        self.inventory.get(&self.inventory.initializations, id.to_owned(), fetch).await.map(Arc::unwrap_or_clone)
    }

    /// The medium with this id. A file of an ISO domain has its name for an id.
    pub(crate) async fn medium(&self, run: &Run, id: &str) -> Result<Named> {
        let fetch = async {
            let disk = if convert::is_id(id) { unless_forbidden(self.plain_disk(run, id).await)? } else { None };
            named(Some(id.into()), disk.and_then(|disk| disk.alias))
        };
        self.inventory.get(&self.inventory.media, id.to_owned(), fetch).await.map(Arc::unwrap_or_clone)
    }

    /// Whether the domain is on block storage, where fewer disk formats work.
    pub(crate) async fn is_block_storage(&self, run: &Run, id: &str) -> Result<bool> {
        let domains = self.storage_list(run).await?;
        Ok(domains.iter().any(|domain| domain.named.id == id && matches!(domain.backing.as_str(), "iscsi" | "fcp")))
    }
}

#[async_trait]
impl Catalog for Ovirt {
    async fn clusters(&self, run: &Run) -> Result<Vec<Cluster>> {
        Ok(self.cluster_list(run).await?.to_vec())
    }

    async fn hosts(&self, run: &Run) -> Result<Vec<Host>> {
        Ok(self.host_list(run).await?.to_vec())
    }

    async fn templates(&self, run: &Run) -> Result<Vec<Template>> {
        Ok(self.template_list(run).await?.to_vec())
    }

    async fn blueprint(&self, run: &Run, template_id: &str) -> Result<Blueprint> {
        let fetch = self.fetch_blueprint(run, template_id);
        self.inventory.get(&self.inventory.blueprints, template_id.to_owned(), fetch).await.map(Arc::unwrap_or_clone)
    }

    async fn storage_domains(&self, run: &Run) -> Result<Vec<StorageDomain>> {
        Ok(self.storage_list(run).await?.to_vec())
    }

    async fn vnic_profiles(&self, run: &Run, cluster_id: Option<&str>) -> Result<Vec<VnicProfile>> {
        let mut profiles = self.profile_list(run).await?.to_vec();
        if let Some(id) = cluster_id {
            let fetch = async { Ok(self.client.read(run, api::list_cluster_networks(id)).await?.network) };
            let networks = self.inventory.get(&self.inventory.cluster_networks, id.to_owned(), fetch).await?;
            profiles.retain(|profile| networks.iter().any(|network| network.id.as_ref() == Some(&profile.network.id)));
        }
        Ok(profiles)
    }

    async fn media(&self, run: &Run) -> Result<Vec<Medium>> {
        self.whole_isos(run).await?.into_iter().map(|disk| Ok(Medium { named: named(disk.id, disk.alias)? })).collect()
    }

    async fn os_types(&self, run: &Run) -> Result<Vec<String>> {
        Ok(self.systems(run).await?.iter().filter_map(|system| system.name.clone()).collect())
    }

    fn refresh(&self) {
        let mut expiry = self.inventory.expiry.lock();
        *expiry = Instant::now().checked_sub(FRESH).max(*expiry);
    }
}
