//! Times, sizes and counts as people read them.

/// Such as `1.25 ms`.
pub fn time(nanoseconds: u64) -> String {
    scaled(nanoseconds, 1000.0, &["ns", "µs", "ms", "s"])
}

/// Such as `1.25 MiB`.
pub fn size(bytes: u64) -> String {
    scaled(bytes, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"])
}

fn scaled(value: u64, step: f64, units: &[&str]) -> String {
    let (mut value, mut unit) = (value as f64, 0);
    while value >= step - 0.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    let decimals =
        if unit == 0 { 0 } else { usize::from(value < 99.95) + usize::from(value < 9.995) };
    format!("{value:.decimals$} {}", units[unit])
}

/// Such as `1,250,000`.
pub fn count(value: u64) -> String {
    let digits = value.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// Such as `1,200 samples at 998 Hz (cpu-clock)`.
pub fn samples(sampling: &weftline_model::Sampling) -> String {
    let clocks = Vec::from_iter(sampling.clocks.iter().map(String::as_str)).join(", ");
    let missed = match sampling.missed {
        0 => String::new(),
        missed => format!(", and missed {}", count(missed)),
    };
    format!("{} samples at {:.0} Hz ({clocks}){missed}", count(sampling.samples), sampling.hertz())
}

/// Such as `solve.c:12`, or nothing for a line that is not known.
pub fn place(file: &str, line: u32) -> String {
    let file = file.rsplit('/').next().unwrap_or_default();
    if line == 0 { String::new() } else { format!("{file}:{line}") }
}
