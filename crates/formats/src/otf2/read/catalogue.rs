//! The trace's regions, keys and stacks, by the archive's ids.

use std::sync::Mutex;

use rustc_hash::FxHashMap;
use weftline_model::{Category, KeyId, Region, Role, Site, SiteId, Stack, StackId};
use weftline_store::{Definitions, Tag};

use super::global::{self, Global};
use super::local::Local;
use super::moments;
use crate::otf2::codes::{self, collective, event, mapping};
use crate::otf2::roles;
use crate::{Result, categories, limits};
use weftline_build::lock;

/// How many regions, places and keys events may use that the archive does not define.
const MAX_UNDEFINED: u64 = 1 << 18;

/// A region that can be entered.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub tag: Tag,
    pub kind: EntryKind,
}

/// It is a whole word, since copying an [`Entry`] around padding is slow.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u32)]
pub enum EntryKind {
    #[default]
    Program,
    /// A runtime's, which names the messages and collectives within it.
    Call,
    /// Its end is that of a join.
    Join,
    TeamBarrier,
}

/// What an attribute or a parameter is to us.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Argument,
    Task,
    Parent,
    Resumed,
    Unfinished,
    Instant,
}

type Keys = FxHashMap<u32, (KeyId, Meaning)>;

pub struct Catalogue {
    pub regions: FxHashMap<u32, Entry>,
    pub attributes: Keys,
    pub parameters: Keys,
    /// The keys of a process's and a thread's id.
    pub system_ids: [KeyId; 2],
    pub stacks: FxHashMap<u32, StackId>,
    /// For the records that become instants, by their kind, with their fields' keys.
    pub moments: FxHashMap<u8, (Tag, Vec<KeyId>)>,
    /// For collectives outside any call, by their operation.
    pub operations: Vec<Tag>,
    /// With how often it has had to grow since.
    tables: Mutex<(Definitions, u64)>,
    is_ours: bool,
}

fn entry(region: Region, tables: &mut Definitions) -> Entry {
    let kind = match region.role {
        Role::Join => EntryKind::Join,
        Role::TeamBarrier => EntryKind::TeamBarrier,
        _ if region.category == Category::User => EntryKind::Program,
        _ => EntryKind::Call,
    };
    Entry { kind, tag: tables.tag(region, None) }
}

fn region<'a>(
    it: &global::Region,
    id: u32,
    is_ours: bool,
    text: impl Fn(u32) -> Option<&'a String>,
) -> Region {
    let named = text(it.name).map_or_else(|| format!("region {id}"), String::clone);
    let stated =
        text(it.description).filter(|_| is_ours).and_then(|it| categories::stated(&named, it));
    let by_name = || Some(Region::named(&named)).filter(|it| it.role != Role::Unstated);
    let region =
        stated.or_else(by_name).unwrap_or_else(|| roles::meaning(&named, it.role, it.paradigm));
    let file = text(it.file).cloned().unwrap_or_default();
    Region { line: if file.is_empty() { 0 } else { it.line }, file, ..region }
}

fn key(name: &str, tables: &mut Definitions) -> (KeyId, Meaning) {
    let meaning = match name {
        codes::GUID => Meaning::Task,
        codes::PARENT_GUID => Meaning::Parent,
        codes::RESUMED => Meaning::Resumed,
        codes::UNFINISHED => Meaning::Unfinished,
        codes::INSTANT => Meaning::Instant,
        _ => Meaning::Argument,
    };
    (tables.keys.intern(name.to_owned()), meaning)
}

fn site(global: &Global, source: u32) -> Option<Site> {
    let &[file, line] = global.sources.get(&source)?;
    Some(Site { file: global.text(file).to_owned(), line, ..Site::default() })
}

