//! Shares the work out among a communicator's ranks.

use std::sync::Arc;

use weftline_build::messages::Channel;
use weftline_model::ProcessId;

use super::catalogue::Catalogue;
use super::matching::{OWN_LINKS, THREAD_LINKS};
use weftline_store::sort::{Group, Owner};

/// Each rank has some processes that follow one another, with their threads and what they receive.
pub struct Division {
    /// By process.
    owners: Vec<u32>,
    pub channels: Owner,
    pub collectives: Owner,
}

impl Division {
    pub fn new(catalogue: &Catalogue, ranks: u32) -> Self {
        let mut sizes = vec![1; catalogue.processes.len()];
        catalogue
            .threads
            .iter()
            .for_each(|it| sizes[it.process.index()] += u128::from(it.stream.size()));
        let (total, mut before) = (sizes.iter().sum::<u128>(), 0);
        let owner = |size: u128| {
            before += size;
            ((2 * before - size) * u128::from(ranks) / (2 * total)) as u32
        };
        let owners: Vec<u32> = sizes.into_iter().map(owner).collect();
        let (by_process, by_rank) = (owners.clone(), catalogue.ranks.clone());
        let channels = move |group: &Group| {
            let Channel { world, context, from, to, .. } = Channel::from(*group);
            match world {
                OWN_LINKS => (context % u64::from(ranks)) as u32,
                THREAD_LINKS => by_process[from as usize],
                _ => [to, from]
                    .iter()
                    .find_map(|&rank| by_rank.get(&(world, rank)))
                    .map_or(0, |it| by_process[it.index()]),
            }
        };
        let collectives = move |&[_, communicator, batch]: &Group| {
            (communicator.wrapping_add(batch) % u64::from(ranks)) as u32
        };
        Self { owners, channels: Arc::new(channels), collectives: Arc::new(collectives) }
    }

    pub fn owner(&self, process: ProcessId) -> u32 {
        self.owners[process.index()]
    }
}
