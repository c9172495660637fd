//! The guest's system and its CPU, memory and boot settings. They change in one step, since they are valid only together.
//!
//! A staged value counts as applied, so the spec is compared with the hardware of the next boot.

use std::ops::RangeInclusive;

use glebe_core::Size;
use glebe_core::text::quoted_list;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::Settings;
use crate::plan::{Change, Draft, Proposal};
use crate::{Action, Argument, BootDevice, Firmware, Keyword, Needs, Power, is_windows};

/// The managed part of a VM's hardware.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[expect(missing_docs, reason = "the fields are those of `Hardware`")]
pub struct HardwareSpec {
    pub sockets: Option<u32>,
    pub cores: Option<u32>,
    pub threads: Option<u32>,
    pub memory: Option<Size>,
    pub maximum_memory: Option<Size>,
    pub guaranteed_memory: Option<Size>,
    pub firmware: Option<Firmware>,
    pub boot_order: Option<Vec<BootDevice>>,
    pub tpm: Option<bool>,
    pub cpu_model: Option<String>,
    pub hugepages: Option<Size>,
    pub host_devices: Option<Vec<String>>,
}

impl HardwareSpec {
    pub(crate) fn settings(&mut self) -> Settings<'_> {
        let Self {
            sockets,
            cores,
            threads,
            memory,
            maximum_memory,
            guaranteed_memory,
            firmware,
            boot_order,
            tpm,
            cpu_model,
            hugepages,
            host_devices,
        } = self;
        vec![
            (Argument::CpuSockets, sockets),
            (Argument::CpuCores, cores),
            (Argument::CpuThreads, threads),
            (Argument::Memory, memory),
            (Argument::MaximumMemory, maximum_memory),
            (Argument::GuaranteedMemory, guaranteed_memory),
            (Argument::Firmware, firmware),
            (Argument::BootOrder, boot_order),
            (Argument::Tpm, tpm),
            (Argument::CpuModel, cpu_model),
            (Argument::Hugepages, hugepages),
            (Argument::HostDevice, host_devices),
        ]
    }

    /// `base` with whatever is managed here.
    pub fn over(&self, base: &Hardware) -> Hardware {
        Hardware {
            sockets: self.sockets.unwrap_or(base.sockets),
            cores: self.cores.unwrap_or(base.cores),
            threads: self.threads.unwrap_or(base.threads),
            memory: self.memory.unwrap_or(base.memory),
            maximum_memory: self.maximum_memory.unwrap_or(base.maximum_memory),
            guaranteed_memory: self.guaranteed_memory.unwrap_or(base.guaranteed_memory),
            firmware: self.firmware.or(base.firmware),
            boot_order: self.boot_order.as_ref().unwrap_or(&base.boot_order).clone(),
            tpm: self.tpm.or(base.tpm),
            cpu_model: self.cpu_model.as_ref().or(base.cpu_model.as_ref()).cloned(),
            hugepages: self.hugepages.or(base.hugepages),
            host_devices: self.host_devices.as_ref().or(base.host_devices.as_ref()).cloned(),
        }
    }
}

/// The settings that can differ between a running guest and its next boot.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Hardware {
    /// CPU sockets.
    pub sockets: u32,
    /// Cores per socket.
    pub cores: u32,
    /// Threads per core.
    pub threads: u32,
    /// The guest's memory.
    pub memory: Size,
    /// How far memory can grow without a restart.
    pub maximum_memory: Size,
    /// What the host never takes back.
    pub guaranteed_memory: Size,
    /// What boots the guest, if the platform says.
    pub firmware: Option<Firmware>,
    /// Where it boots from.
    pub boot_order: Vec<BootDevice>,
    /// Whether it has a TPM, if that was read. A listing may leave it out.
    pub tpm: Option<bool>,
    /// The kind of CPU that the guest sees, where the platform has a choice.
    pub cpu_model: Option<String>,
    /// The size of the pages that hold its memory, or zero for ordinary ones.
    pub hugepages: Option<Size>,
    /// The PCI addresses of the host's devices that it has, sorted.
    pub host_devices: Option<Vec<String>>,
}

impl Hardware {
    /// Each setting that `other` has differently, with a sentence such as `memory from 4GiB to 8GiB`.
    pub fn differences(&self, other: &Self) -> impl Iterator<Item = (Argument, String)> + use<> {
        let pairs = (self != other).then(|| self.words().into_iter().zip(other.words()));
        pairs.into_iter().flatten().filter_map(|((argument, from), (_, to))| {
            (from != to).then(|| (argument, format!("{} from {from} to {to}", argument.name())))
        })
    }

