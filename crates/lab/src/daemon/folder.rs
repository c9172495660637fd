//! The files of one lab.
//!
//! Invariant: the lab's files are its own exactly while the pid file exists, which is made first and removed last.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use toml_edit::{DocumentMut, Item, Table, value};

use super::control::Address;
use super::{Error, at};
use crate::fabric::Layout;
use crate::ovirt::Access;

const PID: &str = "lab.pid";
const CONFIG: &str = "config.toml";
const SUMMARY: &str = "lab.json";
const CONTROL: &str = "control.json";
const OVIRT_CA: &str = "ovirt-ca.pem";
const PUBLISHED: [&str; 4] = [CONFIG, SUMMARY, CONTROL, OVIRT_CA];
/// Present if the lab made the folder itself, and so may remove it.
const MADE_FOLDER: &str = ".made-by-lab";

/// The folder of a lab, which need not exist.
#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    /// The profile in [`config_file`](Self::config_file) that is the default.
    pub const DEFAULT_PROFILE: &str = "ovirt";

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
        Layout::of(&self.0).remove().map_err(at(&self.0))?;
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
        Layout::of(&self.0).remove().map_err(at(&self.0))?;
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
    fn write(&self, name: &str, content: &str) -> Result<(), Error> {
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
    /// Writes the files through which clients find the lab.
    pub fn publish(&self, control: &Address, ovirt: Option<Access>, fabric: Option<&Value>) -> Result<(), Error> {
        let mut summary = Map::from_iter(fabric.map(|fabric| ("fabric".to_owned(), fabric.clone())));
        match ovirt {
            Some(ovirt) => {
                let mut engine = self.publish_engine(&ovirt)?;
                let mut ovn = engine.clone();
                (ovn["url"], ovn["authentication_url"]) = (json!(ovirt.neutron_url), json!(ovirt.keystone_url));
                engine["user"] = json!({"username": ovirt.user_name, "password": ovirt.user_password});
                summary.extend([("ovirt".to_owned(), engine), ("ovn".to_owned(), ovn)]);
            }
            None => self.folder.write(CONFIG, "")?,
        }
        self.folder.write(SUMMARY, &format!("{:#}\n", Value::from(summary)))?;
        self.folder.write(CONTROL, &format!("{:#}\n", json!(control)))
    }

    /// Writes the engine's profile and certificate, and returns its part of the summary.
    fn publish_engine(&self, ovirt: &Access) -> Result<Value, Error> {
        let ca_file = self.folder.0.join(OVIRT_CA).display().to_string();
        let access =
            [("url", &ovirt.url), ("username", &ovirt.username), ("password", &ovirt.password), ("ca_file", &ca_file)];

        let mut profile = Table::from_iter([("platform", "ovirt")]);
        profile.extend(access);
        let mut profiles = Table::from_iter([("ovirt", Item::Table(profile))]);
        profiles.set_implicit(true);
        let config = [("default_profile", value(Folder::DEFAULT_PROFILE)), ("profiles", Item::Table(profiles))];

        self.folder.write(OVIRT_CA, &ovirt.ca_pem)?;
        self.folder.write(CONFIG, &DocumentMut::from(Table::from_iter(config)).to_string())?;
        Ok(Value::from_iter(access.map(|(key, text)| (key, text.as_str()))))
    }

    /// Whether the pid file still names this process, and has not been deleted or taken over.
    pub fn is_intact(&self) -> bool {
        match fs::read_to_string(self.folder.pid_file()) {
            Ok(pid) => pid.trim().parse() == Ok(std::process::id()),
            Err(error) => error.kind() != io::ErrorKind::NotFound,
        }
    }
}
