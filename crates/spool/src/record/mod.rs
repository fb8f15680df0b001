//! Every record that a process can write. [`crate::wire`] says how they are laid out.
//!
//! Times are in ticks of the host's [`crate::clock`]. Names are numbered by each process on its
//! own, from 1. Ranks are ranks in `MPI_COMM_WORLD`, or [`NO_RANK`].

mod codes;

pub use self::codes::{is_event, pack_group, unpack_group, whole_characters};
use crate::wire::records;

/// A reading of the host's clock.
pub type Ticks = u64;

/// Stands for a rank where there is none, or where it belongs to another world.
pub const NO_RANK: i32 = -1;

/// Stands for the size of a received message where the library does not tell it.
pub const SIZE_AS_SENT: u64 = u64::MAX;

/// No name or text is longer. A text is recorded with one byte more if it was cut.
pub const MAX_TEXT: usize = 4096;

records! {
    // Definitions, in the process's own stream.

    /// Defines a region.
    Region<'a> = 1 {
        /// Its number.
        id: u32,
        /// The code of a model `Category`.
        category: u32,
        /// The code of a model `Role`, or 0 where the category says all.
        role: u32,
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
    /// Defines a runtime's region whose [`Site`]s are each named after their place in the source.
    Construct<'a> = 9 {
        /// Its number.
        id: u32,
        /// The code of a model `Role`.
        role: u32,
        /// What the file and the line follow. If it is empty, the function is the name.
        name: &'a [u8],
    }
    /// Defines a region that is a node of the program's own tree.
    Node<'a> = 10 {
        /// Its number.
        id: u32,
        /// The node above it, or 0.
        parent: u32,
        /// The program's own number for it.
        number: u64,
        /// Its name.
        name: &'a [u8],
    }
    /// A variable of the process's environment that bears on its speed.
    Setting<'a> = 11 {
        /// Its name.
        name: &'a [u8],
        /// Its value.
        value: &'a [u8],
    }
    /// Says where a module is loaded. Of two that overlap, a stack means the later one, unless that
    /// is of a later generation than the stack.
    Module<'a> = 12 {
        /// A number that nothing refers to.
        id: u32,
        /// Its first address.
        start: u64,
        /// The address after its last.
        end: u64,
        /// What its own addresses count from.
        bias: u64,
        /// How often modules had been unloaded before it came.
        generation: u32,
        /// Its file.
        path: &'a [u8],
        /// Its GNU build id, or empty.
        build_id: &'a [u8],
    }
    /// Says that the process's threads are sampled.
    Sampled<'a> = 13 {
        /// A number that nothing refers to.
        id: u32,
        /// What interrupts them.
        clock: &'a [u8],
    }
    /// A [`Warning`] about samples, which matters only if the trace keeps the process.
    Unsampled<'a> = 14 {
        /// A number that nothing refers to.
        id: u32,
        /// The sentence.
        text: &'a [u8],
    }
    /// Defines a region that is a statement of a language with places.
    Probe<'a> = 15 {
        /// Its number.
        id: u32,
        /// Its line.
        line: u32,
        /// Which statement it is: see [`crate::probe::Role`].
        word: &'a [u8],
        /// The class that holds it.
        class: &'a [u8],
        /// The method that holds it.
        method: &'a [u8],
        /// Its file.
        file: &'a [u8],
        /// What a put or a get reaches for, if that is known.
        variable: &'a [u8],
    }
    /// Says that this process is a place.
    Place<'a> = 59 {
        /// Which.
        number: u32,
        /// How many there are.
        count: u32,
        /// Whether the runtime tells of waits.
        tells_waits: bool,
        /// What the language calls it.
        noun: &'a [u8],
    }
    /// Defines a chain of calls, for all processes.
    Chain = 62 {
        /// Its name.
        hash: u64,
        /// The chain that it extends, or 0.
        caller: u64,
        /// The [`Probe`] that it adds.
        probe: u32,
    }
    /// The next piece of the text of a scope.
    Rules<'a> = 63 {
        /// Whether the program was instrumented with it. Otherwise `run` was given it.
        built_in: bool,
        /// The piece.
        text: &'a [u8],
    }
    /// The state of a tuning session. A later one with the same number replaces it.
    Tuning<'a> = 64 {
        /// Tells it from the process's others.
        number: u32,
        /// A region or a site that names it instead of `name`, or 0.
        label: u32,
        /// The counter of its objective.
        key: u32,
        /// Whether no search is under way.
        settled: bool,
        /// Whether it began with values from a history.
        remembered: bool,
        /// Whether the next three are in nanoseconds.
        is_timed: bool,
        /// The bits of what it has gained in all, or of NaN.
        net: u64,
        /// The same for twice the standard error of that.
        uncertainty: u64,
        /// The same for the time of all its trials.
        spent: u64,
        /// How many searches have begun.
        searches: u32,
        /// How many measurements they took.
        evaluations: u64,
        /// The bits of the objective of the program's own values, or of NaN.
        baseline: u64,
        /// The same for the chosen ones.
        achieved: u64,
        /// The same for a controller's set point.
        set_point: u64,
        /// Its name.
        name: &'a [u8],
        /// What tells it from others of that name.
        context: &'a [u8],
        /// How it searches.
        strategy: &'a [u8],
        /// As in the model's `Tuning`.
        goal: &'a [u8],
    }
    /// One of the knobs of the [`Tuning`] before it.
    Knob<'a> = 65 {
        /// That one's number.
        tuning: u32,
        /// The counter of its values.
        key: u32,
        /// The bits of the program's own value.
        start: u64,
        /// The bits of the chosen one.
        chosen: u64,
        /// Its name.
        name: &'a [u8],
        /// The names of its values, parted by zero bytes, or nothing.
        choices: &'a [u8],
    }
    /// One round trip to another host, to compare its clock with ours.
    Sounding<'a> = 66 {
        /// When the question left.
        sent: Ticks,
        /// When it was answered, on the other's clock.
        answered: Ticks,
        /// When the answer came.
        received: Ticks,
        /// The other's name.
        host: &'a [u8],
    }

    /// Defines a module for [`CallPath`]s and [`Global`]s.
    Binary<'a> = 111 {
        /// Tells it from the process's others.
        number: u32,
        /// Its file.
        path: &'a [u8],
        /// Its GNU build id, or empty.
        build_id: &'a [u8],
    }
    /// Defines the way to a call, for a [`Waited`] or a [`SiteOnPath`].
    CallPath<'a> = 112 {
        /// Tells it from the process's others.
        number: u32,
        /// The region of a [`Waited`], or 0.
        region: u32,
        /// A 64-bit word for each return address, the innermost first: a [`Binary`] or 0 in the upper
        /// [`CallPath::BINARY_BITS`] bits, and the address within that.
        frames: &'a [u8],
    }
    /// Defines a number that stands for a [`Site`] as reached along one [`CallPath`].
    SiteOnPath = 130 {
        /// Its number, which can be entered and left like a region's.
        id: u32,
        /// The site's.
        site: u32,
        /// The path's.
        path: u32,
    }
    /// Names a frame of Python's. Such frames follow a stack's native ones.
    Source<'a> = 140 {
        /// The word that stands for it: see [`Source::frame`].
        frame: u64,
        /// Its line.
        line: u32,
        /// Its function.
        function: &'a [u8],
        /// Its file.
        file: &'a [u8],
    }
    /// Defines the next stack in a stream of the drainer's samples. They count from 1.
    Callee = 141 {
        /// The stack beneath its innermost frame, or 0.
        caller: u32,
        /// That frame, as in a [`CallPath`].
        frame: u64,
    }
    /// A sample that the drainer took.
    OutsideSample = 142 {
        /// When it was read.
        time: Ticks,
        /// How many nanoseconds before that it was taken.
        age: u64,
        /// The nanoseconds of running that it stands for.
        weight: u64,
        /// As a [`Callee`] has defined it.
        stack: u32,
    }
    /// A stretch in which the thread could run and had no processor.
    Preempted = 144 {
        /// When it was read.
        time: Ticks,
        /// How many nanoseconds before that it ended.
        age: u64,
        /// Its nanoseconds.
        length: u64,
    }
    /// Says that each such stretch has been recorded, for a time.
    SwitchesSeen = 145 {
        /// From when.
        start: Ticks,
        /// Until when.
        end: Ticks,
    }
    /// Counts samples that were lost, or read too late.
    Missed = 143 {
        /// How many.
        count: u64,
    }
    /// Says that a lock or the like lies among a module's variables.
    Global = 113 {
        /// Where it is.
        address: u64,
        /// The same, as a frame of a [`CallPath`].
        place: u64,
    }
    /// Names a file that is read or written.
    File<'a> = 114 {
        /// Tells it from the process's others.
        number: u64,
        /// Its path.
        path: &'a [u8],
    }

    /// What the scheduler has counted for a thread since it was made. A thread says so in its own
    /// stream when it begins and ends. For one that does not end, the process or the drainer says so.
    ProcessorTime = 80 {
        /// When.
        time: Ticks,
        /// The thread's id.
        tid: u32,
        /// The nanoseconds for which it has run.
        running: u64,
        /// Those for which it was ready but had no processor, or 0 if that is not known.
        ready: u64,
    }

    // Beyond the end of a thread's stream, until its next record overwrites them.

    /// Something that the call in progress is blocked on.
    Blocked = 67 {
        /// When the call began.
        since: Ticks,
        /// The communicator's id.
        communicator: u64,
        /// The call.
        label: u32,
        /// The code of a model `Awaiting`, plus [`Blocked::ANY`].
        kind: u32,
        /// The other rank, or [`NO_RANK`].
        peer: i32,
        /// The tag, which is negative for any.
        tag: i32,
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
    /// Ends an open span that is not the latest with its label.
    LeaveEarlier = 110 {
        /// When.
        time: Ticks,
        /// As it was entered.
        label: u32,
        /// How many open spans with that label began later.
        later: u32,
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
    /// Says that the thread exists to run tasks, and whose teams it is in from now on. If its records
    /// end in a team's last barrier, it left that when the primary thread did.
    Worker = 90 {
        /// The stream of the teams' primary thread, or 0.
        primary: u32,
        /// Tells these teams from that thread's others. Their last barriers have [`Join::LAST`] plus
        /// this for their lower half.
        pool: u32,
    }
    /// Says how much of its [`ProcessorTime`] the thread has just spent starting or stopping MPI.
    SetupTime = 81 {
        /// The nanoseconds for which it ran or was ready to.
        awake: u64,
    }
    /// Says where the thread may run. A later one replaces it.
    Placement<'a> = 30 {
        /// The NUMA node that it is on, or -1.
        node: i32,
        /// A bit for each processor, the lowest first.
        cpus: &'a [u8],
    }
    /// One end of the link from a thread's creation to its start, or from its end to its join.
    ThreadLink = 31 {
        /// When.
        time: Ticks,
        /// Names the link.
        region: u32,
        /// Whether it is the link to the join.
        joins: bool,
        /// Whether this is the effect.
        arrives: bool,
        /// Tells the thread from the process's others. Ends with one id pair up in order.
        id: u64,
    }

    /// A call into the system that blocked the thread or moved data, or the total of several. In a
    /// postscript, the last may be one that has not returned.
    Waited = 115 {
        /// When it began.
        start: Ticks,
        /// When it returned, or 0.
        end: Ticks,
        /// The address of a lock or the like, the number of a [`File`], a key for a pipe, or 0.
        resource: u64,
        /// The bytes that it moved.
        bytes: u64,
        /// For how long it used a processor to move them.
        running: Ticks,
        /// The thread that ended it, as in a [`Waker`](crate::wakers::Waker), or 0.
        waker: u64,
        /// When that did.
        woke: Ticks,
        /// Its region.
        region: u32,
        /// Its [`CallPath`], or 0.
        path: u32,
        /// The code of a model `ResourceKind`, plus this type's constants.
        kind: u32,
        /// How many calls it stands for.
        calls: u32,
    }
    /// Says which of a runtime's locks the innermost span has waited for. That span ends next.
    Contended = 131 {
        /// When the wait began.
        start: Ticks,
        /// When the thread got the lock.
        end: Ticks,
        /// The lock's address, or one of this type's constants.
        lock: u64,
        /// When the last holder released it.
        released: Ticks,
        /// That thread's stream.
        holder: u32,
    }
    /// In a profile, adds to the time that the thread has slept within its spans.
    Slept = 117 {
        /// How long.
        length: Ticks,
    }
    /// Says who started the process.
    Born = 116 {
        /// When it was forked, or 0 if it began with a program of its own.
        forked: Ticks,
        /// As in a [`Waited`].
        waker: u64,
        /// The same.
        woke: Ticks,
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
    /// Says that a send or a receive is in a state that would shift later matches, were it never to
    /// finish. A [`Receive`] with the same `posted` takes over from one that holds a place.
    Unfinished = 100 {
        /// When it was posted.
        posted: Ticks,
        /// As in a [`Receive`].
        posted_until: Ticks,
        /// As in a [`Receive`].
        poster: u32,
        /// The communicator's id.
        communicator: u64,
        /// The other rank, or [`NO_RANK`] for any.
        peer: i32,
        /// The tag, which is negative for any.
        tag: i32,
        /// Whether it is a receive.
        received: bool,
        /// Whether it surely has its place on one channel. If not, the later matches on those that it
        /// may be on are ambiguous.
        holds_place: bool,
        /// Whether this takes back an earlier one that says the same. Any thread may write that.
        is_over: bool,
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

    // Tasks, in a thread's stream. `nest` says what they mean, and `brief` has their short forms.

    /// Creates a task. A thread's ids follow one another.
    TaskCreate = 40 {
        /// When.
        time: Ticks,
        /// The new task.
        id: u64,
        /// Its parent, or 0 for the task that the thread is in.
        parent: u64,
        /// A region or a site.
        label: u32,
        /// A set of this type's constants.
        flags: u32,
    }
    /// Begins or ends a run, or completes a task.
    TaskStep = 41 {
        /// When.
        time: Ticks,
        /// The task.
        id: u64,
        /// One of this type's constants.
        step: u32,
    }
    /// Says that a task's next run must wait until another task has ended.
    TaskDepend = 42 {
        /// When that became known.
        time: Ticks,
        /// The task that waits.
        id: u64,
        /// The other.
        input: u64,
    }
    /// Makes a task eligible.
    TaskWake = 43 {
        /// When.
        time: Ticks,
        /// The task.
        id: u64,
    }
    /// Gives a task another type.
    TaskType = 44 {
        /// When.
        time: Ticks,
        /// The task.
        id: u64,
        /// A region or a site.
        label: u32,
    }
    /// Opens a group in the task that the thread is in, or else in the thread.
    GroupBegin = 45 {
        /// When.
        time: Ticks,
    }
    /// Blocks the thread in a join.
    JoinBegin = 46 {
        /// When.
        time: Ticks,
        /// A region or a site.
        label: u32,
    }
    /// Says that tasks have been awaited.
    Join = 47 {
        /// When.
        time: Ticks,
        /// A task, one of this type's constants, or [`Join::TEAM`] plus a barrier's number.
        awaited: u64,
        /// Names a join that did not block. 0 ends the latest [`JoinBegin`].
        label: u32,
    }

    // Running statistics, in a stream of accumulators. They change in place until they are saved, and
    // hold only 64-bit words.

    /// Aligns what follows.
    Padding = 48 {}
    /// One thread as a whole.
    ThreadAccumulator = 49 {
        /// The time of its latest event.
        now: Ticks,
        /// The label of its latest open span plus 1, or 0.
        top: u64,
        /// How many events it had.
        events: u64,
        /// The depth of the deepest task that it created.
        max_depth: u64,
        /// Whether it ran a task.
        ran: u64,
        /// Whether it took part in a team's barrier.
        in_team: u64,
        /// As in its latest [`Worker`].
        primary: u64,
        /// The same.
        pool: u64,
        /// How often it named an unknown task.
        unknown: u64,
        /// How often it ended a run or a join that it was not in.
        unmatched: u64,
    }
    /// When the thread left the last barriers of a pool's teams.
    PoolAccumulator = 29 {
        /// As in a [`Worker`].
        pool: u64,
        /// The latest time.
        latest: Ticks,
        /// The time before, or 0.
        previous: Ticks,
    }
    /// The spans and instants of one label.
    SpanAccumulator = 50 {
        /// The label.
        label: u64,
        /// How many spans began.
        calls: u64,
        /// The time for which any was open, up to `since` if one is.
        inclusive: Ticks,
        /// The time for which one was the latest open span.
        exclusive: Ticks,
        /// The longest.
        longest: Ticks,
        /// How many are open.
        open: u64,
        /// Since when any has been.
        since: Ticks,
        /// How many instants there were.
        instants: u64,
    }
    /// The tasks of one label.
    TaskAccumulator = 51 {
        /// The label.
        label: u64,
        /// How many were created, less those that got another label. It may wrap.
        created: u64,
        /// How many were completed.
        completed: u64,
        /// How often one went on after it had stopped running.
        yields: u64,
        /// The time for which they ran.
        executing: Ticks,
        /// The time for which they were eligible.
        queued: Ticks,
    }
    /// An edge of the task graph by type.
    EdgeAccumulator = 52 {
        /// The code of a model `LinkKind`.
        kind: u64,
        /// The label of the cause.
        from: u64,
        /// The label of the effect.
        to: u64,
        /// How often. It may wrap, as in a [`TaskAccumulator`].
        count: u64,
    }
    /// The finite values of one counter. The fields after `samples` hold the bits of an `f64`.
    CountAccumulator = 53 {
        /// The counter's name.
        key: u64,
        /// How many there were.
        samples: u64,
        /// The least.
        min: u64,
        /// The greatest.
        max: u64,
        /// The latest.
        last: u64,
        /// Their sum.
        total: u64,
        /// The sum of their squared distances from their mean.
        squares: u64,
    }
    /// The messages received from one rank.
    MessageAccumulator = 54 {
        /// The rank.
        peer: u64,
        /// How many.
        count: u64,
        /// Their bytes.
        bytes: u64,
    }
    /// What a perf event counted while one label's span was the latest open one.
    MeterAccumulator = 55 {
        /// The label.
        label: u64,
        /// The event's place in [`crate::perf::EVENTS`].
        event: u64,
        /// The count.
        value: u64,
    }

    // Call stacks, in a thread's stream. Frames are 64-bit addresses, the innermost first.

    /// Where the thread was interrupted, followed by return addresses.
    Sample<'a> = 56 {
        /// When it was written.
        time: Ticks,
        /// How many nanoseconds before that it was taken.
        age: u64,
        /// The nanoseconds for which it has run since its last sample.
        weight: u64,
        /// How many samples since then could not be written.
        missed: u32,
        /// That of the latest [`Module`] when it was taken.
        generation: u32,
        /// The stack.
        frames: &'a [u8],
    }
    /// Gives the stack from which the thread sends, or creates tasks, teams and threads, from now on.
    Calling<'a> = 57 {
        /// From when.
        time: Ticks,
        /// Whether it is that of a call which sends.
        sends: bool,
        /// Of the frames.
        hash: u64,
        /// That of the latest [`Module`].
        generation: u32,
        /// Return addresses, or nothing if an earlier record with this hash has them.
        frames: &'a [u8],
    }
    /// A step in the life of a parallel region's team.
    Team = 58 {
        /// When.
        time: Ticks,
        /// Tells the team from the process's others.
        number: u64,
        /// One of this type's constants.
        step: u32,
    }

    // Activities, in a thread's stream. Each is also a task.

    /// What an activity does. A move or a wait lasts until the task's next run.
    ActivityStep = 60 {
        /// When.
        time: Ticks,
        /// The task.
        id: u64,
        /// One of this type's constants.
        step: u32,
        /// A [`Probe`], or for a birth the activity's number.
        label: u32,
        /// For a birth, a [`Chain`].
        chain: u64,
    }
    /// A part of what is copied for a task's latest birth, departure or return.
    Payload = 61 {
        /// When.
        time: Ticks,
        /// The task.
        id: u64,
        /// The variable's name, or 0.
        key: u32,
        /// The size.
        bytes: u64,
        /// The same for the same bytes, or 0.
        digest: u64,
    }

    // Devices. The first two are definitions.

    /// Defines a region that is a GPU's kernel.
    Kernel<'a> = 150 {
        /// Its number.
        id: u32,
        /// Its name, as the linker has it.
        symbol: &'a [u8],
    }
    /// Defines a stream of a GPU.
    DeviceStream = 151 {
        /// What a [`DeviceWork`] knows it by.
        id: u32,
        /// The device's number, or [`DeviceStream::HOST`].
        device: u32,
        /// The driver's number for it.
        number: u32,
    }
    /// Says that the call which the thread has just entered hands work to a device.
    Launched = 152 {
        /// Tells it from the process's other launches.
        correlation: u32,
    }
    /// A kernel or a copy that has ended. Any thread may write it, in any order.
    DeviceWork = 153 {
        /// When it began, on the monotonic clock.
        start: u64,
        /// Its nanoseconds.
        length: u64,
        /// What a copy moved.
        bytes: u64,
        /// A [`DeviceStream`].
        stream: u32,
        /// Its region.
        label: u32,
        /// That of its [`Launched`], or 0.
        correlation: u32,
    }
    /// Says that a launch's kernel takes part in a collective.
    DeviceCollective = 154 {
        /// That of the [`Launched`].
        correlation: u32,
        /// Stands for a communicator and a function, in all its members.
        series: u64,
        /// Its place in that series.
        sequence: u64,
        /// The size of this member's part.
        bytes: u64,
    }
    /// Says that a launch's kernel sends or receives.
    DeviceMessage = 155 {
        /// That of the [`Launched`].
        correlation: u32,
        /// The same in all its members.
        communicator: u64,
        /// The sender's rank in that.
        from: i32,
        /// The receiver's.
        to: i32,
        /// Whether this is the receiver.
        received: bool,
        /// Its size.
        bytes: u64,
    }
}

impl DeviceStream {
    /// Stands for no device: a row for the host's ranges that belong to no thread.
    pub const HOST: u32 = u32::MAX;
}
