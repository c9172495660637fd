//! Reaches a daemon, by its socket or through `ssh`, and logs in.

use std::io::{self, ErrorKind as Io};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use glebe_core::{Error, ErrorKind, Result};
use tokio::net::UnixStream;
use tokio::process::Command;

use super::address::{Address, Ssh};
use super::connection::Connection;
use super::procedures::{AUTH_LIST, AUTH_POLKIT, OPEN, encoded};

/// The socket of the modular daemon, and that of the monolithic one.
const SOCKETS: [&str; 2] = ["virtqemud-sock", "libvirt-sock"];
const NO_AUTHENTICATION: u32 = 0;
const POLKIT: u32 = 2;

pub(super) const PERMISSION: &str =
    "Add the user to the group `libvirt` and log in again, or use qemu:///session, which needs no rights.";

pub(super) async fn dial(address: &Address) -> Result<Connection> {
    let connection = match &address.ssh {
        Some(ssh) => through_ssh(address, ssh)?,
        None => {
            let (reader, writer) = local(address).await?.into_split();
            Connection::new(reader, writer, None)
        }
    };
    match log_in(&connection, address).await {
        Ok(()) => Ok(connection),
        Err(error) if error.kind().is_transport() => {
            let reason = connection.last_words().await.unwrap_or_else(|| error.chain());
            let error = Error::new(ErrorKind::Unreachable, format!("cannot reach libvirt at {address}: {reason}"));
            Err(match &address.ssh {
                Some(ssh) => error.with_hint(format!(
                    "`ssh {}` must work without a question, and that host needs a running libvirt 6.9 or later with \
                     its `virt-ssh-helper`.",
                    ssh.host
                )),
                None => error,
            })
        }
        Err(error) => Err(error),
    }
}

async fn log_in(connection: &Connection, address: &Address) -> Result<()> {
    let methods: Vec<u32> = connection.call(AUTH_LIST, &[]).await?;
    match methods.first().copied() {
        None | Some(NO_AUTHENTICATION) => {}
        Some(POLKIT) => connection.call(AUTH_POLKIT, &[]).await?,
        Some(_) => {
            let error = Error::refused(format!("libvirt at {address} asks for a SASL login, which is not supported"));
            return Err(error.with_hint("Set its `auth_unix_rw` to `polkit` or `none`."));
        }
    }
    connection.call(OPEN, &encoded(&[&Some(address.driver()), &0_u32])).await
}

async fn local(address: &Address) -> Result<UnixStream> {
    let paths = match &address.socket {
        Some(path) => vec![path.into()],
        None => SOCKETS.map(|name| runtime_folder(address.is_session).join(name)).to_vec(),
    };
    let mut connected = first_that_listens(&paths).await;
    if address.is_session && address.socket.is_none() && connected.as_ref().is_err_and(|(_, error)| is_down(error)) {
        start_session().await?;
        connected = first_that_listens(&paths).await;
    }
    connected.map_err(|(path, error)| {
        let path = path.display();
        if error.kind() == Io::PermissionDenied {
            Error::refused(format!("permission to use libvirt's socket {path} is denied")).with_hint(PERMISSION)
        } else if is_down(&error) {
            Error::new(ErrorKind::Unreachable, format!("libvirt's daemon is not running: nothing listens at {path}"))
                .with_hint("Install libvirt, and start it with `systemctl start libvirtd` (or `virtqemud`).")
        } else {
            Error::new(ErrorKind::Unreachable, format!("cannot reach libvirt at {path}")).caused_by(error)
        }
    })
}

fn is_down(error: &io::Error) -> bool {
    matches!(error.kind(), Io::NotFound | Io::ConnectionRefused)
}

async fn first_that_listens(paths: &[PathBuf]) -> std::result::Result<UnixStream, (&Path, io::Error)> {
    let mut failure = (Path::new(""), Io::NotFound.into());
    for path in paths {
        match UnixStream::connect(path).await {
            Err(error) if is_down(&error) => failure = (path, error),
            other => return other.map_err(|error| (path.as_path(), error)),
        }
    }
    Err(failure)
}

fn runtime_folder(is_session: bool) -> PathBuf {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let own = || variable("XDG_RUNTIME_DIR").or_else(|| variable("XDG_CACHE_HOME"));
    let cache = || std::env::home_dir().unwrap_or_default().join(".cache");
    if is_session { own().unwrap_or_else(cache) } else { "/run".into() }.join("libvirt")
}

/// A user's daemon runs only on demand. `virsh` knows which program that is on this system, and how to start it.
async fn start_session() -> Result<()> {
    let mut virsh = Command::new("virsh");
    virsh.args(["--connect", "qemu:///session", "uri"]).stdin(Stdio::null()).kill_on_drop(true);
    let cannot = |reason: &str| Error::failed(format!("cannot start libvirt's daemon for this user: {reason}"));
    match virsh.output().await {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(cannot(&String::from_utf8_lossy(&output.stderr).trim().replace('\n', " "))),
        Err(error) if error.kind() == Io::NotFound => Err(cannot("`virsh` is not installed")
            .with_hint("Install libvirt: on Debian, the packages libvirt-clients and libvirt-daemon-system.")),
        Err(error) => Err(cannot("`virsh` does not run").caused_by(error)),
    }
}

fn through_ssh(address: &Address, ssh: &Ssh) -> Result<Connection> {
    let relay = match &address.socket {
        Some(socket) => vec!["nc", "-U", socket],
        None => vec!["virt-ssh-helper", address.driver()],
    };
    let relay = shlex::try_join(relay).map_err(|error| Error::invalid("`socket` is no path").caused_by(error))?;
    let mut command = Command::new(&ssh.program);
    command.args(["-T", "-e", "none", "-oBatchMode=yes", "-oConnectTimeout=20", "-oServerAliveInterval=15"]);
    command.args((!ssh.verifies_host).then_some("-oStrictHostKeyChecking=no"));
    let options =
        [("-l", ssh.user.clone()), ("-p", ssh.port.map(|port| port.to_string())), ("-i", ssh.key_file.clone())];
    command.args(options.into_iter().filter_map(|(option, value)| Some([option.into(), value?])).flatten());
    command.args(["--", &ssh.host, &relay]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // In a group of its own, Ctrl-C does not cut off a write in flight.
    let mut child = command.process_group(0).kill_on_drop(true).spawn().map_err(|error| {
        Error::failed(format!("cannot run `{}`", ssh.program)).caused_by(error).with_hint("Install OpenSSH's client.")
    })?;
    let pipes = child.stdout.take().zip(child.stdin.take());
    let (reader, writer) = pipes.ok_or_else(|| Error::failed("`ssh` has no pipes"))?;
    Ok(Connection::new(reader, writer, Some(child)))
}
