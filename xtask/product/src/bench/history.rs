//! What an hour of samples costs: Glebe's history beside `rrdtool -`, with the same updates and the same rings.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use glebe_history::{History, Location};
use glebe_vm::{Measure, Reading, Usage};

use super::measure::{children_usage, output, own_usage};
use super::score::{Goal, Score};

const EPOCH: u64 = 1_700_006_400;
const RINGS: [(u32, u32); 5] = [(1, 360), (5, 288), (30, 336), (120, 372), (1440, 732)];
/// The second is timed.
const HOURS: u64 = 2;

/// As long as a zone's keys.
fn key(vm: usize) -> String {
    format!("{vm:036}.{vm:036}")
}

/// A gauge, four counters and a gauge.
fn sample(vm: usize, minute: u64) -> (u64, [u64; 6]) {
    let mut random = fastrand::Rng::with_seed((vm as u64) << 20 | minute);
    let value = |measure| if measure == 0 { random.u64(..=100) } else { (minute << 30) + random.u64(..1 << 30) };
    (EPOCH + 7 + minute * 60, std::array::from_fn(value))
}

fn usage(vm: usize, minute: u64) -> Usage {
    let (time, values) = sample(vm, minute);
    let mut readings = values.map(Reading::bytes);
    for gauge in [Measure::Cpu as usize, Measure::Memory as usize] {
        readings[gauge] = Reading::Gauge(values[gauge] as f64);
    }
    Usage::at(Duration::from_secs(time), readings)
}

fn open(folder: PathBuf) -> Result<History> {
    Ok(History::open(&Location::Folder(folder), "zone", Duration::from_secs(60))?)
}

/// An archive grows until its rings are full, so every VM gets one with the two years before the first sample.
fn age(folder: &Path, vms: usize) -> Result<()> {
    let history = History::open(&Location::Folder(folder.into()), "zone", Duration::from_secs(86_400))?;
    let (runtime, first) = (tokio::runtime::Runtime::new()?, key(0));
    for days_ago in (0..750).rev() {
        let usage = Usage::at(Duration::from_secs(EPOCH - days_ago * 86_400), [Reading::Gauge(1.0); _]);
        history.record([(first.as_str(), usage)]);
        if days_ago % 250 == 0 {
            runtime.block_on(history.fold())?;
        }
    }
    let shelf = folder.join("zone/archives");
    Ok((1..vms).try_for_each(|vm| std::fs::copy(shelf.join(&first), shelf.join(key(vm))).map(drop))?)
}

/// The job of `bench record`: what a zone does with its samples, in a process of its own.
pub fn record(folder: PathBuf, vms: usize, hours: u64) -> Result<()> {
    let (history, keys) = (open(folder)?, (0..vms).map(key).collect::<Vec<_>>());
    let (runtime, mut last) = (tokio::runtime::Runtime::new()?, String::new());
    for hour in 0..hours {
        let (began, before) = (Instant::now(), own_usage()?.0);
        for minute in hour * 60..(hour + 1) * 60 {
            history.record(keys.iter().enumerate().map(|(vm, key)| (key.as_str(), usage(vm, minute))));
            runtime.block_on(history.save())?;
        }
        runtime.block_on(history.fold())?;
        ensure!(history.health().folding.is_none(), "{:?}", history.health());
        let (cpu, megabytes) = own_usage()?;
        last = format!("{} {} {megabytes}", cpu - before, began.elapsed().as_secs_f64());
    }
    println!("{last}");
    Ok(())
}

fn glebe(folder: &Path, vms: usize) -> Result<[f64; 3]> {
    age(folder, vms)?;
    let mut record = Command::new(std::env::current_exe()?);
    let said = output(record.args(["bench", "record"]).arg(folder).args([vms.to_string(), HOURS.to_string()]))?;
    let figures = said.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    figures.try_into().ok().context("it printed no figures")
}

