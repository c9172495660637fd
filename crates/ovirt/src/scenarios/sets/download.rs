//! Generated from `models/scenarios/ovirt/download.yaml` by `cargo xtask codegen`. Do not edit.
//!
//! A way out of a disk is opened and closed.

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
    set.input("Storage", "data1")?;
    set.put("Disk", functions::random_uuid(set, &[])?);
    set.note(steps(site, set).await);
    set.step("models/scenarios/ovirt/download.yaml:16", Expect::Eventually, || async {
        let request = crate::api::operations::list_transfers();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "image_transfer", "image.id", &set.get("Disk")?)?;
        check(&reply, "phase", Is::ContainedBy, &json!(["transferring", "finished_success"]))?;
        set.put("Transfer", extract(&reply, "id")?);
        set.put("Phase", extract(&reply, "phase")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/download.yaml:20", Expect::Success, || async {
        if !Is::Eq.holds(&set.get("Phase")?, &json!("transferring")) {
            return Ok(());
        }
        let request = crate::api::operations::cancel_transfer(&text(&set.get("Transfer")?), &Default::default());
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/download.yaml:21", Expect::Eventually, || async {
        let request = crate::api::operations::get_disk(
            &text(&set.get("Disk")?),
            crate::api::operations::GetDiskQuery { all_content: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::Eq, &json!("ok"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/download.yaml:22", Expect::Success, || async {
        let request = crate::api::operations::remove_disk(&text(&set.get("Disk")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/download.yaml:23", Expect::Gone, || async {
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
    set.step("models/scenarios/ovirt/download.yaml:7", Expect::Success, || async {
let request = crate::api::operations::add_disk(&typed(json!({"alias": set.get("Prefix")?, "format": "cow", "id": set.get("Disk")?, "provisioned_size": 1073741824, "storage_domains": {"storage_domain": [{"name": set.get("Storage")?}]}}))?);
set.receive(site.send(&set.run(), request).await?)?;
Ok(())
}).await?;
    set.step("models/scenarios/ovirt/download.yaml:9", Expect::Eventually, || async {
        let request = crate::api::operations::get_disk(
            &text(&set.get("Disk")?),
            crate::api::operations::GetDiskQuery { all_content: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::Eq, &json!("ok"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/download.yaml:10", Expect::Success, || async {
        let request = crate::api::operations::add_transfer(&typed(
            json!({"direction": "download", "disk": {"id": set.get("Disk")?}, "format": "raw"}),
        )?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        set.put("Transfer", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/download.yaml:11", Expect::Eventually, || async {
        let request = crate::api::operations::get_transfer(&text(&set.get("Transfer")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "phase", Is::Eq, &json!("transferring"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/download.yaml:12", Expect::Success, || async {
        let request = crate::api::operations::finalize_transfer(&text(&set.get("Transfer")?), &Default::default());
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/download.yaml:13", Expect::Eventually, || async {
        let request = crate::api::operations::get_transfer(&text(&set.get("Transfer")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "phase", Is::Eq, &json!("finished_success"))?;
        Ok(())
    })
    .await?;
    Ok(())
}
