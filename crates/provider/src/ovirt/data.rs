//! Data sources for an engine's networks, subnets and groups.

use std::marker::PhantomData;

use glebe_ovirt::resources::Object;
use glebe_ovirt::resources::affinity::AffinityGroup;
use glebe_ovirt::resources::network::Network;
use glebe_ovirt::resources::security::SecurityGroup;
use glebe_ovirt::resources::subnet::Subnet;
use glebe_reconcile::Outcome;
use glebe_tfplugin::{Attr, Block, Context, DataSource, Path, Result, Server, block};

use super::engine_of;
use super::network::shown_clusters;
use super::reading::{Names, shown_number, shown_set};
use crate::data::wanted;
use crate::provider::{Glebe, reading};
use crate::report::diagnose;
use crate::values::shown;

block! {
    /// A network that the hosts carry, by name or id. On oVirt.
    pub struct NetworkData {
        /// Its name.
        optional_computed name: String,
        /// Its id.
        optional_computed id: String,
        /// The name of its data center. Set it to choose among namesakes.
        optional_computed data_center: String,
        /// Its VLAN, or 0 for none.
        computed vlan: i64,
        /// Its MTU, or 0 for the engine's default.
        computed mtu: i64,
        /// The names of the clusters that can use it.
        computed clusters: Names,
        /// The id of the vNIC profile that has its name, or of its only one.
        computed vnic_profile_id: String,
    }

    /// A network of oVirt's OVN provider, by the name or id of its avatar in the engine.
    pub struct SdnNetworkData {
        /// Its name.
        optional_computed name: String,
        /// Its avatar's id.
        optional_computed id: String,
        /// The name of its data center. Set it to choose among namesakes.
        optional_computed data_center: String,
        /// The name of the network that carries its traffic in place of tunnels, if any.
        computed physical_network: String,
        /// Its MTU.
        computed mtu: i64,
        /// The names of the clusters that can use it.
        computed clusters: Names,
        /// The id of the vNIC profile that has its name, or of its only one.
        computed vnic_profile_id: String,
        /// The OVN provider's id for it.
        computed ovn_network_id: String,
    }

    /// The subnet of an SDN network, by name or id. On oVirt.
    pub struct SubnetData {
        /// Its name.
        optional_computed name: String,
        /// Its id.
        optional_computed id: String,
        /// The name of its network. Set it to choose among namesakes.
        optional_computed network: String,
        /// Its addresses.
        computed cidr: String,
        /// The router that DHCP announces, if any.
        computed gateway_ip: String,
        /// The name server that DHCP announces, if any.
        computed dns_server: String,
        /// The id of its network's vNIC profile.
        computed vnic_profile_id: String,
    }

    /// A security group of oVirt's OVN provider, by name or id.
    pub struct SecurityGroupData {
        /// Its name.
        optional_computed name: String,
        /// Its id.
        optional_computed id: String,
        /// Its description.
        computed description: String,
    }

    /// An affinity group, by name or id. On oVirt.
    pub struct AffinityGroupData {
        /// Its name.
        optional_computed name: String,
        /// Its id.
        optional_computed id: String,
        /// The name of its cluster.
        computed cluster: String,
        /// The ids of its VMs.
        computed vm_ids: Names,
        /// The names of its hosts.
        computed hosts: Names,
    }
}

/// What sets one data source apart.
trait Lookup: Block {
    const TYPE: &'static str;
    type Object: Object;

    /// The name, the id, and the name of the place to look in.
    fn query(&self) -> (&Attr<String>, &Attr<String>, Option<&String>);

    fn showing(name: Attr<String>, id: Attr<String>, found: Self::Object) -> Outcome<Self>;
}

struct Source<L>(PhantomData<L>);

impl<L: Lookup> DataSource<Glebe> for Source<L> {
    const NAME: &'static str = L::TYPE;
    type Model = L;

