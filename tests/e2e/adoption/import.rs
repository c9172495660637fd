//! `glebe vm import`.

use std::fs;

use glebe_lab::Fault;
use serde_json::json;

use super::{add_blank_vm, assert_only_imports, varied, words_of};
use crate::support::{Client, GIB, Lab, Project, vm};

fn two_hundred_varied_vms_import_without_a_change(client: Client) {
    let project = Project::with_options(client, varied(200));
    let lab = &project.lab;
    fs::remove_file(lab.home().join("versions.tf")).unwrap();
    lab.journal().clear();
    lab.glebe("vm import --out vms.tf")
        .succeeds()
        .says("Wrote 200 VMs")
        .says("owns no disks")
        .says("`power` is left out");
    let text = words_of(lab, "vms.tf");
    let expected = [
        r#"resource "glebe_vm" "db_1" { name = "db_1" cluster = "Default" template = "app" clone = false"#,
        r#"resource "glebe_vm" "сервер""#,
        r#"memory = "777MiB""#,
        r#"tags = ["prod", "team.a-1"]"#,
        r#"pinned_hosts = ["host2"]"#,
        r#"cdrom = "tools.iso""#,
        r#"alias = "on.block" size = "5GiB" storage_domain = "data2""#,
        "sdn_port { security_groups_enabled = true security_group_ids = [\"",
        "# `shared`, by id since VMs can share it.",
        "# Left out: disk `spare`, since it is unplugged",
        "# Waits for a reboot: cpu_cores from 1 to 4.",
    ];
    for words in expected {
        assert!(text.contains(words), "{words}");
    }
    for words in ["Blank", "cluster_id", "template_id", "storage_domain_id", "vnic_profile_id", "power ="] {
        assert!(!text.contains(words), "{words}");
    }
    assert_only_imports(&project, "vms.tf", 200);
}

#[test]
#[ignore = "needs Terraform"]
fn two_hundred_varied_vms_import_without_a_change_under_terraform() {
    two_hundred_varied_vms_import_without_a_change(Client::Terraform);
}

#[test]
fn two_hundred_varied_vms_import_without_a_change_under_tofu() {
    two_hundred_varied_vms_import_without_a_change(Client::Tofu);
}

