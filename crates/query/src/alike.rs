//! The processes that spend the run alike, and the odd ones out.

use weftline_analysis::Likeness;

use super::{NoParameters, Subject};
use crate::error::Result;

replies! {
    pub struct Alike {
        /// Of processes, the largest first.
        groups: Vec<Vec<u32>>,
        odd: Vec<Odd>,
    }

    pub struct Odd {
        process: u32,
        /// The place of the group that it is nearest to.
        group: usize,
        /// The state in which it differs most from that group, or `null` for none.
        region: Option<u32>,
        /// How much more, or if negative less, as a share of its time.
        excess: f64,
    }
}

pub fn answer(subject: &Subject, _: NoParameters) -> Result<Alike> {
    let Likeness { groups, odd } = Likeness::of(&subject.trace)?;
    let odd = odd.into_iter().map(|it| Odd {
        process: it.process.0,
        group: it.group,
        region: it.region.map(|region| region.0),
        excess: it.excess,
    });
    let groups = groups.iter().map(|group| group.iter().map(|process| process.0).collect());
    Ok(Alike { groups: groups.collect(), odd: odd.collect() })
}
