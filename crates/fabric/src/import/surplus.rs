//! What the variables would give a switch and it does not have, traced to the variable that is to blame.

use glebe_inventory::{Diagnostic, Origin};

use super::attempt::Misfit;
use super::stock::is_stock_line;
use crate::configdb::ConfigDb;
use crate::frr::{FrrConfig, neighbor_of, policy_of, route_of, vrf_of};
use crate::image::Image;
use crate::intent::{Bgp, FABRIC_GROUP, Implied, Intent};
use crate::render;
use crate::sections::Section;

/// Refuses `aaa` and `mclag` unless they fit exactly. With overrides they would say what is not so of logins and pairs.
pub fn fields(intent: &Intent, image: Image, db: &ConfigDb) -> Vec<Diagnostic> {
    let refusal = |section: &dyn Section, origin: &Origin| {
        let mut written = db.clone();
        section.write_rows(intent, image, &mut written);
        let change = db.changes_to(&written).into_iter().next()?;
        let field = change.fields().next().map(|(name, ..)| format!("`{name}` of ")).unwrap_or_default();
        Some(Diagnostic::error(format!("it would write {field}{}|{}", change.table, change.key)).at(origin))
    };
    let aaa = intent.aaa.iter().filter_map(|aaa| refusal(aaa, &aaa.origin));
    aaa.chain(intent.mclag.iter().filter_map(|mclag| refusal(mclag, &mclag.peer_link.origin))).collect()
}

/// Refuses lines that FRR does not run, since no escape hatch takes a line away.
pub fn lines(intent: &Intent, running: &FrrConfig, db: &ConfigDb) -> Result<(), Misfit> {
    let mut rendered = running.filter(&|path| is_stock_line(path, db));
    render::frr::write(intent, &mut rendered);
    let surplus = rendered.missing_from(running);
    let is_new = |kind: &Implied| intent.bgp.as_ref().is_some_and(|bgp| !bgp.omit.contains(kind));
    // The least of them may take a whole instance with it, and so others of these lines.
    if let Some(kind) = surplus.iter().filter_map(|path| implied(path)).filter(is_new).min() {
        return Err(Misfit::Implies(kind));
    }
    let refusal =
        |path: &[&str], origin| Diagnostic::error(format!("it would add `{}`", path.last().unwrap_or(&""))).at(origin);
    let mut problems: Vec<_> = surplus.iter().filter_map(|path| Some(refusal(path, author(intent, path)?))).collect();
    if problems.is_empty() {
        let first = surplus.iter().find(|path| path[0].starts_with("router bgp "));
        problems.extend(first.zip(intent.bgp.as_ref()).map(|(path, bgp)| refusal(path, &bgp.asn.origin)));
    }
    if problems.is_empty() { Ok(()) } else { Err(Misfit::Problems(problems)) }
}

fn implied(path: &[&str]) -> Option<Implied> {
    Some(match *path.last()? {
        "redistribute connected" => Implied::RedistributeConnected,
        "advertise ipv4 unicast" | "advertise ipv6 unicast" => Implied::AdvertiseUnicast,
        "advertise-all-vni" => Implied::AdvertiseAllVni,
        "bgp log-neighbor-changes" => Implied::LogNeighborChanges,
        "bgp bestpath as-path multipath-relax" => Implied::MultipathRelax,
        "no bgp default ipv4-unicast" => Implied::NoDefaultIpv4,
        "no bgp ebgp-requires-policy" => Implied::NoRequiredPolicy,
        line if line.starts_with("network ") => Implied::LoopbackNetworks,
        line if line.starts_with("bgp router-id ") => Implied::RouterId,
        _ => return None,
    })
}

/// The part of a section that writes a line.
fn author<'a>(intent: &'a Intent, path: &[&str]) -> Option<&'a Origin> {
    let (block, line) = (*path.first()?, *path.last()?);
    if let Some(name) = policy_of(block) {
        let maps = intent.route_maps.iter().flatten().filter(|_| block.starts_with("route-map ")).map(|it| &it.name);
        let tags = intent.community_lists.iter().flatten().filter(|_| block.starts_with("bgp ")).map(|it| &it.name);
        let mut names = maps.chain(tags).chain(intent.prefix_lists.iter().flatten().map(|it| &it.name));
        names.find(|it| it.as_str() == name).map(|it| &it.origin)
    } else if let Some(name) = neighbor_of(line) {
        peer(intent.bgp.as_deref()?, name, vrf_of(block))
    } else if let Some(prefix) = route_of(line) {
        intent.static_routes.iter().flatten().find(|it| it.prefix.to_string() == prefix).map(|it| &it.prefix.origin)
    } else if let Some(vid) = block.strip_prefix("interface Vlan") {
        let interface = intent.vlan_interfaces.iter().flatten().find(|it| it.vid.to_string() == vid)?;
        interface.router_advertisements.as_ref().map(|it| &it.origin)
    } else {
        let name = block.strip_prefix("vrf ")?;
        intent.vrfs.iter().flatten().find(|vrf| vrf.name.as_str() == name)?.vni.as_ref().map(|vni| &vni.origin)
    }
}

fn peer<'a>(bgp: &'a Bgp, name: &str, vrf: Option<&str>) -> Option<&'a Origin> {
    let fabric = bgp.fabric_ports.first().filter(|_| name == FABRIC_GROUP).map(|port| &port.origin);
    let group = bgp.peer_groups.iter().find(|group| group.name.as_str() == name).map(|group| &group.name.origin);
    let namesakes = bgp.neighbors.iter().filter(|peer| peer.address.to_string() == name);
    let neighbor = namesakes.min_by_key(|peer| peer.vrf.as_ref().map(|vrf| vrf.as_str()) != vrf);
    fabric.or(group).or(neighbor.map(|peer| &peer.address.origin))
}
