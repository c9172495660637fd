//! What a switch is running, as read at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::Duration;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::configdb::ConfigDb;
use crate::frr::FrrConfig;
use crate::platform::PortLayout;
use crate::record::Records;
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
    /// The text of Glebe's record of how FRR prints `frr_extra`.
    pub spellings_file: Option<String>,
    /// The fields that the daemons take only once, as APPL_DB and STATE_DB show them, under Config DB's names.
    /// `LAG_TABLE` has each port channel's `oper_status`.
    pub in_effect: ConfigDb,
    /// The destinations that the kernel forwards to in any VRF, unless there are too many to read.
    pub routes: Option<Vec<IpNet>>,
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
    /// What Glebe keeps on it.
    pub records: Records,
    /// What `lldpctl -f json0` prints, if it was asked and has answered.
    pub lldp: Option<String>,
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
    /// The daemons that run.
    pub daemons: Vec<String>,
    /// Its VNIs, by number.
    pub vnis: BTreeMap<String, Vni>,
}

/// One VNI, as zebra sees it.
#[derive(Clone, Debug, Default)]
pub struct Vni {
    /// Whether it routes, and does not bridge.
    pub is_routed: bool,
    /// The other ends of its tunnels.
    pub remote_vteps: BTreeSet<String>,
}

/// One BGP peering.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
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
    /// The router id by which the peer knows this switch.
    #[serde(skip)]
    pub local_router_id: Option<String>,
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
    /// The peer group that it is in.
    #[serde(skip)]
    pub group: Option<String>,
    /// Whether it came in through a `bgp listen range`.
    #[serde(skip)]
    pub is_dynamic: bool,
    /// How often its session has ended.
    #[serde(skip)]
    pub resets: u64,
    /// Those of `prefixes` that are not EVPN's, whose number follows the servers' MAC addresses.
    #[serde(skip)]
    pub unicast_prefixes: u64,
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

    /// The switch as an import must see it: nothing on it is Glebe's yet, and a drain is no part of its configuration.
    #[must_use]
    pub fn without_records(mut self) -> Self {
        if std::mem::take(&mut self.records).drain.is_some() {
            let undrained = |config: &FrrConfig| config.filter(&|path| !crate::plan::is_drain_line(path));
            self.routing.iter_mut().for_each(|routing| routing.config = undrained(&routing.config));
            self.frr_file = self.frr_file.map(|text| undrained(&FrrConfig::parse(&text)).to_text());
        }
        self
    }

    /// Its BGP peers.
    pub fn peers(&self) -> &[Peer] {
        self.routing.as_ref().map_or(&[], |routing| &routing.peers)
    }
}

impl Routing {
    /// Whether this daemon is known not to run. A saved configuration does not say.
    pub fn lacks_daemon(&self, name: &str) -> bool {
        !self.daemons.is_empty() && !self.daemons.iter().any(|daemon| daemon == name)
    }

    /// The other ends of all its VXLAN tunnels.
    pub fn remote_vteps(&self) -> BTreeSet<String> {
        self.vnis.values().flat_map(|vni| &vni.remote_vteps).cloned().collect()
    }

    /// Reads `show daemons`, `show running-config`, and the JSON of the BGP summary, the VNIs and the BGP neighbours.
    ///
    /// vtysh leaves out the lines of a daemon that is down, and says nothing of it. That is no configuration.
    pub fn parse(output: &str) -> Option<Self> {
        let (daemons, output) = output.trim_start().split_once('\n')?;
        let daemons: Vec<_> = daemons.split_whitespace().map(str::to_owned).collect();
        let is_whole = ["zebra", "bgpd", "staticd"].iter().all(|name| daemons.iter().any(|it| it == name));
        let (config, rest) = output.split_once("\nend\n").filter(|_| is_whole)?;
        let mut routing = Self { config: FrrConfig::parse(config), daemons, ..Self::default() };
        // Without a BGP instance, FRR answers with a sentence.
        let json: String = rest.lines().filter(|line| !line.starts_with('%')).collect();
        for answer in serde_json::Deserializer::from_str(&json).into_iter::<Value>().map_while(Result::ok) {
            routing.peers.extend(peers(&answer));
            routing.vnis.extend(vnis(&answer));
            for peer in &mut routing.peers {
                let details = &answer[&peer.vrf][&peer.neighbor];
                let Some(resets) = details["connectionsDropped"].as_u64() else { continue };
                peer.resets = resets;
                peer.router_id = details["remoteRouterId"].as_str().filter(|id| *id != "0.0.0.0").map(str::to_owned);
                peer.local_router_id = details["localRouterId"].as_str().map(str::to_owned);
                peer.group = details["peerGroup"].as_str().map(str::to_owned);
                let keepalive = details["bgpTimerKeepAliveIntervalMsecs"].as_u64();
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
        let all = members(families).flat_map(|(name, family)| members(&family["peers"]).map(move |peer| (name, peer)));
        for (family, (neighbor, peer)) in all {
            let entry = found.entry((vrf, neighbor)).or_insert_with(|| Peer {
                vrf: vrf.clone(),
                neighbor: neighbor.clone(),
                state: peer["state"].as_str().unwrap_or("Unknown").to_owned(),
                hostname: peer["hostname"].as_str().map(str::to_owned),
                remote_as: peer["remoteAs"].as_u64().filter(|asn| *asn != 0),
                messages: peer["msgRcvd"].as_u64().unwrap_or(0),
                keepalive: Duration::from_secs(60),
                is_dynamic: peer["dynamicPeer"] == true,
                ..Peer::default()
            });
            let received = peer["pfxRcd"].as_u64().unwrap_or(0);
            entry.prefixes = entry.prefixes.saturating_add(received);
            if family.ends_with("Unicast") {
                entry.unicast_prefixes = entry.unicast_prefixes.saturating_add(received);
            }
        }
    }
    found.into_values().collect()
}

/// FRR's versions name and shape this list in several ways.
fn vnis(answer: &Value) -> impl Iterator<Item = (String, Vni)> {
    let all = answer.as_array().into_iter().flatten().chain(members(answer).map(|(_, vni)| vni));
    all.filter_map(|vni| {
        let vteps = [&vni["remoteVteps"], &vni["numRemoteVteps"]].into_iter().filter_map(Value::as_array).flatten();
        let remote_vteps = vteps.filter_map(|vtep| vtep.as_str().or(vtep["ip"].as_str())).map(str::to_owned).collect();
        Some((vni["vni"].as_u64()?.to_string(), Vni { is_routed: vni["type"] == "L3", remote_vteps }))
    })
}
