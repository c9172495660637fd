//! Works out, without I/O, what is staged and what a write must say again so that it stays staged.
//!
//! The engine keeps the next run as an OVF, and makes that anew at every update: its devices from the running ones, and
//! in a plain update its settings too. When the VM stops, the OVF replaces its settings, also those that it cannot hold.

use glebe_core::Result;
use glebe_vm::Hardware;
use serde_json::{Value, json};

use super::ovf::Ovf;
use crate::api::types::Vm;
use crate::{convert, first_boot};

/// The stageable settings that Glebe does not manage, each with the JSON that unsets it, if there is such.
const SETTINGS: &[(&str, Option<&str>)] = &[
    ("/bios/boot_menu", None),
    ("/cpu/cpu_tune", Some("{}")),
    ("/cpu/mode", Some(r#""custom""#)),
    ("/cpu_pinning_policy", None),
    ("/custom_compatibility_version", Some("{}")),
    ("/custom_cpu_model", Some(r#""""#)),
    ("/custom_emulated_machine", Some(r#""""#)),
    ("/custom_properties", Some("{}")),
    ("/display/copy_paste_enabled", None),
    ("/display/file_transfer_enabled", None),
    ("/display/keyboard_layout", Some(r#""""#)),
    ("/display/monitors", None),
    ("/display/smartcard_enabled", None),
    ("/io", None),
    ("/memory_policy/ballooning", None),
    ("/multi_queues_enabled", None),
    ("/os/cmdline", Some(r#""""#)),
    ("/os/initrd", Some(r#""""#)),
    ("/os/kernel", Some(r#""""#)),
    ("/serial_number", None),
    ("/sso", None),
    ("/start_paused", None),
    ("/stateless", None),
    ("/storage_error_resume_behaviour", None),
    ("/time_zone", None),
    ("/type", None),
    ("/usb", None),
    ("/virtio_scsi_multi_queues", Some("-1")),
    ("/virtio_scsi_multi_queues_enabled", None),
];

/// The devices that are on or off: what the OVF calls each, and its switch.
const SWITCHES: [(&str, &str); 4] = [
    ("console", "/console/enabled"),
    ("sound", "/soundcard_enabled"),
    ("virtio-scsi", "/virtio_scsi/enabled"),
    ("tpm", "/tpm_enabled"),
];

/// What the OVF lacks, and a running VM keeps until it stops.
const LOST_AT_STOP: [&str; 2] = ["/cpu_shares", "/payloads"];

/// What the OVF lacks or garbles, and an update of the next run takes from the running VM at once.
const LOST_AT_ONCE: [&str; 11] = [
    "/external_host_provider",
    "/initialization/active_directory_ou",
    "/initialization/authorized_ssh_keys",
    "/initialization/cloud_init_network_protocol",
    "/initialization/custom_script",
    "/initialization/input_locale",
    "/initialization/org_name",
    "/initialization/system_locale",
    "/initialization/ui_language",
    "/initialization/user_locale",
    "/initialization/user_name",
];

/// The two ways to update a VM.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Update {
    /// It builds on the staged settings.
    NextRun,
    /// It builds on the running ones. Only this plugs CPUs and memory in, and changes the stored CD.
    Plain,
}

/// How a VM's next run differs from its present one.
pub(crate) struct NextRun {
    pub hardware: Hardware,
    /// The staged settings and devices that Glebe does not manage.
    pub names: Vec<String>,
    /// What must be said again, and by which update at least.
    repeats: Vec<(Update, &'static str, Value)>,
    /// What no request can say, and which update at least would discard it.
    obstacles: Vec<(Update, &'static str)>,
}

impl NextRun {
    /// Compares the two views of a VM, and the two OVFs if it has both.
    pub fn between(running: &Vm, staged: &Vm, ovfs: Option<(&Ovf, &Ovf)>) -> Result<Self> {
        let hardware = Hardware { tpm: convert::hardware(running)?.tpm, ..convert::hardware(staged)? };
        let mut next_run = Self { hardware, names: Vec::new(), repeats: Vec::new(), obstacles: Vec::new() };
        let [now, next] = [running, staged].map(as_json);
        for &(pointer, unset) in SETTINGS {
            if set_at(&now, pointer) != set_at(&next, pointer) {
                let value = set_at(&next, pointer).cloned().or_else(|| serde_json::from_str(unset?).ok());
                next_run.note(Update::Plain, pointer, value);
            }
        }
        // A plain update that named the lease would plug it in at once.
        if set_at(&now, "/lease") != set_at(&next, "/lease") {
            next_run.note(Update::Plain, "/lease", None);
        }
        let lost = LOST_AT_ONCE.into_iter().filter(|pointer| set_at(&next, pointer) != set_at(&now, pointer));
        next_run.repeats.extend(lost.filter_map(|it| Some((Update::NextRun, it, set_at(&now, it)?.clone()))));
        if let Some((now, next)) = ovfs {
            next_run.compare_devices(now, next);
            next_run.compare_displays([running, staged], [now, next]);
            next_run.compare_numa(running, staged, next);
        }
        Ok(next_run)
    }

    fn note(&mut self, update: Update, pointer: &'static str, value: Option<Value>) {
        self.names.push(name_of(pointer));
        match value {
            Some(value) => self.repeats.push((update, pointer, value)),
            None => self.obstacles.push((update, pointer)),
        }
    }

    fn compare_devices(&mut self, now: &Ovf, next: &Ovf) {
        self.hardware.tpm = Some(next.has("tpm"));
        for (kind, pointer) in SWITCHES.into_iter().filter(|(kind, _)| now.has(kind) != next.has(kind)) {
            self.repeats.push((Update::NextRun, pointer, json!(next.has(kind))));
            self.names.extend((kind != "tpm").then(|| kind.to_owned()));
        }
        let [had, wanted] = [now, next].map(|ovf| ovf.properties("rng", ["source", "bytes", "period"]));
        if had != wanted {
            let device = match wanted.first() {
                Some([source, None, _]) => json!({ "source": source }),
                Some([source, bytes, None]) => json!({ "source": source, "rate": { "bytes": bytes } }),
                Some([source, bytes, period]) => {
                    json!({ "source": source, "rate": { "bytes": bytes, "period": period } })
                }
                None => json!({}),
            };
            self.note(Update::NextRun, "/rng_device", Some(device));
        }
        if now.properties("watchdog", ["model", "action"]) != next.properties("watchdog", ["model", "action"]) {
            self.note(Update::NextRun, "/watchdog", None);
        }
    }

    /// A request names either the video device or one protocol, and the engine derives the other.
    fn compare_displays(&mut self, views: [&Vm; 2], ovfs: [&Ovf; 2]) {
        let [had_video, video] = views.map(|vm| vm.display.as_ref().and_then(|display| display.video_type.as_deref()));
        let [had_protocols, protocols] = ovfs.map(|ovf| ovf.properties("graphics", ["Device"]));
        let display = match (protocols.as_slice(), video) {
            ([[Some("spice")]], Some("qxl")) | ([[Some("vnc")]], Some("vga" | "bochs" | "cirrus")) => {
                Some(json!({ "video_type": video }))
            }
            ([[protocol]], None) => Some(json!({ "type": protocol })),
            _ => None,
        };
        if had_protocols != protocols {
            self.note(Update::NextRun, "/display", display);
        } else if had_video != video {
            self.note(Update::Plain, "/display", display);
        }
    }

    /// No view shows whether the nodes differ. An update of the next run keeps its own only if it names their mode.
    fn compare_numa(&mut self, running: &Vm, staged: &Vm, next: &Ovf) {
        if running.numa_tune_mode != staged.numa_tune_mode {
            self.names.push("numa_nodes".into());
        }
        match staged.numa_tune_mode.as_ref().or(running.numa_tune_mode.as_ref().filter(|_| !next.has_numa_nodes)) {
            Some(mode) => {
                self.repeats.push((Update::NextRun, "/numa_tune_mode", mode.clone()));
                self.obstacles.push((Update::Plain, "/numa_nodes"));
            }
            None if next.has_numa_nodes => self.obstacles.push((Update::NextRun, "/numa_nodes")),
            None => {}
        }
    }

    /// The names of what this update would discard for good.
    pub fn obstacles(&self, update: Update) -> Vec<String> {
        self.obstacles.iter().filter(|(least, _)| update.loses(*least)).map(|(_, pointer)| name_of(pointer)).collect()
    }

    /// `patch`, and beneath it all that this update would otherwise discard, except for the hardware.
    pub fn kept_in(&self, update: Update, patch: &Vm) -> Vm {
        let mut whole = json!({});
        for (_, pointer, value) in self.repeats.iter().filter(|(least, ..)| update.loses(*least)) {
            overlay(place(&mut whole, pointer), value.clone());
        }
        overlay(&mut whole, as_json(patch));
        let whole = as_vm(whole);
        // An empty block means something else than one that is nearly so.
        Vm { initialization: patch.initialization.clone().or(whole.initialization.clone()), ..whole }
    }
}

impl Update {
    fn loses(self, least: Self) -> bool {
        self == Self::Plain || least == Self::NextRun
    }
}

/// The names of the settings that `vm` loses if it stops with a next run.
pub(super) fn lost_by_staging(vm: &Vm) -> Vec<String> {
    // Only a stateless guest reads its initialization more than once.
    let matters = |pointer: &&str| !pointer.starts_with("/initialization") || vm.stateless == Some(true);
    let settings = lasting(vm);
    let lost = LOST_AT_STOP.into_iter().chain(LOST_AT_ONCE).filter(matters);
    lost.filter(|pointer| set_at(&settings, pointer).is_some_and(|value| *value != 0 && *value != "0"))
        .map(name_of)
        .collect()
}

/// A patch with what `before` had, and `after` has lost to its next run.
pub(crate) fn forgotten(before: &Vm, after: &Vm) -> Vm {
    let ([before, after], mut patch) = ([before, after].map(lasting), json!({}));
    for pointer in LOST_AT_STOP.into_iter().chain(LOST_AT_ONCE) {
        if let Some(value) = set_at(&before, pointer).filter(|&value| Some(value) != set_at(&after, pointer)) {
            *place(&mut patch, pointer) = value.clone();
        }
    }
    as_vm(patch)
}

/// The settings, without a disc that Glebe made for the first boot: the guest has stored what that told it.
fn lasting(vm: &Vm) -> Value {
    let payloads = vm.payloads.clone().filter(|list| !list.payload.is_empty() && first_boot::later_seed(vm).is_none());
    as_json(&Vm { payloads, ..vm.clone() })
}

/// The engine shows what is unset now as empty, and now not at all.
fn set_at<'a>(settings: &'a Value, pointer: &str) -> Option<&'a Value> {
    settings.pointer(pointer).filter(|&value| *value != "" && *value != json!({}))
}

fn place<'a>(settings: &'a mut Value, pointer: &str) -> &'a mut Value {
    pointer.split('/').skip(1).fold(settings, |object, key| &mut object[key])
}

fn overlay(base: &mut Value, top: Value) {
    match (base, top) {
        (Value::Object(base), Value::Object(top)) => {
            top.into_iter().for_each(|(key, value)| overlay(base.entry(key).or_insert(Value::Null), value));
        }
        (base, top) => *base = top,
    }
}

fn name_of(pointer: &str) -> String {
    pointer.trim_start_matches('/').replace('/', ".")
}

fn as_json(vm: &Vm) -> Value {
    serde_json::to_value(vm).unwrap_or_default()
}

fn as_vm(settings: Value) -> Vm {
    serde_json::from_value(settings).unwrap_or_default()
}