impl Catalogue {
    pub fn of(global: &Global, is_ours: bool, mut definitions: Definitions) -> Self {
        let tables = &mut definitions;
        let text = |id| global.strings.get(&id);
        let regions = global.regions.iter();
        let regions =
            regions.map(|(&id, it)| (id, entry(region(it, id, is_ours, text), tables))).collect();
        let [attributes, parameters] = [&global.attributes, &global.parameters].map(|names| {
            names.iter().map(|(&id, &name)| (id, key(global.text(name), tables))).collect()
        });

        let mut stacks = FxHashMap::default();
        for (&id, &[region, source, parent]) in &global.contexts {
            let function =
                global.regions.get(&region).map_or("", |it| global.text(it.name)).to_owned();
            let site =
                tables.sites.intern(Site { function, ..site(global, source).unwrap_or_default() });
            let caller = stacks.get(&parent).copied();
            stacks.insert(id, tables.stacks.intern(Stack { site, caller }));
        }

        let mut moments = FxHashMap::default();
        for (kind, fields) in (0..=u8::MAX).filter_map(|kind| Some((kind, moments::fields(kind)?)))
        {
            let name = event::name(kind).to_owned();
            let tag =
                tables.tag(Region { name, category: Category::Runtime, ..Region::default() }, None);
            moments
                .insert(kind, (tag, fields.iter().map(|(name, _)| key(name, tables).0).collect()));
        }
        let operations = collective::NAMES.iter().map(|name| Region::named(&format!("MPI_{name}")));
        let operations = operations.map(|region| tables.tag(region, None)).collect();
        let system_ids = [codes::PROCESS_ID, codes::THREAD_ID].map(|name| key(name, tables).0);
        let tables = Mutex::new((definitions, 0));
        Self {
            regions,
            attributes,
            parameters,
            system_ids,
            stacks,
            moments,
            operations,
            tables,
            is_ours,
        }
    }

    /// Adds to the tables what no definition foretold.
    fn add<T>(&self, add: impl FnOnce(&mut Definitions) -> T) -> Result<T> {
        let (tables, added) = &mut *lock(&self.tables);
        let size = |tables: &Definitions| tables.regions().len() + tables.keys.len();
        let (before, result) = (size(tables), add(tables));
        *added += (size(tables) - before) as u64;
        limits::check(*added, MAX_UNDEFINED, "the number of names that no definition gives")?;
        Ok(result)
    }

    /// A region by a location's own id, and whether it is defined.
    pub fn region(&self, id: u32, local: &Local, global: &Global) -> Result<(Entry, bool)> {
        let mapped = local.map(mapping::REGION, id);
        if let Some(&entry) = self.regions.get(&mapped) {
            return Ok((entry, true));
        }
        let text = |id| local.own.strings.get(&id).or_else(|| global.strings.get(&id));
        let own = local.own.regions.get(&id).map(|it| region(it, id, self.is_ours, text));
        let is_defined = own.is_some();
        let region = own.unwrap_or_else(|| Region::named(&format!("region {mapped}")));
        Ok((self.add(|tables| entry(region, tables))?, is_defined))
    }

    pub fn named(&self, name: &str) -> Result<Tag> {
        self.add(|tables| tables.tag(Region::named(name), None))
    }

    /// An attribute's or a parameter's key. One that is not defined is named by `what` it is.
    #[inline]
    pub fn key(&self, known: &Keys, what: &str, id: u32) -> Result<(KeyId, Meaning)> {
        let define = || self.add(|tables| key(&format!("{what} {id}"), tables));
        known.get(&id).copied().map_or_else(define, Ok)
    }

    /// A region as entered from a place in the source.
    pub fn called_from(&self, tag: Tag, source: u32, global: &Global) -> Result<Tag> {
        self.add(|tables| {
            let site: Option<SiteId> = site(global, source).map(|site| tables.sites.intern(site));
            tables.tag(tables.regions()[tag.region.index()].clone(), site)
        })
    }

    pub fn into_tables(self) -> Definitions {
        std::mem::take(&mut lock(&self.tables).0)
    }
}
