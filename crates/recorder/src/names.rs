//! Numbers the process's regions, sites and keys, and writes its definitions as they arise.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hasher};
use std::sync::{Mutex, MutexGuard, PoisonError};

use weftline_model::{Category, Role};
use weftline_spool::buffer::flags;
use weftline_spool::record::{
    Colour, Construct, Key, MAX_TEXT, Node, Record, Region, Site, SiteOnPath, Waits, Warning,
    whole_characters,
};
use weftline_spool::wire::{self, Encode};

use crate::stream::Stream;
use crate::{guest, mode, pool, scope, setting, thread};

/// What the table of names may take. Later names all get the number 0.
const MAX_BYTES: usize = 6 << 20;
/// What an entry takes beside its record.
const ENTRY_BYTES: usize = 80;

static NAMES: Mutex<Names> = Mutex::new(Names {
    stream: Stream::EMPTY,
    known: BTreeMap::new(),
    styles: BTreeMap::new(),
    scratch: Vec::new(),
    bytes: 0,
    inherited: false,
    introduced: false,
});

pub struct Names {
    stream: Stream,
    /// Each definition as it is encoded with the number 0, and its real number.
    known: BTreeMap<Box<[u8]>, u32>,
    /// The colour of each region that has one, and whether it waits.
    styles: BTreeMap<u32, (Option<u32>, bool)>,
    /// The definition that is being looked up. It stays, so that looking up a known one allocates nothing.
    scratch: Vec<u8>,
    bytes: usize,
    /// Whether `known` came through a fork, and is not in this process's stream yet.
    inherited: bool,
    /// Whether the settings are in this process's stream.
    introduced: bool,
}

pub fn lock() -> MutexGuard<'static, Names> {
    NAMES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Borrowing the thread keeps a signal handler from waiting for a lock that its own thread holds.
pub fn with<T>(work: impl FnOnce(&mut Names) -> T) -> Option<T> {
    mode::is_active().then(|| thread::with(|_| guest::unseen(|| work(&mut lock()))))?
}

impl Names {
    /// The number of a definition whose first field is its number, given here as 0.
    pub fn number(&mut self, record: &impl Encode) -> u32 {
        self.scratch.resize(record.size(), 0);
        record.encode(&mut self.scratch);
        if let Some(&id) = self.known.get(self.scratch.as_slice()) {
            return id;
        }
        let bytes = self.scratch.clone();
        self.write_inherited();
        if self.bytes > MAX_BYTES {
            return 0;
        }
        let id = self.known.len() as u32 + 1;
        self.bytes += bytes.len() + ENTRY_BYTES;
        if self.bytes > MAX_BYTES {
            let text = b"A process defined more than 6 MiB of names, and later ones appear as \
                \"(unnamed)\". Pass changing values as arguments, not in names.";
            self.stream.write(&Warning { text });
        }
        write_numbered(&mut self.stream, &bytes, id);
        scope::filter(&bytes, id);
        self.known.insert(bytes.into(), id);
        id
    }

    /// As [`warn`], for a thread whose state is already borrowed.
    pub fn warn(&mut self, text: &[u8]) {
        self.stream.write(&Warning { text });
    }

    /// As [`define`], for a thread whose state is already borrowed.
    pub fn define(&mut self, record: &impl Encode) {
        self.stream.write(record);
    }

    /// Starts afresh in a forked child, whose program still holds the parent's numbers.
    pub fn forget_stream(&mut self) {
        self.stream = Stream::EMPTY;
        (self.inherited, self.introduced) = (true, false);
    }

    /// Writes what must be there once a thread records.
    pub fn introduce(&mut self) {
        self.write_inherited();
        if !std::mem::replace(&mut self.introduced, true) {
            setting::each(|setting| self.stream.write(setting));
            for rules in scope::records() {
                self.stream.write(&rules);
            }
        }
    }

    /// The numbers of the definitions that are `named` so, and of their sites.
    pub fn numbers(&self, named: impl Fn(&Record) -> bool) -> Vec<u32> {
        let definitions =
            || self.known.iter().filter_map(|(bytes, &id)| Some((Record::parse(bytes)?, id)));
        let mut numbers: Vec<u32> =
            definitions().filter(|(record, _)| named(record)).map(|(_, id)| id).collect();
        let mut bases = BTreeSet::from_iter(numbers.iter().copied());
        // First their sites, and then those on their paths.
        while !bases.is_empty() {
            let is_of_these =
                |record: &Record| base_of(record).is_some_and(|it| bases.contains(&it));
            bases =
                definitions().filter(|(record, _)| is_of_these(record)).map(|it| it.1).collect();
            numbers.extend(&bases);
        }
        numbers
    }

    fn write_inherited(&mut self) {
        if std::mem::take(&mut self.inherited) {
            for (bytes, &id) in &self.known {
                write_numbered(&mut self.stream, bytes, id);
            }
            for (&region, &style) in &self.styles {
                write_style(&mut self.stream, region, style);
            }
        }
    }

