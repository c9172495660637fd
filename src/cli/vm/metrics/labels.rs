//! The words and scales that both kinds of drawing share.

use glebe_history::{Chart, Series, Unit};
use glebe_vm::Measure;

pub fn title(measure: Measure) -> &'static str {
    match measure {
        Measure::Cpu => "CPU",
        Measure::DiskRead => "Disk read",
        Measure::DiskWrite => "Disk write",
        Measure::NetworkIn => "Network in",
        Measure::NetworkOut => "Network out",
        Measure::Memory => "Memory",
    }
}

pub fn points(chart: &Chart) -> usize {
    chart.series.values().map(|series| series.average.len()).max().unwrap_or_default()
}

/// What a value of about this size is counted in, and what that is called.
pub fn multiple(value: f32, unit: Unit) -> (f32, &'static str) {
    let names = match unit {
        Unit::Percent => return (1.0, "%"),
        Unit::BytesPerSecond => ["B/s", "KiB/s", "MiB/s", "GiB/s"],
        Unit::Bytes => ["B", "KiB", "MiB", "GiB"],
    };
    let size = |power: usize| (1_u32 << (10 * power)) as f32;
    let power = (1..names.len()).rfind(|&power| value >= size(power)).unwrap_or(0);
    (size(power), names[power])
}

pub fn amount(value: Option<f32>, unit: Unit) -> String {
    let Some(value) = value else { return "-".into() };
    let (size, name) = multiple(value, unit);
    let (number, space) = (value / size, if unit == Unit::Percent { "" } else { " " });
    format!("{}{space}{name}", if number < 10.0 { (number * 10.0).round() / 10.0 } else { number.round() })
}

/// Such as `90m`, `6h` or `731d`.
pub fn time(seconds: u64) -> String {
    let units = [(86_400, "d"), (3600, "h"), (60, "m")];
    let (size, name) = units.into_iter().find(|(size, _)| seconds.is_multiple_of(*size)).unwrap_or((1, "s"));
    format!("{}{name}", seconds / size)
}

pub fn heading(name: &str, chart: &Chart) -> String {
    format!(
        "{name}: the last {} in steps of {}",
        time(chart.step.saturating_mul(points(chart) as u64)),
        time(chart.step)
    )
}

pub fn peak(series: &Series) -> Option<f32> {
    series.maximum.iter().flatten().copied().reduce(f32::max)
}

/// The top of a scale for `series`. All of the CPU is always in sight, so that an idle VM looks idle.
pub fn ceiling(series: &Series) -> f32 {
    let least = if series.unit == Unit::Percent { 100.0 } else { 1024.0 };
    peak(series).unwrap_or_default().max(least)
}

pub fn mean(values: &[Option<f32>]) -> Option<f32> {
    let count = values.iter().flatten().count();
    (count > 0).then(|| values.iter().flatten().sum::<f32>() / count as f32)
}

/// Such as `now 3%, average 12%, busiest minute 97%`.
pub fn figures(series: &Series) -> String {
    let [now, average, peak] = [series.current, mean(&series.average), peak(series)].map(|it| amount(it, series.unit));
    format!("now {now}, average {average}, busiest minute {peak}")
}
