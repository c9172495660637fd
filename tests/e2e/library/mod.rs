//! Images, templates and snapshots.
