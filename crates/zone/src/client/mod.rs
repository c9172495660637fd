//! Calls one zone's API. Each method is one exchange; repeating is the caller's choice.
//!
//! Invariant: the token goes to the zone's own address and nowhere else, and is in no error.

mod calls;

use std::sync::Arc;
use std::time::Duration;

use glebe_core::profile::Profile;
use glebe_core::{Error, ErrorKind, ExposeSecret, Result, Run, SecretString};
use glebe_http::Trust;
use glebe_vm::VmSpec;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::api::{Fault, LIMITED_HEADER, Page, Paging, Reply, TRIED_HEADER, VIA_HEADER, ZONE_HEADER};
use crate::profile::Settings;

/// Long work is a job, so a reply that takes longer than this is not coming.
const REPLY_LIMIT: Duration = Duration::from_secs(75);
/// Each zone on the way waits this much less than its caller, so that the one next to a silent zone names it.
const HOP_MARGIN: Duration = Duration::from_secs(5);
const SHORTEST_LIMIT: Duration = Duration::from_secs(15);
/// While a parent waits for a read, it asks this often whether the child is alive at all, and gives that this long.
const PROBE_PAUSE: Duration = Duration::from_secs(3);
const PROBE_LIMIT: Duration = Duration::from_secs(5);
const LARGEST_REPLY: usize = 64 << 20;
const CHECK_URL: &str = "Check that `url` is the zone's address, and any proxy in front of it.";
const UPGRADE: &str = "A zone on the way runs an older Glebe. Upgrade it, or do without that setting.";

/// A way to one zone. Clones share their connections.
#[derive(Clone)]
pub struct Client {
    line: Arc<Line>,
    project: Option<String>,
    /// The id that the zone must have.
    expected: Option<String>,
    via: Vec<String>,
    tried: Vec<String>,
    /// The way to the one zone that its calls are meant for.
    way: Option<String>,
    is_limited: bool,
    limit: Duration,
}

struct Line {
    root: Url,
    http: reqwest::Client,
    token: SecretString,
    authorization: HeaderValue,
}

impl Client {
    /// The client for the zone that `profile` describes. It does not call it yet.
    pub async fn of_profile(profile: &Profile, run: &Run) -> Result<Self> {
        let missing = |field: &str| {
            Error::invalid(format!("no `{field}` is given for the zone")).with_hint("Put it in the profile.")
        };
        let url = profile.url.as_ref().ok_or_else(|| missing("url"))?;
        let Settings { token, project } = Settings::of(&profile.own);
        let token = token.ok_or_else(|| missing("token"))?.reveal(run, "token").await?;
        let client = Self::new(url, &token, Trust::of(profile)?, profile.insecure == Some(true))?;
        Ok(client.in_project(project.as_deref()))
    }

    pub(crate) fn new(url: &str, token: &SecretString, trust: Trust, insecure: bool) -> Result<Self> {
        let root = parse_url(url, insecure)?;
        let token = SecretString::from(token.expose_secret().trim());
        let mut authorization = HeaderValue::from_str(&format!("Bearer {}", token.expose_secret()))
            .ok()
            .filter(|_| !token.expose_secret().is_empty())
            .ok_or_else(|| Error::invalid("the token is empty, or holds characters that no token has"))?;
        authorization.set_sensitive(true);
        let line = Arc::new(Line { http: glebe_http::client(&root, trust)?, root, token, authorization });
        Ok(Self {
            line,
            project: None,
            expected: None,
            via: Vec::new(),
            tried: Vec::new(),
            way: None,
            is_limited: false,
            limit: REPLY_LIMIT,
        })
    }

    /// The zone's address.
    pub fn url(&self) -> &str {
        self.line.root.as_str().trim_end_matches('/')
    }

    pub(crate) fn project(&self) -> Option<&str> {
        self.project.as_deref()
    }

    pub(crate) fn in_project(&self, project: Option<&str>) -> Self {
        Self { project: project.map(Into::into), ..self.clone() }
    }

