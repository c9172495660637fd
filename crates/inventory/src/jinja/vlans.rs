//! The filters of `ansible.netcommon` that turn ranges of VLANs into lists, and back.

use std::collections::BTreeSet;

use minijinja::value::Kwargs;
use minijinja::{Environment, Error, State, Value};

use super::environment::invalid;
use super::toolkit::{add_filters, items};

pub(super) fn register(environment: &mut Environment<'static>) {
    let filters = [("vlan_expander", Value::from_function(expand)), ("vlan_parser", Value::from_function(compress))];
    add_filters(environment, &["ansible.netcommon"], filters);
}

fn expand(state: &State, ranges: String) -> Result<Value, Error> {
    let number = |text: &str| {
        text.trim().parse::<u32>().map_err(|_| invalid("`vlan_expander` needs numbers and ranges, as in `10,20-25`"))
    };
    let mut ids = Vec::new();
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last) = (number(first)?, number(last)?);
        state.consume_fuel(1 + u64::from(last.saturating_sub(first)))?;
        ids.extend(first..=last);
    }
    ids.sort_unstable();
    Ok(ids.into_iter().collect())
}

/// Lines of ranges, short enough for a switch's command line.
fn compress(
    state: &State,
    list: &Value,
    first: Option<usize>,
    other: Option<usize>,
    options: Kwargs,
) -> Result<Value, Error> {
    let widths = [
        first.or(options.get("first_line_len")?).unwrap_or(48),
        other.or(options.get("other_line_len")?).unwrap_or(44),
    ];
    options.assert_all_used()?;
    let id = |item: &Value| item.as_i64().filter(|id| (1..=4094).contains(id));
    let ids: Option<BTreeSet<_>> = items(state, list)?.iter().map(id).collect();
    let ids = Vec::from_iter(ids.ok_or_else(|| invalid("`vlan_parser` needs a list of numbers from 1 to 4094"))?);
    let pieces = ids.chunk_by(|a, b| a + 1 == *b).flat_map(|run| match run {
        [first, _, .., last] => vec![format!("{first}-{last}")],
        short => short.iter().map(i64::to_string).collect(),
    });
    let mut lines: Vec<String> = Vec::new();
    for piece in pieces {
        let width = widths[usize::from(lines.len() > 1)];
        match lines.last_mut().filter(|line| line.len() + 1 + piece.len() <= width) {
            Some(line) => line.extend([",", &piece]),
            None => lines.push(piece),
        }
    }
    Ok(lines.into_iter().collect())
}
