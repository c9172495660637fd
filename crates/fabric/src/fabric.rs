//! The switches of an inventory, read and checked as a whole.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use glebe_core::text::suggest;
use glebe_inventory::{Diagnostic, Host, Inventory, Origin, Scalar};
use rayon::prelude::*;

use crate::design::Designs;
use crate::image::Image;
use crate::intent::{At, Intent, Name};
use crate::platform::{BUILT_IN, PortLayout, built_in};
use crate::{check, render};

/// The group whose hosts are switches, unless another is named.
pub(crate) const DEFAULT_GROUP: &str = "network";
/// The variable by which an inventory names another.
pub(crate) const GROUP_VARIABLE: &str = "fabric_group";
const HOW_TO_NAME: &str = "`fabric_group: NAME` in group_vars/all does that, and so does --group NAME.";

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
    /// What the variable `fabric` says.
    pub designs: Designs,
}

/// Which hosts of an inventory are meant.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    /// The group of the switches, in place of the one that the inventory names.
    pub group: Option<&'a str>,
    /// An Ansible pattern that picks some of them.
    pub limit: Option<&'a str>,
}

impl Selection<'_> {
    /// The name of the switches' group, and those of its hosts that are selected.
    pub fn hosts<'a>(self, inventory: &'a Inventory) -> Result<(String, Vec<Host<'a>>), Diagnostic> {
        let (group, origin) = match self.group {
            Some(group) => (group.to_owned(), None),
            None => named_group(inventory)?.map_or((DEFAULT_GROUP.into(), None), |(name, origin)| (name, Some(origin))),
        };
        let mut hosts = inventory.group(&group).filter(|hosts| !hosts.is_empty()).ok_or_else(|| {
            let hint = match group.as_str() {
                DEFAULT_GROUP => format!("Put the switches under `{group}`, or name their group. {HOW_TO_NAME}"),
                _ => suggest(&group, inventory.group_names().filter(|other| *other != group)),
            };
            let error = Diagnostic::error(format!("the inventory has no host in a group `{group}`")).with_hint(hint);
            origin.iter().fold(error, Diagnostic::at)
        })?;
        if let Some(pattern) = self.limit {
            let selected: HashSet<_> = inventory.select(pattern)?.iter().map(Host::name).collect();
            hosts.retain(|host| selected.contains(host.name()));
            if hosts.is_empty() {
                let hint = format!("Only the hosts of group `{group}` are switches.");
                return Err(Diagnostic::error(format!("`{pattern}` matches no switch")).with_hint(hint));
            }
        }
        Ok((group, hosts))
    }
}

/// The group that the inventory names, and where. Any host may have the variable, but all that do must agree.
fn named_group(inventory: &Inventory) -> Result<Option<(String, Origin)>, Diagnostic> {
    let mut named: Option<(String, Origin)> = None;
    for host in inventory.hosts() {
        let Some(value) = host.get(GROUP_VARIABLE)? else { continue };
        let refuse = |fault: &str| Diagnostic::error(format!("`{GROUP_VARIABLE}` {fault}")).at(&value.origin);
        let name = value
            .as_scalar()
            .map(Scalar::text)
            .ok_or_else(|| refuse(&format!("must be the name of one group, but is {}", value.kind.describe())))?;
        let (first, origin) = named.get_or_insert_with(|| (name.to_owned(), value.origin.clone()));
        if first != name {
            return Err(refuse(&format!("is `{name}` for `{}`, but `{first}` for another host", host.name()))
                .with_related("the other", origin)
                .with_hint("Set it once, in group_vars/all, or pass --group."));
        }
    }
    Ok(named)
}

impl<'a> Fabric<'a> {
    /// Reads the switches to work on. A host for which nothing is declared is none, and gets a warning instead.
    pub fn select(
        inventory: &'a Inventory,
        selection: Selection<'_>,
        equipment: Equipment,
    ) -> Result<Self, Diagnostic> {
        let (group, hosts) = selection.hosts(inventory)?;
        let mut fabric = Self::read_group(inventory, &group, &hosts, equipment);
        for Switch { host, .. } in fabric.switches.extract_if(.., |switch| switch.intent.is_empty()) {
            let message = format!("`{}` is in group `{group}` but declares nothing, so it is left alone", host.name());
            let hint = format!("Give it variables, or name another group for the switches. {HOW_TO_NAME}");
            fabric.problems.push(Diagnostic::warning(message).at(host.origin()).without_excerpt().with_hint(hint));
        }
        Ok(fabric)
    }

