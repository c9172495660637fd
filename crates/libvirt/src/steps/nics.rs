//! Adds, changes and removes a domain's NICs.

use glebe_core::{Result, Run};
use glebe_vm::{NicEdit, NicModel};

use super::vanished;
use crate::domain::Domain;
use crate::domain::nics::edited;
use crate::host::Host;
use crate::rpc::flag;
use crate::xml::Element;

/// In the range that libvirt uses for QEMU. The record needs the address before libvirt would choose one.
fn random_mac() -> String {
    format!("52:54:00:{:02x}:{:02x}:{:02x}", fastrand::u8(..), fastrand::u8(..), fastrand::u8(..))
}

impl Host<'_> {
    pub(crate) async fn add_nic(self, run: &Run, mut domain: Domain, name: &str, settings: &NicEdit) -> Result<()> {
        let model = settings.model.or(Some(NicModel::Virtio));
        let settings = NicEdit { model, mac: settings.mac.clone().or_else(|| Some(random_mac())), ..settings.clone() };
        let before = domain.clone();
        domain.set_nic(name, Some(edited(&Element::new("interface"), &settings)));
        let plugged = self.plug_nic(run, &self.store(run, domain).await?, name).await;
        self.undo_if_refused(run, before, plugged).await
    }

    pub(crate) async fn edit_nic(self, run: &Run, mut domain: Domain, name: &str, edit: &NicEdit) -> Result<()> {
        let nic = domain.nic(name).ok_or_else(|| vanished("NIC"))?;
        if let Some(running) = nic.running {
            let mut live = edited(running, edit);
            if edit.profile.is_some() {
                // A running interface also shows what it has from its old network.
                live.remove_if(|part| part.name == "bandwidth" && nic.element.find("bandwidth").is_none());
            }
            self.client.update_live_device(run, &domain.handle, &live.to_string()).await?;
        }
        let Some(stored) = nic.stored.map(|stored| edited(stored, edit)) else { return Ok(()) };
        domain.set_nic(name, Some(stored));
        self.save(run, domain).await
    }

    pub(crate) async fn plug_nic(self, run: &Run, domain: &Domain, name: &str) -> Result<()> {
        let nic = domain.nic(name).ok_or_else(|| vanished("NIC"))?;
        if domain.running.is_none() || nic.running.is_some() {
            return Ok(());
        }
        self.plug(run, domain, nic.element).await
    }

    pub(crate) async fn unplug_nic(self, run: &Run, domain: &Domain, name: &str) -> Result<()> {
        let Some(running) = domain.nic(name).and_then(|nic| nic.running) else { return Ok(()) };
        self.unplug(run, domain, running, |now| now.nic(name).is_some_and(|nic| nic.running.is_some())).await
    }

    pub(crate) async fn remove_nic(self, run: &Run, domain: Domain, name: &str) -> Result<()> {
        // Names that are not recorded yet would move up when this one goes.
        let domain = self.store(run, domain).await?;
        self.unplug_nic(run, &domain, name).await?;
        let mut domain = self.existing_domain(run, &domain.id(), flag::XML_SECURE).await?;
        domain.set_nic(name, None);
        self.save(run, domain).await
    }
}
