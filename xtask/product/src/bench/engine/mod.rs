//! Work on an engine at its real pace, beside the provider `ovirt/ovirt` and beside plain requests.

mod plain;
mod site;

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde_json::json;
use tempfile::TempDir;

use self::plain::Plain;
use self::site::{Cost, Costs, Site};
use super::measure::output;
use super::score::{Goal, Score};
use super::{glebe, install, isolated};

const OWN_VMS: &str = "bench-glebe-";

#[derive(Args)]
pub struct Settings {
    /// The binary of the provider ovirt/ovirt; without it, its rows are left out
    #[arg(long, env = "GLEBE_BENCH_PEER")]
    peer: Option<PathBuf>,
    /// Measures the real engine of the OVIRT_ variables, whose access log this is. It must have the lab's names
    #[arg(long)]
    access_log: Option<PathBuf>,
    /// The ids of that engine's process and of its database's
    #[arg(long, value_delimiter = ',', requires = "access_log")]
    processes: Vec<u32>,
    /// The seconds between the engine's looks at its storage tasks
    #[arg(long, default_value_t = 10.0)]
    round: f64,
    /// How many runs are timed
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// How many VMs each provider's plan covers
    #[arg(long, default_value_t = 200)]
    vms: usize,
    /// What is measured
    #[arg(long, value_delimiter = ',', default_value = "one,twenty,database,growth,plan")]
    parts: Vec<Part>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    One,
    Twenty,
    Database,
    Growth,
    Plan,
}

/// A configuration and its state, under OpenTofu.
struct Project<'a> {
    bench: &'a Bench,
    home: TempDir,
}

impl Project<'_> {
    fn run(&self, arguments: &str) -> Result<String> {
        let Bench { site, client, .. } = self.bench;
        let mut command = isolated(client, self.home.path());
        command.args(arguments.split(' ')).stdin(Stdio::null());
        command.envs([
            ("OVIRT_URL", &site.url),
            ("OVIRT_USERNAME", &site.username),
            ("OVIRT_PASSWORD", &site.password),
        ]);
        command.envs([("OVIRT_CAFILE", "ca.pem"), ("TF_CLI_CONFIG_FILE", "client.rc")]);
        let mut access = self.bench.plain.ids.clone();
        for (name, value) in [("url", &site.url), ("username", &site.username), ("password", &site.password)] {
            access[name] = json!(value);
        }
        output(command.env("TF_VAR_site", access.to_string()))
    }

    /// Times an apply. It fails unless the next plan is empty.
    fn apply(&self, variables: &str) -> Result<Cost> {
        let cost = self.bench.site.measure(|| self.run(&format!("apply -auto-approve {variables}")))?;
        self.plan(variables).map(|_| cost)
    }

    fn plan(&self, variables: &str) -> Result<Cost> {
        self.bench.site.measure(|| self.run(&format!("plan -detailed-exitcode {variables}")))
    }

    fn destroy(&self, variables: &str) -> Result<Cost> {
        self.bench.site.measure(|| self.run(&format!("destroy -auto-approve {variables}")))
    }
}

struct Bench {
    settings: Settings,
    site: Site,
    plain: Plain,
    client: PathBuf,
}

pub fn run(settings: Settings) -> Result<Vec<Score>> {
    let site = Site::open(&settings)?;
    let plain = site.runtime.block_on(Plain::log_in(&site))?;
    let bench = Bench { settings, site, plain, client: install("tool.sh", &["tofu"])? };
    println!("| Work | By | Mean | Range | Requests | Engine's CPU |\n|---|---|---|---|---|---|");
    let mut scores = Vec::new();
    for part in &bench.settings.parts {
        scores.extend(match part {
            Part::One => bench.life_cycle(1)?,
            Part::Twenty => bench.life_cycle(20)?,
            Part::Database => bench.database()?,
            Part::Growth => bench.growth()?,
            Part::Plan => bench.plan()?,
        });
    }
    Ok(scores)
}

fn print_rows(work: &str, [glebe, peer, plain]: [&Costs; 3]) {
    for (by, costs) in [("Glebe", glebe), ("`ovirt/ovirt`", peer), ("plain requests", plain)] {
        if !costs.0.is_empty() {
            println!("| {work} | {by} | {costs} |");
        }
    }
}

