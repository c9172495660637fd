//! The folder or bucket that holds a history.
//!
//! Invariant: an object is replaced whole or not at all, and no call waits without a limit.

use std::fmt;
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::sync::Once;
use std::time::Duration;

use bytes::Bytes;
use futures_util::TryStreamExt;
use glebe_core::{Error, ErrorKind, Result};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};

use crate::bucket::Bucket;

pub(crate) const PARALLEL_CALLS: usize = 16;
const CALL_LIMIT: Duration = Duration::from_secs(30);
/// A listing, or the wait for another replica's fold, may take as long as this many calls.
const CALLS_PER_LONG_WAIT: u32 = 10;
const LOCK_POLL: Duration = Duration::from_millis(50);

/// Where a history is kept.
#[derive(Clone)]
pub enum Location {
    /// In a folder of this machine.
    Folder(PathBuf),
    /// In storage that speaks S3.
    Bucket(Box<Bucket>),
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

/// An object as it was read.
pub(crate) struct Stored {
    pub bytes: Bytes,
    version: UpdateVersion,
}

/// What keeps a replica from replacing an archive that has changed since it read it.
pub(crate) enum Arbiter {
    /// The folder's lock, which is held until this is dropped.
    Lock { _file: File },
    /// The server, which takes a write only on that condition.
    Server,
    /// The storage can do neither.
    Nobody,
}

pub(crate) struct Storage {
    store: Box<dyn ObjectStore>,
    root: Path,
    /// The same, if it is a folder. One that has vanished, as with a lost mount, must not be made anew.
    folder: Option<PathBuf>,
    call_limit: Duration,
    lacks_arbiter: Once,
}

fn unusable(place: impl fmt::Display) -> Error {
    Error::invalid(format!("cannot keep the history in {place}"))
}

impl Storage {
    /// Nothing is sent to a bucket yet, since it may be down.
    pub fn open(location: &Location, owner: &str) -> Result<Self> {
        match location {
            Location::Folder(folder) => {
                let own = folder.join(owner);
                std::fs::create_dir_all(&own).map_err(|error| unusable(location).caused_by(error))?;
                Ok(Self { folder: Some(own), ..Self::below(folder, Path::from(owner))? })
            }
            Location::Bucket(bucket) => {
                let prefix = Path::parse(&bucket.prefix).map_err(|error| unusable(location).caused_by(error))?;
                let client = bucket.client().map_err(|error| unusable(location).caused_by(error))?;
                Ok(Self::of(client, prefix.join(owner)))
            }
        }
    }

    /// In a folder that exists. `root` is made at the first write.
    pub fn below(folder: &std::path::Path, root: Path) -> Result<Self> {
        let store = LocalFileSystem::new_with_prefix(folder);
        Ok(Self::of(store.map_err(|error| unusable(folder.display()).caused_by(error))?.with_fsync(true), root))
    }

    fn of(store: impl ObjectStore, root: Path) -> Self {
        Self { store: Box::new(store), root, folder: None, call_limit: CALL_LIMIT, lacks_arbiter: Once::new() }
    }

    async fn shelf(&self, shelf: Shelf) -> Result<Path> {
        if let Some(folder) = &self.folder
            && !matches!(tokio::time::timeout(self.call_limit, tokio::fs::try_exists(folder)).await, Ok(Ok(true)))
        {
            return Err(Error::failed(format!("the folder {} is not there any more", folder.display())));
        }
        Ok(self.root.clone().join(match shelf {
            Shelf::Archives => "archives",
            Shelf::Journals => "journals",
            Shelf::Damaged => "damaged",
        }))
    }

    pub async fn get(&self, shelf: Shelf, name: &str) -> Result<Option<Stored>> {
        let path = self.shelf(shelf).await?.join(name);
        let read = async {
            let object = self.store.get(&path).await?;
            let version = UpdateVersion { e_tag: object.meta.e_tag.clone(), version: object.meta.version.clone() };
            Ok(Stored { bytes: object.bytes().await?, version })
        };
        within(self.call_limit, "read", &path, async { unless_missing(read.await) }).await
    }

    pub async fn put(&self, shelf: Shelf, name: &str, bytes: impl Into<Bytes>) -> Result<()> {
        let path = self.shelf(shelf).await?.join(name);
        within(self.call_limit, "write", &path, self.store.put(&path, bytes.into().into())).await.map(drop)
    }

    /// Writes in place of `old`. Returns false if the `arbiter` knows that something else is there by now.
    pub async fn replace(
        &self,
        arbiter: &Arbiter,
        shelf: Shelf,
        name: &str,
        old: Option<&Stored>,
        bytes: Vec<u8>,
    ) -> Result<bool> {
        let mode = match (arbiter, old) {
            (Arbiter::Server, Some(old)) => PutMode::Update(old.version.clone()),
            (Arbiter::Server, None) => PutMode::Create,
            _ => return self.put(shelf, name, bytes).await.map(|()| true),
        };
        let path = self.shelf(shelf).await?.join(name);
        let write = async {
            match self.store.put_opts(&path, bytes.into(), mode.into()).await {
                Err(object_store::Error::Precondition { .. } | object_store::Error::AlreadyExists { .. }) => Ok(false),
                other => other.map(|_| true),
            }
        };
        within(self.call_limit, "write", &path, write).await
    }

    pub async fn delete(&self, shelf: Shelf, name: &str) -> Result<()> {
        let path = self.shelf(shelf).await?.join(name);
        let delete = async { unless_missing(self.store.delete(&path).await) };
        within(self.call_limit, "delete", &path, delete).await.map(drop)
    }

