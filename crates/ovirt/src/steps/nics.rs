//! Adds, changes and removes NICs. The engine does these before it answers.

use glebe_core::{Result, Run};
use glebe_vm::{Nic, NicEdit, Vm};

use crate::Ovirt;
use crate::api::{operations as api, types as wire};
use crate::convert::{required, word};

impl Ovirt {
    pub(crate) async fn add_nic(
        &self,
        run: &Run,
        vm: &Vm,
        name: &str,
        settings: &NicEdit,
        plugged: bool,
    ) -> Result<()> {
        let body = wire::Nic { name: Some(name.into()), plugged: Some(plugged), ..patch(settings) };
        let exists = || async { Ok(self.nic(run, vm, |nic| nic.name.as_deref() == Some(name)).await?.is_some()) };
        self.client.write_unless(run, api::add_nic(&vm.id, &body), exists).await.map(drop)
    }

    pub(crate) async fn edit_nic(&self, run: &Run, vm: &Vm, id: &str, edit: &NicEdit) -> Result<()> {
        // The port goes first: until the NIC has the new address too, the next plan repeats this.
        if let Some(mac) = edit.mac.as_ref().filter(|_| nic_of(vm, id).is_some_and(|nic| nic.port.is_some())) {
            self.follow_mac(run, id, mac).await?;
        }
        self.client.write(run, api::update_nic(&vm.id, id, &patch(edit))).await.map(drop)
    }

    pub(crate) async fn plug_nic(&self, run: &Run, vm: &Vm, id: &str, plugged: bool) -> Result<()> {
        let request = if plugged { api::activate_nic } else { api::deactivate_nic };
        let is_done = || async {
            Ok(self
                .nic(run, vm, |nic| nic.id.as_deref() == Some(id))
                .await?
                .is_none_or(|nic| nic.plugged == Some(plugged)))
        };
        self.client.write_unless(run, request(&vm.id, id, &wire::Action::default()), is_done).await?;
        // A hot plug resets the address, and no request holds the guest back meanwhile.
        let nics = Vec::from_iter(nic_of(vm, id).map(|nic| Nic { plugged, ..nic.clone() }));
        self.restore_addresses(run, &Vm { nics, ..vm.clone() }).await
    }

    pub(crate) async fn remove_nic(&self, run: &Run, vm: &Vm, id: &str) -> Result<()> {
        if vm.status.has_guest() {
            self.plug_nic(run, vm, id, false).await?;
        }
        let is_gone = || async { Ok(self.nic(run, vm, |nic| nic.id.as_deref() == Some(id)).await?.is_none()) };
        self.client.write_unless(run, api::remove_nic(&vm.id, id), is_gone).await?;
        self.clear_port(run, required(nic_of(vm, id), "the NIC")?).await
    }

    async fn nic(&self, run: &Run, vm: &Vm, is_it: impl Fn(&wire::Nic) -> bool) -> Result<Option<wire::Nic>> {
        Ok(self.client.read(run, api::list_nics(&vm.id)).await?.nic.into_iter().find(is_it))
    }
}

fn nic_of<'a>(vm: &'a Vm, id: &str) -> Option<&'a Nic> {
    vm.nics.iter().find(|nic| nic.id == id)
}

fn patch(edit: &NicEdit) -> wire::Nic {
    wire::Nic {
        vnic_profile: edit.profile.clone().map(|id| wire::Link { id, name: None }),
        interface: word(edit.model),
        mac: edit.mac.clone().map(|address| wire::Mac { address: Some(address) }),
        linked: edit.linked,
        ..wire::Nic::default()
    }
}
