//! `glebe_ucloud_subnet`.

use glebe_tfplugin::Result;
use glebe_ucloud::network::subnet::{Subnet, SubnetSpec};
use glebe_vm::Site;

use super::fields::parse_private_range;
use crate::object::{Model, model};
use crate::provider::Glebe;
use crate::values::{Reader, shown};

model! {
    /// A range of a VPC on UCloud. A VM's `nic` names it as its `vnic_profile`, or takes its `id` as `vnic_profile_id`.
    ///
    /// One that lies outside its VPC or overlaps another is refused when it is planned, or at the apply if the same run
    /// makes the VPC.
    pub struct SubnetModel {
        /// Its name, which no other subnet of its VPC may have.
        required name: String,
        /// Its VPC. Fixed when it is made.
        required vpc_id: String,
        /// Its addresses, such as `"10.1.1.0/24"`. Fixed when it is made.
        required cidr_block: String,
        /// Its business group.
        optional_computed tag: String,
        /// Its remark. Fixed when it is made.
        optional_computed remark: String,
        /// The address of its router.
        computed gateway: String,
    }
    key name
    decided [tag, remark, gateway]
}

impl Model for SubnetModel {
    const TYPE: &'static str = "glebe_ucloud_subnet";
    super::in_cloud!(Subnet);

    fn spec(&self, _: Option<&Self>) -> Result<SubnetSpec> {
        let mut reader = Reader::default();
        let range = reader.parse("cidr_block", &self.cidr_block, |text| parse_private_range(text));
        let labels = reader.cloud_labels(&self.name, &self.tag, &self.remark);
        reader.finish().map(|_| SubnetSpec { labels, vpc_id: self.vpc_id.known().cloned(), range, vpc_ranges: None })
    }

    fn observed(&self, have: &Subnet, _: &dyn Site) -> Self {
        let Subnet { heading, vpc_id, range, gateway } = have.clone();
        Self {
            name: heading.name.into(),
            vpc_id: vpc_id.into(),
            cidr_block: shown(Some(range)),
            tag: heading.tag.into(),
            remark: heading.remark.into(),
            gateway: gateway.into(),
            ..Self::default()
        }
    }

    fn claim(&self, provider: &Glebe, spec: &mut SubnetSpec) -> Result<()> {
        let Some(vpc_id) = &spec.vpc_id else { return Ok(()) };
        spec.vpc_ranges = provider.ranges.of_vpc(vpc_id);
        let Some((name, range)) = spec.labels.name.as_ref().zip(spec.range) else { return Ok(()) };
        provider.registry.claim_name(format!("subnet `{name}` in {vpc_id}"), "name")?;
        provider.ranges.claim_subnet(vpc_id, range, name)
    }
}
