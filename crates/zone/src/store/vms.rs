//! The index of VMs: for each, the site or the child that has it.
//!
//! Invariant: a row changes only by a write that names the revision it was read at.

use std::collections::HashSet;

use glebe_placement::Capabilities;
use glebe_vm::{Reference, Vm};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use sqlx::{query, query_as};

use super::{ClaimRow, Lease, Line, Refusal, Store, Stored, Task, amount, changed, from_json, now, to_json, unsigned};

/// A late copy of a request is seconds old, not this many attempts.
const TICKETS_KEPT: usize = 32;
const MOST_AMENDMENTS: usize = 20;

/// What a zone knows of one VM id.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub id: String,
    pub project: String,
    /// Empty if it is gone.
    pub name: String,
    /// The name that a job is to give it. It holds both until that is decided.
    pub next_name: Option<String>,
    pub place: Place,
    /// The ticket that it came under, if a parent sent it.
    pub ticket: Option<String>,
    /// The tickets of parents' attempts that have been answered. None of them may make the VM again.
    pub spent: Vec<String>,
    /// 0 until it is stored.
    pub revision: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Place {
    Here(Box<Resident>),
    Below(Route),
    /// Deleted, or never made. Its last jobs can still be asked for along the route.
    Gone(Option<Route>),
}

/// A VM on one of the zone's own sites.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Resident {
    pub site: String,
    /// The site's identity. On any other, the VM would look deleted.
    pub identity: String,
    pub cluster_id: String,
    pub local_name: String,
    /// Written before its mark is removed. Until then it can be found by name.
    pub local_id: Option<String>,
    pub template: Option<Reference>,
    pub anti_affinity: Option<String>,
    /// Whether its maker has yet to confirm that it knows the id.
    pub is_provisional: bool,
    /// The state that began it, if that named itself.
    pub owner: Option<String>,
    /// What `delete_protected` was last asked to be. The platform learns that only when the VM is finished.
    pub is_guarded: bool,
    /// A request to make it went unanswered, and may take effect until then.
    pub in_doubt_until: i64,
    /// How it looked after the copy of its template, kept while a creation may take it up.
    pub born: Option<Vm>,
    /// The ids of the disks that it owns.
    pub owned_disks: Vec<String>,
    /// Its creation was cut short before its id was written, and may have been finished without a record of that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_interrupted: bool,
    /// Whether it existed before the zone took it in.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_adopted: bool,
    /// A name that it is to get, and what its site is to call it then.
    pub next_names: Option<(String, String)>,
    /// What its site calls its `anti_affinity` group, if not `PROJECT.GROUP`.
    pub local_group: Option<String>,
    /// What only some hosts may meet.
    pub host_needs: Option<HostNeeds>,
}

/// The requirements that a VM is held to wherever it runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct HostNeeds {
    pub requires: Vec<String>,
    /// What held for a host that did not say otherwise.
    pub statics: Capabilities,
    /// The cluster in which it is held to them, and the names of the hosts that met them there.
    pub cluster_id: String,
    pub hosts: Vec<String>,
}

