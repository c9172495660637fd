//! The arguments of `glebe_network` as libvirt has them.

use glebe_core::text::quoted_list;
use glebe_libvirt::resources::{Everywhere, Mode, Network, NetworkSpec, Reservation, Wanted};
use glebe_tfplugin::{Attr, Path};
use ipnet::Ipv4Net;

use super::{NetworkModel, ReservationBlock};
use crate::ovirt::reading::shown_number;
use crate::values::{Reader, leave_open, parse_mac, respell, shown};

fn parse_cidr(text: &str) -> Result<Ipv4Net, String> {
    let cidr = text.trim().parse::<Ipv4Net>().ok().filter(|net| (16..=30).contains(&net.prefix_len()));
    cidr.map(|net| net.trunc())
        .ok_or(format!(r#"`{text}` is not an IPv4 network from /16 to /30, such as "192.168.50.0/24""#))
}

fn parse_mode(word: &str) -> Result<Mode, String> {
    let known = Mode::ALL.iter().find(|(_, known)| *known == word);
    known
        .map(|(mode, _)| *mode)
        .ok_or(format!("`{word}` is not one of {}", quoted_list(Mode::ALL.map(|(_, word)| word))))
}

/// It ends up in a file of dnsmasq's, or in a command.
fn parse_name(text: &str) -> Result<String, String> {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    is_plain
        .then(|| text.into())
        .ok_or(format!("`{text}` must begin with a letter, and have only letters, digits and `._-`"))
}

impl ReservationBlock {
    fn parsed_mac(&self) -> Option<String> {
        parse_mac(self.mac.known()?).ok()
    }
}

impl NetworkModel {
    /// `common` has what both platforms take.
    pub(super) fn for_libvirt(
        &self,
        reader: &mut Reader,
        prior: Option<&Self>,
        common: &glebe_ovirt::resources::network::NetworkSpec,
    ) -> Wanted<NetworkSpec> {
        let mut settings = NetworkSpec {
            mode: reader.parse("mode", &self.mode, |word| parse_mode(word)),
            cidr: reader.parse("cidr", &self.cidr, |text| parse_cidr(text)),
            bridge: reader.parse("bridge", &self.bridge, |text| parse_name(text)),
            open_vswitch: self.open_vswitch.known().copied(),
            vlan: common.vlan,
            mtu: common.mtu,
            ..NetworkSpec::default()
        };
        for (index, block) in self.reservation.items().iter().enumerate() {
            reader.block = Some(Path::root("reservation").index(index));
            let mac = reader.parse("mac", &block.mac, |text| parse_mac(text));
            let address = reader.parse("address", &block.address, |it| {
                it.trim().parse().map_err(|_| format!("`{it}` is not an IPv4 address"))
            });
            let hostname = reader.parse("hostname", &block.hostname, |text| parse_name(text));
            let is_known = !self.cidr.is_unknown() && !block.hostname.is_unknown();
            settings.reservations.extend(mac.zip(address).filter(|_| is_known).map(|(mac, address)| Reservation {
                mac,
                address,
                hostname,
            }));
        }
        reader.block = None;
        // A block that is not known yet may turn out to be one that seems removed.
        if let Some(declared) =
            self.reservation.known().and_then(|all| all.iter().map(|it| it.parsed_mac()).collect::<Option<Vec<_>>>())
        {
            let before =
                prior.iter().flat_map(|prior| prior.reservation.items()).filter_map(ReservationBlock::parsed_mac);
            settings.released = before.filter(|mac| !declared.contains(mac)).collect();
        }
        Wanted { name: common.labels.name.clone(), settings }
    }

    pub(super) fn observed_on_libvirt(&self, have: &Everywhere<Network>) -> Self {
        let Network { wiring, reservations } = &have.settings;
        let block = |block: &ReservationBlock| {
            let found = reservations.iter().find(|it| Some(&it.mac) == block.parsed_mac().as_ref())?;
            Some(ReservationBlock {
                mac: block.mac.clone(),
                address: shown(Some(found.address)),
                hostname: found.hostname.clone().into(),
            })
        };
        Self {
            name: have.name.clone().into(),
            vlan: shown_number(wiring.vlan),
            mtu: shown_number(wiring.mtu),
            mode: shown(Mode::ALL.iter().find(|(mode, _)| Some(*mode) == wiring.mode).map(|(_, word)| word)),
            cidr: respell(shown(wiring.cidr), &self.cidr, parse_cidr),
            bridge: wiring.bridge.clone().into(),
            open_vswitch: wiring.open_vswitch.into(),
            vnic_profile_id: format!("network:{}", have.name).into(),
            reservation: Attr::Known(self.reservation.items().iter().filter_map(block).collect()),
            ..Self::default()
        }
    }

    /// Another mode takes away what only the old one had.
    pub(super) fn plan_on_libvirt(&mut self, prior: &Self) {
        self.cidr = respell(self.cidr.clone(), &prior.cidr, parse_cidr);
        if !self.mode.is_null() && self.mode != prior.mode {
            leave_open!(self, [cidr, bridge, open_vswitch, vlan, mtu]);
        }
    }
}
