//! `glebe_image`.

use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use glebe_core::Run;
use glebe_tfplugin::{Context, Diagnostic, Result};
use glebe_vm::library::image::{Fingerprint, Spec, Store, Upload, parse_sha256, url_of};
use glebe_vm::{Argument, Site, disk};

use super::image_file;
use crate::object::{Announcement, Model, Objects, model, text};
use crate::provider::{Glebe, reading};
use crate::values::{Reader, inherit, name_and_id, respell, shown};
use crate::vm::WORK_LIMIT;

model! {
    /// A disk that is uploaded from a qcow2, raw or ISO file.
    ///
    /// Give its `id` to a VM's `disk_attachment`, or an ISO's to `cdrom`. It is never overwritten: a file that has
    /// changed is a plan error, and one that has gone is none.
    guarded struct ImageModel {
        /// Its name. When it is made, no other `glebe_image`, no `glebe_disk` and no unattached disk may have it.
        /// On oVirt, an ISO's is fixed.
        required alias: String,
        /// The path or the `https://` URL of the file, whose content tells its format. Needed to create it, and empty
        /// after an import. A URL needs `sha256`, and is fetched once, at the apply, by way of `TMPDIR`.
        optional_computed source: String,
        /// The file's SHA-256 hash. If given, it is checked before the upload and again on the bytes that are sent.
        optional_computed sha256: String,
        /// Where it is stored, by name. Defaults to the master domain, if the site has only one.
        optional_computed storage_domain: String,
        /// Where it is stored, by id.
        optional_computed storage_domain_id: String,
        /// `qcow2`, `raw` or `iso`.
        computed format: String,
        /// The size that a guest sees.
        computed size: String,
    }
    key alias
    decided [sha256, format, size]
    references [(storage_domain, storage_domain_id)]
}

fn read_sha256(text: &str) -> std::result::Result<String, String> {
    parse_sha256(text).ok_or_else(|| format!("`{text}` is not 64 hexadecimal digits, as `sha256sum` prints them"))
}

#[async_trait]
impl Model for ImageModel {
    const TYPE: &'static str = "glebe_image";
    const NOUN: &'static str = "image";
    const TIME_LIMIT: Duration = WORK_LIMIT;
    type Spec = Spec;
    type Observed = Upload;

    fn open<'a>(&self, site: &'a dyn Site, run: &'a Run) -> Result<Objects<'a, Self>> {
        self.opened(Store::open(site, run))
    }

    fn spec(&self, _: Option<&Self>) -> Result<Spec> {
        let mut reader = Reader::default();
        let disk = disk::Spec {
            alias: reader.plain(Argument::DiskAlias, &self.alias),
            storage: reader.reference(Argument::DiskStorage, &self.storage_domain, &self.storage_domain_id),
            ..disk::Spec::default()
        };
        // `ignore_changes` and generated configurations hand back the empty value of an import.
        let sha256 =
            reader.parse("sha256", &self.sha256, |text| (!text.is_empty()).then(|| read_sha256(text)).transpose());
        let source: Option<PathBuf> = self.source.known().filter(|path| !path.is_empty()).map(Into::into);
        if self.sha256.is_null() && source.as_deref().and_then(url_of).is_some() {
            reader.fault("source", "a URL needs `sha256`, which its publisher lists beside it");
        }
        reader.finish().map(|_| Spec { disk, source, sha256: sha256.flatten() })
    }

    fn observed(&self, Upload { image, file }: &Upload, _: &dyn Site) -> Self {
        let (storage_domain, storage_domain_id) = name_and_id(image.disk.storage.first());
        let uploaded = file.as_ref().filter(|_| self.sha256.is_unknown()).map(|file| file.sha256.clone());
        let sha256 = self.sha256.known().cloned().or(uploaded).or(image.sha256.clone());
        Self {
            alias: image.disk.alias.clone().into(),
            source: self.source.clone(),
            sha256: sha256.unwrap_or_default().into(),
            storage_domain,
            storage_domain_id,
            // Under a snapshot every disk reads as qcow2.
            format: self.format.known().cloned().unwrap_or_else(|| image.format.to_string()).into(),
            size: shown(image.disk.size),
            ..Self::default()
        }
    }

    fn plan_new(self) -> Result<Self> {
        if self.source.is_unknown() || !text(&self.source).is_empty() {
            return Ok(self);
        }
        let summary = format!("Cannot create {}: it has no `source`", self.title());
        Err(Diagnostic::error(summary, "Give the path of a qcow2, raw or ISO file.").into())
    }

    fn announce(&self, _: &Spec) -> Announcement {
        self.announcing(self.label().map(|alias| format!("upload image {alias}")))
    }

    /// Under the title of a `glebe_disk`, since the two share their names.
    fn claim(&self, provider: &Glebe, _: &mut Spec) -> Result<()> {
        self.label().map_or(Ok(()), |alias| provider.registry.claim_name(format!("disk {alias}"), "alias"))
    }

    fn replace(provider: &Glebe, id: &str, title: String) -> Result<()> {
        provider.occupancy.replace_disk(id, title)
    }

    async fn plan_over(mut self, cx: &Context<Glebe>, prior: &Self, have: &Upload) -> Result<Self> {
        cx.provider().registry.claim_disk(text(&prior.id), prior.title())?;
        let run = reading(cx).with_limit(WORK_LIMIT);
        let file = image_file::check(cx, &run, prior, &self.spec(None)?, have.file.clone()).await;
        let file = file.map_err(|failure| self.report("update", prior, &failure))?;
        cx.remember(&Upload { image: have.image.clone(), file });

        self.sha256 = respell(self.sha256, &prior.sha256, read_sha256);
        // What an import could not find out stays empty, so that the plan after it changes nothing.
        for (planned, stored) in [(&mut self.source, &prior.source), (&mut self.sha256, &prior.sha256)] {
            if planned.is_known() && text(stored).is_empty() {
                planned.clone_from(stored);
            }
        }
        inherit!(self, prior, [source]);
        Ok(self)
    }

    async fn refreshed(&self, cx: &Context<Glebe>, Upload { image, file }: Upload) -> Upload {
        if image.is_damaged && !image.is_unfinished {
            let detail = "Look at the platform's log. To upload it again, lift `delete_protected` and use `-replace`.";
            cx.warn(Diagnostic::warning(format!("The platform cannot use {}", self.title()), detail));
        }
        // Only what a refresh remembers is stored when nothing changes. A file that cannot be read is the plan's matter.
        Upload { image, file: Fingerprint::of(&reading(cx), text(&self.source).as_ref(), file).await.ok().flatten() }
    }

    fn was_cleared_up(&self) -> bool {
        !self.format.is_known()
    }

    async fn imported(_: &Context<Glebe>, _: &Upload) -> glebe_reconcile::Outcome<Self> {
        Ok(Self { source: "".into(), ..Self::default() })
    }
}
