//! Warns when a plan needs a VLAN that some host of a cluster does not receive.

use glebe_cabling::{Cabling, MissingVlan, hosts_of};
use glebe_core::Result;
use glebe_tfplugin::{Context, Diagnostic, Path};
use glebe_vm::{Catalog, Named};

use crate::provider::{Glebe, reading};

/// A VLAN, and the cluster in which it is needed.
pub(crate) type Need = (u64, Named);

/// The catalog of the site, if its VLANs can be checked.
pub(crate) fn cabled_catalog(cx: &Context<Glebe>) -> Option<&dyn Catalog> {
    cx.provider().cabled_site()?.0.catalog().ok()
}

async fn missing_vlans(
    cx: &Context<Glebe>,
    catalog: &dyn Catalog,
    cabling: &Cabling,
    need: Result<Need>,
) -> Result<Vec<MissingVlan>> {
    let ((vlan, cluster), all) = (need?, catalog.hosts(&reading(cx)).await?);
    let hosts = hosts_of(&all, &cluster)?;
    cabling.must_know_some(&hosts)?;
    Ok(hosts.iter().filter_map(|host| cabling.missing_vlan(&host.named.name, vlan)).collect())
}

/// `whose` names what has the need, which is an error if it could not be found out.
pub(crate) async fn warn(cx: &Context<Glebe>, whose: &str, path: Option<Path>, need: Result<Need>) {
    let Some((catalog, cabling)) = cabled_catalog(cx).zip(cx.provider().cabling(cx)) else { return };
    let say = |summary: String, detail: &str| {
        cx.warn(Diagnostic { path: path.clone(), ..Diagnostic::warning(summary, detail) })
    };
    match missing_vlans(cx, catalog, cabling, need).await {
        Ok(missing_vlans) => missing_vlans.iter().for_each(|missing_vlan| {
            say(format!("{}, which {whose} would need there", missing_vlan.summary()), &missing_vlan.remedy())
        }),
        Err(error) => {
            say(format!("The VLAN of {whose} is not checked: {}", error.chain()), error.hint().unwrap_or_default())
        }
    }
}
