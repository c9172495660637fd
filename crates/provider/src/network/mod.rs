//! `glebe_network`, which is one resource for a network of oVirt and one of libvirt.

mod either;
mod libvirt;

use async_trait::async_trait;
use glebe_core::{Impact, Run};
use glebe_libvirt::Libvirt;
use glebe_ovirt::Ovirt;
use glebe_ovirt::resources::network::{Network, NetworkSpec};
use glebe_reconcile::Outcome;
use glebe_tfplugin::{Attr, Context, Path, Result, block};
use glebe_vm::Site;

use self::either::{Networks, Observed, Spec};
use crate::missing_vlans;
use crate::object::{Announcement, Model, Objects, model, platform_of};
use crate::ovirt::network::{MTUS, shown_clusters};
use crate::ovirt::reading::{Names, reference, same_set, shown_number};
use crate::provider::Glebe;
use crate::values::{Reader, name_and_id};

model! {
    /// A network that the hosts carry, and that a VM's `nic` can name.
    ///
    /// On oVirt it is usually a VLAN, with a vNIC profile of the same name. Glebe does not put it on the hosts'
    /// interfaces, and a VM that uses it runs only on a host that has it. On libvirt it exists on every host of the
    /// site, runs, and starts with the host.
    pub struct NetworkModel {
        /// Its name, which is unique within its data center or site.
        required name: String,
        /// Its VLAN, or 0 for none. On libvirt it needs the mode `bridge`, and libvirt 11 or Open vSwitch.
        optional_computed vlan: i64,
        /// Its MTU, or 0 for the platform's default.
        optional_computed mtu: i64,
        /// On oVirt, the names of the clusters that can use it. Left out, it is made in all that its data center has.
        optional_computed clusters: Names,
        /// On oVirt, its data center, by name. Defaults to that of its clusters, or to the only one. Fixed when it is made.
        optional_computed data_center: String,
        /// Its data center, by id.
        optional_computed data_center_id: String,
        /// On oVirt, its description.
        optional_computed description: String,
        /// On libvirt: `nat` or `isolated`, which each host has for itself, or `bridge`, which joins the hosts' own
        /// network. Defaults to `bridge` if that or `vlan` is given, and else to `nat`. This and the next three change
        /// only while no running VM is on it.
        optional_computed mode: String,
        /// For `nat` and `isolated`, its IPv4 addresses. The host has the first, and DHCP gives out the rest.
        optional_computed cidr: String,
        /// For `bridge`, a bridge that every host has. Defaults to `br0`.
        optional_computed bridge: String,
        /// Whether that bridge is one of Open vSwitch.
        optional_computed open_vswitch: bool,
        /// The id of its vNIC profile, for a VM's `nic`.
        computed vnic_profile_id: String,
        /// On libvirt, an address that DHCP keeps for one NIC. Reservations that no block has declared stay.
        blocks reservation: ReservationBlock,
    }
    key name
    decided [vlan, mtu, clusters, description, vnic_profile_id, mode, cidr, bridge, open_vswitch]
    references [(data_center, data_center_id)]
}

block! {
    /// An address that DHCP keeps for one NIC.
    pub struct ReservationBlock {
        /// The NIC's MAC address.
        required mac: String,
        /// Its address, within `cidr`.
        required address: String,
        /// The name that DHCP and the network's DNS have for it.
        optional hostname: String,
    }
}

#[async_trait]
impl Model for NetworkModel {
    const TYPE: &'static str = "glebe_network";
    const NOUN: &'static str = "network";
    const IMPACTS: &'static [Impact] = &[Impact::Live, Impact::Disruptive];

    type Spec = Spec;
    type Observed = Observed;

    fn open<'a>(&self, site: &'a dyn Site, run: &'a Run) -> Result<Objects<'a, Self>> {
        Ok(Box::new(match site.platform().and_then(|platform| platform.downcast_ref::<Libvirt>()) {
            Some(hosts) => Networks::Libvirt(hosts.networks(run)),
            None => {
                let engine: &Ovirt = platform_of(site, Self::TYPE, "an oVirt engine or to libvirt")?;
                Networks::Ovirt(Box::new(engine.objects::<Network>(run)))
            }
        }))
    }

