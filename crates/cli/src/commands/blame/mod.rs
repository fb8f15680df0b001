//! `weftline blame`.

mod data;
mod text;
mod wall_clock;

use std::cell::RefCell;
use std::io::{self, Write};

use anyhow::{Context, Result, bail, ensure};
use serde::ser::SerializeSeq;
use serde::{Serialize, Serializer};
use weftline_analysis::samples::FunctionRow;
use weftline_blame::{Blamer, Buffer, Counted, Counting, Focus, Line, Report, Variable};
use weftline_store::Comm;

use crate::selection::{self, Chosen};
use crate::terminal::{self, printable, say};
use crate::{comm, traces};

#[derive(clap::Args)]
pub struct Args {
    /// Print everything as one JSON value
    #[arg(long)]
    json: bool,
    /// Show functions in place of variables
    #[arg(long)]
    code: bool,
    /// Show all of the threads' time by function, with waits, sleeps and I/O under their callers
    #[arg(long, conflicts_with_all = ["critical_path", "variable", "function"])]
    wall_clock: bool,
    /// Count only the samples on the critical path
    #[arg(long)]
    critical_path: bool,
    /// Show a variable's blame set and functions; write CONTEXT:NAME where several have the name
    #[arg(long, value_name = "NAME")]
    variable: Option<String>,
    /// Show the variables that a function's samples are charged to
    #[arg(long, value_name = "NAME", conflicts_with_all = ["variable", "code"])]
    function: Option<String>,
    /// How many rows to print
    #[arg(long, value_name = "N", default_value_t = 30)]
    top: usize,
    #[command(flatten)]
    selection: selection::Args,
    #[command(flatten)]
    comm: comm::Args,
}

#[derive(Serialize)]
struct Json<'a> {
    samples: u64,
    idle_samples: u64,
    unattributed_samples: u64,
    outside_samples: u64,
    access_samples: u64,
    unnamed_access_samples: u64,
    rate_hz: Option<f64>,
    clocks: Vec<&'a String>,
    variables: Rows<'a>,
    functions: Vec<Function<'a>>,
    buffers: &'a [Buffer],
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    file: &'a str,
    line: u32,
    #[serde(rename = "self")]
    own: u64,
    inclusive: u64,
}

impl<'a> From<&'a FunctionRow> for Function<'a> {
    fn from(
        &FunctionRow { ref name, ref file, line, own, inclusive, .. }: &'a FunctionRow,
    ) -> Self {
        Self { name, file, line, own, inclusive }
    }
}

/// Each row's lines are worked out as it is printed, since there may be millions in all.
struct Rows<'a>(&'a [Variable], RefCell<Blamer>);

impl Serialize for Rows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Row<'a> {
            #[serde(flatten)]
            variable: &'a Variable,
            lines: Vec<Line<'a>>,
        }
        let (mut list, mut blamer) =
            (serializer.serialize_seq(Some(self.0.len()))?, self.1.borrow_mut());
        for variable in self.0 {
            list.serialize_element(&Row { variable, lines: blamer.lines(variable.id) })?;
        }
        list.end()
    }
}

/// Of several with the name, the most blamed.
fn find_variable<'a>(report: &'a Report, name: &str) -> Result<&'a Variable> {
    let is_named =
        |it: &&Variable| it.name == name || format!("{}:{}", it.context, it.name) == name;
    let weight = |it: &Variable| it.blame.unwrap_or(0.0).max(it.access);
    let found =
        report.variables.iter().filter(is_named).max_by(|a, b| weight(a).total_cmp(&weight(b)));
    found.with_context(|| {
        format!("no variable is named {name:?}; `weftline blame --json` lists them all")
    })
}

/// A name needs no namespace and no parameters.
fn find_function(report: &Report, name: &str) -> Result<String> {
    let is_named = |it: &&FunctionRow| {
        let short = it.name.split('(').next().unwrap_or_default();
        it.name == name
            || short
                .strip_suffix(name)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with([':', ' ']))
    };
    match report.profile.functions.iter().filter(is_named).max_by_key(|it| it.inclusive) {
        Some(found) => Ok(found.name.clone()),
        None => bail!("no sampled function is named {name:?}; `weftline blame --code` lists them"),
    }
}

