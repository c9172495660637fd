//! Reads a whole switch with one command.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use glebe_core::{Error, ErrorKind, Result};
use glebe_ssh::Session;
use ipnet::IpNet;

use crate::configdb::ConfigDb;
use crate::observed::{Client, LastRun, Observed, Routing, RunState};
use crate::platform::PortLayout;
use crate::record::{self, DRAIN_FILE, HISTORY_FOLDER, MEMORY_FILE, Records};
use crate::render::acl::Rules;

const SCRIPT: &str = include_str!("read.sh");
/// The status with which the script says that a file is missing.
const MISSING: u32 = 44;
/// The script prints no more.
const MOST_ROUTES: usize = 10_000;
/// Reading takes seconds, even on a busy switch.
const LIMIT: Duration = Duration::from_secs(120);

/// Reads the switch at the other end of `session`.
pub async fn observe(session: &Session) -> Result<Observed> {
    let marker = format!("glebe-{:032x}", fastrand::u128(..));
    let output = tokio::time::timeout(LIMIT, session.run(SCRIPT, format!("{marker}\n").as_bytes()))
        .await
        .map_err(|_| Error::new(ErrorKind::TimedOut, "the switch did not show its state within two minutes"))??;
    let stdout = String::from_utf8_lossy(&output.stdout);
    parse(&Parts::split(&stdout, &marker)).map_err(|error| {
        match String::from_utf8_lossy(&output.stderr)
            .lines()
            .rfind(|line| line.to_lowercase().contains("redis") || line.contains("ermission"))
        {
            Some(reason) => error.caused_by(Error::failed(reason)),
            None => error,
        }
    })
}

/// Each part's exit status and output.
struct Parts<'a>(HashMap<&'a str, (u32, &'a str)>);

impl<'a> Parts<'a> {
    fn split(mut output: &'a str, marker: &str) -> Self {
        let (separator, mut parts) = (format!("\n{marker} "), HashMap::new());
        while let Some((text, rest)) = output.split_once(&separator) {
            let (trailer, rest) = rest.split_once('\n').unwrap_or((rest, ""));
            if let Some((name, Ok(status))) = trailer.split_once(' ').map(|(name, status)| (name, status.parse())) {
                parts.insert(name, (status, text));
            }
            output = rest;
        }
        Self(parts)
    }

    fn get(&self, name: &str) -> Option<&'a str> {
        self.0.get(name).filter(|(status, _)| *status == 0).map(|(_, text)| *text)
    }

    fn file(&self, name: &str, path: &str) -> Result<Option<&'a str>> {
        match self.0.get(name) {
            Some((0, text)) => Ok(Some(text)),
            Some((MISSING, _)) => Ok(None),
            _ => Err(Error::failed(format!("cannot read {path}"))
                .with_hint("Glebe needs root on the switch, as through sudo.")),
        }
    }
}

fn parse(parts: &Parts<'_>) -> Result<Observed> {
    let not_sonic =
        || Error::failed("cannot read Config DB").with_hint("Is this host a SONiC switch that has finished booting?");
    let db = parts.get("running").and_then(|json| ConfigDb::parse(json).ok()).ok_or_else(not_sonic)?;
    // While SONiC loads its configuration, the database is there and empty.
    db.row("DEVICE_METADATA", "localhost").ok_or_else(not_sonic)?;

    let lines = |name| parts.get(name).map(|text| text.lines().map(str::to_owned).collect());
    let mut last_run: Option<LastRun> = parts.get("last-run").and_then(|json| serde_json::from_str(json).ok());
    if let Some(run) = last_run.as_mut().filter(|run| run.state == RunState::Armed && parts.get("locked").is_none()) {
        run.state = RunState::Abandoned;
    }
    Ok(Observed {
        branch: parts.get("version").and_then(branch),
        platform: parts.get("platform").and_then(|json| PortLayout::parse(json).ok()).filter(|it| !it.cages.is_empty()),
        db,
        saved: parts.file("saved", "/etc/sonic/config_db.json")?.and_then(|json| ConfigDb::parse(json).ok()),
        // A later question may fail where the configuration was still shown.
        routing: parts.0.get("routing").and_then(|(_, output)| Routing::parse(output)),
        frr_file: parts.file("frr-file", "/etc/sonic/frr/frr.conf")?.map(str::to_owned),
        spellings_file: parts.get("spellings-file").map(str::to_owned),
        in_effect: parts.get("in-effect").and_then(|json| ConfigDb::parse(json).ok()).unwrap_or_default(),
        routes: routes(parts),
        acl_file: parts.file("acl-file", "/etc/sonic/iptables.json")?.map(str::to_owned),
        snmp_file: parts.file("snmp-file", "/etc/sonic/snmp.yml")?.map(str::to_owned),
        firewall: lines("ipv4-rules").zip(lines("ipv6-rules")).map(|(ipv4, ipv6)| Rules { ipv4, ipv6 }),
        client: parts.get("connection").and_then(client),
        last_run,
        records: records(parts)?,
        lldp: None,
    })
}

fn records(parts: &Parts<'_>) -> Result<Records> {
    let names = parts.file("checkpoints", HISTORY_FOLDER)?.unwrap_or_default().lines();
    let memory = parts.file("memory", MEMORY_FILE)?.map(|json| record::decode(json, MEMORY_FILE));
    Ok(Records {
        memory: memory.transpose()?.unwrap_or_default(),
        drain: parts.file("drain", DRAIN_FILE)?.map(|json| record::decode(json, DRAIN_FILE)).transpose()?,
        checkpoints: names.filter_map(|name| name.strip_suffix(".json")?.parse().ok()).collect(),
    })
}

/// The kernel's routes that carry traffic, without the management port's default.
fn routes(parts: &Parts<'_>) -> Option<Vec<IpNet>> {
    let text = parts.get("routes").filter(|text| text.lines().count() < MOST_ROUTES)?;
    let destination = |line: &str| match line.split(' ').next()? {
        "default" if line.contains(" dev eth0 ") => None,
        // Only IPv6 routes have a preference.
        "default" => if line.contains(" pref ") { "::/0" } else { "0.0.0.0/0" }.parse().ok(),
        word => word.parse().ok().or_else(|| word.parse::<IpAddr>().ok().map(IpNet::from)),
    };
    Some(text.lines().filter_map(destination).collect())
}

fn branch(version: &str) -> Option<String> {
    let value = version.lines().find_map(|line| line.strip_prefix("branch:"))?;
    Some(value.trim().trim_matches(['\'', '"']).to_owned())
}

fn client(connection: &str) -> Option<Client> {
    let [address, _, _, port] = connection.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    let address: IpAddr = address.split('%').next()?.parse().ok()?;
    Some(Client { address: address.to_canonical(), port: port.parse().ok()? })
}
