//! The checks that need both VMs and switches: whether a VLAN reaches the hosts on which its VMs can run.
//!
//! `ports` reads the inventory, `connections` asks a site, and `findings` and `removals` judge. Nothing here knows Terraform.

mod connections;
mod findings;
mod ports;
mod removals;

pub use self::connections::{Connection, connections};
pub use self::findings::{Finding, findings, hosts_of};
pub use self::ports::{Cabling, MissingVlan, Uplink, is_same_inventory};
pub use self::removals::{mark_removals, unmarked};
