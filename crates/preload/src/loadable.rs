//! Tells, before a program starts, whether its loader could load one of our libraries.
//!
//! glibc's loader ends a program if a preloaded library needs a newer glibc, and complains if it is
//! out of reach. This is asked after `vfork` and in signal handlers, so nothing here uses the heap.

use std::ffi::{CStr, c_int};
use std::io::Write;
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use memchr::memmem;
use object::NativeEndian;
use object::elf::{DT_NEEDED, FileHeader64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader};

pub(crate) type Header = FileHeader64<NativeEndian>;

/// A longer path is not looked at, since the caller's stack may be small.
const MAX_PATH: usize = 512;
/// How many scripts the kernel follows to their interpreter.
const MAX_SCRIPTS: usize = 4;
/// Where distributions keep the libraries that come with glibc and GCC.
const LIBRARY_FOLDERS: [&str; 6] = match cfg!(target_arch = "aarch64") {
    true => [
        "/lib/aarch64-linux-gnu",
        "/usr/lib/aarch64-linux-gnu",
        "/lib64",
        "/usr/lib64",
        "/lib",
        "/usr/lib",
    ],
    false => [
        "/lib/x86_64-linux-gnu",
        "/usr/lib/x86_64-linux-gnu",
        "/lib64",
        "/usr/lib64",
        "/lib",
        "/usr/lib",
    ],
};

/// The device and the inode of this process's loader.
static OWN_LOADER: OnceLock<(u64, u64)> = OnceLock::new();

/// How a program is named.
#[derive(Clone, Copy)]
pub enum Program<'a> {
    /// By its path.
    Path(&'a CStr),
    /// By a path, or by a name to look for in `PATH`.
    Searched(&'a CStr),
    /// By a descriptor.
    Open(c_int),
}

/// A C string on the stack.
pub struct ShortPath([u8; MAX_PATH]);

impl ShortPath {
    /// `None` if it is too long. An empty folder is the current one.
    pub fn join(folder: &[u8], name: &[u8]) -> Option<Self> {
        let (mut path, at) = ([0; MAX_PATH], folder.len() + usize::from(!folder.is_empty()));
        path[..MAX_PATH - 1].get_mut(at..at + name.len())?.copy_from_slice(name);
        path[..at].fill(b'/');
        path[..folder.len()].copy_from_slice(folder);
        Some(Self(path))
    }

    /// Where a symbolic link leads.
    pub fn target_of(link: &CStr) -> Option<Self> {
        let mut path = [0u8; MAX_PATH];
        // SAFETY: the path is a C string, and the room is longer than the call is told.
        let length =
            unsafe { libc::readlink(link.as_ptr(), path.as_mut_ptr().cast(), MAX_PATH - 1) };
        (length > 0).then_some(Self(path))
    }

    /// The string.
    pub fn get(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.0).unwrap_or_default()
    }
}

