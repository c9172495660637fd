//! What is said again, what is refused and what is named, for each kind of difference.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::*;

type Words<'a> = &'a [&'a str];

/// An OVF from devices such as `rng/virtio source=urandom`.
fn ovf(devices: &[&str], more: &str) -> String {
    let item = |device: &&str| {
        let mut words = device.split(' ');
        let (kind, model) = words.next().unwrap().split_once('/').unwrap();
        let pairs = words.map(|word| word.split_once('=').unwrap());
        let parameters: String = pairs.map(|(name, text)| format!("<{name}>{text}</{name}>")).collect();
        format!(
            "<Item><Type>{kind}</Type><Device>{model}</Device><Alias></Alias><SpecParams>{parameters}</SpecParams></Item>"
        )
    };
    format!(
        "<?xml version=\"1.0\"?><ovf:Envelope>{}{more}</ovf:Envelope>",
        devices.iter().map(item).collect::<String>()
    )
}

fn view(mut settings: Value) -> wire::Vm {
    settings["id"] = json!("the-id");
    settings["memory"] = json!(1);
    settings["memory_policy"] = json!({ "max": 1, "guaranteed": 1 });
    settings["cpu"]["topology"] = json!({ "sockets": 1, "cores": 1, "threads": 1 });
    serde_json::from_value(settings).unwrap()
}

fn next_run((mut now, has): (Value, &[&str]), (next, gets): (Value, &[&str])) -> NextRun {
    let inner = BASE64_STANDARD.encode(ovf(gets, ""));
    let snapshots = format!(
        "<Snapshot><Type>REGULAR</Type><VmConfiguration>x</VmConfiguration></Snapshot>\
         <Snapshot><Type>NEXT_RUN</Type><VmConfiguration>{inner}</VmConfiguration></Snapshot>"
    );
    now["initialization"]["configuration"]["data"] = json!(ovf(has, &snapshots));
    let running = view(now);
    compare(&running, &view(next), Some(&ovfs(&running).unwrap())).unwrap()
}

fn repeated(next_run: &NextRun, update: Update) -> Value {
    serde_json::to_value(next_run.kept_in(update, &wire::Vm::default())).unwrap()
}

#[test]
fn a_staged_device_is_named_again_in_every_write() {
    let rng = "rng/virtio source=urandom";
    let cases: [(Words, Words, Words, Value); _] = [
        (&[rng, "controller/pci"], &[rng], &[], json!({})),
        (&[], &["console/console"], &["console"], json!({ "console": { "enabled": "true" } })),
        (&["sound/ich9"], &[], &["sound"], json!({ "soundcard_enabled": "false" })),
        (&[], &["controller/virtio-scsi"], &["virtio-scsi"], json!({ "virtio_scsi": { "enabled": "true" } })),
        (&[], &["tpm/tpm"], &[], json!({ "tpm_enabled": "true" })),
        (&[rng], &[], &["rng_device"], json!({ "rng_device": {} })),
        (
            &[rng],
            &["rng/virtio bytes=5 source=hwrng"],
            &["rng_device"],
            json!({ "rng_device": { "source": "hwrng", "rate": { "bytes": "5" } } }),
        ),
        (&["graphics/spice"], &["graphics/vnc"], &["display"], json!({ "display": { "type": "vnc" } })),
    ];
    for (has, gets, names, patch) in cases {
        let next_run = next_run((json!({}), has), (json!({}), gets));
        assert_eq!(next_run.names, names, "{gets:?}");
        assert_eq!(next_run.hardware.tpm, Some(gets == ["tpm/tpm"]));
        for update in [Update::NextRun, Update::Plain] {
            assert_eq!((&repeated(&next_run, update), next_run.obstacles(update).len()), (&patch, 0), "{gets:?}");
        }
    }
}

#[test]
fn a_plain_update_also_names_the_staged_settings_and_those_to_unset() {
    let now = json!({ "custom_cpu_model": "Haswell", "cpu": { "mode": "host_passthrough" }, "display": { "monitors": "1", "type": "spice" } });
    let next = json!({ "display": { "monitors": "2", "type": "spice" } });
    let both = ["graphics/spice", "graphics/vnc"];
    let next_run = next_run((now, &both), (next, &both));
    assert_eq!(repeated(&next_run, Update::NextRun), json!({}));
    let patch = json!({ "custom_cpu_model": "", "cpu": { "mode": "custom" }, "display": { "monitors": "2" } });
    assert_eq!(repeated(&next_run, Update::Plain), patch, "naming the protocol would drop the other");
}

#[test]
fn what_no_request_can_stage_again_is_an_obstacle() {
    let obstacles = |it: NextRun| [Update::NextRun, Update::Plain].map(|update| it.obstacles(update).join(" "));
    let devices = |has: &[&str], gets: &[&str]| obstacles(next_run((json!({}), has), (json!({}), gets)));
    assert_eq!(devices(&["watchdog/watchdog action=reset"], &["watchdog/watchdog action=pause"]), ["watchdog"; 2]);
    assert_eq!(devices(&["graphics/vnc"], &["graphics/spice", "graphics/vnc"]), ["display"; 2]);
    assert_eq!(devices(&["graphics/vnc"], &[]), ["display"; 2]);
    let settings = |next| obstacles(next_run((json!({}), &[]), (next, &[])));
    assert_eq!(settings(json!({ "lease": { "storage_domain": { "id": "d" } } })), ["", "lease"]);
    assert_eq!(settings(json!({ "numa_tune_mode": "strict" })), ["", "numa_nodes"]);
}

#[test]
fn what_the_ovf_cannot_hold_is_nobodys_staged_change_and_is_kept() {
    let told = json!({ "user_name": "ops", "custom_script": "a\nb" });
    let payload =
        |volume, text| json!({ "payload": [{ "volume_id": volume, "files": { "file": [{ "content": text }] } }] });
    let now = json!({ "cpu_shares": "2048", "initialization": told, "payloads": payload("keys", "x") });
    let next = json!({ "cpu_shares": "0", "initialization": { "custom_script": "a&#10;b" } });
    let next_run = next_run((now.clone(), &[]), (next.clone(), &[]));
    assert_eq!((next_run.names.len(), repeated(&next_run, Update::NextRun)), (0, json!({ "initialization": told })));
    assert_eq!(compare::lost_by_staging(&view(now.clone())), ["cpu_shares", "payloads"]);
    assert_eq!(serde_json::to_value(forgotten(&view(now.clone()), &view(next))).unwrap(), now);

    let seeded = json!({ "cpu_shares": "0", "payloads": payload("cidata", "instance-id: the-id") });
    assert_eq!(compare::lost_by_staging(&view(seeded)), [""; 0]);
}

#[test]
fn a_next_run_that_cannot_be_read_is_not_taken_for_none() {
    let unreadable = ovf(&[], "<Snapshot><Type>NEXT_RUN</Type><VmConfiguration>?</VmConfiguration></Snapshot>");
    for text in [unreadable.as_str(), "<a></b>"] {
        assert!(ovfs(&view(json!({ "initialization": { "configuration": { "data": text } } }))).is_none(), "{text}");
    }
}
