//! Times, sizes and counts as people read and write them.

pub use weftline_analysis::units::{count, size, time};

const TIME_UNITS: [(&str, u64); 8] = [
    ("ns", 1),
    ("us", 1_000),
    ("µs", 1_000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("min", 60_000_000_000),
    ("h", 3_600_000_000_000),
    ("", 1),
];

/// Nanoseconds, from such as `1.5s` or `200ms`. A bare integer is nanoseconds, as in JSON.
pub fn parse_time(text: &str) -> Result<u64, String> {
    let scale = |unit: &str| TIME_UNITS.iter().find(|row| row.0 == unit).map(|row| row.1);
    parse(text, scale).ok_or_else(|| "write a time such as 1.5s, 200ms, 40us or 900ns".to_owned())
}

/// Bytes, from such as `500M` or `2GiB`.
#[cfg(any(test, target_os = "linux"))]
pub fn parse_size(text: &str) -> Result<u64, String> {
    let scale = |unit: &str| {
        let unit = unit.to_ascii_uppercase();
        let (prefix, ending) = unit.split_at_checked(usize::from(!matches!(&*unit, "" | "B")))?;
        let power = ["", "K", "M", "G", "T"].iter().position(|&other| other == prefix)? as u32;
        match ending {
            "" | "IB" => Some(1024u64.pow(power)),
            "B" => Some(1000u64.pow(power)),
            _ => None,
        }
    };
    parse(text, scale).ok_or_else(|| "write a size such as 1000000, 500M or 2GiB".to_owned())
}

fn parse(text: &str, scale: impl Fn(&str) -> Option<u64>) -> Option<u64> {
    let number = text.trim().trim_end_matches(char::is_alphabetic);
    let scale = scale(&text.trim()[number.len()..])?;
    if let Ok(whole) = number.trim().parse::<u64>() {
        return whole.checked_mul(scale);
    }
    let exact = number.trim().parse::<f64>().ok()? * scale as f64;
    // A fraction of the smallest unit is a unit that was forgotten.
    let sensible = (0.0..u64::MAX as f64).contains(&exact) && (scale > 1 || exact.fract() == 0.0);
    sensible.then(|| exact.round() as u64)
}

/// Such as `1 thread` or `2 threads`.
pub fn counted(value: impl Into<u64>, one: &str, many: &str) -> String {
    let value = value.into();
    format!("{} {}", count(value), if value == 1 { one } else { many })
}

/// Such as `12.5%`.
pub fn percent(fraction: f64) -> String {
    format!("{:.1}%", 100.0 * fraction)
}

/// The same for a part of a whole.
pub fn share(part: u64, whole: u64) -> String {
    percent(part as f64 / whole.max(1) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_times_and_sizes() {
        let times = ["1.5s", "200 ms", "40µs", "900", "1e3", "9007199254740993"].map(parse_time);
        assert_eq!(times, [1_500_000_000, 200_000_000, 40_000, 900, 1000, (1 << 53) + 1].map(Ok));
        let sizes = ["12", "12B", "2k", "1.5MiB", "3GB"].map(parse_size);
        assert_eq!(sizes, [12, 12, 2048, 1_572_864, 3_000_000_000].map(Ok));
    }

    #[test]
    fn refuses_what_is_neither() {
        for text in ["", "s", "-1s", "1.5", "1 day", "1,5s", "nan", "1e30s", "1é"] {
            assert!(parse_time(text).is_err() && parse_size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn prints_three_digits() {
        let times = [0, 999, 1_000, 12_340, 999_960, 3_600_000_000_000].map(time);
        assert_eq!(times, ["0 ns", "999 ns", "1.00 µs", "12.3 µs", "1.00 ms", "3600 s"]);
        assert_eq!(size(1_572_864), "1.50 MiB");
    }
}
