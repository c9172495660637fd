//! Fetches an image into a file without a name, which is gone however the run ends.
//!
//! The structure of a qcow2 file can be checked only by seeking, so the bytes do not go straight to the platform.

use std::path::Path;

use glebe_core::{Error, Result, Run};
use reqwest::Url;
use tokio::fs::File;
use tokio::io::{AsyncSeekExt, AsyncWriteExt};

/// The URL that `source` is, if it is no path.
pub fn url_of(source: &Path) -> Option<Url> {
    Url::parse(source.to_str()?).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Without the parts that may be secret.
pub(super) fn shown(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path()
}

pub(super) async fn download(run: &Run, url: &Url) -> Result<File> {
    let failed = |error: reqwest::Error| {
        Error::failed(format!("{} cannot be fetched", shown(url))).caused_by(error.without_url())
    };
    let unwritten = |error: std::io::Error| {
        Error::failed("the download cannot be stored").caused_by(error).with_hint("Set TMPDIR to a folder with room.")
    };
    let fetch = async {
        let request = glebe_http::download_client(url)?.get(url.clone()).send().await;
        let mut response = request.and_then(reqwest::Response::error_for_status).map_err(failed)?;
        let mut file = File::from_std(tempfile::tempfile().map_err(unwritten)?);
        let (length, mut written) = (response.content_length().unwrap_or_default(), 0);
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            run.check_deadline("downloading")?;
            file.write_all(&chunk).await.map_err(unwritten)?;
            written += chunk.len() as u64;
            run.report_share("downloading it", written, length);
        }
        file.flush().await.and(file.rewind().await).map_err(unwritten).map(|_| file)
    };
    run.unless_cancelled(fetch).await
}
