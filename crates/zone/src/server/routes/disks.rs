//! A project's disks and images on one zone's own sites. They are made, changed and deleted by operations.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Shared, done};
use crate::api::{DiskQuery, DiskRequest, DiskView, PieceQuery, Reply, Storage};
use crate::server::body::{Body, Bytes};
use crate::server::guard::{Operator, Params, Reader, Scope, Way};
use crate::service::Zone;

pub(super) fn all() -> OpenApiRouter<Arc<Zone>> {
    OpenApiRouter::new()
        .routes(routes!(list_storage))
        .routes(routes!(list_disks))
        .routes(routes!(plan_disk))
        .routes(routes!(put_piece))
}

/// The places that hold disks.
#[utoipa::path(
    get,
    path = "/storage",
    tag = "disks",
    security(("token" = ["reader"])),
    params(Way),
    responses((status = 200, description = "All of them.", body = Vec<Storage>)),
)]
async fn list_storage(State(zone): Shared, Reader(caller): Reader) -> Reply<Json<Vec<Storage>>> {
    zone.storage(&caller).await.map(Json)
}

/// The disks that the project made, or that its VMs have or had.
#[utoipa::path(
    get,
    path = "/disks",
    tag = "disks",
    security(("token" = ["reader"])),
    params(Scope, Way, DiskQuery),
    responses((status = 200, description = "All of them.", body = Vec<DiskView>)),
)]
async fn list_disks(
    State(zone): Shared,
    Reader(caller): Reader,
    Params(query): Params<DiskQuery>,
) -> Reply<Json<Vec<DiskView>>> {
    Box::pin(zone.disks(&caller, &query)).await.map(Json)
}

/// Checks a change to a disk. Nothing is written.
#[utoipa::path(
    post,
    path = "/disks/plan",
    tag = "disks",
    security(("token" = ["reader"])),
    params(Scope, Way),
    request_body = DiskRequest,
    responses((status = 204, description = "It can be made.")),
)]
async fn plan_disk(State(zone): Shared, Reader(caller): Reader, Body(request): Body<DiskRequest>) -> Reply<StatusCode> {
    done(Box::pin(zone.check_disk(&caller, &request)).await)
}

/// Takes a piece of a file of at most 1 MiB, for the operation `put_image`.
#[utoipa::path(
    put,
    path = "/uploads/{id}",
    tag = "disks",
    security(("token" = ["operator"])),
    params(("id" = String, Path, description = "An id for the file."), Way, PieceQuery),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 204, description = "It is kept for six hours.")),
)]
async fn put_piece(
    State(zone): Shared,
    Operator(caller): Operator,
    Path(id): Path<String>,
    Params(query): Params<PieceQuery>,
    Bytes(bytes): Bytes,
) -> Reply<StatusCode> {
    done(zone.put_piece(&caller, &id, &query, bytes).await)
}
