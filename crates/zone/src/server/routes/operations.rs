//! The hosts of a zone's sites, and the work on sites that is about no single VM.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use glebe_vm::{Departure, HostSummary};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Shared;
use super::vms::{Accepted, accepted};
use crate::api::{DrainCheck, Job, JobQuery, OperationRequest, Reply};
use crate::server::body::Body;
use crate::server::guard::{Operator, Params, Reader, Scope, Way};
use crate::service::Zone;

pub(super) fn all() -> OpenApiRouter<Arc<Zone>> {
    OpenApiRouter::new().routes(routes!(list_site_hosts)).routes(routes!(plan_drain)).routes(routes!(
        put_operation,
        get_operation,
        cancel_operation
    ))
}

/// The hosts of one zone's own sites, as those show them now.
#[utoipa::path(
    get,
    path = "/site-hosts",
    tag = "hosts",
    security(("token" = ["reader"])),
    params(Way),
    responses((status = 200, description = "All of them.", body = Vec<HostSummary>)),
)]
async fn list_site_hosts(State(zone): Shared, Reader(caller): Reader) -> Reply<Json<Vec<HostSummary>>> {
    zone.site_hosts(&caller).await.map(Json)
}

/// Where each VM of a host would go. Nothing is written.
#[utoipa::path(
    post,
    path = "/site-hosts/plan-drain",
    tag = "hosts",
    security(("token" = ["reader"])),
    params(Way),
    request_body = DrainCheck,
    responses((status = 200, description = "An entry for each VM.", body = Vec<Departure>)),
)]
async fn plan_drain(
    State(zone): Shared,
    Reader(caller): Reader,
    Body(check): Body<DrainCheck>,
) -> Reply<Json<Vec<Departure>>> {
    Box::pin(zone.plan_drain(&caller, &check)).await.map(Json)
}

/// Carries out one step of a drain, or work on a disk.
#[utoipa::path(
    put,
    path = "/operations/{id}",
    tag = "hosts",
    security(("token" = ["operator"])),
    params(("id" = String, Path, description = "An id for its job. A request that repeats one gets that job."), Scope, Way),
    request_body = OperationRequest,
    responses((status = 202, description = "The job that does it.", body = Job)),
)]
async fn put_operation(
    State(zone): Shared,
    Operator(caller): Operator,
    Path(id): Path<String>,
    Body(request): Body<OperationRequest>,
) -> Accepted {
    accepted(&zone, &caller, zone.put_operation(&caller, &id, request).await)
}

/// How far an operation is.
#[utoipa::path(
    get,
    path = "/operations/{id}",
    tag = "hosts",
    security(("token" = ["reader"])),
    params(("id" = String, Path, description = "An id for its job. A request that repeats one gets that job."), Scope, Way, JobQuery),
    responses((status = 200, description = "Its job.", body = Job)),
)]
async fn get_operation(
    State(zone): Shared,
    Reader(caller): Reader,
    Path(id): Path<String>,
    Params(query): Params<JobQuery>,
) -> Reply<Json<Job>> {
    zone.operation(&caller, &id, &query, false).await.map(Json)
}

/// Asks an operation to stop.
#[utoipa::path(
    delete,
    path = "/operations/{id}",
    tag = "hosts",
    security(("token" = ["operator"])),
    params(("id" = String, Path, description = "An id for its job. A request that repeats one gets that job."), Scope, Way),
    responses((status = 200, description = "Its job, which may still run.", body = Job)),
)]
async fn cancel_operation(State(zone): Shared, Operator(caller): Operator, Path(id): Path<String>) -> Reply<Json<Job>> {
    zone.operation(&caller, &id, &JobQuery::default(), true).await.map(Json)
}
