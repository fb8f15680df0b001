//! Communicators and windows, and who their ranks are.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use weftline_model::{Communicator, CommunicatorId, ProcessId};
use weftline_store::Definitions;

use super::global::Global;
use super::places::{Destination, Places};
use crate::otf2::codes::{UNDEFINED, group};

#[derive(Default)]
struct Members {
    /// By the rank that events give.
    ranks: Arc<[Option<Destination>]>,
    /// In order.
    processes: Vec<ProcessId>,
    /// Whether each location is alone in it.
    is_self: bool,
    /// Whether one of them has lost all its events.
    has_lost: bool,
    /// The row of its group in the trace.
    row: u32,
}

#[derive(Clone)]
pub struct Comm {
    pub id: Option<CommunicatorId>,
    group: Arc<Members>,
    remote_group: Option<Arc<Members>>,
}

impl Comm {
    /// Whom `caller` means by a rank.
    #[inline]
    pub fn peer(&self, caller: Destination, rank: u32) -> Option<Destination> {
        let group = match &self.remote_group {
            Some(remote) if self.group.processes.binary_search(&caller.process).is_ok() => remote,
            _ => &self.group,
        };
        let peer = group.ranks.get(rank as usize).copied().flatten();
        if group.is_self && rank == 0 { Some(caller) } else { peer }
    }

    /// Whether a member's events are all lost.
    pub fn has_lost_member(&self) -> bool {
        self.group.has_lost || self.remote_group.as_ref().is_some_and(|group| group.has_lost)
    }

    pub fn is_self(&self) -> bool {
        self.group.is_self
    }
}

pub struct Comms {
    comms: FxHashMap<u32, Comm>,
    windows: FxHashMap<u32, Comm>,
    /// Stands for any that is not defined. Its ranks are the processes.
    undefined: Comm,
}

impl Comms {
    pub fn of(global: &Global, places: &Places, tables: &mut Definitions) -> Self {
        let place = |location: &u64| Some(places.locations.get(location)?.0);
        let worlds =
            global.worlds.iter().map(|(&id, world)| (id, world.iter().map(place).collect()));
        let worlds: FxHashMap<u8, Arc<[Option<Destination>]>> = worlds.collect();
        let everyone: Arc<[_]> = places.first.iter().copied().map(Some).collect();

        let mut groups: FxHashMap<u32, Arc<Members>> = FxHashMap::default();
        let mut members = |id: u32, tables: &mut Definitions| {
            let id = if global.groups.contains_key(&id) { id } else { UNDEFINED };
            let resolve = || {
                let group = global.groups.get(&id);
                let world = group.and_then(|it| worlds.get(&it.paradigm)).unwrap_or(&everyone);
                let in_world = |rank: &u64| *world.get(usize::try_from(*rank).ok()?)?;
                let own: Arc<[_]> = match group {
                    None => everyone.clone(),
                    Some(it) if it.kind == group::COMM_GROUP => {
                        it.members.iter().map(in_world).collect()
                    }
                    Some(it) => it.members.iter().map(place).collect(),
                };
                let number = |it: &Option<Destination>| {
                    it.map_or(-1, |it| tables.processes[it.process.index()].number as i32)
                };
                let row = tables.groups.intern(own.iter().map(number).collect());
                let mut processes: Vec<_> = own.iter().flatten().map(|it| it.process).collect();
                processes.sort_unstable();
                let is_global = group.is_some_and(|it| it.flags & group::GLOBAL_MEMBERS != 0);
                let is_self = group.is_some_and(|it| it.kind == group::COMM_SELF);
                let ranks = if is_global { world.clone() } else { own };
                let has_lost = processes.iter().any(|process| places.lost.contains(process));
                Arc::new(Members { ranks, processes, is_self, has_lost, row })
            };
            groups.entry(id).or_insert_with(resolve).clone()
        };

        let undefined = Comm { id: None, group: members(UNDEFINED, tables), remote_group: None };
        let define = |name: u32, comm: Comm, tables: &mut Definitions| {
            tables.communicators.push(Communicator {
                name: global.text(name).to_owned(),
                world: 0,
                group: comm.group.row,
                remote_group: comm.remote_group.as_ref().map(|group| group.row),
            });
            Comm { id: Some(CommunicatorId(tables.communicators.len() as u32 - 1)), ..comm }
        };
        let (mut comms, mut windows) = (FxHashMap::default(), FxHashMap::default());
        for (&id, comm) in &global.comms {
            let group = members(comm.group, tables);
            let remote_group = comm.remote_group.map(|group| members(group, tables));
            comms.insert(id, define(comm.name, Comm { id: None, group, remote_group }, tables));
        }
        for (&id, &[name, comm]) in &global.windows {
            windows
                .insert(id, define(name, comms.get(&comm).unwrap_or(&undefined).clone(), tables));
        }
        Self { comms, windows, undefined }
    }

    #[inline]
    pub fn comm(&self, id: u32) -> &Comm {
        self.comms.get(&id).unwrap_or(&self.undefined)
    }

    pub fn window(&self, id: u32) -> &Comm {
        self.windows.get(&id).unwrap_or(&self.undefined)
    }
}
