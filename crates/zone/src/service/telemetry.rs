//! What a zone tells Prometheus.
//!
//! Invariant: capacity and claims are those of the zone's own hosts, so a sum over all zones counts nothing twice.

use std::time::Instant;

use glebe_core::{Error, Result};
use glebe_placement::Room;
use prometheus::{Counter, GaugeVec, HistogramOpts, HistogramVec, Opts, Registry, TextEncoder};

use super::Zone;
use crate::api::{Code, Host, Reply};

/// From a claim on a host of the zone's own, to a VM that waits for a slow site far below.
const SECONDS: [f64; 13] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0];

/// What is placed.
#[derive(Clone, Copy)]
pub(super) enum Placed {
    Claim,
    Vm,
}

const KINDS: [&str; 2] = ["claim", "vm"];
const OUTCOMES: [&str; 3] = ["placed", "refused", "failed"];

fn broken(error: prometheus::Error) -> Error {
    Error::failed("cannot make the zone's metrics").caused_by(error)
}

/// How long this process has taken to place things.
pub(super) struct Latency(HistogramVec);

impl Latency {
    pub fn new() -> Result<Self> {
        let help = "Time from a request for a claim or a new VM until it has a host, or is refused.";
        let options = HistogramOpts::new("glebe_placement_duration_seconds", help).buckets(SECONDS.into());
        let histograms = HistogramVec::new(options, &["kind", "outcome"]).map_err(broken)?;
        // A series that begins at its first event would hide that event from `rate`.
        for (kind, outcome) in KINDS.into_iter().flat_map(|kind| OUTCOMES.map(|outcome| (kind, outcome))) {
            histograms.with_label_values(&[kind, outcome]);
        }
        Ok(Self(histograms))
    }

    pub async fn of<T>(&self, kind: Placed, placing: impl Future<Output = Reply<T>>) -> Reply<T> {
        let (began, [placed, refused, failed]) = (Instant::now(), OUTCOMES);
        let reply = placing.await;
        let outcome = match &reply {
            Ok(_) => placed,
            Err(fault) if fault.code == Code::NoRoom => refused,
            Err(_) => failed,
        };
        self.0.with_label_values(&[KINDS[kind as usize], outcome]).observe(began.elapsed().as_secs_f64());
        reply
    }
}

/// The answer to one scrape.
struct Scrape(Registry);

impl Scrape {
    fn gauge<'a, const N: usize>(
        &self,
        name: &str,
        help: &str,
        labels: [&str; N],
        series: impl IntoIterator<Item = ([&'a str; N], u64)>,
    ) -> Result<()> {
        let gauges = GaugeVec::new(Opts::new(format!("glebe_{name}"), help), &labels).map_err(broken)?;
        series.into_iter().for_each(|(values, value)| gauges.with_label_values(&values).set(value as f64));
        self.0.register(Box::new(gauges)).map_err(broken)
    }

    fn hosts(&self, hosts: &[Host]) -> Result<()> {
        let gauge = |name, help, read: &dyn Fn(Option<Room>) -> Option<u64>| {
            let series = hosts.iter().filter_map(|host| {
                Some(([host.site.as_deref().unwrap_or_default(), host.name.as_str()], read(host.room)?))
            });
            self.gauge(name, help, ["site", "host"], series)
        };
        gauge("host_up", "Whether the host takes claims.", &|room| Some(room.is_some().into()))?;
        gauge("host_capacity_cpus", "Virtual CPUs that may be promised in all.", &|room| Some(room?.cpus.capacity))?;
        gauge("host_free_cpus", "Virtual CPUs that can still be claimed.", &|room| Some(room?.cpus.free))?;
        gauge("host_capacity_memory_bytes", "Memory that may be promised in all.", &|room| {
            Some(room?.memory.capacity)
        })?;
        gauge("host_free_memory_bytes", "Memory that can still be claimed.", &|room| Some(room?.memory.free))
    }
}

impl Zone {
    /// In Prometheus's text format.
    pub async fn telemetry(&self) -> Reply<String> {
        let (hosts, children) = (self.own_hosts().await?, self.child_list().await?);
        let ((waiting, used), scrape) = (self.store.count_claims().await?, Scrape(Registry::new()));
        let identity = [self.settings.name.as_str(), self.id(), env!("CARGO_PKG_VERSION")];
        scrape.gauge("zone_info", "Which zone this is.", ["name", "id", "version"], [(identity, 1)])?;
        scrape.hosts(&hosts)?;
        scrape.gauge(
            "free_disk_bytes",
            "Storage that can still be claimed.",
            [],
            [([], self.host_index.free_disk())],
        )?;
        let claims = [(["waiting"], waiting), (["used"], used)];
        scrape.gauge("claims", "Claims on the zone's own hosts, by whether a VM has them.", ["state"], claims)?;
        let online = children.iter().map(|child| ([child.name.as_str()], child.online.into()));
        scrape.gauge("child_up", "Whether the child is online.", ["child"], online)?;
        let vms = children.iter().map(|child| ([child.name.as_str()], child.vms));
        scrape.gauge("child_vms", "VMs that the zone has placed in the child.", ["child"], vms)?;
        let surveyed = self.sites.iter().map(|site| ([site.name()], site.trouble.lock().is_none().into()));
        scrape.gauge("site_up", "Whether the last survey of the site succeeded.", ["site"], surveyed)?;
        if let Some(health) = self.recorder.as_ref().map(|recorder| recorder.history.health()) {
            let sampled = self.sites.iter().map(|site| ([site.name()], site.sampling_trouble.lock().is_none().into()));
            scrape.gauge("history_sampling_up", "Whether the site's VMs were last sampled.", ["site"], sampled)?;
            let is_up = health.saving.is_none() && health.folding.is_none();
            scrape.gauge(
                "history_storage_up",
                "Whether the history was last stored whole.",
                [],
                [([], is_up.into())],
            )?;
            for (name, help, count) in [
                ("glebe_history_damaged_total", "Damaged objects that were set aside.", health.damaged),
                ("glebe_history_clock_jumps_total", "Jumps of the clock between two samples.", health.clock_jumps),
            ] {
                let counter = Counter::new(name, help).map_err(broken)?;
                counter.inc_by(count as f64);
                scrape.0.register(Box::new(counter)).map_err(broken)?;
            }
        }
        scrape.0.register(Box::new(self.latency.0.clone())).map_err(broken)?;
        Ok(TextEncoder.encode_to_string(&scrape.0.gather()).map_err(broken)?)
    }
}
