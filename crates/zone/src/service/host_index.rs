//! The zone's own hosts in memory, and the search for one that the store will grant.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use glebe_placement::{Board, Capabilities, Host, Request, Summary, Verdict};
use parking_lot::Mutex;

use super::Zone;
use super::fresh::Fresh;
use crate::api::{Fault, Reply};
use crate::store::{HostRow, Spot, Stored, Traits, reported};

/// Each refusal by the store means that a rival has won, so only a crowd on the last few places comes near this.
const MOST_PROPOSALS: usize = 200;

#[derive(Default)]
pub(super) struct HostIndex {
    view: Mutex<View>,
    fresh: Fresh,
}

/// `host_entries` is in the order of the board's hosts, which is that of their ids.
#[derive(Default)]
struct View {
    board: Board,
    host_entries: Vec<Arc<HostEntry>>,
}

/// A host that a claim can be written for.
pub(super) struct HostEntry {
    pub id: String,
    pub pool: String,
    pub traits: Traits,
    /// With what its services have reported.
    capabilities: Arc<Capabilities>,
    /// The stored texts that it was parsed from.
    source: (String, Vec<String>),
}

impl HostEntry {
    pub fn spot(&self) -> Spot {
        Spot::Host { id: self.id.clone(), pool: self.pool.clone() }
    }

    pub fn has(&self, key: &str) -> bool {
        self.capabilities.get(key).is_some()
    }

    pub fn shares_cluster_with(&self, other: &Traits) -> bool {
        self.traits.site == other.site && self.traits.cluster.id == other.cluster.id
    }

    /// What a site says of its host outranks any report.
    fn parse(row: &HostRow<String>, reports: &HashMap<String, Vec<String>>) -> Stored<Self> {
        let traits = row.traits()?;
        let texts = reports.get(&traits.name).cloned().unwrap_or_default();
        let mut capabilities = traits.capabilities.clone();
        for text in &texts {
            capabilities = capabilities.over(&reported(text)?);
        }
        let (id, pool, source) = (row.id.clone(), row.pool.clone(), (row.traits.clone(), texts));
        Ok(Self { id, pool, traits, capabilities: capabilities.into(), source })
    }

    fn is_as(&self, row: &HostRow<String>, reports: &HashMap<String, Vec<String>>) -> bool {
        let texts = reports.get(&self.traits.name).map(Vec::as_slice).unwrap_or_default();
        self.pool == row.pool && self.source.0 == row.traits && self.source.1 == texts
    }
}

/// The id of a host of `site`, or of one that only reports.
pub(super) fn host_id(site: Option<&str>, name: &str) -> String {
    format!("{}/{name}", site.unwrap_or_default())
}

pub(super) fn host_name(id: &str) -> &str {
    id.rsplit('/').next().unwrap_or(id)
}

impl View {
    fn of(
        rows: &[HostRow<String>],
        reports: &HashMap<String, Vec<String>>,
        earlier: &[Arc<HostEntry>],
    ) -> Stored<Self> {
        let earlier: HashMap<_, _> = earlier.iter().map(|host_entry| (&host_entry.id, host_entry)).collect();
        let host_entry =
            |row: &HostRow<String>| match earlier.get(&row.id).filter(|host_entry| host_entry.is_as(row, reports)) {
                Some(&host_entry) => Ok(Arc::clone(host_entry)),
                None => HostEntry::parse(row, reports).map(Arc::new),
            };
        let all = rows.iter().map(host_entry).collect::<Stored<Vec<_>>>()?;
        let surveyed: HashSet<_> =
            all.iter().filter(|host_entry| host_entry.traits.site.is_some()).map(|it| &it.traits.name).collect();
        let (mut hosts, mut host_entries, mut pools, mut positions) =
            (Vec::new(), Vec::new(), Vec::new(), HashMap::new());
        // A site's host that reports as well must not be counted twice.
        for (row, host_entry) in
            rows.iter().zip(&all).filter(|(_, it)| it.traits.site.is_some() || !surveyed.contains(&it.traits.name))
        {
            let pool = *positions.entry(&row.pool).or_insert_with(|| {
                pools.push(row.room.disk);
                pools.len() - 1
            });
            hosts.push(Host {
                id: row.id.clone(),
                capabilities: Arc::clone(&host_entry.capabilities),
                cpus: host_entry.traits.cpus,
                memory: host_entry.traits.memory,
                free_cpus: row.room.cpus,
                free_memory: row.room.memory,
                pool,
            });
            host_entries.push(Arc::clone(host_entry));
        }
        Ok(Self { board: Board::new(hosts, pools), host_entries })
    }
}

