//! Quotas.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Shared, done};
use crate::api::{Page, Paging, Quota, QuotaView, Reply};
use crate::server::body::Body;
use crate::server::guard::{Admin, Params, Reader, Scope};
use crate::service::Zone;

pub(super) fn all() -> OpenApiRouter<Arc<Zone>> {
    OpenApiRouter::new().routes(routes!(list_quotas)).routes(routes!(put_quota, delete_quota))
}

/// The quotas, each with what its project has now.
#[utoipa::path(
    get,
    path = "/quotas",
    tag = "quotas",
    security(("token" = ["reader"])),
    params(Scope, Paging),
    responses((status = 200, description = "A page, by project.", body = Page<QuotaView>)),
)]
async fn list_quotas(
    State(zone): Shared,
    Reader(caller): Reader,
    Params(paging): Params<Paging>,
) -> Reply<Json<Page<QuotaView>>> {
    paging.cut(zone.quotas(&caller).await?, |view| &view.project).map(Json)
}

/// Sets a project's quota. What it has beyond that stays, and cannot grow.
#[utoipa::path(
    put,
    path = "/quotas/{name}",
    tag = "quotas",
    security(("token" = ["admin"])),
    params(("name" = String, Path, description = "The project.")),
    request_body = Quota,
    responses((status = 200, description = "The quota.", body = QuotaView)),
)]
async fn put_quota(
    State(zone): Shared,
    Admin(caller): Admin,
    Path(project): Path<String>,
    Body(quota): Body<Quota>,
) -> Reply<Json<QuotaView>> {
    zone.put_quota(&caller, project, quota).await.map(Json)
}

/// Lifts a project's quota.
#[utoipa::path(
    delete,
    path = "/quotas/{name}",
    tag = "quotas",
    security(("token" = ["admin"])),
    params(("name" = String, Path, description = "The project.")),
    responses((status = 204, description = "It has none.")),
)]
async fn delete_quota(State(zone): Shared, _: Admin, Path(project): Path<String>) -> Reply<StatusCode> {
    done(zone.delete_quota(&project).await)
}
