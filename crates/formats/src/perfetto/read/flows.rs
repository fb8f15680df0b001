//! Flows between slices, and the links that we wrote as flows.

use weftline_model::{Link, Point};
use weftline_store::Datum;

use super::Reader;
use super::annotations::annotations;
use super::events::Event;
use super::names::{Text, Title};
use super::places::Target;
use crate::perfetto::dialect;
use crate::{Result, categories, supplement};
use weftline_build::flows::FlowStep;

impl Reader<'_> {
    /// Where a flow touches an event. An async one has no row yet, so that is its writer's.
    pub fn point(&mut self, event: &Event, target: Target) -> Result<Point> {
        let track = match (target, event.sequence.thread) {
            (Target::Row(row) | Target::Overlaps(row, _), _) => row,
            (Target::Async(process, _), Some((pid, tid)))
                if self.process(Some(pid))? == process =>
            {
                self.thread(pid, tid)?
            }
            (Target::Async(process, _), _) => self.named_row(process, b"flows")?,
        };
        Ok(Point { track, time: event.time })
    }

    #[inline]
    pub fn flows(&mut self, event: &Event, target: Target) -> Result<()> {
        let fields = event.fields;
        let mut add = |id: u64, step: FlowStep| {
            let point = self.point(event, target)?;
            self.builder.flow([self.builder.files(), id], step, point, &Link::default())
        };
        if let Some(legacy) = &fields.legacy_event
            && let Some(id) = legacy.bind_id
        {
            match legacy.flow_direction {
                1 => add(id, FlowStep::End)?,
                2 => add(id, FlowStep::Start)?,
                _ => add(id, FlowStep::Through)?,
            }
        }
        let mut steps = fields.flow_ids.iter().chain(&fields.flow_ids_old);
        steps.try_for_each(|&id| add(id, FlowStep::Through))?;
        let mut ends = fields.terminating_flow_ids.iter().chain(&fields.terminating_flow_ids_old);
        ends.try_for_each(|&id| add(id, FlowStep::End))
    }

    /// An instant that we wrote only for a link's flow to be bound to.
    pub fn link_end(&mut self, event: &Event) -> Result<()> {
        let mut link = Link::default();
        for annotation in annotations(event) {
            let annotation = annotation?;
            let name = annotation.name(&event.sequence.state, &mut self.names)?;
            match (str::from_utf8(self.names.bytes(name)).unwrap_or_default(), annotation.value) {
                (dialect::BYTES, Some(Datum::Uint(bytes))) => link.bytes = bytes,
                (dialect::TAG, Some(Datum::Uint(tag))) => link.tag = Some(tag),
                (dialect::PEER, Some(Datum::Uint(pid))) => {
                    link.peer = Some(self.process(Some(pid as i32))?);
                }
                (dialect::KIND, Some(Datum::Text(name))) => link.kind = categories::link_kind(name),
                (name, Some(Datum::Uint(value))) => {
                    supplement::set_link_field(&mut link, name.as_bytes(), value, event.time);
                }
                _ => {}
            }
        }
        if self.names.bytes(event.title.name) != link.kind.name().as_bytes() {
            let title = Title { name: event.title.name, ..Title::default() };
            link.region = Some(self.names.tag(title, &mut self.builder)?.region);
        }
        let target = self.target_of(event)?;
        let (point, is_cause) =
            (self.point(event, target)?, event.title.category == Text::LINK_FROM);
        let (step, from, to) = match is_cause {
            true => (FlowStep::Start, Some(point), None),
            false => (FlowStep::End, None, Some(point)),
        };
        match event.fields.flow_ids.first().or(event.fields.terminating_flow_ids.first()) {
            Some(&id) => self.builder.flow([self.builder.files(), id], step, point, &link),
            None => self.builder.link(&Link { from, to, ..link }),
        }
    }
}
