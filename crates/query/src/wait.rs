//! Whom a blocking call waited for: the last peer that turned up while it was already running.

use weftline_model::{Dependency, Link, Point, Reason, Role, Span, Sync, Time, Track};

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
        /// A thread that held a lock.
        Holder,
        /// A thread that signalled it, or filled or emptied its pipe.
        Waker,
    }
}

impl Wait {
    /// How long the span had run by then.
    pub fn length(&self, span: &Span) -> Time {
        self.until - span.start
    }

    /// `role` is that of the span's region.
    pub fn of(
        span: &Span,
        role: Role,
        links: &[Link],
        syncs: &[Sync],
        tracks: &[Track],
    ) -> Option<Self> {
        let of_link = |link: &Link| [link.dependency(tracks), link.on_receiver(None)];
        let mut all = Vec::from_iter(links.iter().flat_map(of_link).flatten());
        for (sync, reason) in syncs.iter().filter_map(|sync| Some((sync, sync.reason(role)?))) {
            let arrivals =
                sync.members.iter().map(|it| Point { track: it.track, time: it.arrived });
            let mut arrivals = Vec::from_iter(arrivals);
            arrivals.sort_by_key(|point| point.time);
            sync.each_dependency(reason, &arrivals, tracks, |dependency, _| all.push(dependency));
        }
        all.iter()
            .filter(|it| it.held_up(span))
            .filter_map(Self::from)
            .max_by_key(|wait| wait.until)
    }

    /// `None` if it is for work that has yet to be handed out, which is nobody's delay.
    fn from(&Dependency { reason, cause, .. }: &Dependency) -> Option<Self> {
        let who = match reason {
            Reason::Start | Reason::IdleThreads | Reason::Dispatch => return None,
            Reason::LateSender => Cause::Sender,
            Reason::LateReceiver => Cause::Receiver,
            Reason::Join | Reason::TaskInput | Reason::Device => Cause::Finisher,
            Reason::Lock => Cause::Holder,
            Reason::Signal => Cause::Waker,
            _ => Cause::Member,
        };
        Some(Self { track: cause.track.0, until: cause.time, cause: who })
    }
}

#[cfg(test)]
mod tests {
    use weftline_model::{Arrival, LabelId, LinkKind, ProcessId, TrackId};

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
        Wait::of(&span, Role::AllToAll, links, syncs, &tracks)
            .map(|wait| (wait.track, wait.until, wait.cause))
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
