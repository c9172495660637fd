//! Jinja in values.

use serde_json::json;

use crate::samples::{self, as_text};
use crate::support::{Project, VARS, assert_contains, plain};

#[test]
fn templates_give_their_results() {
    let project = Project::new(samples::TEMPLATE_SETTING);
    project.write(VARS, samples::template_variables());
    let inventory = project.load_with(&["hosts.yml"], &[]).unwrap();
    for (index, (template, expected)) in samples::templates().iter().enumerate() {
        let result = inventory.host("h").unwrap().get(&format!("t{index}")).map(|value| plain(&value.unwrap()));
        assert_eq!(result, Ok(as_text(&serde_json::from_str(expected).unwrap())), "{template}");
    }
}

#[test]
fn addresses_are_computed() {
    let cases = [
        ("'10.0.0.255' | ansible.utils.ipmath(2)", json!("10.0.1.1")),
        ("'2001:db8::10/64' | ipmath(-1)", json!("2001:db8::f")),
        ("'10.1.0.0/24' | nthhost(-2)", json!("10.1.0.254")),
        ("'10.1.0.9/24' | ipaddr(1)", json!("10.1.0.1/24")),
        ("'10.1.0.9/24' | ipaddr('address')", json!("10.1.0.9")),
        ("'10.1.0.0/24' | ipaddr('address')", json!(null)),
        ("['10.1.0.0/30', '10.1.0.0/31', '2001:db8::/64'] | ipaddr('address')", json!(["10.1.0.0", "2001:db8::"])),
        ("['10.1.0.9', '10.1.0.9/32', '10.1.0.0/31'] | ipaddr(2)", json!(["10.1.0.9", "10.1.0.9/32"])),
        ("'10.1.0.9/255.255.255.0' | ipaddr", json!("10.1.0.9/24")),
        ("'2001:DB8:0::1' | ipaddr", json!("2001:db8::1")),
        ("'10.1.0.9/24' | ipaddr('subnet')", json!("10.1.0.0/24")),
        ("'10.1.0.0/31' | ansible.netcommon.ipaddr('peer')", json!("10.1.0.1")),
        ("'::/0' | ipsubnet(1, -1)", json!("8000::/1")),
        ("['10.1.0.9', '::1', 'x'] | ipv4", json!(["10.1.0.9"])),
    ];
    for (expression, expected) in cases {
        let value = Project::of_host(&format!("it: \"{{{{ {expression} }}}}\"")).get("it");
        assert_eq!(plain(&value.unwrap()), expected, "{expression}");
    }
}

#[test]
fn the_surroundings_are_visible() {
    let project = Project::of_host(
        "it: ['{{ inventory_dir }}', \"{{ lookup('env', 'CARGO_PKG_NAME') }}\", '{{ x | default(omit) }}']",
    );
    assert_eq!(plain(&project.get("it").unwrap()), json!([project.root(), "glebe-inventory"]));
}

#[test]
fn unsafe_text_and_results_are_never_evaluated() {
    let project = Project::of_host(
        "raw: !unsafe {a: ['{{ x }}']}\njson: {__ansible_unsafe: '{{ x }}'}\nit: ['{{ raw.a }}', '{{ json | trim }}']",
    );
    assert_eq!(plain(&project.get("it").unwrap()), json!([["{{ x }}"], "{{ x }}"]));
}

#[test]
fn what_passes_through_a_template_keeps_its_place_and_text() {
    let project = Project::of_host("port:\n  autoneg: on\nit: >\n  {{ port if true else {} }}\n");
    let value = project.get("it").unwrap();
    let autoneg = value.get("autoneg").unwrap();
    assert_eq!((plain(autoneg), autoneg.origin.line()), (json!("on"), 2));
}

