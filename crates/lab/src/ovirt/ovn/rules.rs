//! The rules of security groups. Two are the same if OVN's match for them is, however they were spelled.

use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::{Value, json};
use uuid::Uuid;

use super::groups::Group;
use super::{Ovn, Refusal, Result, check_keys, given};
use crate::ovirt::wire::{Doc, parse_id};

const OPTIONAL: [&str; 7] =
    ["protocol", "ethertype", "port_range_min", "port_range_max", "remote_ip_prefix", "remote_group_id", "description"];
const PROTOCOLS: &str = "ah=51 dccp=33 egp=8 esp=50 gre=47 icmp=1 igmp=2 ipip=4 ipv6-encap=41 ipv6-frag=44 \
    ipv6-icmp=58 icmpv6=58 ipv6-nonxt=59 ipv6-opts=60 ipv6-route=43 ospf=89 pgm=113 rsvp=46 sctp=132 tcp=6 udp=17 \
    udplite=136 vrrp=112";

pub struct Rule {
    id: Uuid,
    ingress: bool,
    ethertype: String,
    protocol: Option<String>,
    ports: [Option<u64>; 2],
    prefix: Option<String>,
    /// OVN's name for the remote group.
    remote: Option<String>,
}

impl Rule {
    pub fn new(ingress: bool, ethertype: &str, remote: Option<String>) -> Self {
        let ethertype = ethertype.to_owned();
        Self { id: Uuid::new_v4(), ingress, ethertype, protocol: None, ports: [None; 2], prefix: None, remote }
    }

    fn condition(&self, group: &Group) -> Result<String> {
        let (port, side) = if self.ingress { ("outport", "src") } else { ("inport", "dst") };
        let family = if self.ethertype == "IPv6" { 6 } else { 4 };
        let mut terms = vec![format!("{port} == @{}", group.port_group), format!("ip{family}")];
        terms.extend(self.prefix.iter().map(|prefix| format!("ip{family}.{side} == {prefix}")));
        terms.extend(self.remote.iter().map(|remote| format!("ip{family}.{side} == ${remote}_ip{family}")));
        let Some(protocol) = &self.protocol else { return Ok(terms.join(" && ")) };
        let (name, tests) = match protocol_number(protocol)? {
            1 | 58 => (format!("icmp{family}"), ["type ==", "code =="]),
            number @ (6 | 17 | 132) => {
                let name = protocols().find(|&(_, known)| known == number).map_or("", |(name, _)| name);
                (name.to_owned(), if self.ports[0] == self.ports[1] { ["dst ==", ""] } else { ["dst >=", "dst <="] })
            }
            number => (format!("ip.proto == {number}"), ["", ""]),
        };
        terms.push(name.clone());
        let bounds = tests.into_iter().zip(self.ports).filter(|(test, _)| !test.is_empty());
        terms.extend(bounds.filter_map(|(test, bound)| Some(format!("{name}.{test} {}", bound?))));
        Ok(terms.join(" && "))
    }
}

fn protocols() -> impl Iterator<Item = (&'static str, u8)> {
    PROTOCOLS.split(' ').filter_map(|entry| entry.split_once('=').and_then(|(name, n)| Some((name, n.parse().ok()?))))
}

fn protocol_number(protocol: &str) -> Result<u8> {
    let number = protocol.parse().ok().or_else(|| protocols().find(|&(name, _)| name == protocol).map(|(_, n)| n));
    number.ok_or_else(|| {
        let names = protocols().map(|(name, _)| name).collect::<Vec<_>>().join(", ");
        Refusal::bad(format!(
            "The protocol \"None\" is not supported. Valid protocols are: {names}, or protocol numbers ranging from 0 \
             to 255."
        ))
    })
}

fn check_prefix(prefix: &str, body: &Doc) -> Result<()> {
    if given(body, "remote_group_id").is_some() {
        return Err(Refusal::bad("Only remote_ip_prefix or remote_group_id may be provided."));
    }
    let address = prefix.parse::<IpNet>().map(|net| net.addr()).or_else(|_| prefix.parse::<IpAddr>());
    let address = address.map_err(|_| Refusal::bad(format!("invalid IPNetwork {prefix}")))?;
    let ethertype = body.text("ethertype").unwrap_or("None");
    if ethertype != if address.is_ipv4() { "IPv4" } else { "IPv6" } {
        return Err(Refusal::bad(format!("Conflicting value ethertype {ethertype} for CIDR {prefix}")));
    }
    Ok(())
}

