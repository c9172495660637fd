//! Tells whether a path is the same volume on two hosts, and copies a volume where it is not.
//!
//! Either mistake would lose data: a guest would run on a stale copy, or its only disk be deleted as one. So whatever
//! writes or deletes tries it out, and never goes by a pool's type or name.

use glebe_core::{Error, ErrorKind, Result, Run, Size};

use crate::domain::disks::file_name;
use crate::host::Host;
use crate::rpc::if_found;
use crate::shared::Age;
use crate::steps::random_suffix;
use crate::storage::{PROBE_SUFFIX, Pool, RAW, Volume};

impl Host<'_> {
    /// The running pool that would hold this path.
    pub(crate) async fn pool_around(self, run: &Run, path: &str) -> Result<Pool> {
        self.running_pool_around(run, path).await?.ok_or_else(|| {
            let folder = path.strip_suffix(file_name(path)).unwrap_or(path);
            Error::refused(format!("Host `{}` has no running pool at {folder}.", self.name()))
        })
    }

    /// Makes a volume here and one of that name there, which only separate storage allows. No cache can hide that.
    pub(crate) async fn shares_with(self, run: &Run, other: Host<'_>, path: &str) -> Result<bool> {
        let (ours, theirs) = (self.pool_around(run, path).await?, other.pool_around(run, path).await?);
        let stem: String = file_name(path).chars().take(50).chain(['.']).collect();
        self.clear_probes(run, &ours, &stem).await?;
        other.clear_probes(run, &theirs, &stem).await.map_err(|error| other.blame(error))?;
        let name = format!("{stem}{}{PROBE_SUFFIX}", random_suffix());
        let probe =
            self.client.create_volume(run, &ours.handle, &ours.new_volume(&name, RAW, Size(512)).to_string()).await?;
        let run = &run.shielded(run.limit());
        let xml = theirs.new_volume(&name, RAW, Size(512)).to_string();
        let verdict = match other.client.create_volume(run, &theirs.handle, &xml).await {
            // Ours must outlast its twin, or another run has cleared it away and so made room for that.
            Ok(twin) => other
                .client
                .delete_volume(run, &twin)
                .await
                .and(self.client.volume_xml(run, &probe).await)
                .map(|_| false),
            Err(error) if error.kind().is_transport() => Err(other.blame(error)),
            Err(error) => match other
                .rescan(run, &theirs, Age::Fresh)
                .await
                .and(other.listed_volume(run, &theirs.path_of(&name)).await)
            {
                Ok(Some(_)) => Ok(true),
                // The pool cannot scan while it copies, but has refused the name for being taken.
                Ok(None) if error.kind() == ErrorKind::Refused => Ok(true),
                _ => Err(other.blame(error)),
            },
        };
        self.client.delete_volume(run, &probe).await.and(verdict)
    }

    /// Deletes the probes that a killed run has left.
    async fn clear_probes(self, run: &Run, pool: &Pool, stem: &str) -> Result<()> {
        let volumes = self.client.volumes(run, &pool.handle).await?;
        for probe in volumes.iter().filter(|it| it.name.starts_with(stem) && it.name.ends_with(PROBE_SUFFIX)) {
            if_found(self.client.delete_volume(run, probe).await)?;
        }
        Ok(())
    }

    /// Copies a volume that nothing writes to, byte for byte and through this machine, to the same path on `target`.
    pub(crate) async fn send(self, run: &Run, volume: &Volume, target: Host<'_>) -> Result<()> {
        let pool = target.pool_around(run, &volume.path).await?;
        let pool = target.pool_with_room(run, &pool.handle.name, volume.allocation).await?;
        if volume.base.is_some() {
            return Err(Error::refused(format!(
                "{} is a layer on another volume, and cannot be copied alone",
                volume.path
            )));
        }
        let xml = pool.new_volume(&volume.handle.name, RAW, volume.length);
        let copy = target.client.create_volume(run, &pool.handle, &xml.to_string()).await?;
        let mut bytes = self.client.download(run, &volume.handle, volume.length.0).await?;
        target.client.upload(run, &copy, volume.length.0, &mut bytes).await?;
        target.rescan(run, &pool, Age::Fresh).await
    }
}
