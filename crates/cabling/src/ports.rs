//! Which switch ports each hypervisor hangs off, and which VLANs they carry, as the inventory declares.
//!
//! Invariant: nothing is said of a host unless all its ports are on switches whose VLANs are declared.

use std::collections::BTreeSet;
use std::path::Path;

use glebe_core::text::quoted_list;
use glebe_core::{Error, Result};
use glebe_fabric::intent::{Port, Tagging, Vlan};
use glebe_fabric::{Equipment, Fabric, Switch};
use glebe_inventory::{Diagnostic, Inventory, Options, Origin};
use glebe_vm::catalog::Host;
use serde::Serialize;

/// A port with a hypervisor behind it.
struct Cable {
    host: String,
    switch: String,
    port: String,
    /// What VLANs name as their member: the port, or its port channel.
    link: String,
    declared_at: String,
    /// Absent if they are not managed, or could not be read.
    vlans: Option<Vec<Vlan>>,
}

/// Every such port of a fabric.
pub struct Cabling(Vec<Cable>);

/// A host that does not receive a VLAN.
#[derive(Debug, Serialize)]
pub struct MissingVlan {
    /// The VLAN.
    pub vlan: u64,
    /// The host.
    pub host: String,
    /// Its ports, none of which has the VLAN tagged.
    pub ports: Vec<Uplink>,
}

/// A port of such a host, and how to mend it.
#[derive(Debug, Serialize)]
pub struct Uplink {
    /// Its switch.
    pub switch: String,
    /// Its name.
    pub port: String,
    /// Where the line goes.
    pub place: String,
    /// The line to add.
    pub line: String,
}

/// Whether two paths lead to one inventory, which can be named by its file or by its folder.
pub fn is_same_inventory(a: &Path, b: &Path) -> bool {
    let (Ok(a), Ok(b)) = (a.canonicalize(), b.canonicalize()) else { return false };
    a == b || (a.is_file() && a.parent() == Some(&b)) || (b.is_file() && b.parent() == Some(&a))
}

fn is_whole(switch: &Switch<'_>) -> bool {
    !switch.intent.damaged.iter().any(|section| ["ports", "vlans", "portchannels"].contains(section))
}

fn position(origin: &Origin) -> String {
    format!("{}:{}", origin.path().display(), origin.line())
}

impl Cable {
    fn of(switch: &Switch<'_>, port: &Port) -> Option<Self> {
        let (host, intent, name) = (port.host.as_ref()?, &switch.intent, port.name.to_string());
        let channel = intent
            .portchannels
            .iter()
            .flatten()
            .find(|channel| channel.members.iter().any(|member| member.to_string() == name));
        Some(Self {
            host: host.to_string(),
            switch: switch.host.name().into(),
            link: channel.map_or_else(|| name.clone(), |channel| channel.name.to_string()),
            port: name,
            declared_at: position(&host.origin),
            vlans: intent.vlans.clone().filter(|_| is_whole(switch)),
        })
    }

    /// How to give it the VLAN, unless it has that or may have it.
    fn lack(&self, vid: u64) -> Option<Uplink> {
        let link = &self.link;
        let vlan = self.vlans.as_ref()?.iter().find(|vlan| u64::from(vlan.vid.0) == vid);
        let member = vlan.and_then(|vlan| vlan.members.iter().find(|member| member.port.to_string() == *link));
        let (place, line) = match (vlan, member) {
            (_, Some(member)) if member.mode.is_none_or(|mode| mode == Tagging::Tagged) => return None,
            (_, Some(member)) => {
                (format!("in place of the member at {}", position(&member.port.origin)), format!("- port: {link}"))
            }
            (Some(vlan), None) => (
                format!("under the `members` of the VLAN at {}", position(&vlan.vid.origin)),
                format!("- port: {link}"),
            ),
            (None, None) => (
                format!("under `vlans` (the port is at {})", self.declared_at),
                format!("- {{ vid: {vid}, members: [{link}] }}"),
            ),
        };
        Some(Uplink { switch: self.switch.clone(), port: self.port.clone(), place, line })
    }
}

