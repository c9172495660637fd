//! Vault ids: where passwords come from, and which are tried.
#![expect(clippy::unwrap_used, reason = "a helper fails the test that called it")]

use glebe_inventory::{Inventory, Options};

use crate::support::{Files, Project, assert_contains, plain};
use crate::vault::SCALAR;

const LIST: &str = "ANSIBLE_VAULT_IDENTITY_LIST";
const MATCH: (&str, &str) = ("ANSIBLE_VAULT_ID_MATCH", "true");

/// The ids of the command line, the environment, and the error if the vault with the label `prod` stays shut.
pub const CASES: &[(&[&str], Files<'_>, &str)] = &[
    (&["prod@right"], &[], ""),
    (&["right"], &[], ""),
    (&["prod@wrong", "dev@right"], &[], ""),
    (&["prod@wrong"], &[], "`--vault-id prod@FILE`"),
    (&["prod@wrong", "dev@right"], &[MATCH], "password is wrong"),
    (&["right"], &[MATCH], "no vault password has its label"),
    (&["right"], &[MATCH, ("ANSIBLE_VAULT_IDENTITY", "prod")], ""),
    (&["prod@keys-client.sh"], &[], ""),
    (&["dev@keys-client.sh"], &[], "`keys-client.sh` failed"),
    (&["dev@wrong"], &[(LIST, "a@missing, 'prod@~/right'")], ""),
    (&["dev@wrong"], &[(LIST, "prod@missing")], "cannot read `missing`"),
    (&["dev@wrong"], &[("ANSIBLE_VAULT_PASSWORD_FILE", "right")], ""),
    (&[], &[("ANSIBLE_CONFIG", "etc/file.cfg")], ""),
    (&[], &[("ANSIBLE_CONFIG", "etc/list.cfg")], ""),
    (&[], &[("ANSIBLE_CONFIG", "etc/list.cfg"), (LIST, "wrong")], "password is wrong"),
];

pub fn project() -> Project {
    let project = Project::of_host(&SCALAR.replace("1.1;AES256", "1.2;AES256;prod"));
    for name in ["right", "home/right", "etc/beside"] {
        project.write(name, "sesame\n");
    }
    project.write("wrong", "barley\n");
    project.write("etc/file.cfg", "[defaults]\nvault_password_file = beside\n");
    project.write("etc/list.cfg", "[defaults]\nvault_identity_list = dev@wrong,\n  prod@right\n");
    project.link_program("keys-client.sh", "print-for-label.sh");
    project
}

fn open(project: &Project, options: &Options, environment: Files<'_>) -> Result<String, String> {
    let settings = project.settings(environment).unwrap();
    let inventory = Inventory::load_all(std::slice::from_ref(&project.source), options, &settings);
    let value = inventory.and_then(|it| it.host("h").unwrap().get("scalar").map_err(|error| vec![error]));
    value.map(|value| plain(&value.unwrap()).as_str().unwrap().into()).map_err(|errors| project.show(&errors))
}

#[test]
fn a_vault_opens_with_any_password_unless_labels_must_match() {
    let project = project();
    for (ids, environment, expected) in CASES {
        let options = Options { vault_ids: ids.iter().map(ToString::to_string).collect(), ..Options::default() };
        let case = format!("{ids:?} {environment:?}");
        match open(&project, &options, environment) {
            Err(said) if !expected.is_empty() => assert_contains(&case, &said, &[expected]),
            outcome => assert_eq!((outcome.as_deref(), *expected), (Ok("hunter2"), ""), "{case}"),
        }
    }
}

#[test]
fn a_password_is_asked_for_by_its_label() {
    let mut options = Options { vault_ids: vec!["prod@prompt".into()], ..Options::default() };
    assert_contains("nobody", &open(&project(), &options, &[]).unwrap_err(), &["no terminal"]);
    options.prompt = Some(|label| (label == "prod").then(|| "sesame".into()));
    assert_eq!(open(&project(), &options, &[]).unwrap(), "hunter2");
}

#[test]
fn a_configured_password_is_neither_fetched_without_need_nor_taken_for_a_host() {
    let project = Project::new(&[("site/hosts", "h"), ("site/key", "sesame")]);
    let inventory = project.load_with(&["site"], &[(LIST, "a@missing,b@prompt,c@site/key")]).unwrap();
    assert_eq!((inventory.hosts().len(), inventory.warnings()), (1, &[][..]));
}
