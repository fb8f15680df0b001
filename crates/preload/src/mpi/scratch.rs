//! Temporary arrays that stay off the heap at common sizes.

use std::mem::MaybeUninit;
use std::slice;

const ON_STACK: usize = 64;

/// Lends `work` an array of `item(0)` to `item(length - 1)`.
#[inline(always)]
pub fn with_array<T: Copy, R>(
    length: usize,
    item: impl Fn(usize) -> T,
    work: impl FnOnce(&mut [T]) -> R,
) -> R {
    let mut stack = [const { MaybeUninit::uninit() }; ON_STACK];
    let mut heap: Vec<T>;
    work(if let Some(room) = stack.get_mut(..length) {
        for (index, place) in room.iter_mut().enumerate() {
            place.write(item(index));
        }
        // SAFETY: the loop has initialised these `length` items.
        unsafe { slice::from_raw_parts_mut(room.as_mut_ptr().cast(), length) }
    } else {
        heap = (0..length).map(item).collect();
        &mut heap
    })
}
