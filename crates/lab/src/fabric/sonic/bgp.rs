//! The `bgp` container: a mount namespace in which FRR runs, and what its start does to FRR's files.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};

use super::config::Config;
use super::{Device, syslog, take_turn};
use crate::fabric::Image;
use crate::fabric::inside::mount::{self, MACHINE};
use crate::fabric::process::{Run, SYSTEM_PATH, command, remove_if_present, wait_until, write_file};

/// The container sees this as its `/etc/frr`.
pub const CONFIG_FOLDER: &str = "/etc/sonic/frr";
const FRR_PROGRAMS: &str = "/usr/lib/frr";
/// The container sees this as its [`FRR_PROGRAMS`].
const PROGRAM_LINKS: &str = "/run/bgp/programs";
const HOLDER_ID: &str = "/run/bgp/holder.pid";
const RELOAD_SCRIPTS: [&str; 2] = ["frr-reload.py", "frr-reload"];
/// FRR has mgmtd from version 9 on. SONiC starts bfdd only with its management framework.
const DAEMONS: [&str; 5] = ["mgmtd", "zebra", "staticd", "bgpd", "bfdd"];
const FPM_MODULE: &str = "dplane_fpm_nl";
const FPM_LINES: [&str; 2] = ["no fpm use-next-hop-groups", "fpm address 127.0.0.1"];

/// Makes the namespace, which lasts as long as the switch. Outside it there is then no FRR.
pub fn create_container() -> Result<()> {
    mount::link_entries(FRR_PROGRAMS, PROGRAM_LINKS, |name| DAEMONS.contains(&name))?;
    mount::empty(FRR_PROGRAMS, 0o755)?;
    fs::create_dir("/etc/frr")?;
    let script = format!(
        "set -e
        mount -n --bind {PROGRAM_LINKS} {FRR_PROGRAMS}
        mount -n --bind {CONFIG_FOLDER} /etc/frr
        mount -n --bind -o ro /etc/sonic /etc/sonic
        mount -n -t tmpfs tmpfs /tmp
        echo mounted
        exec sleep infinity"
    );
    let mut holder =
        command("unshare --mount sh -c").arg(script).stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
    let stdout = holder.stdout.take().context("no stdout")?;
    ensure!(BufReader::new(stdout).lines().next().is_some(), "cannot make the bgp container");
    write_file(HOLDER_ID, holder.id().to_string())
}

/// A command that runs the arguments still to be added inside the container.
pub fn enter() -> Result<Command> {
    let mut nsenter = command(&format!("nsenter --mount --target {} --", fs::read_to_string(HOLDER_ID)?));
    nsenter.env_clear().envs([("PATH", SYSTEM_PATH), ("HOME", "/root")]);
    Ok(nsenter)
}

/// Installs frr-reload.py in the container, or takes it out.
pub fn provide_reload_script(present: bool) -> Result<()> {
    let _turn = take_turn("frr-pythontools")?;
    for name in RELOAD_SCRIPTS {
        let link = Path::new(PROGRAM_LINKS).join(name);
        match (present, link.is_symlink()) {
            (true, false) => symlink(format!("{MACHINE}{FRR_PROGRAMS}/{name}"), link)?,
            (false, true) => fs::remove_file(link)?,
            _ => {}
        }
    }
    Ok(())
}

pub fn is_active() -> bool {
    ["zebra", "staticd", "bgpd"].into_iter().all(|daemon| running(daemon).is_some())
}

/// Restarts FRR. This is when the routing mode takes effect.
pub fn restart(device: Device, config: &Config) -> Result<()> {
    let (image, _turn) = (device.facts.image, take_turn("bgp")?);
    for daemon in DAEMONS.into_iter().rev() {
        running(daemon).map(|process| kill_process(process, Signal::TERM)).transpose()?;
        wait_until("FRR has stopped", || running(daemon).is_none())?;
        remove_if_present(format!("/run/frr/{daemon}.pid"))?;
    }
    let with_fpm = image >= Image::Community202311 && has_fpm_module();
    let integrated = prepare_files(image, config, with_fpm)?;
    let has_framework = config.text("DEVICE_METADATA", "localhost", "frr_mgmt_framework_config") == Some("true");
    let is_installed = |daemon: &str| Path::new(PROGRAM_LINKS).join(daemon).exists();
    for daemon in DAEMONS.into_iter().filter(|daemon| is_installed(daemon) && (has_framework || *daemon != "bfdd")) {
        let mut start = enter()?;
        start.arg(format!("{FRR_PROGRAMS}/{daemon}")).args(["--daemon", "--vty_port", "0"]);
        if with_fpm && daemon == "zebra" {
            start.args(["-M", FPM_MODULE]);
        }
        // A daemon may keep the streams that it was started with, so nothing can wait for them to close.
        let log = fs::File::create(format!("/var/log/frr/{daemon}.out"))?;
        let status = start.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).status()?;
        ensure!(status.success(), "{daemon} failed: {}", fs::read_to_string(format!("/var/log/frr/{daemon}.out"))?);
    }
    if integrated && let Err(error) = enter()?.args(["vtysh", "--boot"]).run() {
        syslog("bgp", error);
    }
    if !has_framework && let Err(error) = enter()?.args(["vtysh", "-f", "/dev/stdin"]).feed(&bgpcfgd_lines(config)) {
        syslog("bgpcfgd", error);
    }
    Ok(())
}

