//! Carries a task's identity through libgomp, in front of the task's own data.
//!
//! ```text
//! | Header | Split, in a taskloop | padding | the program's data |
//! 0                                         offset
//! ```
//!
//! libgomp copies a deferred task's data, byte for byte or through the program's copier. A task gets
//! a copier of ours only if it had one, since libgomp does not cancel such tasks, and copies their
//! data onto the stack.

use std::ptr;

use super::Call;
use super::stubs::{Next, Stub};
use super::taskloop::Split;
use super::thread::Thread;
use crate::linking::words::Frame;

/// The places of the arguments that `GOMP_task` and `GOMP_taskloop` share.
const BODY: usize = 0;
const DATA: usize = 1;
const COPIER: usize = 2;
const SIZE: usize = 3;
const ALIGNMENT: usize = 4;

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Header {
    /// What libgomp takes for the data's first words. It puts a detached task's event in the first,
    /// and a taskloop's bounds in the first two, and finds a taskloop's reductions in the third.
    pub words: [usize; 3],
    pub body: usize,
    /// The task, or the first of a taskloop's.
    pub id: u64,
    pub scope: u32,
    pub offset: u32,
    /// How many of `words` the program's data is to begin with.
    pub written: u8,
    pub is_loop: bool,
    pub is_detached: bool,
}

/// What libgomp is given for a task with a copier.
#[repr(C)]
struct Source {
    header: Header,
    split: Split,
    data: usize,
    copier: usize,
}

impl Thread {
    /// Has libgomp run our body with `header` and the program's data.
    ///
    /// # Safety
    /// The call must be of `GOMP_task` or `GOMP_taskloop`.
    #[inline(always)]
    pub(super) unsafe fn wrap(&mut self, header: Header, split: Option<Split>, call: &Call) {
        let [data, copier, size] = [DATA, COPIER, SIZE].map(|index| call.argument(index));
        let alignment = call.argument(ALIGNMENT).max(align_of::<Source>());
        let ours = size_of::<Header>() + split.map_or(0, |_| size_of::<Split>());
        let offset = (ours + alignment - 1) & !(alignment - 1);
        let header = Header {
            body: call.argument(BODY),
            offset: offset as u32,
            written: header.written.min((size / size_of::<usize>()).min(2) as u8),
            is_loop: split.is_some(),
            ..header
        };
        let length = if copier == 0 { offset + size } else { 0 }.max(size_of::<Source>());
        let room = self.room(length, alignment);
        let source = Source { header, split: split.unwrap_or_default(), data, copier };
        // SAFETY: the room is aligned and long enough for either form, and the data is `size` long.
        unsafe {
            room.cast::<Source>().write(source);
            if copier != 0 {
                call.replace(COPIER, Stub::TaskCopier.address());
            } else if size != 0 {
                ptr::copy_nonoverlapping(data as *const u8, room.add(offset), size);
            }
        }
        call.replace(BODY, Stub::TaskBody.address());
        call.replace(DATA, room.expose_provenance());
        call.replace(SIZE, offset + size);
        call.replace(ALIGNMENT, alignment);
    }

    /// Memory that is not used again until the call has returned, since the tasks that run meanwhile
    /// have more calls pending.
    #[inline(always)]
    fn room(&mut self, length: usize, alignment: usize) -> *mut u8 {
        let depth = self.pending.len();
        if self.payloads.len() <= depth {
            self.payloads.resize_with(depth + 1, Vec::new);
        }
        let buffer = &mut self.payloads[depth];
        buffer.reserve_exact(length + alignment);
        buffer.as_mut_ptr().map_addr(|start| (start + alignment - 1) & !(alignment - 1))
    }
}

/// Stands in for the program's copier, which is given where to copy to, and from where.
///
/// # Safety
/// The call must be libgomp's, for a task that [`Thread::wrap`] has wrapped.
pub unsafe fn run_copier(arguments: &Frame) -> Next {
    let (to, from) = (arguments.first(), arguments.second());
    // SAFETY: `from` is what `wrap` made, and `to` has the size and alignment that it asked for.
    unsafe {
        let Source { header, split, data, copier } = (from.get() as *const Source).read();
        let copy = to.get() as *mut Header;
        copy.write(header);
        if header.is_loop {
            copy.add(1).cast::<Split>().write(split);
        } else if header.written != 0 {
            // The program's copier passes a detached task's event on.
            (*copy).written = 0;
            (data as *mut usize).write_unaligned(header.words[0]);
        }
        to.set(to.get() + header.offset as usize);
        from.set(data);
        Next::jump(copier)
    }
}

/// Turns the argument of our body into that of the program's. Returns the header, with the task's
/// own id.
///
/// # Safety
/// The call must be libgomp's, of the body of a task that [`Thread::wrap`] has wrapped.
#[inline(always)]
pub unsafe fn unwrap(arguments: &Frame) -> Header {
    let argument = arguments.first();
    let start = argument.get() as *mut Header;
    // SAFETY: the argument points to the layout above, whose data has `written` words or more.
    unsafe {
        let mut header = start.read();
        let data = start.byte_add(header.offset as usize).cast::<usize>();
        for (index, &word) in header.words.iter().enumerate().take(header.written.into()) {
            data.add(index).write(word);
        }
        if header.is_loop {
            header.id = start.add(1).cast::<Split>().read().task_at(header.id, header.words[0]);
        }
        argument.set(data.expose_provenance());
        header
    }
}
