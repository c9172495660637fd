//! Hosts as an operator sees them, and the pure plan that empties one.

use std::collections::BTreeMap;

use glebe_core::Size;
use glebe_placement::{Board, Request, Resources};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::catalog::Host;
use crate::{Named, Summary};

/// One host, and what runs on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SiteHost)]
pub struct HostSummary {
    /// The platform's id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// The name of its cluster.
    pub cluster: String,
    /// The platform's word for its condition, such as `up`.
    pub status: String,
    /// Whether it was drained, and takes no VMs.
    pub drained: bool,
    /// Its threads.
    pub cpus: Option<u64>,
    /// Its memory.
    pub memory: Option<Size>,
    /// The memory that more VMs could have.
    pub free_memory: Option<Size>,
    /// How many VMs run on it, if it answers.
    pub vms: Option<usize>,
}

/// How far a host is taken out of service.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Drain {
    /// Its VMs are about to leave, and it gets no new ones.
    Begun,
    /// They have left.
    Complete,
    /// It takes VMs again.
    Undone,
}

/// What a drain does with one VM.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Departure {
    /// Which.
    pub vm: Named,
    /// Where it goes, unless it cannot leave.
    pub target: Option<Named>,
    /// Why it cannot, or nothing.
    pub obstacle: String,
}

/// The memory that is left on hosts, as VMs are given places by the zones' scheduler.
pub struct Room(Board);

impl Room {
    /// Only hosts that are up take VMs.
    pub fn of(hosts: &[Host]) -> Self {
        let entry = |host: &Host| {
            let cpus = host.cpus.filter(|_| host.is_up()).unwrap_or_default();
            let [memory, free_memory] = [host.memory, host.free_memory].map(|size| size.unwrap_or_default().0);
            glebe_placement::Host { cpus, free_cpus: cpus, memory, free_memory, ..Default::default() }
        };
        Self(Board::new(hosts.iter().map(entry).collect(), Vec::new()))
    }

    /// Gives a VM the emptiest host that `allows` lets through, by its position.
    pub fn place(&mut self, cpus: u64, memory: Size, allows: impl Fn(usize) -> bool) -> Option<usize> {
        let size = Resources { cpus: cpus.max(1), memory: memory.0, disk: 0 };
        let index = self.0.pick(&Request { size, ..Request::default() }, allows)?;
        // Guests share CPUs, so only memory is used up.
        self.0.take(index, Resources { cpus: 0, ..size });
        Some(index)
    }
}

/// Why no host took a VM of this size. `obstacles` has the platform's reasons, by the id of the host.
pub fn explain_refusal(hosts: &[Host], cpus: u64, memory: Size, obstacles: &BTreeMap<String, String>) -> String {
    let mut by_reason = BTreeMap::<String, Vec<&str>>::new();
    for host in hosts {
        let reason = match obstacles.get(&host.named.id) {
            _ if !host.is_up() => format!("Its status is `{}`.", host.status.as_deref().unwrap_or("unknown")),
            Some(obstacle) => obstacle.clone(),
            None if host.cpus.unwrap_or_default() < cpus => format!("It has fewer than {cpus} CPUs."),
            None => format!("It has less than {memory} of memory left."),
        };
        by_reason.entry(reason).or_default().push(&host.named.name);
    }
    let sentences: Vec<_> = by_reason.iter().map(|(reason, hosts)| format!("{}: {reason}", hosts.join(", "))).collect();
    if sentences.is_empty() { "Its cluster has no other host.".into() } else { sentences.join(" ") }
}

/// Finds each VM a place among `others`. The largest choose first, since they have the fewest to choose from.
pub(crate) fn plan_drain(others: &[Host], mut vms: Vec<(Summary, BTreeMap<String, String>)>) -> Vec<Departure> {
    vms.sort_by_key(|(vm, _)| (std::cmp::Reverse(vm.hardware.memory), vm.name.clone()));
    let mut room = Room::of(others);
    let depart = |(vm, obstacles): (Summary, BTreeMap<String, String>)| {
        let (cpus, memory) = (vm.hardware.cpus().into(), vm.hardware.memory);
        let index = room.place(cpus, memory, |index| !obstacles.contains_key(&others[index].named.id));
        Departure {
            vm: Named { id: vm.id, name: vm.name },
            target: index.map(|index| others[index].named.clone()),
            obstacle: index.map_or_else(|| explain_refusal(others, cpus, memory, &obstacles), |_| String::new()),
        }
    };
    vms.into_iter().map(depart).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Hardware, Status};

    fn host((name, status, free): (&str, &str, u64)) -> Host {
        Host {
            named: Named { id: name.into(), name: name.into() },
            cluster_id: String::new(),
            address: None,
            status: Some(status.into()),
            cpus: Some(4),
            memory: Some(Size::gib(16)),
            free_memory: Some(Size::gib(free)),
        }
    }

    /// A VM that is called after its memory.
    fn vm((gib, sockets, barred): (u64, u32, &str)) -> (Summary, BTreeMap<String, String>) {
        let hardware = Hardware { sockets, cores: 1, threads: 1, memory: Size::gib(gib), ..Hardware::default() };
        let (id, name, status, cluster) = (String::new(), gib.to_string(), Status::Running, Named::default());
        let summary = Summary {
            id,
            name,
            status,
            cluster,
            host: None,
            hardware,
            reboot_required: false,
            is_restarting: false,
            location: None,
        };
        (summary, barred.split_terminator(' ').map(|host| (host.into(), "No.".into())).collect())
    }

    #[test]
    fn every_vm_gets_a_place_or_a_reason() {
        let hosts = [("a", "up", 8), ("b", "up", 5), ("c", "drained", 16)].map(host);
        let cases: [(&str, &[_], &str); 5] = [
            ("the largest chooses first", &[(2, 1, ""), (8, 1, ""), (3, 1, "")], "8 a, 3 b, 2 b"),
            ("CPUs are shared", &[(1, 4, "b"), (2, 4, "b")], "2 a, 1 a"),
            (
                "memory is not",
                &[(7, 1, ""), (6, 1, "")],
                "7 a, 6 a, b: It has less than 6GiB of memory left. c: Its status is `drained`.",
            ),
            ("too wide", &[(1, 5, "a")], "1 b: It has fewer than 5 CPUs. c: Its status is `drained`. a: No."),
            ("nothing to move", &[], ""),
        ];
        for (case, vms, expected) in cases {
            let words = |it: Departure| format!("{} {}", it.vm.name, it.target.map_or(it.obstacle, |host| host.name));
            let planned: Vec<_> =
                plan_drain(&hosts, vms.iter().copied().map(vm).collect()).into_iter().map(words).collect();
            assert_eq!(planned.join(", "), expected, "{case}");
        }
    }
}
