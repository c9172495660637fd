//! The archives apart from any zone: beside rrdtool, in a folder and in a real S3 server.

mod consolidation;
mod storage;

use std::time::Duration;

use glebe_history::{Chart, History, Location};
use glebe_vm::{PerMeasure, Reading, Usage};

/// A midnight.
const EPOCH: u64 = 1_700_006_400;

fn open(location: &Location) -> History {
    History::open(location, "zone", Duration::from_secs(60)).unwrap()
}

fn record(history: &History, key: &str, time: u64, readings: PerMeasure<Reading>) {
    history.record([(key, Usage { time: Duration::from_secs(time), readings })]);
}

async fn chart(history: &History, key: &str, span: &str, now: u64) -> Chart {
    history.chart(key, span.parse().unwrap(), Duration::from_secs(now)).await
}
