//! The zone itself, its children, and the reports of its hosts.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Shared, addressed, done, made_or_found};
use crate::api::{Child, ChildSettings, Code, Demand, Fault, Info, Page, Paging, Receipt, Reply, Report, Selection};
use crate::server::body::Body;
use crate::server::guard::{Admin, Operator, Params, Reader, Scope};
use crate::service::Zone;

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Force {
    /// Also if it holds VMs. They then answer 503.
    #[serde(default)]
    force: bool,
}

pub(super) fn all() -> OpenApiRouter<Arc<Zone>> {
    OpenApiRouter::new()
        .routes(routes!(info))
        .routes(routes!(select))
        .routes(routes!(list_children, add_child))
        .routes(routes!(get_child, change_child, delete_child))
        .routes(routes!(report))
}

/// What this zone and all below it have.
#[utoipa::path(
    get,
    path = "/zones/info",
    tag = "zones",
    security(("token" = ["reader"])),
    responses((status = 200, description = "The roll-up.", body = Info)),
)]
async fn info(State(zone): Shared, _: Reader) -> Reply<Json<Info>> {
    zone.info().await.map(Json)
}

/// Where a request would go, under which rules, and how every other zone stands.
#[utoipa::path(
    post,
    path = "/zones/select",
    tag = "zones",
    security(("token" = ["reader"])),
    params(Scope),
    request_body = Demand,
    responses((status = 200, description = "The verdicts, also if no zone would take it.", body = Selection)),
)]
async fn select(State(zone): Shared, Reader(caller): Reader, Body(demand): Body<Demand>) -> Reply<Json<Selection>> {
    addressed(&zone, &caller, zone.select(&caller, demand).await)
}

/// The children.
#[utoipa::path(
    get,
    path = "/zones",
    tag = "zones",
    security(("token" = ["reader"])),
    params(Paging),
    responses((status = 200, description = "A page, by name.", body = Page<Child>)),
)]
async fn list_children(State(zone): Shared, _: Reader, Params(paging): Params<Paging>) -> Reply<Json<Page<Child>>> {
    paging.cut(zone.child_list().await?, |child| &child.name).map(Json)
}

/// Links a child, which must answer.
#[utoipa::path(
    post,
    path = "/zones",
    tag = "zones",
    security(("token" = ["admin"])),
    request_body = ChildSettings,
    responses((status = 201, description = "It is linked.", body = Child), (status = 200, description = "It was linked so already.", body = Child)),
)]
async fn add_child(
    State(zone): Shared,
    _: Admin,
    Body(settings): Body<ChildSettings>,
) -> Reply<(StatusCode, Json<Child>)> {
    zone.add_child(settings).await.map(|(child, is_new)| (made_or_found(is_new), Json(child)))
}

/// One child.
#[utoipa::path(
    get,
    path = "/zones/{name}",
    tag = "zones",
    security(("token" = ["reader"])),
    params(("name" = String, Path, description = "What this zone calls the child.")),
    responses((status = 200, description = "The child.", body = Child)),
)]
async fn get_child(State(zone): Shared, _: Reader, Path(name): Path<String>) -> Reply<Json<Child>> {
    zone.child(&name).await.map(Json)
}

/// Changes the link to a child. It must lead to the same zone.
#[utoipa::path(
    put,
    path = "/zones/{name}",
    tag = "zones",
    security(("token" = ["admin"])),
    params(("name" = String, Path, description = "What this zone calls the child.")),
    request_body = ChildSettings,
    responses((status = 200, description = "It is changed.", body = Child)),
)]
async fn change_child(
    State(zone): Shared,
    _: Admin,
    Path(name): Path<String>,
    Body(settings): Body<ChildSettings>,
) -> Reply<Json<Child>> {
    zone.change_child(&name, settings).await.map(Json)
}

/// Removes the link to a child, and leaves the child alone.
#[utoipa::path(
    delete,
    path = "/zones/{name}",
    tag = "zones",
    security(("token" = ["admin"])),
    params(("name" = String, Path, description = "What this zone calls the child."), Force),
    responses((status = 204, description = "It is removed.")),
)]
async fn delete_child(
    State(zone): Shared,
    _: Admin,
    Path(name): Path<String>,
    Params(query): Params<Force>,
) -> Reply<StatusCode> {
    done(zone.delete_child(&name, query.force).await)
}

/// Takes what a service on a host says of itself.
#[utoipa::path(
    post,
    path = "/reports",
    tag = "zones",
    security(("token" = ["operator"])),
    request_body = Report,
    responses((status = 200, description = "It is taken.", body = Receipt)),
)]
async fn report(State(zone): Shared, Operator(caller): Operator, Body(report): Body<Report>) -> Reply<Json<Receipt>> {
    if caller.token.project.is_some() {
        return Err(Fault::new(
            Code::Forbidden,
            "hosts belong to no project, so a token that is limited to one cannot report",
        ));
    }
    zone.take_report(&report).await.map(Json)
}
