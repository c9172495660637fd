//! Writes into a disk through the image service of a host, or through the engine's proxy for it.
//!
//! Invariant: the URL is the credential, and neither it nor its ticket reaches an error.

use std::time::Duration;

use glebe_core::{Error, ErrorKind, Result, Run, retry};
use reqwest::header::{CONTENT_RANGE, CONTENT_TYPE};
use reqwest::{Method, RequestBuilder, Url};
use serde::Deserialize;
use serde_json::json;

use super::{Client, conceal, fault};

const PEER: &str = "the image service";
const PROBE_LIMIT: Duration = Duration::from_secs(15);
/// A flush waits for everything before it.
const WRITE_LIMIT: Duration = Duration::from_secs(600);
const LONGEST_REASON: usize = 200;
/// The most that one request carries where zeroes have to be sent as data.
const PLAIN_ZEROES: u64 = 8 << 20;

/// An open way into one disk. Every write can be repeated.
pub(crate) struct Channel<'a> {
    http: &'a reqwest::Client,
    url: Url,
    features: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Options {
    features: Vec<String>,
}

impl Client {
    /// The first of these URLs that answers.
    pub(crate) async fn open_channel(&self, run: &Run, urls: impl Iterator<Item = &String>) -> Result<Channel<'_>> {
        let mut reasons = Vec::new();
        for url in urls {
            match self.probe(run, url).await {
                Err(error) if error.kind() != ErrorKind::Cancelled => reasons.push(error.chain()),
                outcome => return outcome,
            }
        }
        let reasons = if reasons.is_empty() { "the engine names none".into() } else { reasons.join("; and ") };
        Err(Error::failed(format!("no image service can be used: {reasons}")).with_hint(
            "This machine must reach port 54322 of the hosts or port 54323 of the engine, and `ca_file` must cover \
             their certificates.",
        ))
    }

    async fn probe(&self, run: &Run, url: &str) -> Result<Channel<'_>> {
        let url = Url::parse(url).map_err(|error| Error::failed("its address cannot be read").caused_by(error))?;
        if url.scheme() != "https" && url.scheme() != self.endpoint.join([])?.scheme() {
            return Err(Error::failed(format!("{} has no TLS", url.authority())));
        }
        let mut channel = Channel { http: &self.http, url, features: Vec::new() };
        let reply = channel.send(run, Method::OPTIONS, |request| request.timeout(PROBE_LIMIT)).await?;
        channel.features = serde_json::from_str::<Options>(&reply).unwrap_or_default().features;
        Ok(channel)
    }
}

impl Channel<'_> {
    fn can(&self, feature: &str) -> bool {
        self.features.iter().any(|known| known == feature)
    }

    pub(crate) async fn write(&self, run: &Run, offset: u64, bytes: &[u8]) -> Result<()> {
        let range = format!("bytes {offset}-{}/*", (offset + bytes.len() as u64).saturating_sub(1));
        let flush = [("flush", if self.can("flush") { "n" } else { "y" })];
        let build = |request: RequestBuilder| {
            let request = request.header(CONTENT_TYPE, "application/octet-stream").header(CONTENT_RANGE, &range);
            request.query(&flush).body(bytes.to_vec())
        };
        self.send(run, Method::PUT, build).await.map(drop)
    }

    /// New storage may hold old data, so zeroes cannot be skipped.
    pub(crate) async fn zero(&self, run: &Run, offset: u64, count: u64) -> Result<()> {
        if self.can("zero") {
            let body = json!({ "op": "zero", "offset": offset, "size": count, "flush": !self.can("flush") });
            return self.send(run, Method::PATCH, |request| request.json(&body)).await.map(drop);
        }
        for done in (0..count).step_by(PLAIN_ZEROES as usize) {
            self.write(run, offset + done, &vec![0; PLAIN_ZEROES.min(count - done) as usize]).await?;
        }
        Ok(())
    }

    pub(crate) async fn flush(&self, run: &Run) -> Result<()> {
        if !self.can("flush") {
            return Ok(());
        }
        self.send(run, Method::PATCH, |request| request.json(&json!({ "op": "flush" }))).await.map(drop)
    }

    /// Cancellation abandons a write, since an interrupted upload is discarded anyway.
    async fn send(
        &self,
        run: &Run,
        method: Method,
        build: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<String> {
        let call = || self.exchange(build(self.http.request(method.clone(), self.url.clone()).timeout(WRITE_LIMIT)));
        run.unless_cancelled(retry::safe(run, call)).await
    }

    async fn exchange(&self, request: RequestBuilder) -> Result<String> {
        let authority = self.url.authority();
        let transport = |error: reqwest::Error| fault::from_transport(PEER, authority, &error.without_url());
        let response = request.send().await.map_err(transport)?;
        let status = response.status();
        let body = response.text().await.map_err(transport)?;
        if status.is_success() {
            return Ok(body);
        }
        let kind = match status.as_u16() {
            429 => ErrorKind::Busy,
            // The service answers 500 when its storage falters for a moment.
            500.. => ErrorKind::Unanswered,
            _ => ErrorKind::Refused,
        };
        Err(Error::new(kind, format!("{PEER} at {authority} answered {status}{}", reason(&self.url, &body))))
    }
}

/// What a refusal says, without the ticket that it may quote.
fn reason(url: &Url, body: &str) -> String {
    let body = conceal(body, url.path().rsplit('/').next().unwrap_or_default());
    let words: String = body.trim().chars().filter(|c| !c.is_control()).take(LONGEST_REASON).collect();
    match fault::describe_page(&body) {
        page if page.is_empty() && !words.is_empty() => format!(": {words}"),
        page => page,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_never_quotes_the_ticket() {
        let url = Url::parse("https://host1:54322/images/7f3a9c2e").unwrap();
        assert_eq!(reason(&url, "No such ticket '7f3a9c2e'\n"), ": No such ticket '(secret)'");
        assert_eq!(
            reason(&url, "<html><title>/images/7f3a9c2e</title>"),
            " with an HTML page titled \"/images/(secret)\""
        );
    }
}
