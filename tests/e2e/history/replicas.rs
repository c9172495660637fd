//! Processes that share one storage, and samples that wait for it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use glebe_history::Location;
use glebe_vm::{Measure, Reading};
use tokio::sync::Barrier;

use super::server::{Conditions, Server};
use super::{EPOCH, KEYS, bucket, chart, open, record, sample, shown};

fn counting_to(last: u32) -> String {
    (1..=last).map(|minute| minute.to_string()).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn a_write_that_was_overtaken_loses_nothing_whatever_the_server_makes_of_conditions() {
    for conditions in [Conditions::Honoured, Conditions::Ignored, Conditions::Refused, Conditions::NeverMet] {
        let (server, gate) = (Server::start().await, Arc::new(Barrier::new(2)));
        server.contents.lock().conditions = conditions;
        let location = bucket(&server.url, &KEYS);
        let [slow, quick] = [(); 2].map(|()| open(&location));
        // The first time there is no archive yet.
        for first in [0, 4] {
            server.contents.lock().gate = Some(Arc::clone(&gate));
            sample(&slow, "a", first..=first + 2);
            let overtake = async {
                gate.wait().await;
                sample(&quick, "a", first + 2..=first + 4);
                quick.fold().await.unwrap();
                gate.wait().await;
            };
            tokio::join!(slow.fold(), overtake).0.unwrap();
            if conditions != Conditions::Honoured {
                quick.fold().await.unwrap();
            }
            assert_eq!(
                shown(&open(&location), "a", (first + 4).into()).await,
                counting_to(first + 4),
                "{conditions:?}"
            );
            assert_eq!((server.count("/journals/"), slow.health().folding), (0, None), "{conditions:?}");
        }
    }
}

/// Each of three replicas alone has every third minute.
pub async fn fold_at_once(location: &Location) {
    let (replicas, keys) = ([(); 3].map(|()| open(location)), ["c", "d", "e", "f"]);
    let work = |(own, history): (u32, _)| async move {
        for minute in (own..24).step_by(3) {
            for key in keys {
                record(history, key, EPOCH + u64::from(minute) * 60, [Reading::Unknown; _]);
                sample(history, key, minute + 1..=minute + 1);
            }
            history.fold().await.unwrap();
        }
    };
    join_all((0..).zip(&replicas).map(work)).await;
    for key in keys {
        assert_eq!(shown(&open(location), key, 24).await, counting_to(24));
    }
}

#[tokio::test]
async fn replicas_fold_at_once_in_one_folder() {
    let folder = tempfile::tempdir().unwrap();
    fold_at_once(&Location::Folder(folder.path().into())).await;
}

#[tokio::test]
async fn what_one_replica_missed_another_brings_however_late() {
    let folder = tempfile::tempdir().unwrap();
    let location = Location::Folder(folder.path().into());
    let [blind, late] = [(); 2].map(|()| open(&location));
    for minute in 0..=30 {
        let reading = if (10..20).contains(&minute) { Reading::Unknown } else { Reading::Gauge(1.0) };
        record(&blind, "a", EPOCH + minute * 60 + 20, [reading; _]);
        record(&late, "a", EPOCH + minute * 60, [Reading::Gauge(1.0); _]);
    }
    blind.fold().await.unwrap();
    late.fold().await.unwrap();
    let chart = chart(&open(&location), "a", "30m", EPOCH + 30 * 60).await;
    assert_eq!(chart.series[&Measure::Memory].average, [Some(1.0); 30]);
}

#[tokio::test]
async fn samples_that_wait_for_the_storage_outlive_their_process() {
    let (server, own) = (Server::start().await, tempfile::tempdir().unwrap());
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let start = |url: &str| open(&bucket(url, &KEYS)).spooling_in(own.path()).unwrap();
    server.contents.lock().is_down = true;

    let killed = start(&server.url);
    for first in [0, 201] {
        sample(&killed, "a", first..=first + 200);
        assert!(killed.save().await.is_err());
    }
    assert!(killed.save().await.is_err() && killed.health().saving.is_some(), "nothing is new, but some still waits");
    let stopped = start(&format!("http://{}", silent.local_addr().unwrap()));
    sample(&stopped, "a", 401..=405);
    stopped.close(Duration::from_millis(50)).await.unwrap();

    server.contents.lock().is_down = false;
    let next = start(&server.url);
    next.fold().await.unwrap();
    let peaks = (1..=81).map(|row| Some(row as f32 * 15.0)).collect::<Vec<_>>();
    assert_eq!(chart(&next, "a", "405m", EPOCH + 405 * 60).await.series[&Measure::DiskWrite].maximum, peaks);
    assert_eq!(std::fs::read_dir(own.path().join("unsent-history/zone/journals")).unwrap().count(), 0);
}
