//! Everything that touches a switch: logging in, reading it, and talking to the keeper that runs on it.

mod commands;
mod keeper;
mod queries;
mod read;

use glebe_inventory::{Diagnostic, Host};
use glebe_ssh::{Escalation, HostKeyCheck, Target};

pub(crate) use self::commands::{Commands, SPELLINGS_FILE};
pub(crate) use self::keeper::{Keeper, Reply, State};
pub(crate) use self::queries::{bgp_paths, checkpoints, lldp};
pub use self::read::observe;

/// How to log in to a host, from its connection variables.
pub fn target(host: Host<'_>) -> Result<Target, Vec<Diagnostic>> {
    let connection = host.connection()?;
    let mut target = Target::new(connection.address);
    target.port = connection.port;
    target.user = connection.user;
    target.password = connection.password;
    target.key_files.extend(connection.private_key_file);
    target.connect_timeout = connection.timeout;
    // SONiC's commands need root, so sudo is the default.
    if connection.escalate != Some(false) {
        target.escalation = Escalation::Sudo { password: connection.become_password };
    }
    let ansible_setting = std::env::var("ANSIBLE_HOST_KEY_CHECKING").ok();
    let is_off = |text: &str| ["false", "no", "off", "0"].contains(&text.to_lowercase().as_str());
    if connection.host_key_checking.or(ansible_setting.map(|text| !is_off(&text))) == Some(false) {
        target.host_key_check = Some(HostKeyCheck::Off);
    }
    for (arguments, origin) in &connection.ssh_args {
        target.apply_ssh_args(arguments).map_err(|error| vec![crate::diagnose(&error).at(origin)])?;
    }
    Ok(target)
}
