//! A guest's screen, and the file that opens it.

use serde_json::{Value, json};
use uuid::Uuid;

use crate::ovirt::model::{Vm, World, find};

/// Its id is the name of its protocol, in hexadecimal.
pub fn console(vm: &Vm) -> Option<Value> {
    let protocol = vm.settings.text("display.type")?;
    let id = if protocol == "vnc" { "766e63" } else { "7370696365" };
    Some(json!({"id": id, "protocol": protocol}))
}

pub fn viewer_file(world: &World, vm: &Vm, id: &str) -> Option<String> {
    let console = console(vm).filter(|console| console["id"] == id)?;
    let (protocol, host) = (console["protocol"].as_str()?, find(&world.inventory.hosts, vm.host()?).ok()?.address());
    Some(format!("[virt-viewer]\ntype={protocol}\nhost={host}\nport=5900\npassword={}\n", Uuid::new_v4().simple()))
}
