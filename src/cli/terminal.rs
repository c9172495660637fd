//! Everything that the command line prints or asks.
//!
//! Invariant: no control or direction character of a platform's text gets past this module.

use std::io::{ErrorKind, IsTerminal, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use glebe_core::Progress;
use glebe_core::text::{escaped, printable};
use glebe_vm::Failure;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use parking_lot::Mutex;

/// Prints data.
pub fn print(text: &str) -> Result<()> {
    print_styled(&printable(text))
}

/// Prints colours too, so the caller must have made each piece [`printable`] before it styled it.
pub fn print_styled(text: &str) -> Result<()> {
    // A reader that has had enough, such as `head`, is no error.
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print_styled(&escaped(&serde_json::to_string_pretty(value)?))
}

/// Aligned columns without borders, so that `awk` can read them too.
pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING);
    if !header.is_empty() {
        table.set_header(header);
    }
    // Under a header each line is one object, and a newline in a name must not make up another.
    let cell = |text: &String| if header.is_empty() { printable(text).replace('\t', " ") } else { one_line(text) };
    table.add_rows(rows.into_iter().map(|row| row.iter().map(cell).collect::<Vec<_>>()));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

/// A table in a frame of ASCII lines.
pub fn boxed_table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<_>> = rows.into_iter().map(|row| row.iter().map(|cell| one_line(cell)).collect()).collect();
    let header: Vec<_> = header.iter().map(|&title| title.to_owned()).collect();
    let width =
        |column: usize| rows.iter().chain([&header]).map(|row| row[column].chars().count()).max().unwrap_or_default();
    let widths: Vec<_> = (0..header.len()).map(width).collect();
    let rule = widths.iter().map(|width| format!("+{}", "-".repeat(width + 2))).collect::<String>() + "+";
    let line = |row: &Vec<String>| {
        row.iter().zip(&widths).map(|(cell, width)| format!("| {cell:width$} ")).collect::<String>() + "|\n"
    };
    format!("{rule}\n{}{rule}\n{}{rule}", line(&header), rows.iter().map(line).collect::<String>())
}

/// [`printable`], and with spaces for newlines and tabs.
pub fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// Standard error, for a log that is written a whole line at a time.
pub struct LogWriter;

impl Write for LogWriter {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        std::io::stderr().write_all(escaped(&String::from_utf8_lossy(line)).as_bytes()).map(|()| line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        std::io::stderr().flush()
    }
}

/// Tells the user something that is not data.
pub fn say(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(text));
}

/// Prints a problem of an inventory or, after its name, of a switch.
pub fn say_problem(host: Option<&str>, problem: &glebe_inventory::Diagnostic) {
    let host = host.map(|host| format!("{}: ", printable(host))).unwrap_or_default();
    let _ = writeln!(std::io::stderr(), "{host}{}\n", problem.render(console::colors_enabled_stderr()).trim_end());
}

/// Prints an error with its causes, and the next step if one is known.
pub fn print_error(error: &anyhow::Error) {
    say(&format!("error: {error:#}"));
    if let Some(hint) = error.chain().find_map(|cause| cause.downcast_ref::<glebe_core::Error>()?.hint()) {
        say(&format!("hint: {hint}"));
    }
}

/// The error for a failure to carry out `attempt`.
pub fn explained(attempt: &str, failure: &Failure) -> anyhow::Error {
    let (whats, hints): (Vec<_>, Vec<_>) =
        failure.explain(attempt).into_iter().map(|(_, what, hint)| (what, hint)).unzip();
    let (error, hint) = (glebe_core::Error::failed(whats.join("; ")), hints.join(" "));
    if hint.trim().is_empty() { error.into() } else { error.with_hint(hint).into() }
}

/// The text of a file, or for `-` that of standard input.
pub fn read_input(path: &Path) -> std::io::Result<String> {
    if path != "-" {
        return glebe_core::text::read(path);
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    Ok(glebe_core::text::decode(&bytes)?)
}

/// Goes on only if the user says yes. Without a terminal nobody can.
pub fn confirm(question: &str) -> Result<()> {
    if !std::io::stdin().is_terminal() {
        return Err(glebe_core::Error::invalid("there is no terminal to ask on")
            .with_hint("Pass --yes to go ahead.")
            .into());
    }
    write!(std::io::stderr(), "{} [y/N] ", printable(question))?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was done");
    Ok(())
}

/// Asks for a line without showing it, if there is a terminal to ask on.
pub fn ask_secret(prompt: &str) -> Result<Option<String>> {
    if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
        return Ok(None);
    }
    let terminal = console::Term::stderr();
    terminal.write_str(&format!("{}: ", printable(prompt)))?;
    Ok(Some(terminal.read_secure_line()?))
}

/// Shows work on several things: bars on a terminal, and plain lines elsewhere.
pub struct Board {
    bars: MultiProgress,
    total: ProgressBar,
}

impl Board {
    pub fn new(count: usize) -> Self {
        let bars = MultiProgress::new();
        let total = ProgressBar::new(count as u64).with_style(style("{bar:30} {pos}/{len} done, {elapsed}"));
        Self { total: bars.add(total), bars }
    }

    pub fn begin(&self, name: &str) -> Arc<Line> {
        let spinner = ProgressBar::new_spinner().with_style(style("{spinner} {prefix}: {wide_msg} {elapsed}"));
        let bar = self.bars.insert_before(&self.total, spinner.with_prefix(one_line(name)));
        bar.enable_steady_tick(Duration::from_millis(100));
        Arc::new(Line { bar, last: Mutex::default() })
    }

    /// Replaces a thing's bar with whatever `report` prints.
    pub fn end(&self, line: &Line, report: impl FnOnce()) {
        line.bar.finish_and_clear();
        self.total.inc(1);
        self.bars.suspend(report);
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        self.total.finish_and_clear();
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

/// The progress of one thing.
pub struct Line {
    bar: ProgressBar,
    last: Mutex<String>,
}

impl Progress for Line {
    fn report(&self, activity: &str) {
        let mut last = self.last.lock();
        if self.bar.is_hidden() && *last != activity {
            say(&format!("{}: {activity}", self.bar.prefix()));
        }
        activity.clone_into(&mut last);
        self.bar.set_message(one_line(activity));
    }

    fn report_share(&self, activity: &str, percent: u64) {
        self.report(activity);
        self.bar.set_style(style("{spinner} {prefix}: {msg} {bar:20} {percent}% {elapsed}"));
        self.bar.set_length(100);
        self.bar.set_position(percent);
    }

    fn warn(&self, warning: &str) {
        // The bar is locked while it is suspended, so it is asked first.
        let line = format!("warning: {}: {warning}", self.bar.prefix());
        self.bar.suspend(|| say(&line));
    }
}
