//! Leaves the run's spool out of the program's listings of a folder.
//!
//! By default the spool lies beside the trace, and so in the program's own folder. There `tar`,
//! `rsync` or `git add` would take it for the user's data. Its path still leads to it.

mod walks;

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io, slice};

use libc::{DIR, dirent64};
use weftline_recorder as recorder;
use weftline_spool::rendezvous;

use self::walks::{Node, Paths, Visit, children, expand, step, walk};
use crate::linking::loader::{self, Next};

fn is_to_hide() -> bool {
    env::var_os(crate::HIDE_SPOOL_VARIABLE).is_some()
}

/// The spool, if this program is not to see it.
fn hidden_spool() -> Option<PathBuf> {
    is_to_hide().then_some(())?;
    env::var_os(rendezvous::VARIABLE).filter(|_| !crate::remote::is_weftline()).map(PathBuf::from)
}

fn quietly(work: impl FnOnce() -> Option<bool>) -> bool {
    !recorder::is_restricted() && recorder::contained(|| recorder::unseen(work)) == Some(Some(true))
}

/// # Safety
/// `entry` must be one that the C library has returned.
unsafe fn is_hidden(entry: *const dirent64) -> bool {
    // SAFETY: the caller's promise. The entry may end with its name, so no reference is made to it.
    is_spool(unsafe { CStr::from_ptr((&raw const (*entry).d_name).cast()) }.to_bytes())
}

/// A spool's name holds a hash, so only the folder in which it is set aside ends with it too.
fn is_spool(name: &[u8]) -> bool {
    name.ends_with(b".spool")
        && quietly(|| Some(name.ends_with(hidden_spool()?.file_name()?.as_bytes())))
}

/// Removes the spool if it is all that keeps the program from removing `folder`. The drainer puts
/// it back when the command ends.
///
/// # Safety
/// `folder` must be a C string.
unsafe fn makes_way(base: c_int, folder: *const c_char) -> bool {
    let remove = || {
        let spool = hidden_spool()?;
        // SAFETY: the caller's promise.
        let folder = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(folder) }.to_bytes()));
        let base =
            if base == libc::AT_FDCWD { ".".into() } else { format!("/proc/self/fd/{base}") };
        let identity = |path: &Path| fs::metadata(path).ok().map(|it| (it.dev(), it.ino()));
        let is_parent = identity(&Path::new(&base).join(folder))? == identity(spool.parent()?)?;
        let mut entries = fs::read_dir(spool.parent()?).ok()?.flatten();
        let is_alone = is_parent && entries.all(|entry| entry.path() == spool);
        Some(is_alone && fs::remove_dir_all(&spool).is_ok())
    };
    io::Error::last_os_error().kind() == io::ErrorKind::DirectoryNotEmpty && quietly(remove)
}

type Read = unsafe extern "C-unwind" fn(*mut DIR) -> *mut dirent64;
type ReadInto = unsafe extern "C-unwind" fn(*mut DIR, usize, Entries) -> c_int;
type Scan = unsafe extern "C-unwind" fn(usize, *mut Entries, usize, usize) -> c_int;
type ScanAt = unsafe extern "C-unwind" fn(c_int, usize, *mut Entries, usize, usize) -> c_int;
type Remove = unsafe extern "C" fn(*const c_char) -> c_int;
type Unlink = unsafe extern "C" fn(c_int, *const c_char, c_int) -> c_int;
type Entries = *mut *mut dirent64;

/// # Safety
/// As for `readdir`.
unsafe fn read(next: Read, folder: *mut DIR) -> *mut dirent64 {
    // SAFETY: the caller's promise.
    unsafe {
        let entry = next(folder);
        if !entry.is_null() && is_hidden(entry) { next(folder) } else { entry }
    }
}

/// # Safety
/// As for `readdir_r`.
unsafe fn read_into(next: ReadInto, folder: *mut DIR, room: usize, entry: Entries) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        let result = next(folder, room, entry);
        let is_spool = result == 0 && !(*entry).is_null() && is_hidden(*entry);
        if is_spool { next(folder, room, entry) } else { result }
    }
}

/// # Safety
/// As for `scandir`.
unsafe fn scan(next: Scan, path: usize, list: *mut Entries, a: usize, b: usize) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { leave_out(next(path, list, a, b), list) }
}

