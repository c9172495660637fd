//! The subnets of the SDN's networks. They have no description, so the name bears the stamp.

use std::net::IpAddr;

use async_trait::async_trait;
use glebe_core::{ErrorKind, Result};
use glebe_vm::{Named, Reference};
use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::network::Network;
use super::object::{complete, id_in, stamped};
use super::{EngineRun, Heading, Labels, Object, Outcome, Problem, Spec, Stage, Step};
use crate::convert::required;
use crate::inventory::among;
use crate::ovn::{operations as sdn, types as ovn};

/// The addresses that an SDN network hands out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subnet {
    /// Its place is the SDN's network.
    pub heading: Heading,
    /// Its addresses, as the provider spells them.
    pub cidr: String,
    /// The router that DHCP announces.
    pub gateway: Option<IpAddr>,
    /// The name server that DHCP announces.
    pub dns_server: Option<IpAddr>,
    /// The ids of its network's avatars.
    pub avatar_ids: Vec<String>,
    /// The id of the vNIC profile that came with its network, if that has one avatar.
    pub profile_id: Option<String>,
}

/// What a subnet should be.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are those of `Subnet`")]
pub struct SubnetSpec {
    pub labels: Labels,
    /// Its id may be an avatar's.
    pub network: Option<Reference>,
    pub cidr: Option<IpNet>,
    pub gateway: Option<IpAddr>,
    pub dns_server: Option<IpAddr>,
}

impl Spec for SubnetSpec {
    fn labels(&self) -> &Labels {
        &self.labels
    }

    fn place(&self) -> Option<&str> {
        id_in(&self.network)
    }
}

impl SubnetSpec {
    fn settings(&self, name: Option<String>) -> ovn::Subnet {
        let gateway_ip = self.gateway.map(|address| address.to_string());
        let dns_nameservers = self.dns_server.iter().map(ToString::to_string).collect();
        ovn::Subnet { name, gateway_ip, dns_nameservers, ..Default::default() }
    }
}

async fn networks(engine: EngineRun<'_>) -> Result<Vec<Heading>> {
    engine.sdn_networks().await?.into_iter().map(|network| Heading::read(network.id, network.name, None)).collect()
}

async fn list(engine: EngineRun<'_>) -> Result<Vec<Subnet>> {
    let subnets = engine.client.read(engine.run, sdn::list_subnets()).await?.subnets;
    let networks = networks(engine).await?;
    let read = |subnet: ovn::Subnet| {
        let network_id = required(subnet.network_id, "a subnet's `network_id`")?;
        let network = among(networks.iter().map(|network| &network.named), &network_id);
        Ok(Subnet {
            heading: Heading::read(subnet.id, subnet.name, None)?.within(network),
            cidr: required(subnet.cidr, "a subnet's `cidr`")?,
            gateway: subnet.gateway_ip.and_then(|address| address.parse().ok()),
            dns_server: subnet.dns_nameservers.first().and_then(|address| address.parse().ok()),
            avatar_ids: Vec::new(),
            profile_id: None,
        })
    };
    subnets.into_iter().map(read).collect()
}

#[async_trait]
impl Object for Subnet {
    const KIND: &'static str = "SDN subnet";
    const PLACE: &'static str = "on network";
    const IS_ALONE: bool = true;
    type Spec = SubnetSpec;
    type Action = ();

    fn heading(&self) -> &Heading {
        &self.heading
    }

    fn steps(&self, spec: &SubnetSpec) -> Outcome<Vec<Step<()>>> {
        self.heading.stays_in(&spec.network, "network")?;
        if spec.cidr.is_some() && spec.cidr != self.cidr.parse().ok().as_ref().map(IpNet::trunc) {
            return Err(Problem::fixed("cidr", &self.cidr).into());
        }
        let announce = |argument, what: &str, want: Option<IpAddr>, have| {
            let address = want.filter(|_| want != have)?;
            Some(Step::live(
                argument,
                (),
                format!("announce {what} {address}, which guests learn with their next lease"),
            ))
        };
        let announcements = [
            announce("gateway_ip", "gateway", spec.gateway, self.gateway),
            announce("dns_server", "DNS server", spec.dns_server, self.dns_server),
        ];
        Ok(announcements.into_iter().flatten().chain(self.heading.steps(&spec.labels, ())).collect())
    }

