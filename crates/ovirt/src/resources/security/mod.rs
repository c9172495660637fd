//! Security groups. The provider cannot empty a description, so the name bears the stamp.
//!
//! This file compares; `requests` acts.

mod requests;
mod rule;

use glebe_core::Impact;
use glebe_reconcile::Argument;
use glebe_vm::Named;
use serde::{Deserialize, Serialize};

pub use self::rule::{Protocol, Rule, RuleSpec, Traffic, parse_prefix};
use super::{Failure, Heading, Labels, Outcome, Spec, Step};

/// Rules that ports can be put under.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SecurityGroup {
    /// Which group it is.
    pub heading: Heading,
    /// All its rules, the provider's own too.
    pub rules: Vec<Rule>,
}

/// What a group should be.
#[derive(Clone, Debug, Default)]
pub struct GroupSpec {
    /// Its name and description.
    pub labels: Labels,
    /// All its rules, apart from the provider's own.
    pub rules: Option<Vec<RuleSpec>>,
    /// Whether it has the provider's own two, which let everything out.
    pub default_egress: Option<bool>,
}

/// One write to a group.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Add this rule.
    Allow(RuleSpec),
    /// Remove the rule with this id.
    Revoke(String),
    /// Write its name and description.
    Edit,
}

impl Spec for GroupSpec {
    fn labels(&self) -> &Labels {
        &self.labels
    }

    fn particulars(&self) -> Vec<String> {
        let egress = (self.default_egress != Some(false)).then(|| "allow all traffic to anywhere".to_owned());
        self.rules.iter().flatten().map(RuleSpec::allowing).chain(egress).collect()
    }
}

impl SecurityGroup {
    /// The rule that is the wanted one. A rule means its own group by the name in `labels`, which may be a new one.
    pub fn rule_for(&self, wanted: &RuleSpec, labels: &Labels) -> Option<&Rule> {
        let own = self.as_named_in(labels);
        self.rules.iter().filter(|rule| rule.traffic == wanted.traffic).find(|rule| {
            match (&wanted.remote, &rule.remote) {
                (Some(wanted), Some(remote)) => wanted.matches(if remote.id == own.id { &own } else { remote }),
                (wanted, remote) => wanted.is_none() && remote.is_none(),
            }
        })
    }

    fn as_named_in(&self, labels: &Labels) -> Named {
        Named { id: self.heading.id().into(), name: self.heading.relabelled(labels).0.unwrap_or_default() }
    }

    /// Additions come first, so that traffic which stays allowed is never cut in between.
    fn differences(&self, spec: &GroupSpec) -> Outcome<Vec<Step<Action>>> {
        if spec.labels.description.as_deref() == Some("") && !self.heading.description.is_empty() {
            let message = "the SDN provider cannot empty a description";
            return Err(Failure::at("description", message, "Give it some text, or leave `description` out."));
        }
        let mut wanted: Vec<_> = spec.rules.iter().flatten().map(|rule| ("rule", rule.clone())).collect();
        for traffic in Traffic::default_egress().into_iter().filter(|_| spec.default_egress == Some(true)) {
            let rule = RuleSpec { traffic, remote: None };
            if !wanted.iter().any(|(_, declared)| *declared == rule) {
                wanted.push(("default_egress", rule));
            }
        }
        let (mut changes, mut kept) = (Vec::new(), Vec::new());
        for (argument, rule) in wanted {
            match self.rule_for(&rule, &spec.labels) {
                Some(found) => kept.push(&found.id),
                None => changes.push(Step::live(
                    argument.of(&rule.allowing()),
                    Action::Allow(rule.clone()),
                    rule.allowing(),
                )),
            }
        }
        for rule in self.rules.iter().filter(|rule| !kept.contains(&&rule.id)) {
            let (argument, is_managed) = match rule.is_default() {
                true => ("default_egress", spec.default_egress.is_some()),
                false => ("rule", spec.rules.is_some()),
            };
            if is_managed {
                let traffic = rule.traffic.describe(rule.remote.as_ref().map(|remote| &remote.name));
                changes.push(Step::new(
                    argument.of(&rule.id),
                    Impact::Disruptive,
                    Action::Revoke(rule.id.clone()),
                    format!("stop allowing {traffic}"),
                ));
            }
        }
        changes.extend(self.heading.steps(&spec.labels, Action::Edit));
        Ok(changes)
    }
}
