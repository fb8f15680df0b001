//! Writes the joins, and finds the one that awaits each task: the first to end of those that name
//! it, its parent's children, or a group or a team that holds it or an ancestor. No join awaits a
//! task that ended after it.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use weftline_model::{Arrival, Sync, SyncKind, Time};

use super::events::{Action, Awaited, BarrierMember, Owner, TASKS_ACTIONS, TimedAction};
use super::rows::Rows;
use super::{Clocks, Number, SLACK};
use weftline_store::sort::{Sorted, Sorter};
use weftline_store::{Result, TraceWriter};

/// How many ancestors are asked for a join that a task did not outlive.
const MAX_CLIMB: usize = 64;

#[derive(Clone, Copy)]
struct OpenJoin {
    /// When its last member left.
    left: Time,
    /// When the last task that it awaited ended.
    last_end: Time,
}

#[derive(Default)]
pub struct Scopes {
    /// How many tasks were their own ancestors, and so have lost their parents.
    pub own_ancestors: u64,
    /// By scope less 1.
    scopes: Vec<OpenJoin>,
    /// The joins that set a task aside, by task and time, each with its scope.
    waits: Vec<(Number, u32)>,
}

impl Scopes {
    /// For each join that set a task aside, when it ended and when it could have.
    pub fn waits_from(&self, next: &mut usize, task: Number) -> impl Iterator<Item = (Time, Time)> {
        let count = self.waits[*next..].iter().take_while(|wait| wait.0 == task).count();
        let waits = &self.waits[std::mem::replace(next, *next + count)..][..count];
        waits.iter().map(|&(_, scope)| self.scope(scope)).map(|scope| (scope.left, scope.last_end))
    }

    fn scope(&self, scope: u32) -> OpenJoin {
        self.scopes[scope as usize - 1]
    }

    /// Makes `scope` the one in `place`, if it is the earlier. False if the task outlived it.
    fn offer(&self, rows: &Rows, task: Number, scope: u32, place: &AtomicU32) -> bool {
        let left = self.scope(scope).left;
        let within = rows[task].end().is_some_and(|end| end.time <= left + SLACK);
        let known = place.load(Relaxed);
        if within && (known == 0 || left < self.scope(known).left) {
            place.store(scope, Relaxed);
        }
        within
    }

    /// Gives a task its depth and its scope, once its parent has them.
    fn settle(&mut self, rows: &Rows, task: Number) {
        let row = &rows[task];
        let parent = row.parent.load(Relaxed);
        row.depth.store(rows[parent].depth.load(Relaxed).saturating_add(1), Relaxed);
        let mut heir = task;
        for _ in (0..MAX_CLIMB).take_while(|_| row.cover.load(Relaxed) == 0 && row.end().is_some())
        {
            if rows[heir].detached.load(Relaxed) != 0 {
                break;
            }
            heir = rows[heir].parent.load(Relaxed);
            match rows[heir].cover.load(Relaxed) {
                0 => break,
                cover => self.offer(rows, task, cover, &row.cover),
            };
        }
        if let cover @ 1.. = row.cover.load(Relaxed) {
            self.offer(rows, task, cover, &row.scope);
        }
        let end = row.end().map_or(0, |end| end.time);
        for scope in [&row.scope, &row.cover].map(|scope| scope.load(Relaxed)) {
            if let Some(scope) = scope.checked_sub(1).map(|index| &mut self.scopes[index as usize])
            {
                scope.last_end = scope.last_end.max(end);
            }
        }
    }

    fn settle_all(&mut self, rows: &Rows) {
        const ON_CHAIN: u32 = u32::MAX;
        let mut chain = Vec::new();
        for mut task in rows.numbers() {
            while task != 0 && rows[task].depth.load(Relaxed) == 0 {
                rows[task].depth.store(ON_CHAIN, Relaxed);
                chain.push(task);
                let parent = &rows[task].parent;
                if rows[parent.load(Relaxed)].depth.load(Relaxed) == ON_CHAIN {
                    parent.store(0, Relaxed);
                    self.own_ancestors += 1;
                }
                task = parent.load(Relaxed);
            }
            while let Some(task) = chain.pop() {
                self.settle(rows, task);
            }
        }
    }
}

struct Finder<'a> {
    found: Scopes,
    rows: &'a Rows,
    clocks: &'a Clocks,
    writer: &'a mut TraceWriter,
    sync: Sync,
    /// The current owner's children that no group or team has awaited.
    children: Vec<Number>,
    /// How many of those a join of children has dealt with.
    awaited: usize,
    /// Where among them each open group begins.
    groups: Vec<usize>,
}

