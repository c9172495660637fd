//! The ports of NICs on software-defined networks.
//!
//! Invariant: a port is set up before its NIC is plugged or its guest started, so no packet passes without its groups.

use std::net::IpAddr;

use glebe_core::Impact;
use glebe_core::text::quoted_list;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::{Settings, without};
use crate::encoding::present;
use crate::plan::Draft;
use crate::{Action, Argument, Named, NicSpec};

/// The managed part of a port.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PortSpec {
    /// Whether it is held to its MAC address and its groups.
    pub filtered: Option<bool>,
    /// The ids of all its security groups, in order.
    pub groups: Option<Vec<String>>,
    /// The address to keep it at, or none to let the network choose.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<FixedAddress>)]
    pub address: Option<Option<FixedAddress>>,
    /// Whether the NIC must be on such a network, even if nothing else is asked.
    pub is_required: bool,
}

impl PortSpec {
    pub(crate) fn settings(&mut self) -> Settings<'_> {
        let Self { is_required: _, filtered, groups, address } = self;
        vec![(Argument::PortSecurity, filtered), (Argument::PortSecurity, groups), (Argument::PortAddress, address)]
    }
}

/// An address that a port keeps.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FixedAddress {
    /// The address.
    #[schema(value_type = String)]
    pub ip: IpAddr,
    /// The subnet that it must be in.
    pub subnet_id: Option<String>,
}

/// A NIC's place on a software-defined network.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Port {
    /// The network's id for it.
    pub id: String,
    /// Whether it is held to its MAC address and its security groups. There is one switch for both.
    pub filtered: bool,
    /// The ids of its security groups, in order.
    pub groups: Vec<String>,
    /// The address that it has now.
    #[schema(value_type = Option<String>)]
    pub address: Option<IpAddr>,
    /// The subnet of that address.
    pub subnet_id: Option<String>,
    /// The address that Glebe keeps it at.
    #[schema(value_type = Option<String>)]
    pub fixed_address: Option<IpAddr>,
}

impl Draft<'_> {
    /// A port that cannot be read looks like one that is missing, and a start would lose its address.
    pub(crate) fn check_ports_are_known(&mut self) {
        let Some(reason) = &self.vm.ports_unread else { return };
        let managed = self.spec.nics.iter().find(|nic| nic.port != PortSpec::default());
        if managed.is_some() || self.spec.relies_on_ports {
            let subject = managed.map_or(Argument::Name.into(), |nic| Argument::PortSecurity.of(&nic.name));
            self.refuse(subject, "its SDN ports cannot be read".into(), reason);
        }
    }

    /// `sdn` is the profile that the NIC ends up on, if that is software-defined, and `have` the port that it has there.
    pub(crate) fn port(&mut self, want: &NicSpec, sdn: Option<&Named>, have: Option<&Port>) {
        let (name, spec) = (&want.name, &want.port);
        let Some(profile) = sdn else {
            if spec.is_required {
                let message = format!("NIC `{name}` has an `sdn_port`, but is not on a software-defined network");
                let hint = "Remove the block, or give the NIC the `vnic_profile` of an SDN network.";
                self.refuse(Argument::PortSecurity.of(name), message, hint);
            }
            return;
        };
        let mut edits = [(Argument::PortSecurity, security(spec, have)), (Argument::PortAddress, address(spec, have))];
        if have.is_none() {
            // The first step makes the port, which must not pass for one that is content with a dynamic address.
            edits.reverse();
        }
        for (argument, (edit, what)) in edits.into_iter().filter_map(|(argument, edit)| Some((argument, edit?))) {
            let (mut change, needs) = self.ruled(argument.of(name), format!("NIC `{name}`: {what}"));
            if have.is_some_and(|port| narrows(&edit, port)) && self.vm.nic(name).is_some_and(|nic| nic.plugged) {
                change.impact = Impact::Disruptive;
            }
            self.propose(Action::SetPort { nic: name.clone(), profile_id: profile.id.clone(), edit }, change, needs);
        }
    }
}

/// Whether some traffic that passes the port now may not afterwards.
fn narrows(edit: &PortSpec, have: &Port) -> bool {
    let leaves_a_group = edit.groups.as_ref().is_some_and(|groups| !without(&have.groups, groups).is_empty());
    edit.filtered == Some(true) && (!have.filtered || leaves_a_group)
}

fn security(want: &PortSpec, have: Option<&Port>) -> Option<(PortSpec, String)> {
    let filtered = want.filtered?;
    let held = have.filter(|port| port.filtered).map(|port| port.groups.as_slice());
    let what = match (&want.groups, held) {
        _ if !filtered && have.is_some_and(|port| !port.filtered) => return None,
        _ if !filtered => "switch security groups and MAC pinning off".to_owned(),
        (None, Some(_)) => return None,
        (None, None) => "switch security on, under the group `Default`".into(),
        (Some(groups), None) if groups.is_empty() => {
            "switch security on, under no group, which drops all traffic".into()
        }
        (Some(groups), None) => format!("switch security on, under the groups {}", quoted_list(groups)),
        (Some(groups), Some(held)) => {
            let moves = [("join", without(groups, held)), ("leave", without(held, groups))];
            let clauses = moves.iter().filter(|(_, ids)| !ids.is_empty());
            let clauses = clauses.map(|(verb, ids)| format!("{verb} the security groups {}", quoted_list(ids)));
            clauses.reduce(|join, leave| format!("{join}; {leave}"))?
        }
    };
    Some((PortSpec { filtered: Some(filtered), groups: want.groups.clone(), ..PortSpec::default() }, what))
}

fn address(want: &PortSpec, have: Option<&Port>) -> Option<(PortSpec, String)> {
    let (fixed, present) = (have.and_then(|port| port.fixed_address), have.and_then(|port| port.address));
    let what = match want.address.as_ref()? {
        None => format!("stop keeping the address {}", fixed?),
        Some(FixedAddress { ip, subnet_id }) => {
            let is_in_subnet = subnet_id.is_none() || have.is_some_and(|port| port.subnet_id == *subnet_id);
            match (fixed == Some(*ip), present) {
                (true, Some(present)) if present == *ip && is_in_subnet => return None,
                (true, _) if is_in_subnet => format!("put the fixed address {ip} back"),
                (_, Some(present)) if present != *ip => {
                    format!("fixed address from {present} to {ip}, which a guest takes at its next DHCP request")
                }
                _ => format!("fix the address {ip}"),
            }
        }
    };
    Some((PortSpec { address: want.address.clone(), ..PortSpec::default() }, what))
}
