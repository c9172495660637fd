//! Generates a large inventory: a `host_vars` file for each switch, with addresses and an AS of its own.

use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use anyhow::Result;

/// Each pod has two spines, and leaves for the rest.
const POD: u16 = 20;

/// Writes it into `folder`, and returns the path of its hosts file.
pub fn generate(folder: &Path, switches: u16) -> Result<PathBuf> {
    fs::create_dir_all(folder.join("host_vars"))?;
    let (mut spines, mut leaves) = (String::new(), String::new());
    for index in 0..switches {
        let is_spine = index % POD < 2;
        let name = format!("{}{index:05}", if is_spine { "Spine" } else { "Leaf" });
        let group = if is_spine { &mut spines } else { &mut leaves };
        group.push_str(&format!("        {name}:\n          ansible_host: {}\n", address(18, index)));
        fs::write(folder.join(format!("host_vars/{name}.yml")), host_vars(&name, index, is_spine))?;
    }
    let hosts = folder.join("hosts.yml");
    let groups = format!("    spine:\n      hosts:\n{spines}    leaf:\n      hosts:\n{leaves}");
    fs::write(&hosts, format!("network:\n  vars:\n    ansible_user: admin\n  children:\n{groups}"))?;
    Ok(hosts)
}

/// Likewise, as one design of 50 tenants with ten networks each. A pair of leaves has four servers, with 20 networks.
pub fn generate_design(folder: &Path, leaves: u16) -> Result<PathBuf> {
    let spines = 2 * leaves.div_ceil(100);
    let mut design = "fabric:\n  loopbacks: 198.18.0.0/16\n  asn: {spines: 65000, leaves: 4200000000}\n".to_owned();
    design += "  gwmac: 02:00:00:00:00:01\n  spines:\n";
    design.extend((1..=spines).map(|spine| format!("    Spine{spine}: {}\n", leaves + spine)));
    design += "  leaves:\n";
    design.extend((1..=leaves).map(|leaf| format!("    Leaf{leaf}: {leaf}\n")));
    design += "  links:\n";
    for (leaf, plane) in (0..leaves).flat_map(|leaf| [(leaf, 0), (leaf, 1)]) {
        let spine = leaf / 100 * 2 + plane + 1;
        design +=
            &format!("    - [Leaf{}:Ethernet{}, Spine{spine}:Ethernet{}]\n", leaf + 1, 64 + 4 * plane, leaf % 100);
    }
    design += "  tenants:\n";
    for tenant in 0..50 {
        design += &format!("    - name: Vrf{tenant}\n      vni: {0}\n      vid: {0}\n      networks:\n", 3000 + tenant);
        for network in 0..10 {
            let vid = 100 + 10 * tenant + network;
            design += &format!("        - {{vid: {vid}, vni: {vid}, gateways: [10.{tenant}.{network}.1/24]}}\n");
        }
    }
    let (mut pairs, mut servers) = ("  pairs:\n".to_owned(), "  servers:\n".to_owned());
    for (one, other) in (1..leaves).step_by(2).map(|leaf| (leaf, leaf + 1)) {
        pairs += &format!(
            "    - {{leaves: [Leaf{one}, Leaf{other}], peer_link: [Ethernet72], vtep: {}}}\n",
            address(19, one)
        );
        let first = 100 + one % 480;
        for port in 0..4 {
            let ports = format!("[Leaf{one}:Ethernet{port}, Leaf{other}:Ethernet{port}]");
            servers += &format!("    - {{name: host{one}-{port}, ports: {ports}, tagged: {first}-{}}}\n", first + 19);
        }
    }
    fs::create_dir_all(folder.join("group_vars"))?;
    fs::write(folder.join("group_vars/network.yml"), design + &pairs + &servers)?;
    let hosts = folder.join("hosts.yml");
    fs::write(&hosts, format!("network:\n  hosts:\n    Spine[1:{spines}]:\n    Leaf[1:{leaves}]:\n"))?;
    Ok(hosts)
}

/// An address in 198.18.0.0/15, which is reserved for benchmarks.
fn address(network: u8, index: u16) -> Ipv4Addr {
    let [high, low] = (index + 1).to_be_bytes();
    Ipv4Addr::new(198, network, high, low)
}

fn host_vars(name: &str, index: u16, is_spine: bool) -> String {
    let (role, ports, overlay) =
        if is_spine { ("LeafRouter", 0..POD - 2, "") } else { ("ToRRouter", 16..18, include_str!("overlay.yml")) };
    let ports: String = ports.map(|cage| format!("    - Ethernet{}\n", 4 * cage)).collect();
    let (management, router_id, asn) = (address(18, index), address(19, index), 4_200_000_000 + u32::from(index));
    format!(
        "\
hostname: {name}
router_id: {router_id}
device:
  type: {role}
  mgmt_vrf_enabled: true
  ipaddr: {management}/16
  gwaddr: 198.18.255.254
bgp:
  asn: {asn}
  fabric_af:
    - l2vpn_evpn
  fabric_ports:
{ports}{overlay}"
    )
}
