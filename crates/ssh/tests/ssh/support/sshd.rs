//! A real `sshd`, started for each connection as inetd would, so that no port is ever guessed.
//!
//! Under root it runs in a mount namespace with its own users, PAM rules and sudoers. Otherwise it serves the present user.

use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use glebe_ssh::{Agent, Target};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::{make_key, output_of, public_key, tool};

/// That of every user in the namespace.
pub const PASSWORD: &str = "s3cret pa'ss";
const PASSWORD_HASH: &str =
    "$6$glebetest$1DJ.Fg10Az2p6xz3f7WG2ZOtU2gImlGj/rzXxq8.4a5TqoAW8wPbImG3CStHQahCGQS9sMQrYJrdogSuS6LPx/";

/// `admin` gives sudo a password, `trusted` need not, and `guest` may run only `true` with it.
const USERS: [(&str, u32, &str); 5] = [
    ("root", 0, "/bin/sh"),
    ("admin", 61001, "/bin/bash"),
    ("trusted", 61002, "/bin/sh"),
    ("guest", 61003, "/bin/sh"),
    ("locked", 61004, "/usr/sbin/nologin"),
];
const SUDOERS: &str = "Defaults env_reset, !fqdn, !lecture, !syslog, !mail_no_user, secure_path=/bin:/usr/bin
admin ALL=(ALL) ALL
trusted ALL=(ALL) NOPASSWD: ALL
guest ALL=(ALL) /bin/true
";
const PAM_RULES: &str = "auth required pam_unix.so nodelay
account required pam_permit.so
session required pam_permit.so
";
const ENTER_NAMESPACE: &str = r#"set -e
mount -n -t tmpfs -o mode=755 tmpfs /run
mkdir /run/sshd
for name in passwd shadow group sudoers pam.d; do
    [ ! -e "/etc/$name" ] || mount -n --bind "etc/$name" "/etc/$name"
done
exec "$@""#;

static USER: LazyLock<String> = LazyLock::new(|| output_of(Command::new("id").arg("-un")));
static HAS_NAMESPACES: LazyLock<bool> = LazyLock::new(|| {
    *USER == "root" && Command::new("unshare").args(["-m", "true"]).output().is_ok_and(|output| output.status.success())
});

pub struct Sshd {
    pub port: u16,
    program: PathBuf,
    connections: Arc<AtomicUsize>,
    listeners: JoinSet<()>,
    folder: TempDir,
}

impl Sshd {
    /// A server that knows the key `key` and shows the key `host_key`. `config` overrides its other settings.
    pub async fn start(config: &str) -> Self {
        let program = tool("sshd");
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
        let mut sshd = Self { port: 0, program, connections: Arc::default(), listeners: JoinSet::new(), folder };
        sshd.configure(config);
        sshd.write_accounts();
        sshd.authorize(&sshd.make_key("key", &[]));
        sshd.port = sshd.listen("127.0.0.1", 0).await;
        let host_key = public_key(&sshd.make_key("host_key", &[]));
        sshd.write("client/.ssh/known_hosts", &format!("{} {host_key}\n", sshd.known_as()));
        sshd
    }

    /// A server that also has the users above.
    pub async fn with_users(config: &str) -> Self {
        assert!(*HAS_NAMESPACES, "this test needs root and a mount namespace");
        Self::start(&format!("{config}\nUsePAM yes\nPasswordAuthentication yes")).await
    }

    /// Replaces the settings, from the next connection on.
    pub fn configure(&self, config: &str) {
        let folder = self.folder.path().display();
        let defaults = format!(
            "HostKey {folder}/host_key\nAuthorizedKeysFile {folder}/authorized_keys\nSetEnv HOME={folder}/home\n\
             StrictModes no\nPermitUserRC no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n\
             LogLevel VERBOSE"
        );
        self.write("sshd_config", &format!("{config}\n{defaults}\n"));
    }

