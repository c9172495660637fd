//! A disk that is uploaded from a file.
//!
//! Invariant: an image is unfinished from the request that makes it until all its bytes are stored and checked, and
//! nothing is ever uploaded into a finished one.

mod download;
mod format;
mod qcow2;
mod source;
mod store;

use std::fmt;
use std::path::PathBuf;

use async_trait::async_trait;
use glebe_core::{Result, Run};
use serde::{Deserialize, Serialize};

pub use self::download::url_of;
pub use self::source::{Fingerprint, Piece, Source};
pub use self::store::Store;
use crate::{Disk, Named, disk};
use glebe_reconcile::Created;

/// A platform's images. Each is also one of its [`crate::Disks`], and is found, renamed and moved as such.
#[async_trait]
pub trait Images: Send + Sync {
    /// The disk with this id, as an image. `None` means that it certainly does not exist.
    async fn get(&self, run: &Run, id: &str) -> Result<Option<Image>>;

    /// Makes an image of every piece of `source`, and returns its id. After a failure the caller discards it.
    async fn upload(
        &self,
        run: &Run,
        alias: &str,
        storage: &Named,
        source: &mut Source,
        accepted: Created<'_>,
    ) -> Result<String>;

    /// Ends any upload to an unfinished image, and deletes it. One that is gone already is no error.
    async fn discard(&self, run: &Run, id: &str) -> Result<()>;

    /// Deletes all but one of the copies that hosts keep of a finished image.
    async fn delete_replicas(&self, _run: &Run, _id: &str) -> Result<()> {
        Ok(())
    }
}

/// An image as a platform reports it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    /// The disk that it is.
    pub disk: Disk,
    /// What it holds.
    pub format: Format,
    /// The hash of the file that Glebe uploaded, if the platform still knows it.
    pub sha256: Option<String>,
    /// Whether its upload was begun by Glebe and not finished.
    pub is_unfinished: bool,
    /// Whether the platform has found it unusable.
    pub is_damaged: bool,
}

/// The kinds of file that can be uploaded.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = ImageFormat)]
pub enum Format {
    /// A disk in QEMU's format.
    Qcow2,
    /// A disk, byte for byte.
    Raw,
    /// A disc.
    Iso,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Qcow2 => "qcow2",
            Self::Raw => "raw",
            Self::Iso => "iso",
        })
    }
}

/// An image, and the local file that it came from as that was last read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upload {
    /// What the platform has.
    pub image: Image,
    /// Kept so that an unchanged file need not be read at every plan.
    pub file: Option<Fingerprint>,
}

/// What a user asks of an image. Whatever is `None` is not managed, or not known yet.
#[derive(Clone, Debug, Default)]
pub struct Spec {
    /// Its alias and its storage, which can change in place.
    pub disk: disk::Spec,
    /// The file to upload, or its URL.
    pub source: Option<PathBuf>,
    /// The hash that the file must have, in lower case.
    pub sha256: Option<String>,
}

/// A SHA-256 hash in lower case, if `text` is one.
pub fn parse_sha256(text: &str) -> Option<String> {
    let text = text.trim().to_ascii_lowercase();
    let digits = text.strip_prefix("sha256:").unwrap_or(&text);
    (digits.len() == 64 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| digits.to_owned())
}
