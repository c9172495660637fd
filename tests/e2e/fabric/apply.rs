//! `plan` and `apply` on the lab, when nothing goes wrong.

use std::fs;

use serde_json::{Value, json};

use super::lab::{Fabric, exits, finish, unprivileged};
use super::random;
use crate::support::path_from;

const PING: &str = "ping -c1 -W1 172.16.1.3";

#[test]
#[ignore = "needs the lab's switches"]
fn a_fabric_is_built_kept_and_changed() {
    let fabric = Fabric::up("ec202111", None);
    the_first_apply_builds_it(&fabric);
    the_second_writes_nothing(&fabric);
    drift_is_mended_and_unowned_tables_survive(&fabric);
    disruption_needs_permission(&fabric);
    an_edit_that_the_daemons_ignore_reaches_the_kernel(&fabric);
    acls_restart_caclmgrd_only_when_they_differ(&fabric);
    an_unreachable_switch_is_named(&fabric);
}

fn the_first_apply_builds_it(fabric: &Fabric) {
    // Without the samples, the lab's own variables serve.
    if let Some(data) = std::env::var_os("GLEBE_TEST_DATA").map(std::path::PathBuf::from) {
        for file in fs::read_dir(data.join("acceptance/fabric/host_vars")).unwrap().map(Result::unwrap) {
            fs::write(fabric.inventory().join("host_vars").join(file.file_name()), fs::read(file.path()).unwrap())
                .unwrap();
        }
    }
    fabric.edit("Leaf02", |leaf| leaf["snmp"]["communities"] = json!(["my-s3cret"]));
    fabric.journal();
    exits(2, fabric.run("plan --detailed-exitcode")).says("+ VLAN|Vlan100 vlanid: 100").omits("disruptive");
    assert_eq!(fabric.writes(), [""; 0]);
    assert!(!fabric.on("server1", PING).is_success());

    let output = fabric.run("apply").succeeds().says("Spine02 : ok=1 changed=5 failed=0");
    fabric.until("server1", PING);
    let mut order: Vec<_> =
        fabric.writes().iter().map(|line| line.split([' ', ':']).nth(2).unwrap().to_owned()).collect();
    order.dedup();
    assert_eq!((&order[0], &order[order.len() - 2..]), (&"Leaf01".into(), &["Spine01".into(), "Spine02".into()][..]));
    assert_eq!(order.iter().filter(|name| !["Leaf02", "Leaf03"].contains(&name.as_str())).count(), 3, "{order:?}");

    let log = fs::read_to_string(output.stderr.lines().find_map(|line| line.strip_prefix("Log: ")).unwrap()).unwrap();
    assert!(log.contains("Leaf01: save Config DB") && log.contains("+ SNMP_COMMUNITY|********"), "{log}");
    assert!(!log.contains("s3cret") && !output.text().contains("s3cret"));
    fabric
        .on("Leaf01", "test \"$(ls -A /run/glebe)\" = last-run.json && ! ls -AR /etc/sonic | grep '[.]glebe\\|glebe-'")
        .succeeds();
}

fn the_second_writes_nothing(fabric: &Fabric) {
    let stamps = || fabric.on("Leaf01", "find /etc/sonic /run/glebe -printf '%p %T@\\n'").succeeds().stdout;
    let before = stamps();
    let output = fabric.run("apply --detailed-exitcode").succeeds();
    assert_eq!(output.stdout.matches("ok=1 changed=0 failed=0").count(), 5, "{output}");
    assert_eq!((fabric.writes(), stamps()), (vec![], before));
}

