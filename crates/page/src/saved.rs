//! The replies that the page cannot work out from what it keeps.

use std::collections::BTreeMap;

use weftline_analysis::{Filter, Selection, TaskGraph, first_of_name};
use weftline_model::TrackId;
use weftline_query::Refusal;
use weftline_query::alike::{self, Alike};
use weftline_query::entry::Entry;
use weftline_query::findings::{self, Findings};
use weftline_query::histogram::{self, Histogram};
use weftline_query::matrix::{self, Matrix};
use weftline_query::mix::{self, Mix};
use weftline_query::profile::{self, Profile};
use weftline_query::task_views::{self, Eligible, Graph, Scatter};
use weftline_query::text::{self, REACH, Text};
use weftline_query::{NoParameters, Subject};

/// The states with the most time have a histogram each, up to this many.
const MAX_HISTOGRAMS: usize = 100;
const MAX_SOURCE_BYTES: usize = 4 << 20;

replies! {
    /// All are of the whole of what was exported.
    pub struct Saved {
        profile: Profile,
        alike: Alike,
        graph: Graph,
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

fn list(rows: impl Iterator<Item = usize>) -> Option<String> {
    Some(rows.map(|row| row.to_string()).collect::<Vec<_>>().join(","))
}

impl Saved {
    pub fn of(
        subject: &Subject,
        filter: &Filter,
        selection: &Selection,
        is_coarse: bool,
    ) -> Result<Self, Refusal> {
        let trace = &subject.trace;
        let [start, end] = [filter.start, filter.end.map(|end| end.min(trace.run().duration))]
            .map(|time| time.map(|time| time.to_string()));
        let hide = list(
            (0..trace.tracks()?.len()).filter(|&row| !selection.has_track(TrackId(row as u32))),
        );
        macro_rules! asking {
            ($module:ident $(, $field:ident: $value:expr)*) => {
                $module::Parameters { start: start.clone(), end: end.clone(), hide: hide.clone(), $($field: $value,)* ..Default::default() }
            };
        }
        let mut saved = Self {
            profile: profile::answer(subject, asking!(profile))?,
            alike: alike::answer(subject, NoParameters {})?,
            graph: Graph::of(&TaskGraph::of(trace, filter)?, true),
            findings: None,
            predictions: Vec::new(),
            histograms: Vec::new(),
            mix: None,
            matrix: None,
            scatter: None,
            eligible: None,
        };
        if !trace.run().profile
            && hide.as_deref() == Some("")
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
        for measure in ["duration", "size", "latency", "bandwidth"] {
            let found =
                histogram::answer(subject, asking!(histogram, measure: Some(measure.into())))?;
            saved.histograms.push((measure, None, found));
        }
        let (regions, names) = (trace.regions()?, first_of_name(trace)?);
        for row in saved.profile.regions.iter().take(MAX_HISTOGRAMS) {
            let rows = || (0..regions.len()).filter(|&at| regions[at].name == row.name);
            let found = histogram::answer(subject, asking!(histogram, states: list(rows())))?;
            saved.histograms.push(("duration", rows().next().map(|at| names[at].0), found));
        }
        saved.mix = mix::answer(subject, asking!(mix, columns: 1000))?.pop();
        saved.matrix = Some(matrix::answer(subject, asking!(matrix))?);
        saved.scatter =
            Some(task_views::scatter(subject, asking!(task_views, columns: 200, rows: 40))?);
        saved.eligible = Some(task_views::eligible(subject, asking!(task_views, columns: 2000))?);
        Ok(saved)
    }
}

/// Of each file that the entries name, the lines around theirs.
pub fn texts(subject: &Subject, entries: &[Entry]) -> Result<Vec<(String, Text)>, Refusal> {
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
