//! Domains that Glebe did not make.

use super::on_a_host;
use crate::support::{Kvm, TEMPLATE};

/// Lines that an edit must keep, as libvirt prints them.
const KEPT: [&str; 9] = [
    "<title>Old &amp; trusted</title>",
    "<app:owner xmlns:app=\"urn:example:app\">ops</app:owner>",
    "<shares>512</shares>",
    "<timer name='hpet' present='no'/>",
    "cache='writethrough'",
    "<source pool='default' volume='tiny.qcow2'/>",
    "passwd='hunter2'",
    "<watchdog model='i6300esb' action='reset'>",
    "<qemu:env name='KEEP' value='me'/>",
];

fn define_by_hand(kvm: &Kvm) {
    let loose = kvm.folder().join("loose.img");
    std::fs::File::create(&loose).unwrap().set_len(1 << 20).unwrap();
    let [title, owner, shares, timer, cache, source, password, watchdog, environment] = KEPT;
    let xml = format!(
        "<domain type='qemu' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
          <name>old</name>{title}<metadata>{owner}</metadata>
          <memory unit='MiB'>256</memory><vcpu>1</vcpu><cputune>{shares}</cputune>
          <os><type machine='pc'>hvm</type></os><features><acpi/></features><clock offset='utc'>{timer}</clock>
          <devices>
            <disk type='volume'><driver type='qcow2' {cache}/>{source}<target dev='vdb'/><boot order='1'/></disk>
            <disk type='file'><source file='{}'/><target dev='vdc'/></disk>
            <interface type='user'><mac address='52:54:00:00:00:01'/><model type='virtio'/></interface>
            <interface type='user'><mac address='52:54:00:00:00:02'/><model type='virtio'/></interface>
            <serial type='pty'/><graphics type='vnc' {password}><listen type='none'/></graphics>{watchdog}</watchdog>
          </devices>
          <qemu:commandline>{environment}</qemu:commandline>
        </domain>",
        loose.display()
    );
    kvm.virsh_with("define", &xml);
}

#[test]
#[ignore = "needs libvirt"]
fn an_imported_domain_keeps_all_that_glebe_does_not_manage() {
    on_a_host(|project, kvm| {
        define_by_hand(kvm);
        let stored = || kvm.virsh("dumpxml old --inactive --security-info");
        let before = stored();
        project.lab.glebe("vm import --out main.tf").succeeds();
        project.try_apply().succeeds().says("1 imported, 0 added, 0 changed");
        assert_eq!(stored(), before);

        let written = std::fs::read_to_string(project.lab.home().join("main.tf")).unwrap();
        let tidy = written.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n");
        let (written, first_nic) = (tidy.collect::<String>(), "nic {\nname = \"nic1\"");
        let (head, rest) = written.split_once(first_nic).unwrap();
        let more = "description = \"adopted\"\ndisk_attachment {\nalias = \"logs\"\nsize = \"1GiB\"\ncreate = true\n\
                    interface = \"virtio_scsi\"\n}\n";
        let edited = format!("{head}{more}{}", rest.split_once('}').unwrap().1)
            .replace("cpu_sockets = 1", "cpu_sockets = 2")
            .replace("maximum_memory = \"256MiB\"", "maximum_memory = \"1GiB\"")
            .replace("[\"hd\"]", "[\"hd\", \"network\"]");
        project.apply(&edited).says("remove NIC `nic1`");
        let after = stored();
        for line in KEPT {
            assert!(before.contains(line) && after.contains(line), "{line} in {after}");
        }
        assert!(
            after.contains("<glebe:nic name=\"nic2\" mac=\"52:54:00:00:00:02\"/>") && !after.contains("00:00:01"),
            "{after}"
        );

        // The sandbox has no cgroups.
        kvm.virsh_with("define", &after.replace(KEPT[2], ""));
        kvm.virsh("start old");
        assert_eq!(kvm.guest("old").run("nproc; cat /sys/block/sda/size"), "2\n2097152");
        project.apply(&edited.replace("description", "delete_protected = false\ndescription"));
        assert_eq!(project.stored("glebe_vm.old")["reboot_required"], false);
        project.destroy().succeeds();
        assert_eq!(kvm.volumes(), [""; 0]);
        assert!(kvm.folder().join("loose.img").exists() && std::fs::exists(kvm.path(TEMPLATE)).unwrap());
    });
}

#[test]
#[ignore = "needs libvirt"]
fn a_transient_domain_is_shown_and_never_stopped() {
    on_a_host(|project, kvm| {
        let xml = "<domain type='qemu'><name>passing</name><memory>65536</memory><os><type>hvm</type></os></domain>";
        kvm.virsh_with("create", xml);
        project.lab.glebe("vm show passing").succeeds().says("running");
        for command in ["stop", "shutdown", "reboot"] {
            project.lab.glebe(&format!("vm {command} passing --yes")).fails().says("transient");
        }
        assert_eq!(kvm.virsh("list --transient --name"), "passing");
    });
}

#[test]
#[ignore = "needs libvirt"]
fn a_guest_that_would_come_back_is_not_asked_to_stop_and_a_damaged_save_hides_nothing() {
    on_a_host(|project, kvm| {
        let rest = "<memory>65536</memory><os><type>hvm</type></os><on_poweroff>restart</on_poweroff>";
        kvm.virsh_with("define", &format!("<domain type='qemu'><name>odd</name>{rest}</domain>"));
        kvm.virsh("start odd");
        project.lab.glebe("vm shutdown odd --yes").fails().says("on_poweroff");
        kvm.virsh("managedsave odd");
        std::fs::write(kvm.folder().join("var/lib/libvirt/qemu/save/odd.save"), "").unwrap();
        project.lab.glebe("vm list").succeeds().says("suspended");
        project.lab.glebe("vm stop odd --yes").succeeds();
    });
}
