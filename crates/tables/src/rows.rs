//! The columns of each table. Their names follow `weftline dump`, and are released: add new ones
//! at the end.

use arrow_schema::Field;
use weftline_model::{TaskId, Time};
use weftline_store::Result;

use crate::batch::Column;
use crate::cell::{Arguments, Cell, Row, Unsigned, rows};

rows! {
    struct SpanRow<'a, 'b> {
        name: &'a str,
        category: &'a str,
        process: u32,
        world: Option<u32>,
        thread: u32,
        start_ns: Time,
        end_ns: Time,
        duration_ns: u64,
        lane: u32,
        finished: bool,
        resumed: bool,
        task: Option<TaskId>,
        function: Option<&'a str>,
        file: Option<&'a str>,
        line: Option<u32>,
        arguments: Option<Arguments<'b>>,
    }

    struct InstantRow<'a, 'b> {
        name: &'a str,
        process: u32,
        world: Option<u32>,
        thread: u32,
        time_ns: Time,
        function: Option<&'a str>,
        file: Option<&'a str>,
        line: Option<u32>,
        arguments: Option<Arguments<'b>>,
    }

    /// Its place is where it was created.
    struct TaskRow<'a> {
        id: TaskId,
        name: &'a str,
        parent: Option<TaskId>,
        depth: u32,
        scope: Option<Unsigned>,
        process: u32,
        world: Option<u32>,
        thread: u32,
        created_ns: Time,
        start_ns: Option<Time>,
        end_ns: Option<Time>,
        completed: bool,
        runs: u64,
        executing_ns: u64,
        eligible_ns: u64,
        waiting_ns: u64,
        function: Option<&'a str>,
        file: Option<&'a str>,
        line: Option<u32>,
    }

    /// The missing end of an unmatched link has its process, where that is known, and no more.
    struct LinkRow<'a> {
        kind: &'a str,
        name: Option<&'a str>,
        from_process: Option<u32>,
        from_world: Option<u32>,
        from_thread: Option<u32>,
        from_time_ns: Option<Time>,
        to_process: Option<u32>,
        to_world: Option<u32>,
        to_thread: Option<u32>,
        to_time_ns: Option<Time>,
        bytes: Unsigned,
        tag: Option<Unsigned>,
        communicator: Option<u32>,
        posted_ns: Option<Time>,
        released_ns: Option<Time>,
        matched: bool,
        ambiguous: bool,
        from_task: Option<TaskId>,
        to_task: Option<TaskId>,
    }

    /// One member of a sync. The members of one share an `id`.
    struct MemberRow<'a> {
        id: u64,
        kind: &'a str,
        name: &'a str,
        communicator: Option<u32>,
        root: Option<u32>,
        scope: Option<Unsigned>,
        process: u32,
        world: Option<u32>,
        thread: u32,
        arrived_ns: Time,
        left_ns: Time,
        sent_bytes: Unsigned,
        received_bytes: Unsigned,
    }

    #[derive(serde::Serialize)]
    struct CounterRow<'a> {
        name: &'a str,
        unit: &'a str,
        process: u32,
        world: Option<u32>,
        time_ns: Time,
        value: f64,
    }

    /// The spans of one name on one thread.
    struct ProfileRow<'a> {
        name: &'a str,
        category: &'a str,
        waits: bool,
        process: u32,
        world: Option<u32>,
        thread: u32,
        calls: Option<u64>,
        inclusive_ns: u64,
        exclusive_ns: u64,
        longest_ns: Option<u64>,
    }

    struct ThreadRow<'a> {
        process: u32,
        world: Option<u32>,
        thread: u32,
        name: &'a str,
        kind: &'a str,
        tid: u32,
        start_ns: Time,
        end_ns: Time,
        process_name: &'a str,
        pid: u32,
        host: &'a str,
    }
}
