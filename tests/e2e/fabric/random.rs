//! Valid intents for the lab's first leaf, drawn from a small space so that any two overlap.

use fastrand::Rng;
use serde_json::{Value, json};

pub fn some<T: Copy>(rng: &mut Rng, items: &[T]) -> Vec<T> {
    items.iter().copied().filter(|_| rng.u8(..3) > 0).collect()
}

pub fn one<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// Declares every section, so that nothing of an earlier intent stays.
pub fn intent(rng: &mut Rng) -> Value {
    let (mode, child) = one(rng, &[("1x100G[40G]", "Ethernet48"), ("2x50G", "Ethernet50"), ("4x25G", "Ethernet49")]);
    let mut links = vec!["Ethernet0", "Ethernet1", "Ethernet2", "Ethernet3", "Ethernet4", child];
    rng.shuffle(&mut links);
    let members = links.split_off(links.len() - rng.usize(..3));
    let groups: Vec<_> =
        members.first().map(|_| json!({"name": "PortChannel1", "members": members})).into_iter().collect();
    links.extend(groups.first().map(|_| "PortChannel1"));
    rng.shuffle(&mut links);
    let (routed, unnumbered, bridged) = (links[0], links[1], &links[2..]);

    let vrfs = some(rng, &["Vrf_a", "Vrf_b"]);
    let vrf = |rng: &mut Rng| rng.choice(&vrfs).filter(|_| rng.bool()).copied();
    let (routed_vrf, loopback_vrf) = (vrf(rng), vrf(rng));
    let mut variables = json!({
        "hostname": one(rng, &["Leaf01", "renamed"]),
        "router_id": one(rng, &["10.1.10.1", "10.1.10.1", "10.1.10.9"]),
        "ports": [{"name": "Ethernet48", "breakout": mode}, {"name": "Ethernet8", "mtu": one(rng, &[1500, 9100])}],
        "portchannels": groups,
        "interfaces": [
            {"name": routed, "vrf": routed_vrf, "ipaddr_list": some(rng, &["10.50.0.0/31", "2001:db8:50::1/64"])},
            {"name": "Loopback1", "vrf": loopback_vrf, "ipaddr_list": [format!("10.51.0.{}/32", rng.u8(1..3))]},
        ],
        "bgp": {
            "asn": one(rng, &[65001, 65001, 65001, 65009]),
            "fabric_ports": some(rng, &["Ethernet64", "Ethernet68", unnumbered]),
            "fabric_af": some(rng, &["l2vpn_evpn", "ipv6_unicast"]),
            "allowas_in": one(rng, &[None, Some(1), Some(3)]),
            "networks": some(rng, &["10.60.0.0/16", "2001:db8:60::/48"]),
            "neighbors": some(rng, &["10.50.0.1", "2001:db8:50::2"]).iter().map(|address| json!({
                "address": address,
                "vrf": routed_vrf,
                "remote_as": one(rng, &["64999", "external"]),
                "description": one(rng, &[None, Some("a peer")]),
                "update_source": one(rng, &[None, Some("Loopback1")]),
            })).collect::<Vec<_>>(),
        },
        "static_routes": some(rng, &["10.70.0.0/16", "2001:db8:70::/48"]).iter().map(|prefix| {
            json!({"prefix": prefix, "blackhole": true, "vrf": vrf(rng), "distance": one(rng, &[1, 200])})
        }).collect::<Vec<_>>(),
        "snmp": {"communities": some(rng, &["first", "second"]).iter().map(|name| json!({"name": name})).collect::<Vec<_>>()},
        "ntp": {"servers": some(rng, &["192.0.2.1", "time.example"]), "source_interface": one(rng, &[None, Some("Loopback1")])},
        "syslog": {"servers": some(rng, &["192.0.2.2"])},
        "cacl": some(rng, &[161, 123]).iter().map(|port| json!({"protocol": "udp", "port": port})).collect::<Vec<_>>(),
    });
    tenants(rng, &vrfs, bridged, &mut variables);
    variables
}

fn tenants(rng: &mut Rng, vrfs: &[&str], links: &[&str], variables: &mut Value) {
    let mut vids = some(rng, &[10, 20, 30, 40]);
    let mut vnis = [1010, 1020, 1030, 1040];
    rng.shuffle(&mut vids);
    if rng.bool() {
        rng.shuffle(&mut vnis);
    }
    let has_vtep = rng.u8(..5) > 0;
    let mut lists = [const { Vec::new() }; 5];
    let [vlans, interfaces, maps, gateways, declared_vrfs] = &mut lists;
    let mut carriers = vids.iter().filter(|_| has_vtep);
    let carried: Vec<_> =
        vrfs.iter().map(|vrf| (*vrf, if rng.bool() { carriers.next().copied() } else { None })).collect();
    for (name, carrier) in &carried {
        declared_vrfs.push(json!({"name": name, "vni": carrier.map(|vid| vnis[vid / 10 - 1])}));
    }
    for vid in vids {
        let owner = carried.iter().find(|(_, carrier)| *carrier == Some(vid)).map(|(name, _)| name);
        vlans.push(json!({"vid": vid, "members": some(rng, links)}));
        if has_vtep && (owner.is_some() || rng.bool()) {
            maps.push(json!({"vid": vid, "vni": vnis[vid / 10 - 1]}));
        }
        if owner.is_some() || rng.bool() {
            let addresses = some(rng, &[1]).iter().map(|_| format!("10.{vid}.0.2/24")).collect::<Vec<_>>();
            interfaces.push(json!({"vid": vid, "vrf": owner.or(rng.choice(vrfs)), "ipaddr_list": addresses}));
            gateways.extend(rng.bool().then(|| json!({"vid": vid, "ipaddr_list": [format!("10.{vid}.0.1/24")]})));
        }
    }
    let vxlan = json!({"vtep": one(rng, &["vtep", "vtep", "other"]), "nvo": one(rng, &["nvo", "nvo", "other"]), "tun_maps": maps});
    variables["vxlan"] = if has_vtep { vxlan } else { json!({}) };
    variables["sag"] =
        if gateways.is_empty() { json!({}) } else { json!({"gwmac": "e0:11:22:33:44:55", "vlans": gateways}) };
    variables["vlans"] = json!(vlans);
    variables["vlan_interfaces"] = json!(interfaces);
    variables["vrfs"] = json!(declared_vrfs);
}
