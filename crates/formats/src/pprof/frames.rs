//! Turns a sample's locations into frames, with inlined functions spelt out.

use regex_lite::Regex;
use rustc_hash::FxHashMap;
use weftline_model::{Region, RegionId, Site, SiteId};
use weftline_store::Definitions;

use super::proto::{Function, Location, field};
use super::tables::Tables;
use crate::{Notes, Result, limits};

/// The frames of one stack.
const MAX_DEPTH: u64 = 1 << 20;
/// The bytes of a pattern of frames to drop or to keep.
const MAX_PATTERN: usize = 1 << 14;

#[derive(Clone, Copy)]
pub struct Frame {
    pub site: SiteId,
    /// One for each name.
    pub region: RegionId,
    /// Whether the profile asks for it to be dropped, with all that it calls.
    is_dropped: bool,
}

pub struct Frames<'a> {
    tables: &'a Tables,
    /// Each location's, the outermost first.
    known: FxHashMap<u64, Box<[Frame]>>,
    regions: FxHashMap<String, (RegionId, bool)>,
    drop: Option<Regex>,
    keep: Option<Regex>,
    /// The bytes of all frames' names, which the file holds only once.
    spelt: u64,
    /// References to rows that the tables lack.
    pub dangling: u64,
}

/// A function's name without its parameters.
fn bare(name: &str) -> &str {
    let is_kept = |at: usize| {
        name[at..].starts_with("(anonymous namespace)")
            || name[..at].ends_with("operator") && name[at..].starts_with("()")
    };
    let end = name.match_indices('(').map(|(at, _)| at).find(|&at| !is_kept(at));
    name[..end.unwrap_or(name.len())].trim_start_matches('.')
}

impl<'a> Frames<'a> {
    pub fn new(tables: &'a Tables, notes: &mut Notes) -> Self {
        let [drop, keep] = [field::DROP_FRAMES, field::KEEP_FRAMES].map(|field| {
            let text = Some(tables.string(tables.number(field))).filter(|it| !it.is_empty())?;
            let pattern = (text.len() <= MAX_PATTERN).then(|| Regex::new(&format!("^({text})$")));
            let pattern = pattern.and_then(|pattern| pattern.ok());
            notes.skip("pattern of frames to drop or keep", pattern.is_none().into());
            pattern
        });
        let (known, regions) = Default::default();
        Self { tables, known, regions, drop, keep, spelt: 0, dangling: 0 }
    }

    /// Fills `stack` with at least one frame, the outermost first.
    pub fn stack(
        &mut self,
        locations: &[u64],
        stack: &mut Vec<Frame>,
        definitions: &mut Definitions,
    ) -> Result<()> {
        stack.clear();
        let mut has_kept = false;
        for &id in if locations.is_empty() { &[0] } else { locations }.iter().rev() {
            if !self.known.contains_key(&id) {
                let frames = self.define(id, definitions)?;
                self.known.insert(id, frames);
            }
            for &frame in self.known[&id].iter() {
                if frame.is_dropped && has_kept {
                    return Ok(());
                }
                has_kept |= !frame.is_dropped;
                stack.push(frame);
            }
            limits::check(stack.len() as u64, MAX_DEPTH, "the depth of a stack")?;
        }
        Ok(())
    }

    fn define(&mut self, id: u64, definitions: &mut Definitions) -> Result<Box<[Frame]>> {
        limits::check(self.known.len() as u64, limits::DEFINITIONS, "the number of locations")?;
        let (tables, missing) = (self.tables, Location::default());
        let location = tables.locations.get(&id).unwrap_or_else(|| {
            self.dangling += u64::from(id != 0);
            &missing
        });
        let mapping = tables.mappings.get(&location.mapping_id);
        let module = mapping.map_or("", |mapping| tables.string(mapping.filename));
        let address = mapping.filter(|_| location.address != 0).map_or(location.address, |it| {
            location.address.wrapping_sub(it.memory_start).wrapping_add(it.file_offset)
        });
        let mut frame = |function: Option<&Function>, line: i64| {
            let function = function.copied().unwrap_or_default();
            self.dangling += u64::from(function.name != 0 && !tables.has_string(function.name));
            let names = [function.name, function.system_name].map(|row| tables.string(row));
            let name = match (names, module.rsplit('/').next().unwrap_or_default(), address) {
                (["", ""], "", 0) => "<unknown>".to_owned(),
                (["", ""], "", _) => format!("{address:#x}"),
                (["", ""], file, _) => format!("{file}+{address:#x}"),
                (["", name] | [name, _], ..) => name.to_owned(),
            };
            let file = tables.string(function.filename);
            self.spelt += (name.len() + file.len() + module.len()) as u64;
            limits::check(self.spelt, limits::WHOLE_FILE, "the size of all frames' names")?;
            let (region, is_dropped) = *self.regions.entry(name.clone()).or_insert_with(|| {
                let matches =
                    |it: &Option<Regex>| it.as_ref().is_some_and(|it| it.is_match(bare(&name)));
                let line = function.start_line.try_into().unwrap_or(0);
                let region = Region { file: file.into(), line, ..Region::named(&name) };
                (definitions.tag(region, None).region, matches(&self.drop) && !matches(&self.keep))
            });
            let (file, line, module) = (file.into(), line.try_into().unwrap_or(0), module.into());
            let site = Site { function: name, file, line, module, address, ..Site::default() };
            Ok(Frame { site: definitions.sites.intern(site), region, is_dropped })
        };
        if location.line.is_empty() {
            return Ok([frame(None, 0)?].into());
        }
        let lines = location.line.iter().rev();
        let lacking = lines.clone().filter(|it| !tables.functions.contains_key(&it.function_id));
        let frames =
            lines.map(|it| frame(tables.functions.get(&it.function_id), it.line)).collect();
        self.dangling += lacking.count() as u64;
        frames
    }
}
