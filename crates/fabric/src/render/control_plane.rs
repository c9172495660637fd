//! `cacl` on community images, as the CTRLPLANE tables that caclmgrd reads.
//!
//! A table has one family and one set of ports, and tables are read in the order of their names. So each rule gets a
//! numbered table for each family.

use ipnet::IpNet;

use crate::configdb::{ConfigDb, Field, INTERFACE_TABLES, address_of, head, text};
use crate::image::Image;
use crate::intent::{Action, CaclRule, Protocol};

/// Begins the names of the tables that `cacl` owns.
pub const PREFIX: &str = "GLEBE_";
/// Begins the names of those that deal with what no rule matches. It sorts after the numbers.
pub const OTHERWISE: &str = "GLEBE_OTHERWISE";
/// caclmgrd runs iptables once for each port of a range.
const MOST_PORTS: u32 = 100;

/// caclmgrd's name for what a rule matches, if it has one.
pub fn service_of(rule: &CaclRule) -> Option<&'static str> {
    match (rule.protocol, rule.port.0, rule.port.1) {
        (Protocol::Tcp, 22, 22) => Some("SSH"),
        (Protocol::Tcp, first, last) => (last - first < MOST_PORTS).then_some("EXTERNAL_CLIENT"),
        (Protocol::Udp, 161, 161) => Some("SNMP"),
        (Protocol::Udp, 123, 123) => Some("NTP"),
        (Protocol::Udp, ..) => None,
    }
}

/// The rules of all CTRLPLANE tables, by their keys. With any of them, caclmgrd drops whatever none accepts.
pub fn rules_in(db: &ConfigDb) -> impl Iterator<Item = &str> {
    let keys = db.table("ACL_RULE").map(|(key, _)| key);
    keys.filter(|key| db.row("ACL_TABLE", head(key)).is_some_and(|table| text(table, "type") == Some("CTRLPLANE")))
}

pub(super) fn write(rules: &[CaclRule], image: Image, db: &mut ConfigDb) {
    let has_other_rules = rules_in(db).next().is_some();
    for everyone in [IpNet::V4(Default::default()), IpNet::V6(Default::default())] {
        let family = if everyone.addr().is_ipv4() { "IP" } else { "IPV6" };
        let is_ours = |network: &IpNet| network.addr().is_ipv4() == everyone.addr().is_ipv4();
        for (rule, number) in rules.iter().zip(1..) {
            let source = rule.source.as_deref().copied().unwrap_or(everyone);
            let Some(service) = service_of(rule).filter(|_| is_ours(&source)) else { continue };
            let table = format!("{PREFIX}{number:04}_{family}");
            let key = add(db, (&table, service), 1, rule.action != Some(Action::Drop), ("SRC", source));
            match (service, rule.port.0, rule.port.1) {
                ("EXTERNAL_CLIENT", only, last) if only == last => db.set("ACL_RULE", &key, "L4_DST_PORT", only),
                ("EXTERNAL_CLIENT", first, last) => {
                    db.set("ACL_RULE", &key, "L4_DST_PORT_RANGE", format!("{first}-{last}"));
                }
                _ => {}
            }
        }
        // Accepting the rest would also lift caclmgrd's guard of the interfaces' addresses, unless that can be repeated.
        if image.matches_acl_destinations() && !rules.is_empty() && !has_other_rules {
            let table = format!("{OTHERWISE}_{family}");
            for (address, priority) in guarded_addresses(db).into_iter().filter(is_ours).zip(2..) {
                add(db, (&table, "ANY"), priority, false, ("DST", address));
            }
            add(db, (&table, "ANY"), 1, true, ("SRC", everyone));
        }
    }
}

fn add(db: &mut ConfigDb, (table, service): (&str, &str), rank: u32, accepts: bool, matched: (&str, IpNet)) -> String {
    db.set("ACL_TABLE", table, "type", "CTRLPLANE");
    db.set("ACL_TABLE", table, "stage", "ingress");
    db.row_mut("ACL_TABLE", table).insert("services".into(), Field::List(vec![service.into()]));
    let (key, (end, network)) = (format!("{table}|RULE_{rank}"), matched);
    // Priorities are compared as text, so all have six digits.
    db.set("ACL_RULE", &key, "PRIORITY", 100_000 + rank);
    db.set("ACL_RULE", &key, "PACKET_ACTION", if accepts { "ACCEPT" } else { "DROP" });
    db.set("ACL_RULE", &key, &format!("{end}_IP{}", if network.addr().is_ipv4() { "" } else { "V6" }), network);
    key
}

/// What caclmgrd drops by itself: the first host of a VLAN's subnet, and the network address of other interfaces.
fn guarded_addresses(db: &ConfigDb) -> Vec<IpNet> {
    let guarded = |table: &str, key: &str| {
        let network = address_of(key)?;
        // Python's list of hosts leaves out the first address of an IPv6 subnet too.
        let skipped = usize::from(network.addr().is_ipv6() && network.prefix_len() < 127);
        Some(IpNet::from(if table == "VLAN_INTERFACE" { network.hosts().nth(skipped)? } else { network.network() }))
    };
    let tables = INTERFACE_TABLES.iter().filter(|table| **table != "VLAN_SUB_INTERFACE");
    tables.flat_map(|table| db.table(table).filter_map(|(key, _)| guarded(table, key))).collect()
}
