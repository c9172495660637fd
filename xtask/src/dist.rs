//! Makes the files of a release from a built binary: the archive for people, and what the two registries need.
//!
//! The binary itself says what its version and its platform are called, so the names cannot drift from it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{output, root};

const PROVIDER: &str = concat!("terraform-provider-glebe_", env!("CARGO_PKG_VERSION"));
const PROGRAM: &str = concat!("glebe_", env!("CARGO_PKG_VERSION"));

/// Each shell, and where it looks below `share`.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "bash-completion/completions/glebe"),
    ("fish", "fish/vendor_completions.d/glebe.fish"),
    ("zsh", "zsh/site-functions/_glebe"),
];

fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let write = || path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content));
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes the archive and the provider's zip for the platform of `binary` into `folder`, which must be absolute.
///
/// The archive also gets the `glebe-lab` beside `binary`.
pub fn pack(binary: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let scratch = tempfile::tempdir_in(folder)?;
    let installed = output(Command::new(binary).args(["provider", "install", "--dir"]).arg(scratch.path()))?;
    let provider = Path::new(installed.trim_end());
    let platform = provider.parent().and_then(Path::file_name).context("the provider is in no folder")?.display();

    // `zip` would add to an older file, so it gets a new one.
    let zip = scratch.path().join("provider.zip");
    output(Command::new("zip").args(["-q", "-j", "-X"]).args([&zip, provider]))?;
    fs::rename(zip, folder.join(format!("{PROVIDER}_{platform}.zip")))?;

    let name = format!("{PROGRAM}_{platform}");
    lay_out(binary, &scratch.path().join(&name))?;
    let mut tar = Command::new("tar");
    // The owner is named so that root unpacks it as its own. Without the variable, macOS adds a `._` file for each file.
    let owner =
        if cfg!(target_os = "macos") { "--uid 0 --gid 0 --uname root --gname root" } else { "--owner=0 --group=0" };
    tar.current_dir(scratch.path())
        .env("COPYFILE_DISABLE", "1")
        .args(owner.split(' '))
        .args(["-czf", "archive", &name]);
    output(&mut tar)?;
    Ok(fs::rename(scratch.path().join("archive"), folder.join(format!("{name}.tar.gz")))?)
}

/// Fills a folder that can be laid over `/usr/local` or `~/.local`.
fn lay_out(binary: &Path, prefix: &Path) -> Result<()> {
    fs::create_dir_all(prefix.join("bin"))?;
    fs::copy(binary, prefix.join("bin/glebe"))?;
    let lab = binary.with_file_name("glebe-lab");
    fs::copy(&lab, prefix.join("bin/glebe-lab")).with_context(|| format!("cannot copy {}", lab.display()))?;
    let share = prefix.join("share");
    for (shell, place) in COMPLETIONS {
        write(&share.join(place), output(Command::new(binary).args(["completions", shell]))?)?;
    }
    output(Command::new(binary).arg("man").arg(share.join("man/man1")))?;
    write(
        &prefix.join("lib/systemd/system/glebe-zone.service"),
        fs::read(root().join("packaging/glebe-zone.service"))?,
    )?;
    write(&share.join("doc/glebe/LICENSE"), fs::read(root().join("LICENSE"))?)
}

/// Writes the manifest, and the checksums of every platform's files in `folder`. Returns all the release's files.
pub fn seal(folder: &Path) -> Result<Vec<PathBuf>> {
    let manifest = json!({ "version": 1, "metadata": { "protocol_versions": ["6.0"] } });
    write(&folder.join(format!("{PROVIDER}_manifest.json")), format!("{manifest:#}\n"))?;
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    ensure!(names.iter().any(|name| name.ends_with(".zip")), "{} holds no provider to list", folder.display());
    let mut files = Vec::new();
    // A registry takes the provider's list for its own, so the archives have another.
    for stem in [PROGRAM, PROVIDER] {
        let mut sums = String::new();
        for name in names.iter().filter(|name| name.starts_with(&format!("{stem}_")) && !name.contains("SHA256SUMS")) {
            sums += &format!("{}  {name}\n", hex::encode(Sha256::digest(fs::read(folder.join(name))?)));
            files.push(folder.join(name));
        }
        let list = folder.join(format!("{stem}_SHA256SUMS"));
        write(&list, sums)?;
        files.push(list);
    }
    Ok(files)
}
