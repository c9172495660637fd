//! A plan as people read it, and as programs do.

use std::fmt::Write;

use console::style;
use glebe_core::Impact;
use glebe_fabric::plan::{Action, Change, Operation, Plan};
use serde_json::{Value, json};

use crate::cli::terminal::one_line;

/// Each step with its impact, and below it each change.
pub fn text(host: &str, plan: &Plan) -> String {
    let mut text = format!("{}\n", style(one_line(host)).bold());
    for step in &plan.steps {
        let impact = style(format!("[{}]", step.impact()));
        let impact = if step.impact() >= Impact::Disruptive { impact.red().bold() } else { impact.dim() };
        let _ = writeln!(text, "  {} {impact}", one_line(&step.action.to_string()));
        for change in &step.changes {
            let line = style(one_line(&change.to_string()));
            let line = match change.operation {
                Operation::Add => line.green(),
                Operation::Remove => line.red(),
                Operation::Edit => line.yellow(),
            };
            let mark = if change.impact >= Impact::Disruptive {
                format!("  {}", style("(disruptive)").red().bold())
            } else {
                String::new()
            };
            let _ = writeln!(text, "    {line}{mark}");
        }
    }
    text
}

pub fn json(plan: &Plan) -> Vec<Value> {
    let change = |change: &Change| json!({"operation": change.operation, "subject": change.subject, "detail": change.detail, "impact": change.impact.to_string()});
    let steps = plan.steps.iter().map(|step| {
        let mut described = json!({
            "kind": step.action.kind(),
            "summary": step.action.to_string(),
            "impact": step.impact().to_string(),
            "changes": step.changes.iter().map(change).collect::<Vec<_>>(),
        });
        if let Action::Patch { operations, .. } = &step.action {
            described["patch"] = operations.iter().map(|operation| plan.secrets.mask_json(operation)).collect();
        }
        described
    });
    steps.collect()
}
