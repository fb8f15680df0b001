//! Samples by function and by call path.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use serde::Serialize;
use weftline_model::Site;

/// The samples of one function, inlined or not.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FunctionRow {
    /// Its name, or where that is not known its module's.
    pub name: String,
    /// The file of its most sampled line.
    pub file: String,
    /// That line.
    pub line: u32,
    /// Those in its own code.
    #[serde(rename = "self")]
    pub own: u64,
    /// Those with it anywhere in their stacks.
    pub inclusive: u64,
}

/// The code profile.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// The most own samples first.
    pub functions: Vec<FunctionRow>,
    /// Each call path after its parent: the parent's place, the function's, its own samples and all.
    /// The first is the root, and has no function.
    pub paths: Vec<(usize, usize, u64, u64)>,
}

pub fn name_of(site: &Site) -> &str {
    match (site.function.as_str(), site.module.rsplit('/').next()) {
        ("", Some("") | None) => "(unknown)",
        ("", Some(module)) => module,
        (function, _) => function,
    }
}

impl Profile {
    /// From stacks, the innermost frame first, each with its samples.
    pub(crate) fn of<'a>(stacks: impl Iterator<Item = (Vec<&'a Site>, u64)>) -> Self {
        let (mut numbers, mut children) = (FxHashMap::default(), FxHashMap::default());
        let (mut rows, mut paths) = (Vec::<(FunctionRow, usize)>::new(), vec![(0, 0, 0, 0)]);
        let mut lines = FxHashMap::<_, u64>::default();
        for (stack, (sites, count)) in (1..).zip(stacks) {
            let mut path = 0;
            paths[0].3 += count;
            for site in sites.into_iter().rev() {
                let function = *numbers.entry(name_of(site)).or_insert_with_key(|name| {
                    rows.push((FunctionRow { name: (*name).into(), ..FunctionRow::default() }, 0));
                    rows.len() - 1
                });
                // A function that calls itself counts once.
                let (row, seen_in) = &mut rows[function];
                row.inclusive += if std::mem::replace(seen_in, stack) == stack { 0 } else { count };
                *lines.entry((function, site.file.as_str(), site.line)).or_default() += count;
                path = *children.entry((path, function)).or_insert_with(|| {
                    paths.push((path, function, 0, 0));
                    paths.len() - 1
                });
                paths[path].3 += count;
            }
            paths[path].2 += count;
            rows[paths[path].1].0.own += count;
        }
        let mut lines = Vec::from_iter(lines);
        lines.sort_unstable_by_key(|&(line, count)| (count, line));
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
}
