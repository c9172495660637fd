//! Networks and pools, what databases need of a VM, and what its first boot is given.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use super::cluster::hosts_for;
use super::{UNPROTECTED, on_a_host, vm};
use crate::support::{Client, Project};

fn resource(kind: &str, name: &str, body: &str) -> String {
    format!("resource \"glebe_{kind}\" \"it\" {{; name = {name:?}; {body}; }};")
}

#[test]
#[ignore = "needs libvirt"]
fn a_network_and_a_pool_are_on_every_host_as_root() {
    let project = &Project::new(Client::Tofu);
    let hosts = hosts_for(project);
    let folder = hosts[0].folder().join("pool/sub");
    let pool = resource("storage_pool", "fast", &format!("path = {folder:?}"));
    let all = |cidr: &str, address: &str| {
        let reserved = format!(r#"reservation {{; mac = "52:54:00:00:00:07"; address = "{address}"; }}"#);
        let nic =
            r#"nic {; name = "nic1"; vnic_profile_id = glebe_network.it.vnic_profile_id; mac = "52:54:00:00:00:07"; }"#;
        let disk = r#"disk_attachment {; alias = "d"; size = "1GiB"; create = true; storage_domain_id = glebe_storage_pool.it.id; }"#;
        let network = resource("network", "lab", &format!(r#"mode = "isolated"; cidr = "{cidr}"; {reserved}"#));
        format!("{pool}{network}{}", vm(&format!("{UNPROTECTED}; {nic}; {disk}")))
    };
    project.apply(&all("192.0.2.0/24", "192.0.2.7"));
    let (home, other) = if project.db()["host"] == "kvm1" { (&hosts[0], &hosts[1]) } else { (&hosts[1], &hosts[0]) };
    home.guest("db").await_that("ip address show eth0 | grep -q 192.0.2.7/");

    project.refuses(&all("192.0.2.0/25", "192.0.2.7")).says("`db`");
    project.refuses(&all("192.0.2.0/24", "203.0.113.7")).says("203.0.113.7");
    other.virsh("net-destroy lab; net-undefine lab; pool-destroy fast");
    project.apply(&all("192.0.2.0/24", "192.0.2.8"));
    for host in &hosts {
        assert!(host.virsh("net-dumpxml lab").contains("192.0.2.8"));
        assert_eq!(
            host.virsh("net-list --autostart --name; pool-list --autostart --name")
                .split_whitespace()
                .collect::<Vec<_>>(),
            ["lab", "fast"]
        );
    }
    project.destroy().succeeds();
    for host in &hosts {
        assert!(host.virsh("net-list --all --name").is_empty() && !host.try_virsh("pool-info fast").is_success());
    }
}

#[test]
#[ignore = "needs libvirt"]
fn a_pool_with_a_strangers_volume_stays() {
    on_a_host(|project, kvm| {
        let folder = kvm.folder().join("fast");
        project.apply(&resource("storage_pool", "fast", &format!("path = {folder:?}")));
        std::fs::write(folder.join("precious"), "data").unwrap();
        project.destroy().fails().says("precious");
        assert_eq!(kvm.virsh("vol-list fast").lines().count(), 1);
        project.refuses(&resource("storage_pool", "fast", r#"path = "/elsewhere""#)).points_at("path");
    });
}

#[test]
#[ignore = "needs libvirt"]
fn disk_options_and_the_cpu_model_reach_the_guest() {
    on_a_host(|project, kvm| {
        let disk = |alias: &str, options: &str| {
            format!(r#"disk_attachment {{; alias = "{alias}"; size = "16MiB"; create = true; {options}; }};"#)
        };
        let both = |model: &str, first: &str| {
            vm(&format!(
                r#"cpu_model = "{model}"; {}{}"#,
                disk("a", first),
                disk("b", r#"cache = "writethrough"; discard = true"#)
            ))
        };
        project.apply(&both("Nehalem", "read_only = true"));
        let guest = kvm.guest("db");
        assert_eq!(
            guest.run("cat /sys/block/vdb/ro /sys/block/vdc/cache_type; grep -c Nehalem /proc/cpuinfo"),
            "1\nwrite through\n1"
        );
        assert!(kvm.virsh("dumpxml db").contains("discard='unmap'"));
        project.refuses(&both("Nehalem", "read_only = false")).says("reboot-protected");
        project.refuses(&both("Nehalen", "read_only = true")).says("`Nehalem`");
        project.change(&both("Westmere", "read_only = true"), &["staged: cpu_model from Nehalem to Westmere"]);
        project.refuses(&vm(r#"host_device {; address = "ff:1f.7"; }"#)).says("0000:ff:1f.7");
    });
}

#[test]
#[ignore = "needs libvirt"]
fn user_data_and_ignition_arrive_as_they_are() {
    on_a_host(|project, kvm| {
        let talos = "version: v1alpha1\\r\\nmachine: {}\\n";
        project.apply(&vm(&format!(r#"{UNPROTECTED}; cloud_init {{; user_data = "{talos}"; }}"#)));
        let guest = kvm.guest("db");
        assert_eq!(guest.run("md5sum </seed/user-data"), guest.run(&format!("printf '{talos}' | md5sum")));
        project.destroy().succeeds();

        let ignition = r#"{ "ignition": {"version": "3.4.0"} }"#;
        project.apply(&vm(&format!("{UNPROTECTED}; ignition = {ignition:?}")));
        let definition = kvm.virsh("dumpxml db");
        let (_, rest) = definition.split_once("name='opt/com.coreos/config' file='").unwrap();
        assert_eq!(std::fs::read_to_string(rest.split('\'').next().unwrap()).unwrap(), ignition);
        kvm.guest("db");
        project.destroy().succeeds();
        assert_eq!(kvm.volumes(), [""; 0]);
    });
}

#[test]
#[ignore = "needs libvirt"]
fn secrets_leave_the_disc_once_the_guest_has_them() {
    on_a_host(|project, kvm| {
        let told = r#"nic {; name = "nic1"; vnic_profile = "br0"; }; cloud_init {; password_wo = "s3cret"; }"#;
        project.apply(&vm(told));
        assert!(kvm.guest("db").run("cat /seed/*").contains("s3cret"));
        for file in std::fs::read_dir(kvm.folder().join("pool")).unwrap() {
            let path = file.unwrap().path();
            assert!(!std::fs::read(&path).unwrap().windows(6).any(|it| it == b"s3cret"), "{}", path.display());
        }
        project.lab.glebe("vm reboot db --yes").succeeds();
        assert_eq!(kvm.guest("db").run("hostname; cat /seed/* | grep -c s3cret"), "db\n0");
    });
}

#[test]
#[ignore = "needs libvirt"]
fn the_console_is_the_serial_port_and_a_snapshot_is_reverted() {
    on_a_host(|project, kvm| {
        let snapshot =
            r#"resource "glebe_snapshot" "s" {; vm_id = glebe_vm.db.id; description = "before"; memory = true; }"#;
        let on = |profile: &str| vm(&format!(r#"nic {{; name = "nic1"; vnic_profile = "{profile}"; }}"#));
        let network = "<network><name>lan</name><forward mode='bridge'/><bridge name='br0'/></network>";
        kvm.virsh_with("net-create", network);
        project.apply(&on("lan"));
        kvm.guest("db").run("echo early >/note");
        project.apply(&(on("lan") + snapshot));
        project.apply(&(on("br0") + snapshot));
        kvm.virsh("net-destroy lan");
        project.lab.glebe("vm revert db before --yes").fails().says("`lan`");
        kvm.virsh_with("net-create", network);
        kvm.guest("db").run("echo late >/note");
        let read_note = || {
            let mut command = project.lab.glebe_command("vm console db");
            let mut console = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            writeln!(console.stdin.take().unwrap(), "cat /note").unwrap();
            String::from_utf8(console.wait_with_output().unwrap().stdout).unwrap().trim().to_owned()
        };
        project.lab.glebe("vm revert db before").fails().says("is lost");
        assert_eq!(read_note(), "late");
        project.lab.glebe("vm revert db before --yes").succeeds();
        assert_eq!(read_note(), "early");
        project.apply(&(on("br0") + snapshot));
    });
}

#[test]
#[ignore = "needs libvirt"]
fn both_states_of_the_other_provider_are_taken_over() {
    on_a_host(|project, kvm| {
        kvm.virsh("vol-create-as default data 16M --format qcow2");
        let (name, path) = ("база 1", kvm.path("data"));
        let disk = format!("<disk type='file'><driver type='qcow2'/><source file='{path}'/><target dev='vda'/></disk>");
        let rest = format!("<memory>262144</memory><os><type>hvm</type></os><devices>{disk}</devices>");
        kvm.virsh_with("define", &format!("<domain type='qemu'><name>{name}</name>{rest}</domain>"));
        let uuid = kvm.virsh("list --all --uuid");
        let old = |kind: &str, attributes| json!({ "mode": "managed", "type": kind, "name": "db", "instances": [{ "attributes": attributes }] });
        let written =
            [json!({ "id": uuid, "name": name }), json!({ "id": 7, "uuid": uuid, "name": name })].map(|domain| {
                let resources = [old("libvirt_domain", domain), old("libvirt_volume", json!({ "id": path }))];
                project.lab.write("old", &json!({ "resources": resources }).to_string());
                project.lab.glebe("vm migrate-state old --out -").succeeds().says("from = libvirt_domain.db").stdout
            });
        assert_eq!(written[0], written[1]);
        project.lab.write("main.tf", &written[0]);
        project.try_apply().succeeds().says("2 imported, 0 added, 0 changed");
        assert_eq!(project.db()["name"], name);
        project.assert_settled();
    });
}
