//! VMs and their jobs.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use glebe_vm::plan::Plan;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Shared, addressed, done};
use crate::api::{
    Action, ActionRequest, Adopted, AdoptionRequest, Code, DeletionCheck, Fault, Handover, Holding, Job, JobQuery,
    Paging, PlanRequest, Reply, VmPage, VmQuery, VmRequest, VmView, check_word,
};
use crate::server::body::Body;
use crate::server::guard::{Admin, Operator, Params, Reader, Scope, Way};
use crate::service::{Caller, Zone};

pub(super) type Accepted = Reply<(StatusCode, Json<Job>)>;

pub(super) fn accepted(zone: &Zone, caller: &Caller, job: Reply<Job>) -> Accepted {
    Ok((StatusCode::ACCEPTED, addressed(zone, caller, job)?))
}

pub(super) fn all() -> OpenApiRouter<Arc<Zone>> {
    OpenApiRouter::new()
        .routes(routes!(list_vms))
        .routes(routes!(put_vm, get_vm, delete_vm))
        .routes(routes!(act))
        .routes(routes!(plan))
        .routes(routes!(plan_deletion))
        .routes(routes!(confirm))
        .routes(routes!(withdraw))
        .routes(routes!(forget))
        .routes(routes!(adopt))
        .routes(routes!(get_job, cancel_job))
}

/// The VMs that this zone manages. One whose zone does not answer is listed without a summary.
///
/// Without a project, they are followed by all other VMs of the sites in the tree, which are marked `unmanaged`.
#[utoipa::path(
    get,
    path = "/vms",
    tag = "vms",
    security(("token" = ["reader"])),
    params(Scope, Way, VmQuery, Paging),
    responses((status = 200, description = "A page, by id.", body = VmPage)),
)]
async fn list_vms(
    State(zone): Shared,
    Reader(caller): Reader,
    Params(query): Params<VmQuery>,
    Params(paging): Params<Paging>,
) -> Reply<Json<VmPage>> {
    addressed(&zone, &caller, zone.vms(&caller, &query, &paging).await)
}

/// Places and makes a VM, or changes it.
///
/// If the id is new and the project has an unfinished VM of that name, the job takes that one up. One that was begun
/// with a `glebe-owner` header is taken up only with the same.
#[utoipa::path(
    put,
    path = "/vms/{id}",
    tag = "vms",
    security(("token" = ["operator"])),
    params(("id" = String, Path, description = "The VM's id, which its maker chose."), Scope),
    request_body = VmRequest,
    responses((status = 202, description = "The job that does it.", body = Job)),
)]
async fn put_vm(
    State(zone): Shared,
    Operator(caller): Operator,
    Path(id): Path<String>,
    Body(request): Body<VmRequest>,
) -> Accepted {
    accepted(&zone, &caller, zone.put_vm(&caller, &id, request).await)
}

/// One VM, as its site shows it now.
///
/// Only a fault with the code `deleted` means that it is gone. While its zone does not answer, the status is 503.
#[utoipa::path(
    get,
    path = "/vms/{id}",
    tag = "vms",
    security(("token" = ["reader"])),
    params(("id" = String, Path, description = "The VM's id, which its maker chose."), Scope, Way),
    responses((status = 200, description = "The VM.", body = VmView)),
)]
async fn get_vm(State(zone): Shared, Reader(caller): Reader, Path(id): Path<String>) -> Reply<Json<VmView>> {
    addressed(&zone, &caller, zone.vm(&caller, &id).await)
}

/// The action `delete`, with its defaults.
#[utoipa::path(
    delete,
    path = "/vms/{id}",
    tag = "vms",
    security(("token" = ["operator"])),
    params(("id" = String, Path, description = "The VM's id, which its maker chose."), Scope),
    responses((status = 202, description = "The job that does it.", body = Job)),
)]
async fn delete_vm(State(zone): Shared, Operator(caller): Operator, Path(id): Path<String>) -> Accepted {
    accepted(&zone, &caller, zone.act(&caller, &id, Action::Delete, ActionRequest::default()).await)
}

/// Starts, stops, moves or deletes a VM.
#[utoipa::path(
    post,
    path = "/vms/{id}/{action}",
    tag = "vms",
    security(("token" = ["operator"])),
    params(("id" = String, Path, description = "The VM's id, which its maker chose."), Scope, ("action" = Action, Path, description = "What to do.")),
    request_body = Option<ActionRequest>,
    responses((status = 202, description = "The job that does it.", body = Job)),
)]
async fn act(
    State(zone): Shared,
    Operator(caller): Operator,
    Path((id, word)): Path<(String, String)>,
    Body(request): Body<ActionRequest>,
) -> Accepted {
    let unknown =
        |_| Fault::new(Code::Unknown, format!("there is no action `{word}`")).with_hint("`/openapi.json` lists them.");
    let action = serde_json::from_value(word.as_str().into()).map_err(unknown)?;
    accepted(&zone, &caller, zone.act(&caller, &id, action, request).await)
}

/// What it takes to bring a VM to a spec. Nothing is written.
#[utoipa::path(
    post,
    path = "/vms/{id}/plan",
    tag = "vms",
    security(("token" = ["reader"])),
    params(("id" = String, Path, description = "The VM's id, which its maker chose."), Scope),
    request_body = PlanRequest,
    responses((status = 200, description = "The steps, whose changes can be sent as `announced`.", body = PlanSchema)),
)]
async fn plan(
    State(zone): Shared,
    Reader(caller): Reader,
    Path(id): Path<String>,
    Body(request): Body<PlanRequest>,
) -> Reply<Json<Plan>> {
    zone.plan(&caller, &id, request).await.map(Json)
}

