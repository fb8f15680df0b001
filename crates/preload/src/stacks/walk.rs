//! Walks a stack by the modules' tables, so it needs no frame pointers.

use std::arch::asm;
use std::mem::MaybeUninit;
use std::ops::Deref;

use framehop::{
    CacheNative, MustNotAllocateDuringUnwind, UnwindRegsNative, Unwinder as _, UnwinderNative,
};

use super::python::Reader;
use super::ring::Copied;

/// A deeper stack loses its middle, where recursion repeats itself.
const INNER_FRAMES: usize = 192;
const OUTER_FRAMES: usize = 64;
/// No walk goes further than this.
const MAX_STEPS: usize = 4096;
/// No page is smaller.
pub const PAGE: u64 = 4096;

/// Those that a walk needs, as perf numbers them: the frame, stack and instruction pointers, or on
/// Arm the frame pointer, the link, the stack pointer and the program counter.
pub const REGISTERS: u64 = if cfg!(target_arch = "x86_64") { 0b111 << 6 } else { 0b1111 << 29 };

/// The tables of a process's modules, each of which is a `Table`.
pub type Unwinder<Table> = UnwinderNative<Table, MustNotAllocateDuringUnwind>;

/// Where a walk begins.
#[derive(Clone, Copy)]
pub struct Start {
    pc: u64,
    sp: u64,
    registers: UnwindRegsNative,
}

impl Start {
    /// The address of the instruction.
    pub fn pc(&self) -> u64 {
        self.pc
    }

    /// Where the stack's top is.
    pub fn stack_pointer(&self) -> u64 {
        self.sp
    }
}

/// What a walk does.
#[derive(Clone, Copy)]
pub enum Step {
    /// It reads a word of the stack.
    Read {
        /// Where it lies.
        address: u64,
        /// What it holds.
        value: u64,
    },
    /// It has found a frame's address.
    Frame(u64),
}

#[cfg(target_arch = "x86_64")]
impl Start {
    /// From the [`REGISTERS`].
    pub fn from_registers([bp, sp, pc]: [u64; 3]) -> Self {
        Self { pc, sp, registers: UnwindRegsNative::new(pc, sp, bp) }
    }

    /// Where a signal found the thread.
    pub fn interrupted(context: &libc::ucontext_t) -> Self {
        let places = [libc::REG_RBP, libc::REG_RSP, libc::REG_RIP];
        Self::from_registers(places.map(|place| context.uc_mcontext.gregs[place as usize] as u64))
    }

    /// Where the caller is.
    #[inline(always)]
    pub fn here() -> Self {
        let (pc, sp, bp);
        // SAFETY: it only copies registers.
        unsafe {
            asm!("mov rcx, rbp", "mov rdx, rsp", "lea rax, [rip]", out("rax") pc, out("rdx") sp, out("rcx") bp);
        }
        Self::from_registers([bp, sp, pc])
    }
}

#[cfg(target_arch = "aarch64")]
impl Start {
    /// From the [`REGISTERS`].
    pub fn from_registers([fp, lr, sp, pc]: [u64; 4]) -> Self {
        let mask = framehop::aarch64::PtrAuthMask(u64::MAX >> 16);
        Self { pc, sp, registers: UnwindRegsNative::new_with_ptr_auth_mask(mask, lr, sp, fp) }
    }

    /// Where a signal found the thread.
    pub fn interrupted(context: &libc::ucontext_t) -> Self {
        let machine = &context.uc_mcontext;
        Self::from_registers([machine.regs[29], machine.regs[30], machine.sp, machine.pc])
    }

    /// Where the caller is.
    #[inline(always)]
    pub fn here() -> Self {
        let (pc, sp, lr, fp);
        // SAFETY: it only copies registers.
        unsafe {
            asm!("mov x2, x30", "mov x3, x29", "mov x1, sp", "adr x0, .", out("x0") pc, out("x1") sp, out("x2") lr, out("x3") fp);
        }
        Self::from_registers([fp, lr, sp, pc])
    }
}

/// The calling thread's.
#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it only copies a register.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack));
        #[cfg(target_arch = "aarch64")]
        asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack));
    }
    pointer
}

/// The ends of the calling thread's own stack, or zeros.
pub fn stack_bounds() -> (u64, u64) {
    let (mut attributes, mut low, mut size) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are used only once they are filled in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    // With no limit on its size, the main thread's is said to reach down to the heap.
    let high = low as u64 + size as u64;
    (high - size.min(1 << 30) as u64, high)
}

/// The return address of a coroutine's function, which has no table. To follow the frame pointer from
/// there would lead into whatever stack called `getcontext`.
fn coroutine_start() -> u64 {
    extern "C" fn nothing() {}
    let mut stack = [0u64; 16];
    // SAFETY: all-zero is a valid context. It is never run, and the call writes only to it and its stack.
    unsafe {
        let mut context: libc::ucontext_t = std::mem::zeroed();
        (context.uc_stack.ss_sp, context.uc_stack.ss_size) =
            (stack.as_mut_ptr().cast(), size_of_val(&stack));
        libc::makecontext(&mut context, nothing, 0);
        #[cfg(target_arch = "x86_64")]
        return (context.uc_mcontext.gregs[libc::REG_RSP as usize] as *const u64).read();
        #[cfg(target_arch = "aarch64")]
        return context.uc_mcontext.regs[30];
    }
}

