//! Learns the hosts of the zone's own sites, and corrects the ledger by what really runs there.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use glebe_core::Result;
use glebe_placement::{Capabilities, Request, Resources, Standing, Value, Verdict, key};
use glebe_vm::{Filter, HostOffer, LocalSite, Site, Summary};
use tokio::time::sleep;

use super::host_index::host_id;
use super::residents::OwnSite;
use super::{Zone, reading};
use crate::api::DEFAULT_PROJECT;
use crate::settings::Kind;
use crate::store::{ClaimRow, HostRow, Place, Record, Refusal, Resident, Spot, Stored, Traits, after, now};

const SHORTEST_LIFE: Duration = Duration::from_secs(15);
/// For all requests of one survey together. Each has a limit of its own.
const SURVEY_LIMIT: Duration = Duration::from_secs(300);

/// What a guest takes of its host now.
fn usage(vm: &Summary) -> Resources {
    Resources { cpus: vm.hardware.cpus().into(), memory: vm.hardware.memory.0, disk: 0 }
}

fn spot_of(site: &str, offer: &HostOffer) -> (String, String) {
    (host_id(Some(site), &offer.named.name), format!("{site}/{}", offer.cluster.data_center.id))
}

impl Zone {
    /// What claims may have of a host that really has `real`.
    pub(super) fn overcommitted(&self, real: Resources) -> Resources {
        let (ratios, times) = (self.settings.ratios, |amount: u64, ratio: f64| (amount as f64 * ratio) as u64);
        Resources {
            cpus: times(real.cpus, ratios.cpu),
            memory: times(real.memory, ratios.memory),
            disk: times(real.disk, ratios.disk),
        }
    }

    /// Surveys one site, and notes for callers and the log how that went.
    pub(super) async fn survey(&self, own: &OwnSite) -> Result<()> {
        let outcome = tokio::select! {
            outcome = Box::pin(self.read_site(own)) => outcome,
            never = self.keep_hosts(own) => match never {},
        };
        let trouble = match &outcome {
            Ok(()) => None,
            Err(error) => Some(match self.store.check().await {
                Ok(()) => format!("its site `{}` does not answer: {}", own.name(), error.chain()),
                Err(ailment) => ailment.words().into(),
            }),
        };
        match (std::mem::replace(&mut *own.trouble.lock(), trouble.clone()), trouble) {
            (Some(_), None) => tracing::info!(site = own.name(), "a site answers again"),
            (earlier, Some(reason)) if earlier.as_ref() != Some(&reason) => {
                tracing::error!(site = own.name(), reason, "a site cannot be surveyed");
            }
            _ => {}
        }
        outcome
    }

    fn host_life(&self) -> Duration {
        self.settings.report_life().max(SHORTEST_LIFE)
    }

    /// A site that is only slow keeps its hosts while it is being surveyed.
    async fn keep_hosts(&self, own: &OwnSite) -> Infallible {
        loop {
            sleep(self.host_life() / 5).await;
            if own.trouble.lock().is_none() {
                self.store.extend_hosts(&host_id(Some(own.name()), ""), after(self.host_life())).await.ok();
            }
        }
    }

    /// Why none of the zone's own hosts takes `request`.
    pub(super) fn explain_own(&self, request: &Request) -> Verdict {
        let verdict = self.host_index.explain(request);
        let trouble = self.site_trouble().filter(|_| verdict.standing > Standing::Offline);
        trouble.map_or(verdict, |reason| Verdict::here(Standing::Offline, reason))
    }

    pub(super) fn site_trouble(&self) -> Option<String> {
        self.sites.iter().find_map(|site| site.trouble.lock().clone())
    }

    async fn read_site(&self, own: &OwnSite) -> Result<()> {
        let (site, run) = (own.connected().await?, reading().with_limit(SURVEY_LIMIT));
        // Read before the site is, so that no correction can undo what a job has done since.
        let claims = self.store.used_claims().await?;
        let busy: HashSet<_> = self.store.running_jobs().await?.into_iter().map(|job| job.vm).collect();
        let earlier = self.residents_of(own, site).await?;
        let roster = self.roster().await?;
        let everything = Filter { is_rough: true, ..Filter::default() };
        let (mut offers, vms) = tokio::try_join!(site.offers(&run), site.list(&run, &everything))?;
        let (private, vms) = (self.private_volumes(own.name(), site, &run).await?, Arc::new(vms));
        offers.iter_mut().for_each(|offer| offer.templates.retain(|template| !private.contains(&template.id)));
        *own.surveyed.lock() = Some(Arc::clone(&vms));
        for (vm, record) in
            vms.iter().filter_map(|vm| Some((vm, roster.find(vm)?))).filter(|(_, it)| !busy.contains(&it.id))
        {
            self.keep_track(own, vm, record).await;
        }
        let later = self.residents_of(own, site).await?;

        // A platform may boot a new VM before its id is written, and its claim counts it already.
        let ours: HashSet<_> =
            earlier.values().chain(later.values()).map(|it| it.local_id.as_ref().unwrap_or(&it.local_name)).collect();
        let mut foreign = HashMap::<_, Resources>::new();
        for (host, vm) in vms
            .iter()
            .filter(|vm| !ours.contains(&vm.id) && !ours.contains(&vm.name))
            .filter_map(|vm| Some((vm.host.as_ref()?, vm)))
        {
            let sum = foreign.entry(&host.id).or_default();
            *sum = sum.zip(usage(vm), u64::saturating_add);
        }
        let row = |offer: &HostOffer| {
            self.host_row(own, site, offer, foreign.get(&offer.named.id).copied().unwrap_or_default())
        };
        let mut rows: Vec<_> = offers.iter().map(row).collect();
        rows.sort_by(|a, b| a.id.cmp(&b.id));
        self.store.put_hosts(&rows).await?;

        let (vms, offers): (HashMap<_, _>, HashMap<_, _>) =
            (vms.iter().map(|vm| (&vm.id, vm)).collect(), offers.iter().map(|it| (&it.named.id, it)).collect());
        for claim in claims.into_iter().filter(|claim| !busy.contains(&claim.id)) {
            let Some(local_id) = earlier.get(&claim.id).and_then(|resident| resident.local_id.as_ref()) else {
                continue;
            };
            let vm = vms.get(local_id);
            let spot = vm.and_then(|vm| offers.get(&vm.host.as_ref()?.id)).map(|offer| spot_of(own.name(), offer));
            // What is staged stays reserved. A VM that has vanished takes nothing.
            let floor = if vm.is_some_and(|vm| vm.reboot_required) {
                Resources { disk: 0, ..claim.size }
            } else {
                Resources::default()
            };
            let size = vm.map(|vm| usage(vm).zip(floor, u64::max)).unwrap_or_default();
            let way_home = || self.way_home(own.name(), &claim, &vm?.cluster.id);
            let spot = spot.map(|(id, pool)| Spot::Host { id, pool }).or_else(way_home);
            match self.correct(claim, spot, size).await {
                Err(Refusal::Overtaken) => {}
                other => other.map(drop)?,
            }
        }
        // So that the ledger has a new site's hosts before the zone's first request.
        Ok(self.reload_ledger().await?)
    }

