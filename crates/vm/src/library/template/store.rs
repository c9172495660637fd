//! Makes, changes and deletes templates on a site.

use glebe_core::text::{quoted_list, suggest};
use glebe_core::{Error, Run};

use super::{NewTemplate, Origin, Spec, Template, Templates, check, misnamed_version, plan};
use crate::catalog::{Cluster, pick};
use crate::disk::Kinship;
use crate::library::{Accepted, offered, source_vm, vanished};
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
    namesakes: Vec<(Template, Kinship)>,
}

impl<'a> Store<'a> {
    /// The templates of `site`, if it can make any.
    pub fn open(site: &'a dyn Site, run: &'a Run) -> Outcome<Self> {
        let templates = offered(site, site.library().templates(), "templates that are made from VMs", Argument::Vm)?;
        Ok(Self { site, templates, run })
    }

    /// The template with this id. `None` means that it certainly does not exist.
    pub async fn get(&self, id: &str) -> Outcome<Option<Template>> {
        self.templates.get(self.run, id).await.map_err(Failure::during("reading it"))
    }

    async fn list(&self) -> Outcome<Vec<Template>> {
        self.templates.list(self.run).await.map_err(Failure::during("listing the templates"))
    }

    async fn clusters(&self) -> Outcome<Vec<Cluster>> {
        catalog_of(self.site)?.clusters(self.run).await.map_err(Failure::during("listing the clusters"))
    }

    /// The one template with this id, name, or `NAME/VERSION`, where the version is a number or a name.
    pub async fn find(&self, key: &str) -> Outcome<Template> {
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

    /// Checks as much of a new template's spec as is given, and returns those that have its name, or for a version its
    /// base and version name.
    pub async fn preview_creation(&self, spec: &Spec) -> Outcome<Vec<(Template, Kinship)>> {
        Ok(self.prepare(spec).await?.namesakes)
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
            (have.clone(), if have.mark.as_ref().is_some_and(is_wanted) { Kinship::EarlierTry } else { Kinship::Rival })
        };
        let namesakes: Vec<_> = all.iter().filter(is_namesake).map(classify).collect();

        let is_copied = namesakes.iter().any(|(_, kinship)| *kinship == Kinship::EarlierTry);
        if let Some(vm) = vm.filter(|vm| vm.status.has_guest() && !is_copied) {
            let message = format!("VM `{}` is {}, and only a stopped VM can be copied", vm.name, vm.status);
            let hint =
                "Glebe does not stop it for this. Apply `power = \"stopped\"` first, or use `glebe vm shutdown`.";
            return Err(Problem::new(Argument::Vm, message, hint).into());
        }
        Ok(Preparation { name: base.map(|base| base.name.clone()).or(spec.name.clone()), cluster, namesakes })
    }

    /// Makes a template, or finishes the one that an earlier try left.
    pub async fn create(&self, spec: &Spec, created: Accepted<'_>) -> Outcome<Template> {
        let Preparation { name, cluster, namesakes } = self.prepare(spec).await?;
        if let Some((rival, _)) = namesakes.iter().find(|(_, kinship)| *kinship == Kinship::Rival) {
            let message = format!("one of that name has appeared, with id {}", rival.id);
            return Err(Problem::new(Argument::Name, message, "Plan again.").into());
        }
        if let Some((earlier_try, _)) = namesakes.first() {
            created(&earlier_try.id);
            return self.bring_to(&earlier_try.id, spec).await;
        }
        let (Some(name), Some(vm_id)) = (&name, spec.vm_id.clone()) else {
            return Err(Problem::new(Argument::Vm, "a new template needs a name and a VM", "").into());
        };
        let new = NewTemplate {
            name,
            origin: Origin { vm_id, sealed: spec.sealed == Some(true) },
            cluster_id: cluster.as_ref().map(|cluster| cluster.id.as_str()),
            version: spec.base_id.as_deref().map(|base| (base, spec.version_name.as_deref().unwrap_or_default())),
        };
        let copying = |error| Failure::during("copying its VM")(error).about(Some(Argument::Vm.into()));
        self.run.check_cancelled().map_err(copying)?;
        let id = self.templates.create(self.run, &new, created).await.map_err(copying)?;
        self.bring_to(&id, spec).await
    }

    /// The changes that bring `template`, as observed earlier, to `spec`.
    pub async fn preview(&self, template: &Template, spec: &Spec) -> Outcome<Vec<Change>> {
        let (edit, changes) = plan(self.site.rules(), template, spec)?;
        if let Some(name) = &edit.name {
            let clusters = self.clusters().await?;
            let center = |have: &Template| data_center(&clusters, have.cluster.as_ref());
            let is_rival = |have: &Template| {
                have.base_id.is_none()
                    && have.id != template.id
                    && have.name == *name
                    && center(have) == center(template)
            };
            if let Some(rival) = self.list().await?.into_iter().find(is_rival) {
                let message = format!("a template named `{name}` already exists, with id {}", rival.id);
                return Err(Problem::new(Argument::Name, message, "Choose another name.").into());
            }
        }
        Ok(changes)
    }

    /// Makes the changes that [`Self::preview`] gives for `template`.
    pub async fn converge(&self, template: &Template, spec: &Spec) -> Outcome<Template> {
        self.bring_to(&template.id, &spec.narrowed(&self.preview(template, spec).await?)).await
    }

    async fn bring_to(&self, id: &str, spec: &Spec) -> Outcome<Template> {
        let mut is_edited = false;
        loop {
            let have = self.get(id).await?.ok_or_else(vanished)?;
            let (edit, changes) = plan(self.site.rules(), &have, spec)?;
            let Some(change) = changes.first() else { return Ok(have) };
            let failure = |error| Failure::during("changing it")(error).about(Some(change.subject.clone()));
            if std::mem::replace(&mut is_edited, true) {
                let message =
                    format!("the platform reported success, but the change is not there: {}", change.sentence);
                return Err(failure(Error::failed(message)));
            }
            self.run.check_cancelled().map_err(failure)?;
            self.templates.edit(self.run, id, &edit).await.map_err(failure)?;
        }
    }

    /// Checks that `template`, as observed earlier, can be deleted.
    pub fn preview_deletion(template: &Template) -> Outcome<()> {
        let hint = "Glebe did not turn it on, so it does not turn it off. Clear it on the platform.";
        let guard = || Problem::new(Argument::DeleteProtected, "the platform's own delete protection is on", hint);
        reject_any(template.delete_protected.then(guard).into_iter().collect())
    }

    /// Refuses the deletion of a template whose thin copies are sure to outlast the run. Others may go first.
    pub async fn check_copies_can_go(&self, id: &str) -> Outcome<()> {
        let names = self.templates.protected_copies(self.run, id).await.map_err(Failure::during("checking its VMs"))?;
        if names.is_empty() {
            return Ok(());
        }
        let message = format!("it is in use by thin copies that are delete-protected: {}", quoted_list(names));
        Err(Problem::new(Argument::Name, message, "Destroy those VMs first, or keep the template.").into())
    }

    /// Deletes a template. One that is gone already is no error.
    pub async fn delete(&self, id: &str) -> Outcome<()> {
        let Some(template) = self.get(id).await? else { return Ok(()) };
        Self::preview_deletion(&template)?;
        self.templates.delete(self.run, id).await.map_err(Failure::during("deleting it"))
    }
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
