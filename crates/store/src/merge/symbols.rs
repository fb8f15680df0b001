//! Finds the function, file and line of a return address, in the module's own file or in its
//! separate debug file.

use std::fs::File;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use object::{Object, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashMap;
use weftline_model::Site;

use super::names::{Address, Module};

#[derive(Default)]
pub struct Symbols {
    modules: FxHashMap<Module, Option<Loaded>>,
    pub warnings: Vec<String>,
}

struct Loaded {
    debug: Option<Loader>,
    /// Each is a start, an end and a name, by start.
    functions: Vec<(u64, u64, String)>,
}

impl Symbols {
    pub fn resolve(&mut self, Address { module, offset }: &Address) -> Site {
        let path = module.path.to_string_lossy().into_owned();
        let mut site = Site { module: path, address: *offset, ..Site::default() };
        if site.module.is_empty() {
            return site;
        }
        let loaded = self.modules.entry(module.clone()).or_insert_with(|| {
            let warn = |reason| {
                let path = &site.module;
                self.warnings.push(format!("Calls from {path} have no source line: {reason}."));
            };
            Loaded::open(module).map_err(warn).ok()
        });
        if let Some(loaded) = loaded {
            // The call is the instruction before its return address.
            loaded.describe(offset.saturating_sub(1), &mut site);
        }
        site
    }
}

impl Loaded {
    fn open(module: &Module) -> Result<Self, String> {
        let file = File::open(&module.path).map_err(|error| error.to_string())?;
        let cache = object::ReadCache::new(file);
        let elf = object::File::parse(&cache).map_err(|error| error.to_string())?;
        if elf.build_id().ok().flatten().unwrap_or_default() != module.build_id {
            return Err("it has been rebuilt since the run".to_owned());
        }
        let symbols = elf.symbols().chain(elf.dynamic_symbols());
        let mut functions: Vec<_> = symbols
            .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0)
            .filter_map(|symbol| {
                let end = symbol.address().saturating_add(symbol.size());
                Some((symbol.address(), end, symbol.name().ok()?.to_owned()))
            })
            .collect();
        functions.sort_unstable();
        let separate = || debug_files(module, &elf).into_iter().find(|path| path.is_file());
        let debug = if elf.has_debug_symbols() { Some(module.path.clone()) } else { separate() };
        Ok(Self { debug: debug.and_then(|path| Loader::new(path).ok()), functions })
    }

    fn describe(&self, address: u64, site: &mut Site) {
        let frames = self.debug.as_ref().and_then(|debug| debug.find_frames(address).ok());
        // The first frame is the innermost of those that were inlined here.
        if let Some(frame) = frames.and_then(|mut frames| frames.next().ok().flatten()) {
            let name = frame.function.as_ref().and_then(|function| function.raw_name().ok());
            site.function = name.map(|name| demangle(&name)).unwrap_or_default();
            if let Some(location) = frame.location {
                site.file = location.file.unwrap_or_default().to_owned();
                site.line = location.line.unwrap_or(0);
            }
        }
        let before = &self.functions[..self.functions.partition_point(|row| row.0 <= address)];
        if let (true, Some((_, end, name))) = (site.function.is_empty(), before.last())
            && address < *end
        {
            site.function = demangle(name);
        }
    }
}

/// Where GDB would look for a module's debug file.
fn debug_files<'a>(module: &Module, elf: &impl Object<'a>) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    if let Some((first, rest)) = module.build_id.split_first() {
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        paths.push(format!("/usr/lib/debug/.build-id/{first:02x}/{rest}.debug").into());
    }
    if let (Ok(Some((name, _))), Some(folder)) = (elf.gnu_debuglink(), module.path.parent()) {
        let name = String::from_utf8_lossy(name);
        let name = Path::new(name.as_ref());
        paths.extend([folder.join(name), folder.join(".debug").join(name)]);
    }
    paths
}

fn demangle(name: &str) -> String {
    match name.strip_prefix("__").and_then(|name| name.split_once("_MOD_")) {
        Some((module, procedure)) => format!("{module}::{procedure}"),
        None => addr2line::demangle_auto(name.into(), None).into_owned(),
    }
}