/// What bgpcfgd types when it starts, in any routing mode.
fn bgpcfgd_lines(config: &Config) -> String {
    let mut lines = Vec::new();
    let loopback = config.under("LOOPBACK_INTERFACE", "Loopback0").find_map(|(prefix, _)| prefix.strip_suffix("/32"));
    if let Some(address) = loopback {
        lines.push(format!(
            "route-map RM_SET_SRC permit 10\nset src {address}\nexit\nip protocol bgp route-map RM_SET_SRC"
        ));
    }
    let asn = config
        .text("DEVICE_METADATA", "localhost", "bgp_asn")
        .filter(|_| config.table("BGP_NEIGHBOR").next().is_some());
    if let Some(asn) = asn {
        lines.push(format!("router bgp {asn}"));
        for (address, neighbor) in config.table("BGP_NEIGHBOR") {
            lines.extend(neighbor.text("asn").map(|asn| format!("neighbor {address} remote-as {asn}")));
        }
    }
    lines.join("\n") + "\n"
}

/// The running configuration as SONiC's zebra prints it from 202411 on: with two lines of its own in every VRF.
pub fn with_patched_zebra(running: &str, config: &Config) -> String {
    let vrfs = config.table("VRF").map(|(name, _)| name).chain(config.has_management_vrf().then_some("mgmt"));
    let lines = " ip nht resolve-via-default\n ipv6 nht resolve-via-default\n";
    let blocks: String = vrfs.map(|vrf| format!("vrf {vrf}\n{lines}exit-vrf\n!\n")).collect();
    running.replacen("\nend\n", &format!("\n{blocks}end\n"), 1)
}

/// Returns whether frr.conf is in force.
fn prepare_files(image: Image, config: &Config, with_fpm: bool) -> Result<bool> {
    let file = |name: &str| format!("{CONFIG_FOLDER}/{name}");
    let metadata = |field| config.text("DEVICE_METADATA", "localhost", field);
    let generated = format!("hostname {}\nlog syslog informational\n", metadata("hostname").unwrap_or("sonic"));
    let keep = || {
        let mut text = fs::read_to_string(file("frr.conf")).unwrap_or_default();
        let missing: Vec<_> = FPM_LINES.into_iter().filter(|line| with_fpm && !text.contains(line)).collect();
        missing.into_iter().for_each(|line| text.extend(["\n", line, "\n"]));
        write_file(file("frr.conf"), text).map(|()| true)
    };
    let delete = || anyhow::Ok(remove_if_present(file("frr.conf")).map(|()| false)?);
    let mode = metadata("docker_routing_config_mode");
    let integrated = match mode {
        Some("split") if image.is_edgecore() => keep()?,
        Some("split-unified") if !image.is_202111() => keep()?,
        Some("unified") => write_file(file("frr.conf"), &generated).map(|()| true)?,
        _ => delete()?,
    };
    for daemon_file in ["zebra", "staticd", "bgpd"].map(|daemon| file(&format!("{daemon}.conf"))) {
        if integrated {
            remove_if_present(daemon_file)?;
        } else if mode != Some("split") {
            write_file(daemon_file, &generated)?;
        }
    }
    let negation = if integrated { "" } else { "no " };
    write_file(file("vtysh.conf"), format!("{negation}service integrated-vtysh-config\n"))?;
    Ok(integrated)
}

fn has_fpm_module() -> bool {
    let mut folders = fs::read_dir("/usr/lib").into_iter().flatten().flatten();
    folders.any(|folder| folder.path().join(format!("frr/modules/{FPM_MODULE}.so")).exists())
}

fn running(daemon: &str) -> Option<Pid> {
    let id = fs::read_to_string(format!("/run/frr/{daemon}.pid")).ok()?.trim().parse().ok()?;
    Pid::from_raw(id).filter(|_| Path::new(&format!("/proc/{id}")).exists())
}
