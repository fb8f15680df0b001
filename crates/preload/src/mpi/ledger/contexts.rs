//! Names communicators, windows and files alike in all their members, without communicating.
//!
//! An id is a hash of what every member knows: the parent's id, the place of the creating call
//! among the parent's collectives, and the members. Where no parent is common to all members, it
//! is a hash of the members and of how many times they have come together in that way.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use weftline_recorder as recorder;
use weftline_spool::record::Communicator;

use super::gaps;
use super::shared::Shared;
use crate::mpi::arguments::{COMM, Comm, Object};
use crate::mpi::library::{Handle, Library, Members, Ranks, Stride, WorldModel};

/// A communicator, a window or a file.
pub struct Context {
    pub id: u64,
    pub members: Arc<Members>,
    name: Arc<[u8]>,
    /// How many collectives it has seen, recorded or not.
    collectives: u64,
    occurrences: Occurrences,
}

/// Counts events by a hash of what tells them apart.
struct Occurrences(FxHashMap<u64, u64>);

impl Occurrences {
    const fn new() -> Self {
        Self(FxHashMap::with_hasher(FxBuildHasher))
    }

    /// How many events have had this key, with this one.
    fn count(&mut self, key: impl Hash) -> u64 {
        let count = self.0.entry(digest(key)).or_default();
        *count += 1;
        *count
    }
}

impl Context {
    /// Makes one and defines it in the trace.
    pub fn new(origin: impl Hash, name: &[u8], members: Arc<Members>) -> Self {
        let id = digest((origin, members.sides()));
        let occurrences = Occurrences::new();
        let context = Self { id, members, name: name.into(), collectives: 0, occurrences };
        context.define();
        context
    }

    pub fn rename(&mut self, name: &[u8]) {
        self.name = name.into();
        self.define();
    }

    /// Counts a collective, and gives its sequence number.
    pub fn next_collective(&mut self) -> u64 {
        self.collectives += 1;
        self.collectives
    }

    /// Counts an event that only some members take part in, among those with the same key.
    pub fn next_occurrence(&mut self, key: impl Hash) -> u64 {
        self.occurrences.count(key)
    }

    /// The id of a twin, for operations that are matched apart from all others on this one.
    pub fn twin(&self, origin: impl Hash) -> u64 {
        Self::new((self.id, origin), &self.name, self.members.clone()).id
    }

    fn define(&self) {
        let group = self.members.local.packed();
        let remote = self.members.remote.as_ref().map(Ranks::packed).unwrap_or_default();
        let (id, name) = (self.id, &*self.name);
        recorder::define(&Communicator { id, name, group: &group, remote_group: &remote });
    }
}

/// The same in every process, since they all load this library.
fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

struct Contexts {
    /// By kind, then by handle.
    open: [FxHashMap<Handle, Context>; 3],
    /// The ways in which MPI is running now.
    models: Vec<WorldModel>,
    /// The communicators that were made without a common parent.
    orphans: Occurrences,
    /// Spares most messages the look-up.
    latest_route: Option<Route>,
}

/// All that a message needs of a communicator whose peers are evenly spaced in the world.
struct Route {
    comm: Handle,
    id: u64,
    peers: Stride,
}

static CONTEXTS: Shared<Contexts> = Shared::new(Contexts {
    open: [const { FxHashMap::with_hasher(FxBuildHasher) }; 3],
    models: Vec::new(),
    orphans: Occurrences::new(),
    latest_route: None,
});

/// Notes that MPI has started.
pub fn start(model: WorldModel) {
    CONTEXTS.with(|contexts| contexts.models.push(model));
}

/// Undoes [`start`].
pub fn stop(model: WorldModel) {
    CONTEXTS.with(|contexts| {
        contexts.models.retain(|&other| other != model);
        if contexts.models.is_empty() {
            contexts.open.iter_mut().for_each(FxHashMap::clear);
            contexts.latest_route = None;
        }
    });
}

/// Asks the library who belongs to a communicator. `None` for `MPI_COMM_NULL`.
pub fn members_of(mpi: &Library, comm: Comm) -> Option<Arc<Members>> {
    let model = CONTEXTS.with(|contexts| contexts.models.first().copied())??;
    mpi.abi
        .is_plausible(comm.0, mpi.abi.comm_null)
        .then(|| mpi.members(comm.0, model))?
        .map(Arc::new)
}

/// Counts a communicator whose members have no parent in common, among those with the same key.
pub fn next_orphan(key: impl Hash) -> Option<u64> {
    CONTEXTS.with(|contexts| contexts.orphans.count(key))
}

pub fn insert<const KIND: u8>(object: Object<KIND>, context: Context) {
    CONTEXTS.with(|contexts| {
        contexts.latest_route = None;
        contexts.open[KIND as usize].insert(object.0, context);
    });
}

/// Forgets a freed object, unless another thread has been given its handle already.
pub fn remove<const KIND: u8>(object: Object<KIND>, id: u64) {
    CONTEXTS.with(|contexts| {
        contexts.latest_route = None;
        let open = &mut contexts.open[KIND as usize];
        if open.get(&object.0).is_some_and(|context| context.id == id) {
            open.remove(&object.0);
        }
    });
}

/// Lends an object's context to `work`, which must not call the library.
#[inline(always)]
pub fn with<const KIND: u8, R>(
    mpi: &Library,
    object: Object<KIND>,
    mut work: impl FnMut(&mut Context) -> R,
) -> Option<R> {
    with_route(mpi, object, |context, _| work(context))
}

#[inline(always)]
fn with_route<const KIND: u8, R>(
    mpi: &Library,
    object: Object<KIND>,
    mut work: impl FnMut(&mut Context, &mut Option<Route>) -> R,
) -> Option<R> {
    loop {
        let found = CONTEXTS.with(|all| {
            Some(work(all.open[KIND as usize].get_mut(&object.0)?, &mut all.latest_route))
        })?;
        if found.is_some() || KIND != COMM {
            return found;
        }
        adopt(mpi, Object(object.0))?;
    }
}

/// A communicator's id, and the world rank of a peer in it.
#[inline(always)]
pub fn route(mpi: &Library, comm: Comm, rank: i32) -> Option<(u64, i32)> {
    let known = CONTEXTS.with(|all| {
        let route = all.latest_route.as_ref().filter(|route| route.comm == comm.0)?;
        Some((route.id, route.peers.at(rank)?))
    })?;
    known.or_else(|| find_route(mpi, comm, rank))
}

#[inline(never)]
fn find_route(mpi: &Library, comm: Comm, rank: i32) -> Option<(u64, i32)> {
    with_route(mpi, comm, |context, latest_route| {
        let peers = context.members.peers();
        if let &Ranks::Strided(peers) = peers {
            *latest_route = Some(Route { comm: comm.0, id: context.id, peers });
        }
        Some((context.id, peers.world_rank(rank)?))
    })?
}

/// Takes on a communicator that we did not see made, such as a spawned process's parent.
#[cold]
fn adopt(mpi: &Library, comm: Comm) -> Option<()> {
    let members = members_of(mpi, comm)?;
    let name = if comm.0 == mpi.abi.comm_self { "MPI_COMM_SELF" } else { "unnamed" };
    CONTEXTS.with(|contexts| {
        let (open, context) =
            (&mut contexts.open[COMM as usize], Context::new(name, name.as_bytes(), members));
        // Two that have the same members cannot be told apart, not even in messages before now.
        if open.iter().any(|(&handle, other)| handle != comm.0 && other.id == context.id) {
            gaps::give_up(0);
        }
        open.entry(comm.0).or_insert(context);
    })
}
