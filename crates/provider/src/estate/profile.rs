//! `glebe_vnic_profile`.

use glebe_ovirt::estate::profile::{Profile, ProfileSpec};
use glebe_tfplugin::Result;

use super::resource::{Model, model};
use crate::report::reference_argument;
use crate::values::{Reader, inherit, leave_open, name_and_id, plan_reference};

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
}

impl Model for ProfileModel {
    const TYPE: &'static str = "glebe_vnic_profile";
    type Object = Profile;

    fn spec(&self, _: Option<&Self>) -> Result<ProfileSpec> {
        let mut reader = Reader::default();
        let spec = ProfileSpec {
            labels: reader.labels(&self.name, &self.description),
            network: reader.required_reference("network", &self.network, &self.network_id),
            port_mirroring: self.port_mirroring.into_known(),
        };
        reader.finish().map(|_| spec)
    }

    fn plan_new(mut self) -> Self {
        leave_open!(self, [network, network_id, description, port_mirroring]);
        self
    }

    fn plan_over(mut self, prior: &Self, _: &Profile) -> Self {
        (self.network, self.network_id) =
            plan_reference((self.network, self.network_id), (&prior.network, &prior.network_id));
        inherit!(self, prior, [description, port_mirroring]);
        self
    }

    fn observed(&self, have: &Profile) -> Self {
        let (network, network_id) = name_and_id(Some(&have.heading.place));
        let description = have.heading.description.clone().into();
        Self { network, network_id, description, port_mirroring: have.port_mirroring.into(), ..Self::default() }
    }

    fn locate(&self, argument: &str) -> String {
        match argument {
            "network" => reference_argument(argument, &self.network, &self.network_id),
            other => other.into(),
        }
    }
}
