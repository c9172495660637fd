//! Several hosts as one site. The evidence of a move comes from a guest that numbers the sectors of its disk.

use std::cell::Cell;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use super::{UNPROTECTED, use_url, vm};
use crate::support::{Client, Kvm, Project, Relay};

const DATA: &str = r#"disk_attachment {; alias = "data"; size = "16MiB"; create = true; }"#;

pub(super) fn hosts_for(project: &Project) -> [Kvm; 2] {
    let hosts = Kvm::cluster(["kvm1", "kvm2"]);
    use_urls(project, [&hosts[0].url, &hosts[1].url]);
    hosts
}

fn use_urls(project: &Project, [first, second]: [&str; 2]) {
    let site = format!("accelerator = 'tcg'\ncluster = 'rack'\nhosts = {{ kvm1 = {first:?}, kvm2 = {second:?} }}");
    project
        .lab
        .write("config.toml", &format!("default_profile = 'kvm'\n[profiles.kvm]\nplatform = 'libvirt'\n{site}\n"));
}

/// The host that has the VM, which must be one, and the other.
#[track_caller]
fn sides<'a>([first, second]: &'a [Kvm; 2], vm: &str) -> (&'a Kvm, &'a Kvm) {
    let has = |host: &Kvm| host.virsh("list --all --name").lines().any(|name| name == vm);
    assert_ne!(has(first), has(second), "whether each host has `{vm}`");
    if has(first) { (first, second) } else { (second, first) }
}

#[test]
#[ignore = "needs libvirt"]
fn the_example_is_drained_while_it_runs() {
    let project = &Project::new(Client::Tofu);
    let hosts = hosts_for(project);
    let example = include_str!("../../../examples/cluster/main.tf");
    std::fs::remove_file(project.lab.home().join("versions.tf")).unwrap();
    let settings = format!("image = {:?}\nmemory = \"256MiB\"\nprotected = false", hosts[0].image);
    project.lab.write("terraform.tfvars", &settings);
    project.apply(example).says("5 added");
    let names = ["db1", "db2", "db3"];
    let boots = names.map(|name| sides(&hosts, name).0.guest(name).start_counting());
    let counts = || {
        let listed = project.lab.glebe("host list --json").succeeds().json();
        [0, 1].map(|index| (listed[index]["vms"].as_u64().unwrap(), listed[index]["drained"] == true))
    };
    let (full, other) = match counts() {
        [(2, false), (1, false)] => (&hosts[0], &hosts[1]),
        [(1, false), (2, false)] => (&hosts[1], &hosts[0]),
        uneven => panic!("{uneven:?}"),
    };
    assert_eq!(project.lab.glebe(&format!("vm list --json --on {}", full.name)).json().as_array().unwrap().len(), 2);

    project.lab.glebe(&format!("host drain {}", full.name)).fails().says("GOES TO");
    assert_eq!(full.virsh("list --name").lines().count(), 2);
    project.lab.glebe(&format!("host drain {} --yes", full.name)).succeeds().says("is drained");
    assert!(counts().contains(&(0, true)) && counts().contains(&(3, false)));
    for (index, (name, boot)) in names.iter().zip(&boots).enumerate() {
        let guest = other.guest(name);
        guest.assert_counts(boot);
        guest.run(&format!("ip address add 198.51.100.5{index}/24 dev eth0"));
        guest.await_that("ping -c 1 198.51.100.1 && ping -c 1 198.51.100.2");
    }
    assert_eq!((full.virsh("list --all --name"), full.volumes()), (String::new(), vec!["base.qcow2".into()]));
    project.assert_settled();

    project.lab.glebe("vm migrate db1 --yes").fails().says("drained");
    project.lab.glebe(&format!("host drain {} --yes", other.name)).fails().says("still runs `db1`");
    project.lab.glebe(&format!("host undrain {}", other.name)).succeeds();
    project.apply(&example.replace("= 3", "= 4"));
    assert_eq!(sides(&hosts, "db4").0.name, other.name);
    project.lab.glebe(&format!("host undrain {}", full.name)).succeeds();
    project.lab.glebe("vm migrate db1 --yes").succeeds();
    full.guest("db1").assert_counts(&boots[0]);

    project.lab.glebe("vm stop db* --yes").succeeds();
    project.destroy().succeeds();
    for host in &hosts {
        assert_eq!((host.volumes(), host.virsh("list --all --name; net-list --all --name")), (vec![], String::new()));
    }
}

