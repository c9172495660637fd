//! `glebe_fabric`, and the checks across layers: the lab's switches and its engine in one configuration.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::lab::{Fabric, exits, finish, piped};
use crate::support::{Client, Output, Project, vm};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/datacenter/.");
const FABRIC: &str = "glebe_fabric.all";

/// Copies the example into the project, with these hosts.
fn copy_example(project: &Project, hosts: &str) {
    Output::of(Command::new("cp").arg("-R").arg(EXAMPLE).arg(project.lab.home())).succeeds();
    fs::remove_file(project.lab.home().join("versions.tf")).unwrap();
    project.lab.write("inventory/hosts.yml", hosts);
    let profiles = fs::read_to_string(project.lab.home().join("config.toml")).unwrap();
    project.lab.write("config.toml", &format!("{profiles}fabric_inventory = 'inventory'\n"));
}

fn edit(project: &Project, file: &str, old: &str, new: &str) {
    let text = fs::read_to_string(project.lab.home().join(file)).unwrap();
    assert!(text.contains(old), "{old} in {text}");
    project.lab.write(file, &text.replace(old, new));
}

/// What the example's policy says of the saved plan.
fn judge(project: &Project) -> Output {
    judge_text(project, &project.run("show -json saved").succeeds().stdout)
}

fn judge_text(project: &Project, json: &str) -> Output {
    finish(piped(project.lab.command("sh").arg(format!("{EXAMPLE}/policy.sh"))), json)
}

