//! Writes one `glebe_vm` with its `import` block.

use std::collections::BTreeMap;

use glebe_vm::{Argument, HardwareSpec, Vm, VmMark, VmSpec};

use super::hcl::{Body, Expression};
use super::references::is_nameless;
use super::{Adoption, Surroundings};

/// The block of one VM in the making.
pub(super) struct Draft<'a> {
    pub surroundings: &'a Surroundings<'a>,
    pub vm: &'a Vm,
    pub body: Body,
    warnings: &'a mut Vec<String>,
}

impl Adoption {
    /// Adds the VM, or says why it cannot. `disk_labels` has, by id, the disks that are resources of their own.
    pub(super) fn add_vm(
        &mut self,
        surroundings: &Surroundings,
        vm: &Vm,
        label: &str,
        disk_labels: &BTreeMap<String, String>,
    ) {
        if let Some(reason) = obstacle(vm) {
            return self.skip(format!("VM `{}` ({}) is left out: {reason}", vm.name, vm.id));
        }
        let mut draft = Draft { surroundings, vm, body: Body::default(), warnings: &mut self.warnings };
        draft.identity();
        draft.hardware();
        draft.placement();
        let selector = draft.devices(disk_labels);
        let body = draft.body;
        self.add_resource("glebe_vm", label, &vm.id, &selector, body);
    }
}

/// Why every plan for the VM would have a change or an error.
fn obstacle(vm: &Vm) -> Option<String> {
    match vm.mark {
        Some(VmMark::Unfinished { .. }) => Some("it is half made; apply the configuration that began it".into()),
        Some(VmMark::Restarting) => Some("its restart was interrupted; end that with `glebe vm start`".into()),
        None => None,
    }
}

impl Draft<'_> {
    /// Says in the file and to the user that something is not managed.
    pub fn leave_out(&mut self, what: &str, reason: &str) {
        self.body.comment(&format!("Left out: {what}, since {reason}."));
        self.warnings.push(format!("VM `{}`: left out {what}, since {reason}", self.vm.name));
    }

    /// Whether the argument can be written with the value that `spec` has for it. If not, the user is told.
    fn admits(&mut self, what: &str, spec: &VmSpec) -> bool {
        let is_accepted = self.surroundings.accepts(self.vm, spec);
        if !is_accepted {
            self.leave_out(what, "Glebe would refuse the present value");
        }
        is_accepted
    }

    fn identity(&mut self) {
        let vm = self.vm;
        self.body.set("name", &vm.name);
        self.surroundings.set_cluster(&mut self.body, vm);
        self.surroundings.set_template(&mut self.body, vm);
        if !vm.cloned {
            self.body.set("clone", Expression::Flag(false));
        }
        let texts = [
            ("description", &vm.description, VmSpec { description: Some(vm.description.clone()), ..VmSpec::default() }),
            ("comment", &vm.comment, VmSpec { comment: Some(vm.comment.clone()), ..VmSpec::default() }),
        ];
        for (name, text, spec) in texts {
            if !text.is_empty() && self.admits(&format!("`{name}`"), &spec) {
                self.body.set(name, text);
            }
        }
        self.body.set_any("os_type", vm.os_type.as_ref());
        if !vm.tags.is_empty() {
            self.body.set("tags", Expression::texts(&vm.tags));
        }
        self.body.blank_line();
    }

    /// A staged value counts as applied, so these are the settings of the next boot.
    fn hardware(&mut self) {
        let next = self.vm.next_hardware();
        for change in self.vm.pending_changes() {
            self.body.comment(&format!("Waits for a reboot: {change}."));
        }
        let spec = |hardware| VmSpec { hardware, ..VmSpec::default() };
        let cpus = HardwareSpec { cores: Some(next.cores), threads: Some(next.threads), ..HardwareSpec::default() };
        if self.admits("its CPUs", &spec(cpus)) {
            self.body.set("cpu_sockets", Expression::Number(next.sockets));
            self.body.set("cpu_cores", Expression::Number(next.cores));
            self.body.set("cpu_threads", Expression::Number(next.threads));
        }
        let guaranteed_memory =
            self.surroundings.rules_of(self.vm).has(Argument::GuaranteedMemory).then_some(next.guaranteed_memory);
        // One that is no more than the memory was hardly chosen, and would make the first increase an error.
        let has_room =
            self.surroundings.rules_of(self.vm).has(Argument::MaximumMemory) && next.maximum_memory != next.memory;
        let maximum_memory = has_room.then_some(next.maximum_memory);
        let memory =
            HardwareSpec { memory: Some(next.memory), maximum_memory, guaranteed_memory, ..HardwareSpec::default() };
        if self.admits("its memory", &spec(memory)) {
            self.body.set("memory", Expression::text(next.memory));
            self.body.set_any("maximum_memory", maximum_memory);
            self.body.set_any("guaranteed_memory", guaranteed_memory);
        }
        self.body.set_any("cpu_model", next.cpu_model.as_ref());
        self.body.set_any(
            "hugepages",
            next.hugepages.filter(|size| [glebe_core::Size::mib(2), glebe_core::Size::gib(1)].contains(size)),
        );
        self.body.set_any("firmware", next.firmware);
        if next.has_tpm() {
            self.body.set("tpm", Expression::Flag(true));
        }
        let order = &next.boot_order;
        if order.iter().enumerate().any(|(index, device)| order[..index].contains(device)) {
            self.leave_out("`boot_order`", "it names a device twice");
        } else if !order.is_empty() {
            self.body.set("boot_order", Expression::texts(order));
        }
        self.body.blank_line();
    }

    fn placement(&mut self) {
        let vm = self.vm;
        if vm.high_availability {
            self.body.set("high_availability", Expression::Flag(true));
        }
        if vm.pinned_hosts.iter().any(is_nameless) {
            self.leave_out("`pinned_hosts`", "the account may not see the hosts");
        } else if !vm.pinned_hosts.is_empty() {
            self.body.set("pinned_hosts", Expression::texts(vm.pinned_hosts.iter().map(|host| &host.name)));
        }
        match &vm.cdrom {
            Some(medium) if self.surroundings.ambiguous_media.contains(&medium.name) => {
                self.body.comment(&format!("More than one image is called `{}`.", medium.name));
                self.body.set("cdrom", &medium.id);
            }
            medium => self.body.set_any("cdrom", medium.as_ref().map(|medium| &medium.name)),
        }
        self.body.blank_line();
    }
}
