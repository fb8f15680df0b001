//! Reads the samples that a drainer took of one thread, and gives each the task that ran then.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::io;

use weftline_model::{TaskId, Time, TrackId};
use weftline_spool::record::{CallPath, Record};
use weftline_spool::stream::{Stream, Visitor};
use weftline_store::Result;
use weftline_store::sort::Sink;

use super::{Code, Collected, Context, Taken, jobs, push};
use crate::names::{Module, python_site};
use crate::preemptions::Preemptions;
use crate::timebase::Cursor;

/// One thread's.
pub struct Outside<'a> {
    track: TrackId,
    sink: Sink<'a>,
    collected: Collected,
    /// Those that are not yet passed on, each as its time, its weight and its innermost frame.
    samples: VecDeque<(Time, u64, u32)>,
    task: Option<TaskId>,
    /// By stack, once it is needed.
    in_jobs: OnceCell<Vec<bool>>,
    pub preemptions: Preemptions,
}

struct Reading<'a, 'b> {
    into: &'b mut Outside<'a>,
    clock: &'b mut Cursor<'a>,
    /// How many frames and binaries earlier streams have defined.
    frames: u32,
    binaries: u32,
}

impl Visitor for Reading<'_, '_> {
    type Error = io::Error;

    fn record(&mut self, record: &Record) -> io::Result<()> {
        let Collected { frames, binaries, sources, missed, .. } = &mut self.into.collected;
        let count = frames.len() as u32;
        let stack = |own: u32| {
            own.checked_add(self.frames).filter(|&it| own != 0 && it <= count).unwrap_or(0)
        };
        match *record {
            Record::Binary(binary) => binaries.push(Module::of(binary.path, binary.build_id)),
            Record::Source(source) => _ = sources.insert(source.frame, python_site(&source)),
            Record::Callee(callee) => {
                let address = match CallPath::parts(callee.frame) {
                    (own @ 1.., address) if !sources.contains_key(&callee.frame) => {
                        CallPath::frame(own + self.binaries, address)
                    }
                    _ => callee.frame,
                };
                frames.push((Code { address, generation: Code::OUTSIDE }, stack(callee.caller)));
            }
            Record::OutsideSample(sample) => {
                let time = self.clock.time(sample.time).saturating_sub(sample.age);
                self.into.samples.push_back((time, sample.weight, stack(sample.stack)));
            }
            Record::Preempted(it) => self
                .into
                .preemptions
                .add(self.clock.time(it.time).saturating_sub(it.age), it.length),
            Record::SwitchesSeen(it) => {
                self.into.preemptions.add_seen(self.clock.time(it.start)..self.clock.time(it.end))
            }
            Record::Missed(more) => *missed = missed.saturating_add(more.count),
            _ => {}
        }
        Ok(())
    }

    /// Later samples may refer to what is lost.
    fn hole(&mut self) -> io::Result<()> {
        Err(io::ErrorKind::InvalidData.into())
    }
}

impl<'a> Outside<'a> {
    /// The streams are those of all threads that have had its id, in order.
    pub(super) fn read(
        track: TrackId,
        sink: Sink<'a>,
        streams: &[&Stream],
        mut clock: Cursor<'a>,
    ) -> Self {
        let (collected, samples, in_jobs, preemptions) = Default::default();
        let mut into = Self { track, sink, collected, samples, task: None, in_jobs, preemptions };
        for stream in streams {
            let (frames, binaries) =
                (into.collected.frames.len() as u32, into.collected.binaries.len() as u32);
            let reading = &mut Reading { into: &mut into, clock: &mut clock, frames, binaries };
            into.collected.missed += u64::from(stream.read(&|_| (), reading).is_err());
        }
        into
    }

    /// Leaves out those from before the thread began to record.
    pub fn begin(&mut self, start: Time) {
        self.samples.retain(|sample| sample.0 >= start);
    }

    /// When a worker ran jobs, within a time in which it recorded nothing.
    #[inline]
    pub fn jobs(&self, since: Time, until: Time) -> Vec<(Time, Time)> {
        if until.saturating_sub(since) < jobs::LEAST_JOB {
            return Vec::new();
        }
        let later = self.samples.range(self.samples.partition_point(|it| it.0 < since)..);
        let own = later.take_while(|it| (since..until).contains(&it.0));
        let in_job = |stack: u32| {
            self.in_jobs.get_or_init(|| jobs::in_jobs(&self.collected))[stack as usize]
        };
        jobs::stretches(own.filter(|it| in_job(it.2)).map(|it| (it.0, it.1)), since, until)
    }

    /// Says which task runs from `time` on.
    #[inline]
    pub fn run(&mut self, task: Option<TaskId>, time: Time) -> Result<()> {
        while let Some(&(time, weight, frame)) = self.samples.front().filter(|it| it.0 < time) {
            let taken = Taken { time, weight, frame, context: Context::None, task: self.task };
            push(&mut self.sink, false, self.track, taken)?;
            self.samples.pop_front();
        }
        self.task = task;
        Ok(())
    }

    /// Later samples are those of another program, or of a thread's last moments.
    pub fn finish(mut self, end: Time) -> Result<Collected> {
        self.run(None, end).map(|()| self.collected)
    }
}
