//! Fits `LD_PRELOAD` to a program. Those of our libraries that it cannot load are taken out, and a
//! shell gets the others by a path with no `$` in it.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use weftline_spool::buffer::FOLDER_VARIABLE;

use crate::loadable::{Program, ShortPath, can_load, file_name, is_shell};
use crate::{NATIVE_FOLDER, PLATFORM_TOKEN};

const PREFIX: &[u8] = b"LD_PRELOAD=";

/// Null, or a list of C strings that ends in null.
pub type List = *const *mut c_char;

/// It is valid until this thread's next call of [`pruned`].
pub struct Pruned {
    pub entries: List,
    /// Zeros, for the caller's own use.
    pub spare: &'static mut [usize],
}

/// A copy of an environment, with `spare` words beside it. `None` if it can stay as it is.
///
/// # Safety
/// `entries` must be a [`List`].
pub unsafe fn pruned(entries: List, program: Program, spare: usize) -> Option<Pruned> {
    // SAFETY: the caller's promise. The room is zeroed, and holds the spare words, the list with its
    // null, and then the new entry with its zero.
    unsafe {
        let entries = as_slice(entries);
        let (index, entry) = find(entries)?;
        let is_lost = |library: &CStr| !can_load(program, library);
        let names_ours = entry[PREFIX.len()..].split(is_separator).any(|it| file_of(it).is_some());
        names_ours.then_some(())?;
        let for_shell = is_shell(program);
        if fitted(entry, for_shell).flatten().eq(entry) {
            lost_item(entry, is_lost)?;
        }
        let length = fitted(entry, for_shell).flatten().count();
        let words = spare + entries.len() + 1;
        let room = room(words * size_of::<usize>() + length + 1)?;
        let (list, text) = (room.add(spare).cast::<*mut c_char>(), room.add(words).cast::<u8>());
        let copy = slice::from_raw_parts_mut(text, length);
        copy.iter_mut().zip(fitted(entry, for_shell).flatten()).for_each(|(to, from)| *to = *from);
        prune(copy, is_lost);
        let has_rest = *text.add(PREFIX.len()) != 0;
        let kept = entries.iter().enumerate().filter(|&(at, _)| at != index || has_rest);
        for (slot, (at, &entry)) in kept.enumerate() {
            *list.add(slot) = if at == index { text.cast() } else { entry };
        }
        Some(Pruned { entries: list, spare: slice::from_raw_parts_mut(room, spare) })
    }
}

/// The parts of an entry, with the folder of our libraries as a shell or another program needs it.
fn fitted(entry: &[u8], for_shell: bool) -> impl Iterator<Item = &[u8]> {
    let (native, token) = (NATIVE_FOLDER.as_bytes(), PLATFORM_TOKEN.as_bytes());
    let parts = || entry.split_inclusive(|&byte| byte == b'/');
    parts().zip(parts().skip(1).chain([&[][..]])).flat_map(move |(part, next)| {
        match part.strip_suffix(b"/").filter(|_| next.starts_with(b"libweftline")) {
            Some([b'\\', rest @ ..]) if for_shell && rest == token => [&[][..], native, b"/"],
            Some(folder) if !for_shell && folder == native => [b"\\", token, b"/"],
            _ => [part, &[], &[]],
        }
    })
}

/// The environment as it is, with `spare` words beside it.
pub fn unchanged(entries: List, spare: usize) -> Option<Pruned> {
    let room = room(spare * size_of::<usize>())?;
    // SAFETY: the room is zeroed, and holds so many words.
    Some(Pruned { entries, spare: unsafe { slice::from_raw_parts_mut(room, spare) } })
}

/// The value that `getenv` would find.
///
/// # Safety
/// `entries` must be a [`List`] that outlives the result.
pub unsafe fn value<'a>(entries: List, name: &str) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    let mut texts = unsafe { as_slice(entries).iter().map(|&it| CStr::from_ptr(it).to_bytes()) };
    texts.find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
}

/// Whether `LD_PRELOAD` names the recorder.
///
/// # Safety
/// `entries` must be a [`List`].
pub unsafe fn has_our_library(entries: List) -> bool {
    // SAFETY: the caller's promise.
    let Some((_, entry)) = (unsafe { find(as_slice(entries)) }) else { return false };
    entry[PREFIX.len()..].split(is_separator).any(|item| file_name(item) == b"libweftline.so")
}

