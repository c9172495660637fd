//! Writes a VM's tags.

use glebe_core::{Result, Run};
use glebe_vm::Vm;

use crate::Ovirt;
use crate::api::operations as api;
use crate::api::types as wire;

impl Ovirt {
    pub(crate) async fn retag(&self, run: &Run, vm: &Vm, add: &[String], remove: &[String]) -> Result<()> {
        for name in add {
            let exists = || async { Ok(id_among(self.client.read(run, api::list_tags()).await?, name).is_some()) };
            let tag = wire::Tag { name: Some(name.clone()), ..wire::Tag::default() };
            // Another VM of the same run may make it first.
            if let Err(error) = self.client.write_unless(run, api::add_tag(&tag), exists).await
                && !exists().await?
            {
                return Err(error);
            }
            self.client.write(run, api::add_vm_tag(&vm.id, &wire::Link { id: None, name: tag.name })).await?;
        }
        for name in remove {
            let carried = || async { Ok(id_among(self.client.read(run, api::list_vm_tags(&vm.id)).await?, name)) };
            let Some(id): Option<String> = carried().await? else { continue };
            let is_gone = || async { carried().await.map(|id| id.is_none()) };
            self.client.write_unless(run, api::remove_vm_tag(&vm.id, &id), is_gone).await?;
        }
        Ok(())
    }
}

fn id_among(tags: wire::Tags, name: &str) -> Option<String> {
    tags.tag.into_iter().find(|tag| tag.name.as_deref() == Some(name))?.id
}
