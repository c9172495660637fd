//! Uploads files into volumes. A volume can carry no mark, so an empty one beside it says that it is unfinished.

use async_trait::async_trait;
use glebe_core::{Error, Result, Run, Size};
use glebe_reconcile::Created;
use glebe_vm::Named;
use glebe_vm::library::Images;
use glebe_vm::library::image::{Format, Image, Piece, Source};

use super::{ISO, QCOW2, RAW, UNFINISHED_SUFFIX, new_volume};
use crate::Libvirt;
use crate::rpc::Pieces;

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
        let is_unfinished = self.is_unfinished(run, id).await?;
        Ok(Some(Image { disk: volume.to_disk(), format, sha256: None, is_unfinished, is_damaged: false }))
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
        let path = self.claim_name(run, &pool, alias).await?;
        let marker = new_volume(&format!("{alias}{UNFINISHED_SUFFIX}"), RAW, Size(0));
        let marker = self.client.create_volume(run, &pool.handle, &marker.to_string()).await?;
        // The pool keeps this format until it can scan again, which a copy in progress prevents.
        let format = source.format.to_string();
        let made =
            self.client.create_volume(run, &pool.handle, &new_volume(alias, &format, source.size).to_string()).await;
        let volume = match made {
            Ok(volume) => volume,
            Err(error) if error.kind().is_transport() => return Err(error),
            // The name may be a stranger's by now, and the marker would condemn that.
            Err(error) => return self.client.delete_volume(run, &marker).await.and(Err(error)),
        };
        accepted(&path);
        self.client.upload(run, &volume, source.length(), source).await?;
        self.rescan(run, &pool).await?;
        let stored = self.existing_volume(run, &path).await?.capacity;
        if stored != source.size {
            return Err(Error::failed(format!("the uploaded volume holds {stored}, and the file {}", source.size)));
        }
        self.delete_volume(run, &format!("{path}{UNFINISHED_SUFFIX}")).await?;
        Ok(path)
    }

    async fn discard(&self, run: &Run, id: &str) -> Result<()> {
        self.check_unheld(run, id, None).await?;
        self.delete_volume(run, id).await?;
        self.delete_volume(run, &format!("{id}{UNFINISHED_SUFFIX}")).await
    }
}

impl Libvirt {
    pub(crate) async fn is_unfinished(&self, run: &Run, path: &str) -> Result<bool> {
        Ok(self.listed_volume(run, &format!("{path}{UNFINISHED_SUFFIX}")).await?.is_some())
    }
}
