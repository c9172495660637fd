//! Hosts, groups and precedence in each format, and the mistakes that people make in them.

use serde_json::json;

use crate::samples;
use crate::support::{Files, Project, assert_contains, names, plain, variables};

#[test]
fn the_strongest_definition_wins_whole() {
    let project = Project::new(samples::PRECEDENCE);
    let inventory = project.load();
    let host = inventory.host("h").unwrap();
    let all = variables(host);
    assert_eq!(all.as_object().unwrap().len(), 11, "{all}");
    assert!(!all.to_string().contains("lost"), "{all}");
    let key = host.variable_names().into_iter().find(|key| &*key.name == "host_file").unwrap();
    assert_eq!(key.origin.to_string(), format!("{}/host_vars/h.yml:1:1", project.root().display()));
    assert_eq!(names(&inventory.group("ungrouped").unwrap()), "lone");
    assert!(inventory.group("nowhere").is_none());
    assert_contains(
        "hidden",
        &project.show(inventory.warnings()),
        &["`host_vars/h.yaml` is not read", "`child` hides"],
    );
}

#[test]
fn ini_values_are_python_literals_or_text() {
    let inventory = Project::new(samples::INI).load();
    assert_eq!(
        names(&inventory.hosts()),
        "lone Leaf01 Leaf02 Leaf03 Spinea Spineb p1.example.com p3.example.com p5.example.com 2001:db8::1 2001:db8::2"
    );
    let cases = [
        ("Leaf02", "vids", json!(["100", "x", null, "True"])),
        ("Leaf02", "zero", json!("010")),
        ("Leaf02", "text", json!("a b # c")),
        ("Spineb", "map", json!({"k": ["1", "2"]})),
        ("Spineb", "ansible_port", json!("2222")),
        ("2001:db8::1", "ansible_port", json!("830")),
    ];
    for (host, name, expected) in cases {
        assert_eq!(variables(inventory.host(host).unwrap())[name], expected, "{host}: {name}");
    }
    let asn = inventory.host("Leaf03").unwrap().get("asn").unwrap().unwrap();
    assert_eq!((asn.origin.line(), asn.origin.column()), (10, 17));
}

#[test]
fn anchors_merge_and_the_last_repeated_key_wins() {
    let project = Project::new(samples::ANCHORS);
    let inventory = project.load();
    assert_eq!(names(&inventory.group("two").unwrap()), "r1s08 r1s09 r1s10 r2s08 r2s09 r2s10 db single");
    let db = inventory.host("db").unwrap();
    assert_eq!(plain(&db.get("merged").unwrap().unwrap()), json!({"a": "3", "b": "1", "c": "2"}));
    assert_eq!(variables(db)["repeated"], "2");
    assert_contains("repeat", &project.show(inventory.warnings()), &["`repeated` is repeated", "yaml:8:5", "yaml:7:5"]);
}

