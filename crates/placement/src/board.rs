//! Chooses among a zone's own hosts.
//!
//! Invariant: equal boards give equal choices, and a request by size alone looks at a few hosts however many there are.
//! For that, hosts are filed by their free CPUs, and within each shelf kept in the order of their free memory.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::{Capabilities, Request, Requirement, Resources, Standing, Strategy, Summary, Value, Verdict};

/// Up to here each number of free CPUs has its own shelf. Beyond, each doubling has one.
const EXACT_SHELVES: u64 = 16;

/// A host that takes claims.
#[derive(Clone, Debug, Default)]
pub struct Host {
    /// What tells it from the zone's other hosts.
    pub id: String,
    /// What it says of itself.
    pub capabilities: Arc<Capabilities>,
    /// Its real threads. Overcommitting lets many guests share them, but lets no guest have more.
    pub cpus: u64,
    /// Its real memory, likewise.
    pub memory: u64,
    /// The CPUs that can still be claimed.
    pub free_cpus: u64,
    /// The memory that can still be claimed.
    pub free_memory: u64,
    /// Which of the board's pools holds its disks.
    pub pool: usize,
}

/// A zone's hosts and what is left of them.
#[derive(Clone, Debug, Default)]
pub struct Board {
    hosts: Vec<Host>,
    /// The storage that can still be claimed. Many hosts may share a pool.
    pools: Vec<u64>,
    shelves: Vec<BTreeSet<(u64, usize)>>,
}

fn shelf_of(cpus: u64) -> usize {
    (if cpus < EXACT_SHELVES { cpus } else { EXACT_SHELVES + u64::from((cpus / EXACT_SHELVES).ilog2()) }) as usize
}

impl Board {
    /// These hosts, whose `pool` indexes `pools`. Later calls know a host by its position.
    pub fn new(hosts: Vec<Host>, pools: Vec<u64>) -> Self {
        let most = hosts.iter().map(|host| host.free_cpus).max().unwrap_or_default();
        let mut shelves = vec![BTreeSet::new(); shelf_of(most) + 1];
        for (index, host) in hosts.iter().enumerate() {
            shelves[shelf_of(host.free_cpus)].insert((host.free_memory, index));
        }
        Self { hosts, pools, shelves }
    }

    /// The storage that can still be claimed, in each pool.
    pub fn pools(&self) -> &[u64] {
        &self.pools
    }

    /// Every host.
    pub fn hosts(&self) -> &[Host] {
        &self.hosts
    }

    /// What can still be claimed of `host`.
    pub fn room(&self, host: &Host) -> Resources {
        let disk = self.pools.get(host.pool).copied().unwrap_or_default();
        Resources { cpus: host.free_cpus, memory: host.free_memory, disk }
    }

    /// The position of the best host that fits and that `allows` lets through.
    pub fn pick(&self, request: &Request, allows: impl Fn(usize) -> bool) -> Option<usize> {
        let fits = |&&(_, index): &&(u64, usize)| self.has_room(&self.hosts[index], request) && allows(index);
        let (mut best, least) = (None, (request.size.memory, 0));
        // A host that could not beat the best so far is not looked at. The emptiest shelf most likely has the best.
        for shelf in self.shelves.iter().skip(shelf_of(request.size.cpus)).rev() {
            let better = match request.strategy {
                Strategy::Spread => shelf.iter().rev().take_while(|&it| *it >= least && Some(it) > best).find(fits),
                Strategy::Pack => shelf.range(least..).take_while(|&it| best.is_none_or(|best| it < best)).find(fits),
            };
            best = better.or(best);
        }
        best.map(|&(_, index)| index)
    }

    /// Counts `size` as taken from the host at `index`.
    pub fn take(&mut self, index: usize, size: Resources) {
        let Some(host) = self.hosts.get_mut(index) else { return };
        self.shelves[shelf_of(host.free_cpus)].remove(&(host.free_memory, index));
        host.free_cpus = host.free_cpus.saturating_sub(size.cpus);
        host.free_memory = host.free_memory.saturating_sub(size.memory);
        self.shelves[shelf_of(host.free_cpus)].insert((host.free_memory, index));
        if let Some(pool) = self.pools.get_mut(host.pool) {
            *pool = pool.saturating_sub(size.disk);
        }
    }

    /// Whether `host` could take the request if it were empty.
    pub fn suits(&self, host: &Host, request: &Request) -> bool {
        let mut lasting = request.requires.iter().filter(|requirement| requirement.free_amount().is_none());
        host.cpus >= request.size.cpus
            && host.memory >= request.size.memory
            && lasting.all(|requirement| self.meets(host, requirement, request))
    }

    fn has_room(&self, host: &Host, request: &Request) -> bool {
        let mut passing = request.requires.iter().filter(|requirement| requirement.free_amount().is_some());
        self.room(host).covers(request.size)
            && self.suits(host, request)
            && passing.all(|requirement| self.meets(host, requirement, request))
    }

    fn meets(&self, host: &Host, requirement: &Requirement, request: &Request) -> bool {
        match requirement.free_amount() {
            Some(which) => requirement.holds(Some(&Value::Number(self.room(host).amounts()[which]))),
            None => {
                requirement.holds(host.capabilities.get(requirement.key()).or(request.statics.get(requirement.key())))
            }
        }
    }

    /// All that a parent needs to know.
    pub fn summary(&self) -> Summary {
        Summary::of(self.hosts.iter().map(|host| (host, self.room(host))))
    }

