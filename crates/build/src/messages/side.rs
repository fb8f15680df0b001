//! A channel's sends, or its receives, one place after another.

use weftline_model::Time;

use super::end::{End, EndKind};
use weftline_store::Result;
use weftline_store::sort::{Group, Sorted};

/// How many ends are read at once.
const BATCH: u64 = 128;

/// An end, with what became of it.
#[derive(Clone, Copy)]
pub struct Posting {
    /// The end.
    pub end: End,
    /// How many places it still holds: 1 if it was recorded, and 0 once the channel is done.
    pub places: u64,
    /// When a send completed, if that is known.
    pub released: Option<Time>,
    /// Whether another thread was posting on this channel at the same time.
    pub raced: bool,
}

impl Posting {
    /// Itself, if it is an end of a link.
    #[inline(always)]
    pub fn recorded(&self) -> Option<&Self> {
        (self.places > 0 && !matches!(self.end.kind, EndKind::Skipped | EndKind::Unfinished))
            .then_some(self)
    }
}

pub struct Side {
    sorted: Sorted,
    /// The last may yet change, unless it holds no place: that one ends the channel.
    postings: Vec<Posting>,
    current: usize,
    /// Until when the postings so far lasted, and whose lasted longest.
    busy: (Time, u32),
}

impl Side {
    pub fn new(sorted: Sorted) -> Self {
        Self { sorted, postings: Vec::new(), current: 0, busy: (0, 0) }
    }

    /// The next channel that has any of its ends.
    pub fn peek_channel(&self) -> Option<Group> {
        self.sorted.peek_group()
    }

    pub fn open(&mut self, channel: Group) -> Result<()> {
        if self.peek_channel() == Some(channel) {
            self.sorted.next_group();
        }
        self.postings.clear();
        (self.current, self.busy) = (0, (0, 0));
        self.read()
    }

    #[inline(always)]
    pub fn current(&self) -> &Posting {
        &self.postings[self.current]
    }

    /// Moves on by so many places, or to the next posting if the current one has no more.
    #[inline(always)]
    pub fn take(&mut self, places: u64) -> Result<()> {
        match &mut self.postings[self.current].places {
            0 => {}
            held if *held > places => *held -= places,
            _ => {
                self.current += 1;
                if self.current + 1 == self.postings.len() && self.current().places > 0 {
                    return self.read();
                }
            }
        }
        Ok(())
    }

    /// Reads on until the current posting is not the last, or ends the channel.
    #[inline(never)]
    fn read(&mut self) -> Result<()> {
        let Self { sorted, postings, current, busy } = self;
        postings.drain(..std::mem::take(current));
        while postings.len() < 2 {
            let count = sorted.take(
                BATCH,
                #[inline(always)]
                |order, input| End::read(order, input).map(|end| add(end, postings, busy)),
            )?;
            if count < BATCH {
                postings.push(Posting {
                    end: End::default(),
                    places: 0,
                    released: None,
                    raced: false,
                });
                break;
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn add(mut end: End, postings: &mut Vec<Posting>, busy: &mut (Time, u32)) {
    if end.settles() {
        return settle(end, postings);
    }
    let (mut places, mut raced, posted) = (end.bytes, false, end.posted());
    let released =
        (end.kind == EndKind::Released).then(|| std::mem::replace(&mut end.posted_until, posted));
    postings.pop_if(|last| last.end.kind == EndKind::Unfinished && last.end.place + 1 == end.place);
    if end.kind != EndKind::Skipped {
        if let Some(last) = postings.last_mut().filter(|last| last.end.poster != end.poster) {
            last.raced |= end.posted() < last.end.posted_until;
        }
        (places, raced) = (1, busy.1 != end.poster && end.posted() < busy.0);
        if end.posted_until >= busy.0 {
            *busy = (end.posted_until, end.poster);
        }
    }
    if places > 0 {
        postings.push(Posting { end, places, released, raced });
    }
}

/// Says what became of the last posting, if that is in the same place.
#[inline(always)]
fn settle(outcome: End, postings: &mut Vec<Posting>) {
    let is_open = |last: &&mut Posting| last.end.place == outcome.place && last.released.is_none();
    match postings.last_mut().filter(is_open) {
        Some(_) if outcome.kind == EndKind::Withdrawn => drop(postings.pop()),
        Some(last) => last.released = Some(outcome.time),
        None => {}
    }
}
