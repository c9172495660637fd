//! Uploads images: a disk, a transfer into it, the bytes, and the engine's own check of them.
//!
//! The disk's description is [`Uploading`] until that check has passed, and the file's hash afterwards. Both are
//! stored formats. An ISO's description cannot change, so it has the hash from the start; see [`super::iso`].

use std::time::Duration;

use async_trait::async_trait;
use glebe_core::{ErrorKind, Poll, Result, Run, wait};
use glebe_reconcile::{Created, Mark, owner_in};
use glebe_vm::library::Images;
use glebe_vm::library::image::{Format, Image, Piece, Source, parse_sha256};
use glebe_vm::{DiskEdit, DiskFormat, Named};

use super::iso::is_iso;
use crate::Ovirt;
use crate::api::{operations as api, types as wire};
use crate::client::fault::is_bad_request;
use crate::convert::{id_of, is_id, link, required, standalone_disk_id, word};
use crate::steps::{Work, is_illegal};

/// After so many idle seconds the engine cancels the transfer of a run that was killed, and removes its disk.
const INACTIVITY_LIMIT: u64 = 300;
const CANCEL_LIMIT: Duration = Duration::from_secs(30);

/// The mark of an upload that has not ended.
pub(super) struct Uploading;

impl Mark for Uploading {
    fn encode(&self) -> String {
        "uploading".into()
    }

    fn decode(words: &[&str]) -> Option<Self> {
        (words == ["uploading"]).then_some(Self)
    }
}

impl Uploading {
    /// A description that names the owner of `run`.
    pub(super) fn by(run: &Run, text: &str) -> String {
        Self::join_owned(Some(&Self), run.owner(), text)
    }
}

/// Where a transfer is, as far as its client cares.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Opening,
    Open,
    Paused,
    /// It was finalized or cancelled, and the engine is at it.
    Closing,
    Succeeded,
    Failed,
}

impl Phase {
    fn of(transfer: &wire::ImageTransfer) -> Self {
        match transfer.phase.as_deref().unwrap_or_default() {
            "transferring" => Self::Open,
            "paused_system" | "paused_user" => Self::Paused,
            "finished_success" => Self::Succeeded,
            "finished_failure" | "finished_cleanup" => Self::Failed,
            phase if phase.starts_with("finalizing") || phase.starts_with("cancelled") => Self::Closing,
            _ => Self::Opening,
        }
    }

    fn is_over(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }
}

fn description(sha256: &str) -> String {
    format!("sha256:{sha256}")
}

#[async_trait]
impl Images for Ovirt {
    async fn get(&self, run: &Run, id: &str) -> Result<Option<Image>> {
        if !is_id(id) {
            return Ok(None);
        }
        let Some(found) = self.plain_disk(run, id).await? else { return self.confirm_gone(run).await };
        let (is_iso, is_damaged, flag) = (is_iso(&found), is_illegal(&found), self.flag(run, &found).await?);
        let mut disk = self.disk(run, found).await?;
        if let Some(flag) = &flag {
            disk.owner = flag.description.as_deref().and_then(owner_in);
        }
        let format = match disk.format {
            _ if is_iso => Format::Iso,
            Some(DiskFormat::Cow) => Format::Qcow2,
            _ => Format::Raw,
        };
        let is_unfinished = flag.is_some() || matches!(Uploading::split(&disk.description), (Some(Uploading), ""));
        let sha256 = parse_sha256(&disk.description);
        Ok(Some(Image { disk, format, sha256, is_unfinished, is_damaged }))
    }

    async fn upload(
        &self,
        run: &Run,
        alias: &str,
        storage: &Named,
        source: &mut Source,
        accepted: Created<'_>,
    ) -> Result<String> {
        run.check_cancelled()?;
        let id = standalone_disk_id(alias);
        let (is_cow, on_block) = (source.format == Format::Qcow2, self.is_block_storage(run, &storage.id).await?);
        let format = word(Some(if is_cow { DiskFormat::Cow } else { DiskFormat::Raw }));
        let is_iso = source.format == Format::Iso;
        let disk = wire::Disk {
            alias: Some(alias.into()),
            description: Some(if is_iso {
                description(&source.hash_ahead(run).await?)
            } else {
                Uploading::by(run, "")
            }),
            content_type: Some(if is_iso { "iso" } else { "data" }.into()),
            provisioned_size: Some(source.size.0),
            // A volume on block storage does not grow during an upload.
            initial_size: (is_cow && on_block).then(|| source.length()),
            format: format.clone(),
            sparse: Some(is_cow || !on_block),
            storage_domains: Some(wire::StorageLinks { storage_domain: Vec::from_iter(link(&storage.id)) }),
            ..wire::Disk::default()
        };
        if is_iso {
            self.raise_flag(run, &id, storage).await?;
            accepted(&id);
        }
        self.allocate(run, &id, disk, accepted).await?;
        if is_iso {
            self.await_flag(run, &id).await?;
        }

        let (transfer, work) = self.open_transfer(run, &id, format).await?;
        let transfer_id = required(transfer.id.as_deref(), "a transfer's `id`")?;
        if let Err(error) = self.send(run, &transfer, source).await {
            // Only here is its id known to an account that may not list transfers. A failure shows in `discard`.
            let _ = self.cancel(&run.shielded(CANCEL_LIMIT), transfer_id).await;
            return Err(error);
        }
        self.finalize(run, transfer_id, &id, &work).await?;

        if is_iso {
            return self.lower_flag(run, &id).await.map(|()| id);
        }
        let whole = DiskEdit::Describe(description(&source.fingerprint().sha256), None);
        self.edit_disk(run, None, &id, &whole).await.map(|()| id)
    }

