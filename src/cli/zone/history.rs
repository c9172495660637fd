//! Reads where a zone is to keep its history.

use std::path::Path;

use anyhow::{Result, ensure};
use glebe_core::profile::locate;
use glebe_history::{Bucket, Location};

const OFF: &str = "off";

/// Whether `history` names a folder, and is no near miss of anything else.
pub fn is_folder(history: &Path) -> bool {
    let text = history.to_string_lossy().to_lowercase();
    !["", OFF, "none", "no", "false"].contains(&text.as_str()) && !text.contains("://") && !text.starts_with("s3:")
}

pub fn location(history: &Path, endpoint: Option<String>, allow_plain: bool) -> Result<Option<Location>> {
    let text = history.to_string_lossy();
    let Some(place) = text.strip_prefix("s3://") else {
        ensure!(is_folder(history) || text == OFF, "it must be a folder, s3://BUCKET/PREFIX or `{OFF}`");
        ensure!(endpoint.is_none() || text == OFF, "`history_endpoint` is given, so it must be s3://BUCKET/PREFIX");
        return Ok(is_folder(history).then(|| Location::Folder(locate(Path::new(""), history))));
    };
    let (name, prefix) = place.split_once('/').unwrap_or((place, ""));
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    ensure!(
        name.starts_with(char::is_alphanumeric) && name.bytes().all(is_plain),
        "s3:// must be followed by a bucket's name"
    );

    let variables = std::env::vars_os().filter_map(|(name, value)| {
        Some((name.into_string().ok().filter(|name| name.starts_with("AWS_"))?, value.into_string().ok()?.into()))
    });
    let bucket =
        Bucket { name: name.into(), prefix: prefix.into(), endpoint, allow_plain, variables: variables.collect() };
    Ok(Some(Location::Bucket(bucket.into())))
}
