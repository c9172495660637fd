//! Writes a VM's disk and NIC blocks, and the part of its import id that names the same blocks in the same order.

use std::collections::BTreeMap;

use glebe_vm::{Argument, AttachedDisk, Backup, Disk, Nic, Port};
use unicode_normalization::is_nfc;

use super::hcl::{Body, Expression};
use super::vm::Draft;

const WOULD_PLUG: &str = "it is unplugged and a block would plug it";

impl Draft<'_> {
    /// Returns the selector, such as `?disks=boot,data&nics=nic1`.
    pub(super) fn devices(&mut self, disk_labels: &BTreeMap<String, String>) -> String {
        let vm = self.vm;
        let mut attached: Vec<_> = vm.disks.iter().collect();
        attached.sort_by_key(|have| !have.bootable);
        let disks: Vec<_> =
            attached.into_iter().filter_map(|have| self.disk(have, disk_labels.get(&have.disk.id))).collect();
        let nics: Vec<_> = vm.nics.iter().filter(|nic| self.nic(nic)).collect();
        if let Some(reason) = &vm.ports_unread {
            self.leave_out("its SDN ports", &format!("they cannot be read ({reason})"));
        }
        let ports = nics.iter().filter(|nic| steady_port(nic).is_some()).map(|nic| nic.name.as_str()).collect();
        let lists = [("disks", disks), ("nics", nics.iter().map(|nic| nic.name.as_str()).collect()), ("ports", ports)];
        let parts = lists.iter().filter(|(_, keys)| !keys.is_empty()).enumerate();
        parts.map(|(n, (kind, keys))| format!("{}{kind}={}", if n == 0 { '?' } else { '&' }, keys.join(","))).collect()
    }

    /// Returns the key that the disk is declared by, unless it is left out.
    fn disk<'d>(&mut self, have: &'d AttachedDisk, label: Option<&String>) -> Option<&'d str> {
        let disk = &have.disk;
        if !have.plugged {
            self.leave_out(&format!("disk `{}`", disk.alias), WOULD_PLUG);
            self.body.blank_line();
            return None;
        }
        let mut block = Body::default();
        let key = if let Some(label) = label {
            block.set("id", Expression::Reference(format!("glebe_disk.{label}.id")));
            &disk.id
        } else if let Some(reason) = self.objection_to_alias(disk) {
            block.comment(&format!("`{}`, by id since {reason}.", disk.alias));
            block.set("id", &disk.id);
            &disk.id
        } else {
            block.set("alias", &disk.alias);
            self.surroundings.describe_disk(&mut block, disk);
            &disk.alias
        };
        block.set_any("interface", have.bus);
        if have.bootable && self.surroundings.rules_of(self.vm).has(Argument::DiskBootable) {
            block.set("bootable", Expression::Flag(true));
        }
        block.set_any("cache", have.options.cache.filter(|&cache| cache != glebe_vm::DiskCache::Writeback));
        for (name, flag) in [("read_only", have.options.read_only), ("shareable", have.options.shareable)] {
            if flag == Some(true) {
                block.set(name, Expression::Flag(true));
            }
        }
        self.body.block("disk_attachment", &[], block);
        Some(key)
    }

    fn objection_to_alias(&self, Disk { alias, shareable, .. }: &Disk) -> Option<&'static str> {
        if *shareable {
            Some("VMs can share it")
        } else if self.vm.disks.iter().filter(|other| other.disk.alias == *alias).count() > 1 {
            Some("the VM has another disk of that alias")
        } else if alias.is_empty() || alias.contains([',', '&']) || alias.trim() != alias || !is_nfc(alias) {
            Some("an import id cannot hold that alias")
        } else {
            None
        }
    }

    /// Returns whether the NIC is declared.
    fn nic(&mut self, nic: &Nic) -> bool {
        let objection =
            self.surroundings.rules_of(self.vm).nic_name.objection(&nic.name).map(|why| format!("its name {why}"));
        if let Some(reason) = objection.as_deref().or((!nic.plugged).then_some(WOULD_PLUG)) {
            self.leave_out(&format!("NIC `{}`", nic.name), reason);
            self.body.blank_line();
            return false;
        }
        let mut block = Body::with("name", &nic.name);
        if let Some((_, tag)) = nic.profile.as_ref().and_then(|profile| profile.id.split_once(" vlan ")) {
            block.comment(&format!("It has the VLAN tag {tag} of its own, which another profile would take off."));
        }
        if let Some(profile) = &nic.profile {
            self.surroundings.set_profile(&mut block, self.vm, profile);
        }
        block.set_any("interface", nic.model);
        // A MAC pool may allow duplicates, which two blocks cannot declare.
        let has_own_mac = self.vm.nics.iter().filter(|other| other.mac == nic.mac).count() == 1;
        block.set_any("mac", nic.mac.as_ref().filter(|_| has_own_mac));
        if !nic.linked {
            block.set("linked", Expression::Flag(false));
        }
        if let Some(port) = steady_port(nic) {
            block.block("sdn_port", &[], port_block(port));
        } else if let Some(fixed) = nic.port.as_ref().and_then(|port| port.fixed_address) {
            let reason = format!("it has lost its fixed address {fixed} and a block would put that back");
            self.leave_out(&format!("the port of NIC `{}`", nic.name), &reason);
        }
        self.body.block("nic", &[], block);
        true
    }
}

