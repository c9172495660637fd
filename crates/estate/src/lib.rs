//! The checks that need both VMs and switches: whether a VLAN reaches the hosts on which its VMs can run.
//!
//! `cabling` reads the inventory, `connections` asks a site, and `findings` is pure. Nothing here knows Terraform.

mod cabling;
mod connections;
mod findings;

pub use self::cabling::{Cabling, Gap, Uplink, is_same_inventory};
pub use self::connections::{Connection, connections};
pub use self::findings::{Finding, findings, removed_vlan};
