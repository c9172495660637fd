//! `glebe_snapshot`.

use glebe_lab::Fault;
use serde_json::json;

use super::{UNPROTECTED, add_vm, id_of, reimport, resource, snapshots_of};
use crate::support::vm;

with_both_clients! {
    fn a_snapshot_is_taken_once_and_never_changes(project) {
        let db = add_vm(project, "db");
        let snapshot = |name: &str, body: &str| resource("snapshot", name, &format!("vm_id = {db:?}; description = {name:?}; {body}"));
        let (warm, cold) = (snapshot("warm", "memory = true"), snapshot("cold", r#"disks = ["data"]"#));
        project.refuses(&(warm.clone() + &cold.replace("data", "date"))).says("no memory to save").says("Did you mean `data`").points_at("disks");
        project.lab.power("db", "start");
        let both = format!("{warm}{cold}");
        let sentences = ["live: take snapshot `warm`", "disruptive: pause the guest while its memory is saved"];
        assert_eq!(project.plan_of("glebe_snapshot.warm", &both).sentences(), sentences);
        project.run("apply saved").succeeds();
        let path = |name: &str| format!("/vms/{db}/snapshots/{}", id_of(project, &format!("glebe_snapshot.{name}")));
        let held = |name: &str| {
            let disks = project.lab.get(&format!("{}/disks", path(name)))["disk"].as_array().unwrap().len();
            json!([project.lab.get(&path(name))["persist_memorystate"], disks])
        };
        assert_eq!([held("warm"), held("cold")], [json!(["true", 2]), json!(["false", 1])]);

        reimport(project, "glebe_snapshot.cold", "db/cold");
        let boot = project.lab.attachment("db", "boot")["id"].clone();
        project.configure(&(snapshot("warm", &format!(r#"disks = ["data", {boot}]"#)) + &cold)).assert_settled();
        let edited = snapshot("warm", "memory = false") + &cold.replace("data", "boot");
        project.refuses(&edited).says("`memory` is fixed").says("`disks` is fixed").points_at("memory");
        project.refuses(&warm).says("delete-protected");
        project.configure(&both).run("plan -replace=glebe_snapshot.cold").fails().says("delete-protected");

        project.lab.faults().add(Fault::error(500, "Internal Engine Error").path("/snapshots").always());
        project.run("plan").fails().says("Cannot refresh snapshot").omits("will be created");
        project.lab.faults().clear();
        project.lab.act("DELETE", &path("warm"), json!(null));
        project.run("plan").fails().says("delete-protected, and was not found").says("terraform state rm");
        project.run("state rm glebe_snapshot.warm").succeeds();
        project.apply(&(warm.clone() + &cold.replace("disks", &format!("{UNPROTECTED}; disks")))).says("1 added, 1 changed");
        project.apply(&warm);
        assert_eq!(snapshots_of(project, "db"), ["warm"]);
        project.run("taint glebe_snapshot.warm").succeeds();
        project.run("plan").fails().says("terraform untaint");
    }

    fn a_protected_snapshot_keeps_its_vm(project) {
        let snapshot = |vm_id: &str| resource("snapshot", "s", &format!(r#"vm_id = {vm_id}; description = "kept""#));
        project.apply(&(vm(UNPROTECTED) + &snapshot("glebe_vm.db.id")));
        project.run("plan -replace=glebe_vm.db").fails().says("would go with it, and is delete-protected");
        project.refuses(&snapshot(&project.db()["id"].to_string())).says("would go with it, and is delete-protected");
    }

    fn a_snapshot_goes_before_the_disk_that_it_holds_is_detached(project) {
        let disk = resource("disk", "tables", &format!(r#"alias = "tables"; size = "1GiB"; format = "raw"; sparse = false; {UNPROTECTED}"#));
        let snapshot = resource("snapshot", "s", &format!(r#"vm_id = glebe_vm.db.id; description = "first day"; {UNPROTECTED}"#));
        let whole = format!("{disk}{snapshot}{}", vm(&format!("{UNPROTECTED}; disk_attachment {{; id = glebe_disk.tables.id; }}")));
        // The raw disk reads as `cow` under the snapshot, which is no drift.
        project.apply(&whole);
        assert_eq!(project.stored("glebe_snapshot.s")["disks"], json!(["boot", "data", "tables"]));
        project.refuses(&format!("{disk}{snapshot}{}", vm(UNPROTECTED))).says("Delete `first day` first");

        let foreign = project.lab.act("POST", &format!("{}/snapshots", project.lab.path("db")), json!({ "description": "by hand" }));
        project.configure(&whole).destroy().fails().says("Delete `by hand` first");
        project.lab.act("DELETE", foreign["href"].as_str().unwrap(), json!(null));
        project.destroy().succeeds();
        assert_eq!((project.lab.vm_names(), project.lab.disk_names()), Default::default());
    }
}
