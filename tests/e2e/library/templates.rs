//! `glebe_template`.

use serde_json::json;

use super::{UNPROTECTED, add_vm, id_of, reimport, resource, sha256, templates, write_qcow2};

with_both_clients! {
    fn one_apply_goes_from_a_file_to_vms_and_one_destroy_back(project) {
        let file = write_qcow2(project, "os.qcow2", 1);
        let vm = |name: &str, body: &str| resource("vm", name, &format!(r#"name = "{name}"; cluster = "Default"; {UNPROTECTED}; {body}"#));
        let image = resource("image", "os", &format!(r#"alias = "os"; source = "os.qcow2"; {UNPROTECTED}"#));
        let seed = vm("seed", r#"template = "Blank"; power = "stopped"; disk_attachment {; id = glebe_image.os.id; bootable = true; }"#);
        let template = |body: &str| resource("template", "os", &format!(r#"name = "os"; {UNPROTECTED}; {body}"#));
        let vms = vm("full", r#"template_id = glebe_template.os.id; disk_attachment {; alias = "os"; size = "2GiB"; }"#)
            + &vm("thin", "template_id = glebe_template.os.id; clone = false");
        let whole = format!("{image}{seed}{}{vms}", template("vm_id = glebe_vm.seed.id"));
        project.apply(&whole).says("5 added");
        assert_eq!(project.lab.disk_names(), ["os@full", "os@seed", "os@thin"]);
        for name in ["full", "thin"] {
            let disk = project.lab.attachment(name, "os");
            assert_eq!(project.lab.disk_content(disk["id"].as_str().unwrap()).unwrap().sha256, sha256(&file));
            assert_eq!([&disk["bootable"], &project.lab.vm(name)["status"]], ["true", "up"]);
        }
        assert_eq!(project.lab.boots("seed").len(), 0);
        project.destroy().succeeds();
        assert_eq!((project.lab.disk_names(), project.lab.vm_names(), templates(project)), Default::default());

        // The template outlives its VM and the image, and its disk is no obstacle to another of that alias.
        project.configure(&whole).try_apply().succeeds();
        project.apply(&format!("{}{vms}", template(""))).says("0 added, 0 changed, 2 destroyed");
        project.apply(&format!("{image}{}{vms}", template(""))).says("1 added, 0 changed, 0 destroyed");
        project.apply(&format!("{}{vms}", template("")));
        project.apply(&format!("{}{}{vms}", resource("disk", "os", r#"alias = "os"; size = "1GiB""#), template("")));
    }

    fn a_template_and_its_version_change_in_place(project) {
        let (seed, other) = (add_vm(project, "seed"), add_vm(project, "other"));
        project.lab.act("PUT", &format!("/vms/{seed}"), json!({ "delete_protected": true }));
        let version = |body: &str| resource("template", "v2", &format!("vm_id = {other:?}; base_template_id = glebe_template.base.id; {body}"));
        let base = |body: &str| resource("template", "base", &format!("vm_id = {seed:?}; seal = true; {body}"));
        project.apply(&(base(r#"name = "app"; description = "first""#) + &version(r#"version_name = "may"; cluster = "Edge""#)));
        assert_eq!(templates(project), ["app/1", "app/2"]);
        assert_eq!(project.lab.templates().iter().filter(|found| found.sealed).count(), 1);
        let state = project.stored("glebe_template.v2");
        assert_eq!(json!([state["name"], state["version"], state["cluster"]]), json!(["app", 2, "Edge"]));

        let path = format!("/templates/{}", id_of(project, "glebe_template.base"));
        project.lab.act("PUT", &path, json!({ "description": "drifted" }));
        let (renamed, june) = (base(r#"name = "shop"; description = "first""#), version(r#"version_name = "june""#));
        let sentences = ["live: name from `app` to `shop`", "live: change the description"];
        let wanted = format!("{renamed}{june}");
        assert_eq!(project.plan_of("glebe_template.base", &wanted).sentences(), sentences);
        project.apply(&wanted).says("0 added, 2 changed, 0 destroyed");
        assert_eq!(templates(project), ["shop/1", "shop/2"]);
        assert_eq!([&project.lab.get(&path)["description"], &project.lab.get(&path)["delete_protected"]], ["first", "false"]);

        let recopied = wanted.replacen(&seed, &other, 1).replace("seal = true", "seal = false");
        project.refuses(&(renamed.clone() + &version(r#"cluster = "Default""#))).says("`cluster` is fixed").points_at("cluster");
        project.refuses(&recopied).says("`vm_id` is fixed").says("`seal` is fixed").points_at("vm_id");
        project.refuses(&(renamed.clone() + &version(r#"name = "own""#))).says("the name of its base").points_at("name");
        project.refuses(&renamed).says("delete-protected");
        project.configure(&wanted).run("plan -replace=glebe_template.v2").fails().says("delete-protected");
        reimport(project, "glebe_template.v2", "shop/june");
        reimport(project, "glebe_template.base", "shop/1");

        project.lab.act("DELETE", &format!("/templates/{}", id_of(project, "glebe_template.v2")), json!(null));
        project.run("plan").fails().says("delete-protected, and was not found").says("terraform state rm");
        project.run("state rm glebe_template.v2").succeeds();
        project.apply(&wanted).says("1 added, 0 changed, 0 destroyed");
        project.run("taint glebe_template.base").succeeds();
        project.run("plan").fails().says("terraform untaint");
    }

    fn a_system_that_needs_a_tpm_becomes_a_template(project) {
        let seed = crate::support::vm(r#"os_type = "windows_11"; cpu_cores = 2; memory = "4GiB"; firmware = "uefi"; tpm = true; power = "stopped""#);
        project.apply(&(seed + &resource("template", "win", r#"name = "win"; vm_id = glebe_vm.db.id; description = "whole""#)));
        let made = project.lab.get(&format!("/templates/{}?all_content=true", id_of(project, "glebe_template.win")));
        assert_eq!([&made["description"], &made["tpm_enabled"]], ["whole", "true"]);
    }

    fn a_template_in_use_is_refused_at_once(project) {
        let seed = add_vm(project, "seed");
        project.apply(&resource("template", "os", &format!(r#"name = "os"; vm_id = {seed:?}; {UNPROTECTED}"#)));
        let thin = json!({ "name": "thin", "cluster": { "name": "Default" }, "template": { "name": "os" }, "delete_protected": true });
        project.lab.act("POST", "/vms", thin);
        for plan in ["plan -destroy", "plan -replace=glebe_template.os"] {
            project.run(plan).fails().says("thin copies that are delete-protected: `thin`");
        }
        project.lab.act("PUT", &project.lab.path("thin"), json!({ "delete_protected": false }));
        project.lab.journal().clear();
        project.destroy().fails().says("the following VMs: thin").says("Destroy them first");
        assert_eq!(project.lab.writes().len(), 1);
    }

    fn a_template_that_cannot_be_made_is_a_plan_error(project) {
        let (busy, idle, debian) = (add_vm(project, "busy"), add_vm(project, "idle"), project.lab.id("templates", "debian12"));
        project.lab.power("busy", "start");
        let cases = [
            (format!(r#"name = "a"; vm_id = {busy:?}"#), "only a stopped VM can be copied"),
            (r#"name = "b"; vm_id = "idle""#.into(), "there is no VM with id `idle`"),
            (r#"name = "c""#.into(), "it has no `vm_id`"),
            (format!(r#"name = "d d"; vm_id = {idle:?}"#), "`d d` must be 1 to 64"),
            (format!(r#"name = "debian12"; vm_id = {idle:?}"#), "it already exists"),
            (format!(r#"name = "e"; cluster = "Edgy"; vm_id = {idle:?}"#), "Did you mean `Edge`"),
            (format!("base_template_id = {debian:?}; vm_id = {idle:?}"), "it has no `version_name`"),
            (format!(r#"base_template_id = "x"; version_name = "f"; vm_id = {idle:?}"#), "no template with id `x`"),
        ];
        let all: String = cases.iter().enumerate().map(|(n, (body, _))| resource("template", &format!("t{n}"), body)).collect();
        cases.iter().fold(project.refuses(&all).points_at("vm_id"), |output, (_, fault)| output.says(fault));
        assert_eq!(project.lab.take_harm(), []);
    }
}
