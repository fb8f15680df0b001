//! Each cause, with the gain that its fix has by arithmetic.

use crate::text::MS;
use crate::{explain, waits};

/// Such as `imbalance in solve gains 40`, in milliseconds.
pub fn findings(text: &str) -> Vec<String> {
    let say = |it: &weftline_analysis::Finding| {
        let bound = if it.gain_is_bound { "up to " } else { "" };
        format!(
            "{} in {} gains {bound}{}",
            it.cause,
            it.culprit.function,
            (it.gain_ns + MS / 2) / MS
        )
    };
    explain(text).findings.iter().map(say).collect()
}

/// Ranks that work for so long, and then meet.
pub fn ranks(loads: &[u64]) -> String {
    let end = loads.iter().max().unwrap() + 1;
    let rank =
        |(rank, load)| format!("rank {rank}\n 0..{load} solve\n {load}..{end} MPI_Barrier | all\n");
    loads.iter().enumerate().map(rank).collect()
}

#[test]
fn an_imbalance_is_spread_and_not_deleted() {
    assert_eq!(findings(&ranks(&[100, 20])), ["imbalance in solve gains 40"]);
    assert_eq!(findings(&ranks(&[100, 20, 20, 20])), ["imbalance in solve gains 60"]);
}

#[test]
fn all_slow_ranks_are_brought_down_to_the_mean() {
    assert_eq!(findings(&ranks(&[100, 98, 20, 22])), ["imbalance in solve gains 40"]);
}

#[test]
fn a_gain_of_under_a_twentieth_is_no_finding() {
    assert_eq!(findings(&ranks(&[230, 200])), ["imbalance in solve gains 15"]);
    assert_eq!(findings(&ranks(&[220, 200])), [""; 0]);
}

#[test]
fn spread_work_still_needs_cores() {
    let thread = |load, cores| {
        format!(
            "0..{load} solve\n {load}..101 gate | team-barrier team\n ran 0..101 {load} 0\n cores {cores}\n"
        )
    };
    let text = |cores| {
        "rank 0\n".to_owned() + &[100, 20, 20, 20].map(|load| thread(load, cores)).join("thread\n")
    };
    assert_eq!(findings(&text(4)), ["imbalance in solve gains 60"]);
    assert_eq!(findings(&text(2)), ["imbalance in solve gains 20"]);
}

#[test]
fn a_rank_that_had_no_processor_has_no_more_work() {
    let text = |ran| {
        format!(
            "rank 0\n 0..100 solve\n 100..101 MPI_Barrier | all\n ran 0..101 {ran}
             rank 1\n 0..60 solve\n 60..101 MPI_Barrier | all\n ran 0..101 101 0"
        )
    };
    assert_eq!(findings(&text("101 0")), ["imbalance in solve gains 20"]);
    assert_eq!(findings(&text("61 40")), [""; 0]);
}

#[test]
fn a_serial_section_follows_amdahls_law() {
    let others = |rank| format!("rank {rank}\n 0..91 MPI_Bcast | all\n 91..150 solve\n");
    let text = "rank 0\n 0..90 prepare\n 90..91 MPI_Bcast | all root\n 91..150 solve\n".to_owned();
    assert_eq!(findings(&(text + &others(1) + &others(2))), ["serial in prepare gains 60"]);
}

#[test]
fn ranks_that_take_turns_should_send_first() {
    let text = "
        rank 0
          0..100 update
          100..101 MPI_Send | to 1
          101..202 MPI_Barrier | all
        rank 1
          0..101 MPI_Recv | from 0
          101..201 update
          201..202 MPI_Barrier | all";
    assert_eq!(findings(text), ["ordering in update gains 100"]);
    assert_eq!(explain(text).findings[0].culprit.process, 0);
}

#[test]
fn sending_first_is_no_advice_for_the_slowest_rank() {
    let text = "
        rank 0
          0..100 solve
          100..101 MPI_Send | to 1
          101..120 finish
        rank 1
          0..20 solve
          20..101 MPI_Recv | from 0
          101..120 finish";
    assert_eq!(
        (findings(text), waits(text)),
        (vec!["imbalance in solve gains 40".into()], "late-sender 80".into())
    );
}

