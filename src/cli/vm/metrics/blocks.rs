//! Draws charts in block characters.

use glebe_history::{Chart, Series};

use super::labels::{amount, ceiling, figures, heading, mean, points, time, title};

const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const GAP: char = '·';
const HEIGHT: usize = 4;
const LABEL_WIDTH: usize = 10;

pub fn draw(name: &str, chart: &Chart, width: usize) -> String {
    let (room, points) = (width.saturating_sub(LABEL_WIDTH + 2).clamp(20, 200), points(chart).max(1));
    // Every point is as wide as every other.
    let columns = if points > room { points.div_ceil(points.div_ceil(room)) } else { room - room % points };
    let mut text = format!("{} ({GAP} is a gap)\n", heading(name, chart));
    for (&measure, series) in &chart.series {
        text += &format!("\n{}: {}\n{}", title(measure), figures(series), bars(series, columns));
    }
    let beginning = format!("{} ago", time(chart.step.saturating_mul(points as u64)));
    text + &format!(
        "{:LABEL_WIDTH$}  {beginning:rest$}now",
        "",
        rest = columns.saturating_sub(3).max(beginning.len() + 1)
    )
}

fn bars(series: &Series, columns: usize) -> String {
    let (top, points) = (ceiling(series), series.average.len());
    let height = |column: usize| {
        let first = column * points / columns;
        let value = mean(series.average.get(first..((column + 1) * points / columns).max(first + 1))?)?;
        // Even nothing has a line, which tells it from a gap.
        Some(((value / top * (8 * HEIGHT) as f32).round() as usize).max(1))
    };
    let heights: Vec<_> = (0..columns).map(height).collect();
    let line = |row: usize| {
        let label = [(HEIGHT - 1, top), (0, 0.0)].into_iter().find(|(place, _)| *place == row);
        let (label, axis) = label.map_or((String::new(), '│'), |(_, value)| (amount(Some(value), series.unit), '┤'));
        let cell = |height: &Option<usize>| match height {
            Some(height) => EIGHTHS[height.saturating_sub(8 * row).min(8)],
            None if row == 0 => GAP,
            None => ' ',
        };
        format!("{label:>LABEL_WIDTH$} {axis}{}\n", heights.iter().map(cell).collect::<String>().trim_end())
    };
    (0..HEIGHT).rev().map(line).collect()
}

#[cfg(test)]
mod tests {
    use glebe_history::Unit;

    use super::*;

    #[test]
    fn a_gap_is_not_drawn_like_zero() {
        let average = vec![Some(100.0), None, Some(0.0), Some(37.5)];
        let series = Series { unit: Unit::Percent, current: None, maximum: average.clone(), average };
        let expected = ["      100% ┤██", "           │██", "           │██    ▄▄", "        0% ┤██··▁▁██"];
        assert_eq!(bars(&series, 8).lines().collect::<Vec<_>>(), expected);
        assert_eq!(bars(&series, 2).lines().last(), Some("        0% ┤█▆"));
    }
}
