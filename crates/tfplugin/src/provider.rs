//! The traits that a provider implements.
//!
//! The client checks every answer. A plan must repeat each configured value, or keep the prior value at the same
//! position; the result of an apply may differ from its plan only where the plan was unknown.

use tokio_util::sync::CancellationToken;

use crate::{Block, Checkpoint, Context, Diagnostic, Diagnostics, Migration, Result, migration};

/// What resources and data sources share, set up from the `provider` block.
pub trait Provider: Send + Sync + 'static {
    /// The body of the `provider` block.
    type Config: Block;

    /// Checks the configuration offline. Any value may be unknown.
    fn validate(&self, _config: &Self::Config, _diagnostics: &mut Diagnostics) {}

    /// Takes the configuration. During a plan it may hold unknowns, and then nothing can be connected yet.
    fn configure(&self, config: Self::Config, stop: &CancellationToken) -> impl Future<Output = Result<()>> + Send;
}

/// A resource type of the provider `P`.
///
/// Write-only values are present only in the `config` arguments.
pub trait Resource<P>: Send + Sync + 'static {
    /// The type name, with the provider's prefix.
    const NAME: &'static str;
    /// One step for each change that removed, renamed or retyped a member, oldest first. Only ever append to it.
    const MIGRATIONS: &'static [Migration] = &[];
    /// The schema version, which follows from the migrations. Any other value does not compile.
    const VERSION: i64 = Self::MIGRATIONS.len() as i64 + 1;
    /// Configuration, plan and state alike.
    type Model: Block;

    /// Checks the configuration offline. Any value may be unknown, and the provider may not be configured.
    fn validate(&self, _config: &Self::Model, _diagnostics: &mut Diagnostics) {}

    /// Rewrites state stored under an older `version` into the current shape, by the migrations since.
    fn upgrade(&self, version: i64, stored: serde_json::Value) -> Result<serde_json::Value> {
        migration::migrate(Self::NAME, Self::MIGRATIONS, version, stored)
    }

    /// Turns the state that a `moved` block brings from another type into enough state for [`Self::read`].
    ///
    /// The provider may not be configured.
    fn take_over(&self, _cx: &Context<P>, source: &Foreign) -> Result<Self::Model> {
        Err(source.refusal(Self::NAME, "No other type can be moved to it."))
    }

    /// Adjusts stored state whenever the client loads it. What changes here does not count as drift.
    ///
    /// Unlike [`Self::read`], it is called with `-refresh=false` too.
    fn reopen(&self, _provider: &P, state: Self::Model) -> Self::Model {
        state
    }

    /// A note for [`Self::plan_create`], should the client go on to replace `prior`.
    ///
    /// A replacement forced by the user gets no destroy plan, so this is how to refuse one at plan time.
    /// A tainted object leaves no note, and the plan repeated during apply may come without it.
    fn replace_note(&self, _prior: &Self::Model) -> Option<String> {
        None
    }

    /// Plans a new object. `replacing` is the [`Self::replace_note`] of the object that it replaces.
    fn plan_create(
        &self,
        cx: &Context<P>,
        config: Self::Model,
        replacing: Option<String>,
    ) -> impl Future<Output = Result<Self::Model>> + Send;

    /// Plans a change in place. A result equal to `prior` means no change.
    fn plan_update(
        &self,
        cx: &Context<P>,
        prior: Self::Model,
        config: Self::Model,
    ) -> impl Future<Output = Result<Self::Model>> + Send;

    /// Allows or refuses a destroy at plan time.
    fn plan_destroy(&self, _cx: &Context<P>, _prior: Self::Model) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// Makes the object. On failure the checkpoint, if any, is stored as tainted.
    fn create(
        &self,
        cx: &Context<P>,
        planned: Self::Model,
        config: Self::Model,
        checkpoint: Checkpoint<Self::Model>,
    ) -> impl Future<Output = Result<Self::Model>> + Send;

    /// Changes the object. `config` is the one that the plan saw, after `ignore_changes`. Where that has changed a
    /// nested block, the block's write-only values are unknown.
    ///
    /// On failure the checkpoint is stored, or else `prior` is kept.
    fn update(
        &self,
        cx: &Context<P>,
        prior: Self::Model,
        planned: Self::Model,
        config: Self::Model,
        checkpoint: Checkpoint<Self::Model>,
    ) -> impl Future<Output = Result<Self::Model>> + Send;

    /// Deletes the object. On failure `prior` is kept.
    fn delete(&self, cx: &Context<P>, prior: Self::Model) -> impl Future<Output = Result<()>> + Send;

    /// Refreshes the state; `None` means that the object is certainly gone. On failure `state` is kept.
    fn read(&self, cx: &Context<P>, state: Self::Model) -> impl Future<Output = Result<Option<Self::Model>>> + Send;

    /// Turns an import id into enough state for [`Self::read`], which the client calls next.
    fn import(&self, cx: &Context<P>, id: &str) -> impl Future<Output = Result<Self::Model>> + Send;
}

/// The state of another resource type, as a rule another provider's.
pub struct Foreign {
    pub(crate) address: String,
    /// The resource type.
    pub type_name: String,
    /// Its attributes.
    pub state: serde_json::Value,
}

impl Foreign {
    /// Whether its provider has this name. Host and namespace do not count, since OpenTofu leaves them out.
    pub fn is_from(&self, provider: &str) -> bool {
        self.address.rsplit('/').next().is_some_and(|name| name.eq_ignore_ascii_case(provider))
    }

    /// The error for a move to the type `target` that cannot be made.
    pub fn refusal(&self, target: &str, reason: &str) -> Diagnostics {
        let summary = format!("Cannot move {} of the provider `{}` to {target}", self.type_name, self.address);
        let detail = format!(
            "{reason} Replace the `moved` block with a `removed` block that has `destroy = false`, and import what you \
             want to manage."
        );
        Diagnostic::error(summary, detail).into()
    }
}

/// A data source of the provider `P`.
pub trait DataSource<P>: Send + Sync + 'static {
    /// The type name, with the provider's prefix.
    const NAME: &'static str;
    /// Configuration and result alike.
    type Model: Block;

    /// Checks the configuration offline. Any value may be unknown, and the provider may not be configured.
    fn validate(&self, _config: &Self::Model, _diagnostics: &mut Diagnostics) {}

    /// Fills in the computed attributes of `config`.
    fn read(&self, cx: &Context<P>, config: Self::Model) -> impl Future<Output = Result<Self::Model>> + Send;
}
