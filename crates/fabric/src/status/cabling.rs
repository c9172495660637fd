//! Sets what LLDP has heard on each port against its declared `peer`.
//!
//! SONiC announces its `hostname` and a port's alias, where the inventory has a host's name and a port's. So both are
//! translated, by the far switch's own Config DB if it was read, and else by what is declared for it.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;

use crate::configdb::{ConfigDb, text};
use crate::intent::Endpoint;
use crate::observed::Observed;
use crate::platform::built_in;
use crate::{Switch, render};

/// One declared cable, as seen from one of its ends.
#[derive(Clone, Debug, Serialize)]
pub struct Cable {
    /// The port at this end.
    pub port: String,
    /// The other end, as declared.
    pub expected: String,
    /// The other end, as heard.
    pub actual: Option<String>,
    /// How the two compare.
    pub state: CableState,
}

/// What LLDP says of a cable, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CableState {
    /// It leads where it should.
    Ok,
    /// LLDP cannot be read, or what it says could be either.
    Unknown,
    /// Nobody is heard on the port.
    Silent,
    /// It leads elsewhere.
    Miscabled,
}

/// What a switch calls itself and its ports.
struct Names {
    hostname: Option<String>,
    /// By alias. None where they are not known.
    ports: Option<HashMap<String, String>>,
}

/// The names of every switch of the inventory.
pub(super) struct Directory<'a> {
    switches: HashMap<&'a str, Names>,
    /// Which switches announce each name.
    announcers: HashMap<String, Vec<&'a str>>,
}

impl Names {
    fn of(switch: &Switch<'_>, observed: Option<&Observed>) -> Self {
        let intent = &switch.intent;
        let aliases = |db: &ConfigDb| -> HashMap<_, _> {
            db.table("PORT")
                .map(|(name, row)| (text(row, "alias").unwrap_or(name).to_owned(), name.to_owned()))
                .collect()
        };
        let running = observed.and_then(|it| it.db.get("DEVICE_METADATA", "localhost", "hostname")).map(str::to_owned);
        let declared = || Some(aliases(&render::ports(intent, &built_in(intent.hwsku()?)?)));
        Self {
            hostname: running.or_else(|| Some(intent.hostname.as_ref()?.to_string())),
            ports: observed.map(|it| aliases(&it.db)).or_else(declared),
        }
    }
}

impl<'a> Directory<'a> {
    pub fn of(switches: impl Iterator<Item = (&'a Switch<'a>, Option<&'a Observed>)>) -> Self {
        Self::new(switches.map(|(switch, observed)| (switch.host.name(), Names::of(switch, observed))).collect())
    }

    fn new(switches: HashMap<&'a str, Names>) -> Self {
        let mut announcers = HashMap::<_, Vec<_>>::new();
        for (name, names) in &switches {
            announcers.entry(names.hostname.as_deref().unwrap_or(name).to_lowercase()).or_default().push(*name);
        }
        Self { switches, announcers }
    }

    /// The cables of one switch. `lldp` is what `lldpctl -f json0` printed there.
    pub fn cables(&self, switch: &Switch<'_>, lldp: Option<&str>) -> Vec<Cable> {
        let heard = lldp.and_then(|json| serde_json::from_str::<Value>(json).ok());
        let cable = |(port, expected): (&str, &Endpoint)| {
            let all = heard.iter().filter_map(|heard| heard["lldp"][0]["interface"].as_array()).flatten();
            let judged = all.filter(|neighbour| neighbour["name"] == port).map(|neighbour| {
                let value = |part: &str, field: &str| neighbour[part][0][field][0]["value"].as_str();
                let system = value("chassis", "name").or(value("chassis", "id")).unwrap_or_default();
                self.judge((&expected.switch, &expected.port), system, value("port", "id").unwrap_or_default())
            });
            let nothing = if heard.is_some() { CableState::Silent } else { CableState::Unknown };
            let (state, actual) = judged.min().map_or((nothing, None), |(state, actual)| (state, Some(actual)));
            Cable { port: port.to_owned(), expected: expected.to_string(), actual, state }
        };
        let ports = switch.intent.ports.iter().flatten();
        ports.filter_map(|port| Some((port.name.as_str(), port.peer.as_deref()?))).map(cable).collect()
    }

    /// How a neighbour that announces `system` and `port_id` compares, and its name in the inventory's terms.
    fn judge(&self, (switch, port): (&str, &str), system: &str, port_id: &str) -> (CableState, String) {
        let lower = system.to_lowercase();
        let short = lower.split('.').next().unwrap_or_default();
        let fitting = self.announcers.get(&lower).or(self.announcers.get(short)).map_or(&[][..], Vec::as_slice);
        let expected = self.switches.get(switch);
        let (name, is_sure) = match fitting {
            [only] => (*only, true),
            [] if expected.is_none() && [&*lower, short].contains(&&*switch.to_lowercase()) => (switch, true),
            [] => (system, expected.is_none_or(|names| names.hostname.is_some())),
            // Switches from the factory are all called `sonic`.
            several if several.contains(&switch) => (switch, false),
            _ => (system, true),
        };
        let ports = self.switches.get(name).and_then(|names| names.ports.as_ref());
        let its_port = ports.and_then(|ports| ports.get(port_id)).map_or(port_id, String::as_str);
        let state = match (name == switch, its_port == port) {
            (true, true) if is_sure => CableState::Ok,
            (true, false) if ports.is_some() => CableState::Miscabled,
            (false, _) if is_sure => CableState::Miscabled,
            _ => CableState::Unknown,
        };
        (state, format!("{}:{its_port}", if is_sure { name } else { system }))
    }
}

#[cfg(test)]
mod tests {
    use super::CableState::*;
    use super::*;

    #[test]
    fn names_and_aliases_are_translated_and_doubt_is_no_fault() {
        let names = |hostname: Option<&str>, is_read: bool| Names {
            hostname: hostname.map(str::to_owned),
            ports: is_read
                .then(|| [("Eth1", "Ethernet0"), ("Eth2", "Ethernet4")].map(|(a, b)| (a.into(), b.into())).into()),
        };
        let directory = Directory::new(HashMap::from([
            ("S1", names(Some("fra-s1"), true)),
            ("S2", names(Some("fra-s2"), false)),
            ("S3", names(None, false)),
            ("N1", names(Some("sonic"), true)),
            ("N2", names(Some("sonic"), true)),
        ]));
        let cases = [
            ("S1", "FRA-S1.example.net", "Eth1", Ok, "S1:Ethernet0"),
            ("S1", "fra-s1", "Eth2", Miscabled, "S1:Ethernet4"),
            ("S1", "fra-s2", "Eth1", Miscabled, "S2:Eth1"),
            ("S1", "stranger", "Eth1", Miscabled, "stranger:Eth1"),
            ("S2", "fra-s2", "Eth1", Unknown, "S2:Eth1"),
            ("S3", "stranger", "Eth1", Unknown, "stranger:Eth1"),
            ("N1", "sonic", "Eth1", Unknown, "sonic:Ethernet0"),
            ("N1", "sonic", "Eth2", Miscabled, "sonic:Ethernet4"),
            ("router", "router.example.net", "Ethernet0", Ok, "router:Ethernet0"),
        ];
        for (switch, system, port_id, state, actual) in cases {
            let judged = directory.judge((switch, "Ethernet0"), system, port_id);
            assert_eq!(judged, (state, actual.to_owned()), "{switch} {system} {port_id}");
        }
    }
}
