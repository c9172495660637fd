//! Pools, volumes, images and snapshots.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};

use super::{UNPROTECTED, on_a_host, use_url, vm};
use crate::library::{resource, write_file, write_qcow2};
use crate::support::{Kvm, Project, Relay, TEMPLATE};

const STOPPED: &str = r#"power = "stopped""#;

/// Applies, and is killed just after the write at that position. Returns whether it got so far.
fn kill_at(project: &Project, relay: &Relay, position: usize) -> bool {
    let held = relay.hold_write(position);
    let mut command = project.command("apply -auto-approve -lock=false");
    command.env("TMPDIR", project.lab.home()).process_group(0).stdout(Stdio::null());
    let was_killed = project.lab.block_on(async {
        let mut child = tokio::process::Command::from(command).spawn().unwrap();
        let group = Pid::from_raw(child.id().unwrap().cast_signed()).unwrap();
        let was_killed = tokio::select! { () = held => true, _ = child.wait() => false };
        if was_killed {
            kill_process_group(group, Signal::KILL).unwrap();
            child.wait().await.unwrap();
        }
        was_killed
    });
    relay.disarm();
    was_killed
}

fn relay_for(project: &Project, kvm: &Kvm) -> std::sync::Arc<Relay> {
    let (relay, url) = Relay::start(project.lab.runtime(), kvm.socket(), kvm.folder());
    use_url(project, &url);
    relay
}

