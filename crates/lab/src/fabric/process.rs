//! Running other programs, writing files and printing, for the lab's programs inside the namespaces.

use std::fmt::Display;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// Where the machine's own programs are, whatever the user's `PATH` holds.
pub const SYSTEM_PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";
/// A node's `PATH`, on which the stand-ins come first.
pub const NODE_PATH: &str = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// A command from words that hold no space. Any other argument is added afterwards.
pub fn command(words: &str) -> Command {
    let mut words = words.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words);
    command
}

/// Ways to run a command whose failure is an error that quotes it.
pub trait Run {
    /// Runs it with `input` on stdin, and returns its stdout.
    fn feed(&mut self, input: &str) -> Result<String>;

    fn run(&mut self) -> Result<String> {
        self.feed("")
    }
}

impl Run for Command {
    fn feed(&mut self, input: &str) -> Result<String> {
        let spawned = self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.with_context(|| format!("cannot start {self:?}"))?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            // A program that stops reading says why through its exit status.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
            child.wait_with_output()
        })?;
        ensure!(output.status.success(), "{self:?} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// Runs lines of `ip` commands. One that fails does not stop the others.
pub fn ip(lines: &[String]) -> Result<()> {
    if lines.is_empty() { Ok(()) } else { command("ip -force -batch -").feed(&(lines.join("\n") + "\n")).map(drop) }
}

/// Sets a kernel setting of this network namespace, such as `ipv4/ip_forward`.
pub fn set_network_option(name: &str, value: u8) -> Result<()> {
    fs::write(format!("/proc/sys/net/{name}"), value.to_string()).with_context(|| format!("cannot set net/{name}"))
}

/// The exit code that a shell would report.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).and_then(|code| code.try_into().ok()).unwrap_or(1)
}

/// Writes a file, and any folder that it needs.
pub fn write_file(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
    let path = path.as_ref();
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content));
    written.with_context(|| format!("cannot write {}", path.display()))
}

pub fn set_mode(path: impl AsRef<Path>, mode: u32) -> Result<()> {
    let path = path.as_ref();
    fs::set_permissions(path, Permissions::from_mode(mode)).with_context(|| format!("cannot change {}", path.display()))
}

pub fn remove_if_present(path: impl AsRef<Path>) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Prints a line. A command goes on with its work when its caller has gone.
pub fn say(line: impl Display) {
    let _ = writeln!(io::stdout(), "{line}");
}

/// As [`say`], on stderr.
pub fn complain(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Polls until `reached`, which `what` puts into words.
pub fn wait_until(what: &str, mut reached: impl FnMut() -> bool) -> Result<()> {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !reached() {
        ensure!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(())
}
