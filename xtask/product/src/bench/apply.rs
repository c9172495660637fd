//! Times an apply with nothing to change: Glebe, the playbook in bench/, and `ssh` merely reading the switches.
//!
//! Invariant: the playbook alone configures the lab. That Glebe then finds nothing to change shows that both do the
//! same job.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::lab::Lab;
use super::measure::{Times, output};
use super::score::{Goal, Score};
use super::{glebe, isolated};

/// The lab's inventory has no ACL, which would spare Glebe one of the three comparisons.
const ACL: &str = "cacl:\n  - {protocol: tcp, port: 9100, source: 192.168.10.0/24}\n";
const READ: &str = "sonic-cfggen -d --print-data && vtysh -c \"show running-config\" && iptables -w -S";

pub fn run(ansible: &Path, runs: u8) -> Result<Vec<Score>> {
    let (lab, home) = (Lab::up()?, Home(TempDir::with_prefix_in("glebe", "/tmp")?));
    let group_vars = lab.inventory.with_file_name("group_vars");
    fs::create_dir_all(&group_vars)?;
    fs::write(group_vars.join("network.yml"), ACL)?;

    let mut playbook = isolated(ansible.join("ansible-playbook"), home.0.path());
    playbook.arg(crate::root().join("bench/deploy.yml")).arg("-i").arg(&lab.inventory);
    playbook.env("ANSIBLE_SSH_CONTROL_PATH_DIR", home.0.path().join(SOCKETS));
    let mut apply = isolated(glebe(), home.0.path());
    apply.args(["fabric", "apply", "-i"]).arg(&lab.inventory);
    output(&mut playbook)?;
    lab.await_traffic()?;

    let (switches, needs_sudo) = (lab.ports.len(), lab.needs_sudo()?);
    let mut round = |[theirs, ours, floor]: &mut [Times; 3]| {
        expect_no_change(&theirs.record(|| output(&mut playbook))?, switches)?;
        expect_no_change(&ours.record(|| output(&mut apply))?, switches)?;
        floor.record(|| lab.ssh(READ, needs_sudo))
    };
    let (mut warm_up, mut times) = Default::default();
    round(&mut warm_up)?;
    (0..runs).try_for_each(|_| round(&mut times))?;

    println!("An apply with nothing to change on {switches} switches, {runs} runs:\n");
    println!("| Tool | Median | Range | Speed |\n|---|---|---|---|");
    for (name, its) in ["`ansible-playbook`", "`glebe fabric apply`", "`ssh`, only reading"].iter().zip(&times) {
        println!("| {name} | {its} | {:.0}× |", times[0].median() / its.median());
    }
    Ok(vec![Score::new(
        "Fabric apply: times as fast as a playbook",
        "emulated switches",
        times[0].median() / times[1].median(),
        Goal::AtLeast(25.0),
    )])
}

/// Both tools end with a line for each switch that counts its changes.
fn expect_no_change(report: &str, switches: usize) -> Result<()> {
    ensure!(report.matches(" changed=0 ").count() == switches, "there was something to change:\n{report}");
    Ok(())
}

const SOCKETS: &str = "sockets";

/// Where the tools keep their files. It is in /tmp, because the path of a socket must be short.
struct Home(TempDir);

impl Drop for Home {
    /// Ends the connections that Ansible left open.
    fn drop(&mut self) {
        for socket in fs::read_dir(self.0.path().join(SOCKETS)).into_iter().flatten().flatten() {
            let _ = Command::new("ssh").args(["-F", "none", "-O", "exit", "-S"]).arg(socket.path()).arg("lab").output();
        }
    }
}
