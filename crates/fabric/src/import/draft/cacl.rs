//! Drafts `cacl`. It owns `iptables.json`, or its ACL tables, whole. So either every rule is typed or none is.

use std::collections::BTreeMap;

use glebe_inventory::Diagnostic;

use crate::configdb::{ConfigDb, text};
use crate::image::Image;
use crate::import::yaml::{Map, Node};
use crate::observed::Observed;
use crate::render::acl::Rules;
use crate::render::control_plane::PREFIX;

pub fn rules(observed: &Observed, image: Image, warnings: &mut Vec<Diagnostic>) -> Option<Node> {
    let on_file = of_file(observed.acl_file.as_deref(), image, warnings);
    if image.has_extended_cacl() { on_file } else { of_tables(&observed.db) }
}

/// The rules that Glebe wrote as numbered CTRLPLANE tables, one for each family. Other tables are not `cacl`'s.
fn of_tables(db: &ConfigDb) -> Option<Node> {
    let mut numbered = BTreeMap::<u32, Vec<_>>::new();
    for (name, table) in db.table("ACL_TABLE") {
        if let Some(number) = name.strip_prefix(PREFIX).and_then(|rest| rest.split('_').next()?.parse().ok()) {
            numbered.entry(number).or_default().push((name, table));
        }
    }
    let rules = numbered.values().map(|families| {
        let (name, table) = families.first()?;
        let row = db.row("ACL_RULE", &format!("{name}|RULE_1"))?;
        let (protocol, ports) = match table.get("services")?.items().first()?.as_str() {
            "SSH" => ("tcp", "22"),
            "SNMP" => ("udp", "161"),
            "NTP" => ("udp", "123"),
            _ => ("tcp", text(row, "L4_DST_PORT").or(text(row, "L4_DST_PORT_RANGE"))?),
        };
        let source = text(row, "SRC_IP").or(text(row, "SRC_IPV6")).filter(|_| families.len() == 1);
        Some(node(protocol, ports, source, text(row, "PACKET_ACTION")?))
    });
    Node::list(rules.collect::<Option<Vec<_>>>()?)
}

fn node(protocol: &str, ports: &str, source: Option<&str>, target: &str) -> Node {
    let rule = Map::default()
        .needs("protocol", Node::text(protocol))
        .needs("port", Node::number(ports).unwrap_or(Node::text(ports.replace(':', "-"))))
        .needs("source", source.map(Node::text))
        .needs("action", (target == "DROP").then(|| Node::text("drop")));
    Node::Map(rule)
}

fn of_file(file: Option<&str>, image: Image, warnings: &mut Vec<Diagnostic>) -> Option<Node> {
    let typed = match serde_json::from_str::<Rules>(file?) {
        Ok(rules) if rules == Rules::default() => return None,
        Ok(_) if !image.has_extended_cacl() => Err(format!("a `{}` image does not read it", image.release)),
        Ok(rules) => interleave(&rules),
        Err(_) => Err("it is not a list of `ipv4` and a list of `ipv6` rules in JSON".into()),
    };
    let warn =
        |reason| warnings.push(Diagnostic::warning(format!("iptables.json is left unmanaged, because {reason}")));
    Node::list(typed.map_err(warn).ok()?)
}

/// One list that keeps the order of both families. A rule that both have is said once.
fn interleave(rules: &Rules) -> Result<Vec<Node>, String> {
    let (mut typed, mut ipv6) = (Vec::new(), &rules.ipv6[..]);
    for line in &rules.ipv4 {
        let Some(position) = ipv6.iter().position(|other| other == line) else {
            typed.push(rule(line, Some("0.0.0.0/0"))?);
            continue;
        };
        for earlier in &ipv6[..position] {
            typed.push(rule(earlier, Some("::/0"))?);
        }
        typed.push(rule(line, None)?);
        ipv6 = &ipv6[position + 1..];
    }
    typed.into_iter().map(Ok).chain(ipv6.iter().map(|line| rule(line, Some("::/0")))).collect()
}

/// `anyone` is the source to declare for a line that names none.
fn rule(line: &str, anyone: Option<&str>) -> Result<Node, String> {
    let words: Vec<_> = line.split(' ').collect();
    let (source, rest) = match &words[..] {
        ["-A", "INPUT", "-s", source, rest @ ..] => (Some(*source), rest),
        ["-A", "INPUT", rest @ ..] => (anyone, rest),
        _ => (None, &[][..]),
    };
    match *rest {
        ["-p", protocol @ ("tcp" | "udp"), "-m", module, "--dport", ports, "-j", target @ ("ACCEPT" | "DROP")]
            if module == protocol =>
        {
            Ok(node(protocol, ports, source, target))
        }
        _ => Err(format!("`cacl` cannot say `{line}`")),
    }
}
