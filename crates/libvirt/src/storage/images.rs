//! Uploads files into volumes. A volume can carry no mark, so an empty one beside it says that it is unfinished.
//!
//! That marker is called `NAME.by=OWNER.glebe-unfinished`, or without an owner `NAME.glebe-unfinished`.

use async_trait::async_trait;
use glebe_core::{Error, Owner, Result, Run, Size};
use glebe_reconcile::Created;
use glebe_vm::library::Images;
use glebe_vm::library::image::{Format, Image, Piece, Source};
use glebe_vm::{Disk, Named};

use super::{ISO, QCOW2, RAW, UNFINISHED_SUFFIX, new_volume};
use crate::Libvirt;
use crate::rpc::Pieces;

const BY: &str = ".by=";

impl Pieces for Source {
    async fn next_piece(&mut self, run: &Run) -> Result<Option<Piece>> {
        Ok(self.next(run).await?.map(|(_, piece)| piece))
    }
}

#[async_trait]
impl Images for Libvirt {
    async fn get(&self, run: &Run, id: &str) -> Result<Option<Image>> {
        let Some(volume) = self.volume(run, id).await? else { return Ok(None) };
        let format = match volume.format.as_str() {
            QCOW2 => Format::Qcow2,
            ISO => Format::Iso,
            _ => Format::Raw,
        };
        let markers = self.markers(run, &volume.path).await?;
        let disk = Disk { owner: markers.iter().find_map(|(_, owner)| *owner), ..volume.to_disk() };
        Ok(Some(Image { disk, format, sha256: None, is_unfinished: !markers.is_empty(), is_damaged: false }))
    }

    async fn upload(
        &self,
        run: &Run,
        alias: &str,
        storage: &Named,
        source: &mut Source,
        accepted: Created<'_>,
    ) -> Result<String> {
        let pool = self.pool_with_room(run, &storage.id, Size(source.occupied())).await?;
        let path = self.free_path(run, &pool, alias).await?;
        let suffix = run.owner().map(|owner| format!("{BY}{owner}")).unwrap_or_default() + UNFINISHED_SUFFIX;
        // Another state's marker stays until the name is won, since its volume may be on the way.
        self.delete_volume(run, &format!("{path}{suffix}")).await?;
        let marker = new_volume(&format!("{alias}{suffix}"), RAW, Size(0));
        let marker = self.client.create_volume(run, &pool.handle, &marker.to_string()).await?;
        // The pool keeps this format until it can scan again, which a copy in progress prevents.
        let format = source.format.to_string();
        let made =
            self.client.create_volume(run, &pool.handle, &new_volume(alias, &format, source.size).to_string()).await;
        let volume = match made {
            Ok(volume) => volume,
            Err(error) if error.kind().is_transport() => return Err(error),
            // The name may be a stranger's by now, and the marker would condemn that.
            Err(error) => return self.delete_volume(run, &marker.key).await.and(Err(error)),
        };
        accepted(&path);
        self.clear_markers(run, &path, Some(&marker.key)).await?;
        self.client.upload(run, &volume, source.length(), source).await?;
        self.rescan(run, &pool).await?;
        let stored = self.existing_volume(run, &path).await?.capacity;
        if stored != source.size {
            return Err(Error::failed(format!("the uploaded volume holds {stored}, and the file {}", source.size)));
        }
        self.clear_markers(run, &path, None).await?;
        Ok(path)
    }

    async fn discard(&self, run: &Run, id: &str) -> Result<()> {
        self.check_unheld(run, id, None).await?;
        self.delete_volume(run, id).await?;
        self.clear_markers(run, id, None).await
    }
}

impl Libvirt {
    pub(crate) async fn is_unfinished(&self, run: &Run, path: &str) -> Result<bool> {
        Ok(!self.markers(run, path).await?.is_empty())
    }

    /// The paths of the markers beside this path, with their owners.
    async fn markers(&self, run: &Run, path: &str) -> Result<Vec<(String, Option<Owner>)>> {
        let read = |key: String| {
            let by = key.strip_prefix(path)?.strip_suffix(UNFINISHED_SUFFIX)?;
            let owner = if by.is_empty() { None } else { Some(Owner::parse(by.strip_prefix(BY)?)?) };
            Some((key, owner))
        };
        Ok(self.volume_handles(run).await?.into_iter().filter_map(|handle| read(handle.key)).collect())
    }

    pub(super) async fn clear_markers(&self, run: &Run, path: &str, spared: Option<&String>) -> Result<()> {
        for (marker, _) in self.markers(run, path).await?.iter().filter(|(marker, _)| Some(marker) != spared) {
            self.delete_volume(run, marker).await?;
        }
        Ok(())
    }
}
