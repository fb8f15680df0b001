//! Measures Weftline against peers and floors in the same run. `docs/reference/performance.md` has
//! the method. Run it through `scripts/bench`.

mod bench;
mod blame;
mod chrome;
mod clocks;
mod cluster;
mod endurance;
mod explain;
mod functions;
mod mpi;
mod openmp;
mod otf2;
mod places;
mod python;
mod report;
mod safety;
mod samples;
mod search;
mod spans;
mod store;
mod tasks;
mod tokio;
mod tuning;
mod viewer;
mod waits;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::bench::Bench;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Group {
    /// Enter and leave against the clock and libotf2, and the recorder's memory
    Spans,
    /// An 8-byte round trip against EZTrace
    PingPong,
    /// An MPI call with its call path, against one with only its site
    Paths,
    /// The whole run of LAMMPS and of HPC Challenge, or of --program
    Program,
    /// Locks, I/O and hand-overs in a loop, and the whole runs of programs with threads and processes
    Waits,
    /// The default samples' cost and size, and their shares against perf's and py-spy's
    Samples,
    /// File size, building 10^8 events, and the first screen
    Store,
    /// Tasks through the API: their cost, their bytes, and the summary of 10^7
    Tasks,
    /// OpenMP's tasks against a bare run, an empty tool and EZTrace
    Openmp,
    /// GCC's OpenMP tasks against a bare run, and its regions against EZTrace
    Gomp,
    /// tokio's tasks against tracing-chrome and console-subscriber
    Tokio,
    /// Importing 10^8 events of OTF2, against otf2-print, libotf2's reader and Pipit
    Otf2,
    /// Importing 4 GB of Chrome's JSON, against reading it and against a tenth of it
    Chrome,
    /// Spans from Python against VizTracer, and 10^7 spans as a table
    Python,
    /// The viewer on 10^9 events and on 10,000 rows, and against speedscope
    Viewer,
    /// `explain` on 10^8 events, against a tenth of them
    Explain,
    /// Sampling against perf, and `blame` against compiling, of --build and --program if both are given
    Blame,
    /// A region that a scope leaves out, against one that is recorded
    Scope,
    /// X10's probes against a bare run, and instrumenting --x10-tree
    X10,
    /// An empty policy against a clock read
    Policy,
    /// The default strategy against Optuna and SciPy
    Search,
    /// The examples that tune themselves, or --example, against a sweep and their own values
    Tuning,
    /// What tuning costs programs that are already well tuned; give it 50 rounds
    SafeTuning,
    /// Correcting a clock that is off and drifts, over a minute
    Clocks,
    /// Merging on two ranks against one, and what 4, 8 and 16 ranks send
    Teams,
    /// Opening and explaining a run of 100,000 ranks
    ManyRanks,
    /// What outlives 1,000 kills, and full disks
    Kills,
    /// Ten minutes at 5 million events a second
    LongRun,
}

#[derive(Parser)]
struct Args {
    /// The binary to measure
    #[arg(long)]
    weftline: PathBuf,
    /// A Python that has the `weftline` package, VizTracer, Optuna and SciPy
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// The folder of the npm package `speedscope`
    #[arg(long)]
    speedscope: Option<PathBuf>,
    /// How often each comparison is repeated
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// A command with its launcher and absolute paths, such as "mpiexec -n 8 /path/lulesh"
    #[arg(long)]
    program: Option<String>,
    /// A compiler's command with absolute paths, which makes --program in the current folder
    #[arg(long)]
    build: Option<String>,
    /// A checkout of X10's compiler, with an absolute path
    #[arg(long)]
    x10_tree: Option<PathBuf>,
    /// A part of the name of the only example to tune
    #[arg(long)]
    example: Option<String>,
    /// What `cargo bench` passes
    #[arg(long, hide = true)]
    bench: bool,
    /// What to measure [default: all]
    groups: Vec<Group>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let bench = Bench::new(&args.weftline, args.rounds.into())?;
    println!("Medians of {} interleaved rounds, with their quartiles.", args.rounds);
    for group in if args.groups.is_empty() { Group::value_variants() } else { &args.groups } {
        match group {
            Group::Spans => spans::run(&bench),
            Group::PingPong => mpi::ping_pong(&bench),
            Group::Paths => mpi::call_paths(&bench),
            Group::Program => mpi::whole_programs(&bench, args.program.as_deref()),
            Group::Samples => samples::run(&bench),
            Group::Waits => waits::run(&bench),
            Group::Store => store::run(&bench),
            Group::Tasks => tasks::run(&bench),
            Group::Openmp => openmp::run(&bench),
            Group::Gomp => openmp::run_gcc(&bench),
            Group::Tokio => tokio::run(&bench),
            Group::Otf2 => otf2::run(&bench),
            Group::Chrome => chrome::run(&bench),
            Group::Python => python::run(&bench, &args.python),
            Group::Viewer => viewer::run(&bench, args.speedscope.as_deref()),
            Group::Explain => explain::run(&bench),
            Group::Blame => blame::run(&bench, args.build.as_deref(), args.program.as_deref()),
            Group::Scope => places::scope(&bench),
            Group::X10 => places::x10(&bench, args.x10_tree.as_deref()),
            Group::Policy => tuning::triggers(&bench),
            Group::Search => search::run(&args.python),
            Group::Tuning => tuning::run(&bench, args.example.as_deref()),
            Group::SafeTuning => safety::run(&bench, &args.python),
            Group::Clocks => clocks::run(&bench),
            Group::Teams => cluster::teams(&bench),
            Group::ManyRanks => cluster::many_ranks(&bench),
            Group::Kills => endurance::kills(&bench),
            Group::LongRun => endurance::long_run(&bench),
        }?;
    }
    Ok(())
}
