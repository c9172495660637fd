//! A network of libvirt: behind NAT, isolated, or a name for a bridge of the host.

use std::net::Ipv4Addr;

use async_trait::async_trait;
use glebe_core::{Error, Result, Run};
use glebe_reconcile::{Failure, Outcome};
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Definition, Edits, OnHost, Work, still_used};
use crate::catalog::where_offered;
use crate::domain::{Domain, devices};
use crate::host::Host;
use crate::rpc::{DhcpHosts, NetworkRef, flag, if_found};
use crate::shared::Age;
use crate::xml::Element;

/// The first version that tags on a Linux bridge.
const BRIDGE_VLANS: u64 = 11_000_000;
/// The words of libvirt's call that changes a part of a network.
const DELETE: u32 = 2;
const ADD: u32 = 3;
const STORED: u32 = 2;

/// How a network reaches the outside.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mode {
    /// Through the host's own address.
    Nat,
    /// Not at all.
    Isolated,
    /// As a part of the network behind a bridge of the host.
    Bridge,
}

impl Mode {
    /// Each with its word.
    pub const ALL: [(Self, &str); 3] = [(Self::Nat, "nat"), (Self::Isolated, "isolated"), (Self::Bridge, "bridge")];
}

/// An address that DHCP gives to one NIC only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reservation {
    /// The NIC's MAC address, in lower case.
    pub mac: String,
    /// What it gets.
    pub address: Ipv4Addr,
    /// The name that DHCP and DNS have for it.
    pub hostname: Option<String>,
}

/// What only a restart of a network changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wiring {
    /// Unless it is one that Glebe does not know.
    pub mode: Option<Mode>,
    /// Its addresses, if the host has one of them and hands out the rest.
    pub cidr: Option<Ipv4Net>,
    /// The host's bridge, in that mode.
    pub bridge: Option<String>,
    /// Whether that is one of Open vSwitch.
    pub open_vswitch: bool,
    /// Zero for none.
    pub vlan: u64,
    /// Zero for the default.
    pub mtu: u64,
}

/// One network.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Network {
    /// How it is connected.
    pub wiring: Wiring,
    /// Those that name a MAC address.
    pub reservations: Vec<Reservation>,
}

