//! Turns one thread's records into its accumulators.

use weftline_model::LinkKind;
use weftline_spool::nest::{Ending, Nest, Run, Stage};
use weftline_spool::record::{
    CountAccumulator, EdgeAccumulator, Join, MessageAccumulator, PoolAccumulator, Record,
    SIZE_AS_SENT, TaskCreate, TaskStep, ThreadAccumulator, Ticks, is_event,
};

use super::ledger::{Entry, Ledger};
use super::sheet::Cell;
use super::timeline::{Timeline, spans, tasks};
use super::{lock, shared};
use crate::stream::Stream;

pub struct Observer {
    timeline: Timeline,
    nest: Nest<u32>,
    ledger: &'static Ledger,
    thread: ThreadAccumulator,
    /// Where `thread` is published.
    cell: Option<Cell<ThreadAccumulator>>,
}

impl Observer {
    pub fn new(stream: Stream) -> Self {
        let (timeline, nest) = (Timeline::new(stream), Nest::default());
        lock(&shared().registry).admit(&timeline.sheet);
        Self {
            timeline,
            nest,
            ledger: &shared().ledger,
            thread: ThreadAccumulator::default(),
            cell: None,
        }
    }

    /// Returns the position of its stream.
    pub fn retire(self) -> u64 {
        lock(&shared().registry).dismiss(&self.timeline.sheet);
        self.timeline.sheet.close()
    }

    pub fn is_in_span(&self) -> bool {
        self.thread.top != 0
    }

    /// False if there was no room.
    #[inline]
    pub fn see(&mut self, record: &Record) -> bool {
        match *record {
            Record::Enter(enter) => {
                let time = self.timeline.advance(enter.time);
                self.timeline.open(enter.label, 0, false, time);
                if self.nest.running() != 0 {
                    self.nest.enter(enter.label);
                }
            }
            Record::Leave(leave) => {
                let time = self.timeline.advance(leave.time);
                self.timeline.close(leave.label, true, time);
                if self.nest.running() != 0 {
                    self.nest.leave(leave.label);
                }
            }
            Record::HiddenEnter(enter) => self.timeline.hide(enter.label),
            _ => self.see_other(record),
        }
        self.thread.events += u64::from(record.kind().is_some_and(is_event));
        self.thread.now = self.timeline.now;
        self.thread.top = self.timeline.top().map_or(0, |(label, _)| u64::from(label) + 1);
        self.cell = self.cell.or_else(|| self.timeline.sheet.cell(self.thread));
        if let Some(cell) = self.cell {
            cell.update(|accumulator| *accumulator = self.thread);
        }
        !std::mem::take(&mut self.timeline.sheet.lacked_room)
    }

    fn see_other(&mut self, record: &Record) {
        let sheet = &mut self.timeline.sheet;
        match *record {
            Record::LeaveEarlier(leave) => {
                let time = self.timeline.advance(leave.time);
                self.timeline.close_earlier(leave.label, leave.later as usize, time);
                if self.nest.running() != 0 {
                    self.nest.leave(leave.label);
                }
            }
            Record::Instant(instant) => sheet.update(spans(instant.label), |t| t.instants += 1),
            Record::Count(count) => {
                let fresh =
                    CountAccumulator { key: count.key.into(), ..CountAccumulator::default() };
                sheet.update(fresh, |accumulator| accumulator.add(f64::from_bits(count.bits)));
            }
            Record::Receive(receive) if receive.peer >= 0 => {
                let fresh = MessageAccumulator { peer: receive.peer as u64, count: 0, bytes: 0 };
                sheet.update(fresh, |accumulator| {
                    accumulator.count += 1;
                    accumulator.bytes +=
                        if receive.bytes == SIZE_AS_SENT { 0 } else { receive.bytes };
                });
            }
            Record::TaskCreate(create) => self.create(&create),
            Record::TaskStep(step) => self.step(&step),
            Record::TaskType(retype) => {
                let change = |task: &mut Entry| {
                    (task.parent(), std::mem::replace(&mut task.label, retype.label))
                };
                if let Some((parent, old)) = self.known(retype.id, change) {
                    self.count_creation(parent, old, -1);
                    self.count_creation(parent, retype.label, 1);
                }
            }
            Record::TaskDepend(depend) => {
                let from = self.ledger.with(depend.input, |input| {
                    input.lists.get_or_insert_default().dependents.push(depend.id);
                    input.label
                });
                let from = from.or_else(|| self.ledger.label_of_ended(depend.input));
                let to = self.known(depend.id, |task| task.label);
                self.count_edge(LinkKind::Dependency, from.zip(to), 1);
            }
            Record::TaskWake(wake) => {
                let waker = Some(self.nest.running()).filter(|&task| task != 0);
                let from = waker.and_then(|task| self.ledger.with(task, |task| task.label));
                // A waker may outlive its task.
                let to = self.ledger.with(wake.id, |task| {
                    if task.eligible == 0 {
                        task.eligible = wake.time;
                    }
                    task.label
                });
                self.count_edge(LinkKind::Wake, from.zip(to), 1);
            }
            Record::JoinBegin(join) => {
                let time = self.timeline.advance(join.time);
                self.nest.begin_join(join.label, time, &mut self.timeline);
            }
            Record::Worker(worker) => {
                (self.thread.primary, self.thread.pool) =
                    (worker.primary.into(), worker.pool.into());
            }
            Record::Join(join @ Join { time, awaited, label: 0 }) => {
                if let Some(pool) = join.pool() {
                    let fresh = PoolAccumulator { pool: pool.into(), ..PoolAccumulator::default() };
                    sheet.update(fresh, |accumulator| accumulator.add(time));
                }
                let time = self.timeline.advance(time);
                let ended = self.nest.end_join(time, &mut self.timeline);
                self.thread.unmatched += u64::from(ended.is_none());
                self.thread.in_team |= u64::from(awaited >= Join::TEAM);
            }
            _ => {}
        }
    }

