use proptest::prelude::*;
use weftline_model::{Link, Point, Time, TrackId};
use weftline_store::Trace;

use crate::{Random, collect, reopen, writer};

const OFFSETS: [Time; 3] = [0, 0, 70_000];

/// A trace, and its links in the trace's times. Their tags count them.
fn case(seed: u64, count: u64) -> (Trace, Vec<Link>) {
    let (mut random, mut writer) = (Random(seed), writer(&OFFSETS));
    let (mut links, mut now) = (Vec::new(), 0);
    for tag in 0..count {
        now += random.gap();
        let [from, to] = [now, now + 30 * random.gap()]
            .map(|time| Point { track: TrackId(random.below(3) as u32), time });
        let to = Some(to).filter(|_| random.below(100) > 0);
        let link = Link {
            from: Some(from),
            to,
            tag: Some(tag),
            bytes: random.below(1000),
            ..Link::default()
        };
        writer.add_link(&link).unwrap();
        let correct = |end: Point| Point { time: end.time + OFFSETS[end.track.index()], ..end };
        links.push(Link { from: link.from.map(correct), to: link.to.map(correct), ..link });
    }
    (reopen(writer), links)
}

fn crossing(links: &[Link], from: Time, to: Time) -> Vec<Link> {
    links
        .iter()
        .copied()
        .filter(|link| link.interval().0 <= to && link.interval().1 >= from)
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn every_link_that_crosses_a_view_is_found(seed: u64, count in 1..20_000u64, which: prop::sample::Index, width in 0..100_000u64) {
        let (trace, links) = case(seed, count);
        let (first, last) = which.get(&links).interval();
        let (from, to) = (first.midpoint(last), first.midpoint(last) + width);
        let mut found = collect(|visit| trace.scan_links(from..=to, visit)).unwrap();
        found.sort_by_key(|link| link.tag);
        prop_assert_eq!(&found, &crossing(&links, from, to));
        let mut preview = trace.link_preview(from, to, found.len()).unwrap();
        preview.sort_by_key(|(link, _)| link.tag);
        prop_assert!(preview.into_iter().eq(found.into_iter().map(|link| (link, 1))));
    }

    #[test]
    fn totals_count_each_message_once(seed: u64, count in 0..3000u64) {
        let (trace, links) = case(seed, count);
        let totals = trace.message_totals().unwrap();
        let matched: Vec<_> = links.iter().filter_map(|link| Some((link.from?, link.to?, link.bytes))).collect();
        prop_assert_eq!((totals.matched, totals.unmatched), (matched.len() as u64, count - matched.len() as u64));
        prop_assert_eq!(totals.backwards, matched.iter().filter(|(from, to, _)| to.time < from.time).count() as u64);
        prop_assert_eq!(totals.pairs.values().map(|pair| pair.count).sum::<u64>(), totals.matched);
        for (pair, traffic) in totals.pairs {
            let own = matched.iter().filter(|(from, to, _)| (from.track.0, to.track.0) == (pair.0.0, pair.1.0));
            prop_assert_eq!(traffic.bytes, own.map(|message| message.2).sum::<u64>());
        }
    }
}

#[test]
fn a_wide_view_is_thinned_but_keeps_the_longest() {
    let (trace, links) = case(7, 200_000);
    let end = links.iter().map(|link| link.interval().1).max().unwrap();
    let preview = trace.link_preview(0, end, 2000).unwrap();
    assert!((200..=2016).contains(&preview.len()), "{}", preview.len());
    let weight: u64 = preview.iter().map(|(_, weight)| weight).sum();
    assert!((190_000..=210_000).contains(&weight), "{weight}");
    let longest = links.iter().max_by_key(|link| link.interval().1 - link.interval().0).unwrap();
    assert!(preview.iter().any(|(link, _)| link == longest));
}
