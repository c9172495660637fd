//! Any kind of object as a Terraform resource. A resource supplies its schema and a [`Model`], and gets the promises.

mod adapter;
mod fixed;
mod schema;

use std::fs::File;
use std::time::Duration;

use async_trait::async_trait;
use glebe_core::{Impact, Run};
use glebe_reconcile::{Argument, Failure, Lifecycle};
use glebe_tfplugin::{Attr, Context, Diagnostic, Diagnostics, Result};
use glebe_vm::Site;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::adapter::Managed;
pub(crate) use self::fixed::Fixed;
pub(crate) use self::schema::{Common, Schema, Timeouts, model};
use crate::provider::Glebe;
use crate::report::diagnose;

/// The objects of a model's kind, on one site.
pub(crate) type Objects<'a, M> = Box<dyn Lifecycle<<M as Model>::Spec, <M as Model>::Observed> + 'a>;

/// What a plan says of a new object: its sentences, and the impacts about which unknown inputs leave doubt.
pub(crate) type Announcement = (Vec<(Impact, String)>, Vec<Impact>);

/// What sets one resource apart. None of it touches [`Common`].
#[async_trait]
pub(crate) trait Model: Schema {
    const TYPE: &'static str;
    /// What users call the object.
    const NOUN: &'static str;
    /// The impacts that its changes can have.
    const IMPACTS: &'static [Impact] = &[Impact::Live];
    /// For any work on it, unless its `timeouts` say otherwise.
    const TIME_LIMIT: Duration = Duration::from_secs(600);
    /// Whether a failed creation is stored as tainted. Otherwise its mark leads the next run to it.
    const STORES_UNFINISHED: bool = true;
    /// The types of the provider `ovirt/ovirt` that can be moved to it.
    const MOVES_FROM: &'static [&'static str] = &[];

    type Spec: Send + Sync;
    type Observed: Serialize + DeserializeOwned + Send + Sync;

    fn open<'a>(&self, site: &'a dyn Site, run: &'a Run) -> Result<Objects<'a, Self>>;

    /// What the configuration asks for. What is not known yet is left out.
    fn spec(&self, prior: Option<&Self>) -> Result<Self::Spec>;

    /// The object as a state, in the spellings of `self`. One that was just imported has no `site` yet.
    fn observed(&self, have: &Self::Observed, site: &dyn Site) -> Self;

    /// What follows its noun in messages.
    fn label(&self) -> Option<String> {
        self.key().known().map(|key| format!("`{key}`"))
    }

    /// What is allowed in the configuration, but hardly meant.
    fn doubts(&self) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// The plan for a new object, before what the platform decides is made unknown.
    fn plan_new(self) -> Result<Self> {
        Ok(self)
    }

    fn announce(&self, _spec: &Self::Spec) -> Announcement {
        self.announcing(self.label().map(|_| format!("create {}", self.title())))
    }

    /// Tells the rest of the run about a new object, and completes its spec from what the rest has told.
    fn claim(&self, provider: &Glebe, _spec: &mut Self::Spec) -> Result<()> {
        self.label().map_or(Ok(()), |_| provider.registry.claim_name(self.title(), Self::KEY))
    }

    /// Tells the rest of the run that the object with this id is replaced.
    fn replace(_provider: &Glebe, _id: &str, _title: String) -> Result<()> {
        Ok(())
    }

    /// The argument that a user must change if its name is taken.
    fn naming_argument(&self) -> &'static str {
        Self::KEY
    }

    /// How `terraform import` names the object with this id, beside this configuration.
    fn import_id(&self, id: &str) -> String {
        id.into()
    }

    /// Held while it is made, if the providers of one run must not do that at once.
    async fn lock_creation(_run: &Run) -> glebe_core::Result<Option<File>> {
        Ok(None)
    }

    /// The plan for an existing object, with the prior spelling wherever the configuration means the same. It also
    /// makes the checks that need the state or the rest of the run.
    async fn plan_over(self, _cx: &Context<Glebe>, _prior: &Self, _have: &Self::Observed) -> Result<Self> {
        Ok(self)
    }

    /// Completes what a refresh has read from what only this state knows, and warns of what no change can mend.
    async fn refreshed(&self, _cx: &Context<Glebe>, have: Self::Observed) -> Self::Observed {
        have
    }

    /// Whether this is the state of a creation that failed, and that removed the object itself.
    fn was_cleared_up(&self) -> bool {
        false
    }

    /// What the state of an import needs beside the id, unless the object belongs to another type of resource.
    async fn imported(_cx: &Context<Glebe>, _have: &Self::Observed) -> glebe_reconcile::Outcome<Self> {
        Ok(Self::default())
    }

    /// Such as ``tag `prod` (id)``.
    fn title(&self) -> String {
        let id = self.common().id.known().map(|id| format!("({id})"));
        [Some(Self::NOUN.into()), self.label(), id].into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    /// A creation whose changes are all live. Without a sentence they are not known yet.
    fn announcing(&self, sentences: impl IntoIterator<Item = String>) -> Announcement {
        let changes: Vec<_> = sentences.into_iter().map(|sentence| (Impact::Live, sentence)).collect();
        let uncertain = Vec::from_iter(changes.is_empty().then_some(Impact::Live));
        (changes, uncertain)
    }

    /// The diagnostics for a failure to `verb` the `object`, pointing into this configuration.
    fn report<A: Argument>(&self, verb: &str, object: &Self, failure: &Failure<A>) -> Diagnostics {
        let locate = |argument: A| glebe_tfplugin::Path::root(self.locate(argument.name()));
        diagnose(failure, &format!("{verb} {}", object.title()), |subject| Some(locate(subject.argument)))
    }

    /// The result of opening a kind that the site may lack.
    fn opened<'a, A: Argument>(
        &self,
        objects: std::result::Result<impl Lifecycle<Self::Spec, Self::Observed> + 'a, Failure<A>>,
    ) -> Result<Objects<'a, Self>> {
        Ok(Box::new(objects.map_err(|failure| self.report("manage", self, &failure))?))
    }
}

/// The platform of a site, for a resource or a data source that only `wanted` has.
pub(crate) fn platform_of<'a, P: 'static>(site: &'a dyn Site, type_name: &str, wanted: &str) -> Result<&'a P> {
    site.platform().and_then(|platform| platform.downcast_ref()).ok_or_else(|| {
        let summary = format!("`{type_name}` is not available on platform `{}`", site.rules().platform);
        Diagnostic::error(summary, format!("It needs a provider that is connected straight to {wanted}.")).into()
    })
}

pub(crate) fn text(attr: &Attr<String>) -> &str {
    attr.known().map_or("", String::as_str)
}
