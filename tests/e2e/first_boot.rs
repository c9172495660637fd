//! What a new guest on oVirt is told, as cloud-init's own code reads it, and what the engine keeps afterwards.

use std::process::Command;

use glebe_lab::ovirt::{Boot, TemplateDisk, TemplateSpec};
use glebe_lab::{Effect, Fault};
use rustix::process::Signal;
use serde_json::{Value, json};
use sha_crypt::{PasswordVerifier, ShaCrypt};

use crate::interrupts::interrupted;
use crate::support::{Client, GIB, Output, Project, path_from, vm};

const CLOUD_INIT: &str = r##"
    cloud_init {
      hostname = "db.example"; user = "ops"; timezone = "Etc/UTC"
      ssh_keys = ["ssh-ed25519 AAAA one\n", "ssh-ed25519 BBBB two"]
      dns_servers = ["192.0.2.53", "2001:db8::53"]; dns_search = ["a.example", "b.example"]
      password_wo = var.password; password_wo_version = 1
      user_data_wo = var.data; user_data_wo_version = 1
      network {; name = "eth0"; address = "192.0.2.10/24"; gateway = "192.0.2.1"; }
      network {; name = "eth1"; ipv6_address = "2001:db8::10/64"; ipv6_gateway = "2001:db8::1"; }
      network {; name = "eth2"; }
    }"##;
const SECRETS: &str = r#"variable "password" {; ephemeral = true; }; variable "data" {; ephemeral = true; }; "#;
const NICS: &str =
    r#"nic {; name = "nic1"; vnic_profile = "ovirtmgmt"; }; nic {; name = "nic2"; vnic_profile = "vlan100"; }"#;
const WINDOWS: &str =
    r#"os_type = "windows_2019x64"; sysprep {; password_wo = "s3cret-word"; license_key_wo = "s3cret-key"; }"#;

/// One of the NoCloud files that Glebe wrote.
pub fn seed_file(boot: &Boot, name: &str) -> Value {
    let parse = |text: &str| {
        serde_json::from_str::<Value>(text.split_once('\n').filter(|_| text.starts_with('#')).map_or(text, |it| it.1))
            .unwrap()
    };
    let file = parse(&boot.media[0].files[name]);
    // An archive has Glebe's settings first.
    file[0]["content"].as_str().map_or(file.clone(), parse)
}

/// Whether this boot gave the guest that password, and only as a hash.
pub fn has_password(boot: &Boot, password: &str) -> bool {
    let name = if boot.media[0].files.contains_key("vendor-data") { "vendor-data" } else { "user-data" };
    let settings = seed_file(boot, name);
    ShaCrypt::default().verify_password(password.as_bytes(), settings["password"].as_str().unwrap()).is_ok()
}