#[test]
#[ignore = "needs Terraform"]
fn the_policy_passes_no_reboot_and_nothing_that_is_no_plan() {
    let project = Project::new(Client::Terraform);
    project.apply(&vm(""));
    judge_text(&project, "").fails().says("no finished plan");
    judge_text(&project, &project.run("show -json").stdout).fails().says("no finished plan");
    project.configure(&(vm("") + r#"action "glebe_vm_reboot" "it" {; config {; vm = "db"; }; }; "#));
    project.run("plan -out=saved").succeeds();
    judge(&project).succeeds();
    project.run("plan -out=saved -invoke=action.glebe_vm_reboot.it").succeeds();
    judge(&project).fails().says("action.glebe_vm_reboot.it: is invoked");
}

#[test]
#[ignore = "needs the lab's switches"]
fn the_datacenter_is_built_in_one_apply_and_its_vms_guard_their_vlan() {
    let (project, fabric) = (Project::new(Client::Tofu), Fabric::up("ec202111", None));
    copy_example(&project, &fs::read_to_string(fabric.inventory().join("hosts.yml")).unwrap());
    project.run("plan -out=saved").succeeds().says("6 to add").says("Leaf01: + VLAN|Vlan200");
    judge(&project).succeeds();
    project.run("apply saved").succeeds().omits("does not receive");
    fabric.until_peers("Leaf01", 2);
    assert_eq!(
        project.lab.plugged_nics("app02").iter().map(|nic| nic.network.clone().unwrap()).collect::<Vec<_>>(),
        ["app", "backend"]
    );
    fabric.journal();
    project.assert_settled();
    assert_eq!(fabric.writes(), [""; 0]);
    project.lab.glebe("check --detailed-exitcode").succeeds().says("2 NICs on VLANs, 0 problems");

    edit(&project, "inventory/group_vars/leaf.yml", "    members:\n      - port: Ethernet0\n", "");
    edit(&project, "inventory/group_vars/leaf.yml", "  tun_maps:\n    - { vid: 200, vni: 10200 }\n", "");
    let named = "VLAN_MEMBER|Vlan200|Ethernet0 tagging_mode: tagged; used by the running VMs `app0";
    project.lab.glebe("fabric plan -i inventory/hosts.yml").succeeds().says(named);
    project.run("plan").fails().says("that would be disruptive").says(named).points_at("inventory");
    project.run("plan -out=saved -var allow_disruptive=true").succeeds();
    judge(&project).fails().says(named);
    project.run("apply saved").succeeds();
    assert_eq!(fabric.config("Leaf02")["VLAN_MEMBER"], json!(null));

    // No port or tunnel needs the VLAN any more, so only its VMs make its removal disruptive.
    edit(&project, "inventory/group_vars/leaf.yml", "vid: 200", "vid: 201");
    let whole = project.lab.glebe("fabric plan -i inventory").succeeds().says("vlanid: 200; used by the running VMs");
    let removals =
        |plan: Output| Vec::from_iter(plan.stdout.lines().filter(|it| it.contains("VLAN|Vlan200")).map(String::from));
    let of_leaf = |leaf| removals(project.lab.glebe(&format!("fabric plan -i inventory -l {leaf}")).succeeds());
    assert_eq!(["Leaf01", "Leaf02", "Leaf03"].map(of_leaf).concat(), removals(whole));
    project.lab.glebe("--profile typo fabric plan -i inventory").succeeds().says("running VMs may use it");

    // What was live when it was planned is not applied once a VM needs it.
    ["app01", "app02"].iter().for_each(|vm| project.lab.power(vm, "stop"));
    project.run(&format!("plan -out=saved -target={FABRIC}")).succeeds().omits("running VMs");
    project.lab.power("app01", "start");
    fabric.journal();
    project.run("apply saved").fails().says("nothing was applied").says("used by the running VMs `app01`");
    assert_eq!(fabric.writes(), [""; 0]);
}

#[test]
#[ignore = "needs the lab's switches"]
fn drift_and_edits_show_in_the_plan_and_no_more_is_applied() {
    let (project, fabric) = (Project::new(Client::Terraform), Fabric::up("ec202111", None));
    project.lab.write("config.toml", "");
    fabric.edit("Leaf01", |leaf| leaf["snmp"]["communities"][0]["name"] = json!("s3cret-community"));
    let with = |more: &str| {
        format!(
            "resource \"glebe_fabric\" \"all\" {{; inventory = {:?}; limit = \"Leaf01\"; {more}; }}; ",
            fabric.inventory()
        )
    };
    project.apply(&with("")).omits("s3cret-community");
    assert_eq!(project.stored(FABRIC)["switches"], json!(["Leaf01"]));
    project.configure(&(with("") + &vm(""))).run("plan").fails().has_one_error().says("No site is configured");

    fabric.add_tables("Leaf01", &json!({ "VLAN/Vlan300": { "vlanid": "300" } })).succeeds();
    project.configure(&with("")).run("apply -refresh-only -auto-approve").succeeds();
    assert_eq!(project.stored(FABRIC)["differences"][0], "Leaf01: - VLAN|Vlan300  vlanid: 300");
    fabric.edit("Leaf01", |leaf| leaf["snmp"]["communities"][0]["name"] = json!("other-s3cret"));
    let plan = project.plan_of(FABRIC, &with(""));
    assert!(
        plan.sentences().iter().any(|sentence| sentence.starts_with("live: Leaf01: + SNMP_COMMUNITY|********")),
        "{:?}",
        plan.sentences()
    );

    fabric.edit("Leaf01", |leaf| leaf["vlans"].as_array_mut().unwrap().push(json!({ "vid": 400 })));
    fabric.journal();
    project.run("apply saved").fails().says("changed after the plan was made").says("VLAN|Vlan400");
    assert_eq!(fabric.writes(), [""; 0]);

    let before = fabric.snapshot("Leaf01");
    fabric.fault("Leaf01", "fail", "restart snmp");
    project.try_apply().fails().says("Leaf01: rolled_back").omits("s3cret");
    assert_eq!(fabric.snapshot("Leaf01"), before);
    fabric.lab("fault clear").succeeds();
    fabric.fault("Leaf01", "hold", "restart snmp");
    let mut apply = piped(&mut project.command("apply -auto-approve"));
    fabric.fault("Leaf01", "wait 120", "");
    kill_process(Pid::from_child(&apply), Signal::INT).unwrap();
    let mut printed = BufReader::new(apply.stdout.take().unwrap()).lines();
    assert!(printed.any(|line| line.unwrap().contains("Stopping operation")));
    fabric.fault("Leaf01", "release", "");
    finish(apply, "").fails().says("Interrupted, so the fabric does not match").says("Leaf01: rolled_back");
    assert_eq!(fabric.snapshot("Leaf01"), before);
    project.apply(&with(""));
    let private = base64::Engine::decode(
        &base64::prelude::BASE64_STANDARD,
        project.instance(FABRIC)["private"].as_str().unwrap(),
    )
    .unwrap();
    assert!(!project.state_text().contains("s3cret") && !String::from_utf8(private).unwrap().contains("s3cret"));

    let built = fabric.config("Leaf01");
    fs::rename(fabric.inventory(), fabric.dir().join("moved")).unwrap();
    project.run("plan").fails().points_at("inventory");
    project.run("destroy -auto-approve -refresh=false").succeeds().says("1 destroyed");
    project.run(&format!("import {FABRIC} nowhere")).fails().says("Cannot import `nowhere`");
    assert_eq!(fabric.config("Leaf01"), built);
}

with_both_clients! {
    fn a_vlan_that_a_host_does_not_receive_is_a_warning_with_the_line_to_add(project) {
        copy_example(project, "network:\n  children:\n    leaf:\n      hosts: { Leaf01: , Leaf02: }\n");
        fs::create_dir(project.lab.home().join("inventory/host_vars")).unwrap();
        let bonded = "portchannels: [{ name: PortChannel01, members: [Ethernet0] }]\nvlans:\n  - vid: 200\n  - vid: 100\n";
        project.lab.write("inventory/host_vars/Leaf02.yml", bonded);
        project.lab.write("versions.tf", "terraform {\n required_providers {\n glebe = { source = \"terraform.local/glebe/glebe\" }\n }\n}\n");
        let on_vlan = vm(r#"nic {; name = "nic1"; vnic_profile = "vlan100"; }"#);
        let first = "It is on Ethernet0 of `Leaf01`. Add this under `vlans`";
        let second = "Leaf02.yml:4: - port: PortChannel01";
        project.apply(&on_vlan).says("Host `host1` does not receive VLAN 100").says(first).says("- { vid: 100, members: [Ethernet0] }").says(second).omits("host3").points_at("vnic_profile");
        project.run("plan").succeeds().omits("does not receive");

        exits(2, project.lab.glebe("check --detailed-exitcode")).says("which `db` would need there").says(second).says("not checked: `host3`");
        project.lab.write("inventory/host_vars/Leaf02.yml", &format!("{bonded}    members:\n      - port: PortChannel01\n"));
        let found = project.lab.glebe("check --json").succeeds().json();
        assert_eq!(json!([found[0]["host"], found[0]["vms"], found[0]["ports"][0]["switch"], found[1]]), json!(["host1", ["db"], "Leaf01", null]));

        let network = |vlan| format!("{on_vlan}resource \"glebe_network\" \"it\" {{; name = \"it\"; vlan = {vlan}; }}; ");
        project.apply(&network(200));
        project.configure(&network(201)).run("plan").succeeds().says("does not receive VLAN 201, which network `it`").points_at("vlan");

        for (right, wrong, why) in [("host{{", "hots{{", "The closest name there is `hots1`"), ("vid: 200", "vid: 5000", "5000")] {
            edit(project, "inventory/group_vars/leaf.yml", right, wrong);
            project.lab.glebe("check").fails().says(why);
            project.configure(&network(201)).run("plan").succeeds().says("not checked").says(why);
            edit(project, "inventory/group_vars/leaf.yml", wrong, right);
        }

        let access = project.lab.access();
        project.lab.log_in_as(&access.user_name, &access.user_password);
        edit(project, "config.toml", "ca_file", "fabric_inventory = 'inventory'\nca_file");
        let blind = "this account sees no host of cluster `Default`";
        project.configure(&on_vlan.replace("nic1", "nic2")).run("plan").succeeds().says(blind);
        project.lab.glebe("check").fails().says(blind);
    }
}
