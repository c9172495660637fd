//! Arguments that cannot change after creation, and that only the state knows.

use glebe_tfplugin::{Attr, Context, Diagnostic, Diagnostics, Path, Result};

use super::Model;
use crate::provider::Glebe;

/// Plans the arguments that cannot change after creation, and gathers the attempts to change one.
pub(crate) struct Fixed<'a> {
    cx: &'a Context<Glebe>,
    title: String,
    remedy: &'static str,
    faults: Diagnostics,
}

impl<'a> Fixed<'a> {
    pub fn new(cx: &'a Context<Glebe>, prior: &impl Model, remedy: &'static str) -> Self {
        Self { cx, title: prior.title(), remedy, faults: Diagnostics::default() }
    }

    /// An argument that is left out keeps its value. One that is not known yet is judged during the apply.
    pub fn plan<T: Clone + PartialEq>(&mut self, name: &str, planned: &mut Attr<T>, prior: &Attr<T>) {
        let (title, remedy) = (&self.title, self.remedy);
        if planned.is_null() {
            planned.clone_from(prior);
        } else if planned.is_unknown() {
            let summary = format!("The `{name}` of {title} is not known yet, and cannot change");
            let detail = format!("If it turns out to differ, the apply stops here. {remedy}");
            self.cx.warn(Diagnostic::warning(summary, detail).at(Path::root(name)));
        } else if planned != prior {
            let summary = format!("Cannot update {title}: `{name}` is fixed when it is made");
            self.faults.push(Diagnostic::error(summary, remedy).at(Path::root(name)));
        }
    }

    pub fn finish(self) -> Result<()> {
        if self.faults.has_errors() { Err(self.faults) } else { Ok(()) }
    }
}
