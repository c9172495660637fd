//! The first program of a switch or a server.

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;

use anyhow::{Context, Result};

use super::{files, outer_process_id, switch};
use crate::fabric::layout::{self, Facts};
use crate::fabric::process::{ip, say, set_network_option};
use crate::fabric::topology::{self, SERVER_GATEWAY, SERVER_VLAN, Switch};

/// The argument is the node's name. Runs for as long as the lab does.
pub fn run(arguments: &[String]) -> Result<u8> {
    let name = arguments.first().context("no name")?;
    let facts: Facts = layout::read_json(Path::new(layout::SHARED).join(layout::FACTS))?;
    // Before any link exists: a port has IPv6 only where it is configured, and then without delay.
    set_network_option("ipv6/conf/default/disable_ipv6", 1)?;
    set_network_option("ipv6/conf/default/accept_dad", 0)?;
    say(outer_process_id()?);
    io::stdin().read_line(&mut String::new())?;

    let outcome = match topology::server_address(name) {
        Some(address) => run_server(name, address, facts),
        None => switch::run(Switch::named(name)?, facts),
    };
    outcome.with_context(|| name.clone())
}

fn run_server(name: &str, address: Ipv4Addr, facts: Facts) -> Result<u8> {
    files::isolate(name, facts)?;
    let mut lines = vec!["link set lo up".to_owned(), "link set eth0 up".to_owned()];
    let mut device = "eth0".to_owned();
    if facts.kernel.vlan_tags {
        device = format!("eth0.{SERVER_VLAN}");
        lines.push(format!("link add name {device} link eth0 up type vlan id {SERVER_VLAN}"));
    }
    lines.push(format!("address add {address}/24 dev {device}"));
    lines.push(format!("route add default via {SERVER_GATEWAY}"));
    ip(&lines)?;
    say("ready");
    loop {
        std::thread::park();
    }
}
