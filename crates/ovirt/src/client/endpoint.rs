//! Where the engine is, and an HTTP client that trusts the right certificates.

use glebe_core::profile::Profile;
use glebe_core::{Error, Result};
use glebe_http::Trust;
use reqwest::Url;

const EXAMPLE: &str = "It should look like https://engine.example/ovirt-engine/api.";

/// The root of the engine's web application, below which are its API and its login, or of a service of its SDN.
#[derive(Clone)]
pub(super) struct Endpoint(Url);

impl Endpoint {
    pub(super) fn parse(text: &str, insecure: bool) -> Result<Self> {
        // The text is never quoted, in case it holds a password.
        let invalid = |what: &str| Error::invalid(format!("the engine's `url` {what}")).with_hint(EXAMPLE);
        let text = text.trim();
        let text = if text.contains("://") { text.to_owned() } else { format!("https://{text}") };
        let mut url = Url::parse(&text).map_err(|error| invalid("cannot be read").caused_by(error))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(invalid("must not hold an account; use `username` and `password`"));
        }
        let path = url.path().trim_end_matches('/').trim_end_matches("/v4").trim_end_matches("/api").to_owned();
        url.set_path(if path.is_empty() { "/ovirt-engine" } else { &path });
        url.set_query(None);
        url.set_fragment(None);
        let endpoint = Self(url);
        match endpoint.0.scheme() {
            "https" => Ok(endpoint),
            "http" if insecure || endpoint.is_loopback() => Ok(endpoint),
            "http" => Err(invalid("would send the password in the clear; use https, or set `insecure = true`")),
            _ => Err(invalid("must begin with https://")),
        }
    }

    /// The root of one of the OVN provider's services, which the engine lists with or without its version.
    pub(super) fn of_sdn(text: &str, insecure: bool) -> Result<Self> {
        let unusable = |what: &str| Error::refused(format!("the address that the engine has for its SDN {what}"));
        let mut url = Url::parse(text.trim()).map_err(|error| unusable("cannot be read").caused_by(error))?;
        url.set_path("/v2.0");
        let endpoint = Self(url);
        if endpoint.0.scheme() == "https" || insecure || endpoint.is_loopback() {
            return Ok(endpoint);
        }
        Err(unusable("would carry the password in the clear")
            .with_hint("Give the provider TLS, or set `insecure = true`."))
    }

    pub(super) fn authority(&self) -> &str {
        self.0.authority()
    }

    /// The engine's machine. On a port other than its own, what answers may be a tunnel to it.
    pub(super) fn own_host(&self) -> Option<&str> {
        self.0.host_str().filter(|_| self.0.scheme() == "https" && self.0.port().is_none())
    }

    /// The URL of a path below the root. Each segment stays one segment, whatever it holds.
    pub(super) fn join<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Result<Url> {
        glebe_http::join(&self.0, segments)
    }

    fn is_loopback(&self) -> bool {
        glebe_http::is_loopback(self.0.host_str())
    }

    pub(super) fn http_client(&self, profile: &Profile) -> Result<reqwest::Client> {
        glebe_http::client(&self.0, Trust::of(profile)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_spelling_finds_the_api() {
        for text in [
            "e.example",
            "https://e.example/",
            "https://e.example/ovirt-engine",
            " https://e.example:443/ovirt-engine/api/v4/ ",
        ] {
            let url = Endpoint::parse(text, false).unwrap().join(["api", "vms"]).unwrap();
            assert_eq!(url.as_str(), "https://e.example/ovirt-engine/api/vms", "{text}");
        }
    }

    #[test]
    fn unsafe_urls_are_refused_without_being_quoted() {
        for text in ["https://admin:s3cret@e.example", "http://e.example", "ftp://e.example", "https://a:s3cret@"] {
            let error = Endpoint::parse(text, false).err().unwrap();
            assert!(!error.chain().contains("s3cret"), "{}", error.chain());
        }
    }

    #[test]
    fn an_id_cannot_leave_its_segment() {
        let endpoint = Endpoint::parse("e.example", false).unwrap();
        assert_eq!(endpoint.join(["vms", "../a?b"]).unwrap().path(), "/ovirt-engine/vms/..%2Fa%3Fb");
        assert!(endpoint.join(["vms", ".."]).is_err() && endpoint.join(["vms", ""]).is_err());
    }
}
