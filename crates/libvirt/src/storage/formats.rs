//! The true format of a volume that no domain describes.
//!
//! A pool guesses it from the first bytes, which the guest of a raw disk can write, and a forged qcow2 header opens any
//! file of the host. So a raw disk has an empty volume beside it, `NAME.glebe-raw`, which overrules the guess.

use glebe_core::{Error, Result, Run, Size};

use super::{ISO, Pool, QCOW2, RAW, RAW_SUFFIX, Volume};
use crate::host::Host;

impl Host<'_> {
    pub(crate) async fn create_disk(self, run: &Run, pool: &Pool, name: &str, format: &str, size: Size) -> Result<()> {
        let marker = pool.path_of(name) + RAW_SUFFIX;
        if format == RAW && pool.holds_files() {
            self.mark_raw(run, pool, name).await?;
        } else if self.listed_volume(run, &marker).await?.is_some()
            && self.volume(run, &pool.path_of(name)).await?.is_none()
        {
            self.delete_volume(run, &marker).await?;
        }
        self.client.create_volume(run, &pool.handle, &pool.new_volume(name, format, size).to_string()).await.map(drop)
    }

    pub(crate) async fn delete_disk(self, run: &Run, path: &str) -> Result<()> {
        self.delete_volume(run, path).await?;
        let marker = format!("{path}{RAW_SUFFIX}");
        if self.listed_volume(run, &marker).await?.is_some() { self.delete_volume(run, &marker).await } else { Ok(()) }
    }

    pub(crate) async fn mark_raw(self, run: &Run, pool: &Pool, name: &str) -> Result<()> {
        let marker = format!("{name}{RAW_SUFFIX}");
        if !pool.holds_files() || self.volume(run, &pool.path_of(&marker)).await?.is_some() {
            return Ok(());
        }
        self.client
            .create_volume(run, &pool.handle, &pool.new_volume(&marker, RAW, Size(0)).to_string())
            .await
            .map(drop)
    }

    /// The volume as a guest must get it.
    pub(crate) async fn with_true_format(self, run: &Run, volume: Volume) -> Result<Volume> {
        let is_raw = !volume.is_file
            || volume.format == RAW
            || self.listed_volume(run, &format!("{}{RAW_SUFFIX}", volume.path)).await?.is_some();
        Ok(if is_raw { Volume { format: RAW.into(), capacity: volume.length, base: None, ..volume } } else { volume })
    }

    /// The daemon copies and grows a volume as what it guesses it to be. `known` is what a domain says it is.
    pub(crate) async fn check_format_is_true(self, run: &Run, volume: &Volume, known: Option<&str>) -> Result<()> {
        let marked = self.with_true_format(run, volume.clone()).await?.format;
        if [RAW, ISO].contains(&&*volume.format) || known.unwrap_or(&marked) == volume.format {
            return Ok(());
        }
        let (path, guess) = (&volume.path, &volume.format);
        Err(Error::refused(format!(
            "{path} is raw, but libvirt takes it for {guess} from what its guest wrote. Only a running VM can change it."
        )))
    }

    /// Refuses a volume whose header could name a file that is not a disk.
    pub(crate) async fn check_attachable(self, run: &Run, volume: &Volume) -> Result<()> {
        let path = &volume.path;
        let doubt = match &volume.base {
            _ if ![RAW, ISO, QCOW2].contains(&&*volume.format) => format!("{path} looks like {}", volume.format),
            Some(base) if self.listed_volume(run, base).await?.is_none() => {
                format!("{path} says that it is a layer on {base}, which is in no pool")
            }
            _ => return Ok(()),
        };
        Err(Error::refused(doubt).with_hint("If that is right, attach it with `virsh attach-disk`."))
    }
}
