//! The hosts of all sites in a tree of zones. Each is called by the way to it, as `eu/host1`.

use futures_util::future::join_all;
use glebe_core::text::{quoted_list, suggest};
use glebe_core::{Error, Result, Run};
use glebe_placement::ways;
use glebe_vm::{HostSummary, Outcome};

use super::following::{new_id, outcome_of};
use super::{RemoteSite, read};
use crate::Client;
use crate::api::{Operation, OperationRequest};

fn joined(way: &str, name: &str) -> String {
    if way.is_empty() { name.into() } else { format!("{way}/{name}") }
}

impl RemoteSite {
    /// By the way to each zone, what it says.
    async fn hosts_by_way(&self, run: &Run) -> Result<Vec<(String, Result<Vec<HostSummary>>)>> {
        let all = ways(&read(run, || self.client.info()).await??.nodes).into_iter().chain([String::new()]);
        let ask = |way: String| async move {
            let hosts = self.client.toward(&way).site_hosts().await.map_err(Error::from);
            (way, hosts)
        };
        Ok(join_all(all.map(ask)).await)
    }

    pub(super) async fn all_hosts(&self, run: &Run) -> Result<Vec<HostSummary>> {
        let mut all = Vec::new();
        for (way, hosts) in self.hosts_by_way(run).await? {
            all.extend(hosts?.into_iter().map(|host| HostSummary { name: joined(&way, &host.name), ..host }));
        }
        all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    }

    /// The zone that has the host, and what that calls it. A bare name will do if no other host can have it.
    pub(super) async fn host_named(&self, run: &Run, name: &str) -> Result<(Client, String)> {
        let (mut all, mut silence) = (Vec::new(), Ok(()));
        for (way, hosts) in self.hosts_by_way(run).await? {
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
            [] => Err(Error::invalid(format!("there is no host `{name}`")).with_hint(suggest(name, all.iter().map(|it| it.0.as_str())))),
            several => Err(Error::invalid(format!("{} hosts are called `{name}`", several.len()))
                .with_hint(format!("Choose one of {}.", quoted_list(several.iter().map(|it| &it.0))))),
        }
    }

    pub(super) async fn operate(&self, run: &Run, host: &str, operation: impl FnOnce(String) -> Operation) -> Outcome<String> {
        let ((client, host), id) = (self.host_named(run, host).await?, new_id());
        let request = OperationRequest { operation: operation(host), timeout: Some(run.limit().as_secs_f64()) };
        outcome_of(&client, run, || client.put_operation(&id, &request)).await?.into_result()
    }
}
