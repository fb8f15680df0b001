//! Finds the function, file and line of a return address, in the module's own file or in its
//! separate debug file.

mod calls;
mod entries;
mod jit;
mod table;

use std::cell::OnceCell;
use std::fs::File;
use std::path::{Path, PathBuf};

use addr2line::Loader;
pub use memmap2::Mmap;
use object::elf::{STT_COMMON, STT_FUNC, STT_GNU_IFUNC, STT_OBJECT};
use object::{Architecture, Object, ObjectSegment, ObjectSymbol};
use rustc_hash::FxHashMap;
use weftline_model::Site;

pub use self::jit::PerfMap;
use self::table::{Files, Symbol, Table};

/// An executable or a library.
#[derive(Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Module {
    /// Where it was when the program ran.
    pub path: PathBuf,
    /// Its GNU build id, or nothing.
    pub build_id: Vec<u8>,
}

impl Module {
    /// From the bytes of its path and of its build id.
    pub fn of(path: &[u8], build_id: &[u8]) -> Self {
        Self { path: String::from_utf8_lossy(path).into_owned().into(), build_id: build_id.into() }
    }
}

/// A return address.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Address {
    /// What it lies in.
    pub module: Module,
    /// The address as that module was linked.
    pub offset: u64,
}

/// Looks addresses up, and keeps each module open once it has been read.
#[derive(Default)]
pub struct Symbols {
    modules: FxHashMap<Module, Option<Loaded>>,
    /// A sentence for each module that could not be read.
    pub warnings: Vec<String>,
}

struct Loaded {
    bytes: Mmap,
    architecture: Architecture,
    /// It is read when it is first needed.
    debug: OnceCell<Option<Loader>>,
    debug_file: Option<PathBuf>,
    /// The line at which each function begins, by its start.
    entries: OnceCell<Option<FxHashMap<u64, u32>>>,
    /// Whether it calls GCC's OpenMP runtime.
    uses_gomp: OnceCell<bool>,
    /// Those of a debug file that is not the module itself.
    debug_bytes: Option<Mmap>,
    functions: OnceCell<Table>,
    variables: OnceCell<Table>,
    /// The places in the file that are loaded, each with the address of its start.
    segments: Vec<(std::ops::Range<u64>, u64)>,
}

impl Symbols {
    /// The place of the call that returns to an address.
    pub fn resolve(&mut self, address: &Address) -> Site {
        let (mut site, loaded) = self.open(address);
        // The call is the instruction before its return address.
        loaded.inspect(|it| it.describe(address.offset.saturating_sub(1), &mut site));
        site
    }

    /// As [`frames`](Self::frames), but a system's library or an interpreter gives only its symbol. Its debug file takes
    /// longer to read than many programs to run.
    pub fn own_frames(&mut self, address: &Address) -> Vec<Site> {
        let site = self.open(address).0;
        match is_only_named(&site) {
            true => vec![Site { function: self.function(address).unwrap_or_default(), ..site }],
            false => self.frames(address),
        }
    }

    /// A site with no more than the address, and its module if that can be read.
    fn open(&mut self, Address { module, offset }: &Address) -> (Site, Option<&Loaded>) {
        let path = module.path.to_string_lossy().into_owned();
        let site = Site { module: path, address: *offset, ..Site::default() };
        if site.module.is_empty() {
            return (site, None);
        }
        let loaded = self.modules.entry(module.clone()).or_insert_with(|| {
            let warn = |reason| {
                let path = &site.module;
                self.warnings.push(format!("Calls from {path} have no source line: {reason}."));
            };
            Loaded::open(module, false).map_err(warn).ok()
        });
        (site, loaded.as_ref())
    }

    /// A site for each function that was inlined at an address, the innermost first.
    pub fn frames(&mut self, address: &Address) -> Vec<Site> {
        let site = self.resolve(address);
        let loaded = self.modules.get(&address.module).and_then(Option::as_ref);
        let frames = loaded.map(|it| it.frames(address.offset.saturating_sub(1), &site));
        frames.filter(|frames| !frames.is_empty()).unwrap_or_else(|| vec![site])
    }

