//! Tokens.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Shared, done};
use crate::api::{Identity, NewToken, Page, Paging, Reply, Token};
use crate::server::body::Body;
use crate::server::guard::{Admin, Params, Reader};
use crate::service::Zone;

pub(super) fn all() -> OpenApiRouter<Arc<Zone>> {
    OpenApiRouter::new().routes(routes!(whoami)).routes(routes!(list_tokens, add_token)).routes(routes!(revoke_token))
}

/// Which zone this is, and what the caller's token allows.
#[utoipa::path(
    get,
    path = "/whoami",
    tag = "tokens",
    security(("token" = ["reader"])),
    responses((status = 200, description = "The zone and the token.", body = Identity)),
)]
async fn whoami(State(zone): Shared, Reader(caller): Reader) -> Json<Identity> {
    Json(Identity { id: zone.id().into(), name: zone.settings.name.clone(), token: caller.token })
}

/// The tokens that are valid.
#[utoipa::path(
    get,
    path = "/tokens",
    tag = "tokens",
    security(("token" = ["admin"])),
    params(Paging),
    responses((status = 200, description = "A page, by name.", body = Page<Token>)),
)]
async fn list_tokens(State(zone): Shared, _: Admin, Params(paging): Params<Paging>) -> Reply<Json<Page<Token>>> {
    let tokens = zone.store.tokens().await?.into_iter().map(|(_, token)| token).collect();
    paging.cut(tokens, |token| &token.name).map(Json)
}

/// Makes a token.
#[utoipa::path(
    post,
    path = "/tokens",
    tag = "tokens",
    security(("token" = ["admin"])),
    request_body = Token,
    responses((status = 201, description = "The token and its secret.", body = NewToken)),
)]
async fn add_token(State(zone): Shared, _: Admin, Body(token): Body<Token>) -> Reply<(StatusCode, Json<NewToken>)> {
    Ok((StatusCode::CREATED, Json(zone.add_token(token).await?)))
}

/// Revokes a token. Other replicas follow within about a second.
#[utoipa::path(
    delete,
    path = "/tokens/{name}",
    tag = "tokens",
    security(("token" = ["admin"])),
    params(("name" = String, Path, description = "The token's name.")),
    responses((status = 204, description = "It is revoked.")),
)]
async fn revoke_token(State(zone): Shared, Admin(caller): Admin, Path(name): Path<String>) -> Reply<StatusCode> {
    done(zone.revoke_token(&caller, &name).await)
}
