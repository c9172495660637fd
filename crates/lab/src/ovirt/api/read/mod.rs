//! Answers GET: which entities a path names, and by which fields each collection can be searched.

mod inventory;

use serde_json::{Value, json};
use uuid::Uuid;

use super::search::{Field, database_error, select, select_visible};
use super::view::{self, Detail, Owner};
use super::{Document, Parameters, id, rights};
use crate::ovirt::failure::{Failure, Result};
use crate::ovirt::model::{Attachment, Disk, Event, Job, Named, Nic, Template, Vm, World, find};

pub fn get(world: &World, path: &[&str], parameters: &Parameters) -> Result<Document> {
    rights::check_read(path, parameters)?;
    let mut document = find_document(world, path, parameters)?;
    if parameters.filtered {
        rights::restrict(document.root, &mut document.value);
    }
    Ok(document)
}

fn find_document(world: &World, path: &[&str], parameters: &Parameters) -> Result<Document> {
    let get = Get { world, parameters };
    match *path {
        [] => Ok(Document { root: "api", value: view::root(world) }),
        ["vms"] => get.vms(),
        ["vms", vm, ref rest @ ..] => get.below_vm(world.vm(id(vm)?)?, rest),
        ["templates"] => get.templates(),
        ["templates", template, ref rest @ ..] => get.below_template(find(&world.templates, id(template)?)?, rest),
        ["disks"] => get.disks(),
        // Only here, and only with all content, does a disk name its VMs.
        ["disks", disk] => Ok(DISK.one(view::disk(world, world.disk(id(disk)?)?, parameters.all_content))),
        ["disks", disk, "statistics"] => Ok(STATISTIC.many(view::statistics::of_disk(world, world.disk(id(disk)?)?))),
        ["imagetransfers", ref rest @ ..] => {
            let kept = world.transfers.iter().filter(|transfer| transfer.is_kept(world.timeline.timestamp()));
            get.plain(Element("image_transfer", "image_transfers"), kept.map(|it| view::transfer(world, it)), rest)
        }
        ["jobs", ref rest @ ..] => get.jobs(rest),
        ["events", ref rest @ ..] => get.events(rest),
        _ => get.inventory(path),
    }
}

/// The element names of an entity and of its collection.
#[derive(Clone, Copy)]
struct Element(&'static str, &'static str);

const VM: Element = Element("vm", "vms");
const TEMPLATE: Element = Element("template", "templates");
const DISK: Element = Element("disk", "disks");
const ATTACHMENT: Element = Element("disk_attachment", "disk_attachments");
const NIC: Element = Element("nic", "nics");
const REPORTED_DEVICE: Element = Element("reported_device", "reported_devices");
const STATISTIC: Element = Element("statistic", "statistics");
const TAG: Element = Element("tag", "tags");

impl Element {
    fn one(self, value: Value) -> Document {
        Document { root: self.0, value }
    }

    fn many(self, members: impl IntoIterator<Item = Value>) -> Document {
        Document { root: self.1, value: view::wrap(self.0, members).unwrap_or_else(|| json!({})) }
    }
}

fn text(value: impl ToString) -> Vec<String> {
    vec![value.to_string()]
}

fn name_of<T: Named>(entities: &[T], id: Option<Uuid>) -> Vec<String> {
    id.and_then(|id| find(entities, id).ok()).map(|entity| text(entity.name())).unwrap_or_default()
}

fn unknown_path() -> Failure {
    Failure::not_emulated("this path")
}

struct Get<'a> {
    world: &'a World,
    parameters: &'a Parameters,
}