/// The room that a walk needs.
pub struct Walker {
    /// For the frames that an interpreter keeps.
    pub python: Reader,
    coroutine_start: u64,
    cache: CacheNative<MustNotAllocateDuringUnwind>,
    frames: [[u8; 8]; INNER_FRAMES + OUTER_FRAMES],
}

impl Walker {
    /// The unwinder's cache passes through the stack, and takes tens of KiB there.
    #[cold]
    #[inline(never)]
    pub fn new() -> Box<Self> {
        let coroutine_start = coroutine_start();
        Box::new(Self {
            python: Reader::default(),
            coroutine_start,
            cache: CacheNative::new_in(),
            frames: [[0; 8]; _],
        })
    }

    /// The frames, as a record holds them. It neither allocates nor locks. Outside the bounds of the
    /// thread's stack, it asks the kernel about each page.
    pub fn walk(
        &mut self,
        unwinder: Option<&Unwinder<impl Deref<Target = [u8]>>>,
        start: Start,
        bounds: (u64, u64),
    ) -> &[u8] {
        self.walk_watched(unwinder, start, bounds, |_| ())
    }

    /// The same, and shows each step to `watch`.
    pub fn walk_watched(
        &mut self,
        unwinder: Option<&Unwinder<impl Deref<Target = [u8]>>>,
        start: Start,
        (low, high): (u64, u64),
        watch: impl Fn(Step),
    ) -> &[u8] {
        let in_use = if (low..high).contains(&start.sp) { start.sp..high - 7 } else { 0..0 };
        let mut readable_page = u64::MAX;
        let read = |address: u64| {
            // A fiber's stack has no known end.
            if !in_use.contains(&address) && address / PAGE != readable_page {
                is_readable(address & !7).then_some(()).ok_or(())?;
                readable_page = address / PAGE;
            }
            // SAFETY: the word is aligned, and lies in the stack or in a page that can be read.
            address
                .is_multiple_of(8)
                .then(|| unsafe { (address as *const u64).read_volatile() })
                .inspect(|&value| watch(Step::Read { address, value }))
                .ok_or(())
        };
        let count = self.unwind(unwinder, start, read, |frame| watch(Step::Frame(frame)));
        self.frames[..count].as_flattened()
    }

    /// The same from a copy of the stack, with whether that held all of the frames.
    pub fn walk_copy(
        &mut self,
        unwinder: Option<&Unwinder<impl Deref<Target = [u8]>>>,
        copied: &Copied,
    ) -> (&[u8], bool) {
        let mut is_whole = true;
        let read = |address: u64| {
            let word = copied.word(address.wrapping_sub(copied.start.sp));
            is_whole &= word.is_some() || !copied.is_cut() || address < copied.start.sp;
            word.ok_or(())
        };
        let count = self.unwind(unwinder, copied.start, read, |_| ());
        (self.frames[..count].as_flattened(), is_whole)
    }

    /// Returns the number of frames.
    fn unwind(
        &mut self,
        unwinder: Option<&Unwinder<impl Deref<Target = [u8]>>>,
        Start { pc, registers, .. }: Start,
        mut read: impl FnMut(u64) -> Result<u64, ()>,
        found: impl Fn(u64),
    ) -> usize {
        let Some(unwinder) = unwinder else { return 0 };
        let (mut steps, mut count) =
            (unwinder.iter_frames(pc, registers, &mut self.cache, &mut read), 0usize);
        while let (..MAX_STEPS, Ok(Some(frame))) = (count, steps.next()) {
            let place = count
                .checked_sub(INNER_FRAMES)
                .map_or(count, |it| INNER_FRAMES + it % OUTER_FRAMES);
            self.frames[place] = frame.address().to_le_bytes();
            found(frame.address());
            count += 1;
            if frame.address() == self.coroutine_start {
                break;
            }
        }
        if count > self.frames.len() {
            self.frames[INNER_FRAMES..].rotate_left((count - INNER_FRAMES) % OUTER_FRAMES);
        }
        count.min(self.frames.len())
    }
}

/// Whether a word of our own memory can be read. The kernel copies a signal mask in before it finds
/// that the request is invalid.
pub fn is_readable(word: u64) -> bool {
    weftline_recorder::unseen(|| {
        // SAFETY: the call changes nothing, and the kernel checks the address.
        let result = unsafe { libc::syscall(libc::SYS_rt_sigprocmask, -1, word, 0usize, 8usize) };
        result != 0 && std::io::Error::last_os_error().raw_os_error() == Some(libc::EINVAL)
    })
}