/// Whatever is `None` is not managed.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are those of `Wiring` and `Network`")]
pub struct NetworkSpec {
    pub mode: Option<Mode>,
    pub cidr: Option<Ipv4Net>,
    pub bridge: Option<String>,
    pub open_vswitch: Option<bool>,
    pub vlan: Option<u64>,
    pub mtu: Option<u64>,
    pub reservations: Vec<Reservation>,
    /// The MAC addresses whose reservations are to go. All others that are not declared stay.
    pub released: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Edit {
    Release(Reservation),
    Rewire(Wiring),
    Reserve(Reservation),
}

fn is_ipv4(ip: &Element) -> bool {
    ip.name == "ip" && !ip.is("family", "ipv6")
}

impl Reservation {
    fn to_xml(&self) -> Element {
        let host = Element::new("host").with("mac", &self.mac).with("ip", self.address);
        self.hostname.iter().fold(host, |host, name| host.with("name", name))
    }
}

impl Network {
    fn read(xml: &Element) -> Self {
        let ip = xml.children().find(|ip| is_ipv4(ip));
        let cidr = |ip: &Element| match ip.number("netmask") {
            Some(mask) => Ipv4Net::with_netmask(ip.number("address")?, mask).ok(),
            None => Ipv4Net::new(ip.number("address")?, ip.number("prefix")?).ok(),
        };
        let mode = match xml.find("forward").map(|forward| forward.attribute("mode").unwrap_or("nat")) {
            None => Some(Mode::Isolated),
            Some("nat") => Some(Mode::Nat),
            Some("bridge") if xml.find("bridge").is_some() => Some(Mode::Bridge),
            _ => None,
        };
        let reservation = |host: &Element| {
            let (mac, hostname) = (host.attribute("mac")?.to_lowercase(), host.attribute("name").map(Into::into));
            Some(Reservation { mac, address: host.number("ip")?, hostname })
        };
        let hosts = ip.and_then(|ip| ip.find("dhcp")).into_iter().flat_map(|dhcp| dhcp.all("host"));
        let wiring = Wiring {
            mode,
            cidr: ip.and_then(cidr).map(|net| net.trunc()),
            bridge: xml.get("bridge", "name").filter(|_| mode == Some(Mode::Bridge)).map(Into::into),
            open_vswitch: xml.get("virtualport", "type") == Some("openvswitch"),
            vlan: xml.find("vlan/tag").and_then(|tag| tag.number("id")).unwrap_or_default(),
            mtu: xml.find("mtu").and_then(|mtu| mtu.number("size")).unwrap_or_default(),
        };
        Self { wiring, reservations: hosts.filter_map(reservation).collect() }
    }
}

impl Wiring {
    /// Touches only the elements that differ.
    fn write(&self, xml: &mut Element) {
        let Network { wiring: old, reservations } = Network::read(xml);
        let mut replace = |differs: bool, name: &str, new: Option<Element>| {
            if differs {
                xml.remove_if(|part| part.name == name && (name != "ip" || is_ipv4(part)));
                new.into_iter().for_each(|new| xml.push(new));
            }
        };
        let word = Mode::ALL.iter().find(|(mode, _)| Some(*mode) == self.mode && *mode != Mode::Isolated);
        replace(old.mode != self.mode, "forward", word.map(|(_, word)| Element::new("forward").with("mode", word)));
        replace(
            old.bridge != self.bridge,
            "bridge",
            self.bridge.as_ref().map(|name| Element::new("bridge").with("name", name)),
        );
        let port = self.open_vswitch.then(|| Element::new("virtualport").with("type", "openvswitch"));
        replace(old.open_vswitch != self.open_vswitch, "virtualport", port);
        let tag = (self.vlan > 0).then(|| Element::new("vlan").containing([Element::new("tag").with("id", self.vlan)]));
        replace(old.vlan != self.vlan, "vlan", tag);
        replace(old.mtu != self.mtu, "mtu", (self.mtu > 0).then(|| Element::new("mtu").with("size", self.mtu)));
        let ip = self.cidr.and_then(|cidr| {
            let mut addresses = cidr.hosts();
            let (own, first, last) = (addresses.next()?, addresses.clone().next()?, addresses.next_back()?);
            let kept = reservations.iter().filter(|it| cidr.contains(&it.address)).map(Reservation::to_xml);
            let dhcp = Element::new("dhcp").containing([Element::new("range").with("start", first).with("end", last)]);
            Some(
                Element::new("ip")
                    .with("address", own)
                    .with("prefix", cidr.prefix_len())
                    .containing([dhcp.containing(kept)]),
            )
        });
        replace(old.cidr != self.cidr, "ip", ip);
        if self.mode == Some(Mode::Bridge) {
            xml.remove_if(|part| ["mac", "dns", "domain", "ip"].contains(&&*part.name));
        }
    }

    fn words(&self) -> [(&'static str, String); 6] {
        let or_none = |text: Option<String>| text.unwrap_or("none".into());
        let mode = Mode::ALL.iter().find(|(mode, _)| Some(*mode) == self.mode).map_or("another", |known| known.1);
        [
            ("mode", mode.into()),
            ("cidr", or_none(self.cidr.map(|cidr| cidr.to_string()))),
            ("bridge", or_none(self.bridge.clone())),
            ("open_vswitch", self.open_vswitch.to_string()),
            ("vlan", self.vlan.to_string()),
            ("mtu", self.mtu.to_string()),
        ]
    }
}

fn users<'a>(domains: &'a [Domain], name: &str, only_running: bool) -> Vec<&'a str> {
    let uses = |domain: &&Domain| {
        let mut nics = domain.definitions().flat_map(|definition| devices(definition, "interface"));
        (domain.is_active() || !only_running) && nics.any(|nic| nic.get("source", "network") == Some(name))
    };
    domains.iter().filter(uses).map(Domain::name).collect()
}

