//! Lets many requests share one reload of something from the store.

use std::time::{Duration, Instant};

use glebe_core::Error;
use tokio::sync::Mutex;

use crate::store::{Refusal, Stored};

#[derive(Default)]
pub(super) struct Fresh {
    /// When the last reload failed, and why, unless it succeeded. Held during a reload.
    failure: Mutex<Option<(Instant, Error)>>,
    /// The moment at which the last reload that succeeded began.
    loaded: parking_lot::Mutex<Option<Instant>>,
}

impl Fresh {
    /// Returns once a reload that began after this call has ended. It runs `reload` only if nobody else's did.
    ///
    /// A failure is shared by all who wait, since each would otherwise wait out the store's deadline in turn.
    pub async fn ensure(&self, reload: impl Future<Output = Stored<()>>) -> Stored<()> {
        let asked = Instant::now();
        let mut failure = self.failure.lock().await;
        if self.loaded.lock().is_some_and(|began| began > asked) {
            return Ok(());
        }
        if let Some((_, error)) = failure.as_ref().filter(|(ended, _)| *ended > asked) {
            return Err(Refusal::Broken(error.clone()));
        }
        let (began, outcome) = (Instant::now(), reload.await);
        match &outcome {
            Ok(()) => (*failure, *self.loaded.lock()) = (None, Some(began)),
            Err(Refusal::Broken(error)) => *failure = Some((Instant::now(), error.clone())),
            Err(_) => {}
        }
        outcome
    }

    pub fn is_older_than(&self, age: Duration) -> bool {
        self.loaded.lock().is_none_or(|began| began.elapsed() > age)
    }
}
