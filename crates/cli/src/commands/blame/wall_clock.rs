//! `blame --wall-clock`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::Serialize;
use weftline_analysis::Part;
use weftline_analysis::samples::{Cause, CodeProfile, Frame, WallClock, WallStacks, is_own};
use weftline_analysis::units::place;
use weftline_store::{Comm, Trace};

use super::Args;
use super::text::NAME_WIDTH;
use crate::selection::Chosen;
use crate::terminal::{self, clipped, printable, table};
use crate::units::{share, time};

/// A call is shown with this many of its callers, each in at most so many characters.
const CALLERS: usize = 3;
const CALLER_WIDTH: usize = 36;

#[derive(Serialize)]
struct Json<'a> {
    threads_ns: u64,
    no_stack_ns: u64,
    functions: Vec<Function<'a>>,
    stacks: Vec<Stack<'a>>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    state: &'a str,
    file: &'a str,
    line: u32,
    self_ns: u64,
    inclusive_ns: u64,
}

#[derive(Serialize)]
struct Stack<'a> {
    /// The outermost first.
    frames: Vec<&'a str>,
    state: &'a str,
    ns: u64,
}

pub fn show(args: &Args, chosen: &Chosen, comm: &dyn Comm) -> Result<()> {
    ensure!(
        !chosen.trace.run().profile,
        "{} is a profile, and wall-clock time needs a timeline",
        chosen.path.display()
    );
    let spent = chosen.ask(|trace, filter| WallClock::of(trace, &filter.select(trace)?, comm))?;
    let Some(spent) = spent else { return Ok(()) };
    let (profile, out) = (spent.profile(&chosen.trace)?, &mut terminal::stdout());
    if args.json {
        serde_json::to_writer(&mut *out, &json(&profile)).map_err(io::Error::from)?;
        writeln!(out)?;
    } else {
        functions(out, &profile, args.top)?;
        calls(out, &chosen.trace, &spent, profile.total(), args.top)?;
    }
    Ok(out.flush()?)
}

fn json(profile: &CodeProfile) -> Json<'_> {
    let functions = profile.functions.iter().filter(|it| it.name != Frame::NO_STACK.name);
    let functions = functions.map(|it| Function {
        name: &it.name,
        state: it.part.unwrap_or(Part::Work).key(),
        file: &it.file,
        line: it.line,
        self_ns: it.own,
        inclusive_ns: it.inclusive,
    });
    let paths = profile.paths.iter().enumerate().filter(|(_, path)| path.2 > 0);
    let stacks = paths.map(|(place, &(_, function, ns, _))| {
        let mut frames = Vec::from_iter(profile.functions_of(place).map(|it| it.name.as_str()));
        frames.reverse();
        Stack { frames, state: profile.functions[function].part.unwrap_or(Part::Work).key(), ns }
    });
    Json {
        threads_ns: profile.total(),
        no_stack_ns: profile.with_no_stack(),
        functions: functions.collect(),
        stacks: stacks.sorted_by_key(|it| Reverse(it.ns)).collect(),
    }
}

fn functions(out: &mut impl Write, profile: &CodeProfile, top: usize) -> io::Result<()> {
    let (all, lacking) = (profile.total(), profile.with_no_stack());
    let (whole, part) = (time(all), share(lacking, all));
    writeln!(
        out,
        "Shares are of the threads' {whole}. {} of that, or {part}, has no stack.\n",
        time(lacking)
    )?;
    let rows = profile.functions.iter().filter(|it| it.name != Frame::NO_STACK.name).take(top);
    let rows = rows.map(|it| {
        let state = if it.own == 0 { "" } else { it.part.unwrap_or(Part::Work).name() };
        let (name, line) = (clipped(&it.name, NAME_WIDTH), printable(&place(&it.file, it.line)));
        vec![time(it.own), share(it.own, all), time(it.inclusive), state.into(), name, line]
    });
    table(out, &["Self", "Share", "Inclusive", "State", "Function", "Busiest line"], rows, 3..6)
}

/// The innermost of a call's callers in the program's own code, if it has any there.
fn callers(frames: &[Frame]) -> String {
    let own = |it: &&Frame| it.site.is_none_or(is_own);
    let has_own = frames.iter().any(|it| own(&it));
    let mut names =
        frames.iter().filter(|it| own(it) || !has_own).dedup_by(|a, b| a.name == b.name).peekable();
    let line = names.peek().and_then(|it| it.site).map(|it| place(&it.file, it.line));
    let mut names = names.take(CALLERS).map(|it| clipped(it.name, CALLER_WIDTH)).collect_vec();
    if let Some((first, line)) = names.first_mut().zip(line.filter(|it| !it.is_empty())) {
        *first += &format!(" ({})", printable(&line));
    }
    names.join(" ← ")
}

fn calls(
    out: &mut impl Write,
    trace: &Trace,
    time_of: &WallClock,
    all: u64,
    top: usize,
) -> Result<()> {
    let (mut sums, mut stacks) = (BTreeMap::<_, u64>::new(), WallStacks::new(trace, time_of));
    for (&cause, &length) in time_of.spent.iter().filter(|it| matches!(it.0, Cause::Call(_))) {
        if let [Frame { name, part: Some(part), .. }, rest @ ..] = &stacks.frames(cause)?[..] {
            let sum = sums.entry((*part, *name, callers(rest))).or_default();
            *sum = sum.saturating_add(length);
        }
    }
    if sums.is_empty() {
        return Ok(());
    }
    let rows = sums.into_iter().sorted_by_key(|it| Reverse(it.1)).take(top);
    let rows = rows.map(|((part, name, callers), length)| {
        vec![
            time(length),
            share(length, all),
            part.name().into(),
            clipped(name, NAME_WIDTH),
            callers,
        ]
    });
    writeln!(out)?;
    Ok(table(out, &["Time", "Share", "State", "Call", "Called from"], rows, 2..5)?)
}
