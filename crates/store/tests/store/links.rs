use proptest::prelude::*;
use weftline_model::{
    Communicator, CommunicatorId, Link, LinkKind, Point, ProcessId, RegionId, TaskId, Time, TrackId,
};
use weftline_store::{ALL_TIME, Trace};

use crate::{Random, collect, region, reopen, writer};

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

/// A link that differs from another in one part, which may then be 0 where it was missing.
fn vary(mut link: Link, random: &mut Random) -> Link {
    let small = Some(random.below(2) as u32).filter(|_| random.below(3) > 0);
    let end = small.map(|track| Point { track: TrackId(track), time: 0 });
    match random.below(12) {
        0 => link.kind = [LinkKind::Message, LinkKind::Put][random.below(2) as usize],
        1 => link.from = end.or(link.from.filter(|_| link.to.is_none())),
        2 => link.to = end.or(link.to.filter(|_| link.from.is_none())),
        3 => link.peer = small.map(ProcessId),
        4 => link.bytes = [0, 8, 1 << 40, random.below(1 << 20)][random.below(4) as usize],
        5 => link.tag = small.map(|tag| u64::MAX * u64::from(tag)),
        6 => link.communicator = small.map(CommunicatorId),
        7 => link.region = small.map(RegionId),
        8 => link.posted = small.map(u64::from),
        9 => link.released = small.map(u64::from),
        10 => link.to_task = small.filter(|_| random.below(4) == 0).map(|id| TaskId(id.into())),
        _ => link.ambiguous ^= true,
    }
    link
}

#[test]
fn links_that_mostly_repeat_keep_every_part() {
    let (mut random, mut writer) = (Random(3), writer(&[0, 0]));
    for line in 0..2 {
        writer.definitions.tag(region("put", line), None);
        writer.definitions.communicators.push(Communicator::default());
    }
    let (mut shape, mut links) =
        (Link { to: Some(Point::default()), ..Link::default() }, Vec::new());
    // More than there are numbers for shapes.
    for now in (0..200_000).map(|nth| 1000 * nth) {
        shape = if random.below(3) == 0 { vary(shape, &mut random) } else { shape };
        let mut at = |end: Point| Point { time: now + random.below(900), ..end };
        let (from, to) = (shape.from.map(&mut at), shape.to.map(&mut at));
        let [posted, released] = [shape.posted.zip(to), shape.released.zip(from)]
            .map(|it| it.map(|(more, end)| end.time + more));
        links.push(Link { from, to, posted, released, ..shape });
    }
    links.iter().for_each(|link| writer.add_link(link).unwrap());
    let trace = reopen(writer);
    let mut found = collect(|visit| trace.scan_links(ALL_TIME, visit)).unwrap();
    found.sort_by_key(Link::interval);
    assert!(found == links);

    links.retain(|link| link.kind == LinkKind::Message && link.from.and(link.to).is_some());
    let totals = trace.message_totals().unwrap();
    assert_eq!(totals.matched, links.len() as u64);
    assert_eq!(totals.bytes, links.iter().map(|link| link.bytes).sum::<u64>());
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
