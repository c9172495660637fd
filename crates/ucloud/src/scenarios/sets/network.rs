//! Generated from `models/scenarios/ucloud/network.yaml` by `cargo xtask codegen`. Do not edit.
//!
//! A VPC with a subnet, a firewall and an EIP, each changed in every way that it can be.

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
    set.input("Line", "Bgp")?;
    set.put(
        "Net",
        functions::concat(set, &[json!("10."), functions::random_int(set, &[json!(100_i64), json!(200_i64)])?])?,
    );
    set.put(
        "Started",
        functions::timedelta(set, &[functions::get_timestamp(set, &[json!(10_i64)])?, json!(-1_i64), json!("hours")])?,
    );
    set.note(steps(site, set).await);
    set.step("models/scenarios/ucloud/network.yaml:39", Expect::Eventually, || async {
        let request = crate::api::operations::list_eips(&typed::<Vec<String>>(json!([]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, ".", "Name", &set.get("Prefix")?)?;
        set.put("Eip", extract(&reply, "EIPId")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:40", Expect::Success, || async {
        let request = crate::api::operations::release_eip(&text(&set.get("Eip")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:41", Expect::Eventually, || async {
        let request =
            crate::api::operations::list_firewalls(crate::api::operations::ListFirewallsQuery { fw_id: None });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, ".", "Name", &set.get("Prefix")?)?;
        set.put("Firewall", extract(&reply, "FWId")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:42", Expect::Success, || async {
        let request = crate::api::operations::delete_firewall(&text(&set.get("Firewall")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:43", Expect::Eventually, || async {
        let request = crate::api::operations::list_subnets(&typed::<Vec<String>>(json!([]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, ".", "SubnetName", &set.get("Prefix")?)?;
        set.put("Subnet", extract(&reply, "SubnetId")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:44", Expect::Success, || async {
        let request = crate::api::operations::delete_subnet(&text(&set.get("Subnet")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:45", Expect::Eventually, || async {
        let request = crate::api::operations::list_vpcs(&typed::<Vec<String>>(json!([]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, ".", "Name", &set.get("Prefix")?)?;
        set.put("Vpc", extract(&reply, "VPCId")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:46", Expect::Success, || async {
        let request = crate::api::operations::delete_vpc(&text(&set.get("Vpc")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:47", Expect::Eventually, || async {
        let request = crate::api::operations::list_vpcs(&typed::<Vec<String>>(json!([set.get("Vpc")?]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, ".", Is::LenEq, &json!(0))?;
        Ok(())
    })
    .await?;
    set.verdict()
}

async fn steps(site: &Site, set: &Set) -> Result<()> {
    set.step("models/scenarios/ucloud/network.yaml:8", Expect::Success, || async {
        let request = crate::api::operations::get_zones();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "Regions", "Zone", &set.get("Zone")?)?;
        set.put("Region", extract(&reply, "Region")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:9", Expect::Success, || async {
        let request = crate::api::operations::get_projects();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "ProjectSet", Is::LenGe, &json!(1))?;
        check(&reply, "ProjectSet.0.ProjectId", Is::Startswith, &json!("org-"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:10", Expect::Success, || async {
        let request = crate::api::operations::list_images(crate::api::operations::ListImagesQuery { image_id: None });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, ".", Is::LenGe, &json!(1))?;
        check(&reply, "0.Zone", Is::Startswith, &set.get("Region")?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:12", Expect::Success, || async {
        let request = crate::api::operations::create_vpc(
            &typed::<Vec<String>>(json!([functions::concat(set, &[set.get("Net")?, json!(".0.0/16")])?]))?,
            &typed(json!({"Name": set.get("Prefix")?}))?,
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        set.put("Vpc", extract(&reply, "VPCId")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:13", Expect::Success, || async {
        let request = crate::api::operations::add_vpc_ranges(
            &text(&set.get("Vpc")?),
            &typed::<Vec<String>>(json!(["192.168.0.0/20"]))?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:14", Expect::Eventually, || async {
        let request = crate::api::operations::list_vpcs(&typed::<Vec<String>>(json!([set.get("Vpc")?]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.Network", Is::Contains, &json!("192.168.0.0/20"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:15", Expect::Success, || async {
        let request = crate::api::operations::keep_vpc_ranges(
            &text(&set.get("Vpc")?),
            &typed::<Vec<String>>(json!([functions::concat(set, &[set.get("Net")?, json!(".0.0/16")])?]))?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:16", Expect::Success, || async {
        let request = crate::api::operations::list_vpcs(&typed::<Vec<String>>(json!([set.get("Vpc")?]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.Network", Is::LenEq, &json!(1))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:17", Expect::Success, || async {
        let request = crate::api::operations::create_subnet(
            &text(&set.get("Vpc")?),
            &text(&functions::concat(set, &[set.get("Net")?, json!(".1.0")])?),
            typed(json!(24))?,
            &text(&set.get("Prefix")?),
            &typed(json!({"Tag": "glebe-new"}))?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:18", Expect::Eventually, || async {
        let request = crate::api::operations::list_subnets(&typed::<Vec<String>>(json!([]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, ".", "VPCId", &set.get("Vpc")?)?;
        check(&reply, "Tag", Is::Eq, &json!("glebe-new"))?;
        set.put("Subnet", extract(&reply, "SubnetId")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:19", Expect::Success, || async {
        let request =
            crate::api::operations::relabel_subnet(&text(&set.get("Subnet")?), &typed(json!({"Tag": "Default"}))?);
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:20", Expect::Success, || async {
        let request = crate::api::operations::list_subnets(&typed::<Vec<String>>(json!([set.get("Subnet")?]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.Tag", Is::Eq, &json!("Default"))?;
        check(&reply, "0.Netmask", Is::Eq, &json!(24))?;
        check(&reply, "0.Gateway", Is::Eq, &functions::concat(set, &[set.get("Net")?, json!(".1.1")])?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:22", Expect::Success, || async {
        let request = crate::api::operations::create_firewall(
            &typed::<Vec<String>>(json!(["TCP|22|10.0.0.0/8|ACCEPT|HIGH"]))?,
            &typed(json!({"Name": set.get("Prefix")?}))?,
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        set.put("Firewall", extract(&reply, "FWId")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:23", Expect::Success, || async {
        let request = crate::api::operations::replace_rules(
            &text(&set.get("Firewall")?),
            &typed::<Vec<String>>(json!(["UDP|53-54|10.0.0.0/8|DROP|LOW|why"]))?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:24", Expect::Success, || async {
        let request = crate::api::operations::relabel_firewall(
            &text(&set.get("Firewall")?),
            &typed(json!({"Remark": functions::concat(set, &[json!("made after "), set.get("Started")?])?}))?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:25", Expect::Eventually, || async {
        let request = crate::api::operations::list_firewalls(crate::api::operations::ListFirewallsQuery {
            fw_id: typed(set.get("Firewall")?)?,
        });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.Rule", Is::LenEq, &json!(1))?;
        check(&reply, "0.Rule.0.DstPort", Is::Eq, &json!("53-54"))?;
        check(&reply, "0.Remark", Is::Endswith, &set.get("Started")?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:27", Expect::Success, || async {
        let request = crate::api::operations::allocate_eip(
            &text(&set.get("Prefix")?),
            &text(&json!("glebe-new")),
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
    set.step("models/scenarios/ucloud/network.yaml:31", Expect::Success, || async {
        let request = crate::api::operations::set_eip_bandwidth(&text(&set.get("Eip")?), typed(json!(2))?);
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:32", Expect::Eventually, || async {
        let request = crate::api::operations::list_eips(&typed::<Vec<String>>(json!([set.get("Eip")?]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.Bandwidth", Is::Eq, &json!(2))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:33", Expect::Success, || async {
        let request = crate::api::operations::set_eip_pay_mode(
            &text(&set.get("Eip")?),
            &text(&json!("Traffic")),
            typed(json!(3))?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:34", Expect::Success, || async {
        let request = crate::api::operations::relabel_eip(&text(&set.get("Eip")?), &typed(json!({"Tag": "Default"}))?);
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/network.yaml:35", Expect::Success, || async {
        let request = crate::api::operations::list_eips(&typed::<Vec<String>>(json!([set.get("Eip")?]))?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.PayMode", Is::Eq, &json!("Traffic"))?;
        check(&reply, "0.Bandwidth", Is::Eq, &json!(3))?;
        check(&reply, "0.Tag", Is::Eq, &json!("Default"))?;
        Ok(())
    })
    .await?;
    Ok(())
}
