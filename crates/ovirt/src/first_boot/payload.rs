//! The NoCloud files as a payload: a disc that the VM's host makes at each start.
//!
//! Invariant: it holds no password, only a hash of one, since the engine cannot take a payload from a running VM.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use glebe_core::{Error, ExposeSecret, Result, SecretString};
use glebe_vm::cloud_config::{is_mime, yaml};
use glebe_vm::{CloudInit, Vm, no_cloud};
use serde_json::json;
use sha_crypt::{Algorithm, Params, PasswordHasher, ShaCrypt};

use crate::api::types as wire;

/// The engine's `PayloadSize` as it ships, in UTF-16 units.
const LONGEST_FILE: usize = 8192;
/// The files that may have any of cloud-init's formats. The others are YAML with every text in quotes.
const DOCUMENTS: [&str; 2] = ["user-data", "vendor-data"];
const ROUNDS: u32 = 100_000;
/// As text that is the 16 characters which `crypt` takes.
const SALT_BYTES: usize = 12;
/// The hashes that cloud-init tells from a password.
const HASH_KINDS: [&str; 5] = ["$1$", "$2a$", "$2y$", "$5$", "$6$"];

/// `None` if a file is too long.
pub(super) fn build(vm: &Vm, told: &CloudInit) -> Result<Option<wire::Payload>> {
    let told = CloudInit { password: told.password.as_ref().map(hashed).transpose()?, ..told.clone() };
    let file = |(name, text): (&str, String)| {
        let text = in_ascii(name, text);
        let content = if fits(&text) { text } else { packed(name, &text).filter(|text| fits(text))? };
        Some(wire::PayloadFile { name: Some(name.into()), content: Some(content) })
    };
    Ok(no_cloud::files(vm, &told).into_iter().map(file).collect::<Option<_>>().map(|file| wire::Payload {
        r#type: Some("cdrom".into()),
        volume_id: Some(no_cloud::LABEL.into()),
        files: Some(wire::PayloadFiles { file }),
    }))
}

/// The disc that Glebe made for `vm`, if it has one, with only what later boots read: its identity and its network.
pub(crate) fn later_seed(vm: &wire::Vm) -> Option<wire::Payloads> {
    let ([seed], id) = (&vm.payloads.as_ref()?.payload[..], vm.id.as_ref()?) else { return None };
    let mut files = seed.files.clone()?.file;
    let names_the_vm = files.iter().any(|file| file.content.as_ref().is_some_and(|text| text.contains(id)));
    files.retain(|file| file.name.as_deref() != Some("vendor-data"));
    // cloud-init takes no disc that lacks this file.
    files
        .iter_mut()
        .filter(|file| file.name.as_deref() == Some("user-data"))
        .for_each(|file| file.content = Some("#cloud-config\n{}\n".into()));
    let payload = vec![wire::Payload { files: Some(wire::PayloadFiles { file: files }), ..seed.clone() }];
    (names_the_vm && seed.volume_id.as_deref() == Some(no_cloud::LABEL)).then_some(wire::Payloads { payload })
}

pub(super) fn too_long() -> Error {
    Error::invalid(format!("the engine takes {LONGEST_FILE} characters of this kind of `user_data`, and it has more"))
        .with_hint("Shorten it, make it one script or one cloud-config, or fetch parts of it with `#include`.")
}

fn fits(text: &str) -> bool {
    text.encode_utf16().count() <= LONGEST_FILE
}

/// The file in a form that means the same to cloud-init, if there is one. An engine whose machine lacks its locale
/// stores `?` for any other character, and cloud-init garbles them in what it unpacks.
fn in_ascii(name: &str, text: String) -> String {
    let escaped = |quoted: &str| {
        quoted.chars().map(|c| if c.is_ascii() { c.into() } else { format!("\\U{:08x}", u32::from(c)) }).collect()
    };
    let holds_others = is_mime(&text) || ["#include", "#cloud-config-archive"].iter().any(|it| text.starts_with(it));
    // The vendor's is Glebe's own, with every text in quotes.
    if name == "vendor-data" && holds_others {
        escaped(&text)
    } else if text.is_ascii() || holds_others {
        text
    } else if DOCUMENTS.contains(&name) {
        escaped(&format!("#cloud-config-archive\n{}", yaml(&json!([{ "content": text }]))))
    } else {
        escaped(&text)
    }
}

/// The file compressed, if cloud-init would unpack it. It looks for no parts in what it has unpacked.
fn packed(name: &str, text: &str) -> Option<String> {
    if !DOCUMENTS.contains(&name) || is_mime(text) {
        return None;
    }
    let mut packer = GzEncoder::new(Vec::new(), Compression::best());
    let body = BASE64_STANDARD.encode(packer.write_all(text.as_bytes()).and_then(|()| packer.finish()).ok()?);
    Some(format!("Content-Type: application/gzip\nMIME-Version: 1.0\nContent-Transfer-Encoding: base64\n\n{body}\n"))
}

fn hashed(password: &SecretString) -> Result<SecretString> {
    let text = password.expose_secret();
    if HASH_KINDS.iter().any(|kind| text.starts_with(kind)) && text.matches('$').count() > 2 && !text.contains(':') {
        return Ok(password.clone());
    }
    let salt = uuid::Uuid::new_v4().into_bytes();
    let hasher = Params::new(ROUNDS).ok().map(|params| ShaCrypt::new(Algorithm::Sha512Crypt, params));
    let hash = hasher.and_then(|hasher| hasher.hash_password_with_salt(text.as_bytes(), &salt[..SALT_BYTES]).ok());
    hash.map(|hash| hash.as_str().into()).ok_or_else(|| Error::failed("the password cannot be hashed"))
}

/// The name of a file that was sent and is not there.
pub(super) fn first_difference<'a>(sent: &'a wire::Vm, stored: &wire::Vm) -> Option<&'a str> {
    fn files(vm: &wire::Vm) -> impl Iterator<Item = &wire::PayloadFile> {
        vm.payloads.iter().flat_map(|all| &all.payload).flat_map(|payload| &payload.files).flat_map(|all| &all.file)
    }
    // Most accounts are shown no payload, but only a VM that is not down can fail to take one.
    if stored.payloads.is_none() && stored.status.as_deref() == Some("down") {
        return None;
    }
    files(sent).find(|file| !files(stored).any(|have| have == *file))?.name.as_deref()
}
