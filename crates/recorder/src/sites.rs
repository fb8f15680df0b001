//! Turns a call's return address into a label. Only the module and the offset in it are found
//! here; functions and lines are looked up after the run.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{guest, mode, names};

const SLOT_BITS: u32 = 15;
/// Half of the slots, so that probes stay short and always end. Later sites go to `OVERFLOW`.
const MAX_SITES: usize = 1 << (SLOT_BITS - 1);
const NT_GNU_BUILD_ID: u32 = 3;

/// The region of a slot whose module has been unloaded.
const STALE: u32 = u32::MAX;

/// Filled under the names' lock, with the region and then the address last. It keeps its address.
struct Slot {
    address: AtomicUsize,
    region: AtomicU32,
    label: AtomicU32,
}

static SLOTS: [Slot; 1 << SLOT_BITS] = [const {
    Slot { address: AtomicUsize::new(0), region: AtomicU32::new(0), label: AtomicU32::new(0) }
}; 1 << SLOT_BITS];
static FILLED: AtomicUsize = AtomicUsize::new(0);
/// The labels that have no slot, by address and region. It is locked only under the names' lock.
static OVERFLOW: Mutex<BTreeMap<(usize, u32), u32>> = Mutex::new(BTreeMap::new());

fn overflow() -> MutexGuard<'static, BTreeMap<(usize, u32), u32>> {
    OVERFLOW.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The label for `region` as called from `return_address`. It takes no lock after the first time,
/// unless the process has more sites than there are slots for.
#[inline(always)]
pub fn site(region: u32, return_address: usize) -> u32 {
    match probe(region, return_address, region) {
        Ok(slot) => slot.label.load(Relaxed),
        Err(_) => add(region, return_address),
    }
}

/// Among the slots where a site may be, the first with its address that is `holding` a region, or else
/// the first that is free.
#[inline(always)]
fn probe(region: u32, address: usize, holding: u32) -> Result<&'static Slot, &'static Slot> {
    let hash = (address as u64 ^ u64::from(region)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut index = (hash >> (64 - SLOT_BITS)) as usize;
    loop {
        let slot = &SLOTS[index % SLOTS.len()];
        match slot.address.load(Acquire) {
            0 => return Err(slot),
            found if found == address && slot.region.load(Acquire) == holding => return Ok(slot),
            _ => index += 1,
        }
    }
}

#[cold]
#[inline(never)]
fn add(region: u32, address: usize) -> u32 {
    if address == 0 || region == STALE || !mode::is_active() {
        return region;
    }
    if FILLED.load(Relaxed) >= MAX_SITES
        && let Some(Some(label)) = names::with(|_| overflow().get(&(address, region)).copied())
    {
        return label;
    }
    // Before the names' lock: the loader holds its own while constructors call us.
    let module = guest::unseen(|| Module::holding(address));
    let label = names::with(|names| {
        if let Ok(slot) = probe(region, address, region) {
            return slot.label.load(Relaxed);
        }
        let offset = (address - module.bias) as u64;
        let label = match names::site(names, region, offset, &module.path, &module.build_id) {
            0 => region,
            label => label,
        };
        let slot = match probe(region, address, STALE) {
            Ok(stale) => stale,
            Err(free) if FILLED.fetch_add(1, Relaxed) < MAX_SITES => free,
            Err(_) => return *overflow().entry((address, region)).or_insert(label),
        };
        slot.label.store(label, Relaxed);
        slot.region.store(region, Release);
        slot.address.store(address, Release);
        label
    });
    label.unwrap_or(region)
}

/// Forgets the sites in these ranges, where new modules lie, before any of their code runs.
pub fn forget_sites(ranges: &[Range<usize>]) {
    if FILLED.load(Relaxed) == 0 {
        return;
    }
    let is_replaced = |address| ranges.iter().any(|range| range.contains(&address));
    names::with(|_| {
        for slot in SLOTS.iter().filter(|slot| is_replaced(slot.address.load(Relaxed))) {
            slot.region.store(STALE, Relaxed);
        }
        overflow().retain(|&(address, _), _| !is_replaced(address));
    });
}

/// The file and the build id of the module that holds an address.
pub fn module_at(address: usize) -> (Vec<u8>, Vec<u8>) {
    let Module { path, build_id, .. } = Module::holding(address);
    (path, build_id)
}

#[derive(Default)]
struct Module {
    wanted: usize,
    bias: usize,
    path: Vec<u8>,
    build_id: Vec<u8>,
}

impl Module {
    fn holding(wanted: usize) -> Self {
        let mut module = Self { wanted, ..Self::default() };
        // SAFETY: `visit` takes its last argument for the `Module` that it is.
        if unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut module).cast()) } != 0 {
            module.path = module_path(module.path);
        }
        module
    }
}

