//! Works out whether a recording is whole, and what the user should be told.

use std::collections::{BTreeMap, BTreeSet};

use weftline_model::{Misuse, Process, ProcessId, ResourceKind, ResourceUse, Run, Time, Track};
use weftline_spool::marks::flags;
use weftline_spool::read::Spool;

use super::catalogue::{Catalogue, Recorded};
use super::doubts::Doubts;
use super::matching::Matching;
use super::thread::Report;
use weftline_store::{Definitions, MAX_LANES};

/// How many processes a warning names.
const MAX_NAMED: usize = 8;

pub struct Outcome<'a> {
    spool: &'a Spool,
    catalogue: &'a Catalogue<'a>,
    /// For each process, from when its matches are in doubt.
    pub uncertain: Vec<Time>,
    pub doubts: Doubts,
    pub misuse: Misuse,
    pub resources: BTreeMap<(ProcessId, ResourceKind, String), ResourceUse>,
    holes: u64,
    strays: u64,
    too_deep: u64,
}

impl<'a> Outcome<'a> {
    pub fn new(spool: &'a Spool, catalogue: &'a Catalogue) -> Self {
        let uncertain = vec![Time::MAX; catalogue.processes.len()];
        Self {
            spool,
            catalogue,
            uncertain,
            doubts: Doubts::default(),
            misuse: Misuse::default(),
            resources: BTreeMap::new(),
            holes: 0,
            strays: 0,
            too_deep: 0,
        }
    }

    pub fn add_thread(&mut self, report: &Report, definitions: &mut Definitions) {
        let track = &mut definitions.tracks[report.written.track.index()];
        *track = Track { process: track.process, ..report.track.clone() };
        let process = &mut definitions.processes[track.process.index()];
        // Unless they are named, threads carry the first 15 bytes of their program's name.
        let inherited = track.name == process.name
            || (track.name.len() == 15 && process.name.starts_with(&track.name));
        if inherited {
            track.name.clear();
        }
        process.dropped_events += report.too_deep + report.orphans;
        let uncertain = &mut self.uncertain[track.process.index()];
        *uncertain = report.uncertain.unwrap_or(Time::MAX).min(*uncertain);
        self.doubts.add(&report.doubts);
        self.misuse.unknown += report.misuse.unknown;
        self.misuse.unmatched += report.misuse.unmatched;
        for row in &report.resources {
            let total = self.resources.entry((row.process, row.kind, row.name.clone()));
            total.and_modify(|it| it.add(row)).or_insert_with(|| row.clone());
        }
        self.holes += report.holes;
        self.strays += report.strays;
        self.too_deep += report.too_deep;
    }

