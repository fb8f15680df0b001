//! Counts events, lists the greatest, and steps from one to the next.

use std::cmp::Reverse;

use weftline_model::Time;
use weftline_store::{Event, Result, Seeker, SpanQuery, Stretch, Trace};

use super::histogram::tail;
use super::{Budget, Events};

/// Puts events in order: their time first, and then what tells apart those of one time.
pub type Key = [u64; 4];

/// An event's place in that order.
pub fn key_of(event: &Event) -> Key {
    match *event {
        Event::Span { track, lane, start, end, .. } => {
            [end, track.0.into(), lane.unwrap_or(u32::MAX).into(), start]
        }
        Event::Message(link) => {
            let [from, to] = [link.from, link.to].map(|end| end.unwrap_or_default().track.0.into());
            [link.interval().0, from, to, link.interval().1]
        }
    }
}

/// A few events.
#[derive(Clone, Debug)]
pub struct Listing {
    /// Each with its value, the greatest first.
    pub items: Vec<(u64, Event)>,
    /// False where too many were alike, or no summary had their values, to be sure of the greatest.
    pub are_greatest: bool,
}

struct Counter(u64);

impl Seeker for Counter {
    fn takes(&mut self, stretch: &Stretch) -> bool {
        stretch.count.inspect(|count| self.0 = self.0.saturating_add(*count)).is_some()
    }

    fn found(&mut self, _: Time, _: u64, _: impl FnOnce() -> Event) {
        self.0 = self.0.saturating_add(1);
    }
}

/// Keeps the greatest. Once it has enough, it looks for greater ones only while the budget lasts.
struct Shortlist<'a> {
    items: Vec<(u64, Event)>,
    limit: usize,
    /// No value is greater.
    ceiling: u64,
    budget: &'a Budget,
    gave_up: bool,
}

impl Seeker for Shortlist<'_> {
    fn wants(&mut self, _: Time, _: Time) -> bool {
        let Some(&(least, _)) = self.items.get(self.limit - 1) else { return true };
        self.gave_up |= least < self.ceiling && self.budget.is_spent();
        least < self.ceiling && !self.gave_up
    }

    fn takes(&mut self, stretch: &Stretch) -> bool {
        self.budget.spend(stretch.cost);
        false
    }

    fn found(&mut self, _: Time, value: u64, event: impl FnOnce() -> Event) {
        let place = self.items.partition_point(|item| item.0 >= value);
        if place < self.limit {
            self.items.insert(place, (value, event()));
            self.items.truncate(self.limit);
        }
    }
}

struct Stepper {
    from: Key,
    backwards: bool,
    best: Option<(Key, Event)>,
}

impl Seeker for Stepper {
    fn is_backwards(&self) -> bool {
        self.backwards
    }

    fn wants(&mut self, first: Time, last: Time) -> bool {
        let best = self.best.map(|(key, _)| key[0]);
        match self.backwards {
            true => first <= self.from[0] && last >= best.unwrap_or(0),
            false => last >= self.from[0] && first <= best.unwrap_or(Time::MAX),
        }
    }

    fn found(&mut self, time: Time, _: u64, event: impl FnOnce() -> Event) {
        if self.wants(time, time) {
            let event = event();
            let precedes = |a: Key, b: Key| if self.backwards { b < a } else { a < b };
            let key = key_of(&event);
            if precedes(self.from, key) && self.best.is_none_or(|(best, _)| precedes(key, best)) {
                self.best = Some((key, event));
            }
        }
    }
}

impl Events {
    /// How many there are.
    pub fn count(&self, trace: &Trace) -> Result<u64> {
        Ok(self.search(trace, || Counter(0))?.iter().fold(0, |sum, it| sum.saturating_add(it.0)))
    }

    /// The first after a key, or the last before it.
    pub fn step(&self, trace: &Trace, from: Key, backwards: bool) -> Result<Option<Event>> {
        let steppers = self.search(trace, || Stepper { from, backwards, best: None })?;
        let found = steppers.into_iter().filter_map(|stepper| stepper.best);
        let best =
            if backwards { found.max_by_key(|it| it.0) } else { found.min_by_key(|it| it.0) };
        Ok(best.map(|(_, event)| event))
    }

    /// Up to `limit` of the greatest.
    pub fn greatest(&self, trace: &Trace, limit: usize) -> Result<Listing> {
        let (low, high) = self.values().clone().into_inner();
        let (mut groups, _) = match self {
            Self::Messages(query) if query.pair.is_some() => (Vec::new(), false),
            Self::Messages(_) => self.groups(trace, false)?,
            Self::Spans(tracks, query) => {
                let spans = SpanQuery { instants: false, ..query.clone() };
                Self::Spans(tracks.clone(), spans).groups(trace, false)?
            }
        };
        groups.retain(|it| low <= *it.values.start() && *it.values.end() <= high);
        // The group that holds the last of them may be large, and those above it are not.
        let top = tail(groups.iter().rev(), limit as u64).filter(|top| top.count >= limit as u64);
        let edge =
            top.and_then(|top| groups.iter().find(|it| it.values.contains(top.values.start())));
        let windows = match edge.map(|group| group.values.clone().into_inner()) {
            Some((least, most)) if most < high => vec![most + 1..=high, least..=most],
            Some((least, _)) => vec![least..=high],
            None => vec![low..=high],
        };
        let (budget, limit) = (self.budget(), limit.max(1));
        let mut listing = Listing { items: Vec::new(), are_greatest: true };
        for window in windows {
            let ceiling = *window.end();
            let make =
                || Shortlist { items: Vec::new(), limit, ceiling, budget: &budget, gave_up: false };
            for shortlist in self.with_values(window).search(trace, make)? {
                listing.are_greatest &= !shortlist.gave_up;
                listing.items.extend(shortlist.items);
            }
        }
        listing.items.sort_by_key(|(value, event)| (Reverse(*value), key_of(event)));
        listing.items.truncate(limit);
        Ok(listing)
    }
}
