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
mod hosting;
mod keyword;
pub mod library;
mod local;
mod machine;
mod mark;
pub mod no_cloud;
mod ownership;
pub mod plan;
mod platform;
mod rental;
mod rules;
mod services;
mod site;
mod spec;
mod usage;

pub use action::{Action, Attachment, DiskEdit, Labels, NewDisk, NewVm, NicEdit};
pub use argument::{Argument, Subject};
pub use catalog::{Catalog, Named, Reference};
pub use demands::{Demands, is_windows};
pub use failure::{Failure, Outcome, Problem};
pub use glebe_reconcile::Mark;
pub use hosting::{Footprint, HostOffer, Hosting};
pub use keyword::{Backup, BootDevice, ChargeType, DiskBus, DiskFormat, Firmware, Keyword, NicModel, Power, Status};
pub use local::LocalSite;
pub use machine::{AttachedDisk, Disk, Hardware, LiveLimits, Location, Nic, Port, Summary, Vm};
pub use mark::{DiskMark, VmMark};
pub use ownership::Claims;
pub use platform::{Copying, Disks, Filter, Platform};
pub use rental::{Rental, RentalSpec};
pub use rules::{DiskWork, NameRule, Needs, Rules};
pub use services::{Finding, ServiceCheck};
pub use site::{Converged, Deletion, OutOfReach, PowerRequest, Site, Witness};
pub use spec::{
    CloudInit, DiskKey, DiskRemoval, DiskSpec, FixedAddress, GuestNetwork, HardwareSpec, NicSpec, Placement, PortSpec,
    StaticAddress, Sysprep, VmSpec, Waits,
};
pub use usage::{Measure, PerMeasure, Rates, Reading, Round, Usage, now};
