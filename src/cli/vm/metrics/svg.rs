//! Draws charts as one SVG picture.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use glebe_history::{Chart, Series};
use plotters::coord::Shift;
use plotters::prelude::*;

use super::labels::{ceiling, figures, heading, multiple, points, title};
use crate::cli::terminal::one_line;

const WIDTH: u32 = 900;
const PANEL_HEIGHT: u32 = 170;
const INK: RGBColor = RGBColor(0x23, 0x7a, 0x57);
const FONT: &str = "sans-serif";

pub fn draw(name: &str, chart: &Chart) -> Result<String> {
    let (mut svg, count) = (String::new(), chart.series.len());
    let end = Duration::from_secs(chart.start.saturating_add(chart.step.saturating_mul(points(chart) as u64)));
    let end = humantime::format_rfc3339_seconds(UNIX_EPOCH + end.min(glebe_vm::now()));
    let legend = format!("Until {end}. The line is the average, and the shade the busiest minute.");
    let notes: Vec<_> = [legend].into_iter().chain(chart.warnings.iter().map(|it| one_line(it))).collect();
    let height = 40 + 20 * notes.len() as u32 + PANEL_HEIGHT * count as u32;
    let picture = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
    picture.fill(&WHITE)?;
    let mut body = picture.titled(&heading(name, chart), (FONT, 18))?;
    for note in notes {
        body = body.titled(&note, (FONT, 13))?;
    }
    for (area, (&measure, series)) in body.split_evenly((count, 1)).iter().zip(&chart.series) {
        panel(area, &format!("{}: {}", title(measure), figures(series)), series, chart)?;
    }
    picture.present()?;
    drop((body, picture));
    Ok(svg)
}

fn panel(area: &DrawingArea<SVGBackend, Shift>, caption: &str, series: &Series, chart: &Chart) -> Result<()> {
    let seconds = chart.step as f32 * points(chart) as f32;
    let units = [(86_400.0, "d"), (3600.0, "h")];
    let (time_size, time_name) = units.into_iter().find(|(size, _)| seconds >= 4.0 * size).unwrap_or((60.0, "m"));
    let (size, unit) = multiple(ceiling(series), series.unit);
    let mut plot = ChartBuilder::on(area)
        .caption(caption, (FONT, 15))
        .margin(10)
        .margin_right(30)
        .x_label_area_size(20)
        .y_label_area_size(80)
        .build_cartesian_2d(-seconds / time_size..0.0, 0.0..ceiling(series) / size)?;
    let short = |number: f32| (number * 10.0).round().abs() / 10.0;
    plot.configure_mesh()
        .y_labels(5)
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.1))
        .x_label_formatter(&|&x| if short(x) == 0.0 { "now".into() } else { format!("{}{time_name} ago", short(x)) })
        .y_label_formatter(&|&y| format!("{} {unit}", short(y)))
        .draw()?;
    let place = |(x, y): (f32, f32)| ((x * chart.step as f32 - seconds) / time_size, y / size);
    for run in runs(&series.maximum) {
        plot.draw_series(AreaSeries::new(run.into_iter().map(place), 0.0, INK.mix(0.18)))?;
    }
    for run in runs(&series.average) {
        plot.draw_series(LineSeries::new(run.into_iter().map(place), INK.stroke_width(2)))?;
    }
    Ok(())
}

/// A line for each run of points between gaps. It reaches the edges of its first and last, so one point shows too.
fn runs(values: &[Option<f32>]) -> Vec<Vec<(f32, f32)>> {
    let middles: Vec<_> =
        values.iter().enumerate().map(|(index, value)| Some((index as f32 + 0.5, (*value)?))).collect();
    let line = |run: &[Option<(f32, f32)>]| {
        let ((left, first), (right, last)) = ((*run.first()?)?, (*run.last()?)?);
        Some(
            [(left - 0.5, first)]
                .into_iter()
                .chain(run.iter().flatten().copied())
                .chain([(right + 0.5, last)])
                .collect(),
        )
    };
    middles.split(Option::is_none).filter_map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_crosses_a_gap() {
        let lines = [vec![(1.0, 2.0), (1.5, 2.0), (2.5, 4.0), (3.0, 4.0)], vec![(4.0, 1.0), (4.5, 1.0), (5.0, 1.0)]];
        assert_eq!(runs(&[None, Some(2.0), Some(4.0), None, Some(1.0)]), lines);
    }
}
