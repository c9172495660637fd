//! A create, an update and a destroy that between them use every kind of write, to be disturbed at every point.

use glebe_lab::ovirt::HarmKind;
use serde_json::json;

use super::{Lab, Output, Project, vm};

const BEFORE: &str = r#"
    memory = "2GiB"; cpu_sockets = 2
    disk_attachment {; alias = "boot"; size = "11GiB"; }
    disk_attachment {; alias = "logs"; size = "1GiB"; create = true; delete_on_remove = true; }
    disk_attachment {; id = glebe_disk.tables.id; }
    nic {; name = "nic1"; vnic_profile = "ovirtmgmt"; }
    cloud_init {; hostname = "db"; password_wo = "s3cret"; }"#;

/// Done beside the running guest.
const LIVE: &str = r#"
    memory = "3GiB"; cpu_sockets = 2; boot_order = ["network", "hd"]; comment = "changed"
    disk_attachment {; alias = "boot"; storage_domain = "data2"; }
    disk_attachment {; alias = "spool"; size = "1GiB"; create = true; }
    nic {; name = "nic2"; vnic_profile = "vlan100"; }
    cloud_init {; hostname = "db"; password_wo = "s3cret"; }"#;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scenario {
    Create,
    LiveUpdate,
    Restart,
    Destroy,
}

fn configuration(disk_size: &str, protected: bool, body: &str) -> String {
    let guard = format!("delete_protected = {protected}");
    let disk = format!(r#"resource "glebe_disk" "tables" {{; alias = "tables"; size = "{disk_size}"; {guard}; }}; "#);
    format!("{disk}{}", vm(&format!("{guard}; {body}")))
}

impl Scenario {
    /// Brings the lab to the start of the scenario, and leaves its configuration in place.
    pub fn prepare(self, project: &Project) {
        let before = configuration("1GiB", self != Self::Destroy, BEFORE);
        if self != Self::Create {
            project.configure(&before).try_apply().succeeds();
        }
        let restart = BEFORE.replace(r#"size = "11GiB""#, r#"interface = "virtio""#);
        project.configure(&match self {
            Self::Create | Self::Destroy => before,
            Self::LiveUpdate => configuration("2GiB", true, LIVE),
            Self::Restart => {
                configuration("1GiB", true, &format!("reboot_protected = false; cpu_cores = 2; {restart}"))
            }
        });
        if self == Self::Destroy {
            project.lab.attach_new_disk("db", "foreign");
        }
        project.lab.take_harm();
    }

    pub fn arguments(self) -> &'static str {
        if self == Self::Destroy { "destroy -auto-approve" } else { "apply -auto-approve" }
    }

    /// Runs again after a disturbed run, doing what an error says if it names a command, and checks the outcome.
    #[track_caller]
    pub fn finish(self, project: &Project, disturbed: &Output, case: &str) {
        assert!(!disturbed.text().contains("bug in the provider"), "{case}: {disturbed}");
        let mut imported = false;
        if !disturbed.is_success() || disturbed.text().contains("Warning: Cannot") {
            let mut again = project.run(self.arguments());
            while let Some((before, after)) = again.text().split_once("terraform import <resource address> ") {
                assert_eq!(self, Self::Create, "{case}: the state lost a resource: {again}");
                let is_disk = before.rsplit("Error:").next().unwrap().contains("disk `tables`");
                imported |= !is_disk;
                let address = if is_disk { "glebe_disk.tables" } else { "glebe_vm.db" };
                project.run(&format!("import {address} {}", &after[..36])).succeeds();
                again = project.run(self.arguments());
            }
            assert!(again.is_success(), "{case}: first {disturbed}\nthen {again}");
        }
        if self == Self::Destroy {
            assert_eq!(
                (project.lab.vm_names().len(), project.lab.disk_names()),
                (0, vec!["foreign".to_owned()]),
                "{case}"
            );
            assert!(!project.state_text().contains("glebe_"), "{case}");
        } else {
            let plan = project.run("plan -detailed-exitcode");
            assert!(plan.is_success(), "{case}: {plan}");
            assert!(imported || project.aliases("deleted_on_destroy").len() == 3, "{case}: {}", project.db());
        }
        self.check(&project.lab, case);
    }

    /// Checks what the scenario has done to the VM.
    pub fn check(self, lab: &Lab, case: &str) {
        let harm = lab.take_harm();
        assert!(!harm.contains(&HarmKind::PowerCut), "{case}: {harm:?}");
        if self == Self::Destroy {
            return;
        }
        let (found, is_live) = (lab.vm("db"), self == Self::LiveUpdate);
        let disks = if is_live {
            ["boot@db", "data@db", "spool@db", "tables"]
        } else {
            ["boot@db", "data@db", "logs@db", "tables@db"]
        };
        assert_eq!(
            (lab.vm_names(), lab.disk_names()),
            (vec!["db".to_owned()], disks.map(String::from).to_vec()),
            "{case}"
        );
        let expected = json!(["up", "true", if is_live { "changed" } else { "" }, 1]);
        assert_eq!(
            json!([found["status"], found["delete_protected"], found["comment"], lab.nics("db").len()]),
            expected,
            "{case}"
        );

        let boots = lab.boots("db");
        assert!(crate::first_boot::has_password(&boots[0], "s3cret"), "{case}");
        if self == Self::Restart {
            assert_eq!(boots.last().unwrap().cpus, 4, "{case}");
            assert!(harm.iter().all(|&kind| kind == HarmKind::Shutdown), "{case}: {harm:?}");
        } else {
            assert_eq!((boots.len(), boots[0].disks.len(), boots[0].nics.len()), (1, 4, 1), "{case}");
        }
        if is_live {
            assert_eq!(
                [&found["memory"], &lab.next_run("db")["os"]["boot"]["devices"]["device"][0]],
                ["3221225472", "network"],
                "{case}"
            );
        }
    }
}
