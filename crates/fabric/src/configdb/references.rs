//! Which rows need which others: the references of SONiC's models, and those that only its daemons know.

use super::{ConfigDb, INTERFACE_TABLES, Row, head, text};

/// A row that needs another, which is missing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dangling {
    /// The table and key of the row in need.
    pub row: (String, String),
    /// The table and key of the missing row.
    pub needs: (&'static str, String),
}

impl ConfigDb {
    /// Every reference to a row that is missing.
    pub fn dangling(&self) -> Vec<Dangling> {
        let mut found = Vec::new();
        for (table, key, row) in self.rows() {
            for (needed_table, needed_key) in needs(table, key, row) {
                if self.row(needed_table, needed_key).is_none() {
                    let needs = (needed_table, needed_key.to_owned());
                    found.push(Dangling { row: (table.to_owned(), key.to_owned()), needs });
                }
            }
        }
        found
    }

    /// The table and the key of each row that another needs.
    pub fn needed(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.rows().flat_map(|(table, key, row)| needs(table, key, row))
    }

    /// Removes what needs a row that `earlier` had and this lacks, and then what needed that.
    pub fn remove_orphans_since(&mut self, earlier: &Self) {
        loop {
            let mut orphans = self.dangling();
            orphans.retain(|Dangling { needs: (table, key), .. }| earlier.row(table, key).is_some());
            if orphans.is_empty() {
                return;
            }
            for Dangling { row: (table, key), .. } in orphans {
                self.remove(&table, &key);
            }
        }
    }
}

/// The row that makes the interface `name` exist.
fn link(name: &str) -> Option<(&'static str, &str)> {
    let name = name.split_once('.').map_or(name, |(parent, _)| parent);
    let table = match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "Ethernet" => "PORT",
        "PortChannel" => "PORTCHANNEL",
        "Vlan" => "VLAN",
        "Loopback" => "LOOPBACK_INTERFACE",
        _ => return None,
    };
    Some((table, name))
}

fn needs<'a>(table: &str, key: &'a str, row: &'a Row) -> Vec<(&'static str, &'a str)> {
    let field = |name: &str, table: &'static str| text(row, name).map(|key| (table, key));
    let vrf = |name: &str| field(name, "VRF").filter(|(_, vrf)| vrf.starts_with("Vrf"));
    let tail = key.split_once('|').map(|(_, tail)| tail);
    let found = match (table, INTERFACE_TABLES.iter().find(|known| **known == table)) {
        (_, Some(table)) if tail.is_some() => [Some((*table, head(key))), None],
        ("LOOPBACK_INTERFACE", _) => [None, vrf("vrf_name")],
        (_, Some(_)) => [link(key), vrf("vrf_name")],
        ("VLAN_MEMBER" | "PORTCHANNEL_MEMBER", _) => [link(head(key)), tail.and_then(link)],
        ("VXLAN_EVPN_NVO", _) => [field("source_vtep", "VXLAN_TUNNEL"), None],
        ("VXLAN_TUNNEL_MAP", _) => [Some(("VXLAN_TUNNEL", head(key))), field("vlan", "VLAN")],
        ("SAG", _) if tail.is_some() => [Some(("VLAN_INTERFACE", head(key))), None],
        ("SUPPRESS_VLAN_NEIGH", _) => [link(key), None],
        ("MCLAG_DOMAIN", _) => [text(row, "peer_link").and_then(link), None],
        ("MCLAG_INTERFACE", _) => [Some(("MCLAG_DOMAIN", head(key))), tail.and_then(link)],
        ("ACL_RULE", _) => [Some(("ACL_TABLE", head(key))), None],
        ("SYSLOG_SERVER", _) => [vrf("vrf"), None],
        ("NTP", _) => {
            return text(row, "src_intf").into_iter().flat_map(|all| all.split(';')).filter_map(link).collect();
        }
        _ => [None, None],
    };
    found.into_iter().flatten().collect()
}