#[test]
fn a_failing_template_is_named_where_it_fails() {
    let cases: &[(&str, &[&str])] = &[
        ("asn: 1\nit: '{{ ans }}'", &["`ans` is undefined", "h.yml:2:5", "Did you mean `asn`?"]),
        ("inner: 'x{{ nowhere }}'\nit: '{{ inner | upper }}'", &["`nowhere` is undefined", "h.yml:1:8"]),
        ("inner: '{{ 1 // 0 }}'\nit: '{{ inner | default(1) }}'", &["h.yml:1:8"]),
        ("m: {a: 1}\nit: '{{ m.b }}'", &["`m.b` is undefined"]),
        ("it: '{{ a.b | d(1) }}{% if c.d %}{% endif %}'", &["`c` is undefined"]),
        ("inner: '{{ a }}'\nit: '{{ inner | d(1) }}{{ b }}'", &["`b` is undefined", "h.yml:2:5"]),
        ("pw: '{{ vault_pw }}'\nit: {password: '{{ valt_pw }}'}", &["`valt_pw` is undefined"]),
        ("it: '{{ [1, nowhere] | join }}'", &["`nowhere` is undefined"]),
        ("it: '{{ nowhere | list }}'", &["`nowhere` is undefined"]),
        ("base: 1\nit: '{{ bsae + 1 }}'", &["`bsae` is undefined", "Did you mean `base`?"]),
        ("it: '{{ \"{}\".format(nowhere) }}'", &["`nowhere` is undefined"]),
        ("it: '{{ \"%d\" % 1 }}'", &["| format(n)"]),
        ("it: '{{ [nowhere] }}'", &["undefined"]),
        ("it: '{% if nowhere %}a{% endif %}'", &["`nowhere` is undefined"]),
        ("it: \"{{ nowhere | regex_replace('a', 'b') }}\"", &["undefined"]),
        ("it: '{{ nowhere | mandatory }}'", &["mandatory"]),
        ("it: '{{ 1 | no_such_filter }}'", &["unknown filter", "no_such_filter"]),
        ("it: \"{{ [1] | map('slaac') }}\"", &["unknown filter: `slaac`, given to `map`"]),
        ("it: \"{{ [[1]] | map('reject', 'vital') }}\"", &["unknown test: `vital`, given to `reject`"]),
        ("it: \"{{ [{'a': 1}] | selectattr('a', 'holds', 1) }}\"", &["unknown test: `holds`"]),
        ("it: '{{ 1 is vital }}'", &["test vital is unknown"]),
        ("it: '{{ dict([1]) }}'", &["`dict` needs a mapping, or a list of pairs"]),
        ("it: '{{ dict(nowhere | zip([1])) }}'", &["`nowhere` is undefined"]),
        ("it: '{{ [1] | first(1) }}'", &["too many arguments: in `first(1)`"]),
        ("it: \"{{ lookup('pipe', 'id') }}\"", &["the lookup `pipe` is not available"]),
        ("it: \"{{ '255.255.255.255' | ipmath(1) }}\"", &["keeps it in range"]),
        ("it: \"{{ lookup('file', 'nowhere') }}\"", &["there is no file `nowhere`"]),
        ("it: \"{{ lookup('sequence', 'start=1') }}\"", &["needs `end` or `count`"]),
        ("it: \"{{ query('items', nowhere) }}\"", &["`nowhere` is undefined"]),
        ("it: \"{{ '10.0.0.1/24' | ipaddr('peer') }}\"", &["such as a /31"]),
        ("it: \"{{ '10.0.0.1' | ipaddr('peers') }}\"", &["no query `peers`"]),
        ("it: \"{{ '10.0.0.0/24' | ipsubnet(16, 0) }}\"", &["cannot cut a /16 from a /24"]),
        ("it: \"{{ '10..20' | vlan_expander }}\"", &["as in `10,20-25`"]),
        ("it: \"{{ [{}] | subelements('vlans') }}\"", &["no list `vlans` in item 1"]),
        ("it: \"{{ [] | json_query('[?') }}\"", &["`json_query` fails"]),
        ("it: \"{{ 'a: [' | from_yaml }}\"", &["`from_yaml` cannot read line 1"]),
        ("it: \"{{ [nowhere] | to_json }}\"", &["undefined"]),
        ("all: []\nit: '{% set _ = all.append(1) %}'", &["that `set` has named"]),
        ("it: '{% set o = [] %}{{ o.append(nowhere) }}'", &["`nowhere` is undefined"]),
        ("it: 'a{{b'", &["syntax error", "`!unsafe`"]),
        ("it: '{{\u{a0}a }}'", &["no-break space"]),
        ("it: '{{ it }}'", &["depends on its own result"]),
        ("it: ['{{ b | list }}']\nb: '{{ it }}'", &["depends on its own result", "h.yml:2:4"]),
        ("it: '{{ hostvars }}'", &["depends on its own result"]),
    ];
    for (variables, expected) in cases {
        let project = Project::of_host(variables);
        assert_contains(variables, &project.show(&[project.get("it").expect_err(variables)]), expected);
    }
}

#[test]
fn a_template_changes_only_its_own_copy_of_a_variable() {
    let project =
        Project::of_host("all: [on]\nit: ['{% set o = all %}{% do o.append(2) %}{{ o | length }}', '{{ all }}']");
    assert_eq!(plain(&project.get("it").unwrap()), json!(["2", ["on"]]));
}

#[test]
fn a_query_sorts_by_a_key() {
    let project = Project::of_host(
        "all: [{n: b, v: 2}, {n: a, v: 10}]\nit: \"{{ all | json_query('[sort_by(@, &n)[].v, max_by(@, &v).n]') }}\"",
    );
    assert_eq!(plain(&project.get("it").unwrap()), json!([["10", "2"], "a"]));
}

#[test]
fn what_ansible_may_compute_differently_gets_a_warning() {
    let cases = [
        ("{{ [2] | union([1]) }}", "no fixed order"),
        ("{{ [2] | union([1]) | sort }}", ""),
        ("{{ [2, 1] | difference([1]) }}", ""),
        ("{{ [[2]] | union([[1]]) }}", ""),
        ("{{ octal * 2 }}", "where Ansible reads a number"),
        ("{{ quoted * 2 }} {{ address | upper }}", ""),
        ("{{ ('id: 1.10' | from_yaml).id }}", "where Ansible reads a number"),
        ("{{ block | regex_replace('a$', '') }}", "final newline"),
        ("{% set o = [] %}{% set d = {} %}{{ o.append(d) }}{{ d.update(a=1) }}{{ o }}", "after putting it"),
        ("{% set o = [] %}{% set d = {} %}{{ d.update(a=1) }}{{ o.append(d) }}{{ o }}", ""),
        ("{{ keys['1'] }}", "finds a key that Ansible would not"),
        ("{{ keys[1] }}{{ keys['2'] }}", ""),
    ];
    let others = "octal: 010\nquoted: '010'\naddress: 10.0.0.1\nblock: |\n  a\nkeys: {1: a, '2': b}";
    for (template, expected) in cases {
        let project = Project::of_host(&format!("{others}\nit: \"{template}\""));
        let inventory = project.load();
        inventory.host("h").unwrap().get("it").unwrap();
        let shown = project.show(&inventory.template_warnings());
        assert!(shown.contains(expected) && shown.is_empty() == expected.is_empty(), "{template}: {shown}");
    }
}
