//! Hosts, the storage that they share, and what their services report.

use std::collections::BTreeMap;

use glebe_placement::{Capabilities, Resources};
use glebe_vm::Named;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use sqlx::{query, query_as};

use super::{Store, Stored, amount, from_json, now, to_json, unsigned};

/// Claims wait for the hosts of one transaction, so it is kept short.
const HOSTS_AT_ONCE: usize = 50;

/// What a host is, whatever is claimed of it.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Traits {
    pub name: String,
    /// Missing for a host that only reports, and so runs no VMs of the zone's.
    pub site: Option<String>,
    /// By the site's own name.
    pub cluster: Named,
    pub cpus: u64,
    pub memory: u64,
    pub capabilities: Capabilities,
}

/// A host. `room` is what claims may have in all when it is written, and what is left of that when it is read.
#[derive(Debug)]
pub(crate) struct HostRow<T = Traits> {
    pub id: String,
    pub pool: String,
    pub traits: T,
    pub room: Resources,
    pub expires_at: i64,
}

impl HostRow<String> {
    pub fn traits(&self) -> Stored<Traits> {
        from_json(&self.traits, "host")
    }
}

impl Store {
    pub async fn put_hosts(&self, hosts: &[HostRow]) -> Stored<()> {
        for chunk in hosts.chunks(HOSTS_AT_ONCE) {
            let mut change = self.pool.begin().await?;
            for host in chunk {
                query(
                    "INSERT INTO hosts (id, pool, traits, expires_at, cpus, memory) VALUES ($1, $2, $3, $4, $5, $6)
                     ON CONFLICT (id) DO UPDATE SET pool = $2, traits = $3, expires_at = $4, cpus = $5, memory = $6",
                )
                .bind(&host.id)
                .bind(&host.pool)
                .bind(to_json(&host.traits)?)
                .bind(host.expires_at)
                .bind(amount(host.room.cpus))
                .bind(amount(host.room.memory))
                .execute(&mut *change)
                .await?;
            }
            let pools: BTreeMap<_, _> = chunk.iter().map(|host| (&host.pool, host.room.disk)).collect();
            for (pool, disk) in pools {
                let put =
                    query("INSERT INTO pools (id, disk) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET disk = $2");
                put.bind(pool).bind(amount(disk)).execute(&mut *change).await?;
            }
            change.commit().await?;
        }
        Ok(())
    }

    /// Lets those hosts that take claims now, and whose ids begin with `prefix`, do so for longer.
    pub async fn extend_hosts(&self, prefix: &str, expires_at: i64) -> Stored<()> {
        let extend = query(
            "UPDATE hosts SET expires_at = $2 WHERE SUBSTR(id, 1, LENGTH($1)) = $1 AND expires_at > $3 AND expires_at < $2",
        );
        Ok(extend.bind(prefix).bind(expires_at).bind(now()).execute(&self.pool).await.map(drop)?)
    }

    /// The hosts that take claims now, in the order of their ids. Their traits are left as text, to be parsed once.
    pub async fn hosts(&self) -> Stored<Vec<HostRow<String>>> {
        let rows: Vec<(String, String, String, i64, i64, i64, i64)> = query_as(
            "SELECT hosts.id, pool, traits, expires_at, cpus - used_cpus, memory - used_memory, disk - used_disk
             FROM hosts JOIN pools ON pools.id = pool WHERE expires_at > $1 ORDER BY hosts.id",
        )
        .bind(now())
        .fetch_all(&self.pool)
        .await?;
        let host = |(id, pool, traits, expires_at, cpus, memory, disk)| {
            let room = Resources { cpus: unsigned(cpus), memory: unsigned(memory), disk: unsigned(disk) };
            HostRow { id, pool, traits, room, expires_at }
        };
        Ok(rows.into_iter().map(host).collect())
    }

    /// The hosts that take no claims now, each with its id.
    pub async fn lapsed_hosts(&self) -> Stored<Vec<(String, Traits)>> {
        let read = query_as("SELECT id, traits FROM hosts WHERE expires_at <= $1").bind(now());
        let rows: Vec<(String, String)> = read.fetch_all(&self.pool).await?;
        rows.into_iter().map(|(id, traits)| Ok((id, from_json(&traits, "host")?))).collect()
    }

    /// The pool of a host, also of one that takes no claims now.
    pub async fn pool_of(&self, host: &str) -> Stored<Option<String>> {
        let rows = query_as("SELECT pool FROM hosts WHERE id = $1").bind(host).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().next().map(|(pool,)| pool))
    }

    pub async fn put_report(
        &self,
        host: &str,
        service: &str,
        capabilities: &Capabilities,
        expires_at: i64,
    ) -> Stored<()> {
        let put = query(
            "INSERT INTO reports VALUES ($1, $2, $3, $4)
             ON CONFLICT (host, service) DO UPDATE SET capabilities = $3, expires_at = $4",
        );
        put.bind(host).bind(service).bind(to_json(capabilities)?).bind(expires_at).execute(&self.pool).await?;
        Ok(())
    }

    /// Each report that still counts, as its host's name and the text of its capabilities.
    pub async fn reports(&self) -> Stored<Vec<(String, String)>> {
        let read = query_as("SELECT host, capabilities FROM reports WHERE expires_at > $1 ORDER BY host, service");
        Ok(read.bind(now()).fetch_all(&self.pool).await?)
    }

    /// Drops the reports, and the hosts without claims, that had expired by `cutoff`.
    pub async fn prune_hosts(&self, cutoff: i64) -> Stored<()> {
        query("DELETE FROM reports WHERE expires_at < $1").bind(cutoff).execute(&self.pool).await?;
        let idle = query("DELETE FROM hosts WHERE expires_at < $1 AND used_cpus = 0 AND used_memory = 0");
        idle.bind(cutoff).execute(&self.pool).await?;
        Ok(())
    }
}

/// Reads what [`Store::reports`] returns.
pub(crate) fn reported(text: &str) -> Stored<Capabilities> {
    from_json(text, "report")
}
