//! The lab's fabric itself, driven by hand: that it forwards packets, and that it keeps SONiC's faults.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::lab::{Fabric, NOBODY, eventually, exits, finish, piped, unprivileged};
use crate::support::Output;

impl Fabric {
    fn start_ssh(&self, switch: &str, script: &str) -> Child {
        let text = |name: &str| self.summary[name].as_str().unwrap();
        let mut ssh = self.command("ssh");
        ssh.args(["-F", "none", "-o", "BatchMode=yes", "-o", "IdentitiesOnly=yes", "-i", text("key_file"), "-o"]);
        ssh.arg(format!("UserKnownHostsFile={}", text("known_hosts")));
        piped(ssh.args(["-p", &self.summary["ports"][switch].to_string(), "admin@127.0.0.1", script]))
    }

    fn ssh(&self, switch: &str, script: &str) -> Output {
        finish(self.start_ssh(switch, script), "")
    }

    fn set_routing_mode(&self, switch: &str, mode: &str) {
        let path = "/DEVICE_METADATA/localhost/docker_routing_config_mode";
        self.patch(switch, "", &json!([{"op": "add", "path": path, "value": mode}])).succeeds();
    }

    /// Builds the underlay, and on each leaf the tables that `tenant` gives for its number.
    fn build(&self, mode: &str, tenant: impl Fn(u32) -> Value) {
        for (switch, number) in [("Spine01", 101), ("Spine02", 102), ("Leaf01", 1), ("Leaf02", 2), ("Leaf03", 3)] {
            let (is_leaf, id) = (number < 100, format!("10.1.10.{number}"));
            let ports: &[_] = if is_leaf { &[64, 68] } else { &[0, 4, 8] };
            let up = |port| json!({"op": "add", "path": format!("/PORT/Ethernet{port}/admin_status"), "value": "up"});
            self.patch(switch, "", &ports.iter().chain(&[0]).map(up).collect()).succeeds();
            let unnumbered = |port| (format!("Ethernet{port}"), json!({"ipv6_use_link_local_only": "enable"}));
            let mut tables = if is_leaf { tenant(number) } else { json!({}) };
            tables["INTERFACE"] = ports.iter().map(unnumbered).collect();
            tables["LOOPBACK_INTERFACE"] = json!({"Loopback0": {}, format!("Loopback0|{id}/32"): {}});
            self.patch(switch, "", &json!([{"op": "remove", "path": "/BGP_NEIGHBOR"}])).succeeds();
            self.add_tables(switch, &tables).succeeds();

            self.set_routing_mode(switch, mode);
            let load = "systemctl restart bgp; cat >/etc/sonic/frr/frr.conf; docker exec bgp /usr/lib/frr/frr-reload";
            finish(self.start(switch, load), &frr_conf(65000 + number, &id, ports, is_leaf)).succeeds();
        }
    }

    /// The ids of the machine's processes that are in one of the lab's network namespaces.
    fn processes(&self) -> Vec<PathBuf> {
        let nodes = glebe_lab::fabric::switch_names().chain(["server1", "server2", "server3", "controller"]);
        let namespaces: Vec<_> = nodes.map(|node| self.on(node, "stat -Lc %i /proc/self/ns/net").json()).collect();
        let is_inside = |process: &PathBuf| {
            fs::metadata(process.join("ns/net")).is_ok_and(|namespace| namespaces.contains(&namespace.ino().into()))
        };
        fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()).filter(is_inside).collect()
    }
}

fn frr_conf(asn: u32, id: &str, ports: &[u32], is_leaf: bool) -> String {
    let neighbours = ports.iter().map(|port| format!(" neighbor Ethernet{port} interface peer-group FABRIC\n"));
    let underlay = format!(
        "router bgp {asn}\n bgp router-id {id}\n no bgp ebgp-requires-policy\n neighbor FABRIC peer-group\n \
         neighbor FABRIC remote-as external\n neighbor FABRIC timers connect 1\n{} address-family ipv4 unicast\n  \
         network {id}/32\n exit-address-family\n address-family l2vpn evpn\n  neighbor FABRIC activate\n",
        neighbours.collect::<String>()
    );
    let overlay = format!(
        "  advertise-all-vni\n exit-address-family\nexit\nrouter bgp {asn} vrf Vrf_A\n \
         address-family ipv4 unicast\n  redistribute connected\n exit-address-family\n address-family l2vpn evpn\n  \
         advertise ipv4 unicast\n"
    );
    // After `router bgp`, FRR would take `vrf` as short for `vrf-policy`.
    let (vrf, overlay) = if is_leaf { ("vrf Vrf_A\n vni 2500\nexit-vrf\n", overlay.as_str()) } else { ("", "") };
    format!("{vrf}{underlay}{overlay} exit-address-family\nexit\n")
}

