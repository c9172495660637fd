//! Claims.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Shared, addressed, done, made_or_found};
use crate::api::{Claim, Demand, Fault, Page, Paging, Reply};
use crate::server::body::Body;
use crate::server::guard::{Operator, Params, Reader, Scope};
use crate::service::Zone;

pub(super) fn all() -> OpenApiRouter<Arc<Zone>> {
    OpenApiRouter::new().routes(routes!(list_claims)).routes(routes!(put_claim, get_claim, delete_claim))
}

/// The claims on this zone's own hosts.
#[utoipa::path(
    get,
    path = "/claims",
    tag = "claims",
    security(("token" = ["reader"])),
    params(Scope, Paging),
    responses((status = 200, description = "A page, by id.", body = Page<Claim>)),
)]
async fn list_claims(
    State(zone): Shared,
    Reader(caller): Reader,
    Params(paging): Params<Paging>,
) -> Reply<Json<Page<Claim>>> {
    addressed(&zone, &caller, zone.claims(&caller, &paging).await)
}

/// Reserves room on one host, here or below.
///
/// A repeat renews the claim where it is, and takes or frees the difference if its size has changed.
#[utoipa::path(
    put,
    path = "/claims/{id}",
    tag = "claims",
    security(("token" = ["operator"])),
    params(("id" = String, Path, description = "The caller's id for it."), Scope),
    request_body = Demand,
    responses((status = 201, description = "It is stored.", body = Claim), (status = 200, description = "It was there already.", body = Claim), (status = 409, description = "Nothing fits.", body = Fault)),
)]
async fn put_claim(
    State(zone): Shared,
    Operator(caller): Operator,
    Path(id): Path<String>,
    Body(demand): Body<Demand>,
) -> Reply<(StatusCode, Json<Claim>)> {
    let granted = zone.put_claim(&caller, &id, demand).await;
    let status = made_or_found(matches!(granted, Ok((_, true))));
    Ok((status, addressed(&zone, &caller, granted.map(|(claim, _)| claim))?))
}

/// One claim, which may be a VM's.
#[utoipa::path(
    get,
    path = "/claims/{id}",
    tag = "claims",
    security(("token" = ["reader"])),
    params(("id" = String, Path, description = "The caller's id for it."), Scope),
    responses((status = 200, description = "The claim.", body = Claim)),
)]
async fn get_claim(State(zone): Shared, Reader(caller): Reader, Path(id): Path<String>) -> Reply<Json<Claim>> {
    addressed(&zone, &caller, zone.claim(&caller, &id).await)
}

/// Ends a claim that no VM has taken over.
#[utoipa::path(
    delete,
    path = "/claims/{id}",
    tag = "claims",
    security(("token" = ["operator"])),
    params(("id" = String, Path, description = "The caller's id for it."), Scope),
    responses((status = 204, description = "It has ended.")),
)]
async fn delete_claim(State(zone): Shared, Operator(caller): Operator, Path(id): Path<String>) -> Reply<StatusCode> {
    done(zone.delete_claim(&caller, &id).await)
}