    /// Reads the hosts of the inventory's own group, even those that declare nothing. To log in, use [`Self::select`].
    pub fn read(inventory: &'a Inventory, limit: Option<&str>, equipment: Equipment) -> Result<Self, Diagnostic> {
        let (group, hosts) = Selection { group: None, limit }.hosts(inventory)?;
        Ok(Self::read_group(inventory, &group, &hosts, equipment))
    }

    /// Reads the whole group, so that the `selected` are also checked against the rest.
    fn read_group(inventory: &'a Inventory, group: &str, selected: &[Host<'_>], equipment: Equipment) -> Self {
        let selected: HashSet<_> = selected.iter().map(Host::name).collect();
        let hosts = inventory.group(group).unwrap_or_default();
        let mut problems = inventory.warnings().to_vec();
        let designs = Designs::read(&hosts, &mut problems);
        // Without what its design would give it, a switch's own variables would seem full of mistakes.
        let read = hosts.par_iter().filter(|host| !designs.is_broken_for(**host)).map(|host| {
            let mut problems = Vec::new();
            let mut intent = Intent::read_over(*host, designs.variables_of(*host).as_ref(), &mut problems);
            intent.secrets.extend(designs.secrets());
            (Switch { host: *host, intent, platform: None }, problems)
        });
        let mut read: Vec<_> = read.collect();
        check::trust_one_another(&mut read.iter_mut().map(|(switch, _)| &mut switch.intent).collect::<Vec<_>>());
        read.par_iter_mut().for_each(|(switch, problems)| problems.extend(check::within(&switch.intent)));
        let is_selected = |switch: &Switch<'_>| selected.contains(switch.host.name());

        let named: Vec<_> = read.iter().map(|(switch, _)| (switch.host.name(), &switch.intent)).collect();
        let mut conflicts = check::across(&named);
        conflicts.retain(|conflict| conflict.between.iter().any(|index| is_selected(&read[*index].0)));

        let (read, others): (Vec<_>, Vec<_>) = read.into_iter().partition(|(switch, _)| is_selected(switch));
        let (mut switches, own): (Vec<_>, Vec<_>) = read.into_iter().unzip();
        problems.extend(inventory.template_warnings());
        problems.extend(own.into_iter().flatten());
        problems.extend(find_platforms(&mut switches, inventory.folders(), equipment));
        if equipment == Equipment::Declared {
            problems.par_extend(switches.par_iter().flat_map_iter(Switch::check_declared_equipment));
        }
        problems.extend(conflicts.into_iter().map(|conflict| conflict.problem));

        // A mistake in a group's variables is found once for each of its hosts.
        let mut seen = HashSet::new();
        problems.retain(|problem| seen.insert(problem.clone()));
        Self { switches, others: others.into_iter().map(|(switch, _)| switch).collect(), problems, designs }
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
fn find_platforms(switches: &mut [Switch<'_>], folders: &[PathBuf], equipment: Equipment) -> Vec<Diagnostic> {
    let (mut known, mut problems) = (HashMap::new(), Vec::new());
    for switch in switches {
        let Some(hwsku) = switch.intent.hwsku() else { continue };
        let found = known.entry(hwsku.to_string()).or_insert_with(|| read_platform(hwsku, folders));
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

fn read_platform(hwsku: &At<Name>, folders: &[PathBuf]) -> Result<Option<Arc<PortLayout>>, Diagnostic> {
    let names = [format!("platforms/{}/platform.json", hwsku.as_str()), "platform.json".into()];
    let mut files = names.iter().flat_map(|name| folders.iter().rev().map(move |folder| folder.join(name)));
    let Some(file) = files.find(|file| file.is_file()) else { return Ok(built_in(hwsku).map(Arc::new)) };
    let text = glebe_core::text::read(&file).map_err(|cause| cause.to_string());
    let platform = text.and_then(|text| PortLayout::parse(&text).map_err(|error| error.chain())).map_err(|reason| {
        let hint = "Copy it anew from /usr/share/sonic/device on the switch.";
        Diagnostic::error(format!("cannot read {}: {reason}", file.display())).at(&hwsku.origin).with_hint(hint)
    })?;
    Ok(Some(Arc::new(platform)))
}
