//! The global definitions, as the file states them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::fields::{Fields, Parsed};
use crate::otf2::codes::{UNDEFINED, definition::*, group, paradigm, role};

/// Writers need not number their definitions densely, or in order.
#[derive(Default)]
pub struct Global {
    pub clock: Option<ClockProperties>,
    pub strings: FxHashMap<u32, String>,
    /// The names of attributes and of parameters.
    pub attributes: BTreeMap<u32, u32>,
    pub parameters: BTreeMap<u32, u32>,
    /// The names of the system tree's nodes.
    pub nodes: FxHashMap<u32, u32>,
    pub location_groups: BTreeMap<u32, LocationGroup>,
    pub locations: BTreeMap<u64, Location>,
    /// Each is a location, and the name and the text of a property.
    pub properties: Vec<(u64, [u32; 2])>,
    pub regions: BTreeMap<u32, Region>,
    pub groups: FxHashMap<u32, Group>,
    /// Each paradigm's locations, by rank.
    pub worlds: FxHashMap<u8, Vec<u64>>,
    pub comms: BTreeMap<u32, Comm>,
    /// Each window's name and communicator.
    pub windows: BTreeMap<u32, [u32; 2]>,
    pub members: FxHashMap<u32, Member>,
    pub classes: FxHashMap<u32, Vec<u32>>,
    pub instances: FxHashMap<u32, Instance>,
    /// Each place's file and line.
    pub sources: FxHashMap<u32, [u32; 2]>,
    /// Each calling context's region, place and parent.
    pub contexts: BTreeMap<u32, [u32; 3]>,
    /// The nanoseconds between the samples of each timer.
    pub periods: FxHashMap<u32, u64>,
    /// The names of files, and each handle's name and file.
    pub files: FxHashMap<u32, u32>,
    pub handles: FxHashMap<u32, [u32; 2]>,
}

#[derive(Clone, Copy)]
pub struct ClockProperties {
    pub ticks_a_second: u64,
    pub offset: u64,
    pub length: u64,
    /// The nanoseconds from 1970 to `offset`.
    pub date: Option<u64>,
}

pub struct LocationGroup {
    pub name: u32,
    pub kind: u8,
    pub node: u32,
    pub creator: u32,
}

#[derive(Clone, Copy)]
pub struct Location {
    pub name: u32,
    pub kind: u8,
    pub events: u64,
    pub group: u32,
}

pub struct Region {
    pub name: u32,
    pub description: u32,
    pub file: u32,
    pub line: u32,
    pub role: u8,
    pub paradigm: u8,
}

pub struct Group {
    pub kind: u8,
    pub paradigm: u8,
    pub flags: u32,
    pub members: Vec<u64>,
}

pub struct Comm {
    pub name: u32,
    pub group: u32,
    pub remote_group: Option<u32>,
}

pub struct Member {
    pub name: u32,
    pub unit: u32,
    pub scale: f64,
}

pub struct Instance {
    pub class: u32,
    /// The kind of thing that it measures, and which.
    pub scope: (u8, u64),
}

impl Global {
    /// Empty if it is not defined.
    pub fn text(&self, string: u32) -> &str {
        self.strings.get(&string).map_or("", String::as_str)
    }

    /// The bytes of the names that go into the trace's tables. Many may be one string's.
    pub fn named_bytes(&self) -> u64 {
        let region = |id| self.regions.get(id).into_iter().flat_map(|it| [it.name, it.file]);
        let source = |id| self.sources.get(id).map(|&[file, _]| file);
        let contexts = self.contexts.values().flat_map(|it| region(&it[0]).chain(source(&it[1])));
        let names = (self.regions.keys().flat_map(region).chain(contexts))
            .chain(self.sources.keys().filter_map(source))
            .chain(self.attributes.values().chain(self.parameters.values()).copied())
            .chain(self.locations.values().map(|it| it.name))
            .chain(self.location_groups.values().map(|it| it.name))
            .chain(self.members.values().flat_map(|it| [it.name, it.unit]))
            .chain(self.comms.values().map(|it| it.name))
            .chain(self.windows.values().map(|it| it[0]));
        names.map(|name| self.text(name).len() as u64).sum()
    }

