//! The fabric as the lab's background process sees it: one child process, and the sockets that lead to it.

mod exec;
mod forward;
mod inventory;
mod keys;
mod machine;
mod monitor;

use std::fs::{self, DirBuilder, File};
use std::net::Ipv4Addr;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::{TcpListener, UnixListener};
use tokio::process::{Child, ChildStdin, Command};
use tokio::task::JoinSet;

pub use self::exec::command_on;
pub use self::machine::check_machine;
use super::inside::{self, HUB, NODE};
use super::layout::{self, Facts, Layout};
use super::process::{SYSTEM_PATH, set_mode};
use super::topology::{PASSWORD, SWITCHES, Switch, USER};
use super::{Image, SwitchFaults};
use crate::Journal;

/// A switch and the loopback port of its SSH server.
type Forward = (&'static Switch, u16);

/// A running fabric. Dropping it ends it; [`stop`](Self::stop) also waits for that.
pub struct Fabric {
    hub: Child,
    /// The hub ends when this closes, as it does however this process ends.
    lifeline: Option<ChildStdin>,
    summary: Value,
    _servers: JoinSet<()>,
    _folder: File,
}

impl Fabric {
    /// Starts a fabric whose files are in the folder `lab`, and returns when every switch accepts logins.
    pub async fn start(lab: &Path, image: Image, journal: Journal, faults: SwitchFaults) -> Result<Self> {
        check_machine()?;
        let (layout, rootless) = (Layout::of(lab), !rustix::process::geteuid().is_root());
        prepare_folder(&layout).with_context(|| format!("cannot prepare {}", layout.private.display()))?;

        // A socket's path has at most 107 bytes, which a lab's folder may well exceed.
        let folder = File::open(&layout.private)?;
        let short_path = PathBuf::from(format!("/proc/self/fd/{}", folder.as_raw_fd()));
        let monitor_socket = short_path.join(layout::SHARED).join(layout::MONITOR_SOCKET);
        let mut servers = JoinSet::new();
        servers.spawn(monitor::serve(UnixListener::bind(&monitor_socket)?, journal, faults.clone()));
        set_mode(&monitor_socket, 0o666)?;

        let mut forwards = Vec::new();
        for switch in &SWITCHES {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
            forwards.push((switch, listener.local_addr()?.port()));
            servers.spawn(forward::serve(listener, switch, short_path.join(layout::MANAGEMENT_SOCKET), faults.clone()));
        }
        keys::make(&layout, &forwards)?;
        inventory::write(&layout, image, &forwards, rootless)?;

        let mut hub = start_hub(&layout, image, rootless).await?;
        let facts = layout::read_json(layout.private.join(layout::SHARED).join(layout::FACTS))?;
        let summary = summarise(&layout, &forwards, facts);
        Ok(Self { lifeline: hub.stdin.take(), hub, summary, _servers: servers, _folder: folder })
    }

    /// How to reach it, and what it can do on this machine.
    pub fn summary(&self) -> &Value {
        &self.summary
    }

    /// Ends every process of the fabric.
    pub async fn stop(mut self) {
        self.lifeline = None;
        // Waiting fails only for a child that is gone.
        let _ = self.hub.wait().await;
    }
}

fn prepare_folder(layout: &Layout) -> Result<()> {
    layout.remove()?;
    DirBuilder::new().mode(0o700).create(&layout.private)?;
    let binary = std::env::current_exe()?;
    [HUB, NODE].into_iter().try_for_each(|name| symlink(&binary, layout.private.join(name)))?;
    fs::create_dir(layout.private.join(layout::SHARED))?;
    set_mode(layout.private.join(layout::SHARED), 0o755)
}

async fn start_hub(layout: &Layout, image: Image, rootless: bool) -> Result<Child> {
    // sshd cannot drop privileges as the root of a namespace with one user, so the user stays who they are.
    let user_namespace: &[&str] = if rootless { &["--user", "--map-current-user", "--keep-caps"] } else { &[] };
    let log = layout.private.join(layout::LOG);
    let mut command = Command::from(inside::in_new_namespaces(user_namespace, HUB, &image.to_string()));
    command.current_dir(&layout.private).env_clear().env("PATH", SYSTEM_PATH);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(&log)?);
    let mut hub = command.spawn().context("cannot start unshare")?;
    let stdout = hub.stdout.take().context("the hub has no stdout")?;
    if BufReader::new(stdout).lines().next_line().await?.is_none() {
        hub.wait().await?;
        bail!("the switches did not start: {}", fs::read_to_string(log)?.trim());
    }
    Ok(hub)
}

fn summarise(layout: &Layout, forwards: &[Forward], facts: Facts) -> Value {
    json!({
        "image": facts.image.to_string(),
        "inventory": layout.hosts_file().to_string_lossy(),
        "user": USER,
        "password": (!facts.rootless).then_some(PASSWORD),
        "key_file": layout.private.join(layout::USER_KEY).to_string_lossy(),
        "known_hosts": layout.known_hosts().to_string_lossy(),
        "ports": Value::from_iter(forwards.iter().map(|(switch, port)| (switch.name, *port))),
        "vlan_tags": facts.kernel.vlan_tags,
        "vrfs": facts.kernel.vrfs,
    })
}
