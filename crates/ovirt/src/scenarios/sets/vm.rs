//! Generated from `models/scenarios/ovirt/vm.yaml` by `cargo xtask codegen`. Do not edit.
//!
//! A VM with a NIC, through every power state. Its guest must answer a shutdown, and its cluster needs two hosts.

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
    set.input("Template", "debian12")?;
    set.input("Vnic_profile", "ovirtmgmt")?;
    set.put("Vm", functions::random_uuid(set, &[])?);
    set.put(
        "Memory",
        functions::calculate(
            set,
            &[json!("*"), functions::random_int(set, &[json!(2_i64), json!(3_i64)])?, json!(1073741824_i64)],
        )?,
    );
    set.note(steps(site, set).await);
    set.step("models/scenarios/ovirt/vm.yaml:44", Expect::Eventually, || async {
        let request = crate::api::operations::get_vm(
            &text(&set.get("Vm")?),
            crate::api::operations::GetVmQuery { follow: None, next_run: None, all_content: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::ContainedBy, &json!(["up", "down"]))?;
        set.put("Status", extract(&reply, "status")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:45", Expect::Success, || async {
        if !Is::Eq.holds(&set.get("Status")?, &json!("up")) {
            return Ok(());
        }
        let request = crate::api::operations::stop_vm(&text(&set.get("Vm")?), &Default::default());
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:46", Expect::Eventually, || async {
        let request = crate::api::operations::get_vm(
            &text(&set.get("Vm")?),
            crate::api::operations::GetVmQuery { follow: None, next_run: None, all_content: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::Eq, &json!("down"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:47", Expect::Success, || async {
        let request = crate::api::operations::remove_vm(&text(&set.get("Vm")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:48", Expect::Gone, || async {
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
    set.step("models/scenarios/ovirt/vm.yaml:8", Expect::Success, || async {
        let request = crate::api::operations::list_vnic_profiles();
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "vnic_profile", "name", &set.get("Vnic_profile")?)?;
        set.put("ProfileId", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:9", Expect::Success, || async {
let request = crate::api::operations::add_vm(crate::api::operations::AddVmQuery { clone: typed(json!(true))?, }, &typed(json!({"cluster": {"name": set.get("Cluster")?}, "id": set.get("Vm")?, "name": set.get("Prefix")?, "template": {"name": set.get("Template")?}}))?);
set.receive(site.send(&set.run(), request).await?)?;
Ok(())
}).await?;
    set.step("models/scenarios/ovirt/vm.yaml:10", Expect::Eventually, || async {
        let request = crate::api::operations::get_vm(
            &text(&set.get("Vm")?),
            crate::api::operations::GetVmQuery { follow: None, next_run: None, all_content: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::Eq, &json!("down"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:11", Expect::Success, || async {
let request = crate::api::operations::update_vm(&text(&set.get("Vm")?), crate::api::operations::UpdateVmQuery { next_run: None, }, &typed(json!({"comment": "[glebe:restarting] a <b>", "memory": set.get("Memory")?, "memory_policy": {"max": set.get("Memory")?}}))?);
let reply = set.receive(site.send(&set.run(), request).await?)?;
check(&reply, "memory", Is::Eq, &set.get("Memory")?)?;
check(&reply, "comment", Is::Endswith, &json!("a <b>"))?;
Ok(())
}).await?;
    set.step("models/scenarios/ovirt/vm.yaml:15", Expect::Success, || async {
        let request = crate::api::operations::list_vms(crate::api::operations::ListVmsQuery {
            search: typed(functions::concat(set, &[json!("name="), set.get("Prefix")?])?)?,
            case_sensitive: typed(json!(true))?,
        });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "vm", Is::LenEq, &json!(1))?;
        check(&reply, "vm.0.id", Is::Eq, &set.get("Vm")?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:16", Expect::Success, || async {
        let request = crate::api::operations::list_reported_devices(&text(&set.get("Vm")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "reported_device", Is::LenEq, &json!(0))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:17", Expect::Success, || async {
        let request = crate::api::operations::list_cdroms(&text(&set.get("Vm")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "cdrom", Is::LenEq, &json!(1))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:18", Expect::Success, || async {
        let request = crate::api::operations::update_cdrom(
            &text(&set.get("Vm")?),
            &text(&json!("00000000-0000-0000-0000-000000000000")),
            crate::api::operations::UpdateCdromQuery { current: None },
            &typed(json!({"file": {"id": ""}}))?,
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:19", Expect::Success, || async {
        let request = crate::api::operations::get_cdrom(
            &text(&set.get("Vm")?),
            &text(&json!("00000000-0000-0000-0000-000000000000")),
            crate::api::operations::GetCdromQuery { current: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "file", Is::LenEq, &json!(0))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:20", Expect::Success, || async {
        let request = crate::api::operations::add_nic(
            &text(&set.get("Vm")?),
            &typed(json!({"name": set.get("Prefix")?, "vnic_profile": {"id": set.get("ProfileId")?}}))?,
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        set.put("Nic", extract(&reply, "id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:22", Expect::Success, || async {
        let request = crate::api::operations::start_vm(&text(&set.get("Vm")?), &Default::default());
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:23", Expect::Eventually, || async {
        let request = crate::api::operations::get_vm(
            &text(&set.get("Vm")?),
            crate::api::operations::GetVmQuery { follow: None, next_run: None, all_content: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::Eq, &json!("up"))?;
        set.put("Host", extract(&reply, "host.id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:24", Expect::Refusal("VM is running"), || async {
        let request = crate::api::operations::remove_vm(&text(&set.get("Vm")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:25", Expect::Success, || async {
        let request = crate::api::operations::update_nic(
            &text(&set.get("Vm")?),
            &text(&set.get("Nic")?),
            &typed(json!({"linked": false}))?,
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "linked", Is::Eq, &json!(false))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:26", Expect::Success, || async {
        let request = crate::api::operations::deactivate_nic(
            &text(&set.get("Vm")?),
            &text(&set.get("Nic")?),
            &Default::default(),
        );
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:27", Expect::Eventually, || async {
        let request = crate::api::operations::list_nics(&text(&set.get("Vm")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "nic", "id", &set.get("Nic")?)?;
        check(&reply, "plugged", Is::Eq, &json!(false))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:28", Expect::Success, || async {
        let request =
            crate::api::operations::activate_nic(&text(&set.get("Vm")?), &text(&set.get("Nic")?), &Default::default());
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:29", Expect::Eventually, || async {
        let request = crate::api::operations::search_vms_following(crate::api::operations::SearchVmsFollowingQuery {
            search: typed(functions::concat(set, &[json!("name="), set.get("Prefix")?])?)?,
            follow: typed(json!("nics"))?,
            max: None,
            all_content: None,
        });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        let reply = find(&reply, "vm.0.nics.nic", "id", &set.get("Nic")?)?;
        check(&reply, "plugged", Is::Eq, &json!(true))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:30", Expect::Success, || async {
        let request = crate::api::operations::migrate_vm(&text(&set.get("Vm")?), &Default::default());
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        set.put("Job", extract(&reply, "job.id")?);
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:31", Expect::Eventually, || async {
        let request = crate::api::operations::get_job(&text(&set.get("Job")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::Eq, &json!("finished"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:32", Expect::Success, || async {
        let request = crate::api::operations::list_jobs(crate::api::operations::ListJobsQuery { search: None });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        find(&reply, "job", "id", &set.get("Job")?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:33", Expect::Success, || async {
        let request = crate::api::operations::list_events(crate::api::operations::ListEventsQuery { search: None });
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "event", Is::LenGe, &json!(1))?;
        check(&reply, "event.0.code", Is::Gt, &json!(0))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:34", Expect::Eventually, || async {
        let request = crate::api::operations::get_vm(
            &text(&set.get("Vm")?),
            crate::api::operations::GetVmQuery { follow: None, next_run: None, all_content: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::Eq, &json!("up"))?;
        check(&reply, "host.id", Is::Ne, &set.get("Host")?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:35", Expect::Success, || async {
        let request = crate::api::operations::reboot_vm(&text(&set.get("Vm")?), &Default::default());
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:36", Expect::Eventually, || async {
        let request = crate::api::operations::get_vm(
            &text(&set.get("Vm")?),
            crate::api::operations::GetVmQuery { follow: None, next_run: None, all_content: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::Eq, &json!("up"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:37", Expect::Success, || async {
        let request = crate::api::operations::shutdown_vm(&text(&set.get("Vm")?), &Default::default());
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:38", Expect::Eventually, || async {
        let request = crate::api::operations::get_vm(
            &text(&set.get("Vm")?),
            crate::api::operations::GetVmQuery { follow: None, next_run: None, all_content: None },
        );
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        check(&reply, "status", Is::Eq, &json!("down"))?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:39", Expect::Success, || async {
        let request = crate::api::operations::remove_nic(&text(&set.get("Vm")?), &text(&set.get("Nic")?));
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:40", Expect::Gone, || async {
        let request = crate::api::operations::list_nics(&text(&set.get("Vm")?));
        let reply = set.receive(site.send(&set.run(), request).await?)?;
        find(&reply, "nic", "id", &set.get("Nic")?)?;
        Ok(())
    })
    .await?;
    set.step("models/scenarios/ovirt/vm.yaml:41", Expect::Success, || async {
        let request = crate::api::operations::start_vm(&text(&set.get("Vm")?), &Default::default());
        set.receive(site.send(&set.run(), request).await?)?;
        Ok(())
    })
    .await?;
    Ok(())
}
