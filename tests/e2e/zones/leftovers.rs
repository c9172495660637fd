//! What a failed job or a deleted VM leaves behind must mislead no later request.

use glebe_lab::{Effect, Fault};
use serde_json::{Value, json};

use super::{Estate, claim, new_vm, with};
use crate::support::{Api, Lab, Zone, eventually};

/// Makes the engine refuse the next request of this kind, and returns the job that met it.
fn fail(api: &Api, engine: &Lab, (method, path): (&str, &str), request: &str, body: Value) -> Value {
    engine.faults().add(Fault::error(409, "No.").method(method).path(path));
    let job = api.ended(&api.expect(202, request, body));
    assert_eq!(job["state"], "failed", "{job}");
    job
}

#[test]
fn an_unfinished_vm_that_gets_another_name_or_template_stays_one_vm() {
    let estate = Estate::start();
    fail(&estate.root, &estate.engines[0], ("POST", "/start"), "PUT /vms/v", new_vm("first", json!({})));
    let job = estate.root.work("PUT /vms/v", json!({ "spec": { "name": "second", "template": { "name": "Blank" } } }));
    assert_eq!(job["outcome"]["vm"]["template"]["name"], "debian12");
    assert_eq!(estate.census(), [vec!["second"], vec![]]);
    estate.root.work("PUT /vms/w", new_vm("first", json!({})));
    estate.assert_books_balance();
}

#[test]
fn a_vm_that_has_run_is_protected_before_it_is_finished_and_foreign_disks_always_are() {
    let lab = Lab::with_vms(0);
    let zone = Zone::on(&lab, "eu", "");
    // The reply to its start is held until the write that would finish it is sure to fail.
    let start = lab.faults().add(Fault::new(Effect::Hold).method("POST").path("/start"));
    let job = zone.expect(202, "PUT /vms/v", new_vm("db", json!({ "delete_protected": true })));
    lab.block_on(start.held());
    lab.faults().add(Fault::error(409, "No.").method("PUT"));
    start.release();
    assert_eq!(zone.ended(&job)["state"], "failed");
    assert_eq!(lab.vm("db")["delete_protected"], "true");
    let refusal =
        |request: &str, body| zone.ended(&zone.expect(202, request, body))["outcome"]["problems"][0]["message"].take();
    assert_eq!(refusal("DELETE /vms/v", Value::Null), "it is delete-protected");

    let foreign = lab.attach_new_disk("db", "foreign");
    let removal =
        json!({ "spec": { "delete_protected": false, "removed_disks": [{ "id": foreign, "delete": true }] } });
    assert_eq!(refusal("PUT /vms/v", removal), "its zone did not make the disk `foreign`, and so does not delete it");
    // It is finished under its guard, and only then can that be lifted.
    for protected in [true, false] {
        zone.work("PUT /vms/v", json!({ "spec": { "delete_protected": protected } }));
    }
    zone.work(
        "POST /vms/v/delete",
        json!({ "terms": { "protected": false, "claims": { "recorded": [foreign] }, "shutdown_limit": 60 } }),
    );
    assert_eq!(lab.disk_names(), ["boot", "data", "foreign"]);
}

#[test]
fn a_zone_takes_up_nothing_that_it_did_not_begin() {
    let lab = Lab::with_vms(0);
    let [zone, other] = ["eu", "us"].map(|name| Zone::on(&lab, name, ""));
    let provisional =
        |protected| with(new_vm("db", json!({ "delete_protected": protected })), "provisional", json!(true));
    fail(&zone, &lab, ("POST", "/start"), "PUT /vms/v", provisional(true));
    assert_eq!(other.expect(409, "PUT /vms/w", provisional(true))["code"], "name_taken");
    let (_, lowering) = zone.call("PUT /vms/w", &provisional(false));
    assert!(lowering.to_string().contains("was begun with"), "{lowering}");
    zone.call("POST /vms/v/confirm", &Value::Null);
    assert_eq!(zone.expect(409, "PUT /vms/w", provisional(true))["code"], "name_taken");

    // Nor one whose mark names nobody.
    let template = lab.id("templates", "debian12");
    lab.act("PUT", &lab.path("db"), json!({ "comment": format!("[glebe:unfinished template={template} disks=]") }));
    assert_eq!(other.expect(409, "PUT /vms/w", provisional(true))["code"], "name_taken");
}

