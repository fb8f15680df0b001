//! Turns the calls that blocked a thread or moved data into spans, links from their wakers, and totals
//! by resource.

use rustc_hash::FxHashMap;
use weftline_model::{
    Argument, KeyId, Link, LinkKind, Point, ProcessId, Resource, ResourceKind, ResourceUse, Time,
    TrackId, Value,
};
use weftline_spool::record::{Contended, Ticks, Waited};
use weftline_store::{Definitions, Tag};

use super::catalogue::{Catalogue, Recorded};
use super::timebase::Cursor;

/// A thread's further locks, and its further files, are added up with no name.
const MAX_RESOURCES: usize = 4096;

/// The names of the spans' arguments.
#[derive(Clone, Copy, Default)]
pub struct Keys {
    file: KeyId,
    object: KeyId,
    calls: KeyId,
    pub bytes: KeyId,
}

impl Keys {
    pub fn new(definitions: &mut Definitions) -> Self {
        let [file, object, calls, bytes] = ["file", "object", "calls", "bytes"]
            .map(|name| definitions.keys.intern(name.to_owned()));
        Self { file, object, calls, bytes }
    }
}

/// What a process's [`Waited`] records refer to, by its own numbers.
#[derive(Default)]
pub struct Referents {
    pub paths: FxHashMap<u32, Tag>,
    pub files: FxHashMap<u64, String>,
    /// By address.
    pub globals: FxHashMap<u64, String>,
}

/// An OpenMP compiler's variable for a critical section is named as the directive has it. The only locks
/// that Python's runtime waits for in the C library are the parts of the GIL.
pub fn object_name(variable: String) -> String {
    if variable.starts_with("_PyRuntime+") {
        return "GIL".into();
    }
    match variable.strip_prefix(".gomp_critical_user_").map(|it| it.trim_end_matches(".var")) {
        Some("") => "critical".into(),
        Some(name) => format!("critical({name})"),
        None => variable,
    }
}

impl Recorded<'_> {
    /// A wait for a runtime's lock, as if it were one for the C library's.
    pub fn as_call(&self, wait: &Contended) -> Waited {
        let waker = u64::from(self.pid) << 32 | u64::from(wait.holder);
        let Contended { start, end, lock: resource, released: woke, .. } = *wait;
        let kind = ResourceKind::Lock as u32;
        Waited { start, end, resource, waker, woke, kind, calls: 1, ..Waited::default() }
    }

    /// The label of a call.
    pub fn tag_of(&self, call: &Waited) -> Tag {
        self.referents.paths.get(&call.path).copied().unwrap_or_else(|| self.tag(call.region))
    }
}

/// One thread's.
pub struct Waits<'a> {
    catalogue: &'a Catalogue<'a>,
    process: ProcessId,
    track: TrackId,
    totals: FxHashMap<(ResourceKind, u64), ResourceUse>,
    /// For how long it used a processor to move data.
    pub running: Ticks,
}

fn kind_of(call: &Waited) -> ResourceKind {
    ResourceKind::from_code(call.kind as u8)
}

impl<'a> Waits<'a> {
    pub fn new(catalogue: &'a Catalogue, process: ProcessId, track: TrackId) -> Self {
        Self { catalogue, process, track, totals: FxHashMap::default(), running: 0 }
    }

    /// `None` for a kind that has no names.
    fn name(&self, kind: ResourceKind, resource: u64) -> Option<String> {
        let Referents { files, globals, .. } =
            &self.catalogue.processes[self.process.index()].referents;
        match kind {
            ResourceKind::Pipe | ResourceKind::Child | ResourceKind::Other => None,
            _ if resource == 0 => Some(String::new()),
            ResourceKind::File => Some(files.get(&resource).cloned().unwrap_or_default()),
            ResourceKind::Lock if resource == Contended::CRITICAL => Some("critical".into()),
            ResourceKind::Lock if resource == Contended::ORDERED => Some("ordered".into()),
            _ => Some(globals.get(&resource).cloned().unwrap_or_else(|| format!("{resource:#x}"))),
        }
    }

