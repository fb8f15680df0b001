//! The same for the C library's functions that read folders themselves, and so never call our `readdir`.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_long, c_short, c_ushort, c_void};
use std::slice;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use weftline_recorder as recorder;

use super::{is_spool, is_to_hide};
use crate::linking::diversion::{self, Diversion};
use crate::linking::loader;

/// Whether a path leads through the spool, and the `pattern` or root that it came from does not.
///
/// # Safety
/// Both must be C strings.
unsafe fn strays_in(path: *const c_char, pattern: *const c_char) -> bool {
    // SAFETY: the caller's promise.
    let names = |text| unsafe { CStr::from_ptr(text) }.to_bytes().split(|&byte| byte == b'/');
    names(path).any(is_spool) && !names(pattern).any(is_spool)
}

/// How both `glob_t` and `wordexp_t` begin.
#[repr(C)]
pub struct Paths {
    count: usize,
    list: *mut *mut c_char,
    /// How many slots come before the first path.
    offset: usize,
}

/// Takes the spool's paths out of those after the first `earlier`, and returns how many of those are left.
///
/// # Safety
/// The C library must have filled `paths`, for this pattern.
unsafe fn prune(paths: &mut Paths, earlier: usize, pattern: *const c_char) -> usize {
    // SAFETY: the caller's promise. The paths are from `malloc`, and null follows them.
    unsafe {
        let new = paths.list.add(paths.offset + earlier);
        let (new, mut kept) = (slice::from_raw_parts_mut(new, paths.count - earlier + 1), 0);
        for at in 0..new.len() {
            if !new[at].is_null() && strays_in(new[at], pattern) {
                libc::free(new[at].cast());
            } else {
                (new[kept], kept) = (new[at], kept + 1);
            }
        }
        paths.count = earlier + kept - 1;
        kept - 1
    }
}

type Glob = unsafe extern "C-unwind" fn(*const c_char, c_int, usize, *mut Paths) -> c_int;

/// `glob` has two versions, and a caller that got the wrong one could crash. So we export none.
static GLOBS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn divert() {
        let ours = [glob::<0> as Glob as usize, glob::<1> as Glob as usize];
        let all = [c"glob", c"glob64"].map(|name| Diversion { name, ours, real: &GLOBS });
        // SAFETY: each of ours has the type of `glob`, and calls the version that it stands for.
        let divert =
            || is_to_hide().then(|| unsafe { diversion::divert(&all, diversion::is_c_library) });
        recorder::contained(|| recorder::unseen(divert));
    }
    divert
};

unsafe extern "C-unwind" fn glob<const VERSION: usize>(
    pattern: *const c_char,
    flags: c_int,
    on_error: usize,
    paths: *mut Paths,
) -> c_int {
    // SAFETY: these are the program's arguments, for the function that ours stands for.
    unsafe {
        let earlier = paths.as_ref().filter(|_| flags & libc::GLOB_APPEND != 0).map(|it| it.count);
        let next = loader::cast::<Glob>(GLOBS[VERSION].load(Relaxed));
        let result = next(pattern, flags, on_error, paths);
        if result != 0 || prune(&mut *paths, earlier.unwrap_or(0), pattern) > 0 {
            return result;
        }
        if flags & libc::GLOB_NOCHECK == 0 {
            return libc::GLOB_NOMATCH;
        }
        // A pattern that matches nothing stands for itself. The list had room for one more.
        let slot = (*paths).list.add((*paths).offset + (*paths).count);
        (*slot, *slot.add(1)) = (libc::strdup(pattern), std::ptr::null_mut());
        (*paths).count += 1;
        0
    }
}

type Expand = unsafe extern "C-unwind" fn(*const c_char, *mut Paths, c_int) -> c_int;

/// # Safety
/// As for `wordexp`.
pub unsafe fn expand(next: Expand, words: *const c_char, paths: *mut Paths, flags: c_int) -> c_int {
    const WRDE_APPEND: c_int = 2;
    // SAFETY: the caller's promise.
    unsafe {
        let earlier = if flags & WRDE_APPEND != 0 { (*paths).count } else { 0 };
        let result = next(words, paths, flags);
        // A variable may name the spool on purpose.
        if result == 0 && CStr::from_ptr(words).to_bytes().iter().any(|it| b"*?[".contains(it)) {
            prune(&mut *paths, earlier, words);
        }
        result
    }
}

/// That of `ftw` ignores the last argument.
pub type Visit = unsafe extern "C-unwind" fn(*const c_char, usize, c_int, usize) -> c_int;
/// So does `ftw` itself.
type Walk = unsafe extern "C-unwind" fn(*const c_char, Visit, c_int, c_int) -> c_int;

thread_local! {
    /// The root and the visitor of this thread's innermost walk.
    static WALK: Cell<Option<(*const c_char, Visit)>> = const { Cell::new(None) };
}

/// # Safety
/// As for `nftw`.
pub unsafe fn walk(
    next: Walk,
    root: *const c_char,
    visit: Visit,
    most: c_int,
    flags: c_int,
) -> c_int {
    unsafe extern "C-unwind" fn filter(path: *const c_char, a: usize, b: c_int, c: usize) -> c_int {
        let Some((root, visit)) = WALK.get() else { return 0 };
        // SAFETY: these are the C library's arguments, for the program's visitor.
        let result = unsafe { if strays_in(path, root) { 0 } else { visit(path, a, b, c) } };
        // The visitor may have had a walk of its own.
        WALK.set(Some((root, visit)));
        result
    }
    WALK.set(Some((root, visit)));
    // SAFETY: the caller's promise.
    unsafe { next(root, filter, most, flags) }
}

/// `FTSENT`, as in `fts.h`.
#[repr(C)]
pub struct Node {
    cycle_and_parent: [usize; 2],
    next: *mut Node,
    number: c_long,
    pointer_and_paths: [usize; 3],
    errno_and_descriptor: [c_int; 2],
    lengths: [c_ushort; 2],
    inode_and_device: [u64; 2],
    links: libc::nlink_t,
    level: c_short,
    info_and_flags: [c_ushort; 2],
    instruction: c_ushort,
    status: *const c_void,
    name: [c_char; 0],
}

const FTS_SKIP: c_ushort = 4;

/// # Safety
/// `node` must be null, or one that the C library has returned.
unsafe fn is_hidden(node: *const Node) -> bool {
    // SAFETY: the caller's promise. Its name is a C string.
    unsafe {
        !node.is_null()
            && (*node).level > 0
            && is_spool(CStr::from_ptr((&raw const (*node).name).cast()).to_bytes())
    }
}

type Step = unsafe extern "C-unwind" fn(usize) -> *mut Node;
type Children = unsafe extern "C-unwind" fn(usize, c_int) -> *mut Node;

/// # Safety
/// As for `fts_read`.
pub unsafe fn step(next: Step, tree: usize) -> *mut Node {
    // SAFETY: the caller's promise. Setting the instruction is all that `fts_set` does.
    unsafe {
        let mut node = next(tree);
        while is_hidden(node) {
            (*node).instruction = FTS_SKIP;
            node = next(tree);
        }
        node
    }
}

/// # Safety
/// As for `fts_children`.
pub unsafe fn children(next: Children, tree: usize, options: c_int) -> *mut Node {
    // SAFETY: the caller's promise. A node that is left out of the list is never freed.
    unsafe {
        let mut first = next(tree, options);
        let mut link = &raw mut first;
        while !(*link).is_null() && !is_hidden(*link) {
            link = &raw mut (**link).next;
        }
        if !(*link).is_null() {
            *link = (**link).next;
        }
        first
    }
}