/// What cloud-init makes of the first boot of the VM `db`.
fn guest(project: &Project) -> Value {
    let package = path_from("GLEBE_TEST_CLOUD_INIT");
    let [medium] = &project.lab.boots("db")[0].media[..] else { panic!("the guest must find one drive") };
    let mut command = Command::new("/usr/bin/python3");
    command.args(["-B", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/guest/read_seed.py")]);
    command.arg(json!(medium.files).to_string()).env("PYTHONPATH", package.join("usr/lib/python3/dist-packages"));
    serde_json::from_str(&Output::of(&mut command).succeeds().stdout).unwrap()
}

#[track_caller]
fn assert_has(guest: &Value, expected: &Value) {
    for (pointer, value) in expected.as_object().unwrap() {
        assert_eq!(guest.pointer(pointer), Some(value), "{pointer} of {guest:#}");
    }
}

fn add_golden(project: &Project, inherited: Value) {
    let template = TemplateSpec::new("golden").disk(TemplateDisk::new("boot", GIB).bootable());
    project.lab.add_template(template.initialization(inherited)).unwrap();
}

fn with_user_data(project: &Project, text: &str) -> String {
    project.lab.write("user-data", text);
    vm(r#"cloud_init {; user = "ops"; timezone = "Etc/UTC"; user_data = file("user-data"); }"#)
}

/// Text that hardly compresses.
fn noise(length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    std::iter::repeat_with(|| rng.alphabetic()).take(length).collect()
}

#[track_caller]
fn assert_forgotten(project: &Project) {
    let (vm, stored) = (project.lab.vm("db"), project.lab.stored_password("db"));
    assert_eq!((stored, vm.to_string().contains("s3cret")), (None, false));
    assert_ne!(vm["next_run_configuration_exists"], "true");
}

with_both_clients! {
    #[ignore = "needs cloud-init"]
    fn cloud_init_reaches_the_first_boot_and_its_secrets_go_nowhere_else(project) {
        add_golden(project, json!({ "root_password": "the template's" }));
        project.configure(&format!("{SECRETS}{}", vm(&format!("template = \"golden\"; {NICS}; {CLOUD_INIT}"))));
        let run = |arguments| {
            let mut command = project.command(arguments);
            command.envs([("TF_VAR_password", "s3cret-pass"), ("TF_VAR_data", "runcmd: [hush-hush]"), ("TF_LOG", "trace")]);
            Output::of(&mut command).succeeds().omits("s3cret").omits("hush-hush").omits(&project.lab.access().password)
        };
        for arguments in ["plan -out=saved", "show -json saved", "apply saved", "plan -detailed-exitcode"] {
            run(arguments);
        }
        assert!(!project.state_text().contains("s3cret") && !project.state_text().contains("hush-hush"));
        assert_forgotten(project);

        project.lab.power("db", "stop");
        project.lab.power("db", "start");
        let boots = project.lab.boots("db");
        assert!(has_password(&boots[0], "s3cret-pass"));
        assert_eq!(boots[0].media, boots[1].media, "the second boot must find the same instance");
        let guest = guest(project);
        assert_has(&guest, &json!({
            "/meta/local-hostname": "db.example", "/config/user/name": "ops", "/config/timezone": "Etc/UTC",
            "/config/ssh_authorized_keys": ["ssh-ed25519 AAAA one", "ssh-ed25519 BBBB two"],
            "/config/runcmd": ["hush-hush"], "/config/ssh_pwauth": false, "/config/disable_root": true,
            "/interfaces/eth0/mac_address": boots[0].nics[0].mac, "/interfaces/eth1/mac_address": boots[0].nics[1].mac,
            "/interfaces/eth0/subnets/0/address": "192.0.2.10", "/interfaces/eth0/subnets/0/routes/0/gateway": "192.0.2.1",
            "/interfaces/eth0/subnets/0/dns_nameservers": ["192.0.2.53", "2001:db8::53"],
            "/interfaces/eth1/subnets/0/address": "2001:db8::10", "/interfaces/eth2/subnets/0/type": "dhcp4",
        }));
    }

    fn the_disc_loses_its_secrets_at_the_first_stop_and_outlasts_a_staged_change(project) {
        let block = r#"cloud_init {; password_wo = "s3cret"; user_data_wo = "runcmd: [hush-hush]"; network {; name = "eth0"; }; }"#;
        for cores in 1..=3 {
            project.apply(&vm(&format!("cpu_cores = {cores}; reboot_protected = false; {NICS}; {block}")));
        }
        let boots = project.lab.boots("db");
        let [first, second, third] = [0, 1, 2].map(|boot| &boots[boot].media[0].files);
        assert!(has_password(&boots[0], "s3cret") && first["user-data"].contains("hush-hush"));
        assert_eq!((second, Vec::from_iter(second.keys())), (third, ["meta-data", "network-config", "user-data"].map(String::from).iter().collect()));
        assert_eq!([&second["meta-data"], &second["network-config"]], [&first["meta-data"], &first["network-config"]]);
        assert_eq!(seed_file(&boots[1], "user-data"), json!({}));
    }

    fn secrets_go_after_a_later_start_whoever_makes_it(project) {
        project.apply(&vm(&format!(r#"power = "stopped"; {WINDOWS}"#)));
        assert_eq!(project.lab.stored_password("db").as_deref(), Some("s3cret-word"));
        project.lab.power("db", "start");
        assert_eq!(project.plan(&vm(WINDOWS)).sentences(), ["live: delete the secrets of its first boot"]);
        project.apply(&vm(WINDOWS));
        assert_forgotten(project);

        let second = format!(r#"name = "web"; cluster = "Default"; template = "debian12"; power = "stopped"; {WINDOWS}"#);
        project.apply(&(vm(WINDOWS) + &crate::library::resource("vm", "web", &second)));
        project.lab.glebe("vm start web --yes").succeeds();
        assert_eq!(project.lab.boots("web")[0].sysprep.as_ref().unwrap()["root_password"], "s3cret-word");
        assert_eq!(project.lab.stored_password("web"), None);
    }
}

#[test]
#[ignore = "needs cloud-init"]
fn user_data_of_any_kind_and_length_makes_the_same_guest() {
    let parts = "Content-Type: multipart/mixed; boundary=x\nMIME-Version: 1.0\n\n--x\nContent-Type: text/cloud-config\n\n\
                 runcmd: [a]\n--x\nContent-Type: text/x-shellscript\n\n#!/bin/sh\n--x--\n";
    let (long, huge) = (format!("#!/bin/sh\n{}", "echo grüß\n".repeat(2000)), noise(20_000));
    let cases = [
        ("#!/bin/sh\necho hi".into(), json!({ "/scripts": ["#!/bin/sh\necho hi"], "/config/user/name": "ops" })),
        ("timezone: Asia/Tokyo".into(), json!({ "/config/timezone": "Asia/Tokyo", "/config/user/name": "ops" })),
        ("runcmd: [é🙂]".into(), json!({ "/config/runcmd": ["é🙂"] })),
        ("#cloud-config\nuser: dba".into(), json!({ "/config/user/name": "dba" })),
        ("user: dba".into(), json!({ "/config/user": "dba" })),
        (parts.into(), json!({ "/config/runcmd": ["a"], "/scripts": ["#!/bin/sh"], "/config/timezone": "Etc/UTC" })),
        (long.clone(), json!({ "/scripts": [long], "/config/user/name": "ops" })),
        (format!("#cloud-config\n---\nruncmd: [{huge}]"), json!({ "/config/runcmd": [huge], "/config/user": "ops" })),
        (format!("#!/bin/{huge}"), json!({ "/config/write_files/0/content": format!("#!/bin/{huge}") })),
    ];
    for (text, expected) in cases {
        let project = &Project::new(Client::Tofu);
        project.apply(&with_user_data(project, &text));
        assert!(project.lab.boots("db")[0].media[0].files.values().all(|text| text.is_ascii()));
        let guest = guest(project);
        assert_has(&guest, &expected);
        assert_has(&guest, &json!({ "/config/ssh_pwauth": false, "/config/disable_root": true }));
    }
    let project = &Project::new(Client::Tofu);
    project.refuses(&with_user_data(project, &format!("{parts}{huge}"))).says("takes 8192 characters");
}

#[test]
#[ignore = "needs cloud-init"]
fn the_template_says_what_the_block_does_not() {
    let ip = json!({ "address": "192.0.2.9", "netmask": "255.255.255.0" });
    let nic = json!({ "name": "ens3", "on_boot": true, "boot_protocol": "static", "ip": ip });
    let cases = [
        (
            json!({ "host_name": "old", "user_name": "ops", "custom_script": "runcmd: [a]", "nic_configurations": { "nic_configuration": [nic] } }),
            json!({ "/meta/local-hostname": "new", "/config/user/name": "ops", "/config/runcmd": ["a"], "/interfaces/ens3/subnets/0/prefix": 24 }),
        ),
        (json!({ "root_password": "s3cret" }), json!({ "/config/password": "s3cret", "/config/ssh_pwauth": false })),
    ];
    for (inherited, expected) in cases {
        let project = &Project::new(Client::Tofu);
        add_golden(project, inherited);
        project.apply(&vm(r#"template = "golden"; cloud_init {; hostname = "new"; }"#));
        assert_forgotten(project);
        assert_has(&guest(project), &expected);
    }
}

#[test]
fn what_only_the_engine_can_pass_on_from_a_template_is_passed_on_or_refused() {
    let nic = json!({ "name": "ens3", "on_boot": true, "boot_protocol": "dhcp", "ipv6_boot_protocol": "dhcp" });
    let cases = [
        (json!({ "root_password": "s3cret" }), "password"),
        (json!({ "nic_configurations": { "nic_configuration": [nic] } }), "network"),
    ];
    for (inherited, what) in cases {
        let project = &Project::new(Client::Tofu);
        add_golden(project, inherited);
        let with = |text: &str| vm(&format!(r#"template = "golden"; cloud_init {{; user_data = {text:?}; }}"#));
        project.refuses(&with("#include\nfile:///more")).says(&format!("cannot give the template's {what}"));
        project.apply(&with("runcmd: [a]"));
        assert!(!project.lab.boots("db")[0].media[0].files.contains_key("meta-data"), "{what}");
    }
}

#[test]
fn a_kill_at_any_write_leaves_no_secret_once_the_run_is_repeated() {
    for (method, path) in [("POST", "/start"), ("PUT", "/api/vms")] {
        for index in 0.. {
            let project = &Project::new(Client::Tofu);
            project.configure(&vm(WINDOWS));
            let hold = Fault::new(Effect::Hold).method(method).path(path).skip(index);
            if interrupted(project, "apply -auto-approve", hold, Signal::KILL).is_none() {
                assert!(index > 0 && project.lab.boots("db").len() == 1, "{method} {index}");
                break;
            }
            // Only a finished VM is offered for import.
            if !project.try_apply().is_success() {
                project.run("import glebe_vm.db db").succeeds();
            }
            assert_forgotten(project);
            let told = project.lab.boots("db")[0].sysprep.clone().unwrap();
            assert_eq!([&told["root_password"], &told["windows_license_key"]], ["s3cret-word", "s3cret-key"]);
        }
    }
}