/// Checks that a VM can be deleted. Nothing is written.
#[utoipa::path(
    post,
    path = "/vms/{id}/plan-deletion",
    tag = "vms",
    security(("token" = ["reader"])),
    params(("id" = String, Path, description = "The VM's id, which its maker chose."), Scope),
    request_body = Option<DeletionCheck>,
    responses((status = 204, description = "It can.")),
)]
async fn plan_deletion(
    State(zone): Shared,
    Reader(caller): Reader,
    Path(id): Path<String>,
    Body(request): Body<DeletionCheck>,
) -> Reply<StatusCode> {
    done(zone.check_deletion(&caller, &id, request).await)
}

/// Says that the maker of a provisional VM knows its id.
#[utoipa::path(
    post,
    path = "/vms/{id}/confirm",
    tag = "vms",
    security(("token" = ["operator"])),
    params(("id" = String, Path, description = "The VM's id, which its maker chose."), Scope),
    responses((status = 204, description = "Nobody can take it up by name any more.")),
)]
async fn confirm(State(zone): Shared, Operator(caller): Operator, Path(id): Path<String>) -> Reply<StatusCode> {
    done(zone.confirm(&caller, &id).await)
}

/// Between zones: asks whether a VM that was sent has arrived, and bars it if not.
#[utoipa::path(
    post,
    path = "/vms/{id}/withdraw",
    tag = "vms",
    security(("token" = ["operator"])),
    params(("id" = String, Path, description = "The VM's id, which its maker chose."), Scope),
    request_body = Handover,
    responses((status = 200, description = "The answer, which is final.", body = Holding)),
)]
async fn withdraw(
    State(zone): Shared,
    Operator(caller): Operator,
    Path(id): Path<String>,
    Body(handover): Body<Handover>,
) -> Reply<Json<Holding>> {
    check_word("a ticket", &handover.ticket)?;
    zone.withdraw(&caller, &id, &handover).await.map(Json)
}

/// Counts a VM as gone without touching it, as when its zone is lost for good.
#[utoipa::path(
    post,
    path = "/vms/{id}/forget",
    tag = "vms",
    security(("token" = ["admin"])),
    params(("id" = String, Path, description = "The VM's id, which its maker chose."), Scope),
    responses((status = 204, description = "Its name is free.")),
)]
async fn forget(State(zone): Shared, Admin(caller): Admin, Path(id): Path<String>) -> Reply<StatusCode> {
    done(zone.forget(&caller, &id).await)
}

/// Takes a VM that the zone does not manage into a project. Nothing is written to its site, and it may be repeated.
#[utoipa::path(
    post,
    path = "/vms/{id}/adopt",
    tag = "vms",
    security(("token" = ["operator"])),
    params(("id" = String, Path, description = "The id that the VM is listed with."), Scope, Way),
    request_body = Option<AdoptionRequest>,
    responses((status = 200, description = "The zone manages it.", body = Adopted)),
)]
async fn adopt(
    State(zone): Shared,
    Operator(caller): Operator,
    Path(id): Path<String>,
    Body(request): Body<AdoptionRequest>,
) -> Reply<Json<Adopted>> {
    Box::pin(zone.adopt(&caller, &id, request.known_as)).await.map(Json)
}

/// How far a job is.
#[utoipa::path(
    get,
    path = "/vms/{id}/jobs/{job}",
    tag = "vms",
    security(("token" = ["reader"])),
    params(("id" = String, Path, description = "The VM's id, which its maker chose."), Scope, ("job" = String, Path, description = "The job's id."), JobQuery),
    responses((status = 200, description = "The job.", body = Job)),
)]
async fn get_job(
    State(zone): Shared,
    Reader(caller): Reader,
    Path((id, job)): Path<(String, String)>,
    Params(query): Params<JobQuery>,
) -> Reply<Json<Job>> {
    addressed(&zone, &caller, zone.job(&caller, &id, &job, &query, false).await)
}

/// Asks a job to stop after the write that it is making.
#[utoipa::path(
    delete,
    path = "/vms/{id}/jobs/{job}",
    tag = "vms",
    security(("token" = ["operator"])),
    params(("id" = String, Path, description = "The VM's id, which its maker chose."), Scope, ("job" = String, Path, description = "The job's id.")),
    responses((status = 200, description = "The job, which may still run.", body = Job)),
)]
async fn cancel_job(
    State(zone): Shared,
    Operator(caller): Operator,
    Path((id, job)): Path<(String, String)>,
) -> Reply<Json<Job>> {
    addressed(&zone, &caller, zone.job(&caller, &id, &job, &JobQuery::default(), true).await)
}

/// The steps that bring a VM to its spec, in order.
#[derive(utoipa::ToSchema)]
#[schema(as = Plan)]
#[expect(dead_code, reason = "it only describes the reply")]
struct PlanSchema {
    /// Empty if the VM matches.
    steps: Vec<StepSchema>,
}

/// One action and what it means to the user.
#[derive(utoipa::ToSchema)]
#[schema(as = Step)]
#[expect(dead_code, reason = "it only describes the reply")]
struct StepSchema {
    /// What the platform does. Its form is Glebe's own, and not for other programs.
    action: serde_json::Value,
    /// Empty for a step that only serves others, such as setting a mark.
    changes: Vec<glebe_vm::plan::Change>,
}
