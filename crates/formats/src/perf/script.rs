//! The text of `perf script`. Its `-F` leaves out or adds what is in brackets here.
//!
//! ```text
//! COMMAND [PID/]TID [[CPU]] SECONDS: [PERIOD] [EVENT:] [FRAME]
//!         ADDRESS FUNCTION[+OFFSET] [(MODULE)]
//!   [FILE:LINE]
//! ```

use rustc_hash::FxHashMap;
use weftline_model::{Point, Site, SiteId, Time};

use super::samples::{Event, Sample, Samples};
use crate::lines::Lines;
use crate::{Builder, Job, Result, Source};

/// The first line of a sample.
struct Head<'a> {
    command: &'a str,
    pid: Option<i32>,
    tid: i32,
    time: Time,
    period: Option<u64>,
    event: &'a str,
    rest: &'a str,
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_once(char::is_whitespace).unwrap_or((text, ""))
}

fn last_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.rsplit_once(char::is_whitespace).unwrap_or(("", text))
}

impl<'a> Head<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        // A command's name has at most 15 bytes, so few colons can come before the time's.
        line.match_indices(':')
            .take(16)
            .find_map(|(at, _)| Self::around(&line[..at], &line[at + 1..]))
    }

    fn around(before: &'a str, after: &'a str) -> Option<Self> {
        let (before, time) = last_word(before);
        let (seconds, fraction) =
            time.split_once('.').filter(|(_, it)| (3..=9).contains(&it.len()))?;
        let fraction = fraction.parse::<Time>().ok()? * 10u64.pow(9 - fraction.len() as u32);
        let time = Time::from(seconds.parse::<u32>().ok()?) * 1_000_000_000 + fraction;
        let (command, ids) = match last_word(before) {
            (before, cpu) if cpu.starts_with('[') => last_word(before),
            other => other,
        };
        let (pid, tid) = match ids.split_once('/') {
            Some((pid, tid)) => (Some(pid.parse().ok()?), tid),
            None => (None, ids),
        };
        let (number, rest) = first_word(after);
        // With no event's name, a number is the address of a frame unless another follows it.
        let is_period =
            rest.is_empty() || first_word(rest).0.ends_with(':') || frame(rest).is_some();
        let period = number.parse().ok().filter(|_| is_period);
        let after = if period.is_some() { rest } else { after };
        let (word, rest) = first_word(after);
        let (event, rest) = word.strip_suffix(':').map_or(("cycles", after), |event| (event, rest));
        let (command, tid) = (command.trim_end(), tid.parse().ok()?);
        Some(Self { command, pid, tid, time, period, event, rest })
    }
}

/// Both a function and a module may hold spaces and brackets.
fn frame(text: &str) -> Option<Site> {
    let (address, rest) = first_word(text);
    let (address, mut depth) = (u64::from_str_radix(address, 16).ok()?, 0);
    let opening = rest.bytes().rposition(|byte| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth <= 0
    });
    let (function, module) = match opening.map(|at| rest.split_at_checked(at)) {
        Some(Some((function, module)))
            if module.ends_with(')')
                && module.len() > 1
                && (function.is_empty() || function.ends_with(' ')) =>
        {
            (function.trim(), &module[1..module.len() - 1])
        }
        _ => (rest.trim(), ""),
    };
    let function = function.rsplit_once("+0x").map_or(function, |(name, _)| name);
    let known =
        |name: &str| if matches!(name, "[unknown]" | "inlined") { "" } else { name }.to_owned();
    let (function, module) = (known(function), known(module));
    (!rest.is_empty()).then(|| Site { function, module, address, ..Site::default() })
}

pub fn recognises(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    let mut lines =
        text.split(['\n', '\r']).filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    lines.next().and_then(Head::parse).is_some_and(|head| !head.command.starts_with(['{', '[']))
}

struct Reader<'a> {
    samples: Samples<'a>,
    /// The sample whose frames are being read.
    open: Option<Sample>,
    frames: Vec<SiteId>,
    /// By a frame's text.
    sites: FxHashMap<Box<str>, SiteId>,
}

impl Reader<'_> {
    fn close(&mut self) -> Result<()> {
        let Some(sample) = self.open.take() else { return Ok(()) };
        let stack = self.samples.stack(&self.frames)?;
        self.frames.clear();
        self.samples.add(Sample { stack, ..sample })
    }

    fn frame(&mut self, text: &str) -> Option<()> {
        let site = match self.sites.get(text) {
            Some(&site) => site,
            None => *self.sites.entry(text.into()).or_insert(self.samples.site(frame(text)?)),
        };
        self.frames.push(site);
        Some(())
    }

    /// Gives the latest frame the place that `-F +srcline` prints under it.
    fn source_line(&mut self, text: &str) -> Option<()> {
        let (file, line) = text.trim().trim_end_matches(" (inlined)").rsplit_once(':')?;
        let (line, latest) = (line.parse().ok().filter(|&line| line > 0)?, self.frames.last_mut()?);
        let site = self.samples.builder.definitions().sites[latest.index()].clone();
        *latest = self.samples.site(Site { file: file.into(), line, ..site });
        Some(())
    }

    fn line(&mut self, line: &str) -> Result<()> {
        if let Some(head) = Some(line).filter(|it| !it.starts_with('\t')).and_then(Head::parse) {
            self.close()?;
            if let ("PERF_RECORD_LOST", rest) = first_word(head.rest) {
                self.samples.lose(last_word(rest).1.parse().unwrap_or(0));
            }
            if head.rest.trim_start().starts_with("PERF_RECORD_")
                || head.event.starts_with("PERF_RECORD_")
            {
                return Ok(());
            }
            let track = self.samples.track(head.pid.unwrap_or(0), head.tid, head.command)?;
            let (event, point) = (Event::named(head.event), Point { track, time: head.time });
            self.open =
                Some(Sample { event, point, period: head.period, stack: Default::default() });
            self.frame(head.rest);
        } else if self.open.is_some() && line.starts_with(char::is_whitespace) {
            self.frame(line).or_else(|| self.source_line(line));
        } else if !line.is_empty() && !line.starts_with('#') {
            self.samples.builder.notes.skip("line that is no sample", 1);
        }
        Ok(())
    }
}

pub fn add<'a>(
    source: Source,
    builder: Builder<'a>,
    _: &'a Job<'a>,
) -> Result<(Builder<'a>, Option<u32>)> {
    let (mut lines, (open, frames, sites)) = (Lines::new(source), Default::default());
    let mut reader = Reader { samples: Samples::new(builder), open, frames, sites };
    let mut is_closed = true;
    while lines.advance()? {
        is_closed = matches!(lines.bytes(), [] | [.., b')']);
        reader.line(&lines.text())?;
    }
    reader.close()?;
    // An editor may have taken the last line's ending off, but not the bracket after its module.
    if !lines.is_ended && !is_closed {
        lines.tell_cut(&mut reader.samples.builder.notes);
    }
    Ok((reader.samples.finish()?, None))
}