/// # Safety
/// As for `scandirat`.
unsafe fn scan_at(
    next: ScanAt,
    base: c_int,
    path: usize,
    list: *mut Entries,
    a: usize,
    b: usize,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { leave_out(next(base, path, list, a, b), list) }
}

/// Returns how many entries are left.
///
/// # Safety
/// The list must hold so many, each from `malloc`, unless `count` is an error.
unsafe fn leave_out(count: c_int, list: *mut Entries) -> c_int {
    if count <= 0 {
        return count;
    }
    // SAFETY: the caller's promise.
    unsafe {
        let entries = slice::from_raw_parts_mut(*list, count as usize);
        let Some(at) = entries.iter().position(|&entry| is_hidden(entry)) else { return count };
        libc::free(entries[at].cast());
        entries.copy_within(at + 1.., at);
        count - 1
    }
}

/// # Safety
/// As for `rmdir`.
unsafe fn remove_path(next: Remove, path: *const c_char) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        let result = next(path);
        if result != 0 && makes_way(libc::AT_FDCWD, path) { next(path) } else { result }
    }
}

/// # Safety
/// As for `unlinkat`.
unsafe fn unlink(next: Unlink, base: c_int, path: *const c_char, flags: c_int) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        let result = next(base, path, flags);
        if result != 0 && makes_way(base, path) { next(base, path, flags) } else { result }
    }
}

macro_rules! functions {
    ($($symbol:ident $name:literal = $serve:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        const _: () = {
            static NEXT: Next = Next::new($name);

            /// Looking a function up is not safe in a signal handler, so it is done at load.
            #[used]
            #[unsafe(link_section = ".init_array")]
            static ON_LOAD: extern "C" fn() = {
                extern "C" fn look_up() {
                    NEXT.address();
                }
                look_up
            };

            #[unsafe(no_mangle)]
            unsafe extern "C-unwind" fn $symbol($($argument: $type),*) -> $result {
                // SAFETY: these are the program's arguments, for the function that ours hides.
                unsafe { $serve(loader::cast(NEXT.address()), $($argument),*) }
            }
        };
    )*};
}

functions! {
    readdir c"readdir" = read(folder: *mut DIR) -> *mut dirent64;
    readdir64 c"readdir64" = read(folder: *mut DIR) -> *mut dirent64;
    readdir_r c"readdir_r" = read_into(folder: *mut DIR, room: usize, entry: Entries) -> c_int;
    readdir64_r c"readdir64_r" = read_into(folder: *mut DIR, room: usize, entry: Entries) -> c_int;
    scandirat c"scandirat" = scan_at(base: c_int, path: usize, list: *mut Entries, a: usize, b: usize) -> c_int;
    scandirat64 c"scandirat64" = scan_at(base: c_int, path: usize, list: *mut Entries, a: usize, b: usize) -> c_int;
    wordexp c"wordexp" = expand(words: *const c_char, paths: *mut Paths, flags: c_int) -> c_int;
    scandir c"scandir" = scan(path: usize, list: *mut Entries, a: usize, b: usize) -> c_int;
    scandir64 c"scandir64" = scan(path: usize, list: *mut Entries, a: usize, b: usize) -> c_int;
    ftw c"ftw" = walk(root: *const c_char, visit: Visit, most: c_int, none: c_int) -> c_int;
    ftw64 c"ftw64" = walk(root: *const c_char, visit: Visit, most: c_int, none: c_int) -> c_int;
    nftw c"nftw" = walk(root: *const c_char, visit: Visit, most: c_int, flags: c_int) -> c_int;
    nftw64 c"nftw64" = walk(root: *const c_char, visit: Visit, most: c_int, flags: c_int) -> c_int;
    fts_read c"fts_read" = step(tree: usize) -> *mut Node;
    fts64_read c"fts64_read" = step(tree: usize) -> *mut Node;
    fts_children c"fts_children" = children(tree: usize, options: c_int) -> *mut Node;
    fts64_children c"fts64_children" = children(tree: usize, options: c_int) -> *mut Node;
    remove c"remove" = remove_path(path: *const c_char) -> c_int;
    rmdir c"rmdir" = remove_path(path: *const c_char) -> c_int;
    unlinkat c"unlinkat" = unlink(base: c_int, path: *const c_char, flags: c_int) -> c_int;
}
