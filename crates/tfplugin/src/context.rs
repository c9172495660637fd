//! What a handler is lent for the length of one call.

use std::marker::PhantomData;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use crate::codec::{Target, to_msgpack};
use crate::private::Private;
use crate::{Block, Diagnostic, Diagnostics};

/// The provider, the stop signal, the memo and the warnings of one call.
pub struct Context<P> {
    provider: Arc<P>,
    stop: CancellationToken,
    warnings: Mutex<Diagnostics>,
    private: Mutex<Private>,
}

impl<P> Context<P> {
    pub(crate) fn new(provider: Arc<P>, stop: CancellationToken, private: &[u8]) -> Self {
        Self { provider, stop, warnings: Mutex::default(), private: Mutex::new(Private::decode(private)) }
    }

    /// The provider.
    pub fn provider(&self) -> &P {
        &self.provider
    }

    /// Cancelled when the user interrupts the run. The client still waits for the answer and stores it, so end
    /// waits at once but let a write in flight finish.
    pub fn stop(&self) -> &CancellationToken {
        &self.stop
    }

    /// Shows a warning, whether the call goes on to succeed or to fail.
    pub fn warn(&self, warning: Diagnostic) {
        self.warnings.lock().push(warning);
    }

    /// What an earlier call on this object asked to [`Self::remember`], unless that is lost or has another shape.
    pub fn memo<T: DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(self.private.lock().memo.as_ref()?).ok()
    }

    /// Keeps a value beside the state, where no diff shows it. It is stored in the clear, so it must hold no secret.
    pub fn remember(&self, memo: &impl Serialize) {
        self.private.lock().memo = serde_json::to_value(memo).ok();
    }

    /// The replace note of the object that a new one replaces. That object's memo is dropped.
    pub(crate) fn take_replace_note(&self) -> Option<String> {
        std::mem::take(&mut *self.private.lock()).replacing
    }

    /// The configuration that the plan being applied was made from.
    pub(crate) fn take_planned_config(&self) -> Option<String> {
        self.private.lock().config.take()
    }

    /// The private bytes to answer with: the memo, and what a plan hands on.
    pub(crate) fn into_private(self, handed_on: Private) -> Vec<u8> {
        Private { memo: self.private.lock().memo.take(), ..handed_on }.encode()
    }

    pub(crate) fn take_warnings(&self) -> Diagnostics {
        std::mem::take(&mut self.warnings.lock())
    }
}

/// The state to store if a create or an update fails or panics.
#[derive(Clone)]
pub struct Checkpoint<M> {
    saved: SavedState,
    model: PhantomData<fn(M)>,
}

impl<M: Block> Checkpoint<M> {
    /// Replaces what was saved before. Unknowns are stored as nulls.
    ///
    /// Call it as soon as the object has an id. Nothing reaches the client until the call ends, so this does not
    /// help if the process is killed.
    pub fn save(&self, state: M) {
        let encoded = to_msgpack(&state, Target::State);
        *self.saved.0.lock() = Some(encoded);
    }

    /// Takes back what was saved, so that a failed create stores nothing.
    pub fn discard(&self) {
        self.saved.take();
    }
}

/// The framework's end of a [`Checkpoint`]. It is held outside the handler, so it outlives a panic.
#[derive(Clone, Default)]
pub(crate) struct SavedState(Arc<Mutex<Option<Vec<u8>>>>);

impl SavedState {
    pub(crate) fn checkpoint<M>(&self) -> Checkpoint<M> {
        Checkpoint { saved: self.clone(), model: PhantomData }
    }

    pub(crate) fn take(&self) -> Option<Vec<u8>> {
        self.0.lock().take()
    }
}
