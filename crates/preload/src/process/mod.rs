//! Stands in for the C library's functions that start a program, and for `_exit`, `kill` and `dlmopen`.
//!
//! The next program may be unable to load this library. It may have lost sight of the file, by
//! `chroot`, a mount or a change of user, or it may have an older glibc. Its loader would then
//! complain or give up, so the library is first taken out of that program's `LD_PRELOAD`. A program
//! that starts without the recorder, for that reason or another, is named in the trace.
//!
//! These functions are called after `vfork` and from signal handlers. Nothing here uses the heap or
//! takes a lock, and each call ends in a jump to a real function, but for an `exec` that ends a recording.

mod environment;
mod hiding;
mod restriction;
mod termination;
mod unfollowed;

use std::ffi::{CStr, c_char, c_int, c_long};

use weftline_recorder as recorder;

use self::environment::{List, Pruned};
pub use self::restriction::next_syscall;
use crate::linking::loader::{self, Next};
use crate::loadable::{self, Program};
use crate::waits::family;

/// How many arguments are passed in registers.
const REGISTERS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };

unsafe extern "C" {
    static environ: List;
}

type Exec = unsafe extern "C" fn(usize, usize, usize) -> c_int;

enum Kind {
    /// It starts a program, which it finds in one way, with arguments in one form.
    Starts(Finds, Form),
    /// It starts the shell with the caller's own environment.
    StartsShell,
    Exits,
    Kills,
    KillsGroup,
    /// It loads a library into a namespace, and one that is new lacks the recorder.
    LoadsApart,
}

#[derive(Clone, Copy, PartialEq)]
enum Finds {
    Path,
    Name,
    Descriptor,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// The program and its words. It inherits the environment.
    Vector,
    /// The program, its words and the environment.
    VectorAndEnvironment,
    /// The program, and then each word and null. It inherits the environment.
    Listed,
    /// The same, and then the environment.
    ListedAndEnvironment,
    /// Those of `posix_spawn`.
    Spawn,
}

struct Function {
    kind: Kind,
    next: Next,
}

macro_rules! functions {
    ($($symbol:ident $name:literal: $kind:expr,)*) => {
        $(
            #[allow(non_snake_case)]
            mod $symbol {
                use super::*;

                pub static FUNCTION: Function =
                    Function { kind: { use Kind::*; $kind }, next: Next::new($name) };

                // SAFETY: it changes only a scratch register, in which `forward` wants the function.
                #[unsafe(naked)]
                #[unsafe(no_mangle)]
                unsafe extern "C" fn $symbol() {
                    #[cfg(target_arch = "x86_64")]
                    std::arch::naked_asm!(
                        "lea r11, [rip + {}]", "jmp {}", sym FUNCTION, sym forward
                    );
                    #[cfg(target_arch = "aarch64")]
                    std::arch::naked_asm!(
                        "adrp x9, {0}", "add x9, x9, :lo12:{0}", "b {1}", sym FUNCTION, sym forward
                    );
                }
            }
        )*

        /// Looking a function up is not safe after `vfork`, so it is done at load.
        #[used]
        #[unsafe(link_section = ".init_array")]
        static ON_LOAD: extern "C" fn() = {
            extern "C" fn look_up() {
                $($symbol::FUNCTION.next.address();)*
                recorder::unseen(restriction::look_up);
                loadable::note_own_loader();
            }
            look_up
        };
    };
}

functions! {
    execl c"execl": Starts(Finds::Path, Form::Listed),
    execle c"execle": Starts(Finds::Path, Form::ListedAndEnvironment),
    execlp c"execlp": Starts(Finds::Name, Form::Listed),
    execv c"execv": Starts(Finds::Path, Form::Vector),
    execve c"execve": Starts(Finds::Path, Form::VectorAndEnvironment),
    execvp c"execvp": Starts(Finds::Name, Form::Vector),
    execvpe c"execvpe": Starts(Finds::Name, Form::VectorAndEnvironment),
    fexecve c"fexecve": Starts(Finds::Descriptor, Form::VectorAndEnvironment),
    popen c"popen": StartsShell,
    posix_spawn c"posix_spawn": Starts(Finds::Path, Form::Spawn),
    posix_spawnp c"posix_spawnp": Starts(Finds::Name, Form::Spawn),
    system c"system": StartsShell,
    dlmopen c"dlmopen": LoadsApart,
    kill c"kill": Kills,
    killpg c"killpg": KillsGroup,
    _exit c"_exit": Exits,
    _Exit c"_Exit": Exits,
}

