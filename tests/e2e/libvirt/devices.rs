//! Networks, CDs and firmware.

use serde_json::json;

use super::{UNPROTECTED, on_a_host, vm};

#[test]
#[ignore = "needs libvirt"]
fn a_nic_moves_between_a_network_and_a_bridge_and_reports_its_address_as_root() {
    on_a_host(|project, kvm| {
        let dhcp = "<dhcp><range start='192.0.2.7' end='192.0.2.7'/></dhcp>";
        let isolated = format!(
            "<network><name>lan</name><dns enable='no'/><ip address='192.0.2.1' prefix='24'>{dhcp}</ip></network>"
        );
        kvm.virsh_with("net-create", &isolated);
        let nic = |body: &str| vm(&format!("wait_for_ip = true; nic {{; name = \"nic1\"; {body}; }}"));
        project.refuses(&nic("")).says("needs a `vnic_profile`");
        project.refuses(&nic(r#"vnic_profile = "br1""#)).says("Did you mean `br0`");
        project.apply(&nic(r#"vnic_profile = "lan""#));
        assert_eq!(project.db()["ip_addresses"], json!(["192.0.2.7"]));

        let guest = kvm.guest("db");
        project.change(&nic("linked = false"), &["disruptive: NIC `nic1`: linked from true to false"]);
        guest.await_that("grep -q 0 /sys/class/net/eth0/carrier");
        project.apply(&nic(r#"vnic_profile = "br0"; linked = true"#));
        guest.await_that("grep -q 1 /sys/class/net/eth0/carrier");
        let ports = || std::fs::read_dir(format!("/proc/{}/root/sys/class/net/br0/brif", kvm.pid())).unwrap().count();
        assert_eq!((ports(), &project.db()["reboot_required"]), (1, &json!(false)));
        project.refuses(&nic(r#"vnic_profile = "user""#)).says("only between networks and bridges");
        project.apply(&nic(r#"vnic_profile = "lan""#));
        assert_eq!(ports(), 0);

        let another_mac = nic(r#"mac = "52:54:00:AB:CD:EF""#).replace("wait_for_ip = true", "reboot_protected = false");
        project.apply(&another_mac).says("unplugging it for a moment");
        guest.await_that("grep -q 52:54:00:ab:cd:ef /sys/class/net/*/address");
    });
}

#[test]
#[ignore = "needs libvirt"]
fn a_blank_vm_gets_its_firmware_and_changes_its_cd_live() {
    on_a_host(|project, kvm| {
        crate::library::write_iso(project, "tools.iso");
        let image =
            format!(r#"resource "glebe_image" "cd" {{; alias = "tools"; source = "tools.iso"; {UNPROTECTED}; }}; "#);
        let blank = |body: &str| image.clone() + &vm(&format!(r#"template = "Blank"; {UNPROTECTED}; {body}"#));
        for (firmware, is_secure) in [("uefi", false), ("uefi_secure_boot", true)] {
            let settings = format!(r#"firmware = "{firmware}"; boot_order = ["cdrom", "hd"]; cloud_init {{}}"#);
            project.apply(&blank(&format!("cdrom = glebe_image.cd.id; {settings}")));
            let running = kvm.virsh("dumpxml db");
            assert!(running.contains("type='pflash'") && running.contains("secure='yes'") == is_secure, "{running}");
            assert_eq!(project.db()["reboot_required"], false);
            project
                .refuses(&blank(r#"firmware = "bios""#))
                .says("`firmware` is fixed at creation")
                .points_at("firmware");

            let has_cd = || kvm.virsh("domblklist db").contains("pool/tools");
            assert!(has_cd());
            project.apply(&blank(&format!(r#"cdrom = ""; {settings}"#)));
            assert!(!has_cd());
            project.apply(&blank(&format!(r#"cdrom = "tools"; {settings}"#)));
            assert!(has_cd());
            kvm.virsh("destroy db");
            project.run("destroy -auto-approve -target=glebe_vm.db").succeeds();
            assert_eq!(kvm.volumes(), ["tools"]);
        }
        project.refuses(&(image.clone() + &vm(r#"template = "tools""#))).says("is the image of a CD");
    });
}

#[test]
#[ignore = "needs libvirt"]
fn what_the_guest_cannot_take_is_refused_and_leaves_no_trace() {
    on_a_host(|project, kvm| {
        kvm.virsh_with("net-define", "<network><name>idle</name></network>");
        let nic = |body: &str| vm(&format!("reboot_protected = false; nic {{; name = \"nic1\"; {body}; }}"));
        project.apply(&nic(r#"vnic_profile = "user""#));
        project.refuses(&nic(r#"interface = "e1000""#)).says("no slot for that model");
        project.refuses(&nic(r#"mac = "01:00:00:00:00:01""#)).says("multicast");
        project.refuses(&nic(r#"vnic_profile = "idle""#)).says("virsh net-start idle");
        let running = kvm.virsh("dumpxml db");
        assert!(running.contains("delete-protected=\"yes\"") && !running.contains("unfinished"), "{running}");

        let disks = r#"dynamic "disk_attachment" {; for_each = range(12); content {; alias = "d${disk_attachment.key}"; size = "1GiB"; create = true; }; }"#;
        let many = |more: &str| vm(&format!("{more}; nic {{; name = \"nic1\"; }}; {disks}"));
        project.refuses(&many("")).says("has no slot left");
        project.lab.glebe("vm show db").succeeds().omits("unplugged");
        project.lab.glebe("vm stop db --yes").succeeds();
        project.apply(&many(r#"power = "running""#));
        assert_eq!((kvm.guest("db").run("ls -d /sys/block/vd* | wc -l"), kvm.volumes().len()), ("13".into(), 13));
    });
}

#[test]
#[ignore = "needs libvirt"]
fn the_users_cd_comes_before_cloud_inits_on_any_bus() {
    on_a_host(|project, kvm| {
        let boot = r#"disk_attachment {; alias = "boot"; interface = "virtio_scsi"; }"#;
        project.apply(&vm(&format!(r#"power = "stopped"; cloud_init {{}}; {boot}"#)));
        let listed = kvm.virsh("domblklist db --details");
        assert!(listed.lines().find(|line| line.contains("cdrom")).unwrap().contains("sda"), "{listed}");
    });
}

#[test]
#[ignore = "needs libvirt"]
fn a_tpm_comes_with_the_next_boot_and_goes_only_with_permission() {
    on_a_host(|project, kvm| {
        project.apply(&vm(""));
        project.change(&vm("tpm = true"), &["staged: tpm from false to true"]);
        project.lab.glebe("vm reboot --pending --yes").succeeds();
        assert_eq!(kvm.guest("db").run("cat /sys/class/tpm/tpm0/tpm_version_major"), "2");
        project.refuses(&vm("tpm = false")).says("delete-protected").points_at("tpm");

        project.apply(&vm(UNPROTECTED));
        let plan = project.plan(&vm(&format!("tpm = false; reboot_protected = false; {UNPROTECTED}")));
        assert!(plan.sentences().pop().unwrap().starts_with("destructive: delete the state of its TPM"));
        project.run("apply saved").succeeds();
        assert!(!kvm.virsh("dumpxml db").contains("<tpm"));
    });
}