    async fn headings(engine: EngineRun<'_>) -> Result<Vec<Heading>> {
        Ok(list(engine).await?.into_iter().map(|subnet| subnet.heading).collect())
    }

    async fn get(engine: EngineRun<'_>, id: &str, earlier: Option<&Self>) -> Result<Option<Self>> {
        let found = list(engine).await?.into_iter().find(|subnet| subnet.heading.id() == id);
        let Some(mut subnet) = found else { return Ok(None) };
        let Named { name, .. } = &subnet.heading.place;
        let was_one = |id: &String| earlier.is_some_and(|earlier| earlier.avatar_ids.contains(id));
        let avatars = engine.avatars().await?.into_iter();
        let own = avatars.filter(|avatar| avatar.name.as_ref() == Some(name) || avatar.id.iter().any(was_one));
        subnet.avatar_ids = own.filter_map(|avatar| avatar.id).collect();
        if let [avatar] = subnet.avatar_ids.as_slice() {
            let known = earlier.and_then(|earlier| earlier.profile_id.as_deref());
            subnet.profile_id = engine.own_profile(avatar, name, known).await?;
        }
        Ok(Some(subnet))
    }

    async fn resolve(engine: EngineRun<'_>, spec: &mut SubnetSpec, have: Option<&Self>, stage: Stage) -> Outcome<()> {
        let Some(wanted) = &mut spec.network else { return Ok(()) };
        if let Some(have) = have.filter(|have| have.avatar_ids.iter().any(|id| wanted.id.as_ref() == Some(id))) {
            wanted.id = Some(have.heading.place.id.clone());
        } else if wanted.id.is_some() {
            let avatar = engine.avatars().await?.into_iter().find(|avatar| avatar.id == wanted.id);
            if let Some(name) = avatar.and_then(|avatar| avatar.name) {
                let network = engine.engine.ovn_network_of(engine.run, &name).await;
                // The clients plan a lost subnet's creation even before a destroy, which must not be stopped by it.
                if stage == Stage::Plan && network.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
                    spec.network = None;
                    return Ok(());
                }
                wanted.id = network?.id;
            }
        }
        complete::<Network>(&mut spec.network, networks(engine).await?, "network", stage).map(drop)
    }

    async fn add(engine: EngineRun<'_>, spec: &SubnetSpec) -> Outcome<()> {
        let subnet = ovn::Subnet {
            network_id: spec.place().map(Into::into),
            cidr: spec.cidr.map(|cidr| cidr.to_string()),
            ip_version: spec.cidr.map(|cidr| if cidr.addr().is_ipv4() { 4 } else { 6 }),
            ..spec.settings(stamped(engine.run, &spec.labels.name))
        };
        let add = sdn::add_subnet(&ovn::OneSubnet { subnet: Some(subnet) });
        engine.client.write_unless(engine.run, add, || engine.is_begun::<Self>(spec)).await?;
        Ok(())
    }

    async fn perform(&self, engine: EngineRun<'_>, (): &(), spec: &SubnetSpec) -> Outcome<()> {
        let edit = ovn::OneSubnet { subnet: Some(spec.settings(spec.labels.name.clone())) };
        engine.client.write(engine.run, sdn::update_subnet(self.heading.id(), &edit)).await?;
        Ok(())
    }

    async fn users(&self, engine: EngineRun<'_>) -> Result<Vec<String>> {
        engine.users_of_ports(|port| port.network_id.as_ref() == Some(&self.heading.place.id)).await
    }

    async fn remove(&self, engine: EngineRun<'_>) -> Result<()> {
        let remove = sdn::remove_subnet(self.heading.id());
        engine.client.write_unless(engine.run, remove, || engine.is_gone(self)).await.map(drop)
    }
}
