//! Pairs one thread's, or one async id's, begins and ends, which come in the order of time.

use weftline_model::{Time, TrackId};
use weftline_store::{MAX_LANES, Name, OpenSpans, Tag};

use super::spans::{Form, Piece, Spans};
use crate::{Notes, Result, limits};

/// How many ends may wait for a begin of their own time.
const MAX_EARLY: usize = 64;

/// Where the spans go.
pub struct Outlet<'a> {
    pub spans: &'a mut Spans,
    /// The last time of a track's file.
    pub last: &'a dyn Fn(TrackId) -> Time,
    pub notes: &'a mut Notes,
}

struct Begun {
    tag: Tag,
    start: Time,
    nesting: (u64, u64),
    arguments: Vec<u8>,
    /// When the span just beneath it ended, if that came first.
    outlived: Option<Time>,
}

pub struct Stack {
    pub track: TrackId,
    open: OpenSpans<Begun>,
    /// Ends that came at `now` before any begin of their name, with their arguments.
    early: Vec<(Option<Name>, Vec<u8>)>,
    now: Time,
    /// How many began at `now`.
    begun: u64,
}

impl Stack {
    pub fn new(track: TrackId) -> Self {
        let open = OpenSpans::keyed(|open: &Begun| open.tag.name.0.into());
        Self { track, open, early: Vec::new(), now: 0, begun: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn begin(
        &mut self,
        tag: Tag,
        time: Time,
        arguments: &[u8],
        out: &mut Outlet,
    ) -> Result<()> {
        self.advance(time, out);
        let depth = self.open.len() as u64;
        limits::check(depth + 1, 16 * u64::from(MAX_LANES), "the number of begins with no end")?;
        self.begun += 1;
        let (nesting, arguments) = ((depth, self.begun), arguments.to_vec());
        self.open.push(Begun { tag, start: time, nesting, arguments, outlived: None });
        if let Some(index) = self.early.iter().position(|end| end.0 == Some(tag.name)) {
            let (name, arguments) = self.early.remove(index);
            out.notes.repair("end before its begin", 1);
            self.end(name, time, &arguments, out)?;
        }
        Ok(())
    }

    /// Ends the latest open span that has this name, or any name.
    pub fn end(
        &mut self,
        name: Option<Name>,
        time: Time,
        arguments: &[u8],
        out: &mut Outlet,
    ) -> Result<()> {
        self.advance(time, out);
        let named = |name: Name| self.open.find(name.0.into(), |open| open.tag.name == name);
        match name.map_or(self.open.len().checked_sub(1), named) {
            Some(index) => {
                let span = self.open.remove(index);
                if index < self.open.len() {
                    let above = &mut self.open[index];
                    let earlier = span.outlived.filter(|&end| end >= above.start);
                    above.outlived =
                        [earlier, above.outlived, Some(time)].into_iter().flatten().min();
                }
                self.emit(span, Form::Span, time, arguments, out)?;
            }
            None if self.early.len() < MAX_EARLY => self.early.push((name, arguments.to_vec())),
            None => out.notes.skip(SURPLUS, 1),
        }
        Ok(())
    }

    /// What is still open stops with the first span around it that has ended, or else with the file.
    pub fn finish(&mut self, out: &mut Outlet) -> Result<()> {
        out.notes.skip(SURPLUS, self.early.drain(..).len() as u64);
        out.notes.repair("begin with no end", self.open.len() as u64);
        let mut end = None;
        while !self.open.is_empty() {
            let span = self.open.remove(0);
            end = [end.filter(|&end| end >= span.start), span.outlived].into_iter().flatten().min();
            self.emit(
                span,
                Form::Unfinished,
                end.unwrap_or_else(|| (out.last)(self.track)),
                &[],
                out,
            )?;
        }
        Ok(())
    }

    #[inline]
    fn advance(&mut self, time: Time, out: &mut Outlet) {
        if time != self.now {
            (self.now, self.begun) = (time, 0);
            if !self.early.is_empty() {
                out.notes.skip(SURPLUS, self.early.drain(..).len() as u64);
            }
        }
    }

    #[inline]
    fn emit(
        &self,
        span: Begun,
        form: Form,
        end: Time,
        more: &[u8],
        out: &mut Outlet,
    ) -> Result<()> {
        let piece = Piece { form, label: span.tag.label, end, nesting: Some(span.nesting) };
        Ok(out.spans.push(self.track, span.start, piece, [&span.arguments, more])?)
    }
}

pub const SURPLUS: &str = "end with no begin";
