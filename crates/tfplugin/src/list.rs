//! List resources, which answer `terraform query`. OpenTofu has none.

use futures_util::future::BoxFuture;

use crate::lifecycle::{decode_nullable, state, validate_with};
use crate::proto::DynamicValue;
use crate::schema::BlockSchema;
use crate::{Block, Context, Diagnostics, Resource, Result};

/// Finds the objects of one resource type of the provider `P`.
pub trait List<P>: Send + Sync + 'static {
    /// What it finds. Registering the list gives that type an identity.
    type Resource: Resource<P>;
    /// The body of its `config` block.
    type Config: Block;

    /// Checks the configuration offline. Any value may be unknown, and the provider may not be configured.
    fn validate(&self, _config: &Self::Config, _diagnostics: &mut Diagnostics) {}

    /// All that matches, in the order in which to show it. The query's `limit` is applied afterwards.
    fn list(
        &self,
        cx: &Context<P>,
        config: Self::Config,
    ) -> impl Future<Output = Result<Matches<Self::Resource, P>>> + Send;
}

type Matches<R, P> = Vec<Found<<R as Resource<P>>::Model>>;

/// One object that a [`List`] found.
pub struct Found<M> {
    /// What people call it.
    pub name: String,
    /// Its `id`, and whatever else [`Resource::read`] needs. That is called if the query asks for whole objects.
    pub state: M,
}

/// A [`List`] of any resource.
pub(crate) trait AnyList<P>: Send + Sync {
    fn schema(&self) -> BlockSchema;
    fn validate(&self, config: &DynamicValue) -> Result<Diagnostics>;
    fn list<'a>(&'a self, cx: &'a Context<P>, config: &'a DynamicValue) -> BoxFuture<'a, Result<Findings>>;
}

type Findings = Vec<Found<DynamicValue>>;

impl<P: Send + Sync, L: List<P>> AnyList<P> for L {
    fn schema(&self) -> BlockSchema {
        L::Config::schema()
    }

    fn validate(&self, config: &DynamicValue) -> Result<Diagnostics> {
        validate_with(config, |config, found| List::validate(self, config, found))
    }

    fn list<'a>(&'a self, cx: &'a Context<P>, config: &'a DynamicValue) -> BoxFuture<'a, Result<Findings>> {
        Box::pin(async move {
            let all = List::list(self, cx, decode_nullable(config)?.unwrap_or_default()).await?;
            Ok(all.into_iter().map(|found| Found { name: found.name, state: state(found.state) }).collect())
        })
    }
}
