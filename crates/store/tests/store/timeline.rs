use std::collections::BTreeMap;

use proptest::prelude::*;
use weftline_model::{Instant, Span, Time, TrackId};
use weftline_store::{ALL_TIME, Activity, MAX_LANES, TILE_PIXELS, Trace};

use crate::{Random, collect, region, reopen, writer};

const TRACK: TrackId = TrackId(0);
/// Two regions share a name.
const NAMES: [&str; 5] = ["a", "b", "c", "a", "d"];

/// A track, and the spans and instants that went into it. Label, region and index into `NAMES`
/// are the same number.
struct Case {
    trace: Trace,
    /// In the order that they began.
    spans: Vec<Span>,
    instants: Vec<Instant>,
    end: Time,
}

fn case(seed: u64, steps: usize, offset: Time) -> Case {
    let (mut random, mut writer) = (Random(seed), writer(&[offset]));
    let tags: Vec<_> = (0..)
        .zip(NAMES)
        .map(|(line, name)| writer.definitions.tag(region(name, line), None))
        .collect();
    let mut track = writer.track(TRACK);
    let (mut spans, mut instants, mut open) = (Vec::<Span>::new(), Vec::new(), Vec::<usize>::new());
    let mut now = 0;
    for _ in 0..steps {
        now += random.gap();
        let (tag, time) = (tags[random.below(5) as usize], now + offset);
        if random.below(20) == 0 {
            track.instant(tag, now, &[]).unwrap();
            instants.push(Instant { track: TRACK, label: tag.label, time, arguments: vec![] });
        } else if open.len() < 2 + random.below(5) as usize {
            let lane =
                (0..).find(|&lane| open.iter().all(|&other| spans[other].lane != lane)).unwrap();
            assert!(track.enter(tag, now).unwrap());
            open.push(spans.len());
            let (label, arguments) = (tag.label, vec![]);
            spans.push(Span {
                track: TRACK,
                label,
                start: time,
                end: 0,
                lane,
                finished: false,
                resumed: false,
                task: None,
                arguments,
            });
        } else {
            // Some spans overlap without nesting, and the first stays open to the end.
            let index = if random.below(50) == 0 { 1 } else { open.len() - 1 };
            track.leave(index, now).unwrap();
            let span = &mut spans[open.remove(index)];
            (span.end, span.finished) = (time, true);
        }
    }
    let written = track.finish(now).unwrap();
    open.into_iter().for_each(|index| spans[index].end = now + offset);
    writer.add_track(written);
    Case { trace: reopen(writer), spans, instants, end: now + offset }
}

fn overlap(span: &Span, from: Time, to: Time) -> u64 {
    span.end.min(to).saturating_sub(span.start.max(from))
}

