//! The HTTP client that every API is reached with, and what its failures say about a call's effect.
//!
//! Invariant: no redirect of an API is followed, since it would carry a password or a token elsewhere.

pub mod scalar;

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use glebe_core::profile::Profile;
use glebe_core::{Error, ErrorKind, Result};
use reqwest::header::TRANSFER_ENCODING;
use reqwest::{Certificate, Client, ClientBuilder, Response, Url, redirect};

const CONNECT_LIMIT: Duration = Duration::from_secs(5);
const SILENCE_LIMIT: Duration = Duration::from_secs(60);

const PEM_HINT: &str = "It must be PEM, with a line `-----BEGIN CERTIFICATE-----`.";

/// Whose certificates a client accepts.
pub enum Trust {
    /// Those of the system's authorities.
    System,
    /// Only those of these authorities.
    Only(Vec<Certificate>),
    /// Anybody's.
    Anybody,
}

impl Trust {
    /// What a profile's `insecure` and `ca_file` ask for.
    pub fn of(profile: &Profile) -> Result<Self> {
        match &profile.ca_file {
            _ if profile.insecure == Some(true) => Ok(Self::Anybody),
            Some(path) => Self::of_file(path),
            None => Ok(Self::System),
        }
    }

    /// The authorities in a PEM text, which an error calls `what`.
    pub fn of_pem(pem: &[u8], what: &str) -> Result<Self> {
        let certificates = Certificate::from_pem_bundle(pem);
        let found = certificates.ok().filter(|found| !found.is_empty());
        found.map(Self::Only).ok_or_else(|| Error::invalid(format!("{what} holds no certificate")).with_hint(PEM_HINT))
    }

    fn of_file(path: &Path) -> Result<Self> {
        let what = format!("`ca_file` {}", path.display());
        let unreadable = |error| Error::invalid(format!("{what} cannot be read")).caused_by(error).with_hint(PEM_HINT);
        Self::of_pem(glebe_core::text::read(path).map_err(unreadable)?.as_bytes(), &what)
    }
}

/// Whether `host`, a name or an address, is this machine.
pub fn is_loopback(host: Option<&str>) -> bool {
    let host = host.unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn builder(url: &Url) -> ClientBuilder {
    let agent = concat!("glebe/", env!("CARGO_PKG_VERSION"));
    let builder = Client::builder().user_agent(agent).http1_only().connect_timeout(CONNECT_LIMIT);
    if is_loopback(url.host_str()) { builder.no_proxy() } else { builder }
}

/// A client for the file at `url`. It follows redirects, which lead to mirrors.
pub fn download_client(url: &Url) -> Result<Client> {
    builder(url)
        .read_timeout(SILENCE_LIMIT)
        .build()
        .map_err(|error| Error::invalid("cannot set up TLS").caused_by(error))
}

/// A client for the server at `url`.
pub fn client(url: &Url, trust: Trust) -> Result<Client> {
    let builder = builder(url).redirect(redirect::Policy::none());
    let builder = match trust {
        Trust::System => builder,
        Trust::Only(authorities) => builder.tls_certs_only(authorities),
        Trust::Anybody => builder.tls_danger_accept_invalid_certs(true),
    };
    builder.build().map_err(|error| Error::invalid("cannot set up TLS").caused_by(error).with_hint("Check `ca_file`."))
}

/// The URL of a path below `root`. Each segment stays one segment, whatever it holds.
pub fn join<'a>(root: &Url, segments: impl IntoIterator<Item = &'a str>) -> Result<Url> {
    let mut url = root.clone();
    for segment in segments {
        match url.path_segments_mut() {
            // These would vanish from the path, and the request would reach the whole collection.
            Ok(mut path) if !matches!(segment, "" | "." | "..") => path.pop_if_empty().push(segment),
            _ => return Err(Error::invalid(format!("`{segment}` is not an id"))),
        };
    }
    Ok(url)
}

/// The body of a reply.
///
/// One without a length ends with its connection, and some servers end that without closing TLS, which looks just like
/// a cut. The body itself then has to show that it is whole, as a JSON object does by its last brace. A refusal is one
/// by its status, whatever is left of its words.
pub async fn text(mut response: Response) -> reqwest::Result<String> {
    let is_framed = response.content_length().is_some() || response.headers().contains_key(TRANSFER_ENCODING);
    let (is_success, mut body) = (response.status().is_success(), Vec::new());
    loop {
        match response.chunk().await {
            Ok(Some(chunk)) => body.extend_from_slice(&chunk),
            Err(error) if is_framed || (is_success && !is_whole_object(&body)) => return Err(error),
            Ok(None) | Err(_) => break,
        }
    }
    Ok(String::from_utf8(body).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

fn is_whole_object(body: &[u8]) -> bool {
    serde_json::from_slice::<serde_json::Value>(body).is_ok_and(|document| document.is_object())
}

/// The error for an exchange with `peer` that broke off. `on_distrust` is the hint for a certificate that is refused.
pub fn broken_exchange(peer: &str, authority: &str, error: &reqwest::Error, on_distrust: &str) -> Error {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    let root = causes.last().map(ToString::to_string).unwrap_or_default();
    if error.is_connect() && root.contains("certificate") {
        return Error::refused(format!("the certificate of {authority} is not trusted: {root}")).with_hint(on_distrust);
    }
    if error.is_connect() && root.contains("InvalidContentType") {
        return Error::new(ErrorKind::Unreachable, format!("{peer} at {authority} does not speak TLS"))
            .with_hint("If it serves plain HTTP, begin its address with http://.");
    }
    let (kind, what) = if error.is_connect() {
        (ErrorKind::Unreachable, "cannot reach")
    } else {
        (ErrorKind::Unanswered, "no answer from")
    };
    Error::new(kind, format!("{what} {peer} at {authority}: {root}"))
        .with_hint(format!("Check that {peer} is up and can be reached at that address, then run again."))
}
