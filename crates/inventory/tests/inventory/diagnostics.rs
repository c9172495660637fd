//! How diagnostics look, and what they keep to themselves.

use glebe_inventory::{Diagnostic, Host, Inventory, Value};
use serde_json::json;

use crate::support::{Project, VARS, assert_contains};

#[test]
fn a_diagnostic_shows_each_place_and_the_hint() {
    let project = Project::of_host("unrelated: 1\nrouter_id: 10.0.0.1\n");
    let (value, inventory) = (project.get("router_id").unwrap(), project.load());
    let error = Diagnostic::error("the id is taken")
        .at(&value.origin)
        .with_related("the host", inventory.hosts()[0].origin())
        .with_hint("Choose another.");
    let expected = "\
error: the id is taken
 --> host_vars/h.yml:2:12
  |
2 | router_id: 10.0.0.1
  |            ^^^^^^^^
  |
note: the host
 --> hosts.yml:3:5
  |
3 |     h:
  |     ^
  = hint: Choose another.";
    assert_eq!(project.show(std::slice::from_ref(&error)), expected);
    assert!(error.render(true).contains("\x1b["));
    assert!(!error.clone().without_excerpt().render(false).contains("10.0.0.1"));
    assert_eq!(error, Diagnostic::warning("the id is taken").at(&project.get("router_id").unwrap().origin));
    assert_ne!(error, Diagnostic::error("the id is taken"));

    let related = json!({"message": "the host", "file": project.source, "line": 3, "column": 5});
    let expected = json!({
        "severity": "error", "message": "the id is taken", "file": project.root().join(VARS), "line": 2, "column": 12,
        "hint": "Choose another.", "related": [related],
    });
    assert_eq!(serde_json::to_value(&error).unwrap(), expected);
}

#[test]
fn excerpts_mask_the_values_of_password_like_keys() {
    let cases = [
        ("hosts", "h ansible_ssh_pass='x hunter2' it=1", "h ansible_ssh_pass=******** it=1"),
        ("hosts", "h it=1 API_SECRET=hunter2", "h it=1 API_SECRET=********"),
        ("hosts.yml", "all: {hosts: {h: {password: 'a, hunter2', it: 1}}}", "{password: ********, it: 1}"),
        ("hosts.json", r#"{"all":{"hosts":{"h":{"secrets":["a","hunter2"],"it":1}}}}"#, r#""secrets":********,"it":1"#),
    ];
    for (name, line, expected) in cases {
        let project = Project::new(&[(name, line)]);
        let origin = project.get("it").unwrap().origin;
        let shown = project.show(&[Diagnostic::error("x").at(&origin)]);
        assert_contains(line, &shown, &[expected, &format!("{name}:1:{}", origin.column())]);
        let [.., text, marks] = shown.lines().collect::<Vec<_>>()[..] else { panic!("{shown}") };
        assert_eq!(marks.find('^').map(|column| &text[column..=column]), Some("1"), "{shown}");
    }
}

#[test]
fn a_password_that_breaks_the_syntax_is_not_shown() {
    let cases = [
        "ansible_password: @hunter2",
        "ansible_password: !hunter2",
        "ansible_password: *hunter2",
        "ansible_password: !a!hunter2",
        "ansible_password: \"hunter2",
        "ansible_password: a: hunter2",
        "ansible_password: a{%hunter2%}",
        "ansible_password: a{{hunter2}}",
        "ansible_password: a{{1|hunter2}}",
        "a: 1\nansible_password hunter2\nb: 2",
        "ansible_password:\n  @hunter2",
        "ansible_password: |\n  hunter2{{",
        "snmp:\n  communities:\n  - name: @hunter2",
        "hunter2",
    ];
    for variables in cases {
        let project = Project::of_host(variables);
        let errors = project.try_load().and_then(|inventory| inventory.hosts()[0].connection()).expect_err(variables);
        let shown = project.show(&errors);
        assert!(shown.contains("h.yml:") && !shown.contains("hunter2"), "{shown}");
    }
    for line in ["h ansible_password=two hunter2", "h ansible_password='hunter2", "ansible_password=a hunter2"] {
        let shown = Project::new(&[("hosts", line)]).errors();
        assert!(!shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn text_from_a_file_cannot_control_the_terminal() {
    let project = Project::new(&[("hosts", "[a\x1b7]\n[b\x1b7:vars]")]);
    assert!(!project.errors().contains('\x1b'));
}

#[test]
fn results_are_small_and_can_cross_threads() {
    fn size<T: Send + Sync>() -> usize {
        size_of::<T>()
    }
    assert_eq!(size::<Diagnostic>(), size::<usize>());
    assert_eq!(size::<(Host<'_>, &Inventory)>(), 3 * size::<usize>());
    assert!(size::<Value>() <= 48, "{}", size::<Value>());
}
