//! Config DB of a switch that has a management address and has not been configured otherwise.

use super::Device;
use super::breakout::port_entries;
use super::config::{Config, Entry};
use crate::fabric::topology::CONTROLLER_ADDRESS;

pub fn config(Device { switch, facts }: Device) -> Config {
    let (platform, mut config) = (switch.platform(), Config::default());
    for cage in platform.cages() {
        let mode = cage.modes[0];
        config.set("BREAKOUT_CFG", &cage.parent(), Some(Entry::of(&[("brkout_mode", mode.0)])));
        for (name, mut entry) in port_entries(&cage, mode, facts.image) {
            entry.put("admin_status", "down");
            entry.put("mtu", "9100");
            config.set("PORT", &name, Some(entry));
        }
    }

    let mut add = |table: &str, key: &str, fields: &[(&str, &str)]| config.set(table, key, Some(Entry::of(fields)));
    let mac = switch.mac();
    let metadata = [
        ("hostname", "sonic"),
        ("platform", platform.name()),
        ("hwsku", platform.hwsku()),
        ("mac", &mac),
        ("type", "not-provisioned"),
        ("buffer_model", "traditional"),
        ("default_bgp_status", "up"),
        ("default_pfcwd_status", "disable"),
        ("synchronous_mode", "enable"),
    ];
    add("DEVICE_METADATA", "localhost", &metadata);
    add("MGMT_PORT", "eth0", &[("alias", "eth0"), ("admin_status", "up")]);
    add("MGMT_INTERFACE", &format!("eth0|{}/24", switch.address()), &[("gwaddr", &CONTROLLER_ADDRESS.to_string())]);
    add("MGMT_VRF_CONFIG", "vrf_global", &[("mgmtVrfEnabled", "true")]);
    for feature in ["bgp", "database", "lldp", "snmp", "swss", "syncd", "teamd", "telemetry"] {
        add("FEATURE", feature, &[("state", "enabled"), ("auto_restart", "enabled"), ("high_mem_alert", "disabled")]);
    }
    add("CRM", "Config", &[("polling_interval", "300")]);
    add("FLEX_COUNTER_TABLE", "PORT", &[("FLEX_COUNTER_STATUS", "enable")]);
    add("VERSIONS", "DATABASE", &[("VERSION", "version_2_0_0")]);
    // It has no model, which makes a breakout ask its second question.
    add("LOGGER", "orchagent", &[("LOGLEVEL", "NOTICE"), ("LOGOUTPUT", "SYSLOG")]);
    config
}

/// A leaf as it boots.
#[cfg(test)]
pub fn leaf(image: crate::fabric::Image) -> (Device, Config) {
    use crate::fabric::layout::{Facts, Kernel};

    let facts = Facts { image, rootless: false, kernel: Kernel { vlan_tags: true, vrfs: true, nftables: true } };
    let device = Device { switch: &crate::fabric::topology::SWITCHES[0], facts };
    (device, config(device))
}

/// `config` with these entries added or replaced.
#[cfg(test)]
pub fn with(mut config: Config, tables: &serde_json::Value) -> Config {
    for (table, key, entry) in Config::from_json(tables).unwrap().entries() {
        config.set(table, key, Some(entry.clone()));
    }
    config
}
