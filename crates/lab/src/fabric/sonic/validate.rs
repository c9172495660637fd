//! Checks a whole configuration against an image's models, as SONiC does before a patch or a breakout.

use std::collections::BTreeSet;
use std::net::IpAddr;

use anyhow::{Context, Result, bail, ensure};
use ipnet::IpNet;

use super::config::{Config, Entry, Field};
use super::models::{Kind, Models};

/// Fails at the first fault. Tables without a model are passed over.
pub fn validate(models: &Models, config: &Config) -> Result<()> {
    for (table, key, entry) in config.entries().filter(|(table, ..)| models.shapes(table).next().is_some()) {
        check_shape(models, config, table, key, entry)
            .and_then(|()| check_conditions(models, config, table, key, entry))
            .with_context(|| format!("{table}|{key}"))?;
    }
    let tunnels = if models.image.is_master() { 2 } else { 1 };
    for (table, most) in [("VXLAN_TUNNEL", tunnels), ("VXLAN_EVPN_NVO", 1), ("NTP_SERVER", 10)] {
        ensure!(config.table(table).count() <= most, "Too many \"{table}_LIST\" elements");
    }
    if models.image.is_master() {
        let mut used = BTreeSet::new();
        let mut lanes =
            config.table("PORT").filter_map(|(_, port)| port.text("lanes")).flat_map(|text| text.split(','));
        lanes.try_for_each(|lane| {
            used.insert(lane).then_some(()).with_context(|| format!("lane {lane} is used twice"))
        })?;
    }
    Ok(())
}

fn check_shape(models: &Models, config: &Config, table: &str, key: &str, entry: &Entry) -> Result<()> {
    let parts: Vec<_> = key.split('|').collect();
    let mut shapes = models.shapes(table).filter(|shape| shape.key.len() == parts.len()).peekable();
    let first = *shapes.peek().with_context(|| format!("All Keys are not parsed in {table}"))?;
    let check_key = |kinds: &[Kind]| kinds.iter().zip(&parts).try_for_each(|(&kind, part)| check(config, kind, part));
    let shape = shapes.find(|shape| check_key(&shape.key).is_ok()).unwrap_or(first);
    check_key(&shape.key)?;

    for (name, field) in &entry.0 {
        match (shape.fields.iter().find(|(known, _)| known == name), field) {
            (None, _) => bail!("All Keys are not parsed in {table}: unknown field '{name}'"),
            (Some((_, Kind::List)), Field::List(_)) => {}
            (Some(&(_, kind)), Field::Text(text)) => check(config, kind, text).with_context(|| name.clone())?,
            (Some(_), Field::List(_)) => bail!("{name}: Invalid value: a list"),
        }
    }
    let missing = shape.mandatory.iter().find(|name| !entry.0.contains_key(**name));
    missing.map_or(Ok(()), |name| bail!("Missing required element \"{name}\""))
}

fn check(config: &Config, kind: Kind, text: &str) -> Result<()> {
    let is_within = |digits: &str, low, high| digits.parse().is_ok_and(|number: u64| (low..=high).contains(&number));
    let valid = match kind {
        Kind::Any => true,
        Kind::Text(shortest, longest) => (shortest..=longest).contains(&text.chars().count()),
        Kind::Number(low, high) => is_within(text, low, high),
        Kind::OneOf(words) => words.split(' ').any(|word| word == text),
        Kind::Named(word, low, high) => text.strip_prefix(word).is_some_and(|digits| is_within(digits, low, high)),
        Kind::Address => text.parse::<IpAddr>().is_ok(),
        Kind::Prefix => text.parse::<IpNet>().is_ok(),
        Kind::Mac => is_mac(text),
        Kind::List => false,
        Kind::Key(tables) => {
            let exists = tables.iter().any(|table| config.get(table, text).is_some());
            ensure!(exists, "Leafref of value \"{text}\" points to a non-existing leaf of {}", tables.join(" or "));
            true
        }
    };
    ensure!(valid, "Invalid value \"{text}\"");
    Ok(())
}

pub fn is_mac(text: &str) -> bool {
    let is_byte = |part: &str| part.len() == 2 && part.chars().all(|digit| digit.is_ascii_hexdigit());
    text.split(':').count() == 6 && text.split(':').all(is_byte)
}

