//! What every action on a VM shares: which VM it is, how long it may take, and how it tells the user.

use std::sync::Arc;
use std::time::Duration;

use glebe_core::Run;
use glebe_tfplugin::{Attr, Context, Diagnostic, Diagnostics, Path, Progress, Result};
use glebe_vm::{Argument, Failure, Filter, Problem, Subject, Vm};

use crate::provider::{Glebe, reading};
use crate::report::Located;
use crate::values::Reader;

const DEFAULT_LIMIT: Duration = Duration::from_secs(600);

/// The arguments that all such actions have.
pub(super) struct Target<'a> {
    /// Completes the words "cannot … VM".
    pub verb: &'static str,
    pub vm: &'a Attr<String>,
    pub vm_id: &'a Attr<String>,
    pub timeout: &'a Attr<String>,
}

/// The [`Target`] of a configuration that has `vm`, `vm_id` and `timeout`.
macro_rules! target {
    ($verb:expr, $config:expr) => {
        $crate::operations::target::Target {
            verb: $verb,
            vm: &$config.vm,
            vm_id: &$config.vm_id,
            timeout: &$config.timeout,
        }
    };
}
pub(super) use target;

impl Target<'_> {
    pub fn validate(&self, diagnostics: &mut Diagnostics) {
        let mut reader = Reader::default();
        reader.duration("timeout", self.timeout);
        for (name, attr) in [("vm", self.vm), ("vm_id", self.vm_id)] {
            if attr.known().is_some_and(|text| text.trim().is_empty()) {
                reader.fault(name, "it is empty");
            }
        }
        diagnostics.extend(reader.faults);
        if self.vm.is_null() && self.vm_id.is_null() {
            diagnostics.push(Diagnostic::error(format!("No VM to {}", self.verb), "Set `vm` or `vm_id`."));
        }
    }

    /// What a plan can call the VM. A name may belong to one that the same apply makes, so it need not exist yet.
    pub async fn preview(&self, cx: &Context<Glebe>) -> Result<String> {
        match (cx.provider().site_if_known()?, self.vm, self.vm_id) {
            (_, Attr::Null | Attr::Unknown, Attr::Null | Attr::Unknown) => Ok("a VM that is not known yet".into()),
            (None, ..) | (_, _, Attr::Unknown) => Ok(self.title()),
            (Some(site), Attr::Known(name), Attr::Null) => {
                let filter = Filter { name: Some(name.clone()), ..Filter::default() };
                let namesakes = site.list(&reading(cx), &filter).await.map_err(Failure::during("looking for it"));
                if namesakes.map_err(self.failed_to(self.verb))?.is_empty() {
                    return Ok(format!("{}, which does not exist yet", self.title()));
                }
                Ok(title_of(&self.find(cx).await?))
            }
            // The same apply may rename it, so the name is compared only when the action runs.
            (Some(_), _, Attr::Known(_)) => Ok(title_of(&Target { vm: &Attr::Null, ..*self }.find(cx).await?)),
        }
    }

    /// The VM as it is now.
    pub async fn find(&self, cx: &Context<Glebe>) -> Result<Vm> {
        let key = self.vm_id.known().or(self.vm.known()).map_or("", String::as_str);
        let vm = cx.provider().site()?.find(&reading(cx), key).await.map_err(self.failed_to(self.verb))?;
        let disagrees = |given: &Attr<String>, found: &str| given.known().is_some_and(|given| given != found);
        if disagrees(self.vm, &vm.name) || disagrees(self.vm_id, &vm.id) {
            let hint = "`vm` takes its name and `vm_id` its id. One of them is enough.";
            let problem = Problem::new(Argument::Name, format!("that does not match {}", title_of(&vm)), hint);
            return Err(self.failed_to(self.verb)(problem.into()));
        }
        Ok(vm)
    }

    pub fn limit(&self) -> Duration {
        Reader::default().duration("timeout", self.timeout).unwrap_or(DEFAULT_LIMIT)
    }

    /// The run for the work on `vm`. Ctrl-C ends its waits, and the user sees each of its steps.
    pub fn run(&self, cx: &Context<Glebe>, vm: &Vm, progress: &Progress) -> Run {
        let watcher = Watcher { title: title_of(vm), progress: progress.clone() };
        Run::new(cx.stop().clone(), self.limit()).watched_by(Arc::new(watcher))
    }

    /// For `map_err`, once the VM is found.
    pub fn failed_on(&self, vm: &Vm) -> impl FnOnce(Failure) -> Diagnostics {
        move |failure| self.report(self.verb, &title_of(vm), &failure)
    }
}

impl Located for Target<'_> {
    const KIND: &'static str = "VM";

    fn name(&self) -> &Attr<String> {
        self.vm
    }

    fn id(&self) -> &Attr<String> {
        self.vm_id
    }

    fn locate(&self, subject: &Subject) -> Option<Path> {
        Some(Path::root(match subject.argument {
            own @ (Argument::Description | Argument::Memory | Argument::SnapshotDisks) => own.name(),
            _ if self.vm_id.is_null() => "vm",
            _ => "vm_id",
        }))
    }
}

pub(super) async fn warn_of_disruption(cx: &Context<Glebe>, target: &Target<'_>, condition: &str) -> Result<()> {
    let summary = format!("Disruptive: an action will {} {}{condition}", target.verb, target.preview(cx).await?);
    let detail = "`reboot_protected` does not hold an action back, and `planned_changes` does not list one.";
    cx.warn(Diagnostic::warning(summary, detail));
    Ok(())
}

pub(super) fn title_of(vm: &Vm) -> String {
    format!("VM `{}` ({})", vm.name, vm.id)
}

struct Watcher {
    title: String,
    progress: Progress,
}

impl glebe_core::Progress for Watcher {
    fn report(&self, activity: &str) {
        self.progress.report(format!("{}: {activity}", self.title));
    }
}
