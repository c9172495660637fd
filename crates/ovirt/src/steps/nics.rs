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
        self.client.write_until(run, api::add_nic(&vm.id, &body), exists).await.map(drop)
    }

    pub(crate) async fn edit_nic(&self, run: &Run, vm: &Vm, id: &str, edit: &NicEdit) -> Result<()> {
        let ported = nic_of(vm, id).filter(|nic| nic.port.is_some());
        let loses_port = match ported.zip(edit.profile.as_ref()) {
            Some((nic, profile_id)) => self.is_on_another_network(run, nic, profile_id.as_ref()).await?,
            None => false,
        };
        // The port goes first: until the NIC has the new address too, the next plan repeats this.
        if let Some(mac) = edit.mac.as_ref().filter(|_| ported.is_some() && !loses_port) {
            self.follow_mac(run, id, mac).await?;
        }
        self.client.write(run, api::update_nic(&vm.id, id, &patch(edit))).await?;
        match ported.filter(|_| loses_port) {
            // At its next start the engine would adopt a port that is left on the old network.
            Some(nic) => self.clear_port(run, nic).await,
            None => Ok(()),
        }
    }

    /// Whether the profile with this id, or the lack of one, certainly takes `nic` off its network.
    async fn is_on_another_network(&self, run: &Run, nic: &Nic, profile_id: Option<&String>) -> Result<bool> {
        let profiles = self.profile_list(run).await?;
        let network = |id: &String| profiles.iter().find(|it| it.named.id == *id).map(|profile| &profile.network.id);
        let both = nic.profile.as_ref().and_then(|old| network(&old.id)).zip(profile_id.and_then(network));
        Ok(profile_id.is_none() || both.is_some_and(|(old, new)| old != new))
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
