//! `glebe_disk`.

use std::time::Duration;

use async_trait::async_trait;
use glebe_core::Run;
use glebe_core::text::quoted_list;
use glebe_tfplugin::{Context, Diagnostic, Result};
use glebe_vm::disk::{Spec, Store};
use glebe_vm::plan::creating_disk;
use glebe_vm::{Argument, Disk, Site};

use crate::object::{Announcement, Model, Objects, model, text};
use crate::provider::{Glebe, reading};
use crate::values::{Reader, disk_size, name_and_id, offered, parse_size, respell, shown};
use crate::vm::WORK_LIMIT;

model! {
    /// A disk that outlives any VM. Attach it with a `disk_attachment` block that gives its `id`.
    ///
    /// It grows and moves in place, never shrinks, and is not deleted while it is attached.
    guarded struct DiskModel {
        /// Its name. When it is made, no other `glebe_disk` and no unattached disk may have it.
        required alias: String,
        /// Its size, which can only grow: a number of bytes, or text such as `"100GiB"`.
        required size: String,
        /// Where it is stored, by name. Defaults to the master domain, if the site has only one.
        optional_computed storage_domain: String,
        /// Where it is stored, by id.
        optional_computed storage_domain_id: String,
        /// Its description.
        optional_computed description: String,
        /// `none`, or `incremental` to track changed blocks.
        optional_computed backup: String,
        /// `cow` or `raw`. Fixed when it is made. Defaults to `cow`, or to `raw` if it is not sparse.
        optional_computed format: String,
        /// Whether it takes space only as it is written. Fixed when it is made.
        optional_computed sparse: bool,
    }
    key alias
    decided [description, backup, format, sparse]
    references [(storage_domain, storage_domain_id)]
}

#[async_trait]
impl Model for DiskModel {
    const TYPE: &'static str = "glebe_disk";
    const NOUN: &'static str = "disk";
    const TIME_LIMIT: Duration = WORK_LIMIT;
    const MOVES_FROM: &'static [&'static str] = &["ovirt_disk", "ovirt_disk_from_image"];
    type Spec = Spec;
    type Observed = Disk;

    fn open<'a>(&self, site: &'a dyn Site, run: &'a Run) -> Result<Objects<'a, Self>> {
        self.opened(Store::open(site, run))
    }

    fn spec(&self, _: Option<&Self>) -> Result<Spec> {
        let mut reader = Reader::default();
        let spec = Spec {
            alias: reader.plain(Argument::DiskAlias, &self.alias),
            description: reader.plain(Argument::DiskDescription, &self.description),
            size: reader.size(Argument::DiskSize, &self.size, "GiB"),
            storage: reader.reference(Argument::DiskStorage, &self.storage_domain, &self.storage_domain_id),
            backup: reader.keyword(Argument::DiskBackup, &self.backup),
            format: reader.keyword(Argument::DiskFormat, &self.format),
            sparse: reader.plain(Argument::DiskSparse, &self.sparse),
            found_storage: None,
        };
        reader.finish().map(|_| spec)
    }

    fn observed(&self, disk: &Disk, site: &dyn Site) -> Self {
        let (storage_domain, storage_domain_id) = name_and_id(disk.storage.first());
        let rules = site.rules_of_storage(disk.storage.first());
        Self {
            alias: disk.alias.clone().into(),
            size: disk_size(rules, disk.size, &self.size),
            storage_domain,
            storage_domain_id,
            description: offered(rules, Argument::DiskDescription, disk.description.clone().into()),
            backup: offered(rules, Argument::DiskBackup, shown(Some(disk.backup))),
            format: shown(disk.format),
            sparse: disk.sparse.into(),
            ..Self::default()
        }
    }

    fn announce(&self, spec: &Spec) -> Announcement {
        self.announcing(spec.alias.as_ref().zip(spec.size).map(|(alias, size)| creating_disk(alias, size).sentence))
    }

    fn replace(provider: &Glebe, id: &str, title: String) -> Result<()> {
        provider.occupancy.replace_disk(id, title)
    }

    async fn plan_over(self, cx: &Context<Glebe>, prior: &Self, _: &Disk) -> Result<Self> {
        cx.provider().registry.claim_disk(text(&prior.id), prior.title())?;
        Ok(Self { size: respell(self.size, &prior.size, parse_size), ..self })
    }

    async fn refreshed(&self, _: &Context<Glebe>, disk: Disk) -> Disk {
        let format = Reader::default().keyword(Argument::DiskFormat, &self.format);
        Spec { format, sparse: self.sparse.into_known(), ..Spec::default() }.beneath_snapshots(disk)
    }

    async fn imported(cx: &Context<Glebe>, disk: &Disk) -> glebe_reconcile::Outcome<Self> {
        let Some(disks) = cx.provider().site().ok().and_then(Site::disks) else { return Ok(Self::default()) };
        let holders = disks.holders(&reading(cx), &disk.id).await?;
        if !holders.is_empty() {
            let summary = format!("Disk `{}` is attached to {}", disk.alias, quoted_list(holders));
            let detail = "If it is in that VM's `deleted_on_destroy`, declare it there with `disk_attachment { id = … }` \
                          and apply. Until then, destroying or replacing the VM with `-target` can delete it.";
            cx.warn(Diagnostic::warning(summary, detail));
        }
        Ok(Self::default())
    }
}
