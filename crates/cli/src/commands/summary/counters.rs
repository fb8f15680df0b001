//! The summary's text about counters.

use std::collections::BTreeSet;
use std::io::{self, Write};

use weftline_analysis::{CounterRow, RegionRow};

use crate::terminal::{list, name};
use crate::units::{count, size, time};

pub fn print(counters: &[CounterRow], out: &mut impl Write) -> io::Result<()> {
    let rows = counters.iter().map(|row| {
        let [min, mean, max, deviation] =
            [row.min, row.mean, row.max, row.stddev].map(|value| amount(value, &row.unit));
        let total = row.total.map_or("·".to_owned(), |total| amount(total, &row.unit));
        vec![name(&row.name), name(&row.unit), count(row.samples), min, mean, max, total, deviation]
    });
    let header = ["counter", "unit", "samples", "min", "mean", "max", "total", "deviation"];
    list(out, "Counters", &header, rows)
}

pub fn print_measures(title: &str, regions: &[RegionRow], out: &mut impl Write) -> io::Result<()> {
    let events: BTreeSet<&str> =
        regions.iter().flat_map(|row| row.perf.keys()).map(String::as_str).collect();
    let rows: Vec<&RegionRow> = regions.iter().filter(|row| !row.perf.is_empty()).collect();
    let rows = rows.into_iter().map(|row| {
        let cell = |event: &&str| {
            let say = if event.ends_with("(bytes)") { size } else { count };
            row.perf.get(*event).map_or("·".to_owned(), |&value| say(value))
        };
        [name(&row.name)].into_iter().chain(events.iter().map(cell)).collect()
    });
    let header = Vec::from_iter(["region"].iter().chain(&events).map(|it| name(it)));
    list(out, title, &header, rows)
}

pub fn amount(value: f64, unit: &str) -> String {
    match unit {
        _ if !(0.0..1e18).contains(&value) => number(value),
        "bytes" => size(value.round() as u64),
        "ns" => time(value.round() as u64),
        "s" if value < 1e9 => time((value * 1e9).round() as u64),
        _ => number(value),
    }
}

fn number(value: f64) -> String {
    if value.fract() == 0.0 && value.abs() < 1e9 {
        format!("{value}")
    } else if (1e-2..1e6).contains(&value.abs()) {
        format!("{value:.3}")
    } else {
        format!("{value:.3e}")
    }
}
