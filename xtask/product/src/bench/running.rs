//! Servers that last as long as a benchmark needs them.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

/// A server that is asked to end when it is dropped.
pub struct Running(pub Child);

impl Running {
    /// With the first line that it prints.
    pub fn announced(command: &mut Command) -> Result<(Self, String)> {
        let mut running = Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        let first = BufReader::new(running.0.stdout.take().context("it has no output")?).lines().next();
        Ok((running, first.context("a server did not start")??))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Those that have an input end with it.
        if self.0.stdin.take().is_none() {
            Command::new("kill").arg(self.0.id().to_string()).status().ok();
        }
        self.0.wait().ok();
    }
}