fn cases() -> impl Strategy<Value = (u64, usize, Time)> {
    (any::<u64>(), prop_oneof![1..50usize, 2000..40_000usize], prop_oneof![Just(0), 1..10_000u64])
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn a_scan_finds_whole_spans((seed, steps, offset) in cases(), a in 0.0..1.0, length in 0.0..0.3) {
        let Case { trace, spans, instants, end } = case(seed, steps, offset);
        let part = (a * end as f64) as Time..=((a + length) * end as f64) as Time;
        for interval in [part, ALL_TIME] {
            let found = collect(|visit| trace.scan_track(TRACK, interval.clone(), visit)).unwrap();
            let spans = spans.iter().filter(|span| span.start <= *interval.end() && span.end >= *interval.start());
            let instants = instants.iter().filter(|instant| interval.contains(&instant.time));
            let expected = spans.cloned().map(Activity::Span).chain(instants.cloned().map(Activity::Instant));
            let sorted = |mut all: Vec<Activity>| {
                all.sort_by_key(|activity| match activity {
                    Activity::Span(span) => (span.start, span.end, span.lane + 1, span.label, span.finished),
                    Activity::Instant(instant) => (instant.time, 0, 0, instant.label, false),
                });
                all
            };
            prop_assert_eq!(sorted(found), sorted(expected.collect()));
        }
    }

    #[test]
    fn a_profile_is_exact((seed, steps, offset) in cases(), a in -0.2..1.0, length in 0.0..1.2) {
        let Case { trace, spans, instants, end } = case(seed, steps, offset);
        let (from, to) = ((a * end as f64) as Time, ((a + length) * end as f64) as Time);
        // By name: calls, inclusive and exclusive.
        let mut expected: BTreeMap<&str, [u64; 3]> = NAMES.map(|name| (name, [0; 3])).into();
        let mut edges: Vec<_> = spans.iter().enumerate().flat_map(|(index, span)| [(span.start, index, false), (span.end, index, true)]).collect();
        edges.sort_unstable();
        let (mut open, mut last) = (BTreeMap::<usize, &str>::new(), 0);
        for (time, index, ends) in edges {
            let passed = time.min(to).saturating_sub(last.max(from));
            for (name, totals) in &mut expected {
                totals[1] += passed * u64::from(open.values().any(|other| other == name));
                totals[2] += passed * u64::from(open.values().last() == Some(name));
            }
            let name = NAMES[spans[index].label.index()];
            if ends {
                open.remove(&index);
            } else {
                open.insert(index, name);
                expected.get_mut(name).unwrap()[0] += u64::from((from..=to).contains(&time));
            }
            last = time;
        }

        let profile = trace.profile(TRACK, from..=to).unwrap();
        let mut found: BTreeMap<&str, [u64; 3]> = NAMES.map(|name| (name, [0; 3])).into();
        for (region, totals) in &profile.regions {
            let row = found.get_mut(NAMES[region.index()]).unwrap();
            *row = [row[0] + totals.calls, row[1] + totals.inclusive, row[2] + totals.exclusive];
        }
        prop_assert_eq!(found, expected);
        let times = spans.iter().flat_map(|span| [Some(span.start), span.finished.then_some(span.end)]).flatten();
        let times = times.chain(instants.iter().map(|instant| instant.time));
        prop_assert_eq!(profile.events, times.filter(|time| (from..=to).contains(time)).count() as u64);
    }

    #[test]
    fn a_tile_shows_the_true_mix((seed, steps, offset) in cases(), level in 0..24u8, place in 0.0..1.0) {
        let Case { trace, spans, instants, end } = case(seed, steps, offset);
        let (pixel, width) = (1 << level, u64::from(TILE_PIXELS) << level);
        let index = (place * end as f64) as Time / width;
        let tile = trace.tile(TRACK, level, index).unwrap();
        let (left, right) = (index * width, (index + 1) * width);
        prop_assert!(tile.bars.len() + tile.cells.len() <= 7 * 256 * (NAMES.len() + 1));

        // Time may be drawn up to two pixels from where it was spent, and is rounded down. That
        // takes a leaf of two pixels at most, which at low levels only the track's last can be.
        let exact = level == 0 || (level < 12 && right + 2 * pixel < end);
        let (blur, rounding) = if exact { (0, 0) } else { (2 * pixel, 256) };
        for (lane, region) in (0..7).flat_map(|lane| (0..NAMES.len()).map(move |region| (lane, region))) {
            let own: Vec<_> = spans.iter().filter(|span| (span.lane, span.label.index()) == (lane, region) && overlap(span, left.saturating_sub(blur), right + blur) > 0).collect();
            let truth = |from, to| own.iter().map(|span| overlap(span, from, to)).sum::<u64>();
            for pixels in (0..TILE_PIXELS).step_by(32).map(|first| first..first + 32) {
                let (from, to) = (left + u64::from(pixels.start) * pixel, left + u64::from(pixels.end) * pixel);
                let bars = tile.bars.iter().filter(|bar| (bar.lane, bar.region.index()) == (lane, region));
                let cells = tile.cells.iter().filter(|cell| (cell.lane, cell.region.index()) == (lane, region) && pixels.contains(&cell.pixel));
                let drawn = bars.map(|bar| bar.end.min(to).saturating_sub(bar.start.max(from))).chain(cells.map(|cell| cell.time)).sum::<u64>();
                prop_assert!(drawn <= truth(from.saturating_sub(blur), to + blur));
                prop_assert!(drawn + rounding >= truth(from + blur, to - blur));
            }
        }
        for span in spans.iter().filter(|span| overlap(span, left, right) >= pixel + 2 * blur) {
            let (start, end) = (span.start.max(left), span.end.min(right));
            let fits = |bar: &&weftline_store::Bar| bar.lane == span.lane && bar.start.abs_diff(start) <= blur && bar.end.abs_diff(end) <= blur;
            prop_assert_eq!(tile.bars.iter().find(fits).map(|bar| bar.region.index()), Some(span.label.index()));
        }
        let between = |from, to| instants.iter().filter(|instant| (from..to).contains(&instant.time)).count() as u64;
        let marked: u64 = tile.marks.iter().map(|mark| mark.count).sum();
        prop_assert!((between(left + blur, right)..=between(left, right + blur)).contains(&marked));
    }

    #[test]
    fn a_click_finds_its_span((seed, steps, offset) in cases(), which: prop::sample::Index) {
        let Case { trace, mut spans, .. } = case(seed, steps, offset);
        spans.retain(|span| span.end - span.start >= 2);
        prop_assume!(!spans.is_empty());
        let span = which.get(&spans);
        let found = trace.span_at(TRACK, span.lane, span.start.midpoint(span.end), 0).unwrap();
        prop_assert_eq!(found.as_ref(), Some(span));
    }
}

#[test]
fn spans_beyond_the_lanes_are_refused() {
    let mut writer = writer(&[0]);
    let tag = writer.definitions.tag(region("deep", 0), None);
    let mut track = writer.track(TRACK);
    let entered =
        (0..u64::from(MAX_LANES) + 5).filter(|&time| track.enter(tag, time).unwrap()).count();
    assert_eq!(entered, MAX_LANES as usize);
    let written = track.finish(1 << 20).unwrap();
    writer.add_track(written);
    let totals = reopen(writer).profile(TRACK, ALL_TIME).unwrap().regions[&tag.region];
    assert_eq!(
        (totals.calls, totals.inclusive, totals.exclusive),
        (MAX_LANES.into(), 1 << 20, 1 << 20)
    );
}
