//! The power states of a host.

use serde_json::json;

use super::call::{Action, Call, Result, require};
use super::model::{Boot, World};
use crate::ovirt::HarmKind;

pub const ACTIONS: &[Action] = &[
    ("StartUHostInstance", "UHostId", |world, call| order(world, call, &["Stopped"], "Starting", "Running")),
    ("StopUHostInstance", "UHostId", stop),
    ("PoweroffUHostInstance", "UHostId", power_off),
    ("RebootUHostInstance", "UHostId", reboot),
];

impl World {
    /// Moves a host on after a while, unless something else has since.
    pub fn pass(&mut self, steps: u32, id: &str, from: &'static str, to: &'static str) {
        let id = id.to_owned();
        self.after(steps, move |world| {
            let host = world.hosts.get(&id).filter(|host| host.own.state == from)?;
            host.own.state = to;
            let (name, user_data) = (host.name.clone(), host.own.user_data.clone());
            let boot = Boot { name, cpus: host.own.cpus, memory: host.own.memory, user_data };
            world.boots.extend(Some(boot).filter(|_| to == "Running" && from != "Stopping"));
            Some(())
        });
    }
}

fn order(world: &mut World, call: &Call, from: &[&str], through: &'static str, to: &'static str) -> Result {
    let host = world.hosts.named(call, "UHostId")?;
    require(from.contains(&host.own.state), 8905, "The host's state does not allow this, try again later")?;
    host.own.state = through;
    let id = host.id.clone();
    world.pass(1, &id, through, to);
    Ok(json!({ "UHostId": id }))
}

fn stop(world: &mut World, call: &Call) -> Result {
    let name = world.hosts.named(call, "UHostId")?.name.clone();
    if world.deaf.contains(&name) {
        return order(world, call, &["Running"], "Stopping", "Running");
    }
    order(world, call, &["Running"], "Stopping", "Stopped").inspect(|_| world.harm.push(HarmKind::Shutdown))
}

fn power_off(world: &mut World, call: &Call) -> Result {
    let from = ["Running", "Starting", "Rebooting"];
    order(world, call, &from, "Stopping", "Stopped").inspect(|_| world.harm.push(HarmKind::PowerCut))
}

fn reboot(world: &mut World, call: &Call) -> Result {
    order(world, call, &["Running"], "Rebooting", "Running").inspect(|_| world.harm.push(HarmKind::Reboot))
}
