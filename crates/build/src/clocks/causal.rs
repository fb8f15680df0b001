//! Moves effects later until they follow their causes, as Rabenseifner's controlled logical clock does,
//! but for whole hosts, so that nothing within one changes its order.
//!
//! A host's shift rises shortly before an effect that needs it, and then slowly falls back to 0.

use std::collections::BTreeSet;

use weftline_model::{Host, Time};

use super::Moment;

/// By how much lengths shrink while a shift falls.
const FALL: f64 = 5e-4;
/// By how much they grow while it rises, unless a cause lies too close before.
const RISE: f64 = 1e-2;
/// What rounding may take from the time between a cause and its effect.
const ROUNDING: f64 = 4.0;

/// One host's part in the pairs.
#[derive(Default)]
struct Lane {
    /// Each is a time, whether it is a cause, and its pair. Those that are still to come, the next last.
    events: Vec<(Time, bool, usize)>,
    /// The shift at some times. It falls after the last.
    knots: Vec<(Time, f64)>,
    /// Up to when the shift is final.
    fixed: Time,
}

impl Lane {
    fn shift(&self, time: Time) -> f64 {
        let after = self.knots.partition_point(|knot| knot.0 <= time);
        let Some(&(from, shift)) = after.checked_sub(1).map(|index| &self.knots[index]) else {
            return self.knots.first().map_or(0.0, |first| first.1);
        };
        let slope =
            self.knots.get(after).map_or(-FALL, |&(to, next)| (next - shift) / (to - from) as f64);
        (shift + slope * (time - from) as f64).max(0.0)
    }

    /// Marks where the latest shift has fallen to 0, if that is before this time.
    fn come_to_rest(&mut self, before: Time) {
        let rest =
            self.knots.last().map(|&(time, shift)| time.saturating_add((shift / FALL) as Time + 1));
        self.knots.extend(rest.filter(|&rest| rest < before).map(|rest| (rest, 0.0)));
    }

    fn raise(&mut self, time: Time, shift: f64) {
        let rise = shift - self.shift(time);
        if rise > 0.0 {
            let start = time.saturating_sub((rise / RISE) as Time + 1).max(self.fixed);
            self.come_to_rest(start);
            for knot in [(start, self.shift(start)), (time, shift)] {
                self.knots.pop_if(|last| last.0 == knot.0);
                self.knots.push(knot);
            }
            self.fixed = time;
        }
    }

    fn apply_to(mut self, host: &mut Host) {
        let Some(most) = self.knots.iter().map(|knot| knot.1.ceil() as u64).max() else { return };
        self.come_to_rest(Time::MAX);
        let old = &host.correction;
        let times: BTreeSet<Time> =
            old.knots.iter().map(|it| it.0).chain(self.knots.iter().map(|it| it.0)).collect();
        let mut latest = 0;
        let knot = |time| {
            latest = old.apply(time).saturating_add(self.shift(time).round() as Time).max(latest);
            (time, latest)
        };
        host.correction.knots = times.into_iter().map(knot).collect();
        let alignment = host.alignment.get_or_insert_default();
        alignment.repair_ns += most;
        alignment.error_ns = alignment.error_ns.map(|error| error + most);
    }
}

/// `pairs` are causes and effects, in times as their hosts saw them.
pub fn repair(hosts: &mut [Host], pairs: &[(Moment, Moment)]) {
    let mut lanes: Vec<Lane> = hosts.iter().map(|_| Lane::default()).collect();
    for (pair, &(cause, effect)) in pairs.iter().enumerate() {
        lanes[cause.0].events.push((cause.1, true, pair));
        lanes[effect.0].events.push((effect.1, false, pair));
    }
    lanes.iter_mut().for_each(|lane| lane.events.sort_unstable_by(|a, b| b.cmp(a)));
    let corrected = |(host, time): Moment| hosts[host].correction.apply(time) as f64;
    // The shift of each cause that has been passed.
    let mut shifts: Vec<Option<f64>> = vec![None; pairs.len()];
    let mut ready: Vec<usize> = (0..lanes.len()).collect();
    loop {
        while let Some(host) = ready.pop() {
            let lane = &mut lanes[host];
            while let Some((time, is_cause, pair)) =
                lane.events.pop_if(|it| it.1 || shifts[it.2].is_some())
            {
                let (cause, effect) = pairs[pair];
                if is_cause {
                    (shifts[pair], lane.fixed) = (Some(lane.shift(time)), time);
                    ready.push(effect.0);
                } else if let needed =
                    corrected(cause) + shifts[pair].unwrap_or(0.0) - corrected(effect)
                    && (needed > 0.0 || shifts[pair] > Some(0.0))
                {
                    lane.raise(time, needed + ROUNDING);
                }
            }
        }
        // Where all wait for each other, a pair is false, and the earliest stays as it is.
        let next = |(host, lane): (usize, &Lane)| {
            Some((corrected((host, lane.events.last()?.0)) as Time, host))
        };
        let Some((_, host)) = lanes.iter().enumerate().filter_map(next).min() else { break };
        lanes[host].events.pop();
        ready.push(host);
    }
    lanes.into_iter().zip(hosts).for_each(|(lane, host)| lane.apply_to(host));
}
