//! Asks the runtime what its callbacks leave out.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::ops::Range;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::abi::{Data, LookUp};
use crate::linking::elf;
use crate::linking::loader::{self, Module, Provider};
use crate::linking::unwinders;

/// Stands for the distance to a task's function where it cannot be found.
const UNKNOWN: usize = usize::MAX;
/// The runtime's record of a task is smaller than this.
const FARTHEST: usize = 4096;

static RUNTIME: OnceLock<Runtime> = OnceLock::new();
/// The bytes from a task's [`Data`] to the address of its function, or 0 before the first task.
static TO_FUNCTION: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Where the [`Data`] of the task that we measure lies, or 0 while it is awaited.
    static PROBED: Cell<Option<usize>> = const { Cell::new(None) };
}

struct Runtime {
    /// Empty if it is linked into the executable.
    code: Range<usize>,
    our_code: Range<usize>,
    place: Option<extern "C" fn() -> c_int>,
    task_info: Option<TaskInfo>,
    tasking: Option<Tasking>,
}

type TaskInfo = extern "C" fn(c_int, usize, &mut *const Data, usize, usize, usize) -> c_int;

/// What compilers call to run an undeferred task.
struct Tasking {
    thread: extern "C" fn(*const Ident) -> i32,
    allocate: extern "C" fn(*const Ident, i32, i32, usize, usize, usize) -> usize,
    steps: [extern "C" fn(*const Ident, i32, usize); 2],
}

/// The compilers' `ident_t`.
#[repr(C)]
struct Ident([i32; 4], *const c_char);

impl Ident {
    const UNKNOWN: Self = Self([0, 2, 0, 0], c";unknown;unknown;0;0;;".as_ptr());
}

pub fn entry_point(look_up: LookUp, name: &CStr) -> Option<usize> {
    // SAFETY: the runtime gave us the function for this use.
    Some(unsafe { look_up(name.as_ptr()) }).filter(|&address| address != 0)
}

/// Takes this for the process's runtime. False if it has another.
pub fn adopt(look_up: LookUp) -> bool {
    let code = elf::range_around(look_up as usize);
    // SAFETY: the call has no preconditions.
    let executable = unsafe { libc::getauxval(libc::AT_PHDR) } as usize;
    let provider = Provider::at(look_up as usize);
    // SAFETY: each type is that of `omp-tools.h`, or the one that Clang emits calls for.
    let runtime = unsafe {
        let tasking = || {
            let find = |name| provider?.function(name);
            let steps =
                [find(c"__kmpc_omp_task_begin_if0")?, find(c"__kmpc_omp_task_complete_if0")?];
            Some(Tasking {
                thread: loader::cast(find(c"__kmpc_global_thread_num")?),
                allocate: loader::cast(find(c"__kmpc_omp_task_alloc")?),
                steps: steps.map(|step| loader::cast(step)),
            })
        };
        Runtime {
            code: if code.contains(&executable) { 0..0 } else { code },
            our_code: elf::range_around(Module::own_address()),
            place: entry_point(look_up, c"ompt_get_place_num").map(|at| loader::cast(at)),
            task_info: entry_point(look_up, c"ompt_get_task_info").map(|at| loader::cast(at)),
            tasking: tasking(),
        }
    };
    RUNTIME.set(runtime).is_ok()
}

/// Whether an address lies in the OpenMP runtime that is being recorded.
#[inline]
pub fn holds(address: usize) -> bool {
    RUNTIME.get().is_some_and(|runtime| runtime.code.contains(&address))
}

/// The address, if it lies in the program's own code.
#[inline]
pub fn own(address: usize) -> Option<usize> {
    let Runtime { code, our_code, .. } = RUNTIME.get()?;
    (address != 0 && !code.contains(&address) && !our_code.contains(&address)).then_some(address)
}

/// The same, or else where the program called the runtime. That takes a microsecond.
pub fn own_or_caller(address: usize) -> Option<usize> {
    own(address).or_else(|| unwinders::find_caller(|caller| own(caller).is_some()))
}

/// The number of the place that this thread is bound to, or -1.
pub fn place() -> i32 {
    RUNTIME.get().and_then(|runtime| runtime.place).map_or(-1, |place| place())
}

/// Whether this thread is in that task.
pub fn is_current(task: &Data) -> bool {
    let mut current = ptr::null();
    if let Some(task_info) = RUNTIME.get().and_then(|runtime| runtime.task_info) {
        task_info(0, 0, &mut current, 0, 0, 0);
    }
    ptr::eq(current, task)
}

/// The function that an explicit task runs, which OMPT does not tell.
///
/// # Safety
/// `task` must be what the runtime gave for an explicit task that is alive.
#[inline]
pub unsafe fn function_of(task: *const Data) -> Option<usize> {
    let distance = match TO_FUNCTION.load(Relaxed) {
        0 => measure(),
        known => known,
    };
    // SAFETY: the runtime lays out all explicit tasks alike, in one allocation each.
    (distance != UNKNOWN).then(|| unsafe { ((task.addr() + distance) as *const usize).read() })
}

/// Runs an empty task, unrecorded, to see where its [`Data`] lies from the part that compilers
/// fill in. The second word of that part is the function.
#[cold]
fn measure() -> usize {
    let measured = RUNTIME.get().and_then(|runtime| runtime.tasking.as_ref()).and_then(|tasking| {
        const TIED: i32 = 1;
        let place: &'static Ident = &Ident::UNKNOWN;
        let thread = (tasking.thread)(place);
        let task = (tasking.allocate)(place, thread, TIED, 64, 0, 0);
        PROBED.set(Some(0));
        tasking.steps.iter().for_each(|step| step(place, thread, task));
        (task + size_of::<usize>()).checked_sub(PROBED.take()?)
    });
    let distance = measured.filter(|distance| (1..FARTHEST).contains(distance)).unwrap_or(UNKNOWN);
    TO_FUNCTION.store(distance, Relaxed);
    distance
}

/// Hears of a task that was created while the thread's account was in use.
#[cold]
pub fn note_probe(task: &Data) {
    PROBED.set(PROBED.get().map(|_| ptr::from_ref(task).addr()));
}
