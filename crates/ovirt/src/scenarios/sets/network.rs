//! Generated from `models/scenarios/ovirt/network.yaml` by `cargo xtask codegen`. Do not edit.
//!
//! A logical network with a vNIC profile. No host is required to have it.

#![allow(clippy::cognitive_complexity, clippy::too_many_lines, reason = "a set is one sequence")]

use glebe_scenario::*;

use crate::scenarios::Site;

#[tokio::test]
async fn holds() -> Result<()> {
    Site::prove(play).await
}

#[tokio::test]
async fn cleans_up_after_any_failure() -> Result<()> {
    Site::disturb(play).await
}

async fn play(site: &Site, set: &Set) -> Result<()> {
    set.input("Cluster", "Default")?;
    set.note(steps(site, set).await);
    set.step("models/scenarios/ovirt/network.yaml:18", Expect::Success, || async {
        let request = crate::api::operations::list_networks();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "network", "name", &set.get("Prefix")?)?;
        set.put("Network", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/network.yaml:19", Expect::Success, || async {
        let request = crate::api::operations::remove_network(&text(&set.get("Network")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/network.yaml:20", Expect::Gone, || async {
        let request = crate::api::operations::get_network(&text(&set.get("Network")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.verdict()
}

async fn steps(site: &Site, set: &Set) -> Result<()> {
    set.step("models/scenarios/ovirt/network.yaml:5", Expect::Success, || async {
        let request = crate::api::operations::list_clusters();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "cluster", "name", &set.get("Cluster")?)?;
        set.put("ClusterId", extract(&reply, "id")?);
        set.put("DataCenter", extract(&reply, "data_center.id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/network.yaml:6", Expect::Success, || async {
        let request = crate::api::operations::add_network(&typed(
            json!({"data_center": {"id": set.get("DataCenter")?}, "name": set.get("Prefix")?}),
        )?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        set.put("Network", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/network.yaml:7", Expect::Success, || async {
        let request =
            crate::api::operations::update_network(&text(&set.get("Network")?), &typed(json!({"mtu": 1400}))?);
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/network.yaml:8", Expect::Success, || async {
        let request = crate::api::operations::get_network(&text(&set.get("Network")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "mtu", Is::Eq, &json!(1400))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/network.yaml:9", Expect::Success, || async {
        let request = crate::api::operations::attach_network(
            &text(&set.get("ClusterId")?),
            &typed(json!({"id": set.get("Network")?, "required": false}))?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/network.yaml:10", Expect::Success, || async {
        let request = crate::api::operations::list_cluster_networks(&text(&set.get("ClusterId")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "network", "id", &set.get("Network")?)?;
        check(&reply, "required", Is::Eq, &json!(false))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/network.yaml:11", Expect::Success, || async {
let request = crate::api::operations::add_vnic_profile(&typed(json!({"name": functions::concat(set, &[set.get("Prefix")?, json!("-2")])?, "network": {"id": set.get("Network")?}}))?);
let reply = set.receive(site.send(&set.run(), request).await?)?;
set.put("Profile", extract(&reply, "id")?);
Ok(())
}).await?;
    set.step("models/scenarios/ovirt/network.yaml:12", Expect::Success, || async {
        let request = crate::api::operations::update_vnic_profile(
            &text(&set.get("Profile")?),
            &typed(json!({"description": "changed"}))?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/network.yaml:13", Expect::Success, || async {
        let request = crate::api::operations::get_vnic_profile(&text(&set.get("Profile")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "description", Is::Eq, &json!("changed"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/network.yaml:14", Expect::Success, || async {
        let request = crate::api::operations::remove_vnic_profile(&text(&set.get("Profile")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/network.yaml:15", Expect::Success, || async {
        let request =
            crate::api::operations::detach_network(&text(&set.get("ClusterId")?), &text(&set.get("Network")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    Ok(())
}
