//! What each format has stored opens whole, and what a later one stores is left alone.

use std::path::Path;

use glebe_history::Location;
use glebe_vm::{Measure, Reading};

use super::{EPOCH, SPANS, chart, files, open, record, sample, shown};

fn copy_of(format: u8, specimens: &[(&str, &str)]) -> tempfile::TempDir {
    let (folder, source) = (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/history"));
    for (shelf, name) in specimens {
        let shelf = folder.path().join("zone").join(shelf);
        std::fs::create_dir_all(&shelf).unwrap();
        std::fs::copy(source.join(format!("{format}/{name}")), shelf.join(name)).unwrap();
    }
    folder
}

const AN_HOUR: [(&str, &str); 2] = [("archives", "vm"), ("journals", "journal")];

/// `sample` made the specimens: minutes 0 to 62 are in the archive, and 63 and 64 in the journal.
#[tokio::test]
async fn every_format_still_opens() {
    for format in [1, 2] {
        let (folder, fresh) = (copy_of(format, &AN_HOUR), tempfile::tempdir().unwrap());
        let [history, expected] = [&folder, &fresh].map(|folder| open(&Location::Folder(folder.path().into())));
        history.fold().await.unwrap();
        assert_eq!(std::fs::read(&files(folder.path(), "archives")[0]).unwrap()[..9], *b"GLEBERRA\x02");
        sample(&expected, "vm", 0..=64);
        for span in SPANS {
            let (got, mut wanted) =
                (chart(&history, "vm", span, EPOCH + 7200).await, chart(&expected, "vm", span, EPOCH + 7200).await);
            if let Some(memory) = wanted.series.get_mut(&Measure::Memory).filter(|_| format == 1) {
                memory.average.fill(None);
                memory.maximum.fill(None);
            }
            assert_eq!(serde_json::json!(got), serde_json::json!(wanted), "{format}, {span}");
        }
        assert!(shown(&history, "vm", 64).await.ends_with(" 61 62 63 64"));
    }
}

/// The specimen ends 20 seconds into this minute, when every ring has come round and has a row half done.
const LAST_MINUTE: u64 = 800 * 1440 + 1003;

/// What the specimen's CPU was in each minute. Each further measure is that times its own number.
fn value_in(minute: u64) -> Option<f32> {
    (minute / 1440 % 10 != 7).then_some((minute % 13 + minute / 1440 % 7) as f32)
}

#[tokio::test]
async fn years_in_the_first_format_are_kept_whole_and_continued() {
    let folder = copy_of(1, &[("archives", "years")]);
    let location = Location::Folder(folder.path().into());
    let (history, end) = (open(&location), LAST_MINUTE + 17);
    record(&history, "years", EPOCH + LAST_MINUTE * 60 + 20, [Reading::Unknown; _]);
    for minute in LAST_MINUTE..end {
        let readings =
            [1, 2, 3, 4, 5, 6].map(|it| Reading::Gauge(f64::from(it) * f64::from(value_in(minute).unwrap())));
        record(&history, "years", EPOCH + (minute + 1) * 60, readings);
    }
    history.fold().await.unwrap();
    for span in SPANS {
        let mut chart = chart(&open(&location), "years", span, EPOCH + end * 60).await;
        let (memory, step) = (chart.series.remove(&Measure::Memory).unwrap(), chart.step / 60);
        assert!(span != "6h" || memory.average.iter().flatten().count() == 17, "{memory:?}");
        for (index, first) in ((chart.start - EPOCH) / 60..end).step_by(step as usize).enumerate() {
            let values: Vec<_> = (first..end.min(first + step)).filter_map(value_in).collect();
            let (mean, peak) = (values.iter().sum::<f32>() / values.len() as f32, values.into_iter().reduce(f32::max));
            for (factor, series) in (1_u8..).map(f32::from).zip(chart.series.values()) {
                assert_eq!(series.maximum[index], peak.map(|peak| peak * factor), "{span}, {index}");
                let is_right = series.average[index].map_or(mean.is_nan(), |got| (got - mean * factor).abs() < 1e-3);
                assert!(is_right, "{span}, {index}: {:?}, not {factor} times {mean}", series.average[index]);
            }
        }
    }
}

#[tokio::test]
async fn what_a_later_glebe_wrote_is_left_alone() {
    let folder = copy_of(2, &AN_HOUR);
    let newer = ["archives", "journals"].map(|shelf| {
        let file = files(folder.path(), shelf).remove(0);
        let mut bytes = std::fs::read(&file).unwrap();
        bytes.truncate(bytes.len() - 4);
        bytes[8] = 3;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        std::fs::write(&file, &bytes).unwrap();
        (file, bytes)
    });
    let history = open(&Location::Folder(folder.path().into()));
    sample(&history, "vm", 70..=71);
    history.fold().await.unwrap();
    assert!(history.health().folding.unwrap().contains("is in format 3, which a later Glebe wrote"));
    assert!(newer.iter().all(|(file, bytes)| std::fs::read(file).unwrap() == *bytes));
}