/// Notes which loader started this process, and so is known to serve. Call it before any `chroot`.
pub fn note_own_loader() {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` takes any address. On success it fills `info`, whose name is a C string.
    let status = unsafe {
        let is_found = libc::dladdr(libc::getauxval(libc::AT_BASE) as _, info.as_mut_ptr()) != 0;
        is_found.then(|| status_of(CStr::from_ptr(info.assume_init().dli_fname))).flatten()
    };
    if let Some(status) = status {
        OWN_LOADER.get_or_init(|| (status.st_dev, status.st_ino));
    }
}

/// False if the library is out of reach, or would keep the program from starting.
pub fn can_load(program: Program, library: &CStr) -> bool {
    // This also refuses a mount that is `noexec`.
    let other = || loader_of(program).filter(|loader| !is_own_loader(loader.get()));
    allows(library, libc::R_OK | libc::X_OK)
        && other().and_then(|loader| serves(loader.get(), library)).unwrap_or(true)
}

/// Whether it is a shell or a shell's script, and runs on this process's own C library.
pub fn is_shell(program: Program) -> bool {
    const SHELLS: [&str; 7] = ["sh", "bash", "dash", "csh", "tcsh", "zsh", "ksh"];
    let next = |it: &ShortPath| {
        (!file_name(it.get().to_bytes()).starts_with(b"ld-")).then(|| interpreter_at(it))?
    };
    let paths = std::iter::successors(path_of(program), next).take(MAX_SCRIPTS + 1);
    let mut from_shell = paths.skip_while(|it| {
        !SHELLS.iter().any(|name| name.as_bytes() == file_name(it.get().to_bytes()))
    });
    from_shell.nth(1).is_some_and(|loader| is_own_loader(loader.get()))
}

/// False if a program of ours needs more than this system has.
pub fn can_start(program: &CStr) -> bool {
    let loader = loader_of(Program::Path(program));
    loader.and_then(|loader| serves(loader.get(), program)).unwrap_or(true)
}

/// Whether it is the loader that started this process.
pub fn is_own_loader(loader: &CStr) -> bool {
    status_of(loader).is_some_and(|it| OWN_LOADER.get() == Some(&(it.st_dev, it.st_ino)))
}

/// A path that leads to the program's file.
pub fn path_of(program: Program) -> Option<ShortPath> {
    match program {
        Program::Searched(name) if !name.to_bytes().contains(&b'/') => search(name),
        Program::Path(path) | Program::Searched(path) => ShortPath::join(b"", path.to_bytes()),
        Program::Open(descriptor) => {
            let mut path = [0; MAX_PATH];
            write!(&mut path[..], "/proc/self/fd/{descriptor}").ok().map(|()| ShortPath(path))
        }
    }
}

/// `None` for a program that is static, is not 64-bit, or cannot be read.
pub(crate) fn loader_of(program: Program) -> Option<ShortPath> {
    let mut path = match program {
        Program::Open(descriptor) => interpreter(Mapping::of(descriptor)?.bytes())?,
        _ => path_of(program)?,
    };
    for _ in 0..MAX_SCRIPTS + 2 {
        // A loader may also be started by name, with the program as its argument.
        if file_name(path.get().to_bytes()).starts_with(b"ld-")
            && (is_own_loader(path.get()) || interpreter_at(&path).is_none())
        {
            return Some(path);
        }
        path = interpreter_at(&path)?;
    }
    None
}

fn search(name: &CStr) -> Option<ShortPath> {
    // SAFETY: the result is null or a C string, which `execvp` is about to read too.
    let folders = unsafe { libc::getenv(c"PATH".as_ptr()).as_ref().map(|it| CStr::from_ptr(it)) };
    let folders = folders.unwrap_or(c"/bin:/usr/bin").to_bytes().split(|&byte| byte == b':');
    let mut paths = folders.filter_map(|folder| ShortPath::join(folder, name.to_bytes()));
    paths.find(|path| allows(path.get(), libc::X_OK) && is_file(path.get()))
}

fn interpreter_at(path: &ShortPath) -> Option<ShortPath> {
    interpreter(Mapping::open(path.get())?.bytes())
}

/// What the kernel starts for a script or a dynamic program.
pub(crate) fn interpreter(file: &[u8]) -> Option<ShortPath> {
    let path = match file.strip_prefix(b"#!") {
        Some(line) => line.trim_ascii_start().split(u8::is_ascii_whitespace).next()?,
        None => {
            let segments = Header::parse(file).ok()?.program_headers(NativeEndian, file).ok()?;
            segments.iter().find_map(|it| it.interpreter(NativeEndian, file).ok()?)?
        }
    };
    ShortPath::join(b"", path)
}

/// Whether a loader has what the library needs. `None` if it is not glibc's, or cannot be read.
fn serves(loader: &CStr, library: &CStr) -> Option<bool> {
    let (code, library) = (Mapping::open(loader)?, Mapping::open(library)?);
    Header::parse(code.bytes()).ok()?;
    memmem::find(code.bytes(), b"GLIBC_PRIVATE")?;
    let (file, version) = (library.bytes(), glibc_of(loader, code.bytes()));
    let sections = Header::parse(file).ok()?.sections(NativeEndian, file).ok()?;
    let (mut needs, names) = sections.gnu_verneed(NativeEndian, file).ok()??;
    let names = sections.strings(NativeEndian, file, names).ok()?;
    while let Some((_, mut versions)) = needs.next().ok()? {
        while let Some(needed) = versions.next().ok()? {
            if number_after(b"GLIBC_2.", needed.name(NativeEndian, names).ok()?) > version {
                return Some(false);
            }
        }
    }
    let is_there = |name: &[u8]| {
        let mut paths =
            LIBRARY_FOLDERS.iter().filter_map(|it| ShortPath::join(it.as_bytes(), name));
        paths.any(|it| is_file(it.get()))
    };
    let (entries, _) = sections.dynamic(NativeEndian, file).ok()??;
    let needed = entries.iter().filter(|entry| entry.tag32(NativeEndian) == Some(DT_NEEDED));
    let names = needed.filter_map(|entry| entry.string(NativeEndian, names).ok());
    // The `weftline` program needs some of these. The library needs none.
    let parts = ["libm.", "libdl.", "libpthread.", "librt.", "libgcc_s."].map(str::as_bytes);
    Some(names.filter(|name| parts.iter().any(|part| name.starts_with(part))).all(is_there))
}

/// The `N` of this process's glibc `2.N`.
pub fn own_glibc() -> Option<u32> {
    // SAFETY: the call returns a static C string.
    number_after(b"2.", unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) }.to_bytes())
}

/// The `N` of glibc `2.N`. A newer loader holds it for `--version`, and an older one is a link to
/// a file that is named after it.
fn glibc_of(loader: &CStr, code: &[u8]) -> Option<u32> {
    let target = ShortPath::target_of(loader);
    let target = target.as_ref().map_or(&[][..], |it| it.get().to_bytes());
    let named = |path| number_after(b"ld-2.", file_name(path));
    number_after(b"release version 2.", code).or(named(target)).or(named(loader.to_bytes()))
}

fn number_after(prefix: &[u8], text: &[u8]) -> Option<u32> {
    let rest = &text[memmem::find(text, prefix)? + prefix.len()..];
    str::from_utf8(rest.split(|byte| !byte.is_ascii_digit()).next()?).ok()?.parse().ok()
}

pub(crate) fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

pub(crate) fn allows(path: &CStr, access: c_int) -> bool {
    // SAFETY: the path is a C string.
    unsafe { libc::access(path.as_ptr(), access) == 0 }
}

pub(crate) fn status_of(path: &CStr) -> Option<libc::stat64> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: the path is a C string, and the call fills `status` if it succeeds.
    unsafe { (libc::stat64(path.as_ptr(), status.as_mut_ptr()) == 0).then(|| status.assume_init()) }
}

fn is_file(path: &CStr) -> bool {
    status_of(path).is_some_and(|status| status.st_mode & libc::S_IFMT == libc::S_IFREG)
}

/// A whole file, mapped for reading.
pub(crate) struct Mapping(*mut libc::c_void, usize);

impl Mapping {
    pub(crate) fn open(path: &CStr) -> Option<Self> {
        is_file(path).then_some(())?;
        // SAFETY: the path is a C string, and the descriptor is ours to close.
        unsafe {
            let descriptor = libc::open(path.as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC);
            (descriptor >= 0).then_some(())?;
            let mapping = Self::of(descriptor);
            libc::close(descriptor);
            mapping
        }
    }

    fn of(descriptor: c_int) -> Option<Self> {
        let mut status = MaybeUninit::uninit();
        // SAFETY: `fstat` fills `status` if it succeeds, and the kernel chooses the mapping's place.
        unsafe {
            (libc::fstat64(descriptor, status.as_mut_ptr()) == 0).then_some(())?;
            let (length, anywhere) = (status.assume_init().st_size as usize, std::ptr::null_mut());
            let address =
                libc::mmap(anywhere, length, libc::PROT_READ, libc::MAP_PRIVATE, descriptor, 0);
            (address != libc::MAP_FAILED).then(|| Self(address, length))
        }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping is this long, and a program's file is not changed while it is started.
        unsafe { std::slice::from_raw_parts(self.0.cast(), self.1) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: nothing borrows it any more.
        unsafe { libc::munmap(self.0, self.1) };
    }
}
