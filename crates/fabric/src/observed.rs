//! What a switch is running, as read at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::configdb::ConfigDb;
use crate::frr::FrrConfig;
use crate::platform::PortLayout;
use crate::render::acl::Rules;

/// The state of one switch.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    /// The branch that its image was built from.
    pub branch: Option<String>,
    /// Its own `platform.json`.
    pub platform: Option<PortLayout>,
    /// The running Config DB.
    pub db: ConfigDb,
    /// The Config DB that it would boot with, if that can be read.
    pub saved: Option<ConfigDb>,
    /// The running FRR, unless it does not answer.
    pub routing: Option<Routing>,
    /// The text of `frr.conf`.
    pub frr_file: Option<String>,
    /// Whether the `bgp` container has `frr-reload.py`.
    pub can_reload_frr: bool,
    /// The text of `iptables.json`.
    pub acl_file: Option<String>,
    /// The text of `snmp.yml`.
    pub snmp_file: Option<String>,
    /// The rules in the kernel, if they can be listed.
    pub firewall: Option<Rules>,
    /// Our own connection, as the switch sees it.
    pub client: Option<Client>,
    /// The last apply since the switch booted.
    pub last_run: Option<LastRun>,
}

/// Where an SSH connection comes from, and where it arrives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Client {
    /// The sender.
    pub address: IpAddr,
    /// The port on the switch.
    pub port: u16,
}

/// The record that an apply keeps on the switch.
#[derive(Clone, Debug, Deserialize)]
pub struct LastRun {
    /// Tells that apply from any other.
    pub token: String,
    /// Who ran it, and from where.
    pub holder: String,
    /// How far it got.
    pub state: RunState,
    /// What went wrong.
    #[serde(default)]
    pub output: String,
}

/// How far an apply got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    /// It holds the switch.
    Armed,
    /// It was verified and saved.
    Committed,
    /// It was undone.
    RolledBack,
    /// Undoing it failed.
    Stranded,
    /// Its keeper on the switch was killed, so nothing undid it.
    Abandoned,
}

/// What FRR is doing.
#[derive(Clone, Debug, Default)]
pub struct Routing {
    /// Its configuration.
    pub config: FrrConfig,
    /// Its BGP peers.
    pub peers: Vec<Peer>,
    /// The other ends of its VXLAN tunnels.
    pub remote_vteps: BTreeSet<String>,
}

/// One BGP peering.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Peer {
    /// Its VRF, which may be `default`.
    pub vrf: String,
    /// Its address, or the interface of an unnumbered one.
    pub neighbor: String,
    /// BGP's name for its state.
    pub state: String,
    /// What the peer calls itself.
    pub hostname: Option<String>,
    /// The peer's router id. FRR may forget it once the peering is down.
    pub router_id: Option<String>,
    /// The peer's AS.
    pub remote_as: Option<u64>,
    /// Received in all families.
    pub prefixes: u64,
    /// How many messages it has sent us.
    #[serde(skip)]
    pub messages: u64,
    /// The agreed time between its keepalives.
    #[serde(skip)]
    pub keepalive: Duration,
}

impl Peer {
    /// Whether routes flow.
    pub fn is_up(&self) -> bool {
        self.state == "Established"
    }
}

impl Observed {
    /// The model, in Config DB's words.
    pub fn hwsku(&self) -> Option<&str> {
        self.db.get("DEVICE_METADATA", "localhost", "hwsku")
    }

    /// Its BGP peers.
    pub fn peers(&self) -> &[Peer] {
        self.routing.as_ref().map_or(&[], |routing| &routing.peers)
    }
}

impl Routing {
    /// Reads `show daemons`, `show running-config`, and the JSON of the BGP summary, the VNIs and the BGP neighbours.
    ///
    /// vtysh leaves out the lines of a daemon that is down, and says nothing of it. That is no configuration.
    pub fn parse(output: &str) -> Option<Self> {
        let (daemons, output) = output.trim_start().split_once('\n')?;
        let is_whole = ["zebra", "bgpd", "staticd"].iter().all(|name| daemons.split_whitespace().any(|it| it == *name));
        let (config, rest) = output.split_once("\nend\n").filter(|_| is_whole)?;
        let mut routing = Self { config: FrrConfig::parse(config), ..Self::default() };
        // Without a BGP instance, FRR answers with a sentence.
        let json: String = rest.lines().filter(|line| !line.starts_with('%')).collect();
        for answer in serde_json::Deserializer::from_str(&json).into_iter::<Value>().map_while(Result::ok) {
            routing.peers.extend(peers(&answer));
            routing.remote_vteps.extend(remote_vteps(&answer));
            for peer in &mut routing.peers {
                let id = answer[&peer.vrf][&peer.neighbor]["remoteRouterId"].as_str().filter(|id| *id != "0.0.0.0");
                peer.router_id = peer.router_id.take().or(id.map(str::to_owned));
                let keepalive = answer[&peer.vrf][&peer.neighbor]["bgpTimerKeepAliveIntervalMsecs"].as_u64();
                peer.keepalive = keepalive.map_or(peer.keepalive, |msecs| Duration::from_millis(msecs.min(600_000)));
            }
        }
        Some(routing)
    }
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn peers(summary: &Value) -> Vec<Peer> {
    let mut found = BTreeMap::new();
    for (vrf, families) in members(summary) {
        for (neighbor, peer) in members(families).flat_map(|(_, family)| members(&family["peers"])) {
            let entry = found.entry((vrf, neighbor)).or_insert_with(|| Peer {
                vrf: vrf.clone(),
                neighbor: neighbor.clone(),
                state: peer["state"].as_str().unwrap_or("Unknown").to_owned(),
                hostname: peer["hostname"].as_str().map(str::to_owned),
                router_id: None,
                remote_as: peer["remoteAs"].as_u64().filter(|asn| *asn != 0),
                prefixes: 0,
                messages: peer["msgRcvd"].as_u64().unwrap_or(0),
                keepalive: Duration::from_secs(60),
            });
            entry.prefixes = entry.prefixes.saturating_add(peer["pfxRcd"].as_u64().unwrap_or(0));
        }
    }
    found.into_values().collect()
}

/// FRR's versions name and shape this list in several ways.
fn remote_vteps(vnis: &Value) -> Vec<String> {
    let vnis = vnis.as_array().into_iter().flatten().chain(members(vnis).map(|(_, vni)| vni));
    let lists = vnis.flat_map(|vni| [&vni["remoteVteps"], &vni["numRemoteVteps"]]).filter_map(Value::as_array);
    lists.flatten().filter_map(|vtep| vtep.as_str().or(vtep["ip"].as_str())).map(str::to_owned).collect()
}
