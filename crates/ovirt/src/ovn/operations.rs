//! Generated from `models/ovn.yaml` by `cargo xtask codegen`. Do not edit.
//!
//! The requests of the OVN provider, as values. The type of each says whether it may be repeated.

use super::types::*;
use super::wire::{Method, Operation, Recoverable, SERVICE, Safe};

/// The options of [`list_ports`].
#[derive(Clone, Debug, Default)]
pub struct ListPortsQuery {
    pub device_id: Option<String>,
    pub network_id: Option<String>,
}

/// `GET /ports`
pub fn list_ports(query: ListPortsQuery) -> Operation<Ports, Safe> {
    Operation::new(SERVICE, Method::GET, &["ports"])
        .query("device_id", query.device_id)
        .query("network_id", query.network_id)
}

/// `POST /ports`
///
/// A refusal may leave the port behind.
pub fn add_port(body: &OnePort) -> Operation<OnePort, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["ports"]).body(body)
}

/// `PUT /ports/{port}`
///
/// Without `fixed_ips` it makes the address dynamic, and with the port's own address it is refused.
pub fn update_port(port: &str, body: &OnePort) -> Operation<OnePort, Recoverable> {
    Operation::new(SERVICE, Method::PUT, &["ports", port]).body(body)
}

/// `DELETE /ports/{port}`
pub fn remove_port(port: &str) -> Operation<Nothing, Recoverable> {
    Operation::new(SERVICE, Method::DELETE, &["ports", port])
}

/// `GET /networks`
pub fn list_networks() -> Operation<Networks, Safe> {
    Operation::new(SERVICE, Method::GET, &["networks"])
}

/// `PUT /networks/{network}`
///
/// Without the `provider` fields it cuts the link to the physical network.
pub fn update_network(network: &str, body: &OneNetwork) -> Operation<OneNetwork, Safe> {
    Operation::new(SERVICE, Method::PUT, &["networks", network]).body(body)
}

/// `DELETE /networks/{network}`
///
/// It takes the subnet along.
pub fn remove_network(network: &str) -> Operation<Nothing, Recoverable> {
    Operation::new(SERVICE, Method::DELETE, &["networks", network])
}

/// `GET /subnets`
pub fn list_subnets() -> Operation<Subnets, Safe> {
    Operation::new(SERVICE, Method::GET, &["subnets"])
}

/// `POST /subnets`
pub fn add_subnet(body: &OneSubnet) -> Operation<OneSubnet, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["subnets"]).body(body)
}

/// `PUT /subnets/{subnet}`
///
/// It passes over empty values, and keeps only the first DNS server.
pub fn update_subnet(subnet: &str, body: &OneSubnet) -> Operation<OneSubnet, Safe> {
    Operation::new(SERVICE, Method::PUT, &["subnets", subnet]).body(body)
}

/// `DELETE /subnets/{subnet}`
///
/// It also succeeds while ports have addresses in it.
pub fn remove_subnet(subnet: &str) -> Operation<Nothing, Recoverable> {
    Operation::new(SERVICE, Method::DELETE, &["subnets", subnet])
}

/// `GET /security-groups`
pub fn list_security_groups() -> Operation<SecurityGroups, Safe> {
    Operation::new(SERVICE, Method::GET, &["security-groups"])
}

/// `POST /security-groups`
///
/// The group begins with two rules, which let all IPv4 and IPv6 traffic out.
pub fn add_security_group(body: &OneSecurityGroup) -> Operation<OneSecurityGroup, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["security-groups"]).body(body)
}

/// `PUT /security-groups/{group}`
///
/// It needs the name, and passes over an empty description.
pub fn update_security_group(group: &str, body: &OneSecurityGroup) -> Operation<OneSecurityGroup, Safe> {
    Operation::new(SERVICE, Method::PUT, &["security-groups", group]).body(body)
}

/// `DELETE /security-groups/{group}`
///
/// It also succeeds while a rule of another group names it, after which no group can be listed.
pub fn remove_security_group(group: &str) -> Operation<Nothing, Recoverable> {
    Operation::new(SERVICE, Method::DELETE, &["security-groups", group])
}

/// `POST /security-group-rules`
pub fn add_security_group_rule(body: &OneSecurityGroupRule) -> Operation<OneSecurityGroupRule, Recoverable> {
    Operation::new(SERVICE, Method::POST, &["security-group-rules"]).body(body)
}

/// `DELETE /security-group-rules/{rule}`
pub fn remove_security_group_rule(rule: &str) -> Operation<Nothing, Recoverable> {
    Operation::new(SERVICE, Method::DELETE, &["security-group-rules", rule])
}
