//! Disks, and how they are attached.

use uuid::Uuid;

use super::{Content, EXTENT};

const FILE_BLOCK: u64 = 4096;

#[derive(Clone)]
pub struct Disk {
    pub id: Uuid,
    pub image_id: Uuid,
    pub alias: String,
    pub description: String,
    pub size: u64,
    /// The format is `raw` rather than `cow`.
    pub raw: bool,
    pub sparse: bool,
    pub incremental_backup: bool,
    pub shareable: bool,
    pub wipe_after_delete: bool,
    pub iso: bool,
    pub domain: Uuid,
    pub locked: bool,
    /// An upload to it has failed.
    pub illegal: bool,
    pub initial_size: Option<u64>,
    pub content: Option<Content>,
    pub in_template: bool,
    /// For a thin disk, the template's disk beneath it.
    pub base: Option<Uuid>,
    /// The VMs that have an [`Attachment`] for this disk.
    pub vms: Vec<Uuid>,
}

impl Disk {
    /// A sparse `cow` disk that is attached to nothing.
    pub fn new(alias: &str, size: u64, domain: Uuid) -> Self {
        Self {
            id: Uuid::new_v4(),
            image_id: Uuid::new_v4(),
            alias: alias.to_owned(),
            description: String::new(),
            size,
            raw: false,
            sparse: true,
            incremental_backup: false,
            shareable: false,
            wipe_after_delete: false,
            iso: false,
            domain,
            locked: false,
            illegal: false,
            initial_size: None,
            content: None,
            in_template: false,
            base: None,
            vms: Vec::new(),
        }
    }

    /// An independent copy of this disk, for `vm`.
    pub fn copy_for(&self, vm: Uuid) -> Self {
        Self { id: Uuid::new_v4(), image_id: Uuid::new_v4(), in_template: false, vms: vec![vm], ..self.clone() }
    }

    /// The size that storage gives it: a raw volume fills whole extents of block storage, or whole blocks of a file.
    pub fn size_on(&self, block: bool) -> u64 {
        let unit = if block { EXTENT } else { FILE_BLOCK };
        if self.raw { self.size.div_ceil(unit).saturating_mul(unit) } else { self.size }
    }

    /// No guest ever writes, so a sparse disk stays empty.
    pub fn actual_size(&self) -> u64 {
        if self.sparse { 0 } else { self.size }
    }

    pub fn status(&self) -> &'static str {
        if self.locked {
            "locked"
        } else if self.illegal {
            "illegal"
        } else {
            "ok"
        }
    }

    pub fn format(&self) -> &'static str {
        if self.raw { "raw" } else { "cow" }
    }

    pub fn backup(&self) -> &'static str {
        if self.incremental_backup { "incremental" } else { "none" }
    }

    pub fn content_type(&self) -> &'static str {
        if self.iso { "iso" } else { "data" }
    }
}

#[derive(Clone, Default)]
pub struct Attachment {
    pub disk: Uuid,
    pub interface: String,
    /// Plugged in.
    pub active: bool,
    pub bootable: bool,
    pub read_only: bool,
    pub pass_discard: bool,
    pub uses_scsi_reservation: bool,
}
