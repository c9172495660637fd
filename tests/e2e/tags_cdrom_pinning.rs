//! A VM's tags, CD, pinning and sysprep.

use serde_json::{Value, json};

use crate::support::{GIB, Lab, vm};

pub fn add_iso(lab: &Lab, alias: &str) -> String {
    let domains = json!({ "storage_domain": [{ "id": lab.id("storagedomains", "data1") }] });
    let disk = json!({
        "alias": alias, "provisioned_size": GIB, "format": "raw", "content_type": "iso", "storage_domains": domains
    });
    lab.act("POST", "/disks", disk)["id"].as_str().unwrap().to_owned()
}

fn tags(lab: &Lab) -> Vec<String> {
    let listed = lab.get(&format!("{}/tags", lab.path("db")));
    let mut names: Vec<_> =
        listed["tag"].as_array().into_iter().flatten().map(|tag| tag["name"].as_str().unwrap().to_owned()).collect();
    names.sort();
    names
}

/// The medium of the running guest, and that of the next boot.
fn media(lab: &Lab) -> [Value; 2] {
    let drive = format!("{}/cdroms/00000000-0000-0000-0000-000000000000", lab.path("db"));
    [format!("{drive}?current=true"), drive].map(|path| lab.get(&path)["file"]["id"].clone())
}

with_both_clients! {
    fn tags_are_a_set_that_is_managed_only_if_given(project) {
        let lab = &project.lab;
        project.apply(&vm(r#"tags = ["prod", "db"]"#));
        assert_eq!(tags(lab), ["db", "prod"]);
        project.configure(&vm(r#"tags = ["db", "prod", "db"]"#)).assert_settled();
        lab.act("POST", "/tags", json!({ "name": "backup" }));
        lab.act("POST", &format!("{}/tags", lab.path("db")), json!({ "name": "backup" }));
        project.configure(&vm("")).assert_settled();
        project.change(&vm(r#"tags = ["db", "eu"]"#), &["live: tags: add `eu`; remove `backup`, `prod`"]);
        assert_eq!(tags(lab), ["db", "eu"]);
        project.refuses(&vm(r#"tags = ["a b"]"#)).says("`a b` must be").points_at("tags");
    }

    fn a_new_cd_is_live_and_keeps_what_is_staged(project) {
        let lab = &project.lab;
        let (install, tools) = (add_iso(lab, "install.iso"), add_iso(lab, "tools.iso"));
        project.apply(&vm(r#"cdrom = "install.iso""#));
        assert_eq!(media(lab), [json!(install), json!(install)]);
        project.configure(&vm(&format!("cdrom = {install:?}"))).assert_settled();
        project.refuses(&vm(r#"cdrom = "tool.iso""#)).says("there is no ISO image").says("tools.iso").points_at("cdrom");

        let staged = json!({ "memory": 2 * GIB + (1 << 20), "cpu": { "topology": { "cores": 2 } }, "io": { "threads": 7 } });
        lab.act("PUT", &format!("{}?next_run=true", lab.path("db")), staged);
        let before = lab.next_run("db");
        project.change(&vm(r#"cdrom = "tools.iso""#), &["live: insert the CD `tools.iso`"]);
        assert_eq!((media(lab), lab.next_run("db")), ([json!(tools), json!(tools)], before));
        project.change(&vm(r#"cdrom = """#), &["live: eject the CD"]);
        assert_eq!((media(lab), lab.take_harm()), ([Value::Null, Value::Null], vec![]));
    }

    fn a_vm_is_pinned_live_only_where_it_runs(project) {
        let lab = &project.lab;
        project.apply(&vm(r#"pinned_hosts = ["host3"]"#));
        assert_eq!(project.db()["host"], "host3");
        project.change(&vm(r#"pinned_hosts = ["host3", "host2"]"#), &["live: pin the VM to `host2`, `host3`"]);
        project.refuses(&vm(r#"pinned_hosts = ["host1"]"#)).says("it runs on `host3`").points_at("pinned_hosts");
        project.refuses(&vm(r#"pinned_hosts = ["edge1"]"#)).says("no host `edge1` in cluster `Default`");
        let restart = ["disruptive: restart the VM once, gracefully", "disruptive: pin the VM to `host1`"];
        project.change(&vm(r#"pinned_hosts = ["host1"]; reboot_protected = false"#), &restart);
        assert_eq!(project.db()["host"], "host1");
        project.apply(&vm(r#"cluster = "Edge"; pinned_hosts = ["edge1"]; reboot_protected = false"#));
        project.change(&vm(r#"cluster = "Edge"; pinned_hosts = []"#), &["live: let the VM run on any host"]);
        assert_eq!(lab.vm("db")["placement_policy"]["affinity"], "migratable");
    }

    fn a_switch_to_windows_says_that_it_stages_the_time_zone(project) {
        project.apply(&vm(""));
        let plan = project.plan(&vm(r#"os_type = "windows_2022""#));
        assert_eq!(plan.sentences()[1..], ["staged: reset the clock's time zone to GMT"]);
        project.run("apply saved").succeeds();
        assert_eq!(project.db()["reboot_required"], true);
    }

    fn windows_is_told_by_sysprep(project) {
        let block = r#"sysprep {; hostname = "DB01"; domain = "corp.example"; organizational_unit = "OU=db"; ui_language = "de-DE"
            password_wo = "s3cret-word"; license_key_wo = "s3cret-key"; }"#;
        let windows = |body: &str| vm(&format!(r#"os_type = "windows_2022"; {body}"#));
        project.refuses(&vm(block)).says("`sysprep` is for Windows");
        project.refuses(&windows(&format!("{block}; cloud_init {{}}"))).says("not both");
        project.refuses(&windows(&block.replace("DB01", "a-name-that-is-too-long"))).says("at most 15").points_at("hostname");
        project.apply(&windows(block)).omits("s3cret");
        let told = project.lab.boots("db")[0].sysprep.clone().unwrap();
        let fields = ["host_name", "domain", "active_directory_ou", "ui_language", "root_password", "windows_license_key"];
        assert_eq!(fields.map(|field| told[field].clone()), ["DB01", "corp.example", "OU=db", "de-DE", "s3cret-word", "s3cret-key"]);
        assert!(!project.state_text().contains("s3cret"));
        project.apply(&windows(&block.replace("DB01", "DB02"))).says("unaffected by the new `sysprep`");
    }
}
