//! Actions: work that a configuration orders and that leaves nothing in the state. Only Terraform has them.

use futures_util::future::BoxFuture;
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use crate::lifecycle::{decode_nullable, validate_with};
use crate::proto::{DynamicValue, InvokeEvent};
use crate::schema::BlockSchema;
use crate::{Block, Context, Diagnostics, Result};

/// An action of the provider `P`.
pub trait Action<P>: Send + Sync + 'static {
    /// The type name, with the provider's prefix.
    const NAME: &'static str;
    /// The body of its `config` block.
    type Config: Block;

    /// Checks the configuration offline. Any value may be unknown, and the provider may not be configured.
    fn validate(&self, _config: &Self::Config, _diagnostics: &mut Diagnostics) {}

    /// Refuses the action or warns of what it will do. Any value may be unknown, and nothing reaches [`Self::invoke`].
    fn plan(&self, _cx: &Context<P>, _config: Self::Config) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// Does the work.
    fn invoke(
        &self,
        cx: &Context<P>,
        config: Self::Config,
        progress: Progress,
    ) -> impl Future<Output = Result<()>> + Send;
}

/// Shows the user what a running action is doing.
#[derive(Clone)]
pub struct Progress {
    pub(crate) events: UnboundedSender<InvokeEvent>,
    pub(crate) interrupted: CancellationToken,
}

impl Progress {
    /// Prints one line.
    pub fn report(&self, message: impl Into<String>) {
        // Terraform stops reading at the first line after Ctrl-C, and then crashes on the action's result.
        if !self.interrupted.is_cancelled() {
            // The work goes on even if nobody listens any more.
            let _ = self.events.send(InvokeEvent::progress(&message.into()));
        }
    }
}

/// An [`Action`] with any configuration.
pub(crate) trait AnyAction<P>: Send + Sync {
    fn schema(&self) -> BlockSchema;
    fn validate(&self, config: &DynamicValue) -> Result<Diagnostics>;
    fn plan<'a>(&'a self, cx: &'a Context<P>, config: &'a DynamicValue) -> BoxFuture<'a, Result<()>>;
    fn invoke<'a>(&'a self, cx: &'a Context<P>, config: &'a DynamicValue, to: Progress) -> BoxFuture<'a, Result<()>>;
}

impl<P: Send + Sync, A: Action<P>> AnyAction<P> for A {
    fn schema(&self) -> BlockSchema {
        A::Config::schema()
    }

    fn validate(&self, config: &DynamicValue) -> Result<Diagnostics> {
        validate_with(config, |config, found| Action::validate(self, config, found))
    }

    fn plan<'a>(&'a self, cx: &'a Context<P>, config: &'a DynamicValue) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move { Action::plan(self, cx, checked(self, config)?).await })
    }

    fn invoke<'a>(&'a self, cx: &'a Context<P>, config: &'a DynamicValue, to: Progress) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move { Action::invoke(self, cx, checked(self, config)?, to).await })
    }
}

/// The client validates an action only while variables and references are still unknown, so each later call does too.
fn checked<P, A: Action<P>>(action: &A, config: &DynamicValue) -> Result<A::Config> {
    let (config, mut diagnostics) = (decode_nullable(config)?.unwrap_or_default(), Diagnostics::default());
    action.validate(&config, &mut diagnostics);
    if diagnostics.has_errors() { Err(diagnostics) } else { Ok(config) }
}
