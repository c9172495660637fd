//! Updating a running VM: hot plug, staging, and the successes that change nothing.

use glebe_lab::ovirt::Behaviour;
use serde_json::{Value, json};

use crate::support::{GIB, Lab, MIB, STEP, number};

fn next_run(lab: &Lab) -> String {
    format!("{}?next_run=true", lab.vm)
}

fn topology(field: &str, count: u64) -> Value {
    json!({"cpu": {"topology": {field: count}}})
}

#[tokio::test]
async fn each_field_applies_at_once_or_is_staged() {
    let cases = [
        (json!({"comment": "x"}), "/comment", "x", "x"),
        (json!({"os": {"type": "debian_9"}}), "/os/type", "debian_9", "debian_9"),
        (topology("sockets", 2), "/cpu/topology/sockets", "2", "2"),
        (json!({"memory": 2 * GIB}), "/memory", "2147483648", "2147483648"),
        (topology("cores", 2), "/cpu/topology/cores", "1", "2"),
        (json!({"bios": {"type": "q35_ovmf"}}), "/bios/type", "q35_sea_bios", "q35_ovmf"),
        (json!({"memory_policy": {"max": 8 * GIB}}), "/memory_policy/max", "4294967296", "8589934592"),
        (json!({"memory": 1000 * MIB, "memory_policy": {"guaranteed": MIB}}), "/memory", "1073741824", "1048576000"),
    ];
    for (body, field, running, staged) in cases {
        let lab = Lab::start().await;
        let reply = lab.ok("PUT", &lab.vm, body);
        assert_eq!(reply.pointer(field).unwrap(), running, "{field}");
        assert_eq!(lab.get(&next_run(&lab)).pointer(field).unwrap(), staged, "{field}");
        assert_eq!(reply["next_run_configuration_exists"], (running != staged).to_string(), "{field}");
    }
}

#[tokio::test]
async fn a_plain_update_discards_what_was_staged_but_keeps_the_flag() {
    let lab = Lab::start().await;
    lab.ok("PUT", &next_run(&lab), topology("cores", 2));
    let staged = lab.ok("PUT", &next_run(&lab), topology("sockets", 3));
    assert_eq!(staged["cpu"]["topology"], json!({"sockets": "3", "cores": "2", "threads": "1"}));
    assert_eq!(lab.get(&lab.vm)["cpu"]["topology"]["sockets"], "1");

    assert_eq!(lab.ok("PUT", &lab.vm, json!({"comment": "x"}))["next_run_configuration_exists"], "true");
    assert_eq!(lab.get(&next_run(&lab))["cpu"], lab.get(&lab.vm)["cpu"]);
}

#[tokio::test]
async fn live_changes_are_refused() {
    let lab = Lab::start().await;
    let cases = [
        (json!({"memory": GIB + 100 * MIB}), "400 (100MiB) is not dividable by 128MiB"),
        (json!({"memory": 5 * GIB, "memory_policy": {"max": 8 * GIB}}), "409 maximum memory size (4096MB)"),
        (json!({"memory": GIB / 2}), "400 Guaranteed cannot exceed"),
        (topology("sockets", 65), "400 not available on the host"),
        (json!({"cluster": {"name": "Edge"}}), "409 Try stopping the VM first"),
        (json!({"template": {"name": "debian12"}}), "400 pool VMs only"),
    ];
    for (body, expected) in cases {
        lab.refused("PUT", &lab.vm, body, expected);
    }
    for slot in 1..=16 {
        lab.ok("PUT", &lab.vm, json!({"memory": GIB + slot * 128 * MIB}));
    }
    lab.refused("PUT", &lab.vm, json!({"memory": 4 * GIB}), "409 memory slots: 16");
    lab.ok("PUT", &next_run(&lab), json!({"memory": 4 * GIB}));
    lab.refused("PUT", &lab.vm, json!({"comment": "x"}), "400 memory next run configuration already exists");
}

#[tokio::test]
async fn memory_shrinks_only_by_modules_that_were_plugged() {
    let lab = Lab::start().await;
    let set = |mib: u64| {
        let reply = lab.ok("PUT", &lab.vm, json!({"memory": mib * MIB, "memory_policy": {"guaranteed": 512 * MIB}}));
        assert_eq!(reply["next_run_configuration_exists"], "false");
        (number(&reply["memory"]) / MIB, number(&reply["memory_policy"]["guaranteed"]) / MIB)
    };
    assert_eq!((set(512), lab.has_event(2050)), ((1024, 1024), true));
    assert_eq!(set(2048), (2048, 512));
    assert_eq!((set(1536), lab.has_event(2051)), ((2048, 512), true));
    assert_eq!(set(512), (1024, 512));
}

#[tokio::test]
async fn a_failed_hot_plug_replies_200() {
    let lab = Lab::start().await;
    lab.set_behaviour("vm0001", Behaviour::HotPlugFails);
    let before = lab.ok("PUT", &lab.vm, json!({}));
    assert_eq!(lab.ok("PUT", &lab.vm, json!({"memory": 2 * GIB, "cpu": {"topology": {"sockets": 2}}})), before);
    assert!(lab.has_event(2034) && lab.has_event(2040));
}

#[tokio::test]
async fn the_staged_configuration_lands_just_after_down() {
    let lab = Lab::start().await;
    lab.ok("PUT", &next_run(&lab), topology("cores", 2));
    lab.act(&lab.vm, "shutdown");
    lab.advance(STEP);
    let state = || {
        let vm = lab.get(&lab.vm);
        json!([vm["status"], vm["next_run_configuration_exists"], vm["cpu"]["topology"]["cores"]])
    };
    assert_eq!(state(), json!(["down", "true", "1"]));
    lab.refused("POST", &format!("{}/start", lab.vm), json!({}), "409 VM is being updated");
    lab.settle().await;
    assert_eq!(state(), json!(["down", "false", "2"]));
}
