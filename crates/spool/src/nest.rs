//! What a thread's task records mean. The store and the live statistics both follow them here.
//!
//! A thread runs one task at a time. Starting another, or a join, sets that one aside: its run and
//! the spans inside it end, and go on when it is on top again.

pub use weftline_model::Ending;

/// How many runs, joins and spans inside runs a thread holds. Beyond it the oldest half is
/// forgotten, so that tasks that are never stopped spoil nothing else.
pub const MAX_FRAMES: usize = 1 << 16;

/// A stretch for which a task ran.
#[derive(Clone, Copy, Debug)]
pub struct Run<L> {
    /// The task, which is not 0.
    pub task: u64,
    /// Its type.
    pub label: L,
    /// From when.
    pub start: u64,
    /// Whether it had run before.
    pub resumed: bool,
}

/// Hears what becomes of a thread's timeline.
pub trait Stage<L> {
    /// A span of `task`, or of the thread if that is 0, begins. It is `resumed` if it is a later
    /// piece of one that was split.
    fn open(&mut self, label: L, task: u64, resumed: bool, time: u64);
    /// The latest open span with this label ends.
    fn close(&mut self, label: L, finished: bool, time: u64);
    /// A run has ended.
    fn ran(&mut self, run: &Run<L>, ending: Ending, time: u64);
}

#[derive(Clone, Copy)]
enum Frame<L> {
    Run(Run<L>),
    /// Inside the run beneath it.
    Span(L),
    Join(L, u64),
}

/// One thread's runs and joins.
pub struct Nest<L> {
    frames: Vec<Frame<L>>,
    running: u64,
}

impl<L> Default for Nest<L> {
    fn default() -> Self {
        Self { frames: Vec::new(), running: 0 }
    }
}

impl<L: Copy + PartialEq> Nest<L> {
    /// The task that runs, or 0.
    #[inline(always)]
    pub fn running(&self) -> u64 {
        self.running
    }

    /// The task that runs or is in the latest join, or 0.
    #[inline]
    pub fn owner(&self) -> u64 {
        let task =
            |frame: &Frame<L>| if let Frame::Run(run) = frame { Some(run.task) } else { None };
        self.frames.iter().rev().find_map(task).unwrap_or(0)
    }

    /// Whether the thread waits in a join.
    pub fn is_in_join(&self) -> bool {
        matches!(self.frames.last(), Some(Frame::Join(..)))
    }

    /// Notes that the running task has entered a span.
    pub fn enter(&mut self, label: L) {
        if self.frames.len() < MAX_FRAMES {
            self.frames.push(Frame::Span(label));
        }
    }

    /// Notes that it has left one. False if it was not in it.
    pub fn leave(&mut self, label: L) -> bool {
        let found = self.spans(self.top()).position(|other| other == label);
        found.map(|index| self.frames.remove(self.top() + 1 + index)).is_some()
    }

    /// Begins a run, inside the spans that the task has `carried` from its last.
    pub fn start(&mut self, run: Run<L>, carried: &[L], stage: &mut impl Stage<L>) {
        self.push(Frame::Run(run), run.start, stage);
        for &label in carried {
            self.enter(label);
        }
        self.raise(stage);
    }

    /// Ends a task's run, and leaves in `carried` the spans that it was in. False if it was not
    /// running; if it was only set aside, it will not go on.
    pub fn end(
        &mut self,
        task: u64,
        ending: Ending,
        time: u64,
        carried: &mut Vec<L>,
        stage: &mut impl Stage<L>,
    ) -> bool {
        carried.clear();
        let wanted = |frame: &Frame<L>| matches!(frame, Frame::Run(run) if run.task == task);
        let Some(index) = self.frames.iter().rposition(wanted) else { return false };
        carried.extend(self.spans(index));
        let running = self.running == task;
        if running {
            self.lower(ending, time, stage);
        }
        self.frames.drain(index..=index + carried.len());
        if running {
            self.go_on(time, stage);
        }
        running
    }

    /// Begins a join.
    pub fn begin_join(&mut self, label: L, time: u64, stage: &mut impl Stage<L>) {
        self.push(Frame::Join(label, time), time, stage);
        stage.open(label, 0, false, time);
    }

    /// Ends the latest join, and any run inside it. Returns its label and when it began.
    pub fn end_join(&mut self, time: u64, stage: &mut impl Stage<L>) -> Option<(L, u64)> {
        let join = |(index, frame): (usize, &Frame<L>)| match *frame {
            Frame::Join(label, start) => Some((index, label, start)),
            _ => None,
        };
        let (index, label, start) = self.frames.iter().enumerate().rev().find_map(join)?;
        self.lower(Ending::Cut, time, stage);
        self.frames.truncate(index);
        stage.close(label, true, time);
        self.go_on(time, stage);
        Some((label, start))
    }

    /// Cuts the run short, and forgets everything. Joins stay open on the stage.
    pub fn abandon(&mut self, time: u64, stage: &mut impl Stage<L>) {
        self.lower(Ending::Cut, time, stage);
        self.frames.clear();
    }

    /// The index of the latest run or join.
    #[inline]
    fn top(&self) -> usize {
        self.frames.iter().rposition(|frame| !matches!(frame, Frame::Span(_))).unwrap_or(0)
    }

    fn spans(&self, run: usize) -> impl Iterator<Item = L> {
        let label =
            |frame: &Frame<L>| if let Frame::Span(label) = *frame { Some(label) } else { None };
        self.frames.iter().skip(run + 1).map_while(label)
    }

    #[inline]
    fn push(&mut self, frame: Frame<L>, time: u64, stage: &mut impl Stage<L>) {
        self.lower(Ending::Suspended, time, stage);
        if self.frames.len() >= MAX_FRAMES {
            self.frames.drain(..MAX_FRAMES / 2);
        }
        self.frames.push(frame);
    }

    /// Takes the running task off the stage.
    #[inline]
    fn lower(&mut self, ending: Ending, time: u64, stage: &mut impl Stage<L>) {
        if std::mem::take(&mut self.running) == 0 {
            return;
        }
        let goes_on = matches!(ending, Ending::Yielded | Ending::Suspended);
        for frame in self.frames.iter().rev() {
            match frame {
                Frame::Span(label) => stage.close(*label, goes_on, time),
                Frame::Run(run) => {
                    stage.close(run.label, ending != Ending::Cut, time);
                    return stage.ran(run, ending, time);
                }
                Frame::Join(..) => return,
            }
        }
    }

    /// Resumes the task that is now on top, if any is.
    #[inline]
    fn go_on(&mut self, time: u64, stage: &mut impl Stage<L>) {
        let top = self.top();
        if let Some(Frame::Run(run)) = self.frames.get_mut(top) {
            (run.start, run.resumed) = (time, true);
            self.raise(stage);
        }
    }

    #[inline]
    fn raise(&mut self, stage: &mut impl Stage<L>) {
        let top = self.top();
        if let Some(&Frame::Run(run)) = self.frames.get(top) {
            self.running = run.task;
            stage.open(run.label, run.task, run.resumed, run.start);
            self.spans(top).for_each(|label| stage.open(label, run.task, true, run.start));
        }
    }
}
