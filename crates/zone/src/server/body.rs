//! Reads a request's JSON within the limits that all bodies share.

use std::time::Duration;

use axum::extract::{FromRequest, Request};
use axum::http::header::CONTENT_LENGTH;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::api::{Code, Fault, LARGEST_BODY, Reply};

const PATIENCE: Duration = Duration::from_secs(30);
/// Every JSON reader holds this exactly, and no sum or multiple of such sizes overflows.
const GREATEST_NUMBER: f64 = (1_u64 << 53) as f64;
/// No VM has this many of anything, and the planner compares lists pair by pair.
const LONGEST_LIST: usize = 1024;
/// A site is asked about each entry of these.
const SHORTER_LISTS: [(&str, usize); 3] = [("nics", 64), ("groups", 64), ("disks", 256)];
/// A name that is unknown is compared with every known one.
const LONGEST_NAME: usize = 1024;
/// The fields that are passed on as they are. Only the body's size limits them.
const FREE_TEXTS: [&str; 8] =
    ["ca", "comment", "description", "ignition", "ports_unread", "sentence", "ssh_keys", "user_data"];
/// So much of each body is not counted, so that large ones cannot keep ordinary requests out.
const SMALL_BODY: usize = 16 << 10;
/// The bytes that all bodies may have beyond that while they arrive.
static ROOM: Semaphore = Semaphore::const_new(32 << 20);

/// A body, or a [`Fault`] that says where it is wrong. An empty one is an empty object.
pub(super) struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Body<T> {
    type Rejection = Fault;

    async fn from_request(request: Request, _: &S) -> Reply<Self> {
        let bytes = read_in_time(request).await?;
        let json = if bytes.is_empty() { b"{}".as_slice() } else { &bytes };
        let value =
            serde_json::from_slice(json).map_err(|error| Fault::invalid(format!("the body is not JSON: {error}")))?;
        if let Some(flaw) = flaw("", &value).or((!value.is_object()).then(|| "no object".into())) {
            return Err(Fault::invalid(format!("the body holds {flaw}")));
        }
        serde_path_to_error::deserialize(value)
            .map(Self)
            .map_err(|error| Fault::invalid(format!("the body is wrong: {error}")))
    }
}

fn too_large() -> Fault {
    Fault::new(Code::TooLarge, format!("a body may have at most {LARGEST_BODY} bytes"))
}

async fn read_in_time(request: Request) -> Reply<Vec<u8>> {
    let length = request.headers().get(CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
    if length.is_some_and(|length| length > LARGEST_BODY as u64) {
        return Err(too_large());
    }
    let read = tokio::time::timeout(PATIENCE, read(request)).await;
    read.map_err(|_| Fault::invalid("the body did not arrive in time"))?
}

async fn read(request: Request) -> Reply<Vec<u8>> {
    let (mut parts, mut bytes) = (request.into_body().into_data_stream(), Vec::new());
    let crowded = |_| Fault::new(Code::Throttled, "too many large bodies are arriving").with_hint("Try again.");
    let mut taken: SemaphorePermit<'_> = ROOM.try_acquire_many(0).map_err(crowded)?;
    while let Some(part) = parts.next().await {
        let part = part.map_err(|_| Fault::invalid("the body broke off"))?;
        let length = bytes.len() + part.len();
        if length > LARGEST_BODY {
            return Err(too_large());
        }
        let more = length.saturating_sub(SMALL_BODY) - taken.num_permits();
        taken.merge(ROOM.try_acquire_many(more as u32).map_err(crowded)?);
        bytes.extend_from_slice(&part);
    }
    Ok(bytes)
}

/// `field` is the name that `value`, or the list that it is in, stands under.
fn flaw(field: &str, value: &Value) -> Option<String> {
    let in_text = |text: &str, is_free: bool| match text {
        _ if text.contains('\0') => Some("a NUL character".into()),
        _ if text.len() > LONGEST_NAME && !is_free => {
            Some(format!("a text of more than {LONGEST_NAME} bytes in `{field}`"))
        }
        _ => None,
    };
    match value {
        Value::String(text) => in_text(text, FREE_TEXTS.contains(&field)),
        Value::Number(number) => {
            number.as_f64().is_none_or(|it| it.abs() > GREATEST_NUMBER).then(|| "a number above 2^53".into())
        }
        Value::Array(items) => {
            let most = SHORTER_LISTS.iter().find(|(name, _)| *name == field).map_or(LONGEST_LIST, |(_, most)| *most);
            let too_long = (items.len() > most).then(|| format!("a list of more than {most} entries in `{field}`"));
            too_long.or_else(|| items.iter().find_map(|item| flaw(field, item)))
        }
        Value::Object(fields) => fields.iter().find_map(|(key, it)| in_text(key, false).or_else(|| flaw(key, it))),
        Value::Null | Value::Bool(_) => None,
    }
}

/// A body as it is.
pub(super) struct Bytes(pub Vec<u8>);

impl<S: Sync> FromRequest<S> for Bytes {
    type Rejection = Fault;

    async fn from_request(request: Request, _: &S) -> Reply<Self> {
        read_in_time(request).await.map(Self)
    }
}