pub fn write(
    mut teams: Sorted,
    owners: Sorter,
    rows: &Rows,
    clocks: &Clocks,
    writer: &mut TraceWriter,
) -> Result<Scopes> {
    let (found, sync, children, groups) = Default::default();
    let mut finder = Finder { found, rows, clocks, writer, sync, children, awaited: 0, groups };
    while teams.next_group().is_some() {
        finder.write_barriers(&mut teams, &owners)?;
    }
    let mut actions = owners.finish()?;
    while let Some(group) = actions.next_group() {
        if group == TASKS_ACTIONS {
            finder.follow_tasks(&mut actions)?;
        } else {
            finder.forget_owner();
            while let Some((_, timed)) = actions.next(TimedAction::read)? {
                finder.follow(0, timed)?;
            }
        }
    }
    finder.found.settle_all(rows);
    Ok(finder.found)
}

impl Finder<'_> {
    /// Writes `sync`, whose members have the trace's times, and returns its scope.
    fn write_sync(&mut self) -> Result<u32> {
        self.found.scopes.push(OpenJoin { left: self.sync.interval().1, last_end: 0 });
        let scope = u32::try_from(self.found.scopes.len()).map_err(std::io::Error::other)?;
        self.sync.scope = Some(scope.into());
        for Arrival { track, arrived, left, .. } in &mut self.sync.members {
            (*arrived, *left) =
                (self.clocks.local(*track, *arrived), self.clocks.local(*track, *left));
        }
        self.writer.add_sync(&self.sync).map(|()| scope)
    }

    fn write_barriers(&mut self, teams: &mut Sorted, owners: &Sorter) -> Result<()> {
        let (mut next, mut members) = (teams.next(BarrierMember::read)?, Vec::new());
        while let Some(first) = next {
            while let Some(member) = next.filter(|member| member.barrier == first.barrier) {
                members.push(member);
                next = teams.next(BarrierMember::read)?;
            }
            members.sort_by_key(|member| member.arrival.track);
            (self.sync.kind, self.sync.region) = (SyncKind::Barrier, members[0].region);
            self.sync.members = members.iter().map(|member| member.arrival).collect();
            let action = Action::Met { scope: self.write_sync()? };
            for BarrierMember { arrival, task, .. } in
                members.drain(..).filter(|_| !self.rows.numbers().is_empty())
            {
                let owner =
                    if task == 0 { Owner::Thread(arrival.track) } else { Owner::Task(task) };
                TimedAction { time: arrival.left, action }.push(owner, &mut owners.sink())?;
            }
        }
        Ok(())
    }

    fn follow_tasks(&mut self, actions: &mut Sorted) -> Result<()> {
        let (mut next, mut own) = (actions.next(TimedAction::read)?, Vec::new());
        while let Some((task, _)) = next {
            while let Some((_, timed)) = next.filter(|(owner, _)| *owner == task) {
                own.push(timed);
                next = actions.next(TimedAction::read)?;
            }
            own.sort_by_key(|timed| timed.time);
            self.forget_owner();
            own.drain(..).try_for_each(|timed| self.follow(task as Number, timed))?;
        }
        Ok(())
    }

    fn forget_owner(&mut self) {
        self.children.clear();
        self.groups.clear();
        self.awaited = 0;
    }

    /// `owner` is 0 for a thread.
    fn follow(&mut self, owner: Number, timed: TimedAction) -> Result<()> {
        let rows = self.rows;
        match timed.action {
            Action::Spawned { first, count } => {
                self.children
                    .extend((first..first + count).filter(|&task| rows[task].end().is_some()));
            }
            Action::Grouped => self.groups.push(self.children.len()),
            Action::Met { scope } => self.cover(0, scope),
            Action::Joined { awaited, track, region, kind, length } => {
                let (arrived, left) = (timed.time - length, timed.time);
                (self.sync.kind, self.sync.region) = (kind, region);
                self.sync.members.clear();
                self.sync.members.push(Arrival { track, arrived, left, ..Arrival::default() });
                let scope = self.write_sync()?;
                self.join(awaited, scope);
                if owner != 0 && length > 0 {
                    self.found.waits.push((owner, scope));
                }
            }
        }
        Ok(())
    }

    fn join(&mut self, awaited: Awaited, scope: u32) {
        let rows = self.rows;
        match awaited {
            Awaited::Nothing => {}
            Awaited::Task(task) => drop(self.found.offer(rows, task, scope, &rows[task].scope)),
            Awaited::Children => {
                let first = std::mem::replace(&mut self.awaited, self.children.len());
                for &task in &self.children[first..] {
                    self.found.offer(rows, task, scope, &rows[task].scope);
                }
            }
            Awaited::Group => {
                let first = self.groups.pop().unwrap_or(0);
                self.cover(first, scope);
            }
        }
    }

    /// Gives the children from `first` on to a scope, but for those that outlived it.
    fn cover(&mut self, first: usize, scope: u32) {
        let (rows, found) = (self.rows, &self.found);
        let covered = |task: &mut Number| found.offer(rows, *task, scope, &rows[*task].cover);
        self.children.extract_if(first.., covered).for_each(drop);
        self.awaited = self.awaited.min(first);
        for group in self.groups.iter_mut().rev().take_while(|group| **group > first) {
            *group = first;
        }
    }
}
