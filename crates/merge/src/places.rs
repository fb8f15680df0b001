//! What all processes defined of places and activities.

use std::io;

use rustc_hash::FxHashMap;
use weftline_model::{Places, RegionId, SiteId, Stack, StackId};
use weftline_spool::probe::Role;
use weftline_spool::record::{Record, is_event};
use weftline_spool::stream::{Stream, Visitor};

use super::catalogue::Recorded;
use super::names::Names;
use weftline_store::Definitions;

#[derive(Default)]
pub struct Geography {
    pub places: Option<Places>,
    pub roles: FxHashMap<RegionId, Role>,
    /// By hash.
    pub chains: FxHashMap<u64, StackId>,
    /// Chains as their hash, their caller's, and their site, until all are known.
    links: Vec<(u64, u64, SiteId)>,
}

/// Whether a thread of a place does anything of the program's, unlike those that a virtual machine
/// or a network keeps for itself.
pub fn does_work(stream: &Stream) -> bool {
    /// Stops the reading at the first sign of work.
    struct Watch;
    impl Visitor for Watch {
        type Error = io::Error;

        fn record(&mut self, record: &Record) -> io::Result<()> {
            let works =
                record.kind().is_some_and(is_event) && !matches!(record, Record::ThreadLink(_));
            if works { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
        }
    }
    stream.read(&|_| (), &mut Watch).is_err()
}

impl Geography {
    pub fn add(&mut self, names: &Names, process: &Recorded, definitions: &Definitions) {
        self.places = self.places.take().or_else(|| names.places.clone());
        self.roles.extend(names.probes.iter().map(|(&id, it)| (process.tag(id).region, it.0)));
        self.links.extend(names.chains.iter().filter_map(|chain| {
            let site = definitions.labels()[process.tag(chain.probe).label.index()].site?;
            Some((chain.hash, chain.caller, site))
        }));
    }

    /// Makes stacks of the chains.
    pub fn finish(&mut self, definitions: &mut Definitions) {
        // The low bits of a hash are its chain's length, so callers come first.
        self.links.sort_by_key(|&(hash, ..)| hash & 31);
        for (hash, caller, site) in std::mem::take(&mut self.links) {
            let caller = self.chains.get(&caller).copied();
            self.chains.insert(hash, definitions.stacks.intern(Stack { site, caller }));
        }
    }
}
