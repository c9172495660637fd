//! The one waiter: polls a condition until it holds, the deadline passes or the run is cancelled.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{Result, Run};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
/// Pauses double up to this, and once more for work that has outlasted `LONG_WORK`.
const USUAL_PAUSE: Duration = Duration::from_millis(800);
const LONG_WORK: Duration = Duration::from_secs(30);

/// How long a wait rides out an outage. Long work should not fail because the platform blinked.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(15);

/// What one look at a condition found.
#[derive(Debug)]
pub enum Poll<T> {
    /// The wait is over.
    Ready(T),
    /// Not yet.
    Pending,
}

impl Poll<()> {
    /// Ready if `holds`.
    pub fn when(holds: bool) -> Self {
        if holds { Self::Ready(()) } else { Self::Pending }
    }
}

/// Looks at once, then after growing pauses. `goal` completes the words "waiting for".
pub async fn wait<T, Look>(run: &Run, goal: &str, mut look: impl FnMut() -> Look) -> Result<T>
where
    Look: Future<Output = Result<Poll<T>>>,
{
    let started = Instant::now();
    let (mut pause, mut last_answer) = (FIRST_PAUSE, started);
    loop {
        match look().await {
            Ok(Poll::Ready(value)) => return Ok(value),
            Ok(Poll::Pending) => last_answer = Instant::now(),
            Err(error) if error.kind().is_transport() && last_answer.elapsed() < OUTAGE_PATIENCE => {}
            Err(error) => return Err(error),
        }
        run.report(&format!("waiting for {goal}"));
        run.pause(until_next_beat(pause), goal).await?;
        pause = (pause * 2).min(if started.elapsed() < LONG_WORK { USUAL_PAUSE } else { USUAL_PAUSE * 2 });
    }
}

/// All waits of a process keep one beat, so that their looks coincide and can share a request.
fn since_last_beat(period: Duration) -> Duration {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    Duration::from_nanos((ORIGIN.elapsed().as_nanos() % period.as_nanos()) as u64)
}

fn until_next_beat(period: Duration) -> Duration {
    let left = period - since_last_beat(period);
    if left < period / 4 { left + period } else { left }
}

/// The waits on one platform. While it keeps several waiting for long, all reads fall in with their beat: a little delay
/// is then lost in the waiting, and tasks that have drifted apart share their requests again.
#[derive(Default)]
pub struct Crowd {
    waiting: Arc<()>,
    longest_wait: Mutex<Duration>,
}

impl Crowd {
    const SEVERAL: usize = 4;

    /// [`wait`], counted as one of the crowd.
    pub async fn wait<T, Look>(&self, run: &Run, goal: &str, mut look: impl FnMut() -> Look) -> Result<T>
    where
        Look: Future<Output = Result<Poll<T>>>,
    {
        let (_counted, started) = (Arc::clone(&self.waiting), Instant::now());
        wait(run, goal, || {
            let mut longest = self.longest_wait.lock();
            *longest = started.elapsed().max(*longest);
            look()
        })
        .await
    }

    /// Returns on the next beat, or at once without a crowd. A read that a step waits for takes a quicker beat than a poll.
    pub async fn fall_in(&self, is_poll: bool) {
        let longest = *self.longest_wait.lock();
        let period = [USUAL_PAUSE, USUAL_PAUSE / 4].into_iter().find(|period| *period * 2 <= longest);
        let Some(period) = period.filter(|_| Arc::strong_count(&self.waiting) > Self::SEVERAL) else { return };
        let period = if is_poll { period } else { period / 2 };
        // A look that has just woken is on the beat already.
        if since_last_beat(period) > period / 8 {
            tokio::time::sleep(period - since_last_beat(period)).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::ready;

    use super::*;
    use crate::{CancellationToken, Error, ErrorKind};

    fn run(seconds: u64) -> Run {
        Run::new(CancellationToken::new(), Duration::from_secs(seconds))
    }

    #[tokio::test(start_paused = true)]
    async fn pauses_have_a_floor_a_ceiling_and_a_deadline() {
        let mut looks = Vec::new();
        let error = wait(&run(600), "the disk", || {
            looks.push(Instant::now());
            ready(Ok(Poll::when(false)))
        })
        .await
        .unwrap_err();

        assert_eq!(error.to_string(), "gave up after 10m of waiting for the disk");
        // The last pause is cut short by the deadline.
        let pauses: Vec<_> = looks.windows(2).map(|pair| pair[1] - pair[0]).rev().skip(1).collect();
        assert!(*pauses.iter().min().unwrap() >= Duration::from_millis(12));
        assert!(*pauses.iter().max().unwrap() <= Duration::from_secs(2));
        assert!(looks.len() < 450, "{} looks", looks.len());
    }

    #[tokio::test(start_paused = true)]
    async fn waits_that_began_apart_come_to_look_together() {
        // The paused clock of this test may be behind the beat's origin.
        tokio::time::sleep(Duration::from_secs(3600)).await;
        let last_look = async |delay| {
            let (run, mut looks) = (run(20), Vec::new());
            tokio::time::sleep(Duration::from_millis(delay)).await;
            let look = || {
                looks.push(Instant::now());
                ready(Ok(Poll::when(false)))
            };
            wait(&run, "it", look).await.unwrap_err();
            looks[looks.len() - 2]
        };
        let (early, late) = tokio::join!(last_look(0), last_look(3333));
        assert_eq!(early, late);
    }

    #[tokio::test(start_paused = true)]
    async fn reads_are_held_back_only_beside_several_long_waits() {
        tokio::time::sleep(Duration::from_secs(3600)).await;
        for (waits, is_held) in [(1, false), (5, true)] {
            let (crowd, run) = (Arc::<Crowd>::default(), run(20));
            let mut tasks = tokio::task::JoinSet::new();
            for (crowd, run) in std::iter::repeat_n((Arc::clone(&crowd), run), waits) {
                tasks.spawn(async move { crowd.wait(&run, "it", || ready(Ok(Poll::when(false)))).await });
            }
            tokio::time::sleep(USUAL_PAUSE * 8 + until_next_beat(USUAL_PAUSE) + USUAL_PAUSE / 2).await;
            let asked = Instant::now();
            crowd.fall_in(true).await;
            assert_eq!(asked.elapsed() > Duration::ZERO, is_held, "{waits}");
            assert!(asked.elapsed() < USUAL_PAUSE);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn cancellation_ends_a_pause_at_once() {
        let cancel = CancellationToken::new();
        let started = Instant::now();
        let error = wait(&Run::new(cancel.clone(), Duration::MAX), "ever", || {
            cancel.cancel();
            ready(Ok(Poll::when(false)))
        })
        .await
        .unwrap_err();
        assert_eq!((error.kind(), started.elapsed()), (ErrorKind::Cancelled, Duration::ZERO));
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_short_outage_is_ridden_out() {
        for (outage, survives) in [(10, true), (60, false)] {
            let back = Instant::now() + Duration::from_secs(outage);
            let run = run(600);
            let outcome = wait(&run, "it", || {
                let down = Instant::now() < back;
                ready(if down { Err(Error::new(ErrorKind::Unreachable, "down")) } else { Ok(Poll::Ready(())) })
            });
            assert_eq!(outcome.await.is_ok(), survives, "{outage} s");
        }
    }
}
