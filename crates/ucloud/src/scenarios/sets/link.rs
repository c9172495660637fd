//! Generated from `models/scenarios/ucloud/link.yaml` by `cargo xtask codegen`. Do not edit.
//!
//! A link between two regions. It has no name, so the set runs only in a project that has no link yet.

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
    set.input("Region", "cn-bj2")?;
    set.input("Peer", "hk")?;
    set.put("Link", json!("unknown"));
    set.put("Bandwidth", functions::random_int(set, &[json!(3_i64), json!(9_i64)])?);
    set.note(steps(site, set).await);
    set.step("models/scenarios/ucloud/link.yaml:19", Expect::Eventually, || async {
        if !Is::Eq.holds(&functions::concat(set, &[set.get("Before")?, set.get("Link")?])?, &json!("[]unknown")) {
            return Ok(());
        }
        let request = crate::api::operations::list_udpns(crate::api::operations::ListUdpnsQuery { udpn_id: None });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, ".", "Bandwidth", &set.get("Bandwidth")?)?;
        check(&reply, "Peer1", Is::ContainedBy, &json!([set.get("Region")?, set.get("Peer")?]))?;
        check(&reply, "Peer2", Is::ContainedBy, &json!([set.get("Region")?, set.get("Peer")?]))?;
        set.put("Link", extract(&reply, "UDPNId")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/link.yaml:24", Expect::Success, || async {
        if !Is::Ne.holds(&set.get("Link")?, &json!("unknown")) {
            return Ok(());
        }
        let request = crate::api::operations::release_udpn(&text(&set.get("Link")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/link.yaml:25", Expect::Eventually, || async {
        let request = crate::api::operations::list_udpns(crate::api::operations::ListUdpnsQuery {
            udpn_id: typed(set.get("Link")?)?,
        });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, ".", Is::LenEq, &json!(0))?;
        Ok(())
    })
    .await?;
    set.verdict()
}

async fn steps(site: &Site, set: &Set) -> Result<()> {
    set.step("models/scenarios/ucloud/link.yaml:8", Expect::Success, || async {
        let request = crate::api::operations::list_udpns(crate::api::operations::ListUdpnsQuery { udpn_id: None });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, ".", Is::LenEq, &json!(0))?;
        set.put("Before", extract(&reply, ".")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/link.yaml:9", Expect::Success, || async {
        let request = crate::api::operations::allocate_udpn(
            &text(&set.get("Region")?),
            &text(&set.get("Peer")?),
            typed(set.get("Bandwidth")?)?,
            &typed(json!({"ChargeType": "Dynamic"}))?,
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        set.put("Link", extract(&reply, "UDPNId")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/link.yaml:13", Expect::Eventually, || async {
        let request = crate::api::operations::list_udpns(crate::api::operations::ListUdpnsQuery {
            udpn_id: typed(set.get("Link")?)?,
        });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.Peer1", Is::ContainedBy, &json!([set.get("Region")?, set.get("Peer")?]))?;
        set.put("Links", extract(&reply, ".")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/link.yaml:14", Expect::Success, || async {
        let request = crate::api::operations::set_udpn_bandwidth(
            &text(&set.get("Link")?),
            typed(functions::calculate(
                set,
                &[
                    json!("-"),
                    functions::search_value(
                        set,
                        &[set.get("Links")?, json!("UDPNId"), set.get("Link")?, json!("Bandwidth")],
                    )?,
                    json!(1_i64),
                ],
            )?)?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ucloud/link.yaml:15", Expect::Eventually, || async {
        let request = crate::api::operations::list_udpns(crate::api::operations::ListUdpnsQuery {
            udpn_id: typed(set.get("Link")?)?,
        });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "0.Bandwidth", Is::Lt, &set.get("Bandwidth")?)?;
        Ok(())
    })
    .await?;
    Ok(())
}