/// A leaf whose server is in `vlan`, in a VRF with an L3VNI.
fn tenant(leaf: u32, vlan: u32) -> Value {
    let name = format!("Vlan{vlan}");
    json!({
        "VRF": {"Vrf_A": {"vni": "2500"}},
        "VLAN": {&name: {"vlanid": vlan.to_string()}, "Vlan250": {"vlanid": "250"}},
        "VLAN_MEMBER": {format!("{name}|Ethernet0"): {"tagging_mode": "tagged"}},
        "VLAN_INTERFACE": {&name: {"vrf_name": "Vrf_A"}, "Vlan250": {"vrf_name": "Vrf_A"}},
        "VXLAN_TUNNEL": {"vtep": {"src_ip": format!("10.1.10.{leaf}")}},
        "VXLAN_EVPN_NVO": {"nvo": {"source_vtep": "vtep"}},
        "VXLAN_TUNNEL_MAP": {
            "vtep|servers": {"vlan": name, "vni": (vlan * 10).to_string()},
            "vtep|routing": {"vlan": "Vlan250", "vni": "2500"},
        },
    })
}

fn acl(service: &str, source: &str) -> Value {
    json!({
        "ACL_TABLE": {"T": {"type": "CTRLPLANE", "services": [service]}},
        "ACL_RULE": {"T|R": {"PRIORITY": "9", "PACKET_ACTION": "ACCEPT", "SRC_IP": source, "IP_TYPE": "ANY"}},
    })
}

fn vlans(ids: &[u32]) -> Value {
    json!({"VLAN": Value::from_iter(ids.iter().map(|id| (format!("Vlan{id}"), json!({}))))})
}

#[test]
#[ignore = "needs the lab's switches"]
fn without_root_a_configured_fabric_forwards_and_down_leaves_nothing() {
    let user = unprivileged();
    let fabric = Fabric::up("ec202111", user);
    fabric.on("server1", "ping -c1 -W0.2 172.16.1.3").fails();
    fabric.build("split", |leaf| tenant(leaf, 100));
    fabric.until("server1", "ping -c1 -W1 172.16.1.3");
    fabric.ssh("Leaf01", "config save -y && iptables -S && vtysh -c 'show evpn vni'").succeeds().says("vtep-100");
    assert!(fs::read_to_string(fabric.summary["inventory"].as_str().unwrap()).unwrap().contains("become: false"));

    // An edit in place reaches Config DB and not the kernel, until the entry is made anew.
    let map = "/VXLAN_TUNNEL_MAP/vtep|servers";
    fabric.patch("Leaf01", "", &json!([{"op": "add", "path": format!("{map}/vni"), "value": "7"}])).succeeds();
    fabric.until("Leaf01", "grep 'Map already present' /var/log/syslog");
    fabric.on("Leaf01", "ip -d link show vtep-100").says("vxlan id 1000");
    fabric.patch("Leaf01", "", &json!([{"op": "remove", "path": map}])).succeeds();
    fabric
        .patch("Leaf01", "", &json!([{"op": "add", "path": map, "value": {"vlan": "Vlan100", "vni": "7"}}]))
        .succeeds();
    fabric.until("Leaf01", "ip -d link show vtep-100 | grep 'vxlan id 7 '");

    fabric.ssh("Spine01", "setsid -f sleep 1000 >/dev/null 2>&1").succeeds();
    let processes = fabric.processes();
    let is_sleeper = |process: &PathBuf| fs::read(process.join("cmdline")).is_ok_and(|line| line == b"sleep\x001000\0");
    assert!(processes.iter().any(is_sleeper));
    fabric.lab("down").succeeds();
    assert_eq!(processes.iter().filter(|process| process.exists()).count(), 0);
    assert!(!fabric.dir().exists());
}

