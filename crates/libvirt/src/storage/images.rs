//! Uploads files into volumes. A volume can carry no mark, so an empty one beside it says that it is unfinished.
//!
//! That marker is called `NAME.by=OWNER.glebe-unfinished`, or without an owner `NAME.glebe-unfinished`.

use glebe_core::{Error, Owner, Result, Run, Size};
use glebe_reconcile::Created;
use glebe_vm::Disk;
use glebe_vm::library::image::{Format, Image, Piece, Source};

use super::{ISO, Pool, QCOW2, RAW, UNFINISHED_SUFFIX, Volume};
use crate::host::Host;
use crate::rpc::Pieces;
use crate::shared::Age;

const BY: &str = ".by=";

impl Pieces for Source {
    async fn next_piece(&mut self, run: &Run) -> Result<Option<Piece>> {
        Ok(self.next(run).await?.map(|(_, piece)| piece))
    }
}

impl Host<'_> {
    pub(crate) async fn image(self, run: &Run, id: &str) -> Result<Option<Image>> {
        let Some(volume) = self.volume(run, id).await? else { return Ok(None) };
        let format = match volume.format.as_str() {
            QCOW2 => Format::Qcow2,
            ISO => Format::Iso,
            _ => Format::Raw,
        };
        let markers = self.markers(run, &volume.path, Age::Fresh).await?;
        let disk = Disk { owner: markers.iter().find_map(|(_, owner)| *owner), ..volume.to_disk() };
        Ok(Some(Image { disk, format, sha256: None, is_unfinished: !markers.is_empty(), is_damaged: false }))
    }

    /// Returns the marker's path.
    pub(crate) async fn mark_unfinished(self, run: &Run, pool: &Pool, alias: &str) -> Result<String> {
        if !pool.holds_files() {
            return Err(Error::refused("an image is kept as a file").with_hint("Choose a `dir`, `fs` or `netfs` pool."));
        }
        let path = self.free_path(run, pool, alias).await?;
        let suffix = run.owner().map(|owner| format!("{BY}{owner}")).unwrap_or_default() + UNFINISHED_SUFFIX;
        // Another state's marker stays until the name is won, since its volume may be on the way.
        self.delete_volume(run, &format!("{path}{suffix}")).await?;
        let marker = pool.new_volume(&format!("{alias}{suffix}"), RAW, Size(0));
        Ok(self.client.create_volume(run, &pool.handle, &marker.to_string()).await?.key)
    }

    /// Leaves it marked as unfinished.
    pub(crate) async fn upload_image(
        self,
        run: &Run,
        alias: &str,
        pool: &str,
        source: &mut Source,
        accepted: Created<'_>,
    ) -> Result<Volume> {
        let pool = self.pool_with_room(run, pool, Size(source.occupied())).await?;
        if !pool.holds_files() {
            return Err(Error::refused("an image needs a pool of files").with_hint("Choose another `storage_domain`."));
        }
        let (path, marker) = (pool.path_of(alias), self.mark_unfinished(run, &pool, alias).await?);
        // The pool keeps this format until it can scan again, which a copy in progress prevents.
        let format = source.format.to_string();
        let made = self
            .client
            .create_volume(run, &pool.handle, &pool.new_volume(alias, &format, source.size).to_string())
            .await;
        let volume = match made {
            Ok(volume) => volume,
            Err(error) if error.kind().is_transport() => return Err(error),
            // The name may be a stranger's by now, and the marker would condemn that.
            Err(error) => return self.delete_volume(run, &marker).await.and(Err(error)),
        };
        accepted(&path);
        self.clear_markers(run, &path, Some(&marker)).await?;
        self.client.upload(run, &volume, source.length(), source).await?;
        self.rescan(run, &pool, Age::Fresh).await?;
        let stored = self.existing_volume(run, &path).await?;
        if stored.capacity != source.size {
            let (holds, size) = (stored.capacity, source.size);
            return Err(Error::failed(format!("the uploaded volume holds {holds}, and the file {size}")));
        }
        Ok(stored)
    }

    /// A marker is made before its volume, so a recent listing that has the volume and no marker is right.
    pub(crate) async fn is_unfinished(self, run: &Run, path: &str) -> Result<bool> {
        let is_listed = self.volume_handles(run, Age::Recent).await?.iter().any(|handle| handle.key == path);
        if is_listed && self.markers(run, path, Age::Recent).await?.is_empty() {
            return Ok(false);
        }
        Ok(!self.markers(run, path, Age::Fresh).await?.is_empty())
    }

    /// The paths of the markers beside this path, with their owners.
    async fn markers(self, run: &Run, path: &str, age: Age) -> Result<Vec<(String, Option<Owner>)>> {
        let read = |key: &String| {
            let by = key.strip_prefix(path)?.strip_suffix(UNFINISHED_SUFFIX)?;
            let owner = if by.is_empty() { None } else { Some(Owner::parse(by.strip_prefix(BY)?)?) };
            Some((key.clone(), owner))
        };
        Ok(self.volume_handles(run, age).await?.iter().filter_map(|handle| read(&handle.key)).collect())
    }

    pub(crate) async fn clear_markers(self, run: &Run, path: &str, spared: Option<&String>) -> Result<()> {
        for (marker, _) in
            self.markers(run, path, Age::Fresh).await?.iter().filter(|(marker, _)| Some(marker) != spared)
        {
            self.delete_volume(run, marker).await?;
        }
        Ok(())
    }
}
