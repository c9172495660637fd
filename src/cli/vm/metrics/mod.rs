//! `glebe vm metrics`: a zone's history of one VM, or else what it uses now.

mod blocks;
mod labels;
mod svg;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use glebe_core::{Error, Run};
use glebe_history::{Chart, Span};
use glebe_vm::Site;
use glebe_zone::RemoteSite;

use crate::cli::terminal::{explained, one_line, print, print_json, say, table};

const WIDTH_OFF_A_TERMINAL: u16 = 84;

#[derive(clap::Args)]
pub struct Args {
    /// The VM's name or id
    name: String,
    /// How far back, up to 2y; the longer, the coarser [default: 1d]
    #[arg(long, value_name = "TIME")]
    span: Option<Span>,
    /// Draw the charts into this file instead; - is standard output
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct Output<'a> {
    id: &'a str,
    name: &'a str,
    #[serde(flatten)]
    chart: &'a Chart,
}

pub async fn show(site: &dyn Site, run: &Run, args: &Args) -> Result<()> {
    let attempt = format!("read the metrics of `{}`", args.name);
    let vm = site.find(run, &args.name).await.map_err(|failure| explained(&attempt, &failure))?;
    let chart = read(site, run, &vm.id, args.span).await.with_context(|| format!("cannot {attempt}"))?;
    chart.warnings.iter().for_each(|warning| say(&format!("warning: {warning}")));
    let (name, has_past) = (one_line(&vm.name), labels::points(&chart) > 0);
    if let Some(file) = &args.svg {
        if !has_past {
            let hint = "A zone keeps the history of the VMs that it places, unless its `history` is off. Leave --svg out to see current values.";
            return Err(Error::invalid(format!("`{name}` has no history to draw")).with_hint(hint).into());
        }
        let picture = svg::draw(&name, &chart)?;
        if file == "-" {
            ensure!(!args.json, "standard output cannot take both the picture and the JSON");
            return print(&picture);
        }
        std::fs::write(file, picture).with_context(|| format!("cannot write {}", file.display()))?;
    }
    if args.json {
        print_json(&Output { id: &vm.id, name: &vm.name, chart: &chart })
    } else if args.svg.is_some() {
        Ok(())
    } else if has_past {
        let width = console::Term::stdout().size_checked().map_or(WIDTH_OFF_A_TERMINAL, |(_, columns)| columns);
        print(&blocks::draw(&name, &chart, width.into()))
    } else {
        let row = |(&measure, series): (_, &glebe_history::Series)| {
            vec![labels::title(measure).into(), labels::amount(series.current, series.unit)]
        };
        print(&table(&["MEASURE", "NOW"], chart.series.iter().map(row)))
    }
}

async fn read(site: &dyn Site, run: &Run, id: &str, span: Option<Span>) -> Result<Chart> {
    if let Some(zone) = site.platform().and_then(|platform| platform.downcast_ref::<RemoteSite>()) {
        return Ok(zone.chart(run, id, span.unwrap_or_default()).await?);
    }
    let mut chart = Chart::of_present(site.rates(run, id).await?, glebe_vm::now());
    chart.warnings.extend(span.map(|_| "only a zone keeps history, so these are current values".into()));
    Ok(chart)
}
