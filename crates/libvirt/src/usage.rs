//! Reads a domain's statistics as readings.

use std::collections::HashMap;

use glebe_vm::{PerMeasure, Reading};

const NANOSECONDS_PER_PERCENT: f64 = 1e7;
/// A guest reports once as it boots, and again only if its balloon has a period. The host's clock may differ a little.
const FRESH_SECONDS: u64 = 300;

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
    let memory = used_kib(fields, glebe_vm::now().as_secs()).map(|kib| Reading::Gauge(kib as f64 * 1024.0));
    let (read, written) = (sum("block.", ".rd.bytes"), sum("block.", ".wr.bytes"));
    [cpu, read, written, sum("net.", ".rx.bytes"), sum("net.", ".tx.bytes"), memory.unwrap_or_default()]
}

/// What the guest says that it could not free. If it does not say, what the host holds for it.
fn used_kib(fields: &HashMap<&str, u64>, now: u64) -> Option<u64> {
    let field = |name| fields.get(name).copied();
    let reported = || {
        field("balloon.last-update").filter(|time| time.abs_diff(now) <= FRESH_SECONDS)?;
        field("balloon.available")?.checked_sub(field("balloon.usable").or(field("balloon.unused"))?)
    };
    // The process also holds the emulator's own memory.
    reported().or_else(|| Some(field("balloon.rss")?.min(field("balloon.current")?)))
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
            ("balloon.rss", 2),
            ("balloon.current", 3),
        ];
        let cpu = Reading::Counter { total: 9, scale: 100.0 / 4e9 };
        let expected =
            [cpu, Reading::bytes(3), Reading::bytes(4), Reading::Unknown, Reading::bytes(5), Reading::Gauge(2048.0)];
        assert_eq!(readings(&fields.into()), expected);
    }

    #[test]
    fn memory_is_the_guests_word_while_that_is_fresh() {
        let cases = [
            ("caches are not counted", "last-update=990 available=90 usable=70 unused=10 rss=60 current=100", Some(20)),
            ("an old driver", "last-update=990 available=90 unused=10 rss=60 current=100", Some(80)),
            ("only as it booted", "last-update=5 available=90 usable=70 rss=60 current=100", Some(60)),
            ("no driver", "last-update=0 rss=60 current=100", Some(60)),
            ("nonsense", "last-update=990 available=90 usable=91 rss=60 current=100", Some(60)),
            ("no more than it has", "rss=130 current=100", Some(100)),
            ("too busy to be asked", "current=100", None),
        ];
        for (case, text, expected) in cases {
            let pairs = text.split(' ').map(|pair| pair.split_once('=').unwrap());
            let named: Vec<_> = pairs.map(|(name, kib)| (format!("balloon.{name}"), kib.parse().unwrap())).collect();
            let fields = named.iter().map(|(name, kib)| (name.as_str(), *kib)).collect();
            assert_eq!(used_kib(&fields, 1000), expected, "{case}");
        }
    }
}
