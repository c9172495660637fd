//! The hosts of all sites in a tree of zones. Each is called by the way to it, as `eu/host1`.

use glebe_core::text::{quoted_list, suggest};
use glebe_core::{Error, Result, Run};
use glebe_vm::{HostSummary, Outcome};

use super::RemoteSite;
use super::following::operate;
use crate::Client;
use crate::api::Operation;

fn joined(way: &str, name: &str) -> String {
    if way.is_empty() { name.into() } else { format!("{way}/{name}") }
}

impl RemoteSite {
    pub(super) async fn all_hosts(&self, run: &Run) -> Result<Vec<HostSummary>> {
        let mut all = Vec::new();
        for (way, hosts) in self.ask_each_zone(run, |zone| async move { zone.site_hosts().await }).await? {
            all.extend(hosts?.into_iter().map(|host| HostSummary { name: joined(&way, &host.name), ..host }));
        }
        all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    }

    /// The zone that has the host, and what that calls it. A bare name will do if no other host can have it.
    pub(super) async fn host_named(&self, run: &Run, name: &str) -> Result<(Client, String)> {
        let (mut all, mut silence) = (Vec::new(), Ok(()));
        for (way, hosts) in self.ask_each_zone(run, |zone| async move { zone.site_hosts().await }).await? {
            let hosts = hosts.map_err(|error| silence = Err(error)).unwrap_or_default();
            all.extend(hosts.into_iter().map(|host| (joined(&way, &host.name), way.clone(), host.name)));
        }
        let mut found: Vec<_> = all.iter().filter(|(whole, ..)| whole == name).collect();
        if found.is_empty() {
            silence?;
            found = all.iter().filter(|(whole, ..)| whole.ends_with(&format!("/{name}"))).collect();
        }
        match found.as_slice() {
            [(_, way, local)] => Ok((self.client.toward(way), local.clone())),
            [] => Err(Error::invalid(format!("there is no host `{name}`"))
                .with_hint(suggest(name, all.iter().map(|it| it.0.as_str())))),
            several => Err(Error::invalid(format!("{} hosts are called `{name}`", several.len()))
                .with_hint(format!("Choose one of {}.", quoted_list(several.iter().map(|it| &it.0))))),
        }
    }

    pub(super) async fn operate(
        &self,
        run: &Run,
        host: &str,
        operation: impl FnOnce(String) -> Operation,
    ) -> Outcome<String> {
        let (client, host) = self.host_named(run, host).await?;
        operate(&client, run, operation(host)).await
    }
}
