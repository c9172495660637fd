//! Adds, changes and deletes the links to children.

use std::time::Duration;

use glebe_core::text::suggest;
use glebe_placement::Weights;

use super::Zone;
use super::children::{client_of, weights_of};
use crate::api::{Child, ChildSettings, Code, Fault, Reply, Role, check_word};
use crate::store::{LinkRow, Refusal};

const GREETING_LIMIT: Duration = Duration::from_secs(10);
/// These are routes beside those of the children.
const RESERVED_NAMES: [&str; 2] = ["info", "select"];

impl Zone {
    pub async fn child_list(&self) -> Reply<Vec<Child>> {
        self.reload_children().await?;
        let counts = self.store.vms_by_child().await?;
        let child = |(LinkRow { id, settings }, online, error)| {
            let (weights, vms) = (weights_of(&settings), counts.iter().find(|it| it.0 == id).map_or(0, |it| it.1));
            let ChildSettings { name, url, ca, insecure, .. } = settings;
            Child {
                name,
                id,
                url,
                ca,
                insecure,
                weight_offset: weights.offset,
                weight_scale: weights.scale,
                online,
                error,
                vms,
            }
        };
        Ok(self.children.states().into_iter().map(child).collect())
    }

    pub async fn child(&self, name: &str) -> Reply<Child> {
        let all = self.child_list().await?;
        all.iter().find(|child| child.name == name).cloned().ok_or_else(|| {
            Fault::new(Code::Unknown, format!("zone `{}` has no child `{name}`", self.settings.name))
                .with_hint(suggest(name, all.iter().map(|child| child.name.as_str())))
        })
    }

    /// Returns whether the link is new. The very same one may be added again, since a reply can be lost.
    pub async fn add_child(&self, settings: ChildSettings) -> Reply<(Child, bool)> {
        check(&settings)?;
        let link = LinkRow { id: self.greet(&settings).await?, settings };
        let is_new = match self.store.add_link(&link).await {
            Err(Refusal::Overtaken) => self.check_is_same(&link).await.map(|()| false)?,
            added => added.map(|()| true)?,
        };
        Ok((self.described(&link).await?, is_new))
    }

    pub async fn change_child(&self, name: &str, mut settings: ChildSettings) -> Reply<Child> {
        check(&settings)?;
        let id = self.child(name).await?.id;
        let old =
            self.store.links().await?.into_iter().find(|link| link.id == id).ok_or_else(Fault::contended)?.settings;
        // The stored token must not be steered to another address by somebody who does not know it.
        if settings.token.is_none()
            && (&settings.url, &settings.ca, settings.insecure) == (&old.url, &old.ca, old.insecure)
        {
            settings.token = old.token;
        } else if self.greet(&settings).await? != id {
            return Err(Fault::new(
                Code::Conflict,
                format!("the zone at that address is not the one that `{name}` leads to"),
            )
            .with_hint("Add it under another name. A link cannot change its zone, since VMs are routed along it."));
        }
        let link = LinkRow { id, settings };
        match self.store.change_link(&link).await {
            Err(Refusal::Overtaken) => {
                Err(Fault::new(Code::Conflict, format!("there is a child `{}` already", link.settings.name)))
            }
            changed => self.described(changed.map(|()| &link)?).await,
        }
    }

    pub async fn delete_child(&self, name: &str, force: bool) -> Reply<()> {
        let child = self.child(name).await?;
        match self.store.delete_link(&child.id, force).await {
            Err(Refusal::Overtaken) => {
                let count = self.child(name).await?.vms;
                let message = format!("child `{name}` holds {count} VM{}", if count == 1 { "" } else { "s" });
                let hint =
                    "Delete them first. If you force it, they keep running, and answer 503 until it is added again.";
                Err(Fault::new(Code::Conflict, message).with_hint(hint))
            }
            deleted => Ok(deleted.and(self.reload_children().await)?),
        }
    }

    /// The id of the zone that `settings` lead to, if it can be a child.
    async fn greet(&self, settings: &ChildSettings) -> Reply<String> {
        if settings.token.is_none() {
            return Err(Fault::invalid(
                "the child's `token` is needed for a new link, and for a new `url`, `ca` or `insecure`",
            ));
        }
        let rejected = |message: String| Fault::new(Code::Rejected, message);
        let answer = client_of(settings)?.within(GREETING_LIMIT).whoami().await;
        let child = answer
            .map_err(|fault| rejected(format!("the child cannot be used: {}", fault.message)).with_hint(fault.hint))?;
        if child.id == self.id() {
            return Err(rejected("a zone cannot be its own child".into()));
        }
        if child.token.role < Role::Operator {
            return Err(rejected("a reader's token cannot place VMs in the child".into())
                .with_hint("Make one there with `glebe zone token create NAME --role operator`."));
        }
        if let Some(project) = &child.token.project
            && self.store.has_vms_outside(&child.id, project).await?
        {
            let message = format!("the token is limited to the project `{project}`, and the child holds VMs of others");
            return Err(rejected(message).with_hint("Make one there without `--project`."));
        }
        check_word("the child's id", &child.id).map(|()| child.id)
    }

    async fn check_is_same(&self, link: &LinkRow) -> Reply<()> {
        let (name, links) = (&link.settings.name, self.store.links().await?);
        let message = match links.iter().find(|other| other.id == link.id) {
            Some(other) if other == link => return Ok(()),
            Some(other) => format!("that zone is a child already, as `{}`", other.settings.name),
            None => format!("there is a child `{name}` already"),
        };
        Err(Fault::new(Code::Conflict, message).with_hint("`glebe zone add --replace` changes a link."))
    }

    /// The child, once this replica could place VMs in it.
    async fn described(&self, link: &LinkRow) -> Reply<Child> {
        self.reload_children().await?;
        self.poll_child(&link.id, GREETING_LIMIT).await;
        self.child(&link.settings.name).await
    }
}

fn check(settings: &ChildSettings) -> Reply<()> {
    check_word("a child's name", &settings.name)?;
    if RESERVED_NAMES.contains(&settings.name.as_str()) {
        return Err(Fault::invalid(format!("a child cannot be called `{}`", settings.name)));
    }
    let weights = weights_of(settings);
    Weights::check_offset(weights.offset).map_err(|why| Fault::invalid(format!("`weight_offset` {why}")))?;
    Weights::check_scale(weights.scale).map_err(|why| Fault::invalid(format!("`weight_scale` {why}")))
}
