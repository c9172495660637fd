//! An account of the emulated UCloud for one test.

use std::ops::Deref;
use std::time::Duration;

use glebe_lab::ucloud::{Cloud, Options};
use serde_json::Value;

use super::Lab;

/// How the names of the actions that change something begin.
pub const WRITES: [&str; 19] = [
    "Add",
    "Allocate",
    "Attach",
    "Bind",
    "Create",
    "Delete",
    "Detach",
    "Grant",
    "Modify",
    "Poweroff",
    "Release",
    "Rename",
    "Resize",
    "Set",
    "Start",
    "Stop",
    "Terminate",
    "UnBind",
    "Update",
];

pub struct Account(Cloud);

impl Deref for Account {
    type Target = Cloud;

    fn deref(&self) -> &Cloud {
        &self.0
    }
}

impl Account {
    /// Makes it the default site of `lab`'s commands, as the profile `cloud`. The engine stays as the profile `lab`.
    pub fn of(lab: &Lab) -> Self {
        Self::with_vms(lab, 0)
    }

    pub fn with_vms(lab: &Lab, vms: usize) -> Self {
        let cloud =
            lab.block_on(Cloud::start(Options { vms, step: Duration::from_millis(2), ..Options::default() })).unwrap();
        let (access, old) = (cloud.access(), std::fs::read_to_string(lab.home().join("config.toml")).unwrap());
        let keys = format!(
            "url = {:?}\npublic_key = {:?}\nprivate_key = {:?}",
            access.url, access.public_key, access.private_key
        );
        let place = "region = 'cn-bj2'\nzone = 'cn-bj2-02'\nquota_cpus = 4\nquota_memory = '2048GiB'";
        let engine = &old[old.find("[profiles.lab]").unwrap()..];
        lab.write("config.toml", &format!("default_profile = 'cloud'\n{engine}[profiles.cloud]\n{keys}\n{place}\n"));
        Self(cloud)
    }

    /// Performs an action at the console, and requires that it succeeds.
    #[track_caller]
    pub fn act(&self, action: &str, form: &str) -> Value {
        let reply = self.operate(action, form);
        assert_eq!(reply["RetCode"], 0, "{reply}");
        reply
    }

    pub fn hosts(&self) -> Vec<Value> {
        self.act("DescribeUHostInstance", "Limit=100")["UHostSet"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn host(&self, name: &str) -> Value {
        self.hosts().into_iter().find(|host| host["Name"] == name).unwrap()
    }

    #[track_caller]
    pub fn host_id(&self, name: &str) -> String {
        self.host(name)["UHostId"].as_str().unwrap().into()
    }

    pub fn attach_new_disk(&self, host: &str, name: &str) {
        let disk = self.act("CreateUDisk", &format!("Zone=cn-bj2-02&Name={name}&Size=1"))["UDiskId"][0].take();
        self.act(
            "AttachUDisk",
            &format!("Zone=cn-bj2-02&UDiskId={}&UHostId={}", disk.as_str().unwrap(), self.host_id(host)),
        );
    }

    /// The actions that were sent since the journal was last cleared.
    pub fn actions(&self) -> Vec<String> {
        self.journal().requests().into_iter().map(|request| request.path.replace("/?Action=", "")).collect()
    }

    pub fn writes(&self) -> Vec<String> {
        self.actions().into_iter().filter(|action| WRITES.iter().any(|start| action.starts_with(start))).collect()
    }

    /// The kinds of the things that were bought and still exist, sorted.
    pub fn kinds_held(&self) -> String {
        let mut kinds: Vec<_> = self.holdings().iter().map(|id| id.split('-').next().unwrap().to_owned()).collect();
        kinds.sort();
        kinds.join(" ")
    }

    pub fn hosts_bought(&self) -> usize {
        self.purchases().iter().filter(|id| id.starts_with("uhost-")).count()
    }
}
