//! The same seeded samples go into Glebe and into rrdtool, and every complete point must agree.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use glebe_history::{Chart, Location};
use glebe_vm::{PerMeasure, Reading};

use super::{EPOCH, chart, open, record};
use crate::support::{Output, require};

/// Each span, with its minutes for a row and its rows.
const TIERS: [(&str, u64, u64); 5] =
    [("6h", 1, 360), ("1d", 5, 288), ("1w", 30, 336), ("31d", 120, 372), ("732d", 1440, 732)];

type Sample = (u64, PerMeasure<Reading>);

/// Three gauges and three counters at uneven times, with resets, stops and silences of up to `longest_silence` seconds.
fn samples(seed: u64, count: usize, longest_silence: u64) -> Vec<Sample> {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut time, mut totals, mut stopped_for) = (EPOCH + 1, [0_u64; 6], 0_u32);
    let mut all = vec![(time, Default::default())];
    for index in 0..count {
        time += match random.u32(..1000) {
            _ if index % 3000 == 1500 => random.u64(longest_silence / 2..longest_silence),
            0..8 => random.u64(151..900),
            8..100 => random.u64(1..=150),
            100..200 => 60 - time % 60,
            _ => random.u64(55..66),
        };
        stopped_for = if random.u32(..150) == 0 { random.u32(1..40) } else { stopped_for.saturating_sub(1) };
        let reading = |measure: usize| {
            totals[measure] = if random.u32(..200) == 0 { 0 } else { totals[measure] } + random.u64(..1 << 30);
            match measure {
                _ if stopped_for > 0 || random.u32(..100) == 0 => Reading::Unknown,
                0 | 1 | 5 => Reading::Gauge(f64::from(random.u32(..=800)) / 8.0),
                _ => Reading::bytes(totals[measure]),
            }
        };
        all.push((time, std::array::from_fn(reading)));
    }
    all
}

fn rrdtool(folder: &Path, arguments: &str) -> String {
    Output::of(Command::new("rrdtool").args(arguments.split_whitespace()).current_dir(folder).env("LC_ALL", "C"))
        .succeeds()
        .stdout
}

fn update((time, readings): &Sample) -> String {
    let value = |reading| match reading {
        Reading::Unknown => "U".into(),
        Reading::Gauge(rate) => rate.to_string(),
        Reading::Counter { total, .. } => total.to_string(),
    };
    format!(" {time}:{}", readings.map(value).join(":"))
}

/// Returns how many numbers and how many gaps agreed.
fn compare(folder: &Path, chart: &Chart, function: &str, now: u64) -> [usize; 2] {
    let Chart { start, step, .. } = *chart;
    let fetched = rrdtool(
        folder,
        &format!("fetch vm.rrd {function} --resolution {step} --start {start} --end {}", now / step * step - 1),
    );
    let rows: HashMap<u64, Vec<f32>> = (fetched.lines().filter_map(|line| line.split_once(": ")))
        .map(|(end, values)| (end.parse().unwrap(), values.split(' ').map(|it| it.parse().unwrap()).collect()))
        .collect();
    let mut agreed = [0, 0];
    for (measure, series) in chart.series.values().enumerate() {
        let values = if function == "MAX" { &series.maximum } else { &series.average };
        for (end, ours) in (start + step..=now).step_by(step as usize).zip(values) {
            let theirs = rows[&end][measure];
            let is_same = ours.map_or(theirs.is_nan(), |ours| (ours - theirs).abs() <= theirs * 1e-5);
            assert!(is_same, "{function} of measure {measure} in the {step} s until {end}: {ours:?}, not {theirs}");
            agreed[usize::from(ours.is_none())] += 1;
        }
    }
    agreed
}

#[tokio::test]
#[ignore = "needs rrdtool"]
async fn every_tier_agrees_with_rrdtool() {
    require("/usr/bin/rrdtool");
    // The second runs for over two years, so that every ring comes round.
    for (seed, count, longest_silence) in [(1, 12_000, 7200), (2, 18_000, 220 * 86_400)] {
        let folder = tempfile::tempdir().unwrap();
        let (folder, samples) = (folder.path(), samples(seed, count, longest_silence));
        let rings =
            TIERS.map(|(_, minutes, rows)| format!("RRA:AVERAGE:0.5:{minutes}:{rows} RRA:MAX:0.5:{minutes}:{rows} "));
        let sources =
            ["a:GAUGE", "b:GAUGE", "c:DERIVE", "d:DERIVE", "e:DERIVE", "f:GAUGE"].map(|it| format!("DS:{it}:150:0:U "));
        rrdtool(folder, &format!("create vm.rrd --start {EPOCH} --step 60 {} {}", sources.concat(), rings.concat()));
        let (history, mut agreed) = (open(&Location::Folder(folder.into())), [[0, 0]; 5]);
        for (index, batch) in samples.chunks(300).enumerate() {
            history.fold().await.unwrap();
            batch.iter().for_each(|&(time, readings)| record(&history, "vm", time, readings));
            rrdtool(folder, &format!("update vm.rrd {}", batch.iter().map(update).collect::<String>()));
            let now = batch.last().unwrap().0;
            for ((span, ..), [numbers, gaps]) in TIERS.into_iter().zip(&mut agreed).filter(|_| index % 4 == 3) {
                let chart = chart(&history, "vm", span, now).await;
                for [more_numbers, more_gaps] in ["AVERAGE", "MAX"].map(|it| compare(folder, &chart, it, now)) {
                    (*numbers, *gaps) = (*numbers + more_numbers, *gaps + more_gaps);
                }
            }
        }
        assert!(agreed.as_flattened().iter().all(|&count| count > 200), "{agreed:?}");
    }
}
