//! Measures listing and refreshing many domains of a real libvirt, beside one `virsh` that dumps the same XML.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::measure::{Times, output};
use super::score::{Goal, Score};
use super::{glebe, install, isolated};

pub fn run(domains: usize, runs: u8) -> Result<Vec<Score>> {
    let (image, tofu, folder) = (install("guest-image.sh", &[])?, install("tool.sh", &["tofu"])?, TempDir::new()?);
    let mut script = Command::new(crate::root().join("scripts/libvirt-sandbox.sh"));
    let mut sandbox = script.arg(folder.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let url =
        BufReader::new(sandbox.stdout.take().context("no pipe")?).lines().next().context("libvirt did not start")??;
    let outcome = prepare(folder.path(), &url, &image, &tofu, domains)
        .and_then(|()| measure(folder.path(), &url, &tofu, domains, runs));
    // This closes its standard input first, which ends it.
    sandbox.wait()?;
    outcome
}

fn command(program: &Path, home: &Path, arguments: &str) -> Command {
    let mut command = isolated(program, home);
    command.args(arguments.split(' ')).envs([("GLEBE_CONFIG", "config.toml"), ("TF_CLI_CONFIG_FILE", "client.rc")]);
    command
}

/// Has Glebe make the domains, each stopped, with a thin disk, a NIC and cloud-init's disc.
fn prepare(home: &Path, url: &str, image: &Path, tofu: &Path, domains: usize) -> Result<()> {
    std::fs::copy(image, home.join("pool/tiny.qcow2"))?;
    std::fs::write(home.join("client.rc"), "")?;
    std::fs::write(
        home.join("main.tf"),
        include_str!("libvirt.tf").replace("count = 200", &format!("count = {domains}")),
    )?;
    output(&mut command(&glebe(), home, &format!("profile add kvm --url {url} --accelerator tcg")))?;
    output(&mut command(&glebe(), home, "provider install --dir plugins"))?;
    for arguments in ["init -plugin-dir=plugins", "apply -auto-approve"] {
        output(&mut command(tofu, home, arguments))?;
    }
    Ok(())
}

fn measure(home: &Path, url: &str, tofu: &Path, domains: usize, runs: u8) -> Result<Vec<Score>> {
    let virsh = |commands: &str| {
        let mut virsh = command(Path::new("virsh"), home, &format!("--quiet --connect {url}"));
        virsh.arg(commands);
        virsh
    };
    let names = output(&mut virsh("list --all --name"))?;
    let dumps: String = names.split_whitespace().map(|name| format!("dumpxml {name};")).collect();
    let volumes = output(&mut virsh("vol-list default"))?;
    let disks = volumes.split_whitespace().filter(|word| word.starts_with('/') && word.contains("-boot-"));
    let disk_dumps: String = disks.map(|path| format!("vol-dumpxml {path};")).collect();
    // Each with a word that its output must hold once for every domain.
    let mut rows = [
        ("`virsh`: each domain's XML", virsh(&dumps), "<domain "),
        ("`glebe vm list`", command(&glebe(), home, "vm list --json"), "\"stopped\""),
        ("`virsh`: that, and each disk's", virsh(&(dumps.clone() + &disk_dumps)), "<volume "),
        (
            "`glebe vm inventory`, which reads each VM as a refresh does",
            command(&glebe(), home, "vm inventory"),
            "\"glebe_id\"",
        ),
        ("`tofu plan`", command(tofu, home, "plan -detailed-exitcode"), "Refreshing state"),
    ]
    .map(|(name, command, word)| (name, command, word, Times::default()));
    for round in 0..=runs {
        for (name, command, word, times) in &mut rows {
            let printed = if round == 0 { output(command)? } else { times.record(|| output(command))? };
            ensure!(printed.matches(*word).count() == domains, "{name} did not show every domain");
        }
    }
    println!(
        "{domains} domains, {runs} runs after one to warm up:\n\n| Command | Median | Range | Beside `virsh` |\n|---|---|---|---|"
    );
    for (index, (name, _, _, times)) in rows.iter().enumerate() {
        let peer = &rows[if index < 2 { 0 } else { 2 }].3;
        println!("| {name} | {times} | {:.1}× |", times.median() / peer.median());
    }
    let score = |what, row: usize| {
        Score::new(what, "libvirt", rows[row].3.median() / rows[row - 1].3.median(), Goal::AtMost(2.0))
    };
    Ok(vec![score("Listing: times as long as `virsh`", 1), score("Refreshing: times as long as `virsh`", 3)])
}
