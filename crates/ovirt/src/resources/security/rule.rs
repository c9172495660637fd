//! A security group's rule as a value, so that two spellings of one rule are equal.

use std::fmt;
use std::net::IpAddr;

use glebe_vm::{Named, Reference};
use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use crate::ovn::types::SecurityGroupRule;

/// The numbers that IANA gives the protocols which the provider knows by name.
const PROTOCOLS: [(&str, u8); 23] = [
    ("icmp", 1),
    ("igmp", 2),
    ("ipip", 4),
    ("tcp", 6),
    ("egp", 8),
    ("udp", 17),
    ("dccp", 33),
    ("ipv6-encap", 41),
    ("ipv6-route", 43),
    ("ipv6-frag", 44),
    ("rsvp", 46),
    ("gre", 47),
    ("esp", 50),
    ("ah", 51),
    ("icmpv6", 58),
    ("ipv6-icmp", 58),
    ("ipv6-nonxt", 59),
    ("ipv6-opts", 60),
    ("ospf", 89),
    ("vrrp", 112),
    ("pgm", 113),
    ("sctp", 132),
    ("udplite", 136),
];

/// An IP protocol. The provider takes either ICMP to mean the one of the rule's IP version.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Protocol(u8);

impl Protocol {
    /// ICMP, for IPv4 or IPv6.
    pub const ICMP: Self = Self(1);

    /// Reads a name or a number.
    pub fn parse(text: &str) -> Option<Self> {
        let named = PROTOCOLS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|&(_, number)| number);
        named.or_else(|| text.parse().ok()).map(|number| if number == 58 { Self::ICMP } else { Self(number) })
    }

    /// Whether the text names the ICMP of IPv6.
    pub fn is_icmpv6(text: &str) -> bool {
        ["icmpv6", "ipv6-icmp", "58"].iter().any(|name| name.eq_ignore_ascii_case(text))
    }

    /// Whether the provider looks at port numbers for it. For any other it would allow every port.
    pub fn has_ports(self) -> bool {
        matches!(self.0, 6 | 17 | 132)
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match PROTOCOLS.iter().find(|&&(_, number)| number == self.0) {
            Some((name, _)) => f.write_str(name),
            None => self.0.fmt(f),
        }
    }
}

/// Traffic that a group allows, apart from any group at its other end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    /// Whether it leaves the group's ports rather than arrives.
    pub is_egress: bool,
    /// Whether it is IPv6 rather than IPv4.
    pub is_ipv6: bool,
    /// Absent for any.
    pub protocol: Option<Protocol>,
    /// The first port, or the ICMP type.
    pub min: Option<u64>,
    /// The last port, or the ICMP code.
    pub max: Option<u64>,
    /// The addresses at the other end.
    pub prefix: Option<String>,
}

/// A rule that a group should have.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RuleSpec {
    /// What it allows.
    pub traffic: Traffic,
    /// The group at the other end.
    pub remote: Option<Reference>,
}

/// A rule that a group has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    /// The provider's id.
    pub id: String,
    /// What it allows.
    pub traffic: Traffic,
    /// The group at the other end.
    pub remote: Option<Named>,
}

/// Reads a prefix, or one address.
pub fn parse_prefix(text: &str) -> Option<IpNet> {
    text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}

impl Traffic {
    /// What the two rules of a new group allow.
    pub fn default_egress() -> [Self; 2] {
        [false, true].map(|is_ipv6| Self { is_egress: true, is_ipv6, ..Self::default() })
    }

    /// `ingress` or `egress`.
    pub fn direction(&self) -> &'static str {
        if self.is_egress { "egress" } else { "ingress" }
    }

    /// `IPv4` or `IPv6`.
    pub fn ethertype(&self) -> &'static str {
        if self.is_ipv6 { "IPv6" } else { "IPv4" }
    }

    /// Such as `22` or `8000-8080`, unless it is for any port.
    pub fn ports(&self) -> Option<String> {
        let (min, max) = self.min.zip(self.max).filter(|_| self.protocol.is_some_and(Protocol::has_ports))?;
        Some(if min == max { min.to_string() } else { format!("{min}-{max}") })
    }

    /// Such as `8`, or `3/4` with a code, unless it is for any type.
    pub fn icmp_type(&self) -> Option<String> {
        let kind = self.min.filter(|_| self.protocol == Some(Protocol::ICMP))?;
        Some(self.max.map_or_else(|| kind.to_string(), |code| format!("{kind}/{code}")))
    }

    pub(in crate::resources) fn read(rule: &SecurityGroupRule) -> Self {
        let protocol = rule.protocol.as_deref().and_then(Protocol::parse);
        let (min, max) = match (protocol, rule.port_range_min, rule.port_range_max) {
            (Some(Protocol::ICMP), kind, code) => (kind, code),
            (Some(protocol), min, max) if protocol.has_ports() && min.or(max).is_some() => {
                (min.or(Some(1)), max.or(Some(u16::MAX.into())))
            }
            _ => (None, None),
        };
        let tidy = |text: &String| parse_prefix(text).map_or_else(|| text.clone(), |net| net.trunc().to_string());
        Self {
            is_egress: rule.direction.as_deref() == Some("egress"),
            is_ipv6: rule.ethertype.as_deref() == Some("IPv6"),
            protocol,
            min,
            max,
            prefix: rule.remote_ip_prefix.as_ref().map(tidy),
        }
    }

    pub(in crate::resources) fn to_wire(&self, group_id: &str, remote_group_id: Option<String>) -> SecurityGroupRule {
        SecurityGroupRule {
            id: None,
            security_group_id: Some(group_id.into()),
            direction: Some(self.direction().into()),
            ethertype: Some(self.ethertype().into()),
            protocol: self.protocol.map(|protocol| protocol.to_string()),
            port_range_min: self.min,
            port_range_max: self.max,
            remote_ip_prefix: self.prefix.clone(),
            remote_group_id,
        }
    }

    /// Such as ``IPv4 tcp port 22 from group `admin` ``.
    pub(super) fn describe(&self, remote: Option<impl fmt::Display>) -> String {
        let protocol = self.protocol.map_or("traffic".into(), |protocol| protocol.to_string());
        let ports = self.ports().map(|ports| format!(" port {ports}"));
        let detail = ports.or_else(|| self.icmp_type().map(|kind| format!(" type {kind}"))).unwrap_or_default();
        let peer = remote.map(|group| format!("group `{group}`")).or_else(|| self.prefix.clone());
        let way = if self.is_egress { "to" } else { "from" };
        format!("{} {protocol}{detail} {way} {}", self.ethertype(), peer.as_deref().unwrap_or("anywhere"))
    }
}

impl RuleSpec {
    pub(super) fn allowing(&self) -> String {
        format!("allow {}", self.traffic.describe(self.remote.as_ref()))
    }
}

impl Rule {
    /// Whether it is the same as one that every new group has.
    pub fn is_default(&self) -> bool {
        self.remote.is_none() && Traffic::default_egress().contains(&self.traffic)
    }
}
