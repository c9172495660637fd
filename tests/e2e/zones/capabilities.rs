//! What a zone learns: from its site, from reports, and from its children.

use serde_json::{Value, json};

use super::{Estate, claim, new_vm, with};
use crate::support::{Api, GIB, Lab, Sandbox, Trap, Zone, eventually};

fn rolled(zone: &Api, key: &str) -> Value {
    zone.get("/zones/info")["capabilities"][key]["text"].take()
}

#[test]
fn a_leaf_learns_its_hosts_and_counts_vms_that_it_did_not_make() {
    let lab = Lab::with_vms(3);
    let zone = Zone::on(&lab, "eu", "--capability os=linux;windows,region=eu --cpu-ratio 1");
    zone.serve_users_of(&lab, &zone.token);
    let table = lab
        .glebe("zone info")
        .succeeds()
        .says("| Property | Value |")
        .says("| name | eu |")
        .says("| os | linux;windows |");
    let table =
        table.says("| compute_cpu | 64,64 |").says("| compute_network | 10000,10000 |").says("| hypervisor | kvm |");
    table.says("| compute_cpu_free | 63,64 |").says("debian12 |").says("vlan100 |");
    assert_eq!(zone.column("/vms?project=default", "name"), [""; 0]);

    let whole_host = with(claim(64, 1), "requires", json!(["cluster=Default"]));
    zone.expect(409, "PUT /claims/all", whole_host.clone());
    lab.power("vm0001", "stop");
    eventually("the survey to see the room", || zone.call("PUT /claims/all", &whole_host).0 == 201);
}

#[test]
fn the_ledger_follows_a_vm_that_is_moved_resized_or_deleted_behind_its_back() {
    let lab = Lab::with_vms(0);
    let zone = Zone::on(&lab, "eu", "");
    zone.work("PUT /vms/v", new_vm("db", json!({ "hardware": { "memory": 8 * GIB, "maximum_memory": 32 * GIB } })));
    let host = zone.get("/vms/v")["vm"]["host"]["name"].take();
    assert_eq!(zone.get("/claims/v")["host"], host);
    let other = if host == "host1" { "host2" } else { "host1" };
    lab.act("POST", &format!("{}/migrate", lab.path("db")), json!({ "host": { "id": lab.id("hosts", other) } }));
    lab.act("PUT", &lab.path("db"), json!({ "memory": 16 * GIB }));
    eventually("the claim to follow", || {
        let claim = zone.get("/claims/v");
        claim["host"] == other && claim["memory"] == 16 * GIB && claim["disk"] == 0
    });
    assert_eq!(rolled(&zone, "compute_memory_free"), format!("{},{}", 496 * GIB, 512 * GIB));

    lab.power("db", "stop");
    lab.act("DELETE", &lab.path("db"), Value::Null);
    eventually("its room to be free", || zone.get("/claims/v")["memory"] == 0);
    assert_eq!(zone.expect(404, "GET /vms/v", Value::Null)["code"], "deleted");
    assert_eq!(zone.column("/claims", "id"), [""; 0]);
}

#[test]
fn a_report_adds_to_a_sites_host_or_stands_for_one_and_then_expires() {
    let lab = Lab::with_vms(0);
    let zone = Zone::on(&lab, "eu", "--report-interval 2s");
    zone.serve_users_of(&lab, &zone.token);
    let with_gpu = with(claim(1, 1), "requires", json!(["gpu=a100", "network_load<0.8"]));
    eventually("a claim on the host that reported", || {
        lab.glebe("zone report --host host2 --service network load=0.7 gpu=a100").succeeds();
        zone.call("PUT /claims/g", &with_gpu).1["host"] == "host2"
    });
    eventually("a host of its own, and none twice", || {
        lab.glebe("zone report --host host1").succeeds();
        lab.glebe("zone report --host extra cpu=2 memory=4GiB").succeeds();
        let info = zone.get("/zones/info");
        info["hosts"] == 5 && info["capabilities"]["compute_cpu"]["text"] == "2,64"
    });
    let own = lab.glebe("zone report --dry-run").succeeds().json()["capabilities"].take();
    assert!(["cpu", "memory", "disk"].iter().all(|key| own[key].as_f64().unwrap() > 0.0), "{own}");
    eventually("the reports to expire", || zone.get("/zones/info")["hosts"] == 4 && rolled(&zone, "gpu").is_null());
}

#[test]
#[ignore = "needs RabbitMQ"]
fn reports_fan_out_through_rabbitmq_also_after_its_restart() {
    let mut broker = Sandbox::rabbitmq();
    let (lab, url) = (Lab::with_vms(0), broker.url.clone());
    let report = |host: &str, zone: &Zone| {
        let token = format!("--token-file {}/admin.token", zone.folder().display());
        lab.glebe(&format!("zone report --amqp-url {url} {token} --host {host} cpu=8 memory=8GiB"))
    };
    report("early", &Zone::start("deaf", "")).fails().says("no zone listens on the exchange `glebe_reports`");
    let zones = ["a", "b"].map(|name| Zone::start(name, &format!("--amqp-url {url}")));
    let all_hear = |host: &str| {
        eventually("both zones to hear", || {
            zones.iter().all(|zone| report(host, zone).is_success())
                && zones.iter().all(|zone| rolled(zone, "host").as_str().is_some_and(|it| it.contains(host)))
        });
    };
    all_hear("h1");
    assert_eq!(zones[1].expect(201, "PUT /claims/c", claim(2, 4))["host"], "h1");
    broker.crash();
    report("lost", &zones[0]).fails().says("cannot use the broker").omits("guest");
    broker.start();
    all_hear("h2");
    assert!(!zones[0].log().contains("guest"), "{}", zones[0].log());
}

#[test]
fn a_child_is_offline_after_three_failures_and_back_after_one_success() {
    let estate = Estate::start();
    assert_eq!(rolled(&estate.root, "region"), "eu;us");
    estate.eu.proxy.arm("GET /v1/zones/info", Trap::LoseReply);
    estate.eu.proxy.await_trap();
    estate.eu.proxy.arm("GET /v1/zones/info", Trap::LoseReply);
    estate.eu.proxy.await_trap();
    assert!(!estate.root.log().contains("offline"));

    estate.eu.proxy.set_down(true);
    estate.await_status("eu", false);
    assert_eq!(
        (rolled(&estate.root, "region"), estate.root.get("/zones/info")["hosts"].take()),
        (json!("us"), json!(4))
    );
    assert_eq!(estate.root.expect(201, "PUT /claims/c", claim(1, 1))["zone"], "us");
    estate.eu.proxy.set_down(false);
    estate.await_status("eu", true);
    assert_eq!(estate.root.expect(201, "PUT /claims/d", claim(1, 1))["zone"], "eu");
}
