//! Sums counted samples by variable and by function.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use weftline_analysis::samples::{CodeProfile, frames, is_idle, name_of};
use weftline_model::{Site, StackId};
use weftline_store::{Result, Trace};

use crate::attribution::{Attribution, Verdict};
use crate::binaries::Binaries;
use crate::buffers::Buffer;
use crate::count::{Counted, Unit};
use crate::ir::debug::tidy;
use crate::sets::Sets;
use crate::touches::{RowIndex, Sums, Touch, Toucher, toucher};

/// The samples of a part of a trace.
#[derive(Default)]
pub struct Weighed {
    /// The weights of those that are not idle, by stack and then by process number.
    stacks: BTreeMap<StackId, BTreeMap<u32, u64>>,
    idle: u64,
    unit: Unit,
    /// The most bytes first.
    pub buffers: Vec<Buffer>,
}

/// Narrows a report's variables to one function's samples, and its code to one row's.
#[derive(Clone, Copy, Default)]
pub struct Focus<'a> {
    /// The name of the function.
    pub function: Option<&'a str>,
    /// The row's [`Variable::id`].
    pub variable: Option<u32>,
}

/// A variable, or a path from one to a field.
#[derive(Clone, Debug, Serialize)]
pub struct Variable {
    /// Its number in this analysis.
    #[serde(skip)]
    pub id: u32,
    /// The number of the row that it is a field of.
    #[serde(skip)]
    pub parent: Option<u32>,
    /// Such as `grid.cells[].value`.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub kind: String,
    /// The function that declares it, or `global`.
    pub context: String,
    /// Whether its path begins at a parameter, and so is mostly another name for a caller's variable.
    pub parameter: bool,
    /// The share of the samples that wait to read or write its memory, or that of its fields.
    pub access: f64,
    /// The part of that which is its own, and is known by no caller's name. These parts do not overlap.
    pub own_access: f64,
    /// The part that only reads.
    pub reads: f64,
    /// The rest.
    pub writes: f64,
    /// `None` with one process.
    pub access_spread: Option<Spread>,
    /// The lines with most of its access.
    pub touched_by: Vec<Toucher>,
    /// The variable that most of those samples compute, if that is known.
    pub computes: Option<String>,
    /// The share of the samples in its blame set. `None` if its binary has no IR.
    pub blame: Option<f64>,
    /// The share in the statements that write it.
    pub exclusive: Option<f64>,
    /// That of its blame. `None` with one process.
    pub spread: Option<Spread>,
}

/// The least and the greatest share that a row has of one process's samples.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spread {
    /// The least.
    pub min: f64,
    /// Whose that is.
    pub min_process: u32,
    /// The greatest.
    pub max: f64,
    /// Whose that is.
    pub max_process: u32,
}

/// A line of source.
#[derive(Clone, Debug, Serialize)]
pub struct Line<'a> {
    /// Its file.
    pub file: &'a str,
    /// Its number.
    pub line: u32,
}

/// Where the samples went. Its figures are sums of their weights.
#[derive(Default)]
pub struct Report {
    /// Turns those into numbers of samples.
    pub unit: Unit,
    /// Those that are not idle. Shares are of these.
    pub samples: u64,
    /// Those in which a thread waited or spun in a runtime.
    pub idle_samples: u64,
    /// Those in the program's own code that reach no variable.
    pub unattributed_samples: u64,
    /// Those with no frame in code that `weftline cc` built.
    pub outside_samples: u64,
    /// Those that wait for memory, in binaries with debug information.
    pub access_samples: u64,
    /// Those of them whose memory has no name.
    pub unnamed_access_samples: u64,
    /// Each row is followed by its fields. Among those of one parent, the most accessed and then the
    /// most blamed is first.
    pub variables: Vec<Variable>,
    /// The same samples by code.
    pub profile: CodeProfile,
}

/// A trace's analysed program.
pub struct Blamer {
    binaries: Binaries,
    attribution: Attribution,
    verdicts: FxHashMap<StackId, Verdict>,
    /// How many rows the IR has given. Those that are only touched follow them.
    written_rows: usize,
    rows: RowIndex,
    touches: FxHashMap<StackId, Touch>,
    sets: Option<Sets>,
}

impl Blamer {
    /// Reads the binaries that the trace names. What is wrong with them goes into the notes.
    pub fn new(trace: &Trace) -> Result<Self> {
        Binaries::of(trace).map(Self::with)
    }

    /// One that reads no binary, and so knows functions but no variables.
    pub fn of_code() -> Self {
        Self::with(Binaries::default())
    }

    fn with(binaries: Binaries) -> Self {
        let attribution = Attribution::new(&binaries.program);
        let (rows, (verdicts, touches)) = (RowIndex::new(&binaries.program), Default::default());
        Self {
            written_rows: binaries.program.rows.len(),
            binaries,
            attribution,
            verdicts,
            rows,
            touches,
            sets: None,
        }
    }