#[test]
fn a_vm_that_its_site_lacks_is_followed_to_another_of_the_zones() {
    let labs = [Lab::with_vms(0), Lab::with_vms(0)];
    let profiles = labs.each_ref().map(|lab| std::fs::read_to_string(lab.home().join("config.toml")).unwrap());
    let second = profiles[1]
        .split_once("[profiles.lab]")
        .unwrap()
        .1
        .replace("'ca.pem'", &format!("{:?}", labs[1].home().join("ca.pem")));
    labs[0].write("config.toml", &format!("{}\n[profiles.second]{second}", profiles[0]));
    let zone = Zone::on(&labs[0], "eu", "--site lab --site second");
    zone.work("PUT /vms/v", new_vm("db", json!({ "power": "stopped" })));
    let [from, to] = if labs[0].vm_names().is_empty() { [&labs[1], &labs[0]] } else { [&labs[0], &labs[1]] };
    let (id, names) = (from.id("vms", "db"), [json!({ "name": "Default" }), json!({ "name": "Blank" })]);
    to.act("POST", "/vms", json!({ "id": id, "name": "db", "cluster": names[0], "template": names[1] }));
    from.act("DELETE", &from.path("db"), Value::Null);

    to.faults().add(Fault::error(500, "Broken.").path(&id).always());
    assert_ne!(zone.call("GET /vms/v", &Value::Null).0, 404, "a site that cannot answer may have it");
    to.faults().clear();
    assert_eq!(zone.get("/vms/v")["vm"]["name"], "db");
    zone.work("DELETE /vms/v", Value::Null);
    assert_eq!(to.vm_names(), [""; 0]);
}

#[test]
fn an_id_is_never_another_projects_or_another_parents_to_take() {
    let estate = Estate::start();
    let [shop, blog] =
        ["shop", "blog"].map(|name| estate.root.with_token(&estate.root.new_token(name, "operator", Some(name))));
    let make = with(new_vm("db", json!({})), "job", json!("make"));
    shop.work("PUT /vms/v", make.clone());
    shop.work("DELETE /vms/v", Value::Null);
    blog.expect(409, "PUT /vms/v", new_vm("mine", json!({})));
    blog.expect(404, "GET /vms/v/jobs/make", Value::Null);
    assert_eq!(shop.expect(404, "GET /vms/v", Value::Null)["code"], "deleted");

    // A late repeat of the creation gets its old job, also if another child would take the VM now.
    estate.root.expect(200, "PUT /zones/eu", json!({ "name": "eu", "url": estate.eu.url, "weight_offset": 1000 }));
    assert_eq!(shop.expect(202, "PUT /vms/v", make)["state"], "succeeded");
    assert_eq!(estate.census().concat(), [""; 0]);

    estate.us.work("PUT /vms/same", new_vm("direct", json!({})));
    estate.root.work("PUT /vms/same", new_vm("routed", json!({})));
    assert_eq!(estate.census(), [vec!["routed"], vec!["direct"]]);
}

#[test]
fn a_rename_that_does_not_happen_keeps_the_old_name_and_frees_the_new() {
    let estate = Estate::start();
    let in_us = |name| new_vm(name, json!({ "placement": { "requires": ["region=us"] } }));
    estate.root.work("PUT /vms/v", new_vm("old", json!({})));
    let rename = json!({ "spec": { "name": "new" } });
    let stop = estate.engines[0].faults().add(Fault::new(Effect::Hold).method("POST").path("/stop"));
    let job = estate.root.expect(202, "POST /vms/v/stop", json!({}));
    estate.engines[0].block_on(stop.held());
    assert_eq!(estate.root.expect(409, "PUT /vms/v", rename.clone())["code"], "busy");
    estate.root.expect(409, "PUT /vms/w", in_us("old"));
    stop.release();
    estate.root.ended(&job);

    fail(&estate.root, &estate.engines[0], ("PUT", "/api/vms"), "PUT /vms/v", rename);
    estate.root.expect(409, "PUT /vms/w", in_us("old"));
    estate.root.work("PUT /vms/w", in_us("new"));
    assert_eq!(estate.census(), [vec!["old"], vec!["new"]]);
}