impl Bench {
    fn project(&self, source: &str, provider: &Path, configuration: &str) -> Result<Project<'_>> {
        let home = TempDir::new()?;
        let name = source.rsplit('/').next().unwrap_or_default();
        std::os::unix::fs::symlink(provider.canonicalize()?, home.path().join(format!("terraform-provider-{name}")))?;
        let overrides =
            format!("provider_installation {{\n dev_overrides {{\n {source:?} = {:?}\n }}\n}}\n", home.path());
        for (name, text) in [("client.rc", &*overrides), ("main.tf", configuration), ("ca.pem", &self.site.ca_pem)] {
            std::fs::write(home.path().join(name), text)?;
        }
        Ok(Project { bench: self, home })
    }

    fn own(&self, configuration: &str) -> Result<Project<'_>> {
        self.project(glebe_provider::SOURCE, &glebe(), configuration)
    }

    fn peer(&self) -> Result<Option<Project<'_>>> {
        self.settings.peer.as_ref().map(|peer| self.project("ovirt/ovirt", peer, include_str!("peer.tf"))).transpose()
    }

    fn by_hand(&self, work: impl Future<Output = Result<()>>) -> Result<Cost> {
        self.site.measure(|| self.site.runtime.block_on(work))
    }

    /// Does `work` at the moment of the round that belongs to this run.
    fn in_turn(&self, run: u8, work: impl FnOnce() -> Result<Cost>) -> Result<Cost> {
        self.site.await_turn(run, self.settings.runs);
        work()
    }

    /// None if the other side was not run.
    fn ratio(&self, what: String, own: &Costs, other: &Costs, of: fn(&Cost) -> f64, most: f64) -> Option<Score> {
        let ratio = own.mean(of) / other.mean(of);
        (!other.0.is_empty()).then(|| Score::new(what, self.site.name(), ratio, Goal::AtMost(most)))
    }

    fn life_cycle(&self, vms: usize) -> Result<Vec<Score>> {
        let (variables, peer) = (&format!("-var=vms={vms}"), self.peer()?);
        let [mut made, mut made_by_peer, mut made_by_hand] = <[Costs; 3]>::default();
        let [mut gone, mut gone_by_peer, mut gone_by_hand] = <[Costs; 3]>::default();
        for run in 0..self.settings.runs {
            let own = self.own(include_str!("glebe.tf"))?;
            made.0.push(self.in_turn(run, || own.apply(variables))?);
            gone.0.push(self.in_turn(run, || own.destroy(variables))?);
            made_by_hand.0.push(self.in_turn(run, || self.by_hand(self.plain.make_all(OWN_VMS, vms)))?);
            gone_by_hand.0.push(self.in_turn(run, || self.by_hand(self.plain.remove_all(OWN_VMS)))?);
            if let Some(peer) = &peer {
                let apply = || self.site.measure(|| peer.run(&format!("apply -auto-approve {variables}")));
                made_by_peer.0.push(self.in_turn(run, apply)?);
                gone_by_peer.0.push(self.in_turn(run, || peer.destroy(variables))?);
            }
        }
        print_rows(&format!("Creating {vms}"), [&made, &made_by_peer, &made_by_hand]);
        print_rows(&format!("Destroying {vms}"), [&gone, &gone_by_peer, &gone_by_hand]);
        let beside_peer =
            |what, of, most| self.ratio(format!("Creating {vms}: {what}"), &made, &made_by_peer, of, most);
        let scores = [
            beside_peer("share of the peer's time", |it| it.seconds, 0.5),
            self.ratio(format!("Creating {vms}: times plain requests"), &made, &made_by_hand, |it| it.seconds, 1.2),
            beside_peer("share of the peer's requests", |it| it.requests, 1.0).filter(|_| vms > 1),
            self.ratio(format!("Destroying {vms}: times plain requests"), &gone, &gone_by_hand, |it| it.seconds, 1.0),
        ];
        Ok(scores.into_iter().flatten().collect())
    }

    fn beside_plain_requests(&self, work: &str, own: &Costs, plain: &Costs) -> Vec<Score> {
        print_rows(work, [own, &Costs::default(), plain]);
        Vec::from_iter(self.ratio(format!("{work}: times plain requests"), own, plain, |it| it.seconds, 1.2))
    }

    fn database(&self) -> Result<Vec<Score>> {
        let own = self.own(&std::fs::read_to_string(crate::root().join("examples/database/main.tf"))?)?;
        let [mut made, mut made_by_hand] = <[Costs; 2]>::default();
        for run in 0..self.settings.runs {
            made.0.push(self.in_turn(run, || own.apply("-var=protected=false"))?);
            made_by_hand.0.push(self.in_turn(run, || self.by_hand(self.plain.make_database("bench-plain")))?);
            own.destroy("-var=protected=false")?;
            self.by_hand(self.plain.remove_all("bench-plain"))?;
        }
        Ok(self.beside_plain_requests("examples/database", &made, &made_by_hand))
    }

    fn growth(&self) -> Result<Vec<Score>> {
        let own = self.own(include_str!("glebe.tf"))?;
        let variables = |size: u64| format!("-var=vms=1 -var=size={size}");
        let (mut size, [mut grown, mut grown_by_hand]) = (30, <[Costs; 2]>::default());
        own.apply(&variables(size))?;
        for run in 0..self.settings.runs {
            size += 2;
            grown_by_hand.0.push(self.in_turn(run, || self.by_hand(self.plain.grow_all(OWN_VMS, size - 1)))?);
            grown.0.push(self.in_turn(run, || own.apply(&variables(size)))?);
        }
        own.destroy(&variables(size))?;
        Ok(self.beside_plain_requests("Growing three disks", &grown, &grown_by_hand))
    }

    fn plan(&self) -> Result<Vec<Score>> {
        let vms = self.settings.vms;
        let variables = &format!("-var=vms={vms} -var=power=stopped");
        let projects: Vec<_> = [self.own(include_str!("glebe.tf"))?].into_iter().chain(self.peer()?).collect();
        let mut costs = <[Costs; 2]>::default();
        for project in &projects {
            project.run(&format!("apply -auto-approve -parallelism=50 {variables}"))?;
        }
        // The first rounds let the engine's compiler warm up.
        for run in -2..i32::from(self.settings.runs) {
            for (project, costs) in projects.iter().zip(&mut costs) {
                costs.0.extend(Some(project.plan(variables)?).filter(|_| run >= 0));
            }
        }
        for project in &projects {
            project.destroy(&format!("-parallelism=50 {variables}"))?;
        }
        let [own, peer] = &costs;
        print_rows(&format!("A plan without changes for {vms}"), [own, peer, &Costs::default()]);
        let requests = own.mean(|it| it.requests) / vms as f64;
        let scores = [
            self.ratio("Plan: share of the peer's time".into(), own, peer, |it| it.seconds, 0.2),
            self.ratio("Plan: share of the peer's engine CPU".into(), own, peer, |it| it.engine_cpu, 0.2),
            Some(Score::new("Plan: requests for each VM", self.site.name(), requests, Goal::AtMost(0.1))),
        ];
        Ok(scores.into_iter().flatten().collect())
    }
}
