//! Tags.

use async_trait::async_trait;
use glebe_core::Result;
use serde::{Deserialize, Serialize};

use super::object::stamped;
use super::users::user;
use super::{Estate, Heading, Labels, Object, Outcome, Spec, Step};
use crate::api::{operations as api, types as wire};
use crate::convert::id_of;

/// A label that VMs can carry.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tag(Heading);

impl Spec for Labels {
    fn labels(&self) -> &Labels {
        self
    }
}

fn heading(tag: wire::Tag) -> Result<Heading> {
    Heading::read(tag.id, tag.name, tag.description)
}

#[async_trait]
impl Object for Tag {
    const KIND: &'static str = "tag";
    type Spec = Labels;
    type Action = ();

    fn heading(&self) -> &Heading {
        &self.0
    }

    fn steps(&self, spec: &Labels) -> Outcome<Vec<Step<()>>> {
        Ok(self.0.steps(spec, ()))
    }

    async fn headings(estate: Estate<'_>) -> Result<Vec<Heading>> {
        estate.client.read(estate.run, api::list_tags()).await?.tag.into_iter().map(heading).collect()
    }

    async fn get(estate: Estate<'_>, id: &str, _: Option<&Self>) -> Result<Option<Self>> {
        estate.client.find(estate.run, api::get_tag(id)).await?.map(|tag| heading(tag).map(Self)).transpose()
    }

    async fn add(estate: Estate<'_>, spec: &Labels) -> Outcome<()> {
        let tag = wire::Tag {
            name: spec.name.clone(),
            description: stamped(estate.run, &spec.description),
            ..Default::default()
        };
        estate.client.write_unless(estate.run, api::add_tag(&tag), || estate.is_begun::<Self>(spec)).await?;
        Ok(())
    }

    async fn perform(&self, estate: Estate<'_>, (): &(), spec: &Labels) -> Outcome<()> {
        let (name, description) = self.0.relabelled(spec);
        let tag = wire::Tag { name, description, ..Default::default() };
        estate.client.write(estate.run, api::update_tag(self.0.id(), &tag)).await?;
        Ok(())
    }

    async fn users(&self, estate: Estate<'_>) -> Result<Vec<String>> {
        let id = Some(self.0.id());
        let carries = |vm: &&wire::Vm| vm.tags.iter().flat_map(|tags| &tags.tag).any(|tag| tag.id.as_deref() == id);
        let vms = estate.vms_with("tags", None).await?;
        let tags = estate.client.read(estate.run, api::list_tags()).await?.tag;
        let children = tags.iter().filter(|tag| id_of(&tag.parent) == id).map(|tag| user("child tag", &tag.name));
        Ok(vms.iter().filter(carries).map(|vm| user("VM", &vm.name)).chain(children).collect())
    }

    async fn remove(&self, estate: Estate<'_>) -> Result<()> {
        estate.client.write_unless(estate.run, api::remove_tag(self.0.id()), || estate.is_gone(self)).await.map(drop)
    }
}