    /// Why variables are missing, and what to do, as sentences.
    pub fn notes(&self) -> &[String] {
        &self.binaries.notes
    }

    /// Charges the samples that were counted.
    pub fn weigh(&mut self, trace: &Trace, counted: Counted) -> Result<Weighed> {
        let mut weighed = Weighed { unit: counted.unit, ..Weighed::default() };
        for (stack, counts) in counted.stacks {
            let sites = frames(trace, stack)?;
            if is_idle(&sites) {
                weighed.idle += counts.values().sum::<u64>();
            } else {
                if let Entry::Vacant(new) = self.verdicts.entry(stack) {
                    new.insert(self.attribution.verdict(&self.binaries, &sites));
                    self.touches
                        .extend(self.rows.touch(&mut self.binaries, &sites).map(|it| (stack, it)));
                }
                weighed.stacks.insert(stack, counts);
            }
        }
        weighed.buffers = self.name_buffers(trace, counted.sends)?;
        weighed.buffers.extend(counted.copies);
        Ok(weighed)
    }

    fn name_buffers(
        &mut self,
        trace: &Trace,
        totals: FxHashMap<StackId, Buffer>,
    ) -> Result<Vec<Buffer>> {
        let (program, mut rows) = (&self.binaries.program, BTreeMap::new());
        for (stack, sums) in totals.into_iter().filter(|it| it.1.sends + it.1.wait_ns > 0) {
            let row = self.attribution.buffer(&self.binaries, &frames(trace, stack)?);
            if row.is_none() && sums.bytes == 0 {
                continue;
            }
            let named = |row: u32| (program.path(row), program.rows[row as usize].context.clone());
            let (name, context) = row.map_or(("(unknown)".into(), String::new()), named);
            let total = rows.entry(row).or_insert(Buffer { name, context, ..Buffer::default() });
            total.add(sums.sends, sums.bytes, sums.wait_ns);
        }
        Ok(rows.into_values().sorted_by_key(|it| Reverse((it.bytes, it.wait_ns))).collect())
    }

    /// Whether the IR shows it to be written. Any other row has only the samples that touch it.
    pub fn has_blame_set(&self, row: u32) -> bool {
        (row as usize) < self.written_rows
    }

