//! Logical networks, their vNIC profiles, and the filters that a profile can have.

use std::net::Ipv4Addr;

use uuid::Uuid;

use super::{Inventory, Nic, World, find};
use crate::ovirt::ovn::Port;
use crate::ovirt::wire::Doc;

/// The id of the one network provider.
pub const PROVIDER: Uuid = Uuid::from_u128(0x0f_0000_0000_4000_8000_0000_0000_0001);

#[derive(Clone)]
pub struct Network {
    pub id: Uuid,
    pub name: String,
    pub description: String,
    pub comment: String,
    pub data_center: Uuid,
    pub vlan: Option<u64>,
    /// 0 is the default.
    pub mtu: u64,
    pub for_vms: bool,
    pub port_isolation: bool,
    pub external: Option<External>,
    /// The first address that guests are leased on an ordinary network, and how many there are.
    pub pool: (Ipv4Addr, u32),
}

/// What makes a network the avatar of an OVN network.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct External {
    /// The OVN network's id, which the API never shows.
    pub network: Uuid,
    pub physical: Option<Uuid>,
}

impl Network {
    pub const MANAGEMENT: &str = "ovirtmgmt";

    /// Its name on hosts, which must fit a Linux interface.
    pub fn vdsm_name(&self) -> String {
        let fits = self.name.len() <= 15 && self.name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        if fits { self.name.clone() } else { format!("on{}", &self.id.simple().to_string()[..13]) }
    }
}

#[derive(Clone, Default)]
pub struct Profile {
    pub id: Uuid,
    pub name: String,
    pub description: Option<String>,
    pub network: Uuid,
    pub port_mirroring: bool,
    pub pass_through: bool,
    pub filter: Option<Uuid>,
    /// Each has a `name` and a `value`.
    pub properties: Vec<Doc>,
}

impl Profile {
    pub const SECURITY_GROUPS: &str = "SecurityGroups";

    pub fn new(name: &str, network: Uuid) -> Self {
        Self { id: Uuid::new_v4(), name: name.to_owned(), network, ..Self::default() }
    }

    /// The groups that it forces on its ports, sorted.
    pub fn security_groups(&self) -> Option<Vec<String>> {
        let property = self.properties.iter().find(|property| property.text("name") == Some(Self::SECURITY_GROUPS))?;
        let ids = property.text("value").unwrap_or_default().split(',').map(str::trim).filter(|id| !id.is_empty());
        let mut ids: Vec<_> = ids.map(str::to_owned).collect();
        ids.sort();
        Some(ids)
    }
}

/// One of libvirt's network filters.
pub struct Filter {
    pub id: Uuid,
    pub name: &'static str,
}

impl Filter {
    pub const DEFAULT: &str = "vdsm-no-mac-spoofing";
    const OTHERS: &str = "allow-arp allow-dhcp allow-dhcp-server allow-incoming-ipv4 allow-ipv4 clean-traffic \
        clean-traffic-gateway no-arp-spoofing no-ip-multicast no-ip-spoofing no-mac-broadcast no-mac-spoofing";

    pub fn id_of(name: &str) -> Uuid {
        Uuid::new_v5(&PROVIDER, name.as_bytes())
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Self::OTHERS.split(' ').chain([Self::DEFAULT]).map(|name| Self { id: Self::id_of(name), name })
    }
}

impl Inventory {
    /// An ordinary network for VMs, not yet stored.
    pub fn design_network(&self, name: &str, data_center: Uuid) -> Network {
        let subnet = u8::try_from(self.networks.len()).unwrap_or(u8::MAX);
        Network {
            id: Uuid::new_v4(),
            name: name.to_owned(),
            description: String::new(),
            comment: String::new(),
            data_center,
            vlan: None,
            mtu: 0,
            for_vms: true,
            port_isolation: false,
            external: None,
            pool: (Ipv4Addr::new(10, subnet, 0, 10), 65_000),
        }
    }

    /// Stores a network and, if it is for VMs and `with_profile`, a profile of the same name.
    pub fn admit_network(&mut self, network: Network, with_profile: bool) -> Uuid {
        let id = network.id;
        if with_profile && network.for_vms {
            let filter = network.external.is_none().then(|| Filter::id_of(Filter::DEFAULT));
            self.profiles.push(Profile { filter, ..Profile::new(&network.name, id) });
        }
        self.networks.push(network);
        id
    }

    pub fn network_of(&self, profile: Option<Uuid>) -> Option<&Network> {
        find(&self.networks, find(&self.profiles, profile?).ok()?.network).ok()
    }

    pub fn external_of(&self, profile: Option<Uuid>) -> Option<External> {
        self.network_of(profile)?.external
    }

    /// Whether a NIC with this profile can be in `cluster`. One without a profile can be anywhere.
    pub fn cluster_offers(&self, cluster: Uuid, profile: Option<Uuid>) -> bool {
        self.network_of(profile).is_none_or(|network| {
            find(&self.clusters, cluster).is_ok_and(|cluster| cluster.networks.contains_key(&network.id))
        })
    }
}

impl World {
    /// The first logical port that carries the NIC's id.
    pub fn port_of(&self, nic: Uuid) -> Option<&Port> {
        let nic = nic.to_string();
        let is_owned = |port: &&Port| port.device_owner.as_deref() == Some(Nic::PORT_OWNER);
        self.ovn.ports.iter().filter(is_owned).find(|port| port.device_id.as_ref() == Some(&nic))
    }

    /// The names of the VMs, in `cluster` or anywhere, that have such a NIC.
    pub fn vms_using(&self, such: impl Fn(&Nic) -> bool, cluster: Option<Uuid>) -> Vec<&str> {
        let near = self.vms.values().filter(|vm| cluster.is_none_or(|cluster| vm.cluster == cluster));
        near.filter(|vm| vm.nics.iter().any(&such)).map(|vm| vm.name.as_str()).collect()
    }

    /// The same for templates.
    pub fn templates_using(&self, such: impl Fn(&Nic) -> bool, cluster: Option<Uuid>) -> Vec<&str> {
        let near = self.templates.iter().filter(|template| cluster.is_none() || template.cluster == cluster);
        near.filter(|template| template.nics.iter().any(&such)).map(|template| template.name.as_str()).collect()
    }
}
