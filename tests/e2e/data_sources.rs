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
        project.apply(&format!("{}{}", sources.concat(), vm(r#"cluster = "Edge"; nic {; name = "nic1"; vnic_profile = "ovirtmgmt"; }"#)));
        let expected = [
            ("cluster.it", "/data_center", json!("West")),
            ("storage_domain.it", "/name", json!("data2")),
            ("storage_domain.it", "/backing", json!("iscsi")),
            ("vnic_profile.it", "/vlan", json!(100)),
            ("vnic_profile.sdn", "/sdn", json!(true)),
            ("vm.it", "/host", json!("edge1")),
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
