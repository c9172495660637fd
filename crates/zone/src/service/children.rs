//! The zone's children in memory: how to call each, what it last said, and whether it answers.

use std::time::Duration;

use futures_util::future::join_all;
use glebe_core::Result;
use glebe_core::text::suggest;
use glebe_http::Trust;
use glebe_placement::{Branch, Link, Node, Request, Resources, Verdict, Weights, merge, rank, roll_up};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::fresh::Fresh;
use super::{Caller, Zone};
use crate::Client;
use crate::api::{ChildSettings, Code, Fault, Info, Located, Reply};
use crate::store::{LinkRow, Refusal, Stored};

const FAILURES_TO_OFFLINE: u32 = 3;
/// A poll may take one interval, within these bounds.
const POLL_LIMITS: (Duration, Duration) = (Duration::from_secs(3), Duration::from_secs(10));

#[derive(Default)]
pub(super) struct Children {
    /// In the order of their names.
    known: Mutex<Vec<Known>>,
    fresh: Fresh,
    /// Asks for a poll before its time.
    pub changed: Notify,
}

struct Known {
    row: LinkRow,
    client: Client,
    branch: Branch,
    failures: u32,
    error: Option<String>,
}

/// A child, ready to be called for one request.
pub(super) struct Peer {
    pub id: String,
    pub name: String,
    pub client: Client,
}

impl Peer {
    /// The child's fault as this zone gives it. Trouble with the link must not read as the caller's mistake, and a VM
    /// that the child does not know must not read as gone.
    pub fn relay(&self, fault: Fault) -> Fault {
        use Code::{Forbidden, Loop, Unauthenticated, Unavailable, Unknown, WrongMethod, WrongZone};
        let name = &self.name;
        match fault.code {
            Unavailable => Fault::unavailable(format!("zone `{name}`: {}", fault.message)).with_hint(fault.hint),
            Unknown => {
                Fault::unavailable(format!("zone `{name}` lacks what its parent has sent it: {}", fault.message))
                    .with_hint("If it was restored from a backup, run `glebe zone adopt` here, in the VM's project.")
            }
            Unauthenticated | Forbidden | WrongZone | WrongMethod | Loop => {
                Fault::unavailable(format!("zone `{name}` turns its parent away: {}", fault.message))
                    .with_hint(format!("An admin of the parent should check the link `{name}`, and the child's store."))
            }
            _ => fault.below(name),
        }
    }

    /// The same, told how much the caller may learn.
    pub fn serving(self, caller: &Caller) -> Self {
        Self { client: self.client.limited(caller.is_limited), ..self }
    }

    pub fn relayed<T: Located>(&self, reply: Reply<T>) -> Reply<T> {
        reply.map(|it| it.below(&self.name)).map_err(|fault| self.relay(fault))
    }
}

pub(super) fn client_of(settings: &ChildSettings) -> Result<Client> {
    let trust = match &settings.ca {
        _ if settings.insecure => Trust::Anybody,
        Some(pem) => Trust::of_pem(pem.as_bytes(), "`ca`")?,
        None => Trust::System,
    };
    Client::new(&settings.url, &settings.token.clone().unwrap_or_default().into(), trust, settings.insecure)
}

pub(super) fn weights_of(settings: &ChildSettings) -> Weights {
    let Weights { offset, scale } = Weights::default();
    Weights { offset: settings.weight_offset.unwrap_or(offset), scale: settings.weight_scale.unwrap_or(scale) }
}

impl Known {
    fn new(own_id: &str, row: LinkRow, nodes: Vec<Node>) -> Result<Self> {
        let link = Link {
            name: row.settings.name.clone(),
            id: row.id.clone(),
            online: true,
            weights: weights_of(&row.settings),
        };
        let client = client_of(&row.settings)?.expecting(&row.id);
        Ok(Self { row, client, branch: Branch::new(own_id, link, nodes), failures: 0, error: None })
    }

    fn note_poll(&mut self, own_id: &str, outcome: Reply<Info>) {
        let nodes = match outcome {
            Ok(info) => {
                (self.failures, self.error) = (0, None);
                info.nodes
            }
            Err(fault) => {
                (self.failures, self.error) = (self.failures.saturating_add(1), Some(fault.message));
                self.branch.nodes().to_vec()
            }
        };
        let link = Link { online: self.failures < FAILURES_TO_OFFLINE, ..self.branch.link().clone() };
        match (self.branch.link().online, link.online) {
            (true, false) => tracing::warn!(child = link.name, reason = self.error, "a child is offline"),
            (false, true) => tracing::info!(child = link.name, "a child is back"),
            _ => {}
        }
        self.branch = Branch::new(own_id, link, nodes);
    }

    fn peer(&self, own_id: &str, via: &[String], project: Option<&str>) -> Peer {
        let client = self.client.in_project(project).after(via.iter().cloned().chain([own_id.to_owned()]).collect());
        Peer { id: self.row.id.clone(), name: self.row.settings.name.clone(), client }
    }
}

impl Children {
    pub fn exist(&self) -> bool {
        !self.known.lock().is_empty()
    }

    fn with<T>(&self, id: &str, visit: impl FnOnce(&mut Known) -> T) -> Option<T> {
        self.known.lock().iter_mut().find(|known| known.row.id == id).map(visit)
    }

    pub fn note_placed(&self, id: &str, size: Resources) {
        self.with(id, |known| known.branch.note_placed(size));
    }

    pub fn note_full(&self, id: &str, size: Resources) {
        self.with(id, |known| known.branch.note_full(size));
    }

    /// Each link, with whether its child is online and why its last poll failed.
    pub fn states(&self) -> Vec<(LinkRow, bool, Option<String>)> {
        self.known.lock().iter().map(|it| (it.row.clone(), it.branch.link().online, it.error.clone())).collect()
    }
}

