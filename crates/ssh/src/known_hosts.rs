//! Reads and appends to OpenSSH's `known_hosts` files.
//!
//! As in OpenSSH, a line that cannot be read is passed over. Judging a key is the job of [`crate::host_key`].

use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use glebe_core::{Error, Result};
use russh::keys::PublicKey;

use crate::file_cache::FileCache;
use crate::patterns::Patterns;

static FILES: FileCache<Vec<Line>> = FileCache::new(parse);

/// A key that is on file for some host.
pub(crate) struct Record {
    pub key: PublicKey,
    pub revoked: bool,
    pub file: PathBuf,
    pub line: usize,
}

struct Line {
    number: usize,
    revoked: bool,
    hosts: Hosts,
    /// Decoded only when the host matches.
    key: String,
}

enum Hosts {
    Plain(Patterns),
    Hashed { salt: Box<hmac::Key>, hash: Vec<u8> },
}

/// What `files` hold for `name`, which is in lower case and has the form `host` or `[host]:port`.
pub(crate) fn look_up(files: &[PathBuf], name: &str) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for file in files {
        let unreadable = |error| Error::invalid(format!("cannot read {}", file.display())).caused_by(error);
        let lines = FILES.read(file).map_err(unreadable)?.unwrap_or_default();
        records.extend(lines.iter().filter(|line| line.hosts.include(name)).filter_map(|line| {
            let key = russh::keys::parse_public_key_base64(&line.key).ok()?;
            Some(Record { key, revoked: line.revoked, file: file.clone(), line: line.number })
        }));
    }
    Ok(records)
}

/// Adds a line, making the file and its folder if need be.
pub(crate) fn append(path: &Path, name: &str, key: &PublicKey) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    let mut file = OpenOptions::new().read(true).append(true).create(true).open(path)?;
    let mut last = [b'\n'];
    if let Some(offset) = file.metadata()?.len().checked_sub(1) {
        file.read_exact_at(&mut last, offset)?;
    }
    let separator = if last == [b'\n'] { "" } else { "\n" };
    let key = key.to_openssh().map_err(io::Error::other)?;
    // One write, so that lines from several processes do not mix.
    file.write_all(format!("{separator}{name} {key}\n").as_bytes())
}

fn parse(text: &str) -> Vec<Line> {
    (1..).zip(text.lines()).filter_map(|(number, line)| parse_line(number, line)).collect()
}

fn parse_line(number: usize, line: &str) -> Option<Line> {
    let mut fields = line.split_whitespace().peekable();
    let revoked = fields.next_if_eq(&"@revoked").is_some();
    let hosts = fields.next().filter(|hosts| !hosts.starts_with(['#', '@']))?;
    let hosts = match hosts.strip_prefix("|1|") {
        Some(hashed) => {
            let (salt, hash) = hashed.split_once('|')?;
            let salt = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &BASE64.decode(salt).ok()?);
            Hosts::Hashed { salt: Box::new(salt), hash: BASE64.decode(hash).ok()? }
        }
        None => Hosts::Plain(Patterns::new(hosts.to_ascii_lowercase().split(','))),
    };
    Some(Line { number, revoked, hosts, key: fields.nth(1)?.to_owned() })
}

impl Hosts {
    fn include(&self, name: &str) -> bool {
        match self {
            Self::Plain(patterns) => patterns.matches(name),
            Self::Hashed { salt, hash } => hmac::sign(salt, name.as_bytes()).as_ref() == hash,
        }
    }
}
