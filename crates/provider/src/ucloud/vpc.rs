//! `glebe_ucloud_vpc`.

use async_trait::async_trait;
use glebe_tfplugin::{Attr, Context, Result};
use glebe_ucloud::network::vpc::{Vpc, VpcSpec, overlap};
use glebe_vm::Site;

use super::fields::parse_private_range;
use crate::object::{Model, model};
use crate::provider::Glebe;
use crate::report::warn_of_late_edit;
use crate::values::{Reader, reorder, shown};

model! {
    /// A private network in a region of UCloud. It is not deleted while it has subnets.
    pub struct VpcModel {
        /// Its name, which no other VPC of the region may have. Fixed when it is made.
        required name: String,
        /// Its private ranges, in any order, such as `["10.1.0.0/16"]`. They can be added and removed, but not resized.
        required cidr_blocks: Vec<Attr<String>>,
        /// Its business group. Fixed when it is made.
        optional_computed tag: String,
        /// Its remark. Matters at creation only, since UCloud never shows it.
        optional remark: String,
    }
    key name
    decided [tag]
}

#[async_trait]
impl Model for VpcModel {
    const TYPE: &'static str = "glebe_ucloud_vpc";
    super::in_cloud!(Vpc);

    fn spec(&self, _: Option<&Self>) -> Result<VpcSpec> {
        let mut reader = Reader::default();
        let ranges = reader.each("cidr_blocks", &self.cidr_blocks, parse_private_range);
        let mut pairs = ranges
            .iter()
            .enumerate()
            .flat_map(|(index, range)| ranges[..index].iter().map(move |other| (other, range)));
        if let Some((first, second)) = pairs.find(|(first, second)| overlap(first, second)) {
            reader.fault("cidr_blocks", &format!("{first} and {second} overlap"));
        }
        if self.cidr_blocks.known().is_some_and(Vec::is_empty) {
            reader.fault("cidr_blocks", "a VPC needs at least one range");
        }
        let ranges = self.cidr_blocks.known().filter(|all| all.len() == ranges.len()).map(|_| ranges);
        let labels = reader.cloud_labels(&self.name, &self.tag, &self.remark);
        reader.finish().map(|_| VpcSpec { labels, ranges })
    }

    fn observed(&self, Vpc { heading, ranges }: &Vpc, _: &dyn Site) -> Self {
        let ranges = Attr::Known(ranges.iter().map(|range| shown(Some(range))).collect());
        let (name, tag) = (heading.name.clone().into(), heading.tag.clone().into());
        Self { name, tag, cidr_blocks: reorder(ranges, &self.cidr_blocks), ..self.clone() }
    }

    async fn plan_over(self, cx: &Context<Glebe>, prior: &Self, _: &Vpc) -> Result<Self> {
        if self.remark != prior.remark {
            warn_of_late_edit(cx, &prior.title(), "remark");
        }
        cx.provider().ranges.note_vpc(crate::object::text(&prior.id), self.spec(None)?.ranges);
        Ok(Self { cidr_blocks: reorder(self.cidr_blocks, &prior.cidr_blocks), ..self })
    }
}
