//! A guest restarts only with permission, only once, only gracefully, and only if the plan said so.

use glebe_lab::Fault;
use glebe_lab::ovirt::Behaviour;
use glebe_lab::ovirt::HarmKind::Shutdown;

use crate::support::{GIB, vm};

fn unprotected(body: &str) -> String {
    vm(&format!("reboot_protected = false; {body}"))
}

with_both_clients! {
    fn several_changes_share_one_graceful_restart(project) {
        project.apply(&vm(r#"memory = "2GiB"; guaranteed_memory = "1GiB""#));
        let announced = [
            "live: grow disk `data` from 20GiB to 30GiB",
            "disruptive: restart the VM once, gracefully",
            "disruptive: disk `data`: interface from virtio_scsi to sata",
            "disruptive: cluster from `Default` to `Edge`, dropping any affinity and host pinning",
            "disruptive: memory from 2GiB to 1GiB",
        ];
        let body = r#"cluster = "Edge"; memory = "1GiB"; disk_attachment {; alias = "data"; interface = "sata"; size = "30GiB"; }"#;
        project.change(&vm(&format!("reboot_protected = false; {body}")), &announced);
        assert_eq!(project.lab.take_harm(), [Shutdown]);
        assert_eq!(project.lab.boots("db").iter().map(|boot| boot.memory / GIB).collect::<Vec<_>>(), [2, 1]);
        assert_eq!([&project.db()["host"], &project.db()["status"], &project.lab.vm("db")["comment"]], ["edge1", "running", ""]);
    }

    fn what_cannot_be_staged_is_refused_on_a_protected_vm(project) {
        project.apply(&vm(""));
        project.refuses(&vm(r#"cluster = "Edge""#)).says("reboot-protected").says("without stopping the VM").points_at("cluster");
        project.refuses(&vm(r#"disk_attachment {; alias = "data"; interface = "virtio"; }"#)).says("reboot_protected = false").points_at("interface");
        project.lab.power("db", "shutdown");
        project.change(&vm(r#"cluster = "Edge""#), &["live: cluster from `Default` to `Edge`, dropping any affinity and host pinning"]);
        assert_eq!(project.lab.vm("db")["status"], "down");
    }

    fn lifting_the_guard_restarts_nothing(project) {
        project.apply(&vm(""));
        project.apply(&vm("cpu_cores = 2"));
        project.change(&unprotected("cpu_cores = 2"), &[]);
        project.change(&unprotected(r#"cpu_cores = 2; memory = "2GiB""#), &["live: memory from 1GiB to 2GiB"]);
        assert_eq!((project.lab.take_harm(), project.db()["reboot_required"].as_bool()), (vec![], Some(true)));
    }

    fn a_guest_that_will_not_stop_keeps_its_power(project) {
        project.apply(&vm(""));
        project.lab.set_behaviour("db", Behaviour::IgnoresShutdown);
        let wanted = unprotected(r#"cpu_cores = 2; timeouts {; shutdown = "300ms"; }"#);
        project.configure(&wanted).try_apply().fails().says("did not shut down within 300ms, and its power was not cut");
        assert_eq!((project.lab.take_harm(), project.lab.writes().iter().filter(|write| write.ends_with("/shutdown")).count()), (vec![], 1));

        project.lab.clear_behaviour("db", Behaviour::IgnoresShutdown);
        project.apply(&wanted);
        assert_eq!([&project.lab.vm("db")["cpu"]["topology"]["cores"], &project.lab.vm("db")["status"]], ["2", "up"]);
    }

    fn a_change_that_fails_while_the_vm_is_down_does_not_leave_it_down(project) {
        project.apply(&vm(""));
        project.lab.faults().add(Fault::error(400, "No such interface.").method("PUT").path("diskattachments"));
        let output = project.configure(&unprotected(r#"disk_attachment {; alias = "data"; interface = "sata"; }"#)).try_apply().fails();
        output.says("No such interface.").says("has been started again").points_at("interface");
        assert_eq!([&project.lab.vm("db")["status"], &project.lab.vm("db")["comment"]], ["up", ""]);
    }

    fn hardware_that_no_host_takes_is_put_back(project) {
        project.apply(&vm(""));
        let output = project.configure(&unprotected(r#"memory = "900GiB"; guaranteed_memory = "900GiB""#)).try_apply().fails();
        output.says("no host").says("settings were put back").says("has been started again");
        assert_eq!([&project.lab.vm("db")["status"], &project.lab.vm("db")["memory"]], ["up", "1073741824"]);
    }

    fn apply_stops_if_the_world_has_made_it_more_harmful(project) {
        project.apply(&vm(r#"power = "stopped""#));
        for (body, impact) in [("cpu_cores = 2", "staged"), ("cpu_cores = 2; reboot_protected = false", "disruptive")] {
            assert_eq!(project.plan(&vm(body)).sentences(), ["live: cpu_cores from 1 to 2"]);
            project.lab.power("db", "start");
            project.lab.journal().clear();
            project.run("apply saved").fails().says(&format!("changed after the plan was made, and this would now be {impact}"));
            assert_eq!(project.lab.writes(), [""; 0]);
            project.lab.power("db", "shutdown");
        }
    }

    fn a_paused_guest_is_never_asked_to_shut_down(project) {
        project.apply(&vm(r#"power = "stopped""#));
        project.lab.act("POST", &format!("{}/start", project.lab.path("db")), serde_json::json!({ "pause": true }));
        project.refuses(&vm(r#"power = "stopped""#)).says("its status is `paused`").says("glebe vm stop db");
    }
}
