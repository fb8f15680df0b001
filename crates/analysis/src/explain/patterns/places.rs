//! What goes wrong in programs whose activities move between places.

use std::collections::BTreeMap;

use weftline_model::{LabelId, Places, TrackId};
use weftline_store::{Result, TaskTotals};

use super::Patterns;
use crate::explain::activities::{Code, code_of};
use crate::explain::findings::{Culprit, Finding};
use crate::explain::functions::Named;
use crate::explain::journeys::{Journeys, MoveTotals};
use crate::explain::tasks::JoinRow;
use crate::units::{count, size, time};

/// A copy of this many bytes is large.
const LARGE: u64 = 64 << 10;
/// A pattern of visits needs this many, and one of activities that many.
const MANY_VISITS: u64 = 50;
const MANY_ACTIVITIES: u64 = 500;
/// An activity that runs for less than this may not be worth sending anywhere.
const FINE: u64 = 100_000;
/// How many idle places are named.
const MAX_NAMED: usize = 8;

/// Whether a delay that threads waited for is a finding of its own in a program with places. The
/// wait may be a spare worker's, or come of what is `found` about moves.
pub fn stands(delay: &Finding, found: &[Finding], joins: &[JoinRow], duration: u64) -> bool {
    if delay.kind == "straggler-task" && !joins.is_empty() {
        let own = joins.iter().filter(|join| join.last.region == delay.culprit.code.region);
        return own.fold(0, |sum: u64, join| sum.saturating_add(join.margin_ns)) >= duration / 10;
    }
    delay.gain_ns >= duration / 20 && found.iter().all(|other| 2 * other.gain_ns < delay.gain_ns)
}

impl Patterns<'_, '_> {
    /// Adds a finding whose loss, at every place, is the time for which some moves were under way.
    /// `say` gets their statement.
    fn charge(
        &mut self,
        kind: &'static str,
        (label, moves): (LabelId, &mut MoveTotals),
        variable: Option<&str>,
        say: impl FnOnce(&str) -> [String; 2],
    ) -> Result<()> {
        let (code, before) = (code_of(self.trace, label)?, self.found.len());
        let texts = say(&code.phrase());
        let process = self.trace.processes()?[moves.source().index()].number;
        let places = self.trace.run().places.as_ref().map_or(1, |places| places.count.into());
        let cause = match kind {
            "implicit-transfer" | "repeated-transfer" => "transfer",
            "serial-places" => "serial",
            _ => "granularity",
        };
        self.add(
            [kind, cause],
            (moves.elapsed().saturating_mul(places), places),
            Culprit::named(process, code, &Named::default()),
            texts,
        );
        if let Some(finding) = self.found.get_mut(before) {
            (finding.start_ns, finding.end_ns) = moves.worst;
            finding.variable = variable.map(Into::into);
        }
        Ok(())
    }

    pub fn places(&mut self, mut journeys: Journeys) -> Result<()> {
        let Some(places) = &self.trace.run().places else { return Ok(()) };
        // A runtime with places keeps spare workers, whose idleness is no loss.
        self.found.retain(|it| it.kind != "unscheduled-tasks");
        self.copies(&mut journeys)?;
        let is_many = |moves: &MoveTotals| moves.count >= MANY_VISITS;
        for (&label, moves) in journeys.fetches.iter_mut().filter(|it| is_many(it.1)) {
            let (number, each) = (count(moves.count), time(moves.time / moves.count));
            self.charge("remote-fetch", (label, moves), None, |at| [
                format!("{at} goes {number} times to a GlobalRef's home only to read through it, at {each} a round trip."),
                "Fetch all that is needed with one `at`, keep a copy at each place, or move the loop to the data.".into(),
            ])?;
        }
        for (&label, moves) in journeys.returns.iter_mut().filter(|it| is_many(it.1)) {
            let (number, each) = (count(moves.count), time(moves.time / moves.count));
            self.charge("at-in-loop", (label, moves), None, |at| [
                format!("{at} goes straight back to the same place {number} times, at {each} a round trip."),
                "Hoist the `at` out of its loop, so that the loop runs at that place.".into(),
            ])?;
        }
        for (&label, moves) in &mut journeys.rounds {
            let lost = time(moves.time);
            self.charge("serial-places", (label, moves), None, |at| [
                format!("{at} visits one place after another, and waits for each. All but the longest visits take {lost}."),
                "If the visits do not depend on one another, run them at once: `finish for (p in places) at (p) async …`.".into(),
            ])?;
        }
        self.fine_activities(&mut journeys)?;
        let moving = self.found.iter().map(|it| it.gain_ns).max().unwrap_or(0);
        // Where moving takes much of the time, that is why places are idle.
        if moving < self.threshold.duration / 4 { self.idle_places(places) } else { Ok(()) }
    }