/// Saves the registers that hold arguments around [`prepare`], and jumps to where that says.
// SAFETY: the stack is aligned for the call, and is as the caller left it at the jump.
#[unsafe(naked)]
unsafe extern "C" fn forward() {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".irp register, r9, r8, rcx, rdx, rsi, rdi, rax",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "mov rdi, r11",
        "lea rsi, [rsp + 8]",
        "lea rdx, [rsp + 64]",
        "call {}",
        "mov r11, rax",
        ".irp register, rax, rdi, rsi, rdx, rcx, r8, r9",
        "pop \\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "jmp r11",
        ".cfi_endproc",
        sym prepare,
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, -80]!",
        ".cfi_def_cfa_offset 80",
        ".cfi_offset x29, -80",
        ".cfi_offset x30, -72",
        "stp x0, x1, [sp, 16]",
        "stp x2, x3, [sp, 32]",
        "stp x4, x5, [sp, 48]",
        "stp x6, x7, [sp, 64]",
        "mov x0, x9",
        "add x1, sp, 16",
        "add x2, sp, 80",
        "bl {}",
        "mov x16, x0",
        "ldp x0, x1, [sp, 16]",
        "ldp x2, x3, [sp, 32]",
        "ldp x4, x5, [sp, 48]",
        "ldp x6, x7, [sp, 64]",
        "ldp x29, x30, [sp], 80",
        ".cfi_def_cfa_offset 0",
        "br x16",
        ".cfi_endproc",
        sym prepare,
    );
}

/// Returns the real function to jump to, and may change its arguments.
///
/// # Safety
/// `registers` and then `stack` must hold valid arguments for `function`.
unsafe extern "C" fn prepare(
    function: &Function,
    registers: &mut [usize; REGISTERS],
    stack: *const usize,
) -> usize {
    if recorder::is_restricted() {
        // SAFETY: the caller's promise.
        unsafe { before_restricted_call(&function.kind, registers, stack) };
        return function.next.address();
    }
    let mut has_closed = false;
    // SAFETY: the caller's promise.
    let other = recorder::keeping_errno(|| unsafe {
        match function.kind {
            Kind::Starts(finds, form) => {
                return before_start(finds, form, registers, stack, &mut has_closed);
            }
            Kind::StartsShell => {
                let shell = Program::Path(c"/bin/sh");
                environment::prune_in_place(environ, |it| !loadable::can_load(shell, it));
                unfollowed::before_start(shell, environ);
                family::before_spawn();
            }
            Kind::Kills if (registers[0] as c_int) < -1 => {
                registers[0] = termination::meant_group((registers[0] as c_int).wrapping_neg())
                    .wrapping_neg() as _;
            }
            Kind::KillsGroup => registers[0] = termination::meant_group(registers[0] as _) as _,
            Kind::Kills => termination::before_kill(registers[0] as _, registers[1] as _),
            Kind::LoadsApart => unfollowed::before_dlmopen(registers[0] as _, registers[1] as _),
            Kind::Exits => {
                family::before_exit(true);
                // A shell ends so.
                if recorder::waits::is_plain_process() {
                    recorder::close_at_once()
                } else {
                    recorder::close_if_forked()
                }
            }
        }
        None
    });
    let next = other.unwrap_or(function).next.address();
    if !has_closed {
        return next;
    }
    // SAFETY: it is a form of `exec` that takes a vector, and so three arguments at most.
    unsafe { loader::cast::<Exec>(next)(registers[0], registers[1], registers[2]) };
    recorder::reopen();
    failed as *const () as usize
}

/// A program inherits its parent's filter, so it must not start the recorder. This makes no system call.
///
/// # Safety
/// `registers` and then `stack` must hold valid arguments for a function of this kind.
unsafe fn before_restricted_call(kind: &Kind, registers: &[usize; REGISTERS], stack: *const usize) {
    // SAFETY: the caller's promise.
    unsafe {
        let (program, entries) = match *kind {
            Kind::Starts(finds, form) => {
                let arguments = Arguments { form, registers: *registers, stack };
                (arguments.program(finds), arguments.environment())
            }
            Kind::StartsShell => (Some(Program::Path(c"/bin/sh")), environ),
            _ => return,
        };
        environment::disarm(entries);
        program.inspect(|&program| unfollowed::before_restricted_start(program));
    }
}

/// Those of a function that starts a program. Each method reads only what that function would.
struct Arguments {
    form: Form,
    registers: [usize; REGISTERS],
    /// The rest. Whoever makes this vouches that all are valid.
    stack: *const usize,
}