#[test]
fn a_locks_work_runs_outside_it() {
    let text = |cores| {
        format!(
            "rank 0
               0..60 update | lock-held
               ran 0..60 60 0
               cores {cores}
             thread
               0..60 acquire | lock-wait
               60..120 update | lock-held
               ran 0..120 60 0
               cores {cores}
             lock 0@60 1@60"
        )
    };
    assert_eq!(findings(&text(2)), ["lock in update gains 60"]);
    assert_eq!(findings(&text(1)), [""; 0]);
}

#[test]
fn waits_for_a_lock_count_though_they_have_no_holder() {
    let thread = "0..40 pthread_mutex_lock | system lock-wait at:main/count\n 40..100 update\n";
    assert_eq!(
        findings(&format!("rank 0\n {thread} thread\n {thread}")),
        ["lock in count gains 40"]
    );
}

#[test]
fn a_semaphore_is_a_lock_where_those_who_post_it_also_wait_for_it() {
    let waits_with = |first: &str| {
        waits(&format!(
            "process 0
               0..60 update
               60..120 sem_wait | system blocked at:{first}
               120..180 update
             thread
               0..60 sem_wait | system blocked at:worker/enter
               60..120 update
             signal 0@60 1@60
             signal 1@120 0@120"
        ))
    };
    assert_eq!(waits_with("worker/enter"), "lock-contention 120");
    assert_eq!(waits_with("main/enter"), "late-signal 120");
}

#[test]
fn a_loop_of_polls_is_one_wait_across_naps_but_not_across_work() {
    let waits_with = |between: &str| {
        let poll = |at| format!("{at}..{} MPI_Test\n {}..{} {between}\n", at + 1, at + 1, at + 10);
        let polls = String::from_iter((20..100).step_by(10).map(poll));
        waits(&format!(
            "rank 0\n 0..100 solve\n 100..101 MPI_Send | to 1
             rank 1\n 0..20 solve\n {polls} 100..101 MPI_Test | from 0"
        ))
    };
    assert_eq!(waits_with("usleep | system sleep"), "late-sender 80");
    assert_eq!(waits_with("update"), "");
    assert_eq!(waits_with("write | system io"), "");
}

#[test]
fn waiting_in_collective_io_is_no_io() {
    let text = ranks(&[100, 20])
        .replace("MPI_Barrier | all", "MPI_File_write_all\n 101..102 MPI_Barrier | all");
    assert_eq!(findings(&text), ["imbalance in solve gains 40"]);
}

#[test]
fn io_has_a_bound() {
    let text = "
        rank 0
          0..20 compute
          20..100 fsync | system io at:main/checkpoint
          100..101 MPI_Barrier | all
        rank 1
          0..50 compute
          50..101 MPI_Barrier | all";
    assert_eq!(findings(text), ["io in checkpoint gains up to 50"]);
}

#[test]
fn formatting_is_part_of_io() {
    let text = |other| {
        format!(
            "rank 0
               samples 0..40 main/save/snprintf@libc.so.6
               samples 40..90 main/{other}
               90..92 write | system io at:main/save
               samples 92..100 main/solve
               100..101 MPI_Barrier | all
               ran 0..101 99 0"
        )
    };
    // 42 ms, and two standard errors of 40 samples among 98.
    assert_eq!(findings(&text("save/solve")), ["io in save gains up to 52"]);
    assert_eq!(findings(&text("solve")), ["io in save gains up to 52"]);
}

#[test]
fn one_call_of_futex_is_a_lock_only_on_a_locks_path() {
    let text = |path| {
        let first = "0..1 futex | system blocked at:main/std::sys::Mutex::lock_contended";
        let thread =
            format!("{first}\n 1..41 futex | system blocked at:main/{path}\n 41..100 update\n");
        findings(&format!("rank 0\n {thread} thread\n {thread}"))
    };
    assert_eq!(text("std::sys::Mutex::lock_contended"), ["lock in main gains 41"]);
    assert_eq!(text("std::thread::park"), [""; 0]);
    assert_eq!(text("std::sync::mpmc::send/std::sys::Mutex::lock_contended"), [""; 0]);
}

