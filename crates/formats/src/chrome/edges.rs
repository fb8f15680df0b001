//! When the spans of PyTorch's threads begin and end. The profiler shows nothing on a thread that waits for
//! another, so a wait is a stretch between two of those times.

use rustc_hash::FxHashMap;
use weftline_model::{Time, TrackId};

pub type Stretch = (Time, Time);

/// For each thread, the starts and the ends.
#[derive(Default)]
pub struct Edges(FxHashMap<TrackId, [Vec<Time>; 2]>);

impl Edges {
    #[inline]
    pub fn add(&mut self, track: TrackId, (start, end): Stretch) {
        let [starts, ends] = self.0.entry(track).or_default();
        starts.push(start);
        ends.push(end);
    }

    /// It must come before any question.
    pub fn sort(&mut self) {
        self.0.values_mut().flatten().for_each(|it| it.sort_unstable());
    }

    /// A thread's last edge until a time, and its next.
    pub fn around(&self, track: TrackId, time: Time) -> Option<Stretch> {
        let halves = self
            .0
            .get(&track)?
            .each_ref()
            .map(|it| it.split_at(it.partition_point(|it| *it <= time)));
        let next = halves.iter().filter_map(|it| it.1.first()).min();
        Some((
            *halves.iter().filter_map(|it| it.0.last()).max()?,
            next.copied().unwrap_or(Time::MAX),
        ))
    }

    /// The stretches that follow the end of a span before `time`, the latest first.
    pub fn gaps_before(&self, track: TrackId, time: Time) -> impl Iterator<Item = Stretch> {
        let ends = self.0.get(&track).map_or(&[][..], |it| &it[1]);
        let earlier = ends[..ends.partition_point(|it| *it < time)].iter().rev();
        earlier.filter_map(move |&end| self.around(track, end))
    }
}
