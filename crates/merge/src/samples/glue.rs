//! Gives stacks their source places, and puts a worker's stack on top of its creator's.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, UNIX_EPOCH};

use rustc_hash::FxHashMap;
use weftline_model::{ProcessId, Site, SiteId, Stack, StackId, TrackId};

use super::{Code, Collected, Context, StackInContext};
use crate::catalogue::Catalogue;
use crate::names::{Address, Mapping};
use crate::python::weave;
use weftline_spool::record::{CallPath, Source};
use weftline_store::Definitions;
use weftline_symbols::{PerfMap, Symbols};

/// A creator's stack that is this deep gains no more frames, as in a long chain of continuations.
const MAX_DEPTH: usize = 400;

/// The beginnings of functions' names in rayon, in tokio, and around Chapel's tasks.
const POOLS: [&str; 6] = [
    "rayon_core::",
    "tokio::runtime::",
    "wrapcoforall_fn",
    "wrapcobegin_fn",
    "wrapbegin_fn",
    "wrapon_fn",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Whose {
    Program,
    /// The C library's, or a language's standard library's.
    System,
    /// It calls the bodies of tasks and parallel regions.
    Runtime,
    /// Its threads outlive the call that created them, and work for others.
    Pool,
    Recorder,
}

fn whose(site: &Site) -> Whose {
    let function = site.function.trim_start_matches('<');
    if site.is_in(&["libweftline"]) {
        Whose::Recorder
    } else if site.is_task_runtime() || function.starts_with("weftline::") {
        Whose::Runtime
    } else if POOLS.iter().any(|it| function.starts_with(it)) {
        Whose::Pool
    } else if site.is_system() {
        Whose::System
    } else {
        Whose::Program
    }
}

/// `None` if it is in no module.
pub(super) fn locate(
    Code { address, generation }: Code,
    thread: &Collected,
    modules: &[Mapping],
) -> Option<Address> {
    if generation == Code::OUTSIDE {
        let (binary, offset) = CallPath::parts(address);
        return Some(Address {
            module: thread.binaries.get(binary.checked_sub(1)? as usize)?.clone(),
            offset,
        });
    }
    let around = modules
        .iter()
        .filter(|it| it.generation <= generation && it.place.contains(&address.wrapping_sub(1)));
    let Mapping { bias, module, .. } = around.max_by_key(|it| it.generation)?;
    Some(Address { module: module.clone(), offset: address.wrapping_sub(*bias) })
}

/// A stack in the trace, and its depth.
type Glued = (Option<StackId>, usize);
/// The frames of one address, the innermost first.
type Inlined = Rc<[(SiteId, Whose)]>;

pub struct Gluer<'a> {
    pub build_ids: BTreeMap<String, String>,
    catalogue: &'a Catalogue<'a>,
    threads: FxHashMap<TrackId, Collected>,
    /// By id.
    tasks: Vec<(u64, StackInContext)>,
    others: FxHashMap<Context, StackInContext>,
    symbols: Symbols,
    by_module: FxHashMap<Address, Inlined>,
    /// By the number of the thread for the drainer's frames, and of the process for others.
    by_owner: FxHashMap<(u32, Code), Inlined>,
    perf_maps: FxHashMap<ProcessId, PerfMap>,
    /// The creators' stacks that are done.
    origins: FxHashMap<StackInContext, Glued>,
}

impl<'a> Gluer<'a> {
    pub fn new(catalogue: &'a Catalogue, mut threads: FxHashMap<TrackId, Collected>) -> Self {
        let (mut tasks, mut others) = (Vec::new(), FxHashMap::default());
        for (context, place) in threads.values_mut().flat_map(|it| std::mem::take(&mut it.origins))
        {
            match context {
                Context::Task(id) => tasks.push((id, place)),
                _ => drop(others.insert(context, place)),
            }
        }
        tasks.sort_unstable_by_key(|it| it.0);
        let (build_ids, symbols, by_module, by_owner, perf_maps, origins) = Default::default();
        Self {
            build_ids,
            catalogue,
            threads,
            tasks,
            others,
            symbols,
            by_module,
            by_owner,
            perf_maps,
            origins,
        }
    }

    fn origin(&self, context: Context) -> Option<StackInContext> {
        match context {
            Context::Task(id) => {
                self.tasks[..self.tasks.partition_point(|it| it.0 <= id)].last().map(|it| it.1)
            }
            _ => self.others.get(&context).copied(),
        }
    }

