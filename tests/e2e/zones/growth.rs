//! Work on few VMs costs the same requests, however many others there are.

use serde_json::json;

use super::new_vm;
use crate::support::{GIB, Lab, Zone, eventually};

fn requests_of(lab: &Lab, work: impl FnOnce()) -> Vec<String> {
    lab.journal().clear();
    work();
    lab.journal().requests().into_iter().map(|request| request.path).collect()
}

#[test]
fn one_vm_costs_the_same_in_a_large_estate() {
    let costs = [3, 300].map(|size| {
        let (lab, user) = (Lab::with_vms(size), Lab::with_vms(0));
        let zone = Zone::on(&lab, "eu", "--report-interval 1h --history off");
        zone.serve_users_of(&user, &zone.token);
        let directly = ["vm inventory --host vm0002", "vm show vm0002"].map(|command| (&lab, command));
        let through_it = ["vm show vm0002", "zone adopt vm0002", "vm show vm0002"].map(|command| (&user, command));
        let cost = |(from, command): (&Lab, &str)| requests_of(&lab, || drop(from.glebe(command).succeeds())).len();
        directly.into_iter().chain(through_it).map(cost).collect::<Vec<_>>()
    });
    assert_eq!(costs[0], costs[1]);
}

#[test]
fn staged_vms_are_read_only_for_the_page_that_shows_them() {
    let lab = Lab::with_vms(8);
    lab.glebe("vm start * --yes").succeeds();
    let stage = |name: &str, cores: u32| {
        lab.act(
            "PUT",
            &format!("{}?next_run=true", lab.path(name)),
            json!({ "cpu": { "topology": { "cores": cores } } }),
        )
    };
    lab.vm_names().iter().for_each(|name| drop(stage(name, 2)));
    // The engine's flag stays although nothing differs any more.
    stage("vm0001", 1);
    let zone = Zone::on(&lab, "eu", "--report-interval 100ms --history off");
    let of_single_vms = |paths: Vec<String>| paths.into_iter().filter(|path| path.contains("/vms/")).count();
    let surveys = || lab.journal().requests().iter().filter(|request| request.path.ends_with("/vms")).count();
    assert_eq!(of_single_vms(requests_of(&lab, || eventually("two surveys", || surveys() > 2))), 0);
    assert!(of_single_vms(requests_of(&lab, || drop(zone.get("/vms?limit=1")))) <= 3);
    let page = zone.get("/vms");
    let is_settled = |vm: &&serde_json::Value| vm["summary"]["reboot_required"] == false;
    assert_eq!(
        page["items"].as_array().unwrap().iter().filter(is_settled).map(|vm| &vm["name"]).collect::<Vec<_>>(),
        ["vm0001"]
    );
}

#[test]
fn a_page_through_a_parent_asks_its_child_for_no_more() {
    let lab = Lab::with_vms(0);
    let (root, leaf) = (Zone::start("root", ""), Zone::on(&lab, "eu", "--report-interval 1h --history off"));
    root.adopt(&leaf, json!({}));
    for id in ["a", "b", "c", "d"] {
        root.work(&format!("PUT /vms/{id}"), new_vm(id, json!({ "hardware": { "memory": GIB } })));
        lab.act("PUT", &format!("{}?next_run=true", lab.path(id)), json!({ "cpu": { "topology": { "cores": 2 } } }));
    }
    // Each staged VM that the child lists costs it requests of its own.
    let paths = requests_of(&lab, || assert_eq!(root.column("/vms?limit=2", "id"), ["a", "b"]));
    let is_read = |name: &str| paths.iter().any(|path| path.contains(&lab.id("vms", name)));
    assert_eq!(["a", "b", "c", "d"].map(is_read), [true, true, false, false]);
}
