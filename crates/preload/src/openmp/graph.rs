//! Derives which siblings a task depends on, from the addresses in their clauses.
//!
//! A runtime's own report leaves out those that have finished, and so differs from run to run.

use std::sync::Once;

use rustc_hash::FxHashMap;
use weftline_recorder::{self as recorder, tasks};
use weftline_spool::record::Join;

/// The kinds of clause, as OMPT numbers them.
pub const IN: u32 = 1;
pub const OUT: u32 = 2;
const INOUT: u32 = 3;
pub const MUTEXINOUTSET: u32 = 4;
pub const INOUTSET: u32 = 7;

/// How many tasks a graph holds. Then it starts afresh.
const MAX_TASKS: usize = 1 << 20;
/// Stands for `omp_all_memory`.
pub const EVERYWHERE: usize = usize::MAX;

/// One clause: `ompt_dependence_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Dependence {
    pub address: usize,
    pub kind: u32,
}

#[derive(Default)]
pub struct Graph {
    addresses: FxHashMap<usize, Uses>,
    /// How many tasks are in `addresses`.
    held: usize,
    /// The latest task that wrote all memory.
    wrote_all: Option<u64>,
    /// The clauses at hand, each address once, and the tasks that they depend on.
    clauses: Vec<(usize, u32)>,
    inputs: Vec<u64>,
}

/// The latest tasks that name one address.
struct Uses {
    kind: u32,
    /// One writer, or tasks of one other kind, which do not depend on each other.
    latest: Vec<u64>,
    /// What those others depend on.
    before: Vec<u64>,
}

impl Uses {
    fn admits(&self, kind: u32) -> bool {
        kind != OUT && kind == self.kind
    }
}

/// An address and a kind, of which `inout` is `out`. The runtime ignores null.
fn plain(&Dependence { address, kind }: &Dependence) -> Option<(usize, u32)> {
    match (address, kind) {
        (0, IN | OUT | INOUT | MUTEXINOUTSET | INOUTSET) => None,
        (0 | EVERYWHERE, _) => Some((EVERYWHERE, OUT)),
        (_, IN | MUTEXINOUTSET | INOUTSET) => Some((address, kind)),
        _ => Some((address, OUT)),
    }
}

impl Graph {
    /// Finds the tasks that a task with these clauses would depend on, each once.
    pub fn find_inputs(&mut self, clauses: &[Dependence]) {
        self.clauses.clear();
        self.clauses.extend(clauses.iter().filter_map(plain));
        self.clauses.sort_unstable();
        self.clauses.dedup_by(|later, kept| {
            if later.0 == kept.0 && later.1 != kept.1 {
                kept.1 = OUT;
            }
            later.0 == kept.0
        });
        self.inputs.clear();
        for (address, kind) in &self.clauses {
            match self.addresses.get(address) {
                Some(uses) if uses.admits(*kind) => self.inputs.extend(&uses.before),
                Some(uses) => self.inputs.extend(&uses.latest),
                None if *address == EVERYWHERE && !self.addresses.is_empty() => {
                    self.inputs.extend(self.addresses.values().flat_map(|uses| &uses.latest));
                }
                None => self.inputs.extend(self.wrote_all),
            }
        }
        self.inputs.sort_unstable();
        self.inputs.dedup();
    }

    /// Ends the thread's join, which has awaited the inputs that were last found.
    pub fn end_join(&self, label: u32) {
        let mut inputs = self.inputs.iter().copied();
        tasks::end_join_at(inputs.next_back().unwrap_or(Join::NOTHING), recorder::now());
        inputs.for_each(|input| tasks::joined(label, input));
    }

    /// Adds a task, and records what it depends on.
    pub fn record(&mut self, task: u64, clauses: &[Dependence]) {
        self.find_inputs(clauses);
        self.inputs.iter().for_each(|&input| tasks::depend(task, input));
        if self.clauses.last().is_some_and(|clause| clause.0 == EVERYWHERE) {
            self.forget();
            self.wrote_all = Some(task);
            return;
        }
        if self.held >= MAX_TASKS {
            self.overflow();
        }
        for &(address, kind) in &self.clauses {
            let uses = self.addresses.entry(address).or_insert_with(|| {
                self.held += usize::from(self.wrote_all.is_some());
                Uses { kind: OUT, latest: self.wrote_all.into_iter().collect(), before: Vec::new() }
            });
            if !uses.admits(kind) {
                std::mem::swap(&mut uses.latest, &mut uses.before);
                self.held -= uses.latest.len();
                uses.latest.clear();
                uses.kind = kind;
            }
            uses.latest.push(task);
            self.held += 1;
        }
    }

    fn forget(&mut self) {
        self.addresses.clear();
        self.held = 0;
    }

    #[cold]
    fn overflow(&mut self) {
        static SAID: Once = Once::new();
        self.forget();
        SAID.call_once(|| {
            recorder::warn(
                "Over a million of an OpenMP task's children could still be depended on, so some \
                 dependences were not recorded. A taskwait between them avoids that.",
            );
        });
    }
}
