//! Every record that a process can write. [`crate::wire`] says how they are laid out.
//!
//! Times are in ticks of the host's [`crate::clock`]. Names are numbered by each process on its
//! own, from 1. Ranks are ranks in `MPI_COMM_WORLD`, or [`NO_RANK`].

use crate::wire::{Encode, records};

/// A reading of the host's clock.
pub type Ticks = u64;

/// Stands for a rank where there is none, or where it belongs to another world.
pub const NO_RANK: i32 = -1;

/// Stands for the size of a received message where the library does not tell it.
pub const SIZE_AS_SENT: u64 = u64::MAX;

records! {
    // Definitions, in the process's own stream.

    /// Defines a region.
    Region<'a> = 1 {
        /// Its number.
        id: u32,
        /// The code of a model `Category`.
        category: u32,
        /// Whether time in it is idle time.
        waits: bool,
        /// The line that declares it.
        line: u32,
        /// Its name.
        name: &'a [u8],
        /// The file that declares it.
        file: &'a [u8],
    }
    /// Defines a number that stands for a region as entered from one call site.
    Site<'a> = 2 {
        /// Its number, which can be entered and left like a region's.
        id: u32,
        /// The region.
        region: u32,
        /// The return address, less the module's load bias.
        address: u64,
        /// The module's path, or empty if the address lies in none.
        module: &'a [u8],
        /// The module's GNU build id, or empty.
        build_id: &'a [u8],
    }
    /// Defines the name of an argument or a counter.
    Key<'a> = 3 {
        /// Its number.
        id: u32,
        /// The name.
        name: &'a [u8],
        /// A counter's unit.
        unit: &'a [u8],
    }
    /// Gives a region a colour.
    Colour = 4 {
        /// The region.
        region: u32,
        /// `0xRRGGBB`.
        rgb: u32,
    }
    /// Says that time in a region is idle time.
    Waits = 5 {
        /// The region.
        region: u32,
    }
    /// Says that this process is an MPI rank.
    World<'a> = 6 {
        /// Its rank.
        rank: u32,
        /// How many ranks there are.
        size: u32,
        /// The [`Launch::key`](crate::launch::Launch::key), or empty with no known launcher.
        launch: &'a [u8],
    }
    /// Defines a communicator, or a window's or a file's group.
    Communicator<'a> = 7 {
        /// The same in all its members, and unique within the world.
        id: u64,
        /// Its name. A later definition with the same id renames it.
        name: &'a [u8],
        /// Its group, from [`pack_group`].
        group: &'a [u8],
        /// An inter-communicator's remote group, or empty.
        remote_group: &'a [u8],
    }
    /// A sentence for the user, shown by `run` and kept in the trace.
    Warning<'a> = 8 {
        /// The sentence.
        text: &'a [u8],
    }

    // Events, in a thread's stream.

    /// Opens each chunk, so that it decodes alone.
    Base = 16 {
        /// What the next short enter or leave counts from.
        time: Ticks,
    }
    /// Opens a thread's stream.
    ThreadStart = 17 {
        /// When.
        time: Ticks,
        /// The operating system's thread id.
        tid: u32,
    }
    /// Says that the thread is ending.
    ThreadEnd = 18 {
        /// When.
        time: Ticks,
    }
    /// Names the thread.
    ThreadName<'a> = 19 {
        /// Whether the program chose it through the API, which outranks the system's name.
        chosen: bool,
        /// The name.
        name: &'a [u8],
    }
    /// Begins a span.
    Enter = 20 {
        /// When.
        time: Ticks,
        /// A region or a site.
        label: u32,
    }
    /// Ends the latest open span with this label.
    Leave = 21 {
        /// When.
        time: Ticks,
        /// As it was entered.
        label: u32,
    }
    /// Says that a span began while recording was off and is still open, so that its leave is
    /// not mistaken for another's.
    HiddenEnter = 22 {
        /// As it was entered.
        label: u32,
    }
    /// Marks a moment.
    Instant = 23 {
        /// When.
        time: Ticks,
        /// A region.
        label: u32,
    }
    /// Attaches a number to the instant just written, or else to the latest open span.
    Number = 24 {
        /// The argument's name.
        key: u32,
        /// [`Number::INT`], [`Number::UINT`] or [`Number::FLOAT`].
        form: u32,
        /// The value's bits.
        bits: u64,
    }
    /// Attaches text, as [`Number`] does a number.
    Text<'a> = 25 {
        /// The argument's name.
        key: u32,
        /// The value.
        text: &'a [u8],
    }
    /// Reads a counter.
    Count = 26 {
        /// When.
        time: Ticks,
        /// The counter's name.
        key: u32,
        /// The bits of an `f64`.
        bits: u64,
    }
    /// One end of the program's own link. Ends with one region name and id pair up in order.
    LinkEnd = 27 {
        /// When.
        time: Ticks,
        /// Names the link.
        region: u32,
        /// Whether this is the effect.
        arrives: bool,
        /// The program's id for it.
        id: u64,
        /// Its size.
        bytes: u64,
    }
    /// Says that the thread waited for a free chunk, and perhaps dropped events.
    Stall = 28 {
        /// From when.
        start: Ticks,
        /// Until when.
        end: Ticks,
        /// How many events were lost meanwhile.
        dropped: u64,
    }

    // MPI, in a thread's stream. The k-th send on a channel (communicator, sender, receiver,
    // tag) matches the k-th receive on it, both in the order of `posted`.

    /// Starts a send. It is written inside the sending call's span, before the library is
    /// called, so that a sender that hangs or dies has it. The span's end bounds the posting.
    Send = 32 {
        /// When it was posted. Strictly rising within a thread.
        posted: Ticks,
        /// The communicator's id.
        communicator: u64,
        /// The receiver.
        peer: i32,
        /// The tag.
        tag: i32,
        /// The size.
        bytes: u64,
    }
    /// Settles a non-blocking send, or withdraws any send. Any thread may write it.
    SendEnd = 33 {
        /// As in the [`Send`].
        posted: Ticks,
        /// As in the [`Send`].
        communicator: u64,
        /// As in the [`Send`].
        peer: i32,
        /// As in the [`Send`].
        tag: i32,
        /// When it completed.
        time: Ticks,
        /// Whether it was cancelled or failed, so that nothing was sent.
        withdrawn: bool,
    }
    /// Completes a receive.
    Receive = 34 {
        /// When it was posted, or matched by a probe. Strictly rising within a thread.
        posted: Ticks,
        /// When the call that posted it returned.
        posted_until: Ticks,
        /// The stream of the thread that posted it, or 0 for this one.
        poster: u32,
        /// The communicator's id.
        communicator: u64,
        /// The sender, from the status.
        peer: i32,
        /// The tag, from the status.
        tag: i32,
        /// The size, from the status, or [`SIZE_AS_SENT`].
        bytes: u64,
        /// When the completing call returned.
        time: Ticks,
    }
    /// Holds the places of sends or receives that were not recorded, so that later ones still
    /// match their own partners.
    Skipped = 35 {
        /// A time at which one of them was posted.
        posted: Ticks,
        /// The communicator's id.
        communicator: u64,
        /// The other rank.
        peer: i32,
        /// The tag.
        tag: i32,
        /// Whether they were receives.
        received: bool,
        /// How many.
        count: u64,
    }
    /// Says that sends or receives went uncounted: this process's later matches are ambiguous.
    Uncounted = 36 {
        /// From when.
        since: Ticks,
    }
    /// Completes this process's part in a collective.
    Collective = 37 {
        /// When it was started.
        start: Ticks,
        /// When the completing call returned.
        end: Ticks,
        /// The communicator's id.
        communicator: u64,
        /// The same in all members, and rising with each collective on the communicator.
        sequence: u64,
        /// The region or site of the call that started it.
        label: u32,
        /// Whether it only synchronises.
        barrier: bool,
        /// The root, if it has one and this member knows it.
        root: i32,
        /// The bytes that this member contributed.
        sent: u64,
        /// The bytes that this member obtained.
        received: u64,
    }
    /// A one-sided access.
    Access = 38 {
        /// When the call began.
        start: Ticks,
        /// When it returned.
        end: Ticks,
        /// The window's id.
        window: u64,
        /// The region or site of the call.
        label: u32,
        /// The target.
        peer: i32,
        /// Whether data flows from the target to this process.
        get: bool,
        /// The size.
        bytes: u64,
    }

    /// Fills a slot for the [short forms](crate::repeat) of messages, until the end of the chunk.
    Envelope = 39 {
        /// Which.
        slot: u32,
        /// The communicator's id.
        communicator: u64,
        /// The other rank.
        peer: i32,
        /// The tag.
        tag: i32,
        /// The size.
        bytes: u64,
    }
}

