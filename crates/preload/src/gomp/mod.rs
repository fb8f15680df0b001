//! Records OpenMP on GCC's runtime, libgomp, which has no tool interface.
//!
//! When a copy of libgomp is loaded, its exports are pointed at stubs of ours. The loader then still
//! chooses which copy a module calls, and a program that has loaded none sees no symbol. A stub
//! tells [`before`] of the call, and goes on to that copy's function.
//!
//! The bodies of regions and tasks are replaced by stubs too, which show when they run and where.

mod copies;
mod depend;
mod locks;
mod payload;
mod pool;
mod roles;
mod stubs;
mod taskloop;
mod tasks;
mod team;
mod thread;
mod unfinished;
mod work;

use weftline_recorder as recorder;

pub use self::copies::{holds, take_in_new_modules};

use self::copies::Runtime;
use self::roles::Role;
use self::stubs::{Next, Stub};
use self::thread::{Pending, Thread};
use crate::linking::words::Frame;
use crate::openmp::labels::LABELS;

/// One of the program's calls of libgomp.
struct Call<'a> {
    runtime: &'static Runtime,
    arguments: &'a Frame,
}

impl Call<'_> {
    /// One that is narrower than a word has anything in its upper bits.
    #[inline(always)]
    fn argument(&self, index: usize) -> usize {
        self.arguments.word(index).map_or(0, |word| word.get())
    }

    fn note_runtime_schedule(&self, bounds: u8) {
        let [start, end, step] = [0, 1, 2].map(|it| self.argument(usize::from(bounds) + it) as i64);
        crate::tuner::note_runtime_schedule(start, end, step);
    }

    /// Changes what libgomp is given. Nothing may panic after that.
    #[inline(always)]
    fn replace(&self, index: usize, value: usize) {
        self.arguments.word(index).inspect(|word| word.set(value));
    }
}

/// Hears of a call, and says where it goes. What goes wrong here only leaves the call unrecorded.
///
/// # Safety
/// `stub` must be the address of the stub that was called, and `arguments` must be the call's.
unsafe extern "C" fn before(stub: usize, arguments: &Frame) -> Next {
    // SAFETY: the caller's promise. libgomp calls a body or a copier with the data that we gave it.
    unsafe {
        match Stub::at(stub) {
            Stub::RegionBody => team::run_body(arguments),
            Stub::TaskBody => tasks::run_body(arguments),
            Stub::TaskCopier => payload::run_copier(arguments),
            Stub::Export { copy, index } => {
                let (runtime, export) = copies::export(copy, index);
                let call = Call { runtime, arguments };
                Thread::intercept(export.address, |thread| thread.begin(export.role, &call))
            }
        }
    }
}

/// Hears that a call which has something [`Pending`] has returned, and passes its result on.
extern "C" fn after(result: usize) -> usize {
    thread::with(|thread| thread.pending.pop().map(|pending| thread.end(pending, result)));
    result
}

impl Thread {
    /// Returns what is to be done when the call returns, and how many arguments it may have.
    ///
    /// # Safety
    /// The call must be of a function with this role.
    #[inline(always)]
    unsafe fn begin(&mut self, role: Role, call: &Call) -> Option<(Pending, usize)> {
        // SAFETY: the caller's promise.
        let pending = unsafe {
            match role {
                Role::Region(kind) => self.fork(kind, call),
                Role::RegionEnd => self.end_split_region(),
                Role::Teams => self.begin_teams(call),
                Role::Target => self.begin_target(call),
                Role::Work(kind) => self.begin_work(kind, call),
                Role::WorkEnd => self.end_work(call),
                Role::Single => self.begin_single(call),
                Role::SingleCopy => self.begin_single_copy(call),
                Role::Barrier => self.begin_barrier(call),
                Role::Task => self.spawn(call),
                Role::Taskloop { is_signed } => self.spawn_loop(is_signed, call),
                Role::Taskwait => self.begin_join(LABELS.taskwait, Pending::Taskwait, call),
                Role::TaskwaitDepend => self.await_dependences(call),
                Role::GroupBegin => {
                    self.begin_group(call.runtime);
                    None
                }
                Role::GroupEnd => self.begin_join(LABELS.taskgroup, Pending::Group, call),
                Role::Fulfil => {
                    unfinished::fulfil(call.argument(0));
                    None
                }
                Role::Acquire(kind) => self.acquire(kind, call),
                Role::Test(kind) => self.test(kind, call),
                Role::Release(kind) => self.release(kind, call),
                Role::Atomic => {
                    crate::openmp::atomics::count();
                    None
                }
                Role::DoacrossWait => return self.await_iteration(call),
            }
        };
        Some((pending?, role.arguments()))
    }

    #[inline(always)]
    fn end(&mut self, pending: Pending, result: usize) {
        match pending {
            Pending::Body => self.arrive(),
            Pending::Region(tuned) => self.end_region(tuned),
            Pending::Span(label) => recorder::leave(label),
            Pending::Target(label) => self.end_target(label),
            Pending::Single(label) => self.end_single(label, result as u8 != 0),
            Pending::SingleCopy(wait, single) => self.end_single_copy(wait, single, result),
            Pending::Barrier(barrier) => self.end_barrier(barrier),
            Pending::Task(event) => self.end_task(event),
            Pending::Spawn(..) | Pending::Nothing => {}
            Pending::Taskwait => self.end_taskwait(),
            Pending::Dependences(label) => self.end_awaiting(label),
            Pending::Group => self.end_group(),
            Pending::Acquire(attempt, wait) => self.acquired(attempt, wait),
            Pending::Test(attempt) => self.tested(attempt, result as u32),
            Pending::Iteration(wait) => wait.record_if_long(),
        }
    }
}
