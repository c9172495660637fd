//! Generated from `models/scenarios/ovirt/sdn.yaml` by `cargo xtask codegen`. Do not edit.
//!
//! An SDN network with a subnet, a port and a security group. It needs oVirt's OVN provider.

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
    set.put(
        "Net",
        functions::concat(
            set,
            &[json!("10."), functions::random_int(set, &[json!(100_i64), json!(200_i64)])?, json!(".0")],
        )?,
    );
    set.note(steps(site, set).await);
    set.step("models/scenarios/ovirt/sdn.yaml:31", Expect::Success, || async {
        let request = crate::ovn::operations::list_ports(crate::ovn::operations::ListPortsQuery {
            device_id: None,
            network_id: None,
        });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "ports", "name", &set.get("Prefix")?)?;
        set.put("Port", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:32", Expect::Success, || async {
        let request = crate::ovn::operations::remove_port(&text(&set.get("Port")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:33", Expect::Success, || async {
        let request = crate::ovn::operations::list_security_groups();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "security_groups", "name", &set.get("Prefix")?)?;
        set.put("Group", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:34", Expect::Success, || async {
        let request = crate::ovn::operations::remove_security_group(&text(&set.get("Group")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:35", Expect::Success, || async {
        let request = crate::ovn::operations::list_subnets();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "subnets", "name", &set.get("Prefix")?)?;
        set.put("Subnet", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:36", Expect::Success, || async {
        let request = crate::ovn::operations::remove_subnet(&text(&set.get("Subnet")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:37", Expect::Success, || async {
        let request = crate::api::operations::list_networks();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "network", "name", &set.get("Prefix")?)?;
        set.put("Network", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:38", Expect::Success, || async {
        let request = crate::api::operations::remove_network(&text(&set.get("Network")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:39", Expect::Success, || async {
        let request = crate::ovn::operations::list_networks();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "networks", "name", &set.get("Prefix")?)?;
        set.put("Switch", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:40", Expect::Success, || async {
        let request = crate::ovn::operations::remove_network(&text(&set.get("Switch")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.verdict()
}

async fn steps(site: &Site, set: &Set) -> Result<()> {
    set.step("models/scenarios/ovirt/sdn.yaml:7", Expect::Success, || async {
        let request = crate::api::operations::list_clusters();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "cluster", "name", &set.get("Cluster")?)?;
        set.put("DataCenter", extract(&reply, "data_center.id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:8", Expect::Success, || async {
        let request = crate::api::operations::list_network_providers();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "openstack_network_provider", "name", &json!("ovirt-provider-ovn"))?;
        set.put("Provider", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:9", Expect::Success, || async {
let request = crate::api::operations::add_network(&typed(json!({"data_center": {"id": set.get("DataCenter")?}, "external_provider": {"id": set.get("Provider")?}, "name": set.get("Prefix")?}))?);
set.receive(site.send(&set.run(), request).await?)?;
Ok(())
}).await?;
    set.step("models/scenarios/ovirt/sdn.yaml:10", Expect::Success, || async {
        let request = crate::ovn::operations::list_networks();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "networks", "name", &set.get("Prefix")?)?;
        set.put("Switch", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:11", Expect::Success, || async {
        let request = crate::ovn::operations::update_network(
            &text(&set.get("Switch")?),
            &typed(json!({"network": {"mtu": 1400, "name": set.get("Prefix")?}}))?,
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "network.mtu", Is::Eq, &json!(1400))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:12", Expect::Success, || async {
let request = crate::ovn::operations::add_subnet(&typed(json!({"subnet": {"cidr": functions::concat(set, &[set.get("Net")?, json!(".0/24")])?, "ip_version": 4, "name": set.get("Prefix")?, "network_id": set.get("Switch")?}}))?);
let reply = set.receive(site.send(&set.run(), request).await?)?;
set.put("Subnet", extract(&reply, "subnet.id")?);
Ok(())
}).await?;
    set.step("models/scenarios/ovirt/sdn.yaml:15", Expect::Success, || async {
        let request = crate::ovn::operations::update_subnet(
            &text(&set.get("Subnet")?),
            &typed(json!({"subnet": {"gateway_ip": functions::concat(set, &[set.get("Net")?, json!(".254")])?}}))?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:16", Expect::Success, || async {
        let request = crate::ovn::operations::list_subnets();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "subnets", "id", &set.get("Subnet")?)?;
        check(&reply, "gateway_ip", Is::Eq, &functions::concat(set, &[set.get("Net")?, json!(".254")])?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:17", Expect::Success, || async {
        let request = crate::ovn::operations::add_security_group(&typed(
            json!({"security_group": {"name": set.get("Prefix")?}}),
        )?);
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        set.put("Group", extract(&reply, "security_group.id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:18", Expect::Success, || async {
        let request = crate::ovn::operations::update_security_group(
            &text(&set.get("Group")?),
            &typed(json!({"security_group": {"description": "changed", "name": set.get("Prefix")?}}))?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:19", Expect::Success, || async {
let request = crate::ovn::operations::add_security_group_rule(&typed(json!({"security_group_rule": {"direction": "ingress", "ethertype": "IPv4", "port_range_max": 22, "port_range_min": 22, "protocol": "tcp", "security_group_id": set.get("Group")?}}))?);
let reply = set.receive(site.send(&set.run(), request).await?)?;
set.put("Rule", extract(&reply, "security_group_rule.id")?);
Ok(())
}).await?;
    set.step("models/scenarios/ovirt/sdn.yaml:22", Expect::Success, || async {
        let request = crate::ovn::operations::list_security_groups();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "security_groups", "id", &set.get("Group")?)?;
        check(&reply, "description", Is::Eq, &json!("changed"))?;
        check(&reply, "security_group_rules", Is::LenEq, &json!(3))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:23", Expect::Success, || async {
        let request = crate::ovn::operations::remove_security_group_rule(&text(&set.get("Rule")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/sdn.yaml:24", Expect::Success, || async {
let request = crate::ovn::operations::add_port(&typed(json!({"port": {"mac_address": "56:6f:ff:00:00:01", "name": set.get("Prefix")?, "network_id": set.get("Switch")?, "port_security_enabled": true, "security_groups": [set.get("Group")?]}}))?);
let reply = set.receive(site.send(&set.run(), request).await?)?;
set.put("Port", extract(&reply, "port.id")?);
Ok(())
}).await?;
    set.step("models/scenarios/ovirt/sdn.yaml:27", Expect::Success, || async {
let request = crate::ovn::operations::update_port(&text(&set.get("Port")?), &typed(json!({"port": {"fixed_ips": [{"ip_address": functions::concat(set, &[set.get("Net")?, json!(".99")])?, "subnet_id": set.get("Subnet")?}]}}))?);
set.receive(site.send(&set.run(), request).await?)?;
Ok(())
}).await?;
    set.step("models/scenarios/ovirt/sdn.yaml:28", Expect::Success, || async {
        let request = crate::ovn::operations::list_ports(crate::ovn::operations::ListPortsQuery {
            device_id: None,
            network_id: typed(set.get("Switch")?)?,
        });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(
            &reply,
            "ports.0.fixed_ips.0.ip_address",
            Is::Eq,
            &functions::concat(set, &[set.get("Net")?, json!(".99")])?,
        )?;
        Ok(())
    })
    .await?;
    Ok(())
}
