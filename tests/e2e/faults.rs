//! The fault matrix: each request of a scenario fails, or loses its reply after taking effect. The next run must end
//! with exactly one VM, no stray disk and an empty plan.
//!
//! Every write is disturbed under both clients. Reads, which are many, take turns between them.

use glebe_lab::{Effect, Fault};

use crate::support::{Client, Project, Scenario};

/// Disturbs the `index`th request with this method. Returns whether there was one.
fn disturb(client: Client, scenario: Scenario, effect: &Effect, method: &str, index: usize) -> bool {
    let Some(project) = Project::new(client) else { return false };
    scenario.prepare(&project);
    let fault = project.lab.faults().add(Fault::new(effect.clone()).method(method).skip(index));
    let output = project.run(scenario.arguments());
    project.lab.faults().clear();
    let case = format!("{client:?} {scenario:?} {effect:?} at {method} {index}");
    // A lost reply is ridden out within the run.
    assert!(*effect != Effect::DropReply || output.is_success(), "{case}: {output}");
    scenario.finish(&project, &output, &case);
    fault.fired()
}

fn sweep(client: Client, scenario: Scenario, effect: &Effect) {
    if Project::new(client).is_none() {
        return;
    }
    let count = |method, first: usize, step| {
        (first..).step_by(step).take_while(|&index| disturb(client, scenario, effect, method, index)).count()
    };
    let writes: usize = ["POST", "PUT", "DELETE"].map(|method| count(method, 0, 1)).iter().sum();
    let reads = count("GET", client as usize, 2);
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
