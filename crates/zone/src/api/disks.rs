//! Disks and images apart from VMs, and the storage that holds them.

use glebe_core::Size;
use glebe_vm::library::image::Format;
use glebe_vm::{Backup, Disk, DiskFormat, Named};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::{IntoParams, ToSchema};

/// A place that holds disks.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Storage {
    /// Its name, and an id of the form `SITE:PLATFORM:ID`.
    pub named: Named,
    /// Its free space.
    pub available: Option<Size>,
    /// Whether it takes those of its site's disks for which nothing else is said.
    pub is_default: bool,
}

/// Narrows a listing of disks.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DiskQuery {
    /// Only the disk with this id.
    pub id: Option<String>,
    /// Only the disks with this alias.
    pub alias: Option<String>,
}

/// A disk that a project made, or that one of its VMs has or had.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DiskView {
    /// Its id.
    pub id: String,
    /// The disk as its site shows it. Null if it is certainly gone, which is said only when asked by its id.
    pub disk: Option<Disk>,
    /// The `glebe-owner` that began it, while it is unfinished.
    pub owner: Option<String>,
    /// The names of whatever has it. Only a narrowed listing tells.
    pub holders: Option<Vec<String>>,
    /// What it holds, if it was uploaded.
    pub image: Option<ImageFacts>,
}

/// What an image has beyond a disk.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ImageFacts {
    /// The kind of file.
    pub format: Format,
    /// The file's hash, if its site still knows it.
    pub sha256: Option<String>,
    /// Whether its upload was begun and not finished.
    pub is_unfinished: bool,
    /// Whether its site has found it unusable.
    pub is_damaged: bool,
}

/// A disk as it should be. Whatever is left out stays as it is.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DiskRequest {
    /// Which disk. Without it, a new one is made, which counts as unfinished until it is given a `description`.
    pub id: Option<String>,
    /// Its name.
    pub alias: Option<String>,
    /// Its description.
    pub description: Option<String>,
    /// Its size. It never shrinks.
    pub size: Option<Size>,
    /// The id of its storage, as `/storage` gives it.
    pub storage: Option<String>,
    /// Whether it tracks changed blocks.
    pub backup: Option<Backup>,
    /// How its data is stored. Creation only.
    pub format: Option<DiskFormat>,
    /// Whether it takes space only as it is written. Creation only.
    pub sparse: Option<bool>,
    /// The `glebe-owner` that makes it.
    pub owner: Option<String>,
}

/// A file that was sent to `/uploads`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SentFile {
    /// The id that it was sent under.
    pub upload: String,
    /// Its length. What was not sent of it is zeroes.
    pub length: u64,
    /// Its hash.
    pub sha256: String,
}

/// Where a piece of a file belongs.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PieceQuery {
    /// The position of its first byte.
    pub offset: u64,
}
