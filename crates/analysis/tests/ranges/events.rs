use std::collections::BTreeMap;

use proptest::prelude::*;
use weftline_analysis::{Binning, Events, LitMessages, LitTrack, key_of};
use weftline_model::*;
use weftline_store::*;

use crate::case::{BUSY, CASES, Case, NAMES, ranges};

fn windows() -> impl Strategy<Value = Interval> {
    let values =
        || (0..22u32, 0.0..1.0f64).prop_map(|(bits, part)| (f64::from(1 << bits) * part) as u64);
    let edges = (0..300usize, 1..60usize).prop_map(|(low, more)| {
        LogHistogram::floor(low) as u64..=LogHistogram::floor(low + more) as u64 - 1
    });
    prop_oneof![
        Just(ALL_TIME),
        values().prop_map(|low| low..=u64::MAX),
        (values(), values()).prop_map(|(a, b)| a.min(b)..=a.max(b)),
        edges.prop_filter("it is empty", |window| !window.is_empty()),
    ]
}

fn filters() -> impl Strategy<Value = MessageFilter> {
    let sizes = prop_oneof![3 => Just(ALL_TIME), 1 => Just(8..=1023), 1 => Just(950..=1400)];
    let communicators = prop::option::weighted(0.2, (0..2u32).prop_map(CommunicatorId));
    (communicators, prop::option::weighted(0.3, 0..3u64), sizes)
        .prop_map(|(communicator, tag, sizes)| MessageFilter { communicator, tag, sizes })
}

fn span_queries() -> impl Strategy<Value = (usize, SpanQuery)> {
    let regions = prop_oneof![
        prop::collection::vec(any::<bool>(), NAMES.len()),
        Just(NAMES.map(|it| it == "rare").to_vec())
    ];
    (ranges(), regions, windows(), any::<bool>()).prop_map(
        |((case, ends), regions, lengths, instants)| {
            (case, SpanQuery { regions, ends, lengths, instants })
        },
    )
}

fn message_queries() -> impl Strategy<Value = (usize, MessageQuery)> {
    let measures = prop::sample::select(vec![Measure::Size, Measure::Latency, Measure::Bandwidth]);
    let pairs = prop::option::weighted(
        0.2,
        (0..BUSY, 0..BUSY).prop_map(|(a, b)| (ProcessId(a), ProcessId(b))),
    );
    (ranges(), filters(), measures, windows(), pairs).prop_map(
        |((case, starts), filter, measure, values, pair)| {
            (case, MessageQuery { filter, starts, measure, values, pair })
        },
    )
}

fn queries() -> impl Strategy<Value = (usize, Events)> {
    let tracks = || (0..BUSY).map(TrackId).collect();
    prop_oneof![
        span_queries().prop_map(move |(case, query)| (case, Events::Spans(tracks(), query))),
        message_queries().prop_map(|(case, query)| (case, Events::Messages(query))),
    ]
}

/// With their values, by looking at every event.
fn matches(case: &Case, events: &Events) -> Vec<(u64, Event)> {
    let span = |query: &SpanQuery, event: &Event| {
        let Event::Span { lane, region, start, end, .. } = *event else { return None };
        let wanted = query.regions[region.index()] && (lane.is_some() || query.instants);
        (wanted && query.ends.contains(&end) && query.lengths.contains(&(end - start)))
            .then_some((end - start, *event))
    };
    let message = |MessageQuery { filter, starts, measure, values, pair }: &MessageQuery,
                   link: &Link| {
        let (from, to) = (link.from?, link.to?);
        let latency = to.time.saturating_sub(from.time);
        let value = match measure {
            Measure::Size => link.bytes,
            Measure::Latency => latency,
            Measure::Bandwidth => (link.bytes * 1_000_000_000).checked_div(latency)?,
        };
        let passes = link.kind == LinkKind::Message
            && filter.communicator.or(link.communicator) == link.communicator
            && filter.tag.or(link.tag) == link.tag
            && filter.sizes.contains(&link.bytes)
            && pair.is_none_or(|pair| (pair.0.0, pair.1.0) == (from.track.0, to.track.0));
        (passes && starts.contains(&from.time.min(to.time)) && values.contains(&value))
            .then_some((value, Event::Message(*link)))
    };
    match events {
        Events::Spans(_, query) => case.spans.iter().filter_map(|it| span(query, it)).collect(),
        Events::Messages(query) => case.links.iter().filter_map(|it| message(query, it)).collect(),
    }
}

