//! One reading of a whole host, which the work on many VMs shares. Without it each VM would cost as much as all of them.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use glebe_core::Result;
use parking_lot::Mutex;
use tokio::time::Instant;

/// A recent reading is kept for this many times as long as it took, within [`KEPT`].
const KEPT_TIMES: u32 = 50;
const KEPT: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(30)];
/// The longest that a fresh reading is held back for others to join it.
const PATIENCE: Duration = Duration::from_millis(250);

/// How old a reading may be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Age {
    /// It began after the question was asked, so it may guard a write.
    Fresh,
    /// It may lack the last seconds, so it only finds early what a guard or the daemon would refuse.
    Recent,
}

struct Reading<T> {
    began: Instant,
    took: Duration,
    value: Arc<T>,
}

pub(crate) struct Shared<T> {
    last: Mutex<Option<Reading<T>>>,
    /// What began before this is not recent.
    outdated: Mutex<Option<Instant>>,
    turn: tokio::sync::Mutex<()>,
}

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self { last: Mutex::default(), outdated: Mutex::default(), turn: tokio::sync::Mutex::default() }
    }
}

impl<T> Shared<T> {
    pub fn outdate(&self) {
        *self.outdated.lock() = Some(Instant::now());
    }

    fn usable(&self, age: Age, asked: Instant) -> Option<Arc<T>> {
        let is_recent = |it: &Reading<T>| {
            Some(it.began) > *self.outdated.lock()
                && it.began.elapsed() < (it.took * KEPT_TIMES).clamp(KEPT[0], KEPT[1])
        };
        let last = self.last.lock();
        let usable = last.as_ref().filter(|it| it.began > asked || (age == Age::Recent && is_recent(it)));
        usable.map(|it| Arc::clone(&it.value))
    }

    /// `read` is boxed, since every caller up to the top would otherwise carry its size on the stack.
    pub async fn get(&self, age: Age, read: BoxFuture<'_, Result<T>>) -> Result<Arc<T>> {
        let asked = Instant::now();
        if let Some(value) = self.usable(age, asked) {
            return Ok(value);
        }
        let _turn = self.turn.lock().await;
        if let Some(value) = self.usable(age, asked) {
            return Ok(value);
        }
        // Readings then take at most a fifth of the time, and those who ask meanwhile share the next.
        let due = self.last.lock().as_ref().map(|it| it.began + it.took + (it.took * 4).min(PATIENCE));
        if let Some(due) = due.filter(|due| *due > Instant::now()) {
            tokio::time::sleep_until(due).await;
        }
        let began = Instant::now();
        let value = Arc::new(read.await?);
        *self.last.lock() = Some(Reading { began, took: began.elapsed(), value: Arc::clone(&value) });
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use futures_util::future::join_all;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_fresh_reading_is_shared_but_never_older_than_its_question() {
        let (shared, count) = (Shared::default(), AtomicU32::default());
        let ask = async |after: u64, age| {
            tokio::time::sleep(Duration::from_millis(after)).await;
            let read = async {
                let number = count.fetch_add(1, Ordering::Relaxed) + 1;
                tokio::time::sleep(Duration::from_millis(10)).await;
                Ok(number)
            };
            *shared.get(age, Box::pin(read)).await.unwrap()
        };
        let questions = [(0, Age::Fresh), (1, Age::Fresh), (2, Age::Recent), (20, Age::Fresh), (900, Age::Recent)];
        assert_eq!(join_all(questions.map(|(after, age)| ask(after, age))).await, [1, 2, 2, 2, 2]);
        assert_eq!(ask(3000, Age::Recent).await, 3);
        shared.outdate();
        assert_eq!(ask(1, Age::Recent).await, 4);
    }
}
