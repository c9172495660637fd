//! Measures the provider under both clients, and how soon the CLI notices finished work.
//!
//! The engine runs in this process, so the CPU time of our children is that of client and provider alone.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use glebe_lab::ovirt::{Engine, Options};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::measure::{children_usage, output};
use super::score::{Goal, Score};
use super::{glebe, install};

const RUNS: usize = 3;
pub const AGAINST: &str = "the emulated engine";
pub const CLIENTS: [&str; 2] = ["terraform", "tofu"];

/// Stands between client and provider, and appends what the provider used to this file.
const USAGE_LOG: &str = "GLEBE_BENCH_USAGE";

/// If a client has started this program as its provider, runs the real one and records its usage.
pub fn meter_provider() -> Option<Result<()>> {
    let log = std::env::var_os(USAGE_LOG)?;
    let meter = || {
        Command::new(glebe()).status()?;
        let (seconds, megabytes) = children_usage()?;
        let mut log = std::fs::File::options().append(true).create(true).open(log)?;
        Ok(std::io::Write::write_all(&mut log, format!("{seconds} {megabytes}\n").as_bytes())?)
    };
    Some(meter())
}

pub fn run(vms: usize) -> Result<Vec<Score>> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let start = |options| runtime.block_on(Engine::start(options));

    println!("A plan without changes for {vms} VMs, the median of {RUNS} runs:\n");
    println!(
        "| Client | Time | Requests | Connections | CPU in all | Provider's CPU | Provider's memory |\n|---|---|---|---|---|---|---|"
    );
    let (mut most_share, mut longest) = (0.0_f64, 0.0_f64);
    for name in CLIENTS {
        let client = install("tool.sh", &[name])?;
        let bench = Bench::new(start(Options { vms, ..Options::default() })?)?;
        most_share = most_share.max(bench.plan(&client, vms)?);
    }

    println!("\nFrom a guest being up to `glebe vm start` ending:\n\n| Engine's step | Delay |\n|---|---|");
    for step in [200, 1500, 4000, 7000, 11_000].map(Duration::from_millis) {
        let bench = Bench::new(start(Options { vms: 1, step, ..Options::default() })?)?;
        bench.call("POST", &format!("/vms/{}/stop", bench.first_vm()["id"].as_str().context("no VM")?), json!({}))?;
        runtime.block_on(bench.engine.settle());
        let delay = bench.delay_of_start()?.as_secs_f64();
        println!("| {:.1} s | {delay:.2} s |", step.as_secs_f64());
        longest = longest.max(delay);
    }
    Ok(vec![
        Score::new("Plan: the provider's % of the CPU time", AGAINST, most_share, Goal::AtMost(20.0)),
        Score::new("Seconds to notice finished work, at worst", AGAINST, longest, Goal::AtMost(2.0)),
    ])
}

pub struct Bench {
    pub engine: Engine,
    home: TempDir,
}

struct Sample {
    seconds: f64,
    requests: usize,
    connections: usize,
    all_cpu: f64,
    provider_cpu: f64,
    megabytes: f64,
}

impl Bench {
    pub fn new(engine: Engine) -> Result<Self> {
        let bench = Self { engine, home: TempDir::new()? };
        bench.write("ca.pem", &bench.engine.access().ca_pem)?;
        Ok(bench)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(std::fs::write(self.home.path().join(name), text)?)
    }

    fn call(&self, method: &str, path: &str, body: Value) -> Result<Value> {
        let (status, reply) = self.engine.operator().call(method, path, body);
        ensure!(status == 200, "{method} {path}: {status} {reply}");
        Ok(reply)
    }

    fn first_vm(&self) -> Value {
        self.engine.operator().call("GET", "/vms?max=1", Value::Null).1["vm"][0].take()
    }

