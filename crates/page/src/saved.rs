//! The replies that the page cannot work out from what it keeps.

use std::collections::BTreeMap;

use rayon::prelude::*;
use weftline_analysis::{Filter, Selection, TaskGraph, first_of_name};
use weftline_model::{Time, TrackId};
use weftline_query::alike::{self, Alike};
use weftline_query::entry::Entry;
use weftline_query::findings::{self, Findings};
use weftline_query::functions::Functions;
use weftline_query::histogram::{self, Histogram};
use weftline_query::matrix::{self, Matrix};
use weftline_query::mix::{self, Mix};
use weftline_query::profile::{self, Profile};
use weftline_query::task_views::{self, Eligible, Graph, Scatter};
use weftline_query::text::{self, REACH, Text};
use weftline_query::wall_clock::{self, WallClock};
use weftline_query::{Criteria, Measure, NoParameters, Result, Subject};

/// The states with the most time have a histogram each, up to this many.
const MAX_HISTOGRAMS: usize = 100;
/// The sampled functions are kept in at most so many columns, over all tracks.
const MAX_FUNCTION_COLUMNS: usize = 1 << 16;
/// A screen shows the whole run in about so many.
const SCREEN_COLUMNS: usize = 256;
/// No narrower column would tell more samples apart.
const NARROWEST_COLUMN: Time = 1 << 19;
const MAX_SOURCE_BYTES: usize = 4 << 20;
const MEASURES: [(&str, Measure); 4] = [
    ("duration", Measure::Duration),
    ("size", Measure::Size),
    ("latency", Measure::Latency),
    ("bandwidth", Measure::Bandwidth),
];

replies! {
    /// All are of the whole of what was exported.
    pub struct Saved {
        profile: Profile,
        alike: Alike,
        graph: Graph,
        /// Left out of a profile's page.
        wall_clock: Option<WallClock>,
        /// By track, in ever narrower columns.
        functions: Vec<Vec<Functions>>,
        /// Left out of a large trace's page, and of one with only some processes.
        findings: Option<Findings>,
        /// For each of their regions.
        predictions: Vec<Vec<u64>>,
        /// The rest is for a coarse page. These are by measure, and by a state's first region.
        histograms: Vec<(&'static str, Option<u32>, Histogram)>,
        mix: Option<Mix>,
        matrix: Option<Matrix>,
        scatter: Option<Scatter>,
        eligible: Option<Eligible>,
    }
}

impl Saved {
    pub fn of(
        subject: &Subject,
        filter: &Filter,
        selection: &Selection,
        is_coarse: bool,
    ) -> Result<Self> {
        let trace = &subject.trace;
        let tracks = 0..trace.tracks()?.len();
        let hidden =
            Vec::from_iter(tracks.filter(|&row| !selection.has_track(TrackId(row as u32))));
        let part = &Criteria {
            start: filter.start,
            end: filter.end.map(|end| end.min(trace.run().duration)),
            hide: hidden.iter().copied().collect(),
            ..Criteria::default()
        };
        let mut saved = Self {
            profile: profile::answer(subject, part, NoParameters {})?,
            alike: alike::answer(subject, NoParameters {})?,
            graph: Graph::of(&TaskGraph::of(trace, filter)?, true),
            wall_clock: (!trace.run().profile)
                .then(|| wall_clock::answer(subject, part, NoParameters {}))
                .transpose()?,
            functions: functions(subject, selection)?,
            findings: None,
            predictions: Vec::new(),
            histograms: Vec::new(),
            mix: None,
            matrix: None,
            scatter: None,
            eligible: None,
        };
        if !trace.run().profile
            && hidden.is_empty()
            && findings::events_in(subject, filter.start, filter.end) <= findings::QUICK_EVENTS
        {
            let about =
                |region| findings::Parameters { start: filter.start, end: filter.end, region };
            for region in &saved.findings.insert(findings::answer(subject, about(None))?).regions {
                saved.predictions.push(findings::what_if(subject, about(Some(region.clone())))?);
            }
        }
        if !is_coarse {
            return Ok(saved);
        }
        let histogram = |criteria| histogram::answer(subject, &criteria, Default::default());
        for (name, measure) in MEASURES {
            saved.histograms.push((name, None, histogram(Criteria { measure, ..part.clone() })?));
        }
        let (regions, names) = (trace.regions()?, first_of_name(trace)?);
        for row in saved.profile.regions.iter().take(MAX_HISTOGRAMS) {
            let rows = || (0..regions.len()).filter(|&at| regions[at].name == row.name);
            let found = histogram(Criteria { states: Some(rows().collect()), ..part.clone() })?;
            saved.histograms.push(("duration", rows().next().map(|at| names[at].0), found));
        }
        let whole = mix::Parameters { columns: 1000, groups: None };
        saved.mix = mix::answer(subject, part, whole)?.pop();
        saved.matrix = Some(matrix::answer(subject, part, Default::default())?);
        let size = |columns, rows| task_views::Parameters { columns, rows };
        saved.scatter = Some(task_views::scatter(subject, part, size(200, 40))?);
        saved.eligible = Some(task_views::eligible(subject, part, size(2000, 0))?);
        Ok(saved)
    }
}

/// Each track's sampled functions, from columns that show the whole part to the narrowest that fit.
fn functions(subject: &Subject, selection: &Selection) -> Result<Vec<Vec<Functions>>> {
    let trace = &subject.trace;
    let part = *selection.interval.start()..=trace.run().duration.min(*selection.interval.end());
    let length = selection.overlap(0, trace.run().duration);
    let tracks = trace.tracks()?;
    let lives = selection.tracks().map(|it| &tracks[it.index()]);
    let lives =
        lives.fold(0, |sum: Time, it| sum.saturating_add(selection.overlap(it.start, it.end)));
    let narrowest = (lives / MAX_FUNCTION_COLUMNS as Time).max(NARROWEST_COLUMN);
    let widest = (length / SCREEN_COLUMNS as Time).max(1);
    let narrower = |&width: &Time| (width / 2 >= narrowest).then(|| (width / 4).max(narrowest));
    let of_track = |track| {
        let widths = std::iter::successors(Some(widest), narrower);
        let is_wanted = trace.has_samples() && !trace.run().profile && selection.has_track(track);
        widths
            .filter(|_| is_wanted)
            .map(|width| Functions::of(trace, track, &part, width))
            .collect()
    };
    (0..tracks.len() as u32).into_par_iter().map(TrackId).map(of_track).collect()
}

/// Of each file that the entries name, the lines around theirs.
pub fn texts(subject: &Subject, entries: &[Entry]) -> Result<Vec<(String, Text)>> {
    let mut files = BTreeMap::<&str, (usize, usize)>::new();
    for site in
        entries.iter().filter_map(|entry| entry.site.as_ref()).filter(|it| !it.file.is_empty())
    {
        let line = site.line as usize;
        let (first, last) = files.entry(&site.file).or_insert((line, line));
        (*first, *last) = (line.min(*first), line.max(*last));
    }
    let (mut texts, mut bytes) = (Vec::new(), 0);
    for (file, (first, last)) in files {
        let text = text::around(subject, file, first.saturating_sub(REACH).max(1)..=last + REACH)?;
        bytes += text.lines.iter().map(String::len).sum::<usize>();
        texts.extend(
            (text.missing.is_none() && bytes <= MAX_SOURCE_BYTES).then(|| (file.to_owned(), text)),
        );
    }
    Ok(texts)
}
