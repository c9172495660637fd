//! `swap-cables`, which stands for a technician's hands and for no command of SONiC's.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::Invocation;
use crate::fabric::process::ip;
use crate::fabric::sonic::links::{self, Kind, Link, Links};
use crate::fabric::sonic::store::Store;
use crate::fabric::sonic::{kernel, lldp};

/// lldpd forgets a neighbour only if it sees the link down, and it looks a second after a change.
const UNPLUGGED: Duration = Duration::from_millis(1500);

/// The two devices trade names, and each then gets the settings of its new name.
pub fn run(invocation: &mut Invocation, one: &str, other: &str) -> Result<u8> {
    let device = invocation.device;
    let cabled: Vec<_> = device.switch.cabled_ports().collect();
    let is_pair = one != other && cabled.contains(&one) && cabled.contains(&other);
    ensure!(is_pair, "name two of the ports that have a cable: {}", cabled.join(", "));
    invocation.wrote = true;
    let config = Store::open()?.dump()?;
    let wanted = links::plan(device, &config);
    let traded = |name: &str| [(one, other), (other, one)].iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
    let as_it_is = |(name, link): (&String, &Link)| match (traded(name), &link.kind) {
        (Some(name), _) => (name, Link { up: false, ..link.clone() }),
        (None, Kind::Tag { port, vlan }) => {
            let kind = Kind::Tag { port: traded(port).unwrap_or_else(|| port.clone()), vlan: *vlan };
            (name.clone(), Link { kind, ..link.clone() })
        }
        _ => (name.clone(), link.clone()),
    };

    ip(&[one, other].map(|port| format!("link set dev {port} down")))?;
    std::thread::sleep(UNPLUGGED);
    ip(&[(one, "loose"), (other, one), ("loose", other)].map(|(old, new)| format!("link set dev {old} name {new}")))?;
    kernel::converge(&wanted.iter().map(as_it_is).collect::<Links>(), &wanted)?;
    lldp::configure(device, &config).map(|()| 0)
}
