//! `glebe_vnic_profile`.

use glebe_ovirt::resources::profile::{Profile, ProfileSpec};
use glebe_tfplugin::Result;
use glebe_vm::Site;

use crate::object::{Model, model};
use crate::values::{Reader, name_and_id};

model! {
    /// One more way for NICs to connect to a network, on oVirt. Every network comes with a first one.
    pub struct ProfileModel {
        /// Its name, which is unique within its network.
        required name: String,
        /// Its network, by name. Fixed when it is made.
        optional_computed network: String,
        /// Its network, by id.
        optional_computed network_id: String,
        /// Its description.
        optional_computed description: String,
        /// Whether its NICs get a copy of the network's traffic on their host. Not for SDN networks.
        optional_computed port_mirroring: bool,
    }
    key name
    decided [description, port_mirroring]
    references [(network, network_id)]
}

impl Model for ProfileModel {
    const TYPE: &'static str = "glebe_vnic_profile";
    const NOUN: &'static str = "vNIC profile";
    super::on_engine!(Profile);

    fn spec(&self, _: Option<&Self>) -> Result<ProfileSpec> {
        let mut reader = Reader::default();
        let spec = ProfileSpec {
            labels: reader.labels(&self.name, &self.description),
            network: reader.required_reference("network", &self.network, &self.network_id),
            port_mirroring: self.port_mirroring.into_known(),
        };
        reader.finish().map(|_| spec)
    }

    fn observed(&self, have: &Profile, _: &dyn Site) -> Self {
        let (network, network_id) = name_and_id(Some(&have.heading.place));
        let description = have.heading.description.clone().into();
        Self {
            name: have.heading.named.name.clone().into(),
            network,
            network_id,
            description,
            port_mirroring: have.port_mirroring.into(),
            ..Self::default()
        }
    }
}
