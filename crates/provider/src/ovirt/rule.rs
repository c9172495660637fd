//! The `rule` block of a security group.
//!
//! In a state no argument of a rule is null. Only then does the client let a plan keep the prior blocks where the
//! configuration has the same rules in another order or spelling.

use glebe_ovirt::resources::security::{Protocol, Rule, RuleSpec, Traffic, parse_prefix};
use glebe_tfplugin::{Attr, Block, block};
use glebe_vm::Reference;

use super::subnet::without_host_bits;
use crate::values::Reader;

const ANY: &str = "any";

block! {
    /// Traffic that the group allows. Replies to it are allowed too.
    pub struct RuleModel {
        /// `ingress`, the default, or `egress`.
        optional_computed direction: String,
        /// A name such as `tcp`, `udp` or `icmp`, or a number. Defaults to `any`.
        optional_computed protocol: String,
        /// For TCP, UDP and SCTP: one port such as `22`, or a range such as `"8000-8080"`. Defaults to `any`.
        optional_computed ports: String,
        /// For ICMP: a type such as `8`, or a type and a code such as `"3/4"`. Defaults to `any`.
        optional_computed icmp_type: String,
        /// The addresses at the other end, such as `"10.0.0.0/8"`. Without this or a group, any address will do.
        optional_computed remote_ip_prefix: String,
        /// The group at the other end, by name. A group can give its own.
        optional_computed remote_group: String,
        /// The group at the other end, by id.
        optional_computed remote_group_id: String,
        /// `IPv4` or `IPv6`. Defaults to `IPv6` for an IPv6 prefix and for `icmpv6`, or else to `IPv4`.
        optional_computed ethertype: String,
    }
}

type Parsed<T> = Result<T, String>;

/// The text, unless it is empty.
fn given(attr: &Attr<String>) -> Attr<String> {
    match attr.as_ref().map(|text| text.trim()) {
        Attr::Known("") => Attr::Null,
        other => other.map(str::to_owned),
    }
}

/// The same, unless it stands for anything.
fn limiting(attr: &Attr<String>) -> Attr<String> {
    let is_any = |text: &String| [ANY, "all", "*", "-1"].iter().any(|word| word.eq_ignore_ascii_case(text));
    Some(given(attr)).filter(|attr| !attr.known().is_some_and(is_any)).unwrap_or_default()
}

fn either(text: &str, words: [&[&str]; 2]) -> Parsed<bool> {
    let found = words.iter().position(|spellings| spellings.iter().any(|word| word.eq_ignore_ascii_case(text)));
    found.map(|index| index == 1).ok_or_else(|| format!("`{text}` is not `{}` or `{}`", words[0][0], words[1][0]))
}

fn parse_ports(text: &str) -> Parsed<(u64, Option<u64>)> {
    let (first, last) = text.split_once("..").or_else(|| text.split_once(['-', ':'])).unwrap_or((text, text));
    match [first, last].map(|port| port.trim().parse::<u16>()) {
        [Ok(first @ 1..), Ok(last)] if first <= last => Ok((first.into(), Some(last.into()))),
        [Ok(1..), Ok(1..)] => Err(format!("the range `{text}` ends before it begins")),
        _ if text.contains(',') => Err("a rule has one port or one range; write a `rule` block for each".into()),
        _ => Err(format!("`{text}` is not a port from 1 to 65535, or a range such as \"8000-8080\"")),
    }
}

fn parse_icmp_type(text: &str) -> Parsed<(u64, Option<u64>)> {
    let number = |part: &str| match part.trim().parse::<u8>() {
        Ok(0) => Err("the SDN provider takes 0 to mean any; leave it out".to_owned()),
        other => other.map(u64::from).map_err(|_| format!("`{text}` is not a type such as 8, or \"3/4\" with a code")),
    };
    match text.split_once('/') {
        Some((kind, code)) => Ok((number(kind)?, Some(number(code)?))),
        None => Ok((number(text)?, None)),
    }
}

