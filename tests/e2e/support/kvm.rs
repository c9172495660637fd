//! Real libvirt daemons for one test, an operator who works on them with `virsh`, and a shell in their guests.

use std::fs::File;
use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::fs::OFlags;
use tempfile::TempDir;

use super::{Output, path_from};

/// The test guest's volume in the pool `default`.
pub const TEMPLATE: &str = "tiny.qcow2";
const PATIENCE: Duration = Duration::from_secs(180);

/// One host.
pub struct Kvm {
    pub url: String,
    pub image: PathBuf,
    /// Its name in a cluster, or nothing.
    pub name: &'static str,
    sandbox: Arc<Sandbox>,
}

struct Sandbox {
    script: Mutex<(Child, Lines<BufReader<ChildStdout>>)>,
    folder: TempDir,
}

impl Kvm {
    pub fn start() -> Self {
        let [host] = Self::cluster([""]);
        host
    }

    /// Each has the template in its own pool `default`, and all have the empty pool `shared`.
    pub fn cluster<const N: usize>(names: [&'static str; N]) -> [Self; N] {
        let (image, folder) = (path_from("GLEBE_TEST_GUEST"), TempDir::new().unwrap());
        for pool in names.map(|name| folder.path().join(name).join("pool")) {
            std::fs::create_dir_all(&pool).unwrap();
            std::fs::copy(&image, pool.join(TEMPLATE)).unwrap();
        }
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/libvirt-sandbox.sh"));
        script.arg(folder.path()).args(names.iter().filter(|name| !name.is_empty()));
        let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let urls = names.map(|name| (name, lines.next().unwrap().unwrap()));
        let sandbox = Arc::new(Sandbox { script: Mutex::new((child, lines)), folder });
        urls.map(|(name, url)| Self { url, image: image.clone(), name, sandbox: Arc::clone(&sandbox) })
    }

    /// Runs a shell command on a host of a cluster.
    #[track_caller]
    pub fn shell(&self, command: &str) {
        let (child, lines) = &mut *self.sandbox.script.lock().unwrap();
        writeln!(child.stdin.as_ref().unwrap(), "{} {command}", self.name).unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), "0", "{command}");
    }

    pub fn kill_daemon(&self) {
        self.shell("pid=$(cat /run/libvirtd.pid); kill -9 $pid; while [ -e /proc/$pid ]; do sleep 0.02; done");
    }

    pub fn start_daemon(&self) {
        self.shell("libvirtd & until virsh -q -c qemu:///system list &>/dev/null; do sleep 0.05; done");
    }

    pub fn folder(&self) -> &Path {
        self.sandbox.folder.path()
    }

    /// A process in the daemon's namespaces.
    pub fn pid(&self) -> u32 {
        self.sandbox.script.lock().unwrap().0.id()
    }

    pub fn socket(&self) -> PathBuf {
        self.folder().join(self.name).join("run/libvirt-sock")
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
        let files = std::fs::read_dir(self.folder().join(self.name).join("pool")).unwrap();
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

impl Drop for Sandbox {
    fn drop(&mut self) {
        // This closes its standard input first, which ends it.
        let _ = self.script.get_mut().unwrap_or_else(|poisoned| poisoned.into_inner()).0.wait();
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

    /// From now on it numbers the sectors of its second disk. Returns which boot this is.
    pub fn start_counting(&self) -> String {
        let write = "echo $n | dd of=/dev/vdb bs=512 seek=$n conv=sync,fsync 2>/dev/null";
        let note = "echo $n >/next; mv /next /count";
        self.run(&format!("(n=1; while {write}; do {note}; n=$((n+1)); usleep 100000; done >/dev/null &)"));
        self.await_that("[ -e /count ]");
        self.boot()
    }

    /// Requires that it has counted without a break since that boot, and that the disk has every number.
    #[track_caller]
    pub fn assert_counts(&self, boot: &str) {
        self.run("n=$(cat /count)");
        self.await_that("[ $(cat /count) != $n ]");
        let stored = "dd if=/dev/vdb bs=512 skip=1 count=$n iflag=direct 2>/dev/null | tr -d '\\0' | md5sum";
        assert_eq!((self.boot(), self.run(stored)), (boot.into(), self.run("seq $n | md5sum")));
    }

    pub fn boot(&self) -> String {
        self.run("cat /proc/sys/kernel/random/boot_id")
    }

    fn try_run(&self, command: &str, limit: Duration) -> Option<String> {
        let (fence, deadline) = (fastrand::u64(..).to_string(), Instant::now() + limit);
        // The variable keeps an echo of the line from looking like its output. A quote would stay open if input were lost.
        writeln!(&self.0, "\necho ={fence}$empty=; {command}; echo ={fence}$empty=").ok()?;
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