    /// Has any other zone at the address refuse every call.
    pub(crate) fn expecting(self, id: &str) -> Self {
        Self { expected: Some(id.into()), ..self }
    }

    /// For a request that has passed the zones with these ids.
    pub(crate) fn after(self, via: Vec<String>) -> Self {
        let margin = HOP_MARGIN.saturating_mul(u32::try_from(via.len()).unwrap_or(u32::MAX));
        Self { limit: REPLY_LIMIT.saturating_sub(margin).max(SHORTEST_LIMIT), via, ..self }
    }

    /// For a request that the zones with these ids have refused.
    pub(crate) fn avoiding(self, tried: Vec<String>) -> Self {
        Self { tried, ..self }
    }

    /// For the own sites of the zone at the end of `way`.
    pub(crate) fn toward(&self, way: &str) -> Self {
        Self { way: Some(way.into()), ..self.clone() }
    }

    /// For a caller whose token may be limited to a project.
    pub(crate) fn limited(self, is_limited: bool) -> Self {
        Self { is_limited, ..self }
    }

    pub(crate) fn within(self, limit: Duration) -> Self {
        Self { limit, ..self }
    }

    async fn all<T: DeserializeOwned>(&self, path: &[&str]) -> Reply<Vec<T>> {
        let (mut all, mut paging) = (Vec::new(), Paging::default());
        loop {
            let page: Page<T> = self.send(self.request(Method::GET, path)?.query(&paging)).await?;
            all.extend(page.items);
            if page.next <= paging.after {
                return Ok(all);
            }
            paging.after = page.next;
        }
    }

    async fn post<T: DeserializeOwned>(&self, path: &[&str], body: &impl Serialize) -> Reply<T> {
        self.send(self.request(Method::POST, path)?.json(body)).await
    }

    /// Asks about a spec. A zone that does not know `awaits_hardware` also lacks the checks that it switches off.
    async fn preview<T: DeserializeOwned, Body: Serialize>(
        &self,
        path: &[&str],
        mut body: Body,
        spec: fn(&mut Body) -> Option<&mut VmSpec>,
    ) -> Reply<T> {
        match self.post(path, &body).await {
            Err(fault) if fault.unknown_field() == Some("awaits_hardware") => {}
            reply => return reply,
        }
        if let Some(spec) = spec(&mut body) {
            spec.awaits_hardware = false;
        }
        self.post(path, &body).await
    }

    fn request(&self, method: Method, path: &[&str]) -> Reply<RequestBuilder> {
        let Line { root, http, authorization, .. } = self.line.as_ref();
        let url = glebe_http::join(root, ["v1"].iter().chain(path).copied())?;
        let mut request = http.request(method, url).header(AUTHORIZATION, authorization).timeout(self.limit);
        if let Some(project) = &self.project {
            request = request.query(&[("project", project)]);
        }
        if let Some(way) = &self.way {
            request = request.query(&[("zone", way)]);
        }
        if self.is_limited {
            request = request.header(LIMITED_HEADER, "1");
        }
        if let Some(id) = &self.expected {
            request = request.header(ZONE_HEADER, id);
        }
        let lists =
            [(VIA_HEADER, &self.via), (TRIED_HEADER, &self.tried)].into_iter().filter(|(_, ids)| !ids.is_empty());
        Ok(lists.fold(request, |request, (name, ids)| request.header(name, ids.join(","))))
    }

    async fn send_plain(&self, request: RequestBuilder) -> Reply<()> {
        self.send::<IgnoredAny>(request).await.map(drop)
    }

