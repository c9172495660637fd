//! Clocks that jump ahead and back, for a moment and for good, while a process runs and between two.

use std::time::Duration;

use glebe_history::{Chart, History, Location};
use glebe_vm::{Measure, Reading, Usage};

use super::{EPOCH, SPANS, chart, open};

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// A zone's machine, whose one VM is sampled every minute.
struct Machine {
    history: History,
    folder: tempfile::TempDir,
    uptime: u64,
    clock: u64,
}

impl Machine {
    /// It has sampled a CPU of 10 for long enough to fill the two finest rings.
    async fn with_a_past() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut machine =
            Self { history: open(&Location::Folder(folder.path().into())), folder, uptime: 0, clock: EPOCH };
        machine.run(1561, 10.0).await;
        machine
    }

    fn jump(&mut self, seconds: i64) {
        self.clock = self.clock.checked_add_signed(seconds).unwrap();
    }

    async fn restart(&mut self) {
        self.history.save().await.unwrap();
        self.history = open(&Location::Folder(self.folder.path().into()));
        self.history.fold().await.unwrap();
    }

    /// The VM also sends one byte a second.
    async fn run(&mut self, minutes: u64, cpu: f64) {
        for minute in 1..=minutes {
            (self.uptime, self.clock) = (self.uptime + 60, self.clock + 60);
            let mut readings = [Reading::Unknown; _];
            readings[Measure::Cpu as usize] = Reading::Gauge(cpu);
            readings[Measure::NetworkOut as usize] = Reading::bytes(self.uptime);
            let [time, steady] = [self.clock, self.uptime].map(Duration::from_secs);
            self.history.record([("vm", Usage { time, steady, readings })]);
            if minute % 200 == 0 || minute == minutes {
                self.history.fold().await.unwrap();
            }
        }
    }

    async fn chart(&self, span: &str) -> Chart {
        chart(&self.history, "vm", span, self.clock).await
    }

    /// The CPU's peaks as runs, such as `10×3 -×1`, and then any warnings.
    async fn runs(&self, span: &str) -> String {
        let chart = self.chart(span).await;
        let runs = chart.series[&Measure::Cpu].maximum.chunk_by(|a, b| a == b);
        let runs = runs.map(|run| format!("{}×{}", run[0].map_or("-".into(), |it| it.to_string()), run.len()));
        runs.chain(chart.warnings.clone()).collect::<Vec<_>>().join(" ")
    }
}

#[tokio::test]
async fn a_jump_that_ends_costs_only_its_own_samples() {
    let cases = [
        (20 * DAY, 3, false),
        (20 * DAY, 90, true),
        (3000 * DAY, 3, true),
        (-20 * DAY, 3, true),
        (-3000 * DAY, 90, false),
        (-5 * HOUR, 3, false),
        (-5 * HOUR, 90, true),
    ];
    for (seconds, minutes, restarts) in cases {
        let (case, mut machine) = (format!("{seconds} s for {minutes} m"), Machine::with_a_past().await);
        for (seconds, minutes, cpu) in [(seconds, minutes, 99.0), (-seconds, 21, 20.0)] {
            machine.jump(seconds);
            if restarts {
                machine.restart().await;
            }
            machine.run(minutes, cpu).await;
        }
        assert_eq!(machine.runs("6h").await, format!("10×{} -×{} 20×20", 339 - minutes, minutes + 1), "{case}");
        let mut whole = Vec::new();
        for span in SPANS {
            let peaks = machine.chart(span).await.series.remove(&Measure::Cpu).unwrap().maximum;
            assert_eq!(peaks.last(), Some(&Some(20.0)), "{case}, {span}");
            assert!(!peaks.contains(&Some(99.0)), "{case}, {span}");
            whole.push(peaks.iter().filter(|peak| **peak == Some(10.0)).count() as u64);
        }
        assert_eq!(whole[1..], [283 - minutes / 5, 52, 13, 1], "{case}");
        assert_eq!(machine.history.health().clock_jumps, if restarts { 0 } else { 2 }, "{case}");
    }
}

#[tokio::test]
async fn after_a_lasting_jump_sampling_goes_on_at_once() {
    for (seconds, restarts) in [(20 * DAY, false), (20 * DAY, true), (-20 * DAY, false), (-20 * DAY, true)] {
        let mut machine = Machine::with_a_past().await;
        machine.jump(seconds);
        if restarts {
            machine.restart().await;
        }
        machine.run(121, 20.0).await;
        assert_eq!(machine.runs("6h").await, "-×240 20×120", "{seconds}");
        if seconds > 0 {
            assert_eq!(machine.runs("31d").await, "-×117 10×13 -×240 20×2");
        }
    }
}

#[tokio::test]
async fn time_that_passes_twice_shows_the_second_pass_if_that_lasts() {
    let mut machine = Machine::with_a_past().await;
    machine.jump(-2 * HOUR);
    machine.run(31, 20.0).await;
    machine.restart().await;
    let warning = "the clock has jumped back, so points from before that are shown too late";
    assert_eq!(machine.runs("4h").await, format!("10×210 20×30 {warning}"));
    machine.run(101, 20.0).await;
    assert_eq!(machine.runs("4h").await, "10×109 20×30 10×1 20×100");
}

#[tokio::test]
async fn a_jump_of_seconds_makes_no_false_rate() {
    let mut machine = Machine::with_a_past().await;
    for seconds in [-50, 80] {
        machine.jump(seconds);
        machine.run(3, 10.0).await;
    }
    let rates = machine.chart("6h").await.series.remove(&Measure::NetworkOut).unwrap().average;
    let right = rates.iter().filter(|rate| **rate == Some(1.0)).count();
    assert!(right >= 357 && right == rates.iter().flatten().count(), "{rates:?}");
}
