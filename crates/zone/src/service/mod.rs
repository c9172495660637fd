//! What a zone does, apart from HTTP.
//!
//! Invariant: what this process remembers of hosts, children and tokens is a copy of the store, and only ever proposes.
//! Any request may be dropped at any `await`, as by a crash, and leaves a state that the next one or `upkeep` completes.

mod admission;
mod adoption;
mod candidates;
mod children;
mod claims;
mod discretion;
mod disk_work;
mod disks;
mod estate;
mod fresh;
mod guards;
mod host_index;
mod host_rules;
mod hosts;
mod jobs;
mod links;
mod listing;
mod name_mapping;
mod operations;
mod quotas;
mod reports;
mod request;
mod residents;
mod room;
mod routing;
mod sampling;
mod select;
mod snapshots;
mod survey;
mod telemetry;
mod tokens;
mod unique_names;
mod upkeep;
mod uploads;
mod vms;
mod work;

use std::sync::Arc;
use std::time::Duration;

use glebe_core::{CancellationToken, Owner, Result, Run};

use self::children::Children;
use self::host_index::HostIndex;
use self::jobs::Jobs;
use self::quotas::Quotas;
use self::residents::OwnSite;
use self::sampling::Recorder;
use self::telemetry::Latency;
use self::tokens::Tokens;
pub(crate) use self::tokens::is_well_formed;
use crate::api::{Code, DEFAULT_PROJECT, Fault, Reply, Token};
use crate::settings::Settings;
use crate::store::Store;

/// Less than any parent waits for a reply, as long as the tree is not very deep.
const READ_LIMIT: Duration = Duration::from_secs(45);
/// How often a request starts over after losing a race, before it gives up.
const ROUNDS: usize = 10;

/// One replica of one zone.
pub(crate) struct Zone {
    pub settings: Settings,
    pub store: Store,
    /// Tells this process from other replicas, and from its own earlier lives.
    replica: String,
    sites: Vec<OwnSite>,
    host_index: HostIndex,
    children: Children,
    tokens: Tokens,
    jobs: Jobs,
    quotas: Quotas,
    recorder: Option<Recorder>,
    latency: Latency,
}

/// Who asks, and by which way.
#[derive(Clone)]
pub(crate) struct Caller {
    pub token: Token,
    /// The only project that the request is about, if it or its token names one.
    pub project: Option<String>,
    /// The ids of the zones that it has passed.
    pub via: Vec<String>,
    /// The ids of the zones with children that have refused it already.
    pub tried: Vec<String>,
    /// The state that it works for, if it names one.
    pub owner: Option<Owner>,
    /// Whether its token, or that at the start of its way, is limited to a project.
    pub is_limited: bool,
    /// The way to the one zone that it is meant for, if it names one.
    pub way: Option<String>,
}

impl Caller {
    /// The project of what it makes.
    fn home(&self) -> &str {
        self.project.as_deref().unwrap_or(DEFAULT_PROJECT)
    }

    /// Whether it is about every VM of the sites, be it managed or not.
    fn sees_estate(&self) -> bool {
        self.project.is_none() && !self.is_limited
    }

    fn check_is_unlimited(&self, work: &str) -> Reply<()> {
        let message = || format!("a token that is limited to a project may not {work}");
        if self.is_limited { Err(Fault::new(Code::Forbidden, message())) } else { Ok(()) }
    }

    fn sees(&self, project: &str) -> bool {
        self.project.as_deref().is_none_or(|own| own == project)
    }
}

impl Zone {
    pub async fn open(settings: Settings) -> Result<Arc<Self>> {
        let store = Store::open(&settings.database, &settings.folder, &settings.keying).await?;
        let sites = settings.sites.iter().cloned().map(OwnSite::new).collect();
        let (host_index, children, tokens, jobs, quotas) = Default::default();
        let (recorder, latency) = (Recorder::open(&settings, store.zone_id())?, Latency::new()?);
        Ok(Arc::new(Self {
            settings,
            store,
            replica: new_id(),
            sites,
            host_index,
            children,
            tokens,
            jobs,
            quotas,
            recorder,
            latency,
        }))
    }

    pub fn id(&self) -> &str {
        self.store.zone_id()
    }
}

fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// A run for calls that only read a site.
fn reading() -> Run {
    Run::new(CancellationToken::new(), READ_LIMIT)
}
