//! Reads where a zone is to keep its history.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use glebe_core::profile::locate;
use glebe_history::{Bucket, Location};
use url::Url;

const OFF: &str = "off";

/// Whether `history` names a folder, and is no near miss of anything else.
pub fn is_folder(history: &Path) -> bool {
    let text = history.to_string_lossy().to_lowercase();
    !["", OFF, "none", "no", "false"].contains(&text.as_str()) && !text.contains("://") && !text.starts_with("s3:")
}

/// No error quotes the endpoint, which may hold a password.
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

    let variable =
        |name| std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    let endpoint = endpoint.or_else(|| variable("AWS_ENDPOINT_URL"));
    let endpoint = endpoint.context("a bucket needs its server: give --history-endpoint, or set AWS_ENDPOINT_URL")?;
    // The storage's client panics on what `http` does not take.
    let is_bare = |url: &Url| !url.as_str().contains(['@', '?', '#']) && url.as_str().parse::<http::Uri>().is_ok();
    let endpoint =
        Url::parse(endpoint.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_bare(url));
    let endpoint =
        endpoint.context("the endpoint must be an address such as https://s3.example, without keys in it")?;
    if endpoint.scheme() == "http" && !allow_plain && !glebe_http::is_loopback(endpoint.host_str()) {
        bail!("the endpoint is plain HTTP; use https://, or pass --allow-plain-s3");
    }
    let (Some(key_id), Some(secret)) = (variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY")) else {
        bail!("a bucket needs keys: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    };
    let region = variable("AWS_REGION").unwrap_or_else(|| "us-east-1".into());
    // Both go into a header.
    let is_printable = |text: &str| text.bytes().all(|byte| byte.is_ascii_graphic());
    ensure!(
        is_printable(&key_id) && is_printable(&region),
        "AWS_ACCESS_KEY_ID or AWS_REGION holds a character that cannot be sent"
    );
    let bucket = Bucket { endpoint, name: name.into(), prefix: prefix.into(), region, key_id, secret: secret.into() };
    Ok(Some(Location::Bucket(bucket.into())))
}
