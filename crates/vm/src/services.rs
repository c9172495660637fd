//! Tries the services of a site one by one. A login proves only the first.

use glebe_core::{Error, Result, Run};

use crate::{Filter, Platform};

/// What became of trying one service.
#[derive(Debug)]
pub struct ServiceCheck {
    /// Such as `the SDN provider's login`.
    pub service: String,
    /// Whether it works.
    pub finding: Finding,
}

/// Whether a service works.
#[derive(Debug)]
pub enum Finding {
    /// It answered.
    Works,
    /// It was not tried, for this reason: the site lacks it, say.
    Untried(String),
    /// It cannot be used.
    Fails(Error),
}

impl ServiceCheck {
    /// A service that was tried.
    pub fn tried<T>(service: impl Into<String>, outcome: Result<T>) -> Self {
        Self { service: service.into(), finding: outcome.map_or_else(Finding::Fails, |_| Finding::Works) }
    }

    /// One that was not.
    pub fn untried(service: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { service: service.into(), finding: Finding::Untried(reason.into()) }
    }
}

/// Reads one listing of each kind, since each may have a daemon or a permission of its own.
pub async fn try_listings(platform: &(impl Platform + ?Sized), run: &Run) -> Vec<ServiceCheck> {
    let storage = async {
        platform.storage_domains(run).await?;
        let Some(disks) = platform.disks() else { return Ok(()) };
        disks.list(run).await.map(drop)
    };
    vec![
        ServiceCheck::tried("its VMs", platform.list(run, &Filter::default()).await),
        ServiceCheck::tried("its storage", storage.await),
        ServiceCheck::tried("its templates", platform.templates(run).await),
        ServiceCheck::tried("its networks", platform.vnic_profiles(run, None).await),
    ]
}
