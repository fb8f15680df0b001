//! A few lines of events, a question, and the answer that arithmetic gives.

mod findings;
mod functions;
mod loops;
mod samples;
mod text;
mod windows;

use text::{MS, trace};
use weftline_analysis::{Explainer, Explanation, Filter, Share, Summary};

fn explain(text: &str) -> Explanation {
    Explainer::of(&trace(text), &Filter::default()).unwrap().1
}

fn summary(text: &str) -> Summary {
    Summary::of(&trace(text), &Filter::default()).unwrap()
}

/// Such as `late-sender 90`, in milliseconds.
fn shares(shares: &[Share]) -> String {
    Vec::from_iter(shares.iter().map(|it| format!("{} {}", it.name, it.ns / MS))).join(", ")
}

fn waits(text: &str) -> String {
    shares(&explain(text).waits)
}

fn what_if(text: &str, region: &str, factor: f64) -> u64 {
    let trace = trace(text);
    let (explainer, _) = Explainer::of(&trace, &Filter::default()).unwrap();
    explainer.what_if(&trace, &[(region.into(), factor)]).unwrap() / MS
}

const LATE_SENDER: &str = "
    rank 0
      0..100 solve
      100..101 MPI_Send | to 1
    rank 1
      0..10 prepare
      10..102 MPI_Recv | from 0
      102..120 finish";

#[test]
fn a_receive_waits_until_its_send_begins() {
    assert_eq!(waits(LATE_SENDER), "late-sender 90");
}

#[test]
fn the_critical_path_follows_the_message() {
    assert_eq!(
        shares(&explain(LATE_SENDER).critical_path.regions),
        "solve 100, finish 18, MPI_Recv 2"
    );
}

#[test]
fn a_gain_ends_where_another_path_is_longest() {
    assert_eq!([0.5, 0.0].map(|factor| what_if(LATE_SENDER, "solve", factor)), [70, 30]);
    assert_eq!(what_if(LATE_SENDER, "prepare", 0.0), 120);
}

#[test]
fn a_collectives_role_says_who_waits_for_whom() {
    let text = "
        rank 0
          0..10 work
          10..60 CALL | all
        rank 1
          0..30 work
          30..60 CALL | all root
        rank 2
          0..50 work
          50..60 CALL | all";
    for (call, expected) in [
        ("MPI_Allreduce", "wait-at-all-to-all 60"),
        ("MPI_Barrier", "wait-at-barrier 60"),
        ("MPI_Bcast", "late-broadcast 20"),
    ] {
        assert_eq!(waits(&text.replace("CALL", call)), expected);
    }
}

#[test]
fn a_role_counts_and_a_name_does_not() {
    let text = "
        rank 0
          0..100 work
          100..101 gate | team-barrier team
        thread
          0..20 work
          20..101 gate | team-barrier team";
    assert_eq!(waits(text), "team-barrier 80");
    assert_eq!(summary("rank 0\n 0..10 my barrier\n 10..20 MPI_Barrier | compute").idle_ns, 0);
}

#[test]
fn a_worker_that_ends_with_its_nested_team_holds_nobody_back() {
    let text = "
        rank 0
          0..402 outer | parallel
          0..100 light
          100..402 gate | team-barrier team
        worker
          0..402 outer | parallel
          0..401 inner | parallel
          0..100 light
          100..400 inner gate | team-barrier team
          401..402 gate | team-barrier team
        worker
          0..401 inner | parallel
          0..398 heavy
          398..400 inner gate | team-barrier team
        dependency 2@401 1@401";
    assert_eq!(what_if(text, "heavy", 0.5), 402 - 199);
}

#[test]
fn a_lock_leads_to_its_holder() {
    let text = "
        rank 0
          0..60 update | lock-held
        thread
          0..10 work
          10..60 acquire | lock-wait
          60..70 update | lock-held
        lock 0@60 1@60";
    assert_eq!((waits(text), what_if(text, "update", 0.5)), ("lock-contention 50".into(), 35));
}

#[test]
fn an_empty_stretch_means_what_its_tracks_kind_says() {
    for (kind, idle) in [("thread", 0), ("worker", 80), ("stream", 80)] {
        let all = summary(&format!("rank 0\n 0..100 main\n {kind}\n 0..10 work\n 90..100 work"));
        assert_eq!(all.per_thread[1].idle_ns / MS, idle, "{kind}");
    }
}

#[test]
fn a_device_is_busy_while_any_of_its_streams_is() {
    let all = summary(
        "rank 0
           0..100 main
         stream
           10..30 kernel
         stream
           20..40 kernel
           90..95 upload | copy",
    );
    let [device] = &all.devices[..] else { panic!("{:?}", all.devices) };
    assert_eq!((device.busy_ns / MS, device.idle_ns / MS, device.kernels), (35, 65, 2));
    assert_eq!((all.threads, device.copied_bytes), (1, None));
}
