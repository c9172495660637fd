//! A guest's system, its CPUs, its firmware and its TPM are valid only together, and the last two hold data.

use serde_json::{Value, json};

use crate::support::{Project, vm};

const TPM_LOSS: &str = "destructive: delete the state of its TPM, and every key that is sealed in it";

fn blank(body: &str) -> String {
    vm(&format!(
        r#"template = "Blank"; boot_order = ["network"]; nic {{; name = "nic1"; vnic_profile = "ovirtmgmt"; }}; {body}"#
    ))
}

/// The system, the chipset and firmware, the time zone and the TPM.
fn settings(project: &Project) -> [Value; 4] {
    let found = project.lab.get(&format!("{}?all_content=true", project.lab.path("db")));
    ["/os/type", "/bios/type", "/time_zone/name", "/tpm_enabled"]
        .map(|at| found.pointer(at).cloned().unwrap_or_default())
}

with_both_clients! {
    fn windows_11_is_made_with_all_that_it_needs(project) {
        project.apply(&blank(r#"os_type = "windows_11"; memory = "4GiB""#));
        assert_eq!(settings(project), ["windows_11", "q35_ovmf", "GMT Standard Time", "true"]);
        let state = project.db();
        assert_eq!([&state["tpm"], &state["cpu_sockets"], &state["status"]], [&json!(true), &json!(2), &json!("running")]);
        assert_eq!(project.lab.glebe("vm show db --json").succeeds().json()["tpm"], true);

        project.refuses(&blank("tpm = false")).says("`windows_11` needs a TPM").points_at("tpm");
        project.refuses(&blank("cpu_sockets = 1")).says("at least 2 CPUs").points_at("cpu_sockets");
        project.refuses(&blank(r#"firmware = "bios""#)).says("a TPM needs UEFI").points_at("firmware");
    }

    fn a_running_vm_becomes_windows_11_in_one_write_that_later_ones_keep(project) {
        project.apply(&vm(r#"firmware = "bios""#));
        project.refuses(&vm(r#"os_type = "windows_11""#)).says("a TPM needs UEFI").says("at least 2 CPUs");
        let windows = |body: &str| vm(&format!(r#"os_type = "windows_11"; firmware = "uefi"; cpu_cores = 2; {body}"#));
        let announced = [
            "live: os_type from `other_linux` to `windows_11`",
            "staged: reset the clock's time zone to GMT",
            "staged: cpu_cores from 1 to 2",
            "staged: firmware from bios to uefi",
            "staged: tpm from false to true, which its system needs",
        ];
        project.change(&windows(""), &announced);
        project.change(&windows(r#"comment = "x"; memory = "4GiB""#), &["live: change the comment", "live: memory from 1GiB to 4GiB"]);
        project.lab.glebe("vm reboot --pending --yes").succeeds();
        assert_eq!(settings(project), ["windows_11", "q35_ovmf", "GMT Standard Time", "true"]);
    }

    fn what_deletes_a_tpms_state_or_uefis_variables_says_so(project) {
        let linux = |body: &str| vm(&format!(r#"os_type = "rhel_9x64"; {body}"#));
        project.apply(&linux(r#"firmware = "uefi""#));
        project.change(&linux("tpm = true"), &["staged: tpm from false to true"]);
        project.change(&linux("tpm = false"), &["live: tpm from true to false"]);
        project.apply(&linux("tpm = true; reboot_protected = false"));

        project.refuses(&vm(r#"os_type = "debian_9""#)).says("cannot have a TPM").points_at("os_type");
        project.refuses(&linux("tpm = false")).says("delete-protected").points_at("tpm");
        project.refuses(&linux("tpm = false; delete_protected = false")).says("by itself");
        project.apply(&linux("delete_protected = false"));
        project.run("plan -destroy").succeeds().says("Its TPM is deleted too");
        project.change(&linux("tpm = false; delete_protected = false"), &["staged: tpm from true to false", TPM_LOSS]);

        project.lab.glebe("vm shutdown db --yes").succeeds();
        let announced = ["live: firmware from uefi to uefi_secure_boot", "destructive: delete its UEFI variables: boot entries and enrolled keys"];
        project.change(&linux(r#"firmware = "uefi_secure_boot"; delete_protected = false"#), &announced);
        assert_eq!(settings(project), ["rhel_9x64", "q35_secure_boot", "Etc/GMT", "false"]);
    }

    fn what_the_engine_would_refuse_is_made_valid_or_fails_the_plan(project) {
        let refused = [
            (r#"os_type = "windows_7x64"; firmware = "uefi_secure_boot""#, "cannot boot by `uefi_secure_boot`"),
            (r#"os_type = "rhel_5x64"; firmware = "uefi""#, "cannot boot by `uefi`"),
            (r#"os_type = "windows_10"; memory = "32GiB""#, "at most 20GiB"),
            (r#"os_type = "windows_11"; cpu_sockets = 1; cpu_cores = 1"#, "at least 2 CPUs"),
            ("tpm = true", "gives none to the `os_type` `other`"),
        ];
        for (body, reason) in refused {
            project.refuses(&blank(body)).says(reason);
        }
        project.apply(&blank(r#"os_type = "rhel_5x64"; delete_protected = false"#));
        assert_eq!(settings(project)[1], "i440fx_sea_bios");
        assert_eq!(project.lab.get(&format!("{}?all_content=true", project.lab.path("db")))["virtio_scsi"]["enabled"], "false");
        project.destroy().succeeds();

        project.apply(&blank(r#"power = "stopped""#));
        project.lab.act("PUT", &project.lab.path("db"), json!({ "display": { "video_type": "bochs" } }));
        assert_eq!(project.plan(&blank(r#"firmware = "bios""#)).sentences()[0], "live: firmware from uefi to bios, with a VGA display");
        project.apply(&blank(r#"firmware = "bios""#));
        assert_eq!(project.lab.vm("db")["display"]["video_type"], "vga");
        project.refuses(&blank(r#"os_type = "rhel_5x64""#)).says("Q35 chipset");
    }
}

#[test]
fn a_tpm_is_held_to_its_configuration_although_a_large_refresh_does_not_read_it() {
    let project = Project::new(crate::support::Client::Tofu);
    let many = r#"resource "glebe_vm" "many" {; count = 24; name = "vm${count.index}"; cluster = "Default"; template = "Blank"
        os_type = "rhel_9x64"; tpm = true; power = "stopped"; }"#;
    project.apply(many);
    for index in 0..24 {
        project.lab.act("PUT", &project.lab.path(&format!("vm{index}")), json!({ "tpm_enabled": false }));
    }
    project.apply(many).says("24 changed");
}
