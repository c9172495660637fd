//! The output of `ansible-inventory --list`.

use serde_json::json;

use crate::samples::SCRIPTED;
use crate::support::{Project, assert_contains, names, variables};

#[test]
fn a_listing_gives_groups_and_variables() {
    let inventory = Project::new(&[("saved", SCRIPTED)]).load();
    assert_eq!(names(&inventory.group("network").unwrap()), "sw[1]:a h");
    assert_eq!(names(&inventory.group("spine").unwrap()), "s");
    let expected = json!({"asn": "65001", "mtu": "9216", "sign": "é😀/", "id": "65002", "note": "{{ é }}"});
    assert_eq!(variables(inventory.host("sw[1]:a").unwrap()), expected);
}

#[test]
fn a_damaged_listing_is_refused_at_its_place() {
    let cases = [
        (r#"["s"]"#, r#"{"host": ["s"]}"#, "`host` is no part of a group"),
        (r#"["s"]"#, r#"[["s"]]"#, "has a name here, but this is a list"),
        (r#"["s"]"#, r#"[""]"#, "from 1 to 255 bytes"),
        (r#"["leaf"]"#, r#""leaf""#, "has a list of names here"),
        (r#"["leaf"]"#, r#"["network"]"#, "contains itself"),
    ];
    for (old, new, expected) in cases {
        let project = Project::new(&[("saved.json", &SCRIPTED.replace(old, new))]);
        assert_contains(new, &project.errors(), &[expected, "saved.json:"]);
    }
}

#[test]
fn what_only_ansible_can_read_is_refused_with_the_way_round() {
    let cases =
        [("netbox.yml", "plugin: netbox.netbox.nb_inventory"), ("hosts.toml", "[all]"), ("hosts.py", "#!/bin/sh")];
    for file in cases {
        let project = Project::new(&[file]);
        project.make_executable(file.0);
        assert_contains(file.0, &project.errors(), &["`ansible-inventory -i SOURCE --list` into `-i -`"]);
    }
}
