//! The archives apart from any zone: beside rrdtool, in a folder and in a real S3 server.

mod clock;
mod consolidation;
mod credentials;
mod formats;
mod replicas;
pub mod server;
mod storage;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use glebe_history::{Bucket, Chart, History, Location};
use glebe_vm::{Measure, PerMeasure, Reading, Usage};

/// A midnight.
const EPOCH: u64 = 1_700_006_400;
/// The longest of each step.
const SPANS: [&str; 5] = ["6h", "1d", "1w", "31d", "2y"];
pub const KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "glebe"), ("AWS_SECRET_ACCESS_KEY", "s3-s3cret")];

fn bucket(url: &str, variables: &[(&str, &str)]) -> Location {
    let variables = variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let (name, prefix, endpoint) = ("estate".into(), String::new(), Some(url.into()));
    Location::Bucket(Bucket { name, prefix, endpoint, allow_plain: false, variables }.into())
}

fn open(location: &Location) -> History {
    History::open(location, "zone", Duration::from_secs(60)).unwrap()
}

fn record(history: &History, key: &str, time: u64, readings: PerMeasure<Reading>) {
    history.record([(key, Usage::at(Duration::from_secs(time), readings))]);
}

async fn chart(history: &History, key: &str, span: &str, now: u64) -> Chart {
    history.chart(key, span.parse().unwrap(), Duration::from_secs(now)).await
}

/// Samples at the ends of these minutes. Each measure's value is the minute's number, times its own.
fn sample(history: &History, key: &str, minutes: RangeInclusive<u32>) {
    for minute in minutes {
        let readings = [1, 2, 3, 4, 5, 6].map(|factor| Reading::Gauge((minute * factor).into()));
        record(history, key, EPOCH + u64::from(minute) * 60, readings);
    }
}

/// The CPU of the first minutes, such as `1 2 - 4`, and then any warnings.
async fn shown(history: &History, key: &str, minutes: u64) -> String {
    let chart = chart(history, key, &format!("{minutes}m"), EPOCH + minutes * 60).await;
    let points = chart.series[&Measure::Cpu].average.iter().map(|point| point.map_or("-".into(), |it| it.to_string()));
    points.chain(chart.warnings.clone()).collect::<Vec<_>>().join(" ")
}

fn files(folder: &Path, shelf: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder.join("zone").join(shelf)).into_iter().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}
