//! Generated from `models/scenarios/ovirt/storage.yaml` by `cargo xtask codegen`. Do not edit.
//!
//! A disk that is grown, moved and attached, and a snapshot and a template of its VM.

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
    set.input("Storage", "data1")?;
    set.input("Other_storage", "data2")?;
    set.put("Vm", functions::random_uuid(set, &[])?);
    set.put("Disk", functions::random_uuid(set, &[])?);
    set.note(steps(site, set).await);
    set.step("models/scenarios/ovirt/storage.yaml:34", Expect::Eventually, || async {
        let request = crate::api::operations::list_templates();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "template", "name", &set.get("Prefix")?)?;
        check(&reply, "status", Is::Eq, &json!("ok"))?;
        set.put("Made", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:35", Expect::Success, || async {
        let request = crate::api::operations::remove_template(&text(&set.get("Made")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:36", Expect::Gone, || async {
        let request = crate::api::operations::get_template(
            &text(&set.get("Made")?),
            crate::api::operations::GetTemplateQuery { all_content: None },
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:37", Expect::Eventually, || async {
        let request = crate::api::operations::get_vm(
            &text(&set.get("Vm")?),
            crate::api::operations::GetVmQuery { follow: None, next_run: None, all_content: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::Eq, &json!("down"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:38", Expect::Success, || async {
        let request = crate::api::operations::remove_vm(&text(&set.get("Vm")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:39", Expect::Gone, || async {
        let request = crate::api::operations::get_vm(
            &text(&set.get("Vm")?),
            crate::api::operations::GetVmQuery { follow: None, next_run: None, all_content: None },
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:40", Expect::Success, || async {
        let request = crate::api::operations::remove_disk(&text(&set.get("Disk")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:41", Expect::Gone, || async {
        let request = crate::api::operations::get_disk(
            &text(&set.get("Disk")?),
            crate::api::operations::GetDiskQuery { all_content: None },
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.verdict()
}

async fn steps(site: &Site, set: &Set) -> Result<()> {
    set.step("models/scenarios/ovirt/storage.yaml:8", Expect::Success, || async {
        let request = crate::api::operations::list_storage_domains();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "storage_domain", "name", &set.get("Other_storage")?)?;
        set.put("Target", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:9", Expect::Success, || async {
let request = crate::api::operations::add_disk(&typed(json!({"alias": set.get("Prefix")?, "format": "cow", "id": set.get("Disk")?, "provisioned_size": 1073741824, "storage_domains": {"storage_domain": [{"name": set.get("Storage")?}]}}))?);
set.receive(site.send(&set.run(), request).await?)?;
Ok(())
}).await?;
    set.step("models/scenarios/ovirt/storage.yaml:11", Expect::Eventually, || async {
        let request = crate::api::operations::get_disk(
            &text(&set.get("Disk")?),
            crate::api::operations::GetDiskQuery { all_content: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::Eq, &json!("ok"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:12", Expect::Success, || async {
        let request = crate::api::operations::update_disk(
            &text(&set.get("Disk")?),
            &typed(json!({"provisioned_size": 2147483648_i64}))?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:13", Expect::Eventually, || async {
        let request = crate::api::operations::list_disks(crate::api::operations::ListDisksQuery {
            search: typed(functions::concat(set, &[json!("alias="), set.get("Prefix")?])?)?,
        });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "disk.0.status", Is::Eq, &json!("ok"))?;
        check(&reply, "disk.0.provisioned_size", Is::Eq, &json!(2147483648_i64))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:14", Expect::Success, || async {
        let request =
            crate::api::operations::search_disks_following(crate::api::operations::SearchDisksFollowingQuery {
                search: typed(functions::concat(set, &[json!("alias="), set.get("Prefix")?])?)?,
                follow: typed(json!("statistics"))?,
            });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "disk.0.statistics.statistic.0.name", Is::Ne, &json!(""))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:15", Expect::Success, || async {
        let request = crate::api::operations::move_disk(
            &text(&set.get("Disk")?),
            &typed(json!({"storage_domain": {"id": set.get("Target")?}}))?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:16", Expect::Eventually, || async {
        let request = crate::api::operations::get_disk(
            &text(&set.get("Disk")?),
            crate::api::operations::GetDiskQuery { all_content: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::Eq, &json!("ok"))?;
        check(&reply, "storage_domains.storage_domain.0.id", Is::Eq, &set.get("Target")?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:18", Expect::Success, || async {
let request = crate::api::operations::add_vm(crate::api::operations::AddVmQuery { clone: None, }, &typed(json!({"cluster": {"name": set.get("Cluster")?}, "id": set.get("Vm")?, "name": set.get("Prefix")?, "template": {"name": "Blank"}}))?);
set.receive(site.send(&set.run(), request).await?)?;
Ok(())
}).await?;
    set.step("models/scenarios/ovirt/storage.yaml:19", Expect::Eventually, || async {
        let request = crate::api::operations::get_vm(
            &text(&set.get("Vm")?),
            crate::api::operations::GetVmQuery { follow: None, next_run: None, all_content: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::Eq, &json!("down"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:20", Expect::Success, || async {
        let request = crate::api::operations::add_attachment(
            &text(&set.get("Vm")?),
            &typed(json!({"active": true, "disk": {"id": set.get("Disk")?}, "interface": "virtio"}))?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:21", Expect::Success, || async {
        let request = crate::api::operations::update_attachment(
            &text(&set.get("Vm")?),
            &text(&set.get("Disk")?),
            &typed(json!({"bootable": true}))?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:22", Expect::Eventually, || async {
        let request = crate::api::operations::list_attachments(&text(&set.get("Vm")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "disk_attachment.0.bootable", Is::Eq, &json!(true))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:23", Expect::Success, || async {
        let request = crate::api::operations::add_snapshot(
            &text(&set.get("Vm")?),
            &typed(json!({"description": set.get("Prefix")?, "persist_memorystate": false}))?,
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        set.put("Snapshot", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:24", Expect::Eventually, || async {
        let request = crate::api::operations::list_snapshots(&text(&set.get("Vm")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "snapshot", "id", &set.get("Snapshot")?)?;
        check(&reply, "snapshot_status", Is::Eq, &json!("ok"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:25", Expect::Success, || async {
        let request = crate::api::operations::list_snapshot_disks(&text(&set.get("Vm")?), &text(&set.get("Snapshot")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "disk.0.id", Is::Eq, &set.get("Disk")?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:26", Expect::Success, || async {
        let request = crate::api::operations::remove_snapshot(&text(&set.get("Vm")?), &text(&set.get("Snapshot")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:27", Expect::Gone, || async {
        let request = crate::api::operations::list_snapshots(&text(&set.get("Vm")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        find(&reply, "snapshot", "id", &set.get("Snapshot")?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:28", Expect::Success, || async {
        let request = crate::api::operations::add_template(
            crate::api::operations::AddTemplateQuery { seal: None },
            &typed(json!({"name": set.get("Prefix")?, "vm": {"id": set.get("Vm")?}}))?,
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        set.put("Made", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:29", Expect::Eventually, || async {
        let request = crate::api::operations::get_template(
            &text(&set.get("Made")?),
            crate::api::operations::GetTemplateQuery { all_content: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::Eq, &json!("ok"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:30", Expect::Success, || async {
        let request = crate::api::operations::update_template(
            &text(&set.get("Made")?),
            &typed(json!({"description": "changed"}))?,
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "description", Is::Eq, &json!("changed"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/storage.yaml:31", Expect::Success, || async {
        let request = crate::api::operations::remove_attachment(
            &text(&set.get("Vm")?),
            &text(&set.get("Disk")?),
            crate::api::operations::RemoveAttachmentQuery { detach_only: typed(json!(true))? },
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    Ok(())
}