    fn words(&self) -> [(Argument, String); 12] {
        let Self {
            sockets,
            cores,
            threads,
            memory,
            maximum_memory,
            guaranteed_memory,
            firmware,
            boot_order,
            tpm,
            cpu_model,
            hugepages,
            host_devices,
        } = self;
        let boot_order: Vec<_> = boot_order.iter().map(|device| device.word()).collect();
        [
            (Argument::CpuSockets, sockets.to_string()),
            (Argument::CpuCores, cores.to_string()),
            (Argument::CpuThreads, threads.to_string()),
            (Argument::Memory, memory.to_string()),
            (Argument::MaximumMemory, maximum_memory.to_string()),
            (Argument::GuaranteedMemory, guaranteed_memory.to_string()),
            (Argument::Firmware, firmware.map_or("the default", Keyword::word).to_owned()),
            (Argument::BootOrder, format!("[{}]", boot_order.join(", "))),
            (Argument::Tpm, tpm.unwrap_or_default().to_string()),
            (Argument::CpuModel, cpu_model.as_deref().unwrap_or("the default").to_owned()),
            (Argument::Hugepages, hugepages.filter(|size| size.0 > 0).map_or("none".into(), |size| size.to_string())),
            (Argument::HostDevice, format!("[{}]", host_devices.as_deref().unwrap_or_default().join(", "))),
        ]
    }

    /// Whether it is known to have a TPM.
    pub fn has_tpm(&self) -> bool {
        self.tpm == Some(true)
    }

    /// Whether it is known to boot by UEFI.
    pub fn has_uefi(&self) -> bool {
        matches!(self.firmware, Some(Firmware::Uefi | Firmware::UefiSecureBoot))
    }

    /// How many CPUs the guest sees.
    pub fn cpus(&self) -> u32 {
        self.sockets.saturating_mul(self.cores).saturating_mul(self.threads)
    }
}

/// What one running guest can be given without a boot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LiveLimits {
    /// How many sockets it can have.
    #[schema(value_type = Object)]
    pub sockets: RangeInclusive<u32>,
    /// Whether it has a slot for more memory.
    pub takes_memory: bool,
    /// How many more disks and NICs it has slots for, if that is limited. A `virtio_scsi` disk needs none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub free_slots: Option<usize>,
}

