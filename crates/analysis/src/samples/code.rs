//! Weights by function and by call path.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use weftline_model::Site;

use super::name_of;
use crate::Part;

/// A level of a call path.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// What it is called.
    pub name: &'a str,
    /// `None` for a function. Otherwise it is a wait or a remainder, and this is what its time is.
    pub part: Option<Part>,
    /// Where it is in the code.
    pub site: Option<&'a Site>,
}

impl Frame<'_> {
    /// The outermost frame of wall-clock time that has no whole stack.
    pub const NO_STACK: Self = Self { name: "(no stack)", part: None, site: None };
}

impl<'a> From<&'a Site> for Frame<'a> {
    fn from(site: &'a Site) -> Self {
        Self { name: name_of(site), part: None, site: Some(site) }
    }
}

/// The weight of one function, inlined or not.
#[derive(Clone, Debug, Default)]
pub struct FunctionRow {
    /// Its name, or where that is not known its module's.
    pub name: String,
    /// That of its [`Frame`].
    pub part: Option<Part>,
    /// The file of its heaviest line.
    pub file: String,
    /// That line.
    pub line: u32,
    /// That of its own code.
    pub own: u64,
    /// That of the stacks that have it anywhere.
    pub inclusive: u64,
}

/// The code profile.
#[derive(Clone, Debug, Default)]
pub struct CodeProfile {
    /// The most own weight first.
    pub functions: Vec<FunctionRow>,
    /// Each call path after its parent: the parent's place, the function's, its own weight and all.
    /// The first is the root, and has no function.
    pub paths: Vec<(usize, usize, u64, u64)>,
}

fn add(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}

impl CodeProfile {
    /// From stacks, the innermost frame first, each with its weight. None may be empty.
    pub fn of<'a, F: Into<Frame<'a>>>(stacks: impl IntoIterator<Item = (Vec<F>, u64)>) -> Self {
        let (mut numbers, mut children) = (FxHashMap::default(), FxHashMap::default());
        let (mut rows, mut paths) = (Vec::<(FunctionRow, usize)>::new(), vec![(0, 0, 0, 0)]);
        let mut lines = FxHashMap::<_, u64>::default();
        for (stack, (frames, weight)) in (1..).zip(stacks) {
            let mut path = 0;
            add(&mut paths[0].3, weight);
            for Frame { name, part, site } in frames.into_iter().rev().map(F::into) {
                let function = *numbers.entry((name, part)).or_insert_with(|| {
                    rows.push((FunctionRow { name: name.into(), part, ..Default::default() }, 0));
                    rows.len() - 1
                });
                // A run of frames that are known only by their module is one.
                let is_nameless = site.is_some_and(|it| it.function.is_empty());
                if is_nameless && path > 0 && paths[path].1 == function {
                    continue;
                }
                // A function that calls itself counts once.
                let (row, seen_in) = &mut rows[function];
                if std::mem::replace(seen_in, stack) != stack {
                    add(&mut row.inclusive, weight);
                }
                if let Some(site) = site {
                    add(
                        lines.entry((function, site.file.as_str(), site.line)).or_default(),
                        weight,
                    );
                }
                path = *children.entry((path, function)).or_insert_with(|| {
                    paths.push((path, function, 0, 0));
                    paths.len() - 1
                });
                add(&mut paths[path].3, weight);
            }
            add(&mut paths[path].2, weight);
            add(&mut rows[paths[path].1].0.own, weight);
        }
        let mut lines = Vec::from_iter(lines);
        lines.sort_unstable_by_key(|&(line, weight)| (weight, line));
        for ((function, file, line), _) in lines {
            (rows[function].0.file, rows[function].0.line) = (file.into(), line);
        }
        let mut order: Vec<_> = rows.into_iter().map(|it| it.0).enumerate().collect();
        order.sort_by_key(|(_, row)| Reverse((row.own, row.inclusive)));
        let mut places = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, it)| places[it.0] = place);
        paths.iter_mut().skip(1).for_each(|path| path.1 = places[path.1]);
        Self { functions: order.into_iter().map(|it| it.1).collect(), paths }
    }

    /// The weight of all stacks.
    pub fn total(&self) -> u64 {
        self.paths.first().map_or(0, |root| root.3)
    }

    /// The weight that lies on [`Frame::NO_STACK`].
    pub fn with_no_stack(&self) -> u64 {
        let row = self.functions.iter().find(|it| it.name == Frame::NO_STACK.name);
        row.map_or(0, |it| it.inclusive)
    }

    /// The functions of the path at a place, the innermost first.
    pub fn functions_of(&self, path: usize) -> impl Iterator<Item = &FunctionRow> {
        let chain = std::iter::successors(Some(path), |&it| Some(self.paths[it].0));
        chain.take_while(|&it| it > 0).map(|it| &self.functions[self.paths[it].1])
    }
}
