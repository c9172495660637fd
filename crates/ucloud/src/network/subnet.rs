//! A range of a VPC, which the NICs of hosts connect to.

use async_trait::async_trait;
use glebe_core::Result;
use glebe_core::text::quoted_list;
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use super::vpc::{Vpc, overlap};
use super::{Failure, Heading, Labels, Network, Object, Outcome, Step, Write, fixed, unused};
use crate::api::operations::{create_subnet, delete_subnet, list_subnets, relabel_subnet};
use crate::api::types as wire;
use crate::convert::needed;

/// A subnet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subnet {
    /// Its id and labels.
    pub heading: Heading,
    /// Its VPC.
    pub vpc_id: String,
    /// Its addresses.
    pub range: Ipv4Net,
    /// Its router.
    pub gateway: Option<String>,
}

/// What a user asks of one.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are those of `Subnet`")]
pub struct SubnetSpec {
    pub labels: Labels,
    pub vpc_id: Option<String>,
    pub range: Option<Ipv4Net>,
    /// The ranges that its VPC will have by then, if those differ from today's.
    pub vpc_ranges: Option<Vec<Ipv4Net>>,
}

impl wire::Subnet {
    pub(crate) fn range(&self) -> Option<Ipv4Net> {
        format!("{}/{}", self.subnet.as_ref()?, self.netmask?).parse().ok()
    }
}

#[async_trait]
impl Object for Subnet {
    type Spec = SubnetSpec;
    const KIND: &'static str = "subnet";

    fn heading(&self) -> &Heading {
        &self.heading
    }

    async fn list(network: Network<'_>, id: Option<&str>) -> Result<Vec<Self>> {
        let convert = |subnet: wire::Subnet| {
            Ok(Self {
                range: needed(subnet.range(), "Subnet")?,
                heading: Heading::new(
                    needed(subnet.subnet_id, "SubnetId")?,
                    [subnet.subnet_name, subnet.tag, subnet.remark],
                ),
                vpc_id: needed(subnet.vpc_id, "VPCId")?,
                gateway: subnet.gateway,
            })
        };
        network.read(list_subnets(&Vec::from_iter(id.map(str::to_owned))), convert).await
    }

    fn is_meant(&self, spec: &SubnetSpec) -> bool {
        self.heading.is_called(&spec.labels) && spec.vpc_id.as_ref() == Some(&self.vpc_id)
    }

    async fn check_new(network: Network<'_>, spec: &SubnetSpec, leaving: &[String]) -> Outcome<()> {
        let (Some(vpc_id), Some(range)) = (&spec.vpc_id, &spec.range) else { return Ok(()) };
        let missing =
            || Failure::at("vpc_id", format!("there is no VPC `{vpc_id}`"), "Give the id of one in this region.");
        let vpc: Vpc = network.get(vpc_id).await?.ok_or_else(missing)?;
        let ranges = spec.vpc_ranges.as_ref().unwrap_or(&vpc.ranges);
        if !ranges.iter().any(|own| own.contains(range)) {
            let ranges = quoted_list(ranges.iter().map(ToString::to_string));
            let message = format!("{range} is outside its VPC `{}` ({vpc_id}), which has {ranges}", vpc.heading.name);
            return Err(Failure::at(
                "cidr_block",
                message,
                "Choose a range within one of those, or add one to the VPC.",
            ));
        }
        let is_in_the_way = |other: &Self| {
            other.vpc_id == *vpc_id && overlap(&other.range, range) && !leaving.contains(&other.heading.id)
        };
        let Some(Self { heading, range: taken, .. }) = Self::list(network, None).await?.into_iter().find(is_in_the_way)
        else {
            return Ok(());
        };
        let message = format!("{range} overlaps {taken} of the subnet `{}` ({})", heading.name, heading.id);
        Err(Failure::at(
            "cidr_block",
            message,
            "Choose a free range, or delete that subnet first, in an apply of its own.",
        ))
    }

    async fn make(network: Network<'_>, spec: &SubnetSpec) -> Result<String> {
        let (range, mut labels) = (spec.range.unwrap_or_default(), spec.labels.stamped(network.run));
        let (vpc, name) = (spec.vpc_id.as_deref().unwrap_or_default(), labels.name.take().unwrap_or_default());
        let request = create_subnet(vpc, &range.addr().to_string(), range.prefix_len().into(), &name, &labels);
        network.buy::<Self, _>(spec, request, |made| made.subnet_id).await
    }

    fn steps(&self, spec: &SubnetSpec) -> Outcome<Vec<Step>> {
        fixed("vpc_id", &self.vpc_id, spec.vpc_id.as_ref())?;
        fixed("cidr_block", &self.range, spec.range.as_ref())?;
        fixed("remark", &self.heading.remark, spec.labels.remark.as_ref())?;
        self.heading.edit(&spec.labels, relabel_subnet)
    }

    async fn removal(&self, network: Network<'_>) -> Outcome<Write> {
        let (id, mut hosts) = (&self.heading.id, network.cloud.all_hosts(network.run).await?);
        hosts.retain(|host| host.ip_set.iter().any(|address| address.subnet_id.as_ref() == Some(id)));
        unused("VMs", hosts.into_iter().filter_map(|host| host.name).collect()).map(|()| delete_subnet(id))
    }
}
