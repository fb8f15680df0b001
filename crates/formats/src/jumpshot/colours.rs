//! The colours that MPE's states are given, which are X11's.

/// A line has a name, its colour, and those of the name with 1 to 4 after it. `LightSeeGreen1` is
/// MPE's own.
const TABLE: &str = include_str!("colours.txt");

/// `0xRRGGBB` for such as `navy blue`, `SteelBlue4:gray3` or `#ff8000`. What follows a colon is a
/// pattern for screens without colour.
pub fn parse(text: &str) -> Option<u32> {
    let text = text.split(':').next()?.to_lowercase().replace([' ', '_'], "");
    if let Some(digits) = text.strip_prefix('#') {
        return u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 6);
    }
    let text = text.replace("grey", "gray");
    let (name, digits) = text.split_at(text.trim_end_matches(char::is_numeric).len());
    let shade = digits.parse::<u8>().ok();
    let column = match shade {
        // X11 rounds the halves at 50 and 90 down.
        Some(percent @ 0..=100) if name == "gray" => {
            let half = if matches!(percent, 50 | 90) { 49 } else { 50 };
            return Some((u32::from(percent) * 255 + half) / 100 * 0x01_0101);
        }
        Some(shade @ 1..=4) => usize::from(shade),
        _ if digits.is_empty() => 0,
        _ => return None,
    };
    let row = TABLE.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '))?;
    u32::from_str_radix(row.split(' ').nth(column)?, 16).ok()
}
