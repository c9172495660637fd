//! A private link between two regions. It has no labels, so it is known by its pair of regions alone.

use async_trait::async_trait;
use glebe_core::Result;
use glebe_core::text::suggest;
use glebe_vm::{ChargeType, Keyword};
use serde::{Deserialize, Serialize};

use super::{Failure, Heading, Network, Object, Outcome, Step, Write, fixed, terms};
use crate::api::operations::{ListUdpnsQuery, allocate_udpn, list_udpns, release_udpn, set_udpn_bandwidth};
use crate::api::types as wire;
use crate::convert::needed;

/// A link, as one of its two regions sees it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Udpn {
    /// Its id.
    pub heading: Heading,
    /// The region at its other end.
    pub peer_region: String,
    /// In Mbit/s.
    pub bandwidth: u64,
    /// How it is paid for, in lower case.
    pub charge_type: String,
}

/// What a user asks of one.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are those of `Udpn`")]
pub struct UdpnSpec {
    pub peer_region: Option<String>,
    pub bandwidth: Option<u64>,
    pub charge_type: Option<ChargeType>,
    /// How many months or years are paid in advance.
    pub duration: Option<u32>,
}

#[async_trait]
impl Object for Udpn {
    type Spec = UdpnSpec;
    const KIND: &'static str = "UDPN";
    const KEY: &'static str = "peer_region";

    fn heading(&self) -> &Heading {
        &self.heading
    }

    /// Only those with an end in this region, whichever end that is.
    async fn list(network: Network<'_>, id: Option<&str>) -> Result<Vec<Self>> {
        let convert = |link: wire::Udpn| {
            let peer_region = match (needed(link.peer1, "Peer1")?, needed(link.peer2, "Peer2")?) {
                (near, far) | (far, near) if near == network.region() => far,
                _ => return Ok(None),
            };
            Ok(Some(Self {
                heading: Heading::new(needed(link.udpn_id, "UDPNId")?, Default::default()),
                peer_region,
                bandwidth: needed(link.bandwidth, "Bandwidth")?,
                charge_type: needed(link.charge_type, "ChargeType")?.to_lowercase(),
            }))
        };
        let all = network.read(list_udpns(ListUdpnsQuery { udpn_id: id.map(str::to_owned) }), convert).await?;
        Ok(all.into_iter().flatten().collect())
    }

    fn is_meant(&self, spec: &UdpnSpec) -> bool {
        spec.peer_region.as_ref() == Some(&self.peer_region)
    }

    async fn check_new(network: Network<'_>, spec: &UdpnSpec, _: &[String]) -> Outcome<()> {
        let others = || {
            network.cloud.zones.iter().map(|(region, _)| region.as_str()).filter(|region| *region != network.region())
        };
        match spec.peer_region.as_deref().filter(|peer| !others().any(|region| region == *peer)) {
            Some(peer) => Err(Failure::at(
                Self::KEY,
                format!("`{peer}` is not one of the other regions"),
                suggest(peer, others()),
            )),
            None => Ok(()),
        }
    }

    async fn make(network: Network<'_>, spec: &UdpnSpec) -> Result<String> {
        let terms = terms(spec.charge_type.unwrap_or(ChargeType::Dynamic), spec.duration);
        let request = allocate_udpn(
            network.region(),
            spec.peer_region.as_deref().unwrap_or_default(),
            spec.bandwidth.unwrap_or(2),
            &terms,
        );
        network.buy::<Self, _>(spec, request, |made| made.udpn_id).await
    }

    fn steps(&self, spec: &UdpnSpec) -> Outcome<Vec<Step>> {
        fixed(Self::KEY, &self.peer_region, spec.peer_region.as_ref())?;
        fixed("charge_type", self.charge_type.as_str(), spec.charge_type.map(Keyword::word))?;
        let resize = |to| {
            Step::live(
                "bandwidth",
                set_udpn_bandwidth(&self.heading.id, to),
                format!("bandwidth from {} to {to} Mbit/s", self.bandwidth),
            )
        };
        Ok(spec.bandwidth.filter(|&to| to != self.bandwidth).map(resize).into_iter().collect())
    }

    async fn removal(&self, _: Network<'_>) -> Outcome<Write> {
        Ok(release_udpn(&self.heading.id))
    }
}