    pub fn command(&self, program: &Path, arguments: &str) -> Command {
        let (access, home) = (self.engine.access(), self.home.path());
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(home).env_clear().env("HOME", home).stdin(Stdio::null());
        command.envs([
            ("OVIRT_URL", access.url),
            ("OVIRT_USERNAME", access.username),
            ("OVIRT_PASSWORD", access.password),
        ]);
        command.envs([("OVIRT_CAFILE", "ca.pem"), ("TF_CLI_CONFIG_FILE", "client.rc"), ("CHECKPOINT_DISABLE", "1")]);
        command.env("CARGO_TARGET_DIR", xtask::target()).env(USAGE_LOG, "usage");
        command
    }

    fn output(&self, program: &Path, arguments: &str) -> Result<String> {
        output(&mut self.command(program, arguments))
    }

    /// Brings the lab's VMs into a state, with `provider` as the provider.
    pub fn import(&self, client: &Path, provider: &Path, vms: usize) -> Result<()> {
        std::os::unix::fs::symlink(provider, self.home.path().join("terraform-provider-glebe"))?;
        let source = glebe_provider::SOURCE;
        self.write(
            "client.rc",
            &format!("provider_installation {{\n dev_overrides {{\n {source:?} = {:?}\n }}\n}}\n", self.home.path()),
        )?;
        self.write("main.tf", &include_str!("vms.tf").replace("default = 1000", &format!("default = {vms}")))?;
        let import = |index| {
            format!(
                "import {{\n to = glebe_vm.vm[{index}]\n id = \"vm{:04}?disks=boot,data&nics=nic1\"\n}}\n",
                index + 1
            )
        };
        self.write("import.tf", &(0..vms).map(import).collect::<String>())?;
        self.output(client, "apply -auto-approve")?;
        self.write("import.tf", "")
    }

    /// Times plans and prints a row of the table. Returns the provider's percentage of the CPU time.
    fn plan(&self, client: &Path, vms: usize) -> Result<f64> {
        self.import(client, &std::env::current_exe()?, vms)?;
        let mut samples = (0..RUNS).map(|_| self.sample(client)).collect::<Result<Vec<_>>>()?;
        samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let Sample { seconds, requests, connections, all_cpu, provider_cpu, megabytes } = samples.swap_remove(RUNS / 2);
        let (version, share) = (self.output(client, "version")?, 100.0 * provider_cpu / all_cpu);
        let name = version.lines().next().unwrap_or_default();
        println!(
            "| {name} | {seconds:.1} s | {requests} | {connections} | {all_cpu:.1} s | {provider_cpu:.2} s ({share:.0}%) | {megabytes:.0} MB |"
        );
        Ok(share)
    }

    fn sample(&self, client: &Path) -> Result<Sample> {
        self.write("usage", "")?;
        self.engine.journal().clear();
        let (started, connections, (cpu_before, _)) = (Instant::now(), self.engine.connections(), children_usage()?);
        self.output(client, "plan -detailed-exitcode")?;
        let seconds = started.elapsed().as_secs_f64();
        let (mut provider_cpu, mut megabytes) = (0.0, 0.0_f64);
        for line in std::fs::read_to_string(self.home.path().join("usage"))?.lines() {
            let (cpu, memory) = line.split_once(' ').context("a broken line of usage")?;
            provider_cpu += cpu.parse::<f64>()?;
            megabytes = megabytes.max(memory.parse()?);
        }
        ensure!(provider_cpu > 0.0, "the provider's usage was not recorded");
        let (requests, connections) = (self.engine.journal().requests().len(), self.engine.connections() - connections);
        Ok(Sample {
            seconds,
            requests,
            connections,
            all_cpu: children_usage()?.0 - cpu_before,
            provider_cpu,
            megabytes,
        })
    }

    fn delay_of_start(&self) -> Result<Duration> {
        let mut start = self.command(&glebe(), "vm start vm0001").stderr(Stdio::null()).spawn()?;
        while self.first_vm()["status"] != "up" {
            ensure!(start.try_wait()?.is_none() || self.first_vm()["status"] == "up", "the VM did not start");
            std::thread::sleep(Duration::from_millis(2));
        }
        let up = Instant::now();
        ensure!(start.wait()?.success(), "`glebe vm start` failed");
        Ok(up.elapsed())
    }
}
