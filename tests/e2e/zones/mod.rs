//! Zones as real processes, on emulated engines and a real libvirt, with SQLite, PostgreSQL and RabbitMQ.

mod backups;
mod broker;
mod capabilities;
mod claims;
mod cli;
mod crashes;
mod crowding;
mod databases;
mod deep;
mod estate;
mod growth;
mod history;
mod leftovers;
mod orders;
mod page;
mod projects;
mod requirements;
mod sealing;
mod security;
mod storage;
mod telemetry;
mod terraform;
mod vms;

use serde_json::{Value, json};

use crate::support::{GIB, Lab, Sandbox, Zone, eventually};

/// `root` above `eu` and `us`, each on an engine of its own. Other things being equal, `eu` is chosen.
struct Estate {
    root: Zone,
    eu: Zone,
    us: Zone,
    engines: [Lab; 2],
}

impl Estate {
    fn start() -> Self {
        let engines = [Lab::with_vms(0), Lab::with_vms(0)];
        let [eu, us] = [(0, "eu"), (1, "us")].map(|(index, name)| {
            Zone::on(&engines[index], name, &format!("--capability region={name} --sample-interval 1s"))
        });
        let root = Zone::alert("root", "");
        root.adopt(&eu, json!({}));
        root.adopt(&us, json!({ "weight_offset": 100 }));
        Self { root, eu, us, engines }
    }

    /// The same, as the default site of `lab`'s commands.
    fn for_users_of(lab: &Lab) -> Self {
        let estate = Self::start();
        estate.root.serve_users_of(lab, &estate.root.token);
        estate
    }

    /// The names of the VMs on each engine.
    fn census(&self) -> [Vec<String>; 2] {
        self.engines.each_ref().map(|engine| engine.vm_names())
    }

    /// Waits until every index and every ledger has the VMs of the engines, and nothing else.
    #[track_caller]
    fn assert_books_balance(&self) {
        let census = self.census();
        for (leaf, names) in [&self.eu, &self.us].into_iter().zip(&census) {
            assert_eq!(leaf.column("/vms", "name"), *names, "the index of {}", leaf.name);
            assert_eq!(leaf.column("/claims", "id"), leaf.column("/vms", "id"), "the claims of {}", leaf.name);
        }
        let counts = || {
            self.root.get("/zones")["items"].as_array().unwrap().iter().map(|it| it["vms"].clone()).collect::<Vec<_>>()
        };
        eventually("the root's index to match", || counts() == census.each_ref().map(|names| json!(names.len())));
    }

    fn await_status(&self, child: &str, online: bool) {
        eventually("a child's status to change", || self.root.get(&format!("/zones/{child}"))["online"] == online);
    }
}

/// The body that makes an unprotected VM from the lab's template. `more` are further fields of its spec.
fn new_vm(name: &str, mut more: Value) -> Value {
    (more["name"], more["template"]) = (json!(name), json!({ "name": "debian12" }));
    if more["delete_protected"].is_null() {
        more["delete_protected"] = json!(false);
    }
    json!({ "spec": more })
}

fn claim(cpus: u64, gib: u64) -> Value {
    json!({ "cpus": cpus, "memory": gib * GIB, "disk": 0, "requires": [] })
}

fn with(mut body: Value, field: &str, value: Value) -> Value {
    body[field] = value;
    body
}

/// Runs `test` with the flags for each kind of store.
fn on_both_stores(test: impl Fn(&str)) {
    test("");
    let postgres = Sandbox::postgres();
    test(&format!("--database {}", postgres.url));
}