/// Takes out those of our libraries that are lost, with no copy.
///
/// # Safety
/// `entries` must be a [`List`].
pub unsafe fn prune_in_place(entries: List, is_lost: impl Fn(&CStr) -> bool + Copy) {
    // SAFETY: the caller's promise. A string that names our folder was made while the program ran,
    // or by the kernel, and so can be written.
    unsafe {
        let entries = as_slice(entries);
        if let Some((index, entry)) = find(entries).filter(|it| lost_item(it.1, is_lost).is_some())
        {
            prune(slice::from_raw_parts_mut(entries[index].cast(), entry.len()), is_lost);
        }
    }
}

/// Keeps any recorder from starting in this environment. It makes no system call.
///
/// # Safety
/// `entries` must be a [`List`].
pub unsafe fn disarm(entries: List) {
    // SAFETY: the caller's promise. The string names our folder, and so can be written, as above.
    unsafe {
        prune_in_place(entries, |_| true);
        for &entry in as_slice(entries) {
            let rest = CStr::from_ptr(entry).to_bytes().strip_prefix(FOLDER_VARIABLE.as_bytes());
            if rest.is_some_and(|rest| rest.starts_with(b"=/")) {
                *entry.add(FOLDER_VARIABLE.len() + 1) = 0;
            }
        }
    }
}

/// # Safety
/// `entries` must be a [`List`].
unsafe fn as_slice<'a>(entries: List) -> &'a [*mut c_char] {
    if entries.is_null() {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe {
        slice::from_raw_parts(
            entries,
            (0..).take_while(|&at| !(*entries.add(at)).is_null()).count(),
        )
    }
}

/// The last `LD_PRELOAD`, which is the one that the loader takes, and its index.
///
/// # Safety
/// The entries must be C strings.
unsafe fn find(entries: &[*mut c_char]) -> Option<(usize, &[u8])> {
    // SAFETY: the caller's promise.
    let texts = entries.iter().map(|&entry| unsafe { CStr::from_ptr(entry) }.to_bytes());
    texts.enumerate().rfind(|(_, entry)| entry.starts_with(PREFIX))
}

/// Zeroed memory that replaces this thread's last. A child of `vfork` cannot give it back, and it
/// shares the variable with its parent, which therefore keeps no more than one.
fn room(length: usize) -> Option<*mut usize> {
    thread_local!(static LAST: Cell<Option<(*mut libc::c_void, usize)>> = const { Cell::new(None) });
    let (access, kind) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the call that used the last mapping is over. The kernel chooses the new one's place.
    let address = unsafe {
        if let Some((address, length)) = LAST.take() {
            libc::munmap(address, length);
        }
        libc::mmap(ptr::null_mut(), length, access, kind, -1, 0)
    };
    (address != libc::MAP_FAILED).then(|| {
        LAST.set(Some((address, length)));
        address.cast()
    })
}

/// Fills the end of the entry with zeros.
fn prune(mut entry: &mut [u8], is_lost: impl Fn(&CStr) -> bool + Copy) {
    while let Some((at, length)) = lost_item(entry, is_lost) {
        let end = entry.len() - length;
        entry[at..].rotate_left(length);
        entry[end..].fill(0);
        entry = &mut entry[..end];
    }
}

fn is_separator(byte: &u8) -> bool {
    b": ".contains(byte)
}

/// The place and the length of the first library of ours that is lost.
fn lost_item(entry: &[u8], is_lost: impl Fn(&CStr) -> bool) -> Option<(usize, usize)> {
    let is_lost = |item: &&[u8]| file_of(item).is_some_and(|file| is_lost(file.get()));
    let lost = entry[PREFIX.len()..].split_inclusive(is_separator).find(is_lost)?;
    Some((lost.as_ptr().addr() - entry.as_ptr().addr(), lost.len()))
}

/// The file of an item, if it is one of our libraries.
fn file_of(item: &[u8]) -> Option<ShortPath> {
    let mut parts = item.split(is_separator).next()?.rsplitn(3, |&byte| byte == b'/');
    let (name, folder, above) = (parts.next()?, parts.next()?, parts.next()?);
    // A shell that has read the item again has left some of the token, or nothing.
    let is_token = folder == NATIVE_FOLDER.as_bytes()
        || folder.contains(&b'$')
        || folder.iter().all(|&byte| byte == b'\\');
    // The file itself lies beside the folders that the token stands for.
    (is_token && name.starts_with(b"libweftline")).then(|| ShortPath::join(above, name))?
}