async fn stored_xml(host: Host<'_>, run: &Run, network: &NetworkRef) -> Result<Element> {
    Element::parse(&host.client.network_xml(run, network, flag::INACTIVE_OBJECT).await?)
}

async fn check_wiring(host: Host<'_>, run: &Run, name: &str, wiring: &Wiring) -> Result<()> {
    if wiring.vlan > 0 && !wiring.open_vswitch && host.client.version(run).await? < BRIDGE_VLANS {
        return Err(Error::refused(
            "libvirt tags on a Linux bridge only from version 11. Use a bridge for that VLAN, or Open vSwitch.",
        ));
    }
    let interfaces = where_offered(host.client.interfaces(run).await)?;
    if let Some(bridge) =
        wiring.bridge.as_ref().filter(|it| !interfaces.is_empty() && interfaces.iter().all(|known| known.name != **it))
    {
        return Err(Error::refused(format!("The host has no bridge `{bridge}`, and Glebe makes none.")));
    }
    for other in host.client.networks(run, true, flag::ONLY_ACTIVE_NETWORKS).await?.iter().filter(|it| it.name != name)
    {
        let pair = wiring.cidr.zip(Network::read(&stored_xml(host, run, other).await?).wiring.cidr);
        if let Some((_, theirs)) = pair.filter(|(ours, theirs)| ours.contains(theirs) || theirs.contains(ours)) {
            return Err(Error::refused(format!("The network `{}` has {theirs}, which overlaps it.", other.name)));
        }
    }
    Ok(())
}

#[async_trait]
impl Definition for Network {
    const NOUN: &'static str = "network";
    type Spec = NetworkSpec;
    type Edit = Edit;

    fn of(_: &str, spec: &NetworkSpec, base: Option<&Self>) -> Outcome<Self> {
        let implied =
            if spec.bridge.is_some() || spec.vlan.is_some_and(|vlan| vlan > 0) { Mode::Bridge } else { Mode::Nat };
        let Self { wiring: old, mut reservations } = base.cloned().unwrap_or_default();
        let mode = spec.mode.or(if base.is_some() { old.mode } else { Some(implied) });
        let is_bridge = mode == Some(Mode::Bridge);
        // What the old mode had and the new one cannot goes with it.
        let old = if is_bridge == (old.mode == Some(Mode::Bridge)) { old } else { Wiring::default() };
        let wiring = Wiring {
            mode,
            cidr: spec.cidr.or(old.cidr),
            bridge: spec.bridge.clone().or(old.bridge).or(is_bridge.then(|| "br0".into())),
            open_vswitch: spec.open_vswitch.unwrap_or(old.open_vswitch),
            vlan: spec.vlan.unwrap_or(old.vlan),
            mtu: spec.mtu.unwrap_or(old.mtu),
        };
        let misplaced = [
            ("cidr", is_bridge && wiring.cidr.is_some()),
            ("mtu", is_bridge && wiring.mtu > 0),
            ("bridge", !is_bridge && wiring.bridge.is_some()),
            ("vlan", !is_bridge && wiring.vlan > 0),
            ("open_vswitch", !is_bridge && wiring.open_vswitch),
        ];
        if let Some((argument, _)) = misplaced.into_iter().find(|&(_, is_misplaced)| is_misplaced && mode.is_some()) {
            let word = &wiring.words()[0].1;
            return Err(Failure::at(
                argument,
                format!("a network of the mode `{word}` has no `{argument}`"),
                "Remove it, or change `mode`.",
            ));
        }
        if mode == Some(Mode::Nat) && wiring.cidr.is_none() && base.is_none_or(|base| base.wiring.mode != mode) {
            return Err(Failure::at(
                "name",
                "a network of the mode `nat` needs a `cidr`",
                "Give it one, such as \"192.168.50.0/24\".",
            ));
        }
        let is_free = |address: &Ipv4Addr| {
            wiring.cidr.is_some_and(|net| net.hosts().next() < Some(*address) && *address < net.broadcast())
        };
        reservations.retain(|it| {
            is_free(&it.address)
                && !spec.released.contains(&it.mac)
                && spec.reservations.iter().all(|own| own.mac != it.mac)
        });
        for wanted in &spec.reservations {
            let clashes = |it: &&Reservation| {
                it.address == wanted.address
                    || it.mac == wanted.mac
                    || (it.hostname.is_some() && it.hostname == wanted.hostname)
            };
            let fault = match reservations.iter().find(clashes) {
                _ if !is_free(&wanted.address) => {
                    format!("{} is no address that the network's DHCP can give", wanted.address)
                }
                Some(other) => format!(
                    "the reservation of {} clashes with that of {} for {}",
                    wanted.address, other.address, other.mac
                ),
                None => {
                    reservations.push(wanted.clone());
                    continue;
                }
            };
            return Err(Failure::at(
                "name",
                fault,
                "The first address of `cidr` is the host's, and each other is for one NIC.",
            ));
        }
        Ok(Self { wiring, reservations })
    }

