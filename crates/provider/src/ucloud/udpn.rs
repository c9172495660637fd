//! `glebe_ucloud_udpn`.

use std::fs::{File, TryLockError};

use async_trait::async_trait;
use glebe_core::{Poll, Run, wait};
use glebe_tfplugin::{Context, Result};
use glebe_ucloud::network::udpn::{Udpn, UdpnSpec};
use glebe_vm::Site;

use crate::object::{Model, model};
use crate::provider::Glebe;
use crate::report::warn_of_late_edit;
use crate::values::Reader;

model! {
    /// A private link from the provider's region of UCloud to another.
    ///
    /// A second link between the same two regions is refused, from whichever end it is declared.
    pub struct UdpnModel {
        /// The other region. Fixed when it is made.
        required peer_region: String,
        /// In Mbit/s, from 2 to 1000. A new one defaults to 2.
        optional_computed bandwidth: i64,
        /// `dynamic`, the default, which is by the hour; or `month` or `year`. Fixed when it is made.
        optional_computed charge_type: String,
        /// How many months or years are paid in advance. Defaults to 1. Matters at creation only.
        optional duration: i64,
    }
    key peer_region
    decided [bandwidth, charge_type]
}

#[async_trait]
impl Model for UdpnModel {
    const TYPE: &'static str = "glebe_ucloud_udpn";
    super::in_cloud!(Udpn);

    fn label(&self) -> Option<String> {
        self.peer_region.known().map(|peer| format!("to `{peer}`"))
    }

    fn spec(&self, _: Option<&Self>) -> Result<UdpnSpec> {
        let mut reader = Reader::default();
        let (charge_type, duration) = reader.terms(&self.charge_type, &self.duration);
        let (peer_region, bandwidth) = (self.peer_region.known().cloned(), reader.bandwidth(&self.bandwidth, 2..=1000));
        reader.finish().map(|_| UdpnSpec { peer_region, bandwidth, charge_type, duration })
    }

    fn observed(&self, have: &Udpn, _: &dyn Site) -> Self {
        let (peer_region, charge_type) = (have.peer_region.clone().into(), have.charge_type.clone().into());
        Self { peer_region, charge_type, bandwidth: i64::try_from(have.bandwidth).ok().into(), ..self.clone() }
    }

    fn claim(&self, provider: &Glebe, spec: &mut UdpnSpec) -> Result<()> {
        let region = super::region_of(provider.site()?, Self::TYPE)?.region();
        let claim = |peer| provider.registry.claim_name(format!("UDPN between `{region}` and `{peer}`"), "peer_region");
        spec.peer_region.as_ref().map_or(Ok(()), claim)
    }

    async fn plan_over(self, cx: &Context<Glebe>, prior: &Self, _: &Udpn) -> Result<Self> {
        if self.duration != prior.duration {
            warn_of_late_edit(cx, &prior.title(), "duration");
        }
        Ok(self)
    }

    /// The provider of the other region is another process, which can make the very same link. The providers of one run
    /// share their working folder.
    async fn lock_creation(run: &Run) -> glebe_core::Result<Option<File>> {
        let Ok(folder) = File::open(".") else { return Ok(None) };
        let is_ours =
            || std::future::ready(Ok(Poll::when(!matches!(folder.try_lock(), Err(TryLockError::WouldBlock)))));
        wait(run, "another provider of this run", is_ours).await.map(|()| Some(folder))
    }
}
