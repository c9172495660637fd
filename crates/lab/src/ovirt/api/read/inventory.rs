//! Answers GET for the things that VMs live in.

use serde_json::json;
use uuid::Uuid;

use super::{Element, Get, TAG, VM, name_of, text, unknown_path};
use crate::ovirt::api::search::Field;
use crate::ovirt::api::{Document, id, view};
use crate::ovirt::failure::{Failure, Result};
use crate::ovirt::model::{Cluster, Domain, Filter, Host, Network, PROVIDER, SYSTEMS, find, reference};

const DATA_CENTER: Element = Element("data_center", "data_centers");
const CLUSTER: Element = Element("cluster", "clusters");
const HOST: Element = Element("host", "hosts");
const DOMAIN: Element = Element("storage_domain", "storage_domains");
const NETWORK: Element = Element("network", "networks");
const PROFILE: Element = Element("vnic_profile", "vnic_profiles");
const AFFINITY_GROUP: Element = Element("affinity_group", "affinity_groups");

impl Get<'_> {
    pub(super) fn inventory(&self, path: &[&str]) -> Result<Document> {
        let (world, inventory) = (self.world, &self.world.inventory);
        let data_center = |id| name_of(&inventory.data_centers, Some(id));
        match *path {
            ["datacenters", parent, collection, ref rest @ ..] => {
                self.below_data_center(find(&inventory.data_centers, id(parent)?)?.id, collection, rest)
            }
            ["clusters", cluster, collection, ref rest @ ..] => {
                self.below_cluster(find(&inventory.clusters, id(cluster)?)?, collection, rest)
            }
            ["openstacknetworkproviders", ref rest @ ..] => self.providers(rest),
            ["networkfilters", ref rest @ ..] => {
                self.plain(Element("network_filter", "network_filters"), Filter::all().map(view::filter), rest)
            }
            ["networks", network, "vnicprofiles", ref rest @ ..] => {
                let network = find(&inventory.networks, id(network)?)?.id;
                let profiles = inventory.profiles.iter().filter(|profile| profile.network == network);
                self.plain(PROFILE, profiles.map(view::profile), rest)
            }
            ["datacenters", ref rest @ ..] => {
                self.named(DATA_CENTER, &inventory.data_centers, &[], view::data_center, rest)
            }
            ["clusters", ref rest @ ..] => {
                let fields: &[Field<Cluster>] = &[("datacenter", &|cluster| data_center(cluster.data_center))];
                self.named(CLUSTER, &inventory.clusters, fields, view::cluster, rest)
            }
            ["hosts", host, "nics", ref rest @ ..] => {
                self.plain(Element("host_nic", "host_nics"), [view::host_nic(find(&inventory.hosts, id(host)?)?)], rest)
            }
            ["hosts", ref rest @ ..] => {
                let fields: &[Field<Host>] = &[
                    ("status", &|host| text(host.status)),
                    ("cluster", &|host| self.cluster_name(Some(host.cluster))),
                    ("datacenter", &|host| self.data_center_name(Some(host.cluster))),
                ];
                self.named(HOST, &inventory.hosts, fields, |host| view::host(world, host), rest)
            }
            ["storagedomains", ref rest @ ..] => {
                let fields: &[Field<Domain>] = &[("datacenter", &|domain| data_center(domain.data_center))];
                self.named(DOMAIN, &inventory.domains, fields, |domain| view::domain(world, domain), rest)
            }
            ["networks", ref rest @ ..] => {
                let fields: &[Field<Network>] = &[
                    ("datacenter", &|network| data_center(network.data_center)),
                    ("vlan_id", &|network| network.vlan.map(text).unwrap_or_default()),
                    ("provider_name", &|network| text(network.external.map_or("", |_| "ovirt-provider-ovn"))),
                ];
                self.named(NETWORK, &inventory.networks, fields, view::network, rest)
            }
            ["vnicprofiles", ref rest @ ..] => self.plain(PROFILE, inventory.profiles.iter().map(view::profile), rest),
            ["operatingsystems"] => {
                self.plain(Element("operating_system", "operating_systems"), SYSTEMS.iter().map(view::system), &[])
            }
            ["tags", ref rest @ ..] => self.plain(TAG, inventory.tags.iter().map(|tag| view::tag(tag, None)), rest),
            _ => Err(unknown_path()),
        }
    }

    fn below_cluster(&self, cluster: &Cluster, collection: &str, rest: &[&str]) -> Result<Document> {
        let (world, inventory) = (self.world, &self.world.inventory);
        let member = |collection, id, name: &str| view::extend(reference(collection, id), json!({"name": name}));
        match (collection, rest) {
            ("networks", _) => {
                let networks = inventory.networks.iter().filter(|network| cluster.networks.contains_key(&network.id));
                self.plain(NETWORK, networks.map(|network| view::cluster_network(cluster, network)), rest)
            }
            ("affinitygroups", [group, "vms"]) => {
                let vms = find(&inventory.affinity_groups, id(group)?)?.vms.iter().filter_map(|&vm| world.vm(vm).ok());
                self.plain(VM, vms.map(|vm| member("vms", vm.id, &vm.name)), &[])
            }
            ("affinitygroups", [group, "hosts"]) => {
                let group = find(&inventory.affinity_groups, id(group)?)?;
                let hosts = inventory.hosts.iter().filter(|host| group.hosts.contains(&host.id));
                self.plain(HOST, hosts.map(|host| member("hosts", host.id, &host.name)), &[])
            }
            ("affinitygroups", _) => {
                let groups = inventory.affinity_groups.iter().filter(|group| group.cluster == cluster.id);
                self.plain(AFFINITY_GROUP, groups.map(|group| view::affinity_group(world, group)), rest)
            }
            _ => Err(unknown_path()),
        }
    }

    fn providers(&self, path: &[&str]) -> Result<Document> {
        match *path {
            [provider, ..] if id(provider)? != PROVIDER => Err(Failure::NOT_FOUND),
            [_, "networks", ref rest @ ..] => {
                let networks = self.world.ovn.networks.iter().map(|it| view::provider_network(it.id, &it.name));
                self.plain(Element("openstack_network", "openstack_networks"), networks, rest)
            }
            _ => {
                let element = Element("openstack_network_provider", "openstack_network_providers");
                self.plain(element, [view::provider(self.world)], path)
            }
        }
    }

    fn below_data_center(&self, id: Uuid, collection: &str, rest: &[&str]) -> Result<Document> {
        let inventory = &self.world.inventory;
        match collection {
            "storagedomains" => {
                let domains = inventory.domains.iter().filter(|domain| domain.data_center == id);
                self.plain(DOMAIN, domains.map(|domain| view::attached_domain(self.world, domain)), rest)
            }
            "clusters" => {
                let clusters = inventory.clusters.iter().filter(|cluster| cluster.data_center == id);
                self.plain(CLUSTER, clusters.map(view::cluster), rest)
            }
            "networks" => {
                let networks = inventory.networks.iter().filter(|network| network.data_center == id);
                self.plain(NETWORK, networks.map(view::network), rest)
            }
            _ => Err(unknown_path()),
        }
    }
}