#[test]
fn a_creation_that_the_engine_never_answered_stays_with_that_engine() {
    let estate = Estate::start();
    estate.engines[0].faults().add(Fault::new(Effect::DropRequest).method("POST").path("/api/vms").always());
    let job = estate.root.ended(&estate.root.expect(202, "PUT /vms/v", new_vm("db", json!({}))));
    assert_eq!(job["outcome"]["failed_step"]["kind"], "unanswered");
    estate.engines[0].faults().clear();
    estate.root.expect(503, "GET /vms/v", Value::Null);
    estate.root.work("PUT /vms/forgotten-id", new_vm("db", json!({ "placement": { "requires": ["region=us"] } })));
    assert_eq!(estate.census(), [vec!["db"], vec![]]);
    estate.assert_books_balance();
}

#[test]
fn a_stopped_vms_claim_is_in_its_cluster_however_a_move_ends() {
    let lab = Lab::with_vms(0);
    let zone = Zone::on(&lab, "eu", "");
    let in_cluster = |name: &str| json!({ "cluster": { "name": name }, "power": "stopped" });
    let is_on_edge = || zone.get("/claims/v")["host"] == "edge1";
    zone.work("PUT /vms/v", new_vm("db", in_cluster("Default")));
    fail(&zone, &lab, ("PUT", "/api/vms"), "PUT /vms/v", json!({ "spec": in_cluster("Edge") }));
    assert!(!is_on_edge());
    zone.work("PUT /vms/v", json!({ "spec": in_cluster("Edge") }));
    assert!(is_on_edge());
    lab.act("PUT", &lab.path("db"), json!({ "cluster": { "id": lab.id("clusters", "Default") } }));
    eventually("the survey to follow", || !is_on_edge());
}

#[test]
fn among_full_zones_that_all_link_each_other_a_refusal_asks_each_once() {
    let zones = ["a", "b", "c", "d", "e"].map(|name| Zone::start(name, ""));
    for zone in &zones {
        zone.add_host("h", 8, 8);
        zone.expect(201, "PUT /claims/own", claim(1, 8));
    }
    for (parent, child) in zones.iter().flat_map(|parent| zones.iter().map(move |child| (parent, child))) {
        if parent.name != child.name {
            parent.adopt(child, json!({}));
        }
    }
    let refusal = zones[0].expect(409, "PUT /claims/more", claim(1, 1));
    assert_eq!(refusal["verdicts"].as_array().unwrap().len(), zones.len(), "{refusal}");
    assert_eq!(zones.each_ref().map(|zone| zone.log().matches("/claims/more").count()), [1; 5]);
}

#[test]
fn a_jobs_id_or_a_vms_is_refused_for_another_request() {
    let Estate { root, engines, .. } = &Estate::start();
    let make = |name| with(new_vm(name, json!({})), "job", json!("make"));
    let refuse = |request: &str, body| {
        assert_eq!(root.expect(409, request, body)["message"], "the job make of this VM was another request");
    };
    root.work("PUT /vms/v", make("db"));
    refuse("POST /vms/v/stop", json!({ "job": "make" }));
    refuse("PUT /vms/v", with(new_vm("db", json!({ "description": "new" })), "job", json!("make")));
    assert_eq!(root.expect(409, "PUT /claims/v", claim(1, 1))["message"], "a VM has the claim v");
    assert_eq!(root.expect(409, "POST /vms/v/forget", json!({}))["message"], "`db` can be reached, so it is not lost");
    root.work("DELETE /vms/v", Value::Null);
    refuse("PUT /vms/v", make("other"));
    assert_eq!(engines.each_ref().map(|engine| engine.vm_names().len()), [0, 0]);
}

#[test]
fn neither_a_typo_nor_a_wide_token_reaches_another_projects_vms() {
    let lab = Lab::with_vms(0);
    let Estate { root, eu, .. } = &Estate::for_users_of(&lab);
    root.work("PUT /vms/v?project=shop", new_vm("db", json!({})));
    assert_eq!(
        root.expect(400, "GET /vms?projekt=blog", Value::Null)["message"],
        "the route has no parameter `projekt`"
    );
    lab.glebe("vm stop db").fails().says("there is no VM `db`");
    let link = json!({ "name": "eu", "url": eu.url, "token": eu.new_token("narrow", "operator", Some("blog")) });
    let (_, refusal) = root.call("PUT /zones/eu", &link);
    assert_eq!(refusal["message"], "the token is limited to the project `blog`, and the child holds VMs of others");
}
