//! Templates on a site, as a kind of object.

use async_trait::async_trait;
use glebe_core::Run;
use glebe_core::text::{quoted_list, suggest};
use glebe_reconcile::{Created, Kind, Namesake, Reconcile, Relation, Stage};

use super::{Edit, NewTemplate, Origin, Plan, Spec, Template, Templates, check, misnamed_version, plan};
use crate::catalog::{Cluster, pick};
use crate::library::{offered, source_vm};
use crate::local::catalog_of;
use crate::plan::{Change, reject_any, same_text};
use crate::{Argument, Failure, Named, Outcome, Problem, Reference, Site};

/// The work on a site's templates.
pub struct Store<'a> {
    site: &'a dyn Site,
    templates: &'a dyn Templates,
    run: &'a Run,
}

/// What creation needs, as far as the spec tells.
struct Preparation {
    name: Option<String>,
    cluster: Option<Named>,
    namesakes: Vec<Namesake>,
}

impl<'a> Store<'a> {
    /// The templates of `site`, if it can make any.
    pub fn open(site: &'a dyn Site, run: &'a Run) -> Outcome<Self> {
        let templates = offered(site, site.library().templates(), "templates that are made from VMs", Argument::Vm)?;
        Ok(Self { site, templates, run })
    }

    async fn list(&self) -> Outcome<Vec<Template>> {
        self.templates.list(self.run).await.map_err(Failure::during("listing the templates"))
    }

    async fn clusters(&self) -> Outcome<Vec<Cluster>> {
        catalog_of(self.site)?.clusters(self.run).await.map_err(Failure::during("listing the clusters"))
    }

    async fn prepare(&self, spec: &Spec) -> Outcome<Preparation> {
        let own_name = spec.name.as_deref().filter(|_| spec.base_id.is_none());
        reject_any(check(self.site.rules(), own_name, spec.description.as_deref()))?;
        let (all, clusters) = (self.list().await?, self.clusters().await?);
        let vm = match &spec.vm_id {
            Some(id) => Some(source_vm(self.site, self.run, id).await?),
            None => None,
        };
        let home = vm.as_ref().map(|vm| &vm.cluster);
        let cluster = spec.cluster.as_ref().map(|want| bind_cluster(&clusters, want, home)).transpose()?;
        let base = spec.base_id.as_ref().map(|id| base_among(&all, id, spec)).transpose()?;

        let center = data_center(&clusters, home.or(cluster.as_ref()));
        let is_namesake = |have: &&Template| match base {
            Some(base) => {
                have.base_id.as_ref().unwrap_or(&have.id) == &base.id
                    && spec.version_name.as_ref().is_some_and(|name| same_text(name, &have.version_name))
            }
            // A name is unique within its data center, which on a site with several may not be known yet.
            None => {
                have.base_id.is_none()
                    && own_name.is_some_and(|name| same_text(name, &have.name))
                    && data_center(&clusters, have.cluster.as_ref()).is_none_or(|theirs| Some(theirs) == center)
            }
        };
        let is_wanted = |origin: &Origin| {
            spec.vm_id.as_ref().is_none_or(|id| *id == origin.vm_id)
                && spec.sealed.is_none_or(|sealed| sealed == origin.sealed)
        };
        let classify = |have: &Template| {
            let is_resumable = have.mark.as_ref().is_some_and(is_wanted);
            Namesake {
                id: have.id.clone(),
                relation: if is_resumable { Relation::Resumable(have.owner) } else { Relation::Conflicting },
            }
        };
        let namesakes: Vec<_> = all.iter().filter(is_namesake).map(classify).collect();

        let is_copied = namesakes.iter().any(|namesake| matches!(namesake.relation, Relation::Resumable(_)));
        if let Some(vm) = vm.filter(|vm| vm.status.has_guest() && !is_copied) {
            let message = format!("VM `{}` is {}, and only a stopped VM can be copied", vm.name, vm.status);
            let hint =
                "Glebe does not stop it for this. Apply `power = \"stopped\"` first, or use `glebe vm shutdown`.";
            return Err(Problem::new(Argument::Vm, message, hint).into());
        }
        Ok(Preparation { name: base.map(|base| base.name.clone()).or(spec.name.clone()), cluster, namesakes })
    }
}

#[async_trait]
impl Reconcile for Store<'_> {
    type Argument = Argument;
    type Spec = Spec;
    type Observed = Template;
    type Action = Edit;

    fn run(&self) -> &Run {
        self.run
    }

    async fn observe(&self, id: &str, _: Option<&Template>) -> Outcome<Option<Template>> {
        Ok(self.templates.get(self.run, id).await?)
    }

    fn plan(&self, have: &Template, spec: &Spec) -> Outcome<Plan> {
        plan(self.site.rules(), have, spec)
    }

    async fn vet(&self, template: &Template, _: &Spec, plan: &Plan, _: Stage) -> Outcome<()> {
        let Some(name) = plan.steps.iter().find_map(|step| step.action.name.as_ref()) else { return Ok(()) };
        let clusters = self.clusters().await?;
        let center = |have: &Template| data_center(&clusters, have.cluster.as_ref());
        let has_the_name = |have: &Template| {
            have.base_id.is_none() && have.id != template.id && have.name == *name && center(have) == center(template)
        };
        let Some(other) = self.list().await?.into_iter().find(has_the_name) else { return Ok(()) };
        let message = format!("a template named `{name}` already exists, with id {}", other.id);
        Err(Failure::at(Argument::Name, message, "Choose another name."))
    }

    fn activity(&self, _: &Edit) -> Option<&'static str> {
        Some("changing it")
    }

    async fn perform(&self, have: &Template, _: &Spec, edit: &Edit) -> Outcome<()> {
        Ok(self.templates.edit(self.run, &have.id, edit).await?)
    }
}

