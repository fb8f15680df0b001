//! Gives stacks their source places, and puts a worker's stack on top of its creator's.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use weftline_model::{ProcessId, Site, SiteId, Stack, StackId, TrackId};

use super::{Code, Collected, Context, StackInContext};
use crate::catalogue::Catalogue;
use crate::names::{Address, Mapping};
use weftline_store::Definitions;
use weftline_symbols::Symbols;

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
    by_process: FxHashMap<(ProcessId, Code), Inlined>,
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
        let (build_ids, symbols, by_module, by_process, origins) = Default::default();
        Self {
            build_ids,
            catalogue,
            threads,
            tasks,
            others,
            symbols,
            by_module,
            by_process,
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

    fn inlined(
        &mut self,
        process: ProcessId,
        code: Code,
        definitions: &mut Definitions,
    ) -> Inlined {
        let Self { build_ids, catalogue, symbols, by_module, by_process, .. } = self;
        let look_up = || {
            let Code { address, generation } = code;
            let modules = catalogue.processes[process.index()].modules.iter().filter(|it| {
                it.generation <= generation && it.place.contains(&address.wrapping_sub(1))
            });
            let Some(Mapping { bias, module, .. }) = modules.max_by_key(|it| it.generation) else {
                return Rc::from([(definitions.sites.intern(Site::default()), Whose::System)]);
            };
            let address = Address { module: module.clone(), offset: address.wrapping_sub(*bias) };
            let describe = |address: &Address| {
                let id = || module.build_id.iter().map(|byte| format!("{byte:02x}")).collect();
                build_ids.entry(module.path.to_string_lossy().into()).or_insert_with(id);
                let frames = symbols.frames(address).into_iter().map(|site| (whose(&site), site));
                frames.map(|(whose, site)| (definitions.sites.intern(site), whose)).collect()
            };
            by_module.entry(address).or_insert_with_key(describe).clone()
        };
        by_process.entry((process, code)).or_insert_with(look_up).clone()
    }

    /// The frames that belong on top of a creator's stack, the innermost first, and that stack.
    /// Those of a call end in the program's code, since the rest is the runtime's and ours.
    fn own_part(
        &mut self,
        place: StackInContext,
        is_call: bool,
        definitions: &mut Definitions,
    ) -> (Vec<SiteId>, Option<StackInContext>) {
        let process = self.catalogue.threads[place.track.index()].process;
        let (mut frames, mut next) = (Vec::new(), place.frame as usize);
        let Some(own) = self.threads.get(&place.track).map(|it| it.own) else {
            return (Vec::new(), None);
        };
        while let Some(index) = next.checked_sub(1) {
            let (code, caller) = self.threads[&place.track].frames[index];
            frames.extend_from_slice(&self.inlined(process, code, definitions));
            next = caller as usize;
        }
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
        let kept = frames[..end].iter().enumerate().skip(skipped);
        (
            kept.filter(|(depth, it)| *depth == 0 || it.1 != Whose::Recorder)
                .map(|(_, &(site, _))| site)
                .collect(),
            origin,
        )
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
