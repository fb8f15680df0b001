//! Events that have a phase of Chrome's JSON in place of a type.

use weftline_model::{Link, ProcessId};
use weftline_store::Datum;

use super::Reader;
use super::annotations::annotations;
use super::events::{Action, Event};
use super::names::{Text, lossy};
use super::places::Target;
use crate::Result;
use crate::perfetto::proto::LegacyEvent;
use weftline_build::flows::FlowStep;

/// Marks an id's scope as one that holds a process and a category. Tracks' uuids have scope 0.
const LEGACY: u64 = 1 << 63;

impl Reader<'_> {
    pub fn legacy(&mut self, event: &Event, legacy: &LegacyEvent) -> Result<()> {
        let target = self.target_of(event)?;
        let phase = u8::try_from(legacy.phase).unwrap_or(b'?');
        let action = match phase {
            b'B' | b'b' | b'S' => Action::Begin(self.tag(event)?),
            b'e' if event.title.name != Text::UNNAMED => Action::End(Some(self.tag(event)?.name)),
            b'E' | b'e' | b'F' => Action::End(None),
            b'i' | b'I' | b'R' | b'n' | b'T' | b'p' => Action::Instant(self.tag(event)?),
            b'X' => return self.complete(event, legacy, target),
            b's' => return self.flow_step(event, legacy, target, FlowStep::Start),
            b't' => return self.flow_step(event, legacy, target, FlowStep::Through),
            b'f' => return self.flow_step(event, legacy, target, FlowStep::End),
            b'C' => return self.legacy_values(event, target),
            b'M' => return self.metadata(event, target),
            other => return self.skip(&format!("event of phase {}", other.escape_ascii())),
        };
        let scope = match phase {
            b'b' | b'e' | b'n' => event.title.category,
            b'S' | b'F' | b'T' | b'p' => event.title.name,
            _ => return self.slice(event, target, action),
        };
        let process = self.process_of(target);
        match self.legacy_id(legacy, process, [scope, Text::EMPTY])? {
            Some(id) => self.slice(event, Target::Async(process, id), action),
            None => self.skip("async event with no id"),
        }
    }

    fn process_of(&mut self, target: Target) -> ProcessId {
        match target {
            Target::Row(row) | Target::Overlaps(row, _) => self.builder.track(row).process,
            Target::Async(process, _) => process,
        }
    }

    /// An id holds only among events of the same `names`, and a local one only in its process.
    fn legacy_id(
        &mut self,
        legacy: &LegacyEvent,
        process: ProcessId,
        names: [Text; 2],
    ) -> Result<Option<[u64; 2]>> {
        let local = legacy.local_id.map_or(0, |_| process.0 + 1);
        let parts = [names[0].0, names[1].0, self.names.intern(&legacy.id_scope)?.0, local];
        let scope = self.names.intern(parts.map(u32::to_le_bytes).as_flattened())?;
        let id = legacy.local_id.or(legacy.unscoped_id).or(legacy.global_id);
        Ok(id.map(|id| [LEGACY | u64::from(scope.0), id]))
    }

    fn complete(&mut self, event: &Event, legacy: &LegacyEvent, target: Target) -> Result<()> {
        let length = legacy.duration_us.checked_mul(1000);
        let Some(end) = length.and_then(|length| event.time.checked_add_signed(length)) else {
            return self.skip("event with no time");
        };
        let (tag, row) = (self.tag(event)?, self.point(event, target)?.track);
        self.collect_arguments(event)?;
        self.builder.span(row, tag, (event.time, end), &self.arguments)?;
        self.flows(event, target)
    }

    fn flow_step(
        &mut self,
        event: &Event,
        legacy: &LegacyEvent,
        target: Target,
        step: FlowStep,
    ) -> Result<()> {
        let (process, names) = (self.process_of(target), [event.title.category, event.title.name]);
        let Some(id) = self.legacy_id(legacy, process, names)? else {
            return self.skip("flow event with no id");
        };
        let like = Link { region: Some(self.tag(event)?.region), ..Link::default() };
        let point = self.point(event, target)?;
        self.builder.flow([id[0] ^ self.builder.files(), id[1]], step, point, &like)
    }

    /// Each argument is a counter.
    fn legacy_values(&mut self, event: &Event, target: Target) -> Result<()> {
        let process = self.process_of(target);
        for annotation in annotations(event) {
            let annotation = annotation?;
            let value = match annotation.value {
                Some(Datum::Int(value)) => value as f64,
                Some(Datum::Uint(value)) => value as f64,
                Some(Datum::Float(value)) => value,
                _ => {
                    self.skip("counter value that is no number")?;
                    continue;
                }
            };
            let series = annotation.name(&event.sequence.state, &mut self.names)?;
            let name = match (self.names.bytes(event.title.name), self.names.bytes(series)) {
                (name, b"value") => name.to_vec(),
                (name, series) => [name, b" ", series].concat(),
            };
            self.expand(name.len())?;
            let counter = self.counter(process, &name, "")?;
            self.builder.value(counter, event.time, value)?;
        }
        Ok(())
    }

    fn metadata(&mut self, event: &Event, target: Target) -> Result<()> {
        let process = self.process_of(target);
        let value = annotations(event).next().transpose()?.and_then(|first| first.value);
        match (self.names.bytes(event.title.name), target, value) {
            (b"thread_name", Target::Row(row), Some(Datum::Text(name))) => {
                self.builder.track(row).name = lossy(name);
            }
            (b"process_name", _, Some(Datum::Text(name))) => {
                self.builder.process(process).name = lossy(name);
            }
            _ => self.skip("event of phase M")?,
        }
        Ok(())
    }
}