    fn edits(&self, wanted: &Self, _: &NetworkSpec) -> Outcome<Edits<Edit>> {
        let gone = self.reservations.iter().filter(|it| !wanted.reservations.contains(it));
        let new = wanted.reservations.iter().filter(|it| !self.reservations.contains(it));
        let pairs = self.wiring.words().into_iter().zip(wanted.wiring.words()).filter(|(from, to)| from != to);
        let (arguments, sentences): (Vec<_>, Vec<_>) =
            pairs.map(|((name, from), (_, to))| (name, format!("{name} from {from} to {to}"))).unzip();
        let rewiring =
            arguments.first().map(|&argument| (Edit::Rewire(wanted.wiring.clone()), argument, sentences.join(", ")));
        let gone = gone.map(|it| {
            (Edit::Release(it.clone()), "name", format!("end the reservation of {} for {}", it.address, it.mac))
        });
        let new = new.map(|it| (Edit::Reserve(it.clone()), "name", format!("reserve {} for {}", it.address, it.mac)));
        Ok(gone.chain(rewiring).chain(new).collect())
    }

    async fn read(host: Host<'_>, run: &Run, name: &str) -> Result<Option<OnHost<Self>>> {
        let Some(network) = if_found(host.client.network_by_name(run, name).await)? else { return Ok(None) };
        Ok(Some(OnHost {
            uuid: network.uuid.to_string(),
            is_running: host.client.is_network_active(run, &network).await?,
            autostarts: host.client.network_autostarts(run, &network).await?,
            settings: Self::read(&stored_xml(host, run, &network).await?),
        }))
    }

    async fn check(host: Host<'_>, run: &Run, name: &str, work: &Work<Self, Edit>) -> Result<()> {
        match work {
            Work::Define(network) => check_wiring(host, run, name, &network.wiring).await,
            Work::Edit(Edit::Rewire(wiring)) => {
                check_wiring(host, run, name, wiring).await?;
                let restarts =
                    |error: Error| Error::refused(format!("That restarts the network. {error} Stop them first."));
                still_used(users(&host.domains(run, Age::Fresh).await?, name, true)).map_err(restarts)
            }
            _ => Ok(()),
        }
    }

    async fn perform(host: Host<'_>, run: &Run, name: &str, uuid: Uuid, work: &Work<Self, Edit>) -> Result<()> {
        let client = &host.client;
        if let Work::Define(network) = work {
            let mut xml = Element::new("network")
                .containing([Element::new("name").with_text(name), Element::new("uuid").with_text(uuid)]);
            network.wiring.write(&mut xml);
            network.reservations.iter().for_each(|it| xml.edit("ip/dhcp", |dhcp| dhcp.push(it.to_xml())));
            return client.define_network(run, &xml.to_string()).await.map(drop);
        }
        let network = client.network_by_name(run, name).await?;
        let is_running = client.is_network_active(run, &network).await?;
        let update = async |command, reservation: &Reservation| {
            let (xml, flags) = (reservation.to_xml().to_string(), STORED | if is_running { flag::LIVE } else { 0 });
            client.update_network(run, &network, command, DhcpHosts, &xml, flags).await
        };
        match work {
            Work::Edit(Edit::Release(reservation)) => update(DELETE, reservation).await,
            Work::Edit(Edit::Reserve(reservation)) => update(ADD, reservation).await,
            // It stops first, so that the next plan sees what is left to do wherever this is cut short.
            Work::Edit(Edit::Rewire(wiring)) => {
                Self::check(host, run, name, work).await?;
                let mut xml = stored_xml(host, run, &network).await?;
                wiring.write(&mut xml);
                if is_running {
                    client.stop_network(run, &network).await?;
                }
                let defined = client.define_network(run, &xml.to_string()).await;
                let started = if is_running { client.start_network(run, &network).await } else { Ok(()) };
                defined.and(started)
            }
            // A transient one is made persistent first.
            Work::Autostart => {
                client.define_network(run, &stored_xml(host, run, &network).await?.to_string()).await?;
                client.set_network_autostart(run, &network).await
            }
            Work::Start | Work::Define(_) => client.start_network(run, &network).await,
        }
    }

