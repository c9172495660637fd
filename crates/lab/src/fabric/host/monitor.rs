//! Hears of every stand-in command before and after it runs, to journal it and to strike it with faults.

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};

use crate::fabric::protocol::{Begin, End};
use crate::fabric::{SwitchEffect, SwitchFaults};
use crate::serve::ACCEPT_PAUSE;
use crate::{Journal, Request};

/// What a shell reports for a killed command.
const KILLED: u8 = 137;

pub async fn serve(listener: UnixListener, journal: Journal, faults: SwitchFaults) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(attend(stream, journal.clone(), faults.clone()))),
            Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
        }
    }
}

async fn attend(stream: UnixStream, journal: Journal, faults: SwitchFaults) -> Result<()> {
    let (reader, mut writer) = stream.into_split();
    let mut lines = BufReader::new(reader).lines();
    let Begin { switch, command } = serde_json::from_str(&lines.next_line().await?.context("no command")?)?;

    let effects = faults.judge(&switch, &command);
    let mut quirks = Vec::new();
    for effect in &effects {
        match *effect {
            SwitchEffect::Hold => faults.hold(&switch, &command).await,
            SwitchEffect::Slow(delay) => tokio::time::sleep(delay).await,
            SwitchEffect::Quirk(quirk) => quirks.push(quirk),
            SwitchEffect::HoldAfter | SwitchEffect::Outage => {}
        }
    }
    let started = writer.write_all((serde_json::to_string(&quirks)? + "\n").as_bytes()).await.is_ok();
    let reported = lines.next_line().await.ok().flatten().and_then(|line| serde_json::from_str(&line).ok());
    // A command that was killed midway may have written.
    let End { status, wrote } = reported.unwrap_or(End { status: KILLED, wrote: started });
    journal.record(Request {
        part: "fabric".to_owned(),
        method: if wrote { "WRITE" } else { "READ" }.to_owned(),
        path: format!("{switch}: {command}"),
        status: status.into(),
    });
    if effects.contains(&SwitchEffect::HoldAfter) {
        faults.hold(&switch, &command).await;
    }
    Ok(writer.write_all(b"\n").await?)
}