impl RuleModel {
    /// The rule, if all of it is known.
    pub(super) fn spec(&self, reader: &mut Reader) -> Option<RuleSpec> {
        let (written_protocol, ports, icmp_type) =
            (limiting(&self.protocol), limiting(&self.ports), limiting(&self.icmp_type));
        let protocol = reader.parse("protocol", &written_protocol, |text| {
            Protocol::parse(text).ok_or(format!("`{text}` is not a protocol such as `tcp`, or a number up to 255"))
        });
        let is_settled = written_protocol.is_null() || protocol.is_some();
        if is_settled && ports.is_known() && !protocol.is_some_and(Protocol::has_ports) {
            reader.fault("ports", "it needs a `protocol` of `tcp`, `udp` or `sctp`");
        }
        if is_settled && icmp_type.is_known() && protocol != Some(Protocol::ICMP) {
            reader.fault("icmp_type", "it needs a `protocol` of `icmp`");
        }
        let ports = reader.parse("ports", &ports, |text| parse_ports(text));
        let (min, max) = ports.or(reader.parse("icmp_type", &icmp_type, |text| parse_icmp_type(text))).unzip();

        let prefix = reader.parse("remote_ip_prefix", &given(&self.remote_ip_prefix), |text| {
            without_host_bits(
                parse_prefix(text).ok_or(format!("`{text}` is not an address or a prefix such as \"10.0.0.0/8\""))?,
            )
        });
        let [name, id] = [&self.remote_group, &self.remote_group_id].map(|attr| given(attr).into_known());
        let remote = Some(Reference { name, id }).filter(|remote| *remote != Reference::default());
        if prefix.is_some() && remote.is_some() {
            reader.fault("remote_ip_prefix", "a rule has a prefix or a group at its other end, not both");
        }

        let versions = [
            ("remote_ip_prefix", prefix.map(|prefix| prefix.addr().is_ipv6())),
            ("protocol", written_protocol.known().is_some_and(|text| Protocol::is_icmpv6(text)).then_some(true)),
            (
                "ethertype",
                reader
                    .parse("ethertype", &self.ethertype, |text| either(text.trim(), [&["IPv4", "4"], &["IPv6", "6"]])),
            ),
        ];
        let mut versions = versions.into_iter().filter_map(|(argument, is_ipv6)| Some((argument, is_ipv6?)));
        let (decider, is_ipv6) = versions.next().unwrap_or_default();
        if let Some((argument, _)) = versions.find(|&(_, other)| other != is_ipv6) {
            reader.fault(argument, &format!("it is for another IP version than `{decider}`"));
        }

        let directions = [&["ingress", "in", "inbound"][..], &["egress", "out", "outbound"]];
        let is_egress = reader.parse("direction", &self.direction, |text| either(text.trim(), directions));
        let (is_egress, prefix) = (is_egress.unwrap_or_default(), prefix.map(|prefix| prefix.to_string()));
        let traffic = Traffic { is_egress, is_ipv6, protocol, min, max: max.flatten(), prefix };
        (!self.has_unknowns()).then_some(RuleSpec { traffic, remote })
    }

    /// The block with its defaults written out.
    pub(super) fn completed(self) -> Self {
        let ethertype = self.spec(&mut Reader::default()).map_or(Attr::Unknown, |rule| rule.traffic.ethertype().into());
        Self {
            direction: self.direction.or("ingress".into()),
            protocol: self.protocol.or(ANY.into()),
            ports: self.ports.or(ANY.into()),
            icmp_type: self.icmp_type.or(ANY.into()),
            remote_ip_prefix: self.remote_ip_prefix.or("".into()),
            remote_group: self.remote_group.or("".into()),
            remote_group_id: self.remote_group_id.or("".into()),
            ethertype: self.ethertype.or(ethertype),
        }
    }

