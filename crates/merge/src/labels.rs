//! Turns one process's numbers for regions and sites into the trace's labels.

use std::path::Path;

use rustc_hash::FxHashMap;
use weftline_model::{Node, Region, Site, SiteId, Stack, StackId};
use weftline_spool::record::{SiteOnPath, Source};

use super::names::{Address, Names};
use super::python::weave;
use super::waits::{Referents, object_name};
use weftline_store::{Definitions, Tag};
use weftline_symbols::Symbols;

/// The recorder gives out no larger numbers, so one is damage.
const MAX_NUMBER: u32 = 1 << 20;

/// Remembers the sites that it has looked up.
#[derive(Default)]
pub struct Labeller {
    pub symbols: Symbols,
    sites: FxHashMap<Address, SiteId>,
    /// What was inlined at each frame of a call path, the innermost first.
    frames: FxHashMap<Option<Address>, Vec<SiteId>>,
}

/// A tag's region as entered from a site, along a call path.
fn on_path(tag: Tag, site: Site, path: StackId, definitions: &mut Definitions) -> Tag {
    let site = definitions.sites.intern(Site { path: Some(path), ..site });
    definitions.tag(definitions.regions()[tag.region.index()].clone(), Some(site))
}

impl Labeller {
    /// A tag for each of a process's numbers. What one is made from has a lower number.
    pub fn tags(&mut self, names: &Names, unnamed: Tag, definitions: &mut Definitions) -> Vec<Tag> {
        let on_paths = names.sites_on_paths.iter().map(|it| &it.id);
        let numbers = names.regions.keys().chain(names.sites.keys()).chain(on_paths);
        let last = numbers.copied().max().unwrap_or(0);
        let mut tags: Vec<Tag> = Vec::new();
        for number in 0..=last.min(MAX_NUMBER) {
            let earlier = |number: u32| tags.get(number as usize).filter(|&&tag| tag != unnamed);
            let (region, site) = if let Some((base, address)) = names.sites.get(&number) {
                let is_directive = names.constructs.contains(base)
                    && names.regions.get(base).is_some_and(|it| it.name.starts_with("omp "));
                let find = if is_directive { Symbols::resolve_directive } else { Symbols::resolve };
                let resolve = || definitions.sites.intern(find(&mut self.symbols, address));
                let site = *self.sites.entry(address.clone()).or_insert_with(resolve);
                let mut region =
                    earlier(*base).map(|tag| definitions.regions()[tag.region.index()].clone());
                if let (true, Some(region)) = (names.constructs.contains(base), &mut region) {
                    self.name_after(region, &definitions.sites[site.index()], address);
                }
                (region, Some(site))
            } else if let (Some((_, method)), Some(region)) =
                (names.probes.get(&number), names.regions.get(&number))
            {
                let function = match region.class.as_str() {
                    "" => method.clone(),
                    class => format!("{class}.{method}"),
                };
                let site = Site {
                    function,
                    file: region.file.clone(),
                    line: region.line,
                    ..Site::default()
                };
                (Some(region.clone()), Some(definitions.sites.intern(site)))
            } else {
                let node = names.nodes.get(&number).map(|&(parent, id)| {
                    let is_node =
                        |tag: &&Tag| definitions.regions()[tag.region.index()].node.is_some();
                    Node { parent: earlier(parent).filter(is_node).map(|tag| tag.region), id }
                });
                (names.regions.get(&number).map(|region| Region { node, ..region.clone() }), None)
            };
            tags.push(region.map_or(unnamed, |region| definitions.tag(region, site)));
        }
        tags
    }