fn drift_is_mended_and_unowned_tables_survive(fabric: &Fabric) {
    let drift = "redis-cli -n 4 del 'VLAN_MEMBER|Vlan100|Ethernet0'; redis-cli -n 4 hset 'VLAN|Vlan7' vlanid 7; \
        redis-cli -n 4 hset 'PORT|Ethernet5' description mine; redis-cli -n 4 hset 'MY_TABLE|key' field value; \
        vtysh -c configure -c 'router bgp 65001' -c 'address-family l2vpn evpn' -c 'no advertise-all-vni'";
    fabric.on("Leaf01", drift).succeeds();
    fabric.until("server1", &format!("! {PING}"));
    let plan = fabric.run("plan --json -l Leaf01").succeeds().json();
    let patches: Vec<_> =
        plan["switches"][0]["steps"].as_array().unwrap().iter().filter_map(|step| step.get("patch")).collect();
    let member =
        json!({"op": "add", "path": "/VLAN_MEMBER", "value": {"Vlan100|Ethernet0": {"tagging_mode": "tagged"}}});
    assert_eq!(patches, [&json!([{"op": "remove", "path": "/VLAN/Vlan7"}]), &json!([member])]);

    fabric.run("apply").succeeds().says("advertise-all-vni").says("Leaf02 : ok=1 changed=0");
    fabric.until("server1", PING);
    let db = fabric.config("Leaf01");
    assert_eq!(
        (&db["MY_TABLE"]["key"]["field"], &db["PORT"]["Ethernet5"]["description"]),
        (&json!("value"), &json!("mine"))
    );
    assert_eq!(fabric.on("Leaf01", "cat /etc/sonic/config_db.json").json(), db);
}

fn disruption_needs_permission(fabric: &Fabric) {
    fabric.until_peers("Leaf02", 2);
    fabric.edit("Leaf02", |leaf| leaf["bgp"]["fabric_ports"] = json!(["Ethernet64"]));
    fabric.edit("Leaf03", |leaf| leaf["ntp"] = json!({"servers": ["192.0.2.1"]}));
    fabric.journal();
    fabric.run("apply --yes").fails().says("(disruptive)").says("disruptive on `Leaf02`").says("--allow-disruptive");
    fabric.run("apply --allow-disruptive").fails().says("Pass --yes");
    assert_eq!(fabric.writes(), [""; 0]);

    fabric.run("apply --allow-disruptive --yes").succeeds();
    assert!(fabric.writes()[0].contains("vtysh -f"), "FRR lets go first");
    fabric.until_peers("Leaf02", 1);
}

fn an_edit_that_the_daemons_ignore_reaches_the_kernel(fabric: &Fabric) {
    for leaf in ["Leaf01", "Leaf02", "Leaf03"] {
        fabric.edit(leaf, |leaf| {
            leaf["vxlan"]["tun_maps"] = json!([{"vid": 100, "vni": 1001}, {"vid": 250, "vni": 2501}]);
            leaf["vrfs"][0]["vni"] = json!(2501);
        });
    }
    fabric.edit("Leaf01", |leaf| leaf["router_id"] = json!("10.1.10.11"));
    fabric.run("apply --allow-disruptive --yes").succeeds().says("to be added again");
    fabric.until("Leaf01", "ip -d link show vtep-100 | grep 'vxlan id 1001 local 10.1.10.11'");
    fabric.until("server1", PING);
    fabric.run("plan --detailed-exitcode").succeeds();
}

fn acls_restart_caclmgrd_only_when_they_differ(fabric: &Fabric) {
    let rules = json!([
        {"protocol": "tcp", "port": 22, "source": "192.168.10.0/24"},
        {"protocol": "tcp", "port": "20-23", "action": "drop"},
        {"protocol": "udp", "port": 161, "source": "2001:db8::1"},
    ]);
    fabric.edit("Leaf01", |leaf| leaf["cacl"] = json!([rules[1]]));
    fabric.journal();
    fabric.run("apply").fails().says("would shut out SSH from 192.168.10.254").says("host_vars/Leaf01.yml:");
    assert_eq!(fabric.writes(), [""; 0]);

    fabric.edit("Leaf01", |leaf| leaf["cacl"] = rules);
    for (before, restarts) in [("true", 1), ("true", 0), ("ip6tables -F INPUT", 1)] {
        fabric.on("Leaf01", before).succeeds();
        fabric.run("apply -l Leaf01").succeeds();
        assert_eq!(fabric.writes().iter().filter(|line| line.contains("restart caclmgrd")).count(), restarts);
        fabric.on("Leaf01", "ip6tables -S").says("--dport 20:23 -j DROP");
    }
}