    pub(super) fn showing(Rule { traffic, remote, .. }: &Rule) -> Self {
        let block = Self {
            direction: traffic.direction().into(),
            protocol: traffic.protocol.map(|protocol| protocol.to_string()).into(),
            ports: traffic.ports().into(),
            icmp_type: traffic.icmp_type().into(),
            remote_ip_prefix: traffic.prefix.clone().into(),
            remote_group: remote.as_ref().map(|remote| remote.name.clone()).into(),
            remote_group_id: remote.as_ref().map(|remote| remote.id.clone()).into(),
            ethertype: traffic.ethertype().into(),
        };
        block.completed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rule that `argument=value` pairs make, or its first fault.
    fn read(arguments: &str) -> Result<RuleSpec, String> {
        let value = |name| {
            let pairs = arguments.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.into_iter().find(|&(key, _)| key == name).map(|(_, value)| value.to_owned()).into()
        };
        let block = RuleModel {
            direction: value("direction"),
            protocol: value("protocol"),
            ports: value("ports"),
            icmp_type: value("type"),
            remote_ip_prefix: value("prefix"),
            remote_group: value("group"),
            remote_group_id: Attr::Null,
            ethertype: value("ethertype"),
        };
        let mut reader = Reader::default();
        let rule = block.spec(&mut reader).unwrap();
        if let Some(fault) = reader.faults.iter().next() {
            return Err(format!("{} {}", fault.summary, fault.detail));
        }
        assert_eq!(block.completed().spec(&mut reader).as_ref(), Some(&rule), "defaults change nothing");
        Ok(rule)
    }

    #[test]
    fn spellings_of_one_rule_are_equal() {
        let cases = [
            ("protocol=tcp ports=22", "protocol=6 ports=22-22 direction=IN ethertype=ipv4"),
            ("protocol=UDP ports=1-9", "protocol=udp ports=1:9"),
            ("protocol=udp ports=1..9", "protocol=17 ports=1-9"),
            ("", "protocol=all ports=* prefix= group="),
            ("prefix=10.0.0.1", "prefix=10.0.0.1/32"),
            ("prefix=FD00:0::/8", "prefix=fd00::/8 ethertype=6"),
            ("protocol=icmpv6 type=128", "protocol=icmp ethertype=IPv6 type=128"),
        ];
        for (one, other) in cases {
            assert_eq!(read(one).unwrap(), read(other).unwrap(), "{one}");
        }
        assert_ne!(read("direction=out"), read(""));
        assert_ne!(read("protocol=icmp type=3/4"), read("protocol=icmp type=3"));
    }

    #[test]
    fn a_rule_that_would_allow_something_else_is_refused() {
        let cases = [
            ("ports=22", "`ports` It needs a `protocol`"),
            ("protocol=gre ports=22", "`ports` It needs a `protocol`"),
            ("protocol=tcp ports=0", "not a port from 1"),
            ("protocol=tcp ports=65536", "not a port from 1"),
            ("protocol=tcp ports=90-80", "ends before it begins"),
            ("protocol=tcp ports=80,443", "block for each"),
            ("protocol=tpc ports=80", "`protocol` `tpc` is not"),
            ("protocol=icmp type=0", "takes 0 to mean any"),
            ("protocol=tcp type=8", "`icmp_type` It needs"),
            ("prefix=10.0.0.1/8", "you may mean \"10.0.0.0/8\""),
            ("prefix=10.0.0/8", "not an address or a prefix"),
            ("prefix=10.0.0.0/8 group=web", "not both"),
            ("prefix=::/0 ethertype=IPv4", "`ethertype` It is for another IP version"),
            ("direction=both", "not `ingress` or `egress`"),
        ];
        for (arguments, expected) in cases {
            let fault = read(arguments).unwrap_err();
            assert!(fault.contains(expected), "{arguments}: {fault}");
        }
    }
}
