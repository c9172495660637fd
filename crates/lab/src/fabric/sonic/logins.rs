//! What hostcfgd makes of the AAA tables. Every TACACS+ or RADIUS server is taken to answer, and to know no user.

use std::fs;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};

use super::config::Config;

pub const TABLES: [&str; 3] = ["AAA", "TACPLUS_SERVER", "RADIUS_SERVER"];
const SETTINGS: &str = "/etc/ssh/sshd_config";
/// sshd goes by the first line that sets a thing.
const REFUSAL: &str = "PasswordAuthentication=no\n";

/// Keys and `sudo` are not affected.
pub fn follow(config: &Config) -> Result<()> {
    let settings = fs::read_to_string(SETTINGS)?;
    let setting = |field| config.text("AAA", "authentication", field).unwrap_or_default();
    let is_asked_first =
        |method: &str, table: &str| setting("login").starts_with(method) && config.table(table).next().is_some();
    let is_refused = (is_asked_first("tacacs+", "TACPLUS_SERVER") || is_asked_first("radius", "RADIUS_SERVER"))
        && !setting("failthrough").eq_ignore_ascii_case("true");
    if is_refused != settings.starts_with(REFUSAL) {
        fs::write(SETTINGS, [if is_refused { REFUSAL } else { "" }, settings.trim_start_matches(REFUSAL)].concat())?;
        let sshd = Pid::from_raw(fs::read_to_string("/run/sshd.pid")?.trim().parse()?).context("sshd has no id")?;
        kill_process(sshd, Signal::HUP)?;
    }
    Ok(())
}
