//! Decides whether a request may come in, before its body is read, and logs how it went.
//!
//! Invariant: a handler gets its [`Caller`] only from here, by naming the role that it needs.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use axum::Json;
use axum::extract::{FromRequestParts, Query, RawPathParams, Request};
use axum::http::header::{AUTHORIZATION, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use glebe_core::Owner;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use crate::api::{
    Code, Fault, LIMITED_HEADER, OWNER_HEADER, Reply, Role, TRIED_HEADER, VIA_HEADER, ZONE_HEADER, check_word,
};
use crate::service::{Caller, Zone};

const DEEPEST_TREE: usize = 12;

/// Narrows a request to one project.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Scope {
    /// Defaults to the token's project. Without either, a request sees every project and makes things in `default`.
    #[param(pattern = "^[A-Za-z0-9_-][A-Za-z0-9._-]*$", max_length = 128)]
    project: Option<String>,
}

/// Sends a request on to one zone.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Way {
    /// The way to a zone below, such as `eu/ams`, or nothing for this one. The request is then about that zone's own sites.
    zone: Option<String>,
}

macro_rules! guards {
    ($($name:ident),+) => {$(
        pub(super) struct $name(pub Caller);

        impl FromRequestParts<Arc<Zone>> for $name {
            type Rejection = Fault;

            async fn from_request_parts(parts: &mut Parts, zone: &Arc<Zone>) -> Reply<Self> {
                admit(parts, zone, Role::$name).await.map(Self)
            }
        }
    )+};
}

guards!(Reader, Operator, Admin);

async fn admit(parts: &mut Parts, zone: &Arc<Zone>, needed: Role) -> Reply<Caller> {
    let header = |name: &str| parts.headers.get(name).and_then(|value| value.to_str().ok());
    let secret = header(AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
    let secret = secret.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, secret)| secret.trim());
    let secret =
        secret.ok_or_else(|| Fault::new(Code::Unauthenticated, "the request has no `Authorization: Bearer` header"))?;
    let (token, name) = (zone.recognise(secret).await?, &zone.settings.name);
    if let Some(seen) = parts.extensions.get::<Seen>() {
        seen.0.set(token.name.clone()).ok();
    }
    let forbidden = |message: String| Err(Fault::new(Code::Forbidden, message));
    if token.role < needed {
        return forbidden(format!(
            "that needs the role `{}`, and the token `{}` has `{}`",
            needed.word(),
            token.name,
            token.role.word()
        ));
    }
    if needed == Role::Admin && !zone.settings.allow_admin_api {
        return forbidden(format!("`allow_admin_api` is off in zone `{name}`"));
    }
    if header(ZONE_HEADER).is_some_and(|id| id != zone.id()) {
        return Err(Fault::new(
            Code::WrongZone,
            format!("zone `{name}` is not the one that was at this address before"),
        ));
    }
    let ids = |name| -> Vec<_> {
        header(name).into_iter().flat_map(|ids| ids.split(',')).map(|id| id.trim().to_owned()).collect()
    };
    let (via, tried) = (ids(VIA_HEADER), ids(TRIED_HEADER));
    via.iter().chain(&tried).try_for_each(|id| check_word("a zone's id", id))?;
    if via.len() >= DEEPEST_TREE || via.iter().any(|id| id == zone.id()) {
        return Err(Fault::new(
            Code::Loop,
            format!("the request has been in zone `{name}` already, or in too many others"),
        ));
    }
    let misspelt = || Fault::invalid(format!("`{OWNER_HEADER}` must be eight hexadecimal digits, and `p` or `u`"));
    let owner = header(OWNER_HEADER).map(|word| Owner::parse(word).ok_or_else(misspelt)).transpose()?;
    let is_limited = token.project.is_some() || header(LIMITED_HEADER).is_some();
    let Params(Way { zone: way }) = Params::from_request_parts(parts, zone).await?;
    let Params(Scope { project }) = Params::from_request_parts(parts, zone).await?;
    project.iter().try_for_each(|project| check_word("a project", project))?;
    if let Some(own) = token.project.as_ref().filter(|own| project.as_ref().is_some_and(|asked| asked != *own)) {
        return forbidden(format!("the token `{}` is limited to the project `{own}`", token.name));
    }
    let segments =
        RawPathParams::from_request_parts(parts, zone).await.map_err(|_| Fault::invalid("the path is not text"))?;
    segments.iter().try_for_each(|(key, word)| check_word(&format!("the `{key}` in the path"), word))?;
    Ok(Caller { project: project.or_else(|| token.project.clone()), token, via, tried, owner, is_limited, way })
}

/// A query string, or a [`Fault`].
pub(super) struct Params<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        if parts.uri.query().is_some_and(|query| query.contains("%00")) {
            return Err(Fault::invalid("the query holds a NUL character"));
        }
        Query::try_from_uri(&parts.uri)
            .map(|Query(params)| Self(params))
            .map_err(|error| Fault::invalid(error.body_text()))
    }
}

impl IntoResponse for Fault {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.code.status()).unwrap_or(StatusCode::BAD_GATEWAY);
        let mut response = (status, Json(&self)).into_response();
        let header = match self.code {
            Code::Unauthenticated => Some((WWW_AUTHENTICATE, "Bearer")),
            Code::Throttled | Code::Busy => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        response.headers_mut().extend(header.map(|(name, value)| (name, HeaderValue::from_static(value))));
        // A refusal's words may quote the request, and so a secret.
        response.extensions_mut().insert(Trouble(self.code, status.is_server_error().then_some(self.message)));
        response
    }
}

/// The name of the caller's token, once it is recognised.
#[derive(Clone, Default)]
struct Seen(Arc<OnceLock<String>>);

#[derive(Clone)]
struct Trouble(Code, Option<String>);

/// One line for each request. Reads that succeed are many and dull, so they are logged only in detail.
pub(super) async fn log(mut request: Request, next: Next) -> Response {
    let (method, path, seen, began) =
        (request.method().clone(), request.uri().path().to_owned(), Seen::default(), Instant::now());
    request.extensions_mut().insert(seen.clone());
    let response = next.run(request).await;
    let (status, token, ms) = (response.status().as_u16(), seen.0.get(), began.elapsed().as_secs_f64() * 1e3);
    let (ms, verb) = ((ms * 10.0).round() / 10.0, method.as_str());
    match response.extensions().get::<Trouble>() {
        Some(Trouble(code, Some(reason))) => {
            tracing::warn!(method = verb, path, status, token, ms, ?code, reason, "request")
        }
        Some(Trouble(code, None)) => tracing::info!(method = verb, path, status, token, ms, ?code, "request"),
        None if method == Method::GET => tracing::debug!(method = verb, path, status, token, ms, "request"),
        None => tracing::info!(method = verb, path, status, token, ms, "request"),
    }
    response
}
