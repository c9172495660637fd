//! interfaces-config: gives the management port its addresses.
//!
//! The management VRF is no device here. Its default route goes to a table of its own, which keeps it out of FRR.

use std::net::IpAddr;

use anyhow::Result;
use ipnet::IpNet;

use super::config::Config;
use super::{syslog, take_turn};
use crate::fabric::process::{ip, set_network_option};

pub const TABLES: [&str; 2] = ["MGMT_INTERFACE", "MGMT_VRF_CONFIG"];

/// Without an entry the port would use DHCP, which nobody in the lab answers.
pub fn restart(config: &Config) -> Result<()> {
    let _turn = take_turn("interfaces-config")?;
    set_network_option("ipv6/conf/eth0/disable_ipv6", 0)?;
    let table = if config.has_management_vrf() { "5000" } else { "main" };
    let mut lines = vec!["link set eth0 up".to_owned(), "address flush dev eth0 scope global".to_owned()];
    for (prefix, entry) in config.under("MGMT_INTERFACE", "eth0") {
        lines.extend(prefix.parse().map(|prefix: IpNet| format!("address add {prefix} dev eth0")));
        let gateway = entry.text("gwaddr").and_then(|gateway| gateway.parse::<IpAddr>().ok());
        lines.extend(gateway.map(|gateway| format!("route replace default via {gateway} dev eth0 table {table}")));
    }
    if let Err(error) = ip(&lines) {
        syslog("interfaces-config", error);
    }
    Ok(())
}
