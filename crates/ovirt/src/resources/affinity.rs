//! Affinity groups.

use async_trait::async_trait;
use glebe_core::Result;
use glebe_reconcile::Argument;
use glebe_vm::{Named, Reference};
use serde::{Deserialize, Serialize};

use super::object::{choose, differing, id_in, reference_to, stamped};
use super::{EngineRun, Heading, Labels, Object, Outcome, Spec, Stage, Step};
use crate::api::{operations as api, types as wire};
use crate::convert::link;
use crate::inventory::among;

const MIGRATION: &str = "the engine may migrate running VMs to meet its enforcing rule";

/// VMs that the scheduler keeps together or apart, and on or off some hosts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AffinityGroup {
    /// Its place is its cluster.
    pub heading: Heading,
    /// The ids of its VMs.
    pub vm_ids: Vec<String>,
    /// The names of its hosts.
    pub hosts: Vec<String>,
    /// How its VMs stand to each other.
    pub vms_rule: Rule,
    /// How its VMs stand to its hosts.
    pub hosts_rule: Rule,
}

/// What a rule asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Polarity {
    /// Nothing.
    #[default]
    Off,
    /// Together, or on the hosts.
    Positive,
    /// Apart, or off the hosts.
    Negative,
}

/// One half of a group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// What it asks for.
    pub polarity: Polarity,
    /// Whether it is a demand rather than a preference.
    pub enforcing: bool,
}

/// What a rule should be.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs, reason = "the fields are those of `Rule`")]
pub struct RuleSpec {
    pub polarity: Option<Polarity>,
    pub enforcing: Option<bool>,
}

/// What a group should be.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are those of `AffinityGroup`")]
pub struct AffinitySpec {
    pub labels: Labels,
    pub cluster: Option<Reference>,
    pub vm_ids: Option<Vec<String>>,
    pub hosts: Option<Vec<String>>,
    pub vms_rule: RuleSpec,
    pub hosts_rule: RuleSpec,
}

impl Polarity {
    /// As users write it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Positive => "positive",
            Self::Negative => "negative",
        }
    }
}

impl Rule {
    fn read(rule: Option<wire::AffinityRule>) -> Self {
        let rule = rule.unwrap_or_default();
        let polarity = match (rule.enabled, rule.positive) {
            (Some(true), Some(true)) => Polarity::Positive,
            (Some(true), _) => Polarity::Negative,
            _ => Polarity::Off,
        };
        Self { polarity, enforcing: rule.enforcing == Some(true) }
    }

    fn to_wire(self) -> Option<wire::AffinityRule> {
        let (enabled, positive) = (self.polarity != Polarity::Off, self.polarity == Polarity::Positive);
        Some(wire::AffinityRule { enabled: Some(enabled), positive: Some(positive), enforcing: Some(self.enforcing) })
    }

    fn with(self, want: RuleSpec) -> Self {
        Self { polarity: want.polarity.unwrap_or(self.polarity), enforcing: want.enforcing.unwrap_or(self.enforcing) }
    }

    fn binds(self) -> bool {
        self.enforcing && self.polarity != Polarity::Off
    }

    fn change(self, want: RuleSpec, argument: &'static str, subject: &str) -> Option<Step<()>> {
        let rule = Some(self.with(want));
        let Self { polarity, enforcing } = differing(&rule, &self)?;
        let strength = if *enforcing { "enforcing" } else { "not enforcing" };
        Some(Step::live(argument, (), format!("make its rule for {subject} {} and {strength}", polarity.word())))
    }
}

impl AffinitySpec {
    /// The rules for VMs and for hosts. Hosts without a rule would mean nothing, so in a new group they attract.
    fn rules(&self, have: Option<&AffinityGroup>) -> [Rule; 2] {
        let polarity = if self.hosts.iter().flatten().next().is_some() { Polarity::Positive } else { Polarity::Off };
        let fresh = (Rule::default(), Rule { polarity, enforcing: false });
        let (vms, hosts) = have.map_or(fresh, |have| (have.vms_rule, have.hosts_rule));
        [vms.with(self.vms_rule), hosts.with(self.hosts_rule)]
    }

    /// The whole group, but for its labels.
    async fn body(&self, engine: EngineRun<'_>, have: Option<&AffinityGroup>) -> Outcome<wire::AffinityGroup> {
        let [vms_rule, hosts_rule] = self.rules(have).map(Rule::to_wire);
        let links = |ids: &Vec<String>| ids.iter().filter_map(|id| link(id)).collect();
        let vms = self.vm_ids.as_ref().map(|ids| wire::VmLinks { vm: links(ids) });
        let hosts = self.host_ids(engine, have).await?.map(|ids| wire::HostLinks { host: links(&ids) });
        Ok(wire::AffinityGroup { vms_rule, hosts_rule, vms, hosts, ..Default::default() })
    }

    async fn host_ids(&self, engine: EngineRun<'_>, have: Option<&AffinityGroup>) -> Outcome<Option<Vec<String>>> {
        let Some(names) = &self.hosts else { return Ok(None) };
        let cluster = self.cluster.clone().or_else(|| have.map(|have| reference_to(&have.heading.place)));
        let mut hosts = engine.engine.host_list(engine.run).await?.to_vec();
        hosts.retain(|host| id_in(&cluster).is_none_or(|id| host.cluster_id == id));
        let scope = cluster.map(|cluster| format!(" in cluster `{cluster}`")).unwrap_or_default();
        let id_of = |name| Ok(choose(&hosts, &Reference::by_name(name), &scope, "hosts")?.named.id);
        names.iter().map(id_of).collect::<Outcome<_>>().map(Some)
    }
}

