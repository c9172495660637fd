//! Uploads, changes and deletes images on a site.

use std::sync::OnceLock;
use std::time::Duration;

use glebe_core::{Error, Run};

use super::{Fingerprint, Image, Images, Source, Spec};
use crate::disk::{self, Kinship};
use crate::library::{Accepted, offered};
use crate::plan::Change;
use crate::{Argument, Disk, Failure, Outcome, Problem, Site};

/// How long a failed or interrupted upload may take to clear up.
const CLEARING_LIMIT: Duration = Duration::from_secs(120);

/// The work on a site's images.
pub struct Store<'a> {
    images: &'a dyn Images,
    disks: disk::Store<'a>,
    run: &'a Run,
}

impl<'a> Store<'a> {
    /// The images of `site`, if it has such.
    pub fn open(site: &'a dyn Site, run: &'a Run) -> Outcome<Self> {
        let images = offered(site, site.library().images(), "images", Argument::ImageSource)?;
        Ok(Self { images, disks: disk::Store::open(site, run)?, run })
    }

    /// The image with this id. `None` means that it certainly does not exist.
    pub async fn get(&self, id: &str) -> Outcome<Option<Image>> {
        self.images.get(self.run, id).await.map_err(Failure::during("reading it"))
    }

    async fn expect(&self, id: &str) -> Outcome<Image> {
        self.get(id).await?.ok_or_else(crate::library::vanished)
    }

    /// The one finished image with this id or alias.
    pub async fn find(&self, id_or_alias: &str) -> Outcome<Image> {
        let image = self.expect(&self.disks.find(id_or_alias).await?.id).await?;
        if image.is_unfinished {
            let hint = "Apply without importing it, and it is uploaded again.";
            return Err(Problem::new(Argument::DiskAlias, "its upload was not finished", hint).into());
        }
        Ok(image)
    }

    /// Checks as much of a new image's spec as is given, its file too, and returns the disks that have its alias.
    pub async fn preview_creation(&self, spec: &Spec) -> Outcome<Vec<(Disk, Kinship)>> {
        let namesakes = self.namesakes(spec).await?;
        if let Some(path) = &spec.source {
            let source = Source::open(path, spec.sha256.clone()).await.map_err(unfit(Argument::ImageSource))?;
            source.check_hash(self.run).await.map_err(unfit(Argument::ImageSha256))?;
        }
        Ok(namesakes)
    }

    async fn namesakes(&self, spec: &Spec) -> Outcome<Vec<(Disk, Kinship)>> {
        let mut namesakes = Vec::new();
        for (disk, kinship) in self.disks.preview_creation(&spec.of_disk()).await? {
            if kinship == Kinship::Unrelated {
                namesakes.push((disk, kinship));
            } else if let Some(image) = self.get(&disk.id).await? {
                namesakes.push((disk, if image.is_unfinished { Kinship::EarlierTry } else { Kinship::Rival }));
            }
        }
        Ok(namesakes)
    }

    /// Uploads an image, in place of any that an earlier try left unfinished. Nothing stays of an upload that fails.
    pub async fn create(&self, spec: &Spec, created: Accepted<'_>) -> Outcome<(Image, Fingerprint)> {
        let (Some(alias), Some(path)) = (&spec.alias, &spec.source) else {
            return Err(Problem::new(Argument::ImageSource, "a new image needs an alias and a source", "").into());
        };
        let mut source = Source::open(path, spec.sha256.clone()).await.map_err(unfit(Argument::ImageSource))?;
        let storage = self.disks.storage_for(&spec.of_disk()).await?;
        let namesakes = self.namesakes(spec).await?;
        disk::refuse_rivals(&namesakes)?;
        for (earlier, _) in namesakes.iter().filter(|(_, kinship)| *kinship == Kinship::EarlierTry) {
            self.images.discard(self.run, &earlier.id).await.map_err(Failure::during("clearing an earlier upload"))?;
        }

        let begun = OnceLock::new();
        let accepted = |id: &str| created(begun.get_or_init(|| id.to_owned()));
        match self.images.upload(self.run, alias, &storage, &mut source, &accepted).await {
            Ok(id) => Ok((self.expect(&id).await?, source.fingerprint())),
            Err(error) => {
                let failure = Failure::during("uploading it")(error).about(Some(Argument::ImageSource.into()));
                let Some(id) = begun.get() else { return Err(failure) };
                Err(failure.with_aftermath(match self.images.discard(&self.run.shielded(CLEARING_LIMIT), id).await {
                    Ok(()) => "The unfinished image was removed.".into(),
                    Err(error) => format!("The unfinished image stays until the next apply: {}.", error.chain()),
                }))
            }
        }
    }

    /// The changes that bring `image`, as observed earlier, to `spec`.
    pub async fn preview(&self, image: &Image, spec: &Spec) -> Outcome<Vec<Change>> {
        self.disks.preview(&image.disk, &spec.of_disk()).await
    }

    /// Makes the changes that [`Self::preview`] gives for `image`.
    pub async fn converge(&self, image: &Image, spec: &Spec) -> Outcome<Image> {
        let announced = self.preview(image, spec).await?;
        self.disks.converge(&image.disk.id, &spec.of_disk().narrowed(&announced)).await?;
        self.expect(&image.disk.id).await
    }

    /// Deletes an image, unless something holds it. One that is gone already is no error.
    pub async fn delete(&self, id: &str) -> Outcome<()> {
        if self.get(id).await?.is_some_and(|image| image.is_unfinished) {
            return self.images.discard(self.run, id).await.map_err(Failure::during("deleting it"));
        }
        self.disks.delete(id).await
    }
}

fn unfit(argument: Argument) -> impl FnOnce(Error) -> Failure {
    move |error| Problem::new(argument, error.chain(), error.hint().unwrap_or_default()).into()
}
