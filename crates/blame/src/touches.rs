//! Gives the paths that samples touch their rows, and sums those samples.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use weftline_analysis::samples::{is_own, name_of};
use weftline_model::Site;

use crate::access::Path;
use crate::binaries::Binaries;
use crate::ir::debug::tidy;
use crate::program::{Program, Row};

/// A row names so many of the lines that touch it.
const MAX_PLACES: usize = 10;

/// What one stack's samples waited for.
pub struct Touch {
    pub writes: bool,
    /// Its row under each of its names, and those above them, in order. Empty if it has no name.
    pub rows: Vec<u32>,
    /// Its row under the outermost caller's name.
    pub own: Option<u32>,
}

/// Finds the row of a path, or adds one.
#[derive(Default)]
pub struct RowIndex {
    /// By parent or else context, and by name.
    known: FxHashMap<(Option<u32>, String, String), u32>,
    /// The rows of binaries with no IR, whose blame is not known.
    pub without_flow: FxHashSet<u32>,
}

impl RowIndex {
    pub fn new(program: &Program) -> Self {
        let key = |row: &Row| (row.parent, row.context.clone(), row.name.clone());
        let known =
            (0..program.rows.len() as u32).rev().map(|id| (key(&program.rows[id as usize]), id));
        Self { known: known.collect(), without_flow: FxHashSet::default() }
    }

    fn row(&mut self, path: Path, has_flow: bool, rows: &mut Vec<Row>) -> Option<u32> {
        let Path { context, is_parameter, steps } = path;
        steps.into_iter().fold(None, |parent, step| {
            let key = (parent, context.clone(), step.name.clone());
            let id = *self.known.entry(key).or_insert_with(|| {
                let (name, kind, context) = (step.name, step.kind, context.clone());
                self.without_flow.extend((!has_flow).then_some(rows.len() as u32));
                rows.push(Row {
                    parent,
                    name,
                    arrays: step.arrays,
                    kind,
                    context,
                    is_parameter,
                    ..Row::default()
                });
                rows.len() as u32 - 1
            });
            // The IR's rows keep their names.
            if self.without_flow.contains(&id) {
                rows[id as usize].arrays = rows[id as usize].arrays.max(step.arrays);
            }
            Some(id)
        })
    }

    /// `None` if samples with these frames did not wait for memory.
    pub fn touch(&mut self, binaries: &mut Binaries, sites: &[&Site]) -> Option<Touch> {
        let access = binaries.accesses.of(sites)?;
        let (mut rows, mut own) = (Vec::new(), None);
        for (path, module) in access.paths {
            let has_flow = binaries.numbers.contains_key(module);
            own = self.row(path, has_flow, &mut binaries.program.rows);
            rows.extend(own.into_iter().flat_map(|it| binaries.program.lineage(it)));
        }
        Some(Touch { writes: access.writes, rows: crate::sorted(rows), own })
    }
}

/// A line that touches a row's memory.
#[derive(Clone, Debug, Serialize)]
pub struct Toucher {
    /// Its function.
    pub function: String,
    /// Its file.
    pub file: String,
    /// Its number.
    pub line: u32,
    /// The share of all samples that it spends on that.
    pub access: f64,
}

/// The weights of the samples that touch one row.
#[derive(Clone, Default)]
pub struct Sums<'a> {
    pub by_process: FxHashMap<u32, u64>,
    pub writes: u64,
    /// Those that have it for their own row.
    pub own: u64,
    /// By function, file and line.
    places: BTreeMap<(&'a str, &'a str, u32), u64>,
    /// By the row that they compute.
    pub results: BTreeMap<u32, u64>,
}

/// The frame in which the program's author would look for an access.
pub fn toucher<'a>(sites: &[&'a Site]) -> Option<&'a Site> {
    sites.iter().find(|it| is_own(it)).or(sites.first()).copied()
}

impl<'a> Sums<'a> {
    pub fn add(&mut self, touch: &Touch, site: &'a Site, counts: &BTreeMap<u32, u64>) {
        let count: u64 = counts.values().sum();
        counts
            .iter()
            .for_each(|(process, count)| *self.by_process.entry(*process).or_default() += count);
        self.writes += u64::from(touch.writes) * count;
        *self.places.entry((name_of(site), &site.file, site.line)).or_default() += count;
    }

    pub fn total(&self) -> u64 {
        self.by_process.values().sum()
    }

    /// The costliest first.
    pub fn touchers(&self, share: impl Fn(u64) -> f64) -> Vec<Toucher> {
        let mut places = Vec::from_iter(&self.places);
        places.sort_by_key(|it| std::cmp::Reverse(it.1));
        let toucher = |(&(function, file, line), &count): (&(&str, &str, u32), &u64)| Toucher {
            function: function.into(),
            file: tidy(file.as_ref()),
            line,
            access: share(count),
        };
        places.into_iter().take(MAX_PLACES).map(toucher).collect()
    }
}
