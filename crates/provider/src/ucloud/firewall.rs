//! `glebe_ucloud_firewall`.

use async_trait::async_trait;
use glebe_tfplugin::{Attr, Block, Context, Diagnostic, Path, Result, block};
use glebe_ucloud::network::firewall::{Firewall, FirewallSpec, Rule};
use glebe_vm::Site;

use super::fields::parse_range;
use crate::object::{Model, model};
use crate::provider::Glebe;
use crate::values::Reader;

model! {
    /// What may reach a VM on UCloud from the internet. A VM names it as `firewall_id` in its `ucloud` block.
    ///
    /// While it guards a VM, a change that lets less through is disruptive.
    pub struct FirewallModel {
        /// Its name, which no other firewall of the region may have.
        required name: String,
        /// Its business group.
        optional_computed tag: String,
        /// Its remark. It can be changed, but not emptied.
        optional_computed remark: String,
        /// One rule. There must be at least one, and their order means nothing.
        blocks rules: RuleBlock,
    }
    key name
    decided [tag, remark]
}

block! {
    /// A rule of a firewall.
    pub struct RuleBlock {
        /// `tcp`, the default, `udp`, `icmp` or `gre`.
        optional_computed protocol: String,
        /// For `tcp` and `udp`, one port or a range, such as `"22"` or `"8000-8099"`.
        optional port_range: String,
        /// Where the traffic comes from. Defaults to `0.0.0.0/0`.
        optional_computed cidr_block: String,
        /// `accept`, the default, or `drop`.
        optional_computed policy: String,
        /// `high`, the default, `medium` or `low`.
        optional_computed priority: String,
    }
}

fn parse_ports(text: &str) -> std::result::Result<String, String> {
    let port = |text: &str| text.parse::<u16>().ok().filter(|port| *port > 0 && port.to_string() == text);
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let sound = port(first).zip(port(last)).filter(|(first, last)| first <= last);
    sound.map(|_| text.into()).ok_or_else(|| format!("`{text}` is not a port or a range such as \"8000-8099\""))
}

impl RuleBlock {
    fn with_defaults(self) -> Self {
        Self {
            protocol: self.protocol.or("tcp".into()),
            cidr_block: self.cidr_block.or("0.0.0.0/0".into()),
            policy: self.policy.or("accept".into()),
            priority: self.priority.or("high".into()),
            ..self
        }
    }

    fn read(&self, reader: &mut Reader) -> Option<Rule> {
        let protocol = reader.choice("protocol", &self.protocol, &["tcp", "udp", "icmp", "gre"]);
        let ports = reader.parse("port_range", &self.port_range, |text| parse_ports(text));
        let source = reader.parse("cidr_block", &self.cidr_block, |text| parse_range(text));
        let policy = reader.choice("policy", &self.policy, &["accept", "drop"]);
        let priority = reader.choice("priority", &self.priority, &["high", "medium", "low"]);
        match (protocol.as_deref()?, &self.port_range) {
            (word @ ("tcp" | "udp"), Attr::Null) => {
                reader.fault("port_range", &format!("a rule for `{word}` needs one"))
            }
            (word @ ("icmp" | "gre"), Attr::Known(_)) => reader.fault("port_range", &format!("`{word}` has no ports")),
            _ => {}
        }
        let rule = Rule {
            protocol: protocol?,
            ports: ports.unwrap_or_default(),
            source: source?.to_string(),
            policy: policy?,
            priority: priority?,
        };
        (!self.has_unknowns()).then_some(rule)
    }

    fn of(Rule { protocol, ports, source, policy, priority }: Rule) -> Self {
        let port_range = Some(ports).filter(|ports| !ports.is_empty()).into();
        Self {
            protocol: protocol.into(),
            port_range,
            cidr_block: source.into(),
            policy: policy.into(),
            priority: priority.into(),
        }
    }
}

#[async_trait]
impl Model for FirewallModel {
    const TYPE: &'static str = "glebe_ucloud_firewall";
    super::in_cloud!(Firewall);

    fn spec(&self, _: Option<&Self>) -> Result<FirewallSpec> {
        let (mut reader, mut rules) = (Reader::default(), Vec::new());
        let labels = reader.cloud_labels(&self.name, &self.tag, &self.remark);
        if !self.rules.is_unknown() && self.rules.items().is_empty() {
            reader.faults.push(Diagnostic::error("A firewall needs a rule", "Add a `rules` block."));
        }
        for (index, block) in self.rules.items().iter().enumerate() {
            reader.block = Some(Path::root("rules").index(index));
            let rule = block.clone().with_defaults().read(&mut reader);
            if rule.is_some() && rules.contains(&rule) {
                reader.fault("port_range", "an earlier block has the same rule");
            }
            rules.push(rule);
        }
        let rules = self.rules.known().and_then(|_| rules.into_iter().collect());
        reader.finish().map(|_| FirewallSpec { labels, rules })
    }

    fn observed(&self, have: &Firewall, _: &dyn Site) -> Self {
        let mut rules: Vec<_> = have.rules.iter().map(|(rule, _)| RuleBlock::of(rule.clone())).collect();
        rules.sort_by_key(|rule| self.rules.items().iter().position(|old| old == rule).unwrap_or(usize::MAX));
        let heading = have.heading.clone();
        Self {
            name: heading.name.into(),
            tag: heading.tag.into(),
            remark: heading.remark.into(),
            rules: rules.into(),
            ..Self::default()
        }
    }

    fn plan_new(self) -> Result<Self> {
        Ok(Self { rules: self.rules.map(|all| all.into_iter().map(RuleBlock::with_defaults).collect()), ..self })
    }

    async fn plan_over(self, _: &Context<Glebe>, _: &Self, _: &Firewall) -> Result<Self> {
        self.plan_new()
    }
}