    fn announce(&self, spec: &Spec) -> Announcement {
        crate::ovirt::announce(self, &spec.ovirt)
    }

    fn claim(&self, provider: &Glebe, spec: &mut Spec) -> Result<()> {
        match spec.libvirt.name.as_ref().filter(|_| provider.site().is_ok_and(|it| it.rules().platform == "libvirt")) {
            Some(_) => provider.registry.claim_name(self.title(), "name"),
            None => crate::ovirt::claim::<Network>(self, provider, &spec.ovirt),
        }
    }

    fn spec(&self, prior: Option<&Self>) -> Result<Spec> {
        let mut reader = Reader::default();
        let ovirt = NetworkSpec {
            labels: reader.labels(&self.name, &self.description),
            data_center: reference(&self.data_center, &self.data_center_id),
            vlan: reader.number("vlan", &self.vlan, 0..=4094),
            mtu: if self.mtu == Attr::Known(0) { Some(0) } else { reader.number("mtu", &self.mtu, MTUS) },
            clusters: reader.members("clusters", &self.clusters),
            ..NetworkSpec::default()
        };
        let libvirt = self.for_libvirt(&mut reader, prior, &ovirt);
        let first =
            |given: &[(&'static str, bool)]| given.iter().find(|(_, is_given)| *is_given).map(|(name, _)| *name);
        let only_ovirt = first(&[
            ("clusters", self.clusters.is_known()),
            ("data_center", ovirt.data_center.is_some()),
            ("description", self.description.is_known()),
        ]);
        let only_libvirt = first(&[
            ("mode", self.mode.is_known()),
            ("cidr", self.cidr.is_known()),
            ("bridge", self.bridge.is_known()),
            ("open_vswitch", self.open_vswitch.is_known()),
            ("reservation", !self.reservation.items().is_empty()),
        ]);
        reader.finish().map(|_| Spec { ovirt, libvirt, only_ovirt, only_libvirt })
    }

    fn observed(&self, have: &Observed, _: &dyn Site) -> Self {
        let have = match have {
            Observed::Ovirt(have) => have,
            Observed::Libvirt(have) => return self.observed_on_libvirt(have),
        };
        let (data_center, data_center_id) = name_and_id(Some(&have.heading.place));
        Self {
            name: have.heading.named.name.clone().into(),
            vlan: shown_number(have.vlan),
            mtu: shown_number(have.mtu),
            clusters: shown_clusters(have, &self.clusters),
            data_center,
            data_center_id,
            description: have.heading.description.clone().into(),
            vnic_profile_id: have.profile_id.clone().into(),
            reservation: Attr::Known(Vec::new()),
            ..Self::default()
        }
    }

    async fn plan_over(mut self, cx: &Context<Glebe>, prior: &Self, have: &Observed) -> Result<Self> {
        let clusters = match have {
            Observed::Ovirt(have) => have.clusters.clone(),
            Observed::Libvirt(_) if self.vlan.is_known() && self.vlan != prior.vlan => {
                let clusters = cx.provider().catalog()?.clusters(&crate::provider::reading(cx)).await;
                clusters.unwrap_or_default().into_iter().map(|cluster| cluster.named).collect()
            }
            Observed::Libvirt(_) => Vec::new(),
        };
        if let Some(vlan) = self.spec(None)?.ovirt.vlan.filter(|&vlan| vlan > 0 && self.vlan != prior.vlan) {
            for cluster in clusters {
                missing_vlans::warn(cx, &prior.title(), Some(Path::root("vlan")), Ok((vlan, cluster))).await;
            }
        }
        match have {
            Observed::Ovirt(have) if have.lost_profile => self.vnic_profile_id = Attr::Unknown,
            Observed::Ovirt(_) => {}
            Observed::Libvirt(_) => self.plan_on_libvirt(prior),
        }
        self.clusters = same_set(self.clusters, &prior.clusters);
        Ok(self)
    }

    async fn imported(_: &Context<Glebe>, have: &Observed) -> Outcome<Self> {
        match have {
            Observed::Ovirt(have) => have.check_sort(false).map(|()| Self::default()),
            Observed::Libvirt(_) => Ok(Self::default()),
        }
    }
}
