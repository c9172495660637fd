//! `glebe_vm` and `glebe_zone` through a zone's profile.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use glebe_lab::{Effect, Fault};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use super::Estate;
use crate::support::{GIB, Project, Zone, eventually};

fn vm(body: &str) -> String {
    format!("resource \"glebe_vm\" \"db\" {{; name = \"db\"; template = \"debian12\"; {body}; }}; ")
}

/// Starts an apply, and sends it `signal` while the engine holds back its reply to the VM's start.
fn interrupt(project: &Project, estate: &Estate, signal: Signal) {
    let engine = &estate.engines[0];
    let hold = engine.faults().add(Fault::new(Effect::Hold).method("POST").path("/start"));
    let mut apply = project.command("apply -auto-approve");
    let apply = apply.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    engine.block_on(hold.held());
    kill_process_group(Pid::from_child(&apply), signal).unwrap();
    if signal == Signal::INT {
        eventually("the job to be cancelled", || estate.eu.log().contains("DELETE"));
    }
    engine.faults().clear();
    apply.wait_with_output().unwrap();
}

with_both_clients! {
    fn the_example_spreads_its_vms_by_their_requirements(project) {
        let estate = Estate::for_users_of(&project.lab);
        std::fs::remove_file(project.lab.home().join("versions.tf")).unwrap();
        project.lab.write("main.tf", include_str!("../../../examples/zones/main.tf"));
        project.try_apply().succeeds().says("4 added");
        assert_eq!(estate.census(), [vec!["db-eu", "web-eu-1", "web-eu-2"], vec!["web-us-1"]]);
        let host = |name| estate.engines[0].vm(name)["host"]["id"].take();
        assert_ne!(host("web-eu-1"), host("web-eu-2"));
        let groups = estate.engines[0].get(&format!("/clusters/{}/affinitygroups", estate.engines[0].id("clusters", "Default")));
        let group = groups["affinity_group"].as_array().unwrap().iter().find(|it| it["vms_rule"]["enabled"] == "true").unwrap();
        assert_eq!(group["vms_rule"], json!({ "enabled": "true", "enforcing": "true", "positive": "false" }));
        assert_eq!(group["vms"]["vm"].as_array().unwrap().len(), 2);

        estate.engines.iter().for_each(|engine| engine.journal().clear());
        project.try_apply().succeeds().says("0 added, 0 changed").says("\"web-us-1\" = \"us\"");
        assert!(estate.engines.iter().all(|engine| engine.writes().is_empty()));
        estate.assert_books_balance();
    }

    fn a_placed_vm_has_the_plan_and_the_guards_of_any_other(project) {
        let estate = Estate::for_users_of(&project.lab);
        let engine = &estate.engines[1];
        let with = |region: &str, more: &str| {
            vm(&format!("maximum_memory = \"16GiB\"; placement {{; requires = [\"region={region}\"]; }}; \
                         disk_attachment {{; alias = \"logs\"; size = \"1GiB\"; create = true; }}; {more}"))
        };
        project.apply(&with("us", "memory = \"4GiB\""));
        assert_eq!([&project.db()["zone"], &project.db()["platform"]], ["us", "ovirt"]);
        assert_eq!(project.aliases("deleted_on_destroy"), ["boot", "data", "logs"]);
        project.change(&with("us", "memory = \"8GiB\""), &["live: memory from 4GiB to 8GiB"]);
        project.change(&with("us", "cpu_cores = 2"), &["staged: cpu_cores from 1 to 2"]);
        let claim = estate.root.get(&format!("/claims/{}", project.db()["id"].as_str().unwrap()));
        assert_eq!((&claim["cpus"], &claim["memory"]), (&json!(2), &json!(8 * GIB)));
        project.run("plan -destroy").fails().says("delete-protected");
        project.run("plan -replace=glebe_vm.db").fails().says("delete-protected");

        project.apply(&with("eu", "delete_protected = false")).says("stays in zone `us`");
        assert_eq!((estate.census(), engine.boots("db").len(), engine.take_harm()), ([vec![], vec!["db".to_owned()]], 1, Vec::new()));
        engine.attach_new_disk("db", "foreign");
        project.run("apply -auto-approve -replace=glebe_vm.db").succeeds();
        assert_eq!((&project.db()["zone"], engine.disk_names()), (&json!("eu"), vec!["foreign".to_owned()]));
        project.destroy().succeeds();
        assert_eq!(estate.engines[0].disk_names(), [""; 0]);
        estate.assert_books_balance();
    }

    fn a_plan_fails_while_a_vms_zone_is_away(project) {
        let mut estate = Estate::for_users_of(&project.lab);
        project.apply(&vm(""));
        estate.eu.kill();
        project.run("plan").fails().says("Cannot refresh VM `db`").says("zone `eu`").omits("will be created");
        estate.eu.revive();
        project.assert_settled();
        project.lab.glebe("zone delete eu --force").succeeds();
        project.run("plan").fails().says("no longer linked").omits("will be created");

        estate.root.adopt(&estate.eu, json!({}));
        estate.root.serve_users_of(&project.lab, &estate.root.new_token("other", "operator", Some("other")));
        project.run("plan").fails().says("has no record of a VM").omits("will be created");
        estate.eu.serve_users_of(&project.lab, &estate.eu.token);
        project.run("plan").fails().says("is on another site");
    }

    fn a_plan_says_why_no_zone_takes_a_vm(project) {
        let requiring = |condition: &str| vm(&format!("placement {{; requires = [{condition:?}]; }}"));
        project.refuses(&requiring("region=eu")).says("the platform `ovirt` has no `placement`");
        let estate = Estate::for_users_of(&project.lab);
        project.refuses(&requiring("region")).says("has none of").points_at("requires =");
        let refusal = project.refuses(&requiring("region=mars")).says("no zone suits it").points_at("requires =");
        refusal.says("eu: unsuitable: `region=mars` does not hold: it has `region=eu`");
        project.refuses(&vm("os_type = \"rhel_99\"")).says("there is no `os_type` `rhel_99`").points_at("os_type =");
        project.refuses("data \"glebe_template\" \"t\" { name = \"debian12\" }").says("A zone has no such listing");

        (0..8).for_each(|n| drop(estate.root.expect(201, &format!("PUT /claims/c{n}"), super::claim(1, 510))));
        project.configure(&vm("memory = \"4GiB\"")).run("plan").succeeds().says("no zone has room for it now");
        project.try_apply().fails().says("no zone has room for it").says("eu: full");
        assert_eq!((project.db(), estate.census().concat()), (json!(null), Vec::new()));
    }

    fn an_apply_that_is_killed_or_interrupted_is_taken_up_by_the_next(project) {
        let estate = Estate::for_users_of(&project.lab);
        for signal in [Signal::KILL, Signal::INT] {
            interrupt(project.configure(&vm("delete_protected = false")), &estate, signal);
            std::fs::remove_file(project.lab.home().join(".terraform.tfstate.lock.info")).ok();
            project.apply(&vm("delete_protected = false"));
            assert_eq!((estate.census().concat(), project.aliases("deleted_on_destroy")), (vec!["db".to_owned()], vec!["boot".to_owned(), "data".to_owned()]));
            assert_eq!(estate.engines[0].take_harm(), Vec::new());
            project.destroy().succeeds();
            estate.engines[0].take_harm();
        }
        // Once its id is stored, a VM is nobody else's to take up.
        project.apply(&vm(""));
        project.run("state rm glebe_vm.db").succeeds();
        project.run("plan").fails().says("it already exists");
        project.run("import glebe_vm.db db").succeeds();
        project.assert_settled();
    }

    fn an_unfinished_vm_is_taken_up_only_by_its_own_state(project) {
        let estate = Estate::for_users_of(&project.lab);
        let in_eu = vm(r#"placement {; requires = ["region=eu"]; }"#);
        project.configure(&in_eu).run("workspace new other").succeeds();
        project.run("plan -out=early").succeeds();
        project.run("workspace select default").succeeds();
        estate.engines[0].faults().add(Fault::error(500, "Broken.").method("PUT").skip(1));
        project.try_apply().fails().says("the next apply finishes it");

        let nobodys = json!({ "spec": { "name": "db", "template": { "name": "debian12" } }, "provisional": true });
        let (_, refusal) = estate.root.call("PUT /vms/w", &nobodys);
        assert!(refusal.to_string().contains("another state or a zone is making it"), "{refusal}");
        project.run("workspace select other").succeeds();
        for command in ["plan", "apply early"] {
            project.run(command).fails().says("another state or a zone is making it");
        }
        project.run("workspace select default").succeeds();
        project.refuses(&vm("delete_protected = false")).says("was begun with");
        project.apply(&in_eu).says("exists, and will be finished");
        assert_eq!(estate.census().concat(), ["db"]);
    }

    fn a_link_is_a_resource(project) {
        let (root, child) = (Zone::start("root", ""), Zone::on(&project.lab, "eu", ""));
        root.serve_users_of(&project.lab, &root.token);
        let link = |name: &str, more: &str| {
            format!("resource \"glebe_zone\" \"eu\" {{; name = {name:?}; url = {:?}; token_wo = {:?}; {more}; }}; ", child.url, child.token)
        };
        project.apply(&link("eu", "weight_scale = 0.1"));
        assert_eq!((&root.get("/zones/eu")["weight_scale"], &project.stored("glebe_zone.eu")["id"]), (&json!(0.1), &child.get("/whoami")["id"]));
        assert!(!project.state_text().contains(&child.token));
        project.apply(&(link("europe", "weight_offset = -5; token_wo_version = 2") + &vm("delete_protected = false"))).says("1 changed");
        project.run("state rm glebe_zone.eu").succeeds();
        project.run("import glebe_zone.eu europe").succeeds();
        project.apply(&(link("europe", "weight_offset = -5") + &vm("delete_protected = false"))).says("0 changed");
        assert_eq!(project.db()["zone"], "europe");

        project.run("destroy -auto-approve -target=glebe_zone.eu").fails().says("holds 1 VM");
        project.apply(&link("europe", "weight_offset = -5"));
        project.destroy().succeeds();
        assert_eq!(root.column("/zones", "name"), [""; 0]);
    }
}