    /// Gives a region a colour, or says that it waits.
    pub fn style(&mut self, region: u32, colour: Option<u32>, waits: bool) {
        if region == 0 || region as usize > self.known.len() {
            return;
        }
        let style = self.styles.entry(region).or_default();
        let new = (colour.or(style.0), waits || style.1);
        if std::mem::replace(style, new) != new {
            write_style(&mut self.stream, region, new);
        }
    }
}

/// The label that a definition adds a call site or a call path to. It has a lower number.
pub fn base_of(definition: &Record) -> Option<u32> {
    match definition {
        Record::Site(site) => Some(site.region),
        Record::SiteOnPath(it) => Some(it.site),
        _ => None,
    }
}

fn write_numbered(stream: &mut Stream, record: &[u8], id: u32) {
    let fill = |bytes: &mut [u8]| {
        bytes.copy_from_slice(record);
        bytes[wire::first_field(record)..][..4].copy_from_slice(&id.to_le_bytes());
    };
    if !stream.write_with(record.len(), fill) {
        pool::mark(flags::LOST_RECORDS);
    }
}

fn write_style(stream: &mut Stream, region: u32, (colour, waits): (Option<u32>, bool)) {
    if let Some(rgb) = colour {
        stream.write(&Colour { region, rgb });
    }
    if waits {
        stream.write(&Waits { region });
    }
}

/// As much of a text as is recorded. The byte beyond [`MAX_TEXT`] tells the reader that it was cut.
pub fn cut(text: &[u8]) -> &[u8] {
    &text[..text.len().min(MAX_TEXT + 1)]
}

/// A name in at most [`MAX_TEXT`] bytes. A longer one ends in its length and its hash, which show that
/// it was cut and tell it from others that begin alike.
pub fn shorten(name: &[u8]) -> Cow<'_, [u8]> {
    if name.len() <= MAX_TEXT {
        return name.into();
    }
    let mut hash = DefaultHasher::new();
    hash.write(name);
    guest::unseen(|| {
        let ending = format!("… ({} bytes, {:016x})", name.len(), hash.finish());
        [whole_characters(name, MAX_TEXT - ending.len()), ending.as_bytes()].concat().into()
    })
}

/// The number of one of the program's own regions.
pub fn region(name: &[u8], file: &[u8], line: u32) -> u32 {
    let (name, file) = (&*shorten(name), &*shorten(file));
    let region = Region { name, file, line, ..Region::default() };
    with(|names| names.number(&region)).unwrap_or(0)
}

/// The number of an argument's or a counter's name.
pub fn key(name: &[u8], unit: &[u8]) -> u32 {
    let (name, unit) = (&*shorten(name), &*shorten(unit));
    with(|names| names.number(&Key { id: 0, name, unit })).unwrap_or(0)
}

/// The number of a runtime's region. It takes a lock, so keep the result, which outlives a fork.
pub fn runtime_region(name: &str, category: Category, role: Role, waits: bool) -> u32 {
    let (name, category, role) = (&*shorten(name.as_bytes()), category as u32, role as u32);
    let region = Region { name, category, role, waits, ..Region::default() };
    with(|names| names.number(&region)).unwrap_or(0)
}

/// As [`runtime_region`], but each [`site`](crate::site) of it is a region of its own, named such
/// as `omp task solver.c:42`. With an empty `name`, it is named after the site's function.
pub fn construct(name: &str, role: Role) -> u32 {
    let construct = Construct { id: 0, role: role as u32, name: &shorten(name.as_bytes()) };
    with(|names| names.number(&construct)).unwrap_or(0)
}

/// The number of a node of the program's own tree.
pub fn node(name: &[u8], parent: u32, number: u64) -> u32 {
    with(|names| names.number(&Node { id: 0, parent, number, name: &shorten(name) })).unwrap_or(0)
}

/// The number of a region as entered from an address in a module.
pub fn site(names: &mut Names, region: u32, address: u64, module: &[u8], build_id: &[u8]) -> u32 {
    names.number(&Site { id: 0, region, address, module: cut(module), build_id: cut(build_id) })
}

/// The label for a site's as reached along a call path. That is the site's own if `path` is 0.
pub fn site_on_path(site: u32, path: u32) -> u32 {
    let number = (path != 0).then(|| with(|names| names.number(&SiteOnPath { id: 0, site, path })));
    number.flatten().filter(|&it| it != 0).unwrap_or(site)
}

/// The number of any other definition whose first field is its number, given here as 0.
pub fn number(record: &impl Encode) -> u32 {
    with(|names| names.number(record)).unwrap_or(0)
}

/// Writes a definition that a forked child does not inherit.
pub fn define(record: &impl Encode) {
    with(|names| names.define(record));
}

/// Tells the user something, through `weftline run` and in the trace.
pub fn warn(text: &str) {
    define(&Warning { text: cut(text.as_bytes()) });
}
