//! What keeps GPUs from working, a file for each cause.

mod copies;
mod host;
mod kernels;
mod start_up;
mod syncs;

use weftline_model::{Role, TrackId};
use weftline_store::Result;

use super::Patterns;
use crate::explain::activities::{CodeRegion, region_of};
use crate::explain::devices::Device;
use crate::explain::findings::Culprit;
use crate::explain::functions::{Named, short_name};
use crate::explain::process_of;
use crate::explain::saving::{Meter, Saving};

impl Patterns<'_, '_> {
    pub fn devices(&mut self, devices: &[Device], caveats: &mut Vec<String>) -> Result<()> {
        if devices.is_empty() {
            return Ok(());
        }
        caveats.extend(self.start_up(devices)?);
        let overlap = self.syncs()?;
        self.host(devices, overlap)?;
        self.pageable_copies(devices)?;
        self.kernels(devices)
    }

    fn role(&self, code_region: u32) -> Option<Role> {
        self.graph.roles.get(code_region as usize).copied()
    }

    /// A node and those around it, the innermost first.
    fn outwards(&self, node: u32) -> impl Iterator<Item = u32> + Clone {
        let nodes = &self.graph.activities.nodes;
        std::iter::successors(Some(node), |it| Some(nodes[*it as usize].parent))
            .take_while(|it| *it != 0)
    }

    /// Whether a node is the program's own code, and not an operator or a call of its runtime's.
    fn is_own(&self, node: u32) -> bool {
        let activities = &self.graph.activities;
        match activities.code_regions[activities.code_region(node) as usize] {
            CodeRegion::Span(label) => region_of(self.trace, label)
                .is_ok_and(|it| it.role == Role::Compute && !it.belongs_to_framework()),
            _ => true,
        }
    }

    /// The innermost span of the program's own around a node, or else the node itself.
    fn culprit(&mut self, track: TrackId, node: u32) -> Result<Culprit> {
        let activities = &self.graph.activities;
        let node = self.outwards(node).find(|it| self.is_own(*it)).unwrap_or(node);
        let code_region = activities.code_region(node);
        let mut stack = Vec::new();
        for node in self.outwards(node) {
            if let CodeRegion::Span(label) =
                activities.code_regions[activities.code_region(node) as usize]
            {
                stack.insert(0, region_of(self.trace, label)?.name.clone());
            }
        }
        let named = match self.function_in(code_region)? {
            named if named.stack.is_empty() => Named { stack, ..named },
            named => named,
        };
        Ok(Culprit::named(
            process_of(self.trace, track)?,
            activities.code(self.trace, code_region)?,
            &named,
        ))
    }

    /// The run's length, had each track saved these shares of its nodes' time.
    fn replay_with_shares(&self, shares: impl Fn(usize) -> Vec<f32> + Sync + Send) -> u64 {
        let graph = self.graph;
        graph.replay(|track| Saving::all(Meter::new(&graph.lines[track].steps, shares(track))))
    }
}

/// A culprit in a sentence.
fn quoted(culprit: &Culprit) -> String {
    match culprit.function.starts_with("the code ") {
        true => culprit.function.clone(),
        false => format!("`{}`", short_name(&culprit.function)),
    }
}
