//! Polls, sleeps and waits for a signal. A poll that runs out is a sleep, and any other is a wait.

use std::ffi::{c_int, c_short};
use std::io::{Error, ErrorKind};

use libc::{POLLHUP, POLLIN, POLLOUT};
use weftline_model::{ResourceKind, Role};
use weftline_spool::wakers::Waker;

use super::call::{Call, Timed};
use super::descriptors::{self, Target};
use super::wakers::{self, Topic};
use super::{family, io};

/// The waker is sought among so many descriptors that are ready.
const MAX_READY: usize = 8;

/// Makes a call that returns how many descriptors are ready. `ready` lists those, with their events.
///
/// # Safety
/// As for [`Call::make`].
#[inline(always)]
unsafe fn await_ready<Ready>(
    call: Call,
    may_block: bool,
    ready: impl FnOnce(usize) -> Ready,
) -> isize
where
    Ready: Iterator<Item = (c_int, c_short)>,
{
    let start = || Timed::start_waiting(call.function, Role::Blocked, ResourceKind::Other, 0);
    let mut timed = may_block.then(start).flatten();
    // SAFETY: the caller's promise.
    let result = unsafe { call.make() };
    let Some(timed) = &mut timed else { return result };
    timed.stop();
    let (role, waker) = match result as c_int {
        0 => (Role::Sleep, None),
        1.. => {
            let wakers = ready(result as c_int as usize)
                .take(MAX_READY)
                .filter_map(|it| waker_of(it, timed));
            let first = wakers.min_by_key(|it| it.1.time);
            if let Some((key, _)) = first.filter(|_| timed.is_span()) {
                (timed.record.kind, timed.record.resource) = (ResourceKind::Pipe as u32, key);
            }
            (Role::Blocked, first.map(|it| it.1))
        }
        _ if Error::last_os_error().kind() == ErrorKind::Interrupted => {
            (Role::Blocked, family::ended_child(timed))
        }
        _ => (Role::Blocked, None),
    };
    timed.finish(role, waker);
    result
}

/// The key of a descriptor's channel, and who made that ready.
#[inline(never)]
fn waker_of((descriptor, events): (c_int, c_short), wait: &Timed) -> Option<(u64, Waker)> {
    let examine = || wait.is_span().then(|| descriptors::examine(descriptor))?;
    let Target::Channel { inward, outward } = descriptors::known(descriptor).or_else(examine)?
    else {
        return None;
    };
    if events & (POLLIN | POLLHUP) == 0 {
        return Some((outward, wakers::of(Topic::Room, outward).waker(wait.times())?));
    }
    let waker = io::writer(inward, false, wait)
        .or_else(|| (events & POLLHUP != 0).then(|| io::writer(inward, true, wait))?);
    // An event counter that only wakes the poll may never be read.
    wakers::of(Topic::Data, inward).listen();
    Some((inward, waker?))
}

/// Whether a limit on the time, in milliseconds or by its address, lets the call block.
///
/// # Safety
/// An address must be null or that of two words.
unsafe fn may_block<const IS_ADDRESS: bool>(limit: usize) -> bool {
    match IS_ADDRESS {
        // SAFETY: the caller's promise. The C library reads them too.
        true => limit == 0 || unsafe { (limit as *const [u64; 2]).read_unaligned() } != [0, 0],
        false => limit as c_int != 0,
    }
}

/// # Safety
/// Here and below, the call must be one of those that `mod.rs` gives to the function.
pub unsafe fn poll<const IS_ADDRESS: bool>(call: Call) -> isize {
    let [list, length, limit, ..] = call.words;
    // SAFETY: the caller's promise. The kernel has written the list if any is ready.
    unsafe {
        await_ready(call, may_block::<IS_ADDRESS>(limit), |count| {
            let all =
                (0..length).map(move |at| (list as *const libc::pollfd).add(at).read_unaligned());
            all.filter(|it| it.revents != 0).take(count).map(|it| (it.fd, it.revents))
        })
    }
}

pub unsafe fn select(call: Call) -> isize {
    let [length, readable, writable, _, limit, _] = call.words;
    // SAFETY: the caller's promise. The kernel has written the sets at least up to the last that is ready.
    unsafe {
        await_ready(call, may_block::<true>(limit), |count| {
            let is_in = |set: usize, at: c_int| {
                set != 0 && (set as *const u8).add(at as usize / 8).read() >> (at % 8) & 1 != 0
            };
            let events = move |at| match () {
                () if is_in(readable, at) => Some((at, POLLIN | POLLHUP)),
                () => is_in(writable, at).then_some((at, POLLOUT)),
            };
            (0..(length as c_int).min(libc::FD_SETSIZE as c_int)).filter_map(events).take(count)
        })
    }
}

pub unsafe fn epoll<const IS_ADDRESS: bool>(call: Call) -> isize {
    let [set, list, _, limit, ..] = call.words;
    // SAFETY: the caller's promise. The kernel has written so many events, whose low bits are those of `poll`.
    unsafe {
        await_ready(call, may_block::<IS_ADDRESS>(limit), |count| {
            let all = (0..count.min(MAX_READY))
                .map(move |at| (list as *const libc::epoll_event).add(at).read_unaligned());
            all.filter_map(move |it| {
                Some((descriptors::watched(set as c_int, it.u64)?, it.events as c_short))
            })
        })
    }
}

pub unsafe fn sleep(call: Call) -> isize {
    // SAFETY: the caller's promise.
    unsafe { block(call, Role::Sleep, |_| None) }
}

/// It waits for a connection or the like, whose waker is not known.
pub unsafe fn await_event(call: Call) -> isize {
    // SAFETY: the caller's promise.
    unsafe { block(call, Role::Blocked, |_| None) }
}

pub unsafe fn await_signal(call: Call) -> isize {
    // SAFETY: the caller's promise.
    unsafe { block(call, Role::Blocked, family::ended_child) }
}

/// # Safety
/// As for [`Call::make`].
#[inline(never)]
pub unsafe fn block(call: Call, role: Role, waker: fn(&mut Timed) -> Option<Waker>) -> isize {
    let mut timed = Timed::start_waiting(call.function, role, ResourceKind::Other, 0);
    // SAFETY: the caller's promise.
    let result = unsafe { call.make() };
    if let Some(timed) = &mut timed {
        timed.stop();
        let waker = waker(timed);
        timed.finish(role, waker);
    }
    result
}
