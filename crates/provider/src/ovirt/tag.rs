//! `glebe_tag`.

use glebe_ovirt::resources::tag::Tag;
use glebe_ovirt::resources::{Labels, Object};
use glebe_tfplugin::Result;
use glebe_vm::Site;

use crate::object::{Model, model};
use crate::values::Reader;

const LONGEST_NAME: usize = 50;

model! {
    /// A label for VMs, on oVirt.
    ///
    /// A VM makes the `tags` that it needs by itself. Declare one to describe it, or to have it deleted in the end.
    pub struct TagModel {
        /// Its name.
        required name: String,
        /// Its description.
        optional_computed description: String,
    }
    key name
    decided [description]
}

impl Model for TagModel {
    const TYPE: &'static str = "glebe_tag";
    const NOUN: &'static str = "tag";
    super::on_engine!(Tag);

    fn spec(&self, _: Option<&Self>) -> Result<Labels> {
        let mut reader = Reader::default();
        let labels = reader.labels(&self.name, &self.description);
        reader.plain_name(&self.name, LONGEST_NAME);
        reader.finish().map(|_| labels)
    }

    fn observed(&self, have: &Tag, _: &dyn Site) -> Self {
        Self {
            name: have.heading().named.name.clone().into(),
            description: have.heading().description.clone().into(),
            ..Self::default()
        }
    }
}
