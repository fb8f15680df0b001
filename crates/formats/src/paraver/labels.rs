//! The names in a `.pcf` and in a `.row` file.

use rustc_hash::FxHashMap;

use crate::Result;
use crate::lines::Lines;

type Names = FxHashMap<u64, String>;

/// What a `.pcf` file says.
#[derive(Default)]
pub struct Labels {
    /// Whether there is such a file.
    pub exist: bool,
    pub states: Names,
    /// Each type of event has a name, and a row of `values` that it may share with other types.
    types: FxHashMap<u64, (String, usize)>,
    values: Vec<Names>,
}

/// A number, and the text that follows it.
fn numbered(line: &str) -> Option<(u64, &str)> {
    let (number, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    Some((number.parse().ok()?, rest.trim_start()))
}

/// Extrae writes a long name as `shor..ened [shortened]`.
fn whole(label: &str) -> &str {
    let parts = label.strip_suffix(']').and_then(|label| label.split_once(" ["));
    parts.filter(|(short, _)| short.contains("..")).map_or(label, |(_, whole)| whole)
}

impl Labels {
    pub fn read(mut lines: Lines) -> Result<Self> {
        let (mut labels, mut section) = (Self::default(), String::new());
        labels.exist = true;
        while lines.advance()? {
            let line = String::from_utf8_lossy(lines.bytes().trim_ascii_start());
            match (numbered(&line), section.as_str(), labels.values.last_mut()) {
                (Some((state, name)), "STATES", _) => {
                    drop(labels.states.insert(state, name.into()))
                }
                (Some((value, name)), "VALUES", Some(names)) => {
                    drop(names.insert(value, whole(name).into()))
                }
                (Some((_colour, rest)), "EVENT_TYPE", _) => {
                    let row = labels.values.len() - 1;
                    labels.types.extend(numbered(rest).map(|(id, name)| (id, (name.into(), row))));
                }
                (None, ..)
                    if line.starts_with(char::is_uppercase) && !line.starts_with("PRECISION") =>
                {
                    labels.values.extend((line == "EVENT_TYPE").then(Names::default));
                    section = line.into_owned();
                }
                _ => {}
            }
        }
        Ok(labels)
    }

    pub fn of_type(&self, id: u64) -> String {
        self.types.get(&id).map_or_else(|| format!("event {id}"), |(name, _)| name.clone())
    }

    pub fn of_value(&self, id: u64, value: u64) -> Option<&str> {
        Some(self.values[self.types.get(&id)?.1].get(&value)?)
    }

    pub fn has_values(&self, id: u64) -> bool {
        self.types.get(&id).is_some_and(|(_, row)| !self.values[*row].is_empty())
    }
}

/// What a `.row` file says.
#[derive(Default)]
pub struct Rows {
    pub nodes: Vec<String>,
    /// Those of all tasks, in their order.
    pub threads: Vec<String>,
}

impl Rows {
    pub fn read(mut lines: Lines) -> Result<Self> {
        let (mut rows, mut level) = (Self::default(), String::new());
        while lines.advance()? {
            let line = lines.text();
            match (line.strip_prefix("LEVEL "), level.as_str()) {
                (Some(rest), _) => {
                    level = rest.split_whitespace().next().unwrap_or_default().into()
                }
                _ if line.is_empty() => {}
                (_, "NODE") => rows.nodes.push(line.into()),
                (_, "THREAD") => rows.threads.push(line.into()),
                _ => {}
            }
        }
        Ok(rows)
    }
}
