//! Records activities: tasks that go from place to place. `weftline.h` says what each call means.
//!
//! A thread keeps a stack of what it has begun. While its activity waits or is away, the runtime may
//! run another on top. If that one has no probe, it gets an activity for each statement that has.

mod chains;

use std::cell::RefCell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use weftline_spool::record::{
    ActivityStep, Collective, Join, NO_RANK, Payload, Place, Probe, TaskCreate, TaskStep, Ticks,
};

use crate::names::{self, cut};
use crate::{events, mode, tasks};

/// `weftline_ticket_t`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Ticket {
    /// The activity, or 0.
    pub task: u64,
    /// The calls that led here from its `finish`.
    pub chain: u64,
}

/// What is left to do when a frame is closed.
#[derive(Clone, Copy)]
enum Open {
    Activity,
    Visit,
    Call,
    /// Its body runs.
    Finish(u32),
    Away,
    Waiting {
        awaited: u64,
    },
    Advancing {
        probe: u32,
        clock: u64,
        phase: u64,
        since: Ticks,
    },
}

#[derive(Clone, Copy)]
struct Frame {
    open: Open,
    ticket: Ticket,
}

struct Frames(Vec<Frame>);

static BORN: AtomicU32 = AtomicU32::new(0);

fn with<T: Default>(work: impl FnOnce(&mut Frames) -> T) -> T {
    thread_local!(static FRAMES: RefCell<Frames> = const { RefCell::new(Frames(Vec::new())) });
    let lend = |frames: &RefCell<Frames>| Some(work(&mut *frames.try_borrow_mut().ok()?));
    if mode::is_active() { FRAMES.try_with(lend).ok().flatten() } else { None }.unwrap_or_default()
}

fn note(id: u64, step: u32, label: u32, time: Ticks) {
    if id != 0 {
        events::write(&ActivityStep { time, id, step, label, chain: 0 });
    }
}

/// Creates an activity beneath `parent`, which may have no task.
pub fn spawn_from(parent: Ticket, probe: u32, detached: bool) -> Ticket {
    if !mode::is_recording() {
        return Ticket::default();
    }
    let flags = match parent.task {
        0 => TaskCreate::NO_PARENT | TaskCreate::DETACHED,
        _ if detached => TaskCreate::DETACHED,
        _ => 0,
    };
    let (chain, time) = (chains::extend(parent.chain, probe), mode::now());
    let task = tasks::create_at(probe, parent.task, flags, time);
    if task != 0 {
        let (step, label) = (ActivityStep::BORN, BORN.fetch_add(1, Relaxed));
        events::write(&ActivityStep { time, id: task, step, label, chain });
    }
    Ticket { task, chain }
}

impl Frames {
    /// The running activity.
    fn current(&self) -> Ticket {
        let runs = |frame: &&Frame| {
            matches!(frame.open, Open::Activity | Open::Visit | Open::Call | Open::Finish(_))
        };
        self.0.last().filter(runs).map(|frame| frame.ticket).unwrap_or_default()
    }

    /// Returns the frame's mark.
    fn push(&mut self, open: Open, ticket: Ticket) -> u32 {
        if self.0.capacity() == 0 {
            tasks::worker();
        }
        self.0.push(Frame { open, ticket });
        self.0.len() as u32
    }

    /// The running activity, which is made up if need be, and the mark that closes all from here.
    fn adopt(&mut self) -> (Ticket, u32) {
        static UNPROBED: AtomicU32 = AtomicU32::new(0);
        let (current, mark) = (self.current(), self.0.len() as u32 + 1);
        if current.task != 0 {
            return (current, mark);
        }
        if UNPROBED.load(Relaxed) == 0 {
            UNPROBED.store(probe([b"unprobed activity", b"", b"", b""], 0), Relaxed);
        }
        let ticket = spawn_from(current, UNPROBED.load(Relaxed), true);
        tasks::step(ticket.task, TaskStep::START);
        self.push(Open::Activity, ticket);
        (ticket, mark)
    }
}

fn block(task: u64, probe: u32, time: Ticks) {
    if task != 0 {
        note(task, ActivityStep::WAIT, probe, time);
        tasks::begin_join_at(probe, time);
    }
}

