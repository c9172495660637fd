//! What hostcfgd makes of the AAA tables. Every TACACS+ or RADIUS server is taken to answer, and to know no user.

use std::fs;

use anyhow::Result;

use super::config::Config;

pub const TABLES: [&str; 3] = ["AAA", "TACPLUS_SERVER", "RADIUS_SERVER"];
const RULES: &str = "/etc/pam.d/sudo";
const REFUSAL: &str = "auth requisite pam_deny.so\n";

pub fn follow(config: &Config) -> Result<()> {
    // A lab without root has no sudo.
    let Ok(rules) = fs::read_to_string(RULES) else { return Ok(()) };
    let setting = |field| config.text("AAA", "authentication", field).unwrap_or_default();
    let is_asked_first =
        |method: &str, table: &str| setting("login").starts_with(method) && config.table(table).next().is_some();
    let is_refused = (is_asked_first("tacacs+", "TACPLUS_SERVER") || is_asked_first("radius", "RADIUS_SERVER"))
        && !setting("failthrough").eq_ignore_ascii_case("true");
    Ok(fs::write(RULES, [if is_refused { REFUSAL } else { "" }, rules.trim_start_matches(REFUSAL)].concat())?)
}