impl Arguments {
    fn get(&self, at: usize) -> usize {
        // SAFETY: the promise about `stack`.
        self.registers
            .get(at)
            .copied()
            .unwrap_or_else(|| unsafe { *self.stack.add(at - REGISTERS) })
    }

    fn is_listed(&self) -> bool {
        matches!(self.form, Form::Listed | Form::ListedAndEnvironment)
    }

    /// The program's words, where each is an argument.
    fn listed_words(&self) -> impl Iterator<Item = usize> {
        let words = (1..).take_while(|_| self.is_listed()).map(|at| self.get(at));
        words.take_while(|&word| word != 0)
    }

    fn environment(&self) -> List {
        match self.form {
            // SAFETY: the variable is only read.
            Form::Vector | Form::Listed => unsafe { environ },
            Form::VectorAndEnvironment => self.get(2) as List,
            Form::ListedAndEnvironment => self.get(self.listed_words().count() + 2) as List,
            Form::Spawn => self.get(5) as List,
        }
    }

    fn program<'a>(&self, finds: Finds) -> Option<Program<'a>> {
        // SAFETY: the argument is a C string, which outlives the call.
        let text = |address| unsafe { CStr::from_ptr(address as *const c_char) };
        Some(match (finds, self.get(usize::from(self.form == Form::Spawn))) {
            (Finds::Descriptor, descriptor) => Program::Open(descriptor as _),
            (_, 0) => return None,
            (Finds::Path, path) => Program::Path(text(path)),
            (Finds::Name, name) => Program::Searched(text(name)),
        })
    }
}

/// Does for the system call what our `execve` does for the function. `call` makes it.
///
/// # Safety
/// The first three of `registers` must be valid arguments of `execve`.
unsafe fn around_execve(
    mut registers: [usize; REGISTERS],
    call: impl FnOnce(&[usize]) -> c_long,
) -> c_long {
    let (form, mut has_closed) = (Form::VectorAndEnvironment, false);
    // SAFETY: the caller's promise. This form has no arguments on the stack.
    recorder::keeping_errno(|| unsafe {
        match recorder::is_restricted() {
            true => before_restricted_call(
                &Kind::Starts(Finds::Path, form),
                &registers,
                std::ptr::null(),
            ),
            false => drop(before_start(
                Finds::Path,
                form,
                &mut registers,
                std::ptr::null(),
                &mut has_closed,
            )),
        }
    });
    let result = call(&registers);
    if has_closed {
        recorder::reopen();
    }
    result
}

/// Stands for an `exec` that has returned, and has set `errno`.
extern "C" fn failed() -> c_int {
    -1
}

/// If the program cannot load our libraries, gives it a copy of its environment without them. The
/// caller's own stays as it is, for its later children. If the program replaces one that records,
/// closes that recording. Returns a function that takes a vector and an environment if either needs it.
///
/// # Safety
/// `registers` and then `stack` must hold valid arguments of this form.
unsafe fn before_start(
    finds: Finds,
    form: Form,
    registers: &mut [usize; REGISTERS],
    stack: *const usize,
    has_closed: &mut bool,
) -> Option<&'static Function> {
    let arguments = Arguments { form, registers: *registers, stack };
    let (program, entries) = (arguments.program(finds)?, arguments.environment());
    let (is_listed, count) = (arguments.is_listed(), arguments.listed_words().count());
    // SAFETY: the environment is the one that the function itself would read.
    unsafe {
        let pruned = environment::pruned(entries, program, count + 1);
        unfollowed::before_start(program, pruned.as_ref().map_or(entries, |it| it.entries));
        if form == Form::Spawn {
            family::before_spawn()
        } else {
            family::before_exec()
        };
        *has_closed = form != Form::Spawn && recorder::close_before_exec();
        let listed =
            || (*has_closed && is_listed).then(|| environment::unchanged(entries, count + 1))?;
        let Some(Pruned { entries, spare }) = pruned.or_else(listed) else {
            // Without room for a vector, the call can only be jumped to.
            *has_closed &= !is_listed;
            return None;
        };
        registers[if form == Form::Spawn { 5 } else { 2 }] = entries as usize;
        if is_listed {
            spare.iter_mut().zip(arguments.listed_words()).for_each(|(slot, word)| *slot = word);
            registers[1] = spare.as_ptr() as usize;
        }
    }
    match (finds, form) {
        (_, Form::VectorAndEnvironment | Form::Spawn) => None,
        (Finds::Name, _) => Some(&execvpe::FUNCTION),
        _ => Some(&execve::FUNCTION),
    }
}
