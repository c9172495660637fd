//! The lab's outermost namespaces: the management network, the cables, and the controller's place.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;

use super::{NODE, in_new_namespaces, mount, outer_process_id};
use crate::fabric::Image;
use crate::fabric::layout::{self, Facts, Kernel, Processes};
use crate::fabric::process::{NODE_PATH, Run, command, ip, say, write_file};
use crate::fabric::topology::{self, CONTROLLER, CONTROLLER_ADDRESS, SERVERS, SWITCHES};

const BRIDGE: &str = "management";
/// A client cannot tell that its connection to the loopback port led nowhere until that is closed.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// The argument is the image. Prints a line when all is up, and ends with its stdin.
pub fn run(arguments: &[String]) -> Result<u8> {
    let image = Image::from_str(arguments.first().context("no image")?, false).map_err(|reason| anyhow!(reason))?;
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(0);
    });
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    ip(&[
        "link set lo up".to_owned(),
        format!("link add name {BRIDGE} up type bridge"),
        format!("address add {CONTROLLER_ADDRESS}/24 dev {BRIDGE}"),
    ])?;
    let facts = Facts { image, rootless: !rustix::process::geteuid().is_root(), kernel: probe_kernel() };
    write_file(Path::new(layout::SHARED).join(layout::FACTS), serde_json::to_vec(&facts)?)?;

    let names = SWITCHES.iter().map(|switch| switch.name).chain(SERVERS);
    let mut nodes = names.map(Node::spawn).collect::<Result<Vec<_>>>()?;
    let mut processes = Processes::from([(CONTROLLER.to_owned(), outer_process_id()?)]);
    for node in &mut nodes {
        processes.insert(node.name.to_owned(), node.next_line()?.parse()?);
    }
    cable(&processes)?;
    nodes.iter_mut().try_for_each(Node::boot)?;
    // OpenSSH finds a user's home in /etc/passwd, so the controller knows the switches machine-wide.
    mount::empty("/etc/ssh", 0o755)?;
    fs::copy(Path::new(layout::CONTROLLER_HOME).join(".ssh/known_hosts"), "/etc/ssh/ssh_known_hosts")?;
    nodes.iter_mut().try_for_each(|node| node.next_line().map(drop))?;
    write_file(layout::PROCESSES, serde_json::to_vec(&processes)?)?;

    let listener = UnixListener::bind(layout::MANAGEMENT_SOCKET)?;
    say("ready");
    for client in listener.incoming() {
        let client = client?;
        thread::spawn(|| relay(client));
    }
    Ok(0)
}

fn probe_kernel() -> Kernel {
    let can_make = |kind: &str| ip(&[format!("link add name probe {kind}"), "link del probe".to_owned()]).is_ok();
    Kernel {
        vlan_tags: can_make(&format!("link {BRIDGE} type vlan id 2")),
        vrfs: can_make("type vrf table 2"),
        nftables: command("iptables-nft -N probe").run().is_ok(),
    }
}

struct Node {
    name: &'static str,
    child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Node {
    fn spawn(name: &'static str) -> Result<Self> {
        let mut child = in_new_namespaces(&[], NODE, name)
            .env("PATH", NODE_PATH)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let stdout = BufReader::new(child.stdout.take().context("no stdout")?);
        Ok(Self { name, child, stdout })
    }

    fn boot(&mut self) -> Result<()> {
        Ok(writeln!(self.child.stdin.as_mut().context("no stdin")?, "boot")?)
    }

    fn next_line(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure!(self.stdout.read_line(&mut line)? > 0, "{} has ended", self.name);
        Ok(line.trim().to_owned())
    }
}

/// `/proc` is the machine's here, so a node is named by the id that the machine gives it.
fn cable(processes: &Processes) -> Result<()> {
    let end = |(name, port): topology::Socket| {
        anyhow::Ok(format!("name {port} netns /proc/{}/ns/net", processes.get(name).context("no such node")?))
    };
    let mut lines = Vec::new();
    for switch in &SWITCHES {
        let far_end = end((switch.name, "eth0"))?;
        lines.push(format!("link add name {} master {BRIDGE} up type veth peer {far_end}", switch.name));
    }
    for [one, other] in topology::cables() {
        lines.push(format!("link add {} type veth peer {}", end(one)?, end(other)?));
    }
    ip(&lines)
}

/// Connects a client, whose first byte names a switch, to the address that the switch had at the start.
fn relay(mut client: UnixStream) -> Result<()> {
    let mut number = [0];
    client.read_exact(&mut number)?;
    let switch = SWITCHES.iter().find(|switch| [switch.number] == number).context("no such switch")?;
    let server = TcpStream::connect_timeout(&SocketAddr::from((switch.address(), 22)), CONNECT_TIMEOUT)?;
    server.set_nodelay(true)?;
    thread::scope(|scope| {
        scope.spawn(|| (io::copy(&mut &client, &mut &server), server.shutdown(Shutdown::Both)));
        scope.spawn(|| (io::copy(&mut &server, &mut &client), client.shutdown(Shutdown::Both)));
    });
    Ok(())
}
