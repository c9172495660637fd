//! Port channels that cannot come up, or whose members contradict them.

use std::collections::HashMap;

use super::Report;
use crate::configdb::DEFAULT_MTU;
use crate::intent::Intent;

pub(super) fn check(intent: &Intent, report: &mut Report) {
    let ports: HashMap<_, _> = intent.ports.iter().flatten().map(|port| (&*port.name, port)).collect();
    for group in intent.portchannels.iter().flatten().filter(|_| !intent.damaged.contains(&"portchannels")) {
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
