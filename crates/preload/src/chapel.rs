//! What `weftline_chapel.c` passes on from the Chapel runtime's callbacks.
//!
//! They do not tell when a task blocks, so a task counts as running until its thread is seen in
//! another. Nor do they tell whose an `on`'s task is, so its ends pair up by function, in order.

use std::cell::RefCell;
use std::ffi::{CStr, c_char};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};
use weftline_recorder::activities::{self, Ticket};
use weftline_recorder::{self as recorder, tasks};
use weftline_spool::record::{Access, LinkEnd, TaskStep};

/// `event_t`.
#[repr(C)]
pub struct Event {
    what: u32,
    locale: u32,
    locales: u32,
    peer: u32,
    function: i32,
    line: i32,
    file: *const c_char,
    task: u64,
    running: u64,
    bytes: u64,
    variables: *const c_char,
}

const CREATE: u32 = 0;
const CREATE_ON: u32 = 1;
const BEGIN: u32 = 2;
const END: u32 = 3;
const PUT: u32 = 4;
const GET: u32 = 5;
const ON: u32 = 6;
const FAST_ON: u32 = 7;
const EXIT: u32 = 8;

const SHARDS: usize = 64;

#[derive(Clone, Copy)]
struct Known {
    ticket: Ticket,
    /// For an `on`'s, the region and the id of the link that leads to it.
    link: Option<(u32, u64)>,
}

/// The tasks that have not ended, by the runtime's ids.
static TASKS: [Mutex<FxHashMap<u64, Known>>; SHARDS] =
    [const { Mutex::new(FxHashMap::with_hasher(FxBuildHasher)) }; SHARDS];
/// The task that runs `main`, which has no callbacks of its own.
static ROOT: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
struct Thread {
    /// The runtime's id and the ticket of each task that it is in, the running one last.
    runs: Vec<(u64, Ticket)>,
    /// By word, file and line.
    probes: FxHashMap<(&'static str, usize, i32), u32>,
}

fn shard(task: u64) -> MutexGuard<'static, FxHashMap<u64, Known>> {
    TASKS[task as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a line of the program puts or gets.
fn variable<'a>(table: &'a [u8], word: &str, file: &[u8], line: i32) -> Option<&'a [u8]> {
    let name =
        file.rsplit(|&byte| byte == b'/').next().filter(|_| !file.starts_with(b"$CHPL_HOME"))?;
    let (start, column) =
        (format!("\t{line}\t"), ["put", "get"].iter().position(|it| *it == word)?);
    let mut rows = table.split(|&byte| byte == b'\n');
    let row = rows.find_map(|row| row.strip_prefix(name)?.strip_prefix(start.as_bytes()))?;
    row.split(|&byte| byte == b'\t').nth(column)
}

impl Thread {
    fn probe(&mut self, word: &'static str, event: &Event) -> u32 {
        *self.probes.entry((word, event.file.addr(), event.line)).or_insert_with(|| {
            let [file, table] = [event.file, event.variables].map(|text| {
                // SAFETY: both are null or C strings that live as long as the program does.
                if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
            });
            let variable = variable(table, word, file, event.line).unwrap_or_default();
            activities::probe_of(
                variable,
                [word.as_bytes(), b"", b"", file],
                event.line.max(0) as u32,
            )
        })
    }

    fn start(&mut self, id: u64, ticket: Ticket) {
        if self.runs.capacity() == 0 {
            tasks::worker();
        }
        tasks::step(ticket.task, TaskStep::START);
        self.runs.push((id, ticket));
    }

    /// Catches up with a tasking layer that has switched tasks on this thread.
    fn switch_to(&mut self, id: u64) -> Ticket {
        if let Some(index) = self.runs.iter().rposition(|run| run.0 == id) {
            for (_, ticket) in self.runs.drain(index + 1..).rev() {
                tasks::step(ticket.task, TaskStep::SUSPEND);
            }
            return self.runs[index].1;
        }
        let Some(Known { ticket, .. }) = shard(id).get(&id).copied() else {
            return Ticket::default();
        };
        tasks::step(ticket.task, TaskStep::RESUME);
        self.runs.push((id, ticket));
        ticket
    }

    fn begin_root(&mut self, id: u64) {
        let probe = activities::probe([b"main", b"", b"", b""], 0);
        let ticket = activities::spawn_from(Ticket::default(), probe, true);
        shard(id).insert(id, Known { ticket, link: None });
        ROOT.store(ticket.task, Relaxed);
        self.start(id, ticket);
    }

    fn take(&mut self, event: &Event) {
        static STARTED: Once = Once::new();
        STARTED.call_once(|| {
            activities::place(event.locale, event.locales, b"locale", false);
            if event.locale == 0 && event.what != EXIT {
                self.begin_root(event.running);
            }
        });
        let link_to = |locale: u32| u64::from(locale) << 32 | u64::from(event.function as u32);
        match event.what {
            CREATE | CREATE_ON => {
                let is_on = event.what == CREATE_ON;
                let parent = if is_on { Ticket::default() } else { self.switch_to(event.running) };
                let probe = self.probe(if is_on { "on" } else { "task" }, event);
                let ticket = activities::spawn_from(Ticket { chain: 0, ..parent }, probe, true);
                let link = is_on.then(|| (probe, link_to(event.locale)));
                shard(event.task).insert(event.task, Known { ticket, link });
            }
            BEGIN => {
                let Some(known) = shard(event.task).get(&event.task).copied() else { return };
                if let Some((region, id)) = known.link.filter(|_| known.ticket.task != 0) {
                    let time = recorder::now();
                    recorder::write(&LinkEnd { time, region, arrives: true, id, bytes: 0 });
                }
                self.start(event.task, known.ticket);
            }
            END => {
                tasks::step(self.switch_to(event.task).task, TaskStep::STOP);
                self.runs.pop_if(|run| run.0 == event.task);
                shard(event.task).remove(&event.task);
            }
            PUT | GET | ON | FAST_ON if recorder::is_recording() => {
                self.switch_to(event.running);
                let word = ["put", "get", "on", "on"][(event.what - PUT) as usize];
                let (label, bytes, time) = (self.probe(word, event), event.bytes, recorder::now());
                if event.what == ON {
                    let id = link_to(event.peer);
                    recorder::write(&LinkEnd { time, region: label, arrives: false, id, bytes });
                } else {
                    let (peer, get) = (event.peer as i32, event.what == GET);
                    recorder::write(&Access {
                        start: time,
                        end: time,
                        window: 0,
                        label,
                        peer,
                        get,
                        bytes,
                    });
                }
            }
            EXIT => {
                tasks::step(ROOT.swap(0, Relaxed), TaskStep::FINISH);
                recorder::close();
            }
            _ => {}
        }
    }
}

/// Records one callback.
#[unsafe(no_mangle)]
pub extern "C" fn weftline_chapel_event(event: &Event) {
    thread_local!(static THREAD: RefCell<Thread> = RefCell::default());
    if recorder::is_active() {
        let take = |thread: &RefCell<Thread>| thread.try_borrow_mut().map(|mut it| it.take(event));
        let _ = recorder::contained(|| recorder::unseen(|| THREAD.try_with(take)));
    }
}