fn with_all_values(events: &Events) -> Events {
    match events.clone() {
        Events::Spans(tracks, query) => {
            Events::Spans(tracks, SpanQuery { lengths: ALL_TIME, ..query })
        }
        Events::Messages(query) => Events::Messages(MessageQuery { values: ALL_TIME, ..query }),
    }
}

/// Counts what a search decodes.
struct Miser(u64);

impl Seeker for Miser {
    fn takes(&mut self, stretch: &Stretch) -> bool {
        stretch.values.is_some()
    }

    fn found(&mut self, _: Time, _: u64, _: impl FnOnce() -> Event) {
        self.0 += 1;
    }
}

#[test]
fn a_whole_trace_is_counted_with_hardly_an_event_decoded() {
    for Case { trace, .. } in &*CASES {
        let regions = vec![true; NAMES.len()];
        let mut miser = Miser(0);
        let spans = SpanQuery { regions, ends: ALL_TIME, lengths: ALL_TIME, instants: false };
        trace.search_spans(TrackId(0), &spans, &mut miser).unwrap();
        for tag in [None, Some(1)] {
            let filter = MessageFilter { tag, ..MessageFilter::ALL };
            let messages = MessageQuery {
                filter,
                starts: ALL_TIME,
                measure: Measure::Size,
                values: ALL_TIME,
                pair: None,
            };
            trace.search_messages(&messages, &mut miser).unwrap();
        }
        // Each search may meet a last node that is too small for an index of its own.
        assert!(miser.0 < 2 * 4096, "{}", miser.0);
    }
}

#[test]
fn too_many_values_to_read_are_binned_by_bucket() {
    let (case, regions) = (&CASES[0], vec![true; NAMES.len()]);
    let events = Events::Spans(
        (0..BUSY).map(TrackId).collect(),
        SpanQuery { regions, ends: ALL_TIME, lengths: ALL_TIME, instants: false },
    );
    for is_logarithmic in [false, true] {
        assert!(check_histogram(case, &events, Binning { bins: 40, is_logarithmic }));
    }
}

