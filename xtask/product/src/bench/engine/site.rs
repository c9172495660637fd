//! The engine under measurement, and what a piece of work costs on it.

use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use glebe_lab::ovirt::{Engine, Options};
use tokio::runtime::Runtime;

use super::Settings;

/// The unit of the times in `/proc`.
const TICKS_PER_SECOND: f64 = 100.0;

pub struct Site {
    pub url: String,
    pub username: String,
    pub password: String,
    pub ca_pem: String,
    pub runtime: Runtime,
    witness: Witness,
    round: Duration,
    began: Instant,
}

/// What counts the requests.
enum Witness {
    Lab(Engine),
    Real { access_log: PathBuf, processes: Vec<u32> },
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub requests: f64,
    pub engine_cpu: f64,
}

impl Site {
    pub fn open(settings: &Settings) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let round = Duration::from_secs_f64(settings.round);
        let (witness, [url, username, password, ca_pem]) = match &settings.access_log {
            Some(access_log) => {
                let variable = |name| std::env::var(name).with_context(|| format!("{name} is not set"));
                let ca_pem = std::fs::read_to_string(variable("OVIRT_CAFILE")?)?;
                let access = [variable("OVIRT_URL")?, variable("OVIRT_USERNAME")?, variable("OVIRT_PASSWORD")?, ca_pem];
                (Witness::Real { access_log: access_log.clone(), processes: settings.processes.clone() }, access)
            }
            None => {
                let engine = runtime.block_on(Engine::start(Options { round: Some(round), ..Options::default() }))?;
                let access = engine.access();
                (Witness::Lab(engine), [access.url, access.username, access.password, access.ca_pem])
            }
        };
        Ok(Self { url, username, password, ca_pem, runtime, witness, round, began: Instant::now() })
    }

    pub fn name(&self) -> &'static str {
        match self.witness {
            Witness::Lab(_) => "the emulated engine, paced",
            Witness::Real { .. } => "a real engine",
        }
    }

    /// The same work takes up to a round longer if it starts just after one, so runs are spread evenly over the round.
    pub fn await_turn(&self, run: u8, runs: u8) {
        let round = self.round.as_secs_f64();
        let moment = round * f64::from(run) / f64::from(runs);
        std::thread::sleep(Duration::from_secs_f64((moment - self.began.elapsed().as_secs_f64()).rem_euclid(round)));
    }

    pub fn measure<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<Cost> {
        let (requests, engine_cpu, started) = (self.requests()?, self.cpu()?, Instant::now());
        work()?;
        let (seconds, engine_cpu) = (started.elapsed().as_secs_f64(), self.cpu()? - engine_cpu);
        Ok(Cost { seconds, requests: (self.requests()? - requests) as f64, engine_cpu })
    }

    /// Those to the API, and so without logins.
    fn requests(&self) -> Result<usize> {
        const API: &str = "/ovirt-engine/api";
        Ok(match &self.witness {
            Witness::Lab(engine) => engine.journal().requests().iter().filter(|it| it.path.starts_with(API)).count(),
            Witness::Real { access_log, .. } => {
                // The engine writes its log a moment after it answers.
                std::thread::sleep(Duration::from_millis(300));
                std::fs::read_to_string(access_log)?.lines().filter(|line| line.contains(API)).count()
            }
        })
    }

    /// The CPU seconds of the engine's processes, with their children. The lab runs in this one.
    fn cpu(&self) -> Result<f64> {
        let Witness::Real { processes, .. } = &self.witness else { return Ok(crate::bench::measure::own_usage()?.0) };
        let mut ticks = 0.0;
        for process in processes {
            let children = std::fs::read_to_string(format!("/proc/{process}/task/{process}/children"))?;
            for id in children.split_whitespace().chain([process.to_string().as_str()]) {
                // A child that has ended meanwhile is counted with its parent.
                let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
                let times = stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(11).take(4);
                ticks += times.map(str::parse::<f64>).sum::<Result<f64, _>>()?;
            }
        }
        Ok(ticks / TICKS_PER_SECOND)
    }
}

/// The costs of several runs. It prints as the table cells "mean | range | requests | engine's CPU".
#[derive(Default)]
pub struct Costs(pub Vec<Cost>);

impl Costs {
    pub fn mean(&self, of: fn(&Cost) -> f64) -> f64 {
        self.0.iter().map(of).sum::<f64>() / self.0.len() as f64
    }
}

impl fmt::Display for Costs {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let times = || self.0.iter().map(|cost| cost.seconds);
        let (fastest, slowest) = (times().fold(f64::INFINITY, f64::min), times().fold(0.0, f64::max));
        let (seconds, requests) = (self.mean(|cost| cost.seconds), self.mean(|cost| cost.requests));
        let cpu = self.mean(|cost| cost.engine_cpu);
        write!(formatter, "{seconds:.1} s | {fastest:.1} to {slowest:.1} s | {requests:.0} | {cpu:.1} s")
    }
}
