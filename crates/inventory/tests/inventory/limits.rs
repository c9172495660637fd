//! Inputs that are too large are refused, and damaged ones never cause a panic.

use glebe_inventory::Diagnostic;

use crate::samples;
use crate::support::{Project, VARS, assert_contains};

/// Variables `v0` to `v{count}` and `it`, each made from the name of the one before.
fn chain(count: usize, first: &str, next: impl Fn(&str) -> String) -> String {
    let links: String = (0..count).map(|n| format!("v{}: &v{0} {}\n", n + 1, next(&format!("v{n}")))).collect();
    format!("v0: &v0 {first}\n{links}it: *v{count}")
}

#[test]
fn oversized_files_are_refused() {
    let groups: String = (0..100).map(|n| format!("[g{n}:children]\ng{}\n", n + 1)).collect();
    let cases = [
        ("size", VARS, "#".repeat((16 << 20) + 1), "larger than 16 MiB"),
        ("flow nesting", VARS, format!("a: {}", "[".repeat(100_000)), "more than 64 levels"),
        ("block nesting", VARS, format!("a:\n{}", "- ".repeat(100_000)), "more than 64 levels"),
        ("nesting by alias", VARS, chain(100, "x", |v| format!("[*{v}]")), "more than 64 levels"),
        ("aliases", VARS, chain(40, "x", |v| format!("[*{v}, *{v}]")), "more than 2000000 values"),
        ("range", "hosts", "a[0:18446744073709551615]".into(), "more than 100000 hosts"),
        ("ranges multiplied", "hosts", "a[0:999]b[0:999]".into(), "more than 100000 hosts"),
        ("ranges added", "hosts", "a[1:60000]\nb[1:60000]".into(), "the inventory has more than 100000 hosts"),
        ("long name", "hosts", "a".repeat(300), "longer than 255"),
        ("groups", "hosts", groups + "[g100]", "more than 64 groups deep"),
    ];
    for (case, name, text, expected) in cases {
        let project = Project::new(&[("hosts", "h"), (name, &text)]);
        assert_contains(case, &project.errors(), &[expected]);
    }
}

#[test]
fn a_folder_that_contains_itself_is_refused() {
    let project = Project::new(&[("hosts", "h"), ("host_vars/h/a.yml", "")]);
    std::os::unix::fs::symlink(".", project.root().join("host_vars/h/again")).unwrap();
    assert_contains("link", &project.errors(), &["a folder that contains it"]);
}

#[test]
fn runaway_templates_are_stopped() {
    let it = |template: &str| format!("it: \"{template}\"");
    let in_a_loop =
        |body: &str| it(&["{% set n = namespace(a=[]) %}{% for i in range(9999) %}", body, "{% endfor %}"].concat());
    let grown = ["{% set o = [] %}{{ o }}{% set a = [] %}", &"{% set a = [a, a] %}".repeat(40), "{% do o.append(a) %}"]
        .concat();
    let cases = [
        ("loops", it("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}"), "steps"),
        ("repetition", it("{{ 'x' * 99999999 }}"), "steps"),
        ("doubling text", chain(30, "x", |v| format!("'{{{{ {v} }}}}{{{{ {v} }}}}'")), "steps"),
        ("doubling lists", chain(30, "x", |v| format!("['{{{{ {v} }}}}', '{{{{ {v} }}}}']")), "steps"),
        ("long chain", chain(99, "1", |v| format!("'{{{{ {v} + 1 }}}}'")), "more than 32 templates"),
        ("long template", it(&"{{ 1 }}".repeat(10_000)), "longer than 64 KiB"),
        ("brackets", it(&format!("{{{{ {} }}}}", "(".repeat(999))), "recursion limit"),
        ("long sum", it(&format!("{{{{ x{} }}}}", "+x".repeat(30_000))), "longer than 2 KiB"),
        ("many signs", it(&format!("{{{{ {}x }}}}", "-".repeat(2000))), "cannot evaluate"),
        ("many branches", it(&("{% if 0 %}".to_string() + &"{% elif 0 %}".repeat(5000))), "syntax error"),
        ("deep result", it(&("{% set a = [a | d] %}".repeat(2000) + "{{ a }}")), "more than 64 levels"),
        ("list in itself", it("{% set o = [] %}{{ o.append([o]) }}{{ o }}"), "contains itself"),
        ("namespace in itself", it("{% set n = namespace() %}{% set n.a = {'b': n} %}{{ n }}"), "contains itself"),
        ("growing upwards", in_a_loop("{% set n.a = [n.a] %}"), "more than 64 levels"),
        ("growing downwards", in_a_loop("{% do n.a.append([]) %}{% set n.a = n.a[0] %}"), "more than 64 levels"),
        ("doubling in place", in_a_loop("{% do n.a.extend(n.a + [1]) %}"), "steps"),
        ("doubling by name", in_a_loop("{% set n.a = n.a + n.a + [1] %}"), "steps"),
        ("growing after it is printed", it(&grown), "steps"),
        ("product", it("{{ range(999) | product(repeat=9) | length }}"), "steps"),
        ("ranges of VLANs", it("{{ '1-4000000000' | vlan_expander | length }}"), "steps"),
        ("sequence", it("{{ q('sequence', count=9999999999999) | length }}"), "steps"),
        ("padding", it("{{ 'a'.zfill(99999999999) }}"), "steps"),
        ("doubling query", it(&format!("{{{{ 1 | json_query('{}to_string(@)') }}}}", "[@,@]|".repeat(40))), "steps"),
        ("deep query", it(&format!("{{{{ 1 | json_query('{}') }}}}", "[".repeat(999))), "128 operators"),
        ("deep JSON", it("{{ ('[' * 9999) | from_json }}"), "recursion limit"),
        ("deep YAML", it("{{ ('[' * 9999) | from_yaml }}"), "more than 64 levels"),
        ("recursion", it("{% for a in [1] recursive %}{{ loop([a]) }}{% endfor %}"), "recursion limit"),
    ];
    for (case, variables, expected) in cases {
        assert_contains(case, Project::of_host(&variables).get("it").expect_err(case).message(), &[expected]);
    }
}

