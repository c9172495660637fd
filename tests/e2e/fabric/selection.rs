//! Which inventories are read, and which of their hosts are switches.

use std::io::ErrorKind;
use std::net::TcpListener;

use serde_json::json;

use super::files::{Files, leaf};
use super::lab::{finish, piped};
use crate::support::{Client, Output, Project};

/// As in OpenStack, `network` holds servers.
const HOSTS: &str = "network: {hosts: {node1: }}\nswitches: {hosts: {leaf1: , leaf2: }}\n";

/// `ansible-vault` wrote it, with the password `sesame`. It holds `a: 1`.
const VAULT: &str = "\
$ANSIBLE_VAULT;1.2;AES256;prod
38396464623764666664626532336339343231323734363236366132633132323133393336653637
3965353838666432336630343130613464616636653133320a373830336238396531333533316631
61313666363635323563616430323736373833393966383433303164636538636632626136336661
3936633335626239370a613737303238333263333866303464636232626437646437376265366538
3264
";

fn cloud() -> Files {
    let files = Files::of(&[&leaf(1), &leaf(2)]);
    files.write("hosts.yml", HOSTS);
    files
}

#[test]
fn a_flag_or_a_variable_names_the_group() {
    let files = cloud();
    let switches = |flags: &str| files.run(&format!("validate --json{flags}")).succeeds().json()["switches"].clone();
    assert_eq!((switches(""), switches(" --group switches")), (json!([]), json!(["leaf1", "leaf2"])));
    files.write("group_vars/all.yml", "fabric_group: switches\n");
    assert_eq!((switches(" -l leaf2"), switches(" --group network")), (json!(["leaf2"]), json!([])));
    files.run("validate -l node1").fails().says("Only the hosts of group `switches`");

    let cases = [
        ("group_vars/all.yml", "fabric_group: switchez", ["all.yml:1:15", "Did you mean `switches`?"]),
        ("group_vars/all.yml", "fabric_group: [switches]", ["all.yml:1:15", "one group, but is a list"]),
        ("host_vars/node1.yml", "fabric_group: network", ["node1.yml:1:15", "is `switches` for `leaf1`"]),
    ];
    for (file, text, [place, reason]) in cases {
        files.write("group_vars/all.yml", "fabric_group: switches\n");
        files.write(file, text);
        files.run("validate").fails().says(place).says(reason);
        files.run("validate --group switches").succeeds();
    }
}

#[test]
fn a_host_that_declares_nothing_is_named_and_never_reached() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let files = Files::of(&[&leaf(1), "", "---\n# Later.\n", "vlans:\n", "nova_cpus: 4\n"]);
    let port = server.local_addr().unwrap().port();
    files.write("group_vars/all.yml", format!("ansible_host: 127.0.0.1\nansible_port: {port}\nansible_timeout: 1\n"));
    files.run("validate").succeeds().says("1 switch valid").omits("`leaf1`");
    for command in ["validate", "render --out out", "plan --log-dir logs", "apply --log-dir logs", "status"] {
        let mut output = files.run(&format!("{command} -l !leaf1")).succeeds();
        for number in 2..=5 {
            output = output.says(&format!("`leaf{number}` is in group `network` but declares nothing"));
        }
    }
    assert!(!files.path("out/leaf2").exists());
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn inventories_are_listed_with_commas_or_by_repeating_the_flag() {
    let files = Files::of(&[&leaf(1)]);
    for folder in ["more", "odd,name"] {
        files.write(&format!("{folder}/hosts"), "[network]\nleaf2\n");
        files.write(&format!("{folder}/host_vars/leaf2.yml"), leaf(2));
    }
    for flags in ["-i hosts.yml,more", "-i hosts.yml -i odd,name"] {
        files.run(&format!("validate {flags}")).succeeds().says("2 switches valid, 0 warnings");
    }
    files.run("validate -i hosts.yml,gone").fails().says("cannot read `gone`");
}