impl Cabling {
    /// That of every switch, since a limit changes no cable.
    pub(crate) fn of<'a>(fabric: &'a Fabric<'a>) -> Self {
        let cables =
            |switch: &'a Switch<'a>| switch.intent.ports.iter().flatten().filter_map(|port| Cable::of(switch, port));
        Self(fabric.switches.iter().chain(&fabric.others).flat_map(cables).collect())
    }

    /// That of an inventory. Only its ports and VLANs must be readable, so a vault may stay shut.
    pub fn load(path: &Path) -> Result<Self> {
        let refusal = |problems: &[Diagnostic]| {
            let first = problems.iter().find(|problem| problem.is_error()).map(Diagnostic::message).unwrap_or_default();
            Error::invalid(format!("cannot read the `fabric_inventory` {}: {first}", path.display()))
                .with_hint("`glebe fabric validate` shows all its problems.")
        };
        let inventory = Inventory::load(path, &Options::default()).map_err(|problems| refusal(&problems))?;
        let fabric = Fabric::read(&inventory, None, Equipment::Asked).map_err(|problem| refusal(&[problem]))?;
        if fabric.switches.iter().any(|switch| !is_whole(switch)) {
            return Err(refusal(&fabric.problems));
        }
        Ok(Self::of(&fabric))
    }

    fn cables_of<'a>(&'a self, host: &'a str) -> impl Iterator<Item = &'a Cable> {
        self.0.iter().filter(move |cable| cable.host == host)
    }

    /// Whether anything can be said of this host.
    pub fn knows(&self, host: &str) -> bool {
        self.cables_of(host).next().is_some() && self.cables_of(host).all(|cable| cable.vlans.is_some())
    }

    /// Fails if it knows none of these hosts, since then every VLAN would seem to reach them.
    pub fn must_know_some(&self, hosts: &[&Host]) -> Result<()> {
        let names = || hosts.iter().map(|host| host.named.name.as_str());
        let Some(first) = names().next().filter(|_| !names().any(|name| self.knows(name))) else { return Ok(()) };
        let named = self.0.iter().map(|cable| cable.host.as_str());
        let near = named.min_by_key(|name| strsim::osa_distance(name, first));
        let hint = near.map_or("No port names any host.".into(), |near| format!("The closest name there is `{near}`."));
        let summary = format!("no port of a switch with `vlans` has any of {} as its `host`", quoted_list(names()));
        Err(Error::invalid(summary).with_hint(hint))
    }

    /// Says how `host` lacks a VLAN. One port that has it is enough, since a host's others may serve other networks.
    pub fn missing_vlan(&self, host: &str, vlan: u64) -> Option<MissingVlan> {
        let ports = self.cables_of(host).map(|cable| cable.lack(vlan)).collect::<Option<Vec<_>>>()?;
        (!ports.is_empty()).then(|| MissingVlan { vlan, host: host.into(), ports })
    }

    /// The hosts behind a switch, or behind one `link` of it.
    pub(crate) fn hosts_behind(&self, switch: &str, link: Option<&str>) -> BTreeSet<&str> {
        let cables = self.0.iter().filter(|cable| cable.switch == switch && link.is_none_or(|link| link == cable.link));
        cables.map(|cable| cable.host.as_str()).collect()
    }
}

impl MissingVlan {
    /// What is wrong, without a full stop.
    pub fn summary(&self) -> String {
        format!("Host `{}` does not receive VLAN {}", self.host, self.vlan)
    }

    /// What to do, on two lines for each port.
    pub fn remedy(&self) -> String {
        let lines = |Uplink { switch, port, place, line }: &Uplink| {
            format!("It is on {port} of `{switch}`. Add this {place}:\n  {line}")
        };
        self.ports.iter().map(lines).collect::<Vec<_>>().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_its_folders_inventory_and_not_its_neighbours() {
        let at = |name: &str| Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
        let cases = [
            ("src/lib.rs", "src/../src/lib.rs", true),
            ("src/lib.rs", "src", true),
            ("src/", "src/lib.rs", true),
            ("src/lib.rs", "src/ports.rs", false),
            ("src", ".", false),
            ("missing", "missing", false),
        ];
        for (a, b, is_same) in cases {
            assert_eq!(is_same_inventory(&at(a), &at(b)), is_same, "{a} and {b}");
        }
    }
}
