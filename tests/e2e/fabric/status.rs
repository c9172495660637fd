//! `status` on the lab's real FRR.

use std::fs;

use serde_json::{Value, json};

use super::lab::{Fabric, eventually, exits};

fn healths(status: &Value) -> Vec<&Value> {
    status["switches"].as_array().unwrap().iter().map(|switch| &switch["health"]).collect()
}

#[test]
#[ignore = "needs the lab's switches"]
fn status_tells_peerings_tunnels_drift_and_trouble() {
    let fabric = Fabric::up("ec202111", None);
    let status = || fabric.run("status --json").json();
    let factory = status();
    assert_eq!((healths(&factory), &factory["links"]), (vec![&json!("degraded"); 5], &json!([])));

    fabric.run("apply").succeeds();
    let has_converged = |status: Value| {
        healths(&status) == ["ok"; 5] && status["switches"][0]["remote_vteps"] == json!(["10.1.10.2", "10.1.10.3"])
    };
    assert!(eventually(|| has_converged(status())), "{:#}", status());
    fabric.journal();
    let output = fabric.run("status --detailed-exitcode").succeeds();
    output.says("Leaf01 ok 2/2 10.1.10.1 10.1.10.2,10.1.10.3 none").says("Ethernet68 Established Spine02 65100");
    assert_eq!(fabric.writes(), [""; 0]);
    let built = status();
    assert_eq!((built["links"].as_array().unwrap().len(), &built["switches"][3]["role"]), (6, &json!("spine")));
    assert!(built["switches"][0]["bgp"]["peers"][0]["prefixes"].as_u64() > Some(0), "{built:#}");

    fabric.on("Leaf01", "redis-cli -n 4 hset 'VLAN|Vlan7' vlanid 7").succeeds();
    fabric.on("Leaf02", "ip link set Ethernet68 down").succeeds();
    let record = json!({"token": "t", "holder": "ann", "state": "stranded", "output": "cannot restore public"});
    fabric.on("Leaf03", &format!("echo '{record}' >/run/glebe/last-run.json")).succeeds();
    assert!(
        eventually(|| healths(&status()) == ["drifted", "degraded", "degraded", "ok", "degraded"]),
        "{:#}",
        status()
    );
    fabric.run("status").succeeds().says("Leaf03: an apply by ann is stranded. cannot restore ********");
    exits(2, fabric.run("status --detailed-exitcode -l Leaf01")).says("2 changes").omits("Leaf02");

    fabric.fault("Spine01", "outage", "");
    let output = fabric.run("status --json --svg fabric.svg --detailed-exitcode").fails().says("Spine01: error");
    let links = output.json()["links"].clone();
    assert_eq!(links[2], json!({"between": ["Leaf02", "Spine01"], "up": 1, "total": 1}));
    assert_eq!(links[3], json!({"between": ["Leaf02", "Spine02"], "up": 0, "total": 1}));
    let image = fs::read_to_string(fabric.home.path().join("fabric.svg")).unwrap();
    for words in [">unreachable<", ">drift: 2<", ">apply stranded<", "Leaf02 to Spine02: 0 of 1 up"] {
        assert!(image.contains(words), "{words} is not in:\n{image}");
    }

    fabric.edit("Leaf01", |leaf| leaf["ports"] = json!([{"name": "Ethernet999", "mtu": 1500}]));
    fabric.run("status -l Leaf01").fails().says("no port Ethernet999").says("Leaf01 failed 2/2");
    fabric.edit("Leaf01", |leaf| leaf["router_id"] = json!("none"));
    fabric.run("status -l Leaf01").fails().says("the inventory has errors").says("Established");
}
