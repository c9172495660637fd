//! The lines that frrcfgd makes of Config DB's BGP tables, for an import that has not seen FRR.
//!
//! Invariant: nothing is dropped in silence. A row or a field that is not known here fails the whole translation.

use std::collections::BTreeSet;

use super::draft::opening;
use crate::configdb::{ConfigDb, Row, text};
use crate::frr::FrrConfig;
use crate::intent::BGP_TABLES;

/// Fields, and the line of each. One with `{}` takes the field's value, and one without is there if that is `true`.
type Templates = &'static [(&'static str, &'static str)];

const GLOBALS: Templates = &[
    ("router_id", "bgp router-id {}"),
    ("log_nbr_state_changes", "bgp log-neighbor-changes"),
    ("always_compare_med", "bgp always-compare-med"),
    ("load_balance_mp_relax", "bgp bestpath as-path multipath-relax"),
    ("external_compare_router_id", "bgp bestpath compare-routerid"),
    ("ignore_as_path_length", "bgp bestpath as-path ignore"),
    ("deterministic_med", "bgp deterministic-med"),
    ("graceful_restart_enable", "bgp graceful-restart"),
    ("graceful_shutdown", "bgp graceful-shutdown"),
    ("rr_cluster_id", "bgp cluster-id {}"),
    ("max_dynamic_neighbors", "bgp listen limit {}"),
];
const FAMILY: Templates = &[
    ("max_ebgp_paths", "maximum-paths {}"),
    ("max_ibgp_paths", "maximum-paths ibgp {}"),
    ("advertise-all-vni", "advertise-all-vni"),
    ("advertise-svi-ip", "advertise-svi-ip"),
    ("advertise-default-gw", "advertise-default-gw"),
    ("advertise-ipv4-unicast", "advertise ipv4 unicast"),
    ("advertise-ipv6-unicast", "advertise ipv6 unicast"),
    ("route-distinguisher", "rd {}"),
];
const PEER: Templates = &[
    ("name", "description {}"),
    ("local_addr", "update-source {}"),
    ("local_asn", "local-as {}"),
    ("conn_retry", "timers connect {}"),
    ("min_adv_interval", "advertisement-interval {}"),
    ("ttl_security_hops", "ttl-security hops {}"),
    ("bfd", "bfd"),
    ("passive_mode", "passive"),
    ("capability_ext_nexthop", "capability extended-nexthop"),
];
const PEER_FAMILY: Templates = &[
    ("admin_status", "activate"),
    ("route_map_in", "route-map {} in"),
    ("route_map_out", "route-map {} out"),
    ("prefix_list_in", "prefix-list {} in"),
    ("prefix_list_out", "prefix-list {} out"),
    ("max_prefix_limit", "maximum-prefix {}"),
    ("weight", "weight {}"),
    ("send_default_route", "default-originate"),
    ("nhself", "next-hop-self"),
    ("rrclient", "route-reflector-client"),
    ("soft_reconfiguration_in", "soft-reconfiguration inbound"),
    ("as_override", "as-override"),
];
const ROUTE_MAP: Templates = &[
    ("match_interface", "match interface {}"),
    ("match_community", "match community {}"),
    ("match_tag", "match tag {}"),
    ("match_med", "match metric {}"),
    ("set_local_pref", "set local-preference {}"),
    ("set_med", "set metric {}"),
    ("set_community_inline", "set community {}"),
];

/// A row, and the fields of it that have not been read yet.
struct Fields<'a> {
    row: &'a Row,
    unread: BTreeSet<&'a str>,
}

impl Fields<'_> {
    fn take(&mut self, field: &str) -> Option<String> {
        self.unread.remove(field);
        Some(self.row.get(field)?.items().join(" "))
    }

    fn is_on(&mut self, field: &str) -> Option<bool> {
        self.take(field).map(|value| value == "true" || value == "up")
    }

    /// The value of `field` after a space, for the end of a line.
    fn ending(&mut self, field: &str, words: &str) -> String {
        self.take(field).map(|value| format!(" {words}{value}")).unwrap_or_default()
    }

    fn timers(&mut self) -> Option<String> {
        self.take("keepalive").zip(self.take("holdtime")).map(|(keepalive, hold)| format!("{keepalive} {hold}"))
    }

    fn lines(&mut self, templates: Templates) -> Vec<String> {
        let line = |(field, line): &(&str, &str)| {
            if line.contains("{}") {
                self.take(field).map(|value| line.replace("{}", &value))
            } else {
                self.is_on(field)?.then(|| (*line).to_owned())
            }
        };
        templates.iter().filter_map(line).collect()
    }
}

