//! What only libvirt has, against a real daemon and real guests. `behaviour` has what it shares with other platforms.

mod adoption;
mod cluster;
mod connections;
mod devices;
mod identity;
mod resources;
mod storage;

use crate::support::{Client, Kvm, Project, TEMPLATE};

const UNPROTECTED: &str = "delete_protected = false";

/// Starts a daemon, and makes it the project's default site.
fn host_for(project: &Project) -> Kvm {
    let kvm = Kvm::start();
    use_url(project, &kvm.url);
    kvm
}

fn use_url(project: &Project, url: &str) {
    let profile = format!("platform = 'libvirt'\nurl = {url:?}\naccelerator = 'tcg'\n");
    project.lab.write("config.toml", &format!("default_profile = 'kvm'\n[profiles.kvm]\n{profile}"));
}

/// For what does not depend on the client.
fn on_a_host(test: impl FnOnce(&Project, &Kvm)) {
    let project = Project::new(Client::Tofu);
    test(&project, &host_for(&project));
}

/// `glebe_vm.db`, made from the test guest.
fn vm(body: &str) -> String {
    let template = if body.contains("template") { String::new() } else { format!("template = {TEMPLATE:?}") };
    format!("resource \"glebe_vm\" \"db\" {{; name = \"db\"; memory = \"256MiB\"; {template}; {body}; }}; ")
}

with_both_clients! {
    #[ignore = "needs libvirt"]
    fn the_example_boots_and_its_disk_outlives_the_vm(project) {
        let kvm = host_for(project);
        let example = include_str!("../../../examples/kvm/main.tf");
        let settings = |more: &str| {
            let text = format!("image = {:?}\nnetwork = \"user\"\nmemory = \"512MiB\"\n{more}", kvm.image);
            project.lab.write("terraform.tfvars", &text);
        };
        std::fs::remove_file(project.lab.home().join("versions.tf")).unwrap();
        settings("ssh_key = \"ssh-ed25519 AAAA ops\"");
        project.apply(example).says("3 added");
        let guest = kvm.guest("db01");
        assert_eq!(guest.run("hostname; cat /sys/block/vda/size"), "db01\n20971520");
        assert!(guest.run("cat /seed/user-data").contains("ssh-ed25519 AAAA ops"));
        guest.run("echo precious | dd of=/dev/vdb conv=fsync");
        project.run("plan -destroy").fails().says("delete-protected");

        settings("protected = false");
        project.apply(example);
        project.run("destroy -auto-approve -target=glebe_vm.db").succeeds();
        assert_eq!(kvm.volumes(), ["base.qcow2", "db01-tables"]);
        project.apply(example).says("1 added");
        assert_eq!(kvm.guest("db01").run("head -n 1 /dev/vdb"), "precious");
        project.destroy().succeeds();
        assert_eq!((kvm.volumes(), kvm.virsh("list --all --name")), (vec![], String::new()));
    }
}

#[test]
#[ignore = "needs libvirt"]
fn the_guest_is_told_everything_and_no_secret_shows() {
    on_a_host(|project, kvm| {
        let told = r##"nic {; name = "nic1"; vnic_profile = "user"; }; cloud_init {
            user = "ops"; password_wo = "s3cret: \"x\""; timezone = "Etc/UTC"; dns_servers = ["192.0.2.53"]
            user_data_wo = "#!/bin/sh\necho s3cret"
            network {; name = "eth0"; address = "192.0.2.10/24"; gateway = "192.0.2.1"; }
        }"##;
        let mut apply = project.configure(&vm(told)).command("apply -auto-approve");
        crate::support::Output::of(apply.env("TF_LOG", "trace")).succeeds().omits("s3cret");
        assert!(!(project.state_text() + &kvm.virsh("dumpxml db --security-info")).contains("s3cret"));

        let guest = kvm.guest("db");
        let yaml = |text: &str| serde_saphyr::from_str::<serde_json::Value>(text).unwrap();
        let [config, network] =
            ["vendor-data", "network-config"].map(|file| yaml(&guest.run(&format!("cat /seed/{file}"))));
        assert_eq!([&config["user"]["name"], &config["password"]], ["ops", "s3cret: \"x\""]);
        assert_eq!(guest.run("cat /seed/user-data"), "#!/bin/sh\necho s3cret");
        let eth0 = &network["ethernets"]["eth0"];
        let addresses = [&eth0["addresses"][0], &eth0["routes"][0]["via"], &eth0["nameservers"]["addresses"][0]];
        assert_eq!(addresses, ["192.0.2.10/24", "192.0.2.1", "192.0.2.53"]);
        assert_eq!(eth0["match"]["macaddress"], guest.run("cat /sys/class/net/eth0/address"));
        assert_eq!(guest.run("hostname"), "db");
    });
}

#[test]
#[ignore = "needs libvirt"]
fn the_commands_work_on_a_guest_that_is_running_paused_or_saved() {
    on_a_host(|project, kvm| {
        let glebe = |arguments: &str| project.lab.glebe(&format!("vm {arguments}"));
        let status = || glebe("list --json").succeeds().json()[0]["status"].take();
        project.apply(&vm(r#"tags = ["prod"]"#));
        let boot = || kvm.guest("db").run("cat /proc/sys/kernel/random/boot_id");
        let first = boot();
        project.change(&vm("cpu_cores = 2"), &["staged: cpu_cores from 1 to 2"]);
        for (command, word) in [("suspend", "paused"), ("managedsave", "suspended")] {
            kvm.virsh(&format!("{command} db"));
            assert_eq!(status(), word);
            glebe("shutdown db --yes").fails().says("cannot be shut down gracefully");
            glebe("show db").succeeds().says("cpu_cores from 1 to 2");
            glebe("start --tag prod").succeeds();
            assert_eq!(boot(), first);
        }
        glebe("reboot --pending --yes").succeeds();
        assert_eq!(kvm.guest("db").run("nproc"), "2");
        glebe("migrate db --yes").fails().says("is one host");
        assert!(glebe("inventory").succeeds().says("prod").stdout.contains("db"));
        glebe("shutdown db --yes").succeeds();
        assert_eq!(status(), "stopped");

        let renamed = vm("").replace("name = \"db\"", "name = \"main\"");
        project.change(&renamed, &["live: name from `db` to `main`"]);
        glebe("start main").succeeds();
        project.refuses(&vm("")).says("without stopping the VM").points_at("name");
        glebe("stop main --yes").succeeds();
        assert_eq!(kvm.virsh("domstate main"), "shut off");
    });
}
