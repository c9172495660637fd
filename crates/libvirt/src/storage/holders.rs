//! What uses a volume on one host: its domains, and the volumes that are layers on it.

use std::time::Duration;

use futures_util::future::try_join_all;
use futures_util::try_join;
use glebe_core::text::quoted_list;
use glebe_core::{Error, Result, Run};
use tokio::time::Instant;

use super::is_glebes_own;
use crate::domain::Domain;
use crate::domain::disks::file_name;
use crate::host::Host;
use crate::rpc::VolumeRef;
use crate::shared::Age;

/// A volume is given its base when it is made, so only new ones need describing at each look.
const BASE_HOLDS_FOR: Duration = Duration::from_secs(60);

pub(crate) struct Layer {
    name: String,
    base: String,
}

impl Host<'_> {
    async fn read_layers(self, run: &Run) -> Result<Vec<Layer>> {
        let handles = self.volume_handles(run, Age::Fresh).await?;
        self.readings.bases.lock().retain(|_, (at, _)| at.elapsed() < BASE_HOLDS_FOR);
        let base_of = async |handle: &VolumeRef| {
            if let Some((_, base)) = self.readings.bases.lock().get(&handle.key) {
                return Ok(base.clone());
            }
            let Some(volume) = self.describe_volume(run, handle.clone()).await? else { return Ok(None) };
            let base = if volume.base.is_some() { self.with_true_format(run, volume).await?.base } else { None };
            self.readings.bases.lock().insert(handle.key.clone(), (Instant::now(), base.clone()));
            Ok::<_, Error>(base)
        };
        let users: Vec<_> = handles.iter().filter(|handle| !is_glebes_own(&handle.name)).collect();
        let bases = try_join_all(users.iter().map(|handle| base_of(handle)).collect::<Vec<_>>()).await?;
        Ok(users
            .iter()
            .zip(bases)
            .filter_map(|(it, base)| Some(Layer { name: it.name.clone(), base: base? }))
            .collect())
    }

    /// The names of the volumes that are layers on this one.
    async fn layers_on(self, run: &Run, path: &str, age: Age) -> Result<Vec<String>> {
        // A pool learns what a volume is a layer on when it makes it, or scans it.
        if let Some(pool) = self.running_pools(run, age).await?.iter().find(|pool| pool.would_hold(path)) {
            self.rescan(run, pool, age).await?;
        }
        let layers = self.readings.layers.get(age, Box::pin(self.read_layers(run))).await?;
        Ok(layers.iter().filter(|layer| layer.base == path).map(|layer| layer.name.clone()).collect())
    }

    pub(crate) async fn holders_here(
        self,
        run: &Run,
        path: &str,
        own: Option<&Domain>,
        age: Age,
    ) -> Result<Vec<String>> {
        let (domains, mut holders) = try_join!(self.domains(run, age), self.layers_on(run, path, age))?;
        for domain in domains.iter().filter(|it| own.is_none_or(|own| own.handle.uuid != it.handle.uuid)) {
            let namesakes: Vec<_> = domain.sources().filter(|source| file_name(source) == file_name(path)).collect();
            for source in namesakes {
                // Links cannot be followed from here, so a file of this name that is no other volume may be this one.
                if source == path || self.listed_volume(run, &source).await?.is_none_or(|other| other.path == path) {
                    holders.push(domain.name().to_owned());
                    break;
                }
            }
        }
        Ok(holders)
    }

    pub(crate) async fn check_is_no_base(self, run: &Run, path: &str, age: Age) -> Result<()> {
        if age == Age::Recent && self.layers_on(run, path, age).await?.is_empty() {
            return Ok(());
        }
        match self.layers_on(run, path, Age::Fresh).await?.as_slice() {
            [] => Ok(()),
            layers => {
                Err(Error::refused(format!("{path} lies beneath {}, so it must not change.", quoted_list(layers))))
            }
        }
    }
}