    fn inlined(&mut self, track: TrackId, code: Code, definitions: &mut Definitions) -> Inlined {
        let Self { build_ids, catalogue, threads, symbols, perf_maps, by_module, by_owner, .. } =
            self;
        let (process, thread) = (catalogue.threads[track.index()].process, &threads[&track]);
        let (recorded, is_outside) =
            (&catalogue.processes[process.index()], code.generation == Code::OUTSIDE);
        let look_up = || {
            if let Some(site) = thread.sources.get(&code.address) {
                return Rc::from([(definitions.sites.intern(site.clone()), Whose::Program)]);
            }
            let Some(address) = locate(code, thread, &recorded.modules) else {
                // Files' times lag the clock by up to a tick.
                let began = UNIX_EPOCH
                    + Duration::from_nanos(catalogue.started_unix_ns().saturating_sub(50_000_000));
                let map =
                    perf_maps.entry(process).or_insert_with(|| PerfMap::of(recorded.pid, began));
                let name = |name: &str| Site {
                    function: name.into(),
                    module: Site::JIT.into(),
                    ..Site::default()
                };
                let site = map.function(code.address.wrapping_sub(1)).map(name).unwrap_or_default();
                let whose = whose(&site);
                return Rc::from([(definitions.sites.intern(site), whose)]);
            };
            let describe = |address: &Address| {
                let id =
                    || address.module.build_id.iter().map(|byte| format!("{byte:02x}")).collect();
                build_ids.entry(address.module.path.to_string_lossy().into()).or_insert_with(id);
                let sites =
                    if is_outside { symbols.own_frames(address) } else { symbols.frames(address) };
                let frames = sites.into_iter().map(|site| (whose(&site), site));
                frames.map(|(whose, site)| (definitions.sites.intern(site), whose)).collect()
            };
            by_module.entry(address).or_insert_with_key(describe).clone()
        };
        by_owner
            .entry((if is_outside { track.0 } else { process.0 }, code))
            .or_insert_with(look_up)
            .clone()
    }

    /// The frames that belong on top of a creator's stack, the innermost first, and that stack.
    /// Those of a call end in the program's code, since the rest is the runtime's and ours.
    fn own_part(
        &mut self,
        place: StackInContext,
        is_call: bool,
        definitions: &mut Definitions,
    ) -> (Vec<SiteId>, Option<StackInContext>) {
        let (mut frames, mut python, mut next) = (Vec::new(), Vec::new(), place.frame as usize);
        let Some(own) = self.threads.get(&place.track).map(|it| it.own) else {
            return (Vec::new(), None);
        };
        while let Some(index) = next.checked_sub(1) {
            let (code, caller) = self.threads[&place.track].frames[index];
            let inlined = self.inlined(place.track, code, definitions);
            match Source::is_entry(code.address) {
                Some(is_entry) => python.push((inlined[0], is_entry)),
                None => frames.extend_from_slice(&inlined),
            }
            next = caller as usize;
        }
        // Our own time is none of the program's. A walk ends in our code where that runs on its own stack.
        let ends = [
            frames.first(),
            frames.last().filter(|_| frames.iter().all(|it| it.1 != Whose::Program)),
        ];
        if !is_call && ends.into_iter().flatten().any(|it| it.1 == Whose::Recorder) {
            return (Vec::new(), None);
        }
        let frames = weave(frames, python, |it| &definitions.sites[it.0.index()]);
        let first = frames.iter().position(|it| it.1 == Whose::Program).unwrap_or(frames.len());
        let called_by =
            |whose| frames.iter().skip(first).position(|it| it.1 == whose).map(|it| first + it);
        let is_worker = matches!(place.context, Context::Task(_) | Context::Team(..));
        let (end, origin) = match called_by(Whose::Runtime).zip(self.origin(place.context)) {
            Some((end, origin)) if is_worker => (end, Some(origin)),
            _ => {
                let is_pooled = frames.iter().any(|it| it.1 == Whose::Pool);
                let origin = self.origin(own).filter(|_| !is_pooled);
                let start = frames.iter().rposition(|it| it.1 == Whose::Recorder);
                (start.filter(|_| origin.is_some()).unwrap_or(frames.len()), origin)
            }
        };
        let is_ours = |it: &&(SiteId, Whose)| matches!(it.1, Whose::Recorder | Whose::Runtime);
        let skipped = if is_call { frames[..end].iter().take_while(is_ours).count() } else { 0 };
        let kept = frames[skipped..end].iter().filter(|it| it.1 != Whose::Recorder);
        (kept.map(|it| it.0).collect(), origin)
    }

    /// `None` if it has no frame.
    pub fn stack(
        &mut self,
        place: StackInContext,
        is_call: bool,
        definitions: &mut Definitions,
    ) -> Option<StackId> {
        let (own, mut next) = self.own_part(place, is_call, definitions);
        let mut pending = Vec::new();
        while let Some(origin) = next.filter(|it| !self.origins.contains_key(it)) {
            // Damage may have made a cycle.
            self.origins.insert(origin, (None, 0));
            let frames;
            (frames, next) = self.own_part(origin, true, definitions);
            pending.push((origin, frames));
        }
        let mut add = |(caller, depth): Glued, frames: &[SiteId]| {
            let push = |caller, &site| Some(definitions.stacks.intern(Stack { site, caller }));
            (frames.iter().rev().fold(caller, push), depth + frames.len())
        };
        let mut base = next.map_or((None, 0), |known| self.origins[&known]);
        for (origin, frames) in pending.into_iter().rev() {
            if base.1 < MAX_DEPTH {
                base = add(base, &frames);
            }
            self.origins.insert(origin, base);
        }
        add(base, &own).0
    }
}