    fn copies(&mut self, journeys: &mut Journeys) -> Result<()> {
        let keys = self.trace.keys()?;
        for (&(label, key), moves) in &mut journeys.copies {
            let (name, each) = (keys[key.index()].as_str(), moves.bytes / moves.count);
            let what = match name {
                "(result)" => "its result".to_owned(),
                name => format!("`{name}`"),
            };
            let advice = match name {
                "this" => {
                    "Using a field or a method copies the whole object. Put the fields that it needs in local `val`s first, or mark the others `transient`."
                }
                "(result)" => {
                    "Return only what is needed, or do the work that uses it at that place."
                }
                _ => {
                    "Capture only the part that is needed, or keep the data where it is used, behind a PlaceLocalHandle or a GlobalRef."
                }
            };
            let (number, bytes, lost) = (count(moves.count), size(moves.bytes), time(moves.time));
            if each >= LARGE {
                self.charge("implicit-transfer", (label, moves), Some(name), |at| [
                    format!("{at} copies {what}, {} each time. {number} copies make {bytes} and take {lost}.", size(each)),
                    advice.into(),
                ])?;
            }
            let Some(again) = journeys.repeats.get_mut(&(label, key)) else { continue };
            let (repeats, bytes) = (count(again.count), size(again.bytes));
            if again.count >= 2 && 2 * again.count >= moves.count {
                self.charge("repeated-transfer", (label, again), Some(name), |at| [
                    format!("{at} copies {what} {number} times, and {repeats} of those copies ({bytes}) are just what that place was sent before."),
                    "Send it once, and keep it at each place behind a PlaceLocalHandle.".into(),
                ])?;
            }
        }
        Ok(())
    }

    /// Those that begin where they are created are the task findings' business.
    fn fine_activities(&mut self, journeys: &mut Journeys) -> Result<()> {
        let mut totals = BTreeMap::<LabelId, TaskTotals>::new();
        for &(kind, own) in self.trace.task_totals()? {
            totals.entry(kind.label).or_default().add(own);
        }
        for (&label, moves) in journeys.spawns.iter_mut().filter(|it| it.1.count >= MANY_ACTIVITIES)
        {
            let runs = totals.get(&label).map_or(0, |it| it.executing / it.count.max(1));
            let (number, way) = (count(moves.count), moves.elapsed() / moves.count);
            if runs < FINE.min(2 * way) {
                let code = code_of(self.trace, label)?;
                self.found.retain(|it| it.kind != "tiny-tasks" || it.culprit.code != code);
                self.charge("fine-activities", (label, moves), None, |at| [
                    format!("{at} sends off {number} activities that run for only {} each, and sending one takes {}.", time(runs), time(way)),
                    "Send one activity to each place, and let it loop over that place's share.".into(),
                ])?;
            }
        }
        Ok(())
    }

    /// Those that run activities for less than a tenth as long as the busiest.
    fn idle_places(&mut self, places: &Places) -> Result<()> {
        let (trace, duration) = (self.trace, self.threshold.duration);
        let (regions, processes) = (trace.regions()?, trace.processes()?);
        let mut busy = BTreeMap::<u32, u64>::new();
        for (id, track) in (0..).map(TrackId).zip(trace.tracks()?) {
            let profile = trace.profile(id, self.graph.start..=self.graph.end)?;
            let working = profile.regions.iter().filter(|it| !regions[it.0.index()].waits);
            let own = busy.entry(processes[track.process.index()].number).or_default();
            *own = working.fold(*own, |sum, it| sum.saturating_add(it.1.exclusive));
        }
        let most = busy.values().copied().max().unwrap_or(0);
        let is_idle = |place: &u32| busy.get(place).is_none_or(|own| *own < most / 10);
        let working = busy.keys().filter(|it| **it < places.count && !is_idle(it)).count() as u64;
        let idle = u64::from(places.count) - working;
        let named: Vec<_> = (0..places.count).filter(is_idle).take(MAX_NAMED).collect();
        let (Some(&process), true) = (named.first(), most >= duration / 2) else { return Ok(()) };
        let list = named.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
        let (noun, rest) = (&places.noun, if idle > named.len() as u64 { ", …" } else { "" });
        let message = format!(
            "{idle} of {} {noun}s ({list}{rest}) had next to nothing to run, while the busiest ran for {}.",
            places.count,
            time(most)
        );
        let advice = format!("Share the work among all {noun}s, or ask for fewer.");
        let code = Code { region: format!("idle {noun}s"), ..Code::default() };
        let wasted = (idle.saturating_mul(most.min(duration)), places.count.into());
        self.add(
            ["idle-place", "imbalance"],
            wasted,
            Culprit::at(process, code),
            [message, advice],
        );
        Ok(())
    }
}
