//! `import` of `aaa`, `dns`, `mclag`, `subinterfaces`, `vxlan.address` and `router_advertisements`.

use fastrand::Rng;
use serde_json::{Value, json};

use super::super::random::{one, some};
use super::{imported, rendered, with_config_db};

const HALF: &str = "\
router_id: 198.51.100.1
device: {hwsku: Accton-AS7326-56X}
portchannels: [{name: PortChannel1, members: [Ethernet0]}, {name: PortChannel2, members: [Ethernet1]}]
vlans: [{vid: 4000, members: [PortChannel1]}]
vlan_interfaces: [{vid: 4000, ipaddr_list: [192.0.2.1/30]}]
vxlan: {vtep: vtep, nvo: nvo, address: 198.51.100.100}
bgp: {asn: 65001}
mclag:
  {peer_link: PortChannel1, keepalive_vid: 4000, source_ip: 192.0.2.1, peer_ip: 192.0.2.2, members: [PortChannel2], domain: 7}
aaa: {login: [tacacs+, local], tacacs: {passkey: s3cret, servers: [{address: 192.0.2.9}, {address: 192.0.2.8}]}}
";

pub fn add_random(rng: &mut Rng, intent: &mut Value) {
    let method = one(rng, &["tacacs+", "radius"]);
    let servers =
        json!([{"address": "192.0.2.9", "port": one(rng, &[49, 4949])}, {"address": "192.0.2.8", "passkey": "own"}]);
    intent["aaa"] = json!({
        "login": [method, "local"],
        "failthrough": rng.bool(),
        "accounting": some(rng, &["local"]),
        method.trim_end_matches('+'): {"passkey": "shared", "servers": servers, "timeout": one(rng, &[5, 9])},
    });
    let tagged = |vid: &u32| json!({"parent": "Ethernet20", "vid": vid, "ipaddr_list": [format!("10.80.{vid}.0/31")]});
    intent["subinterfaces"] = some(rng, &[5, 200]).iter().map(tagged).collect();
    if intent["vxlan"].get("vtep").is_some() {
        intent["vxlan"]["address"] = json!(one(rng, &[None, Some("10.1.10.100")]));
    }
    let advertised = json!({
        "interval": one(rng, &[None, Some(30)]),
        "managed": rng.bool(),
        "other_config": rng.bool(),
        "dns_servers": some(rng, &["2001:db8::53"]),
    });
    let interface = json!({"vid": 90, "ipaddr_list": ["2001:db8:90::1/64"], "router_advertisements": advertised});
    intent["vlans"].as_array_mut().unwrap().push(json!({"vid": 90}));
    intent["vlan_interfaces"].as_array_mut().unwrap().push(interface);
}

#[test]
fn both_halves_of_a_pair_come_back_as_declared() {
    let mirrored = HALF.replace("192.0.2.1/", "192.0.2.2/").replace(".1, peer_ip: 192.0.2.2", ".2, peer_ip: 192.0.2.1");
    let halves = [HALF.to_owned(), mirrored.replace("100.1\n", "100.2\n")];
    let (variables, warnings) = imported(&halves.each_ref().map(|half| rendered(half)));
    for (variables, half) in variables.iter().zip(halves) {
        let declared: Value = serde_saphyr::from_str(&half).unwrap();
        for section in ["mclag", "aaa", "vxlan", "bgp", "interfaces", "config_db_extra", "frr_extra"] {
            assert_eq!(variables[section], declared[section], "{warnings}");
        }
    }
}

#[test]
fn what_does_not_fit_exactly_stays_rows() {
    let files = with_config_db(rendered(HALF), |db| {
        db["TACPLUS_SERVER"]["192.0.2.8"]["priority"] = json!("1");
        db["MCLAG_INTERFACE"]["7|PortChannel2"] = json!({});
        db["VLAN_SUB_INTERFACE"] = json!({
            "Eth8.5": {"admin_status": "up", "vlan": "5"},
            "Ethernet8.6": {"admin_status": "down"},
            "Ethernet8.7": {"admin_status": "up"},
        });
    });
    let (variables, warnings) = imported(&[files]);
    assert_eq!((variables[0].get("aaa"), variables[0].get("mclag")), (None, None));
    assert_eq!(variables[0]["subinterfaces"], json!([{"parent": "Ethernet8", "vid": 7}]));
    assert!(warnings.contains("`priority` of TACPLUS_SERVER|192.0.2.8") && !warnings.contains("s3cret"), "{warnings}");
}

#[test]
fn name_servers_are_variables_where_the_image_reads_them() {
    let files = with_config_db(rendered("device: {release: 202411}\ndns: {servers: [192.0.2.53]}"), |db| {
        db["DEVICE_METADATA"] = json!({"localhost": {"hostname": "a"}});
        db["VERSIONS"] = json!({"DATABASE": {"VERSION": "version_202411_01"}});
    });
    assert_eq!(imported(&[files]).0[0]["dns"], json!({"servers": ["192.0.2.53"]}));
}
