//! The `glebe` command.

use glebe_lab::ovirt::HarmKind::{PowerCut, Reboot, Shutdown};
use glebe_lab::ovirt::{Behaviour, Options};
use glebe_lab::{Effect, Fault};
use serde_json::json;

use crate::support::{GIB, Lab, Output};

fn listed(lab: &Lab, selectors: &str) -> Vec<String> {
    let vms = lab.glebe(&format!("vm list --json {selectors}")).succeeds().json();
    vms.as_array().unwrap().iter().map(|vm| vm["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn selectors_narrow_each_other() {
    let lab = Lab::with_vms(4);
    lab.act("POST", "/vms", json!({ "name": "edge", "cluster": { "name": "Edge" }, "template": { "name": "Blank" } }));
    lab.act("POST", "/tags", json!({ "name": "prod" }));
    for name in ["vm0001", "vm0002"] {
        lab.act("POST", &format!("{}/tags", lab.path(name)), json!({ "name": "prod" }));
    }
    for (name, memory) in [("vm0002", 2 * GIB), ("vm0003", 2 * GIB), ("vm0003", GIB)] {
        lab.act("PUT", &format!("{}?next_run=true", lab.path(name)), json!({ "memory": memory }));
    }
    let instances = [
        json!({ "attributes": { "id": lab.id("vms", "vm0004") } }),
        json!({ "attributes": { "id": "x", "name": "far" } }),
    ];
    let state = lab.write(
        "state",
        &json!({ "resources": [{ "mode": "managed", "type": "glebe_vm", "instances": instances }] }).to_string(),
    );

    assert_eq!(listed(&lab, "").len(), 5);
    assert_eq!(listed(&lab, &format!("e* vm???1 {}", lab.id("vms", "vm0003"))), ["edge", "vm0001", "vm0003"]);
    assert_eq!(listed(&lab, "--cluster Edge"), ["edge"]);
    assert_eq!(listed(&lab, "--tag prod *2 *3"), ["vm0002"]);
    assert_eq!(listed(&lab, "--pending"), ["vm0002"]);
    assert_eq!(listed(&lab, "--state state"), ["vm0004"]);
    Output::of(lab.glebe_command("vm list --state -").stdin(std::fs::File::open(state).unwrap()))
        .says("vm0004")
        .says("`far` (x) is in the state");
    lab.glebe("vm list --tag nope").succeeds().says("warning: no VM has the tag `nope`");
    lab.glebe("vm list vm001").fails().says("there is no VM `vm001`").says("Did you mean");
    lab.glebe("vm list --cluster edge").fails().says("Did you mean `Edge`?");
    lab.glebe("vm list --state ca.pem").fails().says("cannot read the state in ca.pem");
}

#[test]
fn show_has_the_devices_and_what_is_staged() {
    let lab = Lab::with_vms(2);
    lab.act(
        "PUT",
        &format!("{}?next_run=true", lab.path("vm0001")),
        json!({ "memory": 2 * GIB, "comment": "\u{1b}[2J" }),
    );
    let shown = lab.glebe("vm show vm0001 --json").succeeds().json();
    let facts =
        json!([shown["memory"], shown["disks"][1]["size"], shown["nics"][0]["vnic_profile"], shown["pending_changes"]]);
    assert_eq!(facts, json!([GIB, 20 * GIB, "ovirtmgmt", ["memory from 1GiB to 2GiB"]]));
    assert_eq!(lab.glebe("vm show vm*1 --json").json(), json!([shown]));
    lab.glebe("vm show vm0001")
        .succeeds()
        .says("boot 10GiB data1 virtio_scsi")
        .says("Pending memory from")
        .omits("\u{1b}");
}

#[test]
fn a_platforms_text_cannot_steer_the_terminal_and_json_keeps_it() {
    const TEXT: &str = "a\u{1b}\u{9b}\u{202e}\u{2066}z";
    const SHOWN: &str = "a\u{fffd}\u{fffd}\u{fffd}\u{fffd}z";
    let lab = Lab::with_vms(1);
    lab.act("PUT", &lab.path("vm0001"), json!({ "comment": TEXT }));
    lab.glebe("vm show vm0001").succeeds().says(SHOWN);
    let shown = lab.glebe("vm show vm0001 --json").succeeds().says(r"a\u001b\u009b\u202e\u2066z");
    assert_eq!(shown.json()["comment"], TEXT);

    lab.faults().add(Fault::error(400, TEXT).method("POST").path("/vms/").always());
    lab.glebe("vm stop vm0001 --yes").fails().says(SHOWN).omits("\u{202e}");
}

#[test]
fn show_has_tags_cd_pinning_and_ports() {
    let lab = Lab::with_options(Options { vms: 16, varied: true, ..Options::default() });
    let shown = lab.glebe("vm show * --json").succeeds().json();
    let vms = shown.as_array().unwrap();
    let named = |name: &str| vms.iter().find(|vm| vm["name"] == name).unwrap();
    let facts = json!([named("db_1")["tags"], named("db_1")["cdrom"], named("web")["pinned_hosts"]]);
    assert_eq!(facts, json!([["prod", "team.a-1"], "tools.iso", ["host2"]]));
    lab.glebe("vm show db_1 web").says("Tags prod, team.a-1").says("CD tools.iso").says("Pinned to host2");

    let port = lab.ovn_list("ports").into_iter().find(|port| port["security_groups"][0].is_string()).unwrap();
    let mut nics = vms.iter().flat_map(|vm| vm["nics"].as_array().unwrap());
    let found = &nics.find(|nic| nic["id"] == port["device_id"]).unwrap()["sdn_port"];
    assert_eq!([&found["id"], &found["security_group_ids"]], [&port["id"], &port["security_groups"]]);
    lab.glebe("vm show *").says(&format!("{} groups: ", port["fixed_ips"][0]["ip_address"].as_str().unwrap()));
}

#[test]
fn a_disruptive_order_needs_a_selection_and_a_yes() {
    let lab = Lab::with_vms(2);
    for order in ["shutdown", "stop", "reboot"] {
        lab.glebe(&format!("vm {order} vm*")).fails().says("vm0002 running").says("Pass --yes");
        lab.glebe(&format!("vm {order} --yes")).fails().says("no VMs are selected");
        lab.glebe(&format!("vm {order} --yes web*")).fails().says("no VM matches");
    }
    lab.glebe("vm reboot --pending --yes").succeeds();
    lab.glebe("vm reboot --batch 0 vm0001").fails();
    assert_eq!(lab.writes(), [""; 0]);
}

#[test]
fn each_order_does_what_it_says() {
    let lab = Lab::with_vms(1);
    let orders = [
        ("reboot -y", "up", vec![Reboot]),
        ("shutdown -y", "down", vec![Shutdown]),
        ("shutdown -y", "down", vec![]),
        ("start", "up", vec![]),
        ("start", "up", vec![]),
        ("stop -y", "down", vec![PowerCut]),
        ("start", "up", vec![]),
    ];
    for (order, status, harm) in orders {
        assert_eq!(lab.glebe(&format!("vm {order} vm0001")).succeeds().stdout, "", "progress belongs on stderr");
        assert_eq!((lab.vm("vm0001")["status"].as_str(), lab.take_harm()), (Some(status), harm), "{order}");
    }
    for host in ["host2", "host3"] {
        lab.glebe(&format!("vm migrate vm0001 --host {host}")).succeeds();
        assert_eq!(lab.vm("vm0001")["host"]["id"], lab.id("hosts", host));
    }
    lab.glebe("vm migrate vm0001 --host edge1").fails().says("no host `edge1` in cluster `Default`");
    lab.set_behaviour("vm0001", Behaviour::MigrationFails);
    lab.glebe("vm migrate vm0001").fails().says("still on its old host").omits("while migrating");
}

#[test]
fn a_rollout_halts_at_the_first_failure() {
    let lab = Lab::with_vms(6);
    lab.set_behaviour("vm0003", Behaviour::IgnoresShutdown);
    let output = lab.glebe("vm shutdown vm* --batch 2 --yes --timeout 1s").fails();
    output
        .says("cannot shut down VM `vm0003`")
        .says("its power was not cut")
        .says("left untouched: `vm0005`, `vm0006`");
    assert_eq!(lab.take_harm(), [Shutdown; 3]);
}

#[test]
fn a_lost_reply_repeats_no_order() {
    let lab = Lab::with_vms(1);
    let drop_reply = |action| lab.faults().add(Fault::new(Effect::DropReply).path(action));
    drop_reply("/reboot");
    lab.glebe("vm reboot vm0001 --yes").fails().says("may have taken effect");
    drop_reply("/migrate");
    lab.glebe("vm migrate vm0001").succeeds();
    drop_reply("/shutdown");
    lab.glebe("vm shutdown vm0001 --yes").succeeds();
    assert_eq!((lab.writes().len(), lab.take_harm()), (3, vec![Reboot, Shutdown]));
}

#[test]
fn profiles_are_added_listed_and_checked_without_showing_a_password() {
    let lab = Lab::with_vms(0);
    let access = lab.access();
    let secret = lab.write("secret", &format!("{}\n", access.password));
    let add = |name: &str| {
        lab.glebe_command(&format!(
            "profile add {name} --url {} --username {} --ca-file ca.pem",
            access.url, access.username
        ))
    };
    Output::of(add("a").args(["--password-command", &format!("cat '{}'", secret.display())])).succeeds();
    Output::of(add("b").args(["--password-stdin", "--default"]).stdin(std::fs::File::open(secret).unwrap())).succeeds();
    Output::of(&mut add("c")).fails().says("no terminal");
    Output::of(add("a").args(["--password-command", "true"])).fails().says("--force");

    let profiles = lab.glebe("profile list --json").succeeds().omits(&access.password).json();
    assert_eq!([&profiles[0]["default"], &profiles[1]["default"]], [false, true]);
    lab.glebe("profile check a").succeeds().says("`Default`, `Edge`");
    lab.glebe("profile check").succeeds();
    lab.glebe("--profile z vm list").fails().says("there is no profile `z`");
}

#[test]
fn files_that_windows_saved_give_the_same_result() {
    let lab = Lab::with_vms(2);
    let instances = [json!({ "attributes": { "id": lab.id("vms", "vm0002") } })];
    let state = json!({ "resources": [{ "mode": "managed", "type": "glebe_vm", "instances": instances }] });
    lab.write("state", &state.to_string());
    let results = || (lab.glebe("profile list --json").succeeds().json(), listed(&lab, "--state state"));
    let clean = results();
    assert_eq!(clean.1, ["vm0002"]);

    let files = ["config.toml", "ca.pem", "state"].map(|name| lab.home().join(name));
    let marked = |file| format!("\u{feff}{}", std::fs::read_to_string(file).unwrap().replace('\n', "\r\n"));
    let texts = files.each_ref().map(marked);
    for encoding in ["UTF-8", "UTF-16LE", "UTF-16BE"] {
        for (file, text) in files.iter().zip(&texts) {
            let bytes: Vec<u8> = match encoding {
                "UTF-16LE" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                "UTF-16BE" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                _ => text.clone().into(),
            };
            std::fs::write(file, bytes).unwrap();
        }
        assert_eq!(results(), clean, "{encoding}");
    }

    std::fs::write(&files[0], b"# ours\n# Z\xfcrich\n").unwrap();
    lab.glebe("profile list").fails().says("config.toml: line 2 is not valid UTF-8");
}

#[test]
fn the_platforms_variables_count_only_when_no_profile_is_named() {
    let (lab, other) = (Lab::with_vms(1), Lab::with_vms(2));
    let access = other.access();
    let count = |profile: &str| {
        let mut command = lab.glebe_command("vm list --json");
        command.env("GLEBE_PROFILE", profile).env("OVIRT_URL", &access.url).env("OVIRT_USERNAME", &access.username);
        command.env("OVIRT_PASSWORD", &access.password).env("OVIRT_CAFILE", other.home().join("ca.pem"));
        Output::of(&mut command).succeeds().json().as_array().unwrap().len()
    };
    assert_eq!([count("lab"), count("")], [1, 2]);
}

#[test]
fn a_lab_runs_in_the_background_and_leaves_nothing() {
    let lab = Lab::with_vms(0);
    let in_background =
        |arguments: &str| Output::of(lab.glebe_command(arguments).env("GLEBE_CONFIG", "there/config.toml"));
    lab.glebe("lab up --dir there --vms 3").succeeds();
    let (vms, requests) = (in_background("vm list"), lab.glebe("lab requests --dir there --json"));
    lab.glebe("lab down --dir there").succeeds();
    vms.succeeds().says("vm0003 running Default");
    assert_eq!(requests.json()[0]["part"], "ovirt");
    assert!(!lab.home().join("there").exists());
    in_background("vm list").fails().says("no site is configured");
}

#[test]
fn the_lab_is_a_second_binary() {
    let lab = Lab::with_vms(0);
    for arguments in ["--profile lab lab down", "--profile=lab lab down", "lab --dir lab down --profile lab"] {
        lab.glebe(arguments).succeeds().says("No lab was up");
    }
    // `glebe-lab` would take this name for a switch's command.
    let alone = lab.home().join("vtysh");
    Output::of(lab.command("cp").arg(env!("CARGO_BIN_EXE_glebe")).arg(&alone)).succeeds();
    Output::of(lab.command(&alone).args(["lab", "up", "--help"])).succeeds().says("--parts");
    Output::of(lab.command(&alone).args(["lab", "down"])).fails().says("cannot run").says("Put the `glebe-lab`");
}

#[test]
fn completions_know_the_commands() {
    let lab = Lab::with_vms(0);
    for shell in ["bash", "zsh", "fish"] {
        lab.glebe(&format!("completions {shell}")).succeeds().says("migrate").says("pending").says("ovn-mode");
    }
}
