//! A VM runs, and stays, on a host that meets its requirements.

use serde_json::{Value, json};

use super::new_vm;
use crate::support::{Kvm, Lab, TEMPLATE, Zone};

fn report(zone: &Zone, host: &str) {
    zone.expect(
        200,
        "POST /reports",
        json!({ "host": host, "service": "devices", "capabilities": { "gpu": ["a100"] } }),
    );
}

fn requiring(name: &str, condition: &str) -> Value {
    new_vm(name, json!({ "placement": { "requires": [condition, "region=eu"] } }))
}

#[test]
fn the_engine_starts_and_moves_a_vm_only_among_the_hosts_that_meet_them() {
    let lab = Lab::with_vms(0);
    let zone = Zone::on(&lab, "eu", "--report-interval 1h --capability region=eu");
    report(&zone, "host3");
    let host_of = |id: &str| zone.get(&format!("/vms/{id}"))["vm"]["host"]["name"].take();
    for (id, condition, host) in [
        ("a", "gpu=a100", "host3"),
        ("b", "gpu=a100", "host3"),
        ("c", "gpu=a100", "host3"),
        ("d", "host=host2", "host2"),
        ("e", "host=host2", "host2"),
    ] {
        zone.work(&format!("PUT /vms/{id}"), requiring(id, condition));
        assert_eq!(host_of(id), host, "{condition}");
    }
    lab.glebe("vm migrate a --host host1 --yes").fails();
    lab.power("a", "stop");
    lab.block_on(lab.settle());
    lab.glebe("vm start a").succeeds();
    assert_eq!(host_of("a"), "host3");

    // What holds for the whole zone takes no group.
    let groups =
        || lab.get(&format!("/clusters/{}/affinitygroups", lab.id("clusters", "Default")))["affinity_group"].take();
    zone.work("PUT /vms/f", requiring("f", "platform=ovirt"));
    assert_eq!(
        groups().as_array().unwrap().iter().map(|it| it["vms"]["vm"].as_array().unwrap().len()).sum::<usize>(),
        5
    );

    let pinning =
        zone.expect(422, "POST /vms/a/plan", json!({ "spec": { "pinned_hosts": ["host1"], "may_reboot": true } }));
    assert_eq!(pinning["message"], "host `host1` does not meet its requirements");
    let departures = zone.expect(200, "POST /site-hosts/plan-drain", json!({ "host": "host3" }));
    assert_eq!(departures[0]["obstacle"], "No other host meets `gpu=a100`.", "{departures}");

    let clusters = lab.get("/clusters")["cluster"].take();
    let is_near = |it: &&Value| it["name"] != "Default";
    let other = &clusters.as_array().unwrap().iter().find(is_near).unwrap()["name"];
    let moved = zone.ended(&zone.expect(
        202,
        "PUT /vms/b",
        json!({ "spec": { "cluster": { "name": other }, "may_reboot": true } }),
    ));
    assert_eq!(moved["outcome"]["problems"][0]["message"], "no host of its cluster meets `gpu=a100`", "{moved}");
    report(&zone, "edge1");
    crate::support::eventually("the report to count", || {
        zone.call("POST /zones/select", &json!({ "requires": ["gpu=a100", "host=edge1"] })).1["zone"] == "eu"
    });
    let moving = |power| json!({ "spec": { "cluster": { "name": other }, "may_reboot": true, "power": power } });
    let refusal = zone.expect(422, "POST /vms/b/plan", moving("running"));
    assert_eq!(refusal["message"], "its `placement` would not hold at its first start there");
}

#[test]
#[ignore = "needs libvirt"]
fn a_cluster_of_libvirt_takes_no_vm_that_only_some_of_its_hosts_suit() {
    let ([first, second], lab) = (Kvm::cluster(["kvm1", "kvm2"]), Lab::with_vms(0));
    let hosts = format!("hosts = {{ kvm1 = {:?}, kvm2 = {:?} }}", first.url, second.url);
    lab.write(
        "config.toml",
        &format!("[profiles.rack]\nplatform = 'libvirt'\ncluster = 'rack'\naccelerator = 'tcg'\n{hosts}\n"),
    );
    let zone = Zone::on(
        &lab,
        "eu",
        &format!("--site rack --report-interval 1h --capability region=eu --map template:debian12={TEMPLATE}"),
    );
    let select = || zone.expect(200, "POST /zones/select", json!({ "vm": requiring("db", "gpu=a100")["spec"] }));
    report(&zone, "kvm1");
    assert!(
        select()["problems"][0]["message"].as_str().unwrap().contains("would not keep to `placement`"),
        "{}",
        select()
    );
    report(&zone, "kvm2");
    assert_eq!(select()["zone"], "eu", "{}", select());
}