#[test]
fn a_rank_that_stays_in_a_call_moves_data() {
    let text = "
        rank 0
          0..80 MPI_Send | to 1
          80..81 MPI_Barrier | all
        rank 1
          0..1 MPI_Recv | from 0
          1..81 MPI_Barrier | all";
    assert_eq!(findings(text), ["transfer in MPI_Send gains up to 79"]);
}

#[test]
fn ranks_that_spin_with_no_core_are_too_many() {
    let rank = |rank| {
        format!(
            "rank {rank}\n 0..30 solve\n 30..100 MPI_Barrier | all\n ran 0..100 50 50\n cores 2\n"
        )
    };
    // Each works for 30 ms with half a core, so two cores need 30 ms.
    assert_eq!(
        findings(&(0..4).map(rank).collect::<String>()),
        ["oversubscription in  gains up to 70"]
    );
}

const PHASES: &str = "
    process 0
      samples 0..200 main/read_input
      200..400 pthread_join | system join
      ran 0..400 200 0
      cores 4
    thread
      samples 200..400 work/solve
      ran 200..400 200 0
      cores 4
    thread
      samples 200..400 work/solve
      ran 200..400 200 0
      cores 4
    spawn 0@200 1@200
    spawn 0@200 2@200
    dependency 1@400 0@400
    dependency 2@400 0@400";

#[test]
fn work_before_the_threads_exist_is_serial() {
    assert_eq!(findings(PHASES), ["serial in read_input gains 100"]);
}

#[test]
fn a_program_with_one_thread_could_gain_up_to_its_cores() {
    let text = "process 0\n samples 0..400 main/solve\n 0..1 wait | system blocked\n ran 0..400 399 0\n cores 4";
    // Each quarter may take a tenth less.
    assert_eq!(findings(text), ["serial in solve gains up to 309"]);
    assert_eq!(findings(&text.replace("cores 4", "cores 1")), [""; 0]);
}

/// A pool of two, whose main thread only waits for it. The second worker has jobs until `end`.
fn pool(end: u64) -> String {
    format!(
        "process 0
           0..400 pthread_cond_wait | system blocked
           ran 0..400 0 0
           cores 4
         thread
           samples 0..400 work/job
           ran 0..400 400 0
           cores 4
         thread
           samples 0..{end} work/job
           {end}..400 pthread_cond_wait | system blocked
           ran 0..400 {end} 0
           cores 4"
    )
}

#[test]
fn threads_that_take_turns_are_one_finding() {
    let text = "
        process 0
          samples 0..250 main/prepare
          250..400 sem_wait | system blocked
          ran 0..400 250 0
          cores 2
        thread
          0..250 sem_wait | system blocked
          samples 250..400 sign
          ran 0..400 150 0
          cores 2";
    assert_eq!(findings(text), ["serial in prepare gains up to 220"]);
}

#[test]
fn a_thread_that_spins_or_polls_does_not_work() {
    for waiting in [
        "samples 0..400 work/tMPI_Event_wait\n ran 0..400 400 0",
        "samples 0..100 work/solve\n 100..400 usleep | system sleep\n ran 0..400 100 0",
    ] {
        let text = format!(
            "process 0\n samples 0..400 main/solve\n 400..401 pthread_join | system join\n ran 0..401 400 0\n cores 2\n thread\n {waiting}\n cores 2"
        );
        let gain = explain(&text).findings[0].gain_ns / MS;
        assert!(gain.abs_diff(if waiting.contains("usleep") { 150 } else { 200 }) <= 1, "{gain}");
    }
}

#[test]
fn a_pools_last_job_straggles() {
    assert_eq!(findings(&pool(100)), ["straggler in job gains 150"]);
}

#[test]
fn a_thread_that_only_waits_for_a_busy_pool_loses_nothing() {
    let explanation = explain(&pool(399));
    let efficiency = explanation.efficiency.unwrap();
    assert_eq!((explanation.findings.len(), efficiency.threads), (0, 2));
    assert!((efficiency.parallel - 799.0 / 800.0).abs() < 1e-6, "{efficiency:?}");
}
