//! A lab as a background process: bringing it up, reaching it through its folder, and taking it down.
//!
//! Invariant: a lab is up exactly while a process holds the lock on its folder's pid file. The system drops that lock
//! however the process ends, so nothing has to trust, or signal, a recorded process id.

mod control;
mod folder;
mod notice;

use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::str::FromStr;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::time::{Instant, sleep, timeout};

pub use control::Control;
pub use folder::Folder;

use self::notice::Notice;
use crate::fabric::{Fabric, Image, SwitchFaults};
use crate::ovirt::{self, Engine};
use crate::ucloud::{self, Cloud};
use crate::{Faults, Journal, zones};

const READY: &str = "ready";
/// A fabric needs seconds, but about a minute under user-mode-linux on a busy machine.
const START_TIMEOUT: Duration = Duration::from_secs(300);
const STOP_TIMEOUT: Duration = Duration::from_secs(15);
const STOP_POLL: Duration = Duration::from_millis(10);
const FOLDER_POLL: Duration = Duration::from_secs(1);

/// Why a lab command failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The folder's lab is running.
    #[error("a lab is already up in {0}; `glebe lab down` stops it")]
    AlreadyUp(PathBuf),
    /// The folder has no running lab.
    #[error("no lab is up in {0}; `glebe lab up` starts one")]
    NotUp(PathBuf),
    /// The lab would have to overwrite somebody else's file.
    #[error("{0} was not made by the lab; move it, or choose another folder with --dir")]
    ForeignFile(PathBuf),
    /// A file operation failed.
    #[error("cannot use {path}")]
    File {
        /// The file or folder.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// The process or one of its servers could not be started.
    #[error("cannot start the lab")]
    Start(#[source] io::Error),
    /// The fabric could not be started.
    #[error(transparent)]
    Fabric(anyhow::Error),
    /// The zones could not be started.
    #[error("cannot start the zones")]
    Zones(#[source] anyhow::Error),
    /// The process is there, but its control endpoint failed.
    #[error("the lab does not answer; its process id is in {pid_file}")]
    Unreachable {
        /// Where to find the process id.
        pid_file: PathBuf,
        /// The cause.
        source: reqwest::Error,
    },
    /// The process agreed to end, but did not.
    #[error("the lab did not stop in time; its process id is in {0}")]
    StillUp(PathBuf),
}

/// An emulated platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// An oVirt engine.
    Ovirt,
    /// SONiC switches and their servers.
    Fabric,
    /// A root zone with two children, each on an engine of its own.
    Zones,
    /// An account of UCloud.
    Ucloud,
}

/// The parts to start.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// The engine, whose journal and faults are replaced by the lab's.
    pub ovirt: Option<ovirt::Options>,
    /// The image of the fabric's switches.
    pub fabric: Option<Image>,
    /// The engines of the zones, likewise.
    pub zones: Option<ovirt::Options>,
    /// The cloud, likewise.
    pub ucloud: Option<ucloud::Options>,
}

impl FromStr for Part {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "ovirt" => Ok(Self::Ovirt),
            "fabric" => Ok(Self::Fabric),
            "zones" => Ok(Self::Zones),
            "ucloud" => Ok(Self::Ucloud),
            _ => Err("there is no such part; the parts are: ovirt, fabric, zones, ucloud"),
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Ovirt => "ovirt",
            Self::Fabric => "fabric",
            Self::Zones => "zones",
            Self::Ucloud => "ucloud",
        })
    }
}

