//! Writes one track's events: its spans and instants, with the sorted others between them.

use rustc_hash::{FxHashMap, FxHashSet};
use weftline_model::{Argument, Category, Instant, LabelId, Span, TaskId, Time, Value};
use weftline_store::Moment;
use weftline_store::sort::Sorted;

use super::Archive;
use super::chunks::{Chunks, Fields, fields};
use super::definitions::Attribute::{self, Key, Named};
use super::side::{Event, beginning, ending};
use crate::Result;
use crate::otf2::codes::event::*;
use crate::otf2::codes::{GUID, PARENT_GUID, RESUMED, UNFINISHED, value};

/// libotf2 searches a list for each attribute that it adds.
const MAX_ARGUMENTS: usize = 1000;

pub struct Track<'a, 'b> {
    pub archive: &'b mut Archive<'a>,
    /// The location of each strand, and its file. Other events go on the first.
    pub strands: Vec<(u32, Chunks)>,
    sorted: &'b mut Sorted,
    ahead: Option<(u64, Event)>,
    batch: Vec<Event>,
    /// The first strand's open spans, each with whether it is a runtime's call.
    open: Vec<(Time, Time, bool)>,
    /// How many spans each task has open.
    tasks: FxHashMap<TaskId, u32>,
    /// The receives and the collective that are being written as blocking ones.
    receives: FxHashSet<u64>,
    collective: Option<u64>,
    /// How many attributes the next event has, and their fields.
    attributes: (u32, Fields),
}

impl<'a, 'b> Track<'a, 'b> {
    /// The group that is open in `sorted`, if any, is this track's.
    pub fn new(
        archive: &'b mut Archive<'a>,
        location: u32,
        sorted: &'b mut Sorted,
    ) -> Result<Self> {
        let (strands, ahead) = (vec![(location, archive.events(location))], Event::next(sorted)?);
        let (batch, open, tasks, receives, collective, attributes) = Default::default();
        Ok(Self {
            archive,
            strands,
            sorted,
            ahead,
            batch,
            open,
            tasks,
            receives,
            collective,
            attributes,
        })
    }

    /// When the next of the sorted events is.
    pub fn next_time(&self) -> Option<Time> {
        self.ahead.as_ref().map(|(order, _)| order / 2)
    }

    /// Writes the sorted events that stand no later than `last`.
    pub fn catch_up(&mut self, last: u64) -> Result<()> {
        while let Some(order) = self.ahead.as_ref().map(|it| it.0).filter(|&order| order <= last) {
            let mut batch = std::mem::take(&mut self.batch);
            while let Some((_, event)) = self.ahead.take_if(|it| it.0 == order) {
                batch.push(event);
                self.ahead = Event::next(self.sorted)?;
            }
            batch.sort_by_key(|event| event.tie);
            batch.drain(..).try_for_each(|event| self.other(order / 2, event))?;
            self.batch = batch;
        }
        Ok(())
    }

    fn other(&mut self, time: Time, event: Event) -> Result<()> {
        let Event { kind, request, until, fields, .. } = event;
        let blocks = |&(start, end, is_call): &_| is_call && start == time && until <= end;
        let (kind, fields) = match kind {
            MPI_IRECV_REQUEST if self.open.last().is_some_and(blocks) => {
                self.receives.insert(request);
                return Ok(());
            }
            MPI_IRECV_REQUEST => (kind, fields.number(request)),
            MPI_RECV if request > 0 && !self.receives.remove(&request) => {
                (MPI_IRECV, fields.number(request))
            }
            MPI_COLLECTIVE_BEGIN if self.collective.is_none() => {
                self.collective = Some(request);
                (kind, fields)
            }
            MPI_COLLECTIVE_BEGIN | NON_BLOCKING_COLLECTIVE_REQUEST => {
                (NON_BLOCKING_COLLECTIVE_REQUEST, fields.number(request))
            }
            MPI_COLLECTIVE_END if self.collective.take_if(|open| *open == request).is_none() => {
                (NON_BLOCKING_COLLECTIVE_COMPLETE, fields.number(request))
            }
            _ => (kind, fields),
        };
        self.strands[0].1.event(time, &[], kind, &fields.0)
    }

    pub fn play(&mut self, moment: Moment) -> Result<()> {
        match moment {
            Moment::Enter(span, strand) => self.enter(span, strand as usize),
            Moment::Leave(span, strand) => self.leave(span, strand as usize),
            Moment::Instant(instant) => self.instant(instant),
        }
    }

