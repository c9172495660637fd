//! caclmgrd: builds the switch's firewall from the control-plane ACLs.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use ipnet::IpNet;
use serde::Deserialize;

use super::config::{Config, Entry};
use super::{Device, syslog, take_turn};
use crate::fabric::Image;
use crate::fabric::layout::read_json;
use crate::fabric::process::{Run, command, write_file};

pub const TABLES: [&str; 2] = ["ACL_TABLE", "ACL_RULE"];
/// Edgecore's Extended CACL.
pub const EXTENDED_RULES: &str = "/etc/sonic/iptables.json";
/// That file as it was when the service started.
const LOADED_RULES: &str = "/run/caclmgrd.json";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Extended {
    ipv4: Vec<String>,
    ipv6: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    V4,
    V6,
}

pub fn restart(device: Device, config: &Config) -> Result<()> {
    let extended = fs::read(EXTENDED_RULES).ok().filter(|_| device.facts.image.is_edgecore());
    write_file(LOADED_RULES, extended.unwrap_or_else(|| b"{}".to_vec()))?;
    rebuild(device.facts.image, config)
}

pub fn rebuild(image: Image, config: &Config) -> Result<()> {
    let _turn = take_turn("caclmgrd")?;
    let Extended { ipv4, ipv6 } =
        read_json(LOADED_RULES).inspect_err(|error| syslog("caclmgrd", format!("{error:#}"))).unwrap_or_default();
    let drops_the_rest =
        [Family::V4, Family::V6].into_iter().any(|family| !acl_rules(image, config, family).is_empty());
    for (family, program, extended) in [(Family::V4, "iptables", ipv4), (Family::V6, "ip6tables", ipv6)] {
        let mut rules =
            [standing_rules(family), acl_rules(image, config, family), own_address_rules(config, family)].concat();
        rules.push(
            if family == Family::V4 { "-m ttl --ttl-lt 2 -j ACCEPT" } else { "-m hl --hl-lt 2 -j ACCEPT" }.into(),
        );
        let rules: String = rules.iter().map(|rule| format!("-A INPUT {rule}\n")).collect();
        let chains = ":INPUT ACCEPT [0:0]\n:FORWARD ACCEPT [0:0]\n:OUTPUT ACCEPT [0:0]\n";
        command(&format!("{program}-restore --wait")).feed(&format!("*filter\n{chains}{rules}COMMIT\n"))?;
        for arguments in extended.iter().map(String::as_str).chain(drops_the_rest.then_some("-A INPUT -j DROP")) {
            if let Err(error) = command("sh -c").arg(format!("{program} --wait {arguments}")).run() {
                syslog("caclmgrd", error);
            }
        }
    }
    Ok(())
}

/// What is accepted whatever the ACLs say.
fn standing_rules(family: Family) -> Vec<String> {
    let (loopback, icmp, kinds, dhcp) = match family {
        Family::V4 => ("127.0.0.1", "icmp --icmp-type", &[8, 0, 3, 11][..], "67:68"),
        Family::V6 => ("::1", "icmpv6 --icmpv6-type", &[128, 129, 1, 3, 135, 136, 133, 134][..], "546:547"),
    };
    let mut matches = vec![format!("-s {loopback} -i lo"), "-m conntrack --ctstate ESTABLISHED,RELATED".to_owned()];
    matches.extend(kinds.iter().map(|kind| format!("-p {icmp} {kind}")));
    matches.push(format!("-p udp --dport {dhcp}"));
    // A real switch ends its VXLAN tunnels in the ASIC, where the firewall does not see them.
    matches.extend(["-p tcp --dport 179", "-p tcp --sport 179", "-p udp --dport 4789"].map(str::to_owned));
    matches.into_iter().map(|matched| matched + " -j ACCEPT").collect()
}