fn an_unreachable_switch_is_named(fabric: &Fabric) {
    fabric.fault("Spine02", "outage", "");
    fabric.edit("Leaf01", |leaf| leaf["syslog"] = json!({"servers": ["192.0.2.2"]}));
    fabric.edit("Leaf03", |leaf| leaf["vlans"][0]["members"] = json!([]));
    fabric.run("plan --detailed-exitcode").fails().says("Spine02 : ok=0 changed=0 failed=1 unreachable");
    let report = fabric.run("apply --json --allow-disruptive --yes").fails().json();
    let statuses: Vec<_> = report["switches"].as_array().unwrap().iter().map(|switch| &switch["status"]).collect();
    assert_eq!(statuses, ["changed", "ok", "skipped", "ok", "unreachable"]);
}

#[test]
#[ignore = "needs the lab's switches"]
fn without_root_one_random_intent_follows_another() {
    let fabric = Fabric::up("ec202211", unprivileged());
    // More rounds find more; this many keep the suite quick.
    let rounds = std::env::var("GLEBE_TEST_ROUNDS").map_or(8, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let intent = random::intent(&mut fastrand::Rng::with_seed(seed));
        eprintln!("seed {seed}: {intent}");
        fabric.edit("Leaf01", |leaf| *leaf = intent);
        fabric.run("apply -l Leaf01 --allow-disruptive --yes --verify-timeout 30s").succeeds();
        fabric.run("plan -l Leaf01 --detailed-exitcode").succeeds();
    }
    fabric.on("Leaf01", "cat /var/log/syslog").succeeds().omits("skipping").omits("already").omits("Only Single");
}

#[test]
#[ignore = "needs the sample data"]
fn the_acceptance_inventory_applies_unchanged_from_inside_the_lab_as_root_with_samples() {
    let data = path_from("GLEBE_TEST_DATA");
    // Its password and its sudo need a lab that root started.
    let fabric = Fabric::up("ec202111", None);
    let inventory = data.join("acceptance/fabric/hosts.yml");
    let apply = format!("{} fabric apply -i {} --log-dir logs", fabric.binary.display(), inventory.display());
    fabric.on("controller", &apply).succeeds();
    fabric.until("server1", PING);
    assert_eq!(fabric.on("controller", &apply).succeeds().stdout.matches("changed=0").count(), 5);

    // A switch that moves is followed to its new address.
    let hosts = fs::read_to_string(&inventory).unwrap();
    fs::write(fabric.inventory().join("hosts.yml"), hosts).unwrap();
    fabric.edit("Leaf01", |leaf| leaf["device"]["ipaddr"] = json!("192.168.10.11/24"));
    let inventory = fabric.inventory().join("hosts.yml");
    let apply = format!(
        "{} fabric apply -i {} --log-dir logs --allow-disruptive -y",
        fabric.binary.display(),
        inventory.display()
    );
    finish(fabric.start("controller", &apply), "").succeeds().says("now answers at 192.168.10.11");
    fabric.on("Leaf01", "cat /etc/sonic/config_db.json").says("eth0|192.168.10.11/24");
}

#[test]
#[ignore = "needs VRF and 802.1Q devices; `make test-routing` has them"]
fn servers_reach_their_gateway_and_other_vlans_in_both_dialects() {
    for image in ["ec202111", "ec202211"] {
        let fabric = Fabric::up(image, None);
        assert_eq!((&fabric.summary["vrfs"], &fabric.summary["vlan_tags"]), (&json!(true), &json!(true)));
        fabric.edit("Leaf03", |leaf| {
            let moved = leaf.to_string().replace(":100}", ":200}").replace(":100,", ":200,").replace(":1000", ":2000");
            *leaf = serde_json::from_str::<Value>(&moved.replace("172.16.1.", "172.16.2.")).unwrap();
        });
        let retag = "ip link del eth0.100; ip link add name eth0.200 link eth0 up type vlan id 200";
        let readdress = "ip address add 172.16.2.3/24 dev eth0.200; ip route add default via 172.16.2.254";
        fabric.on("server3", &format!("{retag}; {readdress}")).succeeds();

        fabric.run("apply --verify-timeout 5m --rollback-after 5m").succeeds();
        for server in ["server1", "server2"] {
            fabric.until(server, "ping -c1 -W1 172.16.1.254");
            fabric.on(server, "ip neighbour show 172.16.1.254").says("e0:11:22:33:44:55");
        }
        fabric.until("server1", "ping -c1 -W1 172.16.1.2");
        fabric.until("server1", "ping -c1 -W1 172.16.2.3");
        fabric.run("plan --detailed-exitcode").succeeds();
    }
}