/// A port or an ICMP type, as a number or as text. Zero is taken for none.
fn bound(body: &Doc, field: &str) -> Option<u64> {
    body.number(field).or_else(|| body.text(field)?.parse().ok()).filter(|&bound| bound > 0)
}

impl Ovn {
    /// The description is stored under one key and looked for under another, so it always reads as null.
    fn rule_view(&self, group: &Group, rule: &Rule) -> Result<Value> {
        let remote = rule.remote.as_ref().map(|remote| self.group_at(remote)).transpose()?;
        Ok(json!({
            "id": rule.id.to_string(),
            "direction": if rule.ingress { "ingress" } else { "egress" },
            "security_group_id": group.id.to_string(),
            "description": null,
            "ethertype": rule.ethertype,
            "remote_ip_prefix": rule.prefix,
            "port_range_min": rule.ports[0].map(|port| port.to_string()),
            "port_range_max": rule.ports[1].map(|port| port.to_string()),
            "protocol": rule.protocol,
            "remote_group_id": remote.map(|index| self.groups[index].id.to_string()),
        }))
    }

    pub(super) fn rule_views(&self, group: &Group) -> Result<Vec<Value>> {
        group.rules.iter().map(|rule| self.rule_view(group, rule)).collect()
    }

    /// The positions of its group, and of the rule in it.
    fn rule_at(&self, id: &str) -> Result<(usize, usize)> {
        let within = |group: &Group| group.rules.iter().position(|rule| Some(rule.id) == parse_id(id));
        let found = self.groups.iter().enumerate().find_map(|(index, group)| Some((index, within(group)?)));
        found.ok_or_else(|| Refusal::new(404, format!("Security Group Rule {id} does not exist")))
    }

    pub(super) fn show_rule(&self, id: &str) -> Result<Value> {
        let (group, rule) = self.rule_at(id)?;
        self.rule_view(&self.groups[group], &self.groups[group].rules[rule])
    }

    pub(super) fn add_rule(&mut self, body: &Doc) -> Result<Uuid> {
        check_keys(body, &["direction", "security_group_id"], &OPTIONAL)?;
        let prefix = given(body, "remote_ip_prefix");
        prefix.iter().try_for_each(|prefix| check_prefix(prefix, body))?;
        let index = self.group_at(body.text("security_group_id").unwrap_or("None"))?;
        let remote = given(body, "remote_group_id").map(|remote| self.group_at(&remote)).transpose()?;
        let remote = remote.map(|remote| self.groups[remote].port_group.clone());
        let (ingress, direction) = match body.text("direction").unwrap_or_default() {
            "ingress" => (true, "to-lport"),
            "egress" => (false, "from-lport"),
            other => return Err(Refusal::new(500, format!("'{other}'"))),
        };
        if body.get("protocol").is_some_and(Value::is_number) {
            return Err(Refusal::new(500, "'int' object has no attribute 'isdigit'"));
        }
        let rule = Rule {
            protocol: given(body, "protocol"),
            ports: [bound(body, "port_range_min"), bound(body, "port_range_max")],
            prefix,
            ..Rule::new(ingress, body.text("ethertype").unwrap_or("IPv4"), remote)
        };
        let (id, group) = (rule.id, &mut self.groups[index]);
        let condition = rule.condition(group)?;
        if group.rules.iter().any(|other| other.condition(group).is_ok_and(|other| other == condition)) {
            return Err(Refusal::bad(format!("ACL ({direction}, 1001, {condition}, None) already exists")));
        }
        group.rules.push(rule);
        group.revision += 1;
        Ok(id)
    }

    pub(super) fn remove_rule(&mut self, id: &str) -> Result<()> {
        let (group, rule) = self.rule_at(id)?;
        self.groups[group].rules.remove(rule);
        self.groups[group].revision += 1;
        Ok(())
    }
}
