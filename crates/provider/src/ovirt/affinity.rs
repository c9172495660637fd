//! `glebe_affinity_group`.

use async_trait::async_trait;
use glebe_ovirt::resources::affinity::{AffinityGroup, AffinitySpec, Polarity, RuleSpec};
use glebe_tfplugin::{Attr, Context, Result};
use glebe_vm::Site;

use super::reading::{Names, is_id, same_set, shown_set};
use crate::object::{Model, model};
use crate::provider::Glebe;
use crate::values::{Reader, name_and_id, respell};

const LONGEST_NAME: usize = 255;

model! {
    /// Keeps VMs together or apart, and on or off some hosts. On oVirt.
    ///
    /// The engine migrates running VMs to meet an enforcing rule, and does not start a VM that would break one.
    pub struct AffinityGroupModel {
        /// Its name, which is unique on the engine.
        required name: String,
        /// Its cluster, by name. Fixed when it is made.
        optional_computed cluster: String,
        /// Its cluster, by id.
        optional_computed cluster_id: String,
        /// The ids of all its VMs.
        optional_computed vm_ids: Names,
        /// `positive` keeps the VMs on one host, `negative` keeps them apart. A new group has `off`.
        optional_computed vms_rule: String,
        /// Whether `vms_rule` is a demand rather than a preference. A new group has false.
        optional_computed vms_enforcing: bool,
        /// The names of all its hosts.
        optional_computed hosts: Names,
        /// `positive` keeps the VMs on these hosts, `negative` keeps them off. A new group has `positive` if it has
        /// hosts, or else `off`.
        optional_computed hosts_rule: String,
        /// Whether `hosts_rule` is a demand rather than a preference. A new group has false.
        optional_computed hosts_enforcing: bool,
        /// Its description.
        optional_computed description: String,
    }
    key name
    decided [vm_ids, vms_rule, vms_enforcing, hosts, hosts_rule, hosts_enforcing, description]
    references [(cluster, cluster_id)]
}

fn parse_polarity(text: &str) -> std::result::Result<Polarity, String> {
    let all = [Polarity::Positive, Polarity::Negative, Polarity::Off];
    let found = all.into_iter().find(|polarity| polarity.word().eq_ignore_ascii_case(text.trim()));
    found.ok_or_else(|| format!("`{text}` is not `positive`, `negative` or `off`"))
}

#[async_trait]
impl Model for AffinityGroupModel {
    const TYPE: &'static str = "glebe_affinity_group";
    const NOUN: &'static str = "affinity group";
    super::on_engine!(AffinityGroup);

    fn spec(&self, _: Option<&Self>) -> Result<AffinitySpec> {
        let mut reader = Reader::default();
        let mut rule = |name, word: &Attr<String>, enforcing: Attr<bool>| RuleSpec {
            polarity: reader.parse(name, word, |word| parse_polarity(word)),
            enforcing: enforcing.into_known(),
        };
        let spec = AffinitySpec {
            vms_rule: rule("vms_rule", &self.vms_rule, self.vms_enforcing),
            hosts_rule: rule("hosts_rule", &self.hosts_rule, self.hosts_enforcing),
            labels: reader.labels(&self.name, &self.description),
            cluster: reader.required_reference("cluster", &self.cluster, &self.cluster_id),
            vm_ids: reader.members("vm_ids", &self.vm_ids),
            hosts: reader.members("hosts", &self.hosts),
        };
        reader.plain_name(&self.name, LONGEST_NAME);
        reader.each("vm_ids", &self.vm_ids, |id| {
            let fits = is_id(id) && id == id.to_lowercase();
            fits.then_some(()).ok_or(format!("`{id}` is not a VM's id; for a name, use the `glebe_vm` data source"))
        });
        reader.finish().map(|_| spec)
    }

    fn observed(&self, have: &AffinityGroup, _: &dyn Site) -> Self {
        let (cluster, cluster_id) = name_and_id(Some(&have.heading.place));
        Self {
            name: have.heading.named.name.clone().into(),
            cluster,
            cluster_id,
            vm_ids: shown_set(&have.vm_ids, &self.vm_ids),
            vms_rule: respell(have.vms_rule.polarity.word().into(), &self.vms_rule, parse_polarity),
            vms_enforcing: have.vms_rule.enforcing.into(),
            hosts: shown_set(&have.hosts, &self.hosts),
            hosts_rule: respell(have.hosts_rule.polarity.word().into(), &self.hosts_rule, parse_polarity),
            hosts_enforcing: have.hosts_rule.enforcing.into(),
            description: have.heading.description.clone().into(),
            ..Self::default()
        }
    }

    async fn plan_over(mut self, _: &Context<Glebe>, prior: &Self, _: &AffinityGroup) -> Result<Self> {
        self.vm_ids = same_set(self.vm_ids, &prior.vm_ids);
        self.hosts = same_set(self.hosts, &prior.hosts);
        self.vms_rule = respell(self.vms_rule, &prior.vms_rule, parse_polarity);
        self.hosts_rule = respell(self.hosts_rule, &prior.hosts_rule, parse_polarity);
        Ok(self)
    }
}
