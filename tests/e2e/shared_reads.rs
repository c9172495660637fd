//! What a refresh and a creation of many VMs ask of the engine.

use serde_json::json;

use crate::support::{Client, GIB, Lab, Project, vm};

const DEVICES: &str = r#"disk_attachment {; alias = "boot"; }; nic {; name = "nic1"; vnic_profile = "ovirtmgmt"; }"#;

/// A project that has imported the first `own` VMs of an estate.
fn importing(own: usize, estate: usize) -> Project {
    let project = Project::with_vms(Client::Tofu, estate);
    let resource = vm(&format!(r#"name = format("vm%04d", count.index + 1); count = {own}; {DEVICES}"#));
    let import = |index| {
        format!(r#"import {{; to = glebe_vm.db[{index}]; id = "vm{:04}?disks=boot&nics=nic1"; }}; "#, index + 1)
    };
    project.configure(&format!("{resource}{}", (0..own).map(import).collect::<String>())).try_apply().succeeds();
    project.configure(&resource);
    project
}

/// The paths that a plan without changes asks the API for.
fn reads_of_a_plan(project: &Project) -> Vec<String> {
    project.lab.journal().clear();
    project.assert_settled();
    let paths = project.lab.journal().requests().into_iter().map(|request| request.path);
    paths.filter(|path| path.contains("/api")).collect()
}

fn count(paths: &[String], part: &str) -> usize {
    paths.iter().filter(|path| path.contains(part)).count()
}

#[test]
fn one_vm_in_a_large_estate_costs_one_read() {
    let project = importing(1, 600);
    let paths = reads_of_a_plan(&project);
    assert_eq!((count(&paths, "/vms/"), count(&paths, "/vms?"), count(&paths, "/disks")), (1, 0, 0), "{paths:#?}");
}

#[test]
fn a_few_vms_do_not_list_a_large_estate() {
    let project = importing(20, 600);
    let paths = reads_of_a_plan(&project);
    assert_eq!((count(&paths, "sortby"), count(&paths, "/disks")), (0, 0), "{paths:#?}");
}

#[test]
fn a_large_refresh_pages_through_the_estate_and_sees_what_single_reads_see() {
    let project = importing(60, 520);
    // These sort behind the first page.
    let names = (1..=520).filter(|number| *number > 60).take(460).map(|number| (number, format!("a{number}")));
    for (number, name) in names {
        let (_, found) = project.lab.operator().call("GET", &format!("/vms?search=name%3Dvm{number:04}"), json!(null));
        let path = format!("/vms/{}", found["vm"][0]["id"].as_str().unwrap());
        assert_eq!(project.lab.operator().call("PUT", &path, json!({ "name": name })).0, 200);
    }
    let stored = project.state_text();
    let paths = reads_of_a_plan(&project);
    assert_eq!((count(&paths, "sortby"), count(&paths, "/disks")), (2, 1), "{paths:#?}");
    assert!(count(&paths, "/vms") <= 2 + 520 / 20, "{paths:#?}");
    project.run("apply -auto-approve -refresh-only").succeeds().says("No changes");

    // Whichever way each VM is read, drift shows and only a VM that is really gone is made anew.
    for number in 1..=59 {
        let path = format!("{}?next_run=true", project.lab.path(&format!("vm{number:04}")));
        project.lab.act("PUT", &path, json!({ "memory": 2 * GIB }));
    }
    project.run("apply -auto-approve -refresh-only").succeeds();
    let staged = |state: &str| state.replace(' ', "").matches(r#""reboot_required":true"#).count();
    assert_eq!((staged(&stored), staged(&project.state_text())), (0, 59));
}

#[test]
fn an_ordinary_user_shares_reads_too() {
    let project = Project::new(Client::Tofu);
    let access = project.lab.access();
    project.lab.log_in_as(&access.user_name, &access.user_password);
    project.apply(&vm(&format!(r#"name = "vm${{count.index}}"; count = 30; clone = false; {DEVICES}"#)));
    let paths = reads_of_a_plan(&project);
    // The first try asks for tags, which the engine denies such a user.
    assert!((1..=2).contains(&count(&paths, "sortby")), "{paths:#?}");
    assert!(count(&paths, "/vms") < 20, "{paths:#?}");
    project.run("apply -auto-approve -refresh-only").succeeds();
    assert_eq!(project.db()["ip_addresses"].as_array().unwrap().len(), 1);
}

#[test]
fn a_command_for_one_vm_does_not_list_the_estate() {
    let lab = Lab::with_vms(30);
    lab.glebe("vm migrate vm0007 --yes").succeeds();
    let requests = lab.journal().requests();
    let mut listings = requests.iter().filter(|it| it.path.ends_with("/vms") || it.path.contains("/vms?"));
    assert!(listings.all(|it| it.path.contains("vm0007")), "{requests:#?}");
    lab.glebe("vm migrate vm007 --yes").fails().says("Did you mean `vm0007`");
}
