//! Applies one switch: arm, read again, check, change, verify, and commit or roll back.
//!
//! Invariant: nothing is changed before the keeper is armed, and nothing is saved before a new connection has seen it.

use std::sync::Arc;
use std::time::Duration;

use glebe_core::text::format_duration;
use glebe_core::{Error, ErrorKind, Result};
use glebe_inventory::Diagnostic;

use super::checkpoint::Finished;
use super::verify::{self, Verification};
use super::{Options, Outcome, Report, Watcher};
use crate::diagnose;
use crate::fabric::Switch;
use crate::intent::Intent;
use crate::observed::Observed;
use crate::plan::{Action, Goal, Plan, Spellings, Step};
use crate::remote::{self, Commands, Keeper, Reply, State};
use crate::secrets::Secrets;
use crate::survey::Survey;

/// `config apply-patch` can take many minutes, in which silence would look like a hang.
const BETWEEN_REMINDERS: Duration = Duration::from_secs(30);

pub(super) fn taken_by(holder: &str) -> Diagnostic {
    Diagnostic::error(format!("another apply, by {holder}, holds this switch"))
        .with_hint("Wait for it. If it was killed, the switch rolls back and is free when its lease runs out.")
}

/// `is_calm` says that the run has disrupted no switch, so that this one has no reason to lose anything.
pub(super) async fn apply(survey: &Survey<'_>, is_calm: bool, options: &Options, watcher: &dyn Watcher) -> Report {
    let (Ok(announced), Some(observed), Some(session)) = (&survey.plan, &survey.observed, &survey.session) else {
        return Report::untouched(survey);
    };
    let switch = survey.switch;
    let patience = options.lease + options.verify_timeout;
    let new_address = new_address(switch, observed).filter(|_| matches!(announced.goal, Goal::Inventory));
    let keeper = Keeper::new(Arc::clone(session), options.lease, patience, new_address.clone());
    match keeper.arm(&options.author.by, options.command_timeout, validation(&switch.intent)).await {
        Ok(Reply { state: State::Armed, .. }) => {}
        Ok(Reply { output, .. }) => return Report::new(Outcome::Failed, [taken_by(&output)]),
        Err(error) => {
            let outcome = if error.kind().is_transport() { Outcome::Unreachable } else { Outcome::Failed };
            return Report::new(outcome, [diagnose(&error)]);
        }
    }
    let mut change = Change {
        switch,
        announced,
        is_calm,
        options,
        watcher,
        keeper: &keeper,
        secrets: announced.secrets.clone(),
        before: None,
        asked: 0,
        performed: Vec::new(),
        problems: Vec::new(),
    };
    let mut report = tokio::select! {
        report = change.run() => report,
        never = keeper.renew() => match never {},
    };
    if let Some(address) = new_address.filter(|_| report.outcome == Outcome::Changed) {
        let moved = Diagnostic::warning(format!("the switch now answers at {address}"));
        report.problems.push(moved.with_hint("Correct its `ansible_host`, and add the new address to known_hosts."));
    }
    report
}

fn validation(intent: &Intent) -> serde_json::Value {
    let settings = intent.apply_patch.as_ref();
    let ignored: Vec<_> = settings.iter().flat_map(|it| &it.ignore_paths).map(ToString::to_string).collect();
    let allows_unmodelled = settings.and_then(|settings| settings.allow_unmodelled_tables).unwrap_or(true);
    serde_json::json!({"ignored_paths": ignored, "allows_unmodelled": allows_unmodelled})
}

/// The declared management address, if we reach the switch at another that it is about to lose.
fn new_address(switch: &Switch<'_>, observed: &Observed) -> Option<String> {
    let declared = switch.intent.device.as_ref()?.ipaddr.as_ref()?.addr().to_string();
    let used = switch.host.connection().ok()?.address;
    let is_management = observed.db.table("MGMT_INTERFACE").any(|(key, _)| key.starts_with(&format!("eth0|{used}/")));
    (is_management && used != declared && used.contains(':') == declared.contains(':')).then_some(declared)
}

/// An apply under way on an armed switch.
struct Change<'a> {
    switch: &'a Switch<'a>,
    announced: &'a Plan,
    is_calm: bool,
    options: &'a Options,
    watcher: &'a dyn Watcher,
    keeper: &'a Keeper,
    secrets: Secrets,
    /// The switch as it was once we held it.
    before: Option<Observed>,
    /// How many steps the keeper has been given, checks included.
    asked: usize,
    /// The steps that were started.
    performed: Vec<Step>,
    problems: Vec<Diagnostic>,
}

