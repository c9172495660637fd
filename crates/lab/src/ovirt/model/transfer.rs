//! Image transfers, and what they leave in a disk.

use std::sync::Arc;

use uuid::Uuid;

use super::JobId;
use crate::sparse::SparseFile;

const MINUTE: u64 = 60_000;

/// What was uploaded to a disk. Copies of the disk share it.
#[derive(Clone)]
pub struct Content {
    pub bytes: Arc<SparseFile>,
    /// The bytes are a qcow2 file, rather than what a guest would see.
    pub qcow2: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Transferring,
    Resuming,
    PausedSystem,
    PausedUser,
    CancelledSystem,
    CancelledUser,
    FinalizingSuccess,
    FinalizingFailure,
    FinalizingCleanup,
    FinishedSuccess,
    FinishedFailure,
    FinishedCleanup,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Transferring => "transferring",
            Self::Resuming => "resuming",
            Self::PausedSystem => "paused_system",
            Self::PausedUser => "paused_user",
            Self::CancelledSystem => "cancelled_system",
            Self::CancelledUser => "cancelled_user",
            Self::FinalizingSuccess => "finalizing_success",
            Self::FinalizingFailure => "finalizing_failure",
            Self::FinalizingCleanup => "finalizing_cleanup",
            Self::FinishedSuccess => "finished_success",
            Self::FinishedFailure => "finished_failure",
            Self::FinishedCleanup => "finished_cleanup",
        }
    }

    /// Whether the host honours the ticket. A pause is only the engine's business.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Transferring | Self::Resuming | Self::PausedSystem | Self::PausedUser)
    }
}

pub struct Transfer {
    pub id: Uuid,
    pub disk: Uuid,
    pub host: Uuid,
    pub job: JobId,
    /// The last part of its URL, and the only credential.
    pub ticket: Uuid,
    /// The engine has taken the ticket back, and no longer shows the URL.
    pub withdrawn: bool,
    pub upload: bool,
    pub format: &'static str,
    /// The request said `format: raw`, so the host converts, and takes several writers.
    pub converts: bool,
    /// How many bytes the ticket covers.
    pub size: u64,
    pub content: Content,
    pub phase: Phase,
    /// In seconds; 0 is none.
    pub inactivity_timeout: u64,
    pub timeout_policy: String,
    pub transferred: u64,
    /// When its phase last changed or its ticket was last used.
    pub touched: u64,
}

impl Transfer {
    /// Whether the engine has yet to purge the record at the time `now`.
    pub fn is_kept(&self, now: u64) -> bool {
        match self.phase {
            Phase::FinishedSuccess => now < self.touched + 15 * MINUTE,
            Phase::FinishedFailure => now < self.touched + 30 * MINUTE,
            _ => true,
        }
    }
}
