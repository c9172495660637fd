//! The data sources.

use glebe_lab::ovirt::TemplateSpec;
use serde_json::json;

use crate::support::vm;

fn data(kind: &str, label: &str, body: &str) -> String {
    format!("data \"glebe_{kind}\" \"{label}\" {{; {body}; }}; ")
}

with_both_clients! {
    fn each_finds_its_object(project) {
        let lab = &project.lab;
        lab.add_data_center("West", "Default", &["vlan100"]);
        let sources = [
            data("cluster", "it", r#"name = "Default"; data_center = "West""#),
            data("storage_domain", "it", &format!("id = \"{}\"", lab.id("storagedomains", "data2"))),
            data("vnic_profile", "it", r#"name = "vlan100"; data_center = "Default""#),
            data("vnic_profile", "sdn", r#"name = "sdn1""#),
            data("vm", "it", "id = glebe_vm.db.id"),
        ];
        lab.act("POST", "/tags", json!({ "name": "prod" }));
        project.apply(&format!("{}{}", sources.concat(), vm(r#"cluster = "Edge"; tags = ["prod"]; pinned_hosts = ["edge1"]; nic {; name = "nic1"; vnic_profile = "ovirtmgmt"; }"#)));
        let expected = [
            ("cluster.it", "/data_center", json!("West")),
            ("storage_domain.it", "/name", json!("data2")),
            ("storage_domain.it", "/backing", json!("iscsi")),
            ("vnic_profile.it", "/vlan", json!(100)),
            ("vnic_profile.sdn", "/sdn", json!(true)),
            ("vm.it", "/host", json!("edge1")),
            ("vm.it", "/tags", json!(["prod"])),
            ("vm.it", "/pinned_hosts", json!(["edge1"])),
            ("vm.it", "/disks/1/size", json!("20GiB")),
            ("vm.it", "/nics/0/vnic_profile", json!("ovirtmgmt")),
        ];
        for (source, pointer, value) in expected {
            assert_eq!(project.stored(&format!("data.glebe_{source}")).pointer(pointer), Some(&value), "{source}{pointer}");
        }
    }

    fn a_template_is_its_newest_version_unless_one_is_named(project) {
        let base = project.lab.id("templates", "debian12");
        let [second, third] = [(2, "spring"), (3, "autumn")].map(|(number, name)| project.lab.add_template(TemplateSpec::new("debian12").version(number, name)).unwrap());
        let cases = [("newest", "", &third), ("named", "version_name = \"spring\"", &second), ("numbered", "version = 1", &base)];
        let sources: String = cases.iter().map(|(label, body, _)| data("template", label, &format!("name = \"debian12\"; {body}"))).collect();
        project.apply(&format!("{sources}{}", vm("power = \"stopped\"")));
        for (label, _, id) in cases {
            assert_eq!(project.stored(&format!("data.glebe_template.{label}"))["id"], *id, "{label}");
        }
        assert_eq!(project.db()["template_id"], third);
        assert_eq!(project.stored("data.glebe_template.numbered")["disks"][0], json!({ "alias": "boot", "size": "10GiB" }));
    }

    fn listings_filter_and_read_no_vm_by_itself(project) {
        let lab = &project.lab;
        for (name, cluster, template) in [("web2", "Default", "debian12"), ("web1", "Edge", "Blank"), ("db", "Default", "Blank")] {
            lab.act("POST", "/vms", json!({ "name": name, "cluster": { "name": cluster }, "template": { "name": template } }));
        }
        lab.power("web2", "start");
        lab.act("POST", "/tags", json!({ "name": "prod" }));
        lab.act("POST", &format!("{}/tags", lab.path("db")), json!({ "name": "prod" }));
        let cases = [
            ("vms", "", json!(["db", "web1", "web2"])),
            ("vms", r#"name = "w*""#, json!(["web1", "web2"])),
            ("vms", r#"name = "web?"; cluster = "Default""#, json!(["web2"])),
            ("vms", r#"status = "stopped""#, json!(["db", "web1"])),
            ("vms", r#"tag = "prod""#, json!(["db"])),
            ("vms", r#"tag = "nope""#, json!([])),
            ("hosts", r#"status = "up""#, json!(["edge1", "host1", "host2", "host3"])),
            ("hosts", r#"cluster = "Edge""#, json!(["edge1"])),
            ("hosts", r#"status = "Up""#, json!([])),
        ];
        let sources: String = cases.iter().enumerate().map(|(n, (kind, body, _))| data(kind, &format!("n{n}"), body)).collect();
        project.configure(&sources).try_apply().succeeds().says("No host is `Up`").says("Did you mean `up`?");
        for (n, (kind, body, names)) in cases.into_iter().enumerate() {
            assert_eq!(project.stored(&format!("data.glebe_{kind}.n{n}"))["names"], names, "{body}");
        }
        assert!(!lab.journal().requests().iter().any(|request| request.path.contains("/vms/")));
        let (vm, host) = (&project.stored("data.glebe_vms.n2")["vms"][0], &project.stored("data.glebe_hosts.n7")["hosts"][0]);
        assert_eq!(json!([vm["id"], vm["memory"], host["cluster"], host["cpus"]]), json!([lab.id("vms", "web2"), "1GiB", "Edge", 64]));
        project.refuses(&data("vms", "it", r#"cluster = "edge""#)).says("Did you mean `Edge`?").points_at("cluster");
        project.refuses(&data("vms", "it", r#"status = "up""#)).says("`running`").points_at("status");
    }

    fn a_miss_says_what_is_there(project) {
        project.lab.add_data_center("West", "West1", &["vlan100"]);
        let cases = [
            ("cluster", r#"name = "edge""#, "Did you mean `Edge`?"),
            ("template", r#"name = "debian12"; version = 7"#, "Its versions are `1"),
            ("vnic_profile", r#"name = "vlan100""#, "on network `vlan100` in data center `West`"),
            ("storage_domain", r#"name = "data1"; data_center = "West""#, "no storage domain `data1` in data center `West`"),
            ("vm", r#"name = "db""#, "no VM has that name or id"),
        ];
        for (kind, body, words) in cases {
            project.refuses(&data(kind, "it", body)).says(words).points_at("name");
        }
    }
}