    async fn read(&self, cx: &Context<Glebe>, config: L) -> Result<L> {
        let ((name, id, place), run) = (config.query(), reading(cx));
        let (wanted, objects) =
            (wanted(name, id)?, engine_of(cx.provider().site()?, L::TYPE)?.objects::<L::Object>(&run));
        let found = objects.find_in(&wanted, place.map(String::as_str)).await.and_then(|found| {
            let named = found.heading().named.clone();
            L::showing(named.name.into(), named.id.into(), found)
        });
        let attempt = format!("look up {} `{wanted}`", L::Object::KIND);
        found.map_err(|failure| diagnose(&failure, &attempt, |subject| Some(Path::root(subject.argument))))
    }
}

pub(super) fn register(server: Server<Glebe>) -> Server<Glebe> {
    server
        .data_source(Source::<AffinityGroupData>(PhantomData))
        .data_source(Source::<NetworkData>(PhantomData))
        .data_source(Source::<SdnNetworkData>(PhantomData))
        .data_source(Source::<SecurityGroupData>(PhantomData))
        .data_source(Source::<SubnetData>(PhantomData))
}

impl Lookup for NetworkData {
    const TYPE: &'static str = "glebe_network";
    type Object = Network;

    fn query(&self) -> (&Attr<String>, &Attr<String>, Option<&String>) {
        (&self.name, &self.id, self.data_center.known())
    }

    fn showing(name: Attr<String>, id: Attr<String>, found: Network) -> Outcome<Self> {
        found.check_sort(false)?;
        Ok(Self {
            name,
            id,
            vlan: shown_number(found.vlan),
            mtu: shown_number(found.mtu),
            clusters: shown_clusters(&found, &Attr::Null),
            data_center: found.heading.place.name.into(),
            vnic_profile_id: found.profile_id.into(),
        })
    }
}

impl Lookup for SdnNetworkData {
    const TYPE: &'static str = "glebe_sdn_network";
    type Object = Network;

    fn query(&self) -> (&Attr<String>, &Attr<String>, Option<&String>) {
        (&self.name, &self.id, self.data_center.known())
    }

    fn showing(name: Attr<String>, id: Attr<String>, found: Network) -> Outcome<Self> {
        found.check_sort(true)?;
        Ok(Self {
            name,
            id,
            mtu: shown_number(found.effective_mtu()),
            clusters: shown_clusters(&found, &Attr::Null),
            data_center: found.heading.place.name.into(),
            physical_network: found.physical.map(|physical| physical.name).into(),
            vnic_profile_id: found.profile_id.into(),
            ovn_network_id: found.backing.and_then(|backing| backing.id).into(),
        })
    }
}

impl Lookup for SubnetData {
    const TYPE: &'static str = "glebe_sdn_subnet";
    type Object = Subnet;

    fn query(&self) -> (&Attr<String>, &Attr<String>, Option<&String>) {
        (&self.name, &self.id, self.network.known())
    }

    fn showing(name: Attr<String>, id: Attr<String>, found: Subnet) -> Outcome<Self> {
        Ok(Self {
            name,
            id,
            network: found.heading.place.name.into(),
            cidr: found.cidr.into(),
            gateway_ip: shown(found.gateway),
            dns_server: shown(found.dns_server),
            vnic_profile_id: found.profile_id.into(),
        })
    }
}

impl Lookup for SecurityGroupData {
    const TYPE: &'static str = "glebe_security_group";
    type Object = SecurityGroup;

    fn query(&self) -> (&Attr<String>, &Attr<String>, Option<&String>) {
        (&self.name, &self.id, None)
    }

    fn showing(name: Attr<String>, id: Attr<String>, found: SecurityGroup) -> Outcome<Self> {
        Ok(Self { name, id, description: found.heading.description.into() })
    }
}

impl Lookup for AffinityGroupData {
    const TYPE: &'static str = "glebe_affinity_group";
    type Object = AffinityGroup;

    fn query(&self) -> (&Attr<String>, &Attr<String>, Option<&String>) {
        (&self.name, &self.id, None)
    }

    fn showing(name: Attr<String>, id: Attr<String>, found: AffinityGroup) -> Outcome<Self> {
        let [vm_ids, hosts] = [&found.vm_ids, &found.hosts].map(|members| shown_set(members, &Attr::Null));
        Ok(Self { name, id, cluster: found.heading.place.name.into(), vm_ids, hosts })
    }
}