    /// Adds a call to its total, and returns the arguments of its span.
    pub fn add(&mut self, call: &Waited, length: Time) -> impl Iterator<Item = Argument> + use<> {
        let (kind, keys) = (kind_of(call), self.catalogue.wait_keys);
        self.running = self.running.saturating_add(call.running);
        let name = self.name(kind, call.resource);
        if name.is_some() {
            let is_kept = self.totals.len() < MAX_RESOURCES
                || self.totals.contains_key(&(kind, call.resource));
            let (read_bytes, written_bytes) =
                if call.kind & Waited::WRITES == 0 { (call.bytes, 0) } else { (0, call.bytes) };
            let more = ResourceUse {
                calls: call.calls.into(),
                ns: length,
                read_bytes,
                written_bytes,
                ..ResourceUse::default()
            };
            self.totals
                .entry((kind, if is_kept { call.resource } else { 0 }))
                .or_default()
                .add(&more);
        }
        let name_key = if kind == ResourceKind::File { keys.file } else { keys.object };
        let arguments = [
            name.filter(|it| !it.is_empty()).map(|name| (name_key, Value::Text(name))),
            (call.calls > 1).then(|| (keys.calls, Value::Uint(call.calls.into()))),
            (call.bytes > 0).then_some((keys.bytes, Value::Uint(call.bytes))),
        ];
        arguments.into_iter().flatten().map(|(key, value)| Argument { key, value })
    }

    /// Where another thread in the trace acted.
    pub fn waker(&self, thread: u64, ticks: Ticks, clock: &mut Cursor) -> Option<Point> {
        let Catalogue { processes, by_pid, .. } = self.catalogue;
        let own = &processes[self.process.index()];
        // One id may stand for several programs in turn, and in containers for several at once.
        let candidates = by_pid.get(&(own.host, (thread >> 32) as u32))?;
        let begun = &candidates[..candidates.partition_point(|it| it.0 <= ticks)];
        let process = begun
            .iter()
            .rev()
            .take(8)
            .find(|it| it.1 == self.process && (own.source.end == 0 || ticks <= own.source.end))
            .or(begun.last())?;
        // Another with our own id has become us by `exec`, unless it lives on, in another container.
        let other = &processes[process.1.index()];
        let start = candidates.iter().find(|it| it.1 == self.process).map(|it| it.0);
        if process.1 != self.process && start.is_some_and(|start| other.source.end > start) {
            return None;
        }
        let track = *other.tracks.get(&(thread & u64::from(u32::MAX)))?;
        (track != self.track).then(|| Point { track, time: clock.time(ticks) })
    }

    /// The link from a call's waker, if that is known.
    pub fn link(
        &self,
        call: &Waited,
        [start, end]: [Time; 2],
        tag: Tag,
        clock: &mut Cursor,
    ) -> Option<Link> {
        let (from, kind) = (self.waker(call.waker, call.woke, clock)?, kind_of(call));
        let id = match kind {
            ResourceKind::Child => call.resource,
            // Locks are aligned, and two that are 16 GiB apart are rare.
            _ => call.resource >> 2 ^ call.resource << 30,
        };
        Some(Link {
            kind: if kind == ResourceKind::Child { LinkKind::Dependency } else { LinkKind::Wake },
            from: Some(from),
            to: Some(Point { track: self.track, time: end }),
            posted: Some(start),
            region: Some(tag.region),
            resource: Some(Resource { kind, id: id as u32 }),
            ..Link::default()
        })
    }

    pub fn totals(&self) -> Vec<ResourceUse> {
        let row = |(&(kind, resource), total): (_, &ResourceUse)| {
            let name = self.name(kind, resource).unwrap_or_default();
            ResourceUse { process: self.process, kind, name, ..*total }
        };
        self.totals.iter().map(row).collect()
    }
}
