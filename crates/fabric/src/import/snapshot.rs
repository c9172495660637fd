//! What an import starts from: a switch's state, whether read over SSH or from saved files, and its image.

use glebe_core::{Error, Result};

use crate::configdb::ConfigDb;
use crate::frr::FrrConfig;
use crate::image::Image;
use crate::intent::Release;
use crate::observed::{Observed, Routing};

/// One switch to import.
#[derive(Clone, Copy)]
pub struct Snapshot<'a> {
    /// Its name in the new inventory.
    pub name: &'a str,
    /// Its state.
    pub observed: &'a Observed,
    /// Its image, in case the state does not say. Without either it is guessed.
    pub release: Option<Release>,
}

impl Snapshot<'_> {
    /// The image that the switch itself names, if Glebe knows it.
    pub(super) fn reported_image(&self) -> Option<Image> {
        Image::of_branch(self.observed.branch.as_deref()?)
    }

    pub(super) fn image(&self) -> Image {
        self.reported_image().unwrap_or_else(|| Image::of(self.release.unwrap_or_else(|| guess(&self.observed.db))))
    }

    pub(super) fn routing_mode(&self) -> &str {
        routing_mode(&self.observed.db)
    }
}

fn routing_mode(db: &ConfigDb) -> &str {
    db.get("DEVICE_METADATA", "localhost", "docker_routing_config_mode").unwrap_or("separated")
}

/// The release that can express most of what `db` holds.
fn guess(db: &ConfigDb) -> Release {
    if db.row("SAG", "GLOBAL").is_some() {
        Release::Ec202211
    } else if routing_mode(db) == "split-unified" {
        Release::Community202211
    } else {
        Release::Ec202111
    }
}

/// The state of a switch that has booted from these texts of `config_db.json`, `frr.conf` and `iptables.json`.
pub fn observed_in_files(config_db: &str, frr: Option<&str>, iptables: Option<&str>) -> Result<Observed> {
    let db = ConfigDb::parse(config_db)?;
    if db.row("DEVICE_METADATA", "localhost").is_none() {
        return Err(Error::invalid("it has no DEVICE_METADATA, so it is not one switch's whole Config DB")
            .with_hint("Use /etc/sonic/config_db.json, or what `sonic-cfggen -d --print-data` prints."));
    }
    let routing = frr.map(|text| Routing { config: FrrConfig::parse(text), ..Routing::default() });
    // Whatever got through here would end up in `frr_extra`, and from there on the switch.
    let first_words = routing.iter().flat_map(|it| it.config.lines()).filter_map(|(line, _)| line.split(' ').next());
    let is_keyword = |word: &str| word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    if let Some(word) = first_words.into_iter().find(|word| !is_keyword(word)) {
        let start: String = word.chars().take(30).collect();
        return Err(Error::invalid(format!(
            "a line of its FRR configuration starts with `{start}`, which is no command"
        ))
        .with_hint("Give --frr only what `show running-config` prints, without prompts."));
    }
    Ok(Observed {
        saved: Some(db.clone()),
        db,
        routing,
        frr_file: frr.map(str::to_owned),
        acl_file: iptables.map(str::to_owned),
        ..Observed::default()
    })
}