    /// Counts the misuse if the task is not alive.
    fn known<T>(&mut self, id: u64, work: impl FnOnce(&mut Entry) -> T) -> Option<T> {
        let found = self.ledger.with(id, work);
        self.thread.unknown += u64::from(found.is_none());
        found
    }

    fn create(&mut self, create: &TaskCreate) {
        let parent = match create.parent {
            _ if create.flags & TaskCreate::NO_PARENT != 0 => 0,
            0 => self.nest.owner(),
            parent => parent,
        };
        let found =
            (parent != 0).then(|| self.ledger.with(parent, |task| (task.label, task.depth)));
        let (parent, above) = found.flatten().unzip();
        let (label, depth) = (create.label, above.unwrap_or(0).saturating_add(1));
        let entry = Entry {
            id: create.id,
            label,
            parent: parent.unwrap_or(0),
            depth,
            eligible: create.time,
            lists: None,
        };
        if self.ledger.insert(entry) {
            self.thread.max_depth = self.thread.max_depth.max(depth.into());
            self.count_creation(parent, label, 1);
        } else {
            self.timeline.sheet.lacked_room = true;
        }
    }

    fn count_creation(&mut self, parent: Option<u32>, label: u32, change: i64) {
        let sheet = &mut self.timeline.sheet;
        sheet.update(tasks(label), |accumulator| {
            accumulator.created = accumulator.created.wrapping_add_signed(change)
        });
        self.count_edge(LinkKind::Spawn, parent.zip(Some(label)), change);
    }

    fn count_edge(&mut self, kind: LinkKind, ends: Option<(u32, u32)>, change: i64) {
        if let Some((from, to)) = ends {
            let fresh =
                EdgeAccumulator { kind: kind as u64, from: from.into(), to: to.into(), count: 0 };
            let add = |accumulator: &mut EdgeAccumulator| {
                accumulator.count = accumulator.count.wrapping_add_signed(change)
            };
            self.timeline.sheet.update(fresh, add);
        }
    }

    fn step(&mut self, step: &TaskStep) {
        let time = self.timeline.advance(step.time);
        match (step.step, step.ending()) {
            (_, Some(ending)) => self.end(step.id, ending, time),
            (TaskStep::FINISH, _) => self.finish(step.id, time),
            (which, _) => self.start(step.id, which == TaskStep::RESUME, time),
        }
    }

    /// A task that has ended may be finished again, as when its future is dropped.
    fn finish(&mut self, task: u64, time: Ticks) {
        if let Some(label) = self.ledger.end(task, time) {
            self.timeline.sheet.update(tasks(label), |accumulator| accumulator.completed += 1);
        }
    }

    fn start(&mut self, task: u64, resumed: bool, start: Ticks) {
        let take = |entry: &mut Entry| {
            let spans = entry.lists.as_mut().map(|lists| std::mem::take(&mut lists.spans));
            (entry.label, std::mem::take(&mut entry.eligible), spans.unwrap_or_default())
        };
        if let Some((label, eligible, carried)) = self.known(task, take) {
            self.thread.ran = 1;
            let queued = if eligible == 0 { 0 } else { start.saturating_sub(eligible) };
            self.timeline.sheet.update(tasks(label), |accumulator| accumulator.queued += queued);
            self.nest.start(Run { task, label, start, resumed }, &carried, &mut self.timeline);
        }
    }

    fn end(&mut self, task: u64, ending: Ending, time: Ticks) {
        let mut carried = Vec::new();
        if !self.nest.end(task, ending, time, &mut carried, &mut self.timeline) {
            self.thread.unmatched += u64::from(self.known(task, |_| ()).is_some());
            if ending == Ending::Stopped {
                self.finish(task, time);
            }
        } else if ending == Ending::Stopped {
            self.ledger.end(task, time);
        } else {
            self.ledger.with(task, |entry| {
                // One that was woken while it ran is eligible at once.
                if ending == Ending::Yielded || entry.eligible != 0 {
                    entry.eligible = time;
                }
                if !carried.is_empty() {
                    entry.lists.get_or_insert_default().spans = carried;
                }
            });
        }
    }
}
