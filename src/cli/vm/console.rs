//! `glebe vm console`.

use std::io::{IsTerminal, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use glebe_core::{ExposeSecret, Run};
use glebe_vm::{Console, Site};
use rustix::termios::{self, OptionalActions};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

use crate::cli::terminal::{explained, print, say};

/// Ctrl-], as in telnet and `virsh console`.
const ESCAPE: u8 = 0x1d;
/// After the end of piped input, how long the guest may be silent before the console is left.
const LINGER: std::time::Duration = std::time::Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    /// The VM, by name or id
    vm: String,
    /// Where the file for remote-viewer goes
    #[arg(long, short, value_name = "FILE", default_value = "console.vv")]
    output: PathBuf,
}

pub async fn open(site: &dyn Site, run: &Run, args: &Args) -> Result<()> {
    let vm =
        site.find(run, &args.vm).await.map_err(|it| explained(&format!("open the console of `{}`", args.vm), &it))?;
    ensure!(vm.status.has_guest(), "VM `{}` is {}, so it has no console", vm.name, vm.status);
    match site.console(run, &vm).await.with_context(|| format!("cannot open the console of `{}`", vm.name))? {
        Console::ViewerFile(text) => {
            // Only its owner can read it, since it holds a password.
            let folder = std::path::absolute(&args.output)?.with_file_name("");
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(text.expose_secret().as_bytes())?;
            file.persist(&args.output).with_context(|| format!("cannot write {}", args.output.display()))?;
            say("Open it with `remote-viewer` within two minutes.");
            print(&args.output.to_string_lossy())
        }
        Console::Serial(stream) => {
            say(&format!("Connected to `{}`. Ctrl-] leaves.", vm.name));
            let before = std::io::stdin().is_terminal().then(|| termios::tcgetattr(std::io::stdin())).transpose()?;
            if let Some(mut raw) = before.clone() {
                raw.make_raw();
                termios::tcsetattr(std::io::stdin(), OptionalActions::Now, &raw)?;
            }
            let outcome = relay(stream).await;
            before.iter().try_for_each(|it| termios::tcsetattr(std::io::stdin(), OptionalActions::Now, it))?;
            outcome
        }
    }
}

/// A console is the one place where a guest's control characters are meant for the terminal.
async fn relay(mut guest: DuplexStream) -> Result<()> {
    let (keys, mut typed) = tokio::sync::mpsc::channel(64);
    // A thread of its own, since the runtime would wait for a read of standard input before it ends.
    std::thread::spawn(move || {
        std::io::BufReader::new(std::io::stdin())
            .bytes()
            .map_while(Result::ok)
            .try_for_each(|key| keys.blocking_send(key))
    });
    let (mut shown, mut has_input) = ([0; 4096], true);
    loop {
        tokio::select! {
            key = typed.recv(), if has_input => match key {
                Some(ESCAPE) => return Ok(()),
                Some(key) => guest.write_u8(key).await?,
                None => has_input = false,
            },
            read = guest.read(&mut shown) => match read? {
                0 => return Ok(()),
                count => std::io::stdout().write_all(&shown[..count]).and_then(|()| std::io::stdout().flush())?,
            },
            () = tokio::time::sleep(LINGER), if !has_input => return Ok(()),
        }
    }
}