#[test]
#[ignore = "needs the lab's switches"]
fn an_edgecore_switch_keeps_sonics_faults() {
    let fabric = Fabric::up("ec202111", None);
    logins_work(&fabric);
    patches_fail_as_on_sonic(&fabric);
    breakouts_fail_with_exit_code_zero(&fabric);
    the_routing_mode_decides_over_frr_conf(&fabric);
    commands_can_be_held_and_slowed(&fabric);
    an_acl_locks_out_new_connections_only(&fabric);
    the_management_address_moves_on_request_only(&fabric);
}

fn logins_work(fabric: &Fabric) {
    let boot_copy = fabric.ssh("Leaf01", "cat /etc/sonic/config_db.json").json();
    assert_eq!(boot_copy, fabric.config("Leaf01"));
    fabric.ssh("Leaf01", "echo $SSH_CLIENT; vtysh -c 'show version'").succeeds().says("192.168.10.254").says("FRR");
    exits(2, fabric.on("Leaf01", "config reload -y")).says("emulates only a part");
    fabric.lab("exec Leaf09 -- true").fails().says("only Leaf01");
    if fabric.summary["password"].is_null() {
        return;
    }
    fabric.ssh("Leaf01", "config save -y").fails().says("Root privileges are required");
    fabric.ssh("Leaf01", "echo wrong | sudo -S true").fails();
    let askpass = "printf '#!/bin/sh\\necho example' >askpass; chmod +x askpass";
    let login =
        "SSH_ASKPASS=./askpass SSH_ASKPASS_REQUIRE=force ssh -F none -o PubkeyAuthentication=no admin@192.168.10.101";
    let work = "echo example | sudo -S sh -c \"config save -y; show version\"";
    fabric.on("controller", &format!("{askpass}; {login} '{work}'")).succeeds().says("Accton-AS7726-32X");

    let mut stranger = Command::new("ssh-keyscan");
    stranger.uid(NOBODY).args(["-p", &fabric.summary["ports"]["Leaf01"].to_string(), "127.0.0.1"]);
    Output::of(&mut stranger).omits("ssh-ed25519");
}

fn patches_fail_as_on_sonic(fabric: &Fabric) {
    fabric.journal();
    exits(2, fabric.add_tables("Leaf01", &json!({"VLAN": {}}))).says("empty tables");
    fabric.patch("Leaf01", "-d", &json!([{"op": "remove", "path": "/CRM"}])).succeeds().says("DRY RUN");
    fabric.lab("fault switch Leaf01 partial-patch 2").succeeds();
    exits(2, fabric.add_tables("Leaf01", &vlans(&[2, 3, 4])));
    let expected = [
        "READ 2 Leaf01: config apply-patch -n",
        "READ 0 Leaf01: config apply-patch -d",
        "WRITE 2 Leaf01: config apply-patch -n",
    ];
    assert_eq!(fabric.journal(), expected.map(|start| format!("{start} /run/patch")));
    assert_eq!(fabric.config("Leaf01")["VLAN"], vlans(&[2, 3])["VLAN"]);

    fabric.lab("fault switch Leaf01 false-failure").succeeds();
    exits(2, fabric.add_tables("Leaf01", &vlans(&[5]))).says("still some parts not updated");
    assert_eq!(fabric.config("Leaf01")["VLAN"], vlans(&[5])["VLAN"]);
    fabric.until("Leaf01", "ip link show Vlan5 && ! ip link show Vlan2");
}

