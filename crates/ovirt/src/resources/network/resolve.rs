//! Decides which data center and which clusters a network belongs to.

use glebe_core::text::quoted_list;
use glebe_vm::catalog::{Cluster, Entry};
use glebe_vm::{Named, Reference};

use super::{Network, NetworkSpec};
use crate::resources::object::{choose, complete, reference_to};
use crate::resources::{EngineRun, Failure, Object, Outcome, Stage};

#[derive(Clone)]
struct DataCenter(Named);

impl Entry for DataCenter {
    const KIND: &'static str = "data center";

    fn named(&self) -> &Named {
        &self.0
    }

    fn distinction(&self) -> Option<String> {
        None
    }
}

pub(super) async fn resolve(
    engine: EngineRun<'_>,
    spec: &mut NetworkSpec,
    have: Option<&Network>,
    stage: Stage,
) -> Outcome<()> {
    let all: Vec<_> = engine.engine.data_centers(engine.run).await?.iter().cloned().map(DataCenter).collect();
    let clusters = engine.engine.cluster_list(engine.run).await?;
    let by_name = |name| choose(&clusters, &Reference::by_name(name), "", "clusters");
    let listed: Vec<Cluster> = spec.clusters.iter().flatten().map(by_name).collect::<Outcome<_>>()?;

    let given = spec.data_center.as_ref().map(|wanted| choose(&all, wanted, "", "data_center")).transpose()?;
    let mut home = given
        .map(|given| given.0)
        .or_else(|| have.map(|have| have.heading.place.clone()))
        .or_else(|| listed.first().map(|cluster| cluster.data_center.clone()))
        .or_else(|| all.first().filter(|_| all.len() == 1).map(|only| only.0.clone()));

    let is_linked = spec.physical.is_some();
    let mut physical = None;
    if is_linked {
        let mut networks = Network::headings(engine).await?;
        networks.retain(|network| home.as_ref().is_none_or(|home| home.id == network.place.id));
        physical = complete::<Network>(&mut spec.physical, networks, "physical_network", stage)?;
        home = home.or_else(|| physical.as_ref().map(|physical| physical.place.clone()));
    }

    let Some(home) = home else {
        let hint = format!("Set `data_center` to one of {}.", quoted_list(all.iter().map(|each| &each.0.name)));
        let may_turn_up = stage == Stage::Draft || is_linked;
        return if may_turn_up {
            Ok(())
        } else {
            Err(Failure::at("data_center", "its data center is not clear", hint))
        };
    };
    if let Some(stray) = listed.iter().find(|cluster| cluster.data_center.id != home.id) {
        let message = format!("cluster `{}` is not in data center `{}`", stray.named.name, home.name);
        return Err(Failure::at("clusters", message, "A network belongs to one data center."));
    }
    spec.data_center = Some(reference_to(&home));

    if have.is_none() && spec.clusters.is_none() {
        let at_home = clusters.iter().filter(|cluster| cluster.data_center.id == home.id);
        let defaults = match physical {
            Some(physical) => engine.clusters_with(&physical).await?,
            None => at_home.map(|cluster| cluster.named.clone()).collect(),
        };
        spec.clusters = Some(defaults.into_iter().map(|cluster| cluster.name).collect());
    }
    Ok(())
}
