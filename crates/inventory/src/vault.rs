//! Opens Ansible Vault envelopes of formats 1.1 and 1.2.
//!
//! The key derivation is slow by design, so a scalar that many hosts inherit is opened once.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use ctr::cipher::{KeyIvInit, StreamCipher};
use hmac::{Hmac, KeyInit, Mac};
use parking_lot::Mutex;
use sha2::Sha256;

use crate::passwords::Passwords;
use crate::{Diagnostic, Origin};

pub(crate) const HEADER: &str = "$ANSIBLE_VAULT;";
const KEY_DERIVATION_ROUNDS: u32 = 10_000;
const BLOCK_BYTES: usize = 16;

/// The salt, the signature and the ciphertext.
type Parts = [Vec<u8>; 3];
type Opened = Result<Arc<str>, Failure>;

/// The passwords, and the scalars that they have opened.
#[derive(Default)]
pub(crate) struct Vault {
    pub passwords: Passwords,
    opened: Mutex<HashMap<Arc<str>, Arc<OnceLock<Opened>>>>,
}

/// Why an envelope stayed shut.
#[derive(Clone)]
pub(crate) enum Failure {
    NoPassword,
    /// Labels must match, and no password has this one.
    NoSuchLabel(Option<String>),
    /// No password fits the vault, which may have a label.
    WrongPassword(Option<String>),
    /// The same, but one could not be fetched.
    Unavailable(Diagnostic),
    UnknownFormat,
    Damaged,
    NotText,
}

impl Failure {
    pub fn explain(self, what: &str, origin: &Origin) -> Diagnostic {
        let pass = |label: &Option<String>| match label {
            Some(label) => format!("Pass its password with `--vault-id {label}@FILE`."),
            None => "Pass its password with `--vault-password-file` or `--vault-id`.".into(),
        };
        let (cause, hint): (_, &str) = match &self {
            Self::NoPassword => ("no vault password was given", &pass(&None)),
            Self::NoSuchLabel(label) => ("no vault password has its label, and `vault_id_match` is on", &pass(label)),
            Self::WrongPassword(label) => ("the vault password is wrong, or the text was altered", &pass(label)),
            Self::Unavailable(cause) => {
                (cause.message(), cause.hint().unwrap_or("Ansible's settings name this as a source of the password."))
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
    pub fn new(passwords: Passwords) -> Self {
        Self { passwords, opened: Mutex::default() }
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
        let (label, parts) = unpack(envelope)?;
        let candidates = self.passwords.candidates(label);
        let mut failure = match label.map(String::from) {
            _ if self.passwords.is_empty() => Failure::NoPassword,
            label if candidates.is_empty() => Failure::NoSuchLabel(label),
            label => Failure::WrongPassword(label),
        };
        for candidate in candidates {
            match candidate.bytes().map(|password| Self::decrypt_with(password, &parts)) {
                Ok(Err(Failure::WrongPassword(_))) => {}
                Ok(outcome) => return outcome,
                Err(_) if matches!(failure, Failure::Unavailable(_)) => {}
                Err(cause) => failure = Failure::Unavailable(cause),
            }
        }
        Err(failure)
    }

    fn decrypt_with(password: &[u8], [salt, signature, data]: &Parts) -> Result<Vec<u8>, Failure> {
        let keys = pbkdf2::pbkdf2_hmac_array::<Sha256, 80>(password, salt, KEY_DERIVATION_ROUNDS);
        let (cipher_key, signing_key, counter) = (&keys[..32], &keys[32..64], &keys[64..]);

        let signer = Hmac::<Sha256>::new_from_slice(signing_key).map_err(|_| Failure::Damaged)?;
        signer.chain_update(data).verify_slice(signature).map_err(|_| Failure::WrongPassword(None))?;
        let mut data = data.clone();
        let mut cipher =
            ctr::Ctr128BE::<aes::Aes256>::new_from_slices(cipher_key, counter).map_err(|_| Failure::Damaged)?;
        cipher.apply_keystream(&mut data);

        let padding = data.last().map(|last| usize::from(*last)).filter(|count| (1..=BLOCK_BYTES).contains(count));
        data.truncate(padding.and_then(|count| data.len().checked_sub(count)).ok_or(Failure::Damaged)?);
        Ok(data)
    }
}

/// The label, and the parts.
fn unpack(envelope: &str) -> Result<(Option<&str>, Parts), Failure> {
    let (header, body) = envelope.trim_start().split_once('\n').unwrap_or((envelope, ""));
    let fields: Vec<_> = header.strip_prefix(HEADER).unwrap_or_default().split(';').map(str::trim).collect();
    if !matches!(fields[..], ["1.1" | "1.2", "AES256", ..]) {
        return Err(Failure::UnknownFormat);
    }
    let body = hex::decode(body.split_whitespace().collect::<String>()).map_err(|_| Failure::Damaged)?;
    let parts: Result<Vec<_>, _> = body.split(|byte| *byte == b'\n').map(hex::decode).collect();
    let parts: Parts = parts.ok().and_then(|parts| parts.try_into().ok()).ok_or(Failure::Damaged)?;
    if parts[2].is_empty() || !parts[2].len().is_multiple_of(BLOCK_BYTES) {
        return Err(Failure::Damaged);
    }
    Ok((fields.get(2).copied().filter(|label| !label.is_empty()), parts))
}
