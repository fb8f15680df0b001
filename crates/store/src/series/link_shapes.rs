//! Numbers the shapes that links repeat, so that each is coded, spilled and classed once.
//!
//! Links come channel by channel, where most differ only in their times.

use weftline_model::{Link, Track};

use super::message_index::{Envelope, MessageIndex};
use super::{MessageTotals, link};
use crate::Result;
use crate::file::bytes::Input;

const RECENT_BITS: u32 = 6;
/// Further shapes travel with their links.
const MAX_SHAPES: usize = 1 << 14;
/// So does a longer one.
const MAX_BYTES: usize = 32;
/// Ends a chain of latencies.
const END: u32 = u32::MAX;

/// The shapes' bytes, each with its length.
type Coded = ([u8; MAX_BYTES], usize);

pub struct Numbering {
    /// Each with its number, once it has come twice.
    recent: Box<[(Key, Option<u32>); 1 << RECENT_BITS]>,
    coded: Vec<Coded>,
}

/// Tells apart all shapes with no tasks and no resource.
type Key = [u64; 5];

#[inline(always)]
fn key(link: &Link) -> Key {
    let pair = |high: Option<u32>, low: Option<u32>| {
        u64::from(high.unwrap_or(0)) << 32 | u64::from(low.unwrap_or(0))
    };
    let parts = u32::from(link.tag.is_some())
        | u32::from(link.communicator.is_some()) << 1
        | u32::from(link.region.is_some()) << 2
        | u32::from(link.peer.is_some()) << 3;
    [
        pair(link.from.map(|end| end.track.0), link.to.map(|end| end.track.0)),
        link.bytes,
        link.tag.unwrap_or(0),
        pair(link.communicator.map(|id| id.0), link.region.map(|id| id.0)),
        pair(link.peer.map(|id| id.0), Some((link::head(link) as u32) << 4 | parts)),
    ]
}

impl Default for Numbering {
    fn default() -> Self {
        Self { recent: Box::new([([u64::MAX; 5], None); 1 << RECENT_BITS]), coded: Vec::new() }
    }
}

impl Numbering {
    /// The number of a link's shape, if that has one.
    #[inline(always)]
    pub fn number(&mut self, link: &Link) -> Option<u32> {
        if link.from_task.is_some() || link.to_task.is_some() || link.resource.is_some() {
            return None;
        }
        let key = key(link);
        let mixed =
            (key[0] ^ key[1].rotate_left(12) ^ key[2] << 20).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let (known, number) = &mut self.recent[(mixed >> (64 - RECENT_BITS)) as usize];
        if known.iter().zip(key).fold(0, |unlike, (known, word)| unlike | (known ^ word)) != 0 {
            (*known, *number) = (key, None);
        } else if number.is_none() && self.coded.len() < MAX_SHAPES {
            *number = add(&mut self.coded, *link);
        }
        *number
    }

    pub fn finish(self, tracks: &[Track]) -> Result<Shapes> {
        let shape = |coded: Coded| {
            Ok(Shape { envelope: link::envelope(Input(&coded.0), tracks)?, coded, latest: END })
        };
        let shapes = self.coded.into_iter().map(shape).collect::<Result<_>>()?;
        Ok(Shapes { shapes, latencies: Vec::new(), seen: Vec::new() })
    }
}

#[cold]
fn add(coded: &mut Vec<Coded>, link: Link) -> Option<u32> {
    let (mut bytes, mut padded) = (Vec::new(), [0; MAX_BYTES]);
    link::encode_shape(&link, &mut bytes);
    padded.get_mut(..bytes.len())?.copy_from_slice(&bytes);
    coded.push((padded, bytes.len()));
    Some(coded.len() as u32 - 1)
}

struct Shape {
    coded: Coded,
    envelope: Option<Envelope>,
    /// Its last in `latencies`.
    latest: u32,
}

/// The numbered shapes, with the links of each since the last index.
pub struct Shapes {
    shapes: Vec<Shape>,
    /// Each with its shape's one before.
    latencies: Vec<(u64, u32)>,
    /// The shapes that have any.
    seen: Vec<usize>,
}

impl Shapes {
    /// Appends a link's shape, and notes the link.
    #[inline(always)]
    pub fn expand(&mut self, number: usize, latency: u64, out: &mut Vec<u8>) {
        let Shape { coded: (bytes, length), latest, .. } = &mut self.shapes[number];
        let end = out.len() + *length;
        out.extend_from_slice(bytes);
        out.truncate(end);
        if *latest == END {
            self.seen.push(number);
        }
        let earlier = std::mem::replace(latest, self.latencies.len() as u32);
        self.latencies.push((latency, earlier));
    }

    /// Moves the messages among the noted links into an index, and into `all`.
    pub fn count(&mut self, node_index: &mut MessageIndex, all: &mut MessageTotals) {
        for number in self.seen.drain(..) {
            let Shape { envelope, latest, .. } = &mut self.shapes[number];
            let link = |place: u32| self.latencies.get(place as usize);
            let chain =
                std::iter::successors(link(std::mem::replace(latest, END)), |it| link(it.1));
            envelope.inspect(|envelope| node_index.add(envelope, chain.map(|it| it.0), all));
        }
        self.latencies.clear();
    }
}
