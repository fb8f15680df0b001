//! One end of a message or of the program's own link, on its way through a sorter.

use weftline_model::{Time, TrackId};

use super::timebase::FINE_BITS;
use crate::Result;
use crate::file::bytes::{Input, Put, zigzag};
use crate::sorter::{Group, Inlet};

/// The `world` of the program's own links, whose channels are a name (in `tag`) and an id (in
/// `context`).
pub const OWN_LINKS: u32 = u32::MAX;
/// The `world` of links to a thread's start and from its end, whose channels are a process (in
/// `from`), the thread (in `context`) and whether they lead to its join (in `tag`).
pub const THREAD_LINKS: u32 = u32::MAX - 1;

/// Where an end's time lies.
const AT_POSTING: u64 = 0;
const AT_RETURN: u64 = 1;
const ELSEWHERE: u64 = 2;

/// What MPI keeps messages in order on.
#[derive(Clone, Copy)]
pub struct Channel {
    pub world: u32,
    pub context: u64,
    pub from: i32,
    pub to: i32,
    pub tag: i32,
}

impl From<Group> for Channel {
    fn from([context, ranks, rest]: Group) -> Self {
        let (from, to) = ((ranks >> 32) as i32, ranks as i32);
        Self { world: (rest >> 32) as u32, context, from, to, tag: rest as i32 }
    }
}

/// A whole word, since copying an [`End`] around padding stalls the processor.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(u64)]
pub enum Role {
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
}

#[derive(Clone, Copy, Default)]
pub struct End {
    pub role: Role,
    /// Its place on the channel: the fine time at which it was posted. For the program's own
    /// links, which may come from several hosts, that is the trace's time.
    pub place: u64,
    /// When the call that posted it returned.
    pub posted_until: Time,
    /// Its end of the link.
    pub time: Time,
    pub bytes: u64,
    pub track: TrackId,
    /// The stream that posted it, or the region of the program's own link.
    pub poster: u32,
}

impl End {
    #[inline]
    pub fn posted(&self) -> Time {
        self.place >> FINE_BITS
    }

    /// Whether it only says what became of a send.
    #[inline]
    pub fn settles(&self) -> bool {
        matches!(self.role, Role::Done | Role::Withdrawn)
    }

    /// What settles a send comes right after it.
    #[inline(always)]
    pub fn push(&self, channel: Channel, inlet: &mut Inlet) -> Result<()> {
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
        inlet.push(
            group,
            self.place << 1 | u64::from(self.settles()),
            #[inline(always)]
            |out| {
                out.numbers([
                    u64::from(self.poster) << 5 | form << 3 | self.role as u64,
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
    pub fn read(order: u64, mut input: Input) -> Result<Self> {
        let ([head, track, bytes], place) = (input.numbers()?, order >> 1);
        let posted = place >> FINE_BITS;
        let posted_until = input.difference(posted)?;
        Ok(Self {
            role: match head & 7 {
                0 => Role::Recorded,
                1 => Role::Skipped,
                2 => Role::Done,
                3 => Role::Withdrawn,
                _ => Role::Unfinished,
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
