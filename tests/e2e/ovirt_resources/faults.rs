//! The fault matrix: every write that makes, changes or destroys these resources is disturbed.

use glebe_lab::{Effect, Fault};
use rustix::process::Signal;

use super::{AFTER, BEFORE, CHANGED, MADE, TYPES, add_old_vm, assert_added, census};
use crate::interrupts::interrupted_at_first;
use crate::support::Project;

/// More than any phase makes with one method on one path.
const MOST_WRITES: usize = 12;

/// Each configuration, what it leaves, and how many writes it takes.
fn phases() -> [(String, &'static [&'static str], usize); 3] {
    let after = AFTER.replace("mtu = 1400", "mtu = 1400; physical_network = glebe_network.it.name");
    [(BEFORE.into(), MADE, 18), (after, CHANGED, 11), (String::new(), &[], 8)]
}

/// A fault for each kind of write, logins aside.
fn on_writes(effect: &Effect) -> impl Iterator<Item = Fault> {
    let paths = ["/api/", "/v2.0/networks", "/v2.0/subnets", "/v2.0/security"];
    let fault = move |method| paths.map(|path| Fault::new(effect.clone()).method(method).path(path));
    ["POST", "PUT", "DELETE"].into_iter().flat_map(fault)
}

const APPLY: &str = "apply -auto-approve -parallelism=1";

/// Strikes the first try of every write. Each run must ride that out.
fn ride_out(project: &Project, effect: &Effect) {
    let start = census(&project.lab);
    for (configuration, expected, writes) in phases() {
        let mut faults = Vec::new();
        for fault in on_writes(effect) {
            // A look finds the effect of a lost POST or DELETE. Anything else is sent again.
            let tries = if *effect == Effect::DropReply && fault.method.as_deref() != Some("PUT") { 1 } else { 2 };
            faults.extend((0..MOST_WRITES).map(|index| project.lab.faults().add(fault.clone().skip(index * tries))));
        }
        project.configure(&configuration).run(APPLY).succeeds();
        project.lab.faults().clear();
        assert_eq!(faults.iter().filter(|fault| fault.fired()).count(), writes, "{effect:?}");
        assert_added(&project.lab, &start, expected, &format!("{effect:?}"));
    }
}

with_both_clients! {
    fn lost_replies_outages_and_expired_tokens_are_ridden_out(project) {
        add_old_vm(&project.lab);
        for effect in [Effect::DropReply, Effect::ErrorPage(503), Effect::ErrorPage(401)] {
            ride_out(project, &effect);
        }
    }

    /// Each run is killed just after its first write, so the runs together are killed after every one.
    fn a_kill_after_each_write_makes_nothing_twice(project) {
        add_old_vm(&project.lab);
        let start = census(&project.lab);
        for (configuration, expected, writes) in phases() {
            project.configure(&configuration);
            let (mut kills, mut imports) = (0, 0);
            loop {
                let arguments = format!("{APPLY} -lock=false");
                while interrupted_at_first(project, &arguments, on_writes(&Effect::Hold), Signal::KILL).is_some() {
                    kills += 1;
                    assert!(kills <= 2 * writes, "no end of writes");
                }
                let plan = project.run("plan -detailed-exitcode");
                if plan.is_success() {
                    break;
                }
                // Only a kill after the very last write leaves an object without its stamp.
                let text = plan.text();
                let found = TYPES.iter().filter_map(|(kind, noun, name)| {
                    let (_, rest) = text.split_once(&format!("Cannot create {noun} `{name}`: it already exists"))?;
                    Some((kind, &rest.split_once("terraform import <resource address> ")?.1[..36]))
                });
                let before = imports;
                for (kind, id) in found {
                    project.run(&format!("import {kind}.it {id}")).succeeds();
                    imports += 1;
                }
                assert!(before < imports && imports <= TYPES.len(), "{plan}");
            }
            assert!(kills >= writes, "only {kills} kills");
            assert_added(&project.lab, &start, expected, "killed");
        }
    }

    fn a_failed_creation_is_in_the_state_and_is_made_again(project) {
        add_old_vm(&project.lab);
        let start = census(&project.lab);
        for (method, path) in [("POST", "/security-group-rules"), ("PUT", "/tags/")] {
            project.lab.faults().add(Fault::error(500, "Out of order").method(method).path(path));
        }
        // This one is accepted and does nothing.
        project.lab.faults().add(Fault::error(200, "").method("PUT").path("/affinitygroups/").always());
        project.configure(BEFORE).try_apply().fails()
            .says("while trying to allow IPv4 tcp port 80 from anywhere").says("Out of order").says("the change is not there");
        project.lab.faults().clear();
        assert_eq!(project.instance("glebe_security_group.it")["status"], "tainted");
        project.apply(BEFORE).says("3 added, 0 changed, 3 destroyed");
        assert_added(&project.lab, &start, MADE, "made again");
    }
}
