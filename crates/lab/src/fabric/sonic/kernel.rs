//! Takes the kernel's devices from one plan to the next, leaving alone those that stay the same.

use anyhow::Result;

use super::links::{Kind, Link, Links};
use crate::fabric::process::{ip, set_network_option};

/// Does all that it can, and then reports the first failure.
pub fn converge(old: &Links, new: &Links) -> Result<()> {
    let kept = |name: &String| old.get(name).filter(|link| new.get(name).is_some_and(|new| new.kind == link.kind));
    let is_tag = |link: &Link| matches!(link.kind, Kind::Tag { .. });
    // A tag depends on its port: it goes before it and comes after it.
    let mut gone: Vec<_> = old.iter().filter(|(name, _)| kept(name).is_none()).collect();
    gone.sort_by_key(|(_, link)| !is_tag(link));
    let mut changed: Vec<_> = new.iter().filter(|(name, link)| kept(name) != Some(link)).collect();
    changed.sort_by_key(|(_, link)| is_tag(link));

    let deletions = gone.iter().map(|(name, _)| format!("link del dev {name}"));
    let additions = changed.iter().filter(|(name, _)| kept(name).is_none());
    let mut outcome =
        ip(&deletions.chain(additions.filter_map(|(name, link)| creation(name, link))).collect::<Vec<_>>());

    let (blank, mut lines) = (Link::default(), Vec::new());
    for (name, link) in changed {
        let before = kept(name).unwrap_or(&blank);
        if link.ipv6 != before.ipv6 {
            outcome = outcome.and(set_network_option(&format!("ipv6/conf/{name}/disable_ipv6"), (!link.ipv6).into()));
        }
        lines.extend(settings(name, before, link));
    }
    outcome.and(ip(&lines))
}

fn creation(name: &str, link: &Link) -> Option<String> {
    let kind = match &link.kind {
        Kind::Cabled => return None,
        // Its other end stays down, so it has no carrier.
        Kind::Unplugged => "type veth peer name unplugged%d".to_owned(),
        Kind::Bridge => "type bridge mcast_snooping 0".to_owned(),
        Kind::Vrf { table } => format!("type vrf table {table}"),
        Kind::Vxlan { vni, source } => format!("type vxlan id {vni} local {source} dstport 4789 nolearning"),
        Kind::Tag { port, vlan } => format!("link {port} type vlan id {vlan}"),
    };
    Some(format!("link add name {name} {kind}"))
}

fn settings(name: &str, before: &Link, link: &Link) -> Vec<String> {
    let stale = before.addresses.difference(&link.addresses);
    let mut lines: Vec<_> = stale.map(|address| format!("address del {address} dev {name}")).collect();
    let mut set = |setting: String| lines.push(format!("link set dev {name} {setting}"));
    if let Some(mac) = link.mac.as_ref().filter(|_| link.mac != before.mac) {
        set(format!("address {mac}"));
    }
    if let Some(mtu) = link.mtu.filter(|_| link.mtu != before.mtu) {
        set(format!("mtu {mtu}"));
    }
    if link.master != before.master {
        set(link.master.as_ref().map_or("nomaster".to_owned(), |master| format!("master {master}")));
    }
    if matches!(link.kind, Kind::Vxlan { .. }) {
        let suppress = if link.suppresses_neighbours { "on" } else { "off" };
        set(format!("type bridge_slave learning off neigh_suppress {suppress}"));
    }
    if link.up != before.up {
        set(if link.up { "up" } else { "down" }.to_owned());
    }
    // Going down or into a VRF costs a link its IPv6 addresses, so all are given again.
    lines.extend(link.addresses.iter().map(|address| format!("address replace {address} dev {name}")));
    lines
}