#[test]
fn a_folder_is_read_in_name_order_without_what_is_no_inventory() {
    let mut project = Project::new(samples::FOLDER);
    project.source = project.root().join("site");
    project.write("site/platform.json", r#"{"interfaces": {"Ethernet0": {}}}"#);
    project.write("site/key", "hunter2");
    std::os::unix::fs::symlink("site/key", project.root().join("password")).unwrap();
    let inventory = project.load();
    assert_eq!((names(&inventory.hosts()).as_str(), inventory.warnings()), ("a b c", &[][..]));
    assert_eq!(variables(inventory.host("a").unwrap()), json!({"x": "2", "y": "2"}));
    assert_eq!(inventory.folders(), [project.source]);
}

#[test]
fn mistakes_are_named_with_their_place() {
    let cases: &[(&str, &str, &[&str])] = &[
        ("hosts.yml", "leaf:\n  hosts:\n    - a\n", &["`hosts` must be a mapping", "hosts.yml:3:5", "no dash"]),
        ("hosts.yml", "leaf:\n  hosts:\n    a: 192.0.2.1\n", &["the variables of `a`", "ansible_host"]),
        ("hosts.yml", "- a\n", &["an inventory must be a mapping"]),
        ("hosts.yml", "plugin: netbox\n", &["plugins are not run"]),
        ("hosts.yml", "a: {children: {b: {children: {a: }}}}", &["contains itself", "hosts.yml:1:"]),
        ("hosts.yml", "a: {children: {a: }}", &["`a` contains itself", "hosts.yml:1:16"]),
        ("hosts.yml", "a: {children: {all: }}", &["`all` contains itself", "hosts.yml:1:16"]),
        ("hosts.yml", "a: {vars: {ansible_group_priority: high}}", &["must be a whole number"]),
        ("hosts", "all:\n  hosts:\n    a: b: c\n", &["invalid YAML", "hosts:3:"]),
        ("hosts.ini", "all:\n", &["looks like YAML"]),
        ("hosts.toml", "[a.hosts]\n", &["is TOML"]),
        ("hosts", "[leaf\na", &["no closing `]`"]),
        ("hosts", "[my leaves]\na", &["without spaces"]),
        ("hosts", "[leaf:var]\n", &["Did you mean `vars`?"]),
        ("hosts", "[leaf]\n[laef:vars]\nx=1", &["`laef` has no section", "Did you mean `leaf`?"]),
        ("hosts", "[network:children]\nleaf", &["`leaf` has no section", "hosts:2:1"]),
        ("hosts", "a x = 1", &["expected `name=value`", "hosts:1:3"]),
        ("hosts", "ansible_user=admin", &["[all:vars]"]),
        ("hosts", "a x='1", &["quote on this line"]),
        ("hosts", "a:99999", &["1 to 65535"]),
        ("hosts", "a[3:1]\nb[01:100]\nc[1-3]\nd[1:3:0]x", &["ends before", "same number", "hosts:3:1", "hosts:4:1"]),
    ];
    for (name, text, expected) in cases {
        assert_contains(text, &Project::new(&[(name, text)]).errors(), expected);
    }
}

#[test]
fn errors_in_several_files_come_at_once() {
    let files = [("hosts", "a\nb\nc x"), ("host_vars/a", "x: [1"), ("host_vars/b", "- 1"), ("group_vars/all", "x: 'y")];
    assert_eq!(Project::new(&files).try_load().unwrap_err().len(), 4);
}

#[test]
fn what_ansible_passes_over_in_silence_gets_a_warning() {
    let cases: &[(Files<'_>, &[&str])] = &[
        (&[("hosts", "Leaf01"), ("host_vars/leaf01.yml", "")], &["matches no host", "Did you mean `Leaf01`?"]),
        (&[("hosts", "Leaf01"), ("host_vars/Leaf01.YML", "")], &["The extensions are"]),
        (&[("hosts", "[leaf]\na"), ("group_vars/leafs/x.yml", "")], &["matches no group", "Did you mean `leaf`?"]),
        (&[("hosts", "a"), ("group_vars/all", "ansible_group_priority: 2")], &["has no effect"]),
        (&[("hosts", "a\n[all:vars]\nuser=admin # ours")], &["starts no comment", "hosts:3:6"]),
        (&[("hosts.yml", "leaf: {host: {a: }}")], &["Did you mean `hosts`?", "names no hosts"]),
    ];
    for (files, expected) in cases {
        let project = Project::new(files);
        assert_contains(expected[0], &project.show(project.load().warnings()), expected);
    }
    let quiet = [("hosts", "a.example.com"), ("host_vars/a.example.com", "x: 1"), ("host_vars/README.md", "")];
    assert_eq!(Project::new(&quiet).load().warnings(), []);
}

#[test]
fn a_source_that_cannot_be_read_is_named() {
    let mut project = Project::new(&[("hosts", "#!/bin/sh\necho {}"), ("empty/README.md", "")]);
    project.make_executable("hosts");
    for (source, expected) in [("hosts", "is a program"), ("missing", "cannot read `missing`"), ("empty", "holds no")] {
        project.source = project.root().join(source);
        assert_contains(source, &project.errors(), &[expected]);
    }
}