#[test]
#[ignore = "needs libvirt"]
fn shared_disks_stay_and_firmware_data_goes_along() {
    let project = &Project::new(Client::Tofu);
    let hosts = hosts_for(project);
    let shared = DATA.replace("create = true", "create = true; storage_domain = \"shared\"");
    project.apply(&vm(&format!("high_availability = true; {shared}")));
    let (from, to) = sides(&hosts, "db");
    let boot = from.guest("db").start_counting();
    let inodes = || {
        let files = std::fs::read_dir(from.folder().join("shared")).unwrap();
        files.map(|file| std::os::unix::fs::DirEntryExt::ino(&file.unwrap())).collect::<Vec<_>>()
    };
    let before = inodes();
    project.lab.glebe(&format!("vm migrate db --host {} --yes", to.name)).succeeds();
    to.guest("db").assert_counts(&boot);
    assert_eq!((before.len(), inodes(), from.volumes()), (1, before, vec![]));
    project.assert_settled();

    let secure = vm(r#"firmware = "uefi"; tpm = true"#).replace("\"db\"", "\"vault\"");
    project.apply(&(vm(&format!("high_availability = true; {shared}")) + &secure));
    let (from, to) = sides(&hosts, "vault");
    project.lab.glebe("vm migrate vault --yes").succeeds();
    let uuid = to.virsh("domuuid vault");
    let has_data = format!("ls /var/lib/libvirt/swtpm/{uuid}/tpm2/*permall /var/lib/libvirt/qemu/nvram/*{uuid}*");
    to.shell(&has_data);
    from.shell(&format!("[ ! -e /var/lib/libvirt/swtpm/{uuid} ]"));
    project.assert_settled();
}

#[test]
#[ignore = "needs libvirt"]
fn a_thin_vm_moves_only_where_its_template_is() {
    let project = &Project::new(Client::Tofu);
    let hosts = hosts_for(project);
    project.apply(&vm("clone = false"));
    let (from, to) = sides(&hosts, "db");
    let read = |host: &Kvm| host.guest("db").run("dd if=/dev/vda bs=1M iflag=direct 2>/dev/null | md5sum");
    let content = read(from);
    to.virsh("vol-delete tiny.qcow2 default");
    project.lab.glebe("vm migrate db --yes").fails().says("on which a disk is a layer");

    // Another file of that name must not show through.
    to.virsh("vol-create-as default tiny.qcow2 32M --format qcow2");
    project.lab.glebe("vm migrate db --yes").succeeds();
    assert_eq!(read(to), content);
    project.lab.glebe("vm reboot db --yes").succeeds();
    assert_eq!(read(to), content);
    project.assert_settled();
}

#[test]
#[ignore = "needs libvirt"]
fn a_silent_host_has_unknown_vms_and_one_host_joins_a_cluster() {
    let project = &Project::new(Client::Tofu);
    let [first, second] = &hosts_for(project);
    use_url(project, &first.url);
    let stopped = vm(&format!("power = \"stopped\"; {UNPROTECTED}"));
    project.apply(&stopped);
    let (id, site) = (project.db()["id"].take(), project.db()["site"].take());

    use_urls(project, [&first.url, &second.url]);
    project.run("plan").fails().says("moved_from");
    project.apply(&format!("provider \"glebe\" {{; moved_from = {site}; }}; {stopped}"));
    assert_eq!((project.db()["id"].take(), project.db()["site"].take()), (id, json!("cluster rack")));

    first.kill_daemon();
    project.try_apply().fails().says("host `kvm1` does not answer");
    project.lab.glebe("vm list").says("kvm1");
    let listed = project.lab.glebe("host list --json").succeeds().json();
    assert_eq!((&listed[0]["vms"], &listed[1]["vms"]), (&json!(null), &json!(0)));
    assert_eq!(second.virsh("list --all --name"), "");
    first.start_daemon();
    project.assert_settled();

    // Its own host is enough to read a VM.
    second.kill_daemon();
    project.assert_settled();
}

/// Orders a migration, and calls `strike` once the write at `position` has reached `watched`. Returns whether one did.
fn disturb(project: &Project, hosts: &[Kvm; 2], watched: &Kvm, position: usize, strike: impl FnOnce()) -> bool {
    let folder = tempfile::tempdir_in(watched.folder()).unwrap();
    let (relay, url) = Relay::start(project.lab.runtime(), watched.socket(), folder.path());
    use_urls(project, hosts.each_ref().map(|host| if host.name == watched.name { &url } else { &host.url }.as_str()));
    let order = project.lab.glebe_command(&format!("vm migrate db --yes --host {}", sides(hosts, "db").1.name));
    let was_struck = project.lab.block_on(async {
        let held = relay.hold_write(position);
        let mut glebe = tokio::process::Command::from(order);
        let mut glebe = glebe.stdout(Stdio::null()).spawn().unwrap();
        tokio::select! {
                   () = held => glebe.kill().await.is_ok(),
                   status = glebe.wait() => {
        assert!(status.unwrap().success());
        false
        }
               }
    });
    if was_struck {
        strike();
    }
    use_urls(project, [&hosts[0].url, &hosts[1].url]);
    was_struck
}

/// Waits until the daemons have ended what they were at. Returns on how many hosts the guest then runs.
#[track_caller]
fn count_guests(hosts: &[Kvm; 2]) -> usize {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        let states = hosts.each_ref().map(|host| host.try_virsh("domstate db").stdout.trim().to_owned());
        if states.iter().all(|it| ["running", "", "shut off"].contains(&it.as_str())) {
            return states.iter().filter(|it| *it == "running").count();
        }
        assert!(Instant::now() < deadline, "{states:?}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn sweep(at_least: usize, disturb: impl Fn(&Project, &[Kvm; 2], usize) -> bool) {
    let project = &Project::new(Client::Tofu);
    let hosts = &hosts_for(project);
    project.apply(&vm(&format!("{DATA}; cloud_init {{; hostname = \"db\"; }}")));
    let (boot, volumes) = (sides(hosts, "db").0.guest("db").start_counting(), sides(hosts, "db").0.volumes());
    let is_disturbed = |&position: &usize| {
        let target = sides(hosts, "db").1;
        let was_struck = disturb(project, hosts, position);
        assert_eq!(count_guests(hosts), 1, "{position}");
        project.lab.glebe(&format!("vm migrate db --yes --host {}", target.name)).succeeds();
        let (here, there) = sides(hosts, "db");
        assert_eq!((here.name, here.volumes(), there.volumes()), (target.name, volumes.clone(), vec![]), "{position}");
        here.guest("db").assert_counts(&boot);
        was_struck
    };
    assert!((0..).take_while(is_disturbed).count() >= at_least);
    project.assert_settled();
}

#[test]
#[ignore = "needs libvirt"]
fn a_migration_outlives_glebe_killed_at_each_write() {
    sweep(6, |project, hosts, position| disturb(project, hosts, sides(hosts, "db").0, position, || ()));
}

#[test]
#[ignore = "needs libvirt"]
fn a_guest_outlives_the_target_killed_at_each_write() {
    let doubled = Cell::new(0);
    sweep(6, |project, hosts, position| {
        let target = sides(hosts, "db").1;
        disturb(project, hosts, target, position, || {
            target.kill_daemon();
            target.start_daemon();
            // If just the reply to the very last call is lost, libvirt lets the source go on too.
            if count_guests(hosts) == 2 {
                doubled.set(doubled.get() + 1);
                project.try_apply().fails().says("runs on each of the hosts");
                target.virsh("destroy db");
            }
        })
    });
    assert!(doubled.get() <= 1);
}
