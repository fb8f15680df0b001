//! Metrics, which become counters, and samples.

use weftline_build::counters;
use weftline_model::{Counter, ProcessId, Sample, StackId, TaskId, TrackId};
use weftline_store::TraceWriter;
use weftline_store::sort::{Group, Put, Sorter};

use super::fields::Fields;
use super::global::Global;
use super::reader::Reader;
use super::records::Step;
use crate::Result;
use crate::otf2::codes::{UNDEFINED, mapping, value};

/// What a metric's instance can measure.
const LOCATION: u8 = 0;
const LOCATION_GROUP: u8 = 1;
/// Marks the members of a class that is not defined.
const NO_MEMBER: u64 = 1 << 63;

impl Reader<'_> {
    /// Each location has counters of its own, so that no two threads' values mix.
    pub(super) fn metric(&mut self, mut fields: Fields) -> Step {
        let (global, places) = (self.shared.global, &self.shared.places);
        let metric = self.local.map(mapping::METRIC, fields.id()?);
        let instance = global.instances.get(&metric);
        let members = global.classes.get(&instance.map_or(metric, |it| it.class));
        let measured = instance.and_then(|instance| match instance.scope {
            (LOCATION, id) => places.locations.get(&id).map(|(place, _)| place.process),
            (LOCATION_GROUP, id) => places.groups.get(&(id as u32)).copied(),
            _ => None,
        });
        let process = measured.unwrap_or(self.place.process);
        let owner = u64::from(process.0) << 32 | u64::from(instance.map_or(UNDEFINED, |_| metric));
        for index in 0..fields.byte()? {
            let value = match (fields.byte()?, fields.number()?) {
                (value::DOUBLE, bits) => f64::from_bits(bits),
                (value::INT64, bits) => bits as i64 as f64,
                (_, bits) => bits as f64,
            };
            let member = members.and_then(|members| members.get(usize::from(index)));
            let scale = member.and_then(|id| global.members.get(id)).map_or(1.0, |it| it.scale);
            let unknown = NO_MEMBER | u64::from(metric) << 8 | u64::from(index);
            let key = [owner, self.location, member.map_or(unknown, |&id| id.into())];
            counters::push(key, self.now, value * scale, &mut self.readings)?;
        }
        Ok(())
    }

    pub(super) fn sample(&mut self, mut fields: Fields) -> Step {
        let [context, _unwind_distance, generator] = fields.ids()?;
        let stacks = &self.shared.catalogue.stacks;
        let Some(stack) = stacks.get(&self.local.map(mapping::CALLING_CONTEXT, context)) else {
            self.notes.skip("calling context with no definition", 1);
            return Ok(());
        };
        let generator = self.local.map(mapping::INTERRUPT_GENERATOR, generator);
        let weight = self.shared.global.periods.get(&generator).copied().unwrap_or(0);
        let numbers = [stack.0.into(), weight, self.task_id().map_or(0, |task| task.0)];
        let group = [self.place.track.0.into(), 0, 0];
        Ok(self.samples.push(group, self.now, |out| out.numbers(numbers))?)
    }
}

/// The counter that [`Reader::metric`] means by a key.
pub fn counter(global: &Global, [owner, _, member]: Group) -> Counter {
    let known = u32::try_from(member).ok().and_then(|id| global.members.get(&id));
    let name = match known {
        Some(member) => global.text(member.name).to_owned(),
        None if member < NO_MEMBER => format!("metric member {member}"),
        None => format!("metric {}.{}", (member >> 8) as u32, member as u8),
    };
    let unit = known.map_or("", |member| global.text(member.unit)).to_owned();
    Counter { name, unit, process: ProcessId((owner >> 32) as u32) }
}

pub fn write_samples(samples: Sorter, writer: &mut TraceWriter) -> Result<()> {
    let mut sorted = samples.finish()?;
    while let Some([track, ..]) = sorted.next_group() {
        while let Some(()) = sorted.next(|time, mut input| {
            let [stack, weight, task] = input.numbers()?;
            let (track, stack) = (TrackId(track as u32), StackId(stack as u32));
            let task = (task > 0).then_some(TaskId(task));
            writer.add_sample(&Sample { track, time, stack, task, weight })
        })? {}
    }
    Ok(())
}
