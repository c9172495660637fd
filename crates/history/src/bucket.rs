//! Makes the client of a bucket from the variables that AWS's own tools read.
//!
//! The library looks the credentials up. It panics on an address or a key that it cannot send, so those are checked here.
//! No error quotes a value, since any may hold a secret.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use glebe_core::{Error, ExposeSecret, Result, SecretString};
use glebe_http::Trust;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredential, AwsCredentialProvider};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use object_store::{ClientOptions, CredentialProvider, RetryConfig};
use url::{Host, Url};

use crate::storage::reason;

/// A place in S3-compatible storage.
#[derive(Clone)]
pub struct Bucket {
    /// The bucket's name.
    pub name: String,
    /// What the names of all objects begin with.
    pub prefix: String,
    /// The server's address. Without one the variables say, or else it is Amazon's.
    pub endpoint: Option<String>,
    /// Whether plain HTTP may leave this machine.
    pub allow_plain: bool,
    /// Those of the environment that begin with `AWS_`.
    pub variables: BTreeMap<String, SecretString>,
}

impl Bucket {
    /// Nothing is sent yet.
    pub(crate) fn client(&self) -> Result<AmazonS3> {
        let mut builder = self.configured();
        let server = self.server(&builder)?;
        self.check(&builder)?;
        if let Some(endpoint) = server {
            builder = builder.with_config(Key::S3Endpoint, endpoint.as_str().trim_end_matches('/'));
        }
        let builder = builder
            .with_bucket_name(&self.name)
            .with_http_connector(Connector::new()?)
            .with_disable_bulk_delete(true)
            .with_retry(RetryConfig { max_retries: 2, ..RetryConfig::default() });
        let unusable = |error| Error::invalid(format!("the AWS_ variables cannot be used: {}", reason(&error)));
        let found = Arc::clone(builder.clone().build().map_err(unusable)?.credentials());
        builder.with_credentials(Arc::new(Checked(found))).build().map_err(unusable)
    }

    /// One that is empty counts as unset, and files of variables leave spaces and carriage returns behind.
    fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|value| value.expose_secret().trim()).filter(|value| !value.is_empty())
    }

    fn is_on(&self, name: &str) -> bool {
        self.variable(name).is_some_and(|value| ["1", "true", "on", "yes", "y"].contains(&&*value.to_lowercase()))
    }

    fn configured(&self) -> AmazonS3Builder {
        let mut builder = AmazonS3Builder::new();
        // The library has a name of its own for this one.
        if let Some(address) = self.variable("AWS_EC2_METADATA_SERVICE_ENDPOINT") {
            builder = builder.with_metadata_endpoint(address.trim_end_matches('/'));
        }
        for name in self.variables.keys() {
            match (name.to_ascii_lowercase().parse(), self.variable(name)) {
                // The HTTP client is Glebe's.
                (Ok(Key::Client(_)) | Err(_), _) | (_, None) => {}
                (Ok(key), Some(value)) => builder = builder.with_config(key, value),
            }
        }
        builder
    }

    fn check(&self, builder: &AmazonS3Builder) -> Result<()> {
        let value = |key| builder.get_config_value(&key);
        let refuse_if = |is_wrong, words: &str| if is_wrong { Err(Error::invalid(words)) } else { Ok(()) };
        refuse_if(
            ![Key::AccessKeyId, Key::Token, Key::Region].into_iter().filter_map(value).all(|text| is_printable(&text)),
            "AWS_ACCESS_KEY_ID, AWS_SESSION_TOKEN or the region holds a character that cannot be sent",
        )?;
        let has = |key| value(key).is_some();
        refuse_if(
            has(Key::AccessKeyId) != has(Key::SecretAccessKey),
            "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY both, or neither",
        )?;
        let has_source = has(Key::AccessKeyId)
            || (has(Key::WebIdentityTokenFile) && has(Key::RoleArn))
            || has(Key::ContainerCredentialsRelativeUri)
            || (has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile));
        refuse_if(
            !has_source && self.is_on("AWS_EC2_METADATA_DISABLED"),
            "a bucket needs keys or a role: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        )?;
        let services = [
            (Key::StsEndpoint, "AWS_ENDPOINT_URL_STS"),
            (Key::ContainerCredentialsFullUri, "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
            (Key::MetadataEndpoint, "AWS_EC2_METADATA_SERVICE_ENDPOINT"),
        ];
        for (key, what) in services.into_iter().filter(|_| !has(Key::AccessKeyId)) {
            value(key).map(|text| self.address(what, &text, is_on_this_machine)).transpose()?;
        }
        Ok(())
    }

    fn address(&self, what: &str, text: &str, is_near: fn(&Url) -> bool) -> Result<Url> {
        let is_bare = |url: &Url| !url.as_str().contains(['@', '?', '#']) && url.as_str().parse::<http::Uri>().is_ok();
        match Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_bare(url)) {
            None => {
                Err(Error::invalid(format!("{what} must be an address such as https://s3.example, without keys in it")))
            }
            Some(url) if url.scheme() == "http" && !self.allow_plain && !is_near(&url) => {
                Err(Error::invalid(format!("{what} is plain HTTP; use https://, or pass --allow-plain-s3")))
            }
            Some(url) => Ok(url),
        }
    }

    fn server(&self, builder: &AmazonS3Builder) -> Result<Option<Url>> {
        let value = |key| builder.get_config_value(&key);
        let is_virtual = self.is_on("AWS_VIRTUAL_HOSTED_STYLE_REQUEST");
        let Some(text) = self.endpoint.clone().or_else(|| value(Key::S3Endpoint)).or_else(|| value(Key::Endpoint))
        else {
            let region = value(Key::Region).unwrap_or_else(|| "us-east-1".into());
            let amazon = self.address("", &format!("https://{}.s3.{region}.amazonaws.com", self.name), |_| false);
            let unknown = || Error::invalid("Amazon has no such region or bucket: give --history-endpoint");
            return amazon.is_ok_and(|url| url.path() == "/").then_some(None).ok_or_else(unknown);
        };
        let mut url = self.address("the endpoint", &text, |url| glebe_http::is_loopback(url.host_str()))?;
        // The library expects the bucket's name in such an address, and AWS's tools put it there.
        let label = format!("{}.", self.name.to_lowercase());
        if is_virtual && !url.domain().is_some_and(|domain| domain.starts_with(&label)) {
            let host = url.domain().map(|domain| label + domain);
            host.and_then(|host| url.set_host(Some(&host)).ok()).ok_or_else(|| {
                Error::invalid("with AWS_VIRTUAL_HOSTED_STYLE_REQUEST, the endpoint must have a host's name")
            })?;
        }
        Ok(Some(url))
    }
}

