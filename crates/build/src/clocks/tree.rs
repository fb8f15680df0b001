//! Lines all hosts up with the first, along the pairs that are known best.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use weftline_model::{Alignment, Host, Time};

use super::Moment;
use super::band::{Band, Line};

/// What causes and their effects say of the hosts' clocks.
#[derive(Default)]
pub struct Bands {
    /// By pair of hosts, the lower first.
    pairs: BTreeMap<(usize, usize), Band>,
    /// The hosts whose clocks were measured, in order. They stay as they are, and the first stands for all.
    measured: Vec<usize>,
    /// How wrong the times of those can be.
    measured_error: f64,
}

impl Line {
    fn apply(self, time: f64) -> f64 {
        time + self.offset + self.slope * time
    }

    fn inverse(self) -> Self {
        Self {
            offset: -self.offset / (1.0 + self.slope),
            slope: -self.slope / (1.0 + self.slope),
            ..self
        }
    }

    fn after(self, first: Self) -> Self {
        let slope = self.slope + first.slope + self.slope * first.slope;
        Self { offset: self.apply(first.offset), slope, error: self.error + first.error }
    }
}

impl Bands {
    /// For lining up only those of `hosts` whose clocks were not measured.
    pub fn around_measured(hosts: &[Host]) -> Self {
        let mut bands = Self::default();
        for (number, host) in hosts.iter().enumerate() {
            if let Some(alignment) = host.alignment.as_ref().filter(|it| it.measured) {
                let error = alignment.error_ns.map_or(f64::INFINITY, |ns| ns as f64);
                bands.measured_error = bands.measured_error.max(error);
                bands.measured.push(number);
            }
        }
        bands
    }

    /// Both are in the trace's times, as the hosts' corrections give them now.
    pub fn add(&mut self, (from, cause): Moment, (to, effect): Moment) {
        let [from, to] =
            [from, to].map(|it| self.measured.binary_search(&it).map_or(it, |_| self.measured[0]));
        if from != to {
            let band = self.pairs.entry((from.min(to), from.max(to))).or_default();
            let add = if from < to { Band::add_forth } else { Band::add_back };
            add(band, cause as f64, effect as f64);
        }
    }

    /// For each host that any pair has, the line from its times to those of the measured
    /// hosts, or else of the first that it can reach.
    fn lines(self, hosts: usize, end: f64) -> Vec<Option<Line>> {
        let mut neighbours = vec![Vec::new(); hosts];
        for ((first, second), mut band) in self.pairs {
            let line = band.line(end);
            neighbours[first].push((second, line));
            neighbours[second].push((first, line.inverse()));
        }
        let (mut lines, mut found, mut queue) = (vec![None; hosts], Vec::new(), BinaryHeap::new());
        let anchor = self.measured.first().map(|&host| (host, self.measured_error));
        let roots = anchor.into_iter().chain((0..hosts).map(|host| (host, 0.0)));
        for (root, error) in roots.filter(|&(host, _)| !neighbours[host].is_empty()) {
            queue.push(Reverse((0, found.len())));
            found.push((root, Line { error, ..Line::default() }));
            while let Some(Reverse((_, index))) = queue.pop() {
                let (host, line): (usize, Line) = found[index];
                if lines[host].is_some() {
                    continue;
                }
                lines[host] = Some(line);
                for &(other, step) in neighbours[host].iter().filter(|it| lines[it.0].is_none()) {
                    queue.push(Reverse((line.after(step).error.to_bits(), found.len())));
                    found.push((other, line.after(step)));
                }
            }
        }
        self.measured.iter().for_each(|&host| lines[host] = None);
        lines
    }

    /// Corrects the hosts further. `ends` has the last time that each saw.
    pub fn align(self, hosts: &mut [Host], ends: &[Time], measured: bool) {
        if self.pairs.is_empty() {
            return;
        }
        let last = hosts.iter().zip(ends).map(|(host, &end)| host.correction.apply(end)).max();
        let lines = self.lines(hosts.len(), last.unwrap_or(0) as f64);
        let moved = |host: &Host, line: &Option<Line>, time| {
            line.unwrap_or_default().apply(host.correction.apply(time) as f64)
        };
        let first = hosts
            .iter()
            .zip(&lines)
            .map(|(host, line)| moved(host, line, 0))
            .fold(f64::INFINITY, f64::min);
        for ((host, line), &end) in hosts.iter_mut().zip(&lines).zip(ends) {
            let mut times: Vec<Time> =
                host.correction.knots.iter().map(|knot| knot.0).chain([0, end]).collect();
            times.sort_unstable();
            times.dedup();
            let start = host.correction.apply(0) as f64;
            host.correction.knots = times
                .into_iter()
                .map(|time| (time, (moved(host, line, time) - first).round() as Time))
                .collect();
            if let Some(line) = line {
                let before = host.alignment.take().unwrap_or_default();
                host.alignment = Some(Alignment {
                    measured,
                    offset_ns: before.offset_ns + (start - line.apply(start)).round() as i64,
                    drift_ppb: before.drift_ppb + (line.inverse().slope * 1e9).round() as i64,
                    error_ns: line.error.is_finite().then_some(line.error.ceil() as u64),
                    ..before
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_move_only_the_hosts_that_were_not_measured() {
        let measured =
            |error| Alignment { measured: true, error_ns: Some(error), ..<_>::default() };
        let alignments = [None, Some(measured(0)), Some(measured(30))];
        let mut hosts = alignments.clone().map(|alignment| Host { alignment, ..Host::default() });
        let mut bands = Bands::around_measured(&hosts);
        // Messages take 100 ns, and the first host's clock is 5,000 ns behind.
        for time in [10_000, 90_000] {
            bands.add((0, time - 5000), (1, time + 100));
            bands.add((2, time), (0, time + 100 - 5000));
            bands.add((1, time), (2, time + 900));
        }
        bands.align(&mut hosts, &[100_000; 3], false);
        assert_eq!(
            hosts.each_ref().map(|it| it.correction.apply(20_000)),
            [25_000, 20_000, 20_000]
        );
        let [first, others @ ..] = hosts.map(|host| host.alignment);
        assert_eq!(others, alignments[1..]);
        let first = first.unwrap();
        assert!(!first.measured && first.offset_ns == -5000 && first.error_ns >= Some(130));
    }
}
