//! Finds a track's spans by their region, end and length.

use weftline_model::TrackId;

use super::digest::{INSTANTS, each_entry};
use super::leaf::Step;
use super::node_index;
use crate::file::tree::Next;
use crate::{Event, Interval, Result, Seeker, Stretch, Trace};

/// Which spans are sought. Each piece of a split span counts as one.
#[derive(Clone, Debug)]
pub struct SpanQuery {
    /// For each region of the trace, whether it is wanted.
    pub regions: Vec<bool>,
    /// When they end.
    pub ends: Interval,
    /// How long they are.
    pub lengths: Interval,
    /// Whether instants count too, as spans of no length.
    pub instants: bool,
}

impl Trace {
    /// Shows a seeker the spans of a track that match.
    pub fn search_spans(
        &self,
        track: TrackId,
        query: &SpanQuery,
        seeker: &mut impl Seeker,
    ) -> Result<()> {
        let (tags, SpanQuery { regions, ends, lengths, .. }) = (self.tags()?, query);
        let with_instants = query.instants && lengths.contains(&0);
        self.walk_track_from(track, seeker.is_backwards(), |child, correction| {
            if !child.overlaps(ends) || !seeker.wants(child.first, child.last) {
                return Ok(Next::Sibling);
            }
            let (mut may_hold, mut has_any, mut instants) = (false, false, 0u64);
            each_entry(child.digest, regions.len() as u32, |entry| match entry.longest {
                _ if !regions[entry.region.index()] => {}
                Some(longest) => {
                    may_hold |= longest >= *lengths.start();
                    has_any |= lengths.contains(&longest);
                }
                None if entry.lane == INSTANTS && with_instants => {
                    instants = instants.saturating_add(entry.calls);
                }
                None => {}
            })?;
            let (is_within, cost) = (child.lies_in(ends), child.leaf.map_or(0, |_| child.count));
            let (first, last, has_any) =
                (child.first, child.last, is_within && (has_any || instants > 0));
            let stretch = Stretch { first, last, has_any, cost, ..Stretch::default() };
            if (!may_hold && instants == 0) || seeker.takes(&stretch) {
                return Ok(Next::Sibling);
            }
            if let Some(node_index) = node_index::read(self, child.digest)? {
                let mut values = node_index::lengths(&node_index, regions)?;
                let is_exact = values.keep(lengths);
                let count = values.count().saturating_add(instants);
                let known = Stretch {
                    has_any: has_any || count > 0,
                    count: is_exact.then_some(count),
                    values: (is_exact && instants == 0).then_some(&values),
                    ..stretch
                };
                if known.count == Some(0) || (is_within && seeker.takes(&known)) {
                    return Ok(Next::Sibling);
                }
            }
            self.open_leaf(&child, correction, |leaf| {
                while leaf.now <= *ends.end()
                    && let Some(step) = leaf.next_bare()?
                {
                    let (label, lane, start, end) = match step {
                        Step::Leave { span, end, .. } => {
                            (span.label, Some(span.lane), span.start, end)
                        }
                        Step::Instant(label, time) if with_instants => (label, None, time, time),
                        _ => continue,
                    };
                    let (region, length) = (tags[label.index()].region, end - start);
                    if regions[region.index()] && lengths.contains(&length) && ends.contains(&end) {
                        seeker.found(end, length, || Event::Span {
                            track,
                            lane,
                            region,
                            start,
                            end,
                        });
                    }
                }
                Ok(())
            })
        })
    }
}
