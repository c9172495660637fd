//! Jinja in values.

use serde_json::json;

use crate::samples::{self, as_text};
use crate::support::{Project, VARS, assert_contains, plain};

#[test]
fn templates_give_their_results() {
    let project = Project::new(samples::TEMPLATE_SETTING);
    project.write(VARS, samples::template_variables());
    let inventory = project.load();
    for (index, (template, expected)) in samples::TEMPLATES.iter().enumerate() {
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
    assert_eq!(plain(&project.get("it").unwrap()), json!([project.root(), "glebe-inventory", null]));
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
        ("it: \"{{ [1] | map('ipsubnet') }}\"", &["unknown filter: `ipsubnet`, given to `map`"]),
        ("it: \"{{ [[1]] | map('reject', 'vital') }}\"", &["unknown test: `vital`, given to `reject`"]),
        ("it: \"{{ [{'a': 1}] | selectattr('a', 'contains', 1) }}\"", &["unknown test: `contains`"]),
        ("it: '{{ 1 is vital }}'", &["test vital is unknown"]),
        ("it: '{{ dict([1]) }}'", &["`dict` needs a mapping, or a list of pairs"]),
        ("it: '{{ dict(nowhere | zip([1])) }}'", &["`nowhere` is undefined"]),
        ("it: '{{ [1] | first(1) }}'", &["too many arguments: in `first(1)`"]),
        ("it: \"{{ lookup('pipe', 'id') }}\"", &["the lookup `pipe` is not available"]),
        ("it: \"{{ '255.255.255.255' | ipmath(1) }}\"", &["keeps it in range"]),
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
