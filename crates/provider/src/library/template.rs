//! `glebe_template`.

use std::time::Duration;

use async_trait::async_trait;
use glebe_core::Run;
use glebe_tfplugin::{Attr, Context, Diagnostic, Result};
use glebe_vm::library::template::{Spec, Store, Template};
use glebe_vm::{Argument, Site};

use crate::object::{Announcement, Fixed, Model, Objects, model, text};
use crate::provider::Glebe;
use crate::values::{Reader, name_and_id};
use crate::vm::WORK_LIMIT;

const REMEDY: &str = "To keep the template as it is, remove the argument. To copy a VM again, declare another \
                      `glebe_template`, perhaps as a version with `base_template_id`.";

model! {
    /// A template that is copied from a stopped VM, or one more version of a template.
    ///
    /// It outlives that VM, and is not copied again when the VM changes. Give its `id` to a VM's `template_id`.
    guarded struct TemplateModel {
        /// Its name, unique within the data center. A version has its base's, so leave it out there.
        optional_computed name: String,
        /// The VM to copy, which must be stopped. Needed to create it, fixed afterwards, and empty after an import.
        optional_computed vm_id: String,
        /// Its description.
        optional_computed description: String,
        /// Removes SSH host keys, the machine id and the like from the copy of a Linux guest. Fixed when it is made.
        optional_computed seal: bool,
        /// The cluster that it belongs to, by name. Defaults to the VM's. Fixed when it is made.
        optional_computed cluster: String,
        /// The cluster that it belongs to, by id.
        optional_computed cluster_id: String,
        /// Makes it a new version of the template with this id. Fixed when it is made.
        optional_computed base_template_id: String,
        /// What this version is called. A new version needs one that no other of its base has.
        optional_computed version_name: String,
        /// The number of this version.
        computed version: i64,
    }
    key name
    decided [name, description, version_name, version]
    references [(cluster, cluster_id)]
}

impl TemplateModel {
    /// The argument that names a new one, and its value.
    fn own_name(&self) -> (&'static str, &Attr<String>) {
        if self.base_template_id.is_null() { ("name", &self.name) } else { ("version_name", &self.version_name) }
    }
}

#[async_trait]
impl Model for TemplateModel {
    const TYPE: &'static str = "glebe_template";
    const NOUN: &'static str = "template";
    const TIME_LIMIT: Duration = WORK_LIMIT;
    type Spec = Spec;
    type Observed = Template;

    fn open<'a>(&self, site: &'a dyn Site, run: &'a Run) -> Result<Objects<'a, Self>> {
        self.opened(Store::open(site, run))
    }

    fn spec(&self, prior: Option<&Self>) -> Result<Spec> {
        // Until its base is known, a new version's name would be taken for that of a new base.
        let is_named = prior.is_some() || !self.base_template_id.is_unknown();
        let mut reader = Reader::default();
        Ok(Spec {
            name: self.name.known().filter(|_| is_named).cloned(),
            description: self.description.known().cloned(),
            cluster: reader.reference(Argument::Cluster, &self.cluster, &self.cluster_id),
            version_name: self.version_name.known().cloned(),
            vm_id: self.vm_id.known().cloned(),
            sealed: self.seal.or(false.into()).into_known(),
            base_id: self.base_template_id.known().cloned(),
        })
    }

    /// Its base stays as it was made: when that is deleted, the platform promotes a version by itself.
    fn observed(&self, template: &Template, _: &dyn Site) -> Self {
        let (cluster, cluster_id) = name_and_id(template.cluster.as_ref());
        Self {
            name: template.name.clone().into(),
            description: template.description.clone().into(),
            cluster,
            cluster_id,
            version_name: template.version_name.clone().into(),
            version: i64::try_from(template.version).ok().into(),
            ..self.clone()
        }
    }

    fn label(&self) -> Option<String> {
        self.name.known().or(self.version_name.known()).map(|name| format!("`{name}`"))
    }

    fn plan_new(self) -> Result<Self> {
        for (argument, attr) in [self.own_name(), ("vm_id", &self.vm_id)] {
            if !attr.is_unknown() && text(attr).is_empty() {
                let summary = format!("Cannot create {}: it has no `{argument}`", self.title());
                return Err(Diagnostic::error(summary, format!("Set `{argument}`.")).into());
            }
        }
        Ok(Self { seal: self.seal.or(false.into()), ..self })
    }

    fn announce(&self, _: &Spec) -> Announcement {
        self.announcing(self.own_name().1.known().map(|name| match self.base_template_id.is_null() {
            true => format!("create template `{name}`"),
            false => format!("create version `{name}` of a template"),
        }))
    }

    fn claim(&self, provider: &Glebe, spec: &mut Spec) -> Result<()> {
        let (argument, name) = self.own_name();
        let Some(name) = name.known().filter(|_| !self.base_template_id.is_unknown()) else { return Ok(()) };
        let what = match (&spec.base_id, &spec.cluster) {
            (Some(base), _) => format!("version `{name}` of template {base}"),
            (None, Some(cluster)) => format!("{} in `{cluster}`", self.title()),
            (None, None) => self.title(),
        };
        provider.registry.claim_name(what, argument)
    }

    fn naming_argument(&self) -> &'static str {
        self.own_name().0
    }

    async fn plan_over(mut self, cx: &Context<Glebe>, prior: &Self, _: &Template) -> Result<Self> {
        let mut fixed = Fixed::new(cx, prior, REMEDY);
        if text(&prior.vm_id).is_empty() {
            // The platform does not remember how an imported template was made.
            (self.vm_id, self.seal) = (prior.vm_id.clone(), prior.seal);
        }
        fixed.plan("vm_id", &mut self.vm_id, &prior.vm_id);
        fixed.plan("seal", &mut self.seal, &prior.seal);
        fixed.plan("base_template_id", &mut self.base_template_id, &prior.base_template_id);
        fixed.finish().map(|()| self)
    }

    async fn imported(_: &Context<Glebe>, have: &Template) -> glebe_reconcile::Outcome<Self> {
        Ok(Self {
            base_template_id: have.base_id.clone().into(),
            vm_id: "".into(),
            seal: false.into(),
            ..Self::default()
        })
    }
}
