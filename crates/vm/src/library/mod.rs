//! What VMs are made from and kept as: images, templates and snapshots.

/// The parts of a platform that hold them.
pub trait Library: Send + Sync {}
