//! Config DB of a switch as it leaves the factory, once it has been given a management address.

use super::Device;
use super::breakout::port_entries;
use super::config::{Config, Entry};
use crate::fabric::Image;
use crate::fabric::topology::CONTROLLER_ADDRESS;

pub fn config(Device { switch, facts }: Device) -> Config {
    let (platform, mut config) = (switch.platform(), Config::default());
    let cages = platform.cages();
    for (cage, position) in cages.iter().zip(0..) {
        let mode = cage.modes[0];
        config.set("BREAKOUT_CFG", &cage.parent(), Some(Entry::of(&[("brkout_mode", mode.0)])));
        for (name, mut entry) in port_entries(cage, mode, facts.image) {
            entry.put("admin_status", "up");
            entry.put("mtu", "9100");
            add_placeholder(&mut config, &name, position, cages.len());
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
        ("type", "LeafRouter"),
        ("bgp_asn", "65100"),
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
    add("FEATURE", "dhcp_relay", &[("state", "disabled"), ("auto_restart", "enabled"), ("high_mem_alert", "disabled")]);
    add("LOOPBACK_INTERFACE", "Loopback0", &[]);
    add("LOOPBACK_INTERFACE", "Loopback0|10.1.0.1/32", &[]);
    add("SNMP", "LOCATION", &[("Location", "public")]);
    add("SNMP_COMMUNITY", "public", &[("TYPE", "RO")]);
    add("CRM", "Config", &[("polling_interval", "300")]);
    add("FLEX_COUNTER_TABLE", "PORT", &[("FLEX_COUNTER_STATUS", "enable")]);
    add("VERSIONS", "DATABASE", &[("VERSION", "version_2_0_0")]);
    // It has no model, which makes a breakout ask its second question.
    add("LOGGER", "orchagent", &[("LOGLEVEL", "NOTICE"), ("LOGOUTPUT", "SYSLOG")]);
    booted(facts.image, config)
}

/// A /31 and a neighbour. The first half of the ports face imagined spines, and the rest imagined racks.
fn add_placeholder(config: &mut Config, port: &str, position: usize, ports: usize) {
    let (own, far) = (format!("10.0.0.{}", 2 * position), format!("10.0.0.{}", 2 * position + 1));
    let (name, asn) = match (position + 1).checked_sub(ports / 2).filter(|rack| *rack > 0) {
        Some(rack) => (format!("ARISTA{rack:02}T0"), 64000 + rack),
        None => (format!("ARISTA{:02}T2", position + 1), 65200),
    };
    let mut neighbor = Entry::of(&[("holdtime", "180"), ("keepalive", "60"), ("nhopself", "0"), ("rrclient", "0")]);
    [("asn", &asn.to_string()), ("local_addr", &own), ("name", &name)]
        .iter()
        .for_each(|(field, text)| neighbor.put(field, text));
    config.set("BGP_NEIGHBOR", &far, Some(neighbor));
    config.set("INTERFACE", port, Some(Entry::default()));
    config.set("INTERFACE", &format!("{port}|{own}/31"), Some(Entry::default()));
}

/// `saved` with what `init_cfg.json` adds to it at every boot.
pub fn booted(image: Image, mut saved: Config) -> Config {
    if image >= Image::Community202311 {
        let mut ntp = Entry::of(&[
            ("admin_state", "enabled"),
            ("authentication", "disabled"),
            ("dhcp", "enabled"),
            ("server_role", "disabled"),
            ("src_intf", "eth0"),
            ("vrf", "default"),
        ]);
        ntp.0.extend(saved.get("NTP", "global").cloned().unwrap_or_default().0);
        saved.set("NTP", "global", Some(ntp));
    }
    saved
}

/// A leaf as it boots, without the factory's addresses on its ports.
#[cfg(test)]
pub fn leaf(image: Image) -> (Device, Config) {
    use crate::fabric::layout::{Facts, Kernel};

    let facts = Facts { image, rootless: false, kernel: Kernel { vlan_tags: true, vrfs: true, nftables: true } };
    let device = Device { switch: &crate::fabric::topology::SWITCHES[0], facts };
    (device, config(device).split(|table| table != "INTERFACE").0)
}

/// `config` with these entries added or replaced.
#[cfg(test)]
pub fn with(mut config: Config, tables: &serde_json::Value) -> Config {
    for (table, key, entry) in Config::from_json(tables).unwrap().entries() {
        config.set(table, key, Some(entry.clone()));
    }
    config
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;
    use crate::fabric::layout::read_json;
    use crate::fabric::topology::SWITCHES;

    #[test]
    #[ignore = "needs the sample data"]
    fn switches_start_as_sonics_preset_leaves_them_with_samples() {
        let folder = std::env::var("GLEBE_TEST_DATA").unwrap() + "/data/sonic-data/factory";
        for image in Image::value_variants().iter().filter(|image| !image.is_edgecore()) {
            for (switch, model) in [(&SWITCHES[0], "AS7326-56X"), (&SWITCHES[3], "AS7726-32X")] {
                let ours = config(Device { switch, ..leaf(*image).0 });
                let real = Config::from_json(&read_json(format!("{folder}/{image}-{model}.json")).unwrap()).unwrap();
                for table in ["BGP_NEIGHBOR", "INTERFACE", "LOOPBACK_INTERFACE", "NTP", "SNMP", "SNMP_COMMUNITY"] {
                    assert_eq!(Vec::from_iter(ours.table(table)), Vec::from_iter(real.table(table)), "{image} {model}");
                }
                let ports = real
                    .table("PORT")
                    .flat_map(|(name, _)| ["admin_status", "mtu", "speed", "lanes"].map(|it| ("PORT", name, it)));
                let others = [
                    ("DEVICE_METADATA", "localhost", "bgp_asn"),
                    ("DEVICE_METADATA", "localhost", "type"),
                    ("FEATURE", "dhcp_relay", "state"),
                ];
                for (table, key, field) in ports.chain(others) {
                    assert_eq!(
                        ours.text(table, key, field),
                        real.text(table, key, field),
                        "{image} {model} {key} {field}"
                    );
                }
            }
        }
    }
}
