//! Leads a switch's loopback port to the hub, which connects to the switch from inside the management network.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use tokio::io::{AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream, UnixStream};

use crate::fabric::SwitchFaults;
use crate::fabric::topology::Switch;
use crate::serve::ACCEPT_PAUSE;

pub async fn serve(listener: TcpListener, switch: &'static Switch, hub: PathBuf, faults: SwitchFaults) {
    loop {
        let Ok((client, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let (hub, faults) = (hub.clone(), faults.clone());
        tokio::spawn(async move {
            tokio::select! {
                biased;
                () = faults.outage(switch.name) => {}
                // How a connection ended is the client's business.
                _ = relay(client, switch, &hub) => {}
            }
        });
    }
}

async fn relay(mut client: TcpStream, switch: &Switch, hub: &Path) -> Result<()> {
    // The password is public and sudo is real, so the port must not serve the machine's other users.
    let sockets = tokio::fs::read_to_string("/proc/net/tcp").await?;
    let owner = socket_owner(&sockets, client.peer_addr()?, client.local_addr()?);
    ensure!(owner.is_some_and(|owner| owner == 0 || owner == rustix::process::geteuid().as_raw()), "another user");

    client.set_nodelay(true)?;
    let mut hub = UnixStream::connect(hub).await?;
    hub.write_u8(switch.number).await?;
    copy_bidirectional(&mut client, &mut hub).await?;
    Ok(())
}

/// The user who holds the open connection `from` one address `to` another, by the kernel's table of sockets.
fn socket_owner(table: &str, from: SocketAddr, to: SocketAddr) -> Option<u32> {
    const ESTABLISHED: &str = "01";
    let spelt = |address| match address {
        SocketAddr::V4(address) => format!("{:08X}:{:04X}", u32::from_ne_bytes(address.ip().octets()), address.port()),
        SocketAddr::V6(_) => String::new(),
    };
    let (from, to) = (spelt(from), spelt(to));
    table.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, remote, ESTABLISHED, _, _, _, user, ..] if local == from && remote == to => user.parse().ok(),
        _ => None,
    })
}
