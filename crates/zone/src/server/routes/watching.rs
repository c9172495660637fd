//! What people and Prometheus look at.

use std::str::FromStr;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::http::header::{CONTENT_TYPE, USER_AGENT};
use axum::response::IntoResponse;
use glebe_history::{Chart, Span};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Shared;
use crate::api::{Code, Fault, Host, MetricsQuery, Page, Paging, Reply};
use crate::server::guard::{Params, Reader, Scope, Way};
use crate::service::Zone;

pub(super) fn all() -> OpenApiRouter<Arc<Zone>> {
    OpenApiRouter::new().routes(routes!(list_hosts)).routes(routes!(get_metrics))
}

/// Those outside `/v1`.
pub(super) fn unversioned() -> OpenApiRouter<Arc<Zone>> {
    OpenApiRouter::new().routes(routes!(scrape))
}

/// One zone's own hosts, and how full they are.
#[utoipa::path(
    get,
    path = "/hosts",
    tag = "zones",
    security(("token" = ["reader"])),
    params(Way, Paging),
    responses((status = 200, description = "A page, by id.", body = Page<Host>)),
)]
async fn list_hosts(
    State(zone): Shared,
    Reader(caller): Reader,
    Params(paging): Params<Paging>,
) -> Reply<Json<Page<Host>>> {
    zone.hosts(&caller, &paging).await.map(Json)
}

/// What a VM has used of its CPUs, memory, disks and network.
#[utoipa::path(
    get,
    path = "/vms/{id}/metrics",
    tag = "vms",
    security(("token" = ["reader"])),
    params(("id" = String, Path, description = "The VM's id, which its maker chose."), Scope, Way, MetricsQuery),
    responses((status = 200, description = "Its history, in the finest steps that reach so far back.", body = Chart)),
)]
async fn get_metrics(
    State(zone): Shared,
    Reader(caller): Reader,
    Path(id): Path<String>,
    Params(query): Params<MetricsQuery>,
    headers: HeaderMap,
) -> Reply<Json<Chart>> {
    let span = query.span.as_deref().map(Span::from_str).transpose().map_err(Fault::invalid)?.unwrap_or_default();
    let mut chart = zone.metrics(&caller, &id, span).await?;
    let agent = headers.get(USER_AGENT).map(|agent| agent.as_bytes()).unwrap_or_default();
    chart.series.retain(|&measure, _| query.wants(measure, agent));
    Ok(Json(chart))
}

/// This zone's own capacity, claims, placement latency and health, for Prometheus.
#[utoipa::path(
    get,
    path = "/metrics",
    tag = "zones",
    security(("token" = ["reader"])),
    responses((status = 200, description = "In Prometheus's text format.", body = String)),
)]
async fn scrape(State(zone): Shared, Reader(caller): Reader) -> Reply<impl IntoResponse> {
    if caller.token.project.is_some() {
        return Err(Fault::new(Code::Forbidden, "the metrics count every project, and the token is limited to one"));
    }
    Ok(([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], zone.telemetry().await?))
}
