//! Power actions, migration and first-boot initialization.

use glebe_lab::ovirt::Behaviour;
use glebe_lab::ovirt::HarmKind::{PowerCut, Reboot, Shutdown};
use serde_json::{Value, json};

use crate::support::{GIB, Lab};

#[tokio::test]
async fn actions_pass_through_their_statuses() {
    let cases = [
        ("shutdown", None, "powering_down down", vec![Shutdown]),
        ("shutdown shutdown", None, "powering_down down", vec![PowerCut]),
        ("stop shutdown", None, "up down", vec![PowerCut]),
        ("shutdown", Some(Behaviour::IgnoresShutdown), "powering_down up", vec![]),
        ("reboot", None, "reboot_in_progress powering_up up", vec![Reboot]),
        ("migrate", None, "migrating up", vec![]),
    ];
    for (actions, behaviour, statuses, harm) in cases {
        let lab = Lab::start().await;
        behaviour.into_iter().for_each(|behaviour| lab.set_behaviour("vm0001", behaviour));
        actions.split(' ').for_each(|action| lab.act(&lab.vm, action));
        assert_eq!((lab.statuses(&lab.vm).join(" "), lab.harm_kinds()), (statuses.to_owned(), harm), "{actions}");
    }
}

#[tokio::test]
async fn a_reboot_is_cold_when_something_is_staged() {
    let lab = Lab::start().await;
    lab.ok("PUT", &format!("{}?next_run=true", lab.vm), json!({"memory": 2 * GIB}));
    lab.act(&lab.vm, "reboot");
    assert_eq!(lab.statuses(&lab.vm), ["reboot_in_progress", "down", "wait_for_launch", "powering_up", "up"]);
    assert_eq!(lab.boots("vm0001").iter().map(|boot| boot.memory).collect::<Vec<_>>(), [2 * GIB]);
    assert_eq!(lab.harm_kinds(), [Reboot]);
}

#[tokio::test]
async fn actions_are_refused_inside_an_action_document() {
    let lab = Lab::start().await;
    let down = lab.create("down", json!({})).await;
    let diskless = lab.create("diskless", json!({"template": {"name": "Blank"}})).await;
    let huge = lab.create("huge", json!({"memory": 1024 * GIB})).await;
    let cases = [
        (&lab.vm, "start", json!({}), "409 because the VM is in Up status"),
        (&lab.vm, "migrate", json!({"host": {"name": "host1"}}), "409 source and destination is the same"),
        (&lab.vm, "migrate", json!({"host": {"name": "edge1"}}), "409 no host that satisfies"),
        (&down, "reboot", json!({}), r#"409 Down status.]","reason":"Operation Failed"},"status":"failed""#),
        (&down, "start", json!({"use_cloud_init": true, "use_sysprep": true}), "409 multiple initialization tags"),
        (&diskless, "start", json!({}), "409 without at least one bootable disk"),
        (&huge, "start", json!({}), "409 internal filter Memory"),
    ];
    for (vm, action, body, expected) in cases {
        lab.refused("POST", &format!("{vm}/{action}"), body, expected);
    }
    lab.complete(&down, "stop").await;
    assert_eq!(lab.harm(), []);
}

#[tokio::test]
async fn a_failed_migration_shows_only_in_the_host() {
    let lab = Lab::start().await;
    let host = || lab.get(&format!("{}?follow=host", lab.vm))["host"]["name"].clone();
    lab.set_behaviour("vm0001", Behaviour::MigrationFails);
    lab.complete(&lab.vm, "migrate").await;
    assert_eq!(host(), "host1");
    lab.clear_behaviour("vm0001", Behaviour::MigrationFails);
    lab.complete(&lab.vm, "migrate").await;
    assert_eq!(host(), "host2");
}

#[tokio::test]
async fn initialization_reaches_only_the_first_successful_boot_unless_forced() {
    let lab = Lab::start().await;
    let password = |password: &str| json!({"initialization": {"root_password": password}});
    let vm = lab.create("web", password("first")).await;
    assert_eq!(lab.ok("PUT", &vm, password("ignored"))["initialization"]["root_password"], "******");
    lab.set_behaviour("web", Behaviour::LaunchFails);
    lab.act(&vm, "start");
    assert_eq!(lab.statuses(&vm), ["wait_for_launch", "down"]);
    lab.clear_behaviour("web", Behaviour::LaunchFails);
    for action in ["start", "stop", "start", "stop"] {
        lab.complete(&vm, action).await;
    }
    lab.ok("PUT", &vm, json!({"initialization": {}}));
    lab.ok("PUT", &vm, password("second"));
    lab.ok("POST", &format!("{vm}/start"), json!({"use_initialization": true}));
    lab.settle().await;

    let applied = lab.boots("web").into_iter().map(|boot| boot.cloud_init.unwrap_or_default()["root_password"].take());
    assert_eq!(applied.collect::<Value>(), json!(["first", null, "second"]));
}
