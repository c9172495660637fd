//! Asks a switch for what only some commands need, and every plan would be slower for.

use std::time::Duration;

use glebe_core::{Error, ErrorKind, Result};
use glebe_ssh::Session;

use crate::record::{self, Checkpoint, HISTORY_FOLDER};

const LIMIT: Duration = Duration::from_secs(120);

async fn output_of(session: &Session, script: &str, what: &str) -> Result<String> {
    let output = tokio::time::timeout(LIMIT, session.run(script, &[]))
        .await
        .map_err(|_| Error::new(ErrorKind::TimedOut, format!("the switch did not show {what} within two minutes")))??;
    if output.status != 0 {
        let reason = String::from_utf8_lossy(&output.stderr);
        return Err(Error::failed(format!(
            "cannot read {what}: {}",
            reason.trim().lines().last().unwrap_or("no reason")
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Its checkpoints, the oldest first.
pub async fn checkpoints(session: &Session) -> Result<Vec<Checkpoint>> {
    let script = format!(r#"set -- {HISTORY_FOLDER}/*.json; [ ! -e "$1" ] || grep -H '' "$@""#);
    let text = output_of(session, &script, "its history").await?;
    let files = text.lines().filter_map(|line| line.split_once(':'));
    let mut all = files.map(|(path, json)| record::decode(json, path)).collect::<Result<Vec<Checkpoint>>>()?;
    all.sort_by_key(|checkpoint| checkpoint.entry.number);
    Ok(all)
}

/// What lldpd has heard, as JSON. APPL_DB has only a late copy, with one neighbour for a port.
pub async fn lldp(session: &Session) -> Result<String> {
    output_of(session, "docker exec lldp lldpctl -f json0", "its LLDP neighbours").await
}

/// Its BGP neighbours, and then its IPv4 and IPv6 paths, as JSON by VRF.
pub async fn bgp_paths(session: &Session) -> Result<String> {
    let script = "vtysh -c 'show bgp vrf all neighbors json' -c 'show bgp vrf all ipv4 unicast json' \
                  -c 'show bgp vrf all ipv6 unicast json'";
    output_of(session, script, "its BGP paths").await
}
