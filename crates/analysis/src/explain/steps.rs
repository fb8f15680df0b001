//! One track as a run of activities with no gap.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use weftline_model::{Category, LabelId, Region, Role, Time, TrackId};
use weftline_store::{Interval, OpenSpans, Result, Trace, Turn};

use super::activities::{Activities, CodeRegion, region_of};
use super::column::Column;

/// Polls that follow one another within this time are one wait.
pub const POLL_GAP: u64 = 20_000;
/// The first labels, up to this many, are looked up with no hashing.
const RECENT: usize = 1024;

/// The role of a sleep or of I/O in the C library, which delays others as the code around it does.
const PART_OF_ITS_CALLER: Role = Role::Unstated;

/// By label. The waits in the C library have links where their causes are known, and so imply none.
pub fn roles(trace: &Trace) -> Result<Vec<Role>> {
    (0..trace.labels()?.len() as u32)
        .map(|label| {
            let Region { category, role, .. } = *region_of(trace, LabelId(label))?;
            Ok(match (category, role) {
                (Category::System, Role::Io | Role::Sleep) => PART_OF_ITS_CALLER,
                (Category::System, _) => Role::Blocked,
                _ => role,
            })
        })
        .collect()
}

/// Whether spans of this role depend on other threads' though no link or sync says so.
#[inline(always)]
fn implies_causes(role: Role) -> bool {
    matches!(
        role,
        Role::Init | Role::Finalize | Role::Parallel | Role::LockWait | Role::LockHeld | Role::Io
    )
}

/// Such a span.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Call {
    pub role: Role,
    pub label: LabelId,
    pub start: Time,
    pub end: Time,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Steps {
    /// When each begins, and then when the last ends.
    pub times: Column<Time>,
    pub nodes: Column<u32>,
    pub calls: Column<Call>,
    /// The label, the start and the end of each sleep and each I/O call.
    pub pauses: Column<(LabelId, Time, Time)>,
}

/// How many of the rising `items` are `before`. It is quick if that is near `hint`.
#[inline]
pub fn count_near<T>(items: &[T], hint: usize, before: impl Fn(&T) -> bool) -> usize {
    let (mut low, mut high, mut reach) = (hint.min(items.len()), hint.min(items.len()), 1);
    while low > 0 && !before(&items[low - 1]) {
        (high, low, reach) = (low - 1, low.saturating_sub(reach), 2 * reach);
    }
    while high < items.len() && before(&items[high]) {
        (low, high, reach) = (high + 1, (high + reach).min(items.len()), 2 * reach);
    }
    low + items[low..high].partition_point(before)
}

/// Asks for an item to be brought into the cache. Tracks take turns, and are more than the
/// processor follows by itself.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the instruction is a hint, and takes any address.
    unsafe {
        std::arch::asm!("prefetcht0 [{}]", in(reg) address as usize, options(nostack, preserves_flags, nomem));
    }
    let _ = address;
}

impl Steps {
    /// Prefetches the steps that lie so far from one.
    #[inline(always)]
    pub fn prefetch(&self, step: usize, distances: [isize; 4]) {
        distances.into_iter().for_each(|far| prefetch(&self.times, step.wrapping_add_signed(far)));
        prefetch(&self.nodes, step.wrapping_add_signed(distances[1]));
        prefetch(&self.nodes, step.wrapping_add_signed(distances[3]));
    }

