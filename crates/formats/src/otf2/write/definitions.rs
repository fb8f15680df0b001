//! The global definitions, each written when it is first needed.

use std::path::PathBuf;

use rustc_hash::FxHashMap;
use weftline_model::{Counter, RegionId, SiteId};

use super::chunks::{Chunks, Fields, fields};
use crate::otf2::codes::definition::*;
use crate::otf2::codes::frame::MAX_CHUNK;
use crate::otf2::codes::{INSTANT, UNDEFINED, value};
use crate::otf2::roles;
use crate::{Export, Result};

/// A longer text is cut, so that it fits a chunk.
const MAX_TEXT: usize = MAX_CHUNK - 1024;
/// Once so many bytes of strings are remembered they are forgotten, and defined again if need be.
const MAX_REMEMBERED: usize = 16 << 20;

pub struct Definitions<'a> {
    export: &'a Export<'a>,
    pub file: Chunks,
    /// How many there are of each kind.
    counts: [u32; 256],
    strings: FxHashMap<String, u32>,
    remembered: usize,
    regions: FxHashMap<RegionId, u32>,
    sites: FxHashMap<SiteId, u32>,
    /// By file and line, which several sites may share.
    lines: FxHashMap<(&'a str, u32), u32>,
    attributes: FxHashMap<(Attribute, u8), u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Attribute {
    Key(weftline_model::KeyId),
    Named(&'static str),
}

impl<'a> Definitions<'a> {
    pub fn new(export: &'a Export<'a>, path: PathBuf) -> Self {
        let (strings, regions, sites, lines, attributes) = Default::default();
        let file = Chunks::new(path, MAX_CHUNK);
        Self {
            export,
            file,
            counts: [0; 256],
            strings,
            remembered: 0,
            regions,
            sites,
            lines,
            attributes,
        }
    }

    /// Writes the next definition of a kind, with these fields after its id.
    pub fn add(&mut self, kind: u8, rest: Fields) -> Result<u32> {
        let count = &mut self.counts[usize::from(kind)];
        *count += 1;
        let id = *count - 1;
        self.file.definition(kind, fields().ids([id]).raw(&rest.0)).map(|()| id)
    }

    pub fn string(&mut self, text: &str) -> Result<u32> {
        if let Some(&id) = self.strings.get(text) {
            return Ok(id);
        }
        let mut fit = text.replace('\0', "\u{fffd}");
        let end = (0..=fit.len().min(MAX_TEXT)).rfind(|&end| fit.is_char_boundary(end));
        fit.truncate(end.unwrap_or(0));
        if fit != text {
            self.export.leave_out("NULs or ends of long texts", 1);
        }
        let id = self.add(STRING, fields().text(&fit))?;
        self.remembered += text.len() + 64;
        if self.remembered > MAX_REMEMBERED {
            self.strings.clear();
            self.remembered = 0;
        }
        self.strings.insert(text.to_owned(), id);
        Ok(id)
    }

    pub fn region(&mut self, row: RegionId) -> Result<u32> {
        if let Some(&id) = self.regions.get(&row) {
            return Ok(id);
        }
        let region = &self.export.trace.regions()?[row.index()];
        let (name, file) = (self.string(&region.name)?, self.string(&region.file)?);
        let description = self.string(&crate::categories::words(region).join(", "))?;
        let (role, paradigm) = roles::role(region);
        let old = fields().ids([name, description]).byte(0).ids([file, region.line, 0]);
        let id = self.add(REGION, old.ids([name]).byte(role).byte(paradigm).ids([0]))?;
        self.regions.insert(row, id);
        Ok(id)
    }

    /// `None` for a site with no file.
    pub fn site(&mut self, row: SiteId) -> Result<Option<u32>> {
        let site = &self.export.trace.sites()?[row.index()];
        if !site.file.is_empty() && !self.sites.contains_key(&row) {
            let line = (site.file.as_str(), site.line);
            if !self.lines.contains_key(&line) {
                let file = self.string(&site.file)?;
                let id = self.add(SOURCE_CODE_LOCATION, fields().ids([file, site.line]))?;
                self.lines.insert(line, id);
            }
            self.sites.insert(row, self.lines[&line]);
        }
        Ok(self.sites.get(&row).copied())
    }

    /// An attribute has one type, so a key is defined once for each of its values' types.
    pub fn attribute(&mut self, attribute: Attribute, kind: u8) -> Result<u32> {
        if let Some(&id) = self.attributes.get(&(attribute, kind)) {
            return Ok(id);
        }
        let name = self.string(match attribute {
            Attribute::Key(key) => &self.export.trace.keys()?[key.index()],
            Attribute::Named(name) => name,
        })?;
        let id = self.add(ATTRIBUTE, fields().ids([name]).byte(kind).ids([name]))?;
        self.attributes.insert((attribute, kind), id);
        Ok(id)
    }

    /// The only parameter, whose values are the names of instants.
    pub fn instant_parameter(&mut self) -> Result<u32> {
        if self.counts[usize::from(PARAMETER)] == 0 {
            let name = self.string(INSTANT)?;
            self.add(PARAMETER, fields().ids([name]).byte(0))?;
        }
        Ok(0)
    }

    /// A class of one member, whose absolute values come at any time.
    pub fn metric(&mut self, counter: &Counter) -> Result<u32> {
        const ABSOLUTE_POINT: u8 = 0x11;
        const DECIMAL: u8 = 1;
        const ASYNCHRONOUS: u8 = 2;
        const ON_A_CPU: u8 = 2;
        let (name, unit) = (self.string(&counter.name)?, self.string(&counter.unit)?);
        let member = fields().ids([name, name]).raw(&[0, ABSOLUTE_POINT, value::DOUBLE, DECIMAL]);
        let member = self.add(METRIC_MEMBER, member.number(0).ids([unit]))?;
        self.add(METRIC_CLASS, fields().byte(1).ids([member]).raw(&[ASYNCHRONOUS, ON_A_CPU]))
    }

    /// A node of the system tree.
    pub fn node(&mut self, name: &str, class: &str, parent: Option<u32>) -> Result<u32> {
        let ids = [self.string(name)?, self.string(class)?, parent.unwrap_or(UNDEFINED)];
        self.add(SYSTEM_TREE_NODE, fields().ids(ids))
    }
}