    /// Gives the process's `tags` their call paths. A wait's site is the innermost frame in the
    /// program's own code.
    pub fn referents(
        &mut self,
        names: &mut Names,
        tags: &mut [Tag],
        definitions: &mut Definitions,
    ) -> Referents {
        // Any program waits, so one that has since been removed or rebuilt is no news.
        let warnings = self.symbols.warnings.len();
        let (mut paths, mut stacks) = (FxHashMap::default(), FxHashMap::default());
        let mut inlined = FxHashMap::default();
        for (&number, (region, frames)) in &names.paths {
            let (mut native, mut python, mut callee) = (Vec::new(), Vec::new(), None);
            for &frame in frames {
                let source = names.sources.get(&frame);
                let callee = if source.is_none() { callee.replace(frame) } else { None };
                let sites = inlined.entry((frame, callee)).or_insert_with(|| match source {
                    Some(site) => vec![definitions.sites.intern(site.clone())],
                    None => {
                        let callee = callee.and_then(|it| names.address(it));
                        self.sites_of(names.address(frame), callee, definitions)
                    }
                });
                match Source::is_entry(frame) {
                    Some(is_entry) => python.push((sites[0], is_entry)),
                    None => native.extend_from_slice(sites),
                }
            }
            let sites = weave(native, python, |site| &definitions.sites[site.index()]);
            let push = |caller, &site| Some(definitions.stacks.intern(Stack { site, caller }));
            let Some(path) = sites.iter().rev().fold(None, push) else { continue };
            let script = sites
                .iter()
                .copied()
                .find(|it| definitions.sites[it.index()].module == Site::PYTHON);
            let is_own = |it: &Site| !it.is_system() && !it.is_standard_library();
            let is_launcher = |site: &SiteId| {
                let site = &definitions.sites[site.index()];
                is_own(site)
                    && !site.is_device_library()
                    && !site.is_interpreter()
                    && !site.is_in(&["libffi"])
            };
            stacks.insert(number, (path, script, sites.iter().copied().find(is_launcher)));
            let mut sites = sites.iter().map(|site| &definitions.sites[site.index()]);
            let own = sites.clone().find(|it| is_own(it));
            let tag = tags.get(*region as usize).filter(|_| *region != 0);
            if let Some((site, &tag)) = own.or(sites.next()).cloned().zip(tag) {
                paths.insert(number, on_path(tag, site, path, definitions));
            }
        }
        for &SiteOnPath { id, site, path } in &names.sites_on_paths {
            let Some(&tag) = tags.get(site as usize).filter(|_| site < id && id <= MAX_NUMBER)
            else {
                continue;
            };
            let site = definitions.labels()[tag.label.index()].site;
            tags[id as usize] =
                site.zip(stacks.get(&path)).map_or(tag, |(site, &(path, script, launcher))| {
                    // To its users, mpi4py is MPI. It is CUPTI that tells us of a call to CUDA.
                    let site = match &definitions.sites[site.index()] {
                        it if it.module.contains("/mpi4py/") => script,
                        it if it.is_in(&["libcupti"]) => launcher,
                        _ => None,
                    }
                    .unwrap_or(site);
                    on_path(tag, definitions.sites[site.index()].clone(), path, definitions)
                });
        }
        let name = |(&address, &place)| {
            Some((address, object_name(self.symbols.variable(&names.address(place)?)?)))
        };
        let globals = names.globals.iter().filter_map(name).collect();
        self.symbols.warnings.truncate(warnings);
        Referents { paths, globals, files: std::mem::take(&mut names.files) }
    }

    /// The sites of one frame, the innermost first, after those of a frame that a tail call replaced.
    fn sites_of(
        &mut self,
        address: Option<Address>,
        callee: Option<Address>,
        definitions: &mut Definitions,
    ) -> Vec<SiteId> {
        let lost = address.as_ref().and_then(|it| self.symbols.tail_caller(it, callee.as_ref()));
        // What is inlined at a function's entry has nothing to do with its last call.
        let lost = lost.and_then(|it| self.symbols.frames(&it).pop());
        let lost = lost.map(|site| definitions.sites.intern(site));
        lost.into_iter().chain(self.inlined(address, definitions)).collect()
    }

    fn inlined(&mut self, address: Option<Address>, definitions: &mut Definitions) -> Vec<SiteId> {
        let resolve = |address: &Option<Address>| {
            let sites =
                address.as_ref().map_or(vec![Site::default()], |it| self.symbols.own_frames(it));
            sites.into_iter().map(|site| definitions.sites.intern(site)).collect()
        };
        self.frames.entry(address).or_insert_with_key(resolve).clone()
    }

    fn name_after(&self, region: &mut Region, site: &Site, address: &Address) {
        let base = |path| Path::new(path).file_name().unwrap_or_default().display();
        let offset = format!("{}+{:#x}", base(&site.module), site.address.saturating_sub(1));
        region.name = match (region.name.as_str(), site.function.as_str()) {
            ("", function) => self
                .symbols
                .function(address)
                .unwrap_or_else(|| if function.is_empty() { offset } else { function.to_owned() }),
            (name, _) if site.line != 0 => format!("{name} {}:{}", base(&site.file), site.line),
            (name, "") => format!("{name} {offset}"),
            (name, function) => format!("{name} {function} ({offset})"),
        };
        (region.file, region.line) = (site.file.clone(), site.line);
    }
}
