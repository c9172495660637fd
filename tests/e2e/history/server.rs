//! As much of S3 as a history uses, and the services that hand out its credentials. It checks no signature.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Barrier;

/// What it makes of `If-Match` and `If-None-Match`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Conditions {
    #[default]
    Honoured,
    Ignored,
    Refused,
    NeverMet,
}

#[derive(Default)]
pub struct Contents {
    pub conditions: Conditions,
    pub is_down: bool,
    /// By their paths.
    pub objects: BTreeMap<String, Bytes>,
    /// Each request's method, target and headers.
    pub requests: Vec<String>,
    /// The next write of an archive waits here twice: to say that it has come, and to go on.
    pub gate: Option<Arc<Barrier>>,
}

pub struct Server {
    pub url: String,
    pub contents: Arc<Mutex<Contents>>,
    task: tokio::task::JoinHandle<()>,
}

impl Server {
    pub async fn start() -> Self {
        let (listener, contents) = (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::default());
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = axum::Router::new().fallback(answer).with_state(Arc::clone(&contents));
        Self { url, contents, task: tokio::spawn(async { axum::serve(listener, router).await.unwrap() }) }
    }

    /// Whether one request held all these words.
    pub fn has_seen(&self, words: &[&str]) -> bool {
        self.contents.lock().requests.iter().any(|request| words.iter().all(|word| request.contains(word)))
    }

    pub fn count(&self, shelf: &str) -> usize {
        self.contents.lock().objects.keys().filter(|path| path.contains(shelf)).count()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn tag(bytes: &[u8]) -> String {
    // An object ends with its own checksum, so that of the whole is always the same.
    format!("\"{:x}\"", crc32fast::hash(&bytes[..bytes.len().saturating_sub(4).max(1)]))
}

fn credentials(path: &str) -> Option<String> {
    let expiry = "2999-01-01T00:00:00Z";
    let role = |id: &str| json!({ "AccessKeyId": id, "SecretAccessKey": "s3cret", "Token": format!("of-{id}"), "Expiration": expiry });
    Some(match path {
        "/latest/api/token" => "ticket".into(),
        "/latest/meta-data/iam/security-credentials/" => "zone".into(),
        "/latest/meta-data/iam/security-credentials/zone" => role("INSTANCE").to_string(),
        "/container" => role("CONTAINER").to_string(),
        "/garbled" => role("TWO\nLINES").to_string(),
        "/sts" => format!(
            "<Response><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>WEB</AccessKeyId>\
             <SecretAccessKey>s3cret</SecretAccessKey><SessionToken>of-WEB</SessionToken>\
             <Expiration>{expiry}</Expiration></Credentials></AssumeRoleWithWebIdentityResult></Response>"
        ),
        _ => return None,
    })
}

async fn answer(
    State(contents): State<Arc<Mutex<Contents>>>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    Query(query): Query<BTreeMap<String, String>>,
    body: Bytes,
) -> Response {
    let path = uri.path();
    let gate = contents.lock().gate.take_if(|_| method == Method::PUT && path.contains("/archives/"));
    if let Some(gate) = gate {
        gate.wait().await;
        gate.wait().await;
    }
    let mut contents = contents.lock();
    contents.requests.push(format!("{method} {uri} {headers:?}"));
    match (credentials(path), query.get("prefix"), method) {
        (Some(text), ..) => text.into_response(),
        _ if contents.is_down => StatusCode::FORBIDDEN.into_response(),
        (_, Some(prefix), _) => contents.list(&format!("{}/", path.trim_end_matches('/')), prefix).into_response(),
        (.., Method::PUT) => contents.put(path, &headers, body),
        (.., Method::DELETE) => {
            contents.objects.remove(path);
            StatusCode::NO_CONTENT.into_response()
        }
        _ => match contents.objects.get(path) {
            Some(bytes) => ([("etag", tag(bytes))], bytes.clone()).into_response(),
            None => StatusCode::NOT_FOUND.into_response(),
        },
    }
}

impl Contents {
    fn list(&self, bucket: &str, prefix: &str) -> String {
        let entry = |(path, bytes): (&String, &Bytes)| {
            let (key, size) = (path.strip_prefix(bucket).filter(|key| key.starts_with(prefix))?, bytes.len());
            let time = "<LastModified>2020-01-01T00:00:00Z</LastModified>";
            Some(format!("<Contents><Key>{key}</Key><Size>{size}</Size>{time}</Contents>"))
        };
        format!("<ListBucketResult>{}</ListBucketResult>", self.objects.iter().filter_map(entry).collect::<String>())
    }

    fn put(&mut self, path: &str, headers: &HeaderMap, body: Bytes) -> Response {
        let old = self.objects.get(path).map(|bytes| tag(bytes));
        let matches = headers.get("if-match").map(|wanted| old.as_ref().is_some_and(|old| wanted == old));
        match (self.conditions, matches.or(headers.get("if-none-match").map(|_| old.is_none()))) {
            (Conditions::Refused, Some(_)) => StatusCode::NOT_IMPLEMENTED.into_response(),
            (Conditions::NeverMet, Some(_)) | (Conditions::Honoured, Some(false)) => {
                StatusCode::PRECONDITION_FAILED.into_response()
            }
            _ => {
                self.objects.insert(path.into(), body.clone());
                [("etag", tag(&body))].into_response()
            }
        }
    }
}
