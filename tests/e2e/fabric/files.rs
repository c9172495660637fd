//! An inventory in a folder of its own, for what needs no switch.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::support::Output;

/// A leaf that uses every section but the escape hatches. `N` stands for its number.
pub const LEAF: &str = "\
hostname: leafN
router_id: 198.51.100.N
device:
  type: ToRRouter
  hwsku: Accton-AS7326-56X
  mgmt_vrf_enabled: true
  ipaddr: 192.0.2.N/24
  gwaddr: 192.0.2.254
ports:
  - {name: Ethernet48, breakout: 4x25G}
  - {name: Ethernet49, speed: 25G, mtu: 9000, fec: rs, autoneg: false, description: to the firewall}
portchannels:
  - {name: PortChannel01, members: [Ethernet2, Ethernet3], min_links: 1}
vlans:
  - vid: 10
    dhcp_servers: [192.0.2.53]
    members:
      - {port: Ethernet0, mode: untagged}
      - PortChannel01
  - vid: 99
vlan_interfaces:
  - {vid: 10, vrf: Vrf_blue}
  - {vid: 99, vrf: Vrf_blue}
interfaces:
  - {name: Ethernet49, vrf: Vrf_blue, ipaddr_list: [10.N.0.0/31]}
  - {name: Loopback1, ipaddr_list: ['2001:db8::N/128']}
vrfs:
  - {name: Vrf_blue, vni: 9900}
vxlan:
  vtep: vtep
  nvo: nvo
  tun_maps:
    - {vid: 10, vni: 1010}
    - {vid: 99, vni: 9900}
sag:
  gwmac: 52:54:00:12:34:56
  vlans:
    - {vid: 10, ipaddr_list: [10.10.0.1/24]}
bgp:
  asn: 6500N
  fabric_ports: [Ethernet64, Ethernet68]
  fabric_af: [l2vpn_evpn]
  networks: ['2001:db8::N/128']
  neighbors:
    - {address: 10.N.0.1, remote_as: 64999, vrf: Vrf_blue, password: peer-s3cret, description: firewall, unfiltered: true}
static_routes:
  - {prefix: 0.0.0.0/0, next_hop: 10.N.0.1, vrf: Vrf_blue, distance: 200}
  - {prefix: 203.0.113.0/24, blackhole: true}
snmp:
  communities:
    - {name: snmp-s3cret, type: RO}
  location: rack N
ntp:
  servers: [192.0.2.123, time.example]
  vrf: mgmt
syslog:
  servers: [192.0.2.51]
cacl:
  - {protocol: tcp, port: 9100, source: 192.0.2.0/24}
  - {protocol: tcp, port: 9100, action: drop}
";

pub fn leaf(number: u32) -> String {
    LEAF.replace('N', &number.to_string())
}

/// `text` with the first `old` replaced. It must be there, or the case would test nothing.
#[track_caller]
pub fn edited(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "`{old}` is not in the text");
    text.replacen(old, new, 1)
}

/// `text` without a top-level section.
pub fn without(text: &str, section: &str) -> String {
    let mut is_inside = false;
    let keep = |line: &&str| {
        is_inside = if line.starts_with(' ') { is_inside } else { line.starts_with(&format!("{section}:")) };
        !is_inside
    };
    text.lines().filter(keep).flat_map(|line| [line, "\n"]).collect()
}

pub struct Files(TempDir);

impl Files {
    /// Switches `leaf1`, `leaf2` and so on, with these variables.
    pub fn of(leaves: &[&str]) -> Self {
        let files = Self(TempDir::new().unwrap());
        files.write("hosts.yml", format!("network:\n  hosts:\n    leaf[1:{}]:\n", leaves.len()));
        for (number, variables) in (1..).zip(leaves) {
            files.write(&format!("host_vars/leaf{number}.yml"), variables);
        }
        files
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs `glebe fabric` with these arguments.
    pub fn run(&self, arguments: &str) -> Output {
        Output::of(&mut self.command(arguments))
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut glebe = Command::new(env!("CARGO_BIN_EXE_glebe"));
        glebe
            .current_dir(self.0.path())
            .env("ANSIBLE_INVENTORY", "hosts.yml")
            .env("ANSIBLE_CONFIG", "ansible.cfg")
            .env_remove("ANSIBLE_HASH_BEHAVIOUR")
            .env_remove("ANSIBLE_VAULT_IDENTITY_LIST")
            .env_remove("ANSIBLE_VAULT_PASSWORD_FILE");
        glebe.arg("fabric").args(arguments.split(' '));
        glebe
    }

    /// The three files of `leaf1`.
    #[track_caller]
    pub fn rendered(&self) -> [String; 3] {
        self.run("render --out out").succeeds();
        ["config_db.json", "frr.conf", "iptables.json"].map(|name| self.read(&format!("out/leaf1/{name}")))
    }
}
