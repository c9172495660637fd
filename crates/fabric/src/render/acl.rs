//! Extended CACL: the arguments that caclmgrd passes to iptables and ip6tables.

use serde::{Deserialize, Serialize};

use crate::intent::{Action, CaclRule};

/// The content of `iptables.json`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    /// For iptables.
    pub ipv4: Vec<String>,
    /// For ip6tables.
    pub ipv6: Vec<String>,
}

impl Rules {
    /// Words each rule as `iptables -S` prints it, so that running rules compare as text.
    pub fn of(declared: &[CaclRule]) -> Self {
        Self::with_ports(declared.iter().map(|rule| (rule, rule.port.to_string())))
    }

    /// The same with a line for each port, as the community's caclmgrd makes them.
    pub fn by_port(declared: &[CaclRule]) -> Self {
        Self::with_ports(
            declared.iter().flat_map(|rule| (rule.port.0..=rule.port.1).map(move |port| (rule, port.to_string()))),
        )
    }

    fn with_ports<'a>(declared: impl Iterator<Item = (&'a CaclRule, String)>) -> Self {
        let mut rules = Self::default();
        for (rule, ports) in declared {
            let source = rule.source.as_ref().filter(|source| source.prefix_len() > 0);
            let source = source.map(|source| format!(" -s {source}")).unwrap_or_default();
            let target = if rule.action == Some(Action::Drop) { "DROP" } else { "ACCEPT" };
            let protocol = rule.protocol;
            let line = format!("-A INPUT{source} -p {protocol} -m {protocol} --dport {ports} -j {target}");
            for (family, ipv4) in [(&mut rules.ipv4, true), (&mut rules.ipv6, false)] {
                if rule.source.as_ref().is_none_or(|source| source.addr().is_ipv4() == ipv4) {
                    family.push(line.clone());
                }
            }
        }
        rules
    }

    /// Every rule after the name of its family.
    pub fn labelled(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let ipv4 = self.ipv4.iter().map(|rule| ("ipv4", rule.as_str()));
        ipv4.chain(self.ipv6.iter().map(|rule| ("ipv6", rule.as_str())))
    }

    /// The text of the file.
    pub fn to_json(&self) -> String {
        // Lists of strings always serialise.
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }
}
