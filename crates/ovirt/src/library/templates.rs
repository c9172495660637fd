//! Makes, changes and deletes templates. One is locked while its disks are copied, and removed if that fails.

use async_trait::async_trait;
use glebe_core::{Error, ErrorKind, Poll, Result, Run, wait};
use glebe_reconcile::{Created, owner_in};
use glebe_vm::Mark;
use glebe_vm::library::Templates;
use glebe_vm::library::template::{Edit, NewTemplate, Origin, Template};

use crate::Ovirt;
use crate::api::operations::{self as api, AddTemplateQuery};
use crate::api::types as wire;
use crate::convert::{id_of, is_id, link, required};
use crate::inventory::among;
use crate::steps::{Seen, Work};

#[async_trait]
impl Templates for Ovirt {
    async fn get(&self, run: &Run, id: &str) -> Result<Option<Template>> {
        if !is_id(id) {
            return Ok(None);
        }
        match self.plain_template(run, id).await? {
            Some(found) => self.template(run, found).await.map(Some),
            None => self.confirm_gone(run).await,
        }
    }

    async fn list(&self, run: &Run) -> Result<Vec<Template>> {
        let mut templates = Vec::new();
        for found in self.client.read(run, api::list_templates()).await?.template {
            templates.push(self.template(run, found).await?);
        }
        Ok(templates)
    }

    async fn create(&self, run: &Run, new: &NewTemplate<'_>, accepted: Created<'_>) -> Result<String> {
        let body = wire::Template {
            name: Some(new.name.into()),
            description: Some(Origin::join_owned(Some(&new.origin), run.owner(), "")),
            vm: link(&new.origin.vm_id),
            cluster: new.cluster_id.and_then(link),
            version: new.version.map(|(base_id, name)| version(base_id, name)),
            // It would take the VM's, and hand it on to VMs that are made in the portal.
            delete_protected: Some(false),
            ..wire::Template::default()
        };
        let request = api::add_template(AddTemplateQuery { seal: new.origin.sealed.then_some(true) }, &body);
        let exists = || async { Ok(self.begun_template(run, new).await?.is_some()) };
        let mut receipt = self.client.write_unless(run, request, exists).await?;
        let id = match receipt.reply.take().and_then(|template| template.id) {
            Some(id) => id,
            None => required(self.begun_template(run, new).await?, "the template that it began")?,
        };
        accepted(&id);
        let look = || async {
            Ok(match self.plain_template(run, &id).await?.as_ref().map(status) {
                Some("locked") => Seen::Working,
                None | Some("illegal") => Seen::Idle,
                Some(_) => Seen::Done,
            })
        };
        let outcome = self.finish(run, &Work::of(receipt), "the disks to be copied", "the copy failed", look).await;
        self.forget_inventory();
        outcome.map(|()| id)
    }

    async fn edit(&self, run: &Run, id: &str, edit: &Edit) -> Result<()> {
        let gone = || Error::new(ErrorKind::NotFound, "the template no longer exists").with_hint("Run again.");
        let have = self.unlocked_template(run, id).await?.ok_or_else(gone)?;
        if status(&have) == "illegal" {
            return Err(Error::refused("the engine has marked the template as illegal").with_hint("Delete it there."));
        }
        let base_id = have.version.as_ref().and_then(|version| id_of(&version.base_template)).unwrap_or(id);
        let whole =
            self.client.read(run, api::get_template(id, api::GetTemplateQuery { all_content: Some(true) })).await?;
        let body = wire::Template {
            // The engine takes silence for a wish to have none, which some systems do not allow.
            tpm_enabled: whole.tpm_enabled.filter(|has_one| *has_one),
            name: edit.name.clone(),
            description: edit.description.clone(),
            version: edit.version_name.as_ref().map(|name| version(base_id, name)),
            ..wire::Template::default()
        };
        let outcome = self.client.write(run, api::update_template(id, &body)).await;
        self.forget_inventory();
        outcome.map(drop)
    }

    async fn protected_copies(&self, run: &Run, id: &str) -> Result<Vec<String>> {
        let vms = self.client.read(run, api::list_vms(api::ListVmsQuery::default())).await?.vm;
        let is_one = |vm: &wire::Vm| id_of(&vm.template) == Some(id) && vm.delete_protected == Some(true);
        Ok(vms.into_iter().filter(is_one).filter_map(|vm| vm.name).collect())
    }

    async fn delete(&self, run: &Run, id: &str) -> Result<()> {
        let is_gone = || async { Ok(self.unlocked_template(run, id).await?.is_none()) };
        let work = Work::of_action(self.client.write_unless(run, api::remove_template(id), is_gone).await?);
        let look = || async {
            Ok(match self.plain_template(run, id).await?.as_ref().map(status) {
                None => Seen::Done,
                Some("locked") => Seen::Working,
                Some(_) => Seen::Idle,
            })
        };
        let outcome = self.finish(run, &work, "the template to be removed", "the template is still there", look).await;
        self.forget_inventory();
        outcome
    }
}

impl Ovirt {
    pub(crate) async fn plain_template(&self, run: &Run, id: &str) -> Result<Option<wire::Template>> {
        self.client.find(run, api::get_template(id, api::GetTemplateQuery::default())).await
    }

    /// The template once nothing is being done to it, or `None` if it is gone.
    async fn unlocked_template(&self, run: &Run, id: &str) -> Result<Option<wire::Template>> {
        wait(run, "the template to be unlocked", || async {
            let found = self.plain_template(run, id).await?;
            Ok(if found.as_ref().map(status) == Some("locked") { Poll::Pending } else { Poll::Ready(found) })
        })
        .await
    }

    /// The id of the template that a request for `new` has made.
    async fn begun_template(&self, run: &Run, new: &NewTemplate<'_>) -> Result<Option<String>> {
        let is_it = |have: &Template| {
            let version = have.base_id.as_deref().map(|base_id| (base_id, have.version_name.as_str()));
            let is_named = version.is_some() || have.name == new.name;
            is_named && version == new.version && have.mark.as_ref() == Some(&new.origin) && have.owner == run.owner()
        };
        Ok(Templates::list(self, run).await?.into_iter().find(is_it).map(|have| have.id))
    }

    async fn template(&self, run: &Run, found: wire::Template) -> Result<Template> {
        let clusters = self.cluster_list(run).await?;
        let (mark, description) = Origin::split(found.description.as_deref().unwrap_or_default());
        let (id, version) = (required(found.id, "a template's `id`")?, found.version.unwrap_or_default());
        Ok(Template {
            name: required(found.name, "a template's `name`")?,
            description: description.to_owned(),
            mark,
            owner: found.description.as_deref().and_then(owner_in),
            cluster: id_of(&found.cluster).map(|id| among(clusters.iter().map(|cluster| &cluster.named), id)),
            base_id: id_of(&version.base_template).filter(|base_id| *base_id != id).map(Into::into),
            version: version.version_number.unwrap_or_default(),
            version_name: version.version_name.unwrap_or_default(),
            delete_protected: found.delete_protected == Some(true),
            id,
        })
    }
}

fn status(template: &wire::Template) -> &str {
    template.status.as_deref().unwrap_or_default()
}

fn version(base_id: &str, name: &str) -> wire::TemplateVersion {
    wire::TemplateVersion { base_template: link(base_id), version_name: Some(name.into()), version_number: None }
}
