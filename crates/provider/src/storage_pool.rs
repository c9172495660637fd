//! `glebe_storage_pool`.

use glebe_core::Run;
use glebe_core::text::quoted_list;
use glebe_libvirt::Libvirt;
use glebe_libvirt::resources::{Everywhere, POOL_KINDS, PoolSpec, StoragePool, Wanted};
use glebe_tfplugin::Result;
use glebe_vm::Site;

use crate::object::{Model, Objects, model, platform_of};
use crate::values::{Reader, respell};

model! {
    /// A place for disks and images on every host of a libvirt site. It runs, and starts with the host.
    ///
    /// Nothing of it can change later. Glebe formats nothing, and removes only a pool that is empty.
    pub struct PoolModel {
        /// Its name, which is also its `id`. For a pool that the same apply makes, give a disk `storage_domain_id`.
        required name: String,
        /// `dir`, the default, for a folder; `netfs` for an export of NFS; or `logical` for a volume group of LVM.
        optional_computed r#type: String,
        /// The folder, which is made if need be. Defaults to `/var/lib/libvirt/pools/NAME`.
        optional_computed path: String,
        /// For `netfs`, `SERVER:/EXPORT`. For `logical`, a volume group that exists, by default of the pool's name.
        optional_computed source: String,
    }
    key name
    decided [r#type, path, source]
}

fn parse_path(text: &str) -> std::result::Result<String, String> {
    let parts: Vec<_> = text.split('/').filter(|part| !part.is_empty()).collect();
    if !text.starts_with('/') || parts.is_empty() || parts.iter().any(|part| [".", ".."].contains(part)) {
        return Err(format!("`{text}` is not the whole path of a folder, such as \"/srv/vms\""));
    }
    Ok(format!("/{}", parts.join("/")))
}

impl Model for PoolModel {
    const TYPE: &'static str = "glebe_storage_pool";
    const NOUN: &'static str = "pool";
    const STORES_UNFINISHED: bool = false;

    type Spec = Wanted<PoolSpec>;
    type Observed = Everywhere<StoragePool>;

    fn open<'a>(&self, site: &'a dyn Site, run: &'a Run) -> Result<Objects<'a, Self>> {
        Ok(platform_of::<Libvirt>(site, Self::TYPE, "libvirt")?.storage_pools(run))
    }

    fn spec(&self, _: Option<&Self>) -> Result<Self::Spec> {
        let mut reader = Reader::default();
        let kind = reader.parse("type", &self.r#type, |word| match POOL_KINDS.contains(&word.as_str()) {
            true => Ok(word.clone()),
            false => Err(format!("`{word}` is not one of {}", quoted_list(POOL_KINDS))),
        });
        let path = reader.parse("path", &self.path, |text| parse_path(text));
        let settings = PoolSpec { kind, path, source: self.source.known().cloned() };
        reader.finish().map(|_| Wanted { name: self.name.known().cloned(), settings })
    }

    fn observed(&self, have: &Self::Observed, _: &dyn Site) -> Self {
        let StoragePool { kind, path, source } = have.settings.clone();
        let path = respell(path.into(), &self.path, parse_path);
        Self { name: have.name.clone().into(), r#type: kind.into(), path, source: source.into(), ..Self::default() }
    }
}
