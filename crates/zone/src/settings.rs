//! How one zone is set up.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use glebe_core::{Error, Result, Run, SecretString};
use glebe_history::Location;
use glebe_placement::{Capabilities, Strategy};
use glebe_vm::LocalSite;

use crate::amqp::Exchange;
use crate::api::check_word;

/// Connects to a site. It is called until it succeeds, since a site may be down when its zone starts.
pub type Connect = Arc<dyn Fn(Run) -> BoxFuture<'static, Result<LocalSite>> + Send + Sync>;

/// A site that the zone owns.
#[derive(Clone)]
pub struct SiteSource {
    /// What the store knows it by.
    pub name: String,
    /// How to reach it.
    pub connect: Connect,
}

/// Where a zone keeps its truth.
pub enum Database {
    /// In its folder, for one process.
    Sqlite,
    /// At this URL, for any number of replicas.
    Postgres(SecretString),
}

/// Where the key is that seals the secrets in a store.
#[derive(Default)]
pub struct Keying {
    /// Without this it is in the zone's folder, and a running replica hands it to a new one.
    pub file: Option<PathBuf>,
    /// Whether to give the secrets up if their key is not there.
    pub may_forget_secrets: bool,
}

/// The PEM files that a zone proves itself with.
pub struct Tls {
    /// Its certificate, followed by any intermediate ones.
    pub certificate: PathBuf,
    /// Its private key.
    pub key: PathBuf,
}

/// How many times over each resource may be promised.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Ratios {
    pub cpu: f64,
    pub memory: f64,
    pub disk: f64,
}

/// What a [`Mapping`] renames.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Kind {
    Template,
    Network,
    Cluster,
    Storage,
}

/// A site's own name for something that callers know by another.
#[derive(Clone, Debug)]
pub struct Mapping {
    /// What it is.
    pub kind: Kind,
    /// What callers say.
    pub public: String,
    /// What the site says.
    pub local: String,
}

impl FromStr for Mapping {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let parts = text.split_once(':').and_then(|(kind, names)| Some((kind.trim(), names.split_once('=')?)));
        let parts = parts.filter(|(_, (public, local))| !public.trim().is_empty() && !local.trim().is_empty());
        let (kind, (public, local)) =
            parts.ok_or_else(|| format!("`{text}` is not like `template:debian12=deb12-v3`"))?;
        let kind = match kind {
            "template" => Kind::Template,
            "network" => Kind::Network,
            "cluster" => Kind::Cluster,
            "storage" => Kind::Storage,
            _ => return Err(format!("`{kind}` is none of `template`, `network`, `cluster` and `storage`")),
        };
        Ok(Self { kind, public: public.trim().into(), local: local.trim().into() })
    }
}

/// All that a zone is told when it starts.
pub struct Settings {
    /// What it calls itself.
    pub name: String,
    /// Holds the first admin's token, its key, and the SQLite store.
    pub folder: PathBuf,
    /// Its store.
    pub database: Database,
    /// Its store's key.
    pub keying: Keying,
    /// Where it serves.
    pub listen: SocketAddr,
    /// Without this it speaks plain HTTP.
    pub tls: Option<Tls>,
    /// Whether plain HTTP may be served beyond loopback.
    pub allow_plain_http: bool,
    /// The sites whose hosts it fills.
    pub sites: Vec<SiteSource>,
    /// The identities that sites had before they got new addresses.
    pub moved_from: Vec<String>,
    /// The sites' own names for things.
    pub mappings: Vec<Mapping>,
    /// What holds for all its hosts, and for all below it.
    pub capabilities: Capabilities,
    /// How often sites are surveyed, children polled, and reports due.
    pub interval: Duration,
    /// How far hosts are overcommitted.
    pub ratios: Ratios,
    /// How it chooses, unless a request says.
    pub strategy: Strategy,
    /// Whether children and tokens can be managed.
    pub allow_admin_api: bool,
    /// Whether requests go on to children.
    pub enable_zone_routing: bool,
    /// The most requests per second for one token.
    pub rate_limit: NonZeroU32,
    /// Where reports also come from.
    pub exchange: Option<Exchange>,
    /// Where the history of its sites' VMs is kept, if it is.
    pub history: Option<Location>,
    /// How often those are sampled.
    pub sample_interval: Duration,
}

impl Settings {
    /// How long a survey or a report counts.
    pub(crate) fn report_life(&self) -> Duration {
        self.interval * 3
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_word("the zone's name", &self.name)?;
        if !self.listen.ip().is_loopback() && self.tls.is_none() && !self.allow_plain_http {
            return Err(Error::invalid(format!("plain HTTP on {} would carry tokens in the clear", self.listen))
                .with_hint("Give --tls-cert and --tls-key. Behind a proxy that ends TLS, pass --allow-plain-http."));
        }
        if !(Duration::from_millis(100)..=Duration::from_secs(3600)).contains(&self.interval) {
            return Err(Error::invalid("the report interval must be from 100ms to 1h"));
        }
        if !(Duration::from_millis(100)..=Duration::from_secs(3600)).contains(&self.sample_interval) {
            return Err(Error::invalid("the sample interval must be from 100ms to 1h"));
        }
        let Ratios { cpu, memory, disk } = self.ratios;
        if let Some(ratio) = [cpu, memory, disk].into_iter().find(|ratio| !(0.01..=100.0).contains(ratio)) {
            return Err(Error::invalid(format!("an overcommit ratio must be from 0.01 to 100, and {ratio} is not")));
        }
        for (index, site) in self.sites.iter().enumerate() {
            if self.sites[..index].iter().any(|earlier| earlier.name == site.name) {
                return Err(Error::invalid(format!("the site `{}` is given twice", site.name)));
            }
        }
        for (index, Mapping { kind, public, local }) in self.mappings.iter().enumerate() {
            if self.mappings[..index].iter().any(|it| it.kind == *kind && (it.public == *public || it.local == *local))
            {
                return Err(Error::invalid(format!("`{public}={local}` maps a name that is mapped already")));
            }
        }
        Ok(())
    }
}
