//! How long the engine's work takes: a few short steps, or as long as on a real engine.
//!
//! A real engine looks at its storage tasks once in a round of 10 s. A task ends only on such a round, so tasks that
//! overlap cost one wait, and tasks that follow each other cost at least a round each.

use std::time::Duration;

/// Something that takes time.
#[derive(Clone, Copy)]
pub enum Task {
    LayerVm,
    CloneVm,
    /// The name of a VM without disks stays locked although nothing is copied.
    AddDisklessVm,
    AddDisk,
    ExtendDisk,
    /// Any other update of a disk, even one that changes nothing.
    DescribeDisk,
    MoveDisk,
    MoveDiskLive,
    RemoveDisk,
    AddTemplate,
    AddSnapshot,
    RemoveSnapshot,
    RemoveSnapshotLive,
    TransferPhase,
    Launch,
    Boot,
    /// From `up` to the first word of the guest agent.
    Agent,
    ShutDown,
    Migrate,
    /// The host's next report about a VM.
    Report,
    /// How long a lock or a job outlasts the status that shows its work as done.
    Linger,
}

enum Length {
    /// This many hundredths of a round.
    Exactly(u32),
    /// Until the first round that is at least this many hundredths away.
    RoundAfter(u32),
}

impl Task {
    /// Its quarters of a step, and its length on a real engine.
    fn lengths(self) -> (u32, Length) {
        use Length::{Exactly, RoundAfter};
        match self {
            Self::LayerVm => (4, RoundAfter(50)),
            Self::CloneVm | Self::MoveDisk => (4, RoundAfter(175)),
            Self::AddDisklessVm => (2, Exactly(20)),
            Self::AddDisk | Self::AddSnapshot | Self::RemoveSnapshot => (4, RoundAfter(80)),
            Self::ExtendDisk => (4, RoundAfter(100)),
            Self::DescribeDisk => (4, Exactly(20)),
            Self::MoveDiskLive => (4, RoundAfter(850)),
            Self::RemoveDisk => (4, RoundAfter(20)),
            Self::AddTemplate => (4, RoundAfter(60)),
            Self::RemoveSnapshotLive => (4, RoundAfter(375)),
            Self::TransferPhase => (2, Exactly(17)),
            Self::Launch | Self::Report => (2, Exactly(10)),
            Self::Boot => (2, Exactly(19)),
            Self::Agent => (0, Exactly(50)),
            Self::ShutDown => (4, Exactly(17)),
            Self::Migrate => (4, Exactly(30)),
            Self::Linger => (1, Exactly(1)),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Pace {
    /// About how long one operation takes, unless there is a round.
    pub step: Duration,
    pub round: Option<Duration>,
}

impl Pace {
    pub const INSTANT: Self = Self { step: Duration::ZERO, round: None };

    /// How long `task` takes if it begins at the time `now`.
    pub fn length(self, task: Task, now: Duration) -> Duration {
        let (quarters, real) = task.lengths();
        let Some(round) = self.round else { return self.step * quarters / 4 };
        match real {
            Length::Exactly(hundredths) => round * hundredths / 100,
            Length::RoundAfter(hundredths) => {
                let least = round * hundredths / 100;
                let past_round = (now + least).as_nanos().checked_rem(round.as_nanos()).unwrap_or_default();
                let past_round = Duration::from_nanos(u64::try_from(past_round).unwrap_or_default());
                if past_round.is_zero() { least } else { least + round - past_round }
            }
        }
    }
}
