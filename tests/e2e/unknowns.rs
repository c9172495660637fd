//! Inputs that are not known until apply, which the client checks against the plan that it then makes again.

use crate::support::vm;

/// A value that is unknown in the plan that follows a change of it or of `round`.
fn later(round: u32, value: &str) -> String {
    format!(
        "resource \"terraform_data\" \"later\" {{; input = {value}; triggers_replace = {round}; }}; locals {{; later = terraform_data.later.output; }}; "
    )
}

with_both_clients! {
    fn only_the_lists_that_an_unknown_could_touch_are_unknown(project) {
        project.apply(&vm(""));
        let cases: [(&str, &str, &[&str]); 7] = [
            ("\"x\"", "cpu_cores = 2; comment = local.later", &["live: ?", "staged: cpu_cores from 1 to 2"]),
            ("\"2GiB\"", "memory = local.later", &["live: ?", "staged: ?"]),
            ("\"2GiB\"", "memory = local.later", &["live: ?", "staged: ?"]),
            ("\"9GiB\"", "memory = local.later; reboot_protected = false", &["live: ?", "disruptive: ?"]),
            ("\"vlan100\"", "nic {; name = \"nic1\"; vnic_profile = local.later; }", &["live: ?"]),
            ("[\"nic1\"]", "dynamic \"nic\" {; for_each = local.later; content {; name = nic.value; }; }", &["live: ?", "disruptive: ?"]),
            ("\"stopped\"", "power = local.later; cpu_cores = 1", &["live: ?", "staged: ?", "disruptive: ?"]),
        ];
        for (round, (value, body, sentences)) in (0..).zip(cases) {
            project.change(&format!("{}{}", later(round, value), vm(body)), sentences);
        }
    }

    fn a_disk_whose_id_is_unknown_may_be_the_one_that_seems_removed(project) {
        let id = format!("{:?}", project.lab.add_disk("tables"));
        let configuration = |round| format!("{}{}", later(round, &id), vm("disk_attachment {; id = local.later; }"));
        project.apply(&vm(""));
        project.change(&configuration(1), &["live: ?"]);
        project.change(&configuration(2), &["live: ?", "disruptive: ?"]);
        assert_eq!(project.lab.take_harm(), []);
    }

    fn a_new_vm_plans_with_everything_unknown(project) {
        let values = r#"{ name = "db", cluster = "Default", template = "debian12", size = "2GiB", profile = "vlan100" }"#;
        let body = r#"
            name = local.later.name; cluster = local.later.cluster; template = local.later.template; memory = local.later.size
            disk_attachment {; alias = "logs"; create = true; size = local.later.size; }
            nic {; name = "nic1"; vnic_profile = local.later.profile; }
            cloud_init {; ssh_keys = [local.later.name]; }"#;
        project.apply(&format!("{}{}", later(0, values), vm(body)));
        assert_eq!(project.lab.disk_names(), ["boot@db", "data@db", "logs@db"]);
    }

    fn a_new_vm_plans_before_its_site_is_known(project) {
        let configuration = format!("{}provider \"glebe\" {{; profile = local.later; }}; {}", later(0, "\"lab\""), vm(""));
        assert_eq!(project.plan(&configuration).sentences(), ["live: create VM `db` from template `debian12`", "live: start the VM"]);
        assert_eq!(project.lab.journal().requests(), []);
        project.apply(&configuration);
    }

    fn a_finished_change_leaves_no_trace_in_later_plans(project) {
        project.apply(&vm(""));
        project.apply(&vm("cpu_cores = 2"));
        project.run("plan -refresh-only").succeeds().says("No changes.");
        project.run("plan -refresh=false -detailed-exitcode").succeeds();
    }
}