fn is_printable(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_graphic())
}

/// Loopback, or an address at which a cloud's own machine answers its guest.
fn is_on_this_machine(url: &Url) -> bool {
    glebe_http::is_loopback(url.host_str())
        || match url.host() {
            Some(Host::Ipv4(address)) => address.is_link_local(),
            Some(Host::Ipv6(address)) => address.segments().starts_with(&[0xfd00, 0xec2]),
            _ => false,
        }
}

/// Glebe's own client, which follows no redirect. A proxy would answer with its own machine's role, so none is asked for that.
#[derive(Clone, Debug)]
struct Connector {
    direct: HttpClient,
    outward: HttpClient,
}

impl Connector {
    fn new() -> Result<Self> {
        let like = |example: &str| {
            let url = Url::parse(example).map_err(|error| Error::failed("cannot set up HTTP").caused_by(error))?;
            glebe_http::client(&url, Trust::System).map(HttpClient::new)
        };
        Ok(Self { direct: like("http://localhost")?, outward: like("https://s3.example")? })
    }
}

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Connector {
    async fn call(&self, request: HttpRequest) -> std::result::Result<HttpResponse, HttpError> {
        let url = Url::parse(&request.uri().to_string()).map_err(|it| HttpError::new(HttpErrorKind::Unknown, it))?;
        if is_on_this_machine(&url) { &self.direct } else { &self.outward }.execute(request).await
    }
}

/// The library's look-up, with errors that say that it was the look-up which failed.
#[derive(Debug)]
struct Checked(AwsCredentialProvider);

#[async_trait]
impl CredentialProvider for Checked {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let why = match self.0.get_credential().await {
            Ok(found) if is_printable(&found.key_id) && found.token.as_deref().is_none_or(is_printable) => {
                return Ok(found);
            }
            Ok(_) => "they hold a character that cannot be sent".into(),
            Err(error) => reason(&error),
        };
        let words = format!("AWS_ACCESS_KEY_ID is not set, and no role gives credentials: {why}");
        Err(object_store::Error::Generic { store: "S3", source: words.into() })
    }
}
