//! `glebe_security_group`.

use async_trait::async_trait;
use glebe_core::Impact;
use glebe_ovirt::resources::Labels;
use glebe_ovirt::resources::security::{GroupSpec, Rule, SecurityGroup};
use glebe_tfplugin::{Attr, Context, Diagnostic, Path, Result};
use glebe_vm::Site;

use super::rule::RuleModel;
use crate::object::{Model, model};
use crate::provider::Glebe;
use crate::values::Reader;

model! {
    /// The traffic that SDN ports may send and receive, on oVirt. What none of a port's groups allows is dropped.
    ///
    /// Rules pair by content, and new ones are in place before old ones are removed.
    pub struct SecurityGroupModel {
        /// Its name, which no other group may have.
        required name: String,
        /// Its description. It can be changed, but not emptied.
        optional_computed description: String,
        /// Whether it has the two rules that a new group gets, which let all IPv4 and IPv6 traffic out.
        optional_computed default_egress: bool,
        /// All its other rules. A group that has never had this block leaves its rules alone.
        blocks rule: RuleModel,
    }
    key name
    decided [description, default_egress]
}

impl SecurityGroupModel {
    /// For each block, the rule that it stands for.
    fn matches<'a>(&self, have: &'a SecurityGroup) -> Vec<Option<&'a Rule>> {
        let labels = Labels { name: self.name.known().cloned(), description: None };
        self.rule.items().iter().map(|block| have.rule_for(&block.spec(&mut Reader::default())?, &labels)).collect()
    }

    /// The ids of its blocks' rules in order, if each block has one.
    fn rule_ids<'a>(&self, have: &'a SecurityGroup) -> Option<Vec<&'a String>> {
        let mut ids = self.matches(have).into_iter().map(|rule| Some(&rule?.id)).collect::<Option<Vec<_>>>()?;
        ids.sort();
        self.rule.is_known().then_some(ids)
    }

    fn completed_rules(&self) -> Attr<Vec<RuleModel>> {
        self.rule.clone().map(|blocks| blocks.into_iter().map(RuleModel::completed).collect())
    }
}

#[async_trait]
impl Model for SecurityGroupModel {
    const TYPE: &'static str = "glebe_security_group";
    const NOUN: &'static str = "security group";
    const IMPACTS: &'static [Impact] = &[Impact::Live, Impact::Disruptive];
    super::on_engine!(SecurityGroup);

    fn doubts(&self) -> Vec<Diagnostic> {
        let doubt = |(index, rule): (usize, &RuleModel)| {
            let ends = [
                ("remote_ip_prefix", &rule.remote_ip_prefix),
                ("remote_group", &rule.remote_group),
                ("remote_group_id", &rule.remote_group_id),
            ];
            let is_empty = |end: &Attr<String>| end.known().is_some_and(String::is_empty);
            let is_open = ends.iter().all(|(_, end)| end.is_null() || is_empty(end));
            let (name, _) = ends.into_iter().find(|(_, end)| is_open && is_empty(end))?;
            let summary = format!("`{name}` is empty, so the rule holds for anywhere");
            Some(
                Diagnostic::warning(summary, "If you mean that, leave it out.")
                    .at(Path::root("rule").index(index).attr(name)),
            )
        };
        self.rule.items().iter().enumerate().filter_map(doubt).collect()
    }

    fn spec(&self, prior: Option<&Self>) -> Result<GroupSpec> {
        let mut reader = Reader::default();
        let labels = reader.labels(&self.name, &self.description);
        let mut rules = Vec::new();
        for (index, block) in self.rule.items().iter().enumerate() {
            let mut own = Reader { block: Some(Path::root("rule").index(index)), ..Reader::default() };
            let rule = block.spec(&mut own).filter(|_| own.faults.is_empty());
            // Blocks that are made from a list easily repeat, and mean the same as one.
            if rule.is_none() || !rules.contains(&rule) {
                rules.push(rule);
            }
            reader.faults.extend(own.faults);
        }
        let are_managed = !rules.is_empty() || prior.is_some_and(|prior| !prior.rule.items().is_empty());
        let rules = rules.into_iter().collect::<Option<_>>().filter(|_| are_managed && !self.rule.is_unknown());
        reader.finish().map(|_| GroupSpec { labels, rules, default_egress: self.default_egress.into_known() })
    }

    fn observed(&self, have: &SecurityGroup, _: &dyn Site) -> Self {
        let (matches, is_import) = (self.matches(have), self.site.is_null());
        let is_declared = |rule: &Rule| matches.iter().flatten().any(|found| found.id == rule.id);
        let defaults: Vec<_> = have.rules.iter().filter(|rule| rule.is_default()).collect();
        let are_own_blocks = self.default_egress == Attr::Known(false) && defaults.iter().all(|rule| is_declared(rule));
        let default_egress = defaults.len() == 2 && !are_own_blocks;

        let is_shown = |rule: &&Rule| match rule.is_default() {
            true => is_import && !default_egress,
            false => is_import || !matches.is_empty(),
        };
        let kept = self.rule.items().iter().zip(&matches).filter(|(_, found)| found.is_some());
        let others = have.rules.iter().filter(|rule| !is_declared(rule)).filter(is_shown).map(RuleModel::showing);
        Self {
            name: have.heading.named.name.clone().into(),
            description: have.heading.description.clone().into(),
            default_egress: default_egress.into(),
            rule: Attr::Known(kept.map(|(block, _)| block.clone()).chain(others).collect()),
            ..Self::default()
        }
    }

    async fn plan_over(mut self, _: &Context<Glebe>, prior: &Self, have: &SecurityGroup) -> Result<Self> {
        let is_same =
            self.name == prior.name && self.rule_ids(have).is_some_and(|ids| Some(ids) == prior.rule_ids(have));
        self.rule = if is_same { prior.rule.clone() } else { self.completed_rules() };
        Ok(self)
    }

    fn plan_new(self) -> Result<Self> {
        Ok(Self { rule: self.completed_rules(), ..self })
    }
}
