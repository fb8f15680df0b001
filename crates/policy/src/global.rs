//! Reduces values over all MPI ranks, in rounds that block nobody.
//!
//! A rank begins a round when it has new values and its last round has ended, so all ranks see the
//! same results in the same order. MPI is called only where the program's thread level allows:
//! on the thread that opened the view, inside the program's own MPI calls, or anywhere under
//! `MPI_THREAD_MULTIPLE`.

use std::ffi::{c_int, c_void};
use std::sync::{Mutex, OnceLock, RwLock};
use std::thread::{self, ThreadId};

use weftline_mpi::{Client, Communicator, Reduced, Reduction};
use weftline_recorder::contained;
use weftline_recorder::triggers::{Event, on};
use weftline_spool::launch::Launch;

use crate::engine::{self, KEEP, Policy};
use crate::{lock, report};

/// `weftline_global_t`.
pub struct Global {
    /// `None` where any thread may call MPI.
    owner: Option<ThreadId>,
    state: Mutex<State>,
}

struct State {
    /// `None` with no MPI, where this process is the only rank, and once it is closed.
    communicator: Option<Communicator>,
    is_closed: bool,
    offered: Option<Vec<Reduced>>,
    reduction: Option<Reduction>,
    round: u64,
    /// The latest round's. One more item counts the ranks that are not closing.
    result: Vec<Reduced>,
}

static OPEN: RwLock<Vec<&'static Global>> = RwLock::new(Vec::new());

fn open_views() -> Vec<&'static Global> {
    OPEN.read().map(|views| views.clone()).unwrap_or_default()
}

/// The program's MPI, if it is running.
fn client() -> Option<&'static Client> {
    static CLIENT: OnceLock<&'static Client> = OnceLock::new();
    let client = CLIENT.get().copied().or_else(Client::loaded).filter(|it| it.is_running())?;
    Some(CLIENT.get_or_init(|| {
        client.before_finalize(|| _ = contained(close_all));
        if weftline_recorder::is_active() {
            engine::add(Policy {
                name: "global view".into(),
                kinds: on::SEND | on::RECEIVE | on::COLLECTIVE,
                subject: 0,
                period: 0,
                callback: inside_mpi,
                data: std::ptr::null_mut(),
                release: None,
            });
        }
        client
    }))
}

extern "C" fn inside_mpi(event: &Event, _: *mut c_void) -> c_int {
    // The program's own links are no MPI calls.
    if event.peer >= 0 || event.kind == on::COLLECTIVE {
        advance_views();
    }
    KEEP
}

/// Moves the rounds on. The calling thread must be allowed to call MPI.
pub fn advance_views() {
    if let Ok(views) = OPEN.try_read() {
        let states = views.iter().flat_map(|view| view.state.try_lock());
        contained(|| states.for_each(|mut state| state.advance()));
    }
}

/// Ranks may have begun different numbers of rounds, so each joins empty ones until all are here.
fn close_all() {
    let mut views = open_views();
    views.iter().for_each(|view| lock(&view.state).is_closed = true);
    while !views.is_empty() {
        views.retain(|view| {
            let mut state = lock(&view.state);
            state.advance();
            state.communicator.is_some()
        });
        thread::yield_now();
    }
}

impl State {
    fn advance(&mut self) {
        match self.reduction.take().map(Reduction::test) {
            Some(Err(reduction)) => return self.reduction = Some(reduction),
            Some(Ok(result)) if result.last().is_some_and(|open| open.ranks == 0) => {
                return self.communicator.take().into_iter().for_each(Communicator::free);
            }
            Some(Ok(result)) => (self.result, self.round) = (result, self.round + 1),
            None => {}
        }
        let empty = || vec![Reduced::default(); self.result.len()];
        let Some(own) = (if self.is_closed { Some(empty()) } else { self.offered.take() }) else {
            return;
        };
        match &self.communicator {
            Some(communicator) => {
                self.reduction = communicator.reduce(own);
                self.communicator.take_if(|_| self.reduction.is_none());
            }
            None if self.is_closed => {}
            None => (self.result, self.round) = (own, self.round + 1),
        }
    }
}

impl Global {
    /// Every rank must call this, in the same order.
    pub fn open(count: usize) -> &'static Self {
        let client = client();
        let communicator = client.and_then(Communicator::new);
        if communicator.is_none() && Launch::of_several().is_some() {
            report(
                "A global view or a session's `ranks` covers this rank alone, since it was opened \
                 with no `MPI_COMM_WORLD` at hand; open it after `MPI_Init`, and link MPI dynamically.",
            );
        }
        let owner = client.filter(|it| !it.is_multithreaded()).map(|_| thread::current().id());
        let result = vec![Reduced::default(); count + 1];
        let (is_closed, offered, reduction, round) = (false, None, None, 0);
        let state = State { communicator, is_closed, offered, reduction, round, result };
        let view: &Self = Box::leak(Box::new(Self { owner, state: Mutex::new(state) }));
        OPEN.write().into_iter().for_each(|mut views| views.push(view));
        view
    }

    /// Gives rank 0's bytes to all. Every rank must call it just after opening the view, with at least one.
    pub fn share(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        if let Some(communicator) = &lock(&self.state).communicator {
            let mut length = bytes.len().to_le_bytes();
            communicator.broadcast(&mut length);
            bytes.resize(usize::from_le_bytes(length), 0);
            communicator.broadcast(&mut bytes);
        }
        bytes
    }

    /// How many values a round has.
    pub fn count(&self) -> usize {
        lock(&self.state).result.len() - 1
    }

    /// Whether this is rank 0.
    pub fn leads(&self) -> bool {
        lock(&self.state).communicator.as_ref().is_none_or(|it| it.rank == 0)
    }

    /// Whether `MPI_Finalize` has ended its rounds.
    pub fn is_closed(&self) -> bool {
        lock(&self.state).is_closed
    }

    /// Offers values for the next round, fills in the latest result, and returns that round's number.
    pub fn exchange(&self, values: Option<&[f64]>, result: &mut [Reduced]) -> u64 {
        let mut state = lock(&self.state);
        if let Some(values) = values {
            state.offered = Some(values.iter().copied().chain([0.0]).map(Reduced::of).collect());
        }
        if self.owner.is_none_or(|owner| owner == thread::current().id()) && !engine::is_forked() {
            state.advance();
        }
        result.iter_mut().zip(&state.result).for_each(|(out, reduced)| *out = *reduced);
        state.round
    }
}
