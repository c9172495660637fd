//! Turns an intent into the three things that configure a switch: Config DB, `frr.conf` and `iptables.json`.
//!
//! Invariant: equal inputs give equal bytes. What becomes of a switch's other settings is the job of [`crate::plan`].

pub mod acl;
pub mod config_db;
pub mod control_plane;
pub mod frr;

use crate::configdb::ConfigDb;
use crate::frr::FrrConfig;
use crate::image::Image;
use crate::intent::Intent;
use crate::platform::PortLayout;

/// The first line of every `frr.conf` that Glebe writes.
pub const BANNER: &str = "! Written by Glebe from the inventory.\n";

/// The names of the files that [`files`] returns, in its order.
pub const FILE_NAMES: [&str; 3] = ["config_db.json", "frr.conf", "iptables.json"];

/// The files for a switch that cannot be asked. With a `platform`, its `PORT` table is whole.
pub fn files(intent: &Intent, platform: Option<&PortLayout>) -> [String; 3] {
    let mut db = platform.map(|platform| ports(intent, platform)).unwrap_or_default();
    if let Some(hwsku) = intent.hwsku() {
        db.set("DEVICE_METADATA", "localhost", "hwsku", &**hwsku);
    }
    if intent.device.as_ref().is_some_and(|device| device.mgmt_vrf_enabled.is_some()) {
        // A file says `false` outright, where a plan would leave a missing row alone.
        db.row_mut("MGMT_VRF_CONFIG", "vrf_global");
    }
    let image = Image::of(intent.release());
    config_db::write(intent, image, &mut db);

    let mut routing = FrrConfig::default();
    routing.add("frr defaults traditional");
    if let Some(hostname) = &intent.hostname {
        routing.add(format!("hostname {}", **hostname));
    }
    for stock in ["log syslog informational", "log facility local4", "service integrated-vtysh-config"] {
        routing.add(stock);
    }
    frr::write(intent, &mut routing);

    let rules = acl::Rules::of(intent.cacl.as_deref().filter(|_| image.has_extended_cacl()).unwrap_or_default());
    [db.to_json(), frr::file(&routing), rules.to_json()]
}

/// `PORT` and `BREAKOUT_CFG` of a new switch, after the declared breakouts.
pub fn ports(intent: &Intent, platform: &PortLayout) -> ConfigDb {
    let mut db = ConfigDb::default();
    for (parent, cage) in &platform.cages {
        let declared = intent.ports.iter().flatten().find(|port| **port.name == *parent);
        let declared = declared.and_then(|port| port.breakout.as_ref()).map(|mode| mode.as_str());
        let Some(mode) = declared.filter(|mode| cage.modes().any(|known| known == *mode)).or(cage.plain_mode()) else {
            continue;
        };
        db.set("BREAKOUT_CFG", parent, "brkout_mode", mode);
        for child in cage.children(parent, mode).unwrap_or_default() {
            *db.row_mut("PORT", &child.name) = child.row;
        }
    }
    db
}
