//! Encrypted files and scalars. `ansible-vault` wrote both samples, with the password `sesame`.

use crate::support::{Project, VARS, assert_contains, plain};

/// Holds `whole: hunter2` and `bad: "{{ hunter2 }}"`.
pub const FILE: &str = "\
$ANSIBLE_VAULT;1.1;AES256
64633632616639303639323739396231653866656630306462303563636238613263313563346636
3439376435323236666632643930376632303364323636660a356139383661343465316131376234
31653637346333633463366131333834666230613536653135643033343732326639393333316536
6662376562316538370a316266626663623262323766366136363264636530333961616233626362
35303937643130623237643234386239393739386139396664663234663738663438633738316666
3265303763316464313034326336623966346230326532643336
";

/// Holds `hunter2`.
pub const SCALAR: &str = "\
scalar: !vault |
          $ANSIBLE_VAULT;1.1;AES256
          38356130383239616431333262656138323030646630336635353464333634386461396331663262
          3961623864636431313736393135326535336635636231390a613233303334646563623635356165
          66363931323565366636376630616236316362663064323332313261386561343731623039616130
          6561653165666662330a343236303338613561613562393539663738393466323862366262633238
          3263
";

fn project(variables: &str) -> Project {
    let project = Project::of_host(&format!("{SCALAR}{variables}"));
    project.write("password", "sesame\r\n");
    project.write("group_vars/all/vault.yml", FILE.replace('\n', "\r\n"));
    project
}

#[test]
fn a_secret_stays_secret_through_templates() {
    let cases = [
        ("{{ scalar }}", "hunter2", true),
        ("{{ whole }}", "hunter2", true),
        ("<{{ scalar | upper }}>", "<HUNTER2>", true),
        ("{{ [hostvars.h.indirect] | first }}", "hunter2!", true),
        ("{{ mixed | dict2items | map(attribute='value') | join }}", "hunter2a", true),
        ("{% set o = [] %}{% do o.append(mixed.shut) %}{{ o[0] }}", "hunter2", true),
        ("{% set n = namespace(it=mixed) %}{{ n.it | json_query('shut') }}", "hunter2", true),
        ("{{ (mixed | to_json | from_json).shut }}", "hunter2", true),
        ("{{ q('vars', 'scalar') | first }}", "hunter2", true),
        ("{{ (lookup('file', inventory_dir ~ '/group_vars/all/vault.yml') | from_yaml).whole }}", "hunter2", true),
        ("{{ mixed['open'] }}", "a", false),
    ];
    for (template, text, secret) in cases {
        let others = "indirect: '{{ whole }}!'\nmixed: {shut: '{{ scalar }}', open: a}";
        let value = project(&format!("{others}\nit: \"{template}\"")).get("it").unwrap();
        assert_eq!((plain(&value), value.as_scalar().unwrap().is_secret()), (text.into(), secret), "{template}");
        assert_eq!(format!("{value:?}").contains("<secret>"), secret, "{template}");
    }
}

#[test]
fn errors_do_not_quote_secrets() {
    let project =
        project("a: '{{ lookup(scalar, scalar) }}'\nb: '{{ {}[scalar] }}'\nc: '{{ [1] | map(whole) | list }}'");
    project.write(
        "group_vars/leaf.yml",
        "d: '{{ \"::1\" | ipaddr(scalar) }}'\ne: \"{{ lookup('file', scalar) }}\"\n\
         f: \"{{ 1 | json_query(lookup('file', inventory_dir ~ '/group_vars/all/vault.yml')[7:14] ~ '(@)') }}\"",
    );
    for name in ["bad", "a", "b", "c", "d", "e", "f"] {
        let shown = project.show(&[project.get(name).unwrap_err()]);
        assert!(shown.contains(".yml:") && !shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn a_scalar_needs_the_password_only_when_it_is_used() {
    let project = Project::of_host(&format!("{SCALAR}open: 1\nit: '{{{{ scalar | default(1) }}}}'"));
    assert_eq!(plain(&project.get("open").unwrap()), "1");
    assert_contains("used", &project.show(&[project.get("it").unwrap_err()]), &["no vault password", "h.yml:"]);
}

#[test]
fn what_cannot_be_decrypted_says_why() {
    let cases = [
        ("wrong", FILE.to_string(), "password is wrong"),
        ("\n", FILE.into(), "is empty"),
        ("sesame", FILE.replace("1.1", "1.0"), "format 1.1 or 1.2"),
        ("sesame", FILE[..200].into(), "damaged or cut short"),
    ];
    for (password, file, expected) in cases {
        let project = Project::of_host("");
        project.write("password", password);
        project.write(VARS, file);
        assert_contains(expected, &project.errors(), &[expected]);
    }
}

#[test]
fn an_executable_password_file_is_run() {
    let project = project("");
    let use_program = |program: &str| {
        std::fs::remove_file(project.root().join("password")).unwrap();
        project.link_program("password", program);
    };
    use_program("print-password.sh");
    assert_eq!(plain(&project.get("scalar").unwrap()), "hunter2");
    use_program("/bin/false");
    assert_contains("failing", &project.errors(), &["password program `password` failed", "chmod -x"]);
}