impl Change<'_> {
    fn report(&self, activity: &str) {
        self.watcher.report(self.switch.host.name(), activity);
    }

    fn fail(&mut self, error: &Error) {
        let message = self.secrets.mask(&error.chain());
        let problem = Diagnostic::error(message);
        self.problems.push(if let Some(hint) = error.hint() { problem.with_hint(hint) } else { problem });
    }

    async fn run(&mut self) -> Report {
        let ending = match self.change().await {
            Ok(last) => self.keeper.commit(&last).await,
            // It has had all the time that it needs to roll back and answer.
            Err(error) if error.kind() == ErrorKind::Unreachable => Err(error),
            Err(error) => {
                self.fail(&error);
                if !self.performed.is_empty() {
                    self.report("rolling back");
                }
                self.keeper.roll_back().await
            }
        };
        let outcome = self.conclude(ending).await;
        let changed = if outcome == Outcome::Changed { self.performed.len() } else { 0 };
        Report { outcome, changed, problems: std::mem::take(&mut self.problems) }
    }

    /// Does everything but the commit, and returns the commands for that.
    async fn change(&mut self) -> Result<Commands> {
        let (before, mut plan) = self.plan_again().await?;
        self.before = Some(before.clone());
        self.rehearse(&plan, &before).await?;
        let mut observed = before.clone();
        // What a breakout leaves cannot be foreseen in full, so the rest is planned after it.
        if let Some(last) = plan.steps.iter().rposition(|step| matches!(step.action, Action::Breakout { .. })) {
            for step in &plan.steps[..=last] {
                self.perform(step, &observed).await?;
            }
            (observed, plan) = self.plan_again().await?;
            self.rehearse(&plan, &observed).await?;
        }
        for step in plan.steps.iter().filter(|step| !matches!(step.action, Action::Save)) {
            self.perform(step, &observed).await?;
        }
        self.learn_spellings(&plan, &observed).await?;

        self.report("verifying over a new connection");
        let (switch, goal) = (self.switch, &self.announced.goal);
        let verification =
            Verification { switch, goal, before: &before, performed: &self.performed, is_calm: self.is_calm };
        let (after, is_unsaved) = verification.until_settled(self.keeper, self.options).await?;
        self.check_cancelled()?;
        let mut last = Commands::default();
        if is_unsaved || self.performed.iter().any(Step::writes_rows) {
            self.report(&Action::Save.to_string());
            self.performed.push(Step { action: Action::Save, changes: Vec::new() });
            last = Commands::of(&Action::Save, &observed, &self.secrets);
        }
        if self.performed.is_empty() {
            return Ok(last);
        }
        let finished = Finished {
            intent: &switch.intent,
            goal,
            performed: &self.performed,
            secrets: &self.secrets,
            before: &before,
            broken_out: &observed,
            after: &after,
        };
        Ok(last.on_record(&finished.checkpoint(&self.options.author), &finished.memory(), &before.records))
    }

    fn check_cancelled(&self) -> Result<()> {
        if self.options.cancel.is_cancelled() { Err(Error::new(ErrorKind::Cancelled, "interrupted")) } else { Ok(()) }
    }

    /// Reads the switch, over a new connection if the old one has gone.
    async fn observe(&self) -> Result<Observed> {
        match remote::observe(&self.keeper.session()).await {
            Err(error) if error.kind().is_transport() => {
                let again = async { remote::observe(&*self.keeper.reconnect().await?).await };
                again.await.map_err(|error| error.with_kind(ErrorKind::Failed))
            }
            result => result,
        }
    }

    /// Plans from the state of now, and stops if that would do more than was announced.
    async fn plan_again(&mut self) -> Result<(Observed, Plan)> {
        let observed = self.observe().await?;
        let plan = self.announced.goal.plan(self.switch, &observed).map_err(|problems| {
            self.problems.extend(problems.into_iter().filter(Diagnostic::is_error));
            Error::failed("the switch cannot be planned in the state that it is in now")
        })?;
        self.secrets.add(&plan.secrets);
        plan.guard(self.announced, !self.performed.is_empty())
            .map_err(|refusal| Error::refused(refusal.reason()).with_hint("Run again to see the new plan."))?;
        Ok((observed, plan))
    }

    /// Has the keeper run `commands`, and returns their output if they fail.
    async fn ask(&mut self, commands: &Commands, activity: &str) -> Result<Option<String>> {
        self.check_cancelled()?;
        self.asked += 1;
        self.report(activity);
        let (mut asking, mut waited) = (std::pin::pin!(self.keeper.step(self.asked, commands)), Duration::ZERO);
        let reply = loop {
            match tokio::time::timeout(BETWEEN_REMINDERS, &mut asking).await {
                Ok(reply) => break reply?,
                Err(_) => waited += BETWEEN_REMINDERS,
            }
            self.report(&format!("{activity}, for {} now", format_duration(waited)));
        };
        match reply.state {
            State::Done => {
                self.problems.extend((!reply.output.is_empty()).then(|| Diagnostic::warning(reply.output)));
                Ok(None)
            }
            State::Failed => Ok(Some(reply.output)),
            _ => Err(Error::failed("the switch lost contact with us, and gave up the change")),
        }
    }

    /// Lets SONiC and FRR refuse the change while nothing is changed yet.
    async fn rehearse(&mut self, plan: &Plan, observed: &Observed) -> Result<()> {
        // The ports of a breakout do not exist yet, and their speeds cannot be checked.
        let has_breakout = plan.steps.iter().any(|step| matches!(step.action, Action::Breakout { .. }));
        let (current, wanted) = (&observed.db, if has_breakout { &observed.db } else { &plan.config_db });
        if plan.steps.iter().any(Step::writes_rows)
            && let Some(refusal) =
                self.ask(&Commands::validation(current, wanted, &self.secrets), "validate Config DB").await?
        {
            let unchanged = Commands::validation(current, current, &self.secrets);
            let Some(own) = self.ask(&unchanged, "validate the present Config DB").await? else {
                return Err(Error::refused(format!("the switch refuses the change: {refusal}")));
            };
            let message = format!("the switch refuses its own configuration, so the inventory is not at fault: {own}");
            let hint =
                "Name the field or the row that it cites in `apply_patch.ignore_paths`, as in `[/CRM/Config/colour]`.";
            return Err(Error::refused(message).with_hint(hint));
        }
        for step in &plan.steps {
            if let Action::ReloadFrr(config) | Action::RestartFrr(config) = &step.action
                && let Some(refusal) = self.ask(&Commands::syntax_check(config), "check frr.conf").await?
            {
                return Err(Error::refused(format!("FRR cannot read the new configuration: {refusal}"))
                    .with_hint("Look at `frr_extra`."));
            }
        }
        Ok(())
    }

    async fn perform(&mut self, step: &Step, observed: &Observed) -> Result<()> {
        self.check_cancelled()?;
        self.performed.push(step.clone());
        let commands = Commands::of(&step.action, observed, &self.secrets);
        let failure = self.ask(&commands, &step.action.to_string()).await?;
        failure.map_or(Ok(()), |failure| Err(Error::failed(format!("cannot {}: {failure}", step.action))))
    }

    /// Looks at how FRR prints the lines of `frr_extra` that it has just taken, and has the switch remember that.
    async fn learn_spellings(&mut self, plan: &Plan, before: &Observed) -> Result<()> {
        let typed = plan.steps.iter().find_map(|step| match &step.action {
            Action::ReloadFrr(config) | Action::RestartFrr(config) => Some(config),
            _ => None,
        });
        let Some(typed) = typed.filter(|_| matches!(plan.goal, Goal::Inventory)) else { return Ok(()) };
        let mut spellings = Spellings::of(&self.switch.intent, before);
        if let Some(extra) = &self.switch.intent.frr_extra
            && let Some(routing) = self.observe().await?.routing
        {
            spellings.learn(extra, typed, &routing.config);
            if let Some(line) = spellings.dropped(extra, &routing.config) {
                let hint = "Another line sets the same thing, or no running daemon reads it.";
                return Err(Error::failed(format!("FRR has dropped `{line}` of `frr_extra`")).with_hint(hint));
            }
        }
        if spellings.to_json() == before.spellings_file {
            return Ok(());
        }
        let commands = Commands::remembering(&spellings, &spellings.apply(typed), before);
        let failure = self.ask(&commands, "note how FRR prints `frr_extra`").await?;
        failure
            .map_or(Ok(()), |failure| Err(Error::failed(format!("cannot note how FRR prints `frr_extra`: {failure}"))))
    }

    async fn conclude(&mut self, ending: Result<Reply>) -> Outcome {
        let by_hand =
            "Run `glebe fabric plan` to see where it stands. A reboot loads the Config DB that was last saved.";
        let (error, outcome) = match ending {
            Ok(Reply { state: State::Committed, .. }) if self.performed.is_empty() => return Outcome::Ok,
            Ok(Reply { state: State::Committed, .. }) => return Outcome::Changed,
            Ok(Reply { state: State::RolledBack, output }) => {
                if !self.problems.iter().any(Diagnostic::is_error) {
                    self.fail(&Error::failed(format!("cannot commit: {output}")));
                }
                match self.what_rollback_left().await {
                    Ok(None) if self.performed.is_empty() => return Outcome::Failed,
                    Ok(None) => return Outcome::RolledBack,
                    Ok(Some(left)) => {
                        (Error::failed(format!("the rollback did not restore {left}")), Outcome::Stranded)
                    }
                    Err(error) => {
                        (Error::failed("cannot read the switch after its rollback").caused_by(error), Outcome::Unknown)
                    }
                }
            }
            Ok(Reply { state: State::Stranded, output }) => {
                (Error::failed(format!("the rollback failed: {output}")), Outcome::Stranded)
            }
            Ok(_) => (Error::failed("the rollback timer on the switch is gone, as after a reboot"), Outcome::Unknown),
            Err(error) => {
                (Error::failed("cannot tell whether the switch has rolled back").caused_by(error), Outcome::Unknown)
            }
        };
        self.fail(&error.with_hint(by_hand));
        outcome
    }

    /// Reads the rollback back, over a connection that is new if one can be made.
    async fn what_rollback_left(&self) -> Result<Option<String>> {
        let Some(before) = self.before.as_ref().filter(|_| !self.performed.is_empty()) else { return Ok(None) };
        verify::until_restored(self.keeper, before, &self.performed, self.options.verify_timeout).await
    }
}
