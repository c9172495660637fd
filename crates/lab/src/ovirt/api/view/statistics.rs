//! Statistics. No guest runs here, so each is a wave of its own, and zero while its VM is down.

use std::f64::consts::TAU;

use serde_json::{Value, json};
use uuid::Uuid;

use crate::ovirt::model::{Disk, Nic, Vm, World};

const MIB: f64 = 1_048_576.0;

/// A rate that wanders between a tenth of its peak and the peak.
struct Wave {
    id: Uuid,
    name: &'static str,
    peak: f64,
}

impl Wave {
    const MEAN: f64 = 0.55;

    fn new(owner: Uuid, name: &'static str, highest: f64) -> Self {
        let id = Uuid::new_v5(&owner, name.as_bytes());
        Self { id, name, peak: highest * (0.4 + 0.6 * f64::from(id.as_bytes()[0]) / 255.0) }
    }

    /// Each sine's share of the peak, its radians per second, and its angle at `time`.
    fn sines(&self, time: u64) -> [(f64, f64, f64); 2] {
        [(0.3, 1020.0, 1), (0.15, 180.0, 2)].map(|(share, period, byte)| {
            let speed = TAU / (period * (1.0 + f64::from(self.id.as_bytes()[byte]) / 255.0));
            (share, speed, speed * time as f64 / 1e3)
        })
    }

    fn level(&self, world: &World) -> f64 {
        let swing: f64 =
            self.sines(world.timeline.timestamp()).iter().map(|(share, _, angle)| share * angle.sin()).sum();
        self.peak * (Self::MEAN + swing)
    }

    fn gauge(&self, world: &World, is_running: bool, unit: &str) -> Value {
        let rate = if is_running { (self.level(world) * 10.0).round() / 10.0 } else { 0.0 };
        statistic(self.id, self.name, ["gauge", "decimal", unit], rate.into())
    }

    /// The integral of the gauge since the VM started.
    fn counter(&self, world: &World, vm: &Vm, name: &str) -> Value {
        let swing =
            |time| self.sines(time).iter().map(|(share, speed, angle)| -share * angle.cos() / speed).sum::<f64>();
        let now = world.timeline.timestamp();
        let start = vm.run.as_ref().map_or(now, |run| run.started);
        let total = self.peak * (Self::MEAN * now.saturating_sub(start) as f64 / 1e3 + swing(now) - swing(start));
        statistic(Uuid::new_v5(&self.id, b"total"), name, ["counter", "integer", "bytes"], (total as u64).into())
    }
}

fn statistic(id: Uuid, name: &str, [kind, number, unit]: [&str; 3], datum: Value) -> Value {
    let values = json!({"value": [{"datum": datum}]});
    json!({"id": id.to_string(), "name": name, "kind": kind, "type": number, "unit": unit, "values": values})
}

/// As on an engine, memory is a whole percentage of what is installed, and each busy CPU counts as 100.
pub fn of_vm(world: &World, vm: &Vm) -> [Value; 2] {
    let memory = Wave::new(vm.id, "memory.used", 90.0);
    let percent = if vm.is_running() { memory.level(world) as u64 } else { 0 };
    let used = vm.settings.memory().saturating_mul(percent) / 100;
    let cpu = Wave::new(vm.id, "cpu.current.total", 95.0 * vm.settings.cpus() as f64);
    [
        statistic(memory.id, memory.name, ["gauge", "integer", "bytes"], used.into()),
        cpu.gauge(world, vm.is_running(), "percent"),
    ]
}

pub fn of_disk(world: &World, disk: &Disk) -> [Value; 2] {
    let is_running = world.vms_with(disk).any(Vm::is_running);
    [("data.current.read", 24.0), ("data.current.write", 9.0)]
        .map(|(name, highest)| Wave::new(disk.id, name, highest * MIB).gauge(world, is_running, "bytes_per_second"))
}

pub fn of_nic(world: &World, vm: &Vm, nic: &Nic) -> [Value; 4] {
    let (rx, tx) = (Wave::new(nic.id, "data.current.rx", 2.0 * MIB), Wave::new(nic.id, "data.current.tx", 6.0 * MIB));
    let gauge = |wave: &Wave| wave.gauge(world, vm.is_running(), "bytes_per_second");
    [gauge(&rx), gauge(&tx), rx.counter(world, vm, "data.total.rx"), tx.counter(world, vm, "data.total.tx")]
}
