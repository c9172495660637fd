//! The log file that each plan and apply keeps: all that it printed, with the time.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use glebe_core::text::printable;
use glebe_fabric::apply::Watcher;
use glebe_inventory::Diagnostic;

use crate::cli::terminal;

/// Where logs go.
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The folder for this run's log [default: ~/.local/state/glebe/logs]
    #[arg(long, env = "GLEBE_LOG_DIR", value_name = "DIR")]
    log_dir: Option<PathBuf>,
}

/// Prints, and keeps a copy.
pub struct Log {
    file: Option<(PathBuf, File)>,
}

impl Log {
    /// A log that cannot be written is no reason to leave a fabric broken, so that is only a warning.
    pub fn start(args: &Args, command: &str) -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let state = variable("XDG_STATE_HOME").or_else(|| Some(variable("HOME")?.join(".local/state")));
        let folder = args.log_dir.clone().unwrap_or_else(|| state.unwrap_or_default().join("glebe/logs"));
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(['-', ':'], "");
        let path = folder.join(format!("fabric-{command}-{time}-{}.log", std::process::id()));
        let file = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        let file = file.and_then(|()| OpenOptions::new().create_new(true).append(true).mode(0o600).open(&path));
        let file = file.inspect_err(|cause| {
            terminal::say(&format!("warning: cannot keep a log in {}: {cause}", folder.display()))
        });
        let log = Self { file: file.ok().map(|file| (path, file)) };
        let arguments: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        log.keep(&format!("glebe {} {}", env!("CARGO_PKG_VERSION"), arguments.join(" ")));
        log
    }

    pub fn path(&self) -> Option<&PathBuf> {
        self.file.as_ref().map(|(path, _)| path)
    }

    /// Writes to the file alone.
    pub fn keep(&self, text: &str) {
        let Some((_, file)) = &self.file else { return };
        let time = humantime::format_rfc3339_millis(SystemTime::now());
        let text = printable(&console::strip_ansi_codes(text));
        let lines: Vec<_> = text.lines().map(|line| format!("{time} {line}\n")).collect();
        let _ = { file }.write_all(lines.concat().as_bytes());
    }

    pub fn say(&self, text: &str) {
        self.keep(text);
        terminal::say(text);
    }

    pub fn problem(&self, host: &str, problem: &Diagnostic) {
        self.keep(&format!("{host}: {}", problem.render(false)));
        terminal::say_problem(Some(host), problem);
    }

    /// Prints styled text to stdout, unless that is kept for JSON.
    pub fn show(&self, text: &str, json: bool) -> Result<()> {
        self.keep(text);
        if json { Ok(()) } else { terminal::print_styled(text) }
    }
}

impl Watcher for Log {
    fn report(&self, host: &str, activity: &str) {
        self.say(&format!("{host}: {activity}"));
    }
}
