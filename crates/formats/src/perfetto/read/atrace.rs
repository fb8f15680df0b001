//! The markers that programs write into the kernel's trace, such as `B|pid|name`.

use std::str::FromStr;

use weftline_model::{Time, TrackId};

use super::Reader;
use super::events::Action;
use super::places::Target;
use crate::Result;

/// Marks an async id's scope as a process and a name.
const ATRACE: u64 = 1 << 62;

/// What comes before the first bar, and what comes after it.
fn split(text: &[u8]) -> (&[u8], &[u8]) {
    memchr::memchr(b'|', text).map_or((text, &[]), |bar| (&text[..bar], &text[bar + 1..]))
}

fn number<T: FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(split(text).0).ok()?.trim().parse().ok()
}

impl Reader<'_> {
    pub fn marker(&mut self, mut text: &[u8], tid: i32, time: Time) -> Result<()> {
        while let [rest @ .., b'\n' | 0] = text {
            text = rest;
        }
        let (phase, rest) = split(text);
        let (pid, rest) = (number::<i32>(rest), split(rest).1);
        let (first, after) = split(rest);
        self.arguments.clear();
        let mut tag = |name| self.names.plain_tag(name, &mut self.builder);
        // An async slice has a name, or a track and a name, and then a cookie.
        let (action, cookie) = match (phase, pid) {
            (b"E", _) => (Action::End(None), None),
            (b"B", Some(_)) => (Action::Begin(tag(rest)?), None),
            (b"I", Some(_)) => (Action::Instant(tag(first)?), None),
            (b"S", Some(_)) => (Action::Begin(tag(first)?), Some(after)),
            (b"F", Some(_)) => (Action::End(None), Some(after)),
            (b"G", Some(_)) => (Action::Begin(tag(split(after).0)?), Some(split(after).1)),
            (b"H", Some(_)) => (Action::End(None), after.rsplit(|&byte| byte == b'|').next()),
            (b"N", Some(_)) => (Action::Instant(tag(split(after).0)?), Some(&b"0"[..])),
            (b"C", Some(_)) => {
                let Some(value) = number(after) else { return self.skip("malformed marker") };
                let process = self.process(pid)?;
                let counter = self.counter(process, first, "")?;
                return self.builder.value(counter, time, value);
            }
            _ => return self.skip("ftrace print that is no marker"),
        };
        let target = match cookie.map(number::<i64>) {
            None => Target::Row(self.writer(tid, pid)?),
            Some(None) => return self.skip("malformed marker"),
            Some(Some(cookie)) => {
                let (process, name) = (self.process(pid)?, self.names.intern(first)?);
                let scope = ATRACE | u64::from(process.0) << 32 | u64::from(name.0);
                Target::Async(process, [scope, cookie as u64])
            }
        };
        self.act(target, action, time)
    }

    /// A thread's row. An end may not say whose it is, and may be read before its begin.
    fn writer(&mut self, tid: i32, pid: Option<i32>) -> Result<TrackId> {
        let row = match (self.kernel.writers.get(&tid).copied(), pid) {
            (Some((row, known)), _) if pid.is_none() || pid == known => return Ok(row),
            (Some((row, None)), Some(_)) => {
                self.builder.track(row).process = self.process(pid)?;
                row
            }
            _ => self.thread(pid.unwrap_or(tid), tid.into())?,
        };
        self.kernel.writers.insert(tid, (row, pid));
        Ok(row)
    }
}
