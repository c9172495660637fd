//! Tells an unfinished ISO from a whole one.
//!
//! The engine lets nothing of an ISO change, and one that has yet to get its bytes looks like any other. So a small
//! second disk, its flag, is asked for before it and removed when it is whole. The flag's id is a stored format.

use glebe_core::{Error, Result, Run};
use glebe_reconcile::owner_in;
use glebe_vm::Named;
use uuid::Uuid;

use super::images::Uploading;
use crate::Ovirt;
use crate::api::{operations as api, types as wire};
use crate::convert::{is_standalone_disk_id, link};

const FLAG_ALIAS: &str = "glebe-unfinished-iso";
const FLAG_SIZE: u64 = 1 << 20;
const FLAG_ID_START: u64 = 0x676c_6562_6500_4150;

pub(super) fn is_iso(disk: &wire::Disk) -> bool {
    disk.content_type.as_deref() == Some("iso")
}

/// It keeps the half of the ISO's id that stands for the alias, so a later try finds a flag that outlived its ISO.
fn flag_id(iso_id: &str) -> String {
    Uuid::from_u64_pair(FLAG_ID_START, Uuid::try_parse(iso_id).unwrap_or_default().as_u64_pair().1).to_string()
}

/// The id that its flag would have, if this is an ISO that Glebe made.
fn flag_of(disk: &wire::Disk) -> Option<String> {
    let (id, alias) = disk.id.as_deref().zip(disk.alias.as_deref())?;
    (is_iso(disk) && is_standalone_disk_id(id, alias)).then(|| flag_id(id))
}

impl Ovirt {
    /// It does not wait for the flag, so that the ISO is allocated in the same round of the engine.
    pub(super) async fn raise_flag(&self, run: &Run, iso_id: &str, storage: &Named) -> Result<()> {
        let id = flag_id(iso_id);
        // One that has outlived another state's ISO would give this upload to that state.
        let is_foreign = |flag: wire::Disk| flag.description.as_deref().and_then(owner_in) != run.owner();
        if self.plain_disk(run, &id).await?.is_some_and(is_foreign) {
            self.lower_flag(run, iso_id).await?;
        }
        let request = api::add_disk(&wire::Disk {
            id: Some(id.clone()),
            alias: Some(FLAG_ALIAS.into()),
            description: Some(Uploading::by(run, "Glebe removes this disk once it has uploaded an ISO.")),
            provisioned_size: Some(FLAG_SIZE),
            format: Some("raw".into()),
            sparse: Some(!self.is_block_storage(run, &storage.id).await?),
            storage_domains: Some(wire::StorageLinks { storage_domain: Vec::from_iter(link(&storage.id)) }),
            ..wire::Disk::default()
        });
        self.client
            .write_unless(run, request, || async { Ok(self.unlocked(run, &id).await?.is_some()) })
            .await
            .map(drop)
    }

    pub(super) async fn await_flag(&self, run: &Run, iso_id: &str) -> Result<()> {
        let missing = || Error::failed(format!("the disk `{FLAG_ALIAS}` was not allocated"));
        self.unlocked(run, &flag_id(iso_id)).await?.map(drop).ok_or_else(missing)
    }

    /// One that is not there is no error.
    pub(super) async fn lower_flag(&self, run: &Run, iso_id: &str) -> Result<()> {
        self.delete_disk(run, None, &flag_id(iso_id)).await
    }

    pub(super) async fn flag(&self, run: &Run, disk: &wire::Disk) -> Result<Option<wire::Disk>> {
        let Some(id) = flag_of(disk) else { return Ok(None) };
        self.plain_disk(run, &id).await
    }

    /// The ISOs that can go into a drive.
    pub(crate) async fn whole_isos(&self, run: &Run) -> Result<Vec<wire::Disk>> {
        let search =
            |search: String| self.client.read(run, api::list_disks(api::ListDisksQuery { search: Some(search) }));
        let mut isos = search("disk_content_type=iso".into()).await?.disk;
        isos.retain(is_iso);
        if isos.iter().any(|iso| flag_of(iso).is_some()) {
            let flags = search(format!("alias={FLAG_ALIAS}")).await?.disk;
            isos.retain(|iso| flags.iter().all(|flag| flag.id != flag_of(iso)));
        }
        Ok(isos)
    }

    /// Why the disk with this id can only be moved, if so.
    pub(crate) async fn objection_to_editing(&self, run: &Run, id: &str) -> Result<Option<String>> {
        let reason = "The engine lets an ISO be moved, and nothing else. Put the value back, or upload it again as \
                      another `glebe_image`.";
        Ok(self.plain_disk(run, id).await?.filter(is_iso).map(|_| reason.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_is_found_by_every_release() {
        assert_eq!(flag_id("af1ddc27-594f-4711-93a0-6a48d969fcff"), "676c6562-6500-4150-93a0-6a48d969fcff");
    }
}
