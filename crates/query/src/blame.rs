//! Samples by variable and by code.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use serde::Deserialize;
use weftline_analysis::Filter;
use weftline_blame::{Blamer, Counted, Counting, Focus, Weighed};
use weftline_model::Time;

use super::Subject;
use super::findings::{QUICK_EVENTS, events_in, refuse_too_many};
use super::text::cut;
use crate::error::Result;
use crate::greatest::prune;

/// Beyond these, the rows and the paths with the fewest samples are left out, and the last lines.
const MAX_ROWS: usize = 5000;
const MAX_PATHS: usize = 4000;
const MAX_LINES: usize = 5000;

/// The analysed program, and the samples that were counted last.
#[derive(Default)]
pub struct Cache(Mutex<Option<(Blamer, Option<Latest>)>>);

struct Latest {
    filter: Filter,
    counting: Counting,
    weighed: Weighed,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    start: Option<Time>,
    end: Option<Time>,
    #[serde(default)]
    critical: bool,
    variable: Option<u32>,
    function: Option<String>,
}

replies! {
    pub struct Blame {
        /// Those that are not idle. Shares are of these.
        samples: u64,
        idle: u64,
        unattributed: u64,
        notes: Vec<String>,
        /// Those with any access or blame, each followed by its fields.
        variables: Vec<BlamedVariable>,
        /// The most own samples first.
        functions: Vec<SampledFunction>,
        /// Each after its parent: the parent's place, the function's, own samples, and all.
        /// The first is the root, and has no function.
        paths: Vec<(usize, usize, u64, u64)>,
        /// The variable's blame set, or else the function's sampled lines.
        files: Vec<MarkedFile>,
        /// `null` where the range has too many events.
        buffers: Option<Vec<SentBuffer>>,
    }

    pub struct BlamedVariable {
        id: u32,
        parent: Option<u32>,
        name: String,
        kind: String,
        context: String,
        parameter: bool,
        access: f64,
        /// The part of that which writes.
        writes: f64,
        /// `null` if its binary has no IR.
        blame: Option<f64>,
        exclusive: Option<f64>,
        /// The least and the greatest share of one process's samples, each with that process's number.
        /// It is of its blame, or else of its access.
        spread: Option<[(f64, u32); 2]>,
    }

    pub struct SampledFunction {
        name: String,
        own: u64,
        inclusive: u64,
    }

    pub struct MarkedFile {
        name: String,
        /// Why its lines have no text, as a sentence.
        missing: Option<String>,
        /// Each a number, a text, and its samples if it is marked and not just beside one that is.
        lines: Vec<(u32, String, Option<u64>)>,
    }

    pub struct SentBuffer {
        name: String,
        context: String,
        sends: u64,
        bytes: u64,
        waiting: u64,
    }
}

/// `marks` are lines with their samples.
fn marked_file(
    subject: &Subject,
    name: &str,
    marks: impl Iterator<Item = (u32, u64)>,
) -> MarkedFile {
    let (read, mut lines) = (subject.sources.read(name), BTreeMap::new());
    let text: Vec<_> = read.iter().flat_map(|it| it.0.lines()).collect();
    for (line, samples) in marks {
        let beside = [line - 1, line.saturating_add(1)].into_iter();
        for other in beside.filter(|it| (1..=text.len()).contains(&(*it as usize))) {
            lines.entry(other).or_default();
        }
        lines.insert(line, Some(samples));
    }
    let source = |number: u32| cut(text.get(number as usize - 1).unwrap_or(&""));
    let lines = lines.into_iter().map(|(number, samples)| (number, source(number), samples));
    let missing = read.as_ref().err().map(ToString::to_string);
    MarkedFile { name: name.into(), lines: lines.collect(), missing }
}

pub fn answer(subject: &Subject, parameters: Parameters) -> Result<Blame> {
    let (trace, Parameters { start, end, critical, variable, function }) =
        (&subject.trace, parameters);
    let counting = if critical {
        refuse_too_many(subject, start, end)?;
        Counting::CriticalPath
    } else if events_in(subject, start, end) > QUICK_EVENTS {
        Counting::Samples
    } else {
        Counting::WithBuffers
    };
    let mut cache = subject.blamed.0.lock().unwrap_or_else(PoisonError::into_inner);
    let known = cache.take().map_or_else(|| Blamer::new(trace).map(|it| (it, None)), Ok)?;
    let ((blamer, latest), filter) =
        (cache.insert(known), Filter { start, end, ..Filter::default() });
    let known = latest.take().filter(|it| it.filter == filter && it.counting == counting);
    let weighed = match known {
        Some(known) => known.weighed,
        None => blamer.weigh(trace, Counted::of(trace, &filter, counting)?)?,
    };
    let Latest { weighed, .. } = latest.insert(Latest { filter, counting, weighed });
    let focus = Focus { function: function.as_deref(), variable };
    let report = blamer.report(trace, weighed, focus)?;
    let (unit, profile) = (report.unit, report.unit.profile(report.profile));
    let is_focused = variable.is_some() || function.is_some();
    let marks = if is_focused { blamer.marks(trace, weighed, focus)? } else { BTreeMap::new() };
    let files = marks.iter().take(MAX_LINES).chunk_by(|((file, _), _)| file);
    let files = files.into_iter().map(|(name, marks)| {
        // A line with any weight shows as sampled.
        let samples = |weight: u64| unit.samples(weight).max(weight.min(1));
        marked_file(subject, name, marks.map(|(&(_, line), &weight)| (line, samples(weight))))
    });

    let share = |it: &weftline_blame::Variable| it.access.max(it.blame.unwrap_or(0.0));
    let mut shares = report.variables.iter().map(share).sorted_by(|a, b| b.total_cmp(a));
    let too_little = shares.nth(MAX_ROWS).unwrap_or(0.0);
    let is_shown = |it: &weftline_blame::Variable| share(it) > 0.0 && share(it) >= too_little;
    let variables = report.variables.into_iter().filter(is_shown).map(|it| BlamedVariable {
        id: it.id,
        parent: it.parent,
        name: it.name,
        kind: it.kind,
        context: it.context,
        parameter: it.parameter,
        access: it.access,
        writes: it.writes,
        blame: it.blame,
        exclusive: it.exclusive,
        spread: it
            .spread
            .or(it.access_spread)
            .map(|it| [(it.min, it.min_process), (it.max, it.max_process)]),
    });
    let paths = profile.paths.into_iter().map(|(parent, at, own, all)| (parent, all, (at, own)));
    let paths = prune(paths.collect(), MAX_PATHS).into_iter();
    let functions = profile.functions.into_iter();
    let buffer = |it: &weftline_blame::Buffer| SentBuffer {
        name: it.name.clone(),
        context: it.context.clone(),
        sends: it.sends,
        bytes: it.bytes,
        waiting: it.wait_ns,
    };
    Ok(Blame {
        samples: unit.samples(report.samples),
        idle: unit.samples(report.idle_samples),
        unattributed: unit.samples(report.unattributed_samples),
        notes: blamer.notes().to_vec(),
        variables: variables.collect(),
        functions: functions
            .map(|it| SampledFunction { name: it.name, own: it.own, inclusive: it.inclusive })
            .collect(),
        paths: paths.map(|(parent, all, (at, own))| (parent, at, own, all)).collect(),
        files: files.collect(),
        buffers: (counting != Counting::Samples)
            .then(|| weighed.buffers.iter().map(buffer).collect()),
    })
}
