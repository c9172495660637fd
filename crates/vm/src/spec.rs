//! What a user asks of a VM. Whatever is `None` is not managed.
//!
//! Invariant: in JSON a field is left out while it is unset, since an older zone refuses one that it does not know.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::encoding::{optional_seconds, seconds};
use crate::features::Settings;
use crate::{Argument, CloudInit, CloudInstanceSpec, DiskRemoval, DiskSpec, HardwareSpec, NicSpec, Power, Reference};

/// A whole VM.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct VmSpec {
    /// Its name. Needed for creation.
    pub name: Option<String>,
    /// Its description.
    pub description: Option<String>,
    /// Its comment.
    pub comment: Option<String>,
    /// The platform's name for the guest's operating system.
    pub os_type: Option<String>,
    /// Whether the platform restarts it after a failure.
    pub high_availability: Option<bool>,
    /// What to write to the platform's own guard against deletion.
    pub delete_protected: Option<bool>,
    /// Whether a change may restart the guest or unplug a device that stays declared.
    pub may_reboot: bool,
    /// Whether it runs. If not managed, it is started once, at creation.
    pub power: Option<Power>,
    /// Its cluster.
    pub cluster: Option<Reference>,
    /// What it is made from. Creation only.
    pub template: Option<Reference>,
    /// Whether its disks are layers on the template's rather than copies. Creation only.
    pub thin: bool,
    /// What the guest is told at its first boot. Creation only.
    pub cloud_init: Option<CloudInit>,
    /// The names of all its tags.
    pub tags: Option<Vec<String>>,
    /// The names of the only hosts that it may run on. Without any, it runs anywhere.
    pub pinned_hosts: Option<Vec<String>>,
    /// The name or the id of the medium in its drive, or nothing for an empty drive.
    pub cdrom: Option<String>,
    /// CPU, memory and boot settings.
    pub hardware: HardwareSpec,
    /// Whether some of `hardware` or `os_type` is not known yet, so that the rest cannot be checked against it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_hardware: bool,
    /// The disks that are managed.
    pub disks: Vec<DiskSpec>,
    /// Disks to take away.
    pub removed_disks: Vec<DiskRemoval>,
    /// The NICs that are managed.
    pub nics: Vec<NicSpec>,
    /// The names of NICs to take away.
    pub removed_nics: Vec<String>,
    /// Whether its ports must be readable although `nics` manages none, since a start could lose their addresses.
    pub relies_on_ports: bool,
    /// How long to wait for the guest.
    pub waits: Waits,
    /// Where in a tree of zones it may go. Creation only.
    pub placement: Option<Placement>,
    /// What only a public cloud has.
    #[serde(rename = "ucloud")]
    pub cloud_instance: Option<CloudInstanceSpec>,
}

impl VmSpec {
    /// The arguments of the VM itself that are compared one by one.
    pub(crate) fn settings(&mut self) -> Settings<'_> {
        let Self {
            name,
            description,
            comment,
            os_type,
            high_availability,
            delete_protected,
            cluster,
            tags,
            pinned_hosts,
            cdrom,
            hardware,
            // Each device has settings of its own.
            disks: _,
            removed_disks: _,
            nics: _,
            removed_nics: _,
            // These matter at creation only, or are no single change.
            template: _,
            thin: _,
            cloud_init: _,
            placement: _,
            cloud_instance: _,
            power: _,
            // These say how to plan.
            may_reboot: _,
            awaits_hardware: _,
            relies_on_ports: _,
            waits: _,
        } = self;
        let mut settings: Settings = vec![
            (Argument::Name, name),
            (Argument::Description, description),
            (Argument::Comment, comment),
            (Argument::OsType, os_type),
            (Argument::HighAvailability, high_availability),
            (Argument::DeleteProtected, delete_protected),
            (Argument::Cluster, cluster),
            (Argument::Tags, tags),
            (Argument::PinnedHosts, pinned_hosts),
            (Argument::Cdrom, cdrom),
        ];
        settings.extend(hardware.settings());
        settings
    }
}

/// What a new VM asks of the zone and the host that it goes to.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Placement {
    /// Conditions such as `region=eu`, all of which must hold.
    pub requires: Vec<String>,
    /// No two VMs of a project with the same word here share a host.
    pub anti_affinity: Option<String>,
}

/// Time limits that depend on a guest rather than on the platform. In JSON they are seconds.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Waits {
    /// For a guest to shut down.
    #[serde(with = "seconds")]
    #[schema(value_type = f64, minimum = 0)]
    pub shutdown: Duration,
    /// For another VM to let go of a disk, for which it may have to shut down.
    #[serde(with = "seconds")]
    #[schema(value_type = f64, minimum = 0)]
    pub detach: Duration,
    /// For a guest to report an address after a start, if that is waited for.
    #[serde(with = "optional_seconds")]
    #[schema(value_type = Option<f64>, minimum = 0)]
    pub address: Option<Duration>,
}

impl Default for Waits {
    fn default() -> Self {
        Self { shutdown: Duration::from_secs(300), detach: Duration::from_secs(300), address: None }
    }
}
