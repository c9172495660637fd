//! Generated from `models/scenarios/ovirt/groups.yaml` by `cargo xtask codegen`. Do not edit.
//!
//! A tag and an affinity group, each with a VM in it.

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
    set.put("Vm", functions::random_uuid(set, &[])?);
    set.note(steps(site, set).await);
    set.step("models/scenarios/ovirt/groups.yaml:29", Expect::Success, || async {
        let request = crate::api::operations::list_affinity_groups(&text(&set.get("ClusterId")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "affinity_group", "name", &set.get("Prefix")?)?;
        set.put("Group", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/groups.yaml:30", Expect::Success, || async {
        let request =
            crate::api::operations::remove_affinity_group(&text(&set.get("ClusterId")?), &text(&set.get("Group")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/groups.yaml:31", Expect::Success, || async {
        let request = crate::api::operations::list_tags();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "tag", "name", &set.get("Prefix")?)?;
        set.put("Tag", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/groups.yaml:32", Expect::Success, || async {
        let request = crate::api::operations::remove_tag(&text(&set.get("Tag")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/groups.yaml:33", Expect::Eventually, || async {
        let request = crate::api::operations::get_vm(
            &text(&set.get("Vm")?),
            crate::api::operations::GetVmQuery { follow: None, next_run: None, all_content: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::Eq, &json!("down"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/groups.yaml:34", Expect::Success, || async {
        let request = crate::api::operations::remove_vm(&text(&set.get("Vm")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/groups.yaml:35", Expect::Gone, || async {
        let request = crate::api::operations::get_vm(
            &text(&set.get("Vm")?),
            crate::api::operations::GetVmQuery { follow: None, next_run: None, all_content: None },
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.verdict()
}

async fn steps(site: &Site, set: &Set) -> Result<()> {
    set.step("models/scenarios/ovirt/groups.yaml:7", Expect::Success, || async {
        let request = crate::api::operations::list_clusters();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "cluster", "name", &set.get("Cluster")?)?;
        set.put("ClusterId", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/groups.yaml:8", Expect::Success, || async {
let request = crate::api::operations::add_vm(crate::api::operations::AddVmQuery { clone: None, }, &typed(json!({"cluster": {"name": set.get("Cluster")?}, "id": set.get("Vm")?, "name": set.get("Prefix")?, "template": {"name": "Blank"}}))?);
set.receive(site.send(&set.run(), request).await?)?;
Ok(())
}).await?;
    set.step("models/scenarios/ovirt/groups.yaml:9", Expect::Eventually, || async {
        let request = crate::api::operations::get_vm(
            &text(&set.get("Vm")?),
            crate::api::operations::GetVmQuery { follow: None, next_run: None, all_content: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::Eq, &json!("down"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/groups.yaml:10", Expect::Success, || async {
        let request = crate::api::operations::add_tag(&typed(json!({"name": set.get("Prefix")?}))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        set.put("Tag", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/groups.yaml:11", Expect::Success, || async {
        let request =
            crate::api::operations::update_tag(&text(&set.get("Tag")?), &typed(json!({"description": "changed"}))?);
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/groups.yaml:12", Expect::Success, || async {
        let request = crate::api::operations::get_tag(&text(&set.get("Tag")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "description", Is::Eq, &json!("changed"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/groups.yaml:13", Expect::Success, || async {
        let request =
            crate::api::operations::add_vm_tag(&text(&set.get("Vm")?), &typed(json!({"id": set.get("Tag")?}))?);
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/groups.yaml:14", Expect::Success, || async {
        let request = crate::api::operations::list_vms_following(crate::api::operations::ListVmsFollowingQuery {
            follow: typed(json!("tags"))?,
            search: None,
        });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "vm", "id", &set.get("Vm")?)?;
        check(&reply, "tags.tag.0.name", Is::Eq, &set.get("Prefix")?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/groups.yaml:15", Expect::Success, || async {
        let request = crate::api::operations::remove_vm_tag(&text(&set.get("Vm")?), &text(&set.get("Tag")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/groups.yaml:16", Expect::Success, || async {
        let request = crate::api::operations::list_vm_tags(&text(&set.get("Vm")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "tag", Is::LenEq, &json!(0))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/groups.yaml:17", Expect::Success, || async {
let request = crate::api::operations::add_affinity_group(&text(&set.get("ClusterId")?), &typed(json!({"name": set.get("Prefix")?, "vms_rule": {"enabled": true, "enforcing": false, "positive": false}}))?);
let reply = set.receive(site.send(&set.run(), request).await?)?;
set.put("Group", extract(&reply, "id")?);
Ok(())
}).await?;
    set.step("models/scenarios/ovirt/groups.yaml:21", Expect::Success, || async {
        let request = crate::api::operations::update_affinity_group(
            &text(&set.get("ClusterId")?),
            &text(&set.get("Group")?),
            &typed(json!({"description": "changed"}))?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/groups.yaml:22", Expect::Success, || async {
        let request = crate::api::operations::join_affinity_group(
            &text(&set.get("ClusterId")?),
            &text(&set.get("Group")?),
            &typed(json!({"id": set.get("Vm")?}))?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/groups.yaml:23", Expect::Success, || async {
        let request = crate::api::operations::list_affinity_groups(&text(&set.get("ClusterId")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "affinity_group", "id", &set.get("Group")?)?;
        check(&reply, "description", Is::Eq, &json!("changed"))?;
        check(&reply, "vms.vm.0.id", Is::Eq, &set.get("Vm")?)?;
        Ok(())
    })
    .await?;
    Ok(())
}
