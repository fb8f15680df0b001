//! Applies scopes, with all that is known after the run.
//!
//! A [`Decider`](decide::Decider) reads each thread ahead, and keeps a bit for each record. A task is
//! kept if it is chosen, or has a descendant that is, so none loses its parent. The [`Filter`] then
//! stands between a stream and whoever reads it.

mod apply;
mod decide;
mod rules;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use rayon::prelude::*;
use weftline_model::TrackId;

pub use self::apply::Filter;
use self::decide::Decider;
use self::rules::Rules;
use super::catalogue::Catalogue;
use super::tasks::Numbering;
use weftline_store::{Definitions, Result};

#[derive(Default)]
struct Bits {
    words: Vec<u64>,
    count: usize,
}

impl Bits {
    /// Returns its index.
    fn push(&mut self, value: bool) -> usize {
        self.count += 1;
        self.words.resize(self.count.div_ceil(64), 0);
        self.set(self.count - 1, value);
        self.count - 1
    }

    fn set(&mut self, index: usize, value: bool) {
        let word = &mut self.words[index / 64];
        *word = *word & !(1 << (index % 64)) | u64::from(value) << (index % 64);
    }

    fn get(&self, index: usize) -> bool {
        self.words.get(index / 64).is_some_and(|word| word >> (index % 64) & 1 != 0)
    }
}

#[derive(Default)]
struct Kin {
    parent: AtomicU32,
    is_kept: AtomicBool,
}

pub struct Filtered {
    /// Of all tasks, kept or not.
    numbering: Numbering,
    /// By their numbers in that.
    tasks: Vec<Kin>,
    /// By track: whether each record is kept.
    records: Vec<Bits>,
    /// By process: whether it runs or creates a task that is kept.
    has_tasks: Vec<bool>,
}

/// Does nothing if there is no scope.
pub fn apply(catalogue: &mut Catalogue, definitions: &Definitions) -> Result<()> {
    let Some(rules) = Rules::new(catalogue, definitions) else { return Ok(()) };
    let numbering = Numbering::take(catalogue, definitions)?;
    let tasks: Vec<Kin> = (0..=numbering.count()).map(|_| Kin::default()).collect();
    let decide = |track: usize| {
        let track = TrackId(track as u32);
        let mut decide = Decider::new(track, catalogue, &rules, (&numbering, &tasks));
        catalogue.replay(track, &|_| (), &mut decide).map(|()| decide.finish())
    };
    let (records, seen): (Vec<Bits>, Vec<Vec<u32>>) =
        (0..catalogue.threads.len()).into_par_iter().map(decide).collect::<Result<_>>()?;

    for task in tasks.iter().filter(|task| task.is_kept.load(Relaxed)) {
        let mut above = &tasks[task.parent.load(Relaxed) as usize];
        while !above.is_kept.swap(true, Relaxed) {
            above = &tasks[above.parent.load(Relaxed) as usize];
        }
    }
    let mut has_tasks = vec![false; catalogue.processes.len()];
    for (thread, seen) in catalogue.threads.iter().zip(seen) {
        has_tasks[thread.process.index()] |=
            seen.iter().any(|&task| tasks[task as usize].is_kept.load(Relaxed));
    }
    let warnings = rules.warnings(catalogue);
    catalogue.warnings.extend(warnings);
    catalogue.filtered = Some(Filtered { numbering, tasks, records, has_tasks });
    Ok(())
}
