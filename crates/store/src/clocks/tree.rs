//! Lines all hosts up with the first, along the pairs that are known best.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use weftline_model::{Alignment, Host, Time};

use super::Moment;
use super::band::{Band, Line};

/// By pair of hosts, the lower first.
#[derive(Default)]
pub struct Bands(BTreeMap<(usize, usize), Band>);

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
    /// Both are in the trace's times, as the hosts' corrections give them now.
    pub fn add(&mut self, (from, cause): Moment, (to, effect): Moment) {
        if from != to {
            let band = self.0.entry((from.min(to), from.max(to))).or_default();
            let add = if from < to { Band::add_forth } else { Band::add_back };
            add(band, cause as f64, effect as f64);
        }
    }

    /// For each host that any pair has, the line from its times to those of the first that it can reach.
    fn lines(self, hosts: usize, end: f64) -> Vec<Option<Line>> {
        let mut neighbours = vec![Vec::new(); hosts];
        for ((first, second), mut band) in self.0 {
            let line = band.line(end);
            neighbours[first].push((second, line));
            neighbours[second].push((first, line.inverse()));
        }
        let (mut lines, mut found, mut queue) = (vec![None; hosts], Vec::new(), BinaryHeap::new());
        for root in (0..hosts).filter(|&host| !neighbours[host].is_empty()) {
            queue.push(Reverse((0, found.len())));
            found.push((root, Line::default()));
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
        lines
    }

    /// Corrects the hosts further. `ends` has the last time that each saw.
    pub fn align(self, hosts: &mut [Host], ends: &[Time], measured: bool) {
        if self.0.is_empty() {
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
