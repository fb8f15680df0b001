//! Reads and writes. Those of a file are I/O. Those of a pipe or a socket are waits if they block.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use weftline_model::{ResourceKind, Role};
use weftline_recorder::waits::{Class, ticks};
use weftline_spool::record::{Ticks, Waited};
use weftline_spool::wakers::Waker;

use super::call::{Call, Timed};
use super::descriptors::{self, Target};
use super::family;
use super::wakers::{self, Topic};

/// A call that was not watched more closely is taken to have run, and not to have blocked, if it took
/// fewer microseconds than this.
const RUNNING_US: u64 = 100;

/// How the result of a call tells its bytes. Just after a system call, a call through a pointer would
/// take 15 ns.
pub trait Bytes: Fn(isize) -> u64 {}
impl<T: Fn(isize) -> u64> Bytes for T {}

fn as_returned(result: isize) -> u64 {
    result.max(0) as u64
}

/// # Safety
/// Here and below, the call must be one of those that `mod.rs` gives to the function.
#[inline(always)]
pub unsafe fn read(call: Call) -> isize {
    // SAFETY: the caller's promise.
    unsafe { transfer::<false>(&call, call.words[0] as c_int, as_returned) }
}

#[inline(always)]
pub unsafe fn write(call: Call) -> isize {
    // SAFETY: the caller's promise.
    unsafe { transfer::<true>(&call, call.words[0] as c_int, as_returned) }
}

pub unsafe fn count<const WRITES: bool>(call: Call) -> isize {
    // SAFETY: the caller's promise.
    unsafe {
        transfer::<WRITES>(
            &call,
            call.words[0] as c_int,
            |result| if result as c_int == 0 { 8 } else { 0 },
        )
    }
}

pub unsafe fn sync(call: Call) -> isize {
    // SAFETY: the caller's promise.
    unsafe { transfer::<true>(&call, call.words[0] as c_int, |_| 0) }
}

/// The time goes to the writing, and the source gets only its bytes.
pub unsafe fn copy<const FROM: usize, const TO: usize>(call: Call) -> isize {
    // SAFETY: the caller's promise.
    let result = unsafe { transfer::<true>(&call, call.words[TO] as c_int, as_returned) };
    if let Target::File(number) = descriptors::target(call.words[FROM] as c_int)
        && let Some(mut timed) =
            Timed::start(call.function, Class::Transfer, ResourceKind::File, number)
    {
        (timed.record.end, timed.record.bytes) = (timed.record.start, as_returned(result));
        timed.finish(Role::Io, None);
    }
    result
}

/// The same as [`read`] or [`write`], with no second frame around a call on a file. The kernel clears the
/// processor's record of return addresses, so each return that follows it takes 20 ns.
#[inline(always)]
pub unsafe fn plain<const WRITES: bool>(call: Call) -> isize {
    let descriptor = call.words[0] as c_int;
    // SAFETY: the caller's promise.
    unsafe {
        match descriptors::known(descriptor) {
            Some(Target::File(number)) => {
                time_file::<WRITES>(&call, descriptor, number, as_returned)
            }
            _ => transfer::<WRITES>(&call, descriptor, as_returned),
        }
    }
}

/// # Safety
/// As for [`Call::make`].
#[inline(always)]
pub unsafe fn transfer<const WRITES: bool>(
    call: &Call,
    descriptor: c_int,
    bytes: impl Bytes,
) -> isize {
    // SAFETY: the caller's promise.
    unsafe {
        match descriptors::target(descriptor) {
            Target::Nothing => call.make(),
            Target::File(number) => with_file::<WRITES>(call, descriptor, number, bytes),
            Target::Channel { inward, outward } => {
                with_channel::<WRITES>(call, if WRITES { outward } else { inward }, bytes)
            }
        }
    }
}

/// For how long this thread has run.
fn processor_time() -> Ticks {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    weftline_recorder::keeping_errno(|| unsafe {
        libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time)
    });
    ticks(1_000_000) * time.tv_sec as u64 + ticks(time.tv_nsec as u64) / 1000
}

/// How often it has blocked.
fn blockings() -> i64 {
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: all-zero is a valid `rusage`, which the call only writes.
    weftline_recorder::keeping_errno(|| unsafe {
        libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr());
        usage.assume_init().ru_nvcsw
    })
}