/// The file of the module that the loader calls so. The executable has no name there, and a library's
/// may be relative.
pub fn module_path(name: Vec<u8>) -> Vec<u8> {
    let name = if name.is_empty() { executable() } else { name };
    resolved(&name).unwrap_or(name)
}

unsafe extern "C" {
    static program_invocation_name: *const c_char;
}

/// The main program's file. The process's own link to it ends with the main thread.
fn executable() -> Vec<u8> {
    // SAFETY: the calls have no preconditions, and the second gives null or a C string that stays.
    unsafe {
        // Where the loader is run as a command, the kernel loads no other, and the link is to it.
        // A new loader then gives the program's path here, and an old one only as its first word.
        let names = [libc::getauxval(libc::AT_EXECFN) as *const c_char, program_invocation_name];
        let is_program =
            |it: &*const c_char| !it.is_null() && !is_loader(CStr::from_ptr(*it).to_bytes());
        if libc::getauxval(libc::AT_BASE) == 0
            // A static program has no loader either.
            && is_loader(&resolved(b"/proc/thread-self/exe").unwrap_or_default())
            && let Some(name) = names.into_iter().find(is_program)
        {
            return CStr::from_ptr(name).to_bytes().into();
        }
    }
    b"/proc/thread-self/exe".into()
}

fn is_loader(path: &[u8]) -> bool {
    path.rsplit(|&byte| byte == b'/').next().is_some_and(|name| name.starts_with(b"ld-"))
}

/// `fs::canonicalize` would have the C library allocate, which gives the thread an arena.
fn resolved(path: &[u8]) -> Option<Vec<u8>> {
    let (path, mut room) = (CString::new(path).ok()?, vec![0; libc::PATH_MAX as usize]);
    // SAFETY: the room is as long as the call expects, and holds a C string if the call succeeds.
    unsafe {
        let result = libc::realpath(path.as_ptr(), room.as_mut_ptr());
        (!result.is_null()).then(|| CStr::from_ptr(result).to_bytes().into())
    }
}

unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, module: *mut c_void) -> c_int {
    // SAFETY: the loader passes a valid description, and `holding` passed its `Module`.
    let (info, module) = unsafe { (&*info, &mut *module.cast::<Module>()) };
    // SAFETY: the description is the loader's.
    unsafe {
        if !segments(info, libc::PT_LOAD).any(|range| range.contains(&module.wanted)) {
            return 0;
        }
        (module.bias, module.build_id) = (info.dlpi_addr as usize, build_id_of(info).into());
        if !info.dlpi_name.is_null() {
            module.path = CStr::from_ptr(info.dlpi_name).to_bytes().into();
        }
    }
    1
}

/// # Safety
/// The description must be the loader's, of a module that is loaded.
unsafe fn segments(info: &libc::dl_phdr_info, kind: u32) -> impl Iterator<Item = Range<usize>> {
    let count = if info.dlpi_phdr.is_null() { 0 } else { info.dlpi_phnum.into() };
    // SAFETY: the description points to that many program headers.
    let all = (0..count).map(|index| unsafe { &*info.dlpi_phdr.add(index) });
    all.filter(move |segment| segment.p_type == kind).map(|segment| {
        let start = (info.dlpi_addr as usize).wrapping_add(segment.p_vaddr as usize);
        start..start + segment.p_memsz as usize
    })
}

/// A module's GNU build id, or nothing.
///
/// # Safety
/// As above.
pub unsafe fn build_id_of(info: &libc::dl_phdr_info) -> &[u8] {
    // SAFETY: the caller's promise. Only notes that lie in a loaded segment are read.
    unsafe {
        let is_loaded = |notes: &Range<usize>| {
            segments(info, libc::PT_LOAD).any(|it| it.contains(&notes.start))
        };
        let mut notes = segments(info, libc::PT_NOTE).filter(is_loaded);
        let found = notes
            .find_map(|it| build_id(std::slice::from_raw_parts(it.start as *const u8, it.len())));
        found.unwrap_or_default()
    }
}

fn build_id(mut notes: &[u8]) -> Option<&[u8]> {
    loop {
        let head = notes.split_off(..12)?.as_chunks::<4>().0;
        let [name_size, size, kind] = [0, 1, 2].map(|i| u32::from_ne_bytes(head[i]));
        let name = notes.split_off(..(name_size as usize).next_multiple_of(4))?;
        let body = notes.split_off(..(size as usize).next_multiple_of(4))?;
        if kind == NT_GNU_BUILD_ID && name == b"GNU\0" {
            return body.get(..size as usize);
        }
    }
}