impl Frame {
    fn close(self) {
        let task = self.ticket.task;
        if task == 0 || matches!(self.open, Open::Call) {
            return;
        }
        let time = mode::now();
        match self.open {
            Open::Call => {}
            Open::Activity => tasks::step_at(task, TaskStep::STOP, time),
            Open::Away => tasks::step_at(task, TaskStep::RESUME, time),
            Open::Visit => {
                note(task, ActivityStep::RETURN, 0, time);
                tasks::step_at(task, TaskStep::SUSPEND, time);
            }
            Open::Finish(probe) => tasks::joined(probe, Join::GROUP),
            Open::Waiting { awaited } => tasks::end_join_at(awaited, time),
            Open::Advancing { probe, clock, phase, since } => {
                tasks::end_join_at(Join::NOTHING, time);
                events::write(&Collective {
                    start: since,
                    end: time,
                    communicator: clock,
                    sequence: phase,
                    label: probe,
                    root: NO_RANK,
                    ..Collective::default()
                });
            }
        }
    }
}

/// Says which place this process is.
pub fn place(number: u32, count: u32, noun: &[u8], tells_waits: bool) {
    chains::SALT.store(u64::from(number ^ std::process::id() << 10) << 32, Relaxed);
    names::define(&Place { number, count, tells_waits, noun: cut(noun) });
}

/// The number of a statement, given its word, class, method and file.
pub fn probe(texts: [&[u8]; 4], line: u32) -> u32 {
    probe_of(b"", texts, line)
}

/// The same for a put or a get of a variable.
pub fn probe_of(variable: &[u8], texts: [&[u8]; 4], line: u32) -> u32 {
    let [word, class, method, file] = &texts.map(names::shorten);
    let probe =
        Probe { id: 0, line, word, class, method, file, variable: &names::shorten(variable) };
    names::with(|names| names.number(&probe)).unwrap_or(0)
}

/// Creates an activity beneath the running one.
pub fn spawn(probe: u32, detached: bool) -> Ticket {
    with(|frames| spawn_from(frames.current(), probe, detached))
}

/// Runs a new activity.
pub fn begin(ticket: Ticket) -> u32 {
    with(|frames| {
        tasks::step(ticket.task, TaskStep::START);
        frames.push(Open::Activity, ticket)
    })
}

/// Sends the running activity away.
pub fn depart(probe: u32) -> u32 {
    with(|frames| {
        let ((Ticket { task, chain }, mark), time) = (frames.adopt(), mode::now());
        note(task, ActivityStep::DEPART, probe, time);
        tasks::step_at(task, TaskStep::SUSPEND, time);
        frames.push(Open::Away, Ticket { task, chain: chains::extend(chain, probe) });
        mark
    })
}

/// That of the activity which has just begun or departed.
pub fn ticket() -> Ticket {
    with(|frames| frames.0.last().map(|frame| frame.ticket).unwrap_or_default())
}

/// Runs an activity that has departed.
pub fn arrive(ticket: Ticket) -> u32 {
    with(|frames| {
        tasks::step(ticket.task, TaskStep::RESUME);
        frames.push(Open::Visit, ticket)
    })
}

/// Notes a part of what is copied.
pub fn cargo(id: u64, key: u32, bytes: u64, digest: u64) {
    if id != 0 {
        events::write(&Payload { time: mode::now(), id, key, bytes, digest });
    }
}

/// Adds a method to the chain of calls.
pub fn call(probe: u32) -> u32 {
    with(|frames| {
        let current = frames.current();
        frames.push(Open::Call, Ticket { chain: chains::extend(current.chain, probe), ..current })
    })
}

/// Begins the body of a `finish`.
pub fn begin_finish(probe: u32) -> u32 {
    with(|frames| {
        let (Ticket { task, .. }, mark) = frames.adopt();
        if task != 0 {
            tasks::begin_group();
        }
        frames.push(Open::Finish(probe), Ticket { task, chain: chains::extend(0, probe) });
        mark
    })
}

/// Ends that body, and begins to wait.
pub fn await_finish() {
    with(|frames| {
        if let Some(frame @ &mut Frame { open: Open::Finish(probe), .. }) = frames.0.last_mut() {
            frame.open = Open::Waiting { awaited: Join::GROUP };
            block(frame.ticket.task, probe, mode::now());
        }
    });
}

/// Blocks the running activity.
pub fn wait(probe: u32) -> u32 {
    with(|frames| {
        let current = frames.current();
        block(current.task, probe, mode::now());
        frames.push(Open::Waiting { awaited: Join::NOTHING }, current)
    })
}

/// The same, until all on a clock have come to a phase.
pub fn advance(probe: u32, clock: u64, phase: u64) -> u32 {
    with(|frames| {
        let ((current, mark), since) = (frames.adopt(), mode::now());
        block(current.task, probe, since);
        frames.push(Open::Advancing { probe, clock, phase, since }, current);
        mark
    })
}

/// Ends what gave a mark, and all that began after it.
pub fn close(mark: u32) {
    with(|frames| {
        while mark != 0 && frames.0.len() >= mark as usize {
            frames.0.pop().into_iter().for_each(Frame::close);
        }
    });
}
