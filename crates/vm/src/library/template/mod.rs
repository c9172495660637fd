//! A template that is made from a VM: its spec and its plan.
//!
//! Invariant: it is marked as unfinished in the request that makes it, and the last edit removes the mark.

mod store;

use async_trait::async_trait;
use glebe_core::{Owner, Result, Run};
use serde::{Deserialize, Serialize};

pub use self::store::Store;
use crate::plan::{check_description, reject_any, same_text};
use crate::{Argument, Mark, Named, Outcome, Problem, Reference, Rules};
use glebe_reconcile::Created;
use glebe_reconcile::Step;

/// A platform's templates. Its [`crate::Catalog`] shows each write at once.
#[async_trait]
pub trait Templates: Send + Sync {
    /// The template with this id. `None` means that it certainly does not exist.
    async fn get(&self, run: &Run, id: &str) -> Result<Option<Template>>;

    /// Every version of every template, as they are now.
    async fn list(&self, run: &Run) -> Result<Vec<Template>>;

    /// Makes a template and returns its id.
    async fn create(&self, run: &Run, new: &NewTemplate<'_>, accepted: Created<'_>) -> Result<String>;

    /// Changes a template, once any work on it has ended.
    async fn edit(&self, run: &Run, id: &str, edit: &Edit) -> Result<()>;

    /// The names of the VMs that are thin copies of it and have the platform's delete protection on.
    async fn protected_copies(&self, run: &Run, id: &str) -> Result<Vec<String>>;

    /// Deletes a template and its disks. One that is gone already is no error.
    async fn delete(&self, run: &Run, id: &str) -> Result<()>;
}

/// One version of a template, as a platform reports it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Template {
    /// The platform's id.
    pub id: String,
    /// The name that all its versions share.
    pub name: String,
    /// Its description, without Glebe's mark.
    pub description: String,
    /// What Glebe is making it from, until it is finished.
    pub mark: Option<Origin>,
    /// Who is making it, until it is finished.
    #[serde(skip)]
    pub owner: Option<Owner>,
    /// The cluster that it belongs to.
    pub cluster: Option<Named>,
    /// The template that it is a later version of.
    pub base_id: Option<String>,
    /// Higher is newer.
    pub version: u64,
    /// What the version is called, if anything.
    pub version_name: String,
    /// The platform's own guard against deletion.
    pub delete_protected: bool,
}

/// What a template is made from. As a mark, it lets a later run tell that an unfinished one is what it wants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The VM whose disks and settings are copied.
    pub vm_id: String,
    /// Whether the guest's identity is removed from the copy.
    pub sealed: bool,
}

impl Mark for Origin {
    fn encode(&self) -> String {
        format!("unfinished vm={}{}", self.vm_id, if self.sealed { " sealed" } else { "" })
    }

    fn decode(words: &[&str]) -> Option<Self> {
        let ["unfinished", vm, rest @ ..] = words else { return None };
        Some(Self { vm_id: vm.strip_prefix("vm=")?.to_owned(), sealed: !rest.is_empty() })
    }
}

/// A template to make.
#[derive(Debug)]
pub struct NewTemplate<'a> {
    /// Its name, which for a version is that of its base.
    pub name: &'a str,
    /// What it is made from, and marked with.
    pub origin: Origin,
    /// Its cluster, unless that is the VM's.
    pub cluster_id: Option<&'a str>,
    /// For a version, the id of its base and its own name.
    pub version: Option<(&'a str, &'a str)>,
}

/// Changes to a template. Whatever is `None` stays.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edit {
    /// Its name.
    pub name: Option<String>,
    /// Its description. Setting it removes the mark.
    pub description: Option<String>,
    /// The name of the version.
    pub version_name: Option<String>,
}

/// What a user asks of a template. Whatever is `None` is not managed, or not known yet.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are those of `Template` and `Origin`")]
pub struct Spec {
    pub name: Option<String>,
    pub description: Option<String>,
    pub cluster: Option<Reference>,
    pub version_name: Option<String>,
    pub vm_id: Option<String>,
    pub sealed: Option<bool>,
    pub base_id: Option<String>,
}

/// At most one edit.
type Plan = glebe_reconcile::Plan<Edit, Argument>;

/// The one edit that brings a template to its spec, and what it does.
fn plan(rules: &Rules, have: &Template, spec: &Spec) -> Outcome<Plan> {
    let changed = |want: &Option<String>, have: &str| want.clone().filter(|want| !same_text(want, have));
    let mut edit = Edit {
        name: changed(&spec.name, &have.name),
        description: changed(&spec.description, &have.description),
        version_name: changed(&spec.version_name, &have.version_name),
    };
    let mut problems = check(rules, edit.name.as_deref(), edit.description.as_deref());
    problems.extend((edit.name.is_some() && have.base_id.is_some()).then(|| misnamed_version(&have.name)));
    if spec.cluster.as_ref().is_some_and(|want| !have.cluster.as_ref().is_some_and(|have| want.matches(have))) {
        problems.push(Problem::new(
            Argument::Cluster,
            "`cluster` is fixed when it is made",
            "Put it back, or leave it out.",
        ));
    }
    reject_any(problems)?;

    let mut describing = edit.description.as_ref().map(|_| "change the description".to_owned());
    if have.mark.is_some() {
        edit.description.get_or_insert_with(|| have.description.clone());
        describing = Some("finish creating the template".into());
    }
    let from_to =
        |what: &str, from: &str, to: &Option<String>| Some(format!("{what} from `{from}` to `{}`", to.as_ref()?));
    let sentences = [
        (Argument::Name, from_to("name", &have.name, &edit.name)),
        (Argument::Description, describing),
        (Argument::TemplateVersionName, from_to("version_name", &have.version_name, &edit.version_name)),
    ];
    Ok(sentences.into_iter().filter_map(|(argument, words)| Some(Step::live(argument, edit.clone(), words?))).collect())
}

fn check(rules: &Rules, name: Option<&str>, description: Option<&str>) -> Vec<Problem> {
    let objection = name.and_then(|name| rules.vm_name.objection(name));
    let name = objection.map(|message| Problem::new(Argument::Name, message, "Choose another name."));
    name.into_iter().chain(description.and_then(|text| check_description(rules, text, Argument::Description))).collect()
}

fn misnamed_version(name: &str) -> Problem {
    let hint = "Leave `name` out. To rename all versions, rename the base.";
    Problem::new(Argument::Name, format!("a version has the name of its base, which is `{name}`"), hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_spellings_stay_as_they_are() {
        for (field, sealed) in [("[glebe:unfinished vm=v]", false), ("[glebe:unfinished vm=v sealed]", true)] {
            let mark = Some(Origin { vm_id: "v".into(), sealed });
            assert_eq!(Origin::join(mark.as_ref(), ""), field);
            assert_eq!(Origin::split(field), (mark, ""));
        }
    }
}