/// The error names what is not known.
pub fn lines(db: &ConfigDb) -> Result<FrrConfig, String> {
    let others = ["BFD_PEER", "OSPFV2_", "PIM_", "IGMP_", "SRV6_"];
    if let Some((table, ..)) = db.rows().find(|(table, ..)| others.iter().any(|start| table.starts_with(start))) {
        return Err(table.into());
    }
    let mut config = FrrConfig::default();
    for (name, vni) in db.table("VRF").filter_map(|(name, row)| Some((name, text(row, "vni").filter(|it| *it != "0")?)))
    {
        config.add(format!("vrf {name}")).add(format!("vni {vni}"));
    }
    // FRR wants a group before its members. frrcfgd does not read the ranges of bgpcfgd.
    let first = ["BGP_GLOBALS", "BGP_PEER_GROUP"];
    let rest = BGP_TABLES.iter().filter(|table| !first.contains(table) && **table != "BGP_PEER_RANGE");
    for table in first.iter().chain(rest) {
        for (key, row) in db.table(table) {
            let mut fields = Fields { row, unread: row.keys().map(String::as_str).collect() };
            let parts: Vec<_> = key.split('|').collect();
            let known = if table.starts_with("BGP_") || *table == "ROUTE_REDISTRIBUTE" {
                instance(db, parts[0], &mut config).and_then(|it| bgp(db, table, &parts, &mut fields, it))
            } else {
                policy(db, table, &parts, &mut fields, &mut config)
            };
            known.ok_or_else(|| format!("{table}|{key}"))?;
            if let Some(field) = fields.unread.first() {
                return Err(format!("`{field}` of {table}|{key}"));
            }
        }
    }
    config.number_entries();
    // A value could hold a line break.
    let has_break = config.paths().concat().iter().any(|line| line.contains(char::is_control));
    if has_break { Err("a value with a control character".into()) } else { Ok(FrrConfig::parse(&config.to_text())) }
}

fn instance<'c>(db: &ConfigDb, vrf: &str, config: &'c mut FrrConfig) -> Option<&'c mut FrrConfig> {
    let asn = db.get("BGP_GLOBALS", vrf, "local_asn")?;
    Some(config.add(if vrf == "default" { format!("router bgp {asn}") } else { format!("router bgp {asn} vrf {vrf}") }))
}

fn bgp(db: &ConfigDb, table: &str, key: &[&str], fields: &mut Fields<'_>, instance: &mut FrrConfig) -> Option<()> {
    match (table, key) {
        ("BGP_GLOBALS", [_]) => {
            fields.take("local_asn");
            instance.extend(fields.lines(GLOBALS));
            instance.extend(fields.timers().map(|timers| format!("timers bgp {timers}")));
            let unless = [
                ("fast_external_failover", "fast-external-failover"),
                ("network_import_check", "network import-check"),
            ];
            for (_, line) in unless.iter().filter(|(field, _)| fields.is_on(field) == Some(false)) {
                instance.add(format!("no bgp {line}"));
            }
            if fields.is_on("default_ipv4_unicast") != Some(true) {
                instance.add("no bgp default ipv4-unicast");
            }
        }
        ("BGP_GLOBALS_AF", [_, family]) => instance.add(opening(family)).extend(fields.lines(FAMILY)),
        ("BGP_GLOBALS_AF_NETWORK", [_, family, prefix]) => {
            instance.add(opening(family)).add(format!("network {prefix}{}", fields.ending("policy", "route-map ")));
        }
        ("BGP_GLOBALS_AF_AGGREGATE_ADDR", [_, family, prefix]) => {
            let options = fields.lines(&[("as_set", " as-set"), ("summary_only", " summary-only")]).concat();
            instance.add(opening(family)).add(format!("aggregate-address {prefix}{options}"));
        }
        ("BGP_GLOBALS_LISTEN_PREFIX", [_, range]) => {
            instance.add(format!("bgp listen range {range} peer-group {}", fields.take("peer_group")?));
        }
        ("ROUTE_REDISTRIBUTE", [_, source, "bgp", family]) => {
            let options = fields.ending("metric", "metric ") + &fields.ending("route_map", "route-map ");
            instance.add(opening(&format!("{family}_unicast"))).add(format!("redistribute {source}{options}"));
        }
        ("BGP_PEER_GROUP" | "BGP_NEIGHBOR", [_, name]) => {
            let settings = peer(name, table == "BGP_PEER_GROUP", fields);
            instance.extend(settings.iter().map(|setting| format!("neighbor {name} {setting}")));
        }
        ("BGP_PEER_GROUP_AF" | "BGP_NEIGHBOR_AF", [vrf, name, family]) => {
            let (mut settings, count) = (fields.lines(PEER_FAMILY), fields.ending("allow_as_count", ""));
            settings.extend((fields.is_on("allow_as_in") == Some(true)).then(|| format!("allowas-in{count}")));
            // FRR does not print what a member has from its group, or what goes without saying.
            let group = db.get("BGP_NEIGHBOR", &format!("{vrf}|{name}"), "peer_group_name");
            let is_active = |group: &str| {
                let status = |table| db.get(table, &format!("{vrf}|{group}|{family}"), "admin_status");
                matches!(status("BGP_PEER_GROUP_AF").or(status("BGP_NEIGHBOR_AF")), Some("true" | "up"))
            };
            let is_default =
                *family == "ipv4_unicast" && db.get("BGP_GLOBALS", vrf, "default_ipv4_unicast") == Some("true");
            let (block, is_given) = (instance.add(opening(family)), is_default || group.is_some_and(is_active));
            if is_given && fields.is_on("admin_status") == Some(false) {
                block.add(format!("no neighbor {name} activate"));
            }
            settings.retain(|setting| !is_given || setting != "activate");
            block.extend(settings.iter().map(|setting| format!("neighbor {name} {setting}")));
        }
        _ => return None,
    }
    Some(())
}