fn acl_rules(image: Image, config: &Config, family: Family) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, table) in config.table("ACL_TABLE").filter(|(_, table)| table.is("type", "CTRLPLANE")) {
        let rules = || config.under("ACL_RULE", name).map(|(_, rule)| rule);
        if rules().find_map(family_of) != Some(family) {
            continue;
        }
        // Priorities are compared as text, and of two equal ones the later wins.
        let own_family = rules().filter(|rule| family_of(rule).is_none_or(|own| own == family));
        let by_priority: BTreeMap<_, _> = own_family.filter_map(|rule| Some((rule.text("PRIORITY")?, rule))).collect();
        for service in table.items("services") {
            let matches: Vec<_> = match service.as_str() {
                "SSH" => vec!["-p tcp --dport 22 ".to_owned()],
                "SNMP" => vec!["-p tcp --dport 161 ".to_owned(), "-p udp --dport 161 ".to_owned()],
                "NTP" => vec!["-p udp --dport 123 ".to_owned()],
                // The last rule that names ports names them for all.
                "EXTERNAL_CLIENT" => rules()
                    .filter_map(ports_of)
                    .last()
                    .into_iter()
                    .flatten()
                    .map(|port| format!("-p tcp --dport {port} "))
                    .collect(),
                "ANY" => vec![String::new()],
                _ => Vec::new(),
            };
            for rule in by_priority.values().rev() {
                let Some(action @ ("ACCEPT" | "DROP")) = rule.text("PACKET_ACTION") else { continue };
                let source = source_of(rule).map(|source| format!("-s {source} ")).unwrap_or_default();
                let destination = destination_of(rule).filter(|_| image >= Image::Community202505);
                let destination = destination.map(|destination| format!("-d {destination} ")).unwrap_or_default();
                lines.extend(matches.iter().map(|matched| format!("{source}{destination}{matched}-j {action}")));
            }
        }
    }
    lines
}

/// Drops what is sent to the first host of a VLAN's subnet, and to the network address of other interfaces.
fn own_address_rules(config: &Config, family: Family) -> Vec<String> {
    let tables = ["LOOPBACK_INTERFACE", "MGMT_INTERFACE", "VLAN_INTERFACE", "PORTCHANNEL_INTERFACE", "INTERFACE"];
    let rule = |table, key: &str| {
        let prefix = key.split_once('|')?.1.parse().ok().filter(|prefix| Family::of(prefix) == family)?;
        let address = if table == "VLAN_INTERFACE" { prefix.hosts().next()? } else { prefix.network() };
        Some(format!("-d {address} -j DROP"))
    };
    tables.into_iter().flat_map(|table| config.table(table).filter_map(move |(key, _)| rule(table, key))).collect()
}

fn source_of(rule: &Entry) -> Option<IpNet> {
    rule.text("SRC_IPV6").or(rule.text("SRC_IP"))?.parse().ok()
}

fn family_of(rule: &Entry) -> Option<Family> {
    source_of(rule).or(destination_of(rule)).as_ref().map(Family::of)
}

fn destination_of(rule: &Entry) -> Option<IpNet> {
    rule.text("DST_IPV6").or(rule.text("DST_IP"))?.parse().ok()
}

fn ports_of(rule: &Entry) -> Option<std::ops::RangeInclusive<u16>> {
    let ports = rule.text("L4_DST_PORT").or(rule.text("L4_DST_PORT_RANGE"))?;
    let (first, last) = ports.split_once('-').unwrap_or((ports, ports));
    Some(first.parse().ok()?..=last.parse().ok()?)
}

impl Family {
    fn of(prefix: &IpNet) -> Self {
        if prefix.addr().is_ipv4() { Self::V4 } else { Self::V6 }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn priorities_sort_as_text_and_a_table_has_one_family() {
        let rule =
            |priority, field: &str, source| json!({"PRIORITY": priority, "PACKET_ACTION": "DROP", field: source});
        let table = json!({"type": "CTRLPLANE", "services": ["SSH"]});
        let config = Config::from_json(&json!({
            "ACL_TABLE": {"T": table, "NO_ADDRESS": table},
            "ACL_RULE": {
                "T|A": rule("100", "SRC_IP", "192.0.2.1/32"),
                "T|B": rule("99", "SRC_IP", "192.0.2.2/32"),
                "T|C": rule("99", "SRC_IP", "192.0.2.3/32"),
                "T|D": rule("500", "SRC_IPV6", "2001:db8::/32"),
                "NO_ADDRESS|A": rule("1", "ETHER_TYPE", "2048"),
            },
        }))
        .unwrap();
        let expected = ["-s 192.0.2.3/32 -p tcp --dport 22 -j DROP", "-s 192.0.2.1/32 -p tcp --dport 22 -j DROP"];
        assert_eq!(acl_rules(Image::Master, &config, Family::V4), expected);
        assert!(acl_rules(Image::Master, &config, Family::V6).is_empty());
    }
}
