//! Tuning sessions: a search or a controller, with its measurements, its history and its place in
//! the trace.

mod controller;
mod decider;
mod history;
mod journal;
mod measure;
mod overrides;
mod power;
mod recall;
mod session;

use std::path::PathBuf;
use std::sync::Mutex;

use rustc_hash::FxHashMap;

pub(crate) use self::journal::Journal;
pub use self::measure::{Mark, Measure};
pub(crate) use self::overrides::apply as apply_overrides;
pub use self::power::Power;
pub use self::session::{Session, Trial};
use crate::search::{Aim, Constraint, Effort, Knob, Strategy};
use crate::{engine, lock};

/// Later sessions keep the program's own values.
const MAX_SESSIONS: usize = 4096;

/// What a session is for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Goal {
    /// The least objective.
    #[default]
    Least,
    /// The greatest.
    Most,
    /// An objective at, or beneath, this set point.
    Control(Aim, f64),
}

impl Goal {
    /// That of a trial of this length, whose objective is a time or a rate.
    fn effort(self, objective: f64, time: f64) -> Effort {
        Effort { work: if self == Self::Most { time * objective } else { time / objective }, time }
    }
}

/// Who decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ranks {
    /// Each process for itself.
    #[default]
    Alone,
    /// All MPI ranks, by the worst one's objective. Each adopts a decision when it learns of it.
    Together,
    /// The same, but all adopt it at the same trial, so a rank that is two trials ahead waits.
    Lockstep,
}

/// All that a session is made from.
#[derive(Default)]
pub struct Plan {
    /// Its name.
    pub name: String,
    /// What tells it from others of that name, such as the problem's size.
    pub context: String,
    /// A region or a site that names it in the trace instead, or 0.
    pub label: u32,
    /// What it sets.
    pub knobs: Vec<Knob>,
    /// What they must keep to.
    pub constraint: Option<Constraint>,
    /// What it is for.
    pub goal: Goal,
    /// What it measures.
    pub measure: Measure,
    /// How it searches.
    pub strategy: Strategy,
    /// As in [`Settings`](crate::search::Settings).
    pub budget: usize,
    /// The same.
    pub seed: u64,
    /// The same.
    pub share: Option<f64>,
    /// The same.
    pub threads: Option<usize>,
    /// The same.
    pub stops_losers: bool,
    /// The file that keeps its result for the next run.
    pub history: Option<PathBuf>,
    /// Who decides.
    pub ranks: Ranks,
    /// How long a trial of [`Session::count`] lasts, or 0 for the usual.
    pub window_ns: u64,
    /// What is already known to be wrong with it, and what to do.
    pub flaw: Option<String>,
}

/// A name, a context, and the knobs' names.
type Key = (String, String, Vec<String>);

static SESSIONS: Mutex<Option<FxHashMap<Key, &'static Session>>> = Mutex::new(None);

impl Plan {
    /// How messages and the trace call it.
    fn title(&self) -> String {
        weftline_model::Tuning::title(&self.name, &self.context)
    }

    /// The session of this name and context, which is made the first time. One whose plan is at fault
    /// says so, and keeps the program's own values.
    pub fn open(mut self) -> &'static Session {
        engine::arm();
        if engine::is_forked() {
            return Box::leak(Box::new(Session::idle(&self)));
        }
        let knobs = self.knobs.iter().map(|knob| knob.name.clone()).collect();
        let key = (self.name.clone(), self.context.clone(), knobs);
        let mut sessions = lock(&SESSIONS);
        let sessions = sessions.get_or_insert_default();
        let number = sessions.len();
        if number == MAX_SESSIONS {
            self.flaw = Some(format!(
                "there are {MAX_SESSIONS} sessions already, and later ones are not tuned either; \
                 round the context so that it has fewer values"
            ));
        }
        let make = || match apply_overrides(&mut self) || number > MAX_SESSIONS {
            true => Session::idle(&self),
            false => Session::new(self),
        };
        sessions.entry(key).or_insert_with(|| Box::leak(Box::new(make())))
    }
}

/// Records and saves where each has got to.
pub(crate) fn close_all() {
    if let Ok(sessions) = SESSIONS.try_lock() {
        sessions.iter().flat_map(|all| all.values()).for_each(|session| session.close());
    }
}