    /// The same for the instruction at a place in a module's file. A module with no build id is
    /// taken on trust, and one such as `[vdso]` has no file.
    pub fn at_file_offset(&mut self, module: &Module, offset: u64) -> Vec<Site> {
        let path = module.path.to_string_lossy().into_owned();
        let loaded = self.modules.entry(module.clone()).or_insert_with(|| {
            let warn = |reason| {
                self.warnings.push(format!("Samples in {path} have no function: {reason}."))
            };
            let has_file = path.starts_with('/') && !path.starts_with("//");
            has_file.then(|| Loaded::open(module, module.build_id.is_empty()).map_err(warn).ok())?
        });
        match loaded.iter().flat_map(|it| &it.segments).find(|(range, _)| range.contains(&offset)) {
            Some((range, address)) => {
                let offset = address.wrapping_add(offset - range.start + 1);
                self.frames(&Address { module: module.clone(), offset })
            }
            None => vec![Site { module: path, address: offset, ..Site::default() }],
        }
    }

    /// As [`resolve`](Self::resolve), for a call that an OpenMP directive stands for.
    pub fn resolve_directive(&mut self, address: &Address) -> Site {
        let mut site = self.resolve(address);
        if let Some(Some(loaded)) = self.modules.get(&address.module)
            && let Some((file, line)) = loaded.line_before(address.offset.saturating_sub(1), &site)
        {
            (site.file, site.line) = (file.to_owned(), line);
        }
        site
    }

    /// The function that left no frame between two return addresses, since it ended in a tail call.
    /// The result stands for its entry. With no `callee`, the next frame is in another module.
    pub fn tail_caller(&mut self, caller: &Address, callee: Option<&Address>) -> Option<Address> {
        let (site, loaded) = self.open(caller);
        let loaded = loaded.filter(|_| !is_only_named(&site))?;
        let Symbol { start, name, .. } = loaded.called_function(caller.offset)?;
        let callee = callee.filter(|it| it.module == caller.module);
        let next = callee.and_then(|it| loaded.function_at(it.offset.saturating_sub(1)));
        // A compiler calls a part that it splits off `NAME.cold` or the like.
        let is_next = next.is_some_and(|it| it.name.split('.').next() == name.split('.').next());
        (!is_next).then(|| Address { module: caller.module.clone(), offset: start + 1 })
    }

    /// The global variable that holds an address, such as `table` or `table+40`.
    pub fn variable(&mut self, address: &Address) -> Option<String> {
        let Symbol { start, name, .. } = self.open(address).1?.variable_at(address.offset)?;
        Some(
            demangle(name)
                + &if address.offset == start {
                    String::new()
                } else {
                    format!("+{}", address.offset - start)
                },
        )
    }

    /// The symbol that holds an address. It reads no debug information.
    pub fn name(&mut self, address: &Address) -> Option<String> {
        self.open(address).1?;
        self.function(address)
    }

    /// The symbol that holds an address that was resolved, whatever was inlined there.
    pub fn function(&self, Address { module, offset }: &Address) -> Option<String> {
        self.modules.get(module)?.as_ref()?.function(offset.saturating_sub(1))
    }
}

impl Loaded {
    fn open(module: &Module, is_trusted: bool) -> Result<Self, String> {
        if module.path.metadata().is_ok_and(|it| !it.is_file()) {
            return Err("it is no regular file".to_owned());
        }
        let bytes = map(&module.path).map_err(|error| error.to_string())?;
        let elf = object::File::parse(&*bytes).map_err(|error| error.to_string())?;
        // perf pads a short id with zeros.
        let id = elf.build_id().ok().flatten().unwrap_or_default();
        let is_padding = |rest: &[u8]| rest.iter().all(|&byte| byte == 0);
        if !is_trusted && !module.build_id.strip_prefix(id).is_some_and(is_padding) {
            return Err("it has been rebuilt since the run".to_owned());
        }
        let (debug_file, debug_bytes) = match elf.has_debug_symbols() {
            true => (Some(module.path.clone()), None),
            false => debug_file(&module.path, &elf).unzip(),
        };
        let segments = elf.segments().map(|segment| {
            let (start, length) = segment.file_range();
            (start..start.saturating_add(length), segment.address())
        });
        Ok(Self {
            debug: OnceCell::new(),
            debug_file,
            entries: OnceCell::new(),
            uses_gomp: OnceCell::new(),
            debug_bytes,
            functions: OnceCell::new(),
            variables: OnceCell::new(),
            segments: segments.collect(),
            architecture: elf.architecture(),
            bytes,
        })
    }

    fn debug(&self) -> Option<&Loader> {
        self.debug.get_or_init(|| Loader::new(self.debug_file.as_ref()?).ok()).as_ref()
    }

