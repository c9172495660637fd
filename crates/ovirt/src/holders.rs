//! Finds what holds a disk for an account that is no administrator, to which the engine names no VM of any disk.

use glebe_core::{Result, Run};

use crate::Ovirt;
use crate::api::{operations as api, types as wire};

impl Ovirt {
    /// The names of the VMs that have this disk, which is not free. Whatever the account cannot see comes last.
    pub(crate) async fn visible_holders(&self, run: &Run, id: &str) -> Result<Vec<String>> {
        let query = api::SearchVmsFollowingQuery { follow: Some("disk_attachments".into()), ..Default::default() };
        let has_it = |vm: &wire::Vm| {
            vm.disk_attachments.iter().flat_map(|all| &all.disk_attachment).any(|have| have.id.as_deref() == Some(id))
        };
        let vms = self.client.read(run, api::search_vms_following(query)).await?.vm;
        let mut names: Vec<_> = vms.into_iter().filter(has_it).filter_map(|vm| vm.name).collect();
        let is_shareable = self.plain_disk(run, id).await?.is_some_and(|disk| disk.shareable == Some(true));
        if names.is_empty() || (is_shareable && !self.has_holders(run, id, names.len()).await?) {
            names.push("a template or a hidden VM".into());
        }
        Ok(names)
    }

    async fn has_holders(&self, run: &Run, id: &str, count: usize) -> Result<bool> {
        let query = api::ListDisksQuery { search: Some(format!("id={id} and number_of_vms={count}")) };
        Ok(self.client.read(run, api::list_disks(query)).await?.disk.iter().any(|disk| disk.id.as_deref() == Some(id)))
    }
}
