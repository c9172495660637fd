//! The files beside the store. They say which zone this is, so that losing the store cannot pass for a first start.
//!
//! Invariant: only their owner may read them, and each is whole and on the disk before anything relies on it.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use glebe_core::{Error, Result};

use super::now;

pub(super) const SQLITE_FILE: &str = "zone.db";
pub(super) const KEY_FILE: &str = "zone.key";
pub(crate) const FIRST_TOKEN_FILE: &str = "admin.token";
const ID_FILE: &str = "zone.id";
const LOCK_FILE: &str = "zone.lock";

#[derive(Clone)]
pub(crate) struct Folder(PathBuf);

pub(super) fn unusable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::invalid(format!("cannot use {}", path.display())).caused_by(error)
}

/// Makes the names in a folder last.
pub(super) fn sync(folder: &Path) -> Result<()> {
    File::open(folder).and_then(|folder| folder.sync_all()).map_err(unusable(folder))
}

impl Folder {
    pub(super) fn at(path: &Path) -> Self {
        Self(path.into())
    }

    pub(super) fn make(path: &Path) -> Result<Self> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
        made.map_err(|error| Error::invalid(format!("cannot make {}", path.display())).caused_by(error))?;
        Ok(Self::at(path))
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn read(&self, name: &str) -> Result<Option<String>> {
        match std::fs::read_to_string(self.file(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(unusable(&self.file(name))),
        }
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            file.write_all(text.as_bytes()).and_then(|()| file.as_file().sync_all())?;
            file.persist(self.file(name)).map_err(|error| error.error)
        };
        write().map_err(unusable(&self.file(name)))?;
        sync(&self.0)
    }

    /// Not for a file that SQLite has open: closing it would end this process's locks on it.
    pub(super) fn touch(&self, name: &str) -> Result<File> {
        let path = self.file(name);
        OpenOptions::new().append(true).create(true).mode(0o600).open(&path).map_err(unusable(&path))
    }

    /// A new folder in this one, for what must make way.
    pub(super) fn attic(&self) -> Result<Self> {
        Self::make(&self.file(&format!("replaced-{}", now())))
    }

    /// Moves those of the files that exist to an attic, and returns that.
    pub(super) fn set_aside(&self, names: &[&str]) -> Result<Option<Self>> {
        let present: Vec<_> = names.iter().filter(|name| self.file(name).exists()).collect();
        if present.is_empty() {
            return Ok(None);
        }
        let attic = self.attic()?;
        for name in present {
            std::fs::rename(self.file(name), attic.file(name)).map_err(unusable(&self.file(name)))?;
        }
        sync(&attic.0).map(|()| Some(attic))
    }

    pub(super) fn lock(&self) -> Result<File> {
        let (file, folder) = (self.touch(LOCK_FILE)?, self.0.display());
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => Err(Error::invalid(format!("another zone is running in {folder}"))
                .with_hint("Give each zone its own --dir. Replicas of one zone need PostgreSQL.")),
            Err(TryLockError::Error(error)) => Err(Error::invalid(format!("cannot lock {folder}")).caused_by(error)),
        }
    }

    pub(super) fn has_sqlite_store(&self) -> bool {
        self.file(SQLITE_FILE).metadata().is_ok_and(|file| file.len() > 0)
    }

    /// The id of the zone that has run here. An earlier version left none, but only its first admin's token.
    pub(super) fn zone_id(&self) -> Result<Option<String>> {
        Ok(self.read(ID_FILE)?.map(|text| text.trim().into()))
    }

    pub(super) fn mark(&self, id: &str) -> Result<()> {
        if self.zone_id()?.as_deref() == Some(id) { Ok(()) } else { self.write(ID_FILE, &format!("{id}\n")) }
    }

    /// Fails if the folder has had a zone, and it is not the one in the store.
    pub(super) fn admit(&self, store: Option<&str>) -> Result<()> {
        match (self.zone_id()?, store) {
            (Some(own), Some(id)) if own != id => Err(self.mismatch(&format!("is that of another, {id}"))),
            (own, None) if own.is_some() || self.file(FIRST_TOKEN_FILE).exists() => Err(self.mismatch("is empty")),
            _ => Ok(()),
        }
    }

    pub(super) fn mismatch(&self, store: &str) -> Error {
        Error::invalid(format!("{} has had a zone, and the store {store}", self.0.display())).with_hint(
            "Check --dir and --database, or bring the store back with `glebe zone restore FILE`. For a new zone, \
             use a new folder.",
        )
    }
}