#[test]
#[ignore = "needs libvirt"]
fn an_image_arrives_whole_whenever_its_upload_is_killed() {
    on_a_host(|project, kvm| {
        let relay = relay_for(project, kvm);
        let file = write_qcow2(project, "os.qcow2", 7);
        project.configure(&resource("image", "os", &format!(r#"alias = "os"; source = "os.qcow2"; {UNPROTECTED}"#)));
        let writes = (0..).find(|&position| {
            let was_killed = kill_at(project, &relay, position);
            let again = project.try_apply();
            // Only after the very last write is it finished and not in the state.
            if !again.is_success() {
                again.says("terraform import");
                project.run("import glebe_image.os os").succeeds();
                project.try_apply().succeeds();
            }
            assert_eq!(kvm.volumes(), ["os"], "{position}");
            assert!(std::fs::read(kvm.path("os")).unwrap() == std::fs::read(&file).unwrap(), "{position}");
            project.destroy().succeeds();
            !was_killed
        });
        assert_eq!(writes, Some(4));

        let raw = write_file(project, "raw.img", 20 << 20, &[(2 << 20, &vec![7; 9 << 20])]);
        project.apply(&resource("image", "os", r#"alias = "os"; source = "raw.img""#));
        assert!(std::fs::read(kvm.path("os")).unwrap() == std::fs::read(raw).unwrap());
    });
}

#[test]
#[ignore = "needs libvirt"]
fn an_unfinished_upload_is_repeated_only_by_its_own_state() {
    on_a_host(|project, kvm| {
        let relay = relay_for(project, kvm);
        write_qcow2(project, "os.qcow2", 7);
        project.configure(&resource("image", "os", &format!(r#"alias = "os"; source = "os.qcow2"; {UNPROTECTED}"#)));
        // This leaves only the marker, which binds nobody.
        assert!(kill_at(project, &relay, 0));
        project.run("apply -auto-approve -state=other").succeeds();
        assert_eq!(kvm.volumes(), ["os"]);
        project.run("destroy -auto-approve -state=other").succeeds();

        assert!(kill_at(project, &relay, 1));
        project.run("plan -state=other").fails().says("another state or a zone is making it");
        project.try_apply().succeeds();
        assert_eq!(kvm.volumes(), ["os"]);

        // A marker without an owner is anybody's.
        let pool = kvm.virsh(&format!("vol-pool {}", kvm.path("os")));
        kvm.virsh(&format!("vol-create-as {} os.glebe-unfinished 0", pool.trim()));
        project.run("apply -auto-approve -state=other").succeeds().says("will be finished");
        assert_eq!(kvm.volumes(), ["os"]);
    });
}

#[test]
#[ignore = "needs libvirt"]
fn a_half_made_vm_cannot_be_started_and_leaves_nothing_when_it_is_replaced() {
    on_a_host(|project, kvm| {
        let relay = relay_for(project, kvm);
        assert!(kill_at(project.configure(&vm("")), &relay, 1));
        kvm.try_virsh("start db").fails().says("has-not-finished-creating-this-vm");
        project.lab.glebe("vm start db").fails().says("the copy of its template was not finished");
        project.run("import glebe_vm.db db").succeeds();
        project.run("taint glebe_vm.db").succeeds();
        project.apply(&vm(STOPPED)).says("1 added, 0 changed, 1 destroyed");
        assert_eq!(kvm.volumes(), ["db-boot.qcow2"]);
        kvm.virsh("start db");
    });
}

#[test]
#[ignore = "needs libvirt"]
fn a_full_pool_is_one_error_and_leaves_nothing() {
    on_a_host(|project, kvm| {
        kvm.virsh("pool-create-as small dir --target /run/small");
        let boot_on =
            |pool: &str| vm(&format!("{STOPPED}; disk_attachment {{; alias = \"boot\"; storage_domain = {pool:?}; }}"));
        project
            .configure(&boot_on("small"))
            .try_apply()
            .fails()
            .has_one_error()
            .says("pool `small` is full: it has 8MiB free");

        write_file(project, "big.img", 12 << 20, &[(0, &vec![7; 12 << 20])]);
        let image = resource("image", "big", r#"alias = "big"; source = "big.img"; storage_domain = "small""#);
        project.configure(&image).try_apply().fails().has_one_error().says("pool `small` is full");
        assert_eq!((kvm.virsh("vol-list small; list --all --name"), kvm.volumes()), (String::new(), vec![]));

        project.apply(&boot_on("default"));
        project.refuses(&boot_on("small")).says("pool `small` is full").points_at("storage_domain");
    });
}

#[test]
#[ignore = "needs libvirt"]
fn a_stopped_pool_is_never_an_empty_one() {
    on_a_host(|project, kvm| {
        let folder = kvm.folder().join("more");
        kvm.virsh(&format!("pool-define-as more dir --target {}; pool-start more --build", folder.display()));
        let disk = |body: &str| {
            resource("disk", "it", &format!(r#"size = "1GiB"; storage_domain = "more"; format = "raw"; {body}"#))
        };
        project.apply(&disk(r#"alias = "tables""#));
        project.refuses(&disk(r#"alias = "other""#)).says("`alias` is fixed at creation");
        project.refuses(&disk(r#"alias = "tables"; description = "x""#)).says("`libvirt` has no `description`");
        kvm.virsh("pool-destroy more");
        project.refuses(&disk(r#"alias = "tables""#)).says("virsh pool-start more");
        kvm.virsh("pool-start more");
        project.assert_settled();
        std::fs::remove_file(folder.join("tables")).unwrap();
        project.refuses(&disk(r#"alias = "tables""#)).says("terraform state rm");
        project.run("state rm glebe_disk.it").succeeds();
        project.apply(&disk(r#"alias = "tables""#)).says("1 added");
    });
}

#[test]
#[ignore = "needs libvirt"]
fn what_a_thin_vm_rests_on_is_kept_and_a_running_disk_is_no_template() {
    on_a_host(|project, kvm| {
        let thin = vm("clone = false");
        project.apply(&thin);
        kvm.guest("db");
        let boot = project.db()["deleted_on_destroy"][0]["id"].clone();
        let copy = resource("vm", "copy", &format!("name = \"copy\"; template_id = {boot}"));
        project.refuses(&(thin.clone() + &copy)).says("is a disk of `db`, which runs");

        let base = |size: &str| {
            thin.clone() + &resource("disk", "base", &format!("alias = {TEMPLATE:?}; size = {size:?}; {UNPROTECTED}"))
        };
        project.configure(&base("32MiB")).run(&format!("import glebe_disk.base {TEMPLATE}")).succeeds();
        project.apply(&base("32MiB"));
        project.lab.glebe("vm stop db --yes").succeeds();
        project.configure(&base("1GiB")).try_apply().fails().says("must not change");
        project.configure(&thin).try_apply().fails().says("still attached to `db-boot-");
    });
}

#[test]
#[ignore = "needs libvirt"]
fn a_snapshot_is_one_that_virsh_can_restore() {
    on_a_host(|project, kvm| {
        let snapshot = |body: &str| {
            vm("") + &resource("snapshot", "s", &format!("vm_id = glebe_vm.db.id; description = \"day 1\"; {body}"))
        };
        project.apply(&vm(""));
        project.refuses(&snapshot("")).says("Set `memory = true`");
        kvm.guest("db").run("echo before >/note");
        project.apply(&snapshot("memory = true"));
        kvm.guest("db").run("echo after >/note");
        kvm.virsh("snapshot-revert db --current");
        assert_eq!(kvm.guest("db").run("cat /note"), "before");
        project.assert_settled();

        project.apply(&snapshot("memory = true").replace("name = \"db\"", "name = \"db\"; cpu_sockets = 2"));
        let another = resource("snapshot", "t", r#"vm_id = glebe_vm.db.id; description = "day 2"; memory = true"#);
        project.refuses(&(snapshot("memory = true") + &another)).says("got CPUs while it ran");
        project.lab.glebe("vm reboot db --yes").succeeds();
        project.run("plan").succeeds();

        project.configure(&snapshot("memory = true")).run("state rm glebe_snapshot.s").succeeds();
        let mut import = project.command("import glebe_snapshot.s");
        crate::support::Output::of(import.arg("db/day 1")).succeeds();
        project.apply(&snapshot(&format!("memory = true; {UNPROTECTED}")));
        project.lab.glebe("vm stop db --yes").succeeds();
        project.apply(&vm(""));
        project.apply(&snapshot(r#"disks = ["boot"]"#));
        assert_eq!(kvm.virsh("snapshot-list db --name").lines().count(), 1);
    });
}

#[test]
#[ignore = "needs libvirt"]
fn a_plan_without_changes_takes_one_connection_and_no_write() {
    on_a_host(|project, kvm| {
        let relay = relay_for(project, kvm);
        let many = vm(&format!("count = 12; {STOPPED}; cloud_init {{}}"))
            .replace("name = \"db\"", "name = \"db${count.index}\"");
        project.configure(&many).try_apply().succeeds();
        let counts =
            || [&relay.connections, &relay.writes].map(|count| count.load(std::sync::atomic::Ordering::SeqCst));
        let [connections, writes] = counts();
        project.assert_settled();
        assert_eq!((counts(), kvm.volumes().len()), ([connections + 1, writes], 24));
    });
}

#[test]
#[ignore = "needs libvirt"]
fn a_destroy_that_cannot_end_does_not_begin_and_other_pools_are_left_alone() {
    on_a_host(|project, kvm| {
        let lost = kvm.folder().join("lost");
        kvm.virsh(&format!("pool-create-as lost dir --target {} --build", lost.display()));
        std::fs::remove_dir(lost).unwrap();
        project.apply(
            &(vm(UNPROTECTED) + &resource("disk", "it", &format!(r#"alias = "it"; size = "1GiB"; {UNPROTECTED}"#))),
        );
        let boot = project.db()["deleted_on_destroy"][0]["id"].clone();
        kvm.virsh(&format!(
            "vol-create-as default layer 32M --format qcow2 --backing-vol {boot} --backing-vol-format qcow2"
        ));
        project.destroy().fails().says("still used by `layer`");
        let link = kvm.folder().join("link");
        std::os::unix::fs::symlink("pool", &link).unwrap();
        let linked = boot.as_str().unwrap().replace("/pool/", "/link/");
        kvm.virsh_with(
            "define",
            "<domain type='qemu'><name>other</name><memory>65536</memory><os><type>hvm</type></os></domain>",
        );
        kvm.virsh(&format!("vol-delete layer default; attach-disk other {linked} vda --config"));
        project.destroy().fails().says("still used by `other`");
        assert_eq!(
            kvm.virsh("domstate db; pool-list --name").split_whitespace().collect::<Vec<_>>(),
            ["running", "default", "lost"]
        );
    });
}