    /// `life` is not empty. With `idles`, time in no span is idle time. `firsts` has the label that
    /// stands for each, so that a call is one code region on all its paths. The gaps between
    /// calls keep their paths, since one wrapper is called after different work.
    pub fn of(
        trace: &Trace,
        track: TrackId,
        life: Interval,
        idles: bool,
        (roles, firsts): (&[Role], &[LabelId]),
        shared: &Mutex<Activities>,
    ) -> Result<Self> {
        let mut known = FxHashMap::<u64, u32>::default();
        let mut node = |parent: u32, code_region: CodeRegion| {
            let number = |label: Option<LabelId>| label.map_or(0, |it| u64::from(it.0) + 1);
            let key = match code_region {
                CodeRegion::Span(label) => u64::from(parent) << 32 | u64::from(label.0),
                CodeRegion::Gap(after, before) if !idles => {
                    1 << 63 | number(after) << 32 | number(before)
                }
                _ => return 0,
            };
            known.get(&key).copied().unwrap_or_else(|| {
                let node =
                    shared.lock().unwrap_or_else(PoisonError::into_inner).node(parent, code_region);
                *known.entry(key).or_insert(node)
            })
        };
        // For each label, the parent and the node of its last span.
        let mut recent = vec![(u32::MAX, 0); roles.len().min(RECENT)];
        let mut steps = Self { times: Column::filled(*life.start(), 1), ..Self::default() };
        // Each open span's label, node and start, and the last span that ended.
        let (mut open, mut last) = (OpenSpans::<(LabelId, u32, Time)>::default(), None);
        let mut pause = None;
        trace.scan_turns(
            track,
            &life,
            #[inline(always)]
            |time, turn| {
                let latest = open.last().map(|span| span.1);
                match turn {
                    Turn::Enter(label) if roles[label.index()] == PART_OF_ITS_CALLER => {
                        pause = Some((label, time));
                    }
                    Turn::Leave(index) if index >= open.len() => {
                        steps
                            .pauses
                            .extend(pause.take().map(|(label, start)| (label, start, time)));
                    }
                    Turn::Enter(call) => {
                        let (label, parent) = (firsts[call.index()], latest.unwrap_or(0));
                        let own = match recent.get_mut(label.index()) {
                            Some(&mut (known, own)) if known == parent => own,
                            slot => {
                                let own = node(parent, CodeRegion::Span(label));
                                slot.into_iter().for_each(|it| *it = (parent, own));
                                own
                            }
                        };
                        let polls_on = roles[label.index()] == Role::Poll
                            && last.is_some_and(|it: LabelId| firsts[it.index()] == label)
                            && time - steps.end() < POLL_GAP;
                        steps.extend(
                            time,
                            if polls_on {
                                own
                            } else {
                                latest.unwrap_or_else(|| node(0, CodeRegion::Gap(last, Some(call))))
                            },
                            polls_on,
                        );
                        open.push((call, own, time));
                    }
                    Turn::Leave(index) => {
                        let (call, _, start) = open.remove(index);
                        let (label, role) = (firsts[call.index()], roles[call.index()]);
                        steps.pauses.extend((role == Role::Io).then_some((call, start, time)));
                        steps.extend(time, latest.unwrap_or(0), role == Role::Poll);
                        steps.calls.extend(implies_causes(role).then_some(Call {
                            role,
                            label,
                            start,
                            end: time,
                        }));
                        last = Some(call);
                    }
                }
            },
        )?;
        // Starting MPI may go on in the next window.
        for &(call, _, start) in open.iter().filter(|it| roles[it.0.index()] == Role::Init) {
            steps.calls.push(Call {
                role: Role::Init,
                label: firsts[call.index()],
                start,
                end: *life.end(),
            });
        }
        let latest =
            open.last().map_or_else(|| node(0, CodeRegion::Gap(last, None)), |span| span.1);
        let is_polling = open.last().is_some_and(|span| roles[span.0.index()] == Role::Poll);
        steps.extend(*life.end(), latest, is_polling);
        Ok(steps)
    }

    /// Turns its times into the lengths between them, which are shorter to send.
    pub fn pack(&mut self) {
        self.times.iter_mut().fold(0, |last, time| std::mem::replace(time, *time - last));
    }

    /// Undoes [`pack`](Self::pack), and gives each node its new number.
    pub fn unpack(&mut self, numbers: &[u32]) {
        self.times.iter_mut().fold(0, |last, time| {
            *time += last;
            *time
        });
        self.nodes.iter_mut().for_each(|node| *node = numbers[*node as usize]);
    }

    /// With `merges`, one like the last is the same step.
    #[inline(always)]
    fn extend(&mut self, until: Time, node: u32, merges: bool) {
        if until > self.end() {
            if merges && self.nodes.last() == Some(&node) {
                self.times.pop();
            } else {
                self.nodes.push(node);
            }
            self.times.push(until);
        }
    }

    pub fn start(&self) -> Time {
        self.times.first().copied().unwrap_or(0)
    }

    #[inline]
    pub fn end(&self) -> Time {
        self.times.last().copied().unwrap_or(0)
    }

    /// The time of all steps whose nodes are chosen.
    pub fn time_in(&self, is_chosen: impl Fn(u32) -> bool) -> u64 {
        let steps = self.nodes.iter().zip(self.times.windows(2));
        steps.map(|(&node, times)| u64::from(is_chosen(node)) * (times[1] - times[0])).sum()
    }

    /// The step that runs from `time` on, or the nearest. `hint` is moved there.
    #[inline]
    pub fn at(&self, time: Time, hint: &mut usize) -> usize {
        // Most often it is within a few steps.
        let first = hint.saturating_sub(3);
        if let Some(near) = self.times.get(first..).and_then(<[Time]>::first_chunk::<10>)
            && near[0] <= time
            && time < near[9]
        {
            *hint = first + near[1..9].iter().filter(|start| **start <= time).count();
            return *hint;
        }
        self.seek(time, hint)
    }

    #[inline(never)]
    fn seek(&self, time: Time, hint: &mut usize) -> usize {
        // The search would wait for these one after another.
        let way = if self.times.get(*hint).is_some_and(|near| *near <= time) { 8 } else { -8 };
        (1..=16).for_each(|line| prefetch(&self.times, hint.wrapping_add_signed(line * way)));
        let begun = count_near(&self.times[..self.nodes.len()], *hint + 1, |start| *start <= time);
        *hint = begun.saturating_sub(1);
        *hint
    }

    /// Visits the parts of steps from `start` to `end`: each one's node, length and end. Returns how many.
    #[inline]
    pub fn each(
        &self,
        start: Time,
        end: Time,
        hint: &mut usize,
        mut visit: impl FnMut(u32, u64, Time),
    ) -> usize {
        let (first, mut now) = (self.at(start, hint), start.max(self.start()));
        (1..=6).for_each(|line| prefetch(&self.nodes, first + 16 * line));
        let (mut count, ends) = (0, self.times.get(first + 1..).unwrap_or_default());
        for (&node, &until) in self.nodes[first..].iter().zip(ends) {
            let until = until.min(end);
            if until <= now {
                break;
            }
            visit(node, until - now, until);
            (now, count) = (until, count + 1);
        }
        count
    }
}
