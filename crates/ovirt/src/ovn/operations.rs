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

/// `GET /subnets`
pub fn list_subnets() -> Operation<Subnets, Safe> {
    Operation::new(SERVICE, Method::GET, &["subnets"])
}

/// `GET /security-groups`
pub fn list_security_groups() -> Operation<SecurityGroups, Safe> {
    Operation::new(SERVICE, Method::GET, &["security-groups"])
}