/// Returns whether it was coarse.
fn check_histogram(case: &Case, events: &Events, binning: Binning) -> bool {
    let found = events.histogram(&case.trace, binning).unwrap();
    let mut all: Vec<u64> = matches(case, &with_all_values(events)).iter().map(|it| it.0).collect();
    all.sort_unstable();
    let between = |low: u64, end: u64| {
        (all.partition_point(|it| *it < end) - all.partition_point(|it| *it < low)) as u64
    };
    assert_eq!(
        found.counts,
        Vec::from_iter(found.edges.windows(2).map(|it| between(it[0], it[1])))
    );
    assert!(found.counts.len() <= binning.bins && found.edges.is_sorted_by(|a, b| a < b));
    let (total, asked) = (found.counts.iter().sum::<u64>(), matches(case, events).len() as u64);
    assert!(total == asked || (found.is_coarse && total > asked));
    for (tail, percent) in found.tails.iter().zip([1, 5, 5, 1]) {
        let (low, high) = tail.values.clone().into_inner();
        assert_eq!(tail.count, between(low, high + 1));
        assert!(tail.count * 100 >= total * percent);
    }
    if let [bottom, .., top] = &found.tails[..] {
        assert_eq!(
            [*bottom.values.start(), top.values.end() + 1],
            [found.edges[0], found.edges[found.counts.len()]]
        );
        // Without its innermost value, or bucket, it would be too small.
        let innermost = if found.is_coarse {
            LogHistogram::values_of(LogHistogram::bucket_of(*top.values.start()))
        } else {
            0..=*top.values.start()
        };
        assert!(between(innermost.end() + 1, top.values.end() + 1) * 100 < total);
    }
    found.is_coarse
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn histograms((case, events) in queries(), bins in 1..120usize, is_logarithmic: bool) {
        check_histogram(&CASES[case], &events, Binning { bins, is_logarithmic });
    }

    #[test]
    fn counts_and_the_greatest((case, events) in queries(), limit in 1..30usize) {
        let case = &CASES[case];
        let mut all = matches(case, &events);
        prop_assert_eq!(events.count(&case.trace).unwrap(), all.len() as u64);
        let found = events.greatest(&case.trace, limit).unwrap();
        all.sort_by_key(|it| std::cmp::Reverse(it.0));
        prop_assert!(found.are_greatest && found.items.iter().all(|it| all.contains(it)));
        prop_assert!(found.items.iter().map(|it| it.0).eq(all.iter().take(limit).map(|it| it.0)));
    }

    #[test]
    fn steps((case, events) in queries(), place in 0.0..1.0f64, backwards: bool) {
        let case = &CASES[case];
        let keys: Vec<_> = matches(case, &events).iter().map(|it| key_of(&it.1)).collect();
        let mut from = [(place * case.end as f64) as u64, 0, 0, 0];
        for _ in 0..3 {
            let keys = keys.iter().copied();
            let next = if backwards { keys.filter(|it| *it < from).max() } else { keys.filter(|it| *it > from).min() };
            prop_assert_eq!(events.step(&case.trace, from, backwards).unwrap().as_ref().map(key_of), next);
            from = next.unwrap_or(from);
        }
    }

    #[test]
    fn the_matrix((case, starts) in ranges(), filter in filters()) {
        let (case, mut found) = (&CASES[case], BTreeMap::<_, Traffic>::new());
        case.trace.scan_traffic(&filter, &starts, |(from, to), more| found.entry((from.0, to.0)).or_default().add(more)).unwrap();
        let query = MessageQuery { filter, starts, measure: Measure::Size, values: ALL_TIME, pair: None };
        let mut expected = BTreeMap::<_, Traffic>::new();
        for (bytes, event) in matches(case, &Events::Messages(query)) {
            let [_, from, to, _] = key_of(&event);
            expected.entry((from as u32, to as u32)).or_default().add(Traffic { count: 1, bytes });
        }
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn lit_spans((case, query) in span_queries(), (_, view) in ranges(), columns in 1..400usize) {
        let (case, grid) = (&CASES[case], Grid::over(&view, columns));
        let lit = LitTrack::of(&case.trace, TrackId(0), &query, grid).unwrap();
        let (mut near, mut long) = (vec![false; grid.columns + 6], 0);
        for (_, event) in matches(case, &Events::Spans(Vec::new(), query)) {
            let Event::Span { track: TrackId(0), lane, region, start, end } = event else { continue };
            let is_whole = lane.is_some_and(|lane| lit.spans.contains(&(lane, region, start, end)));
            let is_near = end + 4 * grid.width >= grid.start && end <= grid.end() + 4 * grid.width;
            long += usize::from(is_whole);
            if !is_whole && end >= grid.start && start <= grid.end() {
                prop_assert!(end - start <= 2 * grid.width && lit.columns[grid.column(end)]);
            }
            if is_near {
                near[grid.column(end)..][..7].fill(true);
            }
        }
        prop_assert_eq!(long, lit.spans.len());
        let is_near = |column: usize| near[column + 2..=column + 4].contains(&true);
        prop_assert!((0..grid.columns).all(|column| !lit.columns[column] || is_near(column)));
    }

    #[test]
    fn lit_messages((case, query) in message_queries(), (_, view) in ranges(), budget in 8..300usize) {
        let case = &CASES[case];
        let lit = LitMessages::of(&case.trace, &query, &view, budget).unwrap();
        let mut all = matches(case, &Events::Messages(query));
        all.retain(|(_, event)| key_of(event)[0] <= *view.end() && key_of(event)[3] >= *view.start());
        prop_assert_eq!(lit.are_thinned, all.len() > budget);
        let counts = if lit.are_thinned { 1..=budget } else { all.len()..=all.len() };
        prop_assert!(counts.contains(&lit.links.len()));
        prop_assert!(lit.links.iter().all(|link| all.iter().any(|it| it.1 == Event::Message(*link))));
    }
}
