//! A node's view of the file system: the machine's programs, read-only, and folders of its own in memory.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::Result;

use super::accounts;
use super::mount::{self, MACHINE};
use crate::fabric::commands;
use crate::fabric::layout::{self, Facts};
use crate::fabric::process::{Run, command, set_mode, write_file};

/// The lab's binary, which may lie where a switch's user cannot reach it.
const BINARY: &str = "/run/stand-ins";
const PROGRAMS: &str = "/usr/local/bin";

/// The beginnings of the names in the machine's `/etc` that its programs need. The rest is none of a node's business.
const KEPT_IN_ETC: [&str; 10] = [
    "alternatives",
    "ethertypes",
    "iproute2",
    "ld.so.",
    "localtime",
    "os-release",
    "protocols",
    "python3",
    "services",
    "terminfo",
];

/// Gives this node its own files and host name, and moves to its root's home.
pub fn isolate(hostname: &str, facts: Facts) -> Result<()> {
    let binary = std::env::current_exe()?;
    mount::mount("-t proc", "proc", "/proc")?;
    // Some containers forbid it. Only `/sys/class/net` would show the difference.
    let _ = mount::mount("-t sysfs -o ro", "sysfs", "/sys");
    mount::empty("/run", 0o755)?;
    mount::bind(layout::SHARED, layout::SHARED_ON_NODE)?;
    write_file(BINARY, "")?;
    mount::mount("--bind", binary, BINARY)?;

    mount::make_read_only("/")?;
    for folder in ["/etc", "/usr"] {
        mount::bind(folder, &format!("{MACHINE}{folder}"))?;
    }
    for (folder, mode) in [("/etc", 0o755), ("/var", 0o755), ("/home", 0o755), ("/root", 0o700), ("/tmp", 0o1777)] {
        mount::empty(folder, mode)?;
    }
    mount::empty("/dev/shm", 0o1777)?;
    mount::empty(PROGRAMS, 0o755)?;
    ["/var/lib", "/var/log", "/run/lock"].into_iter().try_for_each(fs::create_dir_all)?;
    set_mode("/run/lock", 0o1777)?;
    for (target, link) in [("/run", "/var/run"), ("/run/lock", "/var/lock"), ("/tmp", "/var/tmp")] {
        symlink(target, link)?;
    }
    mount::link_entries("/etc", "/etc", |name| KEPT_IN_ETC.iter().any(|start| name.starts_with(start)))?;
    write_file("/etc/hosts", format!("127.0.0.1 localhost {hostname}\n::1 localhost\n"))?;
    write_file("/etc/nsswitch.conf", "passwd: files\ngroup: files\nshadow: files\nhosts: files\n")?;
    accounts::create(facts.rootless)?;
    command("hostname").arg(hostname).run()?;
    Ok(std::env::set_current_dir("/root")?)
}

/// Puts SONiC's commands on the `PATH`, and the variant of iptables that this kernel supports.
pub fn install_programs(facts: Facts) -> Result<()> {
    let programs = Path::new(PROGRAMS);
    commands::NAMES.into_iter().try_for_each(|name| symlink(BINARY, programs.join(name)))?;
    let variant = if facts.kernel.nftables { "nft" } else { "legacy" };
    for family in ["iptables", "ip6tables"] {
        for tool in ["", "-save", "-restore"] {
            symlink(format!("/usr/sbin/xtables-{variant}-multi"), programs.join(format!("{family}{tool}")))?;
        }
    }
    Ok(())
}
