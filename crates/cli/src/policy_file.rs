//! Reads the file that `--policy` names.

use std::ops::{Range, RangeInclusive};
use std::path::Path;

use anyhow::Result;
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use weftline_policy::openmp::{KNOBS, Request};
use weftline_policy::search::Strategy;
use weftline_scope::Error as Flaw;

use crate::user_file;

const MAX_BYTES: usize = 64 << 10;
const KEYS: [&str; 7] =
    ["tune", "strategy", "min_threads", "max_chunk", "budget", "seed", "history"];
const EXAMPLE: &str = r#"under [openmp], write tune = ["threads", "schedule", "chunk"]"#;

type Value<'a> = Spanned<DeValue<'a>>;

pub fn read(path: &Path) -> Result<Request> {
    let folder = std::path::absolute(path)?.with_file_name("");
    user_file::read(path, "policy", MAX_BYTES, "check that it is the right file", |text| {
        parse(text, &folder)
    })
}

fn unknown(span: Range<usize>, noun: &str, name: &str, known: &[&str]) -> Flaw {
    let help = match weftline_scope::nearest(name, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("choose from {}", known.join(", ")),
    };
    Flaw::new(span, &format!("there is no {noun} `{name}`"), &help)
}

fn wrong(value: &Value, wanted: &str, help: &str) -> Flaw {
    Flaw::new(value.span(), &format!("this must be {wanted}"), help)
}

fn string<'a>(value: &'a Value) -> Result<&'a str, Flaw> {
    let text = value.get_ref().as_str().filter(|text| !text.is_empty() && !text.contains('\0'));
    text.ok_or_else(|| wrong(value, "a name", "write it in quotes"))
}

/// The place of a name among those that are known.
fn one_of(value: &Value, noun: &str, known: &[&str]) -> Result<usize, Flaw> {
    let name = string(value)?;
    known.iter().position(|&it| it == name).ok_or_else(|| unknown(value.span(), noun, name, known))
}

fn number(value: &Value, range: RangeInclusive<u64>) -> Result<u64, Flaw> {
    let integer = value.get_ref().as_integer();
    let number = integer.and_then(|it| u64::from_str_radix(it.as_str(), it.radix()).ok());
    let wanted = format!("a whole number from {} to {}", range.start(), range.end());
    number
        .filter(|it| range.contains(it))
        .ok_or_else(|| wrong(value, &wanted, "change it, or leave the key out"))
}

fn parse(text: &str, folder: &Path) -> Result<Request, Flaw> {
    let document = DeTable::parse(text).map_err(|error| {
        Flaw::new(error.span().unwrap_or(0..0), error.message(), "a policy is written in TOML")
    })?;
    let mut openmp = None;
    for (key, value) in document.get_ref() {
        match &**key.get_ref() {
            "openmp" => openmp = Some((key.span(), value)),
            name if KEYS.contains(&name) => {
                let message = format!("`{name}` is in no table");
                return Err(Flaw::new(key.span(), &message, "put [openmp] above it"));
            }
            name => return Err(unknown(key.span(), "table", name, &["openmp"])),
        }
    }
    let nothing = |span| Flaw::new(span, "this policy tunes nothing", EXAMPLE);
    let (span, table) = openmp.ok_or_else(|| nothing(0..0))?;
    let mut request = Request::default();
    for (key, value) in
        table.get_ref().as_table().ok_or_else(|| wrong(table, "a table", EXAMPLE))?
    {
        match &**key.get_ref() {
            "tune" => {
                for item in
                    value.get_ref().as_array().ok_or_else(|| wrong(value, "a list", EXAMPLE))?
                {
                    request.tune[one_of(item, "knob", &KNOBS)?] = true;
                }
            }
            "strategy" => {
                request.strategy =
                    Strategy::ALL[one_of(value, "strategy", &Strategy::ALL.map(|it| it.1))?].0;
            }
            "min_threads" => request.min_threads = number(value, 1..=1 << 16)?,
            "max_chunk" => request.max_chunk = number(value, 1..=1 << 30)?,
            "budget" => request.budget = number(value, 1..=1 << 20)?,
            "seed" => request.seed = number(value, 0..=i64::MAX as u64)?,
            "history" => request.history = Some(folder.join(string(value)?)),
            name => return Err(unknown(key.span(), "key", name, &KEYS)),
        }
    }
    if request.tune.contains(&true) { Ok(request) } else { Err(nothing(span)) }
}