fn breakouts_fail_with_exit_code_zero(fabric: &Fabric) {
    let mode = || fabric.config("Leaf02")["BREAKOUT_CFG"]["Ethernet48"]["brkout_mode"].clone();
    let breakout = "config interface breakout Ethernet48 4x25G -y";
    fabric.add_tables("Leaf02", &json!({"INTERFACE": {"Ethernet48": {}}})).succeeds();
    fabric.on("Leaf02", "config interface breakout Ethernet0 4x25G -y").fails().says("[ERROR]");
    fabric.on("Leaf02", &format!("{breakout} -f")).succeeds().says("Do you wish").says("Failed to break out");
    fabric.on("Leaf02", &format!("echo y | {breakout}")).succeeds().says("Dependecies Exist");
    fabric.lab("fault switch Leaf02 silent-breakout").succeeds();
    fabric.on("Leaf02", &format!("echo y | {breakout} -f")).succeeds().says("Failed to break out");
    assert_eq!(mode(), "1x100G[40G]");

    fabric.on("Leaf02", &format!("echo y | {breakout} -f")).succeeds().says("successfully completed");
    let config = fabric.config("Leaf02");
    assert_eq!((mode(), &config["INTERFACE"]), (json!("4x25G"), &Value::Null));
    assert_eq!(
        config["PORT"]["Ethernet51"],
        json!({"alias": "Eth49/4(Port49)", "lanes": "80", "speed": "25000", "index": "49"})
    );
    fabric.until("Leaf02", "ip link show Ethernet51");
}

fn the_routing_mode_decides_over_frr_conf(fabric: &Fabric) {
    let write = "echo 'ip route 192.0.2.0/24 blackhole' >/etc/sonic/frr/frr.conf";
    let reload = "docker exec bgp /usr/lib/frr/frr-reload.py --reload /etc/frr/frr.conf";
    fabric.on("Spine01", &format!("{write}; systemctl restart bgp.service; ls /etc/sonic/frr")).omits("frr.conf");
    fabric.set_routing_mode("Spine01", "split");
    fabric.on("Spine01", &format!("{write}; {reload}")).fails();
    fabric.on("Spine01", "systemctl restart bgp; vtysh -c 'show running-config'").succeeds().says("192.0.2.0/24");

    fabric.lab("fault switch Spine01 no-frr-reload").succeeds();
    exits(127, fabric.on("Spine01", reload));
    fabric.lab("fault clear").succeeds();
    fabric.journal();
    fabric.on("Spine01", &format!("{}; {reload}", reload.replace("--reload", "--test"))).succeeds();
    fabric
        .on("Spine01", "vtysh -c configure -c 'ip route 192.0.2.1/32 blackhole'; docker exec bgp sh -c date")
        .succeeds();
    let methods: Vec<_> = fabric.journal().iter().map(|line| line.split(' ').next().unwrap().to_owned()).collect();
    assert_eq!(methods, ["READ", "WRITE", "WRITE", "READ"]);
}

fn commands_can_be_held_and_slowed(fabric: &Fabric) {
    fabric.lab("fault switch Spine02 hold --command save --skip 1").succeeds();
    fabric.lab("fault switch Spine02 hold --after --command /tmp/b").succeeds();
    let saves = fabric.start("Spine02", "config save -y /tmp/a; config save -y /tmp/b");
    for files in ["a\n", "a\nb\n"] {
        fabric.lab("fault switch Spine02 wait").succeeds().says("config save -y /tmp/b");
        assert_eq!(fabric.on("Spine02", "ls /tmp").stdout, files);
        fabric.lab("fault switch Spine02 release").succeeds();
    }
    finish(saves, "").succeeds();

    fabric.lab("fault switch Spine02 slow 300").succeeds();
    fabric.lab("fault switch Spine02 fail").succeeds();
    fabric.lab("fault switch Spine02 outage").succeeds();
    let start = Instant::now();
    fabric.on("Spine02", "show version").fails();
    assert!(start.elapsed() >= Duration::from_millis(300));
    exits(255, fabric.ssh("Spine02", "true"));
    fabric.lab("fault clear").succeeds();
    fabric.ssh("Spine02", "show version").succeeds();
}

fn an_acl_locks_out_new_connections_only(fabric: &Fabric) {
    let open = fabric.start_ssh("Leaf03", "touch /tmp/open; cat");
    fabric.until("Leaf03", "test -e /tmp/open");
    fabric.add_tables("Leaf03", &acl("SNMP", "192.168.10.0/24")).succeeds();
    fabric.until("Leaf03", "ip6tables -S | grep -x -- '-A INPUT -j DROP'");
    exits(255, fabric.ssh("Leaf03", "true"));
    finish(open, "still here").succeeds().says("still here");

    let extended = json!({"ipv4": ["-A INPUT -p tcp --dport 22 -j ACCEPT"], "ipv6": []});
    fabric.on("Leaf03", &format!("echo '{extended}' >/etc/sonic/iptables.json; systemctl restart caclmgrd")).succeeds();
    fabric.ssh("Leaf03", "true").succeeds();
}

