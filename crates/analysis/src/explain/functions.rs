//! Names the function to open: the innermost of the program's own that holds most of an excess.

use std::borrow::Cow;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use weftline_model::{LabelId, Site, Stack, StackId, TrackKind};
use weftline_store::{Result, Trace};

use super::activities::{CodeRegion, path_of, region_of};
use super::evidence::Weights;
use crate::samples::{frames, is_own, name_of};
use crate::units::place;

/// Fewer samples name no function.
const LEAST_SAMPLES: u64 = 3;
/// Another function is named too if it holds this share of the excess.
const NOTABLE: f64 = 0.15;

/// A function, by its name.
pub type FunctionId = usize;

#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub function: FunctionId,
    pub site: &'a Site,
    is_inlined: bool,
}

/// Where a finding points.
#[derive(Clone, Default)]
pub struct Named {
    /// The way to the function, the outermost first. It ends with the function.
    pub stack: Vec<String>,
    /// Its busiest line.
    pub line: Option<(String, u32)>,
    /// Whether it was mostly seen in samples, and not in sleeps and I/O.
    pub is_sampled: bool,
    /// The other functions with much of the excess.
    pub others: Vec<(FunctionId, String)>,
    /// The function and its caller, if it was seen at work and does not only enclose the code.
    pub seen: Option<(FunctionId, Option<FunctionId>)>,
    /// Its module, if the function has no name.
    pub stripped: Option<String>,
}

impl Named {
    pub fn function(&self) -> &str {
        self.stack.last().map_or("", String::as_str)
    }

    /// Such as ``  `solve` (solve.c:12) and `sweep`, under `main` ``.
    pub fn phrase(&self) -> String {
        let mut phrase = format!("`{}`", short_name(self.function()));
        let line = self.line.iter().map(|(file, line)| place(file, *line));
        phrase.extend(line.filter(|it| !it.is_empty()).map(|place| format!(" ({place})")));
        phrase.extend(self.stripped.as_ref().map(|_| " (its binary has no name for it)"));
        phrase.extend(self.others.iter().map(|(_, name)| format!(" and `{}`", short_name(name))));
        let caller = self
            .stack
            .iter()
            .rev()
            .skip(1)
            .find(|it| *it != "operator()")
            .filter(|_| self.stripped.is_none());
        phrase.extend(caller.map(|name| format!(", under `{}`", short_name(name))));
        phrase
    }
}

/// A name without its parameters and template arguments.
pub fn short_name(name: &str) -> String {
    let (mut short, mut depth) = (String::new(), 0u32);
    for letter in name.chars() {
        let opens = "<(".contains(letter)
            && (depth > 0 || short.ends_with(|it: char| it.is_alphanumeric() || it == '_'))
            && !short.ends_with("operator");
        match letter {
            _ if opens => depth += 1,
            '>' | ')' if depth > 0 => depth -= 1,
            _ if depth == 0 => short.push(letter),
            _ => {}
        }
    }
    short
}

/// The function that the source has, where a compiler made a copy or a part of it into another.
fn source_name(site: &Site) -> Cow<'_, str> {
    const COPIES: [&str; 8] = [
        "._omp_fn.",
        ".omp_outlined",
        ".constprop.",
        ".isra.",
        ".part.",
        ".cold",
        ".lto_priv.",
        " [clone ",
    ];
    let name = site.function.as_str();
    match COPIES.iter().filter_map(|mark| name.find(mark)).min() {
        _ if name.is_empty() => format!("{}+{:#x}", name_of(site), site.address).into(),
        Some(end @ 1..) => name[..end].into(),
        _ => name.into(),
    }
}

/// Whether a frame is only a part of the function around it, or a compiler's own.
fn is_nameless(site: &Site) -> bool {
    const PARTS: [&str; 7] = [
        "<genexpr>",
        "<listcomp>",
        "<dictcomp>",
        "<setcomp>",
        ".omp_outlined.",
        ".omp_task_entry.",
        "{{closure}}",
    ];
    PARTS.iter().any(|part| site.function.contains(part)) || site.function.contains("{closure#")
}

pub struct Functions<'a> {
    trace: &'a Trace,
    /// With a GPU, the function to open is the one that calls PyTorch or cuBLAS.
    has_devices: bool,
    pub names: Vec<String>,
    numbers: FxHashMap<String, FunctionId>,
    paths: FxHashMap<StackId, Rc<[Frame<'a>]>>,
}

