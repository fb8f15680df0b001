//! What each of a sample's values means.

use super::CALLS;
use super::proto::{ValueType, field};
use super::tables::Tables;

/// The characters that are kept of a sample type's name, which every function repeats.
const MAX_NAME: usize = 64;

pub struct Columns {
    /// The one that has the time, and the nanoseconds in its unit.
    pub time: Option<(usize, u64)>,
    pub calls: Option<usize>,
    /// The others, with their names.
    pub meters: Vec<(usize, String)>,
}

fn nanoseconds(unit: &str) -> Option<u64> {
    let unit = unit.to_lowercase();
    Some(match unit.strip_suffix('s').filter(|rest| rest.len() > 2).unwrap_or(&unit) {
        "ns" | "nanosecond" => 1,
        "us" | "μs" | "µs" | "microsecond" => 1_000,
        "ms" | "millisecond" => 1_000_000,
        "s" | "sec" | "second" => 1_000_000_000,
        "min" | "minute" => 60_000_000_000,
        "hr" | "hrs" | "hour" => 3_600_000_000_000,
        _ => return None,
    })
}

/// A meter's name for a sample type.
fn meter_name(name: &str, unit: &str) -> String {
    let [name, unit] = [name, unit].map(|text| text.chars().take(MAX_NAME).collect::<String>());
    if matches!(&*unit, "" | "count") { name } else { format!("{name} ({unit})") }
}

/// The sample type and the unit that a meter's name gives.
pub fn sample_type(meter: &str) -> (&str, &str) {
    meter.strip_suffix(')').and_then(|name| name.rsplit_once(" (")).unwrap_or((meter, "count"))
}

impl Columns {
    /// The time is the default sample type's, or the last that is one, or a count of periods.
    pub fn of(tables: &Tables) -> Self {
        let named = |it: &ValueType| (tables.string(it.name), tables.string(it.unit));
        let types: Vec<_> = tables.sample_types.iter().map(named).collect();
        let default = tables.string(tables.number(field::DEFAULT_SAMPLE_TYPE));
        let default = types.iter().position(|it| !default.is_empty() && it.0 == default);
        let calls = types.iter().position(|&it| it == (CALLS, "count"));
        let mut choices = default.into_iter().chain((0..types.len()).rev());
        let time = choices.clone().find_map(|index| Some((index, nanoseconds(types[index].1)?)));
        let time = time.or_else(|| {
            let unit = nanoseconds(tables.string(tables.period_type.unit))?;
            let period = unit.checked_mul(tables.number(field::PERIOD)).filter(|&it| it > 0)?;
            let counts = |&index: &usize| {
                Some(index) != calls && matches!(types[index].1, "" | "count" | "samples")
            };
            Some((choices.find(counts)?, period))
        });
        let others =
            (0..types.len()).filter(|&it| Some(it) != calls && Some(it) != time.map(|t| t.0));
        let name = |index: usize| match types[index] {
            ("", unit) => meter_name(&format!("value {}", index + 1), unit),
            (name, unit) => meter_name(name, unit),
        };
        Self { time, calls, meters: others.map(|index| (index, name(index))).collect() }
    }
}