impl Get<'_> {
    /// A collection that cannot be searched, or the member of it that `rest` names.
    fn plain(&self, element: Element, members: impl IntoIterator<Item = Value>, rest: &[&str]) -> Result<Document> {
        let mut members = members.into_iter();
        match *rest {
            [] => Ok(element.many(members.take(self.parameters.number("max").unwrap_or(usize::MAX)))),
            [id] => {
                members.find(|member| member["id"] == id).map(|member| element.one(member)).ok_or(Failure::NOT_FOUND)
            }
            _ => Err(unknown_path()),
        }
    }

    /// A collection that can be searched by name and by `fields`, or the member of it that `rest` names.
    fn named<T: Named>(
        &self,
        element: Element,
        entities: &[T],
        fields: &[Field<T>],
        view: impl Fn(&T) -> Value,
        rest: &[&str],
    ) -> Result<Document> {
        match *rest {
            [] => {
                let mut sorted: Vec<_> = entities.iter().collect();
                sorted.sort_by_key(|entity| entity.name());
                let name: Field<T> = ("name", &|entity| text(entity.name()));
                Ok(element.many(select(sorted, &[&[name], fields].concat(), self.parameters)?.into_iter().map(view)))
            }
            [member] => Ok(element.one(view(find(entities, id(member)?)?))),
            _ => Err(unknown_path()),
        }
    }

    fn cluster_name(&self, cluster: Option<Uuid>) -> Vec<String> {
        name_of(&self.world.inventory.clusters, cluster)
    }

    fn data_center_name(&self, cluster: Option<Uuid>) -> Vec<String> {
        let inventory = &self.world.inventory;
        name_of(&inventory.data_centers, cluster.and_then(|cluster| inventory.data_center_of(cluster).ok()))
    }

    fn network_names(&self, nics: &[Nic]) -> Vec<String> {
        nics.iter().filter_map(|nic| Some(self.world.inventory.network_of(nic.profile)?.name.clone())).collect()
    }

    fn vms(&self) -> Result<Document> {
        let Self { world, parameters } = *self;
        let setting = |vm: &Vm, path| text(vm.settings.text(path).unwrap_or_default());
        let addresses = |vm: &Vm| {
            let nics = vm.guest_nics().filter(|_| world.agent_reports(vm));
            nics.filter_map(|(device, nic)| world.guest_address(vm, &device, nic)).collect()
        };
        // Searching for a tag finds the VMs that have one beneath it, too.
        let tags = |vm: &Vm| {
            let lineages = vm.tags.iter().flat_map(|&tag| world.inventory.lineage(tag));
            lineages.filter(|tag| !tag.id.is_nil()).map(|tag| tag.name.clone()).collect()
        };
        let fields: &[Field<Vm>] = &[
            ("name", &|vm| text(&vm.name)),
            ("id", &|vm| text(vm.id)),
            ("status", &|vm| text(vm.status.name().replace('_', ""))),
            ("cluster", &|vm| self.cluster_name(Some(vm.cluster))),
            ("datacenter", &|vm| self.data_center_name(Some(vm.cluster))),
            ("tag", &tags),
            ("on_host", &|vm| name_of(&world.inventory.hosts, vm.host())),
            ("description", &|vm| setting(vm, "description")),
            ("comment", &|vm| setting(vm, "comment")),
            ("fqdn", &|vm| text(if world.agent_reports(vm) { vm.guest_host_name() } else { "" })),
            ("ip", &addresses),
            ("vnic.network_name", &|vm| self.network_names(&vm.nics)),
            ("next_run_config_exists", &|vm| text(vm.staged.is_some())),
        ];
        let mut vms: Vec<_> = world.vms.values().collect();
        vms.sort_unstable_by_key(|vm| (&vm.name, vm.id));
        let detail = Detail { all_content: parameters.all_content, next_run: false, alone: false };
        let search = parameters.query.get("search").unwrap_or_default().to_lowercase();
        // This is the VM portal's own query, of whose search the engine reads only the page.
        if let Some(max) =
            parameters.number("max").filter(|_| parameters.filtered && search.contains("sortby name asc"))
        {
            let page = search.rsplit_once("page ").and_then(|(_, page)| page.trim().parse().ok()).unwrap_or(1_usize);
            let vms = vms.into_iter().skip(max.saturating_mul(page.saturating_sub(1))).take(max);
            return Ok(VM.many(vms.map(|vm| view::vm(world, vm, detail))));
        }
        let found =
            if parameters.filtered { select_visible(vms, fields, parameters) } else { select(vms, fields, parameters) };
        Ok(VM.many(found?.into_iter().map(|vm| view::vm(world, vm, detail))))
    }

    fn below_vm(&self, vm: &Vm, path: &[&str]) -> Result<Document> {
        let Self { world, parameters } = *self;
        match *path {
            [] => {
                let detail = Detail {
                    all_content: parameters.all_content,
                    next_run: parameters.is_true("next_run"),
                    alone: true,
                };
                Ok(VM.one(view::vm(world, vm, detail)))
            }
            ["reporteddevices", ref rest @ ..] => self.plain(REPORTED_DEVICE, view::reported_devices(world, vm), rest),
            ["nics", nic, "reporteddevices", ref rest @ ..] => {
                // Whichever NIC the path names, these are the devices of the whole VM.
                id(nic)?;
                self.plain(REPORTED_DEVICE, view::reported_devices(world, vm), rest)
            }
            ["statistics"] => Ok(STATISTIC.many(view::statistics::of_vm(world, vm))),
            ["nics", nic, "statistics"] => Ok(STATISTIC.many(view::statistics::of_nic(world, vm, vm.nic(id(nic)?)?))),
            ["tags", ref rest @ ..] => {
                let tags = vm.tags.iter().filter_map(|&tag| find(&world.inventory.tags, tag).ok());
                self.plain(TAG, tags.map(|tag| view::tag(tag, Some(vm))), rest)
            }
            ["cdroms", ref rest @ ..] => self.plain(
                Element("cdrom", "cdroms"),
                [view::cdrom(vm, parameters.is_true("current") && !rest.is_empty())],
                rest,
            ),
            ["snapshots", snapshot, "disks"] => {
                let snapshot = vm.snapshot(id(snapshot)?)?;
                let disks = snapshot.disks.iter().filter_map(|&disk| world.disk(disk).ok());
                self.plain(DISK, disks.map(|disk| view::disk_in_snapshot(world, disk)), &[])
            }
            ["snapshots", ref rest @ ..] => self.plain(Element("snapshot", "snapshots"), view::snapshots(vm), rest),
            ["graphicsconsoles", ref rest @ ..] => {
                self.plain(Element("graphics_console", "graphics_consoles"), view::console(vm), rest)
            }
            // No VM here can be given any.
            ["numanodes", ref rest @ ..] => self.plain(Element("vm_numa_node", "vm_numa_nodes"), [], rest),
            _ => self.devices(Owner::Vm(vm), &vm.attachments, &vm.nics, path),
        }
    }

    fn devices(&self, owner: Owner, attachments: &[Attachment], nics: &[Nic], path: &[&str]) -> Result<Document> {
        match *path {
            ["diskattachments", ref rest @ ..] => {
                let (first, second) = attachments.split_at(self.parameters.shuffle % attachments.len().max(1));
                self.plain(ATTACHMENT, second.iter().chain(first).map(|it| view::attachment(owner, it)), rest)
            }
            ["nics", ref rest @ ..] => self.plain(NIC, nics.iter().map(|nic| view::nic(owner, nic)), rest),
            _ => Err(unknown_path()),
        }
    }

    fn templates(&self) -> Result<Document> {
        if self.parameters.query.get("search").is_some_and(|search| search.contains("vnic.")) {
            return Err(database_error());
        }
        let every_data_center = || self.world.inventory.data_centers.iter().map(|dc| dc.name.clone()).collect();
        let fields: &[Field<Template>] = &[
            ("status", &|template| text(if template.locked { "locked" } else { "ok" })),
            ("cluster", &|template| self.cluster_name(template.cluster)),
            ("datacenter", &|template| match template.cluster {
                None => every_data_center(),
                cluster => self.data_center_name(cluster),
            }),
            ("version_name", &|template| text(&template.version_name)),
        ];
        let view = |template: &Template| view::template(template, self.parameters.all_content);
        self.named(TEMPLATE, &self.world.templates, fields, view, &[])
    }

    fn below_template(&self, template: &Template, path: &[&str]) -> Result<Document> {
        match path {
            [] => Ok(TEMPLATE.one(view::template(template, self.parameters.all_content))),
            _ => self.devices(Owner::Template(template), &template.attachments, &template.nics, path),
        }
    }

    fn disks(&self) -> Result<Document> {
        let Self { world, parameters } = *self;
        let fields: &[Field<Disk>] = &[
            ("alias", &|disk| text(&disk.alias)),
            ("name", &|disk| text(&disk.alias)),
            ("id", &|disk| text(disk.id)),
            ("description", &|disk| text(&disk.description)),
            ("status", &|disk| text(disk.status())),
            ("shareable", &|disk| text(disk.shareable)),
            // One text, so a disk that two VMs share matches neither name exactly.
            ("vm_names", &|disk| text(world.vms_with(disk).map(|vm| &*vm.name).collect::<Vec<_>>().join(","))),
            // A template counts as one.
            ("number_of_vms", &|disk| text(disk.vms.len() + usize::from(disk.in_template))),
            ("disk_content_type", &|disk| text(disk.content_type())),
        ];
        let mut disks: Vec<_> = world.disks.values().collect();
        disks.sort_unstable_by_key(|disk| (&disk.alias, disk.id));
        Ok(DISK.many(select_visible(disks, fields, parameters)?.into_iter().map(|disk| view::disk(world, disk, false))))
    }

    fn jobs(&self, rest: &[&str]) -> Result<Document> {
        const JOB: Element = Element("job", "jobs");
        let now = self.world.timeline.timestamp();
        let mut jobs = self.world.audit.jobs.iter().filter(|job| job.is_kept(now));
        match *rest {
            [] => {
                let fields: &[Field<Job>] = &[("correlation_id", &|job| text(&job.correlation))];
                Ok(JOB.many(select(jobs, fields, self.parameters)?.into_iter().map(view::job)))
            }
            [wanted] => {
                let wanted = id(wanted)?;
                Ok(JOB.one(view::job(jobs.rfind(|job| job.id == wanted).ok_or(Failure::NOT_FOUND)?)))
            }
            _ => Err(unknown_path()),
        }
    }

    fn events(&self, rest: &[&str]) -> Result<Document> {
        const EVENT: Element = Element("event", "events");
        let newest_first = self.world.audit.events.iter().skip(self.parameters.number("from").unwrap_or(0)).rev();
        if !rest.is_empty() {
            return self.plain(EVENT, newest_first.map(view::event), rest);
        }
        let fields: &[Field<Event>] = &[
            ("correlation_id", &|event| event.correlation.iter().cloned().collect()),
            ("severity", &|event| text(event.code.severity())),
            ("type", &|event| text(event.code as u16)),
            ("vm.name", &|event| text(&event.vm_name)),
            ("_event_vm_id", &|event| text(event.vm)),
            ("vm.id", &|event| text(event.vm)),
            ("time", &|event| text(event.time)),
        ];
        Ok(EVENT.many(select(newest_first, fields, self.parameters)?.into_iter().map(view::event)))
    }
}