    fn describe(&self, address: u64, site: &mut Site) {
        let frames = self.debug().and_then(|debug| debug.find_frames(address).ok());
        let entry_line = self.entry_line(address);
        // The first frame is the innermost of those that were inlined here.
        let frame = frames.and_then(|mut frames| {
            let mut frames = std::iter::from_fn(|| frames.next().ok().flatten()).filter(|frame| {
                !frame.location.as_ref().and_then(|place| place.file).is_some_and(is_our_header)
            });
            if entry_line.is_some() { frames.last() } else { frames.next() }
        });
        if let Some(frame) = frame {
            let name = frame.function.as_ref().and_then(|function| function.raw_name().ok());
            site.function = name.map(|name| demangle(&name)).unwrap_or_default();
            if let Some(location) = frame.location {
                site.file = location.file.unwrap_or_default().to_owned();
                site.line = entry_line.or(location.line).unwrap_or(0);
            }
        }
        if site.function.is_empty() {
            site.function = self.function(address).unwrap_or_default();
        }
    }

    /// Code that the optimiser made up has no line, and takes that of its function's nearest code.
    fn frames(&self, address: u64, like: &Site) -> Vec<Site> {
        const REACH: u64 = 200;
        let at = |address| {
            let mut frames = self.debug().and_then(|debug| debug.find_frames(address).ok());
            let frames = std::iter::from_fn(|| frames.as_mut()?.next().ok().flatten());
            let site = |frame: addr2line::Frame<_>| {
                let symbol = frame.function.and_then(|it| Some(it.raw_name().ok()?.into_owned()));
                let (place, symbol) = (frame.location.as_ref(), symbol.unwrap_or_default());
                Site {
                    function: if symbol.is_empty() {
                        like.function.clone()
                    } else {
                        demangle(&symbol)
                    },
                    file: place.and_then(|it| it.file).unwrap_or_default().to_owned(),
                    line: place.and_then(|it| it.line).unwrap_or(0),
                    column: place.and_then(|it| it.column).unwrap_or(0),
                    symbol,
                    ..like.clone()
                }
            };
            frames.map(site).collect::<Vec<_>>()
        };
        let has_line = |frames: &Vec<Site>| frames.first().is_none_or(|it| it.line != 0);
        let own = at(address);
        let Some(Symbol { start, end, .. }) = self.function_at(address).filter(|_| !has_line(&own))
        else {
            return own;
        };
        let near = (1..REACH).flat_map(|far| [address.wrapping_sub(far), address + far]);
        let is_alike = |other: &Vec<Site>| {
            let [own, other] = [&own, other].map(|it| it.iter().rev().map(|site| &site.symbol));
            own.len() <= other.len() && own.zip(other).all(|(a, b)| a == b)
        };
        let mut near = near.filter(|it| (start..end).contains(it)).map(at);
        near.find(|it| is_alike(it) && has_line(it)).unwrap_or_else(|| own.clone())
    }

    /// GCC gives most directives no line, so they take that of the code before them, which may have
    /// been inlined from a header. This is then the nearest line in the function's own file.
    fn line_before(&self, address: u64, site: &Site) -> Option<(&str, u32)> {
        let debug = self.debug().filter(|_| self.uses_gomp())?;
        let outermost = |address| {
            let mut frames = debug.find_frames(address).ok()?;
            let place = std::iter::from_fn(|| frames.next().ok().flatten()).last()?.location?;
            place.file.zip(place.line)
        };
        let start = self.function_at(address)?.start;
        let (own_file, _) = outermost(start).filter(|(file, _)| *file != site.file)?;
        (start..=address).rev().filter_map(outermost).find(|(file, _)| *file == own_file)
    }

    /// `None` unless a function begins at the address, which then stands for that function.
    fn entry_line(&self, address: u64) -> Option<u32> {
        let is_entry = |address| self.functions().has_start(address);
        let file = self.debug_file.as_ref().filter(|_| is_entry(address))?;
        self.entries.get_or_init(|| entries::lines(file, is_entry)).as_ref()?.get(&address).copied()
    }

