//! Every way in which the lab may differ from a recording, each with its reason. One that no run needs fails the test.

use serde_json::Value;

use super::compare::Difference;
use super::recording::{Recording, id};
use Kind::{Invented, Missing, Unequal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Unequal,
    /// Only the recording has it.
    Missing,
    /// Only the lab has it.
    Invented,
}

pub struct Exemption {
    kinds: &'static [Kind],
    /// How the paths of the fields end.
    fields: &'static [&'static str],
    only_if: fn(&Recording, &Difference) -> bool,
    pub reason: &'static str,
}

const ANY: &[Kind] = &[Unequal, Missing, Invented];

const fn always(kinds: &'static [Kind], fields: &'static [&'static str], reason: &'static str) -> Exemption {
    Exemption { kinds, fields, only_if: |_, _| true, reason }
}

pub const EXEMPTIONS: &[Exemption] = &[
    always(&[Unequal], &[".stop_time", ".snapshot.date", "Snapshot.date"], "the runs were recorded at another time"),
    always(&[Invented], &["product_info.name"], "the recorded installation lacked its product's name"),
    always(
        &[Unequal],
        &[".url", ".authentication_url", ".transfer_url", ".proxy_url"],
        "servers listen on other ports",
    ),
    always(&[Unequal], &["summary.vms.total", "event.index"], "these count other people's VMs and events too"),
    always(&[Unequal], &[".available", ".max_scheduling_memory", ".datum"], "hosts and storage measure these"),
    always(&[Invented], &["statistic.values.value"], "a counter has no value until its host has sampled it"),
    always(&[Missing], &["statistics.statistic"], "the lab has only the statistics that Glebe shows"),
    always(&[Missing], &["nics.host_nic"], "the recorded hosts had more links than the lab's one"),
    Exemption {
        kinds: &[Unequal],
        fields: &[".admin_state_up"],
        only_if: |_, difference| difference.recorded == false,
        reason: "the recorded OVN had no datapath, so no port ever came up",
    },
    Exemption {
        kinds: &[Invented],
        fields: &["OnePort.port.fixed_ips"],
        only_if: |_, _| true,
        reason: "the reply to a write races with OVN's choice of a dynamic address, which the next read shows",
    },
    Exemption {
        kinds: &[Unequal],
        fields: &[".host.id"],
        only_if: |recording, difference| {
            let starts_it =
                |path: &[&str]| matches!(path, ["vms", vm, "start" | "reboot"] if *vm == difference.subject);
            recording.exchanges.iter().any(|exchange| starts_it(&exchange.segments()))
        },
        reason: "the scheduler weighs hosts by their load when it starts a VM",
    },
    Exemption {
        kinds: &[Unequal],
        fields: &[".run_once"],
        only_if: |_, difference| difference.recorded == "true",
        reason: "somebody had started this VM with run-once, which the lab refuses as not emulated",
    },
    Exemption {
        kinds: &[Unequal],
        fields: &["fault.detail"],
        only_if: |_, difference| {
            let around_figure = |text: &Value| {
                let (before, rest) = text.as_str()?.split_once("too low (")?;
                Some((before.to_owned(), rest.replace(rest.split(' ').next()?, "")))
            };
            let recorded = around_figure(&difference.recorded);
            recorded.is_some() && recorded == around_figure(&difference.found)
        },
        reason: "the free memory that a refusal quotes depends on other people's VMs",
    },
    Exemption {
        kinds: ANY,
        fields: &["Networks.network", "Templates.template", "Templates.template.status", "Templates.template.display"],
        only_if: |recording, difference| {
            let runs = ["database-01-create", "fault-windows-fewer-cpus", "fault-zone-disk-figures"];
            runs.contains(&&*recording.name) && !recording.addresses(&difference.subject)
        },
        reason: "somebody else made or removed this network or template during the run",
    },
    Exemption {
        kinds: &[Missing],
        fields: &["Templates.template.initialization"],
        only_if: |recording, difference| {
            let removal = recording.exchanges.iter().find(|exchange| exchange.method == "DELETE");
            recording.name == "estate-7-destroy"
                && removal.is_some_and(|removal| removal.segments() == ["templates", &difference.subject])
        },
        reason: "a list overlapped the DELETE, which locks a template first and drops its initialization last",
    },
    Exemption {
        kinds: &[Invented],
        fields: &[".openstack_network_provider"],
        only_if: |recording, _| recording.name == "fault-zone-disk-figures",
        reason: "the engine had no network provider yet, and the lab's always has one",
    },
];

pub fn excuse(recording: &Recording, kind: Kind, difference: &Difference) -> Option<&'static str> {
    let fits = |exemption: &&Exemption| {
        let names_it = exemption.fields.iter().any(|field| difference.path.ends_with(field));
        exemption.kinds.contains(&kind) && names_it && (exemption.only_if)(recording, difference)
    };
    EXEMPTIONS.iter().find(fits).map(|exemption| exemption.reason)
}

/// Other people's VMs and transfers came and went during the runs. Nothing tells how, so they are left out of lists.
pub fn is_bystander(recording: &Recording, described: &Value, member: &Value) -> bool {
    (described == "Vm" || described == "ImageTransfer") && !recording.addresses(id(member))
}

/// A recorded text as the lab must give it: the recorder hid passwords, and the ordinary user has another name here.
pub fn as_in_the_lab(text: &str) -> String {
    text.replace("REDACTED", "******").replace("dev@people", "user@internal")
}