/// The ends of the lines of a peer or a group.
fn peer(name: &str, is_group: bool, fields: &mut Fields<'_>) -> Vec<String> {
    let (asn, kind) = (fields.take("asn"), fields.take("peer_type"));
    let remote_as = asn.or(kind).map(|asn| format!("remote-as {asn}"));
    let group = fields.take("peer_group_name").map(|group| format!("peer-group {group}"));
    let mut settings: Vec<_> = match (is_group, name.parse::<std::net::IpAddr>().is_ok(), group) {
        (true, ..) => ["peer-group".into()].into_iter().chain(remote_as).collect(),
        (_, true, group) => remote_as.into_iter().chain(group).collect(),
        (_, _, Some(group)) => [format!("interface {group}")].into_iter().chain(remote_as).collect(),
        (_, _, None) => vec![format!("interface {}", remote_as.unwrap_or_default())],
    };
    settings.extend(fields.lines(PEER));
    settings.extend(fields.timers().map(|timers| format!("timers {timers}")));
    let hops = fields.ending("ebgp_multihop_ttl", "");
    settings.extend((fields.is_on("ebgp_multihop") == Some(true)).then(|| format!("ebgp-multihop{hops}")));
    settings.extend((fields.is_on("admin_status") == Some(false)).then(|| "shutdown".into()));
    settings
}

fn policy(db: &ConfigDb, table: &str, key: &[&str], fields: &mut Fields<'_>, config: &mut FrrConfig) -> Option<()> {
    let family = |list: &str| Some(if db.get("PREFIX_SET", list, "mode")?.ends_with('6') { "ipv6" } else { "ip" });
    match (table, key) {
        ("ROUTE_MAP_SET" | "PREFIX_SET", [_]) => drop(fields.take("mode")),
        ("ROUTE_MAP", [name, seq]) => {
            let entry = config.add(format!("route-map {name} {} {seq}", fields.take("route_operation")?));
            if let Some(list) = fields.take("match_prefix_set") {
                entry.add(format!("match {} address prefix-list {list}", family(&list)?));
            }
            entry.extend(fields.lines(ROUTE_MAP));
        }
        ("PREFIX", [name, seq @ .., prefix, lengths]) => {
            let seq: String = seq.iter().map(|seq| format!(" seq {seq}")).collect();
            let bounds = match lengths.split_once("..") {
                Some((least, most)) if prefix.ends_with(&format!("/{least}")) => format!(" le {most}"),
                Some((least, most)) => format!(" ge {least} le {most}"),
                None => String::new(),
            };
            let action = fields.take("action").unwrap_or("permit".into());
            config.add(format!("{} prefix-list {name}{seq} {action} {prefix}{bounds}", family(name)?));
        }
        ("COMMUNITY_SET", [name]) => {
            let (kind, members) = (fields.take("set_type")?.to_lowercase(), fields.take("community_member")?);
            let needs_all = fields.take("match_action")?.eq_ignore_ascii_case("all");
            let each = fields.row.get("community_member")?.items();
            let entries = if needs_all { std::slice::from_ref(&members) } else { each };
            config.extend(entries.iter().map(|entry| format!("bgp community-list {kind} {name} permit {entry}")));
        }
        _ => return None,
    }
    Some(())
}
