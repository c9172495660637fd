//! Tags.

use async_trait::async_trait;
use glebe_core::Result;
use serde::{Deserialize, Serialize};

use super::object::stamped;
use super::users::user;
use super::{EngineRun, Heading, Labels, Object, Outcome, Spec, Step};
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

    async fn headings(engine: EngineRun<'_>) -> Result<Vec<Heading>> {
        engine.client.read(engine.run, api::list_tags()).await?.tag.into_iter().map(heading).collect()
    }

    async fn get(engine: EngineRun<'_>, id: &str, _: Option<&Self>) -> Result<Option<Self>> {
        engine.client.find(engine.run, api::get_tag(id)).await?.map(|tag| heading(tag).map(Self)).transpose()
    }

    async fn add(engine: EngineRun<'_>, spec: &Labels) -> Outcome<()> {
        let tag = wire::Tag {
            name: spec.name.clone(),
            description: stamped(engine.run, &spec.description),
            ..Default::default()
        };
        engine.client.write_unless(engine.run, api::add_tag(&tag), || engine.is_begun::<Self>(spec)).await?;
        Ok(())
    }

    async fn perform(&self, engine: EngineRun<'_>, (): &(), spec: &Labels) -> Outcome<()> {
        let (name, description) = self.0.relabelled(spec);
        let tag = wire::Tag { name, description, ..Default::default() };
        engine.client.write(engine.run, api::update_tag(self.0.id(), &tag)).await?;
        Ok(())
    }

    async fn users(&self, engine: EngineRun<'_>) -> Result<Vec<String>> {
        let id = Some(self.0.id());
        let carries = |vm: &&wire::Vm| vm.tags.iter().flat_map(|tags| &tags.tag).any(|tag| tag.id.as_deref() == id);
        let vms = engine.vms_with("tags", None).await?;
        let tags = engine.client.read(engine.run, api::list_tags()).await?.tag;
        let children = tags.iter().filter(|tag| id_of(&tag.parent) == id).map(|tag| user("child tag", &tag.name));
        Ok(vms.iter().filter(carries).map(|vm| user("VM", &vm.name)).chain(children).collect())
    }

    async fn remove(&self, engine: EngineRun<'_>) -> Result<()> {
        engine.client.write_unless(engine.run, api::remove_tag(self.0.id()), || engine.is_gone(self)).await.map(drop)
    }
}
