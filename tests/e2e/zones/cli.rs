//! `glebe zone`, `glebe vm` through a zone, and the lab's zones.

use serde_json::json;

use super::{Estate, new_vm};
use crate::support::{Client, Lab, Output, Project, Zone, eventually};

#[test]
fn every_vm_command_works_through_a_zone() {
    let project = Project::new(Client::Tofu);
    let (lab, mut estate) = (&project.lab, Estate::for_users_of(&project.lab));
    for (name, region) in [("db", "eu"), ("web", "us")] {
        let placement = json!({ "requires": [format!("region={region}")] });
        let nics = json!([{ "name": "nic1", "profile": { "name": "vlan100" } }]);
        estate.root.work(
            &format!("PUT /vms/{name}-id"),
            new_vm(name, json!({ "placement": placement, "tags": [region], "nics": nics })),
        );
    }
    lab.glebe("profile check").succeeds().says("with the clusters `Default`");
    lab.glebe("vm list --cluster Default").succeeds().says("PENDING ZONE db running Default");
    assert_eq!(lab.glebe("vm list --tag us --json").succeeds().json()[0]["zone"], "us");
    lab.glebe("vm show db").succeeds().says("Zone eu (ovirt)").says("Id db-id");
    lab.glebe("vm reboot db").fails().says("--yes");
    for (order, status) in [
        ("shutdown --yes", "down"),
        ("start", "up"),
        ("reboot --yes", "up"),
        ("migrate --to host3", "up"),
        ("stop --yes", "down"),
    ] {
        lab.glebe(&format!("vm {order} db")).succeeds();
        assert_eq!(estate.engines[0].vm("db")["status"], status, "{order}");
    }
    lab.glebe("vm migrate web --to host9").fails().says("there is no host `host9`");
    assert!(lab.glebe("vm inventory --list").succeeds().json()["_meta"]["hostvars"]["web"].is_object());
    lab.glebe("vm import --out main.tf").succeeds();
    project.try_apply().succeeds().says("2 imported, 0 added, 0 changed");

    estate.eu.kill();
    lab.glebe("vm list")
        .succeeds()
        .says("warning: zone `eu` is missing, with 1 VM")
        .says("db unknown")
        .says("web running");
    assert_eq!(lab.glebe("vm list --json").succeeds().json()[1]["status"], "unknown");
    for command in [
        "vm stop * --yes",
        "vm stop --tag us --yes",
        "vm inventory",
        "vm show db",
        "vm start --state terraform.tfstate",
    ] {
        lab.glebe(command).fails().says("zone `eu`, which has `db`, cannot be asked");
    }
    lab.glebe("vm stop web --yes").succeeds();
}

#[test]
fn a_tree_is_built_inspected_and_taken_apart() {
    let lab = Lab::with_vms(0);
    let (root, mut eu) = (Zone::alert("root", ""), Zone::on(&lab, "eu", "--capability region=eu"));
    lab.glebe("zone list").fails().says("the profile is for `ovirt`, not for a zone");
    for zone in [&eu, &root] {
        let mut add =
            lab.glebe_command(&format!("profile add {} --default --url {} --token-command", zone.name, zone.url));
        Output::of(add.arg(format!("cat {}/admin.token", zone.folder().display()))).succeeds();
    }
    lab.write("weak", &lab.glebe("--profile eu zone token create weak --role reader").succeeds().stdout);
    lab.write("link", &lab.glebe("--profile eu zone token create root --role operator").succeeds().stdout);
    lab.glebe("--profile eu zone token list").succeeds().says("root operator -").omits("glebe_");
    lab.glebe(&format!("zone add eu {} --token-file weak", eu.url)).fails().says("a reader's token cannot place VMs");
    lab.glebe(&format!("zone add eu {} --token-file link --weight-offset -5", eu.url)).succeeds();
    lab.glebe(&format!("zone add twin {} --token-file link", eu.url)).fails().says("a child already, as `eu`");
    assert_eq!(lab.glebe("zone list --json").succeeds().json()[0]["weight_offset"], -5.0);
    lab.glebe("zone tree").succeeds().says("root online 0 - └─ eu online 4 256 CPUs, 512GiB region=eu");

    let selection = lab.glebe("zone select region=eu --cpus 2 --memory 4GiB --json").succeeds().json();
    assert_eq!(
        [&selection["zone"], &selection["platform"], &selection["rules"]["cpu_cores"]],
        ["eu", "ovirt", "restart"]
    );
    lab.glebe("zone select region=us").fails().says("eu unsuitable `region=us` does not hold: it has `region=eu`");
    lab.glebe("zone select --memory 1TiB").fails().says("no host is large enough");
    lab.glebe("zone select --memory 64").fails().says("only 64B; give a unit");

    root.work("PUT /vms/v", new_vm("db", json!({})));
    eu.kill();
    eventually("the tree to show it", || lab.glebe("zone tree --json").json()["children"][0]["status"] == "offline");
    lab.glebe("zone select").fails().says("eu offline");
    lab.glebe("zone delete ue").fails().says("Did you mean `eu`?");
    lab.glebe("zone delete eu").fails().says("it holds 1 VM").says("--force");
    lab.glebe("zone forget v").fails().says("--yes");
    lab.glebe("zone forget v --yes").succeeds();
    lab.glebe("zone delete eu").succeeds();
    assert_eq!(lab.vm_names(), ["db"]);
}

