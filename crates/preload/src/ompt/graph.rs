//! Derives which siblings a task depends on, from the addresses in their clauses.
//!
//! The runtime's own report leaves out those that have finished, and so differs from run to run.

use std::sync::Once;

use rustc_hash::FxHashMap;
use weftline_recorder as recorder;

use super::abi::Dependence;
use super::abi::dependence::{IN, INOUT, INOUTSET, MUTEXINOUTSET, OUT};

/// How many tasks a graph holds. Then it starts afresh.
const MAX_TASKS: usize = 1 << 20;
/// Stands for `omp_all_memory`.
const EVERYWHERE: usize = usize::MAX;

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
    /// The tasks that a task with these clauses would depend on, each once.
    pub fn inputs(&mut self, clauses: &[Dependence]) -> &[u64] {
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
        &self.inputs
    }

    /// Adds a task, and returns those that it depends on.
    pub fn add(&mut self, task: u64, clauses: &[Dependence]) -> &[u64] {
        self.inputs(clauses);
        if self.clauses.last().is_some_and(|clause| clause.0 == EVERYWHERE) {
            self.forget();
            self.wrote_all = Some(task);
            return &self.inputs;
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
        &self.inputs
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
