//! Hot functions, wall-clock time and the functions along a thread.

use weftline_analysis::samples::{WallClock, sampled_stretches};
use weftline_analysis::{Filter, Summary};
use weftline_model::TrackId;
use weftline_store::{ALL_TIME, Alone, Trace};

use crate::summary;
use crate::text::{MS, trace};

/// The second rank is sampled at a quarter of the rate, and the third not at all.
const UNEVEN: &str = "
    rank 0
      ran 0..20 20 0
      sample 2 4 main/solve
      sample 6 4 main/solve/memcpy@libc.so.6
      sample 10 4 main/solve
      sample 14 4 main/GOMP_barrier@libgomp.so.1
    rank 1
      ran 0..20 16 4
      sample 10 20 main/refine
    rank 2
      ran 0..20 4 0";

/// Such as `solve 8/12`: own and inclusive milliseconds.
fn hot(summary: &Summary) -> String {
    let rows = summary.hot.functions.iter().flatten();
    Vec::from_iter(
        rows.map(|it| format!("{} {}/{}", it.name, it.self_ns / MS, it.inclusive_ns / MS)),
    )
    .join(", ")
}

#[test]
fn hot_functions_follow_weights_and_leave_out_idle_samples() {
    let all = summary(UNEVEN);
    assert_eq!(hot(&all), "refine 20/20, solve 8/12, memcpy 4/4, main 0/32");
    let sampled = all.hot.sampled.unwrap();
    assert_eq!((sampled.samples, sampled.work_ns / MS, sampled.idle_ns / MS), (5, 32, 4));
    // Rank 1's sample outweighs its work, which does nothing for the others.
    assert_eq!(sampled.coverage, Some((12.0 + 16.0 + 0.0) / (20.0 + 16.0 + 4.0)));
}

#[test]
fn hot_functions_are_of_the_selection() {
    let of = |filter| Summary::of(&trace(UNEVEN), &filter).unwrap();
    let first = of(Filter { processes: Some(vec![0..=0]), ..Filter::default() });
    assert_eq!(hot(&first), "solve 8/12, memcpy 4/4, main 0/12");
    assert_eq!(first.hot.sampled.unwrap().coverage, Some(12.0 / 20.0));
    let early = of(Filter { end: Some(4 * MS), ..Filter::default() });
    assert_eq!(hot(&early), "solve 4/4, main 0/4");
    assert_eq!(early.hot.sampled.unwrap().coverage, None);
    assert!(summary("rank 0\n 0..10 solve").hot.functions.is_none());
}

/// Each stack with its milliseconds, in the order of their text.
fn wall_clock(text: &str, filter: Filter) -> Vec<String> {
    let trace = trace(text);
    let time = WallClock::of(&trace, &filter.select(&trace).unwrap(), &Alone).unwrap().unwrap();
    let profile = time.profile(&trace).unwrap();
    let paths = profile.paths.iter().enumerate().filter(|(_, path)| path.2 > 0);
    let mut rows = Vec::from_iter(paths.map(|(place, path)| {
        let mut names = Vec::from_iter(profile.functions_of(place).map(|it| it.name.as_str()));
        names.reverse();
        format!("{} {}", names.join("/"), path.2 as f64 / MS as f64)
    }));
    rows.sort();
    rows
}

const MIXED: &str = "
    rank 0
      ran 0..100 30 5
      sample 5 10 main/solve
      sample 15 10 main/solve
      20..50 lock | lock-wait at:main/update
      sample 30 10 main/update/spin
      50..70 write | io at:main/save
      70..80 nap | sleep";

#[test]
fn wall_clock_time_has_each_moment_once() {
    assert_eq!(
        wall_clock(MIXED, Filter::default()),
        [
            "(no stack)/(no processor) 5",
            "(no stack)/(not accounted for) 5",
            "(no stack)/(running, not sampled) 10",
            "(no stack)/nap 10",
            "main/save/write 20",
            "main/solve 20",
            "main/update/lock 30",
        ]
    );
}

#[test]
fn a_range_clips_waits_and_claims_no_work_beyond_its_samples() {
    let range = Filter { start: Some(6 * MS), end: Some(40 * MS), ..Filter::default() };
    assert_eq!(
        wall_clock(MIXED, range),
        ["(no stack)/(not accounted for) 4", "main/solve 10", "main/update/lock 20"]
    );
}

