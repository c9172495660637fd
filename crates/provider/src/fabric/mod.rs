//! `glebe_fabric`.
//!
//! Refresh compares the inventory with the switches and keeps the result in the state's memo, and plans are made from
//! that. So the plan repeated during apply is the same, whatever has happened since.

mod engine;
mod model;

use glebe_core::{CancellationToken, Impact};
use glebe_tfplugin::{Attr, Checkpoint, Context, Diagnostic, Diagnostics, Path, Resource, Result};

use self::engine::Difference;
use self::model::FabricModel;
use crate::changes::Changes;
use crate::provider::Glebe;

/// A refusal quotes no more changes than this.
const MOST_QUOTED: usize = 20;

pub(crate) struct FabricResource;

/// `recalled` is what the last refresh found, for whichever switches were meant then.
async fn plan(cx: &Context<Glebe>, config: FabricModel, recalled: Option<Difference>) -> Result<FabricModel> {
    let config = FabricModel { differences: Vec::new().into(), ..config };
    let Some(source) = config.source() else {
        let planned_changes = Changes::of_sentences(&[], &[Impact::Live, Impact::Disruptive]);
        return Ok(FabricModel { switches: Attr::Unknown, planned_changes, ..config });
    };
    let Difference { switches, live, disruptive, .. } = match recalled.filter(|recalled| recalled.source == source) {
        Some(recalled) => recalled,
        None => source.compare(cx).await?,
    };
    if !disruptive.is_empty() && config.forbids_disruption() {
        let quoted: String = disruptive.iter().take(MOST_QUOTED).map(|sentence| format!("  {sentence}\n")).collect();
        let detail =
            format!("{quoted}Set `allow_disruptive = true` to go ahead. `glebe fabric plan` shows the whole plan.");
        return Err(Diagnostic::error("Cannot change the fabric: that would be disruptive", detail)
            .at(Path::root("inventory"))
            .into());
    }
    let of = |impact, sentences: &'_ [String]| {
        sentences.iter().map(move |sentence| (impact, sentence.clone())).collect::<Vec<_>>()
    };
    let all = [of(Impact::Live, &live), of(Impact::Disruptive, &disruptive)].concat();
    let all: Vec<_> = all.iter().map(|(impact, sentence)| (*impact, sentence.as_str())).collect();
    Ok(FabricModel { switches: switches.into(), planned_changes: Changes::of_sentences(&all, &[]), ..config })
}

async fn apply(cx: &Context<Glebe>, planned: FabricModel) -> Result<FabricModel> {
    let source = planned.source().ok_or_else(|| Diagnostic::error("The inventory is not known", "Plan again."))?;
    let announced = planned.planned_changes.known().cloned().unwrap_or_default();
    let [live, disruptive] = [Impact::Live, Impact::Disruptive].map(|impact| announced.list(impact).to_vec());
    let switches = source.clone().apply(cx, planned.options(cx.stop())?, live, disruptive).await?;
    cx.remember(&Difference { source, switches, live: Vec::new(), disruptive: Vec::new() });
    Ok(planned)
}

impl Resource<Glebe> for FabricResource {
    const NAME: &'static str = "glebe_fabric";
    type Model = FabricModel;

    fn validate(&self, config: &FabricModel, diagnostics: &mut Diagnostics) {
        diagnostics.extend(config.options(&CancellationToken::new()).err().unwrap_or_default());
    }

    fn reopen(&self, _: &Glebe, state: FabricModel) -> FabricModel {
        FabricModel { planned_changes: Changes::none(), ..state }
    }

    async fn plan_create(&self, cx: &Context<Glebe>, config: FabricModel, _: Option<String>) -> Result<FabricModel> {
        plan(cx, config, None).await
    }

    async fn plan_update(&self, cx: &Context<Glebe>, _: FabricModel, config: FabricModel) -> Result<FabricModel> {
        plan(cx, config, cx.memo()).await
    }

    async fn create(
        &self,
        cx: &Context<Glebe>,
        planned: FabricModel,
        _: FabricModel,
        _: Checkpoint<FabricModel>,
    ) -> Result<FabricModel> {
        apply(cx, planned).await
    }

    async fn update(
        &self,
        cx: &Context<Glebe>,
        _: FabricModel,
        planned: FabricModel,
        _: FabricModel,
        _: Checkpoint<FabricModel>,
    ) -> Result<FabricModel> {
        apply(cx, planned).await
    }

    async fn delete(&self, _: &Context<Glebe>, _: FabricModel) -> Result<()> {
        Ok(())
    }

    /// It only warns if the switches cannot be read, since the configuration may name another inventory by now, or none.
    /// The plan then reads for itself, and fails if it must.
    async fn read(&self, cx: &Context<Glebe>, state: FabricModel) -> Result<Option<FabricModel>> {
        let Some(source) = state.source() else { return Ok(Some(state)) };
        match source.compare(cx).await {
            Ok(found) => {
                cx.remember(&found);
                let differences = [found.disruptive, found.live].concat().into();
                Ok(Some(FabricModel {
                    switches: found.switches.into(),
                    differences,
                    planned_changes: Changes::none(),
                    ..state
                }))
            }
            Err(errors) => {
                cx.remember(&());
                let reasons: Vec<_> = errors.into_iter().map(|error| error.summary).collect();
                let ways_on = "`limit` can leave a switch out, and `destroy -refresh=false` reads nothing.";
                cx.warn(Diagnostic::warning(
                    "The fabric could not be refreshed",
                    format!("{}\n{ways_on}", reasons.join("\n")),
                ));
                Ok(Some(state))
            }
        }
    }

    async fn import(&self, _: &Context<Glebe>, path: &str) -> Result<FabricModel> {
        let path = path.trim();
        std::fs::metadata(path).map_err(|error| {
            Diagnostic::error(format!("Cannot import `{path}`: {error}"), "The id is the path of an inventory.")
        })?;
        Ok(FabricModel { inventory: path.into(), ..FabricModel::default() })
    }
}
