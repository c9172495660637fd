//! Turns requests into typed calls of a [`Resource`] or a [`DataSource`], behind traits that hide the model's type.
//!
//! The client has one call for planning and one for applying; which values are null tells create, update and
//! destroy apart. Panics, and the state that survives a failure, are left to [`crate::service`].

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::BoxFuture;

use crate::codec::{self, Target, Value, from_msgpack, to_msgpack};
use crate::context::SavedState;
use crate::destroying::{is_client_destroying, leave_open};
use crate::private::Private;
use crate::proto::{ApplyRequest, DynamicValue, PlanRequest, UpgradeRequest, ValidateResourceRequest};
use crate::schema::{BlockSchema, ResourceSchema};
use crate::write_only::{refuse_write_only, restore_write_only};
use crate::{Attr, Block, Context, DataSource, Diagnostic, Diagnostics, Foreign, Path, Resource, Result, migration};

/// The future of a call that yields `T` or fails.
type Call<'a, T> = BoxFuture<'a, Result<T>>;

pub struct Plan {
    pub state: DynamicValue,
    /// What the apply, or the create plan of a replacement, gets from this plan.
    pub handed_on: Private,
}

/// A [`Resource`] with any model.
pub trait AnyResource<P>: Send + Sync {
    fn schema(&self, has_identity: bool) -> ResourceSchema;
    fn validate(&self, request: &ValidateResourceRequest) -> Result<Diagnostics>;
    fn upgrade(&self, provider: &P, request: &UpgradeRequest) -> Result<DynamicValue>;
    fn check_stored(&self, version: i64, stored: serde_json::Value) -> Result<()>;
    fn take_over(&self, cx: &Context<P>, source: &Foreign) -> Result<DynamicValue>;
    fn read<'a>(&'a self, cx: &'a Context<P>, state: &'a DynamicValue) -> Call<'a, DynamicValue>;
    fn plan<'a>(&'a self, cx: &'a Context<P>, request: &'a PlanRequest) -> Call<'a, Plan>;
    fn apply<'a>(
        &'a self,
        cx: &'a Context<P>,
        request: &'a ApplyRequest,
        saved: &'a SavedState,
    ) -> Call<'a, DynamicValue>;
    fn import<'a>(&'a self, cx: &'a Context<P>, id: &'a str) -> Call<'a, DynamicValue>;
}

impl<P: Send + Sync, R: Resource<P>> AnyResource<P> for R {
    fn schema(&self, has_identity: bool) -> ResourceSchema {
        ResourceSchema { version: R::VERSION, has_identity, block: R::Model::schema() }
    }

    fn validate(&self, request: &ValidateResourceRequest) -> Result<Diagnostics> {
        let mut diagnostics = validate_with(&request.config, |config, found| Resource::validate(self, config, found))?;
        if !request.client_capabilities.write_only_attributes_allowed {
            let config = codec::parse(&request.config.msgpack)?;
            refuse_write_only(&R::Model::schema(), &config, &Path(Vec::new()), &mut diagnostics);
        }
        Ok(diagnostics)
    }

    fn upgrade(&self, provider: &P, request: &UpgradeRequest) -> Result<DynamicValue> {
        let stored = migration::parse(R::NAME, &request.raw_state.json)?;
        // The client itself trims a state of the current version to the schema.
        let is_current = request.version == R::VERSION;
        let model = if is_current { codec::from_json(&stored)? } else { open_whole(self, request.version, stored)? };
        Ok(state(self.reopen(provider, model)))
    }

    fn check_stored(&self, version: i64, stored: serde_json::Value) -> Result<()> {
        open_whole(self, version, stored).map(drop)
    }

    fn take_over(&self, cx: &Context<P>, source: &Foreign) -> Result<DynamicValue> {
        Resource::take_over(self, cx, source).map(state)
    }

    fn read<'a>(&'a self, cx: &'a Context<P>, current: &'a DynamicValue) -> Call<'a, DynamicValue> {
        Box::pin(async move { Ok(Resource::read(self, cx, decode(current)?).await?.map_or_else(null, state)) })
    }

    fn plan<'a>(&'a self, cx: &'a Context<P>, request: &'a PlanRequest) -> Call<'a, Plan> {
        Box::pin(async move {
            let (planned, handed_on) = match (decode_nullable(&request.prior_state)?, decode_nullable(&request.config)?)
            {
                (None, Some(config)) => {
                    let planned = self.plan_create(cx, config, cx.take_replace_note()).await;
                    (Attr::Known(unless_destroying(planned, &request.config)?), Private::default())
                }
                (Some(prior), Some(config)) => {
                    let replacing = self.replace_note(&prior);
                    let planned_from = Some(BASE64_STANDARD.encode(to_msgpack(&config, Target::Plan)));
                    let handed_on = Private { memo: None, replacing, config: planned_from };
                    let planned = self.plan_update(cx, prior, config).await;
                    (Attr::Known(unless_destroying(planned, &request.config)?), handed_on)
                }
                (Some(prior), None) => {
                    self.plan_destroy(cx, prior).await?;
                    (Attr::Null, Private::default())
                }
                (None, None) => (Attr::Null, Private::default()),
            };
            Ok(Plan { state: to_msgpack(&planned, Target::Plan).into(), handed_on })
        })
    }

    fn apply<'a>(
        &'a self,
        cx: &'a Context<P>,
        request: &'a ApplyRequest,
        saved: &'a SavedState,
    ) -> Call<'a, DynamicValue> {
        Box::pin(async move {
            let config = || decode(&request.config);
            match (decode_nullable(&request.prior_state)?, decode_nullable(&request.planned_state)?) {
                (None, Some(planned)) => self.create(cx, planned, config()?, saved.checkpoint()).await.map(state),
                (Some(prior), Some(planned)) => self
                    .update(cx, prior, planned, planned_config(cx, &request.config)?, saved.checkpoint())
                    .await
                    .map(state),
                (Some(prior), None) => self.delete(cx, prior).await.map(|()| null()),
                (None, None) => Ok(null()),
            }
        })
    }

    fn import<'a>(&'a self, cx: &'a Context<P>, id: &'a str) -> Call<'a, DynamicValue> {
        Box::pin(async move { Resource::import(self, cx, id).await.map(state) })
    }
}

