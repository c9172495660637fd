//! `glebe_tag`.

use glebe_ovirt::estate::tag::Tag;
use glebe_ovirt::estate::{Kind, Labels};
use glebe_tfplugin::{Attr, Result};

use super::resource::{Model, model};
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
}

impl Model for TagModel {
    const TYPE: &'static str = "glebe_tag";
    type Object = Tag;

    fn spec(&self, _: Option<&Self>) -> Result<Labels> {
        let mut reader = Reader::default();
        let labels = reader.labels(&self.name, &self.description);
        reader.plain_name(&self.name, LONGEST_NAME);
        reader.finish().map(|_| labels)
    }

    fn plan_new(self) -> Self {
        Self { description: self.description.or(Attr::Unknown), ..self }
    }

    fn plan_over(self, prior: &Self, _: &Tag) -> Self {
        Self { description: self.description.or(prior.description.clone()), ..self }
    }

    fn observed(&self, have: &Tag) -> Self {
        Self { description: have.heading().description.clone().into(), ..Self::default() }
    }
}
