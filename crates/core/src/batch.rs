//! Lets tasks that ask about different objects at the same time share one request.
//!
//! Invariant: an answer comes from a request that was sent after its question was asked, so it is as fresh as a read of
//! one's own. A shared request can only save work: whoever it leaves unanswered then asks alone.

use std::collections::HashMap;
use std::pin::Pin;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;

use crate::{Result, Run};

/// Keeps a request's URL short.
const LARGEST: usize = 50;
/// How long a request is held back for each further task that is expected to join it.
const PATIENCE_FOR_EACH: Duration = Duration::from_millis(25);
const LONGEST_PATIENCE: Duration = Duration::from_millis(250);
/// Tasks that asked together this recently are expected to do so again.
const MEMORY: Duration = Duration::from_secs(15);

struct Question<Value> {
    key: String,
    answer: oneshot::Sender<Option<Value>>,
}

/// One kind of read. At most one request of it is under way, and whoever asks meanwhile shares the next.
pub struct Batch<Value> {
    questions: Mutex<Vec<Question<Value>>>,
    asked: Notify,
    /// Held by the task that sends the request. It has the most tasks that lately asked at once, and when.
    turn: tokio::sync::Mutex<(usize, Instant)>,
}

impl<Value> Default for Batch<Value> {
    fn default() -> Self {
        Self { questions: Mutex::default(), asked: Notify::new(), turn: (0, Instant::now()).into() }
    }
}

impl<Value: Clone + Send + Sync> Batch<Value> {
    /// The value for `key`: from `together`, which reads several keys, if others are asking too, and else from `alone`.
    pub async fn get<Together: Future<Output = Result<HashMap<String, Value>>> + Send>(
        &self,
        run: &Run,
        key: &str,
        alone: impl Future<Output = Result<Value>> + Send,
        together: impl FnOnce(Vec<String>) -> Together + Send,
    ) -> Result<Value> {
        let (answer, mut answered) = oneshot::channel();
        self.questions().push(Question { key: key.into(), answer });
        self.asked.notify_one();
        // Boxed, since every caller up to the top would otherwise carry its size on the stack.
        let shared: Pin<Box<dyn Future<Output = Result<Value>> + Send + '_>> = Box::pin(async {
            let mut crowd = tokio::select! {
                biased;
                answer = &mut answered => return if let Ok(Some(value)) = answer { Ok(value) } else { alone.await },
                crowd = self.turn.lock() => crowd,
            };
            if crowd.1.elapsed() > MEMORY {
                crowd.0 = 0;
            }
            answered.close();
            self.gather(crowd.0.saturating_sub(1).min(LARGEST - 1)).await;
            let others = self.take(LARGEST - 1);
            let mut note_crowd = |served: usize| {
                let present = served + self.questions().len();
                if present >= crowd.0 {
                    *crowd = (present, Instant::now());
                }
            };
            let mut keys: Vec<_> = others.iter().map(|other| other.key.clone()).chain([key.into()]).collect();
            keys.sort();
            keys.dedup();
            if others.is_empty() {
                let value = alone.await;
                note_crowd(1);
                return value;
            }
            let mut found = together(keys).await.unwrap_or_default();
            note_crowd(others.len() + 1);
            for other in others {
                other.answer.send(found.get(&other.key).cloned()).ok();
            }
            drop(crowd);
            match found.remove(key) {
                Some(value) => Ok(value),
                None => alone.await,
            }
        });
        run.unless_cancelled(shared).await
    }

    /// The questions that somebody still waits for.
    fn questions(&self) -> MutexGuard<'_, Vec<Question<Value>>> {
        let mut questions = self.questions.lock();
        questions.retain(|question| !question.answer.is_closed());
        questions
    }

    fn take(&self, most: usize) -> Vec<Question<Value>> {
        let mut questions = self.questions();
        let count = questions.len().min(most);
        questions.drain(..count).collect()
    }

    async fn gather(&self, expected: usize) {
        // Futures that are joined in this very task ask only once it yields.
        tokio::task::yield_now().await;
        let patience = (PATIENCE_FOR_EACH * expected as u32).min(LONGEST_PATIENCE);
        let all_here = async {
            while self.questions().len() < expected {
                self.asked.notified().await;
            }
        };
        tokio::time::timeout(patience, all_here).await.ok();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;

    use tokio::task::JoinSet;
    use tokio::time::sleep;

    use super::*;
    use crate::{CancellationToken, Error};

    const LATENCY: Duration = Duration::from_millis(30);

    /// Answers each key with the moment at which the request for it was sent.
    #[derive(Default)]
    struct Server {
        batch: Batch<Instant>,
        requests: AtomicUsize,
    }

    impl Server {
        async fn request(&self) -> Instant {
            self.requests.fetch_add(1, Relaxed);
            let sent = Instant::now();
            sleep(LATENCY).await;
            sent
        }

        async fn ask(&self, key: &str) -> Result<Instant> {
            let alone = async {
                let sent = self.request().await;
                if key == "broken" { Err(Error::failed("broken")) } else { Ok(sent) }
            };
            let together = |keys: Vec<String>| async move {
                let sent = self.request().await;
                if keys.contains(&"broken".into()) {
                    return Err(Error::failed("one of them is broken"));
                }
                Ok(keys.into_iter().filter(|key| key != "unlisted").map(|key| (key, sent)).collect())
            };
            self.batch.get(&Run::new(CancellationToken::new(), Duration::MAX), key, alone, together).await
        }
    }

    #[tokio::test(start_paused = true)]
    async fn one_who_asks_alone_is_never_held_back() {
        let (server, started) = (Server::default(), Instant::now());
        for key in ["a", "b", "c"] {
            server.ask(key).await.unwrap();
        }
        assert_eq!((server.requests.into_inner(), started.elapsed()), (3, 3 * LATENCY));
    }

    #[tokio::test(start_paused = true)]
    async fn a_crowd_shares_requests_and_no_answer_is_older_than_its_question() {
        let (server, mut tasks) = (Arc::<Server>::default(), JoinSet::new());
        for task in 0..10 {
            let server = server.clone();
            tasks.spawn(async move {
                for round in 0..20 {
                    sleep(Duration::from_millis(7 * task)).await;
                    let asked = Instant::now();
                    assert!(server.ask(&format!("{task}-{round}")).await.unwrap() >= asked);
                }
            });
        }
        tasks.join_all().await;
        assert!(server.requests.load(Relaxed) <= 30, "{:?} requests for 200 questions", server.requests);
    }

    #[tokio::test(start_paused = true)]
    async fn what_a_shared_request_misses_is_asked_alone() {
        let server = Server::default();
        let (listed, unlisted) = tokio::join!(server.ask("a"), server.ask("unlisted"));
        assert_eq!(unlisted.unwrap() - listed.unwrap(), LATENCY);
        let (sound, broken) = tokio::join!(server.ask("a"), server.ask("broken"));
        assert_eq!((sound.is_ok(), broken.unwrap_err().to_string().as_str()), (true, "broken"));
    }

    #[tokio::test(start_paused = true)]
    async fn the_others_go_on_if_the_sender_gives_up() {
        let server = Server::default();
        let (sender, other) = tokio::join!(tokio::time::timeout(LATENCY / 2, server.ask("a")), server.ask("b"));
        assert_eq!((sender.is_err(), other.is_ok()), (true, true));
    }
}
