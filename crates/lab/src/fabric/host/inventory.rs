//! The lab's Ansible inventory: how to reach the switches, and an EVPN fabric for them to become.

use std::fmt::Write;

use anyhow::Result;
use serde_json::Value;

use super::Forward;
use crate::fabric::Image;
use crate::fabric::layout::{self, Layout};
use crate::fabric::process::write_file;
use crate::fabric::topology::{
    CONTROLLER_ADDRESS, DOWNLINKS, PASSWORD, Role, SERVER_GATEWAY, SERVER_PORT, SERVER_VLAN, Switch, UPLINKS, USER,
};

pub fn write(layout: &Layout, image: Image, forwards: &[Forward], rootless: bool) -> Result<()> {
    for (switch, _) in forwards {
        write_file(layout.inventory.join(format!("host_vars/{}.yml", switch.name)), host_vars(switch, image))?;
    }
    write_file(layout.hosts_file(), hosts(layout, forwards, rootless)?)
}

fn hosts(layout: &Layout, forwards: &[Forward], rootless: bool) -> Result<String> {
    let mut text = String::from("all:\n  children:\n    network:\n      children:\n");
    for (role, group) in [(Role::Leaf, "leaf"), (Role::Spine, "spine")] {
        writeln!(text, "        {group}:\n          hosts:")?;
        for (switch, port) in forwards.iter().filter(|(switch, _)| switch.role == role) {
            writeln!(text, "            {}:\n              ansible_port: {port}", switch.name)?;
        }
    }
    // JSON's scalars are YAML's too, which takes care of any character in a path.
    let mut variables: Vec<(_, Value)> = vec![
        ("ansible_host", "127.0.0.1".into()),
        ("ansible_user", USER.into()),
        ("ansible_ssh_private_key_file", layout.private.join(layout::USER_KEY).to_string_lossy().into()),
        ("ansible_ssh_common_args", known_hosts_option(&layout.known_hosts().to_string_lossy()).into()),
        ("ansible_python_interpreter", "/usr/bin/python3".into()),
        ("ansible_become", (!rootless).into()),
    ];
    variables.extend((!rootless).then(|| ("ansible_become_password", PASSWORD.into())));
    text.push_str("      vars:\n");
    variables.iter().try_for_each(|(name, value)| writeln!(text, "        {name}: {value}"))?;
    Ok(text)
}

/// Ansible splits the arguments as a shell would, and OpenSSH then splits the option's value again.
fn known_hosts_option(path: &str) -> String {
    if path.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
        return format!("-o UserKnownHostsFile={path}");
    }
    let for_ssh = path.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%");
    format!("-o 'UserKnownHostsFile=\"{}\"'", for_ssh.replace('\'', r"'\''"))
}

fn host_vars(switch: &Switch, image: Image) -> String {
    let Switch { name, number, .. } = switch;
    let (kind, asn, ports, overlay) = match switch.role {
        Role::Leaf => ("ToRRouter", 65000 + u32::from(*number), &UPLINKS[..], leaf_overlay(image)),
        Role::Spine => ("LeafRouter", 65100, &DOWNLINKS[..], String::new()),
    };
    let ports: String = ports.iter().map(|port| format!("    - {port}\n")).collect();
    let address = switch.address();
    format!(
        "\
hostname: {name}
router_id: 10.1.10.{number}
device:
  type: {kind}
  mgmt_vrf_enabled: true
  ipaddr: {address}/24
  gwaddr: {CONTROLLER_ADDRESS}
bgp:
  asn: {asn}
  fabric_ports:
{ports}  fabric_af:
    - l2vpn_evpn
{overlay}"
    )
}

fn leaf_overlay(image: Image) -> String {
    let sag = format!(
        "\
sag:
  gwmac: e0:11:22:33:44:55
  ipv4:
    status: enable
  vlans:
    - vid: {SERVER_VLAN}
      ipaddr_list:
        - {SERVER_GATEWAY}/24
"
    );
    let sag = if image.gateway_dialect().is_some() { &sag } else { "" };
    format!(
        "\
vlans:
  - vid: {SERVER_VLAN}
    members:
      - port: {SERVER_PORT}
  - vid: 250
vlan_interfaces:
  - vid: {SERVER_VLAN}
    vrf: Vrf_A
  - vid: 250
    vrf: Vrf_A
vrfs:
  - name: Vrf_A
    vni: 2500
vxlan:
  nvo: nvo
  vtep: vtep
  tun_maps:
    - {{vid: {SERVER_VLAN}, vni: 1000}}
    - {{vid: 250, vni: 2500}}
{sag}snmp:
  communities:
    - name: public
      type: RO
  location:
    name: public
"
    )
}
