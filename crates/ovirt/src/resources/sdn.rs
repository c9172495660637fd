//! The walk from an avatar, which stands for an SDN network in the engine, to that network.
//!
//! The engine's API does not tell the network's id, so the two are paired by name.

use glebe_core::{Error, ErrorKind, Result, Run};

use super::EngineRun;
use crate::Ovirt;
use crate::api::{operations as api, types as wire};
use crate::ovn::operations as ovn;
use crate::ovn::types::Network;

/// The only one of the SDN's networks with this name, if there is one.
pub(super) fn only_one_called(networks: Vec<Network>, name: &str) -> Result<Option<Network>> {
    let mut matches: Vec<_> = networks.into_iter().filter(|network| network.name.as_deref() == Some(name)).collect();
    if matches.len() <= 1 {
        return Ok(matches.pop());
    }
    let ids: String = matches.iter().map(|network| format!("\n  {}", network.id.as_deref().unwrap_or("?"))).collect();
    Err(Error::refused(format!("more than one network of the SDN is called `{name}`"))
        .with_hint(format!("The engine does not tell which is meant. Rename or delete all but one of:{ids}")))
}

impl Ovirt {
    /// The SDN's network behind the avatar of this name.
    pub(crate) async fn ovn_network_of(&self, run: &Run, avatar_name: &str) -> Result<Network> {
        only_one_called(self.engine(run).sdn_networks().await?, avatar_name)?.ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                format!("the SDN has no network `{avatar_name}`, although the engine lists it"),
            )
            .with_hint("It was deleted or renamed on the SDN provider. Give both the same name again.")
        })
    }
}

impl EngineRun<'_> {
    pub(super) async fn sdn_networks(self) -> Result<Vec<Network>> {
        Ok(self.client.read(self.run, ovn::list_networks()).await?.networks)
    }

    /// The avatars of all SDN networks. One network has one in each data center that uses it.
    pub(super) async fn avatars(self) -> Result<Vec<wire::Network>> {
        let mut networks = self.client.read(self.run, api::list_networks()).await?.network;
        networks.retain(|network| network.external_provider.is_some());
        Ok(networks)
    }
}
