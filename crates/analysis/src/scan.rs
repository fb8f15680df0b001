//! The sums for which a summary must read tracks and links. A communicator's ranks each read a part.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use weftline_model::{ProcessId, TrackId};
use weftline_store::{Comm, MessageTotals, RegionTotals, Result, Trace, Traffic};

use crate::{Selection, ThreadTime};

/// How many tracks' profiles are held at once.
const BATCH: usize = 1024;

#[derive(Default, Serialize, Deserialize)]
pub struct TrackSums {
    /// By region.
    pub totals: Vec<RegionTotals>,
    /// The idle time of each track, in order.
    pub idle: Vec<(TrackId, u64)>,
    /// The known work of each thread.
    pub work: Vec<(TrackId, u64)>,
    /// The time that threads spent in regions.
    pub on_threads: u64,
    pub events: u64,
    pub time: ThreadTime,
    /// How much of the time with no processor comes from the scheduler's totals.
    pub estimated: u64,
}

impl TrackSums {
    /// Only the leader gets them.
    pub fn of(trace: &Trace, selection: &Selection, comm: &dyn Comm) -> Result<Option<Self>> {
        let (regions, tracks) = (trace.regions()?, trace.tracks()?);
        let mut sums =
            Self { totals: vec![RegionTotals::default(); regions.len()], ..Self::default() };
        let chosen: Vec<_> = selection.tracks().collect();
        for batch in chosen[comm.share(chosen.len())].chunks(BATCH) {
            let profiles =
                batch.par_iter().map(|&id| trace.profile(id, selection.interval.clone()));
            for (&id, profile) in batch.iter().zip(profiles.collect::<Result<Vec<_>>>()?) {
                let track = &tracks[id.index()];
                let (mut outside_spans, mut idle) = (selection.overlap(track.start, track.end), 0);
                sums.events = sums.events.saturating_add(profile.events);
                if track.kind.is_thread() {
                    let time = ThreadTime::of(track, outside_spans, &profile, regions);
                    sums.time = sums.time.plus(time);
                    let is_estimate =
                        track.processor_time.is_some_and(|it| it.preempted_ns.is_none());
                    sums.estimated =
                        sums.estimated.saturating_add(u64::from(is_estimate) * time.preempted_ns);
                    sums.work.push((id, time.work_ns));
                }
                for (region, own) in profile.regions {
                    outside_spans = outside_spans.saturating_sub(own.exclusive);
                    sums.totals[region.index()].add(own);
                    if track.kind.is_thread() {
                        sums.on_threads = sums.on_threads.saturating_add(own.exclusive);
                    }
                    if regions[region.index()].waits {
                        idle = own.exclusive.saturating_add(idle);
                    }
                }
                if track.kind.idles() {
                    idle = idle.saturating_add(outside_spans);
                }
                sums.idle.push((id, idle));
            }
        }
        comm.reduce(sums, |sums, more| {
            sums.totals.iter_mut().zip(more.totals).for_each(|(all, more)| all.add(more));
            sums.idle.extend(more.idle);
            sums.work.extend(more.work);
            sums.time = sums.time.plus(more.time);
            sums.estimated = sums.estimated.saturating_add(more.estimated);
            sums.on_threads = sums.on_threads.saturating_add(more.on_threads);
            sums.events = sums.events.saturating_add(more.events);
        })
    }
}

/// Of the messages that are sent in a selection's time, from or to one of its processes.
#[derive(Default)]
pub struct LinkSums {
    pub messages: MessageTotals,
    /// The ends of links and the arrivals at syncs in the selection, unless it is the whole trace.
    pub events: u64,
}

/// [`LinkSums`] on their way to the leader.
type Sent = (MessageTotals, Vec<((ProcessId, ProcessId), Traffic)>, u64);

impl LinkSums {
    /// Only the leader gets them.
    pub fn of(trace: &Trace, selection: &Selection, comm: &dyn Comm) -> Result<Option<Self>> {
        if selection.whole || trace.run().profile {
            return (comm.rank() == 0).then(|| Self::stored(trace, selection)).transpose();
        }
        let (mut sums, tracks, interval) = (Self::default(), trace.tracks()?, &selection.interval);
        trace.share_links(comm, interval, |link| {
            let ends = [link.from, link.to].into_iter().flatten();
            sums.events +=
                ends.filter(|end| selection.has_moment(end.track, end.time)).count() as u64;
            if selection.has_link(&link) && interval.contains(&link.interval().0) {
                sums.messages.add(&link, tracks);
            }
        })?;
        trace.share_syncs(comm, interval, |sync| {
            let inside =
                sync.members.iter().filter(|it| selection.has_moment(it.track, it.arrived));
            sums.events += inside.count() as u64;
        })?;
        let pairs = sums.messages.pairs.drain().collect();
        let all = comm.reduce::<Sent>(
            (sums.messages, pairs, sums.events),
            |all, (messages, pairs, events)| {
                all.0.absorb(&messages, &pairs);
                all.1
                    .iter()
                    .for_each(|(pair, own)| all.0.pairs.entry(*pair).or_default().add(*own));
                (all.1, all.2) = (all.0.pairs.drain().collect(), all.2 + events);
            },
        )?;
        Ok(all.map(|(messages, pairs, events)| Self {
            messages: MessageTotals { pairs: pairs.into_iter().collect(), ..messages },
            events,
        }))
    }

    fn stored(trace: &Trace, selection: &Selection) -> Result<Self> {
        let mut messages = trace.message_totals()?;
        if !selection.whole {
            let mut pairs = messages.pairs;
            pairs.retain(|&(from, to), _| selection.has_process(from) || selection.has_process(to));
            messages = MessageTotals {
                matched: pairs.values().map(|traffic| traffic.count).sum(),
                bytes: pairs.values().map(|traffic| traffic.bytes).sum(),
                pairs,
                ..MessageTotals::default()
            };
        }
        Ok(Self { messages, events: 0 })
    }
}
