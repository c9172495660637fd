//! A real libvirt daemon for one test, an operator who works on it with `virsh`, and a shell in its guests.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::fs::OFlags;
use tempfile::TempDir;

use super::{Output, path_from};

/// The test guest's volume in the pool `default`.
pub const TEMPLATE: &str = "tiny.qcow2";
const PATIENCE: Duration = Duration::from_secs(180);

pub struct Kvm {
    pub url: String,
    pub image: PathBuf,
    sandbox: Child,
    folder: TempDir,
}

impl Kvm {
    pub fn start() -> Self {
        let image = path_from("GLEBE_TEST_GUEST");
        let folder = TempDir::new().unwrap();
        std::fs::create_dir(folder.path().join("pool")).unwrap();
        std::fs::copy(&image, folder.path().join("pool").join(TEMPLATE)).unwrap();
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/libvirt-sandbox.sh"));
        let mut sandbox = script.arg(folder.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(sandbox.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { url, image, sandbox, folder }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// A process in the daemon's namespaces.
    pub fn pid(&self) -> u32 {
        self.sandbox.id()
    }

    pub fn socket(&self) -> PathBuf {
        self.folder().join("run/libvirt-sock")
    }

    pub fn path(&self, volume: &str) -> String {
        format!("{}/pool/{volume}", self.folder().display())
    }

    /// Several commands may be joined by `;`.
    pub fn try_virsh(&self, commands: &str) -> Output {
        Output::of(Command::new("virsh").args(["--quiet", "--connect", &self.url, commands]).env("LC_ALL", "C.UTF-8"))
    }

    #[track_caller]
    pub fn virsh(&self, commands: &str) -> String {
        self.try_virsh(commands).succeeds().stdout.trim().to_owned()
    }

    /// Runs a command that reads this XML from a file.
    #[track_caller]
    pub fn virsh_with(&self, command: &str, xml: &str) {
        let file = self.folder().join("argument.xml");
        std::fs::write(&file, xml).unwrap();
        self.virsh(&format!("{command} --file {}", file.display()));
    }

    /// The files of the pool `default` other than the template, sorted, each without its random part.
    pub fn volumes(&self) -> Vec<String> {
        let plain = |name: String| match name.split_once('.') {
            Some((stem, suffix)) if stem.len() > 9 && stem.as_bytes()[stem.len() - 9] == b'-' => {
                format!("{}.{suffix}", &stem[..stem.len() - 9])
            }
            _ => name,
        };
        let files = std::fs::read_dir(self.folder().join("pool")).unwrap();
        let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.filter(|name| name != TEMPLATE).map(plain).collect();
        names.sort();
        names
    }

    /// The running guest, once its shell answers.
    #[track_caller]
    pub fn guest(&self, name: &str) -> Guest {
        let path = format!("/proc/{}/root{}", self.pid(), self.virsh(&format!("ttyconsole {name}")));
        let flags = (OFlags::NOCTTY | OFlags::NONBLOCK).bits().cast_signed();
        let guest = Guest(File::options().read(true).write(true).custom_flags(flags).open(path).unwrap());
        let deadline = Instant::now() + PATIENCE;
        // What is typed before the shell runs is lost.
        while guest.try_run("true", Duration::from_secs(1)).is_none() {
            assert!(Instant::now() < deadline, "`{name}` does not boot");
        }
        guest
    }
}

impl Drop for Kvm {
    fn drop(&mut self) {
        // This closes its standard input first, which ends it.
        let _ = self.sandbox.wait();
    }
}

/// A guest's serial port.
pub struct Guest(File);

impl Guest {
    #[track_caller]
    pub fn run(&self, command: &str) -> String {
        self.try_run(command, PATIENCE).unwrap()
    }

    /// Waits until a shell condition holds, since a guest takes a moment to notice a device.
    #[track_caller]
    pub fn await_that(&self, condition: &str) {
        assert!(self.try_run(&format!("until {condition}; do usleep 50000; done"), PATIENCE).is_some(), "{condition}");
    }

    fn try_run(&self, command: &str, limit: Duration) -> Option<String> {
        let (fence, deadline) = (fastrand::u64(..).to_string(), Instant::now() + limit);
        // The quotes keep an echo of the line from looking like its output.
        writeln!(&self.0, "\necho ={fence}''=; {command}; echo ={fence}''=").ok()?;
        let (fence, mut heard) = (format!("={fence}="), Vec::new());
        while Instant::now() < deadline {
            let _would_block = (&self.0).read_to_end(&mut heard);
            if let [_, output, _] = String::from_utf8_lossy(&heard).split(&fence).collect::<Vec<_>>()[..] {
                return Some(output.trim().replace('\r', ""));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        None
    }
}
