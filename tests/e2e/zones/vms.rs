//! VMs through the API itself: what a leaf enforces whoever calls, and what an index says when parts are missing.

use glebe_lab::{Effect, Fault};
use serde_json::{Value, json};

use super::{Estate, claim, new_vm, on_both_stores, with};
use crate::support::{GIB, Lab, Zone, eventually};

fn problem(job: &Value) -> &str {
    job["outcome"]["problems"][0]["message"].as_str().unwrap_or_else(|| panic!("{job}"))
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_leaf_keeps_the_guards_for_a_caller_that_made_no_plan() {
    on_both_stores(|store| {
        let lab = Lab::with_vms(0);
        let zone = Zone::on(&lab, "eu", store);
        zone.work("PUT /vms/v", json!({ "spec": { "name": "db", "template": { "name": "debian12" } } }));
        lab.journal().clear();
        let refused = |request: &str, body| problem(&zone.ended(&zone.expect(202, request, body))).to_owned();
        let cores = json!({ "hardware": { "cores": 2 }, "may_reboot": true });
        assert!(refused("DELETE /vms/v", Value::Null).contains("delete protection is on"));
        assert!(refused("PUT /vms/v", json!({ "spec": cores })).contains("this would now be disruptive"));
        let foreign = json!({ "disks": [{ "key": { "id": lab.add_disk("theirs") } }] });
        assert!(refused("PUT /vms/v", json!({ "spec": foreign })).contains("its project has no disk"));
        zone.expect(400, "PUT /vms/v", json!({ "spec": { "may_rebot": true } }));
        assert_eq!(lab.writes(), [""; 0]);

        let plan = zone.expect(200, "POST /vms/v/plan", json!({ "spec": cores }));
        let changes: Vec<_> =
            plan["steps"].as_array().unwrap().iter().flat_map(|step| step["changes"].as_array().unwrap()).collect();
        zone.work("PUT /vms/v", json!({ "spec": cores, "announced": changes }));
        assert_eq!((lab.boots("db").len(), zone.get("/claims/v")["cpus"].take()), (2, json!(2)));

        lab.attach_new_disk("db", "foreign");
        zone.work("PUT /vms/v", json!({ "spec": { "delete_protected": false } }));
        zone.work("DELETE /vms/v", Value::Null);
        assert_eq!(lab.disk_names(), ["foreign", "theirs"]);
        assert_eq!(zone.expect(404, "GET /vms/v", Value::Null)["code"], "deleted");
        assert_eq!(zone.expect(404, "GET /vms/never", Value::Null)["code"], "unknown");
    });
}

#[test]
fn a_vm_takes_over_the_claim_of_its_id_and_a_resize_claims_its_difference() {
    let estate = Estate::start();
    let memory = |gib: u64| json!({ "hardware": { "memory": gib * GIB, "maximum_memory": 512 * GIB } });
    let in_us = |gib| with(claim(1, gib), "requires", json!(["region=us"]));
    ["v", "w", "x"].into_iter().for_each(|id| drop(estate.root.expect(201, &format!("PUT /claims/{id}"), in_us(400))));
    estate.root.work("PUT /vms/v", new_vm("db", memory(400)));
    assert_eq!(estate.census(), [vec![], vec!["db"]]);
    assert_eq!(estate.root.get("/claims/v")["expires_in"], Value::Null);
    estate.root.expect(409, "DELETE /claims/v", Value::Null);

    ["w", "x"].into_iter().for_each(|id| drop(estate.root.expect(204, &format!("DELETE /claims/{id}"), Value::Null)));
    let host = estate.root.get("/claims/v")["host"].take();
    estate.root.expect(
        201,
        "PUT /claims/beside",
        with(claim(1, 100), "requires", json!(["region=us", format!("host={}", host.as_str().unwrap())])),
    );
    let too_much = estate.root.ended(&estate.root.expect(202, "PUT /vms/v", json!({ "spec": memory(420) })));
    assert!(problem(&too_much).contains("has no room for 1 CPU and 420GiB"), "{too_much}");
    assert_eq!(estate.engines[1].vm("db")["memory"], (400 * GIB).to_string());
    estate.root.work("PUT /vms/v", json!({ "spec": memory(412) }));
    assert_eq!(estate.root.get("/claims/v")["memory"], 412 * GIB);
}

#[test]
fn projects_have_their_own_names_and_see_only_their_own() {
    let estate = Estate::start();
    let [red, blue] =
        ["red", "blue"].map(|name| estate.root.with_token(&estate.root.new_token(name, "operator", Some(name))));
    red.work("PUT /vms/r", new_vm("web", json!({})));
    assert_eq!(blue.work("PUT /vms/b", new_vm("web", json!({})))["outcome"]["vm"]["name"], "web");
    assert_eq!(estate.census()[0], ["web.blue", "web.red"]);
    assert_eq!(
        (red.column("/vms", "id"), estate.root.column("/vms", "project")),
        (vec!["r".to_owned()], vec!["blue".to_owned(), "red".to_owned()])
    );
    for request in
        ["GET /vms/b", "DELETE /vms/b", "POST /vms/b/stop", "POST /vms/b/confirm", "GET /claims/b", "DELETE /claims/b"]
    {
        assert_eq!(red.expect(404, request, Value::Null)["code"], "unknown");
    }
    red.expect(403, "GET /vms/b?project=blue", Value::Null);
    assert_eq!(red.expect(409, "PUT /vms/b", new_vm("mine", json!({})))["code"], "conflict");

    // A name is unique across the children, and a finished VM is not taken up by its name.
    let taken = red.expect(409, "PUT /vms/r2", new_vm("web", json!({ "placement": { "requires": ["region=us"] } })));
    assert_eq!((&taken["code"], &taken["vm"]), (&json!("name_taken"), &json!("r")));
    red.work("PUT /vms/r", json!({ "spec": { "name": "old" } }));
    red.work("PUT /vms/r2", new_vm("web", json!({ "placement": { "requires": ["region=us"] } })));
    red.expect(409, "PUT /vms/r", json!({ "spec": { "name": "web" } }));
    assert_eq!(estate.census(), [vec!["old.red", "web.blue"], vec!["web.red"]]);
}

#[test]
fn a_leaf_that_lacks_a_name_is_no_candidate_unless_it_maps_it() {
    let labs = [Lab::with_vms(1), Lab::with_vms(0)];
    let (root, plain) = (Zone::start("root", ""), Zone::on(&labs[0], "plain", ""));
    let mapped = Zone::on(&labs[1], "mapped", "--map template:stable=debian12 --map network:prod=vlan100");
    root.adopt(&plain, json!({}));
    root.adopt(&mapped, json!({ "weight_offset": 100 }));
    let spec = json!({ "name": "db", "template": { "name": "stable" }, "nics": [{ "name": "nic1", "profile": { "name": "prod" } }] });
    let vm = root.work("PUT /vms/v", json!({ "spec": spec }))["outcome"]["vm"].take();
    assert_eq!(
        [&vm["location"]["zone"], &vm["template"]["name"], &vm["nics"][0]["profile"]["name"]],
        ["mapped", "stable", "prod"]
    );
    assert_eq!(root.expect(200, "POST /vms/v/plan", json!({ "spec": spec, "vm": vm }))["steps"], json!([]));
    assert!(!plain.log().contains("PUT"), "{}", plain.log());

    let taken = root.expect(409, "PUT /vms/w", new_vm("vm0001", json!({})));
    assert!(taken["message"].as_str().unwrap().contains("another VM named"), "{taken}");
    let wrong = root.expect(422, "PUT /vms/w", new_vm("web", json!({ "os_type": "rhel_99" })));
    assert_eq!(wrong["problems"][0]["subject"]["argument"], "os_type");
    assert_eq!(root.column("/vms?project=default", "id"), ["v"]);
}

#[test]
fn a_creation_that_the_engine_refuses_leaves_nothing() {
    let estate = Estate::start();
    estate.engines[0].faults().add(Fault::error(409, "Cannot add VM. Low disk space.").method("POST").path("/api/vms"));
    let job = estate.root.ended(&estate.root.expect(202, "PUT /vms/v", new_vm("db", json!({}))));
    assert!(job["outcome"]["failed_step"]["message"].as_str().unwrap().contains("Low disk space"), "{job}");
    assert_eq!(estate.root.get("/zones/eu")["vms"], 0);
    estate.assert_books_balance();
}

#[test]
fn nothing_that_is_out_of_reach_reads_as_gone() {
    let mut estate = Estate::start();
    for (id, region) in [("a", "eu"), ("b", "us"), ("c", "eu")] {
        estate.root.work(
            &format!("PUT /vms/{id}"),
            new_vm(id, json!({ "placement": { "requires": [format!("region={region}")] } })),
        );
    }
    let assert_missing = |estate: &Estate, reason: &str| {
        let fault = estate.root.expect(503, "GET /vms/a", Value::Null);
        assert!(fault["message"].as_str().unwrap().contains(reason), "{fault}");
        let page = estate.root.get("/vms?limit=2");
        assert_eq!(
            (&page["items"][0]["summary"], &page["items"][1]["summary"]["status"]),
            (&Value::Null, &json!("running"))
        );
        assert_eq!((&page["missing"][0]["zone"], &page["next"]), (&json!("eu"), &json!("b")), "{page}");
    };
    estate.engines[0].faults().add(Fault::new(Effect::Outage(None)));
    assert_missing(&estate, "the engine");
    estate.engines[0].faults().clear();

    estate.eu.proxy.point_at(&estate.us.own_url);
    assert_missing(&estate, "zone `eu`");
    estate.eu.kill();
    estate.await_status("eu", false);
    assert_missing(&estate, "zone `eu` is offline");

    // Its profile now leads to another engine, which has none of its VMs.
    let profile = std::fs::read_to_string(estate.engines[0].home().join("config.toml")).unwrap();
    let other = std::fs::read_to_string(estate.engines[1].home().join("config.toml")).unwrap();
    estate.engines[0]
        .write("config.toml", &other.replace("'ca.pem'", &format!("{:?}", estate.engines[1].home().join("ca.pem"))));
    estate.eu.revive();
    assert_missing(&estate, "its zone is connected to");
    estate.eu.kill();
    estate.engines[0].write("config.toml", &profile);
    estate.eu.revive();

    estate.root.expect(409, "DELETE /zones/eu", Value::Null);
    estate.root.expect(204, "DELETE /zones/eu?force=true", Value::Null);
    assert_missing(&estate, "no longer linked");
    estate.root.expect(204, "POST /vms/c/forget", Value::Null);
    estate.root.adopt(&estate.eu, json!({}));
    eventually("its VMs to be back", || estate.root.call("GET /vms/a", &Value::Null).0 == 200);
    assert_eq!(
        (estate.root.column("/vms?project=default", "id"), estate.census()[0].len()),
        (vec!["a".to_owned(), "b".to_owned()], 2)
    );
}

#[test]
fn the_switches_turn_routing_and_administration_off() {
    let (child, settings) = (Zone::start("child", ""), tempfile::NamedTempFile::new().unwrap());
    let mut root = Zone::start("root", &format!("--config {}", settings.path().display()));
    child.add_host("h", 8, 8);
    root.adopt(&child, json!({}));
    root.expect(201, "PUT /claims/a", claim(1, 1));
    root.kill();
    std::fs::write(&settings, "\u{feff}allow_admin_api = false\r\nenable_zone_routing = false\r\n").unwrap();
    root.revive();
    root.expect(409, "PUT /claims/b", claim(1, 1));
    root.expect(503, "GET /claims/a", Value::Null);
    for request in ["DELETE /zones/child", "POST /zones", "GET /tokens"] {
        assert_eq!(root.expect(403, request, Value::Null)["message"], "`allow_admin_api` is off in zone `root`");
    }
}
