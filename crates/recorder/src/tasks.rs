//! Records tasks and joins. `weftline.h` says what they mean.
//!
//! A task is recorded, whole, if recording was on when it was created. Otherwise its id is 0,
//! which every function ignores. Ids have their top bit clear.

use weftline_spool::brief::Words;
use weftline_spool::buffer::flags;
use weftline_spool::clock::Clock;
use weftline_spool::record::{
    GroupBegin, Join, JoinBegin, Record, TaskCreate, TaskDepend, TaskStep, TaskType, TaskWake,
    Ticks, Worker,
};

use crate::stream::Stream;
use crate::thread::{self, Thread};
use crate::{events, guest, mode, pool, sampling, scope, triggers};

/// Ids begin above the numbers that a program might pass by mistake.
const LOWEST_ID: u64 = 1 << 32;

/// Creates a task now. `parent` and `flags` are as in a [`TaskCreate`].
#[inline(always)]
pub fn create(label: u32, parent: u64, flags: u32) -> u64 {
    match mode::get() {
        mode::CYCLES => create_at(label, parent, flags, Clock::Cycles.now()),
        mode::INERT => 0,
        _ => create_in_other_modes(label, parent, flags),
    }
}

#[inline(never)]
fn create_in_other_modes(label: u32, parent: u64, flags: u32) -> u64 {
    if mode::is_recording() { create_at(label, parent, flags, mode::now()) } else { 0 }
}

/// Creates a task.
#[inline(always)]
pub fn create_at(label: u32, parent: u64, flags: u32, time: Ticks) -> u64 {
    if mode::is_scoped() && !scope::keeps_tasks() {
        return 0;
    }
    sampling::before_task();
    let mut create = TaskCreate { time, id: 0, parent, label, flags };
    let written = mode::is_plain()
        && thread::when_ready(
            #[inline(always)]
            |Thread { stream, next_task, .. }| {
                create.id = *next_task;
                let words = stream.recent.create(&create, stream.last);
                let written = write_brief(stream, words, &create.into());
                *next_task += u64::from(written);
                written
            },
        );
    if written { create.id } else { create_slowly(label, parent, flags, time) }
}

#[inline(never)]
fn create_slowly(label: u32, parent: u64, flags: u32, time: Ticks) -> u64 {
    if !mode::is_recording() {
        return 0;
    }
    let id = thread::with(|thread| {
        if thread.next_task == 0 {
            thread.next_task = guest::unseen(first_id);
        }
        let id = thread.next_task;
        let written = thread.put(&TaskCreate { time, id, parent, label, flags }, || time);
        thread.next_task += u64::from(written);
        written.then_some(id)
    });
    pool::mark(flags::TASKS);
    id.flatten().unwrap_or_else(|| {
        pool::count_dropped();
        0
    })
}

/// Each thread counts from a random place among 2^62, and so needs no counter that others share.
#[cold]
fn first_id() -> u64 {
    let mut random = 0u64;
    // SAFETY: `random` is as long as the call is told, and the other call takes nothing.
    let tid = unsafe {
        libc::syscall(libc::SYS_getrandom, &raw mut random, 8, libc::GRND_NONBLOCK);
        libc::syscall(libc::SYS_gettid) as u64
    };
    // This alone serves where the system gives no random numbers.
    let mixed = (mode::now() ^ tid.rotate_right(22)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    LOWEST_ID + ((random ^ mixed) >> 2)
}

#[inline(always)]
fn write_brief(stream: &mut Stream, words: Option<Words>, record: &Record) -> bool {
    let written = match words {
        None => false,
        Some((word, None)) => stream.append(4, |bytes| bytes.copy_from_slice(&word.to_le_bytes())),
        Some((first, Some(second))) => {
            let both = u64::from(first) | u64::from(second) << 32;
            stream.append(8, |bytes| bytes.copy_from_slice(&both.to_le_bytes()))
        }
    };
    if written {
        stream.recent.pass(record, &mut stream.last);
    }
    written
}

/// Takes one of [`TaskStep`]'s steps now.
#[inline(always)]
pub fn step(id: u64, step: u32) {
    if id != 0 {
        step_at(id, step, mode::now());
    }
}

/// Takes one of [`TaskStep`]'s steps.
#[inline(always)]
pub fn step_at(id: u64, step: u32, time: Ticks) {
    if id == 0 {
        return;
    }
    let record = TaskStep { time, id, step };
    let written = step < TaskStep::FINISH
        && mode::is_direct()
        && thread::when_ready(
            #[inline(always)]
            |Thread { stream, .. }| {
                let words = stream.recent.step(&record, stream.last);
                write_brief(stream, words, &record.into())
            },
        );
    if !written {
        step_slowly(id, step, time);
    }
    triggers::notice(record.into());
}

#[inline(never)]
fn step_slowly(id: u64, step: u32, time: Ticks) {
    if mode::is_active() {
        events::write_slowly(&TaskStep { time, id, step });
        pool::mark(flags::TASKS);
    }
}

/// Gives a task another type, for its whole life.
pub fn retype(id: u64, label: u32) {
    if id != 0 && events::write(&TaskType { time: mode::now(), id, label }) {
        pool::mark(flags::TASKS);
    }
}

/// Says that a task's next run must wait until `input` has ended.
#[inline]
pub fn depend(id: u64, input: u64) {
    if id != 0 && input != 0 {
        events::write(&TaskDepend { time: mode::now(), id, input });
    }
}

/// Says that the caller has just made a task eligible.
#[inline]
pub fn wake(id: u64) {
    if id != 0 {
        events::write(&TaskWake { time: mode::now(), id });
    }
}

/// Opens a group, which a join of [`Join::GROUP`] ends.
#[inline]
pub fn begin_group() {
    if mode::is_recording() {
        events::write(&GroupBegin { time: mode::now() });
    }
}

/// Blocks this thread in a join. It is recorded, with its end, if recording is on now.
#[inline]
pub fn begin_join_at(label: u32, time: Ticks) {
    let shown = |thread: &mut Thread| {
        thread.hidden_joins += u32::from(thread.hidden_joins > 0 || !mode::is_recording());
        thread.hidden_joins == 0
    };
    if mode::is_active() && thread::with(shown) != Some(false) {
        events::write(&JoinBegin { time, label });
    }
}

/// Ends this thread's latest join. `awaited` is as in a [`Join`].
#[inline]
pub fn end_join_at(awaited: u64, time: Ticks) {
    let shown = |thread: &mut Thread| {
        let hidden = thread.hidden_joins;
        thread.hidden_joins = hidden.saturating_sub(1);
        hidden == 0
    };
    if mode::is_active() && thread::with(shown) != Some(false) {
        events::write(&Join { time, awaited, label: 0 });
    }
}

/// Records a join that blocked no thread.
#[inline]
pub fn joined(label: u32, awaited: u64) {
    if mode::is_recording() && label != 0 && awaited != Join::NOTHING {
        events::write(&Join { time: mode::now(), awaited, label });
    }
}

/// Says that this thread exists to run tasks, so that it is idle whenever it is in no span.
pub fn worker() {
    events::write(&Worker::default());
}