impl<'a> Functions<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        Self {
            trace,
            has_devices: trace
                .tracks()
                .is_ok_and(|all| all.iter().any(|it| it.kind == TrackKind::Stream)),
            names: Vec::new(),
            numbers: FxHashMap::default(),
            paths: FxHashMap::default(),
        }
    }

    fn number(&mut self, name: &str) -> FunctionId {
        self.numbers.get(name).copied().unwrap_or_else(|| {
            self.numbers.insert(name.into(), self.names.len());
            self.names.push(name.into());
            self.names.len() - 1
        })
    }

    /// A stack's frames of the program's own, the outermost first.
    pub fn path(&mut self, stack: StackId) -> Result<Rc<[Frame<'a>]>> {
        if let Some(known) = self.paths.get(&stack) {
            return Ok(known.clone());
        }
        let mut sites = frames(self.trace, stack)?;
        let start_up = sites.iter().position(|it| it.function.starts_with("__libc_start"));
        sites.truncate(start_up.unwrap_or(usize::MAX));
        sites.retain(|site| is_own(site));
        if self.has_devices && !sites.iter().all(|site| site.is_device_library()) {
            sites.retain(|site| !site.is_device_library());
        }
        // A closure stands for itself only where it is all that the program has in the stack.
        if !sites.iter().all(|site| is_nameless(site)) {
            sites.retain(|site| !is_nameless(site));
        }
        let mut path = Vec::<Frame>::new();
        for site in sites.into_iter().rev() {
            let function = self.number(&source_name(site));
            let caller = path.pop_if(|it| it.function == function).or(path.last().copied());
            let is_inlined = caller.is_some_and(|it| {
                let is_within = (it.site.address, &it.site.module) == (site.address, &site.module);
                it.function != function && is_within && site.address != 0 && site.has_binary()
            });
            path.push(Frame { function, site, is_inlined });
        }
        Ok(self.paths.entry(stack).or_insert(path.into()).clone())
    }

    /// Whether a stack has a function that goes by this name, with or without its parameters.
    pub fn calls(&self, stack: StackId, name: &str) -> Result<bool> {
        let is_it = |site: &&Site| {
            let own = source_name(site);
            let short = short_name(&own);
            let is_member = short.strip_suffix(name).is_some_and(|it| it.ends_with("::"));
            site.function == name || own == name || short == name || is_member
        };
        Ok(frames(self.trace, stack)?.iter().any(is_it))
    }

    /// The time of the stacks that have one of these functions, under its caller if that is given.
    pub fn time_in(
        &mut self,
        calls: &[(FunctionId, Option<FunctionId>)],
        weights: &Weights,
    ) -> Result<f64> {
        weights.stacks.iter().try_fold(0.0, |sum, (&stack, time)| {
            let path = self.path(stack)?;
            let has = |&(function, caller): &(FunctionId, Option<FunctionId>)| {
                let place = path.iter().rposition(|it| it.function == function);
                place.is_some_and(|it| {
                    caller.is_none() || it == 0 || Some(path[it - 1].function) == caller
                })
            };
            Ok(sum + f64::from(calls.iter().any(has)) * time)
        })
    }

    /// Each function's time with all that it calls, and without.
    fn times(&mut self, weights: &Weights) -> Result<FxHashMap<FunctionId, (f64, f64)>> {
        let (mut times, mut met) = (FxHashMap::<_, (f64, f64)>::default(), FxHashSet::default());
        for (&stack, time) in &weights.stacks {
            let path = self.path(stack)?;
            met.clear();
            for frame in path.iter().filter(|it| met.insert(it.function)) {
                times.entry(frame.function).or_default().0 += time;
            }
            if let Some(frame) = path.last() {
                times.entry(frame.function).or_default().1 += time;
            }
        }
        Ok(times)
    }

    /// Whether a function is on the way to a wait. It then directs the work, and does not do it.
    pub fn directs(&mut self, function: FunctionId) -> Result<bool> {
        for label in (0..self.trace.labels()?.len() as u32).map(LabelId) {
            let region = region_of(self.trace, label)?;
            let waits = region.waits && region.role != weftline_model::Role::Sleep;
            if let Some(stack) = path_of(self.trace, label)?.filter(|_| waits)
                && self.path(stack)?.iter().any(|it| it.function == function)
            {
                return Ok(true);
            }
        }
        Ok(self.names[function] == "main")
    }

    /// Whether a caller was ever seen in another function than this one, the system's aside.
    fn calls_others(&self, caller: &Site, callee: &Site) -> Result<bool> {
        let (stacks, sites) = (self.trace.stacks()?, self.trace.sites()?);
        let site = |stack: &Stack| &sites[stack.site.index()];
        Ok(stacks.iter().any(|it| {
            let is_called =
                it.caller.is_some_and(|it| site(&stacks[it.index()]).function == caller.function);
            is_called && site(it).function != callee.function && !site(it).is_system()
        }))
    }

    /// What the late threads did more of than their peers. `None` if too little was seen.
    pub fn excess(&mut self, late: &Weights, peers: &Weights) -> Result<Option<Named>> {
        if late.samples < LEAST_SAMPLES && late.paused <= late.sampled {
            return Ok(None);
        }
        let (own, theirs) = (self.times(late)?, self.times(peers)?);
        let excess = |function: &FunctionId| {
            let (own, theirs) = (own[function], theirs.get(function).copied().unwrap_or_default());
            (own.0 - theirs.0, own.1 - theirs.1)
        };
        let most = own.keys().map(|it| excess(it).0).fold(0.0, f64::max);
        let holds_most = |function: &FunctionId| excess(function).0 > most / 2.0;
        let mut stacks = Vec::from_iter(late.stacks.iter().map(|it| (*it.1, *it.0)));
        stacks.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let paths = stacks.iter().map(|it| self.path(it.1)).collect::<Result<Vec<_>>>()?;
        // The stack that goes deepest among those functions, and of such stacks the heaviest.
        let depth = |path: &[Frame]| path.iter().filter(|it| holds_most(&it.function)).count();
        let Some(path) = paths.iter().rev().max_by_key(|path| depth(path)) else { return Ok(None) };
        let last = |is_named: bool| {
            let is_it =
                |it: &Frame| holds_most(&it.function) && it.site.function.is_empty() != is_named;
            path.iter().rposition(is_it)
        };
        let Some(mut place) = last(true).or(last(false)) else { return Ok(None) };
        // A helper that is inlined into a function which does nothing else goes by that one's name.
        while path[place].is_inlined
            && own[&path[place].function].0 > 0.9 * own[&path[place - 1].function].0
            && !["omp_", "operator()"].iter().any(|it| path[place - 1].site.function.contains(it))
            && !self.directs(path[place - 1].function)?
            && !self.calls_others(path[place - 1].site, path[place].site)?
        {
            place -= 1;
        }
        let Frame { function, site, .. } = path[place];

        let mut lines = std::collections::BTreeMap::<_, f64>::new();
        for (path, (time, _)) in paths.iter().zip(&stacks) {
            if let Some(Frame { site, .. }) = path.iter().rfind(|it| it.function == function) {
                *lines.entry((&site.file, site.line)).or_default() += time;
            }
        }
        let line = lines.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0);
        let line = line.filter(|it| it.1 > 0);
        let is_named = |it: &FunctionId| !self.names[*it].contains("+0x");
        let is_other = |it: &FunctionId| !holds_most(it) && is_named(it);
        let mut others = Vec::from_iter(own.keys().copied().filter(is_other));
        // What the function calls is named with it.
        let mut beside = FxHashMap::<_, f64>::default();
        for (path, (time, _)) in paths.iter().zip(&stacks) {
            if let Some(last) =
                path.last().filter(|_| path.iter().all(|it| it.function != function))
            {
                *beside.entry(last.function).or_default() += time;
            }
        }
        let apart = |it: &FunctionId| excess(it).1 - own[it].1 + beside.get(it).unwrap_or(&0.0);
        others.retain(|it| apart(it) > NOTABLE * most);
        others.sort_by(|a, b| excess(b).1.total_cmp(&excess(a).1).then(a.cmp(b)));
        Ok(Some(Named {
            stack: self.names_of(&path[..=place]),
            line: line.map(|(file, line)| (file.clone(), line)),
            others: others.iter().take(2).map(|it| (*it, self.names[*it].clone())).collect(),
            is_sampled: late.sampled > late.paused,
            seen: Some((function, place.checked_sub(1).map(|it| path[it].function))),
            stripped: site.function.is_empty().then(|| site.module.clone()),
        }))
    }

    fn names_of(&self, path: &[Frame]) -> Vec<String> {
        path.iter().map(|it| self.names[it.function].clone()).collect()
    }

    /// The innermost function that the calls at both ends of a code region lie in.
    pub fn enclosing(&mut self, code_region: CodeRegion) -> Result<Named> {
        let labels = match code_region {
            CodeRegion::Span(label) => [Some(label), None],
            CodeRegion::Gap(after, before) => [before, after],
            CodeRegion::Idle => [None; 2],
        };
        let (mut paths, mut sites) = (Vec::new(), Vec::new());
        for label in labels.into_iter().flatten() {
            let path = path_of(self.trace, label)?.map(|stack| self.path(stack)).transpose()?;
            paths.extend(path.filter(|it| !it.is_empty()));
            let site = self.trace.labels()?[label.index()].site;
            sites.extend(
                site.map(|site| Result::Ok(&self.trace.sites()?[site.index()])).transpose()?,
            );
        }
        let stack = match &paths[..] {
            [] => {
                let site = sites.into_iter().find(|it| !it.function.is_empty());
                Vec::from_iter(site.map(|site| source_name(site).into_owned()))
            }
            [one, .., other] if one[0].function == other[0].function => {
                let pairs = || one.iter().zip(other.iter());
                let common = pairs().take_while(|(a, b)| a.function == b.function).count();
                let apart = pairs().position(|(a, b)| a.site.address != b.site.address);
                self.names_of(&one[..apart.map_or(common, |it| common.min(it + 1))])
            }
            [one, ..] => self.names_of(one),
        };
        Ok(Named { stack, ..Named::default() })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_short_name_has_no_parameters() {
        for (name, expected) in [
            ("Grid<std::pair<int, int>>::relax(double (*)(int))", "Grid::relax"),
            ("(anonymous namespace)::step(int)", "(anonymous namespace)::step"),
            ("Less::operator()(int)", "Less::operator()(int)"),
            ("<module>", "<module>"),
        ] {
            assert_eq!(super::short_name(name), expected);
        }
    }
}
