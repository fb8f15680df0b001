//! Whom a blocking call waited for: the last peer that turned up while it was already running.

use weftline_model::{Arrival, Link, LinkKind, Span, Sync, Time, Track, TrackId};

replies! {
    #[derive(PartialEq)]
    pub struct Wait {
        /// Who was late.
        track: u32,
        /// When it turned up. The wait began with the span.
        until: Time,
        cause: Cause,
    }

    #[derive(PartialEq)]
    pub enum Cause {
        Sender,
        Receiver,
        Member,
        /// A thread that was joined.
        Finisher,
    }
}

impl Wait {
    /// How long the span had run by then.
    pub fn length(&self, span: &Span) -> Time {
        self.until - span.start
    }

    pub fn of(span: &Span, links: &[Link], syncs: &[Sync], tracks: &[Track]) -> Option<Self> {
        let peers = links.iter().filter_map(|link| late_peer(span, link));
        let members = syncs.iter().filter_map(|sync| late_member(span, sync, tracks));
        peers.chain(members).max_by_key(|wait| wait.until)
    }

    fn during(span: &Span, track: TrackId, until: Time, cause: Cause) -> Option<Self> {
        (track != span.track && holds(span, until)).then_some(Self { track: track.0, until, cause })
    }
}

fn holds(span: &Span, time: Time) -> bool {
    span.start < time && time <= span.end
}

fn late_peer(span: &Span, link: &Link) -> Option<Wait> {
    let (from, to) = (link.from?, link.to?);
    match link.kind {
        LinkKind::Put | LinkKind::Get | LinkKind::Spawn => None,
        _ if to.track == span.track && holds(span, to.time) => {
            let joined = link.kind == LinkKind::Dependency;
            let cause = if joined { Cause::Finisher } else { Cause::Sender };
            Wait::during(span, from.track, from.time, cause)
        }
        _ => {
            let (posted, released) = (link.posted?, link.released?);
            let held = from.track == span.track && holds(span, released) && posted <= released;
            Wait::during(span, to.track, posted, Cause::Receiver).filter(|_| held)
        }
    }
}

/// A member that left before the last one came did not need it, but may have needed the root.
fn late_member(span: &Span, sync: &Sync, tracks: &[Track]) -> Option<Wait> {
    sync.members.iter().find(|member| member.track == span.track && holds(span, member.left))?;
    let wait = |member: &Arrival| Wait::during(span, member.track, member.arrived, Cause::Member);
    let is_root = |member: &&Arrival| {
        tracks.get(member.track.index()).is_some_and(|track| Some(track.process) == sync.root)
    };
    let last = sync.members.iter().max_by_key(|member| member.arrived)?;
    wait(last).or_else(|| wait(sync.members.iter().find(is_root)?))
}

#[cfg(test)]
mod tests {
    use weftline_model::{LabelId, Point, ProcessId};

    use super::*;

    /// The wait of a call on track 0 from 100 to 200, where each track is a process.
    fn wait(links: &[Link], syncs: &[Sync]) -> Option<(u32, Time, Cause)> {
        let span = Span {
            track: TrackId(0),
            label: LabelId(0),
            start: 100,
            end: 200,
            lane: 0,
            finished: true,
            resumed: false,
            task: None,
            arguments: Vec::new(),
        };
        let tracks = [0, 1, 2].map(|row| Track { process: ProcessId(row), ..Track::default() });
        Wait::of(&span, links, syncs, &tracks).map(|wait| (wait.track, wait.until, wait.cause))
    }

    fn message(from: (u32, Time), to: (u32, Time)) -> Link {
        let point = |(track, time)| Some(Point { track: TrackId(track), time });
        Link { from: point(from), to: point(to), ..Link::default() }
    }

    fn collective(arrivals: [Time; 3], root: Option<u32>) -> Sync {
        let members = (0..).zip(arrivals).map(|(track, arrived)| Arrival {
            track: TrackId(track),
            arrived,
            left: 200.max(arrived),
            ..Arrival::default()
        });
        Sync { members: members.collect(), root: root.map(ProcessId), ..Sync::default() }
    }

    #[test]
    fn a_receive_waits_for_its_latest_sender() {
        let links = [(1, 150), (2, 180), (1, 50)].map(|from| message(from, (0, 200)));
        assert_eq!(wait(&links, &[]), Some((2, 180, Cause::Sender)));
        assert_eq!(wait(&links[2..], &[]), None);
    }

    #[test]
    fn a_join_waits_for_its_thread_and_a_new_thread_for_nobody() {
        let link = |kind| Link { kind, ..message((1, 150), (0, 200)) };
        assert_eq!(wait(&[link(LinkKind::Dependency)], &[]), Some((1, 150, Cause::Finisher)));
        assert_eq!(wait(&[link(LinkKind::Spawn)], &[]), None);
    }

    #[test]
    fn a_send_waits_only_if_the_receive_was_posted_before_it_returned() {
        let send = |posted| Link {
            posted: Some(posted),
            released: Some(200),
            ..message((0, 100), (1, 300))
        };
        assert_eq!(wait(&[send(190)], &[]), Some((1, 190, Cause::Receiver)));
        assert_eq!(wait(&[send(250)], &[]), None);
        assert_eq!(wait(&[send(90)], &[]), None);
    }

    #[test]
    fn a_collective_waits_for_the_last_member_or_else_the_root() {
        assert_eq!(wait(&[], &[collective([100, 190, 120], None)]), Some((1, 190, Cause::Member)));
        assert_eq!(
            wait(&[], &[collective([100, 900, 120], Some(2))]),
            Some((2, 120, Cause::Member))
        );
        assert_eq!(wait(&[], &[collective([100, 20, 30], None)]), None);
    }
}