impl super::Surroundings<'_> {
    /// The arguments that a `glebe_disk` and a block by alias share. A directly mapped volume has none of them.
    pub(super) fn describe_disk(&self, body: &mut Body, disk: &Disk) {
        body.set_any("size", disk.size.filter(|size| size.0 > 0));
        self.set_storage(body, &disk.storage);
        body.set_any("backup", Some(disk.backup).filter(|&backup| backup != Backup::None));
    }
}

/// The NIC's port, unless it has drifted from its fixed address.
fn steady_port(nic: &Nic) -> Option<&Port> {
    nic.port.as_ref().filter(|port| port.fixed_address.is_none() || port.fixed_address == port.address)
}

fn port_block(port: &Port) -> Body {
    let mut block = Body::with("security_groups_enabled", Expression::Flag(port.filtered));
    if port.filtered {
        block.set("security_group_ids", Expression::texts(&port.groups));
    }
    match (port.fixed_address, port.address) {
        (Some(fixed), _) => block.block("fixed_ip", &[], Body::with("ip_address", Expression::text(fixed))),
        (None, Some(now)) => block.comment(&format!("To keep its address: fixed_ip {{ ip_address = \"{now}\" }}")),
        (None, None) => {}
    }
    block
}

#[cfg(test)]
mod tests {
    use glebe_vm::Vm;
    use serde_json::json;

    use super::*;
    use crate::adopt::{Adoption, Preamble, Surroundings};

    /// What the lab cannot hold: a LUN, an alias that an import id would split, and memory that is no whole MiB.
    #[test]
    fn what_a_block_cannot_say_is_left_out() {
        let disk = |id, alias, size: Option<u64>| {
            let disk = json!({
                "id": id, "alias": alias, "description": "", "standalone": false, "size": size, "storage": [],
                "shareable": false, "backup": "none",
            });
            json!({ "disk": disk, "bootable": false, "plugged": true })
        };
        let hardware = json!({
            "sockets": 1, "cores": 1, "threads": 1, "memory": 1_000_000_000, "maximum_memory": 1 << 30,
            "guaranteed_memory": 0, "boot_order": [],
        });
        let vm: Vm = serde_json::from_value(json!({
            "id": "v", "name": "db", "description": "", "comment": "", "status": "stopped", "may_have_run": true,
            "cluster": { "id": "c", "name": "c" }, "cloned": true, "high_availability": false,
            "delete_protected": false, "tags": [], "pinned_hosts": [], "hardware": hardware, "other_staged": [],
            "missing_buses": [], "disks": [disk("1", "lun", None), disk("2", "a,b", Some(1 << 30))], "nics": [],
            "ip_addresses": [],
        }))
        .unwrap();
        let surroundings = Surroundings {
            rules: &glebe_ovirt::RULES,
            own_rules: BTreeMap::new(),
            clusters: Vec::new(),
            templates: Vec::new(),
            storage_domains: Vec::new(),
            profiles: Vec::new(),
            ambiguous_media: [].into(),
        };
        let mut adoption = Adoption::default();
        adoption.add_vm(&surroundings, &vm, "db", &BTreeMap::new());
        let text = adoption.text(&Preamble::default()).split_whitespace().collect::<Vec<_>>().join(" ");
        for words in [r#"cluster_id = "c""#, r#"{ alias = "lun" }"#, r#"id = "2" }"#, r#"id = "v?disks=lun,2""#] {
            assert!(text.contains(words), "{words} in {text}");
        }
        assert!(!text.contains("memory ="), "{text}");
        assert_eq!(adoption.warnings, ["VM `db`: left out its memory, since Glebe would refuse the present value"]);
    }
}
