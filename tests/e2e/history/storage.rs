//! Crashes, damage and outages.

use std::path::PathBuf;

use glebe_history::Location;
use glebe_vm::{Measure, Reading};

use super::replicas::fold_at_once;
use super::{EPOCH, KEYS, bucket, chart, files, open, record, sample, shown};
use crate::support::Sandbox;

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
    let Location::Bucket(mut spaced) = bucket(&s3.url, &KEYS) else { unreachable!() };
    spaced.prefix = "a b/c/".into();
    survives_crashes_and_shares_its_storage(&Location::Bucket(spaced)).await;
    fold_at_once(&bucket(&s3.url, &KEYS)).await;
    let refusal = open(&bucket(&s3.url, &[KEYS[0], (KEYS[1].0, "wrong")])).fold().await.unwrap_err().chain();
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
    let damaged = [("journals", 20), ("archives", 50)].map(|(shelf, place)| {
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
        record(&replica, "a", EPOCH + u64::from(minute) * 60 + 1, [Reading::Gauge(1.0); _]);
        for history in [&own, &replica].into_iter().filter(|_| minute % 2 == 0) {
            history.save().await.unwrap();
        }
    }
    own.fold().await.unwrap();
    let chart = chart(&open(&location), "a", "10h", EPOCH + 600 * 60).await;
    let peaks = &chart.series[&Measure::DiskRead].maximum;
    assert!(peaks.iter().flatten().count() >= 119 && peaks[0] >= Some(9.0), "{peaks:?}");
}
