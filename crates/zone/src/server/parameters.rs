//! Refuses a query parameter that a route does not have: a misspelt filter would otherwise select everything.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{MatchedPath, Query, Request, State};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::Response;
use glebe_core::text::suggest;
use utoipa::openapi::path::ParameterIn;
use utoipa::openapi::{OpenApi, RefOr};

use crate::api::{Fault, Reply};

/// A client sends its project with every request.
const EVERYWHERE: &str = "project";

/// The names that each operation of the OpenAPI document declares.
pub(super) struct Parameters(HashMap<(Method, String), Vec<String>>);

impl Parameters {
    pub fn of(document: &OpenApi) -> Self {
        let mut known = HashMap::new();
        for (path, item) in &document.paths.paths {
            let methods = [Method::GET, Method::PUT, Method::POST, Method::DELETE].into_iter();
            for (method, operation) in methods.zip([&item.get, &item.put, &item.post, &item.delete]) {
                let Some(operation) = operation else { continue };
                let declared = operation.parameters.iter().flatten().filter_map(|parameter| match parameter {
                    RefOr::T(it) if it.parameter_in == ParameterIn::Query => Some(it.name.clone()),
                    _ => None,
                });
                known.insert((method, path.clone()), declared.collect());
            }
        }
        Self(known)
    }

    pub async fn check(
        State(all): State<Arc<Self>>,
        path: MatchedPath,
        request: Request,
        next: Next,
    ) -> Reply<Response> {
        if request.uri().query().is_some()
            && let Some(known) = all.0.get(&(request.method().clone(), path.as_str().into()))
            && let Ok(Query(given)) = Query::<Vec<(String, String)>>::try_from_uri(request.uri())
            && let Some((name, _)) = given.iter().find(|(name, _)| name != EVERYWHERE && !known.contains(name))
        {
            let hint = suggest(name, known.iter().map(String::as_str));
            return Err(Fault::invalid(format!("the route has no parameter `{name}`")).with_hint(hint));
        }
        Ok(next.run(request).await)
    }
}
