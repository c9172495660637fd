//! Generated from `models/scenarios/ovirt/inventory.yaml` by `cargo xtask codegen`. Do not edit.
//!
//! What Glebe reads of an engine before it plans. It writes nothing.

#![allow(clippy::cognitive_complexity, clippy::too_many_lines, reason = "a set is one sequence")]

use glebe_scenario::*;

use crate::scenarios::Site;

#[tokio::test]
async fn holds() -> Result<()> {
    Site::prove(play).await
}

async fn play(site: &Site, set: &Set) -> Result<()> {
    set.input("Cluster", "Default")?;
    set.input("Template", "debian12")?;
    set.input("Storage", "data1")?;
    set.input("Vnic_profile", "ovirtmgmt")?;
    steps(site, set).await
}

async fn steps(site: &Site, set: &Set) -> Result<()> {
    set.step("models/scenarios/ovirt/inventory.yaml:5", Expect::Success, || async {
        let request = crate::api::operations::get_api();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "product_info.name", Is::Ne, &json!(""))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/inventory.yaml:6", Expect::Success, || async {
        let request = crate::api::operations::list_clusters();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "cluster", "name", &set.get("Cluster")?)?;
        set.put("ClusterId", extract(&reply, "id")?);
        set.put("DataCenter", extract(&reply, "data_center.id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/inventory.yaml:7", Expect::Success, || async {
        let request = crate::api::operations::list_data_centers();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        find(&reply, "data_center", "id", &set.get("DataCenter")?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/inventory.yaml:8", Expect::Success, || async {
        let request = crate::api::operations::list_hosts();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "host", "cluster.id", &set.get("ClusterId")?)?;
        check(&reply, "memory", Is::Gt, &json!(0))?;
        check(&reply, "cpu.topology.sockets", Is::Ge, &json!(1))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/inventory.yaml:9", Expect::Success, || async {
        let request = crate::api::operations::list_hosts_following(crate::api::operations::ListHostsFollowingQuery {
            follow: typed(json!("nics"))?,
        });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "host", "cluster.id", &set.get("ClusterId")?)?;
        check(&reply, "nics.host_nic", Is::LenGe, &json!(1))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/inventory.yaml:10", Expect::Success, || async {
        let request = crate::api::operations::list_storage_domains();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "storage_domain", "name", &set.get("Storage")?)?;
        check(&reply, "type", Is::Eq, &json!("data"))?;
        check(&reply, "available", Is::Gt, &json!(0))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/inventory.yaml:11", Expect::Success, || async {
        let request = crate::api::operations::list_operating_systems();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        find(&reply, "operating_system", "name", &json!("other"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/inventory.yaml:12", Expect::Success, || async {
        let request = crate::api::operations::list_templates();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "template", "name", &set.get("Template")?)?;
        set.put("TemplateId", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/inventory.yaml:13", Expect::Success, || async {
        let request = crate::api::operations::get_template(
            &text(&set.get("TemplateId")?),
            crate::api::operations::GetTemplateQuery { all_content: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::Eq, &json!("ok"))?;
        check(&reply, "version.version_number", Is::Ge, &json!(1))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/inventory.yaml:14", Expect::Success, || async {
        let request = crate::api::operations::list_template_attachments(&text(&set.get("TemplateId")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "disk_attachment", Is::LenGe, &json!(1))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/inventory.yaml:15", Expect::Success, || async {
        let request = crate::api::operations::list_template_nics(&text(&json!("00000000-0000-0000-0000-000000000000")));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "nic", Is::LenEq, &json!(0))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/inventory.yaml:16", Expect::Success, || async {
        let request = crate::api::operations::list_vnic_profiles();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "vnic_profile", "name", &set.get("Vnic_profile")?)?;
        set.put("Network", extract(&reply, "network.id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/inventory.yaml:17", Expect::Success, || async {
        let request = crate::api::operations::list_networks();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        find(&reply, "network", "id", &set.get("Network")?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/inventory.yaml:18", Expect::Success, || async {
        let request = crate::api::operations::list_cluster_networks(&text(&set.get("ClusterId")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "network", Is::LenGe, &json!(1))?;
        Ok(())
    })
    .await?;
    Ok(())
}
