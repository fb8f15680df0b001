//! Opens a trace's binaries, and analyses their IR unless the cache has the result.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{env, fs};

use itertools::Itertools;
use weftline_analysis::samples::is_runtime;
use weftline_store::Trace;

use crate::access::Accesses;
use crate::kept::Kept;
use crate::program::Program;
use crate::{flow, starts_with_any};

/// The cache keeps this many programs, those that were analysed last.
const CACHED: usize = 32;

#[derive(Default)]
pub struct Binaries {
    pub program: Program,
    /// The number of each one that has IR, by path.
    pub numbers: BTreeMap<String, u32>,
    pub accesses: Accesses,
    /// Why others have no variables, and what to do.
    pub notes: Vec<String>,
}

/// `Err` says what is wrong with it.
fn open(path: &str, build_id: &str, started: SystemTime, has_lines: bool) -> Result<Kept, String> {
    let kept = Kept::read(Path::new(path)).map_err(|error| {
        format!("cannot be read: {error}. Put back the binary that ran, or record again.")
    })?;
    let is_newer = || fs::metadata(path).and_then(|it| it.modified()).is_ok_and(|it| it > started);
    if kept.build_id != build_id || (build_id.is_empty() && is_newer()) {
        Err("has been rebuilt since the run. Record again, or put back the binary that ran.".into())
    } else if !has_lines && (!kept.has_symbols || !kept.packed.is_empty()) {
        Err("is stripped, so its samples have no source lines. Leave out `strip` and `-s`, build it \
             with -g, and record again."
            .into())
    } else {
        Ok(kept)
    }
}

/// What to say of a binary that has debug information and no IR.
fn without_ir(path: &str, is_fortran: bool) -> String {
    let compiler = if is_fortran { "flang" } else { "Clang or rustc" };
    format!(
        "{path} has no IR, so its variables have their access but no blame. For the code that each \
         value depends on, build it with {compiler} through `weftline cc`."
    )
}

fn is_fortran(file: &str) -> bool {
    let ending = Path::new(file).extension().unwrap_or_default().to_ascii_lowercase();
    ["f", "for", "f77", "f90", "f95", "f03", "f08"].iter().any(|it| ending == *it)
}

impl Binaries {
    pub fn of(trace: &Trace) -> weftline_store::Result<Self> {
        let (mut binaries, mut modules) = (Self::default(), BTreeMap::<&str, Option<&str>>::new());
        let Some(sampling) = trace.run().sampling.as_ref().filter(|_| trace.run().source.is_none())
        else {
            binaries.notes.push("Variables need a trace from `weftline run`.".into());
            return Ok(binaries);
        };
        let sites = trace.sites()?;
        for site in trace.stacks()?.iter().map(|it| &sites[it.site.index()]) {
            if !site.is_system()
                && !is_runtime(site)
                && !site.is_in(&["libweftline"])
                && site.has_binary()
                && !site.is_interpreter()
            {
                // Each gets one of its source files, if any sample has a line.
                let file = modules.entry(&site.module).or_default();
                *file = file.or((site.line > 0).then_some(&site.file));
            }
        }
        let (mut found, started) =
            (Vec::new(), UNIX_EPOCH + Duration::from_nanos(trace.run().started_unix_ns));
        let (mut unusable, mut plain) = (Vec::new(), Vec::new());
        for (path, file) in modules {
            // Nobody expects the variables of the system's own programs and libraries.
            let is_systems = starts_with_any(path, &["/usr/lib", "/lib", "/usr/bin/", "/bin/"]);
            let build_id = sampling.build_ids.get(path).map_or("", String::as_str);
            let added = open(path, build_id, started, file.is_some()).and_then(|kept| {
                let (added, has_ir) = (binaries.accesses.add(path), !kept.packed.is_empty());
                let is_fortran = file.is_some_and(is_fortran);
                plain.extend(
                    (added.is_ok() && !has_ir && !is_systems).then(|| without_ir(path, is_fortran)),
                );
                found.extend(has_ir.then_some((path, kept)));
                Ok(added?)
            });
            unusable.extend(added.err().filter(|_| !is_systems).map(|it| format!("{path} {it}")));
        }
        // Where nothing was built for this, one example says all there is to say.
        let most = if found.is_empty() { 1 } else { usize::MAX };
        binaries.notes.extend(unusable.into_iter().take(most).chain(plain.into_iter().take(most)));
        if binaries.accesses.is_empty() && found.is_empty() && binaries.notes.is_empty() {
            binaries
                .notes
                .push("No sampled binary was built with -g, so no variable is known.".into());
        }
        binaries.numbers = found.iter().map(|it| it.0.to_owned()).zip(0..).collect();
        if !found.is_empty() {
            binaries.analyse(&found);
        }
        if let [first, others @ ..] = &binaries.program.cut_short[..] {
            let others = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            binaries.notes.push(format!(
                "The analysis reached a limit in {first}{others}, so some blame may be missing."
            ));
        }
        Ok(binaries)
    }

    fn analyse(&mut self, found: &[(&str, Kept)]) {
        let place = cache_place(found);
        if let Some(program) = place.as_deref().and_then(load) {
            self.program = program;
            return;
        }
        let (mut texts, mut is_whole) = (Vec::new(), true);
        for (number, (path, kept)) in (0..).zip(found) {
            match kept.modules() {
                Ok(modules) => texts.extend(modules.into_iter().map(|text| (number, text))),
                Err(error) => {
                    self.notes
                        .push(format!("The IR in {path} cannot be read: {error}. Build it again."));
                    is_whole = false;
                    self.numbers.remove(*path);
                }
            }
        }
        self.program = flow::analyse(&texts);
        // With no cache, the next question only takes longer.
        let _ = place.filter(|_| is_whole).map(|place| save(&place, &self.program));
    }
}

/// Named by the first build id. The rest tells apart other sets of binaries, and other builds of ours.
fn cache_place(found: &[(&str, Kept)]) -> Option<PathBuf> {
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let folder = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?;
    let (ours, mut hash) = (env::current_exe().ok()?.metadata().ok()?, DefaultHasher::new());
    (ours.len(), ours.modified().ok()?).hash(&mut hash);
    found.iter().for_each(|(_, kept)| (&kept.build_id, &kept.packed).hash(&mut hash));
    let name = format!("{:.64}-{:016x}", found.first()?.1.build_id, hash.finish());
    Some(folder.join("weftline/blame").join(name))
}

/// Whether [`cache_place`] gives such a name.
fn is_cache_name(name: &std::ffi::OsStr) -> bool {
    name.to_string_lossy().split_once('-').is_some_and(|(id, hash)| {
        hash.len() == 16 && id.chars().chain(hash.chars()).all(|it| it.is_ascii_hexdigit())
    })
}

fn load(place: &Path) -> Option<Program> {
    let bytes = fs::read(place).ok()?;
    let (checksum, body) = bytes.split_first_chunk()?;
    (crc32fast::hash(body).to_le_bytes() == *checksum).then(|| postcard::from_bytes(body).ok())?
}

fn save(place: &Path, program: &Program) -> io::Result<()> {
    let (folder, body) =
        (place.parent().unwrap_or(place), postcard::to_stdvec(program).map_err(io::Error::other)?);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&crc32fast::hash(&body).to_le_bytes())?;
    file.write_all(&body)?;
    file.persist(place)?;
    let dated = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
    let entries = fs::read_dir(folder)?.flatten().filter(|it| is_cache_name(&it.file_name()));
    entries.filter_map(dated).sorted().rev().skip(CACHED).try_for_each(|it| fs::remove_file(it.1))
}
