//! An image is on every host that has its pool, so that a VM can be made from it anywhere.

use async_trait::async_trait;
use glebe_core::{Result, Run};
use glebe_reconcile::Created;
use glebe_vm::Named;
use glebe_vm::library::Images;
use glebe_vm::library::image::{Image, Source};

use crate::Libvirt;
use crate::shared::Age;

#[async_trait]
impl Images for Libvirt {
    async fn get(&self, run: &Run, id: &str) -> Result<Option<Image>> {
        let copies = self.ask(run, |host| host.image(run, id)).await?.found()?;
        Ok(copies.into_iter().map(|(_, image)| image).min_by_key(|image| !image.is_unfinished))
    }

    /// The first host's copy stays unfinished until all the others have theirs.
    async fn upload(
        &self,
        run: &Run,
        alias: &str,
        storage: &Named,
        source: &mut Source,
        accepted: Created<'_>,
    ) -> Result<String> {
        let mut others = self.hosts_with_pool(run, &storage.id).await?;
        let first = others.remove(0);
        let volume = first.upload_image(run, alias, &storage.id, source, accepted).await?;
        let (mut served, path) = (vec![first], &volume.path);
        'hosts: for host in others {
            for earlier in &served {
                if earlier.shares_with(run, host, path).await? {
                    continue 'hosts;
                }
            }
            host.mark_unfinished(run, &host.pool_around(run, path).await?, alias).await?;
            first.send(run, &volume, host).await.map_err(|error| host.blame(error))?;
            host.clear_markers(run, path, None).await?;
            served.push(host);
        }
        first.clear_markers(run, path, None).await?;
        if self.daemons.len() > 1 {
            self.ask(run, |host| host.rescan_around(run, path, Age::Fresh)).await?;
        }
        self.each_host().for_each(|host| host.readings.volumes.outdate());
        Ok(volume.path)
    }

    async fn delete_replicas(&self, run: &Run, id: &str) -> Result<()> {
        let places = self.places_of(run, id, Age::Fresh).await?;
        let [(first, original), others @ ..] = places.as_slice() else { return Ok(()) };
        for (host, volume) in others {
            // One that differs is somebody else's, and the deletion of the image is then refused.
            if volume.length == original.length && !first.shares_with(run, *host, &volume.path).await? {
                self.check_unheld(run, std::slice::from_ref(&volume.path), None, Age::Fresh).await?;
                host.delete_disk(run, &volume.path).await?;
            }
        }
        Ok(())
    }

    async fn discard(&self, run: &Run, id: &str) -> Result<()> {
        self.check_unheld(run, &[id.into()], None, Age::Fresh).await?;
        for host in self.each_host() {
            if host.rescan_around(run, id, Age::Fresh).await? {
                host.delete_disk(run, id).await?;
                host.clear_markers(run, id, None).await?;
            }
        }
        Ok(())
    }
}
