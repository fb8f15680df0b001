//! Pairs the two ends of each message by MPI's rule: on one channel, the k-th send that was posted
//! meets the k-th receive that was posted.

mod end;
mod plain;
mod side;

use weftline_model::{Link, Point};
use weftline_store::Result;
use weftline_store::sort::Sorter;

pub use self::end::{Channel, End, EndKind, FINE_BITS, UNKNOWN_SIZE};
pub use self::plain::{MessageSink, Messages};
pub use self::side::Posting;
use self::side::Side;

/// Shows `visit` the two postings in each place of each channel. One that is missing holds no place.
/// What `open` makes of a channel comes with each of its pairs.
#[inline]
pub fn pair<T>(
    [sends, receives]: [Sorter; 2],
    mut open: impl FnMut(Channel) -> T,
    mut visit: impl FnMut(&T, &Posting, &Posting) -> Result<()>,
) -> Result<()> {
    let (mut sends, mut receives) = (Side::new(sends.finish()?), Side::new(receives.finish()?));
    while let Some(group) = [&sends, &receives].into_iter().filter_map(Side::peek_channel).min() {
        sends.open(group)?;
        receives.open(group)?;
        let channel = open(Channel::from(group));
        while let (send, receive) = (sends.current(), receives.current())
            && (send.places > 0 || receive.places > 0)
        {
            visit(&channel, send, receive)?;
            let places =
                Some(send.places.min(receive.places)).filter(|&it| it > 0).unwrap_or(u64::MAX);
            sends.take(places)?;
            receives.take(places)?;
        }
    }
    Ok(())
}

/// The link of a message, but for what its channel says.
#[inline(always)]
pub fn link(send: Option<&Posting>, receive: Option<&Posting>) -> Link {
    let point = |side: &Posting| Point { track: side.end.track, time: side.end.time };
    let size = |side: &Posting| Some(side.end.bytes).filter(|&bytes| bytes != UNKNOWN_SIZE);
    let (sent, received) = (send.and_then(size), receive.and_then(size));
    let posted = receive.filter(|it| it.end.kind != EndKind::Unposted);
    Link {
        from: send.map(point),
        to: receive.map(point),
        bytes: received.or(sent).unwrap_or(0),
        posted: posted.map(|it| it.end.posted().min(it.end.time)),
        released: send.and_then(|it| it.released),
        ambiguous: send.zip(receive).is_some_and(|(send, receive)| send.raced || receive.raced),
        ..Link::default()
    }
}
