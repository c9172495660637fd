//! Answers the provider's RPCs.
//!
//! Invariant: every failure, a panic included, is answered with diagnostics and the best state known. A gRPC error
//! would make the client discard that state, and with it the id of an object that exists.

mod operations;

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use crate::action::AnyAction;
use crate::context::SavedState;
use crate::lifecycle::{AnyDataSource, AnyResource, decode_nullable, validate_with};
use crate::list::AnyList;
use crate::private::Private;
use crate::proto::{
    self, ApplyRequest, ApplyResponse, ConfigRequest, ConfigureRequest, DiagnosticsResponse, DynamicValue, Empty,
    IdentityData, IdentitySchemasResponse, ImportRequest, ImportResponse, ImportedResource, MoveRequest, MoveResponse,
    PlanRequest, PlanResponse, ReadRequest, ReadResponse, StateResponse, UpgradeRequest, ValidateProviderRequest,
    ValidateProviderResponse, ValidateResourceRequest,
};
use crate::schema::Schemas;
use crate::{Block, Context, Diagnostic, Diagnostics, Foreign, Provider, Result, identity, migration};

pub struct Service<P> {
    provider: Arc<P>,
    pub resources: BTreeMap<&'static str, Box<dyn AnyResource<P>>>,
    pub data_sources: BTreeMap<&'static str, Box<dyn AnyDataSource<P>>>,
    pub actions: BTreeMap<&'static str, Box<dyn AnyAction<P>>>,
    pub lists: BTreeMap<&'static str, Box<dyn AnyList<P>>>,
    /// The resource types that have an identity.
    pub identified: BTreeSet<&'static str>,
    stop: CancellationToken,
    /// Ends with `stop`, and already at the signal that will lead the client to ask for it.
    pub interrupted: CancellationToken,
}

impl<P: Provider> Service<P> {
    pub fn new(provider: P) -> Self {
        let stop = CancellationToken::new();
        Self {
            provider: Arc::new(provider),
            resources: BTreeMap::new(),
            data_sources: BTreeMap::new(),
            actions: BTreeMap::new(),
            lists: BTreeMap::new(),
            identified: BTreeSet::new(),
            interrupted: stop.child_token(),
            stop,
        }
    }

    /// Built on demand: a process is asked at most once, and most are never asked.
    pub fn schemas(&self) -> Schemas {
        Schemas {
            provider: P::Config::schema(),
            resources: self
                .resources
                .iter()
                .map(|(name, resource)| (*name, resource.schema(self.identified.contains(name))))
                .collect(),
            data_sources: self.data_sources.iter().map(|(name, source)| (*name, source.schema())).collect(),
            actions: self.actions.iter().map(|(name, action)| (*name, action.schema())).collect(),
            lists: self.lists.iter().map(|(name, list)| (*name, list.schema())).collect(),
        }
    }

    pub fn identity_schemas(&self) -> IdentitySchemasResponse {
        let schemas = self.identified.iter().map(|name| ((*name).to_owned(), identity::schema()));
        IdentitySchemasResponse { schemas: schemas.collect() }
    }

    pub fn stop(&self) -> Empty {
        self.stop.cancel();
        Empty {}
    }

    pub async fn validate_provider(&self, request: ValidateProviderRequest) -> ValidateProviderResponse {
        let check = || validate_with(&request.config, |config, found| self.provider.validate(config, found));
        ValidateProviderResponse { diagnostics: findings(check).await }
    }

    pub async fn configure(&self, request: ConfigureRequest) -> DiagnosticsResponse {
        let cx = self.context(&[]);
        let call =
            async { self.provider.configure(decode_nullable(&request.config)?.unwrap_or_default(), cx.stop()).await };
        let (_, diagnostics) = settle(&cx, call).await;
        DiagnosticsResponse { diagnostics }
    }

    pub async fn validate_resource(&self, request: ValidateResourceRequest) -> DiagnosticsResponse {
        DiagnosticsResponse { diagnostics: findings(|| self.resource(&request.type_name)?.validate(&request)).await }
    }

    pub async fn upgrade(&self, request: UpgradeRequest) -> StateResponse {
        let call = async { self.resource(&request.type_name)?.upgrade(&self.provider, &request) };
        let (state, diagnostics) = settle(&self.context(&[]), call).await;
        StateResponse { state, diagnostics }
    }

    pub async fn read(&self, request: ReadRequest) -> ReadResponse {
        let cx = self.context(&request.private);
        let call = async { self.resource(&request.type_name)?.read(&cx, &request.current_state).await };
        let (state, diagnostics) = settle(&cx, call).await;
        let new_state = state.or(Some(request.current_state));
        let new_identity = self.identity(&request.type_name, new_state.as_ref());
        ReadResponse { new_state, diagnostics, private: cx.into_private(Private::default()), new_identity }
    }

    pub async fn plan(&self, request: PlanRequest) -> PlanResponse {
        let cx = self.context(&request.prior_private);
        let call = async { self.resource(&request.type_name)?.plan(&cx, &request).await };
        let (plan, diagnostics) = settle(&cx, call).await;
        let (planned_state, handed_on) = plan.map(|plan| (plan.state, plan.handed_on)).unzip();
        let planned_identity = self.identity(&request.type_name, planned_state.as_ref());
        let planned_private = cx.into_private(handed_on.unwrap_or_default());
        PlanResponse { planned_state, planned_private, diagnostics, planned_identity }
    }