    /// The weighed stacks that are charged to a row, each with its weight.
    fn stacks<'a>(
        &self,
        trace: &'a Trace,
        weighed: &Weighed,
        row: Option<u32>,
    ) -> Result<Vec<(Vec<&'a Site>, u64)>> {
        let is_charged = |stack: &StackId, row: u32| match self.has_blame_set(row) {
            true => self.verdicts[stack].rows.binary_search(&row).is_ok(),
            false => self.touches.get(stack).is_some_and(|it| it.rows.binary_search(&row).is_ok()),
        };
        let stacks = weighed.stacks.iter().filter(|it| row.is_none_or(|row| is_charged(it.0, row)));
        stacks.map(|(stack, counts)| Ok((frames(trace, *stack)?, counts.values().sum()))).collect()
    }

    /// `weighed` is one that this has made.
    pub fn report(&self, trace: &Trace, weighed: &Weighed, focus: Focus) -> Result<Report> {
        let program = &self.binaries.program;
        let profile = CodeProfile::of(self.stacks(trace, weighed, focus.variable)?);
        let mut report =
            Report { unit: weighed.unit, idle_samples: weighed.idle, profile, ..Report::default() };
        let (mut exclusive, mut totals) =
            (vec![0; program.rows.len()], BTreeMap::<u32, u64>::new());
        let mut blamed = vec![FxHashMap::<u32, u64>::default(); program.rows.len()];
        let mut touched = FxHashMap::<u32, Sums>::default();
        for (stack, counts) in &weighed.stacks {
            let touch = self.touches.get(stack);
            let (verdict, count) = (&self.verdicts[stack], counts.values().sum::<u64>());
            report.samples += count;
            report.unattributed_samples +=
                u64::from(verdict.is_own && verdict.rows.is_empty()) * count;
            report.access_samples += touch.map_or(0, |_| count);
            report.unnamed_access_samples +=
                touch.filter(|it| it.own.is_none()).map_or(0, |_| count);
            report.outside_samples += u64::from(!verdict.is_own) * count;
            counts
                .iter()
                .for_each(|(process, count)| *totals.entry(*process).or_default() += count);
            if let Some(name) = focus.function
                && frames(trace, *stack)?.into_iter().all(|it| name_of(it) != name)
            {
                continue;
            }
            if let Some((touch, site)) = touch.zip(toucher(&frames(trace, *stack)?)) {
                touch
                    .rows
                    .iter()
                    .for_each(|row| touched.entry(*row).or_default().add(touch, site, counts));
                if let Some(sums) = touch.own.and_then(|it| touched.get_mut(&it)) {
                    sums.own += count;
                    let results = verdict.exclusive.iter().filter(|it| !touch.rows.contains(it));
                    results.for_each(|row| *sums.results.entry(*row).or_default() += count);
                }
            }
            verdict.exclusive.iter().for_each(|row| exclusive[*row as usize] += count);
            for row in &verdict.rows {
                counts.iter().for_each(|(process, count)| {
                    *blamed[*row as usize].entry(*process).or_default() += count
                });
            }
        }
        let sums: Vec<u64> = blamed.iter().map(|it| it.values().sum()).collect();
        let mut fields = vec![Vec::new(); program.rows.len() + 1];
        let untouched = Sums::default();
        let touched = |row: u32| touched.get(&row).unwrap_or(&untouched);
        let rank = |&row: &u32| {
            (touched(row).total(), sums[row as usize], exclusive[row as usize], Reverse(row))
        };
        for id in (0..program.rows.len() as u32).sorted_by_key(rank) {
            fields[program.rows[id as usize].parent.map_or(0, |it| it as usize + 1)].push(id);
        }
        let (mut pending, share) =
            (fields[0].clone(), |count: u64| count as f64 / report.samples.max(1) as f64);
        while let Some(id) = pending.pop() {
            let (row, root) =
                (&program.rows[id as usize], program.lineage(id).last().unwrap_or(id));
            pending.extend(&fields[id as usize + 1]);
            let (own, has_flow) = (touched(id), !self.rows.without_flow.contains(&id));
            // Of a record and its field, the field says more.
            let result =
                own.results.iter().filter(|it| 2 * it.1 > own.own).max_by_key(|it| (it.1, it.0));
            report.variables.push(Variable {
                id,
                parent: row.parent,
                name: program.path(id),
                kind: row.kind.clone(),
                context: row.context.clone(),
                parameter: program.rows[root as usize].is_parameter,
                access: share(own.total()),
                own_access: share(own.own),
                reads: share(own.total() - own.writes),
                writes: share(own.writes),
                access_spread: spread(&own.by_process, &totals),
                touched_by: own.touchers(share),
                computes: result.map(|it| program.path(*it.0)),
                blame: has_flow.then(|| share(sums[id as usize])),
                exclusive: has_flow.then(|| share(exclusive[id as usize])),
                spread: spread(&blamed[id as usize], &totals).filter(|_| has_flow),
            });
        }
        Ok(report)
    }

    /// A row's blame set, sampled or not, without the lines of libraries. Nothing if there is no such row.
    pub fn lines(&mut self, row: u32) -> Vec<Line<'_>> {
        let program = &self.binaries.program;
        let sets = ((row as usize) < program.rows.len())
            .then(|| self.sets.get_or_insert_with(|| Sets::new(program)));
        let lines = sets.into_iter().flat_map(|sets| sets.of(program, row));
        lines.map(|(file, line)| Line { file: &program.files[file as usize], line }).collect()
    }

    /// The lines of the focus's blame set, or those that touch a row with none, or else the sampled
    /// ones of its function. Each has the
    /// weight of the focus's samples that ran it or a call in it.
    pub fn marks(
        &mut self,
        trace: &Trace,
        weighed: &Weighed,
        focus: Focus,
    ) -> Result<BTreeMap<(String, u32), u64>> {
        let is_touched = focus.variable.is_some_and(|row| !self.has_blame_set(row));
        let set = focus.variable.map(|row| self.lines(row)).unwrap_or_default();
        let mut marks: BTreeMap<_, _> =
            set.into_iter().map(|it| ((it.file.to_owned(), it.line), 0)).collect();
        for (sites, count) in self.stacks(trace, weighed, focus.variable)? {
            let is_shown =
                |site: &&Site| focus.variable.is_some() || Some(name_of(site)) == focus.function;
            let sites = if is_touched { Vec::from_iter(toucher(&sites)) } else { sites };
            let lines = sites.into_iter().filter(|it| it.line > 0).filter(is_shown);
            for line in lines.map(|it| (tidy(it.file.as_ref()), it.line)).collect::<FxHashSet<_>>()
            {
                if focus.variable.is_none() || is_touched || marks.contains_key(&line) {
                    *marks.entry(line).or_default() += count;
                }
            }
        }
        Ok(marks)
    }
}

fn spread(blamed: &FxHashMap<u32, u64>, totals: &BTreeMap<u32, u64>) -> Option<Spread> {
    let shares = totals.iter().map(|(process, total)| {
        (blamed.get(process).copied().unwrap_or(0) as f64 / *total as f64, *process)
    });
    let (min, min_process) = shares.clone().min_by(|a, b| a.0.total_cmp(&b.0))?;
    let (max, max_process) = shares.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (totals.len() > 1).then_some(Spread { min, min_process, max, max_process })
}