    fn write_accounts(&self) {
        let home = self.path("home");
        fs::create_dir(&home).unwrap();
        let lines =
            |line: &dyn Fn(&str, u32, &str) -> String| USERS.map(|(name, id, shell)| line(name, id, shell)).concat();
        let passwd = lines(&|name, id, shell| format!("{name}:x:{id}:{id}::{}:{shell}\n", home.display()));
        self.write("etc/passwd", &format!("{passwd}sshd:x:61000:61000::/run/sshd:/usr/sbin/nologin\n"));
        self.write("etc/shadow", &lines(&|name, _, _| format!("{name}:{PASSWORD_HASH}:19000::::::\n")));
        self.write("etc/group", &lines(&|name, id, _| format!("{name}:x:{id}:\n")));
        self.write("etc/pam.d/other", PAM_RULES);
        fs::set_permissions(self.write("etc/sudoers", SUDOERS), fs::Permissions::from_mode(0o440)).unwrap();
    }

    /// Serves one more loopback address, and returns the port.
    pub async fn listen(&mut self, address: &str, port: u16) -> u16 {
        let listener = TcpListener::bind((address, port)).await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let (words, folder, connections) = (self.command(), self.path(""), self.connections.clone());
        self.listeners.spawn(async move {
            let mut servers = Vec::new();
            while let Ok((socket, _)) = listener.accept().await {
                connections.fetch_add(1, Ordering::SeqCst);
                let socket = socket.into_std().unwrap();
                socket.set_nonblocking(false).unwrap();
                socket.set_nodelay(true).unwrap();
                let socket = OwnedFd::from(socket);
                let mut command = tokio::process::Command::new(&words[0]);
                command.args(&words[1..]).current_dir(&folder).kill_on_drop(true);
                command.stdin(socket.try_clone().unwrap()).stdout(socket).stderr(Stdio::null());
                servers.push(command.spawn().unwrap());
            }
        });
        port
    }

    /// Serves one connection on its standard input and output, when run in the server's folder.
    pub fn command(&self) -> Vec<String> {
        let namespace: &[_] = if *HAS_NAMESPACES { &["unshare", "-m", "sh", "-c", ENTER_NAMESPACE, "sh"] } else { &[] };
        let (config, log) = (self.path("sshd_config"), self.path("log"));
        let sshd = [self.program.to_str().unwrap(), "-i", "-f", config.to_str().unwrap(), "-E", log.to_str().unwrap()];
        namespace.iter().chain(&sshd).map(ToString::to_string).collect()
    }

    /// A target that logs in with `key`, and whose home is the folder `client`.
    pub fn target(&self) -> Target {
        Target {
            port: Some(self.port),
            user: Some(USER.clone()),
            key_files: vec![self.path("key")],
            ..self.bare("127.0.0.1")
        }
    }

    /// A target that says nothing but the host, and is kept away from the real home and agent.
    pub fn bare(&self, host: &str) -> Target {
        Target {
            home: Some(self.path("client")),
            agent: Some(Agent::None),
            global_known_hosts: vec![self.path("global_known_hosts")],
            ..Target::new(host)
        }
    }

    pub fn target_as(&self, user: &str) -> Target {
        Target { user: Some(user.into()), ..self.target() }
    }

    pub fn user(&self) -> &'static str {
        &USER
    }

    /// Its name in `known_hosts`.
    pub fn known_as(&self) -> String {
        format!("[127.0.0.1]:{}", self.port)
    }

    /// Its name in messages.
    pub fn named(&self) -> String {
        format!("127.0.0.1 port {}", self.port)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    pub fn append(&self, name: &str, line: &str) {
        let path = self.write(name, &format!("{}{line}\n", self.read(name)));
        fs::set_permissions(path, fs::Permissions::from_mode(0o644)).unwrap();
    }

    pub fn make_key(&self, name: &str, flags: &[&str]) -> PathBuf {
        make_key(self.path(name), flags)
    }

    pub fn authorize(&self, key: &Path) {
        self.append("authorized_keys", &public_key(key));
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }

    /// How often `text` is in the server's log.
    pub fn logged(&self, text: &str) -> usize {
        self.read("log").matches(text).count()
    }
}
