//! Generated from `models/scenarios/ucloud/host.yaml` by `cargo xtask codegen`. Do not edit.
//!
//! A host with a disk, an EIP and a firewall, from purchase to deletion.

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
    set.input("Zone", "cn-bj2-02")?;
    set.input("Image", "uimage-owncnbj202")?;
    set.input("Line", "Bgp")?;
    set.put("Disk", json!("unknown"));
    set.put(
        "Size",
        functions::calculate(
            set,
            &[json!("*"), json!(10_i64), functions::random_int(set, &[json!(3_i64), json!(5_i64)])?],
        )?,
    );
    set.note(steps(site, set).await);
    set.step("models/scenarios/ucloud/host.yaml:70", Expect::Eventually, || async {
        let request = crate::api::operations::list_hosts(&typed::<Vec<String>>(json!([]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, ".", "Name", &set.get("Prefix")?)?;
        set.put("Host", extract(&reply, "UHostId")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:71", Expect::Eventually, || async {
        let request = crate::api::operations::list_hosts(&typed::<Vec<String>>(json!([set.get("Host")?]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.State", Is::ContainedBy, &json!(["Running", "Stopped", "Install Fail"]))?;
        set.put("State", extract(&reply, "0.State")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:75", Expect::Success, || async {
        if !Is::Eq.holds(&set.get("State")?, &json!("Running")) {
            return Ok(());
        }
        let request = crate::api::operations::power_off_host(&text(&set.get("Host")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:76", Expect::Eventually, || async {
        let request = crate::api::operations::list_hosts(&typed::<Vec<String>>(json!([set.get("Host")?]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.State", Is::ContainedBy, &json!(["Stopped", "Install Fail"]))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:77", Expect::Success, || async {
        let request = crate::api::operations::terminate_host(&text(&set.get("Host")?), typed(json!(false))?);
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:78", Expect::Eventually, || async {
        let request = crate::api::operations::list_hosts(&typed::<Vec<String>>(json!([set.get("Host")?]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, ".", Is::LenEq, &json!(0))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:79", Expect::Eventually, || async {
        if !Is::Eq.holds(&set.get("Disk")?, &json!("unknown")) {
            return Ok(());
        }
        let request = crate::api::operations::list_disks(crate::api::operations::ListDisksQuery { udisk_id: None });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, ".", "Name", &functions::concat(set, &[set.get("Prefix")?, json!("--glebe-new")])?)?;
        set.put("Disk", extract(&reply, "UDiskId")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:80", Expect::Eventually, || async {
        let request = crate::api::operations::list_disks(crate::api::operations::ListDisksQuery {
            udisk_id: typed(set.get("Disk")?)?,
        });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, ".", "UDiskId", &set.get("Disk")?)?;
        check(&reply, "Status", Is::Eq, &json!("Available"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:81", Expect::Success, || async {
        let request = crate::api::operations::delete_disk(&text(&set.get("Zone")?), &text(&set.get("Disk")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:82", Expect::Eventually, || async {
        let request = crate::api::operations::list_eips(&typed::<Vec<String>>(json!([]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, ".", "Name", &set.get("Prefix")?)?;
        set.put("Eip", extract(&reply, "EIPId")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:83", Expect::Success, || async {
        let request = crate::api::operations::release_eip(&text(&set.get("Eip")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:84", Expect::Eventually, || async {
        let request =
            crate::api::operations::list_firewalls(crate::api::operations::ListFirewallsQuery { fw_id: None });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, ".", "Name", &set.get("Prefix")?)?;
        set.put("Firewall", extract(&reply, "FWId")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:85", Expect::Success, || async {
        let request = crate::api::operations::delete_firewall(&text(&set.get("Firewall")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.verdict()
}

async fn steps(site: &Site, set: &Set) -> Result<()> {
    set.step("models/scenarios/ucloud/host.yaml:8", Expect::Success, || async {
        let request = crate::api::operations::list_images(crate::api::operations::ListImagesQuery { image_id: None });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, ".", "ImageId", &set.get("Image")?)?;
        check(&reply, "State", Is::Eq, &json!("Available"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:9", Expect::Success, || async {
let request = crate::api::operations::create_host(&typed(json!({"CPU": 1, "ChargeType": "Dynamic", "Disks": [{"IsBoot": "True", "Size": 40, "Type": "CLOUD_SSD"}], "ImageId": set.get("Image")?, "LoginMode": "Password", "Memory": 1024, "Name": set.get("Prefix")?, "Password": functions::base64(set, &[functions::concat(set, &[json!("Aa1"), functions::random_word(set, &[json!(24_i64)])?])?])?, "Zone": set.get("Zone")?}))?);
let reply = set.receive(site.send(&set.run(), request).await?)?;
set.put("Host", extract(&reply, "UHostIds.0")?);
Ok(())
}).await?;
    set.step("models/scenarios/ucloud/host.yaml:21", Expect::Eventually, || async {
        let request = crate::api::operations::list_hosts(&typed::<Vec<String>>(json!([set.get("Host")?]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.State", Is::Eq, &json!("Running"))?;
        set.put("BootDisk", extract(&reply, "0.DiskSet.0.DiskId")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:22", Expect::Success, || async {
        let request = crate::api::operations::rename_host(
            &text(&set.get("Host")?),
            &text(&functions::concat(set, &[set.get("Prefix")?, json!("-2")])?),
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:23", Expect::Success, || async {
        let request = crate::api::operations::tag_host(
            &text(&set.get("Host")?),
            &text(&functions::concat(set, &[json!("glebe-new."), set.get("Image")?])?),
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:24", Expect::Success, || async {
        let request = crate::api::operations::remark_host(
            &text(&set.get("Host")?),
            &text(&functions::concat(set, &[json!("[glebe:1 image="), set.get("Image")?, json!("] a & b")])?),
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:25", Expect::Success, || async {
        let request = crate::api::operations::list_hosts(&typed::<Vec<String>>(json!([set.get("Host")?]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.Name", Is::Eq, &functions::concat(set, &[set.get("Prefix")?, json!("-2")])?)?;
        check(&reply, "0.Tag", Is::Endswith, &set.get("Image")?)?;
        check(&reply, "0.Remark", Is::Endswith, &json!("] a & b"))?;
        check(&reply, "0.ChargeType", Is::Eq, &json!("Dynamic"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:29", Expect::Success, || async {
        let request = crate::api::operations::create_disk(
            &text(&set.get("Zone")?),
            &text(&functions::concat(set, &[set.get("Prefix")?, json!("--glebe-new")])?),
            typed(json!(10))?,
            &text(&json!("SSDDataDisk")),
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        set.put("Disk", extract(&reply, "UDiskId.0")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:30", Expect::Eventually, || async {
        let request = crate::api::operations::list_disks(crate::api::operations::ListDisksQuery {
            udisk_id: typed(set.get("Disk")?)?,
        });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.DiskType", Is::Eq, &json!("CLOUD_SSD"))?;
        check(&reply, "0.Status", Is::Eq, &json!("Available"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:31", Expect::Success, || async {
        let request =
            crate::api::operations::grow_disk(&text(&set.get("Zone")?), &text(&set.get("Disk")?), typed(json!(20))?);
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:32", Expect::Success, || async {
        let request = crate::api::operations::attach_disk(
            &text(&set.get("Zone")?),
            &text(&set.get("Disk")?),
            &text(&set.get("Host")?),
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:33", Expect::Eventually, || async {
        let request = crate::api::operations::list_disks(crate::api::operations::ListDisksQuery {
            udisk_id: typed(set.get("Disk")?)?,
        });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.Status", Is::Eq, &json!("InUse"))?;
        check(&reply, "0.UHostId", Is::Eq, &set.get("Host")?)?;
        check(&reply, "0.Size", Is::Eq, &json!(20))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:34", Expect::Success, || async {
        let request = crate::api::operations::rename_disk(
            &text(&set.get("Zone")?),
            &text(&set.get("Disk")?),
            &text(&functions::concat(set, &[set.get("Prefix")?, json!("--"), set.get("Host")?])?),
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:35", Expect::Success, || async {
        let request = crate::api::operations::try_growing_attached_disk(
            &text(&set.get("Zone")?),
            &text(&set.get("Host")?),
            &text(&set.get("BootDisk")?),
            typed(json!(50))?,
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "NeedRestart", Is::ContainedBy, &json!([true, false]))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:38", Expect::Success, || async {
        let request = crate::api::operations::grow_attached_disk(
            &text(&set.get("Zone")?),
            &text(&set.get("Host")?),
            &text(&set.get("Disk")?),
            typed(set.get("Size")?)?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:39", Expect::Eventually, || async {
        let request = crate::api::operations::list_hosts(&typed::<Vec<String>>(json!([set.get("Host")?]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "0.DiskSet", "DiskId", &set.get("Disk")?)?;
        check(&reply, "Size", Is::Eq, &set.get("Size")?)?;
        check(&reply, "Name", Is::Eq, &functions::concat(set, &[set.get("Prefix")?, json!("--"), set.get("Host")?])?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:43", Expect::Success, || async {
        let request = crate::api::operations::list_hosts(&typed::<Vec<String>>(json!([set.get("Host")?]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "0.DiskSet", "DiskId", &set.get("BootDisk")?)?;
        check(&reply, "Size", Is::Eq, &json!(40))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:45", Expect::Success, || async {
        let request = crate::api::operations::create_firewall(
            &typed::<Vec<String>>(json!(["ICMP||10.0.0.0/8|ACCEPT|LOW"]))?,
            &typed(json!({"Name": set.get("Prefix")?}))?,
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        set.put("Firewall", extract(&reply, "FWId")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:46", Expect::Success, || async {
        let request = crate::api::operations::guard_host(&text(&set.get("Firewall")?), &text(&set.get("Host")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:47", Expect::Eventually, || async {
        let request = crate::api::operations::list_firewalls_of_host(&text(&set.get("Host")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.FWId", Is::Eq, &set.get("Firewall")?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:48", Expect::Success, || async {
        let request = crate::api::operations::list_guarded(&text(&set.get("Firewall")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, ".", Is::LenEq, &json!(1))?;
        check(&reply, "0.ResourceID", Is::Eq, &set.get("Host")?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:50", Expect::Success, || async {
        let request = crate::api::operations::allocate_eip(
            &text(&set.get("Prefix")?),
            &text(&json!("Default")),
            &text(&set.get("Line")?),
            typed(json!(1))?,
            &text(&json!("Bandwidth")),
            &typed(json!({"ChargeType": "Dynamic"}))?,
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        set.put("Eip", extract(&reply, "EIPSet.0.EIPId")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:54", Expect::Success, || async {
        let request = crate::api::operations::bind_eip(&text(&set.get("Eip")?), &text(&set.get("Host")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:55", Expect::Eventually, || async {
        let request = crate::api::operations::list_eips(&typed::<Vec<String>>(json!([set.get("Eip")?]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.Resource.ResourceID", Is::Eq, &set.get("Host")?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:56", Expect::Success, || async {
        let request = crate::api::operations::unbind_eip(
            &text(&set.get("Eip")?),
            &text(&json!("uhost")),
            &text(&set.get("Host")?),
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:57", Expect::Success, || async {
        let request = crate::api::operations::detach_disk(
            &text(&set.get("Zone")?),
            &text(&set.get("Disk")?),
            &text(&set.get("Host")?),
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:58", Expect::Eventually, || async {
        let request = crate::api::operations::list_disks(crate::api::operations::ListDisksQuery {
            udisk_id: typed(set.get("Disk")?)?,
        });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.Status", Is::Eq, &json!("Available"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:60", Expect::Refusal("8010"), || async {
        let request =
            crate::api::operations::resize_host(&text(&set.get("Host")?), typed(json!(2))?, typed(json!(2048))?);
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:61", Expect::Success, || async {
        let request = crate::api::operations::stop_host(&text(&set.get("Host")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:62", Expect::Eventually, || async {
        let request = crate::api::operations::list_hosts(&typed::<Vec<String>>(json!([set.get("Host")?]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.State", Is::Eq, &json!("Stopped"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:63", Expect::Success, || async {
        let request =
            crate::api::operations::resize_host(&text(&set.get("Host")?), typed(json!(2))?, typed(json!(2048))?);
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:64", Expect::Eventually, || async {
        let request = crate::api::operations::list_hosts(&typed::<Vec<String>>(json!([set.get("Host")?]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.State", Is::Eq, &json!("Stopped"))?;
        check(&reply, "0.CPU", Is::Eq, &json!(2))?;
        check(&reply, "0.Memory", Is::Eq, &json!(2048))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:65", Expect::Success, || async {
        let request = crate::api::operations::start_host(&text(&set.get("Host")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/host.yaml:66", Expect::Success, || async {
        let request = crate::api::operations::rename_host(&text(&set.get("Host")?), &text(&set.get("Prefix")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    Ok(())
}