    pub fn into_run(self, matching: &Matching, definitions: &Definitions) -> Run {
        let (spool, catalogue, processes) = (self.spool, self.catalogue, &definitions.processes);
        let unbuffered: u64 = spool.hosts.iter().map(|host| host.dropped).sum();
        let dropped = unbuffered
            + matching.orphans
            + processes.iter().map(|process| process.dropped_events).sum::<u64>();
        let any_has = |flag| catalogue.processes.iter().any(|it| it.source.flags & flag != 0);
        let lost_records = any_has(flags::LOST_RECORDS);
        let has_ended =
            catalogue.processes.iter().map(|it| !spool.is_running || it.source.end != 0);
        let has_panicked =
            catalogue.processes.iter().map(|it| it.source.flags & flags::PANICKED != 0);
        let panicked = processes.iter().zip(has_panicked.clone()).filter(|it| it.1).map(|it| it.0);
        let panicked: Vec<_> = panicked.collect();
        let has_ended = has_ended.zip(has_panicked).map(|(ended, panicked)| ended && !panicked);
        let ended = processes.iter().zip(has_ended).filter(|it| it.1).map(|it| it.0);
        let unclosed: Vec<_> = ended.filter(|process| !process.complete).collect();
        let missing_ranks = catalogue
            .worlds
            .iter()
            .map(|&size| size as usize)
            .sum::<usize>()
            .saturating_sub(catalogue.ranks.len());
        // A place is not heard of until it runs something.
        let missing_ranks = if catalogue.geography.places.is_some() { 0 } else { missing_ranks };
        let unseen_mpi = catalogue.worlds.is_empty()
            && catalogue.processes.iter().any(|process| {
                process.source.flags & (flags::LAUNCHED | flags::MPI_SEEN) == flags::LAUNCHED
            });

        // The drainer's note then says why, and what to do.
        let is_spool_full = unbuffered == 0
            && catalogue.processes.iter().any(|it| it.source.discarded > 0)
            && catalogue.processes.iter().all(|it| it.source.dropped == 0);

        let mut warnings: Vec<String> =
            spool.notes.iter().chain(&catalogue.warnings).cloned().collect();
        let mut warn = |wanted: bool, text: String| warnings.extend(wanted.then_some(text));
        warn(
            processes.is_empty() && dropped == 0,
            "Nothing was recorded: no program of the command could load the recorder, or each ran under a sanitizer.".to_owned(),
        );
        warn(
            unseen_mpi,
            "An MPI launcher started the program, but no MPI call was seen. A statically linked \
             MPI cannot be recorded; link it dynamically."
                .to_owned(),
        );
        warn(
            !unclosed.is_empty(),
            format!(
                "{} ended without closing its recording (a crash, a signal, MPI_Abort or _exit). \
             Every event up to then is kept.",
                name_processes(&unclosed)
            ),
        );
        let holds_work = |it: &Recorded| {
            let flags = it.source.flags & (flags::DEVICES_BEGUN | flags::DEVICES_FLUSHED);
            flags == flags::DEVICES_BEGUN && !spool.is_running
        };
        let unflushed = processes.iter().zip(&catalogue.processes).filter(|it| holds_work(it.1));
        let unflushed = Vec::from_iter(unflushed.map(|it| it.0));
        warn(
            !unflushed.is_empty(),
            format!(
                "{} ended before CUPTI had handed over its last GPU work. About a second of that may be missing.",
                name_processes(&unflushed)
            ),
        );
        warn(
            !panicked.is_empty(),
            format!(
                "{} was recorded only up to an internal error in Weftline.",
                name_processes(&panicked)
            ),
        );
        warn(
            missing_ranks > 0,
            format!(
                "{missing_ranks} of the MPI ranks left no recording. For ranks on other hosts, put \
             Weftline inside the launcher: mpiexec weftline run -- PROGRAM."
            ),
        );
        warn(
            dropped > self.too_deep,
            format!(
                "{} events were dropped for lack of room in the {}",
                dropped - self.too_deep,
                if is_spool_full {
                    "spool."
                } else {
                    "buffers or the spool. `weftline doctor` shows how much there is."
                }
            ),
        );
        warn(
            lost_records,
            "Some names, or facts about threads, were lost for lack of room in the buffers."
                .to_owned(),
        );
        warn(
            self.too_deep > 0,
            format!(
                "{} events were dropped because more than {MAX_LANES} states were open on a thread. \
             Check that each weftline_enter has its weftline_leave.",
                self.too_deep
            ),
        );
        warn(
            self.holes > 0,
            format!("Events are missing or damaged at {} places in the spool.", self.holes),
        );
        warn(
            self.strays > 0,
            format!(
                "{} leaves or arguments had no open state to belong to, and were left out.",
                self.strays
            ),
        );
        warn(
            matching.half_recorded > 0,
            format!(
                "{} messages are unmatched because recording was off at their other end.",
                matching.half_recorded
            ),
        );
        warn(
            matching.unmatched > 0 && !spool.is_running,
            format!(
                "{} messages are unmatched: their other end did not happen, or not in a recorded process.",
                matching.unmatched
            ),
        );
        warn(
            matching.loose_links > 0,
            format!("{} of the program's own links have only one end.", matching.loose_links),
        );
        // Where a recording has gaps or breaks off, tasks lack their beginnings and ends anyway.
        let whole = dropped == 0
            && self.holes == 0
            && unclosed.is_empty()
            && !spool.incomplete
            && !spool.is_running;
        warnings.extend(misuse_warnings(self.misuse, whole));
        let mut seen = BTreeSet::new();
        warnings.retain(|warning| seen.insert(warning.clone()));

        let lost = dropped > 0
            || lost_records
            || self.holes > 0
            || missing_ranks > 0
            || !unflushed.is_empty()
            || !panicked.is_empty();
        let unseen_waits = [
            (any_has(flags::UNSEEN_OPENMP), "The program's OpenMP was not recorded."),
            (unseen_mpi, "An MPI launcher started the program, but no MPI call was recorded."),
            (spool.has_gaps, "A program ran where Weftline could not follow it."),
            (
                any_has(flags::SPIN_LOCKS),
                "Threads spun in pthread_spin_lock, which is not recorded.",
            ),
            (
                any_has(flags::LOCKED_ATOMICS),
                "A thread ran `omp atomic` very often under the runtime's lock, which is not recorded.",
            ),
            (any_has(flags::PAUSED), "The program turned recording off for a time."),
        ];
        Run {
            unseen_waits: unseen_waits.iter().filter(|it| it.0).map(|it| it.1.into()).collect(),
            source: None,
            command: spool.command.clone(),
            command_ns: spool.command_ns,
            job: spool.job.clone(),
            profile: catalogue.processes.iter().any(|process| process.is_profile()),
            has_resources: any_has(flags::WAITS) && !any_has(flags::PROFILE),
            misuse: self.misuse,
            started_unix_ns: catalogue.started_unix_ns(),
            missing_ranks: missing_ranks as u64,
            complete: !spool.incomplete && !spool.is_running && unclosed.is_empty() && !lost,
            dropped_events: dropped,
            warnings,
            places: catalogue.geography.places.clone(),
            scopes: catalogue.scopes.iter().map(|scope| scope.0.clone()).collect(),
            ..Run::default()
        }
    }
}

fn misuse_warnings(misuse: Misuse, whole: bool) -> impl Iterator<Item = String> {
    let Misuse { unknown, unmatched, repeated, ignored, cyclic, unended } = misuse;
    let certain = |count| if whole { count } else { 0 };
    let kinds = [
        (certain(unknown), "Calls that named an unknown task, and were left out"),
        (certain(unmatched), "Ends of a run or a join that the thread had not begun"),
        (certain(repeated), "Runs of a task that was already started, running or complete"),
        (certain(ignored), "Dependencies whose input had not ended when the task ran"),
        (cyclic, "Tasks on a cycle of dependencies"),
        (certain(unended), "Tasks that never ended"),
    ];
    kinds.into_iter().filter(|kind| kind.0 > 0).map(|(count, what)| format!("{what}: {count}."))
}

fn name_processes(processes: &[&Process]) -> String {
    let numbers = processes.iter().take(MAX_NAMED).map(|process| process.number.to_string());
    let numbers = numbers.collect::<Vec<_>>().join(", ");
    match processes.len() {
        1 => format!("Process {numbers}"),
        2..=MAX_NAMED => format!("Each of processes {numbers}"),
        count => format!("Each of {count} processes ({numbers}, …)"),
    }
}
