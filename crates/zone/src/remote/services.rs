//! What a zone knows of the sites and zones below it, as checks of services.

use glebe_core::{Error, Result, Run};
use glebe_vm::ServiceCheck;

use super::{RemoteSite, read};

impl RemoteSite {
    pub(super) async fn try_services(&self, run: &Run) -> Result<Vec<ServiceCheck>> {
        let check = |service: String, fault: Option<&str>| {
            let failure = |fault| Error::failed(fault).with_hint("`glebe zone tree` shows where it is in the tree.");
            ServiceCheck::tried(service, fault.map_or(Ok(()), |fault| Err(failure(fault))))
        };
        let mut checks = Vec::new();
        for node in read(run, || self.client.info()).await??.nodes {
            if node.summary.hosts > 0 || node.trouble.is_some() {
                checks.push(check(format!("the sites of zone `{}`", node.name), node.trouble.as_deref()));
            }
            for link in &node.links {
                let service = format!("zone `{}`, below `{}`", link.name, node.name);
                checks.push(check(service, (!link.online).then_some("it does not answer")));
            }
        }
        Ok(checks)
    }
}
