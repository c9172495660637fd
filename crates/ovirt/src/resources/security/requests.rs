//! Reads and writes a security group.

use async_trait::async_trait;
use glebe_core::Result;

use super::{Action, GroupSpec, Rule, RuleSpec, SecurityGroup, Traffic};
use crate::convert::required;
use crate::inventory::among;
use crate::ovn::{operations as sdn, types as ovn};
use crate::resources::object::{choose_heading, stamped};
use crate::resources::{EngineRun, Failure, Heading, Object, Outcome, Stage, Step};

/// The provider makes groups of these names for its own ends.
const RESERVED: [&str; 2] = ["Default", "DropAll"];

impl SecurityGroup {
    pub(in crate::resources) fn read_all(listed: Vec<ovn::SecurityGroup>) -> Result<Vec<Self>> {
        let heading =
            |group: &ovn::SecurityGroup| Heading::read(group.id.clone(), group.name.clone(), group.description.clone());
        let headings: Vec<_> = listed.iter().map(heading).collect::<Result<_>>()?;
        let rule = |rule: ovn::SecurityGroupRule| {
            let remote = rule.remote_group_id.as_ref().map(|id| among(headings.iter().map(|each| &each.named), id));
            Ok(Rule { traffic: Traffic::read(&rule), remote, id: required(rule.id, "a rule's `id`")? })
        };
        let group = |(group, heading): (ovn::SecurityGroup, &Heading)| {
            let rules = group.security_group_rules.into_iter().map(rule).collect::<Result<_>>()?;
            Ok(Self { heading: heading.clone(), rules })
        };
        listed.into_iter().zip(&headings).map(group).collect()
    }

    async fn list(engine: EngineRun<'_>) -> Result<Vec<Self>> {
        Self::read_all(engine.client.read(engine.run, sdn::list_security_groups()).await?.security_groups)
    }

    async fn remote_id(&self, engine: EngineRun<'_>, rule: &RuleSpec, spec: &GroupSpec) -> Outcome<Option<String>> {
        let own = self.as_named_in(&spec.labels);
        let Some(wanted) = &rule.remote else { return Ok(None) };
        if wanted.matches(&own) {
            return Ok(Some(own.id));
        }
        let mut others = Self::headings(engine).await?;
        others.retain(|other| other.id() != own.id);
        Ok(Some(choose_heading::<Self>(others, wanted, "", "rule")?.named.id))
    }

    async fn shows(&self, engine: EngineRun<'_>, test: impl Fn(&Self) -> bool) -> Result<bool> {
        Ok(Self::get(engine, self.heading.id(), None).await?.is_some_and(|now| test(&now)))
    }
}

#[async_trait]
impl Object for SecurityGroup {
    const KIND: &'static str = "security group";
    type Spec = GroupSpec;
    type Action = Action;

    fn heading(&self) -> &Heading {
        &self.heading
    }

    fn steps(&self, spec: &GroupSpec) -> Outcome<Vec<Step<Action>>> {
        self.differences(spec)
    }

    async fn headings(engine: EngineRun<'_>) -> Result<Vec<Heading>> {
        Ok(Self::list(engine).await?.into_iter().map(|group| group.heading).collect())
    }

    async fn get(engine: EngineRun<'_>, id: &str, _: Option<&Self>) -> Result<Option<Self>> {
        Ok(Self::list(engine).await?.into_iter().find(|group| group.heading.id() == id))
    }

    async fn resolve(engine: EngineRun<'_>, spec: &mut GroupSpec, have: Option<&Self>, stage: Stage) -> Outcome<()> {
        // A plan cannot tell a misspelt group from one that the same run makes.
        let remotes = spec.rules.iter().flatten().filter_map(|rule| rule.remote.as_ref());
        for wanted in remotes.filter(|wanted| stage == Stage::Apply && wanted.name != spec.labels.name) {
            choose_heading::<Self>(Self::headings(engine).await?, wanted, "", "rule")?;
        }
        let is_new = |name: &&str| have.is_none_or(|have| have.heading.named.name != *name);
        match spec.labels.name.as_deref().filter(|name| RESERVED.contains(name)).filter(is_new) {
            Some(name) => {
                let hint = "Choose another `name`. If the provider has made its group, you can import that.";
                Err(Failure::at("name", format!("the SDN provider keeps the name `{name}` for itself"), hint))
            }
            None => Ok(()),
        }
    }

    async fn add(engine: EngineRun<'_>, spec: &GroupSpec) -> Outcome<()> {
        let (name, description) = (stamped(engine.run, &spec.labels.name), spec.labels.description.clone());
        let security_group = Some(ovn::SecurityGroup { name, description, ..Default::default() });
        let add = sdn::add_security_group(&ovn::OneSecurityGroup { security_group });
        engine.client.write_unless(engine.run, add, || engine.is_begun::<Self>(spec)).await?;
        Ok(())
    }

    async fn perform(&self, engine: EngineRun<'_>, step: &Action, spec: &GroupSpec) -> Outcome<()> {
        let EngineRun { client, run, .. } = engine;
        match step {
            Action::Allow(rule) => {
                let body = rule.traffic.to_wire(self.heading.id(), self.remote_id(engine, rule, spec).await?);
                let add = sdn::add_security_group_rule(&ovn::OneSecurityGroupRule { security_group_rule: Some(body) });
                let is_done = || self.shows(engine, |now| now.rule_for(rule, &spec.labels).is_some());
                client.write_unless(run, add, is_done).await?;
            }
            Action::Revoke(id) => {
                let is_done = || self.shows(engine, |now| now.rules.iter().all(|rule| rule.id != *id));
                client.write_unless(run, sdn::remove_security_group_rule(id), is_done).await?;
            }
            Action::Edit => {
                let (name, description) = self.heading.relabelled(&spec.labels);
                let security_group = Some(ovn::SecurityGroup { name, description, ..Default::default() });
                let update = sdn::update_security_group(self.heading.id(), &ovn::OneSecurityGroup { security_group });
                client.write(run, update).await?;
            }
        }
        Ok(())
    }

    async fn users(&self, engine: EngineRun<'_>) -> Result<Vec<String>> {
        let id = &self.heading.named.id;
        let mut users = engine.users_of_ports(|port| port.security_groups.iter().flatten().any(|on| on == id)).await?;
        let names_it = |group: &Self| group.rules.iter().flat_map(|rule| &rule.remote).any(|remote| remote.id == *id);
        let others = Self::list(engine).await?.into_iter().filter(|other| other.heading.id() != id && names_it(other));
        users.extend(others.map(|other| format!("a rule of security group `{}`", other.heading.named.name)));
        Ok(users)
    }

    async fn remove(&self, engine: EngineRun<'_>) -> Result<()> {
        let remove = sdn::remove_security_group(self.heading.id());
        engine.client.write_unless(engine.run, remove, || engine.is_gone(self)).await.map(drop)
    }
}
