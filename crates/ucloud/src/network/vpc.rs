//! A private network. None of its labels can change, so it cannot be stamped and is known by its name alone.

use async_trait::async_trait;
use glebe_core::Result;
use glebe_core::text::quoted_list;
use glebe_reconcile::Argument;
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use super::subnet::Subnet;
use super::{Failure, Heading, Labels, Network, Object, Outcome, Step, Write, fixed, unused};
use crate::api::operations::{add_vpc_ranges, create_vpc, delete_vpc, keep_vpc_ranges, list_vpcs};
use crate::api::types as wire;
use crate::convert::needed;

/// A VPC.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vpc {
    /// Its id and labels. UCloud never shows its remark.
    pub heading: Heading,
    /// Its addresses.
    pub ranges: Vec<Ipv4Net>,
}

/// What a user asks of one.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are those of `Vpc`")]
pub struct VpcSpec {
    pub labels: Labels,
    pub ranges: Option<Vec<Ipv4Net>>,
}

/// Whether two ranges share an address.
pub fn overlap(a: &Ipv4Net, b: &Ipv4Net) -> bool {
    a.contains(b) || b.contains(a)
}

fn texts<'a>(ranges: impl IntoIterator<Item = &'a Ipv4Net>) -> Vec<String> {
    ranges.into_iter().map(ToString::to_string).collect()
}

#[async_trait]
impl Object for Vpc {
    type Spec = VpcSpec;
    const KIND: &'static str = "VPC";

    fn heading(&self) -> &Heading {
        &self.heading
    }

    async fn list(network: Network<'_>, id: Option<&str>) -> Result<Vec<Self>> {
        let convert = |vpc: wire::Vpc| {
            let ranges: Vec<_> = vpc.network.iter().filter_map(|range| range.parse().ok()).collect();
            Ok(Self { heading: Heading::new(needed(vpc.vpc_id, "VPCId")?, [vpc.name, vpc.tag, None]), ranges })
        };
        network.read(list_vpcs(&Vec::from_iter(id.map(str::to_owned))), convert).await
    }

    fn is_meant(&self, spec: &VpcSpec) -> bool {
        self.heading.is_called(&spec.labels)
    }

    async fn check_change(&self, network: Network<'_>, spec: &VpcSpec) -> Outcome<()> {
        let Some(want) = spec.ranges.as_ref().filter(|want| self.ranges.iter().any(|range| !want.contains(range)))
        else {
            return Ok(());
        };
        let mut stranded = Subnet::list(network, None).await?;
        stranded.retain(|subnet| {
            subnet.vpc_id == self.heading.id && !want.iter().any(|range| range.contains(&subnet.range))
        });
        let names = quoted_list(stranded.iter().map(|subnet| &subnet.heading.name));
        let fault = Failure::at(
            "cidr_blocks",
            format!("a range that it would lose has the subnets {names}"),
            "Delete them first.",
        );
        if stranded.is_empty() { Ok(()) } else { Err(fault) }
    }

    async fn make(network: Network<'_>, spec: &VpcSpec) -> Result<String> {
        let labels = wire::Labels { tag: spec.labels.tag.clone(), ..spec.labels.stamped(network.run) };
        network
            .buy::<Self, _>(spec, create_vpc(&texts(spec.ranges.iter().flatten()), &labels), |made| made.vpc_id)
            .await
    }

    fn steps(&self, spec: &VpcSpec) -> Outcome<Vec<Step>> {
        let Heading { id, name, tag, .. } = &self.heading;
        fixed("name", name, spec.labels.name.as_ref())?;
        fixed("tag", tag, spec.labels.tag.as_ref())?;
        let Some(want) = &spec.ranges else { return Ok(Vec::new()) };
        let added: Vec<_> = want.iter().filter(|range| !self.ranges.contains(range)).collect();
        let removed: Vec<_> = self.ranges.iter().filter(|range| !want.contains(range)).collect();
        if let Some((new, old)) =
            added.iter().find_map(|new| Some((new, removed.iter().find(|old| overlap(old, new))?)))
        {
            let hint = "A range cannot be resized. Add one that lies beside it.";
            return Err(Failure::at("cidr_blocks", format!("{new} overlaps {old}, which it has"), hint));
        }
        let step = |verb: &str, range: &Ipv4Net, write| {
            Step::live("cidr_blocks".of(&range.to_string()), write, format!("{verb} {range}"))
        };
        // Adding comes first, since a VPC cannot be without a range.
        let additions = added.iter().map(|range| step("add", range, add_vpc_ranges(id, &texts(added.clone()))));
        Ok(additions
            .chain(removed.iter().map(|range| step("remove", range, keep_vpc_ranges(id, &texts(want)))))
            .collect())
    }

    async fn removal(&self, network: Network<'_>) -> Outcome<Write> {
        let subnets = Subnet::list(network, None).await?.into_iter().filter(|subnet| subnet.vpc_id == self.heading.id);
        unused("subnets", subnets.map(|subnet| subnet.heading.name).collect()).map(|()| delete_vpc(&self.heading.id))
    }
}
