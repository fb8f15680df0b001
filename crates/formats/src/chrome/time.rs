//! Decimal microseconds, kept exactly. A float would lose the nanoseconds of a time since 1970.

/// The parts of a microsecond that are kept.
const PARTS: u64 = 1_000_000_000;
const PER_NANOSECOND: u64 = PARTS / 1000;
const POWERS: [u64; 10] =
    [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, PARTS];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Micros {
    /// Rounded down.
    pub whole: i64,
    parts: u64,
}

/// The value of the leading digits, and the rest.
#[inline(always)]
fn digits(text: &[u8], most: usize) -> (u64, &[u8]) {
    let (mut value, mut length) = (0, 0);
    while length < most
        && let Some(digit @ 0..10) = text.get(length).map(|byte| byte.wrapping_sub(b'0'))
    {
        value = value * 10 + u64::from(digit);
        length += 1;
    }
    (value, &text[length..])
}

impl Micros {
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        let number = text.strip_prefix(b"-").unwrap_or(text);
        let (whole, rest) = digits(number, 19);
        let fraction = rest.strip_prefix(b".").unwrap_or_default();
        let (parts, tail) = digits(fraction, 9);
        let is_plain = rest.len() < number.len()
            && (rest.is_empty() || rest[0] == b'.')
            && tail.iter().all(u8::is_ascii_digit);
        if !is_plain {
            return Self::parse_slowly(text);
        }
        let (whole, parts) =
            (i64::try_from(whole).ok()?, parts * POWERS[9 - (fraction.len() - tail.len())]);
        Some(match number.len() < text.len() {
            true if parts > 0 => Self { whole: -whole - 1, parts: PARTS - parts },
            true => Self { whole: -whole, parts },
            false => Self { whole, parts },
        })
    }

    /// Whoever wrote an exponent had a float, so a float holds what they meant.
    #[cold]
    fn parse_slowly(text: &[u8]) -> Option<Self> {
        let value: f64 = str::from_utf8(text).ok()?.trim().parse().ok()?;
        (value.abs() < 9e18).then(|| Self::parse(value.to_string().as_bytes()))?
    }

    #[inline]
    pub fn plus(self, other: Self) -> Option<Self> {
        Some(Self { whole: self.whole.checked_add(other.whole)?, parts: self.parts + other.parts })
    }

    /// The nearest nanosecond, counted from `base` microseconds.
    #[inline]
    pub fn nanoseconds(self, base: i64) -> Option<i64> {
        let nanoseconds = (self.parts + PER_NANOSECOND / 2) / PER_NANOSECOND;
        self.whole.checked_sub(base)?.checked_mul(1000)?.checked_add(nanoseconds as i64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_nearest_nanosecond() {
        let cases = [
            ("1712195495537248.299", Some(1_712_195_495_537_248_299)),
            ("-1.5", Some(-1500)),
            ("-2", Some(-2000)),
            ("1.0149999999999999", Some(1015)),
            ("7.", Some(7000)),
            (".5", Some(500)),
            ("1.25e+3", Some(1_250_000)),
            ("1E-3", Some(1)),
            ("99999999999999999999", None),
            ("1e308", None),
            ("NaN", None),
            ("", None),
            ("1x", None),
        ];
        for (text, expected) in cases {
            assert_eq!(
                Micros::parse(text.as_bytes()).and_then(|it| it.nanoseconds(0)),
                expected,
                "{text}"
            );
        }
    }
}