impl Zone {
    pub(super) async fn reload_children(&self) -> Stored<()> {
        let reload = async {
            let rows = self.store.links().await?;
            let mut known = self.children.known.lock();
            let mut changed = Vec::new();
            for row in rows.iter().filter(|row| !known.iter().any(|it| it.row == **row)) {
                let nodes = known.iter().find(|it| it.row.id == row.id).map(|it| it.branch.nodes().to_vec());
                changed.push(Known::new(self.id(), row.clone(), nodes.unwrap_or_default()).map_err(Refusal::Broken)?);
                self.children.changed.notify_one();
            }
            known.retain(|it| rows.contains(&it.row));
            known.extend(changed);
            known.sort_by(|a, b| a.row.settings.name.cmp(&b.row.settings.name));
            Ok(())
        };
        self.children.fresh.ensure(reload).await
    }

    /// Asks every child at once what it has.
    pub(super) async fn poll_children(&self) {
        let ids: Vec<_> = self.children.known.lock().iter().map(|known| known.row.id.clone()).collect();
        join_all(ids.iter().map(|id| self.poll_child(id, self.settings.interval))).await;
    }

    pub(super) async fn poll_child(&self, id: &str, patience: Duration) {
        let Some(client) = self.children.with(id, |known| known.client.clone()) else { return };
        let outcome = client.within(patience.clamp(POLL_LIMITS.0, POLL_LIMITS.1)).info().await;
        self.children.with(id, |known| known.note_poll(self.id(), outcome));
    }

    /// The children to offer `request` to, best first.
    pub(super) fn candidates(&self, caller: &Caller, request: &Request) -> Vec<Peer> {
        let known = self.children.known.lock();
        let ranked = rank(known.iter().map(|it| &it.branch).filter(|_| self.settings.enable_zone_routing), request);
        ranked
            .into_iter()
            .map(|index| known[index].peer(self.id(), &caller.via, Some(caller.home())).serving(caller))
            .collect()
    }

    /// By child id, what its last description says of `request`.
    pub(super) fn child_verdicts(&self, request: &Request) -> Vec<(String, Vec<Verdict>)> {
        let known = self.children.known.lock();
        let routed = known.iter().filter(|_| self.settings.enable_zone_routing);
        routed.map(|it| (it.row.id.clone(), it.branch.verdicts(request))).collect()
    }

    /// The child with this id, which was linked as `link`. One that is offline gets one quick chance to be back.
    pub(super) async fn peer(&self, id: &str, link: &str, via: &[String], project: Option<&str>) -> Reply<Peer> {
        if !self.settings.enable_zone_routing {
            let message =
                format!("it is in zone `{link}`, and `enable_zone_routing` is off in `{}`", self.settings.name);
            return Err(Fault::unavailable(message));
        }
        match self.children.with(id, |known| known.branch.link().online) {
            None => self.reload_children().await?,
            Some(false) => self.poll_child(id, Duration::ZERO).await,
            Some(true) => {}
        }
        let reach = |known: &mut Known| match &known.error {
            Some(error) if !known.branch.link().online => {
                Err(Fault::unavailable(format!("zone `{}` is offline: {error}", known.row.settings.name))
                    .with_hint("Nothing is known of its VMs until it is back."))
            }
            _ => Ok(known.peer(self.id(), via, project)),
        };
        self.children.with(id, reach).unwrap_or_else(|| {
            Err(Fault::unavailable(format!("zone `{link}` is no longer linked to `{}`", self.settings.name))
                .with_hint("Link it again with `glebe zone add`, or give its VMs up with `glebe zone forget`."))
        })
    }

    /// The next child on the caller's way, unless the request is for this zone itself.
    pub(super) async fn toward(&self, caller: &Caller) -> Reply<Option<Peer>> {
        let Some(way) = caller.way.as_deref().filter(|way| !way.is_empty()) else { return Ok(None) };
        let ((link, rest), links) = (way.split_once('/').unwrap_or((way, "")), self.children.states());
        let Some((child, ..)) = links.iter().find(|(row, ..)| row.settings.name == link) else {
            // Users are told the zone's own name as the way to it.
            if way == self.settings.name {
                return Ok(None);
            }
            let hint = suggest(link, links.iter().map(|(row, ..)| row.settings.name.as_str()));
            // Not `unknown`, which a parent would take for trouble with its link.
            return Err(Fault::invalid(format!("zone `{}` has no child `{link}`", self.settings.name)).with_hint(hint));
        };
        let peer = self.peer(&child.id, link, &caller.via, caller.project.as_deref()).await?.serving(caller);
        Ok(Some(Peer { client: peer.client.toward(rest), ..peer }))
    }

    /// This zone and all below it.
    pub async fn info(&self) -> Reply<Info> {
        self.reload_ledger().await?;
        let (id, name, summary) = (self.id().to_owned(), self.settings.name.clone(), self.host_index.summary());
        let known = self.children.known.lock();
        let branches = known.iter().map(|it| &it.branch).filter(|_| self.settings.enable_zone_routing);
        let links = branches.clone().map(|branch| branch.link().clone()).collect();
        let (statics, trouble) = (self.settings.capabilities.clone(), self.site_trouble());
        let own = Node { id: id.clone(), name: name.clone(), statics, summary, room: self.own_room(), trouble, links };
        let nodes = merge(&own, branches.map(|branch| (branch.link().online, branch.nodes())));
        drop(known);
        let (hosts, all) = roll_up(&nodes);
        Ok(Info { id, name, hosts, capabilities: all.into_iter().map(|(key, it)| (key, it.into())).collect(), nodes })
    }
}
