//! Lets a newer trace of a running program take the place of the one that is served.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use weftline_store::Trace;

use crate::Subject;

/// The newer one waits until a page asks for the overview, since its rows may be numbered otherwise.
#[derive(Clone)]
pub struct Feed(Arc<Mutex<State>>);

struct State {
    current: Arc<Subject>,
    next: Option<Trace>,
    is_running: bool,
}

replies! {
    pub struct Progress {
        /// Whether the run is still going.
        running: bool,
        /// Whether loading the page again would show more.
        newer: bool,
    }
}

impl Feed {
    pub fn new(subject: Subject) -> Self {
        let state = State { current: Arc::new(subject), next: None, is_running: false };
        Self(Arc::new(Mutex::new(state)))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(&self) {
        self.state().is_running = true;
    }

    /// Gives it a newer trace.
    pub fn offer(&self, trace: Trace) {
        self.state().next = Some(trace);
    }

    /// Says that no more will come.
    pub fn end(&self) {
        self.state().is_running = false;
    }

    pub fn current(&self) -> Arc<Subject> {
        Arc::clone(&self.state().current)
    }

    pub fn advance(&self) {
        let mut state = self.state();
        if let Some(trace) = state.next.take() {
            let Subject { name, sources, .. } = &*state.current;
            state.current = Arc::new(Subject::new(trace, name.clone(), sources.clone()));
        }
    }

    pub fn progress(&self) -> Progress {
        let state = self.state();
        Progress { running: state.is_running, newer: state.next.is_some() }
    }
}