impl Draft<'_> {
    pub(crate) fn hardware(&mut self) {
        let stored = self.vm.next_hardware();
        let (next, os_type) = (self.target(), self.spec.new_os_type(self.vm));
        self.check_demands(&next);
        if (stored.differences(&next).next().is_none() && os_type.is_none()) || !self.check_memory(&next) {
            return;
        }
        let now = if self.vm.status.has_guest() { self.reachable_live(&next) } else { next.clone() };
        let waiting: Vec<_> = now.differences(&next).map(|(argument, _)| argument).collect();
        let changes = stored.differences(&next).map(|(argument, sentence)| {
            let needs = if waiting.contains(&argument) || self.rules.needs(argument) == Needs::Never {
                self.rules.needs(argument).max(Needs::Restart)
            } else {
                Needs::Nothing
            };
            let remark = match argument {
                Argument::Tpm if self.spec.hardware.tpm.is_none() => ", which its system needs",
                Argument::Firmware if self.vm.video_needs_uefi && !next.has_uefi() => ", with a VGA display",
                _ if self.follows_memory(argument) => ", to fit memory",
                _ => "",
            };
            (Change::live(argument, sentence + remark), needs)
        });
        let mut changes: Vec<_> =
            os_type.into_iter().flat_map(|name| self.system_changes(name)).chain(changes).collect();
        changes.extend(self.cost_of_staging(&changes));
        changes.extend(self.lost_data(&next));
        self.proposals.push(Proposal { action: Action::SetHardware { now, next, os_type: os_type.cloned() }, changes });
    }

    fn system_changes(&self, want: &str) -> Vec<(Change, Needs)> {
        let have = self.vm.os_type.as_deref().unwrap_or_default();
        let switch = self.rules.windows_switch_stages.filter(|_| is_windows(want) != is_windows(have));
        let switch = switch.map(|sentence| (Change::live(Argument::OsType, sentence), Needs::Restart));
        [self.ruled(Argument::OsType, format!("os_type from `{have}` to `{want}`"))].into_iter().chain(switch).collect()
    }

    /// What the platform forgets because `changes` are staged. Only at a stop of its own can Glebe put that back.
    fn cost_of_staging(&self, changes: &[(Change, Needs)]) -> Option<(Change, Needs)> {
        let lost = &self.vm.lost_by_staging;
        let keeps_running =
            self.vm.status.has_guest() && !self.spec.may_reboot && self.spec.power != Some(Power::Stopped);
        let (cause, _) =
            changes.iter().find(|(_, needs)| *needs == Needs::Restart && keeps_running && !lost.is_empty())?;
        let sentence = format!("lose {}, unless it is Glebe that next stops or reboots the VM", quoted_list(lost));
        Some((Change::live(cause.subject.clone(), sentence), Needs::Restart))
    }

    /// The hardware of the next boot. Bounds that the spec leaves out make way for the memory that it asks for.
    fn target(&self) -> Hardware {
        let (stored, want) = (self.vm.next_hardware(), &self.spec.hardware);
        let memory = want.memory.unwrap_or(stored.memory);
        let roomy = |memory| self.bindings.demands.roomy(memory, self.rules.memory_headroom);
        // A bound that was staged only to fit the memory goes back when that memory is no longer wanted.
        let running = &self.vm.hardware;
        let (mut maximum, mut guaranteed) = (stored.maximum_memory, stored.guaranteed_memory);
        if memory != stored.memory && stored.memory > running.maximum_memory && maximum == roomy(stored.memory) {
            maximum = running.maximum_memory;
        }
        if memory != stored.memory && stored.memory < running.guaranteed_memory && guaranteed == stored.memory {
            guaranteed = running.guaranteed_memory;
        }
        Hardware {
            maximum_memory: want.maximum_memory.unwrap_or(if memory > maximum { roomy(memory) } else { maximum }),
            guaranteed_memory: want.guaranteed_memory.unwrap_or(guaranteed.min(memory)),
            tpm: want
                .tpm
                .or((self.bindings.demands.needs_tpm && self.spec.new_os_type(self.vm).is_some()).then_some(true))
                .or(stored.tpm),
            ..want.over(stored)
        }
    }

    fn follows_memory(&self, argument: Argument) -> bool {
        match argument {
            Argument::MaximumMemory => self.spec.hardware.maximum_memory.is_none(),
            Argument::GuaranteedMemory => self.spec.hardware.guaranteed_memory.is_none(),
            _ => false,
        }
    }

    fn check_memory(&mut self, next: &Hardware) -> bool {
        let Hardware { memory, maximum_memory: maximum, guaranteed_memory: guaranteed, .. } = next;
        if maximum < memory {
            let message = format!("`maximum_memory` ({maximum}) is less than the memory ({memory})");
            self.refuse(Argument::MaximumMemory, message, "Raise it, or leave it out.");
        }
        if guaranteed > memory {
            let message = format!("`guaranteed_memory` ({guaranteed}) is more than the memory ({memory})");
            self.refuse(Argument::GuaranteedMemory, message, "Lower it, or leave it out.");
        }
        if let Some(page) = next.hugepages.filter(|page| page.0 > 0 && !memory.is_multiple_of(*page)) {
            let message = format!("the memory ({memory}) is not a whole number of its huge pages ({page})");
            self.refuse(Argument::Memory, message, "Round it up, or choose smaller `hugepages`.");
        }
        (guaranteed..=maximum).contains(&memory)
    }

    /// The running hardware with every change that the guest can take at once. What was staged before stays staged.
    fn reachable_live(&self, next: &Hardware) -> Hardware {
        let (running, stored) = (&self.vm.hardware, self.vm.next_hardware());
        let mut now = running.clone();
        if !self.vm.status.is_responsive() {
            return now;
        }
        let can = |argument| self.rules.needs(argument) == Needs::Nothing;
        let limits = self.vm.live_limits.as_ref();

        // Memory never shrinks live: a guest gives back only what it happens not to use.
        let growth = Size(next.memory.0.saturating_sub(running.memory.0));
        if can(Argument::Memory)
            && limits.is_none_or(|limits| limits.takes_memory)
            && next.memory != stored.memory
            && (running.memory..=running.maximum_memory).contains(&next.memory)
            && growth.is_multiple_of(self.rules.live_memory_step.max(running.hugepages.unwrap_or_default()))
        {
            now.memory = next.memory;
        }
        if self.rules.staged_memory_holds_back && stored.memory != running.memory && now.memory != next.memory {
            return now;
        }
        let same_shape = (next.cores, next.threads) == (running.cores, running.threads);
        let fits = limits.is_none_or(|limits| limits.sockets.contains(&next.sockets));
        if can(Argument::CpuSockets) && next.sockets != stored.sockets && same_shape && fits {
            now.sockets = next.sockets;
        }
        if can(Argument::GuaranteedMemory)
            && !self.follows_memory(Argument::GuaranteedMemory)
            && next.guaranteed_memory != stored.guaranteed_memory
            && next.guaranteed_memory <= now.memory
        {
            now.guaranteed_memory = next.guaranteed_memory;
        }
        now
    }
}
