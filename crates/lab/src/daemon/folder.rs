//! The files of one lab.
//!
//! Invariant: the lab's files are its own exactly while the pid file exists, which is made first and removed last.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::control::Address;
use super::{Error, at};
use crate::fabric::Layout;

const PID: &str = "lab.pid";
pub(super) const CONFIG: &str = "config.toml";
pub(super) const SUMMARY: &str = "lab.json";
pub(super) const CONTROL: &str = "control.json";
pub(super) const OVIRT_CA: &str = "ovirt-ca.pem";
pub(super) const ZONES: &str = "zones";
const PUBLISHED: [&str; 4] = [CONFIG, SUMMARY, CONTROL, OVIRT_CA];
/// Present if the lab made the folder itself, and so may remove it.
const MADE_FOLDER: &str = ".made-by-lab";

/// The folder of a lab, which need not exist.
#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    /// The first of these parts that a lab has names its default profile.
    pub const DEFAULT_PROFILES: [&str; 3] = ["ovirt", "zones", "ucloud"];

    /// The folder at `path`, which is made absolute.
    pub fn new(path: &Path) -> Result<Self, Error> {
        std::path::absolute(path).map(Self).map_err(at(path))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The file with a profile for each part.
    pub fn config_file(&self) -> PathBuf {
        self.0.join(CONFIG)
    }

    /// Fails unless a lab is running here.
    pub fn check_up(&self) -> Result<(), Error> {
        if self.is_up()? { Ok(()) } else { Err(Error::NotUp(self.0.clone())) }
    }

    /// What the running lab says of its parts: an object with a member for each.
    pub fn summary(&self) -> Result<Value, Error> {
        self.read_json(SUMMARY)
    }

    pub(super) fn pid_file(&self) -> PathBuf {
        self.0.join(PID)
    }

    pub(super) fn is_up(&self) -> Result<bool, Error> {
        let path = self.pid_file();
        match File::open(&path).map_err(TryLockError::Error).and_then(|file| file.try_lock_shared()) {
            Ok(()) => Ok(false),
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(error)) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(TryLockError::Error(error)) => Err(at(&path)(error)),
        }
    }

    /// Fails if a lab is running here, or if starting one would overwrite a file that no lab made.
    pub(super) fn check_vacant(&self) -> Result<(), Error> {
        if self.is_up()? {
            return Err(Error::AlreadyUp(self.0.clone()));
        }
        let foreign = PUBLISHED.iter().map(|name| self.0.join(name)).find(|path| path.symlink_metadata().is_ok());
        foreign.filter(|_| !self.pid_file().exists()).map_or(Ok(()), |path| Err(Error::ForeignFile(path)))
    }

    /// Fails if the fabric would overwrite a folder that no lab made.
    pub(super) fn check_vacant_for_fabric(&self) -> Result<(), Error> {
        Layout::of(&self.0).foreign_folder().map_or(Ok(()), |path| Err(Error::ForeignFile(path)))
    }

    /// Fails if the zones would overwrite a folder that no lab made.
    pub(super) fn check_vacant_for_zones(&self) -> Result<(), Error> {
        let path = self.0.join(ZONES);
        if path.symlink_metadata().is_ok() && !path.join(MADE_FOLDER).exists() {
            Err(Error::ForeignFile(path))
        } else {
            Ok(())
        }
    }

    fn remove_folders(&self) -> Result<(), Error> {
        let zones = self.0.join(ZONES);
        if zones.join(MADE_FOLDER).exists() {
            fs::remove_dir_all(&zones).map_err(at(&zones))?;
        }
        Layout::of(&self.0).remove().map_err(at(&self.0))
    }

    /// Takes the folder for this process, replacing whatever a dead lab left.
    pub(super) fn claim(&self) -> Result<Claim<'_>, Error> {
        self.check_vacant()?;
        if !self.0.exists() {
            fs::create_dir_all(&self.0).map_err(at(&self.0))?;
            self.write(MADE_FOLDER, "")?;
        }
        let path = self.pid_file();
        let mut lock = OpenOptions::new().write(true).create(true).truncate(false).open(&path).map_err(at(&path))?;
        match lock.try_lock() {
            Ok(()) => lock.set_len(0).and_then(|()| writeln!(lock, "{}", std::process::id())).map_err(at(&path))?,
            Err(TryLockError::WouldBlock) => return Err(Error::AlreadyUp(self.0.clone())),
            Err(TryLockError::Error(error)) => return Err(at(&path)(error)),
        }
        self.remove_folders()?;
        Ok(Claim { folder: self, _lock: lock })
    }

    pub(super) fn control_address(&self) -> Result<Address, Error> {
        self.read_json(CONTROL)
    }

    fn read_json<T: serde::de::DeserializeOwned>(&self, name: &str) -> Result<T, Error> {
        self.check_up()?;
        let path = self.0.join(name);
        fs::read(&path).and_then(|text| Ok(serde_json::from_slice(&text)?)).map_err(at(&path))
    }

    /// Removes what a lab made here, and nothing else.
    pub(super) fn clean(&self) -> Result<(), Error> {
        if !self.pid_file().exists() {
            return Ok(());
        }
        let made_folder = self.0.join(MADE_FOLDER).exists();
        self.remove_folders()?;
        PUBLISHED.into_iter().chain([MADE_FOLDER, PID]).try_for_each(|name| self.remove(name))?;
        match made_folder.then(|| fs::remove_dir(&self.0)) {
            Some(Err(error)) if error.kind() != io::ErrorKind::DirectoryNotEmpty => Err(at(&self.0)(error)),
            _ => Ok(()),
        }
    }

    fn remove(&self, name: &str) -> Result<(), Error> {
        let path = self.0.join(name);
        match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(at(&path)(error)),
            _ => Ok(()),
        }
    }

    /// Writes a new file that only its owner can read.
    pub(super) fn write(&self, name: &str, content: &str) -> Result<(), Error> {
        self.remove(name)?;
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let path = self.0.join(name);
        let file = options.write(true).create_new(true).open(&path);
        file.and_then(|mut file| file.write_all(content.as_bytes())).map_err(at(&path))
    }
}

/// A folder that this process holds.
pub(super) struct Claim<'a> {
    folder: &'a Folder,
    _lock: File,
}

impl Claim<'_> {
    pub fn make_zones_folder(&self) -> Result<PathBuf, Error> {
        let path = self.folder.0.join(ZONES);
        fs::create_dir(&path).map_err(at(&path))?;
        self.folder.write(&format!("{ZONES}/{MADE_FOLDER}"), "").map(|()| path)
    }

    /// Whether the pid file still names this process, and has not been deleted or taken over.
    pub fn is_intact(&self) -> bool {
        match fs::read_to_string(self.folder.pid_file()) {
            Ok(pid) => pid.trim().parse() == Ok(std::process::id()),
            Err(error) => error.kind() != io::ErrorKind::NotFound,
        }
    }
}
