//! Selecting hosts as `--limit` does.

use crate::samples::{FLEET, PATTERNS};
use crate::support::{Project, assert_contains, names};

#[test]
fn patterns_select_hosts_in_inventory_order() {
    let project = Project::new(FLEET);
    project.write("retry", "s1\r\n\r\nl2\r\n");
    let from_file = format!("@{}/retry,l4", project.root().display());
    let inventory = project.load();
    for (pattern, expected) in PATTERNS.iter().chain(&[(&*from_file, "l2 l4 s1"), ("leaf:&spine", "")]) {
        assert_eq!(names(&inventory.select(pattern).unwrap()), *expected, "{pattern}");
    }
}

#[test]
fn a_term_that_matches_nothing_is_an_error() {
    let cases: &[(&str, &[&str])] = &[
        ("l1,Spine", &["`Spine` matches no host or group", "Did you mean `spine`"]),
        ("all:!laef", &["Did you mean `leaf`"]),
        ("x*", &["`x*` matches no"]),
        ("leaf[4]", &["`leaf` has 4 of them"]),
        ("leaf[3:1]", &["matches no host"]),
        ("~(", &["not a valid pattern"]),
        ("@/no/such/file", &["cannot read"]),
        (" , ", &["is empty"]),
    ];
    let project = Project::new(FLEET);
    for (pattern, expected) in cases {
        assert_contains(pattern, &project.show(&[project.load().select(pattern).unwrap_err()]), expected);
    }
}
