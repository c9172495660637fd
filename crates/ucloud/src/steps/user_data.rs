//! Packs all that a guest is told into the one document that UCloud hands to cloud-init.

use base64::prelude::{BASE64_STANDARD, Engine};
use glebe_core::ExposeSecret;
use glebe_vm::CloudInit;
use glebe_vm::cloud_config::{headed, settings};

pub(super) const LONGEST: usize = 16 << 10;

pub(super) fn document(told: &CloudInit) -> String {
    let ours = settings(told, told.hostname.as_deref());
    let Some(own) = told.user_data.as_ref().map(|own| headed(own.expose_secret())) else { return ours };
    // cloud-init tells the kind of a plain part by its first line, and lets a later part overrule an earlier one.
    let plain = |text: &str| {
        format!(
            "Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: base64\n\n{}",
            BASE64_STANDARD.encode(text)
        )
    };
    let start = own.trim_start().to_ascii_lowercase();
    let is_mime = start.starts_with("content-type:") || start.starts_with("mime-version:");
    let (ours, own) = (plain(&ours), if is_mime { own.trim_start().into() } else { plain(&own) });
    let boundary = uuid::Uuid::new_v4().simple();
    format!(
        "Content-Type: multipart/mixed; boundary=\"{boundary}\"\nMIME-Version: 1.0\n\n\
         --{boundary}\n{ours}\n--{boundary}\n{own}\n--{boundary}--\n"
    )
}