    /// The names on a shelf, in order.
    pub async fn list(&self, shelf: Shelf) -> Result<Vec<String>> {
        Ok(self.sizes(shelf).await?.into_iter().map(|(name, _)| name).collect())
    }

    /// The same, each with its object's bytes.
    pub async fn sizes(&self, shelf: Shelf) -> Result<Vec<(String, u64)>> {
        let (path, limit) = (self.shelf(shelf).await?, self.call_limit * CALLS_PER_LONG_WAIT);
        let objects: Vec<_> = within(limit, "list", &path, self.store.list(Some(&path)).try_collect()).await?;
        let mut all: Vec<_> =
            objects.iter().filter_map(|it| Some((it.location.filename()?.to_owned(), it.size))).collect();
        // File managers leave such files, and so does a trial that was cut short.
        all.retain(|(name, _)| !name.starts_with('.'));
        all.sort();
        Ok(all)
    }

    /// The best that this storage has. In a folder it waits until no other replica holds the lock.
    pub async fn arbiter(&self) -> Result<Arbiter> {
        let arbiter = match &self.folder {
            Some(folder) => {
                self.shelf(Shelf::Archives).await?;
                let path = folder.join("lock");
                let failed = |kind, why: &str| Error::new(kind, format!("cannot lock {}: {why}", path.display()));
                tokio::time::timeout(self.call_limit * CALLS_PER_LONG_WAIT, lock(&path))
                    .await
                    .map_err(|_| failed(ErrorKind::TimedOut, "another replica keeps it locked"))?
                    .map_err(|error| failed(ErrorKind::Failed, &error.to_string()))?
            }
            None if self.honours_conditions().await? => Arbiter::Server,
            None => Arbiter::Nobody,
        };
        if matches!(arbiter, Arbiter::Nobody) {
            self.lacks_arbiter.call_once(|| {
                tracing::info!(
                    "the history's storage has no locks or conditional writes, so journals are folded twice"
                );
            });
        }
        Ok(arbiter)
    }

    /// Tried out, since some servers refuse a condition, some ignore it, and some never find it met.
    async fn honours_conditions(&self) -> Result<bool> {
        let (shelf, name) = (Shelf::Journals, format!(".trial-{}", uuid::Uuid::new_v4().simple()));
        self.put(shelf, &name, vec![0]).await?;
        let (first, mut is_honoured) = (self.get(shelf, &name).await?, true);
        for (content, old, is_due) in [(1, None, false), (2, first.as_ref(), true), (3, first.as_ref(), false)] {
            is_honoured = is_honoured
                && self.replace(&Arbiter::Server, shelf, &name, old, vec![content]).await.ok() == Some(is_due);
        }
        self.delete(shelf, &name).await.map(|()| is_honoured)
    }
}

/// The system takes it back from a process that dies.
async fn lock(path: &std::path::Path) -> std::io::Result<Arbiter> {
    loop {
        let path = path.to_owned();
        let attempt = move || {
            let file = File::options().write(true).create(true).truncate(false).open(path)?;
            Ok::<_, std::io::Error>(match file.try_lock() {
                Ok(()) => Some(Arbiter::Lock { _file: file }),
                Err(TryLockError::WouldBlock) => None,
                Err(TryLockError::Error(_)) => Some(Arbiter::Nobody),
            })
        };
        match tokio::task::spawn_blocking(attempt).await?? {
            Some(arbiter) => return Ok(arbiter),
            None => tokio::time::sleep(LOCK_POLL).await,
        }
    }
}

fn unless_missing<T>(outcome: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match outcome {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => other.map(Some),
    }
}

/// Each of these errors repeats its cause, so the innermost says all that matters.
pub(crate) fn reason(error: &object_store::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    let root = causes.last().map(ToString::to_string).unwrap_or_default();
    let code = root.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map(|(code, _)| code);
    let reason = code.map(|code| format!("the server answers `{code}`")).unwrap_or(root);
    reason[..reason.floor_char_boundary(400)].replace('\n', " ")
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
        Ok(outcome) => outcome.map_err(|error| failed(ErrorKind::Failed, &reason(&error))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn every_call_ends_though_the_bucket_or_the_source_of_its_keys_is_silent() {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", silent.local_addr().unwrap());
        let keys = [("AWS_ACCESS_KEY_ID", "a"), ("AWS_SECRET_ACCESS_KEY", "b")];
        for keys in [&keys[..], &[]] {
            let variables = keys.iter().copied().chain([("AWS_METADATA_ENDPOINT", url.as_str())]);
            let variables = variables.map(|(name, value)| (name.into(), value.into())).collect();
            let (name, prefix, endpoint) = ("b".into(), String::new(), Some(url.clone()));
            let location = Location::Bucket(Bucket { name, prefix, endpoint, allow_plain: false, variables }.into());
            let storage = Storage { call_limit: Duration::from_millis(30), ..Storage::open(&location, "z").unwrap() };
            let failures = [
                storage.get(Shelf::Archives, "a").await.err(),
                storage.put(Shelf::Archives, "a", vec![]).await.err(),
                storage.replace(&Arbiter::Server, Shelf::Archives, "a", None, vec![]).await.err(),
                storage.delete(Shelf::Archives, "a").await.err(),
                storage.list(Shelf::Archives).await.err(),
                storage.arbiter().await.err(),
            ];
            assert_eq!(failures.map(|error| error.unwrap().kind()), [ErrorKind::TimedOut; 6]);
        }
    }
}