/// The patterns and `must` rules of the models.
fn check_conditions(models: &Models, config: &Config, table: &str, key: &str, entry: &Entry) -> Result<()> {
    let (image, has) = (models.image, |field| entry.0.contains_key(field));
    let (first, second) = key.split_once('|').unwrap_or((key, ""));
    let must =
        |holds: bool, rule: &str| holds.then_some(()).with_context(|| format!("Must condition not satisfied: {rule}"));
    match table {
        "VRF" => {
            let is_word =
                |rest: &str| !rest.is_empty() && rest.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
            must(key.strip_prefix("Vrf").is_some_and(is_word), "the name is Vrf[a-zA-Z0-9_-]+")?;
            must(!image.is_master() || key.len() <= 15, "the name has at most 15 characters")
        }
        "MGMT_INTERFACE" => must(
            second.contains(':') == entry.text("gwaddr").is_some_and(|gateway| gateway.contains(':')),
            "one family",
        ),
        "VLAN" if image.is_master() => {
            must(entry.text("vlanid").is_none_or(|id| key == format!("Vlan{id}")), "vlanid is the name's number")
        }
        "VLAN_MEMBER" if image.is_master() => {
            let memberships = |table| config.table(table).filter(|(key, _)| key.rsplit('|').next() == Some(second));
            must(memberships("PORTCHANNEL_MEMBER").next().is_none(), "the port is in no PortChannel")?;
            must(config.get("INTERFACE", second).is_none(), "the port is not a router interface")?;
            let untagged = memberships("VLAN_MEMBER").filter(|(_, member)| member.is("tagging_mode", "untagged"));
            must(untagged.count() <= 1, "the port is untagged in one VLAN at most")
        }
        "VLAN_INTERFACE" if entry.is("static_anycast_gateway", "true") => {
            must(config.text("SAG", "GLOBAL", "gateway_mac").is_some(), "SAG has a gateway_mac")
        }
        "SNMP_COMMUNITY" => must(!key.contains([' ', '\'', '@', ',', '\\']), "no space, ', @, comma or backslash"),
        "NTP" | "SYSLOG_SERVER" => {
            let sources = Kind::Key(&["PORT", "PORTCHANNEL", "LOOPBACK_INTERFACE", "MGMT_PORT"]);
            entry
                .items("src_intf")
                .iter()
                .flat_map(|text| text.split(';'))
                .filter(|name| *name != "eth0")
                .try_for_each(|name| check(config, sources, name))?;
            match entry.text("vrf") {
                None | Some("default") => Ok(()),
                Some("mgmt") => must(config.has_management_vrf(), "the management VRF is enabled"),
                Some(vrf) => check(config, Kind::Key(&["VRF"]), vrf),
            }
        }
        "ACL_TABLE" => must(!entry.is("type", "CTRLPLANE") || has("services"), "a CTRLPLANE table has services"),
        "ACL_RULE" => {
            let is_control_plane = config.text("ACL_TABLE", first, "type") == Some("CTRLPLANE");
            must(!is_control_plane || has("PACKET_ACTION"), "a CTRLPLANE rule has a PACKET_ACTION")?;
            must(!image.is_202111() || has("IP_TYPE") || !(has("SRC_IP") || has("SRC_IPV6")), "IP_TYPE is set")
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fabric::Image::{Community202211, Edgecore202111, Edgecore202211, Master};
    use crate::fabric::sonic::seed;

    #[test]
    fn images_refuse_what_their_models_do() {
        let acl = json!({
            "ACL_TABLE": {"T": {"type": "CTRLPLANE", "services": ["SSH"]}},
            "ACL_RULE": {"T|R": {"PRIORITY": "9", "PACKET_ACTION": "ACCEPT", "SRC_IP": "192.0.2.0/24"}},
        });
        let flag = json!({
            "SAG": {"GLOBAL": {"gateway_mac": "e0:11:22:33:44:55"}},
            "VLAN": {"Vlan5": {}},
            "VLAN_INTERFACE": {"Vlan5": {"static_anycast_gateway": "true"}},
        });
        let list = json!({"SAG": {"Vlan5|IPv4": {"gwip": ["192.0.2.1/24"]}}});
        let map = json!({"VXLAN_TUNNEL": {"t": {}}, "VXLAN_TUNNEL_MAP": {"t|m": {"vlan": "Vlan9", "vni": "9"}}});
        let cases = [
            ("as booted", Master, json!({}), ""),
            ("unknown field", Edgecore202111, json!({"FEATURE": {"telemetry": {"status": "x"}}}), "field 'status'"),
            ("no bare row", Master, json!({"INTERFACE": {"Ethernet0|192.0.2.0/31": {}}}), "Leafref"),
            ("no mode", Master, json!({"VLAN": {"Vlan5": {}}, "VLAN_MEMBER": {"Vlan5|Ethernet0": {}}}), "tagging_mode"),
            ("a map's VLAN is unchecked", Master, map, ""),
            ("no IP_TYPE on 202111", Edgecore202111, acl.clone(), "IP_TYPE"),
            ("no IP_TYPE later", Community202211, acl, ""),
            ("gateway flag", Edgecore202211, flag.clone(), ""),
            ("gateway flag where there is none", Community202211, flag, "static_anycast_gateway"),
            ("gateway list", Edgecore202111, list.clone(), ""),
            ("gateway list on master", Master, list, "not parsed in SAG"),
        ];
        for (case, image, tables, complaint) in cases {
            let outcome = validate(&Models::of(image), &seed::with(seed::leaf(image).1, &tables));
            let said = outcome.err().map(|error| format!("{error:#}")).unwrap_or_default();
            assert!(said.contains(complaint) && said.is_empty() == complaint.is_empty(), "{case}: {said}");
        }
    }
}
