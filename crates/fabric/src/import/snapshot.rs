//! What an import starts from: a switch's state, whether read over SSH or from saved files, and its image.

use glebe_core::{Error, Result};

use crate::configdb::ConfigDb;
use crate::frr::FrrConfig;
use crate::image::Image;
use crate::intent::Release;
use crate::observed::{Observed, Routing};
use crate::render::acl::Rules;
use crate::render::control_plane::{OTHERWISE, PREFIX};

/// One switch to import.
#[derive(Clone, Copy)]
pub struct Snapshot<'a> {
    /// Its name in the new inventory.
    pub name: &'a str,
    /// Its state.
    pub observed: &'a Observed,
    /// Its image, in case the state does not say. Without either it is guessed.
    pub release: Option<Release>,
    /// Whether BGP that is in Config DB stays there, so that the plan is empty.
    pub leaves_bgp: bool,
}

impl Snapshot<'_> {
    /// The image that the switch itself names, if Glebe knows it.
    pub(super) fn reported_image(&self) -> Option<Image> {
        Image::of_branch(self.observed.branch.as_deref()?)
    }

    pub(super) fn image(&self) -> Image {
        self.reported_image().unwrap_or_else(|| Image::of(self.release.unwrap_or_else(|| guess(self.observed))))
    }

    pub(super) fn routing_mode(&self) -> &str {
        routing_mode(&self.observed.db)
    }
}

fn routing_mode(db: &ConfigDb) -> &str {
    db.get("DEVICE_METADATA", "localhost", "docker_routing_config_mode").unwrap_or("separated")
}

/// The release that the version of Config DB's schema points to. Edgecore's images keep the community's versions, so
/// they are told apart by what only they have. Without a version, the release that can express most of the state.
fn guess(observed: &Observed) -> Release {
    let db = &observed.db;
    let version = db.get("VERSIONS", "DATABASE", "VERSION").and_then(|it| it.strip_prefix("version_"));
    // From 202305 on a version begins with its branch. Before that, 3 was 202205 and 4 was 202211.
    let number: Option<u32> = version.and_then(|it| it.split('_').next()?.parse().ok());
    let has_gateway = db.row("SAG", "GLOBAL").is_some();
    let rules = observed.acl_file.as_deref().and_then(|text| serde_json::from_str::<Rules>(text).ok());
    let is_edgecores = has_gateway || rules.is_some_and(|rules| rules != Rules::default());
    let has_table = |start: &str| db.table("ACL_TABLE").any(|(name, _)| name.starts_with(start));
    match number {
        Some(202_512..) if has_gateway => Release::Master,
        Some(3..) if is_edgecores => Release::Ec202211,
        Some(3..=4) if routing_mode(db) == "split" => Release::Ec202211,
        Some(number @ 3..) => Image::of_branch(&number.to_string()).map_or(Release::Community202211, |it| it.release),
        _ if has_table(OTHERWISE) => {
            if has_gateway {
                Release::Master
            } else {
                Release::Community202505
            }
        }
        _ if has_gateway => Release::Ec202211,
        _ if routing_mode(db) == "split-unified" || has_table(PREFIX) => Release::Community202211,
        _ => Release::Ec202111,
    }
}

/// The state of a switch that has booted from these texts of `config_db.json`, `frr.conf` and `iptables.json`.
pub fn observed_in_files(config_db: &str, frr: Option<&str>, iptables: Option<&str>) -> Result<Observed> {
    let db = ConfigDb::parse(config_db)?;
    if db.row("DEVICE_METADATA", "localhost").is_none() {
        return Err(Error::invalid("it has no DEVICE_METADATA, so it is not one switch's whole Config DB")
            .with_hint("Use /etc/sonic/config_db.json, or what `sonic-cfggen -d --print-data` prints."));
    }
    let mut routing = frr.map(|text| Routing { config: FrrConfig::parse(text), ..Routing::default() });
    routing.iter_mut().for_each(|routing| routing.config.number_entries());
    let frr_file = routing.as_ref().map(|routing| routing.config.to_text());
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
        frr_file,
        acl_file: iptables.map(str::to_owned),
        ..Observed::default()
    })
}
