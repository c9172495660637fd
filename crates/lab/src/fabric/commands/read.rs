//! The commands that only read: `sonic-cfggen`, `show`, and the validator.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::fabric::process::say;
use crate::fabric::sonic::Device;
use crate::fabric::sonic::config::{Config, pretty_json};
use crate::fabric::sonic::models::Models;
use crate::fabric::sonic::store::Store;
use crate::fabric::sonic::validate::validate;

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

/// Prints the first fault of the configuration on stdin, and which of its tables have models.
pub fn validate_config(device: Device) -> Result<u8> {
    let (models, config) =
        (Models::of(device.facts.image), Config::from_json(&serde_json::from_reader(std::io::stdin().lock())?)?);
    let fault = validate(&models, &config).err().map(|error| format!("{error:#}"));
    let modelled: Vec<_> = config.tables().filter(|table| models.cover(table)).collect();
    say(serde_json::json!({"fault": fault, "modelled": modelled, "is_202111": device.facts.image.is_202111()}));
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