    pub async fn apply(&self, request: ApplyRequest) -> ApplyResponse {
        let (cx, saved) = (self.context(&request.planned_private), SavedState::default());
        let call = async { self.resource(&request.type_name)?.apply(&cx, &request, &saved).await };
        let (state, diagnostics) = settle(&cx, call).await;
        let new_state = state.or_else(|| saved.take().map(Into::into)).or(Some(request.prior_state));
        let new_identity = self.identity(&request.type_name, new_state.as_ref());
        ApplyResponse { new_state, private: cx.into_private(Private::default()), diagnostics, new_identity }
    }

    pub async fn import(&self, request: ImportRequest) -> ImportResponse {
        let cx = self.context(&[]);
        let call = async {
            let id = request.identity.as_ref().map_or_else(|| Ok(request.id.clone()), identity::id_in)?;
            self.resource(&request.type_name)?.import(&cx, &id).await
        };
        let (state, diagnostics) = settle(&cx, call).await;
        let private = cx.into_private(Private::default());
        let identity = self.identity(&request.type_name, state.as_ref());
        let imported =
            state.map(|state| ImportedResource { type_name: request.type_name, state: Some(state), private, identity });
        ImportResponse { imported_resources: imported.into_iter().collect(), diagnostics }
    }

    pub async fn take_over(&self, request: MoveRequest) -> MoveResponse {
        let cx = self.context(&[]);
        let call = async {
            let state = migration::parse(&request.source_type_name, &request.source_state.json)?;
            let source =
                Foreign { address: request.source_provider_address, type_name: request.source_type_name, state };
            self.resource(&request.target_type_name)?.take_over(&cx, &source)
        };
        let (target_state, diagnostics) = settle(&cx, call).await;
        let target_identity = self.identity(&request.target_type_name, target_state.as_ref());
        MoveResponse { target_state, diagnostics, target_private: cx.into_private(Private::default()), target_identity }
    }

    pub async fn validate_data_source(&self, request: ConfigRequest) -> DiagnosticsResponse {
        let check = || self.data_source(&request.type_name)?.validate(&request.config);
        DiagnosticsResponse { diagnostics: findings(check).await }
    }

    pub async fn read_data_source(&self, request: ConfigRequest) -> StateResponse {
        let cx = self.context(&[]);
        let call = async { self.data_source(&request.type_name)?.read(&cx, &request.config).await };
        let (state, diagnostics) = settle(&cx, call).await;
        StateResponse { state, diagnostics }
    }

    /// The token is a child, so that a handler that cancels its own stops no other call.
    fn context(&self, private: &[u8]) -> Context<P> {
        Context::new(Arc::clone(&self.provider), self.stop.child_token(), private)
    }

    fn identity(&self, name: &str, state: Option<&DynamicValue>) -> Option<IdentityData> {
        state.filter(|_| self.identified.contains(name)).and_then(identity::of)
    }

    pub fn resource(&self, name: &str) -> Result<&dyn AnyResource<P>> {
        self.resources.get(name).map(Box::as_ref).ok_or_else(|| undeclared("resource", name))
    }

    fn data_source(&self, name: &str) -> Result<&dyn AnyDataSource<P>> {
        self.data_sources.get(name).map(Box::as_ref).ok_or_else(|| undeclared("data source", name))
    }
}

/// Runs a call to its end: its value if it succeeded, and all that it has to tell the user.
async fn settle<P, T>(cx: &Context<P>, call: impl Future<Output = Result<T>>) -> (Option<T>, Vec<proto::Diagnostic>) {
    let outcome = catch_panic(call).await;
    let mut diagnostics = cx.take_warnings();
    let value = outcome.map_err(|failure| diagnostics.extend(failure)).ok();
    if value.is_none() && !diagnostics.has_errors() {
        // The client would take the fallback state for a success.
        diagnostics.push(Diagnostic::error("The provider failed without a reason", REPORT_BUG));
    }
    (value, diagnostics.into())
}

/// Runs a validation, whose findings and whose failure are both only diagnostics.
async fn findings(check: impl FnOnce() -> Result<Diagnostics>) -> Vec<proto::Diagnostic> {
    let (Ok(diagnostics) | Err(diagnostics)) = catch_panic(async { check() }).await;
    diagnostics.into()
}

async fn catch_panic<T>(call: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(call).catch_unwind().await.unwrap_or_else(|payload| Err(panicked(payload.as_ref())))
}

const REPORT_BUG: &str = "This is a bug in the provider. Please report it.";

fn panicked(payload: &(dyn Any + Send)) -> Diagnostics {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("(no message)");
    Diagnostic::error("The provider panicked", format!("{message}\n\n{REPORT_BUG}")).into()
}

fn undeclared(kind: &str, name: &str) -> Diagnostics {
    Diagnostic::error(format!("Unknown {kind} type"), format!("This provider has no {kind} `{name}`.")).into()
}