/// A VM that was sent to a child.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Route {
    /// The child's id, so that a link which is deleted and added again still leads to it.
    pub child: String,
    /// What the link was called.
    pub link: String,
    pub ticket: String,
    /// The id of the job that was sent with it.
    pub job: String,
    /// What that job was to do.
    pub digest: String,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stage {
    /// The child may or may not have it.
    Sending,
    /// The child has accepted a job after which it may be gone.
    Working,
    Settled,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
struct Detail {
    place: Place,
    next_name: Option<String>,
    ticket: Option<String>,
    spent: Vec<String>,
}

type Columns = (String, String, Option<String>, String, i64);

impl Record {
    /// An id that the zone has not heard of.
    pub fn unheard_of(id: &str, project: &str) -> Self {
        let (id, project) = (id.into(), project.into());
        Self {
            id,
            project,
            name: String::new(),
            next_name: None,
            place: Place::Gone(None),
            ticket: None,
            spent: Vec::new(),
            revision: 0,
        }
    }

    pub fn is_live(&self) -> bool {
        !matches!(self.place, Place::Gone(_))
    }

    pub fn resident(&mut self) -> Option<&mut Resident> {
        match &mut self.place {
            Place::Here(resident) => Some(resident),
            _ => None,
        }
    }

    pub fn spend(&mut self, ticket: &str) {
        self.spent.retain(|spent| spent != ticket);
        self.spent.insert(0, ticket.into());
        self.spent.truncate(TICKETS_KEPT);
    }

    fn read((id, project, name, detail, revision): Columns) -> Stored<Self> {
        let Detail { place, next_name, ticket, spent } = from_json(&detail, "record of a VM")?;
        Ok(Self { id, project, name: name.unwrap_or_default(), next_name, place, ticket, spent, revision })
    }

    /// `line` must be in a transaction.
    async fn write(&self, line: &mut Line) -> Stored<()> {
        let (local_name, route, is_unsettled) = match &self.place {
            // VMs that were there before may share a name, on two sites or in two data centers.
            Place::Here(resident) if resident.is_adopted => (Some(format!("/{}", self.id)), None, false),
            Place::Here(resident) => (Some(resident.local_name.clone()), None, resident.local_id.is_none()),
            Place::Below(route) => (None, Some(route), route.stage != Stage::Settled),
            Place::Gone(_) => (None, None, false),
        };
        let sql = match self.revision {
            0 => "INSERT INTO vms VALUES ($1, $2, $3, $4, $5, $6, $7, $8 + 1)",
            _ => {
                "UPDATE vms SET project = $2, name = $3, local_name = $4, child = $5, unsettled_since = $6, detail = $7,
                     revision = $8 + 1
                 WHERE id = $1 AND revision = $8"
            }
        };
        let Self { place, next_name, ticket, spent, .. } = self.clone();
        let write = query(sql)
            .bind(&self.id)
            .bind(&self.project)
            .bind(self.is_live().then_some(self.name.as_str()))
            .bind(local_name)
            .bind(route.map(|route| route.child.as_str()))
            .bind(is_unsettled.then(now))
            .bind(to_json(&Detail { place, next_name, ticket, spent })?)
            .bind(self.revision);
        changed(write.execute(&mut *line).await?)?;
        query("DELETE FROM names WHERE vm = $1").bind(&self.id).execute(&mut *line).await?;
        for name in [Some(&self.name), self.next_name.as_ref()].into_iter().flatten().filter(|_| self.is_live()) {
            query("INSERT INTO names VALUES ($1, $2, $3)")
                .bind(name)
                .bind(&self.project)
                .bind(&self.id)
                .execute(&mut *line)
                .await?;
        }
        Ok(())
    }
}

/// The rows that pass `$condition`, which takes the further arguments as its parameters.
macro_rules! records {
    ($store:expr, $condition:literal $(, $argument:expr)*) => {{
        let sql = concat!("SELECT id, project, name, detail, revision FROM vms WHERE ", $condition);
        let rows: Vec<Columns> = query_as(sql)$(.bind($argument))*.fetch_all(&$store.pool).await?;
        rows.into_iter().map(Record::read).collect::<Stored<Vec<_>>>()
    }};
}

impl Store {
    pub async fn vm(&self, id: &str) -> Stored<Option<Record>> {
        Ok(records!(self, "id = $1", id)?.pop())
    }

    /// The live VMs that hold this name, one at most in each project.
    pub async fn vms_named(&self, project: Option<&str>, name: &str) -> Stored<Vec<Record>> {
        records!(
            self,
            "id IN (SELECT vm FROM names WHERE name = $1 AND project = COALESCE($2, project))",
            name,
            project
        )
    }

    /// The live VMs whose ids come after `after`.
    pub async fn vms(&self, project: Option<&str>, after: &str, limit: usize) -> Stored<Vec<Record>> {
        let limit = amount(limit as u64);
        records!(
            self,
            "id > $1 AND name IS NOT NULL AND project = COALESCE($2, project) ORDER BY id LIMIT $3",
            after,
            project,
            limit
        )
    }

    /// The VMs on the zone's own sites.
    pub async fn residents(&self) -> Stored<Vec<Record>> {
        records!(self, "local_name IS NOT NULL")
    }

    /// The VM that the zone has made under this name on a site.
    pub async fn vm_called(&self, local_name: &str) -> Stored<Option<Record>> {
        Ok(records!(self, "local_name = $1", local_name)?.pop())
    }

    /// The VM that its site knows by this id.
    pub async fn vm_with_local_id(&self, local_id: &str) -> Stored<Option<Record>> {
        // The pattern only spares the parsing of other rows.
        let found = records!(self, "local_name IS NOT NULL AND detail LIKE $1", format!("%{local_id}%"))?;
        Ok(found
            .into_iter()
            .find(|it| matches!(&it.place, Place::Here(it) if it.local_id.as_deref() == Some(local_id))))
    }

    /// One of the VMs on the zone's own sites that are in this group.
    pub async fn member_of(&self, project: &str, group: &str) -> Stored<Option<Record>> {
        let members = records!(
            self,
            "local_name IS NOT NULL AND id IN (SELECT id FROM claims WHERE project = $1 AND anti_affinity = $2) LIMIT 1",
            project,
            group
        );
        Ok(members?.pop())
    }

    /// The ids of the live VMs from `first` to `last`.
    pub async fn ids_between(&self, first: &str, last: &str) -> Stored<HashSet<String>> {
        let read =
            query_as("SELECT id FROM vms WHERE id >= $1 AND id <= $2 AND name IS NOT NULL").bind(first).bind(last);
        Ok(read.fetch_all(&self.pool).await?.into_iter().map(|(id,)| id).collect())
    }

    /// The VMs that may not exist, and of which nothing has been written since `cutoff`.
    pub async fn unsettled(&self, cutoff: i64) -> Stored<Vec<Record>> {
        records!(self, "unsettled_since < $1 ORDER BY unsettled_since LIMIT 1000", cutoff)
    }

    pub async fn has_vms_outside(&self, child: &str, project: &str) -> Stored<bool> {
        let read = query("SELECT id FROM vms WHERE child = $1 AND project <> $2 LIMIT 1").bind(child).bind(project);
        Ok(!read.fetch_all(&self.pool).await?.is_empty())
    }

    /// By child id, how many VMs it has.
    pub async fn vms_by_child(&self) -> Stored<Vec<(String, u64)>> {
        let read = query_as("SELECT child, COUNT(*) FROM vms WHERE child IS NOT NULL GROUP BY child");
        Ok(read.fetch_all(&self.pool).await?.into_iter().map(|(child, count)| (child, unsigned(count))).collect())
    }

    pub async fn save(&self, record: &mut Record) -> Stored<()> {
        let mut change = self.pool.begin().await?;
        record.write(&mut change).await?;
        change.commit().await?;
        record.revision += 1;
        Ok(())
    }

    /// Rereads and rewrites a row until that succeeds. `edit` returns whether there is anything to write.
    pub async fn amend(&self, id: &str, edit: impl Fn(&mut Record) -> bool) -> Stored<Option<Record>> {
        for _ in 0..MOST_AMENDMENTS {
            let Some(mut record) = self.vm(id).await? else { return Ok(None) };
            match if edit(&mut record) { self.save(&mut record).await } else { Ok(()) } {
                Err(Refusal::Overtaken) => {}
                written => return written.map(|()| Some(record)),
            }
        }
        Err(Refusal::Overtaken)
    }

    /// Takes a new VM in: its row, its claim and the job that makes it, or none of them.
    pub async fn admit(&self, record: &Record, claim: &ClaimRow, task: &Task, lease: &Lease) -> Stored<()> {
        let mut change = self.pool.begin().await?;
        record.write(&mut change).await?;
        task.add(&mut change, lease).await?;
        claim.take_over(&mut change, false).await?;
        Ok(change.commit().await?)
    }

    /// Takes in a VM that exists, whether or not its host has room.
    pub async fn adopt(&self, record: &Record, claim: &ClaimRow) -> Stored<()> {
        let mut change = self.pool.begin().await?;
        record.write(&mut change).await?;
        claim.take_over(&mut change, true).await?;
        Ok(change.commit().await?)
    }

    /// Marks a VM as gone, and ends its claim with that.
    pub async fn mark_deleted(&self, record: &Record) -> Stored<()> {
        let route = match &record.place {
            Place::Below(route) | Place::Gone(Some(route)) => Some(route.clone()),
            _ => None,
        };
        let mut change = self.pool.begin().await?;
        Record { place: Place::Gone(route), ..record.clone() }.write(&mut change).await?;
        query("DELETE FROM claims WHERE id = $1 AND expires_at IS NULL").bind(&record.id).execute(&mut *change).await?;
        Ok(change.commit().await?)
    }
}
