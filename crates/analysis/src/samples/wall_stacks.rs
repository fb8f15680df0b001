//! The frames under which wall-clock time is shown.
//!
//! Samples and calls' paths come from two unwinders. Here they are made to agree, so that a function's
//! running and its waits lie under one frame.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use weftline_model::{LabelId, Site, StackId};
use weftline_store::{Result, Trace};

use super::{Cause, Frame, WallClock, frames, is_own, name_of};
use crate::Part;

/// `__libc_start_main` is among this many outermost frames of a main thread.
const START_UP: usize = 3;

/// Gives each [`Cause`] its frames.
pub struct WallStacks<'a> {
    trace: &'a Trace,
    /// The sampled stacks, the heaviest first.
    sampled: Vec<StackId>,
    /// What lies beneath a function in the heaviest of those that has it, by its name and module.
    beneath: FxHashMap<(&'a str, &'a str), Vec<&'a Site>>,
}

/// A stack, the innermost first, without the frames that only start a program or a thread.
fn trimmed(trace: &Trace, stack: StackId) -> Result<Vec<&Site>> {
    let mut sites = frames(trace, stack)?;
    let starts = |it: &&Site| it.function.starts_with("__libc_start_main");
    let start_up = sites.iter().rev().take(START_UP).position(starts).map_or(0, |it| it + 1);
    let root = sites[..sites.len() - start_up].iter().rposition(|it| is_own(it));
    sites.truncate(root.map_or(usize::MAX, |root| root + 1));
    Ok(sites)
}

impl<'a> WallStacks<'a> {
    /// For the causes of `time`.
    pub fn new(trace: &'a Trace, time: &WallClock) -> Self {
        let mut sampled =
            Vec::from_iter(time.spent.iter().filter_map(|(cause, weight)| match cause {
                Cause::Sampled(stack) => Some((Reverse(weight), *stack)),
                _ => None,
            }));
        sampled.sort_unstable();
        let sampled = sampled.into_iter().map(|it| it.1).collect();
        Self { trace, sampled, beneath: FxHashMap::default() }
    }

    /// The innermost first.
    pub fn frames(&mut self, cause: Cause) -> Result<Vec<Frame<'a>>> {
        let part = match cause {
            Cause::Sampled(stack) => {
                return Ok(trimmed(self.trace, stack)?.into_iter().map(Frame::from).collect());
            }
            Cause::Call(label) => return self.of_call(label),
            Cause::Rest(part) => part,
        };
        let name = match part {
            Part::Work => "(running, not sampled)",
            Part::Wait => "(worker with no task)",
            Part::Io => "(I/O)",
            Part::Sleep => "(sleep inside a span)",
            Part::Preempted => "(no processor)",
            Part::Unknown => "(not accounted for)",
        };
        Ok(vec![Frame { name, part: Some(part), site: None }, Frame::NO_STACK])
    }

    fn of_call(&mut self, label: LabelId) -> Result<Vec<Frame<'a>>> {
        let (trace, label) = (self.trace, self.trace.labels()?[label.index()]);
        let (region, sites) = (&trace.regions()?[label.region.index()], trace.sites()?);
        let site = label.site.map(|site| &sites[site.index()]);
        let mut all = vec![Frame { name: &region.name, part: Part::of(region), site: None }];
        match site.and_then(|site| site.path) {
            Some(path) => all.extend(self.grafted(path)?.into_iter().map(Frame::from)),
            None => all.extend(site.map(Frame::from).into_iter().chain([Frame::NO_STACK])),
        }
        Ok(all)
    }

    /// A thread's samples lie on the stack that created it or its task, and its calls' paths do not.
    fn grafted(&mut self, path: StackId) -> Result<Vec<&'a Site>> {
        let key = |site: &'a Site| (name_of(site), site.module.as_str());
        let mut path = trimmed(self.trace, path)?;
        let Some(root) = path.last().copied().filter(|it| is_own(it)).map(key) else {
            return Ok(path);
        };
        if !self.beneath.contains_key(&root) {
            let mut beneath = Vec::new();
            for &stack in &self.sampled {
                let mut sites = trimmed(self.trace, stack)?;
                if let Some(place) = sites.iter().rposition(|it| key(it) == root) {
                    beneath = sites.split_off(place + 1);
                    break;
                }
            }
            self.beneath.insert(root, beneath);
        }
        path.extend(&self.beneath[&root]);
        Ok(path)
    }
}
