//! Shares one connection to a jump host among all the targets behind it.
//!
//! Invariant: those who arrive while a connection is being made share its outcome, good or bad, so a thousand targets
//! cost the jump host one login. The connection ends with its last user.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::{Arc, Weak};

use glebe_core::Result;
use parking_lot::Mutex;
use russh::client::Msg;
use russh::{ChannelOpenFailure, ChannelStream};
use tokio::sync::OnceCell;

use crate::connection::Connection;
use crate::settings::Settings;

type Slot = OnceCell<Result<Arc<Connection>>>;

static SLOTS: Mutex<BTreeMap<String, Weak<Slot>>> = Mutex::new(BTreeMap::new());

/// A share in the connection to a jump host.
#[derive(Clone)]
pub(crate) struct JumpHost {
    connection: Arc<Connection>,
    /// Keeps the connection on offer to others.
    _slot: Arc<Slot>,
}

impl JumpHost {
    /// Boxed because a jump host may lie behind another.
    pub(crate) fn share(settings: &Settings) -> Pin<Box<dyn Future<Output = Result<Self>> + Send + '_>> {
        Box::pin(async move {
            let slot = slot_for(settings);
            let open = || async { Connection::open(settings.clone(), None).await.map(Arc::new) };
            let connection = slot.get_or_init(open).await.clone()?;
            Ok(Self { connection, _slot: slot })
        })
    }

    /// Has the jump host make a new TCP connection. The error is the cause, in words.
    pub(crate) async fn tunnel(&self, address: &str, port: u16) -> std::result::Result<ChannelStream<Msg>, String> {
        let (connection, address) = (self.connection.clone(), address.to_owned());
        // On its own task, so that a tunnel which opens after the caller gave up is still closed.
        let opening = tokio::spawn(async move {
            let channel = connection.handle.channel_open_direct_tcpip(address, port.into(), "127.0.0.1", 0).await;
            channel.map(russh::Channel::into_stream)
        });
        let cause = match opening.await {
            Ok(Ok(stream)) => return Ok(stream),
            Ok(Err(russh::Error::ChannelOpenFailure(ChannelOpenFailure::AdministrativelyProhibited))) => {
                "does not allow forwarding to it".into()
            }
            Ok(Err(russh::Error::ChannelOpenFailure(_))) => "cannot reach it".into(),
            _ => format!("was lost: {}", self.connection.ending.describe()),
        };
        Err(format!("the jump host {} {cause}", self.connection.settings))
    }
}

fn slot_for(settings: &Settings) -> Arc<Slot> {
    // Only equal settings share, or a lenient check of the host key could stand in for a strict one.
    let key = format!("{settings:?}");
    let is_usable = |slot: &Arc<Slot>| match slot.get() {
        None => true,
        Some(outcome) => outcome.as_ref().is_ok_and(|connection| !connection.handle.is_closed()),
    };
    let mut slots = SLOTS.lock();
    slots.get(&key).and_then(Weak::upgrade).filter(is_usable).unwrap_or_else(|| {
        let slot = Arc::default();
        slots.retain(|_, slot| slot.strong_count() > 0);
        slots.insert(key, Arc::downgrade(&slot));
        slot
    })
}
