//! Creation and join as links.

use serde_json::{Value, json};

use crate::built;
use crate::support::{Recorded, frames, line_of, region, succeed};

const SOURCE: &str = "pthreads.c";

/// The links of a kind that have both ends in one process.
fn links<'a>(trace: &'a Recorded, kind: &str) -> Vec<&'a Value> {
    let is_whole = |link: &&Value| {
        link["kind"] == kind
            && !link["from"].is_null()
            && link["to"]["process"] == link["from"]["process"]
    };
    trace.all("link").into_iter().filter(is_whole).collect()
}

/// Asserts how many threads were created and joined, each from where it began.
#[track_caller]
fn assert_linked(trace: &Recorded, created: usize, joined: usize) {
    let (spawns, joins) = (links(trace, "spawn"), links(trace, "dependency"));
    assert_eq!([spawns.len(), joins.len()], [created, joined]);
    for link in spawns.iter().chain(&joins) {
        assert!(link["from"]["time_ns"].as_u64() <= link["to"]["time_ns"].as_u64(), "{link}");
    }
    for join in joins {
        let spawn = spawns.iter().find(|spawn| spawn["to"]["thread"] == join["from"]["thread"]);
        assert_eq!(spawn.unwrap()["from"]["thread"], join["to"]["thread"]);
    }
    assert!(trace.all("span").iter().all(|span| span["finished"] == true));
    assert_eq!(
        [&trace.summary["complete"], &trace.summary["warnings"]],
        [&json!(true), &json!([])]
    );
}

#[test]
fn a_plain_program_shows_its_threads_and_their_joins() {
    let sandbox = built("gcc", SOURCE, &[]);
    let trace = sandbox.record(&["sh", "-c", "./app; true"]);
    assert_linked(&trace, 3, 3);
    assert_eq!([&trace.summary["processes"], &trace.summary["threads"]], [1, 4]);
    let line = line_of("threads/pthreads.c", "/* the join");
    let lines: Vec<_> =
        trace.named("span", "pthread_join").iter().map(|it| &it["site"]["line"]).collect();
    assert_eq!(lines, [line; 3]);
    for join in trace.named("span", "pthread_join") {
        assert_eq!(frames(join, "function")[..3], ["expect", "plain", "main"]);
    }

    succeed(&mut sandbox.weftline(&["run", "--profile", "-o", "t.weft", "./app"]));
    let profile = sandbox.summary(&["t.weft"]);
    let joins = region(&profile, "pthread_join");
    assert_eq!(
        [&profile["threads"], &joins["calls"], &joins["waits"]],
        [&json!(4), &json!(3), &json!(true)]
    );
}

#[test]
fn threads_may_exit_be_cancelled_or_be_detached() {
    let trace = built("gcc", SOURCE, &[]).record(&["./app", "endings"]);
    assert_linked(&trace, 6, 5);
    // The detached thread's handle is used again, and its end must not pass for the later one's.
    let mut spawns = links(&trace, "spawn");
    spawns.sort_by_key(|spawn| spawn["from"]["time_ns"].as_u64());
    let detached = &spawns[0]["to"]["thread"];
    assert!(links(&trace, "dependency").iter().all(|join| &join["from"]["thread"] != detached));
}

#[test]
fn a_forked_child_links_its_own_threads() {
    let trace = built("gcc", SOURCE, &[]).record(&["./app", "forks"]);
    assert_linked(&trace, 6, 6);
    assert_eq!([&trace.summary["processes"], &trace.summary["threads"]], [2, 8]);
}

#[test]
fn sanitizers_keep_working() {
    for (flags, linked) in [
        (&["-fsanitize=address"][..], 3),
        // We stand aside for these.
        (&["-fsanitize=thread"], 0),
        (&["-fsanitize=address", "-static-libasan"], 0),
        (&["-fsanitize=thread", "-static-libtsan"], 0),
    ] {
        let sandbox = built("gcc", SOURCE, flags);
        // Older sanitizers fail at random where addresses are randomised widely.
        let trace = sandbox.record(&["setarch", "-R", "./app"]);
        assert_eq!(links(&trace, "dependency").len(), linked, "{flags:?}");
    }
}
