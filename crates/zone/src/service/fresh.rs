//! Lets many requests share one reload of something from the store.

use std::time::Instant;

use tokio::sync::Mutex;

use crate::store::Stored;

/// Holds the moment at which the last reload that succeeded began.
#[derive(Default)]
pub(super) struct Fresh(Mutex<Option<Instant>>);

impl Fresh {
    /// Returns once a reload that began after this call has ended. It runs `reload` only if nobody else's did.
    pub async fn ensure(&self, reload: impl Future<Output = Stored<()>>) -> Stored<()> {
        let asked = Instant::now();
        let mut last = self.0.lock().await;
        if last.is_none_or(|began| began <= asked) {
            let began = Instant::now();
            reload.await?;
            *last = Some(began);
        }
        Ok(())
    }
}
