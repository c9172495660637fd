//! The SDN provider, ovirt-provider-ovn: its database, and the Neutron calls that read and change it.
//!
//! Unlike the engine it speaks plain JSON, finishes before it replies, and lets names and most mistakes through.

mod groups;
mod networks;
mod ports;
mod rules;
mod subnets;

use std::fmt::Display;

use serde_json::{Value, json};
use uuid::Uuid;

pub use ports::Port;

use super::wire::Doc;
use crate::message::Form;
use groups::Group;
use networks::Network;
use subnets::Subnet;

const TENANT: &str = "00000000000000000000000000000001";

/// Whether the engine's visits to a port undo its fixed address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum OvnMode {
    /// As oVirt is installed: every start, migration and hot plug does
    #[default]
    Resetting,
    /// With `ovs-version-2.9=true`: a change of host does, and so does a start with a port that is in no group
    Preserving,
}

/// An error reply.
#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    pub message: String,
}

type Result<T> = std::result::Result<T, Refusal>;

impl Refusal {
    pub fn new(status: u16, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }

    fn bad(message: impl Display) -> Self {
        Self::new(400, message)
    }

    fn no_row(status: u16, table: &str, id: &str) -> Self {
        Self::new(status, format!("Cannot find {table} with name={id}"))
    }

    pub fn not_emulated(what: &str) -> Self {
        Self::new(501, format!("The Glebe lab does not emulate {what}"))
    }
}

#[derive(Default)]
pub struct Ovn {
    pub mode: OvnMode,
    pub networks: Vec<Network>,
    subnets: Vec<Subnet>,
    pub ports: Vec<Port>,
    groups: Vec<Group>,
}

impl Ovn {
    /// Answers a call at the time `now`. `path` is what follows the version.
    pub fn call(&mut self, method: &str, path: &[&str], query: &Form, body: &[u8], now: u64) -> Result<(u16, Value)> {
        let (collection, member) = match *path {
            [
                collection @ ("networks" | "subnets" | "ports" | "security-groups" | "security-group-rules"),
                ref rest @ ..,
            ] if rest.len() < 2 => (collection, rest.first().copied()),
            [] | ["routers" | "floatingips" | "extensions", ..] => return Err(Refusal::not_emulated("this path")),
            _ => return Err(Refusal::new(404, format!("Incorrect path: /v2.0/{}", path.join("/")))),
        };
        let plural = collection.replace('-', "_");
        let singular = plural.trim_end_matches('s');
        match (method, member) {
            ("GET", None) => {
                let members = self.list(collection)?.into_iter().filter(|member| matches(member, query));
                Ok((200, json!({&plural: members.collect::<Value>()})))
            }
            ("GET", Some(id)) => Ok((200, json!({singular: self.show(collection, id)?}))),
            ("POST", None) => {
                let id = self.add(collection, &entity(body, singular)?, now)?;
                Ok((201, json!({singular: self.show(collection, &id.to_string())?})))
            }
            ("PUT", Some(id)) if collection != "security-group-rules" => {
                let is_fixed = |ovn: &Self| ovn.port_at(id).is_ok_and(|index| ovn.ports[index].fixed);
                let was_fixed = is_fixed(self);
                self.update(collection, id, &entity(body, singular)?, now)?;
                let mut shown = self.show(collection, id)?;
                // OVN hands out the new dynamic address only just after the reply.
                if was_fixed && !is_fixed(self) {
                    shown["fixed_ips"] = json!([]);
                }
                Ok((200, json!({singular: shown})))
            }
            ("DELETE", Some(id)) => self.remove(collection, id).map(|()| (204, Value::Null)),
            _ => Err(Refusal::new(405, format!("Method not allowed: {method}"))),
        }
    }

    fn list(&self, collection: &str) -> Result<Vec<Value>> {
        Ok(match collection {
            "networks" => self.networks.iter().map(Network::view).collect(),
            "subnets" => self.subnets.iter().map(Subnet::view).collect(),
            "ports" => self.ports.iter().map(|port| self.port_view(port)).collect(),
            "security-groups" => self.groups.iter().map(|group| self.group_view(group)).collect::<Result<_>>()?,
            _ => self.groups.iter().map(|group| self.rule_views(group)).collect::<Result<Vec<_>>>()?.concat(),
        })
    }