#[test]
fn weights_that_hold_a_calls_time_too_are_scaled_to_the_work() {
    let text = "
        rank 0
          ran 0..40 40 0
          sample 5 30 main/solve
          sample 15 10 main/pack
          20..40 write | io at:main";
    assert_eq!(
        wall_clock(text, Filter::default()),
        ["main/pack 5", "main/solve 15", "main/write 20"]
    );
}

#[test]
fn a_threads_waits_join_its_samples_on_the_stack_that_made_it() {
    let text = "
        rank 0
        thread
          ran 0..30 10 0
          sample 5 10 _start/__libc_start_main_impl@libc.so.6/main/start_pool/consume/decode
          10..30 lock | lock-wait at:clone@libc.so.6/consume/take
        thread
          0..5 lock | lock-wait at:clone@libc.so.6/consume/take
          5..7 nap | sleep at:_start/__libc_start_main@libc.so.6/@libc.so.6/main
        worker
          ran 0..30 30 0
          0..10 task
          sample 5 10 main/body
          sample 15 10 spin";
    assert_eq!(
        wall_clock(text, Filter::default()),
        [
            "(no stack)/(worker with no task) 20",
            "main/body 10",
            "main/nap 2",
            "main/start_pool/consume/decode 10",
            "main/start_pool/consume/take/lock 25",
        ]
    );
}

/// Such as `0..4 solve 4`.
fn stretches(trace: &Trace, width: u64) -> Vec<String> {
    let found = sampled_stretches(trace, TrackId(0), &ALL_TIME, width).unwrap();
    Vec::from_iter(found.into_iter().map(|it| {
        let named = it.functions.iter().map(|(name, weight)| format!("{name} {}", weight / MS));
        format!("{}..{} {}", it.start / MS, it.end / MS, Vec::from_iter(named).join(", "))
    }))
}

#[test]
fn a_stretch_is_named_after_the_programs_own_code_and_a_gap_stays_blank() {
    let trace = trace(
        "rank 0
           ran 0..64 20 0
           sample 2 4 main/solve
           sample 6 4 main/solve/memcpy@libc.so.6
           sample 10 4 main/pack
           sample 14 4 main/GOMP_barrier@libgomp.so.1
           sample 50 4 main/pack
         thread
           sample 6 4 other",
    );
    assert_eq!(stretches(&trace, 1), ["0..8 solve 8", "8..12 pack 4", "48..52 pack 4"]);
    assert_eq!(stretches(&trace, 16 * MS), ["0..12 solve 8, pack 4", "48..52 pack 4"]);
}

#[test]
fn wide_columns_have_all_the_weight_and_about_its_shares() {
    // The many light samples would win a count.
    let lines = (0..80_000).map(|at| match (at < 40_000, at % 4) {
        (true, 0) => format!("sample {} 9 main/heavy\n", 5 + 3 * at),
        (true, _) => format!("sample {} 1 main/light\n", 5 + 3 * at),
        (false, _) => format!("sample {} 3 main/late\n", 5 + 3 * at),
    });
    let trace = trace(&format!("rank 0\n{}thread\nsample 9 5 other", String::from_iter(lines)));
    for width in [4_000 * MS, 20_000 * MS] {
        let found = sampled_stretches(&trace, TrackId(0), &ALL_TIME, width).unwrap();
        let weight = |name| -> u64 {
            found.iter().flat_map(|it| &it.functions).filter(|it| it.0 == name).map(|it| it.1).sum()
        };
        assert_eq!(
            [found[0].functions[0].0, found[found.len() - 1].functions[0].0],
            ["heavy", "late"]
        );
        let [heavy, light, late] = ["heavy", "light", "late"].map(weight);
        assert_eq!((heavy + light + late, weight("other")), (240_000 * MS, 0));
        let share = heavy as f64 / (heavy + light) as f64;
        assert!(
            (share - 0.75).abs() < 0.1 && late.abs_diff(120_000 * MS) < 1000 * MS,
            "{share} {late}"
        );
    }
    let mut read = 0;
    trace.scan_track_samples(TrackId(0), &ALL_TIME, 20_000 * MS, |_| read += 1).unwrap();
    assert!(read < 2000, "{read} samples were read for 12 columns");
}
