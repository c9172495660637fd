//! Reads the `sysprep` block.

use glebe_tfplugin::Path;
use glebe_vm::{CloudInit, Sysprep};

use super::cloud_init::{one_word, secret};
use super::model::SysprepBlock;
use crate::values::Reader;

/// Windows set-up stops at a longer name.
const LONGEST_NAME: usize = 15;

pub(super) fn read(reader: &mut Reader, block: &SysprepBlock) -> CloudInit {
    reader.block = Some(Path::root("sysprep"));
    let mut word = |name, attr| reader.parse(name, attr, |text: &String| one_word(text));
    let sysprep = Sysprep {
        domain: word("domain", &block.domain),
        organizational_unit: block.organizational_unit.known().cloned(),
        organization: block.organization.known().cloned(),
        license_key: secret(&block.license_key_wo),
        input_locale: word("input_locale", &block.input_locale),
        ui_language: word("ui_language", &block.ui_language),
        system_locale: word("system_locale", &block.system_locale),
        user_locale: word("user_locale", &block.user_locale),
    };
    let hostname = reader.parse("hostname", &block.hostname, |name| match name.chars().count() {
        ..=LONGEST_NAME => one_word(name),
        _ => Err(format!("a computer name has at most {LONGEST_NAME} characters")),
    });
    reader.block = None;
    CloudInit {
        hostname,
        user: block.user.known().cloned(),
        timezone: block.timezone.known().cloned(),
        password: secret(&block.password_wo),
        user_data: secret(&block.unattend_wo),
        sysprep: Some(sysprep),
        ..CloudInit::default()
    }
}
