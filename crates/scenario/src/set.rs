//! One run of a set: its variables, its steps' patience, and what it does after a failure.
//!
//! Invariant: once a step has failed, the clean-up goes on to its end, whatever else fails.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::HashMap;
use std::time::{Duration, Instant};

use glebe_core::{CancellationToken, Error, ErrorKind, Poll, Result, Run, wait};
use serde::Serialize;
use serde_json::Value;

/// What must come of a step.
#[derive(Clone, Copy)]
pub enum Expect {
    /// Its checks hold at once.
    Success,
    /// It is repeated until they do.
    Eventually,
    /// It is repeated until its object is not found.
    Gone,
    /// It is refused with an error that holds these words.
    Refusal(&'static str),
}

/// The state of one run.
pub struct Set {
    is_real: bool,
    seed: u64,
    random: RefCell<fastrand::Rng>,
    variables: RefCell<HashMap<String, Value>>,
    failures: RefCell<Vec<String>>,
    steps_begun: Cell<usize>,
    is_cleaning: Cell<bool>,
    /// The step whose reply is to be lost, counted from 1.
    failing_step: Option<usize>,
}

fn setting(name: &str) -> (String, Option<String>) {
    let variable = format!("GLEBE_ACCEPTANCE_{}", name.to_uppercase());
    let value = std::env::var(&variable).ok();
    (variable, value)
}

impl Set {
    fn new(is_real: bool, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let prefix = format!("glebe-test-{}", String::from_iter([(); 6].map(|()| random.lowercase())));
        let variables = RefCell::new([("Prefix".to_owned(), prefix.into())].into());
        let (failures, steps_begun, is_cleaning) = Default::default();
        Self { is_real, seed, random: random.into(), variables, failures, steps_begun, is_cleaning, failing_step: None }
    }

    /// A run on the lab, which is the same every time.
    pub fn on_lab() -> Self {
        Self::new(false, 1)
    }

    /// A run on a real site, with names of its own unless `GLEBE_ACCEPTANCE_SEED` asks for an earlier run's.
    pub fn on_real_site() -> Self {
        Self::new(
            true,
            setting("seed").1.and_then(|seed| seed.parse().ok()).unwrap_or_else(|| fastrand::u32(..).into()),
        )
    }

    /// Plays a set once for each of its steps, losing that step's reply. `play` returns what the set left behind.
    pub async fn fail_each_step(play: impl AsyncFn(&Self) -> Result<Vec<String>>) -> Result<()> {
        for step in 1.. {
            let set = Self { failing_step: Some(step), ..Self::on_lab() };
            let left = play(&set).await?;
            if !left.is_empty() {
                return Err(Error::failed(format!("{left:?} is left behind after {:?}", set.failures.borrow())));
            }
            if set.steps_begun.get() < step {
                return set.verdict();
            }
        }
        Ok(())
    }

    /// The limits of one call.
    pub fn run(&self) -> Run {
        Run::new(CancellationToken::new(), Duration::from_secs(if self.is_real { 1800 } else { 20 }))
    }

    pub(crate) fn random(&self) -> RefMut<'_, fastrand::Rng> {
        self.random.borrow_mut()
    }

    /// Sets a variable that differs from site to site. A real one must be told, since nothing on it may be guessed.
    pub fn input(&self, name: &str, on_lab: &str) -> Result<()> {
        let (variable, given) = setting(name);
        let missing = || Error::invalid(format!("{variable} is not set; on the lab it would be `{on_lab}`"));
        self.put(name, if self.is_real { given.ok_or_else(missing)?.into() } else { on_lab.into() });
        Ok(())
    }

    /// Sets a variable.
    pub fn put(&self, name: &str, value: Value) {
        self.variables.borrow_mut().insert(name.into(), value);
    }

    /// A variable's value. One that an earlier failure has left unset is [`ErrorKind::Invalid`].
    pub fn get(&self, name: &str) -> Result<Value> {
        self.variables.borrow().get(name).cloned().ok_or_else(|| Error::invalid(format!("`${name}` is not set")))
    }

