//! A VM's snapshots and its console.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use glebe_vm::Reversion;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::vms::{Accepted, accepted};
use super::{Shared, done};
use crate::api::{
    ConsoleFile, Job, Reply, ReversionCheck, SnapshotCheck, SnapshotQuery, SnapshotRequest, SnapshotView,
};
use crate::server::body::Body;
use crate::server::guard::{Operator, Params, Reader, Scope};
use crate::service::Zone;

pub(super) fn all() -> OpenApiRouter<Arc<Zone>> {
    OpenApiRouter::new()
        .routes(routes!(list_snapshots, order_snapshot))
        .routes(routes!(plan_snapshot))
        .routes(routes!(plan_revert))
        .routes(routes!(open_console))
}

/// A VM's snapshots.
#[utoipa::path(
    get,
    path = "/vms/{id}/snapshots",
    tag = "vms",
    security(("token" = ["reader"])),
    params(("id" = String, Path, description = "The VM's id."), Scope, SnapshotQuery),
    responses((status = 200, description = "All of them.", body = Vec<SnapshotView>)),
)]
async fn list_snapshots(
    State(zone): Shared,
    Reader(caller): Reader,
    Path(id): Path<String>,
    Params(query): Params<SnapshotQuery>,
) -> Reply<Json<Vec<SnapshotView>>> {
    zone.snapshots(&caller, &id, &query).await.map(Json)
}

/// Takes or deletes a snapshot, or puts the VM back to one.
#[utoipa::path(
    post,
    path = "/vms/{id}/snapshots",
    tag = "vms",
    security(("token" = ["operator"])),
    params(("id" = String, Path, description = "The VM's id."), Scope),
    request_body = SnapshotRequest,
    responses((status = 202, description = "The job that does it.", body = Job)),
)]
async fn order_snapshot(
    State(zone): Shared,
    Operator(caller): Operator,
    Path(id): Path<String>,
    Body(request): Body<SnapshotRequest>,
) -> Accepted {
    accepted(&zone, &caller, zone.order_snapshot(&caller, &id, request).await)
}

/// Checks that a snapshot can be taken. Nothing is written.
#[utoipa::path(
    post,
    path = "/vms/{id}/plan-snapshot",
    tag = "vms",
    security(("token" = ["reader"])),
    params(("id" = String, Path, description = "The VM's id."), Scope),
    request_body = Option<SnapshotCheck>,
    responses((status = 204, description = "It can.")),
)]
async fn plan_snapshot(
    State(zone): Shared,
    Reader(caller): Reader,
    Path(id): Path<String>,
    Body(check): Body<SnapshotCheck>,
) -> Reply<StatusCode> {
    done(zone.check_snapshot(&caller, &id, check).await)
}

/// What putting a VM back to a snapshot would lose. Nothing is written.
#[utoipa::path(
    post,
    path = "/vms/{id}/plan-revert",
    tag = "vms",
    security(("token" = ["reader"])),
    params(("id" = String, Path, description = "The VM's id."), Scope),
    request_body = ReversionCheck,
    responses((status = 200, description = "The losses, which can be sent as the order `revert`.", body = Reversion)),
)]
async fn plan_revert(
    State(zone): Shared,
    Reader(caller): Reader,
    Path(id): Path<String>,
    Body(check): Body<ReversionCheck>,
) -> Reply<Json<Reversion>> {
    zone.plan_reversion(&caller, &id, check).await.map(Json)
}

/// Opens a running guest's screen, on oVirt.
#[utoipa::path(
    post,
    path = "/vms/{id}/console",
    tag = "vms",
    security(("token" = ["operator"])),
    params(("id" = String, Path, description = "The VM's id."), Scope),
    responses((status = 200, description = "The way to it.", body = ConsoleFile)),
)]
async fn open_console(
    State(zone): Shared,
    Operator(caller): Operator,
    Path(id): Path<String>,
) -> Reply<Json<ConsoleFile>> {
    zone.console(&caller, &id).await.map(Json)
}
