//! Lists the hosts of this zone, or of one below it.

use glebe_placement::{Resources, Room, Stock};

use super::{Caller, Zone};
use crate::api::{DEFAULT_PROJECT, Host, Page, Paging, Reply};
use crate::settings::Kind;
use crate::store::Traits;

impl Zone {
    pub async fn hosts(&self, caller: &Caller, paging: &Paging) -> Reply<Page<Host>> {
        match self.toward(caller).await? {
            Some(peer) => peer.client.hosts(paging).await.map_err(|fault| peer.relay(fault)),
            None => paging.cut(self.own_hosts().await?, |host| &host.id),
        }
    }

    pub(super) async fn own_hosts(&self) -> Reply<Vec<Host>> {
        self.reload_ledger().await?;
        let mut hosts = self.host_index.each(|host_entry, host, free_disk| Host {
            room: Some(self.room_of(host)),
            free_disk: Some(free_disk),
            ..self.shown_host(&host_entry.id, &host_entry.traits)
        });
        for (id, traits) in self.store.lapsed_hosts().await? {
            let is_listed = |host: &Host| host.id == id || (traits.site.is_none() && host.name == traits.name);
            if !hosts.iter().any(is_listed) {
                hosts.push(self.shown_host(&id, &traits));
            }
        }
        Ok(hosts)
    }

    pub(super) fn own_room(&self) -> Room {
        self.host_index.each(|_, host, _| self.room_of(host)).into_iter().sum()
    }

    fn room_of(&self, host: &glebe_placement::Host) -> Room {
        let all = self.overcommitted(Resources { cpus: host.cpus, memory: host.memory, disk: 0 });
        let stock = |capacity: u64, free| Stock { capacity: capacity.max(free), free };
        Room { cpus: stock(all.cpus, host.free_cpus), memory: stock(all.memory, host.free_memory) }
    }

    fn shown_host(&self, id: &str, traits: &Traits) -> Host {
        let cluster = |_| self.naming(DEFAULT_PROJECT).public(Kind::Cluster, &traits.cluster.name).to_string();
        let Traits { name, site, cpus, memory, .. } = traits;
        let (id, name, cluster) = (id.into(), name.clone(), site.as_ref().map(cluster));
        Host { id, name, site: site.clone(), cluster, cpus: *cpus, memory: *memory, room: None, free_disk: None }
    }
}
