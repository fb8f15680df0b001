//! One file, which holds one metric of one thread.
//!
//! ```text
//! 2 templated_functions_MULTI_TIME
//! # Name Calls Subrs Excl Incl ProfileCalls # <metadata>…</metadata>
//! "main" 1 3 40 100 0 GROUP="TAU_DEFAULT"
//! "solve" 3 0 60 60 0 GROUP="TAU_USER"
//! 0 aggregates
//! 1 userevents
//! # eventname numevents max min mean sumsqr
//! "Heap Memory Used (KB)" 2 30 10 20 1000
//! ```

use weftline_model::CounterStatistics;

use super::metadata::{self, Metadata};
use super::{NO_CALLS, names};
use crate::lines::Lines;
use crate::{Notes, Result, Source, limits};

#[derive(Default)]
pub struct Sheet {
    pub metadata: Metadata,
    pub timers: Vec<Timer>,
    pub events: Vec<(String, CounterStatistics)>,
    pub whole: bool,
}

/// Times are in microseconds.
pub struct Timer {
    pub text: String,
    pub groups: String,
    pub calls: u64,
    pub exclusive: f64,
    pub inclusive: f64,
}

/// The number of timers and the metric, from a file's first bytes.
pub fn heading(head: &[u8]) -> Option<(usize, String)> {
    let head = String::from_utf8_lossy(&head[..head.len().min(1024)]);
    let line = head.trim_start().lines().next()?;
    let (count, kind) = line.split_once([' ', '\t'])?;
    let metric = match kind.trim().strip_prefix("templated_functions")? {
        "" => "TIME",
        kind => kind.strip_prefix("_MULTI_").unwrap_or("hardware counter"),
    };
    Some((count.parse().ok()?, metric.to_owned()))
}

impl Sheet {
    pub fn read(source: Source, notes: &mut Notes) -> Result<Self> {
        let (mut sheet, path) = (Self::default(), source.path().to_owned());
        let Some((timers, _)) = heading(source.head()) else {
            notes.lack(format_args!("{} is cut or damaged at line 1.", path.display()));
            return Ok(sheet);
        };
        // How many of each the file declares, once it has come to them.
        let (mut aggregates, mut events) = (None, None);
        let (mut lines, mut unreadable) = (Lines::of_unix(source, limits::STRING), None);
        // This passes over the heading.
        while lines.advance()? && lines.bytes().is_empty() {}
        while lines.advance()? {
            let (text, ended) = (lines.text(), lines.is_ended);
            let line = text.trim_ascii_start();
            let declared = |what: &str| line.strip_suffix(what)?.trim().parse::<usize>().ok();
            let mut is_read = true;
            match line.chars().next() {
                None => {}
                Some('#') => sheet.metadata.append(&mut metadata::parse(line)),
                Some('"') if events.is_some() => {
                    is_read = event(line, ended).map(|it| sheet.events.push(it)).is_some()
                }
                Some('"') if aggregates.is_some() => notes.skip("aggregate", 1),
                Some('"') => is_read = timer(line, ended).map(|it| sheet.timers.push(it)).is_some(),
                _ if ended && numbers::<2>(line).is_some() => notes.skip("single call", 1),
                _ => match (declared("aggregates"), declared("userevents")) {
                    (count @ Some(_), _) => aggregates = count,
                    (_, count @ Some(_)) => events = count,
                    _ => is_read = false,
                },
            }
            if !is_read {
                notes.skip("unreadable line", 1);
                unreadable = unreadable.or(Some((lines.number, ended)));
            }
        }

        let is_short = sheet.timers.len() < timers || Some(sheet.events.len()) < events;
        sheet.whole = unreadable.is_none() && !is_short && aggregates.is_some();
        match unreadable {
            Some((number, true)) => {
                notes.lack(format_args!("Line {number} of {} cannot be read.", path.display()));
            }
            _ if !sheet.whole => lines.tell_cut(notes),
            _ => {}
        }
        Ok(sheet)
    }
}

/// A name may hold quotes itself, so a row is taken apart from its end.
fn timer(line: &str, ended: bool) -> Option<Timer> {
    let grouped = line.strip_suffix('"').and_then(|line| line.rsplit_once("GROUP=\""));
    let (line, groups) = grouped.or(ended.then_some((line, "")))?;
    let (text, rest) = line.strip_prefix('"')?.rsplit_once('"')?;
    let [calls, _, exclusive, inclusive] = numbers(rest)?;
    let (groups, calls) =
        groups.strip_suffix(NO_CALLS).map_or((groups, calls as u64), |it| (it, 0));
    // They are copied for each call path.
    let groups = names::clip(groups.into(), 2000);
    Some(Timer { text: text.into(), groups, calls, exclusive, inclusive })
}

fn event(line: &str, ended: bool) -> Option<(String, CounterStatistics)> {
    let (name, rest) = line.strip_prefix('"')?.rsplit_once('"')?;
    let [count, max, min, mean, sum_of_squares] = numbers(rest)?;
    let (total, squares) = (mean * count, sum_of_squares - mean * mean * count);
    // A last number that has lost digits is too small for the mean.
    if !ended && squares < -1e-12 * sum_of_squares.abs() {
        return None;
    }
    // What is left of equal values is rounding.
    let squares = if min == max { 0.0 } else { squares.max(0.0) };
    let statistics =
        CounterStatistics { count: count as u64, min, max, last: mean, total, squares };
    Some((name.trim_ascii().to_owned(), statistics))
}

/// TAU prints with the program's locale, which may have a decimal comma.
fn numbers<const N: usize>(text: &str) -> Option<[f64; N]> {
    let (mut words, mut numbers) = (text.split_ascii_whitespace(), [0.0; N]);
    for number in &mut numbers {
        let word = words.next()?;
        *number = word.parse().or_else(|_| word.replacen(',', ".", 1).parse()).ok()?;
    }
    Some(numbers)
}
