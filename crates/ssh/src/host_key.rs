//! Decides whether a server's key is that of the machine that was meant.
//!
//! Invariant: a host that has any key on file is never taken for a new one, whatever the type of the key it shows.

use std::path::PathBuf;

use glebe_core::{Error, Result};
use parking_lot::Mutex;
use russh::keys::{Algorithm, EcdsaCurve, HashAlg, PublicKey};

use crate::known_hosts::{self, Record};
use crate::settings::Settings;
use crate::target::HostKeyCheck;

const ALGORITHMS: [Algorithm; 6] = [
    Algorithm::Ed25519,
    Algorithm::Ecdsa { curve: EcdsaCurve::NistP256 },
    Algorithm::Ecdsa { curve: EcdsaCurve::NistP384 },
    Algorithm::Ecdsa { curve: EcdsaCurve::NistP521 },
    Algorithm::Rsa { hash: Some(HashAlg::Sha512) },
    Algorithm::Rsa { hash: Some(HashAlg::Sha256) },
];

/// Makes looking for a new host and writing it down one step.
static LEARNING: Mutex<()> = Mutex::new(());

/// The grounds on which one connection accepts a key.
pub(crate) enum Trust {
    /// What `known_hosts` says.
    OnFile(OnFile),
    /// Only the key that an earlier connection saw.
    Pinned { key: PublicKey, host: String },
}

pub(crate) struct OnFile {
    host: String,
    /// The host as `known_hosts` spells it.
    name: String,
    check: HostKeyCheck,
    files: Vec<PathBuf>,
    records: Vec<Record>,
    /// Those of the host without its port. They can vouch for a key, as in OpenSSH, but never speak against one.
    portless: Vec<Record>,
}

impl Trust {
    pub(crate) fn new(settings: &Settings, pinned: Option<&PublicKey>) -> Result<Self> {
        let host = settings.to_string();
        if let Some(key) = pinned {
            return Ok(Self::Pinned { key: key.clone(), host });
        }
        let files = settings.known_hosts.clone();
        let bare = settings.host_key_alias.as_ref().unwrap_or(&settings.address).to_ascii_lowercase();
        let (name, portless) = if settings.port == 22 || settings.host_key_alias.is_some() {
            (bare, Vec::new())
        } else {
            (format!("[{bare}]:{}", settings.port), known_hosts::look_up(&files, &bare)?)
        };
        let records = known_hosts::look_up(&files, &name)?;
        Ok(Self::OnFile(OnFile { host, name, check: settings.host_key_check, files, records, portless }))
    }

    /// The algorithms to propose. Those of the expected keys come first, so that the server shows one of these.
    pub(crate) fn algorithms(&self) -> Vec<Algorithm> {
        let expected = match self {
            Self::Pinned { key, .. } => vec![key],
            Self::OnFile(file) => {
                let own: Vec<_> = valid(&file.records).map(|record| &record.key).collect();
                if own.is_empty() { valid(&file.portless).map(|record| &record.key).collect() } else { own }
            }
        };
        let fits = |key: &PublicKey, algorithm: &Algorithm| match algorithm {
            Algorithm::Rsa { .. } => key.algorithm().is_rsa(),
            other => key.algorithm() == *other,
        };
        let mut algorithms = ALGORITHMS.to_vec();
        algorithms.sort_by_key(|algorithm| !expected.iter().any(|key| fits(key, algorithm)));
        algorithms
    }

    pub(crate) fn judge(&self, shown: &PublicKey) -> Result<()> {
        match self {
            Self::OnFile(file) => file.judge(shown),
            Self::Pinned { key, .. } if key.key_data() == shown.key_data() => Ok(()),
            Self::Pinned { key, host } => Err(Error::refused(format!(
                "another machine answers at {host}: its host key is {}, not {}",
                describe(shown),
                describe(key)
            ))
            .with_hint("Check whether two machines have this address.")),
        }
    }
}

impl OnFile {
    fn judge(&self, shown: &PublicKey) -> Result<()> {
        let is_shown = |record: &Record| record.key.key_data() == shown.key_data();
        if let Some(record) =
            self.records.iter().chain(&self.portless).find(|record| record.revoked && is_shown(record))
        {
            let (host, key) = (&self.host, describe(shown));
            return Err(Error::refused(format!("the host key of {host}, {key}, is revoked in {}", place(record)))
                .with_hint("Give the machine a new host key."));
        }
        if self.check == HostKeyCheck::Off {
            return Ok(());
        }
        if self.is_among(&self.records, shown)? || valid(&self.portless).any(is_shown) {
            return Ok(());
        }
        if self.check == HostKeyCheck::AcceptNew {
            return self.learn(shown);
        }
        Err(Error::refused(format!("the host key of {} is unknown: {}", self.host, describe(shown))).with_hint(
            "If that fingerprint is right, log in once with `ssh` to put it on file, \
             or add `-o StrictHostKeyChecking=accept-new` to the SSH arguments.",
        ))
    }

    /// True if `records` have the key, false if they have none, and an error if they have only others.
    fn is_among(&self, records: &[Record], shown: &PublicKey) -> Result<bool> {
        if valid(records).any(|record| record.key.key_data() == shown.key_data()) {
            return Ok(true);
        }
        let Some(old) = valid(records).min_by_key(|record| record.key.algorithm() != shown.algorithm()) else {
            return Ok(false);
        };
        let (host, now, before) = (&self.host, describe(shown), describe(&old.key));
        Err(Error::refused(format!("the host key of {host} has changed: it is {now}, but {} has {before}", place(old)))
            .with_hint(format!(
                "Someone may be intercepting the connection. If the machine was reinstalled, \
                 forget its old key with `ssh-keygen -f '{}' -R '{}'`.",
                old.file.display(),
                self.name
            )))
    }

    fn learn(&self, shown: &PublicKey) -> Result<()> {
        let _alone = LEARNING.lock();
        // Another connection to the same host may have been quicker.
        let learnt = self.is_among(&known_hosts::look_up(&self.files, &self.name)?, shown)?;
        let Some(file) = self.files.first().filter(|_| !learnt) else { return Ok(()) };
        known_hosts::append(file, &self.name, shown).map_err(|error| {
            Error::invalid(format!("cannot add the host key of {} to {}", self.host, file.display())).caused_by(error)
        })
    }
}

fn valid(records: &[Record]) -> impl Iterator<Item = &Record> {
    records.iter().filter(|record| !record.revoked)
}

fn describe(key: &PublicKey) -> String {
    format!("{} {}", key.algorithm(), key.fingerprint(HashAlg::Sha256))
}

fn place(record: &Record) -> String {
    format!("{}:{}", record.file.display(), record.line)
}