    /// Notes what has happened to a VM behind the zone's back: a new name, or a migration from another of its sites.
    async fn keep_track(&self, own: &OwnSite, vm: &Summary, record: &Record) {
        let Place::Here(resident) = &record.place else { return };
        if resident.local_id.is_none() {
            return;
        }
        if resident.site == own.name() {
            let naming = self.naming_of(record, resident);
            self.note_name(record, naming.public_name(&vm.name), Some(&vm.name), true).await;
        } else if let Ok(home) = self.home(record).await {
            self.look_at(&home).await.ok();
        }
    }

    /// Records where a VM really is and what it takes. While its group has another claim on that host, it stays put.
    pub(super) async fn correct(&self, claim: ClaimRow, spot: Option<Spot>, size: Resources) -> Stored<ClaimRow> {
        let mut right = ClaimRow { spot: spot.unwrap_or_else(|| claim.spot.clone()), size, ..claim.clone() };
        if right.spot != claim.spot {
            match self.store.change_claim(&mut right, true).await {
                Err(Refusal::Overtaken) => right.spot = claim.spot.clone(),
                moved => return moved.map(|()| right),
            }
        }
        if right != claim {
            self.store.change_claim(&mut right, true).await?;
        }
        Ok(right)
    }

    /// By their ids in the zone. One that was made under an identity which `--moved-from` accepts gets the new one.
    pub(super) async fn residents_of(&self, own: &OwnSite, site: &LocalSite) -> Stored<HashMap<String, Resident>> {
        let mut found = HashMap::new();
        for mut record in self.store.residents().await? {
            let Some(resident) =
                record.resident().filter(|it| it.site == own.name() && self.is_home(site, it)).cloned()
            else {
                continue;
            };
            if !site.is_known_as(&resident.identity) {
                let rehome = |resident: &mut Resident| site.identity().clone_into(&mut resident.identity);
                self.store.amend(&record.id, |record| record.resident().map(rehome).is_some()).await?;
            }
            found.insert(record.id, resident);
        }
        Ok(found)
    }

    fn host_row(&self, own: &OwnSite, site: &LocalSite, offer: &HostOffer, foreign: Resources) -> HostRow {
        let naming = self.naming(DEFAULT_PROJECT);
        let public = |kind, names: &[String]| Value::words(names.iter().map(|name| naming.public(kind, name)));
        let real = Resources { cpus: offer.cpus, memory: offer.memory.0, disk: offer.disk.0 };
        let numbers = [(key::CPU, real.cpus), (key::MEMORY, real.memory), (key::DISK, real.disk)];
        let numbers = numbers.into_iter().chain(offer.link_speed.map(|speed| (key::LINK_SPEED, speed)));
        let words = [
            (key::HOST, Value::words([&offer.named.name])),
            (key::CLUSTER, Value::words([naming.public(Kind::Cluster, &offer.cluster.named.name)])),
            (key::HYPERVISOR, Value::words([offer.hypervisor])),
            (key::PLATFORM, Value::words([site.rules().platform])),
            (
                key::TEMPLATE,
                public(Kind::Template, &offer.templates.iter().map(|it| it.name.clone()).collect::<Vec<_>>()),
            ),
            (key::NETWORK, public(Kind::Network, &offer.networks)),
        ];
        let all = numbers.map(|(key, number)| (key, Value::Number(number as f64))).chain(words);
        let traits = Traits {
            name: offer.named.name.clone(),
            site: Some(own.name().into()),
            cluster: offer.cluster.named.clone(),
            cpus: real.cpus,
            memory: real.memory,
            capabilities: Capabilities(all.map(|(key, value)| (key.to_owned(), value)).collect()),
        };
        let promised = if offer.is_quota { real } else { self.overcommitted(real) };
        let ((id, pool), room) = (spot_of(own.name(), offer), promised.zip(foreign, u64::saturating_sub));
        HostRow { id, pool, traits, room, expires_at: if offer.is_up { after(self.host_life()) } else { now() } }
    }
}