    fn show(&self, collection: &str, id: &str) -> Result<Value> {
        match collection {
            "networks" => Ok(self.networks[self.network_at(id)?].view()),
            "subnets" => Ok(self.subnets[self.subnet_at(id)?].view()),
            "ports" => Ok(self.port_view(&self.ports[self.port_at(id)?])),
            "security-groups" => self.group_view(&self.groups[self.group_at(id)?]),
            _ => self.show_rule(id),
        }
    }

    pub fn add(&mut self, collection: &str, body: &Doc, now: u64) -> Result<Uuid> {
        match collection {
            "networks" => self.add_network(body),
            "subnets" => self.add_subnet(body),
            "ports" => self.add_port(body, now),
            "security-groups" => self.add_group(body, now),
            _ => self.add_rule(body),
        }
    }

    pub fn update(&mut self, collection: &str, id: &str, body: &Doc, now: u64) -> Result<()> {
        match collection {
            "networks" => self.update_network(id, body),
            "subnets" => self.update_subnet(id, body),
            "ports" => self.update_port(id, body, now),
            _ => self.update_group(id, body, now),
        }
    }

    fn remove(&mut self, collection: &str, id: &str) -> Result<()> {
        match collection {
            "networks" => self.remove_network(id),
            "subnets" => self.subnet_at(id).map(|index| drop(self.subnets.remove(index))),
            "ports" => self.port_at(id).map(|index| drop(self.ports.remove(index))),
            "security-groups" => self.remove_group(id),
            _ => self.remove_rule(id),
        }
    }
}

/// The object under `name` in a request's body.
pub fn entity(body: &[u8], name: &str) -> Result<Doc> {
    let document = Doc(serde_json::from_slice(body).map_err(Refusal::bad)?);
    document.child(name).filter(|entity| entity.0.is_object()).ok_or_else(|| Refusal::bad(format!("'{name}'")))
}

/// Filters compare top-level texts and booleans. Any other key, `fields` included, matches nothing.
fn matches(member: &Value, query: &Form) -> bool {
    let mut filters =
        query.pairs().filter(|(key, wanted)| !wanted.is_empty() && !["limit", "page_reverse"].contains(key));
    filters.all(|(key, wanted)| match &member[key] {
        Value::String(text) => text == wanted,
        Value::Bool(flag) => flag.to_string().eq_ignore_ascii_case(wanted),
        _ => false,
    })
}

/// The provider takes an empty text for an absent one, so no field can be cleared.
fn given(body: &Doc, field: &str) -> Option<String> {
    body.text(field).filter(|text| !text.is_empty()).map(str::to_owned)
}

fn flag(body: &Doc, field: &str) -> Result<Option<bool>> {
    let checked = |value: &Value| value.as_bool().ok_or_else(|| Refusal::bad(format!("{field} must be of type bool")));
    body.get(field).map(checked).transpose()
}

fn check_keys(body: &Doc, mandatory: &[&str], optional: &[&str]) -> Result<()> {
    let missing: Vec<_> = mandatory.iter().copied().filter(|key| !body.has(key)).collect();
    if !missing.is_empty() {
        return Err(Refusal::bad(format!("Mandatory data {} is missing", missing.join(", "))));
    }
    let keys = body.0.as_object().into_iter().flat_map(|fields| fields.keys().map(String::as_str));
    let unknown: Vec<_> = keys.filter(|key| !mandatory.contains(key) && !optional.contains(key)).collect();
    if unknown.is_empty() { Ok(()) } else { Err(Refusal::bad(format!("Invalid data found: {}", unknown.join(", ")))) }
}

/// Leaves out the top-level fields that are unset.
fn without_nulls(mut view: Value) -> Value {
    if let Some(fields) = view.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    view
}
