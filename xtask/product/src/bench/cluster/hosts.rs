//! Fresh libvirt hosts with the template in their shared pool, and a folder from which the clients work on them.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::bench::{glebe, install, isolated};

pub struct Hosts {
    pub urls: Vec<String>,
    pub tofu: PathBuf,
    sandbox: Child,
    replies: Lines<BufReader<ChildStdout>>,
    folder: TempDir,
}

impl Hosts {
    /// They are called `kvm0`, `kvm1` and so on.
    pub fn start(count: usize, peer: Option<&Path>) -> Result<Self> {
        let folder = TempDir::new()?;
        let (home, names) = (folder.path(), (0..count).map(|index| format!("kvm{index}")));
        std::fs::create_dir(home.join("shared"))?;
        std::fs::copy(install("guest-image.sh", &[])?, home.join("shared/tiny.qcow2"))?;
        let mut script = Command::new(crate::root().join("scripts/libvirt-sandbox.sh"));
        let mut sandbox = script.arg(home).args(names.clone()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut replies = BufReader::new(sandbox.stdout.take().context("no pipe")?).lines();
        let urls: Vec<_> = replies.by_ref().take(count).collect::<Result<_, _>>()?;

        let hosts: String = names.zip(&urls).map(|(name, url)| format!("hosts.{name} = {url:?}\n")).collect();
        let profile = format!("[profiles.kvm]\nplatform = 'libvirt'\naccelerator = 'tcg'\ncluster = 'rack'\n{hosts}");
        let overrides =
            ["terraform.local/glebe/glebe", "dmacvicar/libvirt"].map(|name| format!("{name:?} = {home:?}\n"));
        let installation = format!("provider_installation {{\ndev_overrides {{\n{}}}\n}}\n", overrides.concat());
        let configuration = if peer.is_some() { include_str!("peer.tf") } else { include_str!("glebe.tf") };
        let seed = " ".repeat(64 << 10);
        for (name, text) in
            [("config.toml", &*profile), ("client.rc", &installation), ("main.tf", configuration), ("seed", &seed)]
        {
            std::fs::write(home.join(name), text)?;
        }
        let (provider, name) = peer.map_or((glebe(), "glebe"), |peer| (peer.into(), "libvirt"));
        std::os::unix::fs::symlink(std::path::absolute(provider)?, home.join(format!("terraform-provider-{name}")))?;
        Ok(Self { urls, tofu: install("tool.sh", &["tofu"])?, sandbox, replies, folder })
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = isolated(program, self.folder.path());
        command.envs([("GLEBE_CONFIG", "config.toml"), ("GLEBE_PROFILE", "kvm"), ("TF_CLI_CONFIG_FILE", "client.rc")]);
        command.envs(self.urls.first().map(|url| ("TF_VAR_url", url)));
        command
    }

    /// The CPU seconds that the first host's daemon has used, without those of QEMU and its tools.
    pub fn daemon_seconds(&mut self) -> Result<f64> {
        let file = self.folder.path().join("ticks");
        let order = format!("kvm0 cut -d ' ' -f 14,15 /proc/$(cat /run/libvirtd.pid)/stat >'{}'", file.display());
        writeln!(self.sandbox.stdin.as_ref().context("no pipe")?, "{order}")?;
        self.replies.next().context("libvirt has ended")??;
        std::fs::read_to_string(file)?.split_whitespace().map(|ticks| Ok(ticks.parse::<f64>()? / 100.0)).sum()
    }
}

impl Drop for Hosts {
    fn drop(&mut self) {
        // This closes its standard input first, which ends it.
        self.sandbox.wait().ok();
    }
}