    async fn discard(&self, run: &Run, id: &str) -> Result<()> {
        wait(run, "the upload to be cancelled", || async {
            let Some((transfer_id, phase)) = self.live_transfer(run, id).await? else { return Ok(Poll::Ready(())) };
            if phase != Phase::Closing {
                self.cancel(run, &transfer_id).await?;
            }
            Ok(Poll::Pending)
        })
        .await?;
        // The engine removes the disk of a failed upload by itself, and may get there first at any point.
        match self.delete_disk(run, None, id).await {
            Err(error) if self.unlocked(run, id).await?.is_some() => return Err(error),
            Err(_) => drop(self.confirm_gone::<()>(run).await?),
            Ok(()) => {}
        }
        self.lower_flag(run, id).await
    }
}

impl Ovirt {
    /// The id and the phase of the transfer that holds this disk.
    async fn live_transfer(&self, run: &Run, disk_id: &str) -> Result<Option<(String, Phase)>> {
        let listed = match self.client.read(run, api::list_transfers()).await {
            // An account that may upload need not be allowed to list uploads.
            Err(error) if error.kind() == ErrorKind::Refused => Vec::new(),
            other => other?.image_transfer,
        };
        let mut own = listed.into_iter().filter(|have| id_of(&have.image).or(id_of(&have.disk)) == Some(disk_id));
        Ok(own.find_map(|have| Some((have.id.clone()?, Phase::of(&have))).filter(|(_, phase)| !phase.is_over())))
    }

    /// A transfer that is ready for bytes.
    async fn open_transfer(
        &self,
        run: &Run,
        disk_id: &str,
        format: Option<String>,
    ) -> Result<(wire::ImageTransfer, Work)> {
        run.check_cancelled()?;
        let request = |timeout_policy| {
            api::add_transfer(&wire::ImageTransfer {
                disk: link(disk_id),
                direction: Some("upload".into()),
                format: format.clone(),
                inactivity_timeout: Some(INACTIVITY_LIMIT),
                timeout_policy,
                ..wire::ImageTransfer::default()
            })
        };
        let exists = || async { Ok(self.live_transfer(run, disk_id).await?.is_some()) };
        let mut receipt = match self.client.write_unless(run, request(Some("cancel".into())), &exists).await {
            // Before 4.4.5 there is no policy, and an idle upload is paused until `discard` cancels it.
            Err(error) if is_bad_request(&error) => self.client.write_unless(run, request(None), &exists).await?,
            sent => sent?,
        };
        let id = match receipt.reply.take().and_then(|transfer| transfer.id) {
            Some(id) => id,
            None => required(self.live_transfer(run, disk_id).await?, "the transfer that it began")?.0,
        };
        let work = Work::of(receipt);
        let transfer = wait(run, "the transfer to open", || async {
            match self.client.find(run, api::get_transfer(&id)).await?.map(|now| (Phase::of(&now), now)) {
                Some((Phase::Opening, _)) => Ok(Poll::Pending),
                Some((Phase::Open, transfer)) => Ok(Poll::Ready(transfer)),
                _ => Err(self.explain(run, &work, "the engine could not open the transfer").await),
            }
        });
        Ok((transfer.await?, work))
    }

    async fn send(&self, run: &Run, transfer: &wire::ImageTransfer, source: &mut Source) -> Result<()> {
        let channel = self.client.open_channel(run, transfer.transfer_url.iter().chain(&transfer.proxy_url)).await?;
        while let Some((offset, piece)) = source.next(run).await? {
            match piece {
                Piece::Data(bytes) => channel.write(run, offset, &bytes).await?,
                Piece::Zeroes(count) => channel.zero(run, offset, count).await?,
            }
        }
        channel.flush(run).await
    }

    async fn phase(&self, run: &Run, id: &str) -> Result<Option<Phase>> {
        Ok(self.client.find(run, api::get_transfer(id)).await?.as_ref().map(Phase::of))
    }

    async fn cancel(&self, run: &Run, id: &str) -> Result<()> {
        let is_ending =
            || async { Ok(self.phase(run, id).await?.is_none_or(|now| now == Phase::Closing || now.is_over())) };
        self.client.write_unless(run, api::cancel_transfer(id, &wire::Action::default()), is_ending).await.map(drop)
    }

    async fn finalize(&self, run: &Run, id: &str, disk_id: &str, work: &Work) -> Result<()> {
        let has_left = || async { Ok(self.phase(run, id).await? != Some(Phase::Open)) };
        self.client.write_unless(run, api::finalize_transfer(id, &wire::Action::default()), has_left).await?;
        let last = wait(run, "the engine to check the image", || async {
            let now = self.phase(run, id).await?;
            Ok(if matches!(now, Some(Phase::Open | Phase::Closing)) { Poll::Pending } else { Poll::Ready(now) })
        });
        // Some engines drop the record as soon as the transfer ends. Then the disk alone tells how it went.
        let is_refused = last.await?.is_some_and(|phase| phase != Phase::Succeeded);
        if is_refused || self.unlocked(run, disk_id).await?.is_none_or(|disk| is_illegal(&disk)) {
            return Err(self.explain(run, work, "the engine did not accept the image").await);
        }
        Ok(())
    }
}