/// Runs `server`, a command that calls [`serve`] for `folder`, in the background, and returns once it is ready.
pub async fn up(folder: &Folder, mut server: Command) -> Result<(), Error> {
    folder.check_vacant()?;
    // It inherits no stream, so `$(glebe lab up)` returns; in a group of its own, a later Ctrl-C does not reach it.
    server.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    #[cfg(unix)]
    server.process_group(0);
    let mut child = server.spawn().map_err(Error::Start)?;
    let stdout = child.stdout.take().ok_or_else(|| Error::Start(io::ErrorKind::BrokenPipe.into()))?;
    match timeout(START_TIMEOUT, BufReader::new(stdout).lines().next_line()).await {
        Ok(Ok(Some(line))) if line == READY => Ok(()),
        Ok(_) => {
            let output = child.wait_with_output().await.map_err(Error::Start)?;
            let complaint = String::from_utf8_lossy(&output.stderr);
            Err(Error::Start(io::Error::other(format!("its process ended ({}): {}", output.status, complaint.trim()))))
        }
        Err(elapsed) => {
            child.kill().await.map_err(Error::Start)?;
            Err(Error::Start(elapsed.into()))
        }
    }
}

/// Is the lab: serves until [`down`] is called or the folder is deleted. Says so on `ready` once clients can connect.
pub async fn serve(folder: &Folder, contents: Contents, mut ready: impl Write) -> Result<(), Error> {
    if contents.fabric.is_some() {
        folder.check_vacant_for_fabric()?;
    }
    if contents.zones.is_some() {
        folder.check_vacant_for_zones()?;
    }
    let claim = folder.claim()?;
    let endpoint = control::Endpoint::bind().await.map_err(Error::Start)?;
    let (journal, faults, switch_faults) = (Journal::default(), Faults::default(), SwitchFaults::default());
    let shared = |options| ovirt::Options { journal: journal.clone(), faults: faults.clone(), ..options };
    let (mut notice, mut engines, mut zones) = (Notice::new(folder), Vec::new(), Vec::new());
    if let Some(options) = contents.ovirt {
        let engine = Engine::start(shared(options)).await.map_err(Error::Start)?;
        notice.add_engine(&engine.access())?;
        engines.push(engine);
    }
    if let Some(options) = contents.zones {
        let (place, own) =
            (claim.make_zones_folder()?, zones::start_engines(&shared(options)).await.map_err(Error::Start)?);
        notice.add_zone_engines(&own.iter().map(Engine::access).collect::<Vec<_>>())?;
        zones = zones::start(&place, &folder.config_file()).await.map_err(Error::Zones)?;
        notice.add_zones(&zones);
        engines.extend(own);
    }
    let mut clouds = Vec::new();
    if let Some(options) = contents.ucloud {
        let options = ucloud::Options { journal: journal.clone(), faults: faults.clone(), ..options };
        clouds.push(Cloud::start(options).await.map_err(Error::Start)?);
    }
    clouds.iter().for_each(|cloud| notice.add_cloud(&cloud.access()));
    let mut fabric = None;
    if let Some(image) = contents.fabric {
        let started = Fabric::start(folder.path(), image, journal.clone(), switch_faults.clone()).await;
        fabric = Some(started.map_err(Error::Fabric)?);
    }
    notice.publish(&endpoint.address, fabric.as_ref().map(Fabric::summary))?;
    writeln!(ready, "{READY}").and_then(|()| ready.flush()).map_err(Error::Start)?;
    let outcome = tokio::select! {
        ended = endpoint.serve(journal, faults, switch_faults, engines) => ended.map_err(Error::Start),
        // Without its folder nobody could stop this process any more.
        () = async { while claim.is_intact() { sleep(FOLDER_POLL).await } } => Ok(()),
    };
    // The claim goes last, so that `down` returns only when every process has ended.
    if let Some(fabric) = fabric {
        fabric.stop().await;
    }
    for zone in zones {
        zone.stop().await;
    }
    outcome
}

/// Stops the folder's lab and removes its files. Returns whether one was running.
pub async fn down(folder: &Folder) -> Result<bool, Error> {
    let was_up = folder.is_up()?;
    if was_up {
        let asked = Control::of(folder)?.shut_down().await;
        let deadline = Instant::now() + STOP_TIMEOUT;
        // The process may well end before its reply is out, so a failed request counts only if it stays.
        while folder.is_up()? {
            if Instant::now() >= deadline {
                return asked.and(Err(Error::StillUp(folder.pid_file())));
            }
            sleep(STOP_POLL).await;
        }
    }
    folder.clean().map(|()| was_up)
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::File { path: path.to_owned(), source }
}
