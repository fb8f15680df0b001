//! One end of a message or of the program's own link, on its way through a sorter.

use weftline_model::{Time, TrackId};

use weftline_store::Result;
use weftline_store::sort::{Group, Sink};
use weftline_store::sort::{Input, Put, zigzag};

/// A place has this many bits below the nanosecond, which order what is posted within one.
pub const FINE_BITS: u32 = 4;
/// The size of an end that does not know it.
pub const UNKNOWN_SIZE: u64 = u64::MAX;
/// Where an end's time lies.
const AT_POSTING: u64 = 0;
const AT_RETURN: u64 = 1;
const ELSEWHERE: u64 = 2;

/// What MPI keeps messages in order on.
#[derive(Clone, Copy)]
pub struct Channel {
    /// The launch of MPI.
    pub world: u32,
    /// The communicator.
    pub context: u64,
    /// The sender.
    pub from: i32,
    /// The receiver.
    pub to: i32,
    /// The tag.
    pub tag: i32,
}

impl From<Group> for Channel {
    fn from([context, ranks, rest]: Group) -> Self {
        let (from, to) = ((ranks >> 32) as i32, ranks as i32);
        Self { world: (rest >> 32) as u32, context, from, to, tag: rest as i32 }
    }
}

/// What an [`End`] says. It is a whole word, since copying an [`End`] around padding stalls the processor.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(u64)]
pub enum EndKind {
    /// A send or a receive.
    #[default]
    Recorded,
    /// Holds the places of `bytes` ends that were not recorded.
    Skipped,
    /// Says when the send in this place completed.
    Done,
    /// Says that the send in this place sent nothing, or that the receive took nothing.
    Withdrawn,
    /// A receive that had not completed when a later one did. If it completes, that end follows at the
    /// next fine time, and replaces it.
    Unfinished,
    /// A send whose `posted_until` is when it completed, and which so needs no `Done`.
    Released,
    /// A receive of which only the completion is known.
    Unposted,
}

/// A send or a receive, or what became of one.
#[derive(Clone, Copy, Default)]
pub struct End {
    /// Which of these it is.
    pub kind: EndKind,
    /// Its place on the channel: the fine time at which it was posted. For the program's own
    /// links, which may come from several hosts, that is the trace's time.
    pub place: u64,
    /// When the call that posted it returned.
    pub posted_until: Time,
    /// Its end of the link.
    pub time: Time,
    /// Its size, or [`UNKNOWN_SIZE`].
    pub bytes: u64,
    /// Where its end of the link is.
    pub track: TrackId,
    /// The stream that posted it, or the region of the program's own link.
    pub poster: u32,
}

impl End {
    /// When it was posted.
    #[inline]
    pub fn posted(&self) -> Time {
        self.place >> FINE_BITS
    }

    /// Whether it only says what became of a send.
    #[inline]
    pub(super) fn settles(&self) -> bool {
        matches!(self.kind, EndKind::Done | EndKind::Withdrawn)
    }

    /// Adds it to one side of a channel. What settles a send comes right after it.
    #[inline(always)]
    pub fn push(&self, channel: Channel, sink: &mut Sink) -> Result<()> {
        let pair = |high: u32, low: i32| u64::from(high) << 32 | u64::from(low as u32);
        let group = [
            channel.context,
            pair(channel.from as u32, channel.to),
            pair(channel.world, channel.tag),
        ];
        // Most ends have only two times: a send's is its posting, and a blocking receive's its return.
        let form = match self.time {
            time if time == self.posted() => AT_POSTING,
            time if time == self.posted_until => AT_RETURN,
            _ => ELSEWHERE,
        };
        sink.push(
            group,
            self.place << 1 | u64::from(self.settles()),
            #[inline(always)]
            |out| {
                out.numbers([
                    u64::from(self.poster) << 5 | form << 3 | self.kind as u64,
                    self.track.0.into(),
                    self.bytes,
                    zigzag(self.posted_until, self.posted()),
                ]);
                if form == ELSEWHERE {
                    out.difference(self.time, self.posted());
                }
            },
        )
    }

    #[inline(always)]
    pub(super) fn read(order: u64, mut input: Input) -> Result<Self> {
        let ([head, track, bytes], place) = (input.numbers()?, order >> 1);
        let posted = place >> FINE_BITS;
        let posted_until = input.difference(posted)?;
        Ok(Self {
            kind: match head & 7 {
                0 => EndKind::Recorded,
                1 => EndKind::Skipped,
                2 => EndKind::Done,
                3 => EndKind::Withdrawn,
                4 => EndKind::Unfinished,
                5 => EndKind::Released,
                _ => EndKind::Unposted,
            },
            place,
            posted_until,
            time: match head >> 3 & 3 {
                AT_POSTING => posted,
                AT_RETURN => posted_until,
                _ => input.difference(posted)?,
            },
            bytes,
            track: TrackId(track as u32),
            poster: (head >> 5) as u32,
        })
    }
}
