//! Compares Glebe with the Ansible in the test virtualenv.
#![expect(clippy::unwrap_used, reason = "a helper fails the test that called it")]

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::{Value as Json, json};

use crate::samples::{self, as_text};
use crate::support::{Project, VARS, plain, variables};
use crate::{passwords, vault};

struct Ansible {
    venv: PathBuf,
}

impl Ansible {
    fn find() -> Self {
        Self { venv: std::env::var("GLEBE_TEST_VENV").unwrap().into() }
    }

    fn run(&self, project: &Project, program: &str, arguments: &[&str]) -> String {
        self.run_with(project, program, arguments, &[])
    }

    fn run_with(&self, project: &Project, program: &str, arguments: &[&str], environment: &[(&str, &str)]) -> String {
        let output = self.output(project, program, arguments, environment);
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "{program} {arguments:?}:\n{stdout}\n{stderr}");
        stdout
    }

    /// The variables `t0`, `t1` and so on of the host `h`.
    fn evaluate(&self, project: &Project, count: usize) -> Json {
        let all: Vec<_> = (0..count).map(|index| format!("t{index}")).collect();
        let message = json!({"msg": format!("{{{{ [{}] }}}}", all.join(", "))}).to_string();
        let output = self.run(project, "ansible", &["h", "--connection", "local", "-m", "debug", "-a", &message]);
        serde_json::from_str::<Json>(output.split_once("=>").unwrap().1).unwrap()["msg"].take()
    }

    fn output(&self, project: &Project, program: &str, arguments: &[&str], environment: &[(&str, &str)]) -> Output {
        Command::new(self.venv.join("bin").join(program))
            .args(arguments)
            .current_dir(project.root())
            .env_clear()
            .envs([("PATH", "/usr/bin:/bin"), ("LC_ALL", "C.UTF-8"), ("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "1")])
            .env("HOME", project.root().join("home"))
            .env("ANSIBLE_INVENTORY", &project.source)
            .envs(environment.iter().copied())
            .stdin(Stdio::null())
            .output()
            .unwrap()
    }
}

fn members<'a>(listing: &'a Json, group: &str) -> BTreeSet<&'a str> {
    let names = |part: &str| listing[group][part].as_array().into_iter().flatten().filter_map(Json::as_str);
    names("hosts").chain(names("children").flat_map(|child| members(listing, child))).collect()
}

#[test]
#[ignore = "needs the Python tools"]
fn groups_and_variables_match_ansible_inventory() {
    let ansible = Ansible::find();
    let cases = [
        ("precedence", samples::PRECEDENCE, "hosts.yml"),
        ("INI", samples::INI, "hosts"),
        ("anchors", samples::ANCHORS, "hosts.yaml"),
        ("folder", samples::FOLDER, "site"),
        ("merged", samples::MERGED, "hosts.yml"),
        ("several", samples::SEVERAL, "a/hosts.yml,b"),
        ("several, merged", &[samples::SEVERAL, &samples::MERGED[1..2]].concat(), "a/hosts.yml,b"),
    ];
    for (case, files, source) in cases {
        let project = Project::new(files);
        let listing = ansible.run_with(&project, "ansible-inventory", &["--list"], &[("ANSIBLE_INVENTORY", source)]);
        let listing: Json = serde_json::from_str(&listing).unwrap();
        let inventory = project.load_with(&source.split(',').collect::<Vec<_>>(), &[]).unwrap();
        for group in listing.as_object().unwrap().keys().filter(|group| *group != "_meta") {
            let ours: BTreeSet<_> = inventory.group(group).unwrap().iter().map(|host| host.name()).collect();
            assert_eq!(ours, members(&listing, group), "{case}: {group}");
        }
        for host in inventory.hosts() {
            let theirs = listing["_meta"]["hostvars"].get(host.name()).map_or(json!({}), as_text);
            let ours = variables(host).to_string().replace("\"True\"", "\"true\"");
            assert_eq!(serde_json::from_str::<Json>(&ours).unwrap(), theirs, "{case}: {}", host.name());
        }
    }
}

#[test]
#[ignore = "needs the Python tools"]
fn ansible_finds_the_same_configuration() {
    let ansible = Ansible::find();
    for (case, files, environment, merges) in samples::SETTINGS {
        let project = Project::new(&[samples::TWO_MAPPINGS, files].concat());
        let variables = ansible.run_with(&project, "ansible-inventory", &["--host", "h"], environment);
        assert_eq!(variables.contains("group"), *merges, "{case}");
    }
}

#[test]
#[ignore = "needs the Python tools"]
fn patterns_select_what_ansible_selects() {
    let ansible = Ansible::find();
    let project = Project::new(samples::FLEET);
    // One play for each pattern spares Ansible a start for each.
    let plays: Json = samples::PATTERNS.iter().map(|(pattern, _)| json!({"name": "case", "hosts": pattern})).collect();
    project.write("plays.yml", plays.to_string());
    let output = ansible.run(&project, "ansible-playbook", &["--list-hosts", "plays.yml"]);
    let lists: Vec<_> = output.split("    hosts (").skip(1).collect();
    assert_eq!(lists.len(), samples::PATTERNS.len(), "{output}");
    for ((pattern, expected), list) in samples::PATTERNS.iter().zip(lists) {
        let theirs: BTreeSet<_> = list.lines().skip(1).map(str::trim).take_while(|line| !line.is_empty()).collect();
        assert_eq!(theirs, expected.split(' ').collect(), "{pattern}");
    }

    project.write("limit", "leaf\n!l2\n");
    let limit = format!("@{}", project.root().join("limit").display());
    let output = ansible.run(&project, "ansible", &["all", "--list-hosts", "--limit", &limit]);
    let ours: Vec<_> = project.load().select(&limit).unwrap().iter().map(|host| host.name().to_string()).collect();
    assert_eq!(output.lines().skip(1).map(str::trim).collect::<Vec<_>>(), ours);
}

