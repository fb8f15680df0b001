//! Counters' values, which come as events of their own or ride on others.

use weftline_model::{Counter, CounterId, ProcessId, Time};

use super::Reader;
use super::descriptors::Scale;
use super::names::{Text, lossy};
use super::sequence::State;
use crate::perfetto::proto::{TrackEvent, kind};
use crate::{GetOrMake, Result};

/// A track's counter.
pub type Meter = (CounterId, Scale);

impl Reader<'_> {
    #[inline]
    pub fn values(&mut self, event: &TrackEvent, time: Time, state: &mut State) -> Result<()> {
        let State { defaults, sums, .. } = state;
        let mut add = |uuid: Option<u64>, value: Option<f64>| {
            let (Some(uuid @ 1..), Some(mut value)) = (uuid, value) else {
                return self.skip("counter event with no track or no value");
            };
            let (counter, scale) = match self.places.meters.get(&uuid) {
                Some(&meter) => meter,
                None => self.add_meter(uuid)?,
            };
            if scale.is_incremental {
                let sum = sums.entry(uuid).or_default();
                *sum += value;
                value = *sum;
            }
            self.builder.value(counter, time, value * scale.multiplier as f64)
        };
        if event.kind == kind::COUNTER {
            let value = event.counter_value.map(|it| it as f64).or(event.double_counter_value);
            add(event.track_uuid.or(Some(defaults.track_uuid)), value)?;
        }
        let track = |own: &[u64], usual: &[u64], index: usize| {
            if own.is_empty() { usual.get(index) } else { own.get(index) }.copied()
        };
        for (index, &value) in event.extra_counter_values.iter().enumerate() {
            let usual = &defaults.extra_counter_track_uuids;
            add(track(&event.extra_counter_track_uuids, usual, index), Some(value as f64))?;
        }
        for (index, &value) in event.extra_double_counter_values.iter().enumerate() {
            let usual = &defaults.extra_double_counter_track_uuids;
            add(track(&event.extra_double_counter_track_uuids, usual, index), Some(value))?;
        }
        Ok(())
    }

    fn add_meter(&mut self, uuid: u64) -> Result<Meter> {
        let track = self.descriptors.get(uuid).unwrap_or_default();
        let scale = track.scale.unwrap_or_else(|| {
            self.builder.notes.repair("counter with no descriptor", 1);
            Scale { unit: Text::EMPTY, multiplier: 1, is_incremental: false }
        });
        let name = match track.name {
            Text::EMPTY => format!("counter {uuid}"),
            name => self.names.string(name),
        };
        let pid = self.descriptors.owner(track).pid();
        let (unit, process) = (self.names.string(scale.unit), self.process(pid)?);
        let meter = (self.builder.add_counter(Counter { name, unit, process })?, scale);
        self.places.meters.insert(uuid, meter);
        Ok(meter)
    }

    /// A counter that has no track, and is known by its name.
    pub fn counter(&mut self, process: ProcessId, name: &[u8], unit: &str) -> Result<CounterId> {
        let key = (process, self.names.intern(name)?);
        self.places.counters.get_or_make(key, || {
            self.builder.add_counter(Counter { name: lossy(name), unit: unit.into(), process })
        })
    }
}
