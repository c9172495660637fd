//! A disk is not its path, and a VM's firmware data is not its name.

use super::{UNPROTECTED, on_a_host, vm};
use crate::support::{Kvm, Output};

fn data(body: &str) -> String {
    vm(&format!(r#"{UNPROTECTED}; disk_attachment {{; alias = "data"; create = true; {body}; }}"#))
}

fn add_pool(kvm: &Kvm) -> String {
    let folder = format!("{}/fast", kvm.folder().display());
    kvm.virsh(&format!("pool-create-as fast dir --target {folder} --build"));
    folder
}

fn count_files(folder: &str) -> usize {
    std::fs::read_dir(folder).unwrap().count()
}

#[test]
#[ignore = "needs libvirt"]
fn a_disk_moves_live_and_stopped_and_keeps_its_id() {
    on_a_host(|project, kvm| {
        let fast = add_pool(kvm);
        let on = |pool: &str| data(&format!(r#"size = "16MiB"; storage_domain = "{pool}""#));
        project.apply(&on("default"));
        let (boot, id) = (kvm.guest("db").start_counting(), project.db()["disk_attachment"][0]["id"].take());
        project.change(&on("fast"), &["live: move disk `data` from `default` to `fast`"]);
        kvm.guest("db").assert_counts(&boot);
        assert_eq!((kvm.volumes(), count_files(&fast)), (vec!["db-boot.qcow2".into()], 1));

        project.lab.glebe("vm shutdown db --yes").succeeds();
        project.apply(&on("default"));
        project.lab.glebe("vm start db").succeeds();
        assert_eq!(kvm.guest("db").run("dd if=/dev/vdb bs=512 skip=1 count=1 2>/dev/null | head -n 1"), "1");
        assert_eq!((project.db()["disk_attachment"][0]["id"].take(), count_files(&fast)), (id, 0));
        project.destroy().succeeds();
        assert_eq!(kvm.volumes(), [""; 0]);
    });
}

#[test]
#[ignore = "needs libvirt"]
fn a_disk_is_followed_through_an_overlay_and_an_operators_copy() {
    on_a_host(|project, kvm| {
        let fast = add_pool(kvm);
        project.apply(&data(r#"size = "16MiB""#));
        let guest = kvm.guest("db");
        let boot = guest.start_counting();
        let overlay = format!("{}/overlay", kvm.folder().display());
        let disks = format!("--diskspec vda,snapshot=no --diskspec vdb,file={overlay}");
        kvm.virsh(&format!("snapshot-create-as db backup --disk-only --no-metadata {disks}"));
        project.assert_settled();
        kvm.virsh("blockcommit db vdb --active --pivot --wait");

        kvm.virsh(&format!("blockcopy db vdb {fast}/copy.qcow2 --transient-job --pivot --wait"));
        project.assert_settled();
        project.change(&data(r#"size = "32MiB""#), &["live: grow disk `data` from 16MiB to 32MiB"]);
        guest.await_that("[ $(cat /sys/block/vdb/size) = 65536 ]");
        assert_eq!(guest.run("ls -d /sys/block/vd* | wc -l"), "2");
        guest.assert_counts(&boot);
    });
}

#[test]
#[ignore = "needs libvirt"]
fn what_a_guest_writes_never_makes_a_raw_disk_another_format() {
    on_a_host(|project, kvm| {
        let disk = |size: &str| {
            format!(r#"resource "glebe_disk" "d" {{; alias = "d"; format = "raw"; size = "{size}"; {UNPROTECTED}; }}"#)
        };
        project.apply(&disk("16MiB"));
        let forged = kvm.folder().join("forged");
        let mut create = std::process::Command::new("qemu-img");
        Output::of(create.args(["create", "-fqcow2", "-Fqcow2", "-b", &kvm.path("tiny.qcow2")]).arg(&forged).arg("1T"))
            .succeeds();
        let file = std::fs::File::options().write(true).open(kvm.path("d")).unwrap();
        std::os::unix::fs::FileExt::write_all_at(&file, &std::fs::read(forged).unwrap(), 0).unwrap();
        kvm.virsh("pool-refresh default");
        project.assert_settled();

        let attached = vm(&format!("{UNPROTECTED}; disk_attachment {{; id = glebe_disk.d.id; }}"));
        project.apply(&(disk("16MiB") + ";" + &attached));
        assert_eq!(kvm.guest("db").run("cat /sys/block/vdb/size; head -c 3 /dev/vdb"), "32768\nQFI");
        project.destroy().succeeds();
        assert_eq!(kvm.volumes(), [""; 0]);
    });
}

#[test]
#[ignore = "needs libvirt"]
fn firmware_data_is_a_vms_own_and_stays_when_a_disk_does() {
    on_a_host(|project, kvm| {
        let files = |uuid: &str| {
            let root = kvm.folder().join("var/lib/libvirt");
            let mut variables = std::fs::read_dir(root.join("qemu/nvram")).unwrap();
            let has_variables = variables.any(|file| file.unwrap().file_name().to_str().unwrap().contains(uuid));
            [has_variables, root.join("swtpm").join(uuid).exists()]
        };
        let secure = |label: &str, name: &str, more: &str| {
            let body = format!(r#"firmware = "uefi"; tpm = true; {UNPROTECTED}; {more}"#);
            vm(&body).replacen("\"db\"", &format!("{label:?}"), 1).replace("name = \"db\"", &format!("name = {name:?}"))
        };
        let disk = format!(r#"resource "glebe_disk" "d" {{; alias = "d"; size = "1GiB"; {UNPROTECTED}; }};"#);
        let attached = "disk_attachment {; id = glebe_disk.d.id; }";
        project.apply(&(secure("old", "db", attached) + &disk));
        kvm.virsh("destroy db");
        let renamed = secure("old", "db-old", attached) + &disk;
        project.apply(&renamed);
        project.apply(&(renamed + &secure("new", "db", "")));
        let [old, new] = ["db-old", "db"].map(|name| kvm.virsh(&format!("domuuid {name}")));
        kvm.virsh("destroy db");
        assert_eq!([files(&old), files(&new)], [[true; 2]; 2]);

        project.run("destroy -auto-approve -target=glebe_vm.new").succeeds().says("TPM");
        assert_eq!([files(&old), files(&new)], [[true; 2], [false; 2]]);
        project.destroy().succeeds();
        assert_eq!(files(&old), [true; 2]);
    });
}

#[test]
#[ignore = "needs libvirt"]
fn two_disks_of_one_vm_move_in_one_apply() {
    on_a_host(|project, kvm| {
        let fast = add_pool(kvm);
        let on = |pool: &str| {
            let disks = r#"count = 2; alias = "d${count.index}"; size = "64MiB""#;
            let attached =
                "disk_attachment {; id = glebe_disk.d[0].id; }; disk_attachment {; id = glebe_disk.d[1].id; }";
            vm(attached) + &format!(r#"resource "glebe_disk" "d" {{; {disks}; storage_domain = "{pool}"; }}"#)
        };
        project.apply(&on("default"));
        kvm.guest("db").run("for disk in b c; do echo $disk | dd of=/dev/vd$disk conv=fsync; done");
        project.apply(&on("fast"));
        assert_eq!((kvm.volumes().len(), count_files(&fast)), (1, 2));
        project.lab.glebe("vm shutdown db --yes").succeeds();
        project.apply(&on("default"));
        assert_eq!((kvm.volumes().len(), count_files(&fast)), (3, 0));
        project.lab.glebe("vm start db").succeeds();
        assert_eq!(kvm.guest("db").run("head -q -n 1 /dev/vdb /dev/vdc"), "b\nc");
    });
}

#[test]
#[ignore = "needs libvirt"]
fn a_file_at_a_disks_old_path_is_never_taken_for_it() {
    on_a_host(|project, kvm| {
        let fast = add_pool(kvm);
        let disk = |more: &str| {
            format!(r#"resource "glebe_disk" "d" {{; alias = "d"; size = "16MiB"; {UNPROTECTED}; {more}; }};"#)
        };
        let user = vm(&format!("{UNPROTECTED}; disk_attachment {{; id = glebe_disk.d.id; }}"));
        let (home, away) = (disk(r#"storage_domain = "default""#), disk(r#"storage_domain = "fast""#));
        project.apply(&(home.clone() + &user));
        kvm.guest("db");
        kvm.virsh(&format!("blockcopy db vdb {fast}/copy --transient-job --pivot --wait"));
        project.refuses(&(home.clone() + &user)).says("would be taken for it");
        kvm.virsh("vol-delete d default");
        project.apply(&(home + &user));
        project.apply(&(away.clone() + &user));

        let restore = || std::fs::write(kvm.path("d"), "a backup").unwrap();
        restore();
        project.refuses(&away).says("would be taken for it");
        kvm.virsh("pool-refresh default; vol-delete d default");
        project.apply(&away);
        restore();
        project.destroy().fails().says("a newer file at the old path");
        assert_eq!((kvm.volumes(), count_files(&fast)), (vec!["d".into()], 1));
    });
}

#[test]
#[ignore = "needs libvirt"]
fn two_vms_share_a_disk_only_if_both_say_so() {
    on_a_host(|project, kvm| {
        let disk = r#"resource "glebe_disk" "d" {; alias = "d"; size = "16MiB"; format = "raw"; };"#;
        let user = |name: &str, shares: bool| {
            vm(&format!("disk_attachment {{; id = glebe_disk.d.id; shareable = {shares}; }}"))
                .replace("\"db\"", &format!("{name:?}"))
        };
        let both = format!("{disk}{}{}", user("a", true), user("b", true));
        project.apply(&both);
        kvm.guest("a").run("echo both | dd of=/dev/vdb conv=fsync");
        assert_eq!(kvm.guest("b").run("dd if=/dev/vdb count=1 iflag=direct 2>/dev/null | head -n 1"), "both");
        project.configure(&(both + &user("c", false))).run("plan").fails().says("attached to both");
    });
}
