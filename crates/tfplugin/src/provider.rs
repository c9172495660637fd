//! The traits that a provider implements.
//!
//! The client checks every answer. A plan must repeat each configured value, or keep the prior value at the same
//! position; the result of an apply may differ from its plan only where the plan was unknown.

use tokio_util::sync::CancellationToken;

use crate::{Block, Checkpoint, Context, Diagnostic, Diagnostics, Result};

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
    /// The schema version. Raise it when stored state needs [`Self::upgrade`].
    const VERSION: i64;
    /// Configuration, plan and state alike.
    type Model: Block;

    /// Checks the configuration offline. Any value may be unknown, and the provider may not be configured.
    fn validate(&self, _config: &Self::Model, _diagnostics: &mut Diagnostics) {}

    /// Rewrites state stored under an older `version` into the current shape.
    ///
    /// Members missing from the result are null, and surplus ones are dropped.
    fn upgrade(&self, version: i64, _stored: serde_json::Value) -> Result<serde_json::Value> {
        let detail = format!(
            "The state has schema version {version}, from which this provider cannot upgrade to version {}. \
             Remove the resource from the state and import it again.",
            Self::VERSION
        );
        Err(Diagnostic::error(format!("Cannot upgrade the state of {}", Self::NAME), detail).into())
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
