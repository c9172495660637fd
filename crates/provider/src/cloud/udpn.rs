//! `glebe_ucloud_udpn`.

use glebe_tfplugin::Result;
use glebe_ucloud::network::udpn::{Udpn, UdpnSpec};

use super::resource::{Model, model};
use crate::provider::Glebe;
use crate::values::Reader;

model! {
    /// A private link from the provider's region of UCloud to another.
    ///
    /// A second link between the same two regions is refused, from whichever end it is declared.
    pub struct UdpnModel {
        /// The other region. Fixed when it is made.
        required peer_region: String,
        /// In Mbit/s, from 2 to 1000. A new one defaults to 2.
        optional_computed bandwidth: i64,
        /// `dynamic`, the default, which is by the hour; or `month` or `year`. Fixed when it is made.
        optional_computed charge_type: String,
        /// How many months or years are paid in advance. Defaults to 1. Matters at creation only.
        optional duration: i64,
    }
    decided [bandwidth, charge_type]
}

impl Model for UdpnModel {
    const TYPE: &'static str = "glebe_ucloud_udpn";
    const SPANS_REGIONS: bool = true;
    type Object = Udpn;

    fn label(&self) -> Option<String> {
        self.peer_region.known().map(|peer| format!("to `{peer}`"))
    }

    fn spec(&self) -> Result<UdpnSpec> {
        let mut reader = Reader::default();
        let (charge_type, duration) = reader.terms(&self.charge_type, &self.duration);
        let (peer_region, bandwidth) = (self.peer_region.known().cloned(), reader.bandwidth(&self.bandwidth, 2..=1000));
        reader.finish().map(|_| UdpnSpec { peer_region, bandwidth, charge_type, duration })
    }

    fn observed(&self, have: &Udpn) -> Self {
        let (peer_region, charge_type) = (have.peer_region.clone().into(), have.charge_type.clone().into());
        Self { peer_region, charge_type, bandwidth: i64::try_from(have.bandwidth).ok().into(), ..self.clone() }
    }

    fn late_edit(&self, prior: &Self) -> Option<&'static str> {
        (self.duration != prior.duration).then_some("duration")
    }

    fn claim(&self, provider: &Glebe, region: &str, spec: &mut UdpnSpec) -> Result<()> {
        let claim = |peer| provider.ledger.claim_name(format!("UDPN between `{region}` and `{peer}`"), "peer_region");
        spec.peer_region.as_ref().map_or(Ok(()), claim)
    }
}
