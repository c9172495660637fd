//! `glebe vm inventory`, as Ansible itself reads it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::add_blank_vm;
use crate::support::{Lab, Output, path_from};

#[test]
#[ignore = "needs the Python tools"]
fn ansible_reads_it_as_a_file_and_as_a_script_and_runs_no_text() {
    let venv = path_from("GLEBE_TEST_VENV");
    let lab = Lab::with_vms(2);
    add_blank_vm(&lab, "сервер.1", &lab.id("clusters", "Edge"));
    for (vm, tag) in [("vm0001", "a_b"), ("vm0002", "a.b")] {
        lab.act("POST", "/tags", json!({ "name": tag }));
        lab.act("POST", &format!("{}/tags", lab.path(vm)), json!({ "name": tag }));
    }
    let text = "{{ 6 * 7 }} {% if x %} {# y";
    lab.act("PUT", &lab.path("vm0001"), json!({ "comment": text }));
    let address = lab.glebe("vm show vm0001 --json").json()["ip_addresses"][0].as_str().unwrap().to_owned();

    lab.write("saved.yml", &lab.glebe("vm inventory").succeeds().stdout);
    lab.write("saved.json", &lab.glebe("vm inventory --json").succeeds().stdout);
    let script =
        lab.write("live.sh", &format!("#!/bin/sh\nexec '{}' vm inventory \"$@\"\n", env!("CARGO_BIN_EXE_glebe")));
    fs::set_permissions(script, Permissions::from_mode(0o755)).unwrap();
    let ansible = |program: &str, arguments: &str| {
        let mut command = lab.command(venv.join("bin").join(program));
        command.args(arguments.split_whitespace()).env("LC_ALL", "C.UTF-8");
        Output::of(&mut command).succeeds().omits("[WARNING]")
    };

    let listed = ansible("ansible-inventory", "-i saved.json --list").json();
    let groups = listed.as_object().unwrap().iter().filter(|(_, group)| group.get("hosts").is_some());
    let groups: Vec<_> = groups.map(|(name, group)| format!("{name:.15} {}", group["hosts"])).collect();
    assert_eq!(
        groups[..3],
        [r#"cluster_Default ["vm0001","vm0002"]"#, r#"cluster_Edge ["сервер.1"]"#, r#"tag_a_b ["vm0001"]"#]
    );
    assert!(
        matches!(&groups[3..], [other] if other.starts_with("tag_a_b_") && other.ends_with(r#"["vm0002"]"#)),
        "{groups:?}"
    );
    let variables = &listed["_meta"]["hostvars"];
    assert_eq!(
        [&variables["vm0001"]["ansible_host"], &variables["сервер.1"]["ansible_host"]],
        [&json!(address), &json!(null)]
    );
    assert_eq!(ansible("ansible-inventory", "-i live.sh --list").json()["_meta"], listed["_meta"]);
    for source in ["saved.yml", "live.sh"] {
        ansible("ansible", &format!("-i {source} tag_a_b -m debug -a msg={{{{glebe_comment}}}}"))
            .says(text)
            .omits("vm0002");
    }
    assert_eq!(lab.glebe("vm inventory --host vm0002").json(), variables["vm0002"]);
    assert_eq!(lab.glebe("vm inventory --host vm0002 --tag a_b").json(), json!({}));
}
