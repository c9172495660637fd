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
