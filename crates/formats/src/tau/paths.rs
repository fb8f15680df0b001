//! A thread's call paths: from its spans, or from what a profile has in their place.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use weftline_model::{RegionId, StackId, TrackId};
use weftline_store::Profile;

use crate::export::CallPath;
use crate::{Export, Result};

/// A sampled profile's time by stack.
pub struct Sampled {
    times: BTreeMap<TrackId, BTreeMap<StackId, u64>>,
    /// By site, the region that is named as its function.
    regions: Vec<Option<RegionId>>,
}

impl Sampled {
    pub fn of(export: &Export) -> Result<Self> {
        let trace = export.trace;
        let times = match trace.run().profile {
            true => export.sampled_times()?,
            false => export.leave_out_samples().map(|()| BTreeMap::new())?,
        };
        let names = trace.regions()?.iter().map(|region| &region.name);
        let named = FxHashMap::from_iter(names.zip((0..).map(RegionId)));
        let regions = trace.sites()?.iter().map(|site| named.get(&site.function).copied());
        Ok(Self { times, regions: regions.collect() })
    }
}

/// Paths that are being gathered, each for a stack or a region.
#[derive(Default)]
struct Tree {
    paths: Vec<CallPath>,
    places: FxHashMap<u32, Option<usize>>,
}

impl Tree {
    /// The path for `key`. `step` gives a key's region, if it has one, and the key above it.
    fn path(
        &mut self,
        key: u32,
        step: impl Fn(u32) -> (Option<RegionId>, Option<u32>),
    ) -> Option<&mut CallPath> {
        let chain = std::iter::successors(Some(key), |&key| step(key).1);
        let new = Vec::from_iter(chain.take_while(|key| !self.places.contains_key(key)));
        for key in new.into_iter().rev() {
            let (region, above) = step(key);
            let parent = above.and_then(|above| self.places[&above]);
            let path = |region| CallPath { parent, region, ..CallPath::default() };
            self.paths.extend(region.map(path));
            self.places.insert(key, region.map(|_| self.paths.len() - 1).or(parent));
        }
        Some(&mut self.paths[self.places[&key]?])
    }
}

/// Each comes after its parent. `profile` is the track's.
pub fn of(
    export: &Export,
    track: TrackId,
    profile: &Profile,
    sampled: &Sampled,
) -> Result<Vec<CallPath>> {
    if !export.trace.run().profile {
        return export.call_tree(track);
    }
    let (regions, stacks, mut tree) =
        (export.trace.regions()?, export.trace.stacks()?, Tree::default());
    let mut flat = Vec::new();
    if let Some(times) = sampled.times.get(&track) {
        let frame = |stack: u32| {
            let stack = &stacks[stack as usize];
            (sampled.regions[stack.site.index()], stack.caller.map(|caller| caller.0))
        };
        for (stack, &time) in times {
            if let Some(path) = tree.path(stack.0, frame) {
                path.exclusive = path.exclusive.saturating_add(time);
            }
        }
    } else {
        let above = |region: u32| Some(regions[region as usize].node?.parent?.0);
        for (&region, it) in BTreeMap::from_iter(&profile.regions) {
            let (calls, exclusive, inclusive) = (it.calls, it.exclusive, it.inclusive);
            if regions[region.index()].node.is_none() {
                // As in TAU's phases, such a path only says that it ran within the thread.
                let path = CallPath { parent: None, region, calls, exclusive, inclusive };
                flat.extend((calls > 0 || inclusive > 0).then_some(path));
            } else if let Some(path) = tree.path(region.0, |it| (Some(RegionId(it)), above(it))) {
                (path.calls, path.exclusive) = (calls, exclusive);
            }
        }
    }
    let mut paths = tree.paths;
    for index in (0..paths.len()).rev() {
        let inclusive = paths[index].inclusive.saturating_add(paths[index].exclusive);
        paths[index].inclusive = inclusive;
        if let Some(parent) = paths[index].parent {
            paths[parent].inclusive = paths[parent].inclusive.saturating_add(inclusive);
        }
    }
    paths.append(&mut flat);
    Ok(paths)
}