#[test]
fn a_template_that_is_used_twice_is_evaluated_once() {
    let project = Project::of_host(&chain(30, "1", |v| format!("'{{{{ {v} + {v} }}}}'")));
    assert_eq!(project.get("it").unwrap().as_scalar().unwrap().text(), (1 << 30).to_string());
}

#[test]
fn damaged_files_give_a_result_or_an_error_that_can_be_shown() {
    let pieces =
        ["é", "\t", "\n", " ", "'", "\"", "[", "]", "{", "}", ":", "=", "\\", "#", "&", "*", "!", "-", "pass", ""];
    let templates = samples::template_variables();
    let originals = [samples::PRECEDENCE[0], samples::INI[0], samples::ANCHORS[0], (VARS, &templates)];
    let mut random = fastrand::Rng::with_seed(1);
    let (mut loaded, mut refused) = (0, 0);
    for (name, original) in originals {
        let project = Project::new(&[(if name == VARS { "hosts" } else { name }, "h")]);
        for _ in 0..150 {
            let mut text = original.to_string();
            for _ in 0..random.usize(1..4) {
                let start = text.floor_char_boundary(random.usize(..text.len()));
                let end = text.floor_char_boundary(start + random.usize(..3));
                text.replace_range(start..end, random.choice(pieces).unwrap());
            }
            project.write(name, &text);
            let errors = project.try_load().map(|inventory| {
                loaded += 1;
                let mut errors =
                    Vec::from_iter(inventory.select(&text[text.floor_char_boundary(text.len() - 9)..]).err());
                for host in inventory.hosts().iter().take(2) {
                    for key in host.variable_names() {
                        errors.push(host.get(&key.name).err().unwrap_or(Diagnostic::error("fine").at(&key.origin)));
                    }
                }
                errors
            });
            for error in errors.inspect_err(|_| refused += 1).unwrap_or_else(|errors| errors) {
                assert!(error.render(false).starts_with("error: "), "{text}");
            }
        }
    }
    assert!(loaded > 100 && refused > 100, "{loaded} loaded, {refused} refused");
}

#[test]
fn a_loop_can_build_a_long_list() {
    for (body, count) in [
        ("{% do n.all.append({'vid': i, 'vni': i + 10000}) %}", 4094),
        ("{% set n.all = n.all + [{'vid': i}] %}", 1000),
    ] {
        let template = ["{% set n = namespace(all=[]) %}{% for i in range(count) %}", body, "{% endfor %}{{ n.all }}"];
        let value = Project::of_host(&format!("count: {count}\nit: \"{}\"", template.concat())).get("it").unwrap();
        assert_eq!(crate::support::plain(&value)[count - 1]["vid"], (count - 1).to_string(), "{body}");
    }
}
