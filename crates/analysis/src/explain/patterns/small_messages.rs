//! `small-messages`: bursts of small messages to one peer, which could have been one message.

use std::collections::BTreeMap;

use weftline_model::{Point, Reason, Time, TrackId};
use weftline_store::Result;

use super::{MANY, Patterns};
use crate::explain::column::Column;
use crate::explain::findings::Culprit;
use crate::explain::process_of;
use crate::explain::steps::count_near;
use crate::units::{count, time};

/// Messages that follow within this time could have gone together.
const BURST: u64 = 100_000;

/// For each track, its small messages: when, to whom, and how long the call took.
#[derive(Default)]
pub struct SmallSends(Vec<Column<(Time, TrackId, u32)>>);

impl SmallSends {
    pub const MOST_BYTES: u64 = 1024;

    #[inline]
    pub fn add(&mut self, from: Point, to: TrackId, length: u64) {
        self.0.resize_with(self.0.len().max(from.track.index() + 1), Column::default);
        self.0[from.track.index()].push((from.time, to, length.min(BURST) as u32));
    }
}

impl Patterns<'_, '_> {
    /// Those that follow one to the same peer, with nothing received between the calls.
    pub fn small_messages(&mut self, sends: SmallSends) -> Result<()> {
        // By code region: how many, their time, and the time of each sender.
        let mut bursts = BTreeMap::<u32, (u64, BTreeMap<TrackId, u64>)>::new();
        for (track, mut sends) in (0..).map(TrackId).zip(sends.0) {
            let (line, mut hint, mut state) = (&self.graph.lines[track.index()], 0, 0);
            sends.sort_unstable();
            for pair in sends
                .windows(2)
                .filter(|it| it[0].1 == it[1].1 && it[1].0 - it[0].0 < BURST && line.counts)
            {
                state = count_near(&line.wait_states, state, |it| it.end <= pair[0].0);
                let mut between = (state..line.wait_states.len())
                    .take_while(|&it| line.wait_states[it].end <= pair[1].0);
                // A call that both sends and receives needs no answer before it can send.
                let returned = pair[0].0 + u64::from(pair[0].2);
                if between.all(|it| {
                    line.latest(it).kind == Reason::LateReceiver
                        || line.wait_states[it].end <= returned
                }) && let Some((code_region, ..)) =
                    self.graph.step_at(Point { track, time: pair[1].0 }, &mut hint)
                {
                    let (count, senders) = bursts.entry(code_region).or_default();
                    *count += 1;
                    *senders.entry(track).or_default() += u64::from(pair[1].2);
                }
            }
        }
        for (code_region, (number, senders)) in
            bursts.into_iter().filter(|(_, (number, _))| *number >= MANY)
        {
            let Some((&track, _)) = senders.iter().max_by_key(|it| it.1) else { continue };
            let (code, sending) = (
                self.graph.activities.code(self.trace, code_region)?,
                senders.values().sum::<u64>(),
            );
            let message = format!(
                "{} messages of at most 1 KiB from {} directly follow another to the same peer. Sending them takes {}, and receiving about as long.",
                count(number),
                code.phrase(),
                time(sending)
            );
            let advice = "Pack those for one peer into one message, or describe them with a derived datatype.".into();
            let culprit = Culprit::named(
                process_of(self.trace, track)?,
                code,
                &self.function_in(code_region)?,
            );
            self.add(
                ["small-messages", "granularity"],
                (2 * sending, 2 * senders.len() as u64),
                culprit,
                [message, advice],
            );
        }
        Ok(())
    }
}