#[test]
#[ignore = "needs the Python tools"]
fn templates_give_what_ansible_gives() {
    let ansible = Ansible::find();
    let project = Project::new(samples::TEMPLATE_SETTING);
    project.write(VARS, samples::template_variables());
    let results = ansible.evaluate(&project, samples::templates().len());
    for (index, (template, expected)) in samples::templates().iter().enumerate() {
        assert_eq!(results[index], serde_json::from_str::<Json>(expected).unwrap(), "{template}");
    }
}

#[test]
#[ignore = "needs the Python tools"]
fn what_ansible_vault_encrypts_is_decrypted() {
    let ansible = Ansible::find();
    let project = Project::of_host("");
    project.write("password", " pässword \n");
    project.write("group_vars/all.yml", "whole: sixteen b\r\n");
    let vault = |arguments: &[&str]| ansible.run(&project, "ansible-vault", arguments);
    vault(&["encrypt", "--vault-password-file", "password", "group_vars/all.yml", "hosts.yml"]);
    let labelled = vault(&["encrypt_string", "--vault-id", "prod@password", "--name", "scalar", "exactly 16 bytes"]);
    assert!(labelled.contains(";1.2;AES256;prod"), "{labelled}");
    project.write(VARS, labelled);
    for (name, text) in [("whole", "sixteen b"), ("scalar", "exactly 16 bytes")] {
        let value = project.get(name).unwrap();
        assert_eq!(plain(&value), text);
        assert!(value.as_scalar().unwrap().is_secret(), "{name}");
    }
}

#[test]
#[ignore = "needs the Python tools"]
fn ipaddr_answers_as_ansible_does() {
    const ADDRESSES: &str = "10.1.0.9/24 10.1.0.0/24 10.1.0.255/24 10.1.0.9/32 10.1.0.0/31 10.1.0.1/30 8.8.8.8/8 \
        224.0.0.5/32 127.0.0.1/8 169.254.0.1/16 10.1.0.9/255.255.255.0 10.1.0.9/0.0.0.255 2001:DB8::/64 2001:db8::1/64 \
        2001:db8::/127 2a00::1/128 fe80::1/64 ::ffff:1.2.3.4/128 x";
    const QUERIES: &str = "address address/prefix bool broadcast cidr first_usable host hostmask int ip/prefix \
        ip_netmask ipv4 ipv6 last_usable link-local loopback multicast net netmask network network_netmask \
        network_wildcard next_usable prefix previous_usable private public range_usable revdns size_usable subnet \
        type unicast version wrap 10.0.0.0/8 1 -1";
    let queries: Vec<_> = QUERIES.split(' ').collect();
    let variable =
        |(index, query)| format!("t{index}: \"{{{{ all.split() | map('ansible.utils.ipaddr', '{query}') }}}}\"\n");
    let project = Project::of_host(&queries.iter().enumerate().map(variable).collect::<String>());
    project.write("group_vars/all.yml", format!("all: {ADDRESSES}"));
    let theirs = Ansible::find().evaluate(&project, queries.len());
    for (index, query) in queries.iter().enumerate() {
        assert_eq!(plain(&project.get(&format!("t{index}")).unwrap()), as_text(&theirs[index]), "{query}");
    }
}

#[test]
#[ignore = "needs the Python tools"]
fn ansible_tries_the_same_vault_passwords() {
    let (ansible, project) = (Ansible::find(), passwords::project());
    for (ids, environment, error) in passwords::CASES {
        let ids = ids.iter().flat_map(|id| ["--vault-id", id]);
        let arguments: Vec<_> =
            ["h", "--connection", "local", "-m", "debug", "-a", "msg={{scalar}}"].into_iter().chain(ids).collect();
        let output = ansible.output(&project, "ansible", &arguments, environment);
        let is_opened = String::from_utf8_lossy(&output.stdout).contains("hunter2");
        assert_eq!(is_opened, error.is_empty(), "{arguments:?} {environment:?}");
    }
}

#[test]
#[ignore = "needs the Python tools"]
fn what_ansible_inventory_lists_is_read_like_its_source() {
    let ansible = Ansible::find();
    let scripted = samples::SCRIPTED.replace("sw[1]:a", "sw1");
    let project = Project::new(&[("scripted.txt", &scripted), (VARS, vault::SCALAR), ("password", "sesame")]);
    project.link_program("script", "print-inventory.sh");
    for format in [&[][..], &["--export"], &["--yaml"]] {
        if format == ["--yaml"] {
            // In YAML, Ansible does not mark the text whose braces are no template.
            project.write("scripted.txt", scripted.replace("{{ é }}", "é"));
        }
        let original = project.load();
        let listing = ansible.run(&project, "ansible-inventory", &[&["-i", "script", "--list"], format].concat());
        let saved = Project::new(&[("saved", &listing), ("password", "sesame")]).load();
        assert_eq!(saved.group("network").unwrap().len(), 2, "{format:?}");
        for host in original.hosts() {
            assert_eq!(variables(saved.host(host.name()).unwrap()), variables(host), "{format:?}");
        }
        assert!(saved.host("h").unwrap().get("scalar").unwrap().unwrap().as_scalar().unwrap().is_secret());
    }
}
