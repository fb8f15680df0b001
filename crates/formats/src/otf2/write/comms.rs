//! The communicators and windows that events name. Each process's rank is its row.

use rustc_hash::FxHashMap;
use weftline_model::{CommunicatorId, ProcessId};
use weftline_store::{Interned, Trace};

use super::chunks::fields;
use super::definitions::Definitions;
use crate::otf2::codes::definition::{COMM, GROUP, RMA_WIN};
use crate::otf2::codes::{UNDEFINED, group, paradigm};
use crate::{Result, limits};

/// Readers match messages and collectives by counting. So that what is partly missing shifts no
/// later match, it goes on a duplicate of its communicator.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Use {
    Whole,
    LoneSends,
    LoneReceives,
    /// A collective of only these members.
    Part(Vec<ProcessId>),
}

pub struct Comms<'a> {
    trace: &'a Trace,
    by_rank: FxHashMap<(u32, u32), ProcessId>,
    groups: Interned<Vec<ProcessId>>,
    ranks: FxHashMap<(u32, ProcessId), u32>,
    /// Each communicator's row of `groups`.
    members: FxHashMap<Option<CommunicatorId>, u32>,
    ids: FxHashMap<(Option<CommunicatorId>, Use), u32>,
    /// Each has a name and a group.
    comms: Vec<(&'a str, u32)>,
    /// Each is a communicator's id.
    windows: Interned<u32>,
}

impl<'a> Comms<'a> {
    pub fn new(trace: &'a Trace) -> Result<Self> {
        let processes = (0..).map(ProcessId).zip(trace.processes()?);
        let by_rank = processes.map(|(id, it)| ((it.world.unwrap_or(0), it.number), id)).collect();
        let (groups, ranks, members, ids, comms, windows) = Default::default();
        Ok(Self { trace, by_rank, groups, ranks, members, ids, comms, windows })
    }

    fn group(&mut self, members: Vec<ProcessId>) -> u32 {
        let (known, row) = (self.groups.len(), self.groups.intern::<u32>(members));
        if row as usize == known {
            self.ranks
                .extend(self.groups[known].iter().zip(0..).map(|(&it, rank)| ((row, it), rank)));
        }
        row
    }

    /// An inter-communicator becomes a plain one of both its sides, since Python's reader of OTF2
    /// fails on any other.
    fn members(&mut self, communicator: Option<CommunicatorId>) -> Result<u32> {
        if let Some(&group) = self.members.get(&communicator) {
            return Ok(group);
        }
        let (communicators, groups) = (self.trace.communicators()?, self.trace.groups()?);
        let members = match communicator.map(|id| &communicators[id.index()]) {
            None => (0..self.trace.processes()?.len() as u32).map(ProcessId).collect(),
            Some(it) => {
                let sides = [it.group].into_iter().chain(it.remote_group);
                let ranks = sides.flat_map(|row| groups[row as usize].ranks());
                let process = |rank| self.by_rank.get(&(it.world, rank as u32)).copied();
                ranks.take(limits::TRACKS as usize).filter_map(process).collect()
            }
        };
        let group = self.group(members);
        Ok(*self.members.entry(communicator).or_insert(group))
    }

    fn id(&mut self, communicator: Option<CommunicatorId>, purpose: Use) -> Result<u32> {
        let key = (communicator, purpose);
        if let Some(&id) = self.ids.get(&key) {
            return Ok(id);
        }
        let group = match &key.1 {
            Use::Part(members) => self.group(members.clone()),
            _ => self.members(communicator)?,
        };
        let communicators = self.trace.communicators()?;
        let name = communicator.map_or("MPI_COMM_WORLD", |id| &communicators[id.index()].name);
        self.comms.push((name, group));
        Ok(*self.ids.entry(key).or_insert(self.comms.len() as u32 - 1))
    }

    /// A communicator's id, and two processes' ranks in it. It is that of all processes if the
    /// given one lacks either.
    pub fn between(
        &mut self,
        communicator: Option<CommunicatorId>,
        purpose: Use,
        ends: [ProcessId; 2],
    ) -> Result<(u32, [u32; 2])> {
        let group = self.members(communicator)?;
        match ends.map(|process| self.ranks.get(&(group, process)).copied()) {
            [Some(from), Some(to)] => Ok((self.id(communicator, purpose)?, [from, to])),
            _ => Ok((self.id(None, purpose)?, ends.map(|process| process.0))),
        }
    }

    /// The id of a communicator that has these members and no others.
    pub fn among(&mut self, communicator: CommunicatorId, members: &[ProcessId]) -> Result<u32> {
        let group = self.members(Some(communicator))?;
        let is_whole = members.len() == self.groups[group as usize].len()
            && members.iter().all(|&process| self.ranks.contains_key(&(group, process)));
        self.id(Some(communicator), if is_whole { Use::Whole } else { Use::Part(members.to_vec()) })
    }

    pub fn root(&self, comm: u32, root: Option<ProcessId>) -> u32 {
        let rank = root.and_then(|root| self.ranks.get(&(self.comms[comm as usize].1, root)));
        rank.copied().unwrap_or(UNDEFINED)
    }

    pub fn window(&mut self, comm: u32) -> u32 {
        self.windows.intern(comm)
    }

    /// The location of each process's rank has the process's row as its id.
    pub fn define(&self, definitions: &mut Definitions) -> Result<()> {
        let processes = self.trace.processes()?;
        let ranked = processes.iter().rposition(|process| process.world.is_some());
        let Some(last) = self.groups.iter().flatten().map(|it| it.index()).chain(ranked).max()
        else {
            return Ok(());
        };
        let name = definitions.string("")?;
        let mut define = |old, kind, members: &[ProcessId]| {
            let head = fields().ids([name]).byte(old).ids([members.len() as u32]);
            let members = head.ids(members.iter().map(|member| member.0));
            definitions.add(GROUP, members.raw(&[kind, paradigm::MPI]).ids([0]))
        };
        let world: Vec<_> = (0..=last as u32).map(ProcessId).collect();
        let first = 1 + define(group::OLD_MPI_LOCATIONS, group::COMM_LOCATIONS, &world)?;
        for members in self.groups.iter() {
            define(group::OLD_MPI_GROUP, group::COMM_GROUP, members)?;
        }
        for &(name, group) in &self.comms {
            let name = definitions.string(name)?;
            definitions.add(COMM, fields().ids([name, first + group, UNDEFINED, 0]))?;
        }
        for &comm in self.windows.iter() {
            let name = definitions.string(self.comms[comm as usize].0)?;
            definitions.add(RMA_WIN, fields().ids([name, comm, 0]))?;
        }
        Ok(())
    }
}
