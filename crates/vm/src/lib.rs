//! A VM as one value, the pure planner that compares it with a spec, and the executor that closes the gap.
//!
//! Callers talk to a [`Site`]. A [`LocalSite`] is the planner and the executor over one [`Platform`].
//! Nothing here knows HTTP, Terraform or any one platform.

mod action;
mod argument;
pub mod catalog;
pub mod cloud_config;
mod demands;
pub mod disk;
mod encoding;
mod failure;
mod features;
mod hosting;
pub mod hosts;
mod keyword;
pub mod library;
mod local;
mod machine;
mod mark;
pub mod no_cloud;
mod ownership;
pub mod plan;
mod platform;
mod rules;
mod services;
mod site;
mod spec;
mod usage;

pub use action::{Action, Attachment, DiskEdit, NewDisk, NewVm};
pub use argument::{Argument, Subject};
pub use catalog::{Catalog, Named, Reference};
pub use demands::{Demands, is_windows};
pub use failure::{Failure, Outcome, Problem};
pub use features::cloud_instance::{CloudInstance, CloudInstanceSpec};
pub use features::disk_options::DiskOptions;
pub use features::disks::{DiskKey, DiskRemoval, DiskSpec};
pub use features::first_boot::{CloudInit, GuestNetwork, StaticAddress, Sysprep};
pub use features::hardware::{Hardware, HardwareSpec, LiveLimits};
pub use features::labels::Labels;
pub use features::nics::{Nic, NicEdit, NicSpec};
pub use features::ports::{FixedAddress, Port, PortSpec};
pub use glebe_reconcile::Mark;
pub use hosting::{Footprint, HostOffer, HostRule, Hosting};
pub use hosts::{Departure, Drain, HostSummary};
pub use keyword::{
    Backup, BootDevice, ChargeType, DiskBus, DiskCache, DiskFormat, Firmware, Keyword, NicModel, Power, Status,
};
pub use local::LocalSite;
pub use machine::{AttachedDisk, Disk, Location, Summary, Vm};
pub use mark::{DiskMark, VmMark};
pub use ownership::DiskOwnership;
pub use platform::{Copying, Disks, Filter, Platform};
pub use rules::{DiskWork, NameRule, Needs, Rules};
pub use services::{Finding, ServiceCheck, try_listings};
pub use site::{Console, Converged, Deletion, OutOfReach, PowerRequest, Reversion, Site, Witness};
pub use spec::{Placement, VmSpec, Waits};
pub use usage::{Measure, PerMeasure, Rates, Reading, Round, Usage, now};
