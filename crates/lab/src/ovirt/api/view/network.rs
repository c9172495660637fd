//! Views of networks, profiles and the network provider.

use serde_json::{Value, json};
use uuid::Uuid;

use super::{entity, extend, wrap};
use crate::ovirt::api::Account;
use crate::ovirt::model::{Cluster, Filter, Network, PROVIDER, Profile, World, reference};

const PROVIDERS: &str = "openstacknetworkproviders";

pub fn network(network: &Network) -> Value {
    let physical = network.external.and_then(|external| external.physical);
    let fields = json!({
        "name": network.name,
        "description": network.description,
        "comment": network.comment,
        "data_center": reference("datacenters", network.data_center),
        "mtu": network.mtu,
        "stp": false,
        "port_isolation": network.port_isolation,
        "usages": wrap("usage", network.for_vms.then(|| json!("vm"))).unwrap_or_else(|| json!({})),
        "vdsm_name": network.vdsm_name(),
        "vlan": network.vlan.map(|id| json!({"id": id.to_string()})),
        "external_provider": network.external.map(|_| reference(PROVIDERS, PROVIDER)),
        "external_provider_physical_network": physical.map(|physical| reference("networks", physical)),
    });
    entity("networks", network.id, &["vnicprofiles"], &[], fields)
}

pub fn cluster_network(cluster: &Cluster, attached: &Network) -> Value {
    let more = json!({
        "status": "operational",
        "required": cluster.networks.get(&attached.id),
        "cluster": reference("clusters", cluster.id),
        "link": null,
    });
    entity(&format!("clusters/{}/networks", cluster.id), attached.id, &[], &[], extend(network(attached), more))
}

pub fn profile(profile: &Profile) -> Value {
    let fields = json!({
        "name": profile.name,
        "description": profile.description,
        "network": reference("networks", profile.network),
        "pass_through": {"mode": if profile.pass_through { "enabled" } else { "disabled" }},
        "port_mirroring": profile.port_mirroring,
        "network_filter": profile.filter.map(|filter| reference("networkfilters", filter)),
        "custom_properties": wrap("custom_property", profile.properties.iter().map(|property| property.0.clone())),
    });
    entity("vnicprofiles", profile.id, &[], &[], fields)
}

pub fn filter(filter: Filter) -> Value {
    entity("networkfilters", filter.id, &[], &[], json!({"name": filter.name, "version": {"major": 3, "minor": 2}}))
}

pub fn provider(world: &World) -> Value {
    let fields = json!({
        "name": "ovirt-provider-ovn",
        "description": "oVirt network provider for OVN",
        "type": "external",
        "external_plugin_type": "OVIRT_PROVIDER_OVN",
        "url": world.endpoints.neutron,
        "authentication_url": format!("{}/v2.0", world.endpoints.keystone),
        "requires_authentication": true,
        "username": Account::Admin.username(),
        "auto_sync": false,
        "read_only": false,
        "unmanaged": false,
    });
    entity(PROVIDERS, PROVIDER, &["networks"], &[], fields)
}

/// An OVN network, under its own id.
pub fn provider_network(id: Uuid, name: &str) -> Value {
    let fields = json!({"name": name, "openstack_network_provider": reference(PROVIDERS, PROVIDER)});
    entity(&format!("{PROVIDERS}/{PROVIDER}/networks"), id, &[], &["import"], fields)
}
