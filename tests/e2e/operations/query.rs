//! `terraform query`.

use glebe_lab::Fault;
use serde_json::{Value, json};

use super::on_terraform;
use crate::support::{Output, Project};

fn list(kind: &str, name: &str, arguments: &str, filters: &str) -> String {
    format!("list \"glebe_{kind}\" \"{name}\" {{; provider = glebe; {arguments}; config {{; {filters}; }}; }}; ")
}

fn query(project: &Project, lists: &str, arguments: &str) -> Output {
    project.lab.write("main.tfquery.hcl", &lists.replace(';', "\n"));
    project.run(&format!("query {arguments}"))
}

/// What the list of that address found, in the output of `query -json`.
fn found(output: &Output, address: &str) -> Vec<Value> {
    let events = output.stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    events.map(|mut event| event["list_resource_found"].take()).filter(|found| found["address"] == address).collect()
}

#[test]
#[ignore = "needs Terraform"]
fn filters_choose_what_is_listed() {
    on_terraform(3, |project| {
        let lab = &project.lab;
        lab.add_data_center("West", "West1", &[]);
        lab.act(
            "POST",
            "/vms",
            json!({ "name": "db", "cluster": { "name": "West1" }, "template": { "name": "Blank" } }),
        );
        lab.act("POST", "/tags", json!({ "name": "prod" }));
        for name in ["vm0002", "db"] {
            lab.act("POST", &format!("{}/tags", lab.path(name)), json!({ "name": "prod" }));
        }
        let free = lab.add_disk("data");
        lab.add_disk("spare");
        lab.attach_new_disk("vm0001", "scratch");
        let cases: [(_, _, _, &[&str]); 9] = [
            ("vm", "", "", &["db", "vm0001", "vm0002", "vm0003"]),
            ("vm", "", r#"name = "vm*""#, &["vm0001", "vm0002", "vm0003"]),
            ("vm", "", r#"name = "vm""#, &[]),
            ("vm", "", r#"cluster = "West1""#, &["db"]),
            ("vm", "", r#"tag = "prod""#, &["db", "vm0002"]),
            ("vm", "include_resource = true", r#"tag = "prod"; name = "vm000?""#, &["vm0002"]),
            ("vm", "limit = 2", "", &["db", "vm0001"]),
            ("disk", "", r#"alias = "s*""#, &["scratch", "spare"]),
            ("disk", "include_resource = true", "unattached = true", &["data", "spare"]),
        ];
        let lists =
            cases.iter().enumerate().map(|(n, (kind, head, filters, _))| list(kind, &format!("q{n}"), head, filters));
        let output = query(project, &lists.collect::<String>(), "-json").succeeds().says("Only 2 of 4 matches");
        for (n, (kind, _, filters, names)) in cases.iter().enumerate() {
            let results = found(&output, &format!("list.glebe_{kind}.q{n}"));
            assert_eq!(
                results.iter().map(|result| &result["display_name"]).collect::<Vec<_>>(),
                names.iter().collect::<Vec<_>>(),
                "{filters}"
            );
        }
        let (vm, disk) = (&found(&output, "list.glebe_vm.q5")[0], &found(&output, "list.glebe_disk.q8")[0]);
        assert_eq!([&vm["identity"]["id"], &disk["identity"]["id"]], [&lab.id("vms", "vm0002"), &free]);
        assert_eq!([&vm["resource_object"]["status"], &disk["resource_object"]["size"]], ["running", "1GiB"]);

        query(project, &list("vm", "a", "", r#"cluster = "Defualt""#), "").fails().says("Did you mean `Default`?");
        lab.faults().add(Fault::error(403, "not yours").path(&lab.id("vms", "vm0002")).always());
        query(project, &list("vm", "a", "include_resource = true", ""), "").fails().says("not yours");
        assert_eq!(lab.writes(), [""; 0]);
    });
}

#[test]
#[ignore = "needs Terraform"]
fn generated_configuration_imports_with_no_change_and_no_write() {
    on_terraform(12, |project| {
        let lab = &project.lab;
        lab.power("vm0002", "shutdown");
        lab.act("PUT", &lab.path("vm0003"), json!({ "description": "a \"${quoted}\" %{word}", "comment": "é" }));
        lab.act(
            "PUT",
            &format!("{}?next_run=true", lab.path("vm0004")),
            json!({ "cpu": { "topology": { "cores": 2 } } }),
        );
        lab.add_disk("spare");
        let lists = list("vm", "all", "", "") + &list("disk", "free", "", "unattached = true");
        query(project, &lists, "-generate-config-out=generated.tf").succeeds();
        project.apply("").says("13 imported, 0 added, 0 changed, 0 destroyed");
        assert_eq!(project.stored("glebe_vm.all_3")["reboot_required"], true);
        assert_eq!(lab.writes(), [""; 0]);
    });
}
