//! Tries what an engine has beside its API: the SDN provider and the image services. It writes nothing.

use std::time::Duration;

use futures_util::future::join_all;
use glebe_core::{Error, Result, Run};
use glebe_vm::ServiceCheck;
use reqwest::{Method, Url};

use super::Client;
use crate::Ovirt;

const PEER: &str = "the image service";
const PROBE_LIMIT: Duration = Duration::from_secs(10);
/// The engine names its image services only to a transfer, but their ports are fixed in its source.
const HOST_PORT: u16 = 54322;
const PROXY_PORT: u16 = 54323;

impl Ovirt {
    pub(crate) async fn try_services(&self, run: &Run) -> Vec<ServiceCheck> {
        let mut checks = self.client.try_sdn(run).await;
        checks.push(self.try_image_services(run).await);
        checks
    }

    /// An upload goes to a host of the engine's choice, or else through the proxy.
    async fn try_image_services(&self, run: &Run) -> ServiceCheck {
        let hosts = match self.host_list(run).await {
            Ok(hosts) => hosts,
            Err(error) => return ServiceCheck::tried(PEER, Err::<(), _>(error)),
        };
        let hosts = hosts.iter().filter(|host| host.status.as_deref() == Some("up"));
        // A name in that domain is, by definition, nobody's.
        let hosts = hosts.filter_map(|host| host.address.as_deref()).filter(|address| !address.ends_with(".invalid"));
        let direct = join_all(hosts.map(|address| self.client.knock(address, HOST_PORT))).await;
        let count = direct.len();
        let mut faults: Vec<_> = direct.into_iter().filter_map(Result::err).collect();
        if count > 0 && faults.is_empty() {
            return ServiceCheck::tried(format!("{PEER} of every host that is up ({count})"), Ok(()));
        }
        if let Some(engine) = self.client.endpoint.own_host() {
            match self.client.knock(engine, PROXY_PORT).await {
                Ok(()) => return ServiceCheck::tried(format!("{PEER} at {engine}:{PROXY_PORT}"), Ok(())),
                Err(error) => faults.insert(0, error),
            }
        }
        if faults.is_empty() {
            return ServiceCheck::untried(PEER, "its address shows only in a transfer");
        }
        let reasons: Vec<_> = faults.iter().take(4).map(Error::chain).collect();
        let error = Error::failed(reasons.join("; and ")).with_hint(format!(
            "Only uploads need it. This machine must reach port {HOST_PORT} of the hosts or port {PROXY_PORT} of the \
             engine, and `ca_file` must cover their certificates."
        ));
        ServiceCheck::tried(PEER, Err::<(), _>(error))
    }
}

impl Client {
    /// Asks an image service what it can do, which takes no ticket. A refusal shows as well that it is there.
    async fn knock(&self, host: &str, port: u16) -> Result<()> {
        let host = if host.parse::<std::net::Ipv6Addr>().is_ok() { format!("[{host}]") } else { host.to_owned() };
        let url = Url::parse(&format!("https://{host}:{port}/images/*"))
            .map_err(|error| Error::failed(format!("`{host}` is no address")).caused_by(error))?;
        let request = self.http.request(Method::OPTIONS, url.clone()).timeout(PROBE_LIMIT);
        match self.exchange_with(PEER, url.authority(), request, &[]).await?.0.as_u16() {
            200..=299 | 403 => Ok(()),
            status => Err(Error::failed(format!("{PEER} at {} answered {status}", url.authority()))),
        }
    }
}
