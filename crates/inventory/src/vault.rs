//! Opens Ansible Vault envelopes of formats 1.1 and 1.2, and obtains their password.
//!
//! The key derivation is slow by design, so a scalar that many hosts inherit is opened once.

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};

use ctr::cipher::{KeyIvInit, StreamCipher};
use hmac::{Hmac, KeyInit, Mac};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretSlice};
use sha2::Sha256;

use crate::{Diagnostic, Origin, file};

pub(crate) const HEADER: &str = "$ANSIBLE_VAULT;";
const KEY_DERIVATION_ROUNDS: u32 = 10_000;
const BLOCK_BYTES: usize = 16;

type Opened = Result<Arc<str>, Failure>;

/// The password, and the scalars that it has opened.
pub(crate) struct Vault {
    password: Option<SecretSlice<u8>>,
    opened: Mutex<HashMap<Arc<str>, Arc<OnceLock<Opened>>>>,
}

/// Why an envelope stayed shut.
#[derive(Clone, Copy)]
pub(crate) enum Failure {
    NoPassword,
    WrongPassword,
    UnknownFormat,
    Damaged,
    NotText,
}

impl Failure {
    pub fn explain(self, what: &str, origin: &Origin) -> Diagnostic {
        let (cause, hint) = match self {
            Self::NoPassword => ("no vault password was given", "Pass `--vault-password-file`."),
            Self::WrongPassword => {
                ("the vault password is wrong, or the text was altered", "Check the file of `--vault-password-file`.")
            }
            Self::UnknownFormat => {
                ("it is not a vault of format 1.1 or 1.2 with AES256", "Encrypt it again with `ansible-vault`.")
            }
            Self::Damaged => ("the vault text is damaged or cut short", "Copy all that `ansible-vault` printed."),
            Self::NotText => ("what it holds is not UTF-8 text", "Encrypt binary data in base64."),
        };
        Diagnostic::error(format!("cannot decrypt {what}: {cause}")).at(origin).without_excerpt().with_hint(hint)
    }
}

impl Vault {
    pub fn new(password_file: Option<&Path>) -> Result<Self, Diagnostic> {
        Ok(Self { password: password_file.map(read_password).transpose()?, opened: Mutex::default() })
    }

    /// The text of a `!vault` scalar.
    pub fn open(&self, envelope: &Arc<str>) -> Opened {
        let mut opened = self.opened.lock();
        let slot = Arc::clone(opened.entry(Arc::clone(envelope)).or_default());
        drop(opened);
        slot.get_or_init(|| Ok(String::from_utf8(self.decrypt(envelope)?).map_err(|_| Failure::NotText)?.into()))
            .clone()
    }

    pub fn decrypt(&self, envelope: &str) -> Result<Vec<u8>, Failure> {
        let [salt, signature, mut data] = unpack(envelope)?;
        let password = self.password.as_ref().ok_or(Failure::NoPassword)?.expose_secret();
        let keys = pbkdf2::pbkdf2_hmac_array::<Sha256, 80>(password, &salt, KEY_DERIVATION_ROUNDS);
        let (cipher_key, signing_key, counter) = (&keys[..32], &keys[32..64], &keys[64..]);

        let signer = Hmac::<Sha256>::new_from_slice(signing_key).map_err(|_| Failure::Damaged)?;
        signer.chain_update(&data).verify_slice(&signature).map_err(|_| Failure::WrongPassword)?;
        let mut cipher =
            ctr::Ctr128BE::<aes::Aes256>::new_from_slices(cipher_key, counter).map_err(|_| Failure::Damaged)?;
        cipher.apply_keystream(&mut data);

        let padding = data.last().map(|last| usize::from(*last)).filter(|count| (1..=BLOCK_BYTES).contains(count));
        data.truncate(padding.and_then(|count| data.len().checked_sub(count)).ok_or(Failure::Damaged)?);
        Ok(data)
    }
}

/// The salt, the signature and the ciphertext.
fn unpack(envelope: &str) -> Result<[Vec<u8>; 3], Failure> {
    let (header, body) = envelope.trim_start().split_once('\n').unwrap_or((envelope, ""));
    let fields: Vec<_> = header.strip_prefix(HEADER).unwrap_or_default().split(';').map(str::trim).collect();
    if !matches!(fields[..], ["1.1" | "1.2", "AES256", ..]) {
        return Err(Failure::UnknownFormat);
    }
    let body = hex::decode(body.split_whitespace().collect::<String>()).map_err(|_| Failure::Damaged)?;
    let parts: Result<Vec<_>, _> = body.split(|byte| *byte == b'\n').map(hex::decode).collect();
    let parts: [Vec<u8>; 3] = parts.ok().and_then(|parts| parts.try_into().ok()).ok_or(Failure::Damaged)?;
    if parts[2].is_empty() || !parts[2].len().is_multiple_of(BLOCK_BYTES) { Err(Failure::Damaged) } else { Ok(parts) }
}

fn read_password(path: &Path) -> Result<SecretSlice<u8>, Diagnostic> {
    let password = if file::is_executable(path) {
        let output = run_password_program(path)?;
        let is_text = |byte: &u8| !matches!(byte, b'\r' | b'\n');
        let (first, last) = (output.iter().position(is_text), output.iter().rposition(is_text));
        first.zip(last).map(|(first, last)| output[first..=last].to_vec()).unwrap_or_default()
    } else {
        file::read_bytes(path)?.trim_ascii().to_vec()
    };
    if password.is_empty() {
        return Err(Diagnostic::error(format!("the vault password from `{}` is empty", path.display())));
    }
    Ok(password.into())
}

fn run_password_program(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    let failed = |cause: String| {
        Diagnostic::error(format!("the vault password program `{}` failed: {cause}", path.display()))
            .with_hint("An executable password file is run. If it holds the password itself, use `chmod -x` on it.")
    };
    // A bare name would be looked up in PATH.
    let mut command = Command::new(Path::new(".").join(path));
    if path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with("-client")) {
        command.args(["--vault-id", "default"]);
    }
    // The program may have to ask the person at the terminal.
    let output =
        command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output().map_err(|error| failed(error.to_string()))?;
    if output.status.success() { Ok(output.stdout) } else { Err(failed(output.status.to_string())) }
}
