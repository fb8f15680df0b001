//! Takes the sampler's place on processors whose stacks we cannot unwind.

use std::path::Path;

use weftline_spool::drain::Drainer;

pub fn is_allowed() -> bool {
    false
}

pub enum Sampler {}

impl Sampler {
    pub fn start(_: &Path) -> Option<Self> {
        None
    }

    pub fn save(&self, _: &mut Drainer) {}

    pub fn finish(self, _: &mut Drainer) {}
}
