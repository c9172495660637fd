//! Answers the RPCs of actions and of list resources, whose replies are streams.

use std::sync::Arc;

use futures_util::{Stream, StreamExt, stream};
use tokio::sync::mpsc;

use super::{Service, findings, settle, undeclared};
use crate::action::AnyAction;
use crate::list::AnyList;
use crate::proto::{ConfigRequest, DiagnosticsResponse, DynamicValue, InvokeEvent, ListEvent, ListRequest, printable};
use crate::{Diagnostic, Found, Progress, Provider, Result, identity};

/// As many as the client's own default parallelism.
const CONCURRENT_READS: usize = 10;

impl<P: Provider> Service<P> {
    pub async fn validate_action(&self, request: ConfigRequest) -> DiagnosticsResponse {
        DiagnosticsResponse {
            diagnostics: findings(|| self.action(&request.type_name)?.validate(&request.config)).await,
        }
    }

    pub async fn plan_action(&self, request: ConfigRequest) -> DiagnosticsResponse {
        let cx = self.context(&[]);
        let call = async { self.action(&request.type_name)?.plan(&cx, &request.config).await };
        DiagnosticsResponse { diagnostics: settle(&cx, call).await.1 }
    }

    /// The action is a task of its own, so that a client that drops the stream abandons no write in flight.
    pub fn invoke_action(self: Arc<Self>, request: ConfigRequest) -> impl Stream<Item = InvokeEvent> {
        let (sender, mut events) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let cx = self.context(&[]);
            let progress = Progress { events: sender.clone(), interrupted: self.interrupted.clone() };
            let call = async { self.action(&request.type_name)?.invoke(&cx, &request.config, progress).await };
            let _ = sender.send(InvokeEvent::completed(settle(&cx, call).await.1));
        });
        stream::poll_fn(move |cx| events.poll_recv(cx))
    }

    pub async fn validate_list(&self, request: ConfigRequest) -> DiagnosticsResponse {
        DiagnosticsResponse {
            diagnostics: findings(|| self.lister(&request.type_name)?.validate(&request.config)).await,
        }
    }

    /// Diagnostics come first, since the client stops listening at its limit.
    pub fn list(self: Arc<Self>, request: ListRequest) -> impl Stream<Item = ListEvent> {
        let events = async move {
            let cx = self.context(&[]);
            let call = async {
                let mut all = self.lister(&request.type_name)?.list(&cx, &request.config).await?;
                let (count, limit) = (all.len(), usize::try_from(request.limit).unwrap_or_default());
                if count > limit {
                    let summary = format!("Only {limit} of {count} matches for {} are listed", request.type_name);
                    cx.warn(Diagnostic::warning(summary, "Raise `limit` in the `list` block, or narrow the query."));
                    all.truncate(limit);
                }
                Ok(all)
            };
            let (found, diagnostics) = settle(&cx, call).await;
            let preface = (!diagnostics.is_empty()).then(|| ListEvent { diagnostics, ..ListEvent::default() });
            let request = Arc::new(request);
            let describe = move |found| Arc::clone(&self).describe(Arc::clone(&request), found);
            let results = stream::iter(found.unwrap_or_default()).map(describe).buffered(CONCURRENT_READS);
            stream::iter(preface).chain(results.flat_map(stream::iter))
        };
        stream::once(events).flatten()
    }

    /// An object that has gone since it was found makes no event.
    async fn describe(self: Arc<Self>, request: Arc<ListRequest>, found: Found<DynamicValue>) -> Option<ListEvent> {
        let (state, diagnostics) = if request.include_resource_object {
            let cx = self.context(&[]);
            settle(&cx, async { self.resource(&request.type_name)?.read(&cx, &found.state).await }).await
        } else {
            (Some(found.state), Vec::new())
        };
        let identity = state.as_ref().and_then(identity::of);
        let resource_object = state.filter(|_| request.include_resource_object);
        let is_news = identity.is_some() || !diagnostics.is_empty();
        is_news.then_some(ListEvent { identity, display_name: printable(&found.name), resource_object, diagnostics })
    }

    fn action(&self, name: &str) -> Result<&dyn AnyAction<P>> {
        self.actions.get(name).map(Box::as_ref).ok_or_else(|| undeclared("action", name))
    }

    fn lister(&self, name: &str) -> Result<&dyn AnyList<P>> {
        self.lists.get(name).map(Box::as_ref).ok_or_else(|| undeclared("list resource", name))
    }
}