with_both_clients! {
    fn a_fixed_address_is_written_unless_it_has_been_lost(project) {
        let lab = &project.lab;
        let nic = |n| format!(r#"nic {{; name = "nic{n}"; vnic_profile = "sdn1"; sdn_port {{; fixed_ip {{; ip_address = "192.168.0.1{n}"; }}; }}; }}; "#);
        project.configure(&vm(&format!(r#"power = "stopped"; {}{}"#, nic(1), nic(2)))).try_apply().succeeds();
        let port = lab.ovn_list("ports").into_iter().find(|port| port["fixed_ips"][0]["ip_address"] == "192.168.0.12").unwrap();
        let moved = json!({ "fixed_ips": [{ "subnet_id": port["fixed_ips"][0]["subnet_id"], "ip_address": "192.168.0.99" }] });
        lab.ovn("PUT", &format!("/ports/{}", port["id"].as_str().unwrap()), json!({ "port": moved }));
        for file in ["main.tf", "terraform.tfstate"] {
            fs::remove_file(lab.home().join(file)).unwrap();
        }

        lab.journal().clear();
        lab.glebe("vm import --out vms.tf").succeeds().says("left out the port of NIC `nic2`");
        assert!(words_of(lab, "vms.tf").contains(r#"fixed_ip { ip_address = "192.168.0.11" }"#));
        assert_eq!(lab.glebe("vm inventory --host db").json()["ansible_host"], "192.168.0.11");
        lab.glebe("vm show db").says("192.168.0.11 (fixed)").says("192.168.0.99 (should be 192.168.0.12)");
        assert_only_imports(project, "vms.tf", 1);
        project.configure(r#"data "glebe_vm" "it" { name = "db" }"#).try_apply().succeeds();
        assert_eq!(project.stored("data.glebe_vm.it")["nics"][0]["sdn_port"]["fixed_ip_address"], "192.168.0.11");
    }

    fn namesakes_odd_text_and_half_made_vms_are_dealt_with(project) {
        let lab = &project.lab;
        let home = lab.id("clusters", "Default");
        let away = lab.add_data_center("West", "Default", &["vlan100"]);
        let clusters = lab.get("/clusters")["cluster"].take();
        let away = clusters.as_array().unwrap().iter().find(|it| it["data_center"]["id"] == away).unwrap()["id"].clone();
        let [here, there] = [&home, away.as_str().unwrap()].map(|cluster| add_blank_vm(lab, "db", cluster));
        let text = "$${a} $$${b} %%{c} $%{d} ${~e~} \\${f} $\"g\\ $ \u{1b}\u{202e} e\u{301} \r\n%";
        lab.act("PUT", &format!("/vms/{here}"), json!({ "comment": text }));
        lab.act("PUT", &format!("/vms/{there}"), json!({ "comment": "[glebe:mine] too", "description": "x".repeat(255) }));
        let network = json!({ "id": lab.id("networks", "ovirtmgmt") });
        let twin = lab.act("POST", "/vnicprofiles", json!({ "name": "vlan100", "network": network }))["id"].take();
        lab.act("POST", &format!("/vms/{here}/nics"), json!({ "name": "nic1", "vnic_profile": { "id": twin } }));
        let marked = add_blank_vm(lab, "marked", &home);
        lab.act("PUT", &format!("/vms/{marked}"), json!({ "comment": "[glebe:restarting] db" }));

        lab.journal().clear();
        lab.glebe("vm import db --out vms.tf").fails().says("2 VMs are called `db`");
        let output = lab.glebe("vm import --out vms.tf --profile lab").succeeds();
        output.says("Wrote 2 VMs").says(&format!("VM `marked` ({marked}) is left out")).says("left out `comment`");
        let written = words_of(lab, "vms.tf");
        let expected = [
            r#"provider "glebe" { profile = "lab" }"#.into(),
            format!(r#""db_{}" {{ name = "db" # More than one cluster is called `Default`. cluster_id = "{home}""#, &here[..8]),
            format!("vnic_profile_id = {twin}"),
        ];
        assert!(expected.iter().all(|words| written.contains(words)), "{written}");
        lab.glebe(&format!("vm import {here} --out -")).succeeds().says(&format!("to = glebe_vm.db_{}", &here[..8]));
        assert_only_imports(project, "vms.tf", 2);
    }
}

#[test]
fn no_file_is_lost_or_left_half_written() {
    let lab = Lab::with_vms(2);
    let files = || fs::read_dir(lab.home()).unwrap().count();
    lab.write("vms.tf", "mine");
    let before = files();
    lab.glebe("vm import --out vms.tf").fails().says("vms.tf exists already").says("--force");
    lab.glebe("vm import --out . --force").fails().says("is not a file");
    lab.glebe("vm import --out nowhere/vms.tf").fails().says("cannot read the folder nowhere");
    lab.glebe("vm import --out vms.tf --force --tag nope").fails().says("no VM has the tag `nope`");
    lab.faults().add(Fault::error(403, "not yours").path(&lab.id("vms", "vm0002")).always());
    lab.glebe("vm import --out vms.tf --force").fails().says("cannot read VM `vm0002`");
    assert_eq!((words_of(&lab, "vms.tf"), files()), ("mine".into(), before));

    lab.faults().clear();
    lab.act("PUT", &format!("{}?next_run=true", lab.path("vm0001")), json!({ "memory": 2 * GIB }));
    lab.glebe("vm import vm0001 --out vms.tf --force").succeeds().says("Staged changes wait on 1 VM");
    let first = words_of(&lab, "vms.tf");
    assert!(first.contains("required_providers") && first.contains(r#" memory = "2GiB""#), "{first}");
    lab.glebe("vm import vm0001 --out vms.tf --force").succeeds();
    assert_eq!((words_of(&lab, "vms.tf"), files()), (first, before));
    lab.glebe("vm import --out more.hcl").succeeds().says("vms.tf declares glebe_vm.vm0001 too").says("ends in .tf");
    assert!(!words_of(&lab, "more.hcl").contains("required_providers"));

    let instances = [json!({ "attributes": { "id": lab.id("vms", "vm0002") } })];
    let resource = json!({ "mode": "managed", "type": "glebe_vm", "name": "web", "instances": instances });
    lab.write("terraform.tfstate", &json!({ "resources": [resource] }).to_string());
    lab.glebe("vm import vm0002 --out -").succeeds().says("glebe_vm.vm0002 is managed already, as glebe_vm.web");
}
