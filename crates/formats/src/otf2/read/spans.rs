//! Enters and leaves.

use weftline_model::Time;
use weftline_store::MAX_LANES;

use super::catalogue::{Entry, EntryKind};
use super::numbering::Number;
use super::reader::Reader;
use super::records::Step;
use crate::otf2::codes::{UNDEFINED, event, mapping};
use crate::{Result, limits};

/// How far below the latest open span another is looked for.
pub const REACH: usize = 1 << 12;

/// An open span.
#[derive(Clone, Copy)]
pub struct Frame {
    /// The id that a plain leave would give, or one that none has.
    id: u64,
    pub entry: Entry,
    pub start: Time,
    pub task: Option<Number>,
    /// Whether it is a run of that task, by APEX's attributes.
    pub is_run: bool,
}

const NO_ID: u64 = u64::MAX;

/// The regions that a location has entered lately, by the low bits of its own ids.
pub struct Regions(Box<[(u64, Entry); 512]>);

impl Default for Regions {
    fn default() -> Self {
        Self(Box::new([(NO_ID, Entry::default()); 512]))
    }
}

impl Reader<'_> {
    #[inline(always)]
    fn region(&mut self, id: u32) -> Result<Entry> {
        match self.regions.0[id as usize % self.regions.0.len()] {
            (known, entry) if known == u64::from(id) => Ok(entry),
            _ => self.look_up(id),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, id: u32) -> Result<Entry> {
        let (entry, is_defined) =
            self.shared.catalogue.region(id, &self.local, self.shared.global)?;
        if !is_defined {
            self.notes.repair("region with no definition", 1);
        }
        self.regions.0[id as usize % self.regions.0.len()] = (id.into(), entry);
        Ok(entry)
    }

    /// The latest open span, if it is a runtime's call.
    #[inline]
    pub(super) fn call(&self) -> Option<&Frame> {
        self.frames.last().filter(|frame| frame.entry.kind == EntryKind::Call)
    }

    #[inline(always)]
    fn push(&mut self, id: u64, entry: Entry, resumed: bool, is_run: bool) -> Result<()> {
        if !self.timeline.enter_piece(entry.tag, self.now, resumed)? {
            let what = format_args!("the nesting of regions on location {}", self.location);
            limits::check(u64::MAX, MAX_LANES.into(), what)?;
        }
        // The end of a join is noted, so it is no plain leave.
        let id = if entry.kind >= EntryKind::Join { NO_ID } else { id };
        self.frames.push(Frame { id, entry, start: self.now, task: self.follower.task, is_run });
        Ok(())
    }

    /// Begins a later piece of a span.
    pub(super) fn resume(&mut self, entry: Entry) -> Result<()> {
        self.push(NO_ID, entry, true, false)
    }

    #[inline(always)]
    pub(super) fn enter(&mut self, id: u32) -> Step {
        let entry = self.region(id)?;
        Ok(self.push(id.into(), entry, false, false)?)
    }

    #[inline(always)]
    pub(super) fn leave(&mut self, id: u32) -> Step {
        if self.frames.pop_if(|frame| frame.id == u64::from(id)).is_some() {
            return Ok(self.timeline.leave(self.frames.len(), self.now)?);
        }
        self.marked(event::LEAVE, id)
    }

    /// An enter or a leave that has attributes, names a calling context, or is out of turn.
    #[inline(never)]
    pub(super) fn marked(&mut self, kind: u8, id: u32) -> Step {
        let (mut entry, mut plain_id) = match kind {
            event::ENTER | event::LEAVE => (self.region(id)?, id.into()),
            _ => {
                let context = self.local.map(mapping::CALLING_CONTEXT, id);
                let [region, ..] =
                    *self.shared.global.contexts.get(&context).unwrap_or(&[UNDEFINED; 3]);
                let Some(&entry) = self.shared.catalogue.regions.get(&region) else {
                    self.notes.skip("calling context with no definition", 1);
                    return Ok(());
                };
                (entry, NO_ID)
            }
        };
        let (marks, task) = (self.attributes.marks, self.marked_task()?);
        if let event::LEAVE | event::CALLING_CONTEXT_LEAVE = kind {
            return self.end(entry, task, !marks.unfinished);
        }
        entry.tag = self.with_site(entry.tag)?;
        let mut resumed = marks.resumed;
        if let Some(task) = task {
            resumed |= !self.begin_marked_run(task, entry.tag.label, marks.parent)?;
            plain_id = NO_ID;
        }
        Ok(self.push(plain_id, entry, resumed, task.is_some())?)
    }

    fn end(&mut self, entry: Entry, task: Option<Number>, finished: bool) -> Step {
        let open = self.frames.iter().enumerate().rev().take(REACH);
        let named = open.clone().filter(|(_, frame)| frame.entry.tag.region == entry.tag.region);
        // A task may leave under another name than it entered with.
        let own = task.and_then(|_| {
            let of_task = |(_, frame): &(usize, &Frame)| frame.task == task;
            named.clone().chain(open.clone().filter(|it| it.1.is_run)).find(of_task)
        });
        let Some((index, _)) = own.or_else(|| named.clone().next()) else {
            self.notes.skip("LEAVE with no ENTER", 1);
            self.attributes.arguments.clear();
            return Ok(());
        };
        if index + 1 == self.frames.len() {
            self.attach();
        } else {
            self.notes.repair("LEAVE out of turn", 1);
            let lost = self.attributes.arguments.drain(..).len();
            self.lose("attribute of a LEAVE out of turn", lost);
        }
        // Regions nest unless they are APEX's, so one that is still open has lost its end.
        while !self.shared.is_apex
            && self.frames.len() > index + 1
            && self.frames.pop_if(|it| !it.is_run).is_some()
        {
            self.notes.repair("ENTER with no LEAVE", 1);
            self.timeline.end(self.frames.len(), self.now, false)?;
        }
        let frame = self.frames.remove(index);
        self.timeline.end(index, self.now, finished)?;
        if frame.is_run {
            self.end_marked_run(&frame, finished)?;
        }
        if frame.entry.kind >= EntryKind::Join {
            self.end_join(&frame)?;
        }
        Ok(())
    }
}
