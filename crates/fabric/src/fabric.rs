//! The switches of an inventory, read and checked as a whole.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use glebe_core::text::suggest;
use glebe_inventory::{Diagnostic, Host, Inventory};
use rayon::prelude::*;

use crate::image::Image;
use crate::intent::{At, Intent, Name};
use crate::platform::{BUILT_IN, PortLayout, built_in};
use crate::{check, render};

/// The group whose hosts are switches.
pub const GROUP: &str = "network";

/// One switch of the inventory.
pub struct Switch<'a> {
    /// Its inventory entry.
    pub host: Host<'a>,
    /// What it should be.
    pub intent: Intent,
    /// Its model as known offline.
    pub platform: Option<Arc<PortLayout>>,
}

/// Who knows a switch's ports and image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Equipment {
    /// `device.hwsku` and `device.release`.
    Declared,
    /// The switch, so those checks wait for the plan.
    Asked,
}

/// The switches that a command works on.
pub struct Fabric<'a> {
    /// In the inventory's order.
    pub switches: Vec<Switch<'a>>,
    /// Those that the limit leaves out. They may have errors.
    pub others: Vec<Switch<'a>>,
    /// Errors and warnings that concern `switches`, each once.
    pub problems: Vec<Diagnostic>,
}

/// The hosts of [`GROUP`] that the pattern `limit` selects, or all of them.
pub fn select<'a>(inventory: &'a Inventory, limit: Option<&str>) -> Result<Vec<Host<'a>>, Diagnostic> {
    let mut hosts = inventory.group(GROUP).filter(|hosts| !hosts.is_empty()).ok_or_else(|| {
        Diagnostic::error(format!("the inventory has no host in a group `{GROUP}`"))
            .with_hint(format!("Put the switches, or their groups, under `{GROUP}`."))
    })?;
    if let Some(pattern) = limit {
        let selected: HashSet<_> = inventory.select(pattern)?.iter().map(Host::name).collect();
        hosts.retain(|host| selected.contains(host.name()));
        if hosts.is_empty() {
            let hint = format!("Only the hosts of group `{GROUP}` are switches.");
            return Err(Diagnostic::error(format!("`{pattern}` matches no switch")).with_hint(hint));
        }
    }
    Ok(hosts)
}

impl<'a> Fabric<'a> {
    /// Reads every switch, so that those which `limit` selects are also checked against the rest.
    pub fn read(inventory: &'a Inventory, limit: Option<&str>, equipment: Equipment) -> Result<Self, Diagnostic> {
        let selected: HashSet<_> = select(inventory, limit)?.iter().map(Host::name).collect();
        let hosts = select(inventory, None)?;
        let read = hosts.par_iter().map(|host| {
            let mut problems = Vec::new();
            let intent = Intent::read(*host, &mut problems);
            problems.extend(check::within(&intent));
            (Switch { host: *host, intent, platform: None }, problems)
        });
        let read: Vec<_> = read.collect();
        let is_selected = |switch: &Switch<'_>| selected.contains(switch.host.name());

        let named: Vec<_> = read.iter().map(|(switch, _)| (switch.host.name(), &switch.intent)).collect();
        let mut conflicts = check::across(&named);
        conflicts.retain(|conflict| conflict.between.iter().any(|index| is_selected(&read[*index].0)));

        let (read, others): (Vec<_>, Vec<_>) = read.into_iter().partition(|(switch, _)| is_selected(switch));
        let (mut switches, own): (Vec<_>, Vec<_>) = read.into_iter().unzip();
        let mut problems = inventory.warnings().to_vec();
        problems.extend(own.into_iter().flatten());
        problems.extend(find_platforms(&mut switches, inventory.folder(), equipment));
        if equipment == Equipment::Declared {
            problems.par_extend(switches.par_iter().flat_map_iter(Switch::check_declared_equipment));
        }
        problems.extend(conflicts.into_iter().map(|conflict| conflict.problem));

        // A mistake in a group's variables is found once for each of its hosts.
        let mut seen = HashSet::new();
        problems.retain(|problem| seen.insert(problem.clone()));
        Ok(Self { switches, others: others.into_iter().map(|(switch, _)| switch).collect(), problems })
    }

    /// Whether nothing worse than a warning was found.
    pub fn is_valid(&self) -> bool {
        !self.problems.iter().any(Diagnostic::is_error)
    }
}

impl Switch<'_> {
    fn check_declared_equipment(&self) -> Vec<Diagnostic> {
        let intent = &self.intent;
        let mut problems = check::against_image(intent, Image::of(intent.release()));
        if let Some(platform) = &self.platform {
            let breakouts = check::against_platform(intent, platform);
            // After a breakout that is wrong, its children would all be reported missing too.
            if !intent.damaged.contains(&"ports") && !breakouts.iter().any(Diagnostic::is_error) {
                problems.extend(check::against_ports(intent, &render::ports(intent, platform)));
            }
            problems.extend(breakouts);
        }
        problems
    }
}

/// Gives each switch the model that it declares. Each model is read once.
fn find_platforms(switches: &mut [Switch<'_>], folder: &Path, equipment: Equipment) -> Vec<Diagnostic> {
    let (mut known, mut problems) = (HashMap::new(), Vec::new());
    for switch in switches {
        let Some(hwsku) = switch.intent.hwsku() else { continue };
        let found = known.entry(hwsku.to_string()).or_insert_with(|| read_platform(hwsku, folder));
        match found {
            Ok(Some(platform)) => switch.platform = Some(platform.clone()),
            Ok(None) if equipment == Equipment::Asked => {}
            Ok(None) => {
                let hint = format!(
                    "{} For another model, save its file as platforms/{}/platform.json beside the inventory.",
                    suggest(hwsku, BUILT_IN),
                    **hwsku
                );
                problems.push(
                    Diagnostic::error(format!("the ports of `{}` are not known", **hwsku))
                        .at(&hwsku.origin)
                        .with_hint(hint),
                );
            }
            Err(problem) => problems.push(problem.clone()),
        }
    }
    problems
}

fn read_platform(hwsku: &At<Name>, folder: &Path) -> Result<Option<Arc<PortLayout>>, Diagnostic> {
    let files = [folder.join("platforms").join(hwsku.as_str()).join("platform.json"), folder.join("platform.json")];
    let Some(file) = files.iter().find(|file| file.is_file()) else { return Ok(built_in(hwsku).map(Arc::new)) };
    let text = glebe_core::text::read(file).map_err(|cause| cause.to_string());
    let platform = text.and_then(|text| PortLayout::parse(&text).map_err(|error| error.chain())).map_err(|reason| {
        let hint = "Copy it anew from /usr/share/sonic/device on the switch.";
        Diagnostic::error(format!("cannot read {}: {reason}", file.display())).at(&hwsku.origin).with_hint(hint)
    })?;
    Ok(Some(Arc::new(platform)))
}
