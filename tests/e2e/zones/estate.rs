//! VMs that were there before the zone: shown, charted and adopted. And the hosts under them.

use glebe_lab::{Effect, Fault};
use serde_json::{Value, json};

use super::{new_vm, on_both_stores};
use crate::support::{Api, Client, Lab, Project, Zone, eventually};

/// Every entry of a listing, as `NAME@ZONE` with a `?` if it is unmanaged, and how many pages that took.
fn walk(api: &Api, query: &str) -> (Vec<String>, usize) {
    let (mut entries, mut after) = (Vec::new(), String::new());
    for pages in 1.. {
        let page = api.get(&format!("/vms?{query}{after}"));
        let entry =
            |it: &Value| format!("{}@{}{}", it["name"], it["zone"], if it["unmanaged"] == true { "?" } else { "" });
        entries.extend(page["items"].as_array().unwrap().iter().map(|it| entry(it).replace('"', "")));
        let Some(next) = page["next"].as_str() else {
            entries.sort();
            return (entries, pages);
        };
        after = format!("&after={next}");
    }
    unreachable!()
}

#[test]
fn every_vm_of_the_tree_is_listed_once_and_only_to_an_unlimited_token() {
    let labs = [Lab::with_vms(3), Lab::with_vms(2)];
    let [mut eu, us] =
        [(0, "eu"), (1, "us")].map(|(index, name)| Zone::on(&labs[index], name, "--sample-interval 200ms"));
    let (root, hub) = (Zone::alert("root", ""), Zone::alert("hub", ""));
    [&eu, &us].into_iter().for_each(|leaf| hub.adopt(leaf, json!({})));
    root.adopt(&hub, json!({}));
    root.adopt(&us, json!({ "weight_offset": -100 }));
    root.work("PUT /vms/v", new_vm("db", json!({})));
    eu.work("PUT /vms/w", new_vm("local", json!({})));

    let all =
        ["db@us", "local@hub/eu?", "vm0001@hub/eu?", "vm0001@us?", "vm0002@hub/eu?", "vm0002@us?", "vm0003@hub/eu?"];
    for limit in [1, 2, 3, 1000] {
        let (entries, pages) = walk(&root, &format!("limit={limit}"));
        assert_eq!(entries, all, "in pages of {limit}");
        assert!(pages <= all.len() / limit + 2, "{pages} pages of {limit}");
    }
    assert_eq!(walk(&root, "name=vm0002").0, ["vm0002@hub/eu?", "vm0002@us?"]);
    assert_eq!(walk(&root, "project=default").0, ["db@us"]);

    labs[0].glebe("vm start vm0003").succeeds();
    let id = labs[0].id("vms", "vm0003");
    let view = root.get(&format!("/vms/{id}"));
    assert_eq!((&view["unmanaged"], &view["vm"]["location"]["zone"]), (&json!(true), &json!("hub/eu")));
    eventually("a sample", || root.get(&format!("/vms/{id}/metrics"))["series"]["cpu"]["current"].is_number());
    assert_eq!(root.expect(404, &format!("POST /vms/{id}/stop"), json!({}))["code"], "unknown");

    let limited = root.with_token(&root.new_token("limited", "operator", Some("default")));
    assert_eq!(walk(&limited, "").0, ["db@us"]);
    for (status, request) in [
        (404, "GET /vms/ID"),
        (404, "GET /vms/ID/metrics?zone=hub/eu"),
        (403, "POST /vms/ID/adopt"),
        (403, "GET /vms?zone=us"),
    ] {
        limited.expect(status, &request.replace("ID", &id), Value::Null);
    }

    eu.kill();
    let page = root.get("/vms");
    assert_eq!((page["items"].as_array().unwrap().len(), &page["missing"][0]["zone"]), (3, &json!("hub/eu")), "{page}");
}

