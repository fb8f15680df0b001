//! `weftline run`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;

use crate::output::{self, Output};
use crate::record::counters::{DEFAULT_PERIOD, PERIODS, Plan, parse_event};
use crate::record::{self, Options, Recorded, Sampling};
use crate::units::{parse_size, parse_time};
use crate::{policy_file, user_file};

#[derive(clap::Args)]
pub struct Args {
    /// The trace to write [default: the program's name and the batch job's id; overwrites nothing]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The folder to keep the spool in while the command runs [default: the trace's]
    #[arg(long, value_name = "DIR")]
    spool: Option<PathBuf>,
    /// Leave the spool for `weftline merge`, to spare the allocation
    #[arg(long)]
    no_merge: bool,
    /// Stop saving events when a host's spool is this large, such as 500M, and count the rest
    #[arg(long, value_name = "BYTES", value_parser = parse_size)]
    max_size: Option<u64>,
    /// Record only what the rules in this file choose
    #[arg(long, value_name = "FILE")]
    scope: Option<PathBuf>,
    /// Tune the program's OpenMP regions while it runs, as this TOML file says
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Keep only running statistics, in constant memory, and no timeline
    #[arg(long)]
    profile: bool,
    /// Sample call stacks five times as often as by default, even where perf events are denied
    #[arg(long, conflicts_with = "profile")]
    sample: bool,
    /// Take no samples of call stacks
    #[arg(long, conflicts_with = "sample")]
    no_sample: bool,
    /// Sample CPU, memory, I/O, network, power, temperature and hardware counters
    #[arg(long)]
    counters: bool,
    /// The time between those samples; implies --counters [default: 100ms]
    #[arg(long, value_name = "TIME", value_parser = parse_period)]
    counter_period: Option<Duration>,
    /// Count perf events for each region, such as cycles,instructions; slows each enter and leave
    #[arg(long, value_name = "EVENTS", value_delimiter = ',', value_parser = parse_event)]
    region_counters: Vec<u64>,
    /// Leave GCC's OpenMP runtime alone, and do not record its work
    #[arg(long)]
    no_omp_swap: bool,
    /// Vouch that every MPI rank is recorded, so that clocks are measured with no shared file system
    #[arg(long)]
    all_ranks: bool,
    /// The command to record
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

fn parse_period(text: &str) -> Result<Duration, String> {
    let period = parse_time(text).map(Duration::from_nanos).ok();
    period
        .filter(|period| PERIODS.contains(period))
        .ok_or_else(|| "write a time from 1ms to 1h, with its unit, such as 250ms or 2s".to_owned())
}

pub fn run(args: Args) -> Result<ExitCode> {
    let period = args.counter_period.or(args.counters.then_some(DEFAULT_PERIOD));
    let options = Options {
        output: Output::for_command(args.output, &args.command)?,
        command: args.command,
        keeps_streams: false,
        spool: args.spool,
        merge: !args.no_merge,
        max_size: args.max_size,
        profile: args.profile,
        sampling: match (args.sample, args.no_sample) {
            (true, _) => Sampling::Inside,
            (_, true) => Sampling::Off,
            _ => Sampling::Outside,
        },
        scope: args.scope.as_deref().map(user_file::scope).transpose()?.map(|(_, text)| text),
        policy: args.policy.as_deref().map(policy_file::read).transpose()?,
        all_ranks: args.all_ranks,
        gomp: !args.no_omp_swap,
        counters: Plan::new(period, args.region_counters.iter().fold(0, |set, one| set | one)),
    };
    let Recorded { status, .. } = record::record(&options, output::build);
    Ok(ExitCode::from(match status {
        Ok(status) => record::end_like(status),
        Err(error) => record::cannot_run(&options.command[0], &error),
    }))
}