    async fn check_unused(host: Host<'_>, run: &Run, name: &str) -> Result<()> {
        still_used(users(&host.domains(run, Age::Fresh).await?, name, false))
    }

    async fn remove(host: Host<'_>, run: &Run, name: &str, is_running: bool) -> Result<()> {
        let network = host.client.network_by_name(run, name).await?;
        if is_running {
            host.client.stop_network(run, &network).await?;
        }
        if_found(host.client.undefine_network(run, &network).await).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reserving(last: u8, mac: &str) -> Reservation {
        Reservation { mac: mac.into(), address: [10, 0, 0, last].into(), hostname: None }
    }

    #[test]
    fn a_spec_gives_edits_that_leave_the_rest_alone_or_a_refusal() {
        const XML: &str = r#"<network><forward/><dns enable="no"/><ip address="10.0.0.1" netmask="255.255.255.0"><dhcp><host mac="A" ip="10.0.0.9"/></dhcp></ip></network>"#;
        let with = |change: fn(&mut NetworkSpec)| {
            let mut spec = NetworkSpec::default();
            change(&mut spec);
            spec
        };
        let cases = [
            ("nothing is managed", with(|_| {}), ""),
            (
                "a stranger's reservation stays",
                with(|it| it.reservations = vec![reserving(2, "b")]),
                "reserve 10.0.0.2 for b",
            ),
            (
                "another address",
                with(|it| it.reservations = vec![reserving(2, "a")]),
                "end the reservation of 10.0.0.9 for a; reserve 10.0.0.2 for a",
            ),
            ("a larger range", with(|it| it.cidr = "10.0.0.0/16".parse().ok()), "cidr from 10.0.0.0/24 to 10.0.0.0/16"),
            (
                "a VLAN",
                with(|it| (it.mode, it.vlan) = (Some(Mode::Bridge), Some(7))),
                "end the reservation of 10.0.0.9 for a; mode from nat to bridge, cidr from 10.0.0.0/24 to none, bridge from none to br0, vlan from 0 to 7",
            ),
            ("a VLAN behind NAT", with(|it| it.vlan = Some(7)), "a network of the mode `nat` has no `vlan`"),
            (
                "the host's address",
                with(|it| it.reservations = vec![reserving(1, "b")]),
                "10.0.0.1 is no address that the network's DHCP can give",
            ),
            (
                "a stranger's address",
                with(|it| it.reservations = vec![reserving(9, "b")]),
                "the reservation of 10.0.0.9 clashes with that of 10.0.0.9 for a",
            ),
        ];
        for (case, spec, expected) in cases {
            let mut xml = Element::parse(XML).unwrap();
            let have = Network::read(&xml);
            let planned = Network::of("n", &spec, Some(&have)).map(|wanted| {
                wanted.wiring.write(&mut xml);
                assert_eq!(
                    (&Network::read(&xml).wiring, xml.find("dns").is_some()),
                    (&wanted.wiring, wanted.wiring.cidr.is_some()),
                    "{case}"
                );
                have.edits(&wanted, &spec).unwrap().into_iter().map(|edit| edit.2).collect::<Vec<_>>().join("; ")
            });
            assert_eq!(planned.unwrap_or_else(|failure| failure.reason()), expected, "{case}");
        }
    }
}
