//! The folder or bucket that holds a history.
//!
//! Invariant: an object is replaced whole or not at all, and no call waits without a limit.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use futures_util::TryStreamExt;
use glebe_core::{Error, ErrorKind, ExposeSecret, Result, SecretString};
use glebe_http::Trust;
use object_store::aws::AmazonS3Builder;
use object_store::client::{HttpClient, HttpConnector};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ClientOptions, ObjectStore, ObjectStoreExt, RetryConfig};
use url::Url;

const CALL_LIMIT: Duration = Duration::from_secs(30);
const LISTING_LIMIT: Duration = Duration::from_secs(300);

/// Where a history is kept.
#[derive(Clone)]
pub enum Location {
    /// In a folder of this machine.
    Folder(PathBuf),
    /// In storage that speaks S3.
    Bucket(Box<Bucket>),
}

/// A place in S3-compatible storage.
#[derive(Clone)]
pub struct Bucket {
    /// The server's address.
    pub endpoint: Url,
    /// The bucket's name.
    pub name: String,
    /// What the names of all objects begin with.
    pub prefix: String,
    /// What requests are signed for.
    pub region: String,
    /// The account.
    pub key_id: String,
    /// Its secret.
    pub secret: SecretString,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(f),
            Self::Bucket(bucket) => write!(f, "s3://{}/{}", bucket.name, bucket.prefix),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Shelf {
    Archives,
    Journals,
    Damaged,
}

/// Glebe's own client, which follows no redirect.
#[derive(Debug)]
struct Connector(HttpClient);

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(self.0.clone())
    }
}

pub(crate) struct Storage {
    store: Box<dyn ObjectStore>,
    root: Path,
    /// The same, if it is a folder. One that has vanished, as with a lost mount, must not be made anew.
    folder: Option<PathBuf>,
}

impl Storage {
    /// Nothing is sent to a bucket yet, since it may be down.
    pub fn open(location: &Location, owner: &str) -> Result<Self> {
        let unusable = || Error::invalid(format!("cannot keep the history in {location}"));
        let mut own_folder = None;
        let (store, root): (Box<dyn ObjectStore>, _) = match location {
            Location::Folder(folder) => {
                std::fs::create_dir_all(own_folder.insert(folder.join(owner)))
                    .map_err(|error| unusable().caused_by(error))?;
                let store = LocalFileSystem::new_with_prefix(folder).map_err(|error| unusable().caused_by(error))?;
                (Box::new(store.with_fsync(true)), Path::default())
            }
            Location::Bucket(bucket) => {
                let client = HttpClient::new(glebe_http::client(&bucket.endpoint, Trust::System)?);
                let builder = AmazonS3Builder::new()
                    .with_endpoint(bucket.endpoint.as_str().trim_end_matches('/'))
                    .with_bucket_name(&bucket.name)
                    .with_region(&bucket.region)
                    .with_access_key_id(&bucket.key_id)
                    .with_secret_access_key(bucket.secret.expose_secret())
                    .with_http_connector(Connector(client))
                    .with_disable_bulk_delete(true)
                    .with_retry(RetryConfig { max_retries: 2, ..RetryConfig::default() });
                let root = Path::parse(&bucket.prefix).map_err(|error| unusable().caused_by(error))?;
                (Box::new(builder.build().map_err(|error| unusable().caused_by(error))?), root)
            }
        };
        Ok(Self { store, root: root.join(owner), folder: own_folder })
    }

    async fn shelf(&self, shelf: Shelf) -> Result<Path> {
        if let Some(folder) = &self.folder
            && !matches!(tokio::time::timeout(CALL_LIMIT, tokio::fs::try_exists(folder)).await, Ok(Ok(true)))
        {
            return Err(Error::failed(format!("the folder {} is not there any more", folder.display())));
        }
        Ok(self.root.clone().join(match shelf {
            Shelf::Archives => "archives",
            Shelf::Journals => "journals",
            Shelf::Damaged => "damaged",
        }))
    }

    pub async fn get(&self, shelf: Shelf, name: &str) -> Result<Option<Bytes>> {
        let path = self.shelf(shelf).await?.join(name);
        within(CALL_LIMIT, "read", &path, async {
            unless_missing(async { self.store.get(&path).await?.bytes().await }.await)
        })
        .await
    }

    pub async fn put(&self, shelf: Shelf, name: &str, bytes: impl Into<Bytes>) -> Result<()> {
        let path = self.shelf(shelf).await?.join(name);
        within(CALL_LIMIT, "write", &path, self.store.put(&path, bytes.into().into())).await.map(drop)
    }

    pub async fn delete(&self, shelf: Shelf, name: &str) -> Result<()> {
        let path = self.shelf(shelf).await?.join(name);
        within(CALL_LIMIT, "delete", &path, async { unless_missing(self.store.delete(&path).await) }).await.map(drop)
    }

    /// The names on a shelf, in order.
    pub async fn list(&self, shelf: Shelf) -> Result<Vec<String>> {
        let path = self.shelf(shelf).await?;
        let objects: Vec<_> = within(LISTING_LIMIT, "list", &path, self.store.list(Some(&path)).try_collect()).await?;
        let mut names: Vec<_> = objects.iter().filter_map(|it| it.location.filename()).map(str::to_owned).collect();
        // File managers leave such files.
        names.retain(|name| !name.starts_with('.'));
        names.sort();
        Ok(names)
    }
}

fn unless_missing<T>(outcome: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match outcome {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => other.map(Some),
    }
}

async fn within<T>(
    limit: Duration,
    verb: &str,
    path: &Path,
    call: impl Future<Output = object_store::Result<T>>,
) -> Result<T> {
    let failed = |kind, reason: &str| Error::new(kind, format!("cannot {verb} `{path}`: {reason}"));
    match tokio::time::timeout(limit, call).await {
        Err(_) => Err(failed(ErrorKind::TimedOut, "the storage does not answer")),
        // Each of these errors repeats its cause, so the innermost says all that matters.
        Ok(outcome) => outcome.map_err(|error| {
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
            let root = causes.last().map(ToString::to_string).unwrap_or_default();
            let code = root.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map(|(code, _)| code);
            let reason = code.map(|code| format!("the server answers `{code}`")).unwrap_or(root);
            failed(ErrorKind::Failed, &reason[..reason.floor_char_boundary(400)].replace('\n', " "))
        }),
    }
}
