//! `sdn_port`: what the guest meets at its first packet, and what plans say of it.

mod crowding;
mod faults;
mod profiles;
mod transport;

use glebe_lab::ovirt::{BootNic, HarmKind, Options, OvnMode};
use glebe_lab::{Effect, Fault};
use glebe_vm::Site;
use serde_json::{Value, json};

use crate::support::{Client, Lab, Project, connect, vm};

fn add_group(lab: &Lab, name: &str) -> String {
    let made = lab.ovn("POST", "/security-groups", json!({ "security_group": { "name": name } }));
    made["security_group"]["id"].as_str().unwrap().to_owned()
}

fn nic(name: &str, port: &str) -> String {
    format!(r#"nic {{; name = "{name}"; vnic_profile = "sdn1"; sdn_port {{; {port}; }}; }}; "#)
}

fn fixed(last: u8) -> String {
    format!(r#"fixed_ip {{; ip_address = "192.168.0.{last}"; }}"#)
}

/// The last number of a NIC's address and the groups whose rules apply to it, such as `11 db,web` or `2 unfiltered`.
fn met(nic: &BootNic) -> String {
    let port = nic.port.as_ref().unwrap();
    let groups = if port.port_security { port.enforced_groups.join(",") } else { "unfiltered".into() };
    format!("{} {groups}", port.address.as_ref().unwrap().rsplit('.').next().unwrap())
}

fn at_boots(lab: &Lab, vm: &str) -> Vec<String> {
    lab.boots(vm).iter().map(|boot| met(&boot.nics[0])).collect()
}

fn now(lab: &Lab, vm: &str) -> Vec<String> {
    lab.plugged_nics(vm).iter().map(met).collect()
}

with_both_clients! {
    fn a_port_keeps_its_groups_and_its_address_through_all_that_glebe_does(project) {
        let lab = &project.lab;
        let (web, db) = (add_group(lab, "web"), add_group(lab, "db"));
        let with = |body: &str, groups: &[&String], last| {
            vm(&format!("{body}; {}", nic("nic1", &format!("security_group_ids = {groups:?}; {}", fixed(last)))))
        };
        project.apply(&with("", &[&web, &db], 11));
        assert_eq!((at_boots(lab, "db"), &project.db()["ip_addresses"]), (vec!["11 db,web".into()], &json!(["192.168.0.11"])));
        project.configure(&with("", &[&db, &web], 11)).assert_settled();

        project.change(&with("", &[&db], 11), &[&format!("disruptive: NIC `nic1`: leave the security groups `{web}`")]);
        project.apply(&with("reboot_protected = false; cpu_cores = 2", &[&db], 11));
        project.apply(&with("cpu_cores = 4", &[&db], 11));
        for order in ["reboot --pending", "reboot db", "migrate db", "shutdown db", "start db"] {
            lab.glebe(&format!("vm {order} --yes")).succeeds();
        }
        project.assert_settled();
        assert_eq!(at_boots(lab, "db")[1..], ["11 db"; 4]);
        assert_eq!((now(lab, "db"), lab.boots("db")[2].cpus), (vec!["11 db".into()], 4));

        // The engine's own reset is drift, and is mended beside the running guest.
        lab.power("db", "migrate");
        assert_eq!(now(lab, "db"), ["2 db"]);
        lab.take_harm();
        project.change(&with("cpu_cores = 4", &[&db], 11), &["live: NIC `nic1`: put the fixed address 192.168.0.11 back"]);
        let moved = "live: NIC `nic1`: fixed address from 192.168.0.11 to 192.168.0.12, which a guest takes at its next DHCP request";
        project.change(&with("cpu_cores = 4", &[&db], 12), &[moved]);
        assert_eq!((now(lab, "db"), lab.take_harm()), (vec!["12 db".into()], vec![]));

        project.run("state rm glebe_vm.db").succeeds();
        project.run("import glebe_vm.db db?nics=nic1&ports=nic1").succeeds();
        project.assert_settled();

        let bare = vm(r#"delete_protected = false; nic {; name = "nic1"; }"#);
        project.apply(&bare).says("stop keeping the address 192.168.0.12");
        assert_eq!((now(lab, "db"), &lab.ovn_list("ports")[0]["name"]), (vec!["12 db".into()], &json!("nic1")));
        project.destroy().succeeds();
        assert_eq!(lab.ovn_list("ports"), [Value::Null; 0]);
    }

    fn the_one_switch_follows_groups_first_and_mac_learning_second(project) {
        let lab = &project.lab;
        let ids = format!("security_group_ids = [{:?}]", add_group(lab, "web"));
        let cases = [
            (format!("{ids}; mac_learning = true"), "2 web", Some("its security groups win")),
            (format!("{ids}; security_groups_enabled = false; mac_learning = true"), "2 unfiltered", None),
            ("security_groups_enabled = false; mac_learning = false".into(), "2 Default", Some("apply to it after all")),
            ("mac_learning = true".into(), "2 unfiltered", None),
            ("security_group_ids = []".into(), "2 ", None),
        ];
        for (port, expected, warning) in cases {
            let output = project.apply(&vm(&nic("nic1", &port)));
            assert_eq!(now(lab, "db"), [expected], "{port}");
            match warning {
                Some(words) => output.says(words).points_at("mac_learning"),
                None => output.omits("one switch"),
            };
        }
    }

    fn a_hot_plugged_nic_is_filtered_from_its_first_packet(project) {
        let lab = &project.lab;
        project.apply(&vm(""));
        let ids = format!("security_group_ids = [{:?}]", add_group(lab, "web"));
        let added = nic("nic1", &format!("{ids}; {}", fixed(11)));
        project.apply(&vm(&added)).says("gets its fixed address only just after it is plugged");
        assert_eq!(lab.hot_plugs("db")[0].port.as_ref().unwrap().enforced_groups, ["web"]);

        let renumbered = added.replace("sdn_port", r#"mac = "02:00:00:00:00:01"; sdn_port"#);
        project.apply(&vm(&format!("reboot_protected = false; {renumbered}")));
        assert_eq!((now(lab, "db"), lab.take_harm()), (vec!["11 web".into()], vec![HarmKind::NicUnplugged]));
        project.apply(&vm(""));
        assert_eq!(lab.ovn_list("ports"), [Value::Null; 0]);
    }

    fn what_is_wrong_with_a_port_fails_at_plan_time(project) {
        let other = vm(&format!(r#"name = "other"; {}"#, nic("nic1", &fixed(11)))).replace(r#""db" {"#, r#""other" {"#);
        project.apply(&other);
        let cases = [
            (nic("nic1", &fixed(11)), "192.168.0.11 is already taken", "ip_address"),
            (nic("nic1", &fixed(254)), "the subnet's gateway", "ip_address"),
            (nic("nic1", &fixed(5).replace(".0.", ".1.")), "outside the subnet, 192.168.0.0/24", "ip_address"),
            (nic("nic1", &fixed(5).replace(".5", ".5/24")), "is not an IP address", "ip_address"),
            (nic("nic1", &fixed(5).replace("; }", r#"; subnet_id = "x"; }"#)), "not the subnet of", "ip_address"),
            (nic("nic1", r#"security_group_ids = ["web"]"#), "No security group has the id `web`", "security_group_ids"),
            (nic("nic1", &fixed(5)).replace("sdn1", "vlan100"), "not on a software-defined network", "ip_address"),
            (nic("nic1", &fixed(5)) + &nic("nic2", &fixed(5)), "would both have the address", "ip_address"),
        ];
        for (nics, words, source) in cases {
            project.refuses(&(vm(&nics) + &other)).says(words).points_at(source);
        }
        let twins = vm(&format!(r#"count = 2; name = "db${{count.index}}"; {}"#, nic("nic1", &fixed(5))));
        project.refuses(&(twins + &other)).says("would both have the address 192.168.0.5");
    }
}

#[test]
fn without_a_way_to_the_sdn_only_a_vm_that_declares_a_port_fails() {
    let project = Project::new(Client::Tofu);
    let (lab, plain) = (&project.lab, r#"nic {; name = "nic1"; vnic_profile = "sdn1"; }"#);
    let forbid = || lab.faults().add(Fault::error(403, "Forbidden").path("/v2.0/").always());
    forbid();
    project.apply(&vm(plain));
    project.refuses(&vm(&nic("nic1", &fixed(11)))).says("ports cannot be read").says("own administrator");
    lab.faults().clear();

    project.apply(&vm(&nic("nic1", &fixed(11))));
    forbid();
    project.run("plan").fails().says("Cannot refresh").says("ports cannot be read");
    lab.glebe("vm migrate db --yes").succeeds().says("may be lost");
    lab.faults().clear();
    lab.faults().add(Fault::new(Effect::ErrorPage(404)).path("/v2.0/ports").always());
    project.run("plan").fails().says("the SDN provider answered 404");
}

/// Each start resets a port to the lowest free address, which here is another's own.
#[test]
fn vms_that_start_together_get_their_addresses_out_of_each_others_way() {
    for ovn_mode in [OvnMode::Resetting, OvnMode::Preserving] {
        let lab = Lab::with_options(Options { ovn_mode, ..Options::default() });
        let (names, group) = (["a", "b", "c", "d"], add_group(&lab, "db"));
        lab.block_on(async {
            let (site, run) = connect(&lab).await;
            for (name, last) in names.into_iter().zip([5, 4, 3, 2]) {
                site.create(&run, &faults::spec(name, &group, last), &()).await.unwrap();
            }
        });
        for _ in 0..3 {
            lab.glebe("vm shutdown * --yes --batch 4").succeeds();
            lab.glebe("vm start * --yes --batch 4").succeeds();
        }
        for (name, last) in names.into_iter().zip([5, 4, 3, 2]) {
            assert_eq!(at_boots(&lab, name), vec![format!("{last} db"); 4], "{ovn_mode:?}");
        }
    }
}

with_both_clients! {
    fn one_address_twice_fails_at_plan_time_however_it_is_written(project) {
        let nic = |name: &str, profile: &str| {
            format!(r#"nic {{; name = "{name}"; {profile}; sdn_port {{; fixed_ip {{; ip_address = "192.168.0.9"; }}; }}; }}; "#)
        };
        let (by_name, by_id) = (r#"vnic_profile = "sdn1""#, format!("vnic_profile_id = {:?}", project.lab.id("vnicprofiles", "sdn1")));
        let other = vm(&nic("nic1", &by_id)).replace("\"db\"", "\"other\"");
        project.refuses(&(vm(&nic("nic1", by_name)) + &other)).says("would both have the address 192.168.0.9");
        project.apply(&vm(&nic("nic1", by_name)));
        project.refuses(&vm(&(nic("nic1", by_name) + &nic("nic2", &by_id)))).says("its own NIC `nic1`");
    }
}
