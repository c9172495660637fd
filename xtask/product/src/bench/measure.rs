//! Runs commands, and sums up the time and memory that they take.

use std::fmt;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::Result;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
pub use xtask::output;

/// The CPU seconds and the peak megabytes of the children that have ended.
pub fn children_usage() -> Result<(f64, f64)> {
    usage(UsageWho::RUSAGE_CHILDREN)
}

/// The same of this process.
pub fn own_usage() -> Result<(f64, f64)> {
    usage(UsageWho::RUSAGE_SELF)
}

fn usage(whose: UsageWho) -> Result<(f64, f64)> {
    let usage = getrusage(whose)?;
    let bytes_per_unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    let seconds = (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6;
    Ok((seconds, usage.max_rss() as f64 * bytes_per_unit / 1e6))
}

/// The job of `bench meter`. A process learns only the largest peak among all its children, so each gets its own parent.
pub fn meter(command: &mut Command) -> Result<()> {
    let mut times = Times::default();
    times.record(|| output(command.stdout(Stdio::null())))?;
    let (cpu_seconds, megabytes) = children_usage()?;
    println!("{} {cpu_seconds} {megabytes}", times.median());
    Ok(())
}

/// The seconds of several runs. It prints as the table cells "median | range".
#[derive(Default)]
pub struct Times {
    sorted: Vec<f64>,
}

impl Times {
    pub fn add(&mut self, seconds: f64) {
        self.sorted.push(seconds);
        self.sorted.sort_by(f64::total_cmp);
    }

    pub fn record<T>(&mut self, run: impl FnOnce() -> Result<T>) -> Result<T> {
        let started = Instant::now();
        let result = run()?;
        self.add(started.elapsed().as_secs_f64());
        Ok(result)
    }

    pub fn median(&self) -> f64 {
        let count = self.sorted.len();
        f64::midpoint(self.sorted[(count - 1) / 2], self.sorted[count / 2])
    }
}

impl fmt::Display for Times {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (fastest, slowest) = (self.sorted[0], self.sorted[self.sorted.len() - 1]);
        write!(formatter, "{:.2} s | {fastest:.2} to {slowest:.2} s", self.median())
    }
}
