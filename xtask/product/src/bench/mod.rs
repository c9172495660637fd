//! Measures a release build and prints Markdown tables. docs/performance.md has the method.

mod apply;
mod claims;
mod cluster;
mod engine;
mod history;
mod inventory;
mod lab;
mod libvirt;
mod measure;
mod modules;
mod offline;
mod running;
mod score;
mod simulation;
mod tree;
mod vms;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use clap::Parser;
use xtask::{glebe, target};

use self::score::Score;
pub use self::vms::meter_provider;

/// The scheduler is first, since it reports this process's peak memory.
const ALL: [&str; 10] =
    ["scheduler", "history", "vms", "engine", "modules", "libvirt", "cluster", "fabric", "claims", "tree"];

#[derive(Parser)]
pub enum Suite {
    /// Every suite at its default size
    All,
    /// The provider under Terraform and OpenTofu
    Vms {
        /// How many VMs the plan covers
        #[arg(long, default_value_t = 1000)]
        vms: usize,
    },
    /// Work at an engine's real pace, beside the provider ovirt/ovirt and plain requests
    Engine(engine::Settings),
    /// An apply with nothing to change, beside Ansible's ovirt_vm
    Modules {
        /// How many VMs there are
        #[arg(long, default_value_t = 50)]
        vms: usize,
        /// How many runs are timed
        #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
        runs: u8,
    },
    /// Listing and refreshing on a real libvirt, beside virsh
    Libvirt {
        /// How many domains are defined
        #[arg(long, default_value_t = 200)]
        domains: usize,
        /// How many runs are timed
        #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u8).range(1..))]
        runs: u8,
    },
    /// The life of many VMs on a real libvirt, beside the provider dmacvicar/libvirt, and a drain beside virsh
    Cluster(cluster::Settings),
    /// The fabric commands beside Ansible
    Fabric {
        /// How many switches are validated and rendered; Glebe alone also gets ten times as many
        #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u16).range(1..=5000))]
        switches: u16,
        /// How many runs are timed
        #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
        runs: u8,
    },
    /// Durable placements beside OpenStack Placement, on one PostgreSQL
    Claims {
        /// How many hosts each has
        #[arg(long, default_value_t = 1000)]
        hosts: usize,
        /// How many seconds each is timed for, with each number of clients
        #[arg(long, default_value_t = 10)]
        seconds: u64,
    },
    /// Listing, searching and placing from the root of a tree of real zones
    Tree {
        /// How many leaves there are
        #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u8).range(1..))]
        leaves: u8,
        /// How many VMs their engines have in all
        #[arg(long, default_value_t = 100_000)]
        vms: usize,
    },
    /// The scheduler alone, filling a tree of zones
    Scheduler {
        /// How many zones there are
        #[arg(long, default_value_t = 200)]
        zones: usize,
        /// How many hosts each has
        #[arg(long, default_value_t = 200)]
        hosts: usize,
    },
    /// An hour of samples, beside rrdtool
    History {
        /// How many VMs are sampled; Glebe alone also gets twice and four times as many
        #[arg(long, default_value_t = 10_000)]
        vms: usize,
    },
    /// Records some hours, and prints the last one's CPU seconds and seconds, and the peak megabytes
    #[command(hide = true)]
    Record { folder: PathBuf, vms: usize, hours: u64 },
    /// Runs a command, and prints its seconds and peak megabytes
    #[command(hide = true)]
    Meter { program: OsString, arguments: Vec<OsString> },
}

impl Suite {
    pub fn run(self) -> Result<()> {
        ensure!(glebe().exists(), "{} is missing; run `cargo build --release`", glebe().display());
        let scores = self.measure()?;
        if !scores.is_empty() {
            print!("\n{}", score::table(scores));
        }
        Ok(())
    }

    fn measure(self) -> Result<Vec<Score>> {
        match self {
            Self::All => ALL.iter().try_fold(Vec::new(), |mut scores, name| {
                println!("\n## {name}\n");
                scores.extend(Self::try_parse_from(["bench", name])?.measure()?);
                Ok(scores)
            }),
            Self::Modules { vms, runs } => modules::run(&install("venv.sh", &[])?.join("bin"), vms, runs),
            Self::Engine(settings) => engine::run(settings),
            Self::Cluster(settings) => cluster::run(&settings),
            Self::Vms { vms } => vms::run(vms),
            Self::Libvirt { domains, runs } => libvirt::run(domains, runs),
            Self::Fabric { switches, runs } => {
                let ansible = install("venv.sh", &[])?.join("bin");
                let parts = [
                    apply::run(&ansible, runs)?,
                    offline::run(&ansible, switches, runs)?,
                    offline::run_design(switches, runs)?,
                ];
                Ok(parts.into_iter().flatten().collect())
            }
            Self::Claims { hosts, seconds } => {
                claims::run(&install("venv.sh", &["placement"])?.join("bin"), hosts, seconds)
            }
            Self::Tree { leaves, vms } => tree::run(leaves.into(), vms),
            Self::Scheduler { zones, hosts } => simulation::run(zones, hosts),
            Self::History { vms } => history::run(vms),
            Self::Record { folder, vms, hours } => history::record(folder, vms, hours).map(|()| Vec::new()),
            Self::Meter { program, arguments } => {
                measure::meter(Command::new(program).args(arguments)).map(|()| Vec::new())
            }
        }
    }
}

/// Runs one of the scripts that install a tool if need be, and print its path.
fn install(script: &str, arguments: &[&str]) -> Result<PathBuf> {
    let mut script = Command::new(crate::root().join("scripts").join(script));
    Ok(measure::output(script.args(arguments).stderr(Stdio::inherit()))?.trim_end().into())
}

/// A command that runs in `home`, without the user's settings for Ansible or Glebe.
fn isolated(program: impl AsRef<Path>, home: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir(home).env_clear().env("HOME", home).env("LC_ALL", "C.UTF-8");
    command.env("CARGO_TARGET_DIR", target()).envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("ANSIBLE_CONFIG", crate::root().join("bench/ansible.cfg"));
    command
}