    /// The function of this module that the call which returns to an address leads to directly.
    fn called_function(&self, address: u64) -> Option<Symbol<'_>> {
        let first = address.checked_sub(calls::LENGTH as u64)?;
        let place = self.segments.iter().find_map(|(range, start)| {
            range.start.checked_add(first.checked_sub(*start)?).filter(|it| range.contains(it))
        });
        let bytes = self.bytes.get(place? as usize..)?.first_chunk()?;
        let target = calls::target(self.architecture, *bytes, address)?;
        self.function_at(target).filter(|it| it.start == target)
    }

    fn function(&self, address: u64) -> Option<String> {
        self.function_at(address).map(|it| demangle(it.name))
    }

    fn files(&self) -> Files<'_> {
        [&self.bytes, self.debug_bytes.as_deref().unwrap_or_default()]
    }

    fn functions(&self) -> &Table {
        self.functions.get_or_init(|| Table::read(self.files(), [STT_FUNC, STT_GNU_IFUNC]))
    }

    fn function_at(&self, address: u64) -> Option<Symbol<'_>> {
        self.functions().at(self.files(), address)
    }

    fn variable_at(&self, address: u64) -> Option<Symbol<'_>> {
        let read = || Table::read(self.files(), [STT_OBJECT, STT_COMMON]);
        self.variables.get_or_init(read).at(self.files(), address)
    }

    fn uses_gomp(&self) -> bool {
        let is_gomp = |it: object::Symbol| it.name().is_ok_and(|name| name.starts_with("GOMP_"));
        let find = |elf: object::File| elf.dynamic_symbols().any(is_gomp);
        *self.uses_gomp.get_or_init(|| object::File::parse(&*self.bytes).is_ok_and(find))
    }
}

/// Whether it is in a system's library, in an interpreter, or in ours.
fn is_only_named(site: &Site) -> bool {
    site.is_system() || site.is_interpreter() || site.is_in(&["libweftline"])
}

/// The bytes of an executable or a library.
pub fn map(path: &Path) -> std::io::Result<Mmap> {
    // SAFETY: linkers and installers replace such a file, and do not change it in place.
    unsafe { Mmap::map(&File::open(path)?) }
}

/// What is inlined from our own headers stands for its caller.
fn is_our_header(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file);
    name.starts_with("weftline") && (name.ends_with(".h") || name.ends_with(".hpp"))
}

/// A file that may hold a module's debug information.
struct Candidate {
    path: PathBuf,
    /// The CRC-32 that the module's debuglink states.
    checksum: Option<u32>,
}

impl Candidate {
    /// `None` unless it belongs to this very build.
    fn open(self, build_id: &[u8]) -> Option<(PathBuf, Mmap)> {
        let bytes = self.path.is_file().then(|| map(&self.path).ok())??;
        let belongs = match build_id {
            [] => self.checksum == Some(crc32fast::hash(&bytes)),
            _ => object::File::parse(&*bytes).ok()?.build_id().ok()? == Some(build_id),
        };
        belongs.then_some((self.path, bytes))
    }
}

/// The separate debug file of the module at `path`, which is sought where GDB would look.
pub fn debug_file(path: &Path, elf: &object::File) -> Option<(PathBuf, Mmap)> {
    let (root, mut candidates) = (Path::new("/usr/lib/debug"), Vec::new());
    if let Ok(Some([first, rest @ ..])) = elf.build_id() {
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        candidates.push(Candidate {
            path: root.join(format!(".build-id/{first:02x}/{rest}.debug")),
            checksum: None,
        });
    }
    if let (Ok(Some((name, checksum))), Some(folder)) = (elf.gnu_debuglink(), path.parent()) {
        let folders = [
            folder.into(),
            folder.join(".debug"),
            root.join(folder.strip_prefix("/").unwrap_or(folder)),
        ];
        let paths = folders.map(|it: PathBuf| it.join(&*String::from_utf8_lossy(name)));
        candidates.extend(paths.map(|path| Candidate { path, checksum: Some(checksum) }));
    }
    let id = elf.build_id().ok().flatten().unwrap_or_default();
    candidates.into_iter().find_map(|it| it.open(id))
}

/// The name of a C++, Rust or Fortran function as its source has it.
pub fn demangle(name: &str) -> String {
    match name.strip_prefix("__").and_then(|name| name.split_once("_MOD_")) {
        Some((module, procedure)) => format!("{module}::{procedure}"),
        // The demangler also takes a bare type, and so would make `float` of C's `f`.
        None if ["_Z", "_R", "_GLOBAL_"].iter().any(|start| name.starts_with(start)) => {
            addr2line::demangle_auto(name.into(), None).into_owned()
        }
        None => name.to_owned(),
    }
}
