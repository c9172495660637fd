//! Images on a site, as a kind of object. Once uploaded, each is changed as the disk that it is.

use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use glebe_core::{Error, Run};
use glebe_reconcile::{Created, Kind, Namesake, Reconcile, Relation, Stage};

use super::{Fingerprint, Images, Source, Spec, Upload, url_of};
use crate::disk::{self, Plan};
use crate::library::offered;
use crate::plan::Change;
use crate::{Argument, DiskEdit, Failure, Outcome, Site};

/// How long a failed or interrupted upload may take to clear up.
const CLEARING_LIMIT: Duration = Duration::from_secs(120);

/// The work on a site's images.
pub struct Store<'a> {
    images: &'a dyn Images,
    disks: disk::Store<'a>,
    run: &'a Run,
    uploaded: OnceLock<Fingerprint>,
}

impl<'a> Store<'a> {
    /// The images of `site`, if it has such.
    pub fn open(site: &'a dyn Site, run: &'a Run) -> Outcome<Self> {
        let images = offered(site, site.library().images(), "images", Argument::ImageSource)?;
        Ok(Self { images, disks: disk::Store::open(site, run)?, run, uploaded: OnceLock::new() })
    }
}

#[async_trait]
impl Reconcile for Store<'_> {
    type Argument = Argument;
    type Spec = Spec;
    type Observed = Upload;
    type Action = DiskEdit;

    fn run(&self) -> &Run {
        self.run
    }

    async fn observe(&self, id: &str, earlier: Option<&Upload>) -> Outcome<Option<Upload>> {
        let file = self.uploaded.get().or(earlier.and_then(|earlier| earlier.file.as_ref())).cloned();
        Ok(self.images.get(self.run, id).await?.map(|image| Upload { image, file }))
    }

    fn plan(&self, have: &Upload, spec: &Spec) -> Outcome<Plan> {
        self.disks.plan(&have.image.disk, &spec.disk)
    }

    async fn vet(&self, have: &Upload, spec: &Spec, plan: &Plan, stage: Stage) -> Outcome<()> {
        self.disks.vet(&have.image.disk, &spec.disk, plan, stage).await
    }

    fn activity(&self, edit: &DiskEdit) -> Option<&'static str> {
        self.disks.activity(edit)
    }

    async fn perform(&self, have: &Upload, spec: &Spec, edit: &DiskEdit) -> Outcome<()> {
        self.disks.perform(&have.image.disk, &spec.disk, edit).await
    }
}

#[async_trait]
impl Kind for Store<'_> {
    fn key(&self) -> Argument {
        self.disks.key()
    }

    fn id<'a>(&self, have: &'a Upload) -> &'a str {
        &have.image.disk.id
    }

    async fn find(&self, id_or_alias: &str) -> Outcome<Upload> {
        let found = self.observe(&self.disks.find(id_or_alias).await?.id, None).await?.ok_or_else(Failure::vanished)?;
        if found.image.is_unfinished {
            let hint = "Apply without importing it, and it is uploaded again. If another state began it, and that run \
                        has ended, delete the disk on the platform first.";
            return Err(Failure::at(Argument::DiskAlias, "its upload was not finished", hint));
        }
        Ok(found)
    }

    async fn resolve(&self, spec: &mut Spec, have: Option<&Upload>, stage: Stage) -> Outcome<()> {
        self.disks.resolve(&mut spec.disk, have.map(|have| &have.image.disk), stage).await
    }

    fn narrow(&self, spec: &mut Spec, announced: &[Change]) {
        spec.disk.narrow(announced);
    }

    async fn namesakes(&self, spec: &Spec) -> Outcome<Vec<Namesake>> {
        let mut namesakes = self.disks.namesakes(&spec.disk).await?;
        for namesake in namesakes.iter_mut().filter(|namesake| namesake.relation != Relation::Unrelated) {
            namesake.relation = match self.images.get(self.run, &namesake.id).await? {
                Some(image) if image.is_unfinished => Relation::Resumable(image.disk.owner),
                Some(_) => Relation::Conflicting,
                None => Relation::Unrelated,
            };
        }
        Ok(namesakes)
    }

    async fn check_creation(&self, spec: &Spec, _: &[String], stage: Stage) -> Outcome<()> {
        // A plan downloads nothing.
        let Some(path) = spec.source.as_ref().filter(|it| url_of(it).is_none()) else { return Ok(()) };
        let source = Source::open(path, spec.sha256.clone()).await.map_err(unfit(Argument::ImageSource))?;
        // An upload checks the bytes that it sends.
        if stage == Stage::Apply {
            Ok(())
        } else {
            source.check_hash(self.run).await.map(drop).map_err(unfit(Argument::ImageSha256))
        }
    }

    /// Nothing stays of an upload that fails.
    async fn add(&self, spec: &Spec, created: Created<'_>) -> Outcome<String> {
        let (Some(alias), Some(path)) = (&spec.disk.alias, &spec.source) else {
            return Err(Failure::at(Argument::ImageSource, "a new image needs an alias and a source", ""));
        };
        let mut source =
            Source::fetch(self.run, path, spec.sha256.clone()).await.map_err(unfit(Argument::ImageSource))?;
        let (storage, begun) = (self.disks.storage_for(&spec.disk).await?, OnceLock::new());
        let accepted = |id: &str| created(begun.get_or_init(|| id.to_owned()));
        let failure = match self.images.upload(self.run, alias, &storage, &mut source, &accepted).await {
            Ok(id) => {
                self.uploaded.get_or_init(|| source.fingerprint());
                return Ok(id);
            }
            Err(error) => Failure::during("uploading it")(error).about(Some(Argument::ImageSource.into())),
        };
        let Some(id) = begun.get() else { return Err(failure) };
        Err(failure.with_aftermath(match self.images.discard(&self.run.shielded(CLEARING_LIMIT), id).await {
            Ok(()) => "The unfinished image was removed.".into(),
            Err(error) => format!("The unfinished image stays until the next apply: {}.", error.chain()),
        }))
    }

    /// Nothing tells which bytes an interrupted upload has stored, so it begins anew.
    async fn resume(&self, id: &str, spec: &Spec, created: Created<'_>) -> Outcome<String> {
        self.images.discard(self.run, id).await.map_err(Failure::during("clearing an earlier upload"))?;
        self.add(spec, created).await
    }

    async fn remove(&self, Upload { image, .. }: &Upload) -> Outcome<()> {
        if image.is_unfinished {
            Ok(self.images.discard(self.run, &image.disk.id).await?)
        } else {
            self.images.delete_replicas(self.run, &image.disk.id).await?;
            self.disks.remove(&image.disk).await
        }
    }
}

fn unfit(argument: Argument) -> impl FnOnce(Error) -> Failure {
    move |error| Failure::at(argument, error.chain(), error.hint().unwrap_or_default())
}
