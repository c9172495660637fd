//! The rules for what reaches a host from the internet.

use std::fmt;

use async_trait::async_trait;
use glebe_core::{Impact, Result};
use glebe_reconcile::Argument;
use serde::{Deserialize, Serialize};

use super::{Heading, Labels, Network, Object, Outcome, Step, Write};
use crate::api::operations::{
    ListFirewallsQuery, create_firewall, delete_firewall, list_firewalls, relabel_firewall, replace_rules,
};
use crate::api::types as wire;
use crate::convert::needed;

/// One rule, in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rule {
    /// `tcp`, `udp`, `icmp` or `gre`.
    pub protocol: String,
    /// One port or a range, and empty for a protocol that has none.
    pub ports: String,
    /// Where the traffic comes from.
    pub source: String,
    /// `accept` or `drop`.
    pub policy: String,
    /// `high`, `medium` or `low`.
    pub priority: String,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { protocol, ports, source, policy, priority } = self;
        write!(f, "{policy} {} from {source} at {priority} priority", format!("{protocol} {ports}").trim_end())
    }
}

impl Rule {
    fn encode(&self, remark: &str) -> String {
        let Self { protocol, ports, source, policy, priority } = self;
        let remark = if remark.is_empty() { String::new() } else { format!("|{remark}") };
        format!("{protocol}|{ports}|{source}|{policy}|{priority}").to_uppercase() + &remark
    }
}

/// A firewall.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Firewall {
    /// Its id and labels.
    pub heading: Heading,
    /// Its rules, each with the remark that somebody gave it.
    pub rules: Vec<(Rule, String)>,
    is_in_use: bool,
}

/// What a user asks of one.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are those of `Firewall`")]
pub struct FirewallSpec {
    pub labels: Labels,
    pub rules: Option<Vec<Rule>>,
}

impl Firewall {
    fn of(firewall: wire::Firewall) -> Result<Self> {
        let rule = |rule: wire::FirewallRule| {
            let parts = [rule.protocol_type, rule.dst_port, rule.src_ip, rule.rule_action, rule.priority];
            let [protocol, ports, source, policy, priority] = parts.map(|part| part.unwrap_or_default().to_lowercase());
            (Rule { protocol, ports, source, policy, priority }, rule.remark.unwrap_or_default())
        };
        Ok(Self {
            heading: Heading::new(needed(firewall.fw_id, "FWId")?, [firewall.name, firewall.tag, firewall.remark]),
            rules: firewall.rule.into_iter().map(rule).collect(),
            is_in_use: firewall.resource_count != Some(0),
        })
    }

    /// UCloud replaces all the rules at once.
    fn rule_steps(&self, want: &[Rule]) -> Vec<Step> {
        let remark_of =
            |rule: &Rule| self.rules.iter().find(|(have, _)| have == rule).map(|(_, remark)| remark.as_str());
        let rules: Vec<_> = want.iter().map(|rule| rule.encode(remark_of(rule).unwrap_or_default())).collect();
        let step = |verb: &str, rule: &Rule, blocks_more: bool| {
            let impact = if blocks_more && self.is_in_use { Impact::Disruptive } else { Impact::Live };
            let write = replace_rules(&self.heading.id, &rules);
            Step::new("rules".of(&rule.to_string()), impact, write, format!("{verb} the rule \"{rule}\""))
        };
        let added = want.iter().filter(|rule| remark_of(rule).is_none());
        let removed = self.rules.iter().map(|(rule, _)| rule).filter(|rule| !want.contains(rule));
        let added = added.map(|rule| step("add", rule, rule.policy != "accept"));
        added.chain(removed.map(|rule| step("remove", rule, rule.policy == "accept"))).collect()
    }
}

#[async_trait]
impl Object for Firewall {
    type Spec = FirewallSpec;
    const KIND: &'static str = "firewall";

    fn heading(&self) -> &Heading {
        &self.heading
    }

    async fn list(network: Network<'_>, id: Option<&str>) -> Result<Vec<Self>> {
        network.read(list_firewalls(ListFirewallsQuery { fw_id: id.map(str::to_owned) }), Self::of).await
    }

    fn is_meant(&self, spec: &FirewallSpec) -> bool {
        self.heading.is_called(&spec.labels)
    }

    async fn make(network: Network<'_>, spec: &FirewallSpec) -> Result<String> {
        let rules: Vec<_> = spec.rules.iter().flatten().map(|rule| rule.encode("")).collect();
        network
            .buy::<Self, _>(spec, create_firewall(&rules, &spec.labels.stamped(network.run)), |made| made.fw_id)
            .await
    }

    fn steps(&self, spec: &FirewallSpec) -> Outcome<Vec<Step>> {
        let rules = spec.rules.iter().flat_map(|want| self.rule_steps(want));
        Ok(rules.chain(self.heading.edit(&spec.labels, relabel_firewall)?).collect())
    }

    async fn removal(&self, _: Network<'_>) -> Outcome<Write> {
        Ok(delete_firewall(&self.heading.id))
    }
}
