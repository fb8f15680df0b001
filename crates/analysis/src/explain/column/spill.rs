//! Gives columns their room in one sparse temporary file, which is mapped as a whole.
//!
//! A column's slot is far larger than it is, so it seldom moves as it grows. Its part of the slot gets
//! its blocks before it is touched, so a full disk raises no SIGBUS. Columns then stay in memory.

use std::alloc::Layout;
use std::fs::File;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use allocator_api2::alloc::{AllocError, Allocator, Global};
use rustix::fs::{FallocateFlags, fallocate};
use rustix::mm::{self, MapFlags, ProtFlags};

/// How many bytes of columns lie in memory before any goes to the file.
const IN_MEMORY: usize = if cfg!(test) { 1 << 20 } else { 2 << 30 };
/// A column of fewer bytes always does.
const SMALL: usize = 4096;
const FILE_BYTES: usize = 1 << 43;
const SLOTS: [usize; 4] = [1 << 20, 1 << 26, 1 << 32, 1 << 38];

static IN_HEAP: AtomicUsize = AtomicUsize::new(0);
static ARENA: OnceLock<Option<Arena>> = OnceLock::new();

struct Arena {
    file: File,
    address: usize,
    slots: Mutex<Slots>,
}

#[derive(Default)]
struct Slots {
    /// Where those end that have ever been used.
    end: usize,
    /// For each size, the offsets of the free ones.
    free: [Vec<usize>; SLOTS.len()],
}

fn size_class(bytes: usize) -> Option<usize> {
    SLOTS.iter().position(|slot| bytes <= *slot)
}

impl Arena {
    fn new() -> Option<Self> {
        let (file, access) = (tempfile::tempfile().ok()?, ProtFlags::READ | ProtFlags::WRITE);
        // Growing a file past this limit would raise SIGXFSZ.
        rustix::process::getrlimit(rustix::process::Resource::Fsize)
            .current
            .is_none()
            .then_some(())?;
        // SAFETY: the kernel chooses the address, and no other process can open the file.
        let address =
            unsafe { mm::mmap(ptr::null_mut(), FILE_BYTES, access, MapFlags::SHARED, &file, 0) }
                .ok()?;
        Some(Self { file, address: address.expose_provenance(), slots: Mutex::default() })
    }

    fn slots(&self) -> MutexGuard<'_, Slots> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The arena and the offset of a block that lies in it.
    fn holding(block: NonNull<u8>) -> Option<(&'static Self, usize)> {
        let arena = ARENA.get()?.as_ref()?;
        let offset = block.addr().get().checked_sub(arena.address)?;
        (offset < FILE_BYTES).then_some((arena, offset))
    }

    fn reserve(&self, offset: usize, bytes: usize) -> Option<NonNull<[u8]>> {
        fallocate(&self.file, FallocateFlags::empty(), offset as u64, bytes as u64).ok()?;
        let start = NonNull::new(ptr::with_exposed_provenance_mut(self.address + offset))?;
        Some(NonNull::slice_from_raw_parts(start, bytes))
    }

    fn take(&self, bytes: usize) -> Option<NonNull<[u8]>> {
        let (class, mut slots) = (size_class(bytes)?, self.slots());
        let offset = slots.free[class].pop().or_else(|| {
            let end = Some(slots.end + SLOTS[class]).filter(|end| *end <= FILE_BYTES)?;
            Some(std::mem::replace(&mut slots.end, end))
        })?;
        drop(slots);
        let block = self.reserve(offset, bytes);
        if block.is_none() {
            self.release(offset, bytes);
        }
        block
    }

    fn release(&self, offset: usize, bytes: usize) {
        let Some(class) = size_class(bytes) else { return };
        let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        // Where this fails, the blocks serve the slot's next column.
        _ = fallocate(&self.file, hole, offset as u64, SLOTS[class] as u64);
        self.slots().free[class].push(offset);
    }
}

fn spills(block: Layout) -> bool {
    block.size() >= SMALL
        && block.align() <= SMALL
        && IN_HEAP.load(Relaxed) + block.size() > IN_MEMORY
}

#[derive(Clone, Copy)]
pub struct Spill;

// SAFETY: a block is the heap's, or begins a slot that is large enough and that only it has. The file
// stays mapped for good, and a slot is aligned to a page.
unsafe impl Allocator for Spill {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        let bytes = layout.size();
        let in_file = spills(layout).then(|| ARENA.get_or_init(Arena::new).as_ref()?.take(bytes));
        in_file.flatten().map_or_else(
            || Global.allocate(layout).inspect(|_| _ = IN_HEAP.fetch_add(bytes, Relaxed)),
            Ok,
        )
    }

    unsafe fn deallocate(&self, block: NonNull<u8>, layout: Layout) {
        match Arena::holding(block) {
            Some((arena, offset)) => arena.release(offset, layout.size()),
            None => {
                IN_HEAP.fetch_sub(layout.size(), Relaxed);
                // SAFETY: the caller's promise, and the block is not the file's.
                unsafe { Global.deallocate(block, layout) }
            }
        }
    }

    unsafe fn grow(
        &self,
        block: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Result<NonNull<[u8]>, AllocError> {
        if Arena::holding(block).is_none() && old.size() > 0 && !spills(new) {
            // SAFETY: the caller's promise, and the block is the heap's.
            let grown = unsafe { Global.grow(block, old, new) };
            return grown.inspect(|_| _ = IN_HEAP.fetch_add(new.size() - old.size(), Relaxed));
        }
        let stays =
            Arena::holding(block).filter(|_| size_class(old.size()) == size_class(new.size()));
        if let Some(grown) = stays.and_then(|(arena, offset)| arena.reserve(offset, new.size())) {
            return Ok(grown);
        }
        let grown = self.allocate(new)?;
        // SAFETY: the caller's promise. The new block is another, and is no smaller.
        unsafe {
            block.copy_to_nonoverlapping(grown.cast(), old.size());
            self.deallocate(block, old);
        }
        Ok(grown)
    }
}
