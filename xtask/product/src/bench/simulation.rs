//! Fills a tree of zones with the real scheduler, in one process, with no store and no network.

use std::time::Instant;

use anyhow::{Result, ensure};
use glebe_core::Size;
use glebe_placement::{Board, Branch, Host, Link, Node, Request, Resources, rank};

use super::measure::own_usage;
use super::score::{Goal, Score};

const VMS_PER_HOST: usize = 50;
/// The root polls after this many placements, so its descriptions are stale in between.
const POLL_EVERY: usize = 20_000;
const CPUS: u64 = 128;
const MEMORY: Size = Size::gib(208);
const DISK: Size = Size::gib(4000);

/// From 1 CPU with 2 GiB to 4 with 8, and 4 GiB on average. So 50 of them fill a host to 96 %.
fn random_size(random: &mut fastrand::Rng) -> Resources {
    let scale = [1, 1, 2, 4][random.usize(..4)];
    Resources { cpus: scale, memory: Size::gib(2 * scale).0, disk: Size::gib(20 * scale).0 }
}

fn board(hosts: usize) -> Board {
    let host = |pool: usize| Host {
        id: format!("h{pool}"),
        cpus: CPUS,
        memory: MEMORY.0,
        free_cpus: CPUS,
        free_memory: MEMORY.0,
        pool,
        ..Host::default()
    };
    Board::new((0..hosts).map(host).collect(), vec![DISK.0; hosts])
}

/// A root above some leaves.
struct Tree {
    boards: Vec<Board>,
    branches: Vec<Branch>,
    /// How often a leaf has turned a request away.
    second_tries: usize,
}

impl Tree {
    fn poll(&mut self) {
        let branch = |(index, board): (usize, &Board)| {
            let id = format!("z{index}");
            let link = Link { name: id.clone(), id: id.clone(), online: true, ..Link::default() };
            Branch::new("root", link, vec![Node { id, summary: board.summary(), ..Node::default() }])
        };
        self.branches = self.boards.iter().enumerate().map(branch).collect();
    }

    fn place(&mut self, request: &Request) -> bool {
        for zone in rank(&self.branches, request) {
            if let Some(host) = self.boards[zone].pick(request, |_| true) {
                self.boards[zone].take(host, request.size);
                self.branches[zone].note_placed(request.size);
                return true;
            }
            self.branches[zone].note_full(request.size);
            self.second_tries += 1;
        }
        false
    }

    /// By a look at every host, so that the scheduler is not its own judge.
    fn has_room_for(&self, size: Resources) -> bool {
        self.boards.iter().any(|board| board.hosts().iter().any(|host| board.room(host).covers(size)))
    }
}

/// Places 50 VMs for each host, prints a row, and returns the microseconds for each.
fn fill(zones: usize, hosts: usize) -> Result<f64> {
    let mut tree = Tree { boards: (0..zones).map(|_| board(hosts)).collect(), branches: Vec::new(), second_tries: 0 };
    let (mut random, wanted, mut refused) = (fastrand::Rng::with_seed(1), zones * hosts * VMS_PER_HOST, 0);
    let (started, mut placed, mut asked) = (Instant::now(), 0, 0);
    while placed < wanted {
        if asked % POLL_EVERY == 0 {
            tree.poll();
        }
        let request = Request { size: random_size(&mut random), ..Request::default() };
        if tree.place(&request) {
            placed += 1;
        } else {
            ensure!(
                !tree.has_room_for(request.size),
                "a request for {} was refused while there was room",
                request.size
            );
            refused += 1;
            ensure!(refused < wanted, "the hosts are full after {placed} VMs");
        }
        asked += 1;
    }
    let seconds = started.elapsed().as_secs_f64();
    let (each, again, peak) = (seconds * 1e6 / asked as f64, tree.second_tries, own_usage()?.1);
    println!("| {zones} | {hosts} | {placed} | {refused} | {again} | {seconds:.1} s | {each:.2} µs | {peak:.0} MB |");
    Ok(each)
}

pub fn run(zones: usize, hosts: usize) -> Result<Vec<Score>> {
    ensure!(
        !cfg!(debug_assertions),
        "this runs in the benchmark's own process; use `cargo run --release -p xtask-product`"
    );
    ensure!(zones > 0 && hosts >= 10, "it needs a zone, and 10 hosts in each");
    println!(
        "| Zones | Hosts in each | Placed | Refused | Passed to a runner-up | Time | For each | Peak memory so far |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    let in_a_tree = fill(zones, hosts / 10).and_then(|few| Ok(fill(zones, hosts)? / few))?;
    // In a tree the ranking of the zones hides the choice of the host, so that is also timed alone.
    let alone = fill(1, zones * hosts / 10).and_then(|few| Ok(fill(1, zones * hosts)? / few))?;
    println!(
        "\nTen times the hosts cost {in_a_tree:.2} times the time for each in the tree, and {alone:.2} times in one zone."
    );
    Ok(vec![Score::new("Scheduler: cost of ten times the hosts", "nothing", in_a_tree.max(alone), Goal::AtMost(2.0))])
}