impl Spec for AffinitySpec {
    fn labels(&self) -> &Labels {
        &self.labels
    }

    fn particulars(&self) -> Vec<String> {
        self.rules(None).into_iter().any(Rule::binds).then(|| MIGRATION.to_owned()).into_iter().collect()
    }
}

fn membership(argument: &'static str, noun: &str, want: &Option<Vec<String>>, have: &[String]) -> Vec<Step<()>> {
    let Some(want) = want else { return Vec::new() };
    let step = |verb: &str, name: &String| Step::live(argument.of(name), (), format!("{verb} {noun} `{name}`"));
    let added = want.iter().filter(|name| !have.contains(name)).map(|name| step("add", name));
    added.chain(have.iter().filter(|name| !want.contains(name)).map(|name| step("take out", name))).collect()
}

/// The groups of one cluster, or of all.
async fn list(engine: EngineRun<'_>, cluster: Option<&Named>) -> Result<Vec<AffinityGroup>> {
    let (clusters, hosts) = (engine.engine.cluster_list(engine.run).await?, engine.engine.host_list(engine.run).await?);
    let ids = |links: Vec<wire::Link>| links.into_iter().filter_map(|link| link.id);
    let mut groups = Vec::new();
    for place in clusters.iter().map(|each| &each.named).filter(|each| cluster.is_none_or(|only| only.id == each.id)) {
        for group in engine.client.read(engine.run, api::list_affinity_groups(&place.id)).await?.affinity_group {
            let host_name = |id: String| among(hosts.iter().map(|host| &host.named), &id).name;
            groups.push(AffinityGroup {
                heading: Heading::read(group.id, group.name, group.description)?.within(place.clone()),
                vm_ids: ids(group.vms.unwrap_or_default().vm).collect(),
                hosts: ids(group.hosts.unwrap_or_default().host).map(host_name).collect(),
                vms_rule: Rule::read(group.vms_rule),
                hosts_rule: Rule::read(group.hosts_rule),
            });
        }
    }
    Ok(groups)
}

#[async_trait]
impl Object for AffinityGroup {
    const KIND: &'static str = "affinity group";
    const PLACE: &'static str = "in cluster";
    type Spec = AffinitySpec;
    type Action = ();

    fn heading(&self) -> &Heading {
        &self.heading
    }

    fn steps(&self, spec: &AffinitySpec) -> Outcome<Vec<Step<()>>> {
        self.heading.stays_in(&spec.cluster, "cluster")?;
        let mut changes = membership("vm_ids", "VM", &spec.vm_ids, &self.vm_ids);
        changes.extend(membership("hosts", "host", &spec.hosts, &self.hosts));
        changes.extend(self.vms_rule.change(spec.vms_rule, "vms_rule", "VMs"));
        changes.extend(self.hosts_rule.change(spec.hosts_rule, "hosts_rule", "hosts"));
        if !changes.is_empty() && spec.rules(Some(self)).into_iter().any(Rule::binds) {
            changes.push(Step::live("vms_enforcing", (), MIGRATION));
        }
        changes.extend(self.heading.steps(&spec.labels, ()));
        Ok(changes)
    }

    async fn headings(engine: EngineRun<'_>) -> Result<Vec<Heading>> {
        Ok(list(engine, None).await?.into_iter().map(|group| group.heading).collect())
    }

    async fn get(engine: EngineRun<'_>, id: &str, earlier: Option<&Self>) -> Result<Option<Self>> {
        let groups = list(engine, earlier.map(|earlier| &earlier.heading.place)).await?;
        Ok(groups.into_iter().find(|group| group.heading.id() == id))
    }

    async fn resolve(engine: EngineRun<'_>, spec: &mut AffinitySpec, have: Option<&Self>, _: Stage) -> Outcome<()> {
        if let Some(wanted) = &mut spec.cluster {
            let clusters = engine.engine.cluster_list(engine.run).await?;
            *wanted = reference_to(&choose(&clusters, wanted, "", "cluster")?.named);
        }
        spec.host_ids(engine, have).await.map(drop)
    }

    async fn add(engine: EngineRun<'_>, spec: &AffinitySpec) -> Outcome<()> {
        let (name, description) = (spec.labels.name.clone(), stamped(engine.run, &spec.labels.description));
        let group = wire::AffinityGroup { name, description, ..spec.body(engine, None).await? };
        let add = api::add_affinity_group(id_in(&spec.cluster).unwrap_or_default(), &group);
        engine.client.write_unless(engine.run, add, || engine.is_begun::<Self>(spec)).await?;
        Ok(())
    }

    async fn perform(&self, engine: EngineRun<'_>, (): &(), spec: &AffinitySpec) -> Outcome<()> {
        let (name, description) = self.heading.relabelled(&spec.labels);
        let group = wire::AffinityGroup { name, description, ..spec.body(engine, Some(self)).await? };
        let update = api::update_affinity_group(&self.heading.place.id, self.heading.id(), &group);
        engine.client.write(engine.run, update).await?;
        Ok(())
    }

    /// Its members lose nothing but the rule.
    async fn users(&self, _: EngineRun<'_>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn remove(&self, engine: EngineRun<'_>) -> Result<()> {
        let remove = api::remove_affinity_group(&self.heading.place.id, self.heading.id());
        engine.client.write_unless(engine.run, remove, || engine.is_gone(self)).await.map(drop)
    }
}
