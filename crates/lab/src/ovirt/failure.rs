//! The ways in which the engine says no. The texts are the engine's own, since clients classify by them.

use std::fmt::Display;

use uuid::Uuid;

use super::model::Status;
use super::wire::Doc;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Failure {
    /// A status and no body at all.
    Bare(u16),
    /// The application server's HTML page.
    Page(u16),
    Fault {
        status: u16,
        reason: &'static str,
        detail: String,
    },
}

impl Failure {
    /// An unknown id in the URL.
    pub const NOT_FOUND: Self = Self::Bare(404);

    /// A command that the backend refused.
    pub fn refused(status: u16, message: impl Display) -> Self {
        Self::Fault { status, reason: "Operation Failed", detail: format!("[{message}]") }
    }

    /// An unknown entity named in a body.
    pub fn no_entity(what: impl Display) -> Self {
        Self::Fault { status: 404, reason: "Operation Failed", detail: format!("Entity not found: {what}") }
    }

    pub fn incomplete(kind: &str, fields: &str, method: &str) -> Self {
        let detail = format!("{kind} [{fields}] required for {method}");
        Self::Fault { status: 400, reason: "Incomplete parameters", detail }
    }

    pub fn syntax() -> Self {
        let detail = "For correct usage, see: /ovirt-engine/apidoc".to_owned();
        Self::Fault { status: 400, reason: "Request syntactically incorrect.", detail }
    }

    /// Something that a real engine may well accept.
    pub fn not_emulated(what: impl Display) -> Self {
        Self::Fault { status: 501, reason: "Not emulated", detail: format!("The Glebe lab does not emulate {what}") }
    }
}

/// What a command was asked to do, as its refusals put it: `Cannot <add VM>.`
#[derive(Clone, Copy)]
pub struct Doing(pub &'static str);

impl Doing {
    pub fn invalid(self, why: impl Display) -> Failure {
        Failure::refused(400, format!("Cannot {}. {why}", self.0))
    }

    pub fn conflict(self, why: impl Display) -> Failure {
        Failure::refused(409, format!("Cannot {}. {why}", self.0))
    }

    pub fn wrong_status(self, status: Status) -> Failure {
        Failure::refused(409, format!("Cannot {} because the VM is in {} status.", self.0, status.title()))
    }

    pub fn busy(self, busy: &Busy) -> Failure {
        let try_later =
            |why: &str| Failure::refused(409, format!("Cannot {}: {why}. Please try again in a few minutes.", self.0));
        match busy {
            Busy::VmLocked => try_later("VM is locked"),
            Busy::DisksLocked(aliases) => try_later(&format!("The following disks are locked: {aliases}")),
            Busy::RelatedOperation => {
                self.conflict("Related operation is currently in progress. Please try again later.")
            }
            Busy::VmUpdating => self.conflict("VM is being updated."),
            Busy::DiskTransferring(alias) => self.conflict(format!("Disk {alias} is being transferred.")),
            Busy::SnapshotCreating(vm) => self.conflict(format!("Snapshot is currently being created for VM {vm}.")),
            Busy::SnapshotOperation => self.conflict(
                "The VM is performing an operation on a Snapshot. Please wait for the operation to finish, and try \
                 again.",
            ),
            Busy::TemplateFromVm => self.conflict("Template is being created from this VM."),
            Busy::TemplateInUse(vm) => self.conflict(format!("This template is currently in use to create VM {vm}.")),
            Busy::VmMigrating(vm) => self.conflict(format!("VM {vm} is being migrated.")),
            Busy::VmHibernating => self.conflict("VM is hibernating."),
            Busy::VmSavingOrRestoring => {
                self.conflict("VM is in saving/restoring state.\n-Please try again when the VM is either up or down.")
            }
            Busy::DiskInUse(vm) => self.conflict(format!("This disk is currently in use to create VM {vm}.")),
            Busy::TemplateCreating(name) => self.conflict(format!("Template {name} is being created.")),
            Busy::VersionCreating(name) => self.conflict(format!("Version of Template {name} is being created.")),
            Busy::TemplateRemoving(name, id) => self.conflict(format!("Template {name} ({id}) is being removed.")),
            // The engine has given this one no type of error, so it is a 400 although it passes.
            Busy::TemplateSucceeding(name, id) => {
                self.invalid(format!("Template {name} ({id}) is being set as base template."))
            }
            Busy::DiskMoving(alias) => self.conflict(format!("Disk {alias} is being moved or copied.")),
        }
    }

    /// Checks the characters of a VM's name or a disk's alias.
    pub fn check_name(self, name: &str, max_length: usize) -> Result<()> {
        if name.chars().count() > max_length {
            return Err(self.invalid("The given name is too long."));
        }
        if !name.chars().all(|c| c.is_alphabetic() || c.is_ascii_digit() || "._-".contains(c)) {
            return Err(self.special_characters());
        }
        Ok(())
    }

    pub fn special_characters(self) -> Failure {
        let allowed = "Only lower-case and upper-case letters, numbers, '_', '-', '.' are allowed.";
        Failure::refused(400, format!("Can not {}. The given name contains special characters. {allowed}", self.0))
    }

    /// Refuses if any `users` of this `kind` hold on to `what`.
    pub fn check_unused(self, what: &str, kind: &str, users: &[&str]) -> Result<()> {
        let advice = match users {
            [] => return Ok(()),
            [one] => format!("{kind}: {one}\n - Please remove it from this {kind}"),
            all => format!("{kind}s: ({}): {}\n - Please detach {kind}s using this {what}", all.len(), all.join(", ")),
        };
        Err(self.conflict(format!("This {what} is used by {advice} and try again.")))
    }

    pub fn check_properties(self, properties: &[Doc], known: &[&str]) -> Result<()> {
        let names = properties.iter().filter_map(|property| property.text("name"));
        let unknown: Vec<_> = names.filter(|name| !known.contains(name)).collect();
        if unknown.is_empty() {
            return Ok(());
        }
        let why = "if some of the specified custom properties are not configured by the system";
        Err(Failure::refused(400, format!("Cannot {} {why}. The keys are: {}", self.0, unknown.join(", "))))
    }

    pub fn check_description(self, description: &str) -> Result<()> {
        if description.chars().count() > 255 {
            return Err(Failure::refused(400, "size must be between 0 and 255, Attribute: description"));
        }
        if !description.chars().all(|c| c.is_ascii() || c.is_alphabetic()) {
            return Err(self.invalid(
                "The given description contains special characters.\nOnly alpha-numeric and some special characters \
                 that conform to the standard ASCII character set are allowed.",
            ));
        }
        Ok(())
    }
}

/// Why something is locked. Whoever loses a lock is told the holder's reason.
#[derive(Clone, Debug)]
pub enum Busy {
    VmLocked,
    RelatedOperation,
    DisksLocked(String),
    VmUpdating,
    DiskMoving(String),
    DiskTransferring(String),
    SnapshotCreating(String),
    SnapshotOperation,
    TemplateFromVm,
    TemplateInUse(String),
    VmMigrating(String),
    VmHibernating,
    VmSavingOrRestoring,
    DiskInUse(String),
    TemplateCreating(String),
    VersionCreating(String),
    TemplateRemoving(String, Uuid),
    TemplateSucceeding(String, Uuid),
}
