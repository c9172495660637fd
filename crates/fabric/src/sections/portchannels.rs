//! `portchannels`: link aggregation.

use std::collections::HashMap;

use super::Section;
use crate::check::Report;
use crate::configdb::{ConfigDb, DEFAULT_MTU};
use crate::image::Image;
use crate::intent::{AdminStatus, At, Intent, Mtu, Number, PortChannelName, PortName, section};
use crate::render::config_db::row;

section! {
    /// A link aggregation group.
    PortChannel {
        /// The group's name.
        name: At<PortChannelName>,
        /// Its ports.
        members: Vec<At<PortName>>,
        /// The largest frame, in bytes.
        mtu: Option<Mtu>,
        /// The fewest members with which it is up.
        min_links: Option<Number<1, 1024>>,
        /// Whether LACP speaks every second.
        fast_rate: Option<bool>,
        /// Whether one member comes up when the peer speaks no LACP.
        fallback: Option<bool>,
        /// `up` if left out.
        admin_status: Option<AdminStatus>,
    }
}

impl Section for Vec<PortChannel> {
    fn tables(&self) -> &'static [&'static str] {
        &["PORTCHANNEL", "PORTCHANNEL_MEMBER"]
    }

    fn write_rows(&self, _: &Intent, _: Image, db: &mut ConfigDb) {
        for group in self {
            row(db, "PORTCHANNEL", &*group.name)
                .set("admin_status", group.admin_status.unwrap_or(AdminStatus::Up))
                .maybe("mtu", group.mtu)
                .maybe("min_links", group.min_links)
                .maybe("fast_rate", group.fast_rate)
                .maybe("fallback", group.fallback);
            for member in &group.members {
                row(db, "PORTCHANNEL_MEMBER", format_args!("{}|{}", *group.name, **member)).exists();
                // portmgrd exits if the kernel refuses a member's own MTU.
                let mtu = group.mtu.map(|mtu| mtu.0).or(db.get("PORT", member, "mtu").map(|_| DEFAULT_MTU));
                row(db, "PORT", &**member).maybe("mtu", mtu);
            }
        }
    }

    fn check(&self, intent: &Intent, report: &mut Report) {
        let ports: HashMap<_, _> = intent.ports.iter().flatten().map(|port| (&*port.name, port)).collect();
        for group in self {
            let (name, count) = (&*group.name, group.members.len());
            if let Some(least) = group.min_links.filter(|least| count > 0 && least.0 as usize > count) {
                let message = format!("{name} needs {least} members to be up, and has {count}");
                report.error(&group.name.origin, message, "Lower `min_links`, or add members.");
            }
            let members = || group.members.iter().filter_map(|member| ports.get(&**member));
            let mtu = group.mtu.map_or(DEFAULT_MTU, |mtu| mtu.0);
            for port in members().filter(|port| port.mtu.is_some_and(|own| own.0 != mtu)) {
                let message = format!("{} runs with the MTU of {name}, which is {mtu}", *port.name);
                report.warning(&port.name.origin, message, "Set `mtu` on the port channel.");
            }
            // Edgecore's images can mix speeds.
            let can_mix = intent
                .config_db_extra
                .as_ref()
                .is_some_and(|it| it.present.get("PORTCHANNEL", name, "mix_speed") == Some("true"));
            let mut speeds = members().filter_map(|port| port.speed.as_ref()).filter(|_| !can_mix);
            if let Some(first) = speeds.next()
                && let Some(second) = speeds.find(|speed| ***speed != **first)
            {
                report.warning(
                    &second.origin,
                    format!("the members of {name} have two speeds"),
                    "Most ASICs bundle only ports of one speed.",
                );
            }
        }
    }
}