    fn enter(&mut self, span: &Span, strand: usize) -> Result<()> {
        self.catch_up(ending(span.start))?;
        let trace = self.archive.export.trace;
        let region = trace.labels()?[span.label.index()].region;
        if strand == 0 {
            let is_call = trace.regions()?[region.index()].category != Category::User;
            self.open.push((span.start, span.end, is_call));
        } else if strand == self.strands.len() {
            let location = self.archive.add_strand(self.strands[0].0, strand);
            self.strands.push((location, self.archive.events(location)));
        }
        if let Some(task) = span.task {
            let open = self.tasks.entry(task).or_default();
            *open += 1;
            if *open == 1 {
                self.name_task(task)?;
            }
        }
        if span.resumed {
            self.add(Named(RESUMED), value::UINT8, 1)?;
        }
        self.describe(span.label, &span.arguments)?;
        let region = fields().ids([self.archive.definitions.region(region)?]);
        self.write(strand, span.start, ENTER, region)
    }

    fn leave(&mut self, span: &Span, strand: usize) -> Result<()> {
        self.catch_up(ending(span.end).max(beginning(span.start)))?;
        if strand == 0 {
            self.open.pop();
        }
        if let Some(task) = span.task {
            match self.tasks.get_mut(&task) {
                Some(open @ 2..) => *open -= 1,
                _ => {
                    self.tasks.remove(&task);
                    self.name_task(task)?;
                }
            }
        }
        if !span.finished {
            self.add(Named(UNFINISHED), value::UINT8, 1)?;
        }
        let region = self.archive.export.trace.labels()?[span.label.index()].region;
        let region = fields().ids([self.archive.definitions.region(region)?]);
        self.write(strand, span.end, LEAVE, region)
    }

    /// OTF2 has no instants. As parameters they add no calls to another tool's profile.
    fn instant(&mut self, instant: &Instant) -> Result<()> {
        self.catch_up(ending(instant.time))?;
        let trace = self.archive.export.trace;
        self.describe(instant.label, &instant.arguments)?;
        let region = trace.labels()?[instant.label.index()].region;
        let definitions = &mut self.archive.definitions;
        let ids = [
            definitions.instant_parameter()?,
            definitions.string(&trace.regions()?[region.index()].name)?,
        ];
        self.write(0, instant.time, PARAMETER_STRING, fields().ids(ids))
    }

    /// Writes an event, with the attributes that were added since the last.
    pub fn write(&mut self, strand: usize, time: Time, kind: u8, record: Fields) -> Result<()> {
        let (count, attributes) = std::mem::take(&mut self.attributes);
        let list = if count > 0 { fields().ids([count]).raw(&attributes.0) } else { attributes };
        self.strands[strand].1.event(time, &list.0, kind, &record.0)
    }

    pub fn add(&mut self, attribute: Attribute, kind: u8, bits: u64) -> Result<()> {
        let id = self.archive.definitions.attribute(attribute, kind)?;
        let (count, list) = std::mem::take(&mut self.attributes);
        self.attributes = (count + 1, list.ids([id]).byte(kind).value(kind, bits));
        Ok(())
    }

    /// A task's outermost span is its run.
    fn name_task(&mut self, task: TaskId) -> Result<()> {
        let parent = self.archive.parent(task);
        self.add(Named(GUID), value::UINT64, task.0)?;
        self.add(Named(PARENT_GUID), value::UINT64, parent)
    }

    fn describe(&mut self, label: LabelId, arguments: &[Argument]) -> Result<()> {
        let export = self.archive.export;
        if let Some(site) = export.trace.labels()?[label.index()].site
            && let Some(id) = self.archive.definitions.site(site)?
        {
            self.add(Named("SOURCE_CODE_LOCATION"), value::SOURCE_CODE_LOCATION, id.into())?;
        }
        if arguments.len() > MAX_ARGUMENTS {
            let surplus = arguments.len() - MAX_ARGUMENTS;
            export.leave_out("arguments past the thousandth", surplus as u64);
        }
        for Argument { key, value } in arguments.iter().take(MAX_ARGUMENTS) {
            let (kind, bits) = match *value {
                Value::Int(value) => (value::INT64, value as u64),
                Value::Uint(value) => (value::UINT64, value),
                Value::Float(value) => (value::DOUBLE, value.to_bits()),
                Value::Text(ref text) => {
                    (value::STRING, self.archive.definitions.string(text)?.into())
                }
            };
            self.add(Key(*key), kind, bits)?;
        }
        Ok(())
    }
}