/// An objection is dropped if the plan is one that the client will throw away.
fn unless_destroying<B: Block>(planned: Result<B>, config: &DynamicValue) -> Result<B> {
    if planned.is_ok() || !is_client_destroying() {
        return planned;
    }
    let mut open = codec::parse(&config.msgpack)?;
    leave_open(&B::schema(), &mut open);
    Ok(B::decode(&open)?)
}

fn open_whole<P, R: Resource<P>>(resource: &R, version: i64, stored: serde_json::Value) -> Result<R::Model> {
    if version > R::VERSION {
        return Err(migration::unreadable(R::NAME, "A newer release of the provider wrote it. Upgrade the provider."));
    }
    migration::decode_whole(R::NAME, &resource.upgrade(version, stored)?)
}

/// A [`DataSource`] with any model.
pub trait AnyDataSource<P>: Send + Sync {
    fn schema(&self) -> BlockSchema;
    fn validate(&self, config: &DynamicValue) -> Result<Diagnostics>;
    fn read<'a>(&'a self, cx: &'a Context<P>, config: &'a DynamicValue) -> Call<'a, DynamicValue>;
}

impl<P: Send + Sync, D: DataSource<P>> AnyDataSource<P> for D {
    fn schema(&self) -> BlockSchema {
        D::Model::schema()
    }

    fn validate(&self, config: &DynamicValue) -> Result<Diagnostics> {
        validate_with(config, |config, found| DataSource::validate(self, config, found))
    }

    fn read<'a>(&'a self, cx: &'a Context<P>, config: &'a DynamicValue) -> Call<'a, DynamicValue> {
        Box::pin(async move { DataSource::read(self, cx, decode(config)?).await.map(state) })
    }
}

/// Decodes a configuration and collects what `check` finds in it.
pub fn validate_with<B: Block>(config: &DynamicValue, check: impl FnOnce(&B, &mut Diagnostics)) -> Result<Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    check(&decode_nullable(config)?.unwrap_or_default(), &mut diagnostics);
    Ok(diagnostics)
}

/// `None` for null. An unknown is an error: taking it for null would turn an update into a delete.
pub fn decode_nullable<B: Block>(value: &DynamicValue) -> Result<Option<B>> {
    match codec::parse(&value.msgpack)? {
        Value::Nil => Ok(None),
        value => Ok(Some(B::decode(&value)?)),
    }
}

fn decode<B: Block>(value: &DynamicValue) -> Result<B> {
    from_msgpack(&value.msgpack)
}

/// The client plans from a configuration in which `ignore_changes` has put prior values, but applies with the one that
/// is written. Acting on that would do what the plan did not show, so only its write-only values are taken.
fn planned_config<P, B: Block>(cx: &Context<P>, written: &DynamicValue) -> Result<B> {
    let lost = || Diagnostic::error("The plan lacks the provider's private data", "Plan again.");
    let bytes = cx.take_planned_config().and_then(|text| BASE64_STANDARD.decode(text).ok()).ok_or_else(lost)?;
    let mut config = codec::parse(&bytes)?;
    let public = to_msgpack(&decode::<B>(written)?, Target::Plan);
    restore_write_only(&B::schema(), &mut config, (&codec::parse(&written.msgpack)?, &codec::parse(&public)?), true);
    Ok(B::decode(&config)?)
}

pub fn state(model: impl Block) -> DynamicValue {
    to_msgpack(&model, Target::State).into()
}

fn null() -> DynamicValue {
    to_msgpack(&Attr::<bool>::Null, Target::State).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    crate::block! {
        struct Outer {
            optional name: String,
        }
    }

    #[test]
    fn an_unknown_object_is_not_mistaken_for_an_absent_one() {
        assert_eq!(decode_nullable::<Outer>(&null()), Ok(None));
        assert!(decode_nullable::<Outer>(&to_msgpack(&Attr::<Outer>::Unknown, Target::Plan).into()).is_err());
    }
}
