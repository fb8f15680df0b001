//! The pairs of names and values on a profile's second line, which are XML of one fixed shape.

use std::collections::BTreeMap;
use std::fmt::Write;

/// Present where Weftline wrote the file, and so names are escaped.
pub const ESCAPED: &str = "Weftline Names";
/// Present where the outermost timer only stands for the thread.
pub const ADDED_ROOT: &str = "Weftline Root";
pub const THREAD_NAME: &str = "Thread Name";
/// With a user event's name after it.
pub const UNIT: &str = "Unit of ";

const ENTITIES: [(&str, &str); 6] = [
    ("&", "&amp;"),
    ("<", "&lt;"),
    (">", "&gt;"),
    ("\"", "&quot;"),
    ("'", "&apos;"),
    ("\n", "&#xa;"),
];

pub type Metadata = BTreeMap<String, String>;

pub fn parse(mut line: &str) -> Metadata {
    std::iter::from_fn(|| Some((element(&mut line, "name")?, element(&mut line, "value")?)))
        .collect()
}

/// Takes off the next element with this tag, and gives its text.
fn element(line: &mut &str, tag: &str) -> Option<String> {
    let inside = line.split_once(&format!("<{tag}>"))?.1;
    if let Some(raw) = inside.strip_prefix("<![CDATA[") {
        let (text, rest) = raw.split_once("]]>")?;
        *line = rest;
        return Some(text.to_owned());
    }
    let (text, rest) = inside.split_once("</")?;
    *line = rest;
    let undo = |text: String, (plain, entity): &(&str, &str)| text.replace(entity, plain);
    Some(ENTITIES.iter().rev().fold(text.to_owned(), undo))
}

/// Pairs with an empty value are left out.
pub fn format(pairs: &[(String, String)]) -> String {
    let escape = |text: &str| {
        let escape = |text: String, (plain, entity): &(&str, &str)| text.replace(plain, entity);
        let text = ENTITIES.iter().fold(text.to_owned(), escape);
        text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
    };
    let mut line = String::from("<metadata>");
    for (name, value) in pairs.iter().filter(|pair| !pair.1.is_empty()) {
        let (name, value) = (escape(name), escape(value));
        _ = write!(line, "<attribute><name>{name}</name><value>{value}</value></attribute>");
    }
    line + "</metadata>"
}