    /// A reply as the model has read it.
    pub fn receive(&self, reply: impl Serialize) -> Result<Value> {
        if !self.is_cleaning.get() && self.failing_step == Some(self.steps_begun.get()) {
            return Err(Error::new(ErrorKind::Cancelled, "the reply is lost, on purpose"));
        }
        serde_json::to_value(reply).map_err(|error| Error::refused("the reply cannot be shown").caused_by(error))
    }

    async fn poll<Attempt: Future<Output = Result<()>>>(
        &self,
        expect: Expect,
        attempt: impl Fn() -> Attempt,
    ) -> Result<()> {
        // After a failure an object may never have been made, or may only be late in showing.
        let grace = Instant::now() + Duration::from_millis(if self.is_real { 15_000 } else { 20 });
        let awaits_absent = || self.failures.borrow().is_empty() || Instant::now() < grace;
        let last = RefCell::new(Error::failed("it is still there"));
        let look = || async {
            let was_awaited = awaits_absent();
            match (expect, attempt().await) {
                (Expect::Gone, Ok(())) => Ok(Poll::Pending),
                (Expect::Gone, Err(error)) if error.kind() == ErrorKind::NotFound => Ok(Poll::Ready(())),
                (_, Ok(())) => Ok(Poll::Ready(())),
                (Expect::Eventually, Err(error))
                    if error.kind() == ErrorKind::Failed || (error.kind() == ErrorKind::NotFound && was_awaited) =>
                {
                    last.replace(error);
                    Ok(Poll::Pending)
                }
                (_, Err(error)) => Err(error),
            }
        };
        let outcome = wait(&self.run(), "the step to hold", look).await;
        outcome.map_err(
            |error| if error.kind() == ErrorKind::TimedOut { error.caused_by(last.into_inner()) } else { error },
        )
    }

    /// Performs the step that is written at `place`.
    pub async fn step<Attempt: Future<Output = Result<()>>>(
        &self,
        place: &str,
        expect: Expect,
        attempt: impl Fn() -> Attempt,
    ) -> Result<()> {
        self.steps_begun.set(self.steps_begun.get() + usize::from(!self.is_cleaning.get()));
        // Boxed, or one function of many steps would overflow the stack.
        let attempt = || Box::pin(attempt());
        let outcome = match expect {
            Expect::Success => attempt().await,
            Expect::Eventually | Expect::Gone => Box::pin(self.poll(expect, attempt)).await,
            Expect::Refusal(words) => match attempt().await {
                Ok(()) => Err(Error::failed(format!("it was not refused with `{words}`"))),
                Err(error) => Some(()).filter(|()| error.chain().contains(words)).ok_or(error),
            },
        };
        let Err(error) = outcome else { return Ok(()) };
        let was_never_made =
            matches!(error.kind(), ErrorKind::Invalid | ErrorKind::NotFound) && !self.failures.borrow().is_empty();
        let error = Error::failed(format!("{place}: {}", error.chain()));
        if !self.is_cleaning.get() {
            return Err(error);
        }
        self.failures.borrow_mut().extend((!was_never_made).then(|| error.to_string()));
        Ok(())
    }

    /// Keeps how the steps ended, and begins the clean-up.
    pub fn note(&self, outcome: Result<()>) {
        self.failures.borrow_mut().extend(outcome.err().map(|error| error.chain()));
        self.is_cleaning.set(true);
    }

    /// Fails if any step did.
    pub fn verdict(&self) -> Result<()> {
        let (failures, prefix) = (self.failures.borrow().join("; then "), self.get("Prefix")?);
        let hint = format!("Whatever is left has a name that begins with {prefix}. The seed was {}.", self.seed);
        if failures.is_empty() { Ok(()) } else { Err(Error::failed(failures).with_hint(hint)) }
    }
}
