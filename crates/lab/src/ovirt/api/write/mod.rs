//! Answers POST, PUT and DELETE: which command a path names, and what its success looks like.

mod resources;

use serde_json::json;
use uuid::Uuid;

use super::{Document, Parameters, id, read, view};
use crate::message::Incoming;
use crate::ovirt::commands::{
    Input, attachments, cdrom, create, disks, moves, nics, power, remove, snapshots, tags, templates, transfers, update,
};
use crate::ovirt::failure::{Failure, Result};
use crate::ovirt::model::{JobId, Status, World, find, reference};
use crate::ovirt::wire::schema::{self, Schema};
use crate::ovirt::wire::{self, Format};

type Reply = Result<(u16, Document)>;

pub struct Call<'a> {
    pub request: &'a Incoming,
    pub parameters: Parameters,
    pub correlation: &'a str,
}

impl Call<'_> {
    pub fn perform(mut self, world: &mut World, path: &[&str]) -> Reply {
        // The entity in the reply to a write always has all its content.
        self.parameters.all_content = true;
        let (status, mut document) = self.route(world, path)?;
        if document.root == "action" && self.request.method == "POST" {
            // The reply to an action repeats its arguments.
            document.value = view::extend(self.input(&schema::ACTION)?.body.0, document.value);
        }
        Ok((status, document))
    }

    fn route(&self, world: &mut World, path: &[&str]) -> Reply {
        let correlation = self.correlation;
        match (self.request.method.as_str(), path) {
            ("POST", ["vms"]) if self.parameters.is_true("seal") => Err(Failure::not_emulated("sealing a new VM")),
            ("POST", ["vms"]) => {
                let clone = self.parameters.is_true("clone");
                let vm = create::create(world, &self.vm_input()?, clone)?;
                let (mut status, mut document) = self.created(world, path, vm)?;
                // Only a thin VM admits that it is not ready, although a clone takes longer.
                if !clone && world.vm(vm)?.status == Status::ImageLocked {
                    (status, document.value["creation_status"]) = (202, json!("pending"));
                }
                Ok((status, document))
            }
            ("POST", ["templates"]) => {
                let made = templates::create(world, &self.input(&schema::TEMPLATE)?, self.parameters.is_true("seal"))?;
                self.created(world, path, made)
            }
            ("PUT", ["templates", template]) => {
                templates::update(world, id(template)?, &self.input(&schema::TEMPLATE)?)?;
                self.updated(world, path)
            }
            ("DELETE", ["templates", template]) => {
                accepted(templates::remove(world, id(template)?, correlation)?, world)
            }
            ("POST", ["imagetransfers"]) => {
                let transfer = transfers::create(world, &self.input(&schema::TRANSFER)?)?;
                self.created(world, path, transfer)
            }
            ("POST", ["imagetransfers", it, action @ ("finalize" | "cancel" | "pause" | "resume" | "extend")]) => {
                self.input(&schema::ACTION)?;
                transfers::act(world, id(it)?, action)?;
                Ok((200, Document { root: "action", value: json!({"status": "complete"}) }))
            }
            (_, ["vms", vm, ..]) => self.on_vm(world, world.vm(id(vm)?)?.id, path),
            ("POST", ["disks"]) => {
                let disk = disks::create(world, &self.input(&schema::DISK)?)?;
                self.created(world, path, disk)
            }
            ("PUT", ["disks", disk]) => {
                disks::update(world, id(disk)?, &self.input(&schema::DISK)?)?;
                self.updated(world, path)
            }
            ("DELETE", ["disks", disk]) => accepted(disks::remove(world, id(disk)?, correlation)?, world),
            ("POST", ["disks", disk, "move"]) => {
                accepted(moves::relocate(world, id(disk)?, &self.input(&schema::ACTION)?)?, world)
            }
            _ => self.on_estate(world, path),
        }
    }

    fn on_vm(&self, world: &mut World, vm: Uuid, path: &[&str]) -> Reply {
        let Self { parameters, correlation, .. } = self;
        match (self.request.method.as_str(), path.get(2..).unwrap_or_default()) {
            ("PUT", []) => {
                update::update(world, vm, &self.vm_input()?, parameters.is_true("next_run"))?;
                self.updated(world, path)
            }
            ("DELETE", []) => {
                let (keep_disks, force) = (parameters.is_true("detach_only"), parameters.is_true("force"));
                accepted(remove::remove(world, vm, correlation, keep_disks, force)?, world)
            }
            ("POST", ["start"]) => self.act(world, vm, power::start),
            ("POST", ["shutdown"]) => self.act(world, vm, power::shut_down),
            ("POST", ["stop"]) => self.act(world, vm, power::stop),
            ("POST", ["reboot"]) => self.act(world, vm, power::reboot),
            ("POST", ["suspend"]) => {
                let (_, mut document) = self.act(world, vm, power::suspend)?;
                document.value["status"] = json!("pending");
                Ok((202, document))
            }
            ("POST", ["migrate"]) => self.act(world, vm, power::migrate),
            ("POST", ["diskattachments"]) => {
                let disk = attachments::add(world, vm, &self.input(&schema::ATTACHMENT)?)?;
                self.created(world, path, disk)
            }
            ("PUT", ["diskattachments", disk]) => {
                attachments::update(world, vm, id(disk)?, &self.input(&schema::ATTACHMENT)?)?;
                self.updated(world, path)
            }
            ("DELETE", ["diskattachments", disk]) if parameters.flag("detach_only") == Some(false) => {
                let disk = world.vm(vm)?.attachment(id(disk)?)?.disk;
                accepted(disks::remove(world, disk, correlation)?, world)
            }
            ("DELETE", ["diskattachments", disk]) => {
                accepted(attachments::detach(world, vm, id(disk)?, correlation)?, world)
            }
            ("POST", ["nics"]) => {
                let nic = nics::add(world, vm, &self.input(&schema::NIC)?)?;
                self.created(world, path, nic)
            }
            ("PUT", ["nics", nic]) => {
                nics::update(world, vm, id(nic)?, &self.input(&schema::NIC)?)?;
                self.updated(world, path)
            }
            ("DELETE", ["nics", nic]) => accepted(nics::remove(world, vm, id(nic)?, correlation)?, world),
            ("POST", ["nics", nic, action @ ("activate" | "deactivate")]) => {
                self.input(&schema::ACTION)?;
                accepted(nics::set_plugged(world, vm, id(nic)?, *action == "activate", correlation)?, world)
            }
            ("PUT", ["cdroms", drive]) if id(drive)?.is_nil() => {
                cdrom::change(world, vm, &self.input(&schema::CDROM)?, parameters.is_true("current"))?;
                self.updated(world, path)
            }
            ("POST", ["snapshots"]) => {
                let snapshot = snapshots::create(world, vm, &self.input(&schema::SNAPSHOT)?)?;
                self.created(world, path, snapshot)
            }
            ("POST", ["snapshots", snapshot, "restore"]) => {
                accepted(snapshots::restore(world, vm, id(snapshot)?, &self.input(&schema::ACTION)?)?, world)
            }
            ("POST", ["graphicsconsoles", console, "remoteviewerconnectionfile"]) => {
                self.input(&schema::ACTION)?;
                let file = view::viewer_file(world, world.vm(vm)?, console).ok_or(Failure::Bare(500))?;
                Ok((200, Document { root: "action", value: json!({"remote_viewer_connection_file": file}) }))
            }
            ("DELETE", ["snapshots", snapshot]) => {
                accepted(snapshots::remove(world, vm, id(snapshot)?, correlation)?, world)
            }
            ("POST", ["tags"]) => {
                let tag = tags::assign(world, vm, &self.input(&schema::TAG)?)?;
                let (status, mut document) = self.created(world, path, tag)?;
                // This reply comes from the engine's cache of tags, which has no empty text in place of none.
                if find(&world.inventory.tags, tag)?.description.is_none() {
                    document.value.as_object_mut().and_then(|fields| fields.remove("description"));
                }
                Ok((status, document))
            }
            ("DELETE", ["tags", tag]) => accepted(tags::unassign(world, vm, id(tag)?, correlation)?, world),
            _ => Err(self.not_emulated()),
        }
    }

    fn act(&self, world: &mut World, vm: Uuid, action: fn(&mut World, Uuid, &Input) -> Result<JobId>) -> Reply {
        let (status, mut document) = accepted(action(world, vm, &self.input(&schema::ACTION)?)?, world)?;
        document.value["vm"] = reference("vms", vm);
        Ok((status, document))
    }

    fn input(&self, schema: &Schema) -> Result<Input> {
        let format = self.request.header("content-type").and_then(Format::named_in).ok_or(Failure::Bare(415))?;
        Ok(Input { body: wire::read(format, &self.request.body, schema)?, correlation: self.correlation.to_owned() })
    }

    /// The user-level view drops `placement_policy` without a word.
    fn vm_input(&self) -> Result<Input> {
        let mut input = self.input(&schema::VM)?;
        if self.parameters.filtered {
            input.body.remove("placement_policy");
        }
        Ok(input)
    }

    fn created(&self, world: &World, collection: &[&str], id: Uuid) -> Reply {
        Ok((201, read::get(world, &[collection, &[&id.to_string()]].concat(), &self.parameters)?))
    }

    fn updated(&self, world: &World, path: &[&str]) -> Reply {
        Ok((200, read::get(world, path, &self.parameters)?))
    }

    fn not_emulated(&self) -> Failure {
        Failure::not_emulated(format!("{} on this path", self.request.method))
    }
}

/// `complete` means that the command was accepted, not that it is done.
fn accepted(job: JobId, world: &World) -> Reply {
    let job = world.audit.job(job);
    let value = json!({"status": "complete", "job": job.shown.then(|| reference("jobs", job.id))});
    Ok((200, Document { root: "action", value }))
}