    pub fn add(&mut self, kind: u8, mut fields: Fields) -> Parsed {
        let fields = &mut fields;
        match kind {
            CLOCK_PROPERTIES => {
                let [ticks_a_second, offset, length] =
                    [fields.number()?, fields.number()?, fields.number()?];
                let date = fields.number().ok().filter(|&date| date != u64::MAX);
                self.clock = Some(ClockProperties { ticks_a_second, offset, length, date });
            }
            STRING => drop(self.strings.insert(fields.id()?, fields.text()?)),
            ATTRIBUTE => drop(self.attributes.insert(fields.id()?, fields.id()?)),
            PARAMETER => drop(self.parameters.insert(fields.id()?, fields.id()?)),
            SYSTEM_TREE_NODE => drop(self.nodes.insert(fields.id()?, fields.id()?)),
            LOCATION_GROUP => {
                let ([id, name], kind, node) = (fields.ids()?, fields.byte()?, fields.id()?);
                let creator = fields.id().unwrap_or(UNDEFINED);
                self.location_groups.insert(id, LocationGroup { name, kind, node, creator });
            }
            LOCATION => {
                let (id, name, kind) = (fields.number()?, fields.id()?, fields.byte()?);
                let (events, group) = (fields.number()?, fields.id()?);
                self.locations.insert(id, Location { name, kind, events, group });
            }
            LOCATION_PROPERTY => self.properties.push((fields.number()?, fields.ids()?)),
            REGION => drop(self.regions.insert(fields.id()?, region(fields)?)),
            GROUP => {
                let (id, group) = (fields.id()?, group(fields)?);
                // EZTrace gives its world's locations and ranks the same id.
                if group.kind == group::COMM_LOCATIONS {
                    self.worlds.entry(group.paradigm).or_insert_with(|| group.members.clone());
                }
                self.groups.insert(id, group);
            }
            COMM | INTER_COMM => {
                let [id, name, group, other] = fields.ids()?;
                let remote_group = (kind == INTER_COMM).then_some(other);
                self.comms.insert(id, Comm { name, group, remote_group });
            }
            RMA_WIN => drop(self.windows.insert(fields.id()?, fields.ids()?)),
            METRIC_MEMBER => {
                let ([id, name, _], _type_mode_and_values) = (fields.ids()?, fields.full(3)?);
                let (scale, unit) = (scale(fields)?, fields.id()?);
                self.members.insert(id, Member { name, unit, scale });
            }
            METRIC_CLASS => {
                let (id, count) = (fields.id()?, fields.byte()?);
                self.classes.insert(id, (0..count).map(|_| fields.id()).collect::<Parsed<_>>()?);
            }
            METRIC_INSTANCE => {
                let ([id, class], _recorder) = (fields.ids()?, fields.number()?);
                let scope = (fields.byte()?, fields.number()?);
                self.instances.insert(id, Instance { class, scope });
            }
            SOURCE_CODE_LOCATION => drop(self.sources.insert(fields.id()?, fields.ids()?)),
            CALLING_CONTEXT => drop(self.contexts.insert(fields.id()?, fields.ids()?)),
            INTERRUPT_GENERATOR => {
                let ([id, _], by_time) = (fields.ids()?, fields.byte()? == 0);
                let seconds = scale(fields)? * fields.number()? as f64;
                self.periods.extend(by_time.then_some((id, (seconds * 1e9).round() as u64)));
            }
            IO_REGULAR_FILE | IO_DIRECTORY => drop(self.files.insert(fields.id()?, fields.id()?)),
            IO_HANDLE => drop(self.handles.insert(fields.id()?, fields.ids()?)),
            _ => {}
        }
        Ok(())
    }
}

/// A base and an exponent.
fn scale(fields: &mut Fields) -> Parsed<f64> {
    let base: f64 = if fields.byte()? == 0 { 2.0 } else { 10.0 };
    Ok(base.powi((fields.number()? as i64).clamp(-1000, 1000) as i32))
}

fn region(fields: &mut Fields) -> Parsed<Region> {
    let ([name, description], old_type) = (fields.ids()?, fields.byte()?);
    let [file, line, _last_line] = fields.ids()?;
    let (role, paradigm) = match old_type {
        _ if !fields.is_empty() => {
            fields.id().and_then(|_| Ok((fields.byte()?, fields.byte()?)))?
        }
        // Version 1.0 has one type for both.
        4 => (role::FILE_IO, paradigm::USER),
        14 | 15 => (role::BARRIER, paradigm::OPENMP),
        21 => (role::TASK_WAIT, paradigm::OPENMP),
        _ => (role::FUNCTION, paradigm::USER),
    };
    Ok(Region { name, description, file, line, role, paradigm })
}

fn group(fields: &mut Fields) -> Parsed<Group> {
    let (_name, old_type, count) = (fields.id()?, fields.byte()?, fields.id()?);
    let members = (0..count).map(|_| fields.number()).collect::<Parsed<_>>()?;
    let (kind, paradigm, flags) = match old_type {
        _ if !fields.is_empty() => (fields.byte()?, fields.byte()?, fields.id()?),
        group::OLD_MPI_GROUP => (group::COMM_GROUP, paradigm::MPI, 0),
        group::OLD_MPI_COMM_SELF => (group::COMM_SELF, paradigm::MPI, 0),
        group::OLD_MPI_LOCATIONS => (group::COMM_LOCATIONS, paradigm::MPI, 0),
        _ => (old_type, 0, 0),
    };
    Ok(Group { kind, paradigm, flags, members })
}
