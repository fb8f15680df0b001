//! What one process defined, under its own numbers.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use weftline_model::{Category, Group, Places, Region, Role, Site};
use weftline_spool::marks::{DEFINITIONS, GAUGES};
use weftline_spool::probe::{self, region_name};
use weftline_spool::read::{Process, cut_text, name, text};
use weftline_spool::record::{
    CallPath, Chain, ProcessorTime, Record, SiteOnPath, Source, Ticks, unpack_group,
};
use weftline_spool::stream::Visitor;
pub use weftline_symbols::{Address, Module};

use super::tunings::Tunings;
use weftline_store::{Error, Result};

#[derive(Default)]
pub struct Names {
    pub regions: FxHashMap<u32, Region>,
    /// Each with its region's number.
    pub sites: FxHashMap<u32, (u32, Address)>,
    /// Each a name and a unit.
    pub keys: FxHashMap<u32, (String, String)>,
    /// The regions whose sites are named after their places.
    pub constructs: FxHashSet<u32>,
    /// The regions that are nodes, each with its parent's number and its id.
    pub nodes: FxHashMap<u32, (u32, u64)>,
    /// The regions that are probes, each with its method.
    pub probes: FxHashMap<u32, (probe::Role, String)>,
    pub chains: Vec<Chain>,
    pub places: Option<Places>,
    /// The text of `run`'s scope, and of the one that the program was instrumented with.
    pub scopes: [Vec<u8>; 2],
    pub settings: BTreeMap<String, String>,
    pub communicators: Vec<Communicator>,
    pub world: Option<World>,
    /// Where its modules were loaded.
    pub modules: Vec<Mapping>,
    /// What interrupted its threads for samples.
    pub sampled_by: Option<String>,
    pub tunings: Tunings,
    /// Each is another host, with the times of a question, of its answer there, and of that here.
    pub soundings: Vec<(String, [Ticks; 3])>,
    pub warnings: Vec<String>,
    /// By thread id, the latest that the process or the drainer read.
    pub processor_times: FxHashMap<u32, ProcessorTime>,
    pub has_threads: bool,
    /// The modules that the frames below lie in.
    pub binaries: FxHashMap<u32, Module>,
    /// Python's frames among them.
    pub sources: FxHashMap<u64, Site>,
    /// Each with its region's number and its frames, in the order of their numbers.
    pub paths: BTreeMap<u32, (u32, Vec<u64>)>,
    pub sites_on_paths: Vec<SiteOnPath>,
    /// By address, each as a frame.
    pub globals: FxHashMap<u64, u64>,
    pub files: FxHashMap<u64, String>,
    /// The number of each stream, by its device and the driver's number.
    pub device_streams: BTreeMap<(u32, u32), u32>,
}

/// A module as it was loaded once.
pub struct Mapping {
    pub place: Range<u64>,
    /// What its own addresses count from.
    pub bias: u64,
    /// How often modules had been unloaded before it came.
    pub generation: u32,
    pub module: Module,
}

pub struct World {
    pub launch: String,
    pub rank: u32,
    pub size: u32,
}

pub struct Communicator {
    pub id: u64,
    pub name: String,
    pub group: Group,
    pub remote_group: Option<Group>,
}

pub fn python_site(source: &Source) -> Site {
    let (function, file) = (text(source.function), text(source.file));
    Site { function, file, line: source.line, module: Site::PYTHON.into(), ..Site::default() }
}

impl Names {
    pub fn read(process: &Process) -> Result<Self> {
        let mut names = Self { has_threads: process.threads().next().is_some(), ..Self::default() };
        for stream in [DEFINITIONS, GAUGES].iter().filter_map(|id| process.streams.get(id)) {
            stream.read(&|_| (), &mut names)?;
        }
        Ok(names)
    }

    /// Where a frame of a call path lies. `None` if that is in no module.
    pub fn address(&self, frame: u64) -> Option<Address> {
        let (binary, offset) = CallPath::parts(frame);
        Some(Address { module: self.binaries.get(&binary)?.clone(), offset })
    }
}

impl Visitor for Names {
    type Error = Error;

