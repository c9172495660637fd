//! Gathers the pieces of an image in the zone's folder, until a job hands the whole file to a site.

use std::io::SeekFrom;
use std::path::PathBuf;
use std::time::Duration;

use glebe_core::{Error, Result, Size};
use tempfile::TempPath;
use tokio::fs::{self, File};
use tokio::io::{AsyncSeekExt, AsyncWriteExt};

use super::{Caller, Zone};
use crate::api::{Code, Fault, PieceQuery, Reply, SentFile, check_word};

const FOLDER: &str = "uploads";
const LARGEST_FILE: Size = Size::gib(2048);
/// A file that has not grown for this long was given up.
const ABANDONED_AFTER: Duration = Duration::from_secs(6 * 3600);

fn check_length(length: u64) -> Reply<()> {
    if length > LARGEST_FILE.0 {
        Err(Fault::new(Code::TooLarge, format!("an image may have at most {LARGEST_FILE}")))
    } else {
        Ok(())
    }
}

fn unwritable(error: std::io::Error) -> Error {
    Error::failed("the zone cannot keep the upload in its folder").caused_by(error)
}

impl Zone {
    async fn open_upload(&self, id: &str) -> std::io::Result<(PathBuf, File)> {
        let folder = self.settings.folder.join(FOLDER);
        fs::create_dir_all(&folder).await?;
        let file = File::options().write(true).create(true).truncate(false).mode(0o600).open(folder.join(id)).await?;
        Ok((folder.join(id), file))
    }

    pub async fn put_piece(&self, caller: &Caller, id: &str, query: &PieceQuery, bytes: Vec<u8>) -> Reply<()> {
        caller.check_is_unlimited("upload images")?;
        check_length(query.offset.saturating_add(bytes.len() as u64))?;
        if let Some(peer) = self.toward(caller).await? {
            return peer.client.put_piece(id, query, bytes).await.map_err(|fault| peer.relay(fault));
        }
        let write = async {
            let (_, mut file) = self.open_upload(id).await?;
            file.seek(SeekFrom::Start(query.offset)).await?;
            file.write_all(&bytes).await?;
            file.flush().await
        };
        Ok(write.await.map_err(unwritable)?)
    }

    /// The whole file, which is deleted when its path is dropped.
    pub(super) async fn finish_upload(&self, sent: &SentFile) -> Result<TempPath> {
        check_word("an upload's id", &sent.upload).and(check_length(sent.length))?;
        let (path, file) = self.open_upload(&sent.upload).await.map_err(unwritable)?;
        let path = TempPath::try_from_path(path).map_err(unwritable)?;
        file.set_len(sent.length).await.map(|()| path).map_err(unwritable)
    }

    pub(super) async fn prune_uploads(&self) -> std::io::Result<()> {
        let mut entries = fs::read_dir(self.settings.folder.join(FOLDER)).await?;
        while let Some(entry) = entries.next_entry().await? {
            if entry.metadata().await?.modified()?.elapsed().is_ok_and(|age| age > ABANDONED_AFTER) {
                fs::remove_file(entry.path()).await?;
            }
        }
        Ok(())
    }
}