    async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Reply<T> {
        let (status, body) = Box::pin(self.exchange(request)).await.map_err(Fault::broken)?;
        let stranger = |kind, what: &str| {
            let message = format!("{} answered {status} {what}", self.line.root.authority());
            Fault::broken(Error::new(kind, message).with_hint(CHECK_URL))
        };
        if status.is_success() {
            let body = if status == StatusCode::NO_CONTENT { b"null".as_slice() } else { &body };
            return serde_json::from_slice(body).map_err(|_| stranger(ErrorKind::Failed, "with what no zone says"));
        }
        // A proxy's 404 must never read as a zone's, and whatever answers may quote the request.
        let body = String::from_utf8_lossy(&body).replace(self.line.token.expose_secret(), "(the token)");
        let fault = serde_json::from_str(&body).unwrap_or_else(|_| match status.as_u16() {
            300..400 => stranger(ErrorKind::Failed, "with a redirect, which is not followed"),
            502..=504 => stranger(ErrorKind::Unanswered, "in the zone's place"),
            _ => stranger(ErrorKind::Failed, "with what no zone says"),
        });
        Err(if fault.unknown_field().is_some() { fault.with_hint(UPGRADE) } else { fault })
    }

    async fn exchange(&self, request: RequestBuilder) -> Result<(StatusCode, Vec<u8>)> {
        let authority = self.line.root.authority();
        let on_distrust = "Give the certificate of the zone's CA, and use the host name in the zone's own certificate.";
        let broken = |error| glebe_http::broken_exchange("the zone", authority, &error, on_distrust);
        let request = request.build().map_err(broken)?;
        let is_watched = request.method() == Method::GET && !self.via.is_empty();
        let mut response = tokio::select! {
            response = self.line.http.execute(request) => response.map_err(broken)?,
            silence = self.silence(), if is_watched => return Err(silence),
        };
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            body.extend_from_slice(&chunk);
            if body.len() > LARGEST_REPLY {
                return Err(
                    Error::failed(format!("{authority} answers with more than any zone says")).with_hint(CHECK_URL)
                );
            }
        }
        Ok((response.status(), body))
    }

    /// Returns once the zone has stopped answering altogether, which tells a frozen one from one with a slow site.
    async fn silence(&self) -> Error {
        loop {
            tokio::time::sleep(PROBE_PAUSE).await;
            let Ok(url) = glebe_http::join(&self.line.root, ["healthz"]) else { continue };
            if self.line.http.get(url).timeout(PROBE_LIMIT).send().await.is_err_and(|error| error.is_timeout()) {
                let message = format!("no answer from the zone at {}", self.line.root.authority());
                return Error::new(ErrorKind::Unanswered, message);
            }
        }
    }
}

fn parse_url(text: &str, insecure: bool) -> Result<Url> {
    // The text is never quoted, in case it holds a secret.
    let invalid = |what: &str| {
        Error::invalid(format!("the zone's `url` {what}")).with_hint("It should look like https://zone.example:7440.")
    };
    let text = text.trim();
    let text = if text.contains("://") { text.to_owned() } else { format!("https://{text}") };
    let mut url = Url::parse(&text).map_err(|error| invalid("cannot be read").caused_by(error))?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
        return Err(invalid("must hold no account, query or fragment"));
    }
    let path = url.path().trim_end_matches('/').trim_end_matches("/v1").to_owned();
    url.set_path(&path);
    match url.scheme() {
        "https" => Ok(url),
        "http" if insecure || glebe_http::is_loopback(url.host_str()) => Ok(url),
        "http" => Err(invalid("would send the token in the clear; use https, or ask for `insecure`")),
        _ => Err(invalid("must begin with https://")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_spelling_finds_the_api() {
        for text in ["z.example:7440", " https://z.example:7440/ ", "https://z.example:7440/v1/"] {
            let url = glebe_http::join(&parse_url(text, false).unwrap(), ["v1", "vms"]).unwrap();
            assert_eq!(url.as_str(), "https://z.example:7440/v1/vms", "{text}");
        }
    }

    #[test]
    fn unsafe_urls_are_refused_without_being_quoted() {
        for text in
            ["https://a:s3cret@z.example", "https://z.example/?token=s3cret", "http://z.example", "file:///s3cret"]
        {
            let error = parse_url(text, false).unwrap_err().chain();
            assert!(!error.contains("s3cret"), "{error}");
        }
        assert!(parse_url("http://z.example", true).is_ok() && parse_url("http://[::1]:1", false).is_ok());
    }
}