#[async_trait]
impl Kind for Store<'_> {
    fn key(&self) -> Argument {
        Argument::Name
    }

    fn id<'a>(&self, have: &'a Template) -> &'a str {
        &have.id
    }

    /// The one template with this id, name, or `NAME/VERSION`, where the version is a number or a name.
    async fn find(&self, key: &str) -> Outcome<Template> {
        let (name, version) = key.split_once('/').map_or((key, None), |(name, version)| (name, Some(version)));
        let is_version =
            |have: &Template| version.is_none_or(|want| want == have.version_name || want == have.version.to_string());
        let all = self.list().await?;
        let found: Vec<_> =
            all.iter().filter(|have| have.id == key || (same_text(&have.name, name) && is_version(have))).collect();
        let (message, hint) = match found.as_slice() {
            [only] => return Ok((*only).clone()),
            [] => ("there is no such template or version".into(), suggest(name, all.iter().map(|t| t.name.as_str()))),
            several => {
                let line = |have: &&Template| format!("\n  {} version {} {}", have.id, have.version, have.version_name);
                let lines: String = several.iter().map(line).collect();
                (
                    format!("{} templates or versions have that name", several.len()),
                    format!("Choose one by its id:{lines}"),
                )
            }
        };
        Err(Problem::new(Argument::Name, message, hint).into())
    }

    fn narrow(&self, spec: &mut Spec, announced: &[Change]) {
        let lacks = |argument| announced.iter().all(|change| change.subject.argument != argument);
        spec.name.take_if(|_| lacks(Argument::Name));
        spec.description.take_if(|_| lacks(Argument::Description));
        spec.version_name.take_if(|_| lacks(Argument::TemplateVersionName));
        spec.cluster = None;
    }

    /// For a version, those are the ones with its base and its version name.
    async fn namesakes(&self, spec: &Spec) -> Outcome<Vec<Namesake>> {
        Ok(self.prepare(spec).await?.namesakes)
    }

    async fn add(&self, spec: &Spec, created: Created<'_>) -> Outcome<String> {
        let Preparation { name, cluster, .. } = self.prepare(spec).await?;
        let (Some(name), Some(vm_id)) = (&name, spec.vm_id.clone()) else {
            return Err(Failure::at(Argument::Vm, "a new template needs a name and a VM", ""));
        };
        let new = NewTemplate {
            name,
            origin: Origin { vm_id, sealed: spec.sealed == Some(true) },
            cluster_id: cluster.as_ref().map(|cluster| cluster.id.as_str()),
            version: spec.base_id.as_deref().map(|base| (base, spec.version_name.as_deref().unwrap_or_default())),
        };
        let copying = |error| Failure::during("copying its VM")(error).about(Some(Argument::Vm.into()));
        self.templates.create(self.run, &new, created).await.map_err(copying)
    }

    /// Thin copies that are protected are sure to outlast the run. Others may go first.
    async fn check_deletion(&self, id: &str, seen: Option<&Template>) -> Outcome<()> {
        seen.into_iter().try_for_each(check_platform_guard)?;
        let names = self.templates.protected_copies(self.run, id).await.map_err(Failure::during("checking its VMs"))?;
        let message = format!("it is in use by thin copies that are delete-protected: {}", quoted_list(&names));
        let hint = "Destroy those VMs first, or keep the template.";
        if names.is_empty() { Ok(()) } else { Err(Failure::at(Argument::Name, message, hint)) }
    }

    async fn remove(&self, have: &Template) -> Outcome<()> {
        check_platform_guard(have)?;
        Ok(self.templates.delete(self.run, &have.id).await?)
    }
}

fn check_platform_guard(template: &Template) -> Outcome<()> {
    let hint = "Glebe did not turn it on, so it does not turn it off. Clear it on the platform.";
    let refusal = Failure::at(Argument::DeleteProtected, "the platform's own delete protection is on", hint);
    if template.delete_protected { Err(refusal) } else { Ok(()) }
}

/// The data center of a cluster, or without one that of a site which has no other.
fn data_center<'a>(clusters: &'a [Cluster], cluster: Option<&Named>) -> Option<&'a Named> {
    let mut centers = clusters.iter().filter(|have| cluster.is_none_or(|cluster| cluster.id == have.named.id));
    let first = &centers.next()?.data_center;
    centers.all(|other| other.data_center == *first).then_some(first)
}

/// The cluster that `want` names in the data center of `home`, where the disks are.
fn bind_cluster(clusters: &[Cluster], want: &Reference, home: Option<&Named>) -> Result<Named, Problem> {
    let center = data_center(clusters, home);
    let near: Vec<_> = clusters.iter().filter(|have| center.is_none_or(|c| *c == have.data_center)).cloned().collect();
    let scope = center.map(|center| format!(" in data center `{}`", center.name)).unwrap_or_default();
    Ok(pick(&near, want, &scope, &Argument::Cluster.into())?.named)
}

fn base_among<'a>(all: &'a [Template], id: &str, spec: &Spec) -> Result<&'a Template, Problem> {
    let problem = |message: String, hint: String| Err(Problem::new(Argument::TemplateBase, message, hint));
    match all.iter().find(|have| have.id == id) {
        None => problem(format!("there is no template with id `{id}`"), "Give the `id` of its first version.".into()),
        Some(Template { base_id: Some(base), .. }) => {
            problem(format!("template {id} is a later version itself"), format!("Give the id of its base, {base}."))
        }
        Some(base) if spec.name.as_ref().is_some_and(|name| !same_text(name, &base.name)) => {
            Err(misnamed_version(&base.name))
        }
        Some(base) => Ok(base),
    }
}
