//! Applies one switch: arm, read again, check, change, verify, and commit or roll back.
//!
//! Invariant: nothing is changed before the keeper is armed, and nothing is saved before a new connection has seen it.

use std::sync::Arc;
use std::time::Duration;

use glebe_core::text::format_duration;
use glebe_core::{Error, ErrorKind, Result};
use glebe_inventory::Diagnostic;

use super::{Options, Outcome, Report, Watcher, verify};
use crate::diagnose;
use crate::fabric::Switch;
use crate::intent::Intent;
use crate::observed::Observed;
use crate::plan::{Action, Plan, Step, plan};
use crate::remote::{self, Commands, Keeper, Reply, State};
use crate::secrets::Secrets;
use crate::survey::Survey;

/// A patch can take many minutes, in which silence would look like a hang.
const BETWEEN_REMINDERS: Duration = Duration::from_secs(30);

pub(super) fn taken_by(holder: &str) -> Diagnostic {
    Diagnostic::error(format!("another apply, by {holder}, holds this switch"))
        .with_hint("Wait for it. If it was killed, the switch rolls back and is free when its lease runs out.")
}

pub(super) async fn apply(survey: &Survey<'_>, options: &Options, watcher: &dyn Watcher) -> Report {
    let (Ok(announced), Some(observed), Some(session)) = (&survey.plan, &survey.observed, &survey.session) else {
        return Report::untouched(survey);
    };
    let switch = survey.switch;
    let patience = options.lease + options.verify_timeout;
    let new_address = new_address(switch, observed);
    let keeper = Keeper::new(Arc::clone(session), options.lease, patience, new_address.clone());
    match keeper.arm(&options.holder, options.command_timeout, &patch_flags(&switch.intent)).await {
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

fn patch_flags(intent: &Intent) -> Vec<String> {
    let settings = intent.apply_patch.as_ref();
    let unmodelled =
        settings.and_then(|settings| settings.allow_unmodelled_tables).unwrap_or(true).then(|| "-n".to_owned());
    let ignored = settings.into_iter().flat_map(|settings| &settings.ignore_paths);
    unmodelled.into_iter().chain(ignored.flat_map(|path| ["-i".to_owned(), path.to_string()])).collect()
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
        self.rehearse(&plan).await?;
        let mut observed = before.clone();
        let is_early = |step: &Step| matches!(step.action, Action::WithdrawFrr(_) | Action::Breakout { .. });
        if plan.steps.iter().any(|step| matches!(step.action, Action::Breakout { .. })) {
            for step in plan.steps.iter().filter(|step| is_early(step)) {
                self.perform(step, &observed).await?;
            }
            (observed, plan) = self.plan_again().await?;
        }
        for step in plan.steps.iter().filter(|step| !matches!(step.action, Action::Save)) {
            self.perform(step, &observed).await?;
        }

        self.report("verifying over a new connection");
        let left = verify::until_settled(self.keeper, self.switch, &before, &self.performed, self.options).await?;
        self.problems.extend(left.warning);
        self.check_cancelled()?;
        if !left.is_unsaved && !self.performed.iter().any(|step| step.touches("")) {
            return Ok(Commands::default());
        }
        self.report(&Action::Save.to_string());
        self.performed.push(Step { action: Action::Save, changes: Vec::new() });
        Ok(Commands::of(&Action::Save, &observed))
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
        let plan = plan(&self.switch.intent, self.switch.platform.as_deref(), &observed).map_err(|problems| {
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
            State::Done => Ok(None),
            State::Failed => Ok(Some(reply.output)),
            _ => Err(Error::failed("the switch lost contact with us, and gave up the change")),
        }
    }

    /// Lets SONiC and FRR refuse the change while nothing is changed yet.
    async fn rehearse(&mut self, plan: &Plan) -> Result<()> {
        if plan.steps.iter().any(|step| step.touches(""))
            && let Some(refusal) = self.ask(&Commands::dry_run(&plan.whole_patch), "dry run").await?
        {
            let empty = Commands::dry_run(&[]);
            if !plan.whole_patch.is_empty() && self.ask(&empty, "dry run of an empty patch").await?.is_none() {
                return Err(Error::refused(format!("the switch refuses the change in a dry run: {refusal}")));
            }
            let message =
                format!("the switch refuses its own configuration, so the inventory is not at fault: {refusal}");
            let hint = "Name the table that it cites in `apply_patch.ignore_paths`, as in `[/FEATURE]`.";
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
        let (commands, activity) = (Commands::of(&step.action, observed), step.action.to_string());
        let Some(failure) = self.ask(&commands, &activity).await? else { return Ok(()) };
        // A patch also fails when a daemon has reacted to it in a table of its own.
        if let Action::Patch { rows, .. } = &step.action {
            let db = self.observe().await?.db;
            let made = rows.iter().filter(|row| row.is_made_in(&db)).count();
            if made == rows.len() {
                let warning = "`config apply-patch` reported a failure, but Config DB shows all of its changes";
                self.problems.push(
                    Diagnostic::warning(warning).with_hint("A daemon probably wrote to another table meanwhile."),
                );
                return Ok(());
            }
            return Err(Error::failed(format!(
                "cannot {}, with {made} of {} rows written: {failure}",
                step.action,
                rows.len()
            )));
        }
        Err(Error::failed(format!("cannot {}: {failure}", step.action)))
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