pub fn run(args: Args) -> Result<()> {
    args.comm.read(&args.selection, |chosen, comm| match args.wall_clock {
        true => wall_clock::show(&args, &chosen, comm),
        false => blame(&args, chosen, comm),
    })
}

fn blame(args: &Args, chosen: Chosen, comm: &dyn Comm) -> Result<()> {
    let Chosen { path, trace, .. } = &chosen;
    let sampling = trace.run().sampling.as_ref();
    ensure!(
        sampling.is_some() || trace.has_samples(),
        "{} has no samples; `weftline run --sample` takes them even where perf events are denied",
        path.display()
    );
    let is_code_only = args.code && !args.json && args.variable.is_none();
    let counting = match (args.critical_path, is_code_only) {
        (true, _) => Counting::CriticalPath,
        (false, true) => Counting::Samples,
        (false, false) => Counting::WithBuffers,
    };
    let counted =
        chosen.ask(|trace, filter| Counted::collectively(trace, filter, counting, comm))?;
    let Some(counted) = counted else { return Ok(()) };
    let mut blamer =
        if is_code_only { Blamer::of_code() } else { chosen.ask(|trace, _| Blamer::new(trace))? };
    let weighed = chosen.ask(|trace, _| blamer.weigh(trace, counted))?;
    let mut report = blamer.report(trace, &weighed, Focus::default())?;
    // Most programs were not built for their variables, and nothing is wrong with that.
    let has_blame = report.variables.iter().any(|it| it.blame.is_some());
    match has_blame {
        false => blamer.notes().iter().for_each(|note| say!("{}", printable(note))),
        true => blamer.notes().iter().for_each(|note| traces::warn_in(path, note)),
    }
    let variable =
        args.variable.as_ref().map(|name| find_variable(&report, name).cloned()).transpose()?;
    let function = args.function.as_ref().map(|name| find_function(&report, name)).transpose()?;
    let focus =
        Focus { function: function.as_deref(), variable: variable.as_ref().map(|it| it.id) };
    if function.is_some() || variable.is_some() {
        report = blamer.report(trace, &weighed, focus)?;
    }

    let out = &mut terminal::stdout();
    if args.json {
        let (unit, profile) = (report.unit, report.unit.profile(report.profile));
        let json = Json {
            samples: unit.samples(report.samples),
            idle_samples: unit.samples(report.idle_samples),
            unattributed_samples: unit.samples(report.unattributed_samples),
            outside_samples: unit.samples(report.outside_samples),
            access_samples: unit.samples(report.access_samples),
            unnamed_access_samples: unit.samples(report.unnamed_access_samples),
            rate_hz: sampling.map(|it| it.hertz()),
            clocks: sampling.iter().flat_map(|it| &it.clocks).collect(),
            functions: profile.functions.iter().map(Function::from).collect(),
            buffers: &weighed.buffers,
            notes: blamer.notes().to_vec(),
            variables: Rows(&report.variables, RefCell::new(blamer)),
        };
        serde_json::to_writer(&mut *out, &json).map_err(io::Error::from)?;
        writeln!(out)?;
        return Ok(out.flush()?);
    }
    text::heading(out, &report, sampling, args.critical_path)?;
    if let Some(variable) = &variable {
        let (marks, is_set) =
            (blamer.marks(trace, &weighed, focus)?, blamer.has_blame_set(variable.id));
        text::lines(out, variable, is_set, &marks, report.samples)?;
    }
    if args.code || variable.is_some() || report.variables.is_empty() {
        text::code(out, &report, args.top)?;
    } else {
        if let Some(function) = focus.function {
            writeln!(out, "The samples in {}:", printable(function))?;
        }
        data::table(out, &report, args.top)?;
        if has_blame {
            text::variables(out, &report, focus.function, args.top)?;
            writeln!(
                out,
                "--variable NAME shows one's lines and functions, and --code all functions."
            )?;
        } else {
            text::code(out, &report, args.top)?;
        }
        text::buffers(out, &weighed.buffers, args.top)?;
    }
    Ok(out.flush()?)
}
