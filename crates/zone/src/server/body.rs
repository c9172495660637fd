//! Reads a request's JSON within the limits that all bodies share.

use std::time::Duration;

use axum::extract::{FromRequest, Request};
use axum::http::header::CONTENT_LENGTH;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::api::{Code, Fault, LARGEST_BODY, Reply};

const PATIENCE: Duration = Duration::from_secs(30);
/// Every JSON reader holds this exactly, and no sum or multiple of such sizes overflows.
const GREATEST_NUMBER: f64 = (1_u64 << 53) as f64;
/// No VM has this many of anything, and the planner compares lists pair by pair.
const LONGEST_LIST: usize = 1024;

/// A body, or a [`Fault`] that says where it is wrong. An empty one is an empty object.
pub(super) struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Body<T> {
    type Rejection = Fault;

    async fn from_request(request: Request, _: &S) -> Reply<Self> {
        let too_large = || Fault::new(Code::TooLarge, format!("a body may have at most {LARGEST_BODY} bytes"));
        let length = request.headers().get(CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
        if length.is_some_and(|length| length > LARGEST_BODY as u64) {
            return Err(too_large());
        }
        let read = tokio::time::timeout(PATIENCE, axum::body::to_bytes(request.into_body(), LARGEST_BODY)).await;
        let bytes = read.map_err(|_| Fault::invalid("the body did not arrive in time"))?.map_err(|_| too_large())?;
        let json = if bytes.is_empty() { b"{}".as_slice() } else { &bytes };
        let value =
            serde_json::from_slice(json).map_err(|error| Fault::invalid(format!("the body is not JSON: {error}")))?;
        if let Some(flaw) = flaw(&value).or((!value.is_object()).then_some("no object")) {
            return Err(Fault::invalid(format!("the body holds {flaw}")));
        }
        serde_path_to_error::deserialize(value)
            .map(Self)
            .map_err(|error| Fault::invalid(format!("the body is wrong: {error}")))
    }
}

fn flaw(value: &Value) -> Option<&'static str> {
    let in_text = |text: &str| text.contains('\0').then_some("a NUL character");
    match value {
        Value::String(text) => in_text(text),
        Value::Number(number) => {
            number.as_f64().is_none_or(|it| it.abs() > GREATEST_NUMBER).then_some("a number above 2^53")
        }
        Value::Array(items) if items.len() > LONGEST_LIST => Some("a list of more than 1024 entries"),
        Value::Array(items) => items.iter().find_map(flaw),
        Value::Object(fields) => fields.iter().find_map(|(key, value)| in_text(key).or_else(|| flaw(value))),
        Value::Null | Value::Bool(_) => None,
    }
}

/// A body as it is.
pub(super) struct Bytes(pub Vec<u8>);

impl<S: Sync> FromRequest<S> for Bytes {
    type Rejection = Fault;

    async fn from_request(request: Request, _: &S) -> Reply<Self> {
        Ok(Self(axum::body::to_bytes(request.into_body(), LARGEST_BODY).await.map_err(|_| Fault::invalid("x"))?.into()))
    }
}
