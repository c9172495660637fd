//! One daemon of a site, and the readings of it that are shared.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use glebe_core::{Error, ErrorKind, Result, Run};
use glebe_vm::Named;
use glebe_vm::catalog::VnicProfile;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::Libvirt;
use crate::domain::Domain;
use crate::rpc::{Client, VolumeRef};
use crate::shared::{Age, Shared};
use crate::storage::{Layer, Pool};
use crate::xml::Element;

/// Longer than `ssh` tries to connect.
const SILENCE: Duration = Duration::from_secs(25);

pub(crate) struct Daemon {
    pub named: Named,
    pub client: Client,
    pub readings: Readings,
}

#[derive(Default)]
pub(crate) struct Readings {
    answer: Shared<Result<()>>,
    pub domains: Shared<Vec<Domain>>,
    pub pools: Shared<Vec<Pool>>,
    pub volumes: Shared<Vec<VolumeRef>>,
    pub layers: Shared<Vec<Layer>>,
    pub profiles: Shared<Vec<VnicProfile>>,
    pub capabilities: Shared<Element>,
    /// By the name of the pool.
    pub scans: Mutex<HashMap<String, Arc<Shared<()>>>>,
    /// By the key of each volume, when it was described, and what it was then a layer on.
    pub bases: Mutex<HashMap<String, (Instant, Option<String>)>>,
    /// Whether the next listing of volumes must have the pools look at their folders first.
    pub must_rescan: Mutex<bool>,
}

impl Daemon {
    pub fn new(named: Named, client: Client) -> Self {
        Self { named, client, readings: Readings::default() }
    }
}

/// A daemon within its site, whose other hosts may use the same storage.
#[derive(Clone, Copy)]
pub(crate) struct Host<'a> {
    pub site: &'a Libvirt,
    pub daemon: &'a Daemon,
}

impl Deref for Host<'_> {
    type Target = Daemon;

    fn deref(&self) -> &Daemon {
        self.daemon
    }
}

impl PartialEq for Host<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.named == other.named
    }
}

impl<'a> Host<'a> {
    pub fn name(self) -> &'a str {
        &self.daemon.named.name
    }

    /// The verdict is kept for a while, so that a dead host of a cluster costs one wait and not one for each VM.
    pub async fn check_answers(self, run: &Run) -> Result<()> {
        if !self.site.is_cluster {
            return Ok(());
        }
        let ask = async {
            let silent = Error::new(ErrorKind::Unreachable, "it accepts a connection, and says nothing");
            match tokio::time::timeout(SILENCE, self.client.version(run)).await.unwrap_or(Err(silent)) {
                Err(error) if error.kind() == ErrorKind::Cancelled => Err(error),
                answer => Ok(answer.map(drop).map_err(|error| self.silence(error))),
            }
        };
        (*self.readings.answer.get(Age::Recent, Box::pin(ask)).await?).clone()
    }

    pub fn silence(self, cause: Error) -> Error {
        let hint =
            cause.hint().unwrap_or("Bring it back. If it is gone for good, take it out of the profile's `hosts`.");
        let error = Error::new(ErrorKind::Unreachable, format!("host `{}` does not answer", self.name()));
        error.with_hint(hint).caused_by(cause)
    }

    /// The error, with the name of the host if there is a choice of them.
    pub fn blame(self, error: Error) -> Error {
        if !self.site.is_cluster || error.kind() == ErrorKind::Cancelled {
            return error;
        }
        let blamed = Error::new(error.kind(), format!("on host `{}`", self.name()));
        error.hint().into_iter().fold(blamed, Error::with_hint).caused_by(error)
    }

    pub fn outdate_readings(self) {
        let Readings { domains, pools, volumes, profiles, must_rescan, .. } = &self.readings;
        *must_rescan.lock() = true;
        domains.outdate();
        pools.outdate();
        volumes.outdate();
        profiles.outdate();
    }
}
