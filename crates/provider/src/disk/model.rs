//! The schema of `glebe_disk`. Its doc comments are the reference page.

use glebe_tfplugin::block;

use crate::changes::Changes;
use crate::guarded::Timeouts;

block! {
    /// A disk that outlives any VM. Attach it with a `disk_attachment` block that gives its `id`.
    ///
    /// It grows and moves in place, never shrinks, and is not deleted while it is attached.
    pub struct DiskModel {
        /// Its name. When it is made, no other `glebe_disk` and no unattached disk may have it.
        required alias: String,
        /// Its size, which can only grow: a number of bytes, or text such as `"100GiB"`.
        required size: String,
        /// Where it is stored, by name. Defaults to the master domain, if the site has only one.
        optional_computed storage_domain: String,
        /// Where it is stored, by id.
        optional_computed storage_domain_id: String,
        /// Its description.
        optional_computed description: String,
        /// `none`, or `incremental` to track changed blocks.
        optional_computed backup: String,
        /// `cow` or `raw`. Fixed when it is made. Defaults to `cow`, or to `raw` if it is not sparse.
        optional_computed format: String,
        /// Whether it takes space only as it is written. Fixed when it is made.
        optional_computed sparse: bool,
        /// While true, the default, destroying and replacing are refused. Lifting it takes an apply of its own.
        optional_computed delete_protected: bool,
        /// The platform's id.
        computed id: String,
        /// The kind of site that it is on.
        computed platform: String,
        /// Which site it is on.
        computed site: String,
        /// What this plan will do, by impact. Empty after a refresh.
        computed planned_changes: Changes,
        /// Time limits, such as `"90s"`, `"10m"` or `"1h30m"`.
        block timeouts: Timeouts,
    }
}
