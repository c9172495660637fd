//! `glebe_sdn_network`.

use async_trait::async_trait;
use glebe_core::Impact;
use glebe_ovirt::resources::network::{Network, NetworkSpec};
use glebe_reconcile::Outcome;
use glebe_tfplugin::{Attr, Context, Diagnostic, Result};
use glebe_vm::Site;

use super::reading::{Names, reference, same_set, shown_number, shown_set};
use crate::object::{Model, model};
use crate::provider::Glebe;
use crate::values::{Reader, name_and_id};

pub(crate) const MTUS: std::ops::RangeInclusive<u64> = 68..=65535;

model! {
    /// A network of oVirt's OVN provider, with the avatar that stands for it in the engine and a vNIC profile.
    ///
    /// All three have one name. `id` is the avatar's.
    pub struct SdnNetworkModel {
        /// Its name, which no other network of the provider or of its data center may have.
        required name: String,
        /// The network that carries its traffic in place of tunnels, by name. Fixed when it is made.
        optional_computed physical_network: String,
        /// That network, by id.
        optional_computed physical_network_id: String,
        /// Its MTU.
        optional_computed mtu: i64,
        /// The names of the clusters that can use it. Left out, it is made in those of its physical network, or else
        /// in all that its data center has.
        optional_computed clusters: Names,
        /// Its data center, by name. Defaults to that of its clusters or physical network, or to the only one. Fixed
        /// when it is made.
        optional_computed data_center: String,
        /// Its data center, by id.
        optional_computed data_center_id: String,
        /// Its description.
        optional_computed description: String,
        /// The id of its vNIC profile, for a VM's `nic`.
        computed vnic_profile_id: String,
        /// The OVN provider's id for it.
        computed ovn_network_id: String,
    }
    key name
    decided [mtu, clusters, description, vnic_profile_id, ovn_network_id]
    references [(data_center, data_center_id), (physical_network, physical_network_id)]
}

pub(crate) fn shown_clusters(have: &Network, spelled: &Attr<Names>) -> Attr<Names> {
    shown_set(have.clusters.iter().map(|cluster| &cluster.name), spelled)
}

#[async_trait]
impl Model for SdnNetworkModel {
    const TYPE: &'static str = "glebe_sdn_network";
    const NOUN: &'static str = "SDN network";
    const IMPACTS: &'static [Impact] = &[Impact::Live, Impact::Disruptive];
    super::on_engine!(Network);

    fn spec(&self, _: Option<&Self>) -> Result<NetworkSpec> {
        let mut reader = Reader::default();
        let spec = NetworkSpec {
            labels: reader.labels(&self.name, &self.description),
            data_center: reference(&self.data_center, &self.data_center_id),
            vlan: None,
            mtu: reader.number("mtu", &self.mtu, MTUS),
            clusters: reader.members("clusters", &self.clusters),
            is_sdn: true,
            physical: reference(&self.physical_network, &self.physical_network_id),
        };
        reader.finish().map(|_| spec)
    }

    fn observed(&self, have: &Network, _: &dyn Site) -> Self {
        let (data_center, data_center_id) = name_and_id(Some(&have.heading.place));
        let (physical_network, physical_network_id) = name_and_id(have.physical.as_ref());
        Self {
            name: have.heading.named.name.clone().into(),
            physical_network,
            physical_network_id,
            mtu: shown_number(have.effective_mtu()),
            clusters: shown_clusters(have, &self.clusters),
            data_center,
            data_center_id,
            description: have.heading.description.clone().into(),
            vnic_profile_id: have.profile_id.clone().into(),
            ovn_network_id: have.backing.as_ref().and_then(|backing| backing.id.clone()).into(),
            ..Self::default()
        }
    }

    async fn plan_over(mut self, _: &Context<Glebe>, prior: &Self, have: &Network) -> Result<Self> {
        if have.lost_profile {
            self.vnic_profile_id = Attr::Unknown;
        }
        self.clusters = same_set(self.clusters, &prior.clusters);
        Ok(self)
    }

    async fn refreshed(&self, cx: &Context<Glebe>, have: Network) -> Network {
        if have.backing.is_none() {
            let summary = format!("{} is gone from the SDN provider, and only its avatar is left", self.title());
            cx.warn(Diagnostic::warning(
                summary,
                "Destroy it, or have it made again:\n  terraform taint <resource address>",
            ));
        }
        have
    }

    async fn imported(_: &Context<Glebe>, have: &Network) -> Outcome<Self> {
        have.check_sort(true).map(|()| Self::default())
    }
}