fn move_management_address(fabric: &Fabric, switch: &str) {
    fabric
        .add_tables(switch, &json!({"MGMT_INTERFACE": {"eth0|192.168.10.9/24": {"gwaddr": "192.168.10.254"}}}))
        .succeeds();
}

fn the_management_address_moves_on_request_only(fabric: &Fabric) {
    move_management_address(fabric, "Spine02");
    // Changes are followed in order, so the one before this has been passed over when this one shows.
    fabric.add_tables("Spine02", &vlans(&[2])).succeeds();
    fabric.until("Spine02", "ip link show Vlan2");
    fabric.ssh("Spine02", "true").succeeds();
    fabric.on("Spine02", "systemctl restart interfaces-config").succeeds();
    exits(255, fabric.ssh("Spine02", "true"));
    fabric.until("controller", "ping -c1 -W1 192.168.10.9");
}

#[test]
#[ignore = "needs the lab's switches"]
fn a_community_switch_lacks_what_edgecore_adds() {
    let fabric = Fabric::up("master", None);
    fabric.on("Leaf01", "cat /etc/sonic/sonic_version.yml").says("branch: 'master'");
    fabric.on("Leaf01", "docker exec bgp test -e /usr/lib/frr/frr-reload.py").fails();
    fabric.on("Leaf01", "config interface breakout Ethernet48 4x25G -y").fails().says("Failed to break out");
    let extended = r#"echo '{"ipv4": ["-A INPUT -p tcp --dport 9100 -j ACCEPT"]}' >/etc/sonic/iptables.json"#;
    fabric.on("Leaf01", &format!("{extended}; systemctl restart caclmgrd; iptables -S")).succeeds().omits("9100");

    let restart = "echo 'ip route 192.0.2.0/24 blackhole' >/etc/sonic/frr/frr.conf; systemctl restart bgp";
    fabric.set_routing_mode("Leaf01", "split");
    fabric.on("Leaf01", &format!("{restart}; ls /etc/sonic/frr")).succeeds().omits("frr.conf");
    fabric.set_routing_mode("Leaf01", "split-unified");
    let running = fabric.on("Leaf01", &format!("{restart}; vtysh -c 'show running-config'"));
    running.says("192.0.2.0/24").says("fpm address 127.0.0.1");
    fabric.until("Leaf01", "ip route | grep 'blackhole 192.0.2.0/24'");
    // The new daemons must not keep a lock of whoever restarted them.
    fabric.on("Leaf01", "flock /run/lock/mine systemctl restart bgp; flock -n /run/lock/mine true").succeeds();

    move_management_address(&fabric, "Leaf02");
    fabric.until("controller", "ping -c1 -W1 192.168.10.9");

    the_switches_end_with_a_killed_lab(&fabric);
}

fn the_switches_end_with_a_killed_lab(fabric: &Fabric) {
    let (processes, id) = (fabric.processes(), fs::read_to_string(fabric.dir().join("lab.pid")).unwrap());
    kill_process(Pid::from_raw(id.trim().parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    // A process that has ended has no namespace, even while nobody has collected it.
    let ended = || processes.iter().all(|process| !process.join("ns/net").exists());
    assert!(!processes.is_empty() && eventually(ended));
    fabric.lab("down").succeeds();
    assert!(!fabric.dir().exists());
}

#[test]
fn somebody_elses_inventory_is_left_alone() {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("inventory")).unwrap();
    let lab = |words: &[&str]| {
        Output::of(Command::new(env!("CARGO_BIN_EXE_glebe")).arg("lab").args(words).arg("--dir").arg(folder.path()))
    };
    let has_packages = glebe_lab::fabric::check_machine().is_ok();
    lab(&["up", "--parts", "fabric"]).fails().says(if has_packages { "not made by the lab" } else { "fabric needs" });
    lab(&["up"]).succeeds();
    let refusal = lab(&["fault", "switch", "Leaf01", "outage"]);
    lab(&["down"]).succeeds();
    refusal.fails().says("has no fabric");
    assert!(folder.path().join("inventory").exists());
}
