//! The zone's own hosts in memory, and the search for one that the store will grant.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use glebe_placement::{Board, Capabilities, Host, Request, Summary, Verdict};

use super::fresh::Fresh;
use super::{Zone, lock};
use crate::api::{Fault, Reply};
use crate::store::{HostRow, Spot, Stored, Traits, reported};

/// Each refusal by the store means that a rival has won, so only a crowd on the last few places comes near this.
const MOST_PROPOSALS: usize = 200;

#[derive(Default)]
pub(super) struct Ledger {
    view: Mutex<View>,
    fresh: Fresh,
}

/// `seats` is in the order of the board's hosts, which is that of their ids.
#[derive(Default)]
struct View {
    board: Board,
    seats: Vec<Arc<Seat>>,
}

/// A host that a claim can be written for.
pub(super) struct Seat {
    pub id: String,
    pub pool: String,
    pub traits: Traits,
    /// With what its services have reported.
    capabilities: Arc<Capabilities>,
    /// The stored texts that it was parsed from.
    source: (String, Vec<String>),
}

impl Seat {
    pub fn spot(&self) -> Spot {
        Spot::Host { id: self.id.clone(), pool: self.pool.clone() }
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
    fn of(rows: &[HostRow<String>], reports: &HashMap<String, Vec<String>>, earlier: &[Arc<Seat>]) -> Stored<Self> {
        let earlier: HashMap<_, _> = earlier.iter().map(|seat| (&seat.id, seat)).collect();
        let seat = |row: &HostRow<String>| match earlier.get(&row.id).filter(|seat| seat.is_as(row, reports)) {
            Some(&seat) => Ok(Arc::clone(seat)),
            None => Seat::parse(row, reports).map(Arc::new),
        };
        let all = rows.iter().map(seat).collect::<Stored<Vec<_>>>()?;
        let surveyed: HashSet<_> =
            all.iter().filter(|seat| seat.traits.site.is_some()).map(|it| &it.traits.name).collect();
        let (mut hosts, mut seats, mut pools, mut positions) = (Vec::new(), Vec::new(), Vec::new(), HashMap::new());
        // A site's host that reports as well must not be counted twice.
        for (row, seat) in
            rows.iter().zip(&all).filter(|(_, it)| it.traits.site.is_some() || !surveyed.contains(&it.traits.name))
        {
            let pool = *positions.entry(&row.pool).or_insert_with(|| {
                pools.push(row.room.disk);
                pools.len() - 1
            });
            hosts.push(Host {
                id: row.id.clone(),
                capabilities: Arc::clone(&seat.capabilities),
                cpus: seat.traits.cpus,
                memory: seat.traits.memory,
                free_cpus: row.room.cpus,
                free_memory: row.room.memory,
                pool,
            });
            seats.push(Arc::clone(seat));
        }
        Ok(Self { board: Board::new(hosts, pools), seats })
    }
}

impl Ledger {
    /// The best host as far as this process knows. Nothing is taken.
    pub fn peek(&self, request: &Request, allows: impl Fn(&Seat) -> bool) -> Option<Arc<Seat>> {
        let view = lock(&self.view);
        view.board.pick(request, |index| allows(&view.seats[index])).map(|index| Arc::clone(&view.seats[index]))
    }

    /// The same, counted as taken until the next reload, so that parallel requests go to different hosts.
    fn take(&self, request: &Request, allows: impl Fn(&Seat) -> bool) -> Option<Arc<Seat>> {
        let mut view = lock(&self.view);
        let index = view.board.pick(request, |index| allows(&view.seats[index]))?;
        view.board.take(index, request.size);
        Some(Arc::clone(&view.seats[index]))
    }

    /// The host with this id, if it takes claims, and whether it could take `request` if it were empty.
    pub fn seat(&self, id: &str, request: &Request) -> Option<(Arc<Seat>, bool)> {
        let view = lock(&self.view);
        let index = view.seats.binary_search_by(|seat| seat.id.as_str().cmp(id)).ok()?;
        Some((Arc::clone(&view.seats[index]), view.board.suits(view.board.hosts().get(index)?, request)))
    }

    pub fn has(&self, id: &str) -> bool {
        lock(&self.view).seats.binary_search_by(|seat| seat.id.as_str().cmp(id)).is_ok()
    }

    /// What `show` makes of each host, with its pool's free storage.
    pub fn each<T>(&self, show: impl Fn(&Seat, &Host, u64) -> T) -> Vec<T> {
        let view = lock(&self.view);
        let hosts = view.seats.iter().zip(view.board.hosts());
        hosts.map(|(seat, host)| show(seat, host, view.board.pools()[host.pool])).collect()
    }

    /// The storage that can still be claimed, each pool counted once.
    pub fn free_disk(&self) -> u64 {
        lock(&self.view).board.pools().iter().copied().fold(0, u64::saturating_add)
    }

    pub fn summary(&self) -> Summary {
        lock(&self.view).board.summary()
    }

    pub fn explain(&self, request: &Request) -> Verdict {
        lock(&self.view).board.explain(request)
    }
}

impl Zone {
    pub(super) async fn reload_ledger(&self) -> Stored<()> {
        let reload = async {
            self.store.expire_claims().await?;
            let mut reports = HashMap::<_, Vec<_>>::new();
            self.store
                .reports()
                .await?
                .into_iter()
                .for_each(|(host, text)| reports.entry(host).or_default().push(text));
            let (rows, earlier) = (self.store.hosts().await?, lock(&self.ledger.view).seats.clone());
            let view = View::of(&rows, &reports, &earlier)?;
            *lock(&self.ledger.view) = view;
            Ok(())
        };
        self.ledger.fresh.ensure(reload).await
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
    pub async fn next(&mut self, allows: impl Fn(&Seat) -> bool) -> Reply<Option<Arc<Seat>>> {
        self.proposals += 1;
        if self.proposals > MOST_PROPOSALS {
            return Err(Fault::contended());
        }
        for must_reload in [false, true].into_iter().skip(usize::from(self.proposals > 1)) {
            if must_reload {
                self.zone.reload_ledger().await?;
            }
            let barred = self.seeker.barred_hosts(self.zone).await?;
            if let Some(seat) = self.zone.ledger.take(self.request, |seat| !barred.contains(&seat.id) && allows(seat)) {
                return Ok(Some(seat));
            }
        }
        Ok(None)
    }
}
