//! Times `validate` plus `render` of a large inventory, beside `ansible-inventory` merely reading it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::measure::{Times, output};
use super::score::{Goal, Score};
use super::{glebe, inventory, isolated};

pub fn run(ansible: &Path, switches: u16, runs: u8) -> Result<Vec<Score>> {
    let (small, large) = (Site::new(switches, inventory::generate)?, Site::new(10 * switches, inventory::generate)?);
    let round = |[theirs, ours, ours_large]: &mut [Usage; 3], number: u8| {
        theirs.add(&[small.meter(&ansible.join("ansible-inventory"), "--list")?]);
        ours.add(&small.validate_and_render(number)?);
        ours_large.add(&large.validate_and_render(number)?);
        anyhow::Ok(())
    };
    let (mut warm_up, mut usages) = Default::default();
    round(&mut warm_up, 0)?;
    (1..=runs).try_for_each(|number| round(&mut usages, number))?;

    println!("\nA generated inventory, {runs} runs:\n");
    println!("| Tool | Switches | Median | Range | For each switch | Peak memory |\n|---|---|---|---|---|---|");
    let ours = "`glebe fabric validate` and `render`";
    let rows = [("`ansible-inventory --list`", &small), (ours, &small), (ours, &large)];
    for ((name, Site { switches, .. }), Usage { times, megabytes, .. }) in rows.into_iter().zip(&usages) {
        let each = 1000.0 * times.median() / f64::from(*switches);
        println!("| {name} | {switches} | {times} | {each:.2} ms | {megabytes:.0} MB |");
    }
    let share = 100.0 * usages[1].times.median() / usages[0].times.median();
    Ok(vec![Score::new(
        "Validate and render: % of the time of `ansible-inventory`",
        "files",
        share,
        Goal::AtMost(10.0),
    )])
}

/// Times one design, and one with ten times its leaves.
pub fn run_design(leaves: u16, runs: u8) -> Result<Vec<Score>> {
    println!("\nA generated design with 500 networks, {runs} runs:\n");
    println!("| Leaves | CPU, median | Range | Peak memory |\n|---|---|---|---|");
    let measure = |leaves| {
        let (site, mut usage) = (Site::new(leaves, inventory::generate_design)?, Usage::default());
        for number in 0..runs {
            usage.add(&site.validate_and_render(number)?);
        }
        println!("| {leaves} | {} | {:.0} MB |", usage.cpu, usage.megabytes);
        anyhow::Ok(usage.cpu.median())
    };
    let (small, large) = (measure(leaves)?, measure(10 * leaves)?);
    Ok(vec![
        Score::new("A design: seconds of CPU to validate and render", "files", small, Goal::AtMost(2.0)),
        Score::new("A design: cost of ten times the leaves", "files", large / small, Goal::AtMost(12.0)),
    ])
}

struct Process {
    seconds: f64,
    cpu_seconds: f64,
    megabytes: f64,
}

#[derive(Default)]
struct Usage {
    times: Times,
    cpu: Times,
    megabytes: f64,
}

impl Usage {
    /// Adds one run, whose processes came one after the other.
    fn add(&mut self, processes: &[Process]) {
        self.times.add(processes.iter().map(|process| process.seconds).sum());
        self.cpu.add(processes.iter().map(|process| process.cpu_seconds).sum());
        self.megabytes = processes.iter().map(|process| process.megabytes).fold(self.megabytes, f64::max);
    }
}

/// A generated inventory, and what is rendered from it.
struct Site {
    home: TempDir,
    hosts: PathBuf,
    switches: u16,
}

impl Site {
    fn new(switches: u16, generate: fn(&Path, u16) -> Result<PathBuf>) -> Result<Self> {
        let home = TempDir::new()?;
        Ok(Self { hosts: generate(&home.path().join("inventory"), switches)?, home, switches })
    }

    fn meter(&self, program: &Path, arguments: &str) -> Result<Process> {
        let mut meter = isolated(std::env::current_exe()?, self.home.path());
        meter.args(["bench", "meter", "--"]).arg(program).args(arguments.split(' ')).arg("-i").arg(&self.hosts);
        // Otherwise Ansible succeeds, and quickly, on an inventory that it cannot read.
        let usage = output(meter.env("ANSIBLE_INVENTORY_UNPARSED_FAILED", "true"))?;
        let figures: Vec<f64> = usage.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
        let [seconds, cpu_seconds, megabytes] = figures.try_into().ok().context("a broken line of usage")?;
        Ok(Process { seconds, cpu_seconds, megabytes })
    }

    /// Earlier renders stay until the end, so that the file system is not busy removing them.
    fn validate_and_render(&self, number: u8) -> Result<[Process; 2]> {
        let out = format!("rendered{number}");
        let validate = self.meter(&glebe(), "fabric validate")?;
        let render = self.meter(&glebe(), &format!("fabric render --out {out}"))?;
        let rendered = fs::read_dir(self.home.path().join(out))?.count();
        ensure!(rendered >= usize::from(self.switches), "{rendered} of {} switches were rendered", self.switches);
        Ok([validate, render])
    }
}
