//! Three levels, with an emulated engine and a real libvirt as leaves.

use serde_json::{Value, json};

use crate::support::{Client, Kvm, Lab, Project, TEMPLATE, Zone, eventually};

#[test]
#[ignore = "needs libvirt"]
fn one_configuration_reaches_both_platforms_through_a_hub() {
    let (project, kvm) = (Project::new(Client::Tofu), Kvm::start());
    let (engine, rack) = (Lab::with_vms(0), Lab::with_vms(0));
    rack.write("config.toml", &format!("[profiles.kvm]\nurl = {:?}\naccelerator = 'tcg'\n", kvm.url));
    let paris = Zone::on(&engine, "paris", "--map template:base=debian12");
    let mut lyon = Zone::on(&rack, "lyon", &format!("--site kvm --map template:base={TEMPLATE}"));
    let (root, mut hub) = (Zone::alert("root", ""), Zone::alert("eu", "--capability region=eu"));
    [&paris, &lyon].into_iter().for_each(|leaf| hub.adopt(leaf, json!({})));
    root.adopt(&hub, json!({}));
    root.serve_users_of(&project.lab, &root.token);
    project
        .lab
        .glebe("zone info")
        .succeeds()
        .says("| hypervisor | kvm;qemu |")
        .says("| platform | libvirt;ovirt |")
        .says("| hosts | 5 |");

    let configuration = |more: &str| {
        let vm = |(name, platform): (&str, &str)| {
            format!(
                "resource \"glebe_vm\" {name:?} {{; name = {name:?}; template = \"base\"; memory = \"256MiB\"; \
                     delete_protected = false; cloud_init {{; hostname = \"{name}-inside\"; }}; {more}; \
                     placement {{; requires = [\"region=eu\", \"platform={platform}\"]; anti_affinity = \"apart\"; }}; }}; "
            )
        };
        [("db", "libvirt"), ("web", "ovirt")].map(vm).concat()
    };
    project.refuses(&configuration("os_type = \"rhel_9x64\"")).says("the platform `libvirt` has no `os_type`");
    project.apply(&configuration(""));
    assert_eq!(
        [&project.db()["zone"], &project.db()["platform"], &project.stored("glebe_vm.web")["zone"]],
        ["eu/lyon", "libvirt", "eu/paris"]
    );
    assert_eq!(kvm.guest("db").run("hostname"), "db-inside");
    project.apply(&configuration("disk_attachment {; alias = \"logs\"; size = \"1GiB\"; create = true; }"));
    kvm.guest("db").await_that("test -b /dev/vdb");

    // The one host has a member of the group, and a VM's disk is nobody's template.
    let second = json!({ "name": "db2", "template": { "name": "base" }, "placement": { "requires": ["platform=libvirt"], "anti_affinity": "apart" } });
    let refusal = root.expect(409, "PUT /vms/second", json!({ "spec": second }));
    assert_eq!(
        (&refusal["verdicts"][0]["zone"], &refusal["verdicts"][0]["standing"]),
        (&json!("eu/lyon"), &json!("full")),
        "{refusal}"
    );
    project.lab.glebe("vm stop db --yes").succeeds();
    let logs = project.db()["disk_attachment"][0]["id"].take();
    let copy = lyon.expect(422, "PUT /vms/copy", json!({ "spec": { "name": "copy", "template": { "id": logs } } }));
    assert!(copy["message"].as_str().unwrap().contains("there is no template"), "{copy}");

    lyon.kill();
    project.lab.glebe("vm list").succeeds().says("zone `eu/lyon` is missing").says("web running");
    project.run("plan").fails().says("zone `eu`: zone `lyon`").omits("will be created");
    hub.kill();
    lyon.revive();
    hub.revive();
    eventually("the tree to heal", || root.get("/vms")["missing"] == json!([]));
    project.destroy().succeeds();
    assert_eq!((kvm.volumes(), engine.disk_names()), (Vec::new(), Vec::new()));
    for zone in [&root, &hub, &paris, &lyon] {
        let left: Vec<Value> = ["/vms", "/claims"].map(|path| zone.get(path)["items"].take()).into();
        assert_eq!(left, [json!([]), json!([])], "{}", zone.name);
    }
}
