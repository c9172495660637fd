//! What a platform can do and what each change costs there, as data, so that planning needs no connection.

use glebe_core::Size;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Argument, DiskBus, Problem, Subject};

/// What a change to a running VM takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Needs {
    /// It happens beside the running guest.
    Nothing,
    /// It can be stored now, and takes effect at the next boot.
    Restart,
    /// The device must leave the guest for a moment.
    Unplug,
    /// The VM must be stopped while it is made.
    Stop,
    /// It is fixed once the VM or the disk is made.
    Never,
}

/// A kind of work on a disk's storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is what it says")]
pub enum DiskWork {
    /// Attaching one to a stopped VM, beside the adding of a NIC.
    Attach,
    Allocate,
    Grow,
    Move,
    Relabel,
    Delete,
}

/// One platform's table.
#[derive(Debug)]
pub struct Rules {
    /// The platform's name, as profiles spell it.
    pub platform: &'static str,
    /// The arguments that the platform has, each with what changing it takes at best.
    pub arguments: &'static [(Argument, Needs)],
    /// Every size is a multiple of this.
    pub size_step: Size,
    /// Some storage rounds a disk's size up to a multiple of this.
    pub disk_extent: Size,
    /// The work on one disk that can go on beside work on the VM's other devices.
    pub overlaps: &'static [DiskWork],
    /// Memory grows live only by multiples of this.
    pub live_memory_step: Size,
    /// Whether a staged memory size makes every other CPU or memory change wait for the boot too.
    pub staged_memory_holds_back: bool,
    /// A maximum that must rise to fit the memory becomes this many times the memory.
    pub memory_headroom: u64,
    /// The most cores per socket.
    pub most_cores: u32,
    /// The most threads per core.
    pub most_threads: u32,
    /// The buses whose disks can be plugged into a running guest. The first is the default.
    pub hot_buses: &'static [DiskBus],
    /// Whether a NIC must be connected to something.
    pub nics_need_profiles: bool,
    /// Whether a guest's first boot ties its network settings to MAC addresses.
    pub configures_nics_by_mac: bool,
    /// Whether the platform can reboot a guest and tell when that is done. If not, a reboot is a shutdown and a start.
    pub reboots: bool,
    /// Whether a new VM boots at once, whatever its `power`.
    pub boots_at_creation: bool,
    /// What changing the profile or the link of a NIC takes when a software-defined network is involved.
    pub sdn_rewiring: Needs,
    /// What a VM loses when it moves to another cluster, in words.
    pub cluster_change_drops: Option<&'static str>,
    /// What waits for a boot when `os_type` changes to or from Windows, in words.
    pub windows_switch_stages: Option<&'static str>,
    /// What a VM may be called.
    pub vm_name: NameRule,
    /// What a disk may be called.
    pub disk_alias: NameRule,
    /// What a NIC may be called.
    pub nic_name: NameRule,
    /// What a tag may be called.
    pub tag_name: NameRule,
    /// The longest description, in characters.
    pub longest_description: usize,
    /// Whether a description may hold nothing outside ASCII but letters.
    pub plain_descriptions: bool,
}

impl Rules {
    /// Whether the platform has this argument.
    pub fn has(&self, argument: Argument) -> bool {
        self.arguments.iter().any(|&(known, _)| known == argument)
    }

    /// What changing this argument takes at best. One that the platform lacks counts as the worst case.
    pub fn needs(&self, argument: Argument) -> Needs {
        self.arguments.iter().find(|&&(known, _)| known == argument).map_or(Needs::Stop, |&(_, needs)| needs)
    }

    /// Whether a disk of the size `have` is what asking for `want` gives.
    pub fn is_disk_size(&self, have: Option<Size>, want: Size) -> bool {
        have == Some(want)
            || have.is_some_and(|have| want.0.checked_next_multiple_of(self.disk_extent.0) == Some(have.0))
    }

    /// The problem with using this argument, if the platform lacks it.
    pub(crate) fn lack_of(&self, subject: Subject) -> Option<Problem> {
        let message = format!("the platform `{}` has no `{}`", self.platform, subject.argument.name());
        (!self.has(subject.argument)).then(|| Problem::new(subject, message, "Remove the argument."))
    }

    /// The problem with the change that `sentence` describes, if the platform can never make it.
    pub(crate) fn fixity_of(&self, subject: &Subject, sentence: &str) -> Option<Problem> {
        (self.needs(subject.argument) == Needs::Never).then(|| {
            let message =
                format!("on `{}`, `{}` is fixed at creation: {sentence}", self.platform, subject.argument.name());
            Problem::new(subject.clone(), message, "Put the argument back.")
        })
    }
}

/// The names that a platform takes.
#[derive(Debug)]
pub struct NameRule {
    /// In characters.
    pub longest: usize,
    /// Whether letters outside ASCII are allowed.
    pub unicode: bool,
    /// What is allowed beside letters and digits.
    pub punctuation: &'static str,
}

impl NameRule {
    /// Why `name` cannot be used, if it cannot.
    pub fn objection(&self, name: &str) -> Option<String> {
        let allowed =
            |c: char| c.is_ascii_alphanumeric() || self.punctuation.contains(c) || (self.unicode && c.is_alphabetic());
        let fits = (1..=self.longest).contains(&name.chars().count()) && name.chars().all(allowed);
        (!fits).then(|| {
            format!("`{name}` must be 1 to {} letters, digits or characters of `{}`", self.longest, self.punctuation)
        })
    }
}
