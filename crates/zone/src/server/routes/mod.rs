//! The routes. The OpenAPI document is made from the same declarations.

mod access;
mod claims;
mod disks;
mod operations;
mod quotas;
mod snapshots;
mod vms;
mod watching;
mod zones;

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router, middleware};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::parameters::Parameters;
use super::{guard, page};
use crate::api::{Action, Code, Fault, Located, Reply};
use crate::service::{Caller, Zone};

type Shared = State<Arc<Zone>>;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Glebe zone",
        version = "1",
        description = "One API over a tree of sites. Each operation's security names the least role that may call it.",
        license(name = "Apache-2.0"),
    ),
    components(schemas(Fault, Action))
)]
struct Document;

fn declared() -> (Router<Arc<Zone>>, utoipa::openapi::OpenApi) {
    let v1 = OpenApiRouter::new()
        .merge(zones::all())
        .merge(claims::all())
        .merge(vms::all())
        .merge(snapshots::all())
        .merge(operations::all())
        .merge(disks::all())
        .merge(quotas::all())
        .merge(access::all())
        .merge(watching::all());
    let all = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(health))
        .merge(watching::unversioned())
        .nest("/v1", v1);
    let (router, mut document) = all.split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    let content = Content::new(Some(Ref::from_schema_name("Fault")));
    let fault = ResponseBuilder::new()
        .description("A fault. Its `code` says which.")
        .content("application/json", content)
        .build();
    for item in document.paths.paths.values_mut() {
        for operation in [&mut item.get, &mut item.put, &mut item.post, &mut item.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".into(), fault.clone().into());
        }
    }
    (router, document)
}

/// The OpenAPI document, as JSON.
pub fn openapi() -> String {
    declared().1.to_pretty_json().unwrap_or_default() + "\n"
}

pub(super) fn router(zone: Arc<Zone>) -> Router {
    let (router, document) = declared();
    let (known, document) = (Arc::new(Parameters::of(&document)), Arc::new(document));
    router
        .route_layer(middleware::from_fn_with_state(known, Parameters::check))
        .route("/openapi.json", get(move || async move { Json(document.as_ref()).into_response() }))
        .merge(page::routes())
        .fallback(async || Fault::new(Code::Unknown, "there is no such route").with_hint("`/openapi.json` lists them."))
        .method_not_allowed_fallback(async || Fault::new(Code::WrongMethod, "the route does not take that method"))
        .layer(middleware::from_fn(guard::log))
        .with_state(zone)
}

/// Whether this replica can write to its store.
#[utoipa::path(get, path = "/healthz", tag = "zones", responses((status = 200, description = "It can.", body = String)))]
async fn health(State(zone): Shared) -> Reply<&'static str> {
    // Anybody may ask, so the store's own words stay in the log of the zone's chores.
    zone.store.check().await.map(|()| "ok\n").map_err(|ailment| Fault::unavailable(ailment.words()))
}

/// A reply as the caller gets it. For a user, but not for a parent, the way to this zone itself is its name.
fn addressed<T: Located>(zone: &Zone, caller: &Caller, mut reply: Reply<T>) -> Reply<Json<T>> {
    for way in reply.ways().into_iter().filter(|way| way.is_empty() && caller.via.is_empty()) {
        way.clone_from(&zone.settings.name);
    }
    reply.map(Json)
}

fn made_or_found(is_new: bool) -> StatusCode {
    if is_new { StatusCode::CREATED } else { StatusCode::OK }
}

fn done(outcome: Reply<()>) -> Reply<StatusCode> {
    outcome.map(|()| StatusCode::NO_CONTENT)
}
