//! Timers' names and groups, to regions and back.
//!
//! TAU has no way to escape anything. Weftline writes what would be taken for syntax as `%` and
//! two hexadecimal digits, and undoes that only in files that it wrote.

use std::fmt::Write;
use std::hash::BuildHasher;

use percent_encoding::{percent_decode_str, percent_encode_byte};
use weftline_model::{Category, Region};

/// TAU stopped measuring a timer with this in its name.
pub const THROTTLED: &str = "[THROTTLED]";
const WAITS: &str = "WEFTLINE_WAITS";
/// Groups that say nothing of what a timer does.
const PLAIN: [&str; 6] = ["", "TAU_USER", "TAU_DEFAULT", "TAU_DISABLE", "TAU_CALLPATH", "MPI"];
/// TAU's `pprof` reads lines of 64 KiB.
pub const MAX_BYTES: usize = 60_000;

/// The region for a name such as `MPI_Send()` or `int f(int) C [{f.c} {3,1}-{7,1}]`.
pub fn region(text: &str) -> Region {
    let (name, file, line) = locate(text);
    let name = name.strip_suffix("()").filter(|name| is_mpi(name)).unwrap_or(&name);
    Region { file: file.to_owned(), line, ..Region::named(name) }
}

/// The region for a timer that TAU wrote.
pub fn timer(text: &str, groups: &str) -> Region {
    let mut region = region(text.replace(THROTTLED, "").trim_ascii());
    let groups = groups.split('|').map(str::trim).filter(|group| !PLAIN.contains(group));
    region.class = Vec::from_iter(groups).join("|");
    let (class, name) = (region.class.to_lowercase(), region.name.to_lowercase());
    if name.contains("barrier") && (class.contains("openmp") || name.starts_with("pthread_")) {
        (region.category, region.waits) = (Category::Collective, true);
    } else if class.split('|').any(|group| group == "tau_io") {
        region.category = Category::Io;
    }
    region
}

/// The region for a timer that Weftline wrote.
pub fn own_timer(text: &str, groups: &str) -> Region {
    let (name, file, line) = locate(text);
    let mut region = match name.strip_suffix("()").filter(|_| groups == "MPI") {
        Some(call) => Region::named(&unescape(call)),
        None => Region { name: unescape(&name), ..Region::default() },
    };
    let mut classes = Vec::new();
    for group in groups.split('|').filter(|group| !PLAIN.contains(group)) {
        match (1..=u8::MAX).map(Category::from_code).find(|&it| is_group_of(it, group)) {
            Some(category) => region.category = category,
            None if group == WAITS => region.waits = true,
            None => classes.push(group),
        }
    }
    Region { class: classes.join("|"), file: unescape(file), line, ..region }
}

/// A region's timer and its groups.
pub fn describe(region: &Region) -> (String, String) {
    let (mut text, call) = (escape(&region.name), Region::named(&region.name));
    let class = region.class.replace(|c: char| c.is_control() || c == '"', "_");
    let mut groups = if class.is_empty() { "TAU_USER".into() } else { clip(class, 1000) };
    if is_mpi(&region.name) && (call.category, call.waits) == (region.category, region.waits) {
        (text, groups) = (text + "()", "MPI".into());
    } else if region.category != Category::User {
        _ = write!(groups, "|WEFTLINE_{}", region.category.name().to_uppercase());
    }
    if region.waits && groups != "MPI" {
        _ = write!(groups, "|{WAITS}");
    }
    if !region.file.is_empty() {
        let file = encode(&region.file, |_, c| " {}".contains(c));
        _ = write!(text, " [{{{}}} {{{},0}}]", clip(file, 2000), region.line);
    }
    (text, groups)
}

fn is_mpi(name: &str) -> bool {
    weftline_model::mpi::Call::named(name).is_some()
}

fn is_group_of(category: Category, group: &str) -> bool {
    group.strip_prefix("WEFTLINE_").is_some_and(|name| name.eq_ignore_ascii_case(category.name()))
}

/// Splits off the file and the first line.
fn locate(text: &str) -> (String, &str, u32) {
    let split = |(open, middle, close): (&str, &str, &str)| {
        let (before, rest) = text.rsplit_once(open)?;
        let (place, after) = rest.split_once(close)?;
        let (file, lines) = place.rsplit_once(middle)?;
        let line = lines.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        let name = format!("{} {}", before.trim_ascii(), after.trim_ascii());
        Some((name.trim_ascii().to_owned(), file, line))
    };
    let forms = [(" [{", "} {", "}]"), (" [OpenMP location: file:", " <", ">]")];
    forms.into_iter().find_map(split).unwrap_or_else(|| (text.trim_ascii().to_owned(), "", 0))
}

/// A name as text that stays a name: it cannot end its quotes or its line, pass for a call path or
/// a place in the source, or be trimmed.
pub fn escape(name: &str) -> String {
    let text = encode(name, |at, c| match c {
        ' ' => at == 0 || at + 1 == name.len(),
        '{' => name[..at].ends_with('['),
        ']' => name[..at].ends_with('}'),
        '[' => name[at..].starts_with("[OpenMP location"),
        _ => false,
    });
    if text.is_empty() { "%".into() } else { clip(text, MAX_BYTES - 4000) }
}

fn encode(text: &str, also: impl Fn(usize, char) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    let are_digits = |bytes: &[u8]| bytes.iter().all(u8::is_ascii_hexdigit);
    for (at, c) in text.char_indices() {
        let is_syntax = match c {
            '>' => text[..at].ends_with('='),
            // Alone, it stands for the empty name.
            '%' => text == "%" || text.as_bytes().get(at + 1..at + 3).is_some_and(are_digits),
            _ => c == '"' || c.is_control(),
        };
        if is_syntax || also(at, c) {
            out.extend(c.encode_utf8(&mut [0; 4]).bytes().map(percent_encode_byte));
        } else {
            out.push(c);
        }
    }
    out
}

pub fn unescape(text: &str) -> String {
    match text {
        "%" => String::new(),
        _ => percent_decode_str(text).decode_utf8_lossy().into_owned(),
    }
}

/// Cuts a long text, and keeps it apart from others by a hash of the whole.
pub fn clip(text: String, most: usize) -> String {
    if text.len() <= most {
        return text;
    }
    let end = (0..=most).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
    format!("{}...{:016x}", &text[..end], rustc_hash::FxBuildHasher.hash_one(&text))
}