#[inline(never)]
unsafe fn with_file<const WRITES: bool>(
    call: &Call,
    descriptor: c_int,
    number: u64,
    bytes: impl Bytes,
) -> isize {
    // SAFETY: the caller's promise.
    unsafe { time_file::<WRITES>(call, descriptor, number, bytes) }
}

#[inline(always)]
unsafe fn time_file<const WRITES: bool>(
    call: &Call,
    descriptor: c_int,
    number: u64,
    bytes: impl Bytes,
) -> isize {
    let Some(mut timed) = Timed::start(call.function, Class::Transfer, ResourceKind::File, number)
    else {
        // SAFETY: the caller's promise.
        return unsafe { call.make() };
    };
    timed.record.kind |= if WRITES { Waited::WRITES } else { 0 };
    let ran = timed.has_turn.then(|| {
        timed.announce(Role::Io, false);
        processor_time()
    });
    // SAFETY: the caller's promise.
    let result = unsafe { call.make() };
    let length = timed.stop();
    timed.record.bytes = bytes(result);
    timed.record.running = match ran.filter(|_| timed.is_span() && weftline_recorder::is_active()) {
        Some(ran) => processor_time().saturating_sub(ran).min(length),
        None => length.min(ticks(RUNNING_US)),
    };
    let mut role = Role::Io;
    if number == 0 && length >= ticks(RUNNING_US) {
        match descriptors::examine(descriptor) {
            Some(Target::File(number)) => timed.record.resource = number,
            Some(Target::Channel { .. }) => {
                (role, timed.record.kind, timed.record.running) =
                    (Role::Blocked, ResourceKind::Pipe as u32, 0)
            }
            _ => {}
        }
    }
    timed.finish(role, None);
    result
}

#[inline(never)]
unsafe fn with_channel<const WRITES: bool>(call: &Call, key: u64, bytes: impl Bytes) -> isize {
    let Some(mut timed) = Timed::start(call.function, Class::Transfer, ResourceKind::Pipe, key)
    else {
        // SAFETY: the caller's promise.
        return unsafe { call.make() };
    };
    let (data, room) = (wakers::of(Topic::Data, key), wakers::of(Topic::Room, key));
    let me = || family::this_thread().map(|thread| Waker { thread, time: timed.record.start });
    if !WRITES {
        data.listen();
        me().inspect(|&me| room.sign(me));
    } else if !data.is_answered() {
        me().inspect(|&me| data.sign(me));
        data.dismiss(u32::MAX);
    }
    timed.record.kind |= if WRITES { Waited::WRITES } else { 0 };
    if timed.has_turn || !WRITES {
        timed.announce(Role::Blocked, false);
    }
    let before = timed.has_turn.then(blockings);
    // SAFETY: the caller's promise.
    let result = unsafe { call.make() };
    let length = timed.stop();
    timed.record.bytes = bytes(result);
    // A quicker call has not blocked.
    let waker = (length >= ticks(1)).then(|| match WRITES {
        true => room.waker(timed.times()),
        false => writer(key, result == 0 && timed.record.bytes == 0, &timed),
    });
    let waker = waker.flatten();
    if !WRITES {
        data.listen();
    }
    let has_blocked = match before.filter(|_| timed.is_span() && weftline_recorder::is_active()) {
        Some(before) => blockings() > before,
        // A reader may make room that a write never needed.
        None => {
            length >= ticks(RUNNING_US) || (waker.is_some() && (!WRITES || length >= ticks(10)))
        }
    };
    timed.record.running = if has_blocked { 0 } else { length.min(ticks(RUNNING_US)) };
    timed.finish(if has_blocked { Role::Blocked } else { Role::Io }, waker.filter(|_| has_blocked));
    result
}

/// Who ended a wait for a channel's data. With `has_ended` there is no more, since its last writer has
/// closed it or exited.
pub fn writer(key: u64, has_ended: bool, wait: &Timed) -> Option<Waker> {
    let data = wakers::of(Topic::Data, key);
    if !has_ended {
        return data.waker(wait.times());
    }
    let exit = data.waker(0..=Ticks::MAX).map(|last| wakers::of(Topic::Exit, last.thread >> 32));
    let exit = exit.unwrap_or(wakers::of(Topic::ChildExit, family::pid().into()));
    [wakers::of(Topic::Closed, key), exit]
        .into_iter()
        .filter_map(|it| it.waker(wait.times()))
        .max_by_key(|it| it.time)
}
