//! Describes VMs that exist already: as Terraform configuration, or as an Ansible inventory.
//!
//! Invariant: the plan after a configuration from here has imports and nothing else. What a block could not say without
//! causing a change is left out, and the user is told.
//! Everything here is pure. Reading the site and writing files is the job of `cli::vm`.

pub mod ansible;
mod devices;
mod hcl;
pub mod migration;
mod names;
pub mod neighbours;
mod references;
pub mod state;
mod vm;

use std::collections::BTreeMap;

use glebe_vm::{Summary, Vm};

use self::hcl::{Body, Expression};
pub use self::references::Surroundings;

/// A configuration in the making, and what its user must know.
#[derive(Default)]
pub struct Adoption {
    body: Body,
    /// The address of each resource, with the id of the object that it imports.
    pub imports: Vec<(String, String)>,
    /// What was left out or deserves a look, one sentence each.
    pub warnings: Vec<String>,
}

impl Adoption {
    /// Describes `vms`. Their labels are chosen among `all` VMs of the site, so that the selection does not sway them.
    pub fn of_vms(surroundings: &Surroundings, vms: &[Vm], all: &[Summary]) -> Self {
        let labels = names::labels(all.iter().map(|vm| (vm.id.as_str(), vm.name.as_str())));
        let mut adoption = Self::default();
        for vm in vms {
            if let Some(label) = labels.get(&vm.id) {
                adoption.add_vm(surroundings, vm, label, &BTreeMap::new());
            }
        }
        adoption
    }

    /// The file's text, beginning with what the folder has yet to say about the provider.
    pub fn text(&self, preamble: &Preamble) -> String {
        let mut file = Body::default();
        if preamble.requirement {
            file.block("terraform", &[], requirement());
        }
        if let Some(profile) = &preamble.profile {
            file.block("provider", &["glebe"], Body::with("profile", profile));
        }
        file.append(&self.body);
        file.to_string()
    }

    /// Puts the reason where a resource would have been, and tells the user.
    fn skip(&mut self, warning: String) {
        self.body.comment(&format!("The {warning}."));
        self.body.blank_line();
        self.warnings.push(warning);
    }

    fn add_resource(&mut self, kind: &str, label: &str, id: &str, selector: &str, body: Body) {
        let address = format!("{kind}.{label}");
        self.body.block("resource", &[kind, label], body);
        let mut import = Body::with("to", Expression::Reference(address.clone()));
        import.set("id", &format!("{id}{selector}"));
        self.body.block("import", &[], import);
        self.imports.push((address, id.into()));
    }
}

/// What a file says before its resources.
#[derive(Default)]
pub struct Preamble {
    /// Whether it names the provider's source.
    pub requirement: bool,
    /// The profile for a `provider` block, if it is to have one.
    pub profile: Option<String>,
}

/// The text of an override file that adds the provider to a module's one `required_providers` block.
pub fn requirement_override() -> String {
    let mut file = Body::default();
    file.comment("A module has only one `required_providers` block, and this file adds to it.");
    file.comment("Move the entry there whenever you like, and delete this file.");
    file.block("terraform", &[], requirement());
    file.to_string()
}

fn requirement() -> Body {
    let entry = Expression::Object("source", Box::new(glebe_provider::SOURCE.into()));
    let mut settings = Body::default();
    settings.block("required_providers", &[], Body::with("glebe", entry));
    settings
}