impl HostIndex {
    /// The best host as far as this process knows. Nothing is taken.
    pub fn peek(&self, request: &Request, allows: impl Fn(&HostEntry) -> bool) -> Option<Arc<HostEntry>> {
        let view = self.view.lock();
        view.board
            .pick(request, |index| allows(&view.host_entries[index]))
            .map(|index| Arc::clone(&view.host_entries[index]))
    }

    /// The same, counted as taken until the next reload, so that parallel requests go to different hosts.
    fn take(&self, request: &Request, allows: impl Fn(&HostEntry) -> bool) -> Option<Arc<HostEntry>> {
        let mut view = self.view.lock();
        let index = view.board.pick(request, |index| allows(&view.host_entries[index]))?;
        view.board.take(index, request.size);
        Some(Arc::clone(&view.host_entries[index]))
    }

    /// The host with this id, if it takes claims, and whether it could take `request` if it were empty.
    pub fn host_entry(&self, id: &str, request: &Request) -> Option<(Arc<HostEntry>, bool)> {
        let view = self.view.lock();
        let index = view.host_entries.binary_search_by(|host_entry| host_entry.id.as_str().cmp(id)).ok()?;
        Some((Arc::clone(&view.host_entries[index]), view.board.suits(view.board.hosts().get(index)?, request)))
    }

    pub fn has(&self, id: &str) -> bool {
        self.view.lock().host_entries.binary_search_by(|host_entry| host_entry.id.as_str().cmp(id)).is_ok()
    }

    /// What `show` makes of each host, with its pool's free storage.
    pub fn each<T>(&self, show: impl Fn(&HostEntry, &Host, u64) -> T) -> Vec<T> {
        let view = self.view.lock();
        let hosts = view.host_entries.iter().zip(view.board.hosts());
        hosts.map(|(host_entry, host)| show(host_entry, host, view.board.pools()[host.pool])).collect()
    }

    /// The storage that can still be claimed, each pool counted once.
    pub fn free_disk(&self) -> u64 {
        self.view.lock().board.pools().iter().copied().fold(0, u64::saturating_add)
    }

    pub fn summary(&self) -> Summary {
        self.view.lock().board.summary()
    }

    pub fn explain(&self, request: &Request) -> Verdict {
        self.view.lock().board.explain(request)
    }
}

impl Zone {
    pub(super) async fn reload_ledger(&self) -> Stored<()> {
        let reload = async {
            self.store.expire_claims().await?;
            self.reload_quotas().await?;
            let mut reports = HashMap::<_, Vec<_>>::new();
            self.store
                .reports()
                .await?
                .into_iter()
                .for_each(|(host, text)| reports.entry(host).or_default().push(text));
            let (rows, earlier) = (self.store.hosts().await?, self.host_index.view.lock().host_entries.clone());
            let view = View::of(&rows, &reports, &earlier)?;
            *self.host_index.view.lock() = view;
            Ok(())
        };
        self.host_index.fresh.ensure(reload).await
    }
}

/// The claim that a host is sought for.
#[derive(Clone, Copy)]
pub(super) struct Seeker<'a> {
    pub id: &'a str,
    pub project: &'a str,
    pub anti_affinity: Option<&'a str>,
}

impl Seeker<'_> {
    /// The ids of the hosts that its group rules out.
    pub async fn barred_hosts(&self, zone: &Zone) -> Stored<Vec<String>> {
        match self.anti_affinity {
            Some(group) => zone.store.hosts_of_group(self.project, group, self.id).await,
            None => Ok(Vec::new()),
        }
    }
}

/// Proposes hosts until the caller has been granted one.
pub(super) struct Search<'a> {
    zone: &'a Zone,
    seeker: Seeker<'a>,
    request: &'a Request,
    proposals: usize,
}

impl<'a> Search<'a> {
    pub fn new(zone: &'a Zone, seeker: Seeker<'a>, request: &'a Request) -> Self {
        Self { zone, seeker, request, proposals: 0 }
    }

    /// The next host to try. Asking again means that the store refused the last. `None` rests on figures just read.
    pub async fn next(&mut self, allows: impl Fn(&HostEntry) -> bool) -> Reply<Option<Arc<HostEntry>>> {
        self.proposals += 1;
        if self.proposals > MOST_PROPOSALS {
            return Err(Fault::contended());
        }
        for must_reload in [false, true].into_iter().skip(usize::from(self.proposals > 1)) {
            if must_reload {
                self.zone.reload_ledger().await?;
            }
            let barred = self.seeker.barred_hosts(self.zone).await?;
            if let Some(host_entry) = self
                .zone
                .host_index
                .take(self.request, |host_entry| !barred.contains(&host_entry.id) && allows(host_entry))
            {
                return Ok(Some(host_entry));
            }
        }
        Ok(None)
    }
}
