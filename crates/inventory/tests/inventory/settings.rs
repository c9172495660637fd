//! `ansible.cfg`, the working folder, and several inventories at once.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::samples::{self, SETTINGS};
use crate::support::{Project, assert_contains, plain, variables};

#[test]
fn merged_mappings_keep_what_a_stronger_one_does_not_mention() {
    let project = Project::new(samples::MERGED);
    project.write("group_vars/leaf/3.yml", "through: '{{ ntp.servers | first }} {{ ntp.vrf }}'");
    let inventory = project.load_with(&["hosts.yml"], &[]).unwrap();
    let host = inventory.host("h").unwrap();
    let all = variables(host);
    assert_eq!(all["ntp"], json!({"servers": ["b"], "vrf": "mgmt", "deep": {"all": "1", "leaf": "2", "h": "3"}}));
    assert_eq!((&all["through"], &all["ended"]), (&json!("b mgmt"), &json!({"h": "1"})));
    assert_eq!(all["bridged"], json!({"all": "1", "second": "1"}));
    let servers = host.get("ntp").unwrap().unwrap().get("servers").unwrap().clone();
    assert!(servers.origin.path().ends_with("group_vars/leaf/1.yml"), "{}", servers.origin);
}

#[test]
fn the_first_configuration_that_ansible_finds_counts() {
    for (case, files, environment, merges) in SETTINGS {
        let inventory = Project::new(&[samples::TWO_MAPPINGS, files].concat()).load_with(&["hosts.yml"], environment);
        let value = plain(&inventory.unwrap().host("h").unwrap().get("it").unwrap().unwrap());
        assert_eq!(value.get("group").is_some(), *merges, "{case}");
    }
}

#[test]
fn settings_that_are_wrong_or_not_followed_are_named() {
    let project = Project::new(samples::TWO_MAPPINGS);
    let said = |environment: &[(&str, &str)]| match project.load_with(&["hosts.yml"], environment) {
        Ok(inventory) => project.show(inventory.warnings()),
        Err(errors) => project.show(&errors),
    };
    assert_contains("variable", &said(&[("ANSIBLE_HASH_BEHAVIOUR", "deep")]), &["`ANSIBLE_HASH_BEHAVIOUR` is `deep`"]);
    project.write("ansible.cfg", "[defaults]\nhash_behaviour = merge # always\n");
    assert_contains("file", &said(&[]), &["error", "is `merge # always`", "ansible.cfg:2:18"]);
    project.write("ansible.cfg", "[defaults]\nprecedence = all_inventory\n");
    assert_contains("precedence", &said(&[]), &["warning", "`precedence` is not followed"]);
    project.write("ansible.cfg", "[defaults]\nforce_valid_group_names = never\n[inventory]\nignore_patterns = old\n");
    assert!(said(&[]).contains("`ignore_patterns` is not followed") && !said(&[]).contains("force_valid"));
    fs::set_permissions(project.root(), fs::Permissions::from_mode(0o777)).unwrap();
    assert_contains("open folder", &said(&[]), &["`ansible.cfg` is not read: anyone can write"]);
}

#[test]
fn variables_in_the_working_folder_get_a_warning_unless_they_are_read() {
    let project = Project::new(&[("site/hosts", "h"), ("group_vars/all.yml", "a: 1"), ("host_vars/other.yml", "a: 1")]);
    let said = || project.show(project.load_with(&["site/hosts"], &[]).unwrap().warnings());
    assert_contains("group", &said(), &["`group_vars` in the working folder is not read", "`all.yml`"]);
    std::os::unix::fs::symlink("../group_vars", project.root().join("site/group_vars")).unwrap();
    assert_eq!(said(), "");
    project.write("host_vars/h.yml", "a: 1");
    assert_contains("host", &said(), &["`host_vars` in the working folder is not read", "`h.yml`"]);
}

#[test]
fn of_several_inventories_the_later_wins() {
    let project = Project::new(samples::SEVERAL);
    let inventory = project.load_with(&["a/hosts.yml", "b", "b/hosts"], &[]).unwrap();
    let all = variables(inventory.host("h").unwrap());
    assert!(all.as_object().unwrap().len() == 5 && !all.to_string().contains("lost"), "{all}");
    assert_eq!((inventory.hosts().len(), inventory.warnings()), (2, &[][..]));
}

#[test]
fn the_configuration_names_inventories_from_its_own_folder() {
    let text = "[defaults]\ninventory = site, ~/more.yml,\n# no\n  ${STAGE}/hosts ; ours\nforks = 1\n  x";
    let project = Project::new(&[("etc/ansible.cfg", text)]);
    let named = |more: (&str, &str)| project.settings(&[("ANSIBLE_CONFIG", "etc"), more]).unwrap().inventories;
    let paths = |paths: &[&str]| paths.iter().map(|path| project.root().join(path)).collect::<Vec<_>>();
    assert_eq!(named(("STAGE", "prod")), paths(&["etc/site", "home/more.yml", "etc/prod/hosts"]));
    assert_eq!(named(("ANSIBLE_INVENTORY", "a,b")), paths(&["a", "b"]));
}

#[test]
fn the_configuration_gives_a_login_to_hosts_that_have_none() {
    let text = "[defaults]\nremote_user = ops\nremote_port = 2222\nprivate_key_file = keys/ops";
    let project = Project::new(&[("hosts", "h\ng:22 ansible_user=admin"), ("ansible.cfg", text)]);
    let inventory = project.load_with(&["hosts"], &[]).unwrap();
    let [h, g] = ["h", "g"].map(|name| inventory.host(name).unwrap().connection().unwrap());
    assert_eq!(
        [(h.user, h.port), (g.user, g.port)],
        [(Some("ops".into()), Some(2222)), (Some("admin".into()), Some(22))]
    );
    assert_eq!(h.private_key_file, Some(project.root().join("keys/ops")));
}
