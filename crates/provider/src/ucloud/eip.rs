//! `glebe_ucloud_eip`.

use async_trait::async_trait;
use glebe_tfplugin::{Context, Result};
use glebe_ucloud::network::eip::{Eip, EipSpec};
use glebe_vm::Site;

use crate::object::{Model, model};
use crate::provider::Glebe;
use crate::report::warn_of_late_edit;
use crate::values::Reader;

model! {
    /// A public address on UCloud, and its binding to a VM. Destroying it unbinds it and gives the address up for good.
    pub struct EipModel {
        /// Its name, which no other EIP of the region may have.
        required name: String,
        /// `bgp` in mainland China, and `international` elsewhere. Fixed when it is made.
        required internet_type: String,
        /// In Mbit/s. A new one defaults to 1.
        optional_computed bandwidth: i64,
        /// Whether its `bandwidth`, the default, or its `traffic` is paid for.
        optional_computed charge_mode: String,
        /// `dynamic`, the default, which is by the hour; or `month` or `year`. Fixed when it is made.
        optional_computed charge_type: String,
        /// How many months or years are paid in advance. Defaults to 1. Matters at creation only.
        optional duration: i64,
        /// The `id` of the VM that it is bound to, or `""` for none. Unbinding is disruptive. If left out, the binding
        /// is not managed.
        optional_computed resource_id: String,
        /// Its business group.
        optional_computed tag: String,
        /// Its remark. It can be changed, but not emptied.
        optional_computed remark: String,
        /// The address.
        computed public_ip: String,
    }
    key name
    decided [bandwidth, charge_mode, charge_type, resource_id, tag, remark, public_ip]
}

#[async_trait]
impl Model for EipModel {
    const TYPE: &'static str = "glebe_ucloud_eip";
    super::in_cloud!(Eip);

    fn spec(&self, _: Option<&Self>) -> Result<EipSpec> {
        let mut reader = Reader::default();
        let (charge_type, duration) = reader.terms(&self.charge_type, &self.duration);
        let charge_mode = reader.choice("charge_mode", &self.charge_mode, &["bandwidth", "traffic"]);

        let spec = EipSpec {
            labels: reader.cloud_labels(&self.name, &self.tag, &self.remark),
            internet_type: reader.choice("internet_type", &self.internet_type, &["bgp", "international"]),
            bandwidth: reader
                .bandwidth(&self.bandwidth, 1..=if charge_mode.as_deref() == Some("traffic") { 300 } else { 10_000 }),
            resource_id: self.resource_id.known().cloned(),
            charge_mode,
            charge_type,
            duration,
        };
        reader.finish().map(|_| spec)
    }

    fn observed(&self, have: &Eip, _: &dyn Site) -> Self {
        let have = have.clone();

        Self {
            name: have.heading.name.into(),
            internet_type: have.internet_type.into(),
            bandwidth: i64::try_from(have.bandwidth).ok().into(),
            charge_mode: have.charge_mode.into(),
            charge_type: have.charge_type.into(),
            resource_id: have.resource_id.into(),
            tag: have.heading.tag.into(),
            remark: have.heading.remark.into(),
            public_ip: have.address.into(),
            ..self.clone()
        }
    }

    async fn plan_over(self, cx: &Context<Glebe>, prior: &Self, _: &Eip) -> Result<Self> {
        if self.duration != prior.duration {
            warn_of_late_edit(cx, &prior.title(), "duration");
        }
        Ok(self)
    }
}
