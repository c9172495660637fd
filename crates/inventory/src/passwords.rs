//! Where the vault's passwords come from, and in which order they are tried.
//!
//! Invariant: a password that only Ansible's settings name is not fetched until something has to be decrypted. So an
//! inventory without a vault runs no program, and works on a machine that lacks the file.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use secrecy::{ExposeSecret, SecretSlice};

use crate::{Diagnostic, Options, Settings, file};

/// Asks a person for the password with this label, if there is a person to ask.
pub type Prompt = fn(&str) -> Option<String>;

/// One vault id.
pub(crate) struct Password {
    label: Option<String>,
    /// Without one, the password is asked for.
    file: Option<PathBuf>,
    prompt: Option<Prompt>,
    fetched: OnceLock<Result<SecretSlice<u8>, Diagnostic>>,
}

/// Every vault id.
#[derive(Default)]
pub(crate) struct Passwords {
    all: Vec<Password>,
    /// The label of a password or a vault that has none.
    default_label: String,
    must_match: bool,
}

impl Passwords {
    pub fn gather(options: &Options, settings: &Settings) -> Result<Self, Diagnostic> {
        let configured = &settings.vault;
        let default_label = configured.default_label.clone().unwrap_or_else(|| "default".into());
        let password = |label, file| Password { label, file, prompt: options.prompt, fetched: OnceLock::new() };
        let of_file = |path: &PathBuf| password(Some(default_label.clone()), Some(path.clone()));
        let of_id = |id: &String| {
            let (label, source) = id.split_once('@').unwrap_or(("", id));
            let is_prompt = matches!(source, "prompt" | "prompt_ask_vault_pass");
            password((!label.is_empty()).then(|| label.into()), (!is_prompt).then(|| settings.path(source)))
        };
        let mut all: Vec<_> =
            options.vault_ids.iter().map(of_id).chain(options.vault_password_files.iter().map(of_file)).collect();
        all.iter().try_for_each(|password| password.bytes().map(drop))?;
        all.extend(configured.ids.iter().map(of_id).chain(configured.password_file.iter().map(of_file)));
        Ok(Self { all, default_label, must_match: configured.labels_must_match })
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.all.iter().filter_map(|password| password.file.as_ref())
    }

    /// Those to try on a vault with this label: its own, and then the others unless labels must match.
    pub fn candidates(&self, label: Option<&str>) -> Vec<&Password> {
        let label = label.unwrap_or(&self.default_label);
        let (mut own, others): (Vec<_>, Vec<_>) =
            self.all.iter().partition(|password| password.label.as_ref().unwrap_or(&self.default_label) == label);
        own.extend(others.into_iter().filter(|_| !self.must_match));
        own
    }
}

impl Password {
    pub fn bytes(&self) -> Result<&[u8], Diagnostic> {
        let fetch = || match &self.file {
            Some(path) => read(path, self.label.as_deref()),
            None => self.ask(),
        };
        self.fetched.get_or_init(fetch).as_ref().map(ExposeSecret::expose_secret).map_err(Diagnostic::clone)
    }

    fn ask(&self) -> Result<SecretSlice<u8>, Diagnostic> {
        let answer = self.prompt.and_then(|prompt| prompt(self.label.as_deref().unwrap_or("default")));
        answer.map(|answer| answer.trim().as_bytes().to_vec().into()).ok_or_else(|| {
            Diagnostic::error("there is no terminal to ask for the vault password")
                .with_hint("Name a file or a program in place of `prompt`.")
        })
    }
}

fn read(path: &Path, label: Option<&str>) -> Result<SecretSlice<u8>, Diagnostic> {
    let password = if file::is_executable(path) {
        let output = run_program(path, label)?;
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

fn run_program(path: &Path, label: Option<&str>) -> Result<Vec<u8>, Diagnostic> {
    let failed = |cause: String| {
        Diagnostic::error(format!("the vault password program `{}` failed: {cause}", path.display()))
            .with_hint("An executable password file is run. If it holds the password itself, use `chmod -x` on it.")
    };
    // A bare name would be looked up in PATH.
    let mut command = Command::new(Path::new(".").join(path));
    let is_client = path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with("-client"));
    if let Some(label) = label.filter(|_| is_client) {
        command.args(["--vault-id", label]);
    }
    // The program may have to ask the person at the terminal.
    let output =
        command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output().map_err(|error| failed(error.to_string()))?;
    if output.status.success() { Ok(output.stdout) } else { Err(failed(output.status.to_string())) }
}