    /// Why [`Self::pick`] finds nothing among all the hosts.
    pub fn explain(&self, request: &Request) -> Verdict {
        let suitable: Vec<_> = self.hosts.iter().filter(|host| self.suits(host, request)).collect();
        if suitable.iter().any(|host| self.has_room(host, request)) {
            return Verdict::here(Standing::Full, "each host with room has a member of the anti-affinity group");
        }
        if !suitable.is_empty() {
            return Verdict::here(Standing::Full, no_room(request));
        }
        let summary = self.summary();
        let objection = summary.objection(request, &Capabilities::default()).map(|it| it.describe(&summary, request));
        let all: Vec<_> = request.requires.iter().map(|it| format!("`{it}`")).collect();
        let apart =
            || format!("no one host is large enough and meets all requirements {}", all.join(", ")).trim_end().into();
        Verdict::here(Standing::Unsuitable, objection.unwrap_or_else(apart))
    }
}

pub(crate) fn no_room(request: &Request) -> String {
    let passing = request.requires.iter().filter(|requirement| requirement.free_amount().is_some());
    format!("no host has room for {}{}", request.size, passing.map(|it| format!(" and `{it}`")).collect::<String>())
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn random_board(random: &mut fastrand::Rng) -> Board {
        let count = [1, 2, 3, 30][random.usize(..4)];
        let host = |index: usize| {
            let mut capabilities = Capabilities::default();
            for key in ["a", "b"] {
                let words = Value::words(["1", "2", "x"].into_iter().filter(|_| random.bool()));
                let value = [None, Some(words), Some(Value::Number(random.u8(1..4).into()))];
                capabilities.0.extend(random.choice(value).flatten().map(|value| (key.into(), value)));
            }
            let (cpus, memory) = (random.u64(1..80), random.u64(1..64));
            let (free_cpus, free_memory, pool) = (random.u64(0..cpus * 2), random.u64(0..=memory), random.usize(..2));
            Host {
                id: index.to_string(),
                capabilities: capabilities.into(),
                cpus,
                memory,
                free_cpus,
                free_memory,
                pool,
            }
        };
        Board::new((0..count).map(host).collect(), vec![40, 400])
    }

    pub(crate) fn random_request(random: &mut fastrand::Rng) -> Request {
        let conditions = ["a=1", "a!=1", "a=x;2", "b!=x;3", "b>=2", "a<2", "compute_memory_free>20", "c=s", "c!=s"];
        Request {
            size: Resources { cpus: random.u64(1..40), memory: random.u64(0..30), disk: random.u64(0..50) },
            requires: conditions.iter().filter(|_| random.u8(..6) == 0).map(|text| text.parse().unwrap()).collect(),
            strategy: if random.bool() { Strategy::Spread } else { Strategy::Pack },
            statics: Capabilities::parse(random.choice(["", "a=1", "c=s,b=x"])).unwrap(),
            via: Vec::new(),
        }
    }

    #[test]
    fn the_index_chooses_as_a_look_at_every_host_would() {
        let (mut random, mut placed) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..400 {
            let mut board = random_board(&mut random);
            for _ in 0..30 {
                let request = random_request(&mut random);
                let fitting = board.hosts.iter().enumerate().filter(|(_, host)| board.has_room(host, &request));
                let fitting =
                    fitting.filter(|(index, _)| index % 5 != 4).map(|(index, host)| (host.free_memory, index));
                let expected = if request.strategy == Strategy::Spread { fitting.max() } else { fitting.min() };
                let picked = board.pick(&request, |index| index % 5 != 4);
                assert_eq!(picked, expected.map(|(_, index)| index), "{request:?}");
                placed += picked.inspect(|&index| board.take(index, request.size)).iter().count();
            }
        }
        assert!(placed > 500, "{placed}");
    }

    #[test]
    fn a_refusal_tells_a_full_zone_from_one_that_could_never_do() {
        let host = |cpus, memory, label: &str| {
            let capabilities = Capabilities::parse([label]).unwrap().into();
            Host { capabilities, cpus, memory, free_cpus: cpus, free_memory: memory / 2, ..Host::default() }
        };
        let board = Board::new(vec![host(16, 2, "disk=ssd"), host(2, 64, "disk=hdd")], vec![0]);
        let cases = [
            ((8, 32), "", Standing::Unsuitable, "no one host is large enough and meets all requirements"),
            ((32, 1), "", Standing::Unsuitable, "no host is large enough for 32 CPUs and 1B of memory"),
            ((2, 48), "", Standing::Full, "no host has room for 2 CPUs and 48B of memory"),
            ((1, 1), "disk=nvme", Standing::Unsuitable, "`disk=nvme` does not hold: it has `disk=hdd;ssd`"),
            ((1, 1), "gpu=a1", Standing::Unsuitable, "`gpu=a1` does not hold: it has no `gpu`"),
        ];
        for ((cpus, memory), condition, standing, reason) in cases {
            let size = Resources { cpus, memory, disk: 0 };
            let request = Request { size, requires: condition.parse().into_iter().collect(), ..Request::default() };
            assert_eq!(
                (board.pick(&request, |_| true), board.explain(&request)),
                (None, Verdict::here(standing, reason))
            );
        }
    }

    #[test]
    fn hosts_of_one_pool_share_its_space() {
        let host = Host { cpus: 8, memory: 8, free_cpus: 8, free_memory: 8, ..Host::default() };
        let mut board = Board::new(vec![host.clone(), host], vec![10]);
        let request = Request { size: Resources { cpus: 1, memory: 1, disk: 6 }, ..Request::default() };
        board.take(board.pick(&request, |_| true).unwrap(), request.size);
        assert_eq!(board.pick(&request, |_| true), None);
    }
}
