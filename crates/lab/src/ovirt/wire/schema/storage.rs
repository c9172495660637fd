//! The bodies of templates, snapshots, CD-ROM drives and image transfers.

use super::Kind::{Choice, Flag, Id, Ignored, Integer, List, NotEmulated, Object, Text};
use super::{ATTACHMENT, BIOS, CPU, INITIALIZATION, MEMORY_POLICY, OS, REFERENCE, Schema, VM};

pub const TEMPLATE: Schema = Schema {
    root: "template",
    fields: &[
        ("id", Id),
        ("name", Text),
        ("description", Text),
        ("comment", Text),
        ("vm", Object(VM.fields)),
        ("cluster", REFERENCE),
        ("storage_domain", REFERENCE),
        ("version", Object(&[("base_template", REFERENCE), ("version_name", Text), ("version_number", Ignored)])),
        ("delete_protected", Flag),
        ("memory", Integer),
        ("memory_policy", MEMORY_POLICY),
        ("cpu", CPU),
        ("os", OS),
        ("bios", BIOS),
        ("initialization", INITIALIZATION),
        ("tpm_enabled", Flag),
        ("time_zone", Object(&[("name", Text)])),
        ("status", Ignored),
        ("creation_time", Ignored),
        ("high_availability", NotEmulated),
        ("placement_policy", NotEmulated),
        ("stateless", NotEmulated),
        ("type", NotEmulated),
    ],
};

pub const SNAPSHOT: Schema = Schema {
    root: "snapshot",
    fields: &[
        ("description", Text),
        ("persist_memorystate", Flag),
        ("disk_attachments", Object(&[("disk_attachment", List(&Object(ATTACHMENT.fields)))])),
        ("id", Ignored),
        ("name", Ignored),
        ("date", Ignored),
        ("snapshot_status", Ignored),
        ("snapshot_type", Ignored),
        ("vm", Ignored),
    ],
};

pub const CDROM: Schema =
    Schema { root: "cdrom", fields: &[("file", Object(&[("id", Text)])), ("id", Ignored), ("vm", Ignored)] };

pub const TRANSFER: Schema = Schema {
    root: "image_transfer",
    fields: &[
        ("disk", REFERENCE),
        ("image", REFERENCE),
        ("host", REFERENCE),
        ("direction", Choice("upload download")),
        ("format", Choice("cow raw")),
        ("inactivity_timeout", Integer),
        ("timeout_policy", Choice("legacy pause cancel")),
        ("id", Ignored),
        ("backup", NotEmulated),
        ("shallow", NotEmulated),
        ("snapshot", NotEmulated),
    ],
};
