//! What a VM can refer to: availability zones as clusters, images as templates, and subnets as vNIC profiles.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use glebe_core::{Error, Result, Run, Size};
use glebe_vm::catalog::{Blueprint, Cluster, Host, Medium, StorageDomain, Template, VnicProfile};
use glebe_vm::{Catalog, DiskMark, Named};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::Ucloud;
use crate::api::operations::{ListImagesQuery, list_images, list_subnets};
use crate::api::types as wire;
use crate::convert::{self, BOOT_ALIAS, MISSING_BUSES, STORAGE, named, needed, storage};

/// The least that UCloud sells as a boot disk, in GiB.
const SMALLEST_BOOT_DISK: u64 = 20;

/// An image in one availability zone.
#[derive(Clone, Debug)]
pub struct Image {
    /// Its id and name.
    pub named: Named,
    /// Its zone.
    pub zone: String,
    /// `base`, `business` or `custom`.
    pub image_type: String,
    /// `linux` or `windows`.
    pub os_type: String,
    /// The name of its system.
    pub os_name: String,
    /// Its size in GiB.
    pub size: u64,
    /// When it was made, in seconds since 1970.
    pub created: u64,
    /// Whether it reads user data.
    pub has_cloud_init: bool,
}

impl Image {
    fn of(image: wire::Image) -> Option<Self> {
        Some(Self {
            named: Named { id: image.image_id?, name: image.image_name? },
            zone: image.zone?,
            image_type: image.image_type.unwrap_or_default().to_lowercase(),
            os_type: image.os_type.unwrap_or_default().to_lowercase(),
            os_name: image.os_name.unwrap_or_default(),
            size: image.image_size.unwrap_or_default(),
            created: image.create_time.unwrap_or_default(),
            has_cloud_init: image.features.iter().any(|feature| feature == "CloudInit"),
        })
    }
}

#[derive(Default)]
struct Listings {
    images: OnceCell<Vec<Image>>,
    subnets: OnceCell<Vec<wire::Subnet>>,
}

#[derive(Default)]
pub(crate) struct Cache {
    listings: Mutex<Arc<Listings>>,
    /// By id. A region has hundreds of images, and its hosts use a few.
    image_names: tokio::sync::Mutex<HashMap<String, String>>,
}

impl Ucloud {
    fn listings(&self) -> Arc<Listings> {
        Arc::clone(&self.cache.listings.lock())
    }

    /// The images that hosts can be made from.
    pub async fn images(&self, run: &Run) -> Result<Vec<Image>> {
        let list = || async {
            let all = self.client.read(run, list_images(ListImagesQuery::default())).await?.into_iter();
            Ok(all.filter(|image| image.state.as_deref() == Some("Available")).filter_map(Image::of).collect())
        };
        self.listings().images.get_or_try_init(list).await.cloned()
    }

    pub(crate) async fn image(&self, run: &Run, id: &str) -> Result<Image> {
        let found = self.images(run).await?.into_iter().find(|image| image.named.id == id);
        found.ok_or_else(|| Error::refused(format!("there is no image `{id}`")))
    }

    /// One that is gone keeps its id as its name.
    pub(crate) async fn name_image(&self, run: &Run, id: String) -> Result<Named> {
        let mut names = self.cache.image_names.lock().await;
        if !names.contains_key(&id) {
            let found = self.client.read(run, list_images(ListImagesQuery { image_id: Some(id.clone()) })).await?;
            names
                .insert(id.clone(), found.into_iter().find_map(|image| image.image_name).unwrap_or_else(|| id.clone()));
        }
        Ok(Named { name: names.get(&id).cloned().unwrap_or_default(), id })
    }

    async fn subnets(&self, run: &Run) -> Result<Vec<wire::Subnet>> {
        self.listings().subnets.get_or_try_init(|| self.client.read(run, list_subnets(&[]))).await.cloned()
    }

    pub(crate) async fn subnet(&self, run: &Run, id: &str) -> Result<Option<wire::Subnet>> {
        let pick = |all: Vec<wire::Subnet>| all.into_iter().find(|subnet| subnet.subnet_id.as_deref() == Some(id));
        if let Some(known) = pick(self.subnets(run).await?) {
            return Ok(Some(known));
        }
        self.refresh();
        self.subnets(run).await.map(pick)
    }
}

#[async_trait]
impl Catalog for Ucloud {
    async fn clusters(&self, _: &Run) -> Result<Vec<Cluster>> {
        Ok(self.zones().map(|zone| Cluster { named: named(zone), data_center: named(zone) }).collect())
    }

    async fn hosts(&self, _: &Run) -> Result<Vec<Host>> {
        self.quota_as_host().map(|host| vec![host])
    }

    async fn templates(&self, run: &Run) -> Result<Vec<Template>> {
        let template = |Image { named: own, zone, .. }: Image| Template {
            family_id: own.id.clone(),
            named: own,
            version: 1,
            version_name: String::new(),
            data_center: Some(named(&zone)),
        };
        Ok(self.images(run).await?.into_iter().map(template).collect())
    }

    async fn blueprint(&self, run: &Run, template_id: &str) -> Result<Blueprint> {
        let image = self.image(run, template_id).await?;
        let size = image.size.max(SMALLEST_BOOT_DISK).checked_next_multiple_of(10).unwrap_or(image.size);
        let mut boot = convert::disk(template_id, BOOT_ALIAS, size, storage(&image.zone, STORAGE[0].0));
        boot.mark = Some(DiskMark::BuiltIn);
        Ok(Blueprint {
            template: image.named,
            os_type: None,
            // UCloud's own default is four times this, and costs accordingly.
            hardware: convert::hardware(1, Size::gib(2)),
            missing_buses: MISSING_BUSES.into(),
            disks: vec![convert::attached(boot, true)],
            nics: vec![convert::nic(None, None)],
        })
    }

    async fn storage_domains(&self, run: &Run) -> Result<Vec<StorageDomain>> {
        let available = Some(self.free_disk_quota(run).await?);
        let domain = |zone: &str, kind: &str| StorageDomain {
            named: storage(zone, kind),
            data_center: Some(named(zone)),
            backing: kind.to_lowercase(),
            available,
            is_default: kind == STORAGE[0].0 && self.home_zone.as_deref().is_none_or(|home| home == zone),
        };
        Ok(self.zones().flat_map(|zone| STORAGE.map(|(kind, _)| domain(zone, kind))).collect())
    }

    async fn vnic_profiles(&self, run: &Run, _: Option<&str>) -> Result<Vec<VnicProfile>> {
        let profile = |subnet: wire::Subnet| {
            let (id, vpc) = (needed(subnet.subnet_id, "SubnetId")?, needed(subnet.vpc_id, "VPCId")?);
            Ok(VnicProfile {
                named: Named { name: subnet.subnet_name.unwrap_or_else(|| id.clone()), id },
                network: Named { name: subnet.vpc_name.unwrap_or_else(|| vpc.clone()), id: vpc },
                data_center: None,
                vlan: None,
                on_sdn: false,
            })
        };
        self.subnets(run).await?.into_iter().map(profile).collect()
    }

    async fn media(&self, _: &Run) -> Result<Vec<Medium>> {
        Ok(Vec::new())
    }

    async fn os_types(&self, _: &Run) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn refresh(&self) {
        *self.cache.listings.lock() = Arc::default();
    }
}