    fn record(&mut self, record: &Record) -> Result<()> {
        match *record {
            Record::Region(region) => {
                let (category, role) = (
                    Category::from_code(region.category as u8),
                    Role::from_code(region.role as u8),
                );
                self.regions.insert(
                    region.id,
                    Region {
                        name: name(region.name),
                        category,
                        role: if role == Role::Unstated {
                            Role::implied(category, region.waits)
                        } else {
                            role
                        },
                        waits: region.waits,
                        file: text(region.file),
                        line: region.line,
                        ..Region::default()
                    },
                );
            }
            Record::Construct(construct) => {
                let region =
                    Region::new(name(construct.name), Role::from_code(construct.role as u8));
                self.regions.insert(construct.id, region);
                self.constructs.insert(construct.id);
            }
            Record::Kernel(kernel) => {
                let name = weftline_symbols::demangle(&name(kernel.symbol));
                let role = Some(Region::named(&name).role)
                    .filter(|it| [Role::AllToAll, Role::Send].contains(it));
                let region = Region::new(name, role.unwrap_or(Role::Compute));
                self.regions.insert(kernel.id, Region { class: "kernel".into(), ..region });
            }
            Record::DeviceStream(it) => {
                _ = self.device_streams.insert((it.device, it.number), it.id)
            }
            Record::Node(node) => {
                self.regions.insert(node.id, Region::new(name(node.name), Role::Compute));
                self.nodes.insert(node.id, (node.parent, node.number));
            }
            Record::Probe(probe) => {
                let (word, file, line) = (text(probe.word), text(probe.file), probe.line);
                let role = probe::Role::of(&word);
                let category = match role {
                    probe::Role::Spawn | probe::Role::Call => Category::User,
                    probe::Role::Access => Category::OneSided,
                    _ => Category::Runtime,
                };
                let (name, class) = (region_name(&word, &file, line), text(probe.class));
                let (waits, variable) = (role.waits(), text(probe.variable));
                let region = Region {
                    name,
                    category,
                    role: Role::implied(category, waits),
                    waits,
                    class,
                    variable,
                    file,
                    line,
                    ..Region::default()
                };
                self.regions.insert(probe.id, region);
                self.probes.insert(probe.id, (role, text(probe.method)));
            }
            Record::Chain(chain) => self.chains.push(chain),
            Record::Place(place) => {
                let (noun, count, tells_waits) = (text(place.noun), place.count, place.tells_waits);
                self.world.get_or_insert(World {
                    launch: noun.clone(),
                    rank: place.number,
                    size: count,
                });
                self.places = Some(Places { noun, count, tells_waits });
            }
            Record::Rules(rules) => self.scopes[usize::from(rules.built_in)].extend(rules.text),
            Record::Setting(setting) => {
                self.settings.insert(text(setting.name), cut_text(setting.value));
            }
            Record::Colour(colour) => {
                self.regions
                    .entry(colour.region)
                    .and_modify(|region| region.colour = Some(colour.rgb));
            }
            Record::Waits(waits) => {
                self.regions.entry(waits.region).and_modify(|region| region.waits = true);
            }
            Record::Site(site) => {
                let module = Module::of(site.module, site.build_id);
                self.sites.insert(site.id, (site.region, Address { module, offset: site.address }));
            }
            Record::Module(loaded) => {
                let module = Module::of(loaded.path, loaded.build_id);
                let (place, bias, generation) =
                    (loaded.start..loaded.end, loaded.bias, loaded.generation);
                self.modules.push(Mapping { place, bias, generation, module });
            }
            Record::Binary(binary) => {
                self.binaries.insert(binary.number, Module::of(binary.path, binary.build_id));
            }
            Record::Source(source) => _ = self.sources.insert(source.frame, python_site(&source)),
            Record::CallPath(path) => {
                let frames = path.frames.as_chunks().0.iter().copied().map(u64::from_le_bytes);
                self.paths.insert(path.number, (path.region, frames.collect()));
            }
            Record::SiteOnPath(site) => self.sites_on_paths.push(site),
            Record::Global(global) => _ = self.globals.insert(global.address, global.place),
            Record::File(file) => _ = self.files.insert(file.number, name(file.path)),
            Record::Sampled(sampled) => self.sampled_by = Some(text(sampled.clock)),
            Record::Unsampled(note) if self.has_threads => self.warnings.push(text(note.text)),
            Record::Key(key) => {
                self.keys.insert(key.id, (name(key.name), name(key.unit)));
            }
            Record::World(world) => {
                let (rank, size) = (world.rank, world.size);
                self.world = Some(World { launch: text(world.launch), rank, size });
            }
            Record::Communicator(communicator) => {
                let group = |bytes| Group { runs: unpack_group(bytes) };
                let remote = Some(communicator.remote_group).filter(|bytes| !bytes.is_empty());
                self.communicators.push(Communicator {
                    id: communicator.id,
                    name: text(communicator.name),
                    group: group(communicator.group),
                    remote_group: remote.map(group),
                });
            }
            Record::Sounding(it) => {
                self.soundings.push((text(it.host), [it.sent, it.answered, it.received]))
            }
            Record::ProcessorTime(read) => {
                let latest = self.processor_times.entry(read.tid).or_insert(read);
                *latest = std::cmp::max_by_key(*latest, read, |it| it.time);
            }
            Record::Tuning(tuning) => self.tunings.add(&tuning),
            Record::Knob(knob) => self.tunings.add_knob(&knob),
            Record::Warning(warning) => self.warnings.push(cut_text(warning.text)),
            _ => {}
        }
        Ok(())
    }
}
