//! Crashes, damage, outages and later formats.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use glebe_history::{Bucket, History, Location};
use glebe_vm::{Measure, Reading};

use super::{EPOCH, chart, open, record};
use crate::support::Sandbox;

/// Samples at the ends of these minutes. Each measure's value is the minute's number, times its own.
fn sample(history: &History, key: &str, minutes: RangeInclusive<u32>) {
    for minute in minutes {
        let readings = [1, 2, 3, 4, 5].map(|factor| Reading::Gauge((minute * factor).into()));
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

async fn survives_crashes_and_shares_its_storage(location: &Location) {
    let first = open(location);
    sample(&first, "a", 0..=2);
    first.fold().await.unwrap();
    sample(&first, "a", 3..=4);
    sample(&first, "b", 3..=4);
    first.save().await.unwrap();
    sample(&first, "a", 5..=5);
    assert_eq!(shown(&first, "a", 5).await, "1 2 3 4 5");
    drop(first);

    let [second, replica] = [(); 2].map(|()| open(location));
    sample(&second, "a", 6..=7);
    sample(&replica, "a", 6..=8);
    replica.save().await.unwrap();
    second.fold().await.unwrap();
    assert_eq!(shown(&open(location), "a", 8).await, "1 2 3 4 - - 7 8");
    replica.fold().await.unwrap();
    assert_eq!(shown(&open(location), "a", 8).await, "1 2 3 4 - - 7 8");
    assert_eq!(shown(&open(location), "b", 4).await, "- - - 4");
    second.delete("b").await.unwrap();
    second.fold().await.unwrap();
    assert_eq!(second.keys().await.unwrap(), ["a"]);
}

#[tokio::test]
async fn a_folder_keeps_what_was_saved() {
    let folder = tempfile::tempdir().unwrap();
    survives_crashes_and_shares_its_storage(&Location::Folder(folder.path().into())).await;
    assert_eq!(files(folder.path(), "journals"), [] as [PathBuf; 0]);
}

#[tokio::test]
#[ignore = "needs SeaweedFS"]
async fn a_bucket_keeps_what_was_saved() {
    let s3 = Sandbox::s3();
    let location = |name: &str, secret: &str| {
        let (endpoint, prefix, region) = (s3.url.parse().unwrap(), "a b/c/".into(), "us-east-1".into());
        let bucket =
            Bucket { endpoint, name: name.into(), prefix, region, key_id: "glebe".into(), secret: secret.into() };
        Location::Bucket(bucket.into())
    };
    survives_crashes_and_shares_its_storage(&location("estate", "s3-s3cret")).await;
    let refusal = open(&location("estate", "wrong")).fold().await.unwrap_err().chain();
    assert!(refusal.contains("SignatureDoesNotMatch"), "{refusal}");
}

#[tokio::test]
async fn what_is_damaged_is_set_aside_and_the_rest_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, location) = (folder.path(), Location::Folder(folder.path().into()));
    let earlier = open(&location);
    ["a", "b"].into_iter().for_each(|key| sample(&earlier, key, 0..=1));
    earlier.fold().await.unwrap();
    for minute in [2, 3] {
        ["a", "b"].into_iter().for_each(|key| sample(&earlier, key, minute..=minute));
        earlier.save().await.unwrap();
    }
    let damaged = [("journals", 20), ("archives", 5000)].map(|(shelf, place)| {
        let file = &files(folder, shelf)[0];
        let mut bytes = std::fs::read(file).unwrap();
        bytes[place] ^= 1;
        std::fs::write(file, &bytes).unwrap();
        bytes
    });
    assert_eq!(shown(&earlier, "a", 3).await, "- 2 3 older points are missing: the archive is damaged");

    let history = open(&location);
    history.fold().await.unwrap();
    assert_eq!(
        shown(&history, "a", 3).await,
        "- - 3 older points are missing: the archive was damaged, and is set aside"
    );
    assert_eq!((shown(&history, "b", 3).await.as_str(), history.health().damaged), ("1 - 3", 2));
    assert!(files(folder, "damaged").iter().map(|file| std::fs::read(file).unwrap()).eq(damaged));
}

