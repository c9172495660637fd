//! What the fabric needs of the machine that it runs on.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::fabric::process::SYSTEM_PATH;

/// Debian's packages, each with a program that shows it to be installed.
const PACKAGES: [(&str, &str); 11] = [
    ("frr", "/usr/lib/frr/bgpd"),
    ("frr-pythontools", "/usr/lib/frr/frr-reload.py"),
    ("redis-server", "redis-server"),
    ("openssh-server", "/usr/sbin/sshd"),
    ("openssh-client", "ssh-keygen"),
    ("iptables", "iptables-restore"),
    ("iproute2", "ip"),
    ("iputils-ping", "ping"),
    ("lldpd", "/usr/sbin/lldpd"),
    ("sudo", "sudo"),
    ("util-linux", "nsenter"),
];

/// Fails, naming what to install, unless this machine has the fabric's programs.
pub fn check_machine() -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the lab's fabric needs Linux");
    let is_installed = |program| SYSTEM_PATH.split(':').any(|folder| Path::new(folder).join(program).exists());
    let missing: Vec<_> =
        PACKAGES.iter().filter(|(_, program)| !is_installed(program)).map(|(name, _)| *name).collect();
    ensure!(missing.is_empty(), "the lab's fabric needs these Debian packages: {}", missing.join(" "));
    Ok(())
}
