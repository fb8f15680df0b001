//! Samples by variable and by code.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use serde::Deserialize;
use weftline_analysis::Filter;
use weftline_blame::{Blamer, Counted, Counting, Focus, Weighed};
use weftline_model::Time;

use super::Subject;
use super::findings::{MAX_EVENTS, QUICK_EVENTS, events_in};
use super::text::MAX_CHARACTERS;
use crate::error::{Result, bad};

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
        /// Those with any blame, each followed by its fields.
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
        blame: f64,
        exclusive: f64,
        /// The least and the greatest share of one process's samples, each with that process's number.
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

fn marked_files(subject: &Subject, marks: &BTreeMap<(String, u32), u64>) -> Vec<MarkedFile> {
    let file = |marks: &[(&(String, u32), &u64)]| {
        let ((name, _), _) = marks[0];
        let (name, mut lines) = (name.clone(), BTreeMap::new());
        let read = subject.sources.read(&name);
        let text: Vec<_> = read.iter().flat_map(|it| it.0.lines()).collect();
        for &(&(_, line), &samples) in marks {
            let beside = [line - 1, line.saturating_add(1)].into_iter();
            beside
                .filter(|it| (1..=text.len()).contains(&(*it as usize)))
                .for_each(|it| _ = lines.entry(it).or_default());
            lines.insert(line, Some(samples));
        }
        let line = |(number, samples): (u32, Option<u64>)| {
            (
                number,
                text.get(number as usize - 1).unwrap_or(&"").chars().take(MAX_CHARACTERS).collect(),
                samples,
            )
        };
        MarkedFile {
            name,
            lines: lines.into_iter().map(line).collect(),
            missing: read.as_ref().err().map(ToString::to_string),
        }
    };
    marks
        .iter()
        .take(MAX_LINES)
        .collect::<Vec<_>>()
        .chunk_by(|((one, _), _), ((other, _), _)| one == other)
        .map(file)
        .collect()
}

/// What the greatest few of some values exceed.
fn threshold<T: Copy + Default + PartialOrd>(values: impl Iterator<Item = T>, few: usize) -> T {
    let mut values: Vec<_> = values.collect();
    values.sort_by(|a, b| b.partial_cmp(a).unwrap_or(std::cmp::Ordering::Equal));
    values.get(few).copied().unwrap_or_default()
}

pub fn answer(subject: &Subject, parameters: Parameters) -> Result<Blame> {
    let (trace, Parameters { start, end, critical, variable, function }) =
        (&subject.trace, parameters);
    let counting = match (critical, events_in(subject, start, end)) {
        (true, events) if events > MAX_EVENTS => {
            return Err(bad(format!(
                "that range has over {MAX_EVENTS} events; choose a shorter one"
            )));
        }
        (true, _) => Counting::CriticalPath,
        (false, events) if events > QUICK_EVENTS => Counting::Samples,
        _ => Counting::WithBuffers,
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
    let marks = (variable.is_some() || function.is_some())
        .then(|| blamer.marks(trace, weighed, focus))
        .transpose()?;

    let too_little = threshold(report.variables.iter().map(|it| it.blame), MAX_ROWS);
    let is_shown = |it: &weftline_blame::Variable| it.blame > 0.0 && it.blame >= too_little;
    let variables = report.variables.into_iter().filter(is_shown).map(|it| BlamedVariable {
        id: it.id,
        parent: it.parent,
        name: it.name,
        kind: it.kind,
        context: it.context,
        parameter: it.parameter,
        blame: it.blame,
        exclusive: it.exclusive,
        spread: it.spread.map(|it| [(it.min, it.min_process), (it.max, it.max_process)]),
    });
    let too_few = threshold(report.profile.paths.iter().map(|it| it.3), MAX_PATHS);
    let (mut paths, mut places) = (Vec::new(), Vec::new());
    for (parent, function, own, all) in report.profile.paths {
        places.push(paths.len());
        if all > too_few || paths.is_empty() {
            paths.push((places[parent], function, own, all));
        }
    }
    let functions = report.profile.functions.into_iter();
    let buffer = |it: &weftline_blame::Buffer| SentBuffer {
        name: it.name.clone(),
        context: it.context.clone(),
        sends: it.sends,
        bytes: it.bytes,
        waiting: it.wait_ns,
    };
    Ok(Blame {
        samples: report.samples,
        idle: report.idle_samples,
        unattributed: report.unattributed_samples,
        notes: blamer.notes().to_vec(),
        variables: variables.collect(),
        functions: functions
            .map(|it| SampledFunction { name: it.name, own: it.own, inclusive: it.inclusive })
            .collect(),
        paths,
        files: marked_files(subject, &marks.unwrap_or_default()),
        buffers: (counting != Counting::Samples)
            .then(|| weighed.buffers.iter().map(buffer).collect()),
    })
}
