//! The one retry loop.
//!
//! Invariant: a call that may have had its effect is sent again only if it is safe to repeat, or if a look at the
//! platform shows that it had none. Only lock, throttle and transport faults are retried.

use std::future::ready;
use std::time::Duration;

use tokio::time::Instant;

use crate::run::Pauses;
use crate::{ErrorKind, Result, Run};

const FIRST_PAUSE: Duration = Duration::from_millis(100);

/// Transport faults get few tries, so that a dead endpoint is reported promptly. Locks get the whole deadline.
const TRANSPORT_TRIES: u32 = 4;
const TRANSPORT_PATIENCE: Duration = Duration::from_secs(8);

/// Marks an operation that may be repeated freely.
pub struct Safe;
/// Marks an operation that may be repeated only after a look shows that it had no effect.
pub struct Recoverable;
/// Marks an operation that must not be repeated if it may have had its effect.
pub struct Once;

/// Runs a call that may be repeated freely.
pub async fn safe<T, Call>(run: &Run, call: impl FnMut() -> Call) -> Result<T>
where
    Call: Future<Output = Result<T>>,
{
    retry(run, true, call, || ready(Ok(None))).await
}

/// Runs a call that must not take effect twice, and whose effect shows.
///
/// `look` runs before every repeat. It returns the call's result if the effect is already there.
pub async fn recoverable<T, Call, Look>(run: &Run, call: impl FnMut() -> Call, look: impl FnMut() -> Look) -> Result<T>
where
    Call: Future<Output = Result<T>>,
    Look: Future<Output = Result<Option<T>>>,
{
    retry(run, true, call, look).await
}

/// Runs a call that must not take effect twice, and whose effect cannot be told apart afterwards.
pub async fn once<T, Call>(run: &Run, call: impl FnMut() -> Call) -> Result<T>
where
    Call: Future<Output = Result<T>>,
{
    retry(run, false, call, || ready(Ok(None))).await
}

async fn retry<T, Call, Look>(
    run: &Run,
    repeat_unanswered: bool,
    mut call: impl FnMut() -> Call,
    mut look: impl FnMut() -> Look,
) -> Result<T>
where
    Call: Future<Output = Result<T>>,
    Look: Future<Output = Result<Option<T>>>,
{
    let mut pauses = Pauses::starting_at(FIRST_PAUSE);
    let mut transport_faults = 0;
    let mut first_transport_fault = None;
    loop {
        let sent = Instant::now();
        let error = match call().await {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        match error.kind() {
            ErrorKind::Busy => run.report(&format!("waiting for a lock: {error}")),
            ErrorKind::Unanswered if !repeat_unanswered => {
                return Err(error.with_hint("The request may have taken effect. Check before you repeat it."));
            }
            ErrorKind::Unreachable | ErrorKind::Unanswered => {
                transport_faults += 1;
                let since = *first_transport_fault.get_or_insert(sent);
                if transport_faults >= TRANSPORT_TRIES || since.elapsed() >= TRANSPORT_PATIENCE {
                    return look().await.ok().flatten().ok_or(error);
                }
            }
            _ => return Err(error),
        }
        run.pause(pauses.next(), "the platform to take the request").await.map_err(|stop| stop.caused_by(error))?;
        if let Some(value) = look().await? {
            return Ok(value);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::ErrorKind::{Busy, Failed, Refused, TimedOut, Unanswered, Unreachable};
    use crate::{CancellationToken, Error};

    #[derive(Debug)]
    enum Mark {
        Safe,
        Recoverable { took_effect: bool },
        Once,
    }

    #[tokio::test(start_paused = true)]
    async fn the_mark_and_the_fault_decide_how_often_a_call_is_sent() {
        let cases = [
            (Mark::Safe, Unanswered, 1, 2, Ok(())),
            (Mark::Safe, Unreachable, 99, 4, Err(Unreachable)),
            (Mark::Safe, Busy, 20, 21, Ok(())),
            (Mark::Safe, Refused, 1, 1, Err(Refused)),
            (Mark::Safe, Failed, 1, 1, Err(Failed)),
            (Mark::Recoverable { took_effect: true }, Unanswered, 1, 1, Ok(())),
            (Mark::Recoverable { took_effect: true }, Busy, 1, 1, Ok(())),
            (Mark::Recoverable { took_effect: false }, Unanswered, 1, 2, Ok(())),
            (Mark::Once, Unanswered, 1, 1, Err(Unanswered)),
            (Mark::Once, Unreachable, 1, 2, Ok(())),
            (Mark::Once, Busy, 3, 4, Ok(())),
        ];
        for (mark, fault, faults, expected_calls, expected) in cases {
            let run = Run::new(CancellationToken::new(), Duration::from_secs(600));
            let calls = Cell::new(0);
            let call = || {
                calls.set(calls.get() + 1);
                ready(if calls.get() <= faults { Err(Error::new(fault, "no")) } else { Ok(()) })
            };
            let outcome = match mark {
                Mark::Safe => safe(&run, call).await,
                Mark::Once => once(&run, call).await,
                Mark::Recoverable { took_effect } => {
                    recoverable(&run, call, || ready(Ok(took_effect.then_some(())))).await
                }
            };
            let outcome = outcome.map_err(|error| error.kind());
            assert_eq!((calls.get(), outcome), (expected_calls, expected), "{mark:?} after {fault:?}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_lock_that_outlasts_the_deadline_is_named() {
        let run = Run::new(CancellationToken::new(), Duration::from_secs(30));
        let error = safe(&run, || ready(Err::<(), _>(Error::new(Busy, "VM is locked")))).await.unwrap_err();
        assert_eq!(error.kind(), TimedOut);
        assert!(error.chain().ends_with("VM is locked"), "{}", error.chain());
    }
}
