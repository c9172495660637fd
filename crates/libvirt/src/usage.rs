//! Reads a domain's statistics as counters.

use std::collections::HashMap;

use glebe_vm::{PerMeasure, Reading};

const NANOSECONDS_PER_PERCENT: f64 = 1e7;

/// `fields` are those of `virsh domstats` that are numbers.
pub(crate) fn readings(fields: &HashMap<&str, u64>) -> PerMeasure<Reading> {
    let cpu = match (fields.get("cpu.time"), fields.get("vcpu.current")) {
        (Some(&total), Some(&cpus @ 1..)) => {
            Reading::Counter { total, scale: 1.0 / (NANOSECONDS_PER_PERCENT * cpus as f64) }
        }
        _ => Reading::Unknown,
    };
    // An empty drive has no counters. If no device has any, the domain was too busy to be asked.
    let sum = |kind: &str, counter: &str| {
        let is_wanted = |name: &str| name.starts_with(kind) && name.ends_with(counter);
        let totals = fields.iter().filter(|(name, _)| is_wanted(name)).map(|(_, &total)| total);
        totals.reduce(u64::saturating_add).map(Reading::bytes).unwrap_or_default()
    };
    [cpu, sum("block.", ".rd.bytes"), sum("block.", ".wr.bytes"), sum("net.", ".rx.bytes"), sum("net.", ".tx.bytes")]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn devices_are_summed_and_cpu_time_is_shared_among_the_cpus() {
        let fields = [
            ("cpu.time", 9),
            ("vcpu.current", 4),
            ("block.0.rd.bytes", 1),
            ("block.2.rd.bytes", 2),
            ("block.0.rd.reqs", 100),
            ("block.0.wr.bytes", 4),
            ("net.0.tx.bytes", 5),
        ];
        let cpu = Reading::Counter { total: 9, scale: 100.0 / 4e9 };
        let expected = [cpu, Reading::bytes(3), Reading::bytes(4), Reading::Unknown, Reading::bytes(5)];
        assert_eq!(readings(&fields.into()), expected);
    }
}
