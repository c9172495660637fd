//! On a protected VM, CPU and memory change live where the engine can, and are staged where it cannot.

use glebe_lab::ovirt::Behaviour;
use serde_json::json;

use crate::support::{GIB, vm};

with_both_clients! {
    fn what_can_be_live_is_live(project) {
        project.apply(&vm(r#"memory = "2GiB"; cpu_sockets = 2"#));
        let grown = ["live: cpu_sockets from 2 to 4", "live: memory from 2GiB to 4GiB", "live: guaranteed_memory from 2GiB to 3GiB"];
        project.change(&vm(r#"memory = "4GiB"; guaranteed_memory = "3GiB"; cpu_sockets = 4"#), &grown);
        let found = project.lab.vm("db");
        assert_eq!([&found["memory"], &found["cpu"]["topology"]["sockets"]], ["4294967296", "4"]);
        assert_eq!((project.db()["reboot_required"].as_bool(), project.lab.take_harm()), (Some(false), vec![]));
    }

    fn cpus_that_a_guest_may_not_give_up_or_has_no_room_for_are_staged(project) {
        project.apply(&vm(r#"os_type = "windows_2022"; cpu_sockets = 4"#));
        project.change(&vm("cpu_sockets = 2"), &["staged: cpu_sockets from 4 to 2"]);
        project.change(&vm(r#"cpu_sockets = 2; memory = "2GiB""#), &["live: memory from 1GiB to 2GiB"]);
        assert_eq!([&project.lab.vm("db"), &project.lab.next_run("db")].map(|it| it["cpu"]["topology"]["sockets"].clone()), ["4", "2"]);
        assert_eq!(project.plan(&vm("cpu_sockets = 17")).sentences(), ["staged: cpu_sockets from 2 to 17"]);
    }

    fn every_kind_of_write_keeps_the_devices_that_others_have_staged(project) {
        crate::library::write_iso(project, "tools.iso");
        let with_cd = |body: &str| format!(r#"resource "glebe_image" "cd" {{; alias = "tools"; source = "tools.iso"; }}; {}"#, vm(body));
        project.apply(&with_cd(r#"os_type = "rhel_9x64"; firmware = "uefi""#));
        let (lab, path) = (&project.lab, project.lab.path("db"));
        let devices = || lab.get(&format!("{path}?all_content=true"));
        let has_sound = devices()["soundcard_enabled"] == "true";
        let theirs = json!({ "console": { "enabled": true }, "soundcard_enabled": !has_sound, "tpm_enabled": true });
        lab.act("PUT", &format!("{path}?next_run=true"), theirs);

        let host = project.db()["host"].clone();
        let writes = format!(r#"description = "d"; cdrom = "tools"; pinned_hosts = [{host}]; memory = "2GiB"; cpu_cores = 2"#);
        project.apply(&with_cd(&writes));
        let pending = ["cpu_cores from 1 to 2", "tpm from false to true", "console, staged outside Glebe", "sound, staged outside Glebe"];
        assert_eq!(project.db()["pending_changes"], json!(pending));

        lab.glebe("vm reboot --pending --yes").succeeds();
        let found = devices();
        assert_eq!([&found["console"]["enabled"], &found["tpm_enabled"]], ["true", "true"]);
        assert_eq!(found["soundcard_enabled"] == "true", !has_sound);
    }

    fn what_the_engine_forgets_at_staging_is_named_and_put_back(project) {
        project.apply(&vm(r#"power = "stopped""#));
        project.lab.act("PUT", &project.lab.path("db"), json!({ "cpu_shares": 2048 }));
        project.apply(&vm(r#"power = "running""#));
        let loss = "staged: lose `cpu_shares`, unless it is Glebe that next stops or reboots the VM";
        for (cores, order) in [(2, "reboot db"), (3, "shutdown db"), (4, "stop db")] {
            let change = format!("cpu_cores from {} to {cores}", cores - 1);
            project.change(&vm(&format!("cpu_cores = {cores}")), &[&format!("staged: {change}"), loss]);
            assert_eq!(project.db()["pending_changes"], json!([change]));
            project.lab.glebe(&format!("vm {order} --yes")).succeeds();
            project.lab.glebe("vm start db").succeeds();
            let booted = project.lab.boots("db").pop().unwrap();
            assert_eq!((booted.cpus, &project.lab.vm("db")["cpu_shares"]), (cores, &json!("2048")), "{order}");
        }
        project.apply(&vm("cpu_cores = 5"));
        project.lab.set_behaviour("db", Behaviour::IgnoresShutdown);
        project.lab.glebe("vm shutdown db --yes --timeout 1s").fails().says("did not shut down").says("CPU shares are 2048");
    }

    fn the_rest_is_staged_until_a_reboot(project) {
        project.apply(&vm(r#"memory = "4GiB""#));
        let staged = [
            "staged: cpu_sockets from 1 to 2",
            "staged: cpu_cores from 1 to 2",
            "staged: memory from 4GiB to 2GiB",
            "staged: guaranteed_memory from 4GiB to 2GiB, to fit memory",
        ];
        project.change(&vm(r#"memory = "2GiB"; cpu_sockets = 2; cpu_cores = 2"#), &staged);
        assert_eq!([&project.lab.vm("db")["memory"], &project.lab.next_run("db")["memory"]], ["4294967296", "2147483648"]);
        assert_eq!((&project.db()["reboot_required"], &project.db()["pending_changes"][2]), (&json!(true), &json!("memory from 4GiB to 2GiB")));
        assert_eq!(project.lab.take_harm(), []);

        project.lab.glebe("vm reboot --pending --yes").succeeds();
        project.try_apply().succeeds().says("0 changed");
        assert_eq!((&project.db()["reboot_required"], &project.db()["pending_changes"]), (&json!(false), &json!([])));
        assert_eq!(project.lab.boots("db").last().map(|boot| (boot.memory, boot.cpus)), Some((2 * GIB, 4)));
    }

    fn memory_that_the_engine_cannot_plug_is_staged(project) {
        project.apply(&vm(""));
        project.change(&vm(r#"memory = "1100MiB""#), &["staged: memory from 1GiB to 1100MiB"]);
        let past_the_maximum = ["staged: memory from 1100MiB to 8GiB", "staged: maximum_memory from 4GiB to 32GiB, to fit memory"];
        project.change(&vm(r#"memory = "8GiB""#), &past_the_maximum);
        project.change(&vm(r#"memory = "8GiB"; cpu_sockets = 2"#), &["staged: cpu_sockets from 1 to 2"]);
        project.change(&vm(r#"memory = "2GiB"; cpu_sockets = 2"#), &["live: memory from 8GiB to 2GiB", "live: maximum_memory from 32GiB to 4GiB, to fit memory"]);
        assert_eq!(project.lab.vm("db")["memory"], "2147483648");
        assert_eq!(project.db()["pending_changes"], json!(["cpu_sockets from 1 to 2"]));
    }

    fn later_changes_keep_what_anyone_has_staged(project) {
        project.apply(&vm(""));
        project.change(&vm("cpu_cores = 2"), &["staged: cpu_cores from 1 to 2"]);
        let theirs = json!({ "time_zone": { "name": "Europe/Moscow" }, "memory_policy": { "max": 8 * GIB } });
        project.lab.act("PUT", &format!("{}?next_run=true", project.lab.path("db")), theirs);

        project.change(&vm(r#"cpu_cores = 2; comment = "x"; memory = "2GiB""#), &["live: change the comment", "live: memory from 1GiB to 2GiB"]);
        let next = project.lab.next_run("db");
        assert_eq!([&next["cpu"]["topology"]["cores"], &next["time_zone"]["name"], &next["memory_policy"]["max"]], ["2", "Europe/Moscow", "8589934592"]);
        assert_eq!(project.db()["pending_changes"][2], "time_zone, staged outside Glebe");
    }

    fn taking_a_staged_change_back_needs_no_reboot(project) {
        project.apply(&vm(""));
        project.apply(&vm("cpu_cores = 2"));
        project.change(&vm("cpu_cores = 1"), &["live: cpu_cores from 2 to 1"]);
        assert_eq!(project.lab.vm("db")["next_run_configuration_exists"], "true");
        assert_eq!(project.db()["reboot_required"], false);
        project.change(&vm(r#"comment = "x""#), &["live: change the comment"]);
    }

    fn a_hot_plug_that_fails_with_200_is_an_error(project) {
        project.apply(&vm(""));
        project.lab.set_behaviour("db", Behaviour::HotPlugFails);
        let id = project.db()["id"].as_str().unwrap().to_owned();
        let output = project.configure(&vm(r#"memory = "2GiB""#)).try_apply().fails().points_at("memory");
        output.says(&format!("Cannot update VM `db` ({id}) while changing its CPU, memory")).says("did not change memory from 1GiB to 2GiB").says("Failed to hot set");
        assert_eq!(project.db()["memory"], "1GiB");

        project.lab.clear_behaviour("db", Behaviour::HotPlugFails);
        project.change(&vm(r#"memory = "2GiB""#), &["live: memory from 1GiB to 2GiB"]);
    }

    fn a_success_without_effect_is_an_error(project) {
        project.apply(&vm(""));
        project.lab.faults().add(glebe_lab::Fault::error(200, "ignored").method("PUT").always());
        project.configure(&vm(r#"comment = "x""#)).try_apply().fails().says("reported success, but the change is not there").points_at("comment");
    }
}
