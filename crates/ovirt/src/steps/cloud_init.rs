//! Stores what a new guest is told at its first boot, and takes the secrets back afterwards.

use glebe_core::{Error, Result, Run};
use glebe_vm::{CloudInit, Vm, VmMark};

use super::settings::NEXT_RUN;
use crate::api::operations as api;
use crate::api::types::{self as wire, Initialization};
use crate::{Ovirt, first_boot};

impl Ovirt {
    pub(crate) async fn store_cloud_init(&self, run: &Run, vm: &Vm, told: &CloudInit) -> Result<()> {
        // The VM's own copy of the template's block may be gone, if an earlier try got that far.
        let inherited = match &vm.mark {
            Some(VmMark::Unfinished { template_id, .. }) => self.template_initialization(run, template_id).await?,
            _ => Initialization::default(),
        };
        let update = first_boot::update(vm, told, &inherited)?;
        if update == wire::Vm::default() {
            return Ok(());
        }
        let sets_password = update.initialization.as_ref().is_some_and(|block| block.root_password.is_some());
        if sets_password && (inherited.root_password.is_some() || vm.keeps_secrets) {
            // The engine silently ignores a password while it holds one.
            self.forget_secrets(run, vm).await?;
        }
        let license_key = told.sysprep.iter().flat_map(|sysprep| &sysprep.license_key);
        let secrets = told.password.iter().chain(&told.user_data).chain(license_key).cloned().collect();
        let receipt = self.client.write(run, api::update_vm(&vm.id, NEXT_RUN, &update).concealing(secrets)).await?;
        // The engine reads the VM from its database for the reply.
        first_boot::verify(&update, &receipt.reply.unwrap_or_default())
    }

    /// A password goes only with its whole block. The engine uses none of that after the first boot.
    pub(crate) async fn forget_secrets(&self, run: &Run, vm: &Vm) -> Result<()> {
        let cleared = wire::Vm { initialization: Some(Initialization::default()), ..wire::Vm::default() };
        self.stage(run, &vm.id, &cleared).await?;
        if first_boot::keeps_secrets(&self.running_view(run, &vm.id).await?) {
            return Err(Error::failed("the engine reported success, but still has the secrets of the first boot"));
        }
        Ok(())
    }
}