#[test]
fn without_a_flag_or_a_variable_the_configuration_names_the_inventory() {
    let files = Files::of(&[&leaf(1)]);
    let run = |arguments| Output::of(files.command(arguments).env_remove("ANSIBLE_INVENTORY"));
    files.write("ansible.cfg", "[defaults]\n");
    run("validate").fails().says("no inventory was named").says("ansible.cfg");
    run("import --out out").fails().says("nothing to import from");
    files.write("ansible.cfg", "[defaults]\ninventory = hosts.yml\n");
    run("validate").succeeds().says("1 switch valid, 0 warnings");
    run("validate -i gone").fails().says("cannot read `gone`");
}

#[test]
fn a_listing_is_read_from_standard_input() {
    let files = Files::of(&["not: [read"]);
    let variables = json!({"ntp": {"servers": "{{ ['192.0.2.2'] | union(['192.0.2.1']) }}"}});
    let listing = json!({"_meta": {"hostvars": {"leaf1": variables}}, "network": {"hosts": ["leaf1"]}}).to_string();
    let validate = |input: &str| finish(piped(&mut files.command("validate -i -")), input);
    validate(&listing).succeeds().says("1 switch valid, 1 warning").says("no fixed order").says("<stdin>:1:");
    validate("").fails().says("nothing came on standard input");
}

#[test]
fn vault_passwords_come_from_repeated_flags_and_from_the_configuration() {
    let files = Files::of(&[&leaf(1)]);
    for (name, text) in [("group_vars/all.yml", VAULT), ("right", "sesame"), ("wrong", "barley")] {
        files.write(name, text);
    }
    files.run("validate --vault-id dev@wrong").fails().says("--vault-id prod@FILE");
    files.run("validate --vault-id prod@prompt").fails().says("no terminal");
    files.run("validate --vault-id dev@wrong --vault-id prod@right").succeeds();
    files.run("validate --vault-password-file right --vault-password-file wrong").succeeds();
    files.write("ansible.cfg", "[defaults]\nvault_identity_list = prod@right\n");
    files.run("validate --vault-password-file wrong").succeeds();
}

#[test]
fn a_groups_servers_reach_the_render_if_ansible_merges_mappings() {
    let files = Files::of(&["ntp: {source_interface: eth0}\n"]);
    files.write("group_vars/network.yml", "ntp: {servers: [192.0.2.123]}\n");
    for (behaviour, has_server) in [("replace", false), ("merge", true)] {
        files.write("ansible.cfg", format!("[defaults]\nhash_behaviour = {behaviour}\n"));
        let [db, ..] = files.rendered();
        assert_eq!((db.contains("eth0"), db.contains("192.0.2.123")), (true, has_server), "{behaviour}");
    }
}

#[test]
#[ignore = "needs Terraform"]
fn the_resource_takes_a_group_and_leaves_undeclared_hosts_alone() {
    let (project, files) = (Project::new(Client::Tofu), Files::of(&[""]));
    files.write("hosts.yml", "spare: {hosts: {leaf1: {ansible_host: 127.0.0.1}}}\n");
    let inventory = files.path("hosts.yml").display().to_string();
    let resource = format!("resource \"glebe_fabric\" \"it\" {{\ninventory = \"{inventory}\"\ngroup = \"spare\"\n}}\n");
    project.apply(&resource).says("`leaf1` is in group `spare` but declares nothing");
    assert_eq!(project.stored("glebe_fabric.it")["switches"], json!([]));
}

#[test]
#[ignore = "needs Terraform"]
fn the_resource_takes_vault_ids() {
    let (project, files) = (Project::new(Client::Tofu), Files::of(&[""]));
    files.write("group_vars/all.yml", VAULT);
    files.write("right", "sesame");
    let [inventory, password] = ["hosts.yml", "right"].map(|name| files.path(name).display().to_string());
    let resource =
        |more: &str| format!("resource \"glebe_fabric\" \"it\" {{\ninventory = \"{inventory}\"\n{more}\n}}\n");
    project.refuses(&resource("")).says("no vault password");
    project.apply(&resource(&format!("vault_ids = [\"prod@{password}\"]")));
}
