//! Import ids: `NAME`, `ID`, or either with `?disks=boot,data&nics=nic1&ports=nic1`.
//!
//! Reading never sees the configuration, so the id has to say which device blocks that has.

use glebe_core::text::suggest;
use glebe_tfplugin::Attr;
use glebe_vm::{Argument, DiskKey, Problem, Vm};

use super::model::{DiskBlock, NicBlock, PortBlock, VmModel};

pub(super) fn split(id: &str) -> (&str, &str) {
    id.trim().split_once('?').unwrap_or((id.trim(), ""))
}

/// A state that holds the VM's id and the blocks that `selector` asks for. Reading fills in the rest.
pub(super) fn skeleton(vm: &Vm, selector: &str) -> Result<VmModel, Problem> {
    let (mut disks, mut nics, mut ports) = (Vec::new(), Vec::new(), Vec::new());
    for part in selector.split_terminator('&') {
        match part.split_once('=') {
            Some(("disks", keys)) => {
                disks = keys.split_terminator(',').map(|key| disk(vm, key.trim())).collect::<Result<_, _>>()?
            }
            Some(("nics", names)) => {
                nics = names.split_terminator(',').map(|name| nic(vm, name.trim())).collect::<Result<_, _>>()?
            }
            Some(("ports", names)) => ports = names.split_terminator(',').map(str::trim).collect(),
            _ => {
                let hint = "Write the id as NAME, ID, or ID?disks=boot,data&nics=nic1&ports=nic1.";
                return Err(Problem::new(
                    Argument::Name,
                    format!("`{part}` selects neither disks nor NICs nor ports"),
                    hint,
                ));
            }
        }
    }
    for name in ports {
        let block = nics.iter_mut().find(|block: &&mut NicBlock| block.name == Attr::from(name));
        let Some((block, port)) = block.zip(vm.nic(name).and_then(|nic| nic.port.as_ref())) else {
            let hint = vm.ports_unread.as_deref().unwrap_or("Name it in `nics` too. Only a NIC on the SDN has a port.");
            return Err(Problem::new(Argument::Nic, format!("no selected NIC `{name}` has a port"), hint));
        };
        block.sdn_port = PortBlock::imported(port).into();
    }
    Ok(VmModel { id: vm.id.clone().into(), disk_attachment: disks.into(), nic: nics.into(), ..VmModel::default() })
}

fn disk(vm: &Vm, key: &str) -> Result<DiskBlock, Problem> {
    let block = DiskBlock { create: false.into(), delete_on_remove: false.into(), ..DiskBlock::default() };
    let problem = |message, hint| Err(Problem::new(Argument::Disk, message, hint));
    match DiskKey::Alias(key.into()).find(vm).len() {
        0 if vm.disk(key).is_some() => Ok(DiskBlock { id: key.into(), declared_by: "id".into(), ..block }),
        0 => problem(
            format!("it has no disk `{key}`"),
            suggest(key, vm.disks.iter().map(|have| have.disk.alias.as_str())),
        ),
        1 => Ok(DiskBlock { alias: key.into(), declared_by: "alias".into(), ..block }),
        count => problem(format!("it has {count} disks with the alias `{key}`"), "Select them by id.".into()),
    }
}

fn nic(vm: &Vm, name: &str) -> Result<NicBlock, Problem> {
    let names = vm.nics.iter().map(|nic| nic.name.as_str());
    let block = vm.nic(name).map(|_| NicBlock { name: Attr::from(name), ..NicBlock::default() });
    block.ok_or_else(|| Problem::new(Argument::Nic, format!("it has no NIC `{name}`"), suggest(name, names)))
}
