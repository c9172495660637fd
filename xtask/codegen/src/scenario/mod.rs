//! Turns each set of `models/scenarios/<platform>/` into a test of that platform's crate.
//!
//! Invariant: every operation of every model is called by some set.

mod format;
mod steps;
mod values;

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use self::format::{Set, Step};
use self::steps::Target;
use self::values::Scope;
use crate::{Models, entries};

struct Translator<'a> {
    models: &'a Models,
    /// Each as `model.operation`.
    called: HashSet<String>,
}

pub fn generate(folder: &Path, models: &Models) -> Result<String> {
    let (mut translator, mut arms) = (Translator { models, called: HashSet::new() }, String::new());
    for (platform, sets) in entries(folder)? {
        ensure!(models.contains_key(&platform), "{} is not named after a model", sets.display());
        arms += &format!("({platform}) => {{\n");
        for (name, path) in entries(&sets)? {
            let file = format!("models/scenarios/{platform}/{name}.yaml");
            let code = translator.set(&platform, &file, &std::fs::read_to_string(path)?)?;
            arms += &format!("mod {name} {{\n{code}}}\n");
        }
        arms += "};\n";
    }
    translator.check_coverage()?;
    Ok(format!(
        "/// Declares a module of tests for each set of a platform. They run on the caller's `scenarios::Site`.\n\
         #[macro_export]\n#[expect(clippy::crate_in_macro_def, reason = \"the tests call the caller's client\")]\n\
         macro_rules! sets {{\n{arms}}}\n"
    ))
}

impl Translator<'_> {
    fn check_coverage(&self) -> Result<()> {
        let all = self
            .models
            .iter()
            .flat_map(|(stem, model)| model.operations.keys().map(move |name| format!("{stem}.{name}")));
        let missed: Vec<_> = all.filter(|name| !self.called.contains(name)).collect();
        ensure!(missed.is_empty(), "no set in models/scenarios calls {}", missed.join(", "));
        Ok(())
    }

    fn steps(&mut self, platform: &str, scope: &mut Scope, steps: &[Step]) -> Result<String> {
        let mut code = String::new();
        for step in steps {
            scope.line = usize::try_from(step.call.referenced.line())?;
            let call = &step.call.value;
            let (stem, name) = call.split_once('.').unwrap_or((platform, call));
            let target = self
                .models
                .get(stem)
                .and_then(|model| Some(Target { model, name, operation: model.operations.get(name)? }));
            code += &scope
                .step(step, &target.ok_or_else(|| scope.mistake(call, &format!("there is no operation `{call}`")))?)?;
            self.called.insert(format!("{stem}.{name}"));
        }
        Ok(code)
    }

    fn set(&mut self, platform: &str, file: &str, text: &str) -> Result<String> {
        let set: Set = serde_saphyr::from_str(text).with_context(|| format!("in {file}"))?;
        let defined = set.inputs.keys().cloned().chain(["Prefix".into()]).collect();
        let mut scope = Scope { file, text, line: 1, defined };
        let mut opening: String =
            set.inputs.iter().map(|(name, value)| format!("set.input({name:?}, {value:?})?;\n")).collect();
        for (name, value) in &set.variables {
            scope.line = usize::try_from(value.referenced.line())?;
            opening += &format!("set.put({name:?}, {});\n", scope.value(&value.value.as_str().into())?);
            scope.defined.insert(name.clone());
        }
        let (steps, cleanup) =
            (self.steps(platform, &mut scope, &set.steps)?, self.steps(platform, &mut scope, &set.cleanup)?);
        let (ending, of_failures) = if cleanup.is_empty() {
            ("steps(site, set).await".into(), "")
        } else {
            let test = "\n#[tokio::test]\nasync fn cleans_up_after_any_failure() -> Result<()> {\nSite::disturb(play).await\n}\n";
            (format!("set.note(steps(site, set).await);\n{cleanup}set.verdict()"), test)
        };
        Ok(format!(
            "#![doc = {:?}]\n#![allow(clippy::cognitive_complexity, clippy::too_many_lines, reason = \"a set is one sequence\")]\n\n\
             use glebe_scenario::*;\n\nuse crate::scenarios::Site;\n\n\
             #[tokio::test]\nasync fn holds() -> Result<()> {{\nSite::prove(play).await\n}}\n{of_failures}\n\
             async fn play(site: &Site, set: &Set) -> Result<()> {{\n{opening}{ending}\n}}\n\n\
             async fn steps(site: &Site, set: &Set) -> Result<()> {{\n{steps}Ok(())\n}}\n",
            set.about,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Model;

    const MODEL: &str = "name: x\noutput: x/api\ntypes:\n  Vm: { doc: x, list: vm, fields: { id: string, cpus: integer } }\noperations:\n  \
        list: { request: GET /vms, reply: Vms, repeat: safe }\n  put: { request: 'PUT /vms/{vm}', body: Vm, reply: Vm, repeat: once }\n";

    fn translate(step: &str) -> Result<()> {
        let models = Models::from([("x".into(), Model::parse(MODEL, |_| Ok(String::new()))?)]);
        let mut translator = Translator { models: &models, called: HashSet::new() };
        translator.set(
            "x",
            "s.yaml",
            &format!("about: x\nsteps:\n  - {{ call: list, extract: {{ Id: vm.0.id }} }}\n  - {{ {step} }}\n"),
        )?;
        translator.check_coverage()
    }

    #[test]
    fn a_set_is_checked_against_the_model() {
        translate("call: put, with: { vm: $Id }, body: { cpus: 2 }").unwrap();
        let cases = [
            ("call: list", "no set in models/scenarios calls x.put"),
            ("call: lst", "s.yaml:4:13: there is no operation `lst`"),
            ("call: put", "s.yaml:4:13: `put` needs `vm`"),
            ("call: list, with: { name: a }", "s.yaml:4:27: `list` takes no `name`"),
            ("call: put, with: { vm: a-$Other }", "s.yaml:4:32: `$Other` is not set by then"),
            ("call: put, with: { vm: '${concat(1 2)}' }", "s.yaml:4:42: expected `,` or `)`, found `2`"),
            ("call: put, with: { vm: '${random_int(1)}' }", "s.yaml:4:33: `random_int` does not take 1 arguments"),
            ("call: put, with: { vm: a }, body: { ram: 1 }", "s.yaml:4:43: `Vm` has no field `ram`"),
            ("call: put, with: { vm: a }, body: { cpus: many }", "s.yaml:4:43: `cpus` cannot be \"many\""),
            ("call: put, with: { vm: a }, until: []", "s.yaml:4:35: `put` is not safe to repeat"),
            ("call: list, check: [[vm.id, eq, a]]", "s.yaml:4:28: a list of `Vm` needs an index, not `id`"),
            ("call: list, check: [[vm, like, a]]", "s.yaml:4:32: `like` is none of"),
        ];
        for (step, expected) in cases {
            let error = translate(step).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{step}: {error}");
        }
    }
}