/// Feeds `commands` to one `rrdtool -`. Returns its CPU seconds and its seconds.
fn rrdtool(folder: &Path, commands: impl Iterator<Item = String>) -> Result<(f64, f64)> {
    let (script, mut count) = (folder.join("commands"), 0);
    let mut file = BufWriter::new(File::create(&script)?);
    for command in commands {
        writeln!(file, "{command}")?;
        count += 1;
    }
    file.flush()?;
    let (began, before) = (Instant::now(), children_usage()?.0);
    let said = output(Command::new("rrdtool").arg("-").current_dir(folder).stdin(File::open(script)?))?;
    let cost = (children_usage()?.0 - before, began.elapsed().as_secs_f64());
    ensure!(said.lines().filter(|line| line.starts_with("OK")).count() == count, "rrdtool refused a command");
    Ok(cost)
}

/// Neither side may have skipped its work: both must know the same of the last VM.
fn check(ours: &Path, theirs: &Path, vm: usize) -> Result<()> {
    let (history, now) = (open(ours.into())?, usage(vm, HOURS * 60 - 1).time);
    let span = "1d".parse().map_err(anyhow::Error::msg)?;
    let chart = tokio::runtime::Runtime::new()?.block_on(history.chart(&key(vm), span, now));
    let own =
        chart.series[&Measure::NetworkOut].average.iter().rev().nth(1).copied().flatten().context("it is empty")?;
    let end = now.as_secs() / 300 * 300;
    let fetch = format!("fetch {} AVERAGE -r 300 -s {} -e {}", key(vm), end - 300, end - 1);
    let said = output(Command::new("rrdtool").args(fetch.split(' ')).current_dir(theirs).env("LC_ALL", "C"))?;
    let other: f32 = said.split_whitespace().nth_back(1).context("rrdtool has nothing")?.parse()?;
    ensure!((own - other).abs() < other * 1e-5, "Glebe has {own}, and rrdtool {other}");
    Ok(())
}

pub fn run(vms: usize) -> Result<Vec<Score>> {
    let (ours, theirs) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let sources =
        ["a:GAUGE", "b:DERIVE", "c:DERIVE", "d:DERIVE", "e:DERIVE", "f:GAUGE"].map(|it| format!(" DS:{it}:150:0:U"));
    let rings = RINGS.map(|(minutes, rows)| format!(" RRA:AVERAGE:0.5:{minutes}:{rows} RRA:MAX:0.5:{minutes}:{rows}"));
    let layout = sources.concat() + &rings.concat();
    rrdtool(theirs.path(), (0..vms).map(|vm| format!("create {} --start {EPOCH} --step 60{layout}", key(vm))))?;
    let mut cost = (0.0, 0.0);
    for hour in 0..HOURS {
        let update = |vm, minute| {
            let (time, values) = sample(vm, minute);
            format!("update {} {time}:{}", key(vm), values.map(|value| value.to_string()).join(":"))
        };
        let updates = (hour * 60..(hour + 1) * 60).flat_map(|minute| (0..vms).map(move |vm| update(vm, minute)));
        cost = rrdtool(theirs.path(), updates)?;
    }
    let size = |file: PathBuf| anyhow::Ok(file.metadata()?.len());
    println!("| Tool | VMs | CPU time | Time | Peak memory | Bytes for each VM |\n|---|---|---|---|---|---|");
    println!("| `rrdtool -` | {vms} | {:.1} s | {:.1} s | | {} |", cost.0, cost.1, size(theirs.path().join(key(0)))?);
    let mut ratio = 0.0;
    for count in [vms, 2 * vms, 4 * vms] {
        let folder = ours.path().join(count.to_string());
        let [cpu, seconds, megabytes] = glebe(&folder, count)?;
        if count == vms {
            ratio = cost.0 / cpu;
        }
        let bytes = size(folder.join("zone/archives").join(key(0)))?;
        println!("| Glebe | {count} | {cpu:.1} s | {seconds:.1} s | {megabytes:.0} MB | {bytes} |");
        check(&folder, theirs.path(), vms.checked_sub(1).context("there are no VMs")?)?;
        std::fs::remove_dir_all(folder)?;
    }
    Ok(vec![Score::new("History: times less CPU than `rrdtool`", "a folder", ratio, Goal::AtLeast(1.0))])
}