#[tokio::test]
async fn an_outage_loses_nothing_and_one_bad_archive_holds_up_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let (root, location) = (folder.path().join("zone"), Location::Folder(folder.path().into()));
    let history = open(&location);
    std::fs::remove_dir(&root).unwrap();
    ["a", "b"].into_iter().for_each(|key| sample(&history, key, 0..=2));
    assert!(history.save().await.is_err() && history.fold().await.is_err() && history.health().saving.is_some());
    assert!(shown(&history, "a", 2).await.starts_with("1 2"));

    std::fs::create_dir(&root).unwrap();
    history.save().await.unwrap();
    std::fs::create_dir_all(root.join("archives/a/in the way")).unwrap();
    history.fold().await.unwrap();
    assert!(history.health().folding.unwrap().contains("cannot write `zone/archives/a`"));
    std::fs::remove_dir_all(root.join("archives/a")).unwrap();
    let later = open(&location);
    assert_eq!(shown(&later, "b", 2).await, "1 2");
    later.fold().await.unwrap();
    assert_eq!((shown(&later, "a", 2).await.as_str(), later.health().folding), ("1 2", None));
}

#[tokio::test]
async fn a_backlog_of_two_replicas_is_folded_whole() {
    let folder = tempfile::tempdir().unwrap();
    let location = Location::Folder(folder.path().into());
    let [own, replica] = [(); 2].map(|()| open(&location));
    for minute in 0..=600 {
        sample(&own, "a", minute..=minute);
        record(&replica, "a", EPOCH + u64::from(minute) * 60 + 1, [Reading::Gauge(1.0); 5]);
        for history in [&own, &replica].into_iter().filter(|_| minute % 2 == 0) {
            history.save().await.unwrap();
        }
    }
    own.fold().await.unwrap();
    let chart = chart(&open(&location), "a", "10h", EPOCH + 600 * 60).await;
    let peaks = &chart.series[&Measure::DiskRead].maximum;
    assert!(peaks.iter().flatten().count() >= 119 && peaks[0] >= Some(9.0), "{peaks:?}");
}

fn copy_of_specimen() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (shelf, name) in [("archives", "vm"), ("journals", "journal")] {
        let (specimens, shelf) =
            (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/history/1"), folder.path().join("zone").join(shelf));
        std::fs::create_dir_all(&shelf).unwrap();
        std::fs::copy(specimens.join(name), shelf.join(name)).unwrap();
    }
    folder
}

/// `sample` made the specimens: minutes 0 to 62 are in the archive, and 63 and 64 in the journal.
#[tokio::test]
async fn the_first_format_still_opens() {
    let (folder, fresh) = (copy_of_specimen(), tempfile::tempdir().unwrap());
    let [history, expected] = [&folder, &fresh].map(|folder| open(&Location::Folder(folder.path().into())));
    history.fold().await.unwrap();
    sample(&expected, "vm", 0..=64);
    for span in ["6h", "1d", "1w", "31d", "2y"] {
        let (got, wanted) =
            (chart(&history, "vm", span, EPOCH + 7200).await, chart(&expected, "vm", span, EPOCH + 7200).await);
        assert_eq!(serde_json::json!(got), serde_json::json!(wanted), "{span}");
    }
    assert!(shown(&history, "vm", 64).await.ends_with(" 61 62 63 64"));
}

#[tokio::test]
async fn what_a_later_glebe_wrote_is_left_alone() {
    let folder = copy_of_specimen();
    let newer = ["archives", "journals"].map(|shelf| {
        let file = files(folder.path(), shelf).remove(0);
        let mut bytes = std::fs::read(&file).unwrap();
        bytes.truncate(bytes.len() - 4);
        bytes[8] = 2;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        std::fs::write(&file, &bytes).unwrap();
        (file, bytes)
    });
    let history = open(&Location::Folder(folder.path().into()));
    sample(&history, "vm", 70..=71);
    history.fold().await.unwrap();
    assert!(history.health().folding.unwrap().contains("is in format 2, which a later Glebe wrote"));
    assert!(newer.iter().all(|(file, bytes)| std::fs::read(file).unwrap() == *bytes));
}
