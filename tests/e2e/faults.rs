//! The fault matrix: each request of a scenario fails, or loses its reply after taking effect. The next run must end
//! with exactly one VM, no stray disk and an empty plan.
//!
//! Every write is disturbed under both clients, in a run of its own. Reads are many, so their failures take turns
//! between the clients, and their lost replies share a few runs.

use glebe_lab::{Effect, Fault};

use crate::support::{Client, Project, Scenario};

/// More than any scenario makes.
const MOST_READS: usize = 1000;
/// More than the reads that are under way at once, so that the repeat of a lost read is not lost too.
const STRIDE: usize = 7;

/// Disturbs the requests with this method at these positions. Returns how many there were.
fn disturb(client: Client, scenario: Scenario, effect: &Effect, method: &str, positions: &[usize]) -> usize {
    let project = Project::new(client).unwrap();
    scenario.prepare(&project);
    let arm = |&position: &usize| project.lab.faults().add(Fault::new(effect.clone()).method(method).skip(position));
    let faults: Vec<_> = positions.iter().map(arm).collect();
    let output = project.run(scenario.arguments());
    project.lab.faults().clear();
    let case = format!("{client:?} {scenario:?} {effect:?} at {method} {}", positions[0]);
    // A lost reply is ridden out within the run.
    assert!(*effect != Effect::DropReply || output.is_success(), "{case}: {output}");
    scenario.finish(&project, &output, &case);
    faults.iter().filter(|fault| fault.fired()).count()
}

fn sweep(client: Client, scenario: Scenario, effect: &Effect) {
    if Project::new(client).is_none() {
        return;
    }
    let one_by_one = |method, first: usize, step| {
        (first..)
            .step_by(step)
            .take_while(|&position| disturb(client, scenario, effect, method, &[position]) > 0)
            .count()
    };
    let writes: usize = ["POST", "PUT", "DELETE"].map(|method| one_by_one(method, 0, 1)).iter().sum();
    let reads = match effect {
        Effect::DropReply => (0..STRIDE)
            .map(|first| disturb(client, scenario, effect, "GET", &Vec::from_iter((first..MOST_READS).step_by(STRIDE))))
            .sum(),
        _ => one_by_one("GET", client as usize, 2),
    };
    assert!(writes >= 8 && reads >= 15, "only {writes} writes and {reads} reads were disturbed");
}

macro_rules! matrix {
    ($($name:ident: $scenario:ident,)+) => {$(
        mod $name {
            use super::*;

            fn failure() -> Effect {
                Effect::Error { status: 500, detail: "Internal Engine Error".into() }
            }

            #[test]
            fn failed_under_terraform() {
                sweep(Client::Terraform, Scenario::$scenario, &failure());
            }

            #[test]
            fn failed_under_tofu() {
                sweep(Client::Tofu, Scenario::$scenario, &failure());
            }

            #[test]
            fn dropped_under_terraform() {
                sweep(Client::Terraform, Scenario::$scenario, &Effect::DropReply);
            }

            #[test]
            fn dropped_under_tofu() {
                sweep(Client::Tofu, Scenario::$scenario, &Effect::DropReply);
            }
        }
    )+};
}

matrix! {
    create: Create,
    live_update: LiveUpdate,
    restart: Restart,
    destroy: Destroy,
}
