//! Chooses how a new guest is told its settings, and builds the update that stores them. Nothing here does I/O.
//!
//! The engine's own cloud-init data opens SSH to passwords and to root, and can carry only more cloud-config. So a
//! guest gets the same NoCloud files as on libvirt, as a [`payload`]. The engine's [`initialization`] serves what no
//! payload can: sysprep, Ignition, a template's password, which cannot be read, a template's unusual
//! interfaces, and files that are too long.

mod initialization;
mod payload;

use glebe_core::{Error, Result};
use glebe_vm::{Argument, CloudInit, NewVm, Problem, Vm};

pub(crate) use self::initialization::keeps_secrets;
pub(crate) use self::payload::later_seed;
use crate::api::types::{self as wire, Initialization};

/// What reads the settings in the guest. The engine goes by the name of the operating system.
#[derive(Clone, Copy, PartialEq)]
enum Reader {
    CloudInit,
    Sysprep,
    Ignition,
}

impl Reader {
    fn of(vm: &Vm) -> Self {
        match vm.os_type.as_deref().unwrap_or_default() {
            name if name.starts_with("win") => Self::Sysprep,
            name if name.starts_with("rhcos") => Self::Ignition,
            _ => Self::CloudInit,
        }
    }
}

/// The update that tells `vm` what was `told`, and where that is silent, what its template has.
pub(crate) fn update(vm: &Vm, told: &CloudInit, inherited: &Initialization) -> Result<wire::Vm> {
    let reader = Reader::of(vm);
    let mut block = initialization::overlaid(told, inherited.clone());
    let needs_inherited_password = told.password.is_none() && inherited.root_password.is_some();
    let (mut payloads, mut is_for_engine) = (None, true);
    if reader == Reader::CloudInit {
        let payload = payload::build(vm, &initialization::completed(told, inherited))?;
        let needs_template =
            needs_inherited_password || (told.networks.is_empty() && initialization::has_unusual_nic(inherited));
        let script = initialization::custom_script(&block).filter(|_| payload.is_none() || needs_template);
        if payload.is_none() && script.is_none() {
            return Err(payload::too_long());
        }
        if needs_template && script.is_none() {
            let (what, argument) =
                if needs_inherited_password { ("password", "password_wo") } else { ("network", "network") };
            return Err(Error::invalid(format!(
                "the engine cannot give the template's {what} beside this kind of `user_data`"
            ))
            .with_hint(format!("Set `{argument}`, or make `user_data` one script or one cloud-config.")));
        }
        (is_for_engine, block.custom_script) = (script.is_some(), script);
        payloads = Some(wire::Payloads { payload: Vec::from_iter(payload.filter(|_| !is_for_engine)) });
    }
    if told.user_data.is_some()
        || told.password.is_some()
        || needs_inherited_password
        || block.windows_license_key.is_some()
    {
        initialization::mark(&mut block, reader);
    }
    // An empty block deletes what the template gave.
    let initialization = if is_for_engine {
        Some(block).filter(|it| *it != Initialization::default())
    } else {
        Some(Initialization::default())
    };
    Ok(wire::Vm { initialization, payloads, ..wire::Vm::default() })
}

/// Why the guest of a new VM could not be told its settings.
pub(crate) fn objection(new: &NewVm<'_>, mut inherited: Initialization) -> Option<Problem> {
    let os_type = new.spec.os_type.clone().or_else(|| new.template.os_type.clone());
    let vm = Vm { os_type, ..Vm::blank(new.template.hardware.clone()) };
    let mut told = new.spec.cloud_init.clone()?;
    // Hashing a password is slow on purpose.
    if told.password.take().is_some() {
        inherited.root_password = None;
    }
    let error = update(&vm, &told, &inherited).err()?;
    Some(Problem::new(Argument::CloudInit, error.to_string(), error.hint().unwrap_or_default()))
}

/// Fails if `stored`, the VM after the `update`, lacks any of it.
pub(crate) fn verify(update: &wire::Vm, stored: &wire::Vm) -> Result<()> {
    let (none, wanted) = (Initialization::default(), update.initialization.as_ref());
    let lost =
        initialization::first_difference(wanted.unwrap_or(&none), stored.initialization.as_ref().unwrap_or(&none));
    match lost.or_else(|| payload::first_difference(update, stored)) {
        Some(part) => Err(Error::failed(format!("the engine reported success, but did not store `{part}`"))),
        None => Ok(()),
    }
}
