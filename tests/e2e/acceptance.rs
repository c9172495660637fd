//! Whole configurations, with the provider installed as a user installs it.

use std::path::Path;

use crate::support::{GIB, Project, path_from};

fn install_and_apply(project: &Project, source: &Path) {
    std::fs::remove_file(project.lab.home().join("versions.tf")).unwrap();
    project.lab.write("client.rc", "");
    std::fs::copy(source, project.lab.home().join("main.tf")).unwrap();
    project.lab.glebe("provider install").succeeds();
    project.run("init").succeeds();
    project.try_apply().succeeds();

    project.lab.journal().clear();
    project.assert_settled();
    project.try_apply().succeeds().says("0 added, 0 changed, 0 destroyed");
    assert_eq!(project.lab.writes(), [""; 0]);
}

with_both_clients! {
    #[ignore = "needs the sample data"]
    fn the_articles_manifest_applies_unchanged_with_samples(project) {
        let data = path_from("GLEBE_TEST_DATA");
        install_and_apply(project, &data.join("acceptance/terraform/article.tf"));
        let boots = project.lab.boots("vm-disks");
        let mut disks: Vec<_> = boots[0].disks.iter().map(|disk| (disk.alias.as_str(), disk.size / GIB)).collect();
        disks.sort_unstable();
        assert_eq!((boots.len(), disks), (1, vec![("boot", 10), ("data", 25), ("extra", 5)]));
    }

    #[ignore = "needs the sample data"]
    fn the_articles_two_manifests_apply_together_with_samples(project) {
        let data = path_from("GLEBE_TEST_DATA");
        std::fs::copy(data.join("acceptance/terraform/article-sdn.tf"), project.lab.home().join("sdn.tf")).unwrap();
        install_and_apply(project, &data.join("acceptance/terraform/article.tf"));
        let port = project.lab.boots("vm-sdn")[0].nics[0].port.clone().unwrap();
        assert_eq!((port.address.as_deref(), port.enforced_groups), (Some("192.168.0.1"), vec!["admin".into(), "web".into()]));
    }

    fn an_image_file_becomes_a_template_and_vms_on_an_sdn_network(project) {
        crate::library::write_qcow2(project, "cloud.qcow2", 1);
        project.lab.write("terraform.tfvars", "image = \"cloud.qcow2\"");
        install_and_apply(project, &Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/estate/main.tf"));
        for (name, address) in [("web01", "10.1.0.11"), ("web02", "10.1.0.12")] {
            let boots = project.lab.boots(name);
            let port = boots[0].nics[0].port.clone().unwrap();
            assert_eq!((boots.len(), boots[0].disks[0].size, port.address.as_deref()), (1, 20 * GIB, Some(address)));
            assert_eq!(port.enforced_groups, ["https"]);
        }
        project.run("apply -auto-approve -var protected=false").succeeds();
        project.destroy().succeeds();
        assert_eq!((project.lab.vm_names(), project.lab.disk_names()), (vec![], vec![]));
    }

    fn the_example_applies(project) {
        install_and_apply(project, &Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/database/main.tf"));
        assert_eq!(project.lab.vm("db01")["status"], "up");
        project.run("output").succeeds().says("10.9.0.10");
    }

    fn the_examples_of_the_reference_pages_apply(project) {
        let reference = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/reference");
        let files = ["resources", "data-sources"].into_iter().flat_map(|kind| std::fs::read_dir(reference.join(kind)).unwrap());
        let paths = files.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() == "tf");
        // These need another kind of site.
        let paths = paths.filter(|path| !["glebe_fabric", "glebe_storage_pool", "glebe_ucloud", "glebe_zone"].iter().any(|start| path.file_name().unwrap().to_str().unwrap().starts_with(start)));
        let examples: String = paths.map(|path| std::fs::read_to_string(path).unwrap()).collect();
        let named = serde_json::json!({ "name": "vm0001", "cluster": { "name": "Default" }, "template": { "name": "Blank" } });
        project.lab.act("POST", "/vms", named);
        crate::library::write_qcow2(project, "debian-13.qcow2", 1);
        project.apply(&examples).says("13 added");
    }

    fn a_plan_without_changes_reads_no_vm_twice(project) {
        let many = r#"count = 12; name = "vm${count.index}"; disk_attachment {; alias = "boot"; }; nic {; name = "nic1"; vnic_profile = "vlan100"; }"#;
        project.apply(&crate::support::vm(many));
        project.lab.act("PUT", &format!("{}?next_run=true", project.lab.path("vm3")), serde_json::json!({ "memory": 2 * GIB }));
        project.lab.journal().clear();
        let connections = project.lab.connections();
        project.run("plan -detailed-exitcode -parallelism=2").succeeds();

        let requests = project.lab.journal().requests();
        let about_vms = requests.iter().filter(|request| request.path.contains("/vms")).count();
        assert!(about_vms <= 12 + 1 && requests.len() - about_vms <= 11, "{requests:#?}");
        assert!(project.lab.connections() - connections <= 7);
    }
}