impl Number {
    /// The bits are an `i64`.
    pub const INT: u32 = 0;
    /// The bits are a `u64`.
    pub const UINT: u32 = 1;
    /// The bits are an `f64`.
    pub const FLOAT: u32 = 2;
}

/// Whether records of this kind count as events of the program, unlike definitions and bookkeeping.
#[inline]
pub const fn is_event(kind: u8) -> bool {
    matches!(
        kind,
        Enter::KIND
            | Leave::KIND
            | Instant::KIND
            | Number::KIND
            | Text::KIND
            | Count::KIND
            | LinkEnd::KIND
            | Send::KIND
            | Receive::KIND
            | Collective::KIND
            | Access::KIND
    )
}

/// Encodes the runs of a model `Group` for a [`Communicator`].
pub fn pack_group(runs: &[(i32, i32, u32)]) -> Vec<u8> {
    let words = |&(first, step, count): &(i32, i32, u32)| [first, step, count as i32];
    runs.iter().flat_map(words).flat_map(i32::to_le_bytes).collect()
}

/// Undoes [`pack_group`].
pub fn unpack_group(bytes: &[u8]) -> Vec<(i32, i32, u32)> {
    let words = bytes.as_chunks::<4>().0;
    let runs = words.as_chunks::<3>().0.iter();
    runs.map(|run| run.map(i32::from_le_bytes))
        .map(|[first, step, count]| (first, step, count as u32))
        .collect()
}
