//! The commands that only read: `sonic-cfggen` and `show`.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::fabric::process::say;
use crate::fabric::sonic::Device;
use crate::fabric::sonic::config::pretty_json;
use crate::fabric::sonic::store::Store;

#[derive(clap::Args)]
pub struct Cfggen {
    #[arg(short = 'd', long, required = true)]
    from_db: bool,
    #[arg(long, required_unless_present = "var_json", conflicts_with = "var_json")]
    print_data: bool,
    #[arg(long, value_name = "TABLE")]
    var_json: Option<String>,
}

#[derive(clap::Subcommand)]
pub enum Show {
    Version,
}

pub fn cfggen(arguments: &Cfggen) -> Result<u8> {
    let config = Store::open()?.dump()?;
    match arguments.var_json.as_deref().map(|table| BTreeMap::from_iter(config.table(table))) {
        None => say(config.to_pretty_json()?),
        // A table that does not exist prints nothing at all.
        Some(entries) if entries.is_empty() => {}
        Some(entries) => say(pretty_json(&entries)?),
    }
    Ok(0)
}

pub fn show_version(Device { switch, facts }: Device) -> u8 {
    let (version, platform) = (facts.image.build_version(), switch.platform());
    say(format!("\nSONiC Software Version: SONiC.{version}\nDistribution: Debian\nBuilt by: Glebe's lab\n"));
    say(format!("Platform: {}\nHwSKU: {}\nASIC: broadcom\nASIC Count: 1", platform.name(), platform.hwsku()));
    say(format!(
        "Serial Number: LAB{:04}\n\nDocker images:\nREPOSITORY      TAG\ndocker-fpm-frr  {version}",
        switch.number
    ));
    0
}