#[test]
fn an_adopted_vm_is_imported_plans_empty_and_keeps_its_name_and_its_chart() {
    let (project, engine) = (Project::new(Client::Tofu), Lab::with_vms(3));
    engine.glebe("vm start vm0001").succeeds();
    let (root, leaf) = (Zone::start("root", ""), Zone::on(&engine, "eu", "--sample-interval 200ms"));
    root.adopt(&leaf, json!({}));
    root.serve_users_of(&project.lab, &root.token);
    let glebe = |arguments: &str| project.lab.glebe(arguments);
    glebe("vm list").succeeds().says("vm0001 running").says("eu, unmanaged");
    assert_eq!(glebe("vm show vm0002 --json").succeeds().json()["managed"], false);
    for command in ["vm stop vm0001 --yes", "vm import vm0001 --out imported.tf"] {
        glebe(command).fails().says("glebe zone adopt vm0001");
    }
    let chart = format!("/vms/{}/metrics", engine.id("vms", "vm0001"));
    eventually("a sample", || root.get(&chart)["series"]["cpu"]["current"].is_number());
    glebe("vm metrics vm0001 --json").succeeds();

    engine.journal().clear();
    glebe("zone adopt vm0002 --project shop").succeeds().says("Adopted 1 VM");
    glebe("zone adopt").succeeds().says("Adopted 2 VMs");
    glebe("zone adopt").succeeds().says("Adopted 0 VMs");
    assert_eq!(root.column("/vms", "project"), ["default", "default", "shop"]);
    glebe("vm list").succeeds().says("vm0002.shop").omits("unmanaged");
    glebe("vm metrics vm0002.shop --json").succeeds();
    glebe("vm stop vm0002.shop --yes").fails().says("there is no VM");
    assert_eq!(leaf.column("/claims", "id"), root.column("/vms", "id"));
    assert!(root.get(&chart)["series"]["cpu"]["current"].is_number());

    root.serve_users_of(&project.lab, &root.new_token("shop", "operator", Some("shop")));
    glebe("vm import --out imported.tf").succeeds().says("Wrote 1 VM");
    project.configure("").try_apply().succeeds().says("1 imported, 0 added, 0 changed");
    project.assert_settled();
    let refusal = root.ended(&root.expect(202, &format!("DELETE /vms/{}", engine.id("vms", "vm0003")), Value::Null));
    assert_eq!(refusal["outcome"]["problems"][0]["message"], "it is delete-protected");
    assert_eq!(engine.writes(), [""; 0]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn namesakes_of_two_sites_go_into_two_projects_and_a_lost_reply_adopts_once() {
    on_both_stores(|store| {
        let labs = [Lab::with_vms(1), Lab::with_vms(1)];
        let (root, eu, us) = (Zone::start("root", ""), Zone::on(&labs[0], "eu", store), Zone::on(&labs[1], "us", ""));
        [&eu, &us].into_iter().for_each(|leaf| root.adopt(leaf, json!({})));
        let [first, second] = labs.each_ref().map(|lab| format!("POST /vms/{}/adopt", lab.id("vms", "vm0001")));
        eu.proxy.arm("POST /v1/vms", crate::support::Trap::LoseReply);
        root.expect(503, &first, Value::Null);
        root.expect(200, &first, Value::Null);
        assert_eq!(root.expect(409, &second, Value::Null)["code"], "name_taken");
        assert_eq!(us.column("/claims", "id"), [""; 0]);
        root.expect(200, &format!("{second}?project=b"), Value::Null);
        assert_eq!(walk(&root, "").0, ["vm0001@eu", "vm0001@us"]);
        root.work(&first.replace("adopt", "start"), json!({}));
    });
}

#[test]
fn a_rename_on_the_site_is_noticed() {
    let lab = Lab::with_vms(0);
    let zone = Zone::on(&lab, "eu", "--report-interval 200ms");
    zone.work("PUT /vms/v?project=shop", new_vm("db", json!({ "power": "stopped" })));
    lab.act("PUT", &lab.path("db.shop"), json!({ "name": "ledger" }));
    eventually("the new name", || zone.column("/vms?project=shop&name=ledger", "id") == ["v"]);
    let plan = zone.expect(200, "POST /vms/v/plan", json!({ "spec": { "name": "ledger" } }));
    assert_eq!(plan["steps"], json!([]));
}

#[test]
fn a_slow_engine_keeps_its_hosts() {
    let lab = Lab::with_vms(0);
    let zone = Zone::on(&lab, "eu", "--history off");
    let hold = lab.faults().add(Fault::new(Effect::Hold).method("GET").path("/api/vms"));
    lab.block_on(hold.held());
    // Longer than the 15 s for which a survey counts.
    std::thread::sleep(std::time::Duration::from_secs(17));
    assert_eq!(zone.expect(200, "POST /zones/select", json!({ "cpus": 1 }))["zone"], "eu");
}

#[test]
fn a_host_is_drained_through_the_tree_whoever_manages_its_vms() {
    let (user, labs) = (Lab::with_vms(0), [Lab::with_vms(1), Lab::with_vms(0)]);
    let (root, eu, us) = (Zone::start("root", ""), Zone::on(&labs[0], "eu", ""), Zone::on(&labs[1], "us", ""));
    [&eu, &us].into_iter().for_each(|leaf| root.adopt(leaf, json!({})));
    eu.work("PUT /vms/v?project=shop", new_vm("db", json!({})));
    labs[0].glebe("vm start vm0001").succeeds();
    labs[0].glebe("vm migrate vm0001 db.shop --host host1 --yes").succeeds();
    root.serve_users_of(&user, &root.token);
    user.glebe("host list").succeeds().says("eu/host1 up").says("us/host1 up");
    user.glebe("host drain host1 --yes").fails().says("Choose one of `eu/host1`");
    user.glebe("host drain eu/host1 --yes").succeeds().says("db.shop: migrated").says("vm0001: migrated");
    let status = |lab: &Lab| lab.get(&format!("/hosts/{}", lab.id("hosts", "host1")))["status"].take();
    assert_eq!((labs.each_ref().map(status), labs[0].take_harm()), ([json!("maintenance"), json!("up")], Vec::new()));
    user.glebe("vm list --on host1").succeeds().omits("vm0001");
    user.glebe("host undrain eu/host1").succeeds();
    assert_eq!(status(&labs[0]), "up");

    root.serve_users_of(&user, &root.new_token("shop", "operator", Some("shop")));
    user.glebe("host drain eu/host2 --yes").fails().says("limited to a project");
}