#[test]
fn settings_that_cannot_work_are_named() {
    let (lab, running) = (Lab::with_vms(0), Zone::start("z", ""));
    lab.write("typo.toml", "name = 'a'\nsite = ['lab']\n");
    lab.write("secret.toml", "sites = 'postgres://u:s3cret@db'\n");
    let cases = [
        ("--config typo.toml".to_owned(), "typo.toml:2: unknown key `site`"),
        ("--config secret.toml".into(), "secret.toml:1:"),
        ("--site lap".into(), "Did you mean `lab`?"),
        ("--capability eu".into(), "the capability `eu` has no `=`"),
        ("--map template:a".into(), "is not like"),
        ("--memory-ratio 0".into(), "from 0.01 to 100"),
        ("--database mysql://u:s3cret@db".into(), "must begin with postgres://"),
        (format!("--database postgres://u:s3cret@localhost/db?host={}", lab.home().display()), "cannot open its store"),
        ("--amqp-url amqp://u:s3cret@broker.invalid".into(), "in the clear"),
        (format!("--dir {}", running.folder().display()), "another zone is running"),
    ];
    for (flags, words) in cases {
        lab.glebe(&format!("zone serve --listen 127.0.0.1:0 --until-stdin-ends {flags}"))
            .fails()
            .says(words)
            .omits("s3cret");
    }
}

#[test]
fn the_lab_runs_three_zones_and_leaves_nothing() {
    let lab = Lab::with_vms(0);
    let up = lab.glebe("lab up --parts zones --step-ms 1").succeeds().says("Its root zone is at http://127.0.0.1:");
    let summary: serde_json::Value =
        serde_json::from_slice(&std::fs::read(lab.home().join(".lab/lab.json")).unwrap()).unwrap();
    let glebe = |arguments: &str| {
        Output::of(lab.glebe_command(arguments).env("GLEBE_CONFIG", lab.home().join(".lab/config.toml")))
    };
    let outputs =
        ["lab env", "zone tree", "--profile us zone select region=us", "--profile eu-engine vm list", "lab down"]
            .map(glebe);
    let [env, tree, rest @ ..] = outputs.map(Output::succeeds);
    env.says("GLEBE_PROFILE='zones'");
    up.says(&format!("Its page is at {}/#token=glebe_", summary["zones"]["url"].as_str().unwrap()));
    tree.says("├─ eu online 4").says("region=us");
    assert!(rest[0].text().contains("us chosen") && summary["zones"]["token"].is_string());
    for zone in [&summary["zones"], &summary["zones"]["children"]["eu"], &summary["zones"]["children"]["us"]] {
        assert!(!std::path::Path::new(&format!("/proc/{}", zone["pid"].as_u64().unwrap())).exists());
    }
    assert!(!lab.home().join(".lab").exists());
}
